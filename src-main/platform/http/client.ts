import { createRequire } from 'node:module';
import type { ConnectionOptions } from 'node:tls';
import type * as Undici from 'undici';
import { isLocal, CONNECT_TIMEOUT_MS } from '../../../src-shared/server.ts';

export interface ClientOptions {
  /** Which certificates to trust. Default: the usual authorities'. */
  tls?: ConnectionOptions;
  /** How long a server may stay silent, before its reply and within it. */
  silenceMs: number;
  /** For which servers `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` count. Default: `remote`, those off this machine. */
  proxy?: 'remote' | 'all' | 'none';
}

/** Connections for outgoing requests. They verify every certificate, and follow no redirect. */
export function httpClient({ tls, silenceMs, proxy = 'remote' }: ClientOptions): Undici.Dispatcher {
  // It takes a tenth of a second to load, and many a service never makes a request.
  const { Agent, EnvHttpProxyAgent } = createRequire(import.meta.url)('undici') as typeof Undici;
  // Spelt out, so that NODE_TLS_REJECT_UNAUTHORIZED cannot turn the check off.
  const connect = { ...tls, rejectUnauthorized: true, timeout: CONNECT_TIMEOUT_MS };
  const options = { connect, headersTimeout: silenceMs, bodyTimeout: silenceMs };
  const isProxied = (origin: string | URL): boolean =>
    proxy === 'all' || (proxy === 'remote' && !isLocal(new URL(origin)));
  return new Agent({ factory: (origin) => (isProxied(origin) ? new EnvHttpProxyAgent(options) : new Agent(options)) });
}
