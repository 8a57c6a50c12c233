/** Checks foreign keys at the cost of a change set, rather than that of its tables. */
import type { ForeignKey, TableRef } from '../../../../src-shared/schema.ts';
import { type Dialect, nameSequence } from './dialect.ts';
import { orphansSql } from './keys.ts';
import type { StagedTable } from './lifecycle/contracts.ts';
import { isChangeSql, mergeParts } from './merging.ts';

type Staging = Pick<StagedTable, 'request' | 'sql'>;
type Key = ForeignKey & { table: TableRef };

/** The staged rows of a key's two tables. An end that has none stays as it is. */
export interface KeyLoads {
  child?: Staging;
  parent?: Staging;
}

/** Whether the staged rows say all that happens to a key: which rows refer anew, and which values go away. */
function isTraceable({ parentColumns }: Key, { child, parent }: KeyLoads): boolean {
  const { merge, columns = [] } = parent?.request ?? {};
  const isByKey = parentColumns.every((name) => merge?.key?.includes(name));
  const isUntouched = !merge?.changeSet?.hasDeletes && !parentColumns.some((name) => columns.includes(name));
  return [child, parent].every((end) => !end || end.request.merge?.changeSet) && (isByKey || isUntouched);
}

/**
 * Stands, after FROM, for the rows of a key's child that the merges could leave without a parent. That is the whole
 * table, unless both ends get change sets or nothing. It takes IN with a list of columns.
 */
export function rowsAtRisk(dialect: Dialect, key: Key, loads: KeyLoads): string {
  const table = dialect.table(key.table);
  if (!isTraceable(key, loads)) return table;
  const { child, parent } = loads;
  const list = nameSequence(dialect, key.columns);
  const among = (own: string[], staged: string[], { sql }: Staging, operator: '=' | '<>'): string =>
    `SELECT ${list} FROM ${table} WHERE (${nameSequence(dialect, own)}) IN
      (SELECT ${nameSequence(dialect, staged)} FROM ${sql} s WHERE ${isChangeSql(dialect, 'delete', operator)})`;
  const ownKey = child?.request.merge?.key ?? [];
  const parts = [
    ...(child ? [among(ownKey, ownKey, child, '<>')] : []),
    ...(parent?.request.merge?.changeSet?.hasDeletes ? [among(key.columns, key.parentColumns, parent, '=')] : []),
  ];
  return `(${parts.join(' UNION ALL ') || `SELECT ${list} FROM ${table} WHERE 1 = 0`}) risked`;
}

/**
 * Whether a key can stay in place while deletions run from children to parents, and then the other changes from parents
 * to children. `isEarly` says that a cycle turns that order round for this key. `count` runs a query.
 */
export async function canStayInPlace(
  dialect: Dialect,
  key: Key,
  { child, parent, isEarly }: KeyLoads & { isEarly: boolean },
  count: (sql: string) => Promise<number>,
): Promise<boolean> {
  if (!parent || !isTraceable(key, { child, parent })) return false;
  if (child && !key.columns.every((name) => child.request.columns.includes(name))) return false;
  const [table, list] = [dialect.table(key.table), key.columns.map((name) => `t.${dialect.name(name)}`)];
  const { deletion, written } = child ? mergeParts(dialect, child.request, child.sql) : {};
  const arriving = `(SELECT ${nameSequence(dialect, key.columns)} FROM ${written}) arriving`;
  if (isEarly && (await count(orphansSql(dialect, key, arriving, dialect.table(key.parent)))) > 0) return false;
  if (!parent.request.merge?.changeSet?.hasDeletes) return true;

  // Staging has no index, so these are joins rather than look-ups.
  const refers = list.map((column, at) => `${column} = s.${dialect.name(key.parentColumns[at] ?? '')}`).join(' AND ');
  const referring = (rows: string): Promise<number> =>
    count(
      `SELECT count(*) FROM ${parent.sql} s INNER JOIN ${rows} t ON (${refers}) WHERE ${isChangeSql(dialect, 'delete')}`,
    );
  const deletedFirst = `(SELECT ${list.join(', ')} FROM ${child?.sql} s INNER JOIN ${table} t ON (${deletion}))`;
  return (await referring(table)) === (deletion && !isEarly ? await referring(deletedFirst) : 0);
}
