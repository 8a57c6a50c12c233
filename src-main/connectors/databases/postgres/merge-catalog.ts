/** What a merge needs to know of its tables, and of the foreign keys that refer to them. */
import type { RowChanges } from '../../../../src-shared/report.ts';
import type { TableRef } from '../../../../src-shared/schema.ts';
import { type Dialect, doubleQuoted } from '../../kit/sql/dialect.ts';
import { type MergeParts, mergeParts } from '../../kit/sql/merging.ts';
import { columnNames } from './catalog-queries.ts';
import { refOf } from './catalog.ts';
import { DEFAULT_SCHEMA, ownRows, textLiteral } from './dialect.ts';
import type { PgSession } from './session.ts';
import type { StagedTable } from './staged.ts';

/** One table's merge. In its SQL, `t` is the existing table and `s` the staged one. */
export interface Merging {
  staged: StagedTable;
  oid: number;
  /** The table's name in SQL, and the same for its own rows alone. */
  table: string;
  live: string;
  parts: MergeParts;
  /** The quoted columns that an update sets, and a test of whether that would change a row. */
  set: string[];
  differs: string;
}

export interface MergeStatement {
  sql: string;
  /** What the rows that it affects count as. */
  counts?: keyof RowChanges;
  /** For a statement whose rows a later one reads: the name that they go by, and their values. */
  name?: string;
  returning?: string;
}

interface KeyRow {
  name: string;
  child: number;
  parent: number;
  childSchema: string;
  childName: string;
  childKind: string;
  /** Quoted. */
  columns: string[];
  parentColumns: string[];
  /** As in `pg_constraint`: `a` for no action, `r` for restrict, and other letters for actions that change rows. */
  onDelete: string;
  onUpdate: string;
}

/** A foreign key whose parent gets rows. */
export interface ReferringKey extends KeyRow {
  childTable: TableRef;
  /** The child's own rows, in SQL. */
  childRows: string;
  parentMerge: Merging;
  childMerge?: Merging;
}

interface TableRow {
  oid: number;
  kind: string;
  /** The columns that no UPDATE may set. */
  alwaysNumbered: string[];
}

const tablesSql = (list: string): string => `
  SELECT c.oid, relkind AS kind,
    ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = c.oid AND attidentity = 'a') AS "alwaysNumbered"
  FROM unnest(${list}) WITH ORDINALITY list(id, place) JOIN pg_class c ON c.oid = id ORDER BY place`;

/** A key to a partition counts as one to its table. */
const keysSql = (list: string): string => `
  SELECT conname AS name, conrelid AS child, parent, nspname AS "childSchema", relname AS "childName", relkind AS "childKind",
    ${columnNames('conrelid', 'conkey')} AS columns, ${columnNames('confrelid', 'confkey')} AS "parentColumns",
    confdeltype AS "onDelete", confupdtype AS "onUpdate"
  FROM pg_constraint k JOIN pg_class c ON c.oid = conrelid JOIN pg_namespace n ON n.oid = relnamespace,
    coalesce(pg_partition_root(confrelid)::oid, confrelid) parent
  WHERE contype = 'f' AND conparentid = 0 AND parent = ANY(${list}) ORDER BY k.oid`;

/** Some quoted columns of the table that goes by `side`. */
export function listOf(side: string, columns: string[]): string {
  return columns.map((name) => `${side}.${name}`).join(', ');
}

/** The place of the first of some tests that is true, or -1. `before` are statements to run ahead of them. */
export async function firstTrue(session: PgSession, tests: string[], before: string[] = []): Promise<number> {
  const sql = `SELECT array_position(ARRAY[${tests.join(', ')}], true) AS place`;
  return ((await session.rowsAsUser<{ place: number | null }>(sql, before))[0]?.place ?? 0) - 1;
}

/** Whether some quoted columns of `t` and `s` differ in any byte. */
export function differSql(columns: string[]): string {
  return `record_image_ne(ROW(${listOf('t', columns)}), ROW(${listOf('s', columns)}))`;
}

/** Whether a merge finds its rows by their key alone. */
export function changesByKey({ parts }: Merging): boolean {
  return parts.match !== undefined && parts.remove === undefined;
}

export async function describeMerges(
  session: PgSession,
  dialect: Dialect,
  tables: StagedTable[],
): Promise<{ merges: Merging[]; keys: ReferringKey[] }> {
  const names = tables.map(({ request }) => dialect.table(request.table));
  const list = `ARRAY[${names.map(textLiteral).join(', ')}]::regclass[]::oid[]`;
  const [tableRows, keyRows] = await session.rowSets<[TableRow, KeyRow]>(tablesSql(list), keysSql(list));
  const merges = tableRows.map(({ oid, kind, alwaysNumbered }, at): Merging => {
    const [staged, table] = [tables[at] as StagedTable, names[at] as string];
    const live = ownRows(table, kind);
    const parts = mergeParts(dialect, staged.request, staged.sql, live);
    const rewritten = staged.request.merge?.sparesSame ? [] : parts.rewritten;
    const set = rewritten.filter((name) => !alwaysNumbered.map(doubleQuoted).includes(name));
    // Rewriting a row that has not changed would take longer than all the rest.
    return { staged, oid, table, live, parts, set, differs: differSql(set) };
  });
  const byOid = new Map(merges.map((merging) => [merging.oid, merging]));
  const keys = keyRows.map((key): ReferringKey => {
    const { childSchema: schema, childName: name } = key;
    return {
      ...key,
      columns: key.columns.map(doubleQuoted),
      parentColumns: key.parentColumns.map(doubleQuoted),
      childTable: refOf({ schema, name }, DEFAULT_SCHEMA),
      childRows: ownRows(dialect.table({ schema, name }), key.childKind),
      parentMerge: byOid.get(key.parent) as Merging,
      childMerge: byOid.get(key.child),
    };
  });
  return { merges, keys };
}
