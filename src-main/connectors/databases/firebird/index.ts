import { z } from 'zod';
import type { Connector } from '../../../engine/connector.ts';
import { canonicalHost, field, formatServerUrl, parseServerUrl, serverFields } from '../../kit/server-fields.ts';
import { sqlCheck } from '../../kit/sql/check.ts';
import { DEFAULT_PORT } from './port.ts';

// Without a user or a password the driver would try the server's factory login, so both are required.
const fields = z.object({
  host: serverFields.shape.host,
  user: field(z.string(), { label: 'User Name' }),
  password: field(z.string(), { label: 'Password', secret: true }),
  database: field(z.string(), {
    label: 'Database',
    harmless: true,
    help: "An alias, or the path of the database's file on the server.",
  }),
  role: field(z.string().optional(), { label: 'Role', advanced: true }),
  legacyEncoding: field(z.string().optional(), {
    label: 'Legacy Encoding',
    placeholder: 'utf-8',
    help: 'The encoding of text whose character set is NONE, such as windows-1252.',
    advanced: true,
    role: 'source',
  }),
});
export type Settings = z.output<typeof fields>;

export const firebird: Connector<typeof fields> = {
  id: 'firebird',
  label: 'Firebird',
  aliases: ['Firebird_V15.*'],
  schemes: ['firebird'],
  extensions: [],
  defaultPort: DEFAULT_PORT,
  fields,
  notes: [
    "Firebird 3 or later. The default port is 3050. No Initial DB is needed. The database is an alias or a file's path on the server, and a missing one is created.",
    "Firebird has no TLS. The connection is encrypted by Firebird's own means unless the server has that turned off.",
    'A source login needs SELECT on the tables, and USAGE on their sequences. A destination login needs CREATE TABLE and must own the tables that it replaces.',
    'Names have at most 31 bytes. Decimals of more than 18 digits, and times with more than 4 fractional digits, are stored as text, which keeps every digit.',
    'Firebird cannot rename a table, so staged rows are copied into place, all in one transaction. A table whose columns change shows its old rows until then, beside any new columns. Firebird cannot fill a table in the transaction that makes it, so a new one is there, empty, while that runs. So is one that must be made anew, for a changed counter or computed column, until just afterwards. The next run finishes or undoes an interrupted swap.',
  ],
  testedAgainst: 'A real server (Firebird 3.0)',
  parse(location) {
    const settings = parseServerUrl(location, fields);
    // As in Firebird's own URLs, a path with folders starts at the root.
    const isPath = /^\w+:\/\/[^/]*\/[^/:?]+\//.test(location);
    return isPath ? { ...settings, database: `/${String(settings.database)}` } : settings;
  },
  format: (settings) => formatServerUrl('firebird', settings),
  address: (settings) => `firebird://${canonicalHost(settings.host, DEFAULT_PORT)}/${settings.database}`,
  noSchemas: true,
  checkSql: sqlCheck(() => import('./dialect.ts')),
  openSource: async (settings, signal) => (await import('./source.ts')).openSource(settings, signal),
  openDestination: async (settings, signal) => (await import('./destination.ts')).openDestination(settings, signal),
};
