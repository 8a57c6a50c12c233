import { setTimeout as sleep } from 'node:timers/promises';
import { type Answer, exchange } from './exchange.ts';
import { TransferDefinition, type TransferParameters } from './transfer-definition.ts';
import { TransferResults } from './transfer-results.ts';

const HTTP_PORT = 8281;
const SSL_PORT = 8481;
const POLL_SECONDS = 20;
const POLL_ATTEMPTS = 4;
const RETRY_MS = 1000;

export interface RemoteTransferOptions {
  /** Use the SSL listener. Default: true when the server starts with `https://` or `certificate` is given. */
  ssl?: boolean;
  /** PEM certificates to trust instead of the usual authorities. The host name is still verified. */
  certificate?: string | Uint8Array;
  /** The listener's user, for ad-hoc transfers and for definitions that need a password. */
  user?: string;
  password?: string;
}

/**
 * Asks a DataPortal listener for a transfer.
 *
 * @example
 * const remote = new DPremoteTransfer('localhost', 8281, { user: 'ops', password });
 * const { success, message } = await remote.requestTransfer('Nightly');
 */
export class DPremoteTransfer {
  readonly #server: string;
  readonly #port?: number;
  readonly #options: RemoteTransferOptions;
  #definition = new TransferDefinition();

  /** `server` is `host`, `host:port` or a URL. The default port is 8281, or 8481 with SSL. */
  constructor(server: string, options?: RemoteTransferOptions);
  constructor(server: string, port: number, options?: RemoteTransferOptions);
  constructor(server: string, portOrOptions?: number | RemoteTransferOptions, options?: RemoteTransferOptions) {
    this.#server = server;
    this.#port = typeof portOrOptions === 'number' ? portOrOptions : undefined;
    this.#options = { ...(typeof portOrOptions === 'object' ? portOrOptions : options) };
  }

  /** Sets one parameter, named in any letter case. `undefined` removes it. */
  setParameter<Name extends keyof TransferParameters & string>(name: Name, value: TransferParameters[Name]): this {
    this.#definition.set(name, value);
    return this;
  }

  /** Replaces all parameters with a stored definition's name, or with a copy of the object's. */
  setTransferDefinition(definition: string | TransferDefinition): this {
    this.#definition = copyOf(definition);
    return this;
  }

  /**
   * Runs `definition`, or else the parameters that were set, and waits for the end however long it takes. It never
   * rejects: every failure is a result. Aborting `signal` cancels the run.
   */
  async requestTransfer(
    definition: string | TransferDefinition = this.#definition,
    { signal }: { signal?: AbortSignal } = {},
  ): Promise<TransferResults> {
    if (signal?.aborted) return new TransferResults({ success: false, message: 'The transfer was cancelled.' });
    const url = this.#transferUrl();
    if (!url) {
      const message = 'The server must be a host, host:port or an http(s) URL, with a port below 65536.';
      return new TransferResults({ success: false, message });
    }
    let runId: number | undefined;
    try {
      const { user, password, certificate } = this.#options;
      const request = copyOf(definition).set('Wait', false);
      if (user !== undefined) request.set('User', user).set('Password', password);
      let answer = await exchange('POST', url, { ca: certificate, body: request.parameters() });
      runId = answer.runId;
      if (answer.success === null)
        answer = await this.#follow(new URL(new URL(answer.url ?? '').pathname, url), signal);
      const success = answer.success === true;
      return new TransferResults({ ...answer, runId, success, tables: success ? answer.tables : [] });
    } catch (error) {
      // Failing to reach every address of a host gives an AggregateError, which has a code and no message.
      const { message, code } = error as NodeJS.ErrnoException;
      const problem = `The request to the listener at ${url.origin} failed: ${message.trim() || code}.`;
      const outcome = runId === undefined ? '' : ` Run ${runId} may still finish: see the listener's history.`;
      return new TransferResults({ success: false, message: problem + outcome, runId });
    }
  }

  async #follow(url: URL, signal?: AbortSignal): Promise<Answer> {
    const ca = this.#options.certificate;
    const poll = new URL(`?Wait=${POLL_SECONDS}`, url);
    for (let failures = 0; ;) {
      try {
        const answer = signal?.aborted
          ? await exchange('DELETE', poll, { ca })
          : await exchange('GET', poll, { ca, signal });
        if (answer.success !== null) return answer;
        failures = 0;
      } catch (error) {
        if ((error as Error).name === 'AbortError') continue;
        if (++failures === POLL_ATTEMPTS) throw error;
        await sleep(RETRY_MS);
      }
    }
  }

  #transferUrl(): URL | undefined {
    const [, scheme, host, port] =
      /^(?:(https?):\/\/)?(\[[\da-f:.]+\]|[^\s:/@?#]+)(?::(\d+))?(?:\/(?:DataPortal\/Transfer)?)?$/i.exec(
        this.#server,
      ) ?? [];
    if (host === undefined) return undefined;
    const { ssl = scheme?.toLowerCase() === 'https' || this.#options.certificate !== undefined } = this.#options;
    const origin = `${ssl ? 'https' : 'http'}://${host}:${this.#port ?? port ?? (ssl ? SSL_PORT : HTTP_PORT)}`;
    return URL.parse('/DataPortal/Transfer', origin) ?? undefined;
  }
}

function copyOf(definition: string | TransferDefinition): TransferDefinition {
  return new TransferDefinition(typeof definition === 'string' ? definition : definition.parameters());
}
