/**
 * Proves that a table's rows have not changed, without reading their values. PostgreSQL never alters a row in place:
 * each version of it carries the id of the transaction that wrote it, as `xmin`. So if no row was written after a
 * copy, and there are as many as were copied, they are the same rows.
 * https://www.postgresql.org/docs/current/ddl-system-columns.html
 */
import { type Table, type TableRef, tableKey } from '../../../../src-shared/schema.ts';
import type { DestinationChangeDetector } from '../../../engine/destination.ts';
import type { SourceChangeDetector } from '../../../engine/source.ts';
import type { Dialect } from '../../kit/sql/dialect.ts';
import type { Pool } from '../../kit/sql/sessions.ts';
import { fingerprintOf } from '../../kit/sql/staging.ts';
import type { RelationRow } from './catalog-queries.ts';
import { textLiteral } from './dialect.ts';
import { type PgSession, sqlState } from './session.ts';

/** A row keeps only 32 bits of a transaction's id, which order the last two thousand million. */
const MOST_TRANSACTIONS = 2n ** 30n;

/** Table `c` is stored in PostgreSQL's own way, as a heap. */
const IS_HEAP = 'c.relam IN (0, 2)';

/** The transaction that made table `c`. Nothing updates the catalog's row for a system column. */
const CREATOR = '(SELECT a.xmin FROM pg_attribute a WHERE attrelid = c.oid AND attnum = -1)';

/** Changes with whatever alters the values of table `c` without writing its rows: TRUNCATE, and ALTER TABLE. */
const IDENTITY = `encode(sha256(convert_to(concat_ws(' ', c.oid, c.relfilenode, ${CREATOR},
  (SELECT array_agg((attnum, attname, atttypid, atttypmod) ORDER BY attnum) FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0)),
  getdatabaseencoding())), 'base64')`;

/** The address at which the last pages of table `c` begin, where the server can scan from one: from version 14 on. */
const TAIL = `CASE WHEN current_setting('server_version_num')::int >= 140000
  THEN format('(%s,0)', greatest(pg_relation_size(c.oid) / current_setting('block_size')::int - 16, 0)) END`;

/** `control` is in the snapshot's transaction, and so are the `readers`. */
export async function sourceChangeDetector(
  control: PgSession,
  readers: Pool<PgSession>,
  dialect: Dialect,
  tables: [RelationRow, Table][],
): Promise<SourceChangeDetector> {
  // The text of an opaque value, such as an enum's label, can change while its row does not.
  const fit = tables.filter(
    ([{ kind, readable }, { columns }]) => kind === 'r' && readable && !columns.some(({ opaque }) => opaque),
  );
  type Row = Record<'identity' | 'horizon' | 'next', string> & { oid: number; tail: string | null };
  const found = await control.rows<Row>(
    `SELECT c.oid, concat(${IDENTITY}, pg_stat_get_bgwriter_stat_reset_time()) AS identity, ${TAIL} AS tail,
       txid_snapshot_xmin(s)::text AS horizon, txid_snapshot_xmax(s)::text AS next
     FROM pg_class c, txid_current_snapshot() s WHERE c.oid = ANY($1) AND ${IS_HEAP}`,
    fit.map(([{ oid }]) => oid),
  );
  // A crash or a restore can undo transactions. The one resets the server's statistics, and the other its fingerprint.
  const byOid = new Map(
    found.map(({ oid, identity, tail }) => [oid, { identity: fingerprintOf(control.fingerprint, identity), tail }]),
  );
  const byKey = new Map(fit.map(([{ oid }, table]) => [tableKey(table), byOid.get(oid)]));
  const { horizon = '0', next = '0' } = found[0] ?? {};
  return {
    // Every transaction before the horizon had ended when the snapshot was taken.
    mark: (table) => byKey.get(tableKey(table))?.identity.concat(' ', horizon),
    async isUnchanged(table, mark, rows) {
      const [, identity, since = ''] = /^(\S+) (\d+)$/.exec(mark) ?? [];
      const passed = BigInt(next) - BigInt(since);
      const now = byKey.get(tableKey(table));
      if (!now || identity !== now.identity || passed < 0n || passed > MOST_TRANSACTIONS) return false;
      const isNew = `pg_catalog.age(xmin) BETWEEN 0 AND (SELECT pg_catalog.age('${BigInt.asUintN(32, BigInt(since))}'::pg_catalog.xid))`;
      const from = `FROM ONLY ${dialect.table(table)}`;
      const hasNoneNew = `pg_catalog.bool_or(${isNew}) IS NOT TRUE`;
      const whole = `SELECT pg_catalog.count(*) = ${rows} AND ${hasNoneNew} AS same ${from}`;
      // New and updated rows mostly land in the last pages, and one found there spares the scan of the rest.
      const sql = now.tail
        ? `SELECT CASE WHEN (SELECT ${hasNoneNew} ${from} WHERE ctid >= '${now.tail}') THEN (${whole}) ELSE false END AS same`
        : whole;
      return readers.use((session) => session.holds(sql));
    },
  };
}

/** A copy's rows are all written by the transaction that makes its table. `staged` gives a table's name in staging. */
export function destinationChangeDetector(
  pool: Pool<PgSession>,
  dialect: Dialect,
  staged: (table: TableRef) => string | undefined,
): DestinationChangeDetector {
  return {
    marks(tables) {
      const sql = `SELECT ${IDENTITY} AS mark FROM unnest($1::regclass[]) WITH ORDINALITY t(id, place) JOIN pg_class c ON c.oid = id ORDER BY place`;
      return pool.use((session) => session.column(sql, tables.map(staged)));
    },
    async isUnchanged(table, mark, rows) {
      const name = dialect.table(table);
      const about = (fact: string): string =>
        `(SELECT ${fact} FROM pg_class c WHERE c.oid = ${textLiteral(name)}::regclass AND ${IS_HEAP})`;
      const sql = `SET LOCAL lock_timeout = '1s'; SET LOCAL row_security = off;
        SELECT ${about(IDENTITY)} = ${textLiteral(mark)} AND count(*) = ${rows} AND bool_and(xmin = ${about(CREATOR)}) IS NOT FALSE AS same
        FROM ${name}`;
      // A table that is locked, or that may not be read, is left for the swap to deal with.
      return pool
        .use((session) => session.holds(sql))
        .catch((error: unknown) => (/^(0A|42|55)/.test(sqlState(error)) ? false : Promise.reject(error as Error)));
    },
  };
}
