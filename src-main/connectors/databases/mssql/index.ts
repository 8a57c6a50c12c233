import { z } from 'zod';
import type { Connector } from '../../../engine/connector.ts';
import {
  canonicalHost,
  field,
  formatServerUrl,
  hostSchema,
  parseServerUrl,
  serverFields,
} from '../../kit/server-fields.ts';
import { withoutSnapshotField } from '../../kit/sql/without-snapshot.ts';
import { sqlCheck } from '../../kit/sql/check.ts';
import { DEFAULT_PORT, splitInstance } from './host.ts';

const { password, database, caFile } = serverFields.shape;
const fields = z.object({
  host: field(hostSchema, { label: 'Host', placeholder: 'host, host:port or host\\instance' }),
  user: field(z.string().optional(), { label: 'User Name', help: 'DOMAIN\\name logs in to Windows, by NTLM.' }),
  password,
  initialDatabase: field(z.string().optional(), {
    label: 'Initial DB',
    harmless: true,
    placeholder: 'master',
    help: 'An existing database to connect through when the destination has to be created. It is never changed.',
    role: 'destination',
  }),
  database,
  tls: field(z.enum(['verify', 'strict', 'unverified', 'off']).default('verify'), {
    label: 'TLS',
    help: '"verify" checks the certificate and the host name, and so does "strict" (TDS 8). "unverified" only encrypts.',
    advanced: true,
  }),
  caFile,
  withoutSnapshot: withoutSnapshotField('a database that does not allow snapshot isolation'),
});
export type Settings = z.output<typeof fields>;

export const mssql: Connector<typeof fields> = {
  id: 'mssql',
  label: 'SQL Server / Azure SQL',
  aliases: ['sqlserver', 'azuresql', 'MS SQL Server Version 7.*', 'MS SQL Server Version 2000.*'],
  schemes: ['mssql', 'sqlserver'],
  extensions: [],
  defaultPort: DEFAULT_PORT,
  fields,
  notes: [
    'SQL Server 2016 or later, or Azure SQL. The default port is 1433. A named instance (host\\instance) is found through the SQL Server Browser, unless you give its port.',
    'The connection is encrypted and verified by default. For a self-signed certificate, give a CA File or set TLS to "unverified".',
    'An Initial DB is needed only to create a missing destination database. It defaults to "master". Azure bills a new database at its default tier, so create it there yourself. A paused one is given a minute and a half to wake.',
    'A source login needs SELECT, VIEW DEFINITION for defaults, checks and index filters, and UNMASK for masked columns. A destination login needs db_owner; creating the database takes dbcreator.',
    'A table whose rows a security policy hides from the login is refused. Without VIEW DEFINITION on the database, every table is counted first to find that out. Views and queries give the rows that the login sees.',
    'A read is consistent when the database has ALLOW_SNAPSHOT_ISOLATION on. Otherwise the rows are read twice, and the run stops if they differ, unless withoutSnapshot is "lock" or "read".',
    'The swap is one transaction. The owner, views, grants, triggers and foreign keys of a replaced table move to the new one; its partitions, compression and audit specifications do not, which is reported. A masked or encrypted column, a security policy, change data capture, change tracking, replication, system versioning, a full-text index or a schema-bound view stops the run instead: keep such a table with the load mode replace-rows.',
    'Text from other systems arrives as nvarchar of twice the length, which any character fits, in a binary collation that keeps different values apart.',
  ],
  untried: { system: 'SQL Server', roles: ['source', 'destination'] },
  testedAgainst: 'SQL text (a T-SQL grammar), and by hand a stand-in (Babelfish 4.2). Not SQL Server itself.',
  parse: (location) =>
    parseServerUrl(
      location.replace(/^\w+:\/\/[^/]*/, (start) => start.replaceAll('\\', '%5C')),
      fields,
    ),
  format: (settings) => formatServerUrl('mssql', settings, 'verify'),
  address(settings) {
    const { host, instance } = splitInstance(settings.host);
    return `mssql://${canonicalHost(host, DEFAULT_PORT)}${instance ? `\\${instance}` : ''}/${settings.database}`.toLowerCase();
  },
  checkSql: sqlCheck(() => import('./dialect.ts')),
  openSource: async (settings, signal) => (await import('./source.ts')).openSource(settings, signal),
  openDestination: async (settings, signal) => (await import('./destination.ts')).openDestination(settings, signal),
};
