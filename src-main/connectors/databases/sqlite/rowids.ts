/** A table without an INTEGER PRIMARY KEY still numbers its rows, and other tables may hold those numbers. */
import type { Database } from 'better-sqlite3';
import type { Note } from '../../../../src-shared/report.ts';
import type { Column, Table } from '../../../../src-shared/schema.ts';
import { listed } from '../../../engine/notes.ts';
import { doubleQuoted } from '../../kit/sql/dialect.ts';

export const ROWID_NAMES = ['rowid', '_rowid_', 'oid'];

/** The rowid, under the first of its names that no column has taken. */
export function rowidColumn(columns: { name: string }[]): Column | undefined {
  const name = ROWID_NAMES.find((each) => !columns.some((column) => column.name.toLowerCase() === each));
  return name === undefined
    ? undefined
    : { name, native: 'INTEGER', type: { kind: 'integer', bytes: 8 }, nullable: false };
}

/** Whether a table's primary key is its rowid, once it is created. */
export function isKeyedByRowid({ columns, primaryKey }: Table): boolean {
  const [key, ...more] = primaryKey?.columns ?? [];
  return more.length === 0 && columns.some(({ name, native }) => name === key && native.toUpperCase() === 'INTEGER');
}

/** For another vendor, a rowid becomes a column where a foreign key refers to it. `keys` are those to this table. */
export function exposeRowid(db: Database, table: Table, keys: Table['foreignKeys']): Note[] {
  const rowid = table.columns.find(({ implicit }) => implicit);
  if (!rowid) return [];
  const note = (kind: Note['kind'], heading: string): Note[] => [listed(kind, heading, `"${table.name}"`, table.name)];
  if (keys.some(({ parentColumns }) => parentColumns.includes(rowid.name))) {
    delete rowid.implicit;
    table.indexes.push({ name: `${table.name}_rowid_key`, unique: true, columns: [{ name: rowid.name }] });
    return note('type-changed', 'Rowids that a foreign key refers to arrive as a column');
  }
  table.columns = table.columns.filter((column) => column !== rowid);
  if (table.primaryKey) return [];
  const scalar = (value: string): string => `(SELECT ${value} FROM main.${doubleQuoted(table.name)} NOT INDEXED)`;
  const hasGaps = `SELECT ${scalar(`min(${rowid.name})`)} <> 1 OR ${scalar(`max(${rowid.name})`)} <> ${scalar('count(*)')}`;
  const heading = 'Rowids are not carried, unless a query selects them. They are not the positions of the rows in';
  return db.prepare(hasGaps).pluck().get() ? note('not-carried', heading) : [];
}
