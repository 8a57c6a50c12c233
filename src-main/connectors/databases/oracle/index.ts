import { z } from 'zod';
import type { Endpoint } from '../../../../src-shared/endpoint.ts';
import type { Connector } from '../../../engine/connector.ts';
import { canonicalHost, field, formatServerUrl, parseServerUrl, serverFields } from '../../kit/server-fields.ts';
import { sqlCheck } from '../../kit/sql/check.ts';
import { DEFAULT_PORT, dataSource } from './host.ts';

const { host, password } = serverFields.shape;
const fields = z.object({
  host,
  user: field(z.string(), { label: 'User Name' }),
  password,
  initialDatabase: field(z.string().regex(/^[\w.$#-]+$/, 'it has letters, digits and . _ - $ # only'), {
    label: 'Service Name',
    harmless: true,
    placeholder: 'FREEPDB1',
    help: "The database to connect to. It is a listener request's Initial DB.",
  }),
  database: field(z.string().optional(), {
    label: 'Schema',
    harmless: true,
    help: "It must exist. It defaults to the user's own.",
  }),
  connectBy: field(z.enum(['service', 'sid']).optional(), {
    label: 'Connect By',
    help: '"sid" takes the Service Name as a SID.',
    advanced: true,
  }),
  tls: field(z.enum(['off', 'verify']).default('off'), {
    label: 'TLS',
    help: '"verify" connects over TCPS, and checks the certificate and the host name.',
    advanced: true,
  }),
  caFile: field(z.string().optional(), {
    label: 'CA File',
    help: 'PEM certificates to trust, or a wallet (ewallet.pem). Giving one turns TLS on.',
    file: true,
    advanced: true,
  }),
  walletPassword: field(z.string().optional(), { label: 'Wallet Password', secret: true, advanced: true }),
});
export type Settings = z.output<typeof fields>;

function parse(location: string): Endpoint['settings'] {
  const names = fields.extend({ schema: z.string(), serviceName: z.string() });
  const { schema, serviceName, ...settings } = parseServerUrl(location, names, 'initialDatabase');
  return {
    ...settings,
    ...(typeof settings.host === 'string' && dataSource(settings.host)),
    ...(schema && { database: schema }),
    ...(serviceName && { initialDatabase: serviceName }),
  };
}

export const oracle: Connector<typeof fields> = {
  id: 'oracle',
  label: 'Oracle',
  aliases: ['oracledb', 'Oracle Version 9i.*', 'Oracle Version 10g.*'],
  schemes: ['oracle'],
  extensions: [],
  defaultPort: DEFAULT_PORT,
  fields,
  notes: [
    'Oracle Database 12.2 or later, with no Oracle client. The default port is 1521. A server that demands Native Network Encryption cannot be reached: use TLS.',
    'The Initial DB is the service name, and the Destination DB an existing schema, which is never created.',
    'A source login needs SELECT on the tables, which are read in one read-only transaction. A destination login needs CREATE TABLE, CREATE SEQUENCE and a quota, in its own schema.',
    'Each DDL statement commits, so the swap is a series of renames, during which a reader may miss one table or see old and new ones together. The next run finishes or undoes one that was interrupted. Loads into existing tables are one transaction.',
    'Views, grants, triggers and foreign keys on a replaced table move to the new one. A table with a security policy, encrypted columns, a materialized view log or a flashback archive, or one that another schema refers to, is not replaced. No rows are deleted from a table that a key which the login cannot see refers to.',
    'Oracle stores the empty string as NULL, and empty bytes and large objects arrive as NULL too. The plan says so, and the result counts such values.',
    'Names keep their spelling, so one with lower-case letters needs double quotes in your SQL.',
  ],
  untried: { system: 'Oracle', roles: ['source', 'destination'] },
  testedAgainst: "SQL text only, run on H2's Oracle mode. Not Oracle itself.",
  parse,
  format: ({ initialDatabase, database, walletPassword: _, ...rest }) =>
    formatServerUrl('oracle', { ...rest, database: initialDatabase, schema: database }),
  address: (settings) =>
    `oracle://${canonicalHost(settings.host, DEFAULT_PORT)}/${settings.initialDatabase}/${settings.database ?? settings.user}`.toLowerCase(),
  checkSql: sqlCheck(() => import('./dialect.ts')),
  openSource: async (settings, signal) => (await import('./source.ts')).openSource(settings, signal),
  openDestination: async (settings, signal) => (await import('./destination.ts')).openDestination(settings, signal),
};
