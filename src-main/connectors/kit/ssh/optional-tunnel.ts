import type { Duplex } from 'node:stream';
import type { Reaching } from '../reaching/fields.ts';
import type { Target } from './tunnel.ts';

/** A connection through the settings' SSH server, if they name one. Only then is the SSH library loaded. */
export async function tunnelTo(settings: Reaching, target: Target, server: string): Promise<Duplex | undefined> {
  if (settings.ssh === undefined) return undefined;
  return (await import('./tunnel.ts')).openTunnel(settings as Reaching & { ssh: string }, target, server);
}
