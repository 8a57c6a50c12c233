// Elastic's own client refuses OpenSearch and the reverse, while the few calls needed here are the same in both.
import { setTimeout } from 'node:timers/promises';
import { type Dispatcher, request } from 'undici';
import { DataPortalError, type ErrorKind } from '../../../../src-shared/errors.ts';
import { CONNECT_TIMEOUT_MS } from '../../../../src-shared/server.ts';
import { shortened } from '../../../../src-shared/wording.ts';
import { httpClient } from '../../../platform/http/client.ts';
import { formatBasicAuth } from '../../../platform/http/login.ts';
import { connectError, lostConnection, readAuthorities } from '../../kit/network.ts';
import type { Settings } from './index.ts';

/** How long to wait each time that the cluster is too busy: two minutes in all. */
const BUSY_DELAYS_MS = [50, 200, 500, 1000, 2000, 4000, 8000, 15_000, 30_000, 60_000];
const ANSWER_MS = 5 * 60_000;

export interface Reason {
  type?: string;
  reason?: string;
  caused_by?: Reason;
}

export function describeReason(error: Reason | string | undefined): string {
  const text =
    typeof error === 'object'
      ? [error.reason ?? error.type, error.caused_by?.reason].filter(Boolean).join(': ')
      : error;
  return shortened(text ?? 'no reason given', 400).replace(/\.$/, '');
}

interface Call {
  /** An object is sent as JSON, and a string as it is, as lines of JSON. */
  body?: object | string;
  /** Statuses that are answers rather than errors. */
  allow?: number[];
  /** The run's cancellation does not stop it. */
  toTheEnd?: boolean;
  timeoutMs?: number;
}

const kinds: Record<number, ErrorKind> = {
  403: 'privilege',
  502: 'interrupted',
  503: 'interrupted',
  504: 'interrupted',
};

export class Client {
  readonly server: string;
  readonly #base: string;
  readonly #login: Record<string, string>;
  readonly #agent: Dispatcher;
  readonly #signal: AbortSignal;
  #connected = false;

  constructor({ url, user, password = '', apiKey, caFile }: Settings, signal: AbortSignal) {
    const basic = user === undefined ? undefined : formatBasicAuth({ user, password });
    const authorization = apiKey === undefined ? basic : `ApiKey ${apiKey.trim()}`;
    this.server = `the cluster at ${new URL(url).host}`;
    this.#base = url.replace(/\/+$/, '');
    this.#login = authorization ? { authorization } : {};
    this.#agent = httpClient({ tls: { ca: readAuthorities(caFile) }, silenceMs: ANSWER_MS, proxy: 'none' });
    this.#signal = signal;
  }

  /** Waits before another try at a busy cluster, or gives up. */
  async backOff(attempt: number, reason: string, toTheEnd = false): Promise<void> {
    const delay = BUSY_DELAYS_MS[attempt];
    if (delay === undefined)
      throw new DataPortalError('locked', `For two minutes, ${this.server} was too busy: ${reason}.`);
    await setTimeout(delay * (0.5 + Math.random()), undefined, { signal: toTheEnd ? undefined : this.#signal });
  }

  async text(method: string, path: string, call: Call = {}): Promise<{ status: number; text: string }> {
    for (let attempt = 0; ; attempt++) {
      const { status, text } = await this.#send(method, path, call);
      if (status < 300 || call.allow?.includes(status)) return { status, text };
      const reason = /^\s*\{/.test(text)
        ? describeReason((JSON.parse(text) as { error?: Reason }).error)
        : `status ${status}`;
      if (status === 429) await this.backOff(attempt, reason, call.toTheEnd);
      else if (status === 401) throw new DataPortalError('login', `The login to ${this.server} was refused.`);
      else throw new DataPortalError(kinds[status] ?? 'failed', `A request to ${this.server} failed: ${reason}.`);
    }
  }

  async json<Answer>(method: string, path: string, call?: Call): Promise<Answer & { status: number }> {
    const { status, text } = await this.text(method, path, call);
    try {
      return { ...(JSON.parse(text) as Answer), status };
    } catch (cause) {
      throw this.noCluster(cause);
    }
  }

  noCluster(cause?: unknown): DataPortalError {
    const message = `What answers as ${this.server} is neither Elasticsearch nor OpenSearch.`;
    return new DataPortalError('unreachable', message, { cause });
  }

  close(): Promise<void> {
    return this.#agent.destroy();
  }

  async #send(
    method: string,
    path: string,
    { body, toTheEnd, timeoutMs = ANSWER_MS }: Call,
  ): Promise<{ status: number; text: string }> {
    const type = typeof body === 'string' ? 'application/x-ndjson' : 'application/json';
    try {
      const answer = await request(this.#base + path, {
        method,
        body: typeof body === 'object' ? JSON.stringify(body) : body,
        headers: { ...this.#login, 'content-type': type },
        dispatcher: this.#agent,
        signal: toTheEnd ? undefined : this.#signal,
        headersTimeout: this.#connected ? timeoutMs : CONNECT_TIMEOUT_MS,
        bodyTimeout: timeoutMs,
      });
      const text = await answer.body.text();
      this.#connected = true;
      return { status: answer.statusCode, text };
    } catch (cause) {
      if (!this.#connected) throw connectError(cause, this.server);
      throw lostConnection(cause, this.server);
    }
  }
}
