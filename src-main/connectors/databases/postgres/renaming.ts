import { type TableRef, tableKey } from '../../../../src-shared/schema.ts';
import { nameSpaces } from '../../../engine/names.ts';
import type { StagingNames } from '../../kit/sql/staging.ts';
import { NAMES, type NameRow } from './catalog-queries.ts';
import { refOf } from './catalog.ts';
import { NAME_LIMIT } from './dialect.ts';
import { type Rename, postponeSql, renameSql } from './leftovers.ts';
import { hasRoomFor } from './lock-table.ts';
import type { PgSession } from './session.ts';
import type { StagedMember } from './staged-member.ts';

/** A new table or partition, with its indexes by their names in staging and their final ones. */
export interface Renamed {
  member: StagedMember;
  indexes: [string, string][];
  /** Its indexes and sequences must have their names within the transaction. */
  isUrgent?: boolean;
}

/**
 * Sets old tables aside, which takes fewer locks than dropping them, and gives new ones their names. Where the server
 * has no room for a lock on each index and sequence too, those are named just after the commit, except urgent ones.
 * `claimed` are names that something will take later in the transaction. Gives the keys of the new indexes and sequences that have their names.
 */
export async function renameTables(
  { session, names, defaultSchema }: { session: PgSession; names: StagingNames; defaultSchema: string },
  old: Set<number>,
  created: Renamed[],
  claimed: TableRef[],
): Promise<Set<string>> {
  if (old.size + created.length === 0) return new Set();
  const rows = await session.rows(NAMES);
  const isOld = ({ oid, table }: NameRow): boolean => old.has(table ?? oid);
  const taken = nameSpaces(NAME_LIMIT, true);
  for (const row of rows) if (!isOld(row)) taken(refOf(row, defaultSchema).schema).reserve(row.name);
  for (const { schema, name } of claimed) taken(schema).reserve(name);
  for (const { member, indexes } of created) {
    for (const name of [member.table.name, ...indexes.map(([, to]) => to)]) taken(member.table.schema).reserve(name);
  }

  const plans = created.map(({ member: { table, name: staged, sequences }, indexes, isUrgent }) => {
    const rename = (name: string, to: string): Rename => ({ schema: table.schema ?? defaultSchema, name, to });
    const parts = [
      ...indexes.map(([name, to]) => rename(name, to)),
      ...sequences.map(({ name, column }) => {
        const usual = `${table.name}_${column.name}_seq`;
        return rename(name, taken(table.schema).take(column.sequence?.name ?? usual, usual));
      }),
    ];
    return { table: rename(staged, table.name), parts, isUrgent };
  });
  const oldRows = rows.filter(isOld);
  const hasRoom = await hasRoomFor(
    session,
    oldRows.length + plans.reduce((sum, { parts }) => sum + 1 + parts.length, 0),
  );
  const now = plans.flatMap(({ table, parts, isUrgent }) => (hasRoom || isUrgent ? [table, ...parts] : [table]));
  const later = plans.flatMap(({ parts, isUrgent }) => (hasRoom || isUrgent ? [] : parts));

  const keyOf = ({ schema, name }: Required<TableRef>): string => tableKey(refOf({ schema, name }, defaultSchema));
  const given = new Set(now.map(({ schema, to }) => keyOf({ schema, name: to })));
  const wanted = new Set([...given, ...claimed.map(tableKey)]);
  const inTheWay = oldRows.filter((row) => hasRoom || old.has(row.oid) || wanted.has(keyOf(row)));
  await session.run(
    inTheWay.map((row) => renameSql({ ...row, to: names.next() })),
    now.map(renameSql),
    later.length > 0 ? postponeSql(defaultSchema, names, later) : [],
  );
  return given;
}
