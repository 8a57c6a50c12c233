/** Chooses the destination's tables that a run removes. */
import type { Note } from '../../../src-shared/report.ts';
import { type Table, type TableRef, tableLabel, tableRef } from '../../../src-shared/schema.ts';
import { nameList } from '../../../src-shared/wording.ts';
import { identity } from '../names.ts';
import { isExcludedFrom } from '../plan/scope.ts';
import type { Planning, TablePlan } from '../plan/types.ts';

export interface Removal {
  table: TableRef;
  /** The table in full, where it is this owner's copy of one that has left the source. That needs no permission. */
  own?: Table;
}

/** The destination's tables that the run does not write. */
function unplannedTables(tables: TablePlan[], { inventory, destination }: Planning): TableRef[] {
  const { names } = destination.capabilities;
  const planned = new Set(tables.map(({ target }) => identity(target, names)));
  return inventory.tables.filter((table) => !planned.has(identity(table, names)));
}

/** What this owner's earlier snapshots of the whole source wrote, and this one does not. */
export function leftoverTables(tables: TablePlan[], planning: Planning): TableRef[] {
  const { scope, ownership } = planning;
  if (!scope.whole) return [];
  // The copy of a table that is excluded now stays, as that of a table which is not chosen does.
  const excluded = new Set(scope.listing.tables.filter(isExcludedFrom(scope)).map(tableLabel));
  return unplannedTables(tables, planning).filter((table) => {
    const entry = ownership.entry(table);
    return entry?.whole && ownership.isOfThisCopy(entry) && !excluded.has(entry.origin);
  });
}

/** `leftovers` are those of `leftoverTables`, described. */
export function planRemovals(
  tables: TablePlan[],
  leftovers: Table[],
  planning: Planning,
): { removals: Removal[]; notes: Note[] } {
  const { scope, ownership, transfer, destination } = planning;
  const keyOf = (table: TableRef): string => identity(table, destination.capabilities.names);
  const listed = new Set(scope.listing.tables.filter(({ kind }) => kind === 'table').map(tableLabel));
  const chosen = new Set(scope.chosen.map(({ label }) => label));
  // What a login cannot see is unknown, not absent. A table that is still chosen only goes by another name now.
  const isObsolete = (table: TableRef): boolean => {
    const origin = ownership.entry(table)?.origin ?? '';
    return chosen.has(origin) || (Boolean(scope.listing.complete) && !listed.has(origin));
  };
  const own = leftovers.filter((table) => ownership.claimOn(table) === 'table');
  const removals = new Map<string, Removal>(
    own.filter(isObsolete).map((table) => [keyOf(table), { table: tableRef(table), own: table }]),
  );

  if (transfer.removeOthers) {
    const schemaOf = ({ schema }: TableRef): string => keyOf({ schema, name: '' });
    const written = new Set(tables.map(({ target }) => schemaOf(target)));
    for (const table of unplannedTables(tables, planning))
      if (written.has(schemaOf(table)) && !removals.has(keyOf(table))) removals.set(keyOf(table), { table });
  }

  const unseen = own.filter((table) => !removals.has(keyOf(table))).map(tableLabel);
  const message = `These tables stay as they were last copied, because the source neither offers them to this login nor shows that they are gone: ${nameList(unseen)}. Let the login read them again, or drop the copies.`;
  return { removals: [...removals.values()], notes: unseen.length > 0 ? [{ kind: 'caution', message }] : [] };
}
