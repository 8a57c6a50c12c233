import type { StageRequest } from '../../../engine/destination.ts';
import { type Dialect, doubleQuoted } from '../../kit/sql/dialect.ts';
import { mergeError, mergeParts } from '../../kit/sql/merging.ts';
import { columnSql, typeSql } from './ddl.ts';
import { CATALOG_PATH, USERS_PATH, ownRows } from './dialect.ts';
import type { PgSession } from './session.ts';
import type { StagedTable } from './staged.ts';

/** Adds and widens an existing table's columns, inside the commit's transaction. */
export async function restructure(session: PgSession, dialect: Dialect, request: StageRequest): Promise<void> {
  const { add = [], alter = [] } = request.merge ?? {};
  const changes = [
    ...add.map((column) => `ADD ${columnSql(dialect, column)}`),
    ...alter.flatMap((column) => {
      const name = doubleQuoted(column.name);
      const retype = `ALTER ${name} TYPE ${typeSql(column)}`;
      return [
        ...(request.columns.includes(column.name) ? [retype] : []),
        ...(column.nullable ? [`ALTER ${name} DROP NOT NULL`] : []),
      ];
    }),
  ];
  if (changes.length === 0) return;
  await session
    .run(USERS_PATH, `ALTER TABLE ${dialect.table(request.table)} ${changes.join(', ')}`, CATALOG_PATH)
    .catch((error: unknown) => Promise.reject(mergeError(error, request) as Error));
}

/** The columns that no UPDATE may set. */
const ALWAYS_NUMBERED = "SELECT attname AS name FROM pg_attribute WHERE attrelid = $1::regclass AND attidentity = 'a'";

/** Moves staged rows into their existing table, inside the commit's transaction. `kind` is that table's. */
export async function mergeRows(
  session: PgSession,
  dialect: Dialect,
  staged: StagedTable,
  kind: string | undefined,
): Promise<void> {
  const { request, sql: staging } = staged;
  const live = dialect.table(request.table);
  const fixed = request.merge?.key ? await session.rows<{ name: string }>(ALWAYS_NUMBERED, live) : [];
  const own = ownRows(live, kind);
  const { remove, match, rewritten: updated, columns, fresh } = mergeParts(dialect, request, staging, own);
  const set = updated.filter((name) => !fixed.some((column) => doubleQuoted(column.name) === name));
  // Rewriting a row that has not changed would take longer than all the rest.
  const differs = `record_image_ne(${['t', 's'].map((side) => `ROW(${set.map((name) => `${side}.${name}`).join(', ')})`).join(', ')})`;
  try {
    const affected = await session.change(
      USERS_PATH,
      remove ?? [],
      set.length > 0
        ? `UPDATE ${own} t SET ${set.map((name) => `${name} = s.${name}`).join(', ')} FROM ${staging} s WHERE ${match} AND ${differs}`
        : [],
      `INSERT INTO ${live} ${columns} OVERRIDING SYSTEM VALUE ${fresh}`,
      CATALOG_PATH,
    );
    staged.changes = { inserted: affected.INSERT ?? 0, updated: affected.UPDATE ?? 0, deleted: affected.DELETE ?? 0 };
  } catch (error) {
    throw mergeError(error, request);
  }
}
