import { z } from 'zod';
import { asConnectionString } from '../../../src-shared/connection-string.ts';
import type { Endpoint, FieldMeta } from '../../../src-shared/endpoint.ts';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { fieldNamed, isTuning, parseConnectionString, serverKeys, serverSettings } from './connection-string.ts';
import { optionNames } from './tls-modes.ts';

/** Attaches a form's label and hints to a field's schema. */
export function field<Schema extends z.ZodType>(schema: Schema, meta: FieldMeta): Schema {
  return schema.meta({ ...meta });
}

/** `host`, `host:port` or `[::1]:port`. */
export const hostSchema = z
  .string()
  .trim()
  .regex(/^(\[[\da-f:.]+\]|[^\s:/@?#[\]]+)(:\d{1,5})?$/i, 'write it as host or host:port')
  .refine((host) => Number(/:(\d+)$/.exec(host)?.[1] ?? 0) < 65536, 'the port must be below 65536');

export function splitHost(host: string, defaultPort: number): { host: string; port: number } {
  const port = /:(\d+)$/.exec(host);
  return {
    host: host.slice(0, port?.index).replace(/^\[|\]$/g, ''),
    port: port ? Number(port[1]) : defaultPort,
  };
}

/** `host:port` in one spelling, so that two ways to write one server compare equal. */
export function canonicalHost(host: string, defaultPort: number): string {
  const split = splitHost(host.toLowerCase(), defaultPort);
  return `${['127.0.0.1', '::1'].includes(split.host) ? 'localhost' : split.host}:${split.port}`;
}

/** For a server that is reached by an https:// URL. */
export const caFileField = field(z.string().optional(), {
  label: 'CA File',
  help: 'PEM certificates to trust instead of the usual authorities.',
  file: true,
  advanced: true,
});

/** The fields that every database server has. */
export const serverFields = z.object({
  host: field(hostSchema, { label: 'Host', placeholder: 'host or host:port' }),
  user: field(z.string().optional(), { label: 'User Name' }),
  password: field(z.string().optional(), { label: 'Password', secret: true }),
  database: field(z.string(), { label: 'Database', harmless: true }),
  tls: field(z.enum(['prefer', 'verify', 'verify-ca', 'unverified', 'off']).default('prefer'), {
    label: 'TLS',
    help: '"prefer" encrypts if the server offers it. "verify" also checks the certificate and the host name, "verify-ca" only the certificate, and "unverified" neither.',
    advanced: true,
  }),
  caFile: field(z.string().optional(), {
    label: 'CA File',
    help: 'PEM certificates to trust instead of the usual authorities. Giving one turns TLS on.',
    file: true,
    advanced: true,
  }),
});
export type ServerSettings = z.output<typeof serverFields>;

const NO_HOST = 'no-host.invalid';

/**
 * Reads `scheme://user:password@host:port/database?option=value`, or a connection string. `path` names the field that
 * the URL's path fills.
 */
export function parseServerUrl(location: string, fields: z.ZodObject, path = 'database'): Endpoint['settings'] {
  if (asConnectionString(location)) return parseConnectionString(location, fields);
  const settings: Record<string, string> = {};
  let url: URL;
  try {
    // A login may come without a host, which a URL does not allow.
    url = new URL(location.replace(/^([^/]*\/\/[^/?#]*@)(?=[/?]|$)/, `$1${NO_HOST}`));
    const parts = {
      host: url.host.replace(NO_HOST, ''),
      user: url.username,
      password: url.password,
      [path]: url.pathname.slice(1),
    };
    for (const [name, value] of Object.entries(parts)) if (value) settings[name] = decodeURIComponent(value);
    // A "/", "?" or "#" in a password ends the host early, and part of the password would be taken for a name.
    if (url.hash || url.pathname.includes('@') || [...url.searchParams.keys()].join().includes('@'))
      throw new URIError();
  } catch {
    throw new DataPortalError(
      'usage',
      'The URL is malformed. Write scheme://user:password@host:port/name, and percent-encode any "/", "?", "#" or "%" in the password.',
    );
  }
  for (const [option, value] of url.searchParams) {
    const name = fieldNamed(option, serverKeys(fields));
    if (name) settings[name] = value;
    else if (!isTuning(option))
      throw new DataPortalError(
        'usage',
        `The URL's option "${option}" is unknown. Use: ${optionNames(fields).join(', ')}.`,
      );
  }
  return serverSettings(settings, fields);
}

/** The inverse of `parseServerUrl`, without passwords. */
export function formatServerUrl(
  scheme: string,
  settings: Record<string, string | undefined>,
  usualTls = 'off',
): string {
  const { host = '', user, database = '' } = settings;
  const options = Object.entries(settings).filter(
    (entry): entry is [string, string] =>
      !/^(host|user|database)$|password$/i.test(entry[0]) && entry[1] !== undefined && entry[1] !== usualTls,
  );
  const login = user === undefined ? '' : `${encodeURIComponent(user)}@`;
  const query = options.length > 0 ? `?${new URLSearchParams(options).toString()}` : '';
  return `${scheme}://${login}${host.replace('\\', '%5C')}/${encodeURIComponent(database)}${query}`;
}
