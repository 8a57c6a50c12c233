/** The source's side of lending its file: which tables to lend, and what the destination would have to ask of them. */
import { statfsSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import type { Database } from 'better-sqlite3';
import { type TableRef, tableRef } from '../../../../src-shared/schema.ts';
import type { Borrower, Loan } from '../../../engine/lending.ts';
import { ThreadPool } from '../../../platform/threads.ts';
import { orphansSql } from '../../kit/sql/keys.ts';
import type { Relation } from '../../kit/sql/reading.ts';
import { needsCollation } from './application.ts';
import type { Catalog, SchemaRow } from './catalog.ts';
import { dialect } from './dialect.ts';
import { blocksWriters } from './file-state.ts';
import { MANY_ROWS, estimateRows, isReadable } from './relations.ts';
import type { SqliteTasks } from './worker.ts';

/** The copy, the destination's staging and the destination itself may share a disk. */
const ROOM_FACTOR = 4;

/** Copying this much takes about two seconds, which a writer's usual busy timeout outlasts. */
const MOST_BYTES_LENT_ITSELF = 512 * 2 ** 20;

/** Whether the file needs no copy. Outside WAL mode the reader's lock keeps it as the snapshot sees it. */
export function canLendItself(db: Database, borrower: Borrower): boolean {
  return blocksWriters(db) && borrower.isBrief() && statSync(db.name).size <= MOST_BYTES_LENT_ITSELF;
}

export function isWorthLending(db: Database, catalog: Catalog, row: SchemaRow | undefined): boolean {
  return (
    row !== undefined && !needsCollation(db, row) && (estimateRows(db, row, catalog.rowsOf(row)) ?? 0) >= MANY_ROWS
  );
}

/** Whether it pays to copy the whole file, only in order to lend it. */
export function isWorthCopyingToLend(db: Database, catalog: Catalog, chosen: TableRef[]): boolean {
  const names = new Set(chosen.map(({ name }) => name));
  const tables = catalog.rows.filter((row) => row.kind === 'table' && isReadable(row));
  if (!tables.every(({ name }) => names.has(name)) || !tables.some((row) => isWorthLending(db, catalog, row)))
    return false;
  const { bavail, bsize } = statfsSync(tmpdir());
  return bavail * bsize >= statSync(db.name).size * ROOM_FACTOR;
}

/** Foreign keys are checked on another thread, while this one copies. It resolves once that has opened the file. */
export async function loanOf(path: string, relations: Relation[], signal: AbortSignal): Promise<Loan> {
  const keys = relations.flatMap(({ table, from }) => table.foreignKeys.map((key) => ({ table, from, key })));
  const queries = keys.map(({ from, key }) => orphansSql(dialect, key, from, dialect.table(key.parent)));
  let counts = Promise.resolve<number[]>([]);
  if (keys.length > 0) {
    await new Promise<void>((onEvent) => {
      // Whatever the thread leaves unproved, the destination checks itself.
      counts = new ThreadPool<SqliteTasks>('sqlite-worker.js')
        .use((thread) => thread.run('count', { path, queries }, { signal, onEvent }))
        .catch(() => (onEvent(), []));
    });
  }
  return {
    tables: relations.map(({ table }) => tableRef(table)),
    async metKeys({ name }) {
      const orphans = await counts;
      return keys.flatMap(({ table, key }, at) => (table.name === name && orphans[at] === 0 ? key : []));
    },
  };
}
