/** Reads a table in ranges of its pages, so it needs no key. Servers before 14 would scan all of it for each. */
import type { Slice } from '../../../engine/source.ts';
import type { Pool } from '../../kit/sql/sessions.ts';
import type { RelationRow } from './catalog-queries.ts';
import type { PgSession } from './session.ts';

/** A partitioned table's rows lie on its partitions' pages, which are each numbered from 0. */
const PAGES = `
  SELECT pg_catalog.max(pg_catalog.pg_relation_size(id)) / pg_catalog.current_setting('block_size')::int AS pages,
    pg_catalog.bool_and(relkind <> 'f') AS "isLocal"
  FROM (SELECT relid::oid FROM pg_catalog.pg_partition_tree($1::oid) UNION SELECT $1::oid) tables(id) JOIN pg_catalog.pg_class c ON c.oid = id`;

interface Size {
  pages: string;
  isLocal: boolean;
}

/** Naming a row's place takes SELECT on the whole table. */
export function isSliceable({ kind, readable }: RelationRow, { version }: PgSession): boolean {
  return readable && parseInt(version) >= 14 && (kind === 'r' || kind === 'p');
}

/** Gives the SQL condition for a slice of a table, by its id. The last is open-ended, so the slices hold every row. */
export function pageSlices(readers: Pool<PgSession>): (oid: number, slice: Slice) => Promise<string> {
  // A table's slices must agree on its size, so that is asked for once.
  const sizes = new Map<number, Promise<Size>>();
  return async (oid, { index, count, last = index }) => {
    const asking = sizes.get(oid) ?? readers.use((session) => session.row<Size>(PAGES, oid));
    sizes.set(oid, asking);
    const size = await asking;
    // The rows of a partition that is a foreign table have no place here, so the first slice takes all.
    if (!size.isLocal) return String(index === 0);
    const pages = Number(size.pages);
    const start = (at: number): string => `'(${Math.floor((pages * at) / count)},0)'::pg_catalog.tid`;
    const from = `ctid >= ${start(index)}`;
    return last === count - 1 ? from : `${from} AND ctid < ${start(last + 1)}`;
  };
}
