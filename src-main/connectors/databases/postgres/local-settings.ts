/** The files and variables from which libpq completes a connection: https://www.postgresql.org/docs/current/libpq-envars.html */
import { existsSync, statSync } from 'node:fs';
import { homedir, userInfo } from 'node:os';
import { join } from 'node:path';
import { rootCertificates } from 'node:tls';
import type { z } from 'zod';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { readAuthorities } from '../../kit/network.ts';
import { entriesUnder, linesOfFile } from '../../kit/reaching/own-files.ts';
import { type Given, completedBy } from '../../kit/reaching/completion.ts';
import type { Reaching } from '../../kit/reaching/fields.ts';
import { type ServerSettings, canonicalHost, splitHost } from '../../kit/server-fields.ts';
import { DEFAULT_PORT } from './port.ts';

type Settings = ServerSettings & Reaching & { passwordFile?: string };

export const SOCKET_FOLDERS = ['/var/run/postgresql', '/run/postgresql', '/tmp'];

/** libpq's keywords, and their variables. */
const VARIABLES = {
  host: 'PGHOST',
  port: 'PGPORT',
  dbname: 'PGDATABASE',
  user: 'PGUSER',
  sslmode: 'PGSSLMODE',
  sslrootcert: 'PGSSLROOTCERT',
  sslcert: 'PGSSLCERT',
  sslkey: 'PGSSLKEY',
  channel_binding: 'PGCHANNELBINDING',
  passfile: 'PGPASSFILE',
};
const IN_SERVICES = [...Object.keys(VARIABLES), 'hostaddr', 'password', 'sslpassword'];

/** One of the user's files, by its names on Unix and on Windows. */
function ownFile(unix: string, windows: string): string {
  return process.platform === 'win32' ? join(process.env.APPDATA ?? '', 'postgresql', windows) : join(homedir(), unix);
}

function usualFile(name: string): string | undefined {
  return [ownFile(`.postgresql/${name}`, name)].find(existsSync);
}

function serviceEntries(service: string): Record<string, string> {
  const { PGSERVICEFILE, PGSYSCONFDIR = '/etc/postgresql-common' } = process.env;
  const files = [
    PGSERVICEFILE || ownFile('.pg_service.conf', '.pg_service.conf'),
    join(PGSYSCONFDIR, 'pg_service.conf'),
  ];
  for (const file of files) {
    const entries = entriesUnder(linesOfFile(file), (group) => group === service);
    if (!entries) continue;
    // Of a keyword that comes twice, the first counts.
    const { hostaddr, ...found } = Object.fromEntries(entries.filter(([name]) => IN_SERVICES.includes(name)).reverse());
    return hostaddr === undefined ? found : { ...found, host: hostaddr };
  }
  throw new DataPortalError('usage', `There is no PostgreSQL service "${service}" in ${files.join(' or ')}.`);
}

/** The given settings, then the service's, then the variables', then libpq's defaults. */
export function withLocalSettings(given: Given, fields: z.ZodObject): Given {
  const service = given.service ?? process.env.PGSERVICE;
  const variables = Object.entries(VARIABLES).map(([keyword, name]) => [keyword, process.env[name] ?? ''] as const);
  const found = { ...Object.fromEntries(variables), ...(service && serviceEntries(service)) };
  const settings = completedBy(given, found, fields, (port) =>
    SOCKET_FOLDERS.find((folder) => existsSync(join(folder, `.s.PGSQL.${port ?? DEFAULT_PORT}`))),
  );
  if (settings.tls !== 'off') {
    settings.certFile ??= usualFile('postgresql.crt');
    if (settings.certFile !== undefined) settings.keyFile ??= usualFile('postgresql.key');
  }
  if (settings.tls === 'verify-ca') settings.caFile ??= usualFile('root.crt');
  return settings;
}

/** Where the host name is checked too, the user's root.crt is trusted beside the usual authorities. */
export function authoritiesOf({ tls, localSettings }: Settings): string[] | undefined {
  const own = tls === 'verify' && localSettings !== 'ignore' && readAuthorities(usualFile('root.crt'));
  return own ? [own, ...rootCertificates] : undefined;
}

export function userOf({ user }: Settings): string {
  return user ?? userInfo().username;
}

/** PGPASSWORD is for the server that PGHOST or the shared store's URL names, if one does. */
function variablePassword({ host, socket }: Settings): string | undefined {
  const { PGPASSWORD, PGHOST, DATAPORTAL_STORE = '' } = process.env;
  const store = URL.parse(DATAPORTAL_STORE);
  const owner = (store && !store.password && store.host) || PGHOST;
  const nameOf = (place: string): string =>
    place.startsWith('/') ? 'localhost' : canonicalHost(place, DEFAULT_PORT).replace(/:\d+$/, '');
  return !owner || nameOf(owner) === nameOf(socket ?? host) ? PGPASSWORD || undefined : undefined;
}

/** https://www.postgresql.org/docs/current/libpq-pgpass.html */
function filePassword(settings: Settings, database: string): string | undefined {
  const path = settings.passwordFile ?? ownFile('.pgpass', 'pgpass.conf');
  const { host, port } = splitHost(settings.host, DEFAULT_PORT);
  const wanted = [[host, settings.socket], [String(port)], [database], [userOf(settings)]];
  const plain = (text: string): string => text.replace(/\\(.)/gs, '$1');
  for (const line of linesOfFile(path).filter((each) => !each.startsWith('#'))) {
    const parts = [...`${line}:`.matchAll(/((?:[^\\:]|\\.)*):/gs)].map(([, part = '']) => part);
    const fits = wanted.every((values, at) => parts[at] === '*' || values.includes(plain(parts[at] ?? '')));
    if (!fits || parts[4] === undefined) continue;
    if (process.platform === 'win32' || (statSync(path).mode & 0o077) === 0) return plain(parts[4]);
    throw new DataPortalError('login', `Others can read ${path}, so its password is not used. Run: chmod 600 ${path}`);
  }
  return undefined;
}

/** Asked only when the server wants a password. */
export function passwordOf(settings: Settings, database: string): string {
  if (settings.password !== undefined || settings.localSettings === 'ignore') return settings.password ?? '';
  return variablePassword(settings) ?? filePassword(settings, database) ?? '';
}
