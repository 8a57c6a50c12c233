import { parse } from '@tediousjs/connection-string';
import type { z } from 'zod';
import type { Endpoint } from '../../../src-shared/endpoint.ts';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { isOn, optionNames, settleTls } from './tls-modes.ts';

/** The keys that providers have for each of our fields, without spaces or underscores. */
const spellings: Record<string, string[]> = {
  host: ['server', 'datasource', 'hostname', 'address', 'addr', 'networkaddress'],
  port: ['portnumber'],
  database: ['initialcatalog', 'db', 'dbname', 'databasename'],
  user: ['userid', 'uid', 'username'],
  password: ['pwd', 'psw', 'jetoledb:databasepassword'],
  tls: ['encrypt', 'useencryptionfordata', 'ssl', 'usessl', 'sslmode', 'security'],
  caFile: ['sslrootcert', 'rootcertificate', 'sslca', 'ca', 'cacertificatefile', 'servercertificate', 'serversslcert'],
  certFile: ['sslcert', 'sslcertificate'],
  keyFile: ['sslkey'],
  keyPassword: ['sslpassword'],
  socket: ['unixsocket', 'socketpath', 'localsocket'],
  passwordFile: ['passfile'],
  optionFile: ['readdefaultfile', 'defaultsfile'],
  path: ['datasource', 'filename', 'dbq'],
};

/** Keys that tune a provider's own pool, timeouts or conversions, and say nothing of where the data is or who reads it. */
const TUNING =
  /pool|timeout|lifetime|retry|keepalive|packetsize|cache|prepare|zerodate|tinyasbool|guid|compress|^(persistsecurityinfo|multipleactiveresultsets|mars(connection)?|app(lication)?(name|intent)?|workstationid|wsid|enlist|multisubnetfailover|integratedsecurity|trustedconnection|provider|driver|protocol|net(work(library)?)?|char(acter)?set|(client)?encoding|dialect|servertype|version|mode|readonly|foreignkeys|journalmode|includeerrordetails?|allow(uservariables|publickeyretrieval|loadlocalinfile)|validateconnection|connectionreset|asynchronousprocessing|unicode|typesystemversion|datatypecompatibility|transparentnetworkipresolution|ipaddresspreference|(current)?language|autotranslate|tagwithcolumncollationwhenpossible|failifmissing|useunicode|characterencoding|(server|connection)timezone|rewritebatched\w+|autoreconnect|allowmultiqueries|tinyint1isbit|stringtype|usecursorfetch|default(row)?fetchsize)$/;

function plain(key: string): string {
  return key.toLowerCase().replace(/[-_ ]/g, '');
}

export function isTuning(key: string): boolean {
  return TUNING.test(plain(key));
}

/** The one of `names` that an option of a URL, or a key of a connection string, stands for. */
export function fieldNamed(key: string, names: string[]): string | undefined {
  const wanted = plain(key);
  return names.find((name) => plain(name) === wanted) ?? names.find((name) => spellings[name]?.includes(wanted));
}

function pairsOf(text: string): [string, string][] {
  try {
    // The parser drops trailing text that has no "=", unless a further key follows it.
    return [...parse(`${text};pooling=`)].filter(([key]) => key !== '');
  } catch {
    throw new DataPortalError(
      'usage',
      'The connection string is malformed. Write Key=value;Key=value, with double quotes round a value that holds a ";" or starts with a quote or a brace.',
    );
  }
}

/** The values of a connection string for the fields `names`. An unknown key is refused, since it might matter. */
function valuesOf(text: string, names: string[]): Record<string, string> {
  const values: Record<string, string> = {};
  let afterPassword = false;
  for (const [key, value] of pairsOf(text)) {
    const name = fieldNamed(key, names);
    if (name === undefined && (key.includes(';') || !isTuning(key))) {
      // What follows a password may be the rest of it.
      const problem = afterPassword
        ? 'What follows the password in the connection string is no known key. Put double quotes round a password that holds a ";"'
        : `The connection string's key "${key.split(';')[0]}" is unknown here. Remove it, or check that the right system is chosen`;
      throw new DataPortalError('usage', `${problem}.`);
    }
    if (name !== undefined && value !== '') values[name] = value;
    afterPassword = name === 'password';
  }
  return values;
}

/** `tcp:db,1433`, `(local)\sales` and the like, as a host field takes them. */
function hostOf(server: string, port?: string): string {
  const host = server
    .replace(/^tcp:/i, '')
    .replace(/^(\.|\(local\))(?=$|[\\,])/i, 'localhost')
    .replace(/^[\da-f]*:[\da-f]*:[\da-f:.]*(?=$|,)/i, '[$&]')
    .replace(/\s*,\s*(\d+)$/, ':$1');
  return port === undefined || /:\d+$/.test(host) ? host : `${host}:${port}`;
}

/**
 * A host that is a path is a socket on this machine, where the vendor has those. A port goes into the host, unless that
 * has one.
 */
export function settlePlace(
  { port, ...settings }: Record<string, string>,
  fields: z.ZodObject,
): Record<string, string> {
  const path = 'socket' in fields.shape ? /^(\/.*?)(?::(\d+))?$/s.exec(settings.host ?? '') : null;
  const [, socket, socketPort] = path ?? [];
  const host = socket === undefined ? (settings.host ?? (port && 'localhost')) : 'localhost';
  return { ...settings, ...(host && { host: hostOf(host, socketPort ?? port) }), ...(socket && { socket }) };
}

/** The keys of a server's URL or connection string that count. */
export function serverKeys(fields: z.ZodObject): string[] {
  return [...optionNames(fields), 'port', 'trustServerCertificate', 'authentication'];
}

/** A server's settings from an ADO.NET-style string. Besides the providers' keys, each field's own name is one. */
export function parseConnectionString(text: string, fields: z.ZodObject): Endpoint['settings'] {
  return serverSettings(valuesOf(text, serverKeys(fields)), fields);
}

/** A server's settings from the values of its `serverKeys`. */
export function serverSettings(values: Record<string, string>, fields: z.ZodObject): Endpoint['settings'] {
  const { trustServerCertificate: trust, authentication, ...settings } = settlePlace(settleTls(values, fields), fields);
  if (authentication !== undefined && !/^(sqlpassword|server)$/.test(plain(authentication))) {
    throw new DataPortalError('usage', 'The Authentication must be by user name and password.');
  }
  // Strict encryption ignores TrustServerCertificate.
  const mayTrust = !['off', 'strict', 'prefer'].includes(settings.tls ?? '');
  if (trust !== undefined && isOn(trust) && mayTrust) settings.tls = 'unverified';
  return settings;
}

/** A file's settings from a string such as `Data Source=shop.db`. Access's name a user, which reading a file needs none of. */
export function fileSettings(text: string, names: string[]): { path: string; password?: string } {
  const { path, password } = valuesOf(text, names.includes('password') ? ['path', 'user', 'password'] : ['path']);
  if (path === undefined) throw new DataPortalError('usage', 'The connection string names no file after Data Source=.');
  return password === undefined ? { path } : { path, password };
}
