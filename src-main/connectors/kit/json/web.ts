import { type Dispatcher, fetch, type Headers } from 'undici';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { readAtMost } from '../../../platform/http/body.ts';
import { httpClient } from '../../../platform/http/client.ts';
import { connectError, lostConnection, readAuthorities } from '../network.ts';

const MAX_REPLY_MB = 128;
const SILENCE_MS = 300_000;

export interface WebRequest {
  url: URL;
  method: string;
  headers: Record<string, string>;
  body?: string;
}

export interface WebReply {
  status: number;
  headers: Headers;
  text: string;
}

/** A URL in a message. Its query may hold a key. */
export function shownUrl({ origin, pathname }: URL): string {
  return origin + pathname;
}

function decode(bytes: Buffer, { headers, ok }: { headers: Headers; ok: boolean }, url: URL): string {
  const charset = /charset="?([\w-]+)/i.exec(headers.get('content-type') ?? '')?.[1] ?? 'UTF-8';
  try {
    return new TextDecoder(charset, { fatal: ok }).decode(bytes);
  } catch (cause) {
    throw new DataPortalError('failed', `The reply of ${shownUrl(url)} is not text in ${charset}.`, { cause });
  }
}

/** Single requests with whole replies of bounded size. It follows no redirect, and honours `HTTPS_PROXY`. */
export class Web {
  readonly #dispatcher: Dispatcher;
  readonly #signal: AbortSignal;

  constructor(caFile: string | undefined, signal: AbortSignal) {
    this.#dispatcher = httpClient({ tls: { ca: readAuthorities(caFile) }, silenceMs: SILENCE_MS });
    this.#signal = signal;
  }

  async send({ url, ...request }: WebRequest): Promise<WebReply> {
    const dispatcher = this.#dispatcher;
    // A signal of its own, or each page would leave a listener on the run's.
    const signal = AbortSignal.any([this.#signal]);
    const reply = await fetch(url, { ...request, dispatcher, signal, redirect: 'manual' }).catch((error: Error) => {
      signal.throwIfAborted();
      // Without a cause the request was refused before it was sent, in words that repeat its URL or a header.
      if (error.cause === undefined) throw new DataPortalError('usage', `A header for ${url.host} is not valid.`);
      throw (error.cause as NodeJS.ErrnoException).code === 'UND_ERR_SOCKET'
        ? lostConnection(error, url.host)
        : connectError(error.cause, url.host);
    });
    const bytes = await readAtMost(reply.body ?? [], MAX_REPLY_MB << 20).catch((error: unknown) => {
      signal.throwIfAborted();
      throw lostConnection(error, url.host);
    });
    if (!bytes)
      throw new DataPortalError(
        'failed',
        `A reply of ${shownUrl(url)} is over ${MAX_REPLY_MB} MB. Ask for smaller pages.`,
      );
    return { status: reply.status, headers: reply.headers, text: decode(bytes, reply, url) };
  }

  close(): Promise<void> {
    return this.#dispatcher.destroy();
  }
}
