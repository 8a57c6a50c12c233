import { resolve } from 'node:path';
import { z } from 'zod';
import type { Connector } from '../../../engine/connector.ts';
import { field } from '../../kit/server-fields.ts';
import { sqlCheck } from '../../kit/sql/check.ts';
import { INSTALL_COMMAND } from './package.ts';

const fields = z.object({
  path: field(z.string(), { label: 'Database File', placeholder: 'copy.duckdb', file: true }),
});

export const duckdb: Connector<typeof fields> = {
  id: 'duckdb',
  label: 'DuckDB',
  aliases: [],
  schemes: ['duckdb'],
  extensions: ['.duckdb', '.ddb'],
  fields,
  notes: [
    `It needs a package that is installed separately: ${INSTALL_COMMAND}`,
    'A DuckDB database is one file. A missing one is created. No other program can have a destination open, or write to a source, during a run.',
    'Primary keys, indexes, defaults and counters are carried. Foreign keys and checks are not, since DuckDB cannot add them to a table.',
    'Lists, structs and maps arrive in other systems as JSON. Decimals of more than 38 digits are stored as text.',
    'Queries and views see only the database itself: no other file is read, and no extension is downloaded or loaded.',
  ],
  testedAgainst: 'The real library',
  parse: (location) => ({ path: resolve(location.replace(/^duckdb:\/\//i, '')) }),
  format: ({ path }) => (duckdb.extensions.some((ending) => path.endsWith(ending)) ? path : `duckdb://${path}`),
  address: ({ path }) => resolve(path),
  checkSql: sqlCheck(() => import('../postgres/dialect.ts')),
  openSource: async ({ path }, signal) => (await import('./source.ts')).openSource(resolve(path), signal),
  openDestination: async ({ path }, signal) =>
    (await import('./destination.ts')).openDestination(resolve(path), signal),
};
