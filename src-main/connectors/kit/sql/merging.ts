import { DataPortalError } from '../../../../src-shared/errors.ts';
import { type Advised, advised, remedy } from '../../../../src-shared/remedies.ts';
import type { RowChanges } from '../../../../src-shared/report.ts';
import { tableLabel } from '../../../../src-shared/schema.ts';
import { nameList, shown } from '../../../../src-shared/wording.ts';
import type { Merge, StageRequest } from '../../../engine/destination.ts';
import { CHANGE_COLUMN, CHANGE_LETTERS, type ChangeKind, valueColumns } from '../../../engine/sync/change-set.ts';
import { type Dialect, nameSequence } from './dialect.ts';
import { whereSql } from './reading.ts';

/** In all of these, `t` is the existing table and `s` the staged one. */
export interface MergeParts {
  /** Deletes a range of rows. Absent where the merge has none. */
  remove?: string;
  /** `t.id = s.id`. Absent without a key. */
  sameKey?: string;
  /** The same, for the staged rows that update a row. */
  match?: string;
  /** The same, for the staged rows that delete a row. Absent where none do. */
  deletion?: string;
  /** The quoted columns that an update sets. */
  updated: string[];
  /** The same, and the key's columns whose values can match though they differ, as in letter case. */
  rewritten: string[];
  /** `(a, b)`, and the `SELECT` of the rows to insert. */
  columns: string;
  fresh: string;
  /** The staged rows that the table holds afterwards, to follow a `FROM`. */
  written: string;
}

/** Tests what a staged row of a change set does. */
export function isChangeSql(dialect: Pick<Dialect, 'name'>, kind: ChangeKind, operator: '=' | '<>' = '='): string {
  return `s.${dialect.name(CHANGE_COLUMN)} ${operator} '${CHANGE_LETTERS[kind]}'`;
}

/** `left.id = s.id`, for the merge's key. */
export function sameKeySql(dialect: Dialect, key: string[], left: string): string {
  return key.map((name) => `${left}.${dialect.name(name)} = s.${dialect.name(name)}`).join(' AND ');
}

export function deletesRows(merge: Merge | undefined): boolean {
  return merge?.remove !== undefined || Boolean(merge?.changeSet?.hasDeletes);
}

/** A query for the loaded columns of the rows that a merge by key leaves. */
export function mergedRowsSql(dialect: Dialect, request: StageRequest, staging: string, live: string): string {
  const { sameKey, written } = mergeParts(dialect, request, staging, live);
  const list = nameSequence(dialect, valueColumns(request));
  return `SELECT ${list} FROM ${live} t WHERE NOT EXISTS (SELECT 1 FROM ${staging} s WHERE ${sameKey}) UNION ALL SELECT ${list} FROM ${written}`;
}

/** The pieces of a merge, which vendors put together in slightly different words. `live` stands for the existing rows. */
export function mergeParts(
  dialect: Dialect,
  request: StageRequest,
  staging: string,
  live = dialect.table(request.table),
): MergeParts {
  const { table, merge } = request;
  const { key, changeSet } = merge ?? {};
  const columns = valueColumns(request);
  const sameKey = key && sameKeySql(dialect, key, 't');
  const match = changeSet ? `${sameKey} AND ${isChangeSql(dialect, 'upsert')}` : sameKey;
  // Vendors differ in how a DELETE takes an alias, so the table goes by its name.
  const unmatched =
    key && merge?.keepsMatched
      ? `NOT EXISTS (SELECT 1 FROM ${staging} s WHERE ${sameKeySql(dialect, key, dialect.table(table))})`
      : undefined;
  const list = nameSequence(dialect, columns);
  const isLoose = (name: string): boolean =>
    table.columns.some((each) => each.name === name && each.type.kind === 'text' && (each.collationSql ?? each.opaque));
  const outsideKey = (orLoose: boolean): string[] =>
    columns
      .filter((name) => key && (!key.includes(name) || (orLoose && isLoose(name))))
      .map((name) => dialect.name(name));
  const staying = changeSet ? [isChangeSql(dialect, 'delete', '<>')] : [];
  const absent = match ? [`NOT EXISTS (SELECT 1 FROM ${live} t WHERE ${match})`] : [];
  const stagedWhere = (tests: string[]): string =>
    `${staging} s${tests.length > 0 ? ` WHERE ${tests.join(' AND ')}` : ''}`;
  return {
    remove: merge?.remove && `DELETE FROM ${live}${whereSql(dialect, table, merge.remove, unmatched)}`,
    sameKey,
    match,
    deletion: changeSet?.hasDeletes ? `${sameKey} AND ${isChangeSql(dialect, 'delete')}` : undefined,
    updated: outsideKey(false),
    rewritten: outsideKey(true),
    columns: `(${list})`,
    fresh: `SELECT ${list} FROM ${stagedWhere([...staying, ...absent])}`,
    written: stagedWhere(staying),
  };
}

/** Refuses staged rows that their key does not tell apart. `firstRow` runs a query and gives its first row's values. */
export async function checkMergeKey(
  dialect: Dialect,
  { table, merge }: StageRequest,
  staging: string,
  firstRow: (sql: string) => Promise<unknown[] | undefined> | unknown[] | undefined,
): Promise<void> {
  if (!merge?.key) return;
  const list = nameSequence(dialect, merge.key);
  const isNull = merge.key.map((name) => `${dialect.name(name)} IS NULL`).join(' OR ');
  // A row may leave, and another come whose key the destination takes for the same.
  const rows = merge.changeSet ? `${staging} s WHERE ${isChangeSql(dialect, 'delete', '<>')}` : staging;
  const row = await firstRow(`SELECT ${list} FROM ${rows} GROUP BY ${list} HAVING count(*) > 1 OR ${isNull}`);
  if (!row) return;
  const problem = row.includes(null)
    ? 'is NULL in some rows'
    : `has the value ${row.map((value) => shown(String(value))).join(', ')} in several rows`;
  const label = tableLabel(table);
  const message = advised`The key ${nameList(merge.key)} of "${label}" ${problem}, so it cannot tell which row to update. ${remedy('Choose another', { option: 'key' })}.`;
  throw new DataPortalError('constraint', message, { tables: [label] });
}

/** Gives a merge's counts, unless they show that the table lacked or had other rows than its change set was made for. */
export function checkedChanges({ table, merge }: StageRequest, changes: RowChanges): RowChanges {
  const expected = merge?.changeSet?.expected;
  if (!expected) return changes;
  const { inserted, deleted } = expected;
  if (changes.inserted === inserted && changes.deleted === deleted) return changes;
  const message = `They would insert ${changes.inserted} and delete ${changes.deleted} rows, rather than ${inserted} and ${deleted}: something else has changed the table, or its key does not tell rows apart.`;
  throw new DataPortalError('constraint', message, { tables: [tableLabel(table)] });
}

function adviceFor(merge: Merge | undefined): string | Advised {
  if (merge?.changeSet) return '';
  if (merge?.keepsMatched)
    return ' Its rows are updated in place, so that the columns which were added to it keep their values.';
  return merge?.key
    ? advised` If rows that the source has since deleted are in the way, ${remedy('have the copy follow deletions too', { option: 'mode', value: 'sync' })}.`
    : advised` To update rows that exist already, ${remedy('load by key', { option: 'mode', value: 'upsert' })}.`;
}

/** Says which table a merge failed on. */
export function mergeError(error: unknown, { table, merge }: StageRequest): unknown {
  if (!(error instanceof DataPortalError) || !['constraint', 'value'].includes(error.kind)) return error;
  const label = tableLabel(table);
  const advice = error.kind === 'constraint' ? adviceFor(merge) : '';
  const message = advised`The rows do not fit into "${label}", so nothing was changed. ${error}${advice}`;
  return new DataPortalError(error.kind, message, { cause: error.cause, tables: [label] });
}

/** Awaits a step of a table's merge, whose failure is then a `mergeError`. */
export function mergeStep<Result>({ request }: { request: StageRequest }, work: Promise<Result>): Promise<Result> {
  return work.catch((error: unknown) => Promise.reject(mergeError(error, request) as Error));
}
