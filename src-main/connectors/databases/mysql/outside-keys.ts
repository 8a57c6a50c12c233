/** Foreign keys by which tables of other databases refer to this one's. A run never alters those tables. */
import { DataPortalError, isKind } from '../../../../src-shared/errors.ts';
import type { Note } from '../../../../src-shared/report.ts';
import type { ForeignKey, TableRef } from '../../../../src-shared/schema.ts';
import { nameSequence } from '../../kit/sql/dialect.ts';
import { groupsOf } from '../../kit/sql/group.ts';
import { orphansError, orphansSql, unfitKeyError } from '../../kit/sql/keys.ts';
import { ifVisible } from '../../kit/sql/vendor.ts';
import type { KeyColumnRow } from './catalog.ts';
import { dialect, quoted } from './dialect.ts';
import { addKeySql } from './interim.ts';
import type { Server } from './server.ts';
import type { MySession } from './session.ts';

export interface OutsideKey extends ForeignKey {
  table: TableRef;
}

const KEY_COLUMNS = `
  SELECT table_schema AS \`schema\`, table_name AS \`table\`, constraint_name AS name, column_name AS \`column\`,
    referenced_table_name AS parent, referenced_column_name AS parentColumn
  FROM information_schema.key_column_usage
  WHERE referenced_table_schema = database() AND CAST(table_schema AS BINARY) <> CAST(referenced_table_schema AS BINARY)
    AND (@@lower_case_table_names > 0 OR CAST(referenced_table_schema AS BINARY) = CAST(database() AS BINARY))
  ORDER BY ordinal_position`;

/** MariaDB opens every table of the server for KEY_COLUMNS. This is quick, but takes the PROCESS privilege. */
const ANY_CROSSING_KEY = `
  SELECT 1 FROM information_schema.innodb_sys_foreign
  WHERE CAST(substring_index(for_name, '/', 1) AS BINARY) <> CAST(substring_index(ref_name, '/', 1) AS BINARY) LIMIT 1`;

/** False where the server says for certain that no foreign key leads from one database to another. */
export async function mayHaveOutsideKeys(session: MySession, { isMariaDb }: Server): Promise<boolean> {
  return !isMariaDb || (await ifVisible(session.rows(ANY_CROSSING_KEY)))?.length !== 0;
}

/** The keys of the tables that the login can see. */
export async function listOutsideKeys(session: MySession): Promise<OutsideKey[]> {
  const rows = await session.rows<KeyColumnRow & { schema: string }>(KEY_COLUMNS);
  return groupsOf(rows, ({ schema, table, name }) => JSON.stringify([schema, table, name])).map((parts) => ({
    name: parts[0].name,
    table: { schema: parts[0].schema, name: parts[0].table },
    parent: { name: parts[0].parent },
    columns: parts.map(({ column }) => column),
    parentColumns: parts.map(({ parentColumn }) => parentColumn),
    onDelete: 'NO ACTION',
    onUpdate: 'NO ACTION',
  }));
}

async function countOrphans(session: MySession, key: OutsideKey, rows: string, parent: string): Promise<number> {
  try {
    return Number(await session.value(orphansSql(dialect, key, rows, quoted(parent))));
  } catch (cause) {
    if (!isKind(cause, 'privilege')) throw cause;
    const child = `${key.table.schema}.${key.table.name}`;
    const message = `"${child}" refers to "${key.parent.name}" (foreign key "${key.name}"), and this login cannot check its rows, so nothing was changed. Grant it SELECT on "${child}".`;
    throw new DataPortalError('privilege', message, { cause });
  }
}

/** Counts each key's orphans now. The function that it gives fails if there are more against `parentOf` a key. */
export async function watchOrphans(
  session: MySession,
  keys: OutsideKey[],
  rowsOf = (key: OutsideKey): string => dialect.table(key.table),
): Promise<(parentOf: (key: OutsideKey) => string) => Promise<void>> {
  const before: number[] = [];
  for (const key of keys) before.push(await countOrphans(session, key, rowsOf(key), key.parent.name));
  return async (parentOf) => {
    for (const [at, key] of keys.entries()) {
      if ((await countOrphans(session, key, rowsOf(key), parentOf(key))) > (before[at] ?? 0))
        throw orphansError(key.name, key.table, key.parent);
    }
  };
}

/** Has the server judge whether a key could refer to `parent`, by trying it on an empty table named `scratch`. */
export async function checkFit(session: MySession, key: OutsideKey, parent: string, scratch: string): Promise<void> {
  const columns = nameSequence(dialect, key.columns);
  const definitions = `(id_${scratch} int PRIMARY KEY) ENGINE = InnoDB`;
  await session.run(
    `CREATE TABLE ${quoted(scratch)} ${definitions} SELECT 0 AS id_${scratch}, ${columns} FROM ${dialect.table(key.table)} LIMIT 0`,
  );
  const refusal = await session.attempt(`ALTER TABLE ${quoted(scratch)} ${addKeySql(key, scratch, { name: parent })}`);
  await session.run(`DROP TABLE ${quoted(scratch)}`);
  if (refusal) throw unfitKeyError(key.name, key.table, key.parent, refusal);
}

/** For a table that turned out, after the swap, to be the parent of one that the login cannot see. */
export function unseenKeyNote(table: string, wasToBeRemoved: boolean): Note {
  const outcome = wasToBeRemoved
    ? 'So it was not removed after all.'
    : 'Its foreign key now refers to the new table, but its rows could not be checked against that.';
  const message = `A table that this login cannot see refers to "${table}". ${outcome} Grant the login SELECT on that table.`;
  return { kind: 'caution', message };
}
