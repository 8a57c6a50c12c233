import { type Dialect, doubleQuoted } from '../sql/dialect.ts';
import { mergeError, mergeParts } from '../sql/merging.ts';
import { columnSql, typeSql } from './ddl.ts';
import { CATALOG_PATH, USERS_PATH, ownRows, textLiteral } from './dialect.ts';
import type { PgSession } from './session.ts';
import type { StagedTable } from './staged.ts';

const COUNTED = `
  SELECT attname AS column, attidentity = 'a' AS always, seqrelid::regclass::text AS sequence
  FROM pg_attribute JOIN pg_sequence ON seqrelid = pg_get_serial_sequence($1, attname)::regclass
  WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped AND seqincrement > 0
    AND atttypid = ANY('{int2,int4,int8,numeric}'::regtype[])`;

/** Moves staged rows into their existing table, inside the commit's transaction. `kind` is that table's. */
export async function mergeRows(
  session: PgSession,
  dialect: Dialect,
  staged: StagedTable,
  kind: string | undefined,
): Promise<void> {
  const { request, sql: staging } = staged;
  const live = dialect.table(request.table);
  const { add = [], alter = [] } = request.merge ?? {};
  const counters = (await session.rows<{ column: string; always: boolean; sequence: string }>(COUNTED, live)).filter(
    ({ column }) => request.columns.includes(column),
  );
  const own = ownRows(live, kind);
  const { remove, match, updated, columns, fresh } = mergeParts(dialect, request, staging, own);
  const set = updated.filter((name) => !counters.some(({ column, always }) => always && doubleQuoted(column) === name));
  // Rewriting a row that has not changed would take longer than all the rest.
  const differs = `record_image_ne(${['t', 's'].map((side) => `ROW(${set.map((name) => `${side}.${name}`).join(', ')})`).join(', ')})`;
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
  try {
    const affected = await session.change(
      USERS_PATH,
      changes.length > 0 ? `ALTER TABLE ${live} ${changes.join(', ')}` : [],
      remove ?? [],
      set.length > 0
        ? `UPDATE ${own} t SET ${set.map((name) => `${name} = s.${name}`).join(', ')} FROM ${staging} s WHERE ${match} AND ${differs}`
        : [],
      `INSERT INTO ${live} ${columns} OVERRIDING SYSTEM VALUE ${fresh}`,
      counters.map(({ column, sequence }) => {
        const most = `SELECT max(${doubleQuoted(column)}) AS most FROM ${staging}`;
        return `SELECT setval(${textLiteral(sequence)}, most::bigint) FROM (${most}) s, ${sequence} WHERE most >= last_value AND most < 2::numeric ^ 63`;
      }),
      CATALOG_PATH,
    );
    staged.changes = { inserted: affected.INSERT ?? 0, updated: affected.UPDATE ?? 0, deleted: affected.DELETE ?? 0 };
  } catch (error) {
    throw mergeError(error, request);
  }
}
