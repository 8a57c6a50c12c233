import type { ConnectionOptions } from 'node:tls';
import type { Dispatcher } from 'undici';
import { z } from 'zod';
import { DataPortalError, fromFailure } from '../../../../src-shared/errors.ts';
import { CONNECT_TIMEOUT_MS } from '../../../../src-shared/server.ts';
import { asKeys, describeIssues } from '../../../../src-shared/issues.ts';
import { shortened } from '../../../../src-shared/wording.ts';
import { readAtMost } from '../../../platform/http/body.ts';
import { type ClientOptions, httpClient } from '../../../platform/http/client.ts';
import { readTrustedCertificates } from '../../../platform/tls/keystore.ts';
import { connectError, lostConnection } from '../../kit/network.ts';
import { type Frame, FrameError, FRAMES_TYPE, readFrames } from './frames.ts';
import { failureSchema } from './protocol.ts';

/** A server sends heartbeats, so one that is silent for this long is gone. */
const SILENCE_MS = 45_000;
const MAX_JSON_BYTES = 16 * 1024 * 1024;

/** Trust in a Keystore File's certificates alone. It may hold a server's own, rather than its authority's. */
export async function trusting(keystoreFile?: string, password?: string): Promise<ConnectionOptions | undefined> {
  if (!keystoreFile) return undefined;
  return { ca: await readTrustedCertificates(keystoreFile, password), allowPartialTrustChain: true };
}

interface LinkOptions extends Pick<ClientOptions, 'tls' | 'proxy'> {
  /** How messages name the server, such as "the Portal at hub:8280". */
  name: string;
  /** Paths are appended to it. */
  base: string;
}

export interface Request {
  path: string;
  /** Bytes, or a value to send as JSON. Without one the request is a GET. */
  body?: Buffer | object;
  headers?: Record<string, string>;
  signal?: AbortSignal;
  /** How long the server may take to start its reply. */
  waitMs?: number;
}

export type Reply = Dispatcher.ResponseData;

/** Requests to one of DataPortal's own servers. It follows no redirect, and believes no reply unchecked. */
export class Link {
  readonly #name: string;
  readonly #base: URL;
  readonly #dispatcher: Dispatcher;
  #reached = false;

  constructor({ name, base, ...options }: LinkOptions) {
    this.#name = name;
    this.#base = new URL(base);
    this.#dispatcher = httpClient({ ...options, silenceMs: SILENCE_MS });
  }

  /** Resolves with a 200. A refusal rejects with the server's own words. */
  async send({ path, body, headers, signal, waitMs = CONNECT_TIMEOUT_MS }: Request): Promise<Reply> {
    const raw = Buffer.isBuffer(body);
    const reply = await this.#dispatcher
      .request({
        origin: this.#base.origin,
        path: this.#base.pathname.replace(/\/$/, '') + path,
        method: body ? 'POST' : 'GET',
        headers: { ...(body && { 'content-type': raw ? 'application/octet-stream' : 'application/json' }), ...headers },
        body: raw ? body : body && JSON.stringify(body),
        signal,
        headersTimeout: this.#reached ? Math.max(waitMs, SILENCE_MS) : waitMs,

        highWaterMark: 256 * 1024,
      })
      .catch((error: unknown) => {
        throw this.#reached ? this.#lost(error) : this.#unreachable(error);
      });
    if (reply.statusCode !== 200) throw await this.#refusal(reply);
    this.#reached = true;
    return reply;
  }

  async json<Schema extends z.ZodType>(request: Request, schema: Schema): Promise<z.output<Schema>> {
    const value = await this.#jsonOf(await this.send(request));
    if (value === undefined) throw this.#notAPortalError(200);
    return this.check(schema, value);
  }

  /** A reply's frames up to its end. A failure frame throws, and so does a reply that stops short of its end. */
  async *frames({ headers, body }: Reply): AsyncGenerator<Frame> {
    let failure: unknown;
    try {
      if (headers['content-type'] !== FRAMES_TYPE) throw this.#notAPortalError(200);
      let ended = false;
      // Reading on past the end leaves the connection fit for the next request.
      for await (const frame of readFrames(body)) {
        if (ended) throw new FrameError('it goes on after its end');
        if (frame.kind === 'failure') throw fromFailure(this.check(failureSchema, frame.value));
        if (frame.kind === 'end') ended = true;
        else yield frame;
      }
      if (ended) return;
    } catch (error) {
      failure = error;
    } finally {
      body.on('error', () => undefined).destroy();
    }
    if (failure instanceof DataPortalError) throw failure;
    throw failure instanceof FrameError ? this.malformed(failure.message) : this.#lost(failure);
  }

  check<Schema extends z.ZodType>(schema: Schema, value: unknown): z.output<Schema> {
    const parsed = schema.safeParse(value);
    if (parsed.success) return parsed.data;
    throw this.malformed(shortened(describeIssues(parsed.error.issues, asKeys), 200).replace(/\.$/, ''));
  }

  malformed(reason: string): DataPortalError {
    return new DataPortalError('failed', `A reply of ${this.#name} cannot be used: ${reason}.`);
  }

  /** Cuts every connection. */
  close(): Promise<void> {
    return this.#dispatcher.destroy();
  }

  async #jsonOf({ body }: Reply): Promise<unknown> {
    try {
      return JSON.parse((await readAtMost(body, MAX_JSON_BYTES))?.toString() ?? '');
    } catch (error) {
      if (error instanceof SyntaxError) return undefined;
      throw this.#lost(error);
    }
  }

  async #refusal(reply: Reply): Promise<DataPortalError> {
    const told = z.object({ error: failureSchema }).safeParse(await this.#jsonOf(reply));
    if (told.success) return fromFailure(told.data.error);
    if (reply.statusCode === 421) {
      const message = `The name ${this.#base.hostname} is unknown to ${this.#name}. Its owner can add it under "Host Names".`;
      return new DataPortalError('unreachable', message);
    }
    return this.#reached ? this.#lost(new Error(`HTTP ${reply.statusCode}`)) : this.#notAPortalError(reply.statusCode);
  }

  #notAPortalError(status: number): DataPortalError {
    const message = `Cannot reach ${this.#name}: what answers there is not a Portal (HTTP ${status}). Check the port and the protocol.`;
    return new DataPortalError('unreachable', message);
  }

  #lost(cause: unknown): DataPortalError {
    return lostConnection(cause, this.#name);
  }

  #unreachable(error: unknown): DataPortalError {
    const { code = '', name } = error as NodeJS.ErrnoException;
    const other = this.#base.protocol === 'https:' ? 'plain HTTP' : 'HTTPS';
    if (!/^(UND_ERR_SOCKET|ERR_SSL_(WRONG_VERSION|PACKET_LENGTH))/.test(code) && name !== 'HTTPParserError')
      return connectError(error, this.#name);
    const message = `Cannot reach ${this.#name}: it gave no answer that can be read. The port may be for ${other}, or another program's.`;
    return new DataPortalError('unreachable', message, { cause: error });
  }
}
