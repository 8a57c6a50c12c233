/**
 * Given `SELECT *` and two tables of one shape, SQLite copies the rows and each index as they are stored, without
 * decoding or sorting them. https://www.sqlite.org/src/file/src/insert.c, at "xferOptimization".
 */
import type { Database } from 'better-sqlite3';
import { isDeepStrictEqual } from 'node:util';
import type { Table } from '../../../../src-shared/schema.ts';
import { doubleQuoted, nameSequence } from '../../kit/sql/dialect.ts';
import { scalar } from './connection.ts';
import { dialect } from './dialect.ts';
import { isKeyedByRowid } from './rowids.ts';
import { isVirtual } from './virtual.ts';

/** Whether a table's rows can be copied without naming its columns. */
export function copiesAsStored(table: Table): boolean {
  return !isVirtual(table) && table.columns.every(({ generatedSql }) => generatedSql === undefined);
}

/** Fills an empty table from another of the same connection, and gives the number of rows. Both go by names in SQL. */
export function copyRows(db: Database, table: Table, into: string, from: string): number {
  const columnsOf = (sql: string): string[] =>
    db
      .prepare(`SELECT * FROM ${sql} NOT INDEXED`)
      .columns()
      .map(({ name }) => name);
  const insert = (list?: string): number =>
    db
      .prepare(`INSERT OR ABORT INTO ${into} ${list ? `(${list})` : ''} SELECT ${list ?? '*'} FROM ${from} NOT INDEXED`)
      .run().changes;
  const stored = table.columns.filter(
    ({ generatedSql, implicit }) => generatedSql === undefined && !(implicit && isKeyedByRowid(table)),
  );
  if (copiesAsStored(table) && isDeepStrictEqual(columnsOf(into), columnsOf(from))) {
    const rows = insert();
    const rowid = stored.flatMap(({ name, implicit }) => (implicit ? doubleQuoted(name) : []))[0];
    // SQLite may have numbered the rows from 1, which shows at the ends unless it changed nothing.
    const ends = (sql: string): string => `((SELECT min(${rowid}) FROM ${sql}), (SELECT max(${rowid}) FROM ${sql}))`;
    if (!rowid || scalar(db, `SELECT ${ends(into)} IS ${ends(from)}`)) return rows;
    db.exec(`DELETE FROM ${into}`);
  }
  return insert(nameSequence(dialect, stored));
}
