import type { Duplex } from 'node:stream';
import type { Target } from '../ssh/tunnel.ts';
import type { Reaching } from './fields.ts';

/** A connection through the settings' SSH server, if they name one. Only then is the SSH library loaded. */
export async function tunnelTo(settings: Reaching, target: Target, server: string): Promise<Duplex | undefined> {
  if (settings.ssh === undefined) return undefined;
  return (await import('../ssh/tunnel.ts')).openTunnel(settings as Reaching & { ssh: string }, target, server);
}
