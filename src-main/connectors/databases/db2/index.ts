import { z } from 'zod';
import type { Connector } from '../../../engine/connector.ts';
import { canonicalHost, field, formatServerUrl, parseServerUrl, serverFields } from '../../kit/server-fields.ts';
import { withoutSnapshotField } from '../../kit/sql/without-snapshot.ts';
import { DEFAULT_PORT } from './port.ts';

const { host, database, caFile } = serverFields.shape;
// Without a login, the driver would use that of the account which DataPortal runs as.
const fields = z.object({
  host,
  user: field(z.string(), { label: 'User Name' }),
  password: field(z.string(), { label: 'Password', secret: true }),
  database,
  currentSchema: field(z.string().optional(), {
    label: 'Schema',
    help: "The schema of tables that name none, spelt as the catalog has it. By default it is the user's.",
    advanced: true,
  }),
  tls: field(z.enum(['off', 'verify']).default('off'), { label: 'TLS', advanced: true }),
  caFile,
  odbcDriver: field(z.string().optional(), {
    label: 'ODBC Driver',
    placeholder: 'IBM DB2 ODBC DRIVER',
    help: "The name under which IBM's driver is registered on the machine that runs the transfer.",
    advanced: true,
  }),
  withoutSnapshot: withoutSnapshotField('every table, since DB2 keeps no snapshot for a reader'),
});
export type Settings = z.output<typeof fields>;

export const db2: Connector<typeof fields> = {
  id: 'db2',
  label: 'DB2',
  aliases: ['DB2 Version 7.*', 'DB2 Version 8.*'],
  schemes: ['db2'],
  extensions: [],
  defaultPort: DEFAULT_PORT,
  fields,
  notes: [
    'Db2 11.1 or later for Linux, UNIX and Windows, with a Unicode database. The default port is 50000. SQL cannot create a database, so it must exist, and no Initial DB is used.',
    "It needs the optional odbc package and IBM's Data Server Driver for ODBC and CLI, which takes no password with a semicolon. With TLS, it checks the server's name from version 11.5.6 on.",
    'A source is read twice, and the run stops if the rows differ. With withoutSnapshot=lock it is read once at the Repeatable Read level, or under table locks if a table is organized by column, so writers wait until the run has ended.',
    "The swap is one transaction. A replaced table's grants and triggers are made again, and DB2 revalidates its views. A table with row permissions, masks, a security policy, a history table or materialized query tables is not replaced.",
    'Foreign keys arrive without their ON UPDATE actions, which DB2 lacks. Text cannot hold a NUL character.',
  ],
  untried: { system: 'DB2', roles: ['source', 'destination'] },
  testedAgainst: "A stand-in: its SQL runs on H2's DB2 mode, and its transport on other ODBC drivers. Never run on DB2",
  parse: (location) => parseServerUrl(location, fields),
  format: (settings) => formatServerUrl('db2', settings),
  address: (settings) => `db2://${canonicalHost(settings.host, DEFAULT_PORT)}/${settings.database.toUpperCase()}`,
  openSource: async (settings, signal) => (await import('./source.ts')).openSource(settings, signal),
  openDestination: async (settings, signal) => (await import('./destination.ts')).openDestination(settings, signal),
};
