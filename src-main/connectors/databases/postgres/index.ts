import { z } from 'zod';
import type { Connector } from '../../../engine/connector.ts';
import { placeOf, reachingFields } from '../../kit/reaching/fields.ts';
import { field, formatServerUrl, parseServerUrl, serverFields } from '../../kit/server-fields.ts';
import { sqlCheck } from '../../kit/sql/check.ts';
import { passwordOf, SOCKET_FOLDERS, withLocalSettings } from './local-settings.ts';
import { DEFAULT_PORT } from './port.ts';

const { host, ...reaching } = reachingFields.shape;
const { user, password, ...rest } = serverFields.omit({ host: true }).shape;
const fields = z.object({
  host,
  user,
  password,
  initialDatabase: field(z.string().optional(), {
    label: 'Initial DB',
    harmless: true,
    placeholder: 'postgres',
    help: 'An existing database to connect through when the destination has to be created. It is never changed.',
    role: 'destination',
  }),
  ...rest,
  channelBinding: field(z.enum(['prefer', 'require', 'disable']).default('prefer'), {
    label: 'Channel Binding',
    help: '"require" logs in only to a server that proves, by the password, that it is the other end of the TLS connection.',
    advanced: true,
  }),
  service: field(z.string().optional(), {
    label: 'Service',
    help: 'A section of ~/.pg_service.conf that gives the settings left out here.',
    advanced: true,
  }),
  passwordFile: field(z.string().optional(), {
    label: 'Password File',
    placeholder: '~/.pgpass',
    file: true,
    advanced: true,
  }),
  ...reaching,
  socket: field(z.string().optional(), {
    label: 'Socket Folder',
    placeholder: '/var/run/postgresql',
    help: 'Connects through the Unix socket in this folder instead of the network.',
    advanced: true,
  }),
});
export type Settings = z.output<typeof fields>;

export const postgres: Connector<typeof fields> = {
  id: 'postgres',
  label: 'PostgreSQL',
  aliases: ['postgresql'],
  schemes: ['postgres', 'postgresql'],
  extensions: [],
  defaultPort: DEFAULT_PORT,
  fields,
  notes: [
    'PostgreSQL 13 or later. The default port is 5432.',
    'An Initial DB is needed only to create a missing destination database. It defaults to "postgres".',
    'A source login needs SELECT on the tables, their sequences and their large objects. A destination login needs CREATE in the schema and must own the tables that it replaces; creating the database takes CREATEDB.',
    'It works through a pooler in transaction or session mode, such as PgBouncer, with one table at a time. The pool needs 2 free connections, and a destination database must exist.',
    'The swap is one transaction. Views, grants, policies, triggers and foreign keys on a replaced table move to the new one, as do the indexes, constraints and settings that users added. A table in a publication is not replaced.',
    'A load suspends the triggers of the tables that the login owns, and checks the rows after any others have fired. Moving a sequence past the loaded values takes USAGE on it.',
  ],
  testedAgainst: 'Real servers (PostgreSQL 15 and 18, also through PgBouncer)',
  parse: (location) => parseServerUrl(location, fields),
  complete: (settings) => withLocalSettings(settings, fields),
  localPassword: (settings) => passwordOf(settings, settings.database),
  format: (settings) => formatServerUrl('postgres', settings, 'prefer'),
  address: (settings) => `postgres://${placeOf(settings, DEFAULT_PORT, SOCKET_FOLDERS)}/${settings.database}`,
  keepsLog: true,
  checkSql: sqlCheck(() => import('./dialect.ts')),
  openSource: async (settings, signal) => (await import('./source.ts')).openSource(settings, signal),
  openDestination: async (settings, signal) => (await import('./destination.ts')).openDestination(settings, signal),
  workspaces: async () => (await import('./workspaces.ts')).postgresWorkspaces,
};
