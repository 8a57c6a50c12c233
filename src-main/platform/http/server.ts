import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import * as http from 'node:http';
import * as https from 'node:https';
import { type AddressInfo, type Socket, createServer, isIP } from 'node:net';
import { hostname } from 'node:os';
import { DataPortalError } from '../../../src-shared/errors.ts';
import type { ServerSettings } from '../../../src-shared/server.ts';
import type { Identity } from '../tls/certificate.ts';
import { originOf } from './origin.ts';

/** Plain data, so that a server can be started on another thread. With an identity it speaks TLS. */
export interface ServerConfig extends Pick<ServerSettings, 'address' | 'port'> {
  hostNames: string[] | 'any';
  identity?: Identity;
}

export interface RunningServer {
  /** Without a path or a closing slash. */
  url: string;
  /** Cuts the open connections too. */
  close(): Promise<void>;
}

/** A client has 10 s each for the TLS handshake and the headers, and 30 s for its whole request. Replies have no limit. */
const limits = {
  handshakeTimeout: 10_000,
  headersTimeout: 10_000,
  requestTimeout: 30_000,
  keepAliveTimeout: 60_000,
  connectionsCheckingInterval: 1000,
};
const MAX_CONNECTIONS = 2000;

/** A web page can point a name of its own at this server, but neither an IP address nor one of the owner's names. */
function hostChecker({ hostNames, identity }: ServerConfig): (header: string | undefined) => boolean {
  if (hostNames === 'any') return () => true;
  const machine = hostname();
  const known = ['localhost', machine, machine.replace(/\..*/, ''), `${machine}.local`, ...hostNames];
  const names = new Set(known.map((name) => name.toLowerCase()));
  const certificate = identity && new X509Certificate(identity.cert);
  return (header = '') => {
    const [, ipv6, other] = /^(?:\[([\da-f:.]+)\]|([\w.-]+?)\.?)(?::\d*)?$/.exec(header.toLowerCase()) ?? [];
    const name = ipv6 ?? other;
    if (name === undefined) return false;
    return isIP(name) !== 0 || names.has(name) || certificate?.checkHost(name) !== undefined;
  };
}

function listenError(error: unknown, { address, port }: ServerConfig): DataPortalError {
  const { code = '', message } = error as NodeJS.ErrnoException;
  const messages: Record<string, string> = {
    EADDRINUSE: `Port ${port} is already in use. Choose another port, or stop the program that uses it.`,
    EACCES: `This user may not listen on port ${port}. Choose another port, above 1023.`,
    EADDRNOTAVAIL: `${address} is not an address of this machine.`,
  };
  const text = messages[code] ?? `The server cannot listen on port ${port} of ${address} (${message}).`;
  return new DataPortalError(code === 'EADDRINUSE' ? 'locked' : 'failed', text, { cause: error });
}

/** Whether a server could listen there just now. */
export async function isPortFree(port: number, address: string): Promise<boolean> {
  const probe = createServer((socket) => socket.destroy());
  try {
    await once(probe.listen(port, address), 'listening');
  } catch {
    return false;
  }
  await once(probe.close(), 'close');
  return true;
}

/** Listens, and hands on every request whose Host is known. An Express app is a handler too. */
export async function startServer(config: ServerConfig, handler: http.RequestListener): Promise<RunningServer> {
  const { address, port, identity } = config;
  const isKnownHost = hostChecker(config);
  const guarded: http.RequestListener = (request, response) => {
    response.setHeader('X-Content-Type-Options', 'nosniff');
    if (isKnownHost(request.headers.host)) {
      handler(request, response);
      return;
    }
    response.writeHead(421, { 'Content-Type': 'text/plain; charset=utf-8', Connection: 'close' });
    response.end('This server does not answer to that host name. Its owner can add the name under "Host Names".\n');
  };

  let server: http.Server;
  try {
    server = identity
      ? https.createServer({ ...limits, ...identity, minVersion: 'TLSv1.2' }, guarded)
      : http.createServer(limits, guarded);
    await once(server.listen(port, address), 'listening');
  } catch (error) {
    throw listenError(error, config);
  }
  server.maxConnections = MAX_CONNECTIONS;
  // Node's own closeAllConnections misses those still in their TLS handshake.
  const sockets = new Set<Socket>();
  server.on('connection', (socket) => {
    sockets.add(socket);
    socket.once('close', () => sockets.delete(socket));
  });
  const bound = server.address() as AddressInfo;
  return {
    url: originOf(identity !== undefined, bound.address, bound.port),
    async close() {
      const closed = once(server.close(), 'close');
      for (const socket of sockets) socket.destroy();
      await closed;
    },
  };
}
