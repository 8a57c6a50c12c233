import { z } from 'zod';
import type { Connector } from '../../../engine/connector.ts';
import { placeOf, reachingFields } from '../../kit/reaching/fields.ts';
import { field, formatServerUrl, parseServerUrl, serverFields } from '../../kit/server-fields.ts';
import { withoutSnapshotField } from '../../kit/sql/without-snapshot.ts';
import { sqlCheck } from '../../kit/sql/check.ts';
import { USUAL_SOCKETS, withLocalSettings } from './local-settings.ts';
import { DEFAULT_PORT } from './port.ts';

const fields = serverFields.extend({
  withoutSnapshot: withoutSnapshotField('tables without transactions, such as MyISAM and Aria ones'),
  optionFile: field(z.string().optional(), {
    label: 'Option File',
    placeholder: '~/.my.cnf',
    file: true,
    advanced: true,
  }),
  ...reachingFields.shape,
});
export type Settings = z.output<typeof fields>;

export const mysql: Connector<typeof fields> = {
  id: 'mysql',
  label: 'MySQL / MariaDB',
  aliases: ['mariadb', 'MySQL V4.0.*', 'MySQL V4.1.*'],
  schemes: ['mysql', 'mariadb'],
  extensions: [],
  defaultPort: DEFAULT_PORT,
  fields,
  notes: [
    'MySQL 8.0.17 or later, or MariaDB 10.6 or later. The default port is 3306. No Initial DB is needed.',
    'A source login needs SELECT on the database or on whole tables, and LOCK TABLES only for withoutSnapshot=lock. A destination login needs SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, INDEX, REFERENCES, DROP and TRIGGER on the database. To replace a table that has triggers, it also needs what the server demands for creating those: SUPER where the binary log is on, unless log_bin_trust_function_creators is, and the right to name their definer.',
    'Reading takes no lock that a transaction could wait for. MyISAM and Aria tables have no snapshot, so the run stops if they change while they are read, unless withoutSnapshot is "lock" or "read".',
    "Without TLS, MySQL's usual login encrypts the password with a key that the server sends. Only verified TLS protects it from someone who poses as the server.",
    'Loading is fastest when the server has local_infile on, and faster still in a MariaDB without a binary log, from 10.11.15, 11.4.9, 11.8.4 and 12.1.2 on.',
    'New and replaced tables go live in one RENAME, and rows for existing tables in one transaction.',
    "The destination's own triggers cannot be disabled, so a load checks its rows after they have fired. Checking a foreign key from another database takes SELECT on its table, or PROCESS.",
  ],
  testedAgainst: 'Real servers (MariaDB 10.11 and MySQL 9.7; by hand, MariaDB 11.8)',
  parse: (location) => parseServerUrl(location, fields),
  complete: (settings) => withLocalSettings(settings, fields),
  format: (settings) => formatServerUrl('mysql', settings, 'prefer'),
  address: (settings) => `mysql://${placeOf(settings, DEFAULT_PORT, USUAL_SOCKETS)}/${settings.database}`,
  keepsLog: true,
  noSchemas: true,
  checkSql: sqlCheck(() => import('./dialect.ts')),
  openSource: async (settings, signal) => (await import('./source.ts')).openSource(settings, signal),
  openDestination: async (settings, signal) => (await import('./destination.ts')).openDestination(settings, signal),
  workspaces: async () => (await import('./workspaces.ts')).mysqlWorkspaces,
};
