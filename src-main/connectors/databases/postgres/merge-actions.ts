/**
 * Foreign keys stay in place during a merge by key, since checking them anew would read whole tables. Their actions,
 * such as ON DELETE CASCADE, must then find no row. All queries here start from the staged rows.
 */
import { orphansError } from '../../kit/sql/keys.ts';
import { doubleQuoted } from '../../kit/sql/dialect.ts';
import { USERS_PATH } from './dialect.ts';
import { type ReferringKey, differSql, firstTrue, listOf } from './merge-catalog.ts';
import type { PgSession } from './session.ts';
import type { StagedTable } from './staged.ts';

const changesRows = (action: string): boolean => action !== 'a' && action !== 'r';

/** The parent's rows that meet a condition on `t` and `s`. They are locked, so that no new row can refer to them. */
function parentRows({ parentMerge: { live, staged }, parentColumns }: ReferringKey, condition: string): string {
  return `SELECT ${listOf('t', parentColumns)} FROM ${staged.sql} s JOIN ${live} t ON ${condition} FOR UPDATE OF t`;
}

/** A test of whether any row of the child refers, once it is merged, to the parent's rows that meet a condition. */
function isReferredSql(key: ReferringKey, condition: string): string {
  const { columns, childRows, childMerge } = key;
  const refers = (side: string): string => `(${listOf(side, columns)}) IN (${parentRows(key, condition)})`;
  const { parts, staged } = childMerge ?? {};
  const isLoaded = columns.every((name) => staged?.request.columns.map(doubleQuoted).includes(name));
  const leaving = [isLoaded && parts?.match, parts?.deletion].filter(Boolean);
  const stays = leaving.map((test) => ` AND NOT EXISTS (SELECT FROM ${staged?.sql} s WHERE ${test})`).join('');
  const arriving = isLoaded ? ` OR EXISTS (SELECT FROM (SELECT * FROM ${parts?.written}) c WHERE ${refers('c')})` : '';
  return `EXISTS (SELECT FROM ${childRows} t WHERE ${refers('t')}${stays})${arriving}`;
}

/** The first of some keys by which rows refer to the parent's rows that meet its condition. */
export async function firstReferring(
  session: PgSession,
  checks: { key: ReferringKey; condition: string }[],
): Promise<ReferringKey | undefined> {
  if (checks.length === 0) return undefined;
  // The locks come first, so that the test sees the rows of any writer that it waited for.
  const locks = checks.map(({ key, condition }) => `SELECT count(*) FROM (${parentRows(key, condition)}) locked`);
  const tests = checks.map(({ key, condition }) => isReferredSql(key, condition));
  return checks[await firstTrue(session, tests, [USERS_PATH, ...locks])]?.key;
}

/** Fails where an action would delete or change a row. */
export async function refuseActions(session: PgSession, keys: ReferringKey[]): Promise<void> {
  const checks = keys.flatMap((key) => {
    const { parts, set } = key.parentMerge;
    const rewritten = key.parentColumns.filter((name) => set.includes(name));
    // A child that is not loaded follows its parent's new values, as its key says. One that is has its own.
    const isUpdated = key.childMerge && changesRows(key.onUpdate) && rewritten.length > 0;
    return [
      changesRows(key.onDelete) && parts.deletion,
      isUpdated && `${parts.match} AND ${differSql(rewritten)}`,
    ].flatMap((condition) => (condition ? { key, condition } : []));
  });
  const key = await firstReferring(session, checks);
  if (key) throw orphansError(key.name, key.childTable, key.parentMerge.staged.request.table);
}

/**
 * For a row of `pg_constraint`: the bytes that the server reads for each deleted parent, since the child has no index on
 * the key. NULL where it has one, or where this login could not put the key back as it is.
 */
export const SCANNED_BYTES = `(
  SELECT (pg_relation_size(conrelid) + coalesce((SELECT sum(pg_relation_size(relid)) FROM pg_partition_tree(conrelid) WHERE level > 0), 0))::float8
  WHERE convalidated
    AND NOT EXISTS (SELECT FROM pg_class WHERE pg_class.oid IN (conrelid, confrelid) AND NOT pg_has_role(relowner, 'USAGE'))
    AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = conrelid AND indkey[0] = ANY(conkey) AND indpred IS NULL))`;

/** Checking a key anew costs about as much as this many scans of its child, and it keeps readers waiting. */
const FEW_SCANS = 10;
const TOLERABLE_BYTES = 256 * 1024 * 1024;

/** Whether it is quicker to take a key away and check it anew, than to have its child scanned for each deleted parent. */
export function isSlowToEnforce(scannedBytes: number | null, parent: StagedTable | undefined): boolean {
  const changeSet = parent?.request.merge?.changeSet;
  const scans = changeSet?.hasDeletes ? (changeSet.expected?.deleted ?? parent?.rows ?? 0) : 0;
  return scans > FEW_SCANS && scans * (scannedBytes ?? 0) > TOLERABLE_BYTES;
}
