/** A table's `allowedColumns`: the closed list of columns by which a share keeps out those that the source gains. */
import { DataPortalError } from '../../../src-shared/errors.ts';
import { advised, remedy } from '../../../src-shared/remedies.ts';
import type { Note } from '../../../src-shared/report.ts';
import { tableLabel } from '../../../src-shared/schema.ts';
import { nameList } from '../../../src-shared/wording.ts';
import { findNamed } from '../lookup.ts';
import type { Ownership } from '../plan/ownership.ts';
import { type TablePlan, noteOn } from '../plan/types.ts';

/** Tells of the columns that the source has gained or lost since the list was made. A renamed column is both. */
export function allowedColumnNotes(plan: TablePlan): Note[] {
  const { label, shape } = plan.chosen;
  const { allowedColumns, columns: rules = {} } = shape;
  if (!allowedColumns) return [];
  const names = plan.source.columns.map(({ name }) => name);
  const ignored = Object.keys(rules).flatMap((name) => (rules[name]?.ignore && findNamed(names, name, String)) || []);
  const declared = plan.source.columns.flatMap(({ name, implicit }) => (implicit ? [] : name));
  const added = declared.filter((name) => !allowedColumns.includes(name) && !ignored.includes(name));
  const gone = allowedColumns.filter((name) => !names.includes(name));
  const notes: Note[] = [];
  if (added.length > 0) {
    const message = advised`New columns of "${label}" are not shared: ${nameList(added)}. To share one, ${remedy('add it to the share', { option: 'allowedColumns', table: label })}.`;
    notes.push({ ...noteOn(plan, 'caution', message), newColumns: added });
  }
  if (gone.length > 0)
    notes.push(noteOn(plan, 'caution', `Shared columns of "${label}" are no longer at the source: ${nameList(gone)}.`));
  return notes;
}

/**
 * A reader's grant covers whatever a table holds, and outlasts a swap. So no permission lets another transfer write to a
 * share's table, or a share load its rows into a table that it did not make.
 */
export function keepSharedTablesApart(tables: TablePlan[], ownership: Ownership): void {
  for (const { existing, merge, chosen } of tables) {
    if (!existing) continue;
    const [label, share] = [tableLabel(existing), ownership.sharedBy(existing)];
    const refuse = (problem: string): never => {
      throw new DataPortalError('usage', `"${label}" ${problem}. Nothing was changed.`, { tables: [label] });
    };
    if (share !== undefined)
      refuse(`belongs to the share "${share}", whose reader would see what is written there. Choose another name`);
    const isOwnMaking =
      ownership.claimOn(existing) === 'table' && ownership.entry(existing)?.definition === ownership.owner.definition;
    if (chosen.shape.allowedColumns && merge && !isOwnMaking)
      refuse(
        'was not made by this share, and its reader would see all that it holds. Drop it, or give the shared table another name',
      );
  }
}
