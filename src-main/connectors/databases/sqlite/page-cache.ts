/** A connection's page cache is large, for work that returns to its pages. Other work is quicker within the processor's cache. */
import type { Database } from 'better-sqlite3';
import type { Table } from '../../../../src-shared/schema.ts';
import type { Batch } from '../../../engine/source.ts';
import { isVirtual } from './virtual.ts';

const SMALL_CACHE_KB = 2000;

/** For appending to tables, and for building an index, whose entries are sorted in pieces as large as `main`'s cache. */
export function withSmallCache<Result>(db: Database, schema: string, work: () => Result): Result {
  const usual = Number(db.pragma(`${schema}.cache_size`, { simple: true }));
  db.pragma(`${schema}.cache_size = -${SMALL_CACHE_KB}`);
  try {
    return work();
  } finally {
    db.pragma(`${schema}.cache_size = ${usual}`);
  }
}

/** Tells of each batch in turn whether its rows seem to go at the table's end, as far as a numeric key shows that. */
export function orderWatcher(table: Table, columns: string[]): (batch: Batch) => boolean {
  const { primaryKey, verbatim, indexes } = table;
  // These fill other trees too, in an order of their own.
  if (isVirtual(table) || (verbatim && indexes.some(({ constraint }) => constraint))) return () => false;
  if (!primaryKey) return () => true;
  const at = columns.indexOf(primaryKey.columns[0] ?? '');
  let last = -Infinity;
  return ({ data }) => {
    if (Number.isNaN(last)) return false;
    const key = Number(data.toString('latin1', 0, data.indexOf('\n')).split('\t')[at]);
    last = key >= last ? key : NaN;
    return !Number.isNaN(last);
  };
}
