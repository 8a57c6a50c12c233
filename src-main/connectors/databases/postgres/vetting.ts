import type { Note } from '../../../../src-shared/report.ts';
import { type TableRef, tableKey } from '../../../../src-shared/schema.ts';
import type { Changes } from '../../../engine/destination.ts';
import type { RelationRow } from './catalog-queries.ts';
import { requireRoomFor } from './lock-table.ts';
import type { Publications } from './publications.ts';
import type { PgSession } from './session.ts';

/** The fewest locks that the swap takes. `partsOf` counts an existing table's indexes and sequences. */
function locksFor({ created, replaced, loaded, dropped }: Changes, partsOf: (table: TableRef) => number): number {
  const ofLoads = loaded.reduce((sum, table) => sum + 2 + partsOf(table), 0);
  return created.length + 2 * replaced.length + dropped.length + ofLoads;
}

/** Refuses, before anything is staged, what the swap could not do or would spoil. */
export async function vetChanges(
  session: PgSession,
  changes: Changes,
  relations: Map<string, RelationRow>,
  partsOf: (table: TableRef) => number,
  publications: Publications,
  ledgerRef: TableRef,
): Promise<Note[]> {
  for (const { table } of changes.replaced) {
    const { oid } = relations.get(tableKey(table)) as RelationRow;
    publications.refuseToReplace(table, oid);
  }
  const ledger = relations.get(tableKey(ledgerRef));
  if (ledger) await publications.requireLedger(session, ledgerRef, ledger.oid);
  const { created, replaced, loaded, dropped } = changes;
  await requireRoomFor(session, locksFor(changes, partsOf), [created, replaced, loaded, dropped].flat().length);
  return publications.notesOnNew(created);
}
