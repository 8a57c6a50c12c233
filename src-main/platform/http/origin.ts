import { isIPv6 } from 'node:net';
import { hostname } from 'node:os';
import { ALL_ADDRESSES, type ServerView } from '../../../src-shared/server.ts';

/** `https://host:port`. A server on every address goes by `name`. */
export function originOf(secure: boolean, address: string, port: number, name: string = hostname()): string {
  const host = [ALL_ADDRESSES, '::'].includes(address) ? name : isIPv6(address) ? `[${address}]` : address;
  return `${secure ? 'https' : 'http'}://${host}:${port}`;
}

/** Where clients reach a server, or would if it were on. Open to the network, it goes by the first of its host names. */
export function publicOrigin({ secure, address, port, hostNames, url }: ServerView): string {
  return originOf(secure, address, Number(url && new URL(url).port) || port, hostNames[0]);
}
