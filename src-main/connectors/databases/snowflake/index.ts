import { z } from 'zod';
import type { Endpoint } from '../../../../src-shared/endpoint.ts';
import type { Connector } from '../../../engine/connector.ts';
import { field, formatServerUrl, parseServerUrl, serverFields } from '../../kit/server-fields.ts';
import { sqlCheck } from '../../kit/sql/check.ts';
import * as dialect from './dialect.ts';

const DOMAIN = /^https:\/\/|\.snowflakecomputing\.com(:443)?\/?$/gi;

const fields = z.object({
  account: field(
    z
      .string()
      .trim()
      .overwrite((account) => account.replace(DOMAIN, ''))
      .regex(/^[a-z\d][\w-]*(\.[\w-]+)*$/i, 'write it as myorg-myaccount'),
    { label: 'Account', placeholder: 'myorg-myaccount', help: 'What stands before .snowflakecomputing.com.' },
  ),
  user: field(z.string(), { label: 'User Name' }),
  password: field(z.string().optional(), {
    label: 'Password',
    help: 'Or a programmatic access token. Leave it empty to log in with a key pair.',
    secret: true,
  }),
  privateKeyFile: field(z.string().optional(), {
    label: 'Private Key File',
    help: "The PEM file whose public key is the user's RSA_PUBLIC_KEY.",
    file: true,
  }),
  privateKeyPassphrase: field(z.string().optional(), { label: 'Private Key Passphrase', secret: true, advanced: true }),
  database: field(z.string(), {
    label: 'Database',
    harmless: true,
    help: 'As in SQL, a name stands for its capitals unless it is in double quotes.',
  }),
  schema: field(z.string().optional(), {
    label: 'Schema',
    placeholder: 'PUBLIC',
    help: 'The schema of tables that name none. A source that is given one lists no other.',
  }),
  warehouse: field(z.string().optional(), { label: 'Warehouse', help: "By default it is the user's." }),
  role: field(z.string().optional(), { label: 'Role', help: "By default it is the user's.", advanced: true }),
});
export type Settings = z.output<typeof fields>;

/** As in Snowflake's own URLs, the schema may follow the database in the path. */
function parse(location: string): Endpoint['settings'] {
  const { host, ...settings } = parseServerUrl(location, fields.extend({ host: serverFields.shape.host }));
  if (host !== undefined) settings.account = String(host).replace(DOMAIN, '');
  const [, database, schema] = /^("[^"]+"|[^"/]+)\/(.*)$/.exec(String(settings.database ?? '')) ?? [];
  return { ...settings, ...(database && { database }), ...(schema && { schema }) };
}

export const snowflake: Connector<typeof fields> = {
  id: 'snowflake',
  label: 'Snowflake',
  aliases: [],
  schemes: ['snowflake'],
  extensions: [],
  fields,
  notes: [
    'It needs a package that is installed separately: npm install snowflake-sdk@3.5',
    "A source's tables are read as of one moment, by Time Travel. Views, queries and tables without it are read as they stand.",
    'Rows load through a temporary stage and COPY INTO. Names keep their letter case, so lower-case ones need double quotes in Snowflake.',
    'A refresh replaces the rows of all its tables in one transaction. Tables that are new, or whose columns changed, follow just afterwards, one by one, and the next run finishes that if it was cut short.',
    'Snowflake declares keys without enforcing them, so an append can repeat one. Plain indexes, counters and the actions of foreign keys are not carried.',
  ],
  untried: { system: 'Snowflake', roles: ['source', 'destination'] },
  testedAgainst: "SQL text only: sqlfluff's Snowflake grammar, and Snowflake's manual. Never run on Snowflake",
  parse,
  format: ({ account, user, database, schema, warehouse, role, privateKeyFile }) =>
    formatServerUrl('snowflake', { host: account, user, database, schema, warehouse, role, privateKeyFile }),
  address: (settings) =>
    `snowflake://${settings.account.toLowerCase()}/${Object.values(dialect.homeOf(settings)).join('/')}`,
  checkSql: sqlCheck(() => Promise.resolve(dialect)),
  openSource: async (settings, signal) => (await import('./source.ts')).openSource(settings, signal),
  openDestination: async (settings, signal) => (await import('./destination.ts')).openDestination(settings, signal),
  workspaces: async () => (await import('./workspaces.ts')).snowflakeWorkspaces,
};
