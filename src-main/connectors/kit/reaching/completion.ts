import type { z } from 'zod';
import { fieldNamed, settlePlace } from '../connection-string.ts';
import { optionNames, settleTls } from '../tls-modes.ts';

/** A server's settings before they are checked. */
export type Given = Record<string, string | undefined>;

/**
 * Fills in what settings leave out from `found`, which has the vendor's own names for them. Where neither names a host,
 * the server is on this machine, at the socket that `usualSocket` finds or else over the network.
 */
export function completedBy(
  given: Given,
  found: Record<string, string>,
  fields: z.ZodObject,
  usualSocket: (port: string | undefined) => string | undefined,
): Given {
  const names = [...optionNames(fields), 'port'];
  const entries = Object.entries(found).flatMap(([key, value]) =>
    value ? [[fieldNamed(key, names) ?? key, value]] : [],
  );
  const { host, port, socket: _, ...rest } = settleTls(Object.fromEntries(entries) as Record<string, string>, fields);
  const settings: Given = { ...rest, ...Object.fromEntries(Object.entries(given).filter(([, value]) => value)) };
  // A form sends "prefer" unasked, so it does not stand against a stricter wish.
  if (given.tls === 'prefer' && rest.tls !== undefined && rest.tls !== 'off') settings.tls = rest.tls;
  if (given.channelBinding === 'prefer' && rest.channelBinding === 'require') settings.channelBinding = 'require';
  // A CA File that is given makes TLS a must. One that is only at hand does not.
  if (!settings.tls?.startsWith('verify')) settings.caFile = given.caFile;
  const named = given.host ?? (given.socket === undefined ? host : undefined);
  if (named === undefined && given.ssh === undefined) settings.socket ??= usualSocket(port);
  return settlePlace({ ...settings, host: named ?? 'localhost', port } as Record<string, string>, fields);
}
