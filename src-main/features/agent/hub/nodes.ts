import { createHash, X509Certificate } from 'node:crypto';
import type { Socket } from 'node:net';
import { type PeerCertificate, TLSSocket } from 'node:tls';
import { Link } from '../../../connectors/web/portal/link.ts';
import { originOf } from '../../../platform/http/origin.ts';
import type { HubNode } from './agent-jobs.ts';

export const hashOfTicket = (ticket: string): string => createHash('sha256').update(ticket).digest('base64url');

/** This process, at the address by which an agent, or the load balancer before it, has just reached it. */
export function nodeOf(socket: Socket): HubNode {
  const address = (socket.localAddress ?? '').replace(/^::ffff:(?=\d+\.)|%.*/, '');
  const certificate = socket instanceof TLSSocket ? socket.getX509Certificate()?.toString() : undefined;
  return { url: originOf(certificate !== undefined, address, socket.localPort ?? 0), certificate };
}

/** A node is reached by its address, which its certificate need not name, so it is known by that very certificate. */
export function linkToNode({ url, certificate }: HubNode): Link {
  const checkServerIdentity = (_host: string, { raw }: PeerCertificate): Error | undefined =>
    raw.equals(new X509Certificate(certificate ?? '').raw) ? undefined : new Error('it has another certificate');
  const tls = { ca: certificate, allowPartialTrustChain: true, checkServerIdentity };
  return new Link({ name: `the hub's Portal at ${new URL(url).host}`, base: url, tls, proxy: 'none' });
}
