import { X509Certificate } from 'node:crypto';
import { isIP, isIPv6 } from 'node:net';
import { hostname } from 'node:os';
import { ALL_ADDRESSES, type CertificateInfo, isLoopback, type ServerView } from '../../../src-shared/server.ts';

type Named = Pick<ServerView, 'hostNames' | 'certificate'>;

/** `https://host:port`. A server on every address goes by `name`. */
export function originOf(secure: boolean, address: string, port: number, name: string = hostname()): string {
  const host = [ALL_ADDRESSES, '::'].includes(address) ? name : isIPv6(address) ? `[${address}]` : address;
  return `${secure ? 'https' : 'http'}://${host}:${port}`;
}

const hostOf = (origin: string): string => new URL(origin).hostname.replace(/^\[|\]$/g, '');

/** Whether a client that trusts the certificate accepts it from this origin. */
export function certifies({ pem }: CertificateInfo, origin: string): boolean {
  const [certificate, host] = [new X509Certificate(pem), hostOf(origin)];
  return (isIP(host) ? certificate.checkIP(host) : certificate.checkHost(host)) !== undefined;
}

/** The origin under a name that the server's certificate has, if one of those leads to the same server. */
export function certifiedOrigin(origin: string, { hostNames, certificate }: Named): string {
  const host = hostOf(origin);
  if (!certificate || hostNames.includes(host)) return origin;
  const own = certificate.names.filter((name) => !name.includes('*') && !isLoopback(name));
  const names = isLoopback(host) ? ['localhost'] : [...hostNames, ...own];
  const others = names.map((name) => originOf(true, name, Number(new URL(origin).port || 443)));
  return [origin, ...others].find((each) => URL.canParse(each) && certifies(certificate, each)) ?? origin;
}

/** Where clients reach a server, or would if it were on. Open to the network, it goes by the first of its host names. */
export function publicOrigin(view: ServerView): string {
  const { secure, address, port, hostNames, url } = view;
  return certifiedOrigin(originOf(secure, address, Number(url && new URL(url).port) || port, hostNames[0]), view);
}
