import { resolve } from 'node:path';
import { z } from 'zod';
import type { Connector } from '../../../engine/connector.ts';
import { field } from '../../kit/server-fields.ts';

const fields = z.object({
  path: field(z.string(), { label: 'Database File', placeholder: 'nwind.mdb', file: true }),
  password: field(z.string().optional(), { label: 'Password', secret: true, advanced: true }),
});
export type Settings = z.output<typeof fields>;

export const access: Connector<typeof fields> = {
  id: 'access',
  label: 'Microsoft Access',
  aliases: ['msaccess', 'MS Access 2000'],
  schemes: ['access'],
  extensions: ['.mdb', '.accdb'],
  signature: '\0\x01\0\0Standard ',
  fields,
  noSql: true,
  notes: [
    'An Access database is one file, so it needs no server, login or Initial DB.',
    'Files of Access 97 and later are read on any system, with their keys, indexes and enforced relationships. Saved queries and linked tables are not. To run SQL on a file, use the ODBC source on Windows.',
    'The values of an attachment or multi-valued field arrive as a table of their own.',
    "Writing needs Windows, the optional odbc package and Microsoft's Access Database Engine. A missing file is created. A row is written as one statement, which can have 60,000 characters, and is always read back and compared, since the driver can change a value without an error.",
    'The swap is one transaction, but Microsoft does not promise that its commit is atomic: a crash just then can leave a file that needs Compact and Repair.',
  ],
  untried: { system: "Microsoft's Access driver", roles: ['destination'] },
  testedAgainst: 'Reading: real files, compared with mdbtools. Writing: SQL text only, never run on the driver',
  parse: (location) => ({ path: resolve(location.replace(/^access:\/\//i, '')) }),
  format: ({ path }) => (/\.(mdb|accdb)$/i.test(path) ? path : `access://${path}`),
  address: ({ path }) => resolve(path),
  noSchemas: true,
  openSource: async (settings, signal) => (await import('./source.ts')).openSource(settings, signal),
  openDestination: async (settings, signal) => (await import('./destination.ts')).openDestination(settings, signal),
};
