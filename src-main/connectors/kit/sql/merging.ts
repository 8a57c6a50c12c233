import { DataPortalError } from '../../../../src-shared/errors.ts';
import { advised, remedy } from '../../../../src-shared/remedies.ts';
import { tableLabel } from '../../../../src-shared/schema.ts';
import { nameList, shown } from '../../../../src-shared/wording.ts';
import type { StageRequest } from '../../../engine/destination.ts';
import { type Dialect, nameSequence } from './dialect.ts';
import { whereSql } from './reading.ts';

/** In all of these, `t` is the existing table and `s` the staged one. */
export interface MergeParts {
  /** Absent where nothing is deleted. */
  remove?: string;
  /** `t.id = s.id`. Absent without a key. */
  match?: string;
  /** The quoted columns that an update sets. */
  updated: string[];
  /** The same, and the key's columns whose values can match though they differ, as in letter case. */
  rewritten: string[];
  /** `(a, b)`, and the `SELECT` of the rows to insert. */
  columns: string;
  fresh: string;
}

/** The pieces of a merge, which vendors put together in slightly different words. `live` stands for the existing rows. */
export function mergeParts(
  dialect: Dialect,
  { table, columns, merge }: StageRequest,
  staging: string,
  live = dialect.table(table),
): MergeParts {
  const matchWith = (side: string): string | undefined =>
    merge?.key?.map((name) => `${side}.${dialect.name(name)} = s.${dialect.name(name)}`).join(' AND ');
  const match = matchWith('t');
  // Vendors differ in how a DELETE takes an alias, so the table goes by its name.
  const unmatched = merge?.keepsMatched
    ? `NOT EXISTS (SELECT 1 FROM ${staging} s WHERE ${matchWith(dialect.table(table))})`
    : undefined;
  const list = nameSequence(dialect, columns);
  const isLoose = (name: string): boolean =>
    table.columns.some((each) => each.name === name && each.type.kind === 'text' && (each.collationSql ?? each.opaque));
  const outsideKey = (orLoose: boolean): string[] =>
    columns
      .filter((name) => merge?.key && (!merge.key.includes(name) || (orLoose && isLoose(name))))
      .map((name) => dialect.name(name));
  return {
    remove: merge?.remove && `DELETE FROM ${live}${whereSql(dialect, table, merge.remove, unmatched)}`,
    match,
    updated: outsideKey(false),
    rewritten: outsideKey(true),
    columns: `(${list})`,
    fresh: `SELECT ${list} FROM ${staging} s${match ? ` WHERE NOT EXISTS (SELECT 1 FROM ${live} t WHERE ${match})` : ''}`,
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
  const row = await firstRow(`SELECT ${list} FROM ${staging} GROUP BY ${list} HAVING count(*) > 1 OR ${isNull}`);
  if (!row) return;
  const problem = row.includes(null)
    ? 'is NULL in some rows'
    : `has the value ${row.map((value) => shown(String(value))).join(', ')} in several rows`;
  const label = tableLabel(table);
  const message = advised`The key ${nameList(merge.key)} of "${label}" ${problem}, so it cannot tell which row to update. ${remedy('Choose another', { option: 'key' })}.`;
  throw new DataPortalError('constraint', message, { tables: [label] });
}

/** Says which table a merge failed on. */
export function mergeError(error: unknown, { table, merge }: StageRequest): unknown {
  if (!(error instanceof DataPortalError) || !['constraint', 'value'].includes(error.kind)) return error;
  const label = tableLabel(table);
  const wayOut = merge?.keepsMatched
    ? ' Its rows are updated in place, so that the columns which were added to it keep their values.'
    : merge?.key
      ? advised` If rows that the source has since changed or deleted are in the way, ${remedy('replace them all once', { option: 'mode', value: 'replace-rows' })}.`
      : advised` To update rows that exist already, ${remedy('load by key', { option: 'mode', value: 'upsert' })}.`;
  const advice = error.kind === 'constraint' ? wayOut : '';
  const message = advised`The rows do not fit into "${label}", so nothing was changed. ${error}${advice}`;
  return new DataPortalError(error.kind, message, { cause: error.cause, tables: [label] });
}
