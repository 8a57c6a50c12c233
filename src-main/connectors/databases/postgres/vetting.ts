import type { Note } from '../../../../src-shared/report.ts';
import type { TableRef } from '../../../../src-shared/schema.ts';
import type { Changes } from '../../../engine/destination.ts';
import type { RelationRow } from './catalog-queries.ts';
import type { ExistingTables } from './existing.ts';
import { requireRoomFor } from './lock-table.ts';
import type { PgSession } from './session.ts';

/** The fewest locks that the swap takes. */
function locksFor({ created, replaced, loaded, dropped }: Changes, existing: ExistingTables): number {
  const ofLoads = loaded.reduce((sum, table) => sum + 2 + existing.countParts(table), 0);
  return created.length + 2 * replaced.length + dropped.length + ofLoads;
}

/** Refuses, before anything is staged, what the swap could not do or would spoil. */
export async function vetChanges(
  session: PgSession,
  changes: Changes,
  existing: ExistingTables,
  ledgerRef: TableRef,
): Promise<Note[]> {
  const publications = await existing.readPublications();
  for (const { table } of changes.replaced)
    publications.refuseToReplace(table, (existing.row(table) as RelationRow).oid);
  const ledger = existing.row(ledgerRef);
  if (ledger) await publications.requireLedger(session, ledgerRef, ledger.oid);
  const { created, replaced, loaded, dropped } = changes;
  await requireRoomFor(session, locksFor(changes, existing), [created, replaced, loaded, dropped].flat().length);
  return publications.notesOnNew(created);
}
