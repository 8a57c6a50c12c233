/** The option files and variables from which MySQL's client completes a connection: https://dev.mysql.com/doc/refman/8.4/en/option-files.html */
import { existsSync } from 'node:fs';
import { homedir, userInfo } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import type { z } from 'zod';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { type Given, completedBy } from '../../kit/reaching/completion.ts';
import { entriesUnder, linesOfFile } from '../../kit/reaching/own-files.ts';
import { canonicalHost, splitHost } from '../../kit/server-fields.ts';
import { DEFAULT_PORT } from './port.ts';

export const USUAL_SOCKETS = [
  '/run/mysqld/mysqld.sock',
  '/var/run/mysqld/mysqld.sock',
  '/var/lib/mysql/mysql.sock',
  '/tmp/mysql.sock',
];

const GROUPS = ['client', 'client-server', 'client-mariadb', 'mysql', 'mariadb-client'];
const OPTIONS = ['host', 'port', 'socket', 'user', 'password', 'database', 'ssl-mode', 'ssl-ca', 'ssl-cert', 'ssl-key'];
const ESCAPES: Record<string, string> = { b: '\b', t: '\t', n: '\n', r: '\r', s: ' ', '\\': '\\', '"': '"', "'": "'" };
const MOST_INCLUDES = 10;

/** A value without its comment, its quotes and its escapes. */
function plainValue(text: string): string {
  const [, , quoted] = /^(["'])((?:\\.|(?!\1).)*)\1\s*(?:#.*)?$/s.exec(text) ?? [];
  return (quoted ?? text.replace(/\s*#.*/s, '')).replace(
    /\\(.)/gs,
    (whole, letter: string) => ESCAPES[letter] ?? whole,
  );
}

function entriesOf(path: string, depth = 0): [string, string][] {
  const lines = depth > MOST_INCLUDES ? [] : linesOfFile(path);
  const included = lines.flatMap((line) => /^\s*!include\s+(.*\S)/.exec(line)?.[1] ?? []);
  return [
    ...(entriesUnder(lines, (group) => GROUPS.includes(group.trim().toLowerCase())) ?? []),
    ...included.flatMap((other) => entriesOf(resolve(dirname(path), other), depth + 1)),
  ];
}

function localOptions(optionFile: string | undefined): Record<string, string> {
  if (optionFile !== undefined && !existsSync(optionFile))
    throw new DataPortalError('not-found', `The option file ${optionFile} does not exist.`);
  const { MYSQL_HOST = '', MYSQL_TCP_PORT = '', MYSQL_UNIX_PORT = '', MYSQL_PWD = '' } = process.env;
  const options: Record<string, string> = {
    host: MYSQL_HOST,
    port: MYSQL_TCP_PORT,
    socket: MYSQL_UNIX_PORT,
    password: MYSQL_PWD,
  };
  for (const [spelt, text] of entriesOf(optionFile ?? join(homedir(), '.my.cnf'))) {
    const [name, value] = [spelt.replaceAll('_', '-').replace(/^loose-/, ''), plainValue(text)];
    const isOn = !/^(0|off|false)$/i.test(value);
    if (OPTIONS.includes(name)) options[name] = value;
    else if (name === 'ssl-verify-server-cert' && isOn) options['ssl-mode'] = 'verify-identity';
    else if (name === 'ssl' && isOn) options['ssl-mode'] ??= 'required';
  }
  if (options['ssl-ca']) options['ssl-mode'] ??= 'verify-ca';
  return options;
}

/** The given settings, then the option file's, then the variables'. Those that name another server or user are not used. */
export function withLocalSettings(given: Given, fields: z.ZodObject): Given {
  const options = localOptions(given.optionFile);
  const nameOf = (host: string): string => canonicalHost(splitHost(host, DEFAULT_PORT).host, DEFAULT_PORT);
  const isOtherServer = given.host !== undefined && options.host && nameOf(options.host) !== nameOf(given.host);
  const found = isOtherServer ? {} : options;
  if (given.user !== undefined && found.user && found.user !== given.user) delete found.password;
  // The client takes "localhost" for its socket. So do we, but for a location that is complete by itself.
  const isLocal = (given.host ?? (found.host || 'localhost')) === 'localhost' && given.ssh === undefined;
  const takesSocket = isLocal && (given.host === undefined || given.password === undefined);
  if (!takesSocket) delete found.socket;
  const settings = completedBy(
    { ...given, socket: given.socket ?? (found.socket || undefined) },
    found,
    fields,
    (port) => (port === undefined ? USUAL_SOCKETS.find(existsSync) : undefined),
  );
  return { ...settings, user: settings.user ?? userInfo().username };
}
