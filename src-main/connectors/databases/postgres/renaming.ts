import { type TableRef, tableKey } from '../../../../src-shared/schema.ts';
import { nameSpaces } from '../../../engine/names.ts';
import type { StagingNames } from '../../kit/sql/staging.ts';
import { NAMES, type NameRow } from './catalog-queries.ts';
import { refOf } from './catalog.ts';
import { NAME_LIMIT } from './dialect.ts';
import { type Rename, postponeSql, renameSql } from './leftovers.ts';
import { hasRoomFor } from './lock-table.ts';
import type { PgSession } from './session.ts';
import type { StagedTable } from './staged.ts';

/**
 * Sets old tables aside, which takes fewer locks than dropping them, and gives new ones their names. Where the server
 * has no room for a lock on each index and sequence too, those are named just after the commit, except the ones of
 * `urgent` tables. Gives the keys of the new indexes and sequences that have their names.
 */
export async function renameTables(
  { session, names, defaultSchema }: { session: PgSession; names: StagingNames; defaultSchema: string },
  old: Set<number>,
  created: StagedTable[],
  urgent: Set<StagedTable>,
): Promise<Set<string>> {
  if (old.size + created.length === 0) return new Set();
  const rows = await session.rows<NameRow>(NAMES);
  const isOld = ({ oid, table }: NameRow): boolean => old.has(table ?? oid);
  const taken = nameSpaces(NAME_LIMIT, true);
  for (const row of rows) if (!isOld(row)) taken(refOf(row, defaultSchema).schema).reserve(row.name);
  for (const { request, indexes } of created) {
    for (const name of [request.table.name, ...indexes.map(([, to]) => to)]) taken(request.table.schema).reserve(name);
  }

  const plans = created.map((staged) => {
    const { ref, request, indexes, sequences } = staged;
    const rename = (name: string, to: string): Rename => ({ schema: ref.schema ?? defaultSchema, name, to });
    const parts = [
      ...indexes.map(([name, to]) => rename(name, to)),
      ...sequences.map(({ name, column }) =>
        rename(name, taken(ref.schema).take(`${request.table.name}_${column}_seq`)),
      ),
    ];
    return { table: rename(ref.name, request.table.name), parts, isUrgent: urgent.has(staged) };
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
  const inTheWay = oldRows.filter((row) => hasRoom || old.has(row.oid) || given.has(keyOf(row)));
  await session.run(
    inTheWay.map((row) => renameSql({ ...row, to: names.next() })),
    now.map(renameSql),
    later.length > 0 ? postponeSql(defaultSchema, names, later) : [],
  );
  return given;
}
