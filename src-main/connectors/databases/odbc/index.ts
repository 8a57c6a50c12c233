import { z } from 'zod';
import type { Connector } from '../../../engine/connector.ts';
import { field } from '../../kit/server-fields.ts';
import { withoutSnapshotField } from '../../kit/sql/without-snapshot.ts';
import { addressOf, attributesOf, joined } from './attributes.ts';

const SECRET_KEY = /pwd|passw|secret|token|credential|key$/i;

const fields = z.object({
  connectionString: field(
    z
      .string()
      .refine(
        (text) => !attributesOf(text).some(([key]) => SECRET_KEY.test(key)),
        'put its password, and any other secret, in the fields that are for them',
      ),
    { label: 'Connection String', placeholder: 'DSN=Sales, or Driver={…};Server=…;Database=…' },
  ),
  user: field(z.string().optional(), { label: 'User Name' }),
  password: field(z.string().optional(), { label: 'Password', secret: true }),
  secretAttributes: field(z.string().optional(), {
    label: 'Secret Attributes',
    help: 'Further Key=value pairs, such as a token. They are stored like a password.',
    secret: true,
    advanced: true,
  }),
  withoutSnapshot: withoutSnapshotField('a driver that offers no consistent read', ['check', 'read']),
});
export type Settings = z.output<typeof fields>;

export const odbc: Connector<typeof fields> = {
  id: 'odbc',
  label: 'ODBC',
  aliases: [],
  schemes: ['odbc'],
  extensions: [],
  fields,
  notes: [
    'Any system that has an ODBC driver on this machine can be a source. It needs the optional odbc package.',
    'On the command line, write odbc:DSN=Sales;UID=…;PWD=… or odbc:Driver={…};Server=…',
    'Tables, views, queries, primary and foreign keys, NOT NULL and constant defaults are carried. Indexes and counters are not.',
    'Where the driver offers no consistent read, the rows are read twice, and the run stops if they differ. withoutSnapshot=read accepts them as they come.',
    'A query runs in a transaction that is rolled back, which not every system can make read-only. Use a login that can only SELECT.',
  ],
  testedAgainst: 'Real drivers (PostgreSQL and SQLite, through unixODBC)',
  parse(location) {
    const all = attributesOf(location.replace(/^odbc:\/\/(?=[^=]*$)/i, 'DSN=').replace(/^odbc:\/\//i, ''));
    const take = (pattern: RegExp): [string, string][] => all.filter(([key]) => pattern.test(key));
    const [users, passwords] = [take(/^(uid|user ?id)$/i), take(/^(pwd|password)$/i)];
    const secrets = take(SECRET_KEY).filter((each) => !passwords.includes(each));
    const choices = take(/^withoutSnapshot$/i);
    const settings = {
      connectionString: joined(all.filter((each) => ![...users, ...passwords, ...secrets, ...choices].includes(each))),
      user: users[0]?.[1],
      password: passwords[0]?.[1],
      secretAttributes: joined(secrets),
      withoutSnapshot: choices[0]?.[1],
    };
    return Object.fromEntries(Object.entries(settings).filter((entry): entry is [string, string] => Boolean(entry[1])));
  },
  format: ({ connectionString, user, withoutSnapshot }) =>
    `odbc:${joined([...attributesOf(connectionString), ['UID', user], ['withoutSnapshot', withoutSnapshot]])}`,
  address: ({ connectionString }) => addressOf(connectionString),
  openSource: async (settings, signal) => (await import('./source.ts')).openSource(settings, signal),
};
