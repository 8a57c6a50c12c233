import { resolve } from 'node:path';
import { z } from 'zod';
import type { Connector } from '../../../engine/connector.ts';
import { field } from '../../kit/server-fields.ts';
import { sqlCheck } from '../../kit/sql/check.ts';

const fields = z.object({
  path: field(z.string(), { label: 'Database File', placeholder: 'copy.db', file: true }),
});

export const sqlite: Connector<typeof fields> = {
  id: 'sqlite',
  label: 'SQLite',
  aliases: ['sqlite3'],
  schemes: ['sqlite'],
  extensions: ['.db', '.sqlite', '.sqlite3', '.db3'],
  signature: 'SQLite format 3\0',
  fields,
  notes: [
    'A SQLite database is one file, so it needs no server, login or Initial DB. A missing file is created.',
    'A source in WAL mode holds up no writer. Any other that is small or in use is read from a copy in the temporary folder.',
    'Other programs can read a destination during a run, but not write to it. The swap is one transaction.',
    'Decimals of more than 15 digits are stored as text, which keeps every digit.',
  ],
  testedAgainst: 'The real library',
  parse: (location) => ({ path: resolve(location.replace(/^sqlite:\/\//i, '')) }),
  format: ({ path }) => (sqlite.extensions.some((ending) => path.endsWith(ending)) ? path : `sqlite://${path}`),
  address: ({ path }) => resolve(path),
  noSchemas: true,
  checkSql: sqlCheck(() => import('./dialect.ts')),
  openSource: async ({ path }, signal) => (await import('./source.ts')).openSource(resolve(path), signal),
  openDestination: async ({ path }, signal) =>
    (await import('./destination.ts')).openDestination(resolve(path), signal),
  workspaces: async () => (await import('./workspaces.ts')).snapshotWorkspaces,
};
