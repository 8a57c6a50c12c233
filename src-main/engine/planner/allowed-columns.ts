/** A table's `allowedColumns`: the closed list of columns by which a share keeps out those that the source gains. */
import { DataPortalError } from '../../../src-shared/errors.ts';
import { advised, remedy } from '../../../src-shared/remedies.ts';
import type { Note } from '../../../src-shared/report.ts';
import { tableLabel } from '../../../src-shared/schema.ts';
import { nameList } from '../../../src-shared/wording.ts';
import { countShared } from '../incremental/matching.ts';
import { findNamed } from '../lookup.ts';
import type { Ownership } from '../plan/ownership.ts';
import { type ColumnPlan, type Planning, type TablePlan, loadedColumns, noteOn } from '../plan/types.ts';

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

/** Ordinary edits leave at least this part of a column's values as they were. Two unrelated flags agree in about half. */
const UNCHANGED_SHARE = 0.75;

/** Whether `name` now stands where `hidden` stood, which has left that place. Only columns that stay count as landmarks. */
function tookPlaceOf(name: string, hidden: string, before: string[], now: string[]): boolean {
  const stays = (each: string): boolean =>
    each !== name && each !== hidden && before.includes(each) && now.includes(each);
  const placeOf = (column: string, names: string[]): number =>
    names.slice(0, names.indexOf(column)).filter(stays).length;
  const precedes = (names: string[]): boolean => names.indexOf(hidden) < names.indexOf(name);
  const hasLeft =
    !now.includes(hidden) || precedes(before) !== precedes(now) || placeOf(hidden, before) !== placeOf(hidden, now);
  return hasLeft && placeOf(name, now) === placeOf(hidden, before);
}

async function hasOtherValues(plan: TablePlan, column: ColumnPlan, planning: Planning): Promise<boolean> {
  const isInCopy = ({ to }: ColumnPlan): boolean =>
    Boolean(plan.existing?.columns.some(({ name }) => name === to.name));
  if (!isInCopy(column)) return false;
  const keyNames = plan.source.primaryKey?.columns ?? [];
  const key = loadedColumns(plan).filter(
    (each) => each !== column && isInCopy(each) && keyNames.includes(each.from.name),
  );
  // A row without a value shows nothing, and would make two sparse columns look alike.
  const filter = [...plan.filter, { column: column.from.name, operator: 'IS NOT NULL' as const }];
  const matching = { plan: { ...plan, filter }, range: [] };
  const { shared, source, copy } = await countShared({ ...matching, columns: [...key, column] }, planning);
  const isKeyed = key.length > 0 && key.length === keyNames.length;
  const comparable = isKeyed
    ? (await countShared({ ...matching, columns: key }, planning)).shared
    : Math.min(source, copy);
  return source > 0 && (comparable === 0 || shared < comparable * UNCHANGED_SHARE);
}

/**
 * A share allows columns by name, so a hidden column that is renamed to an allowed name would be shown. Catalogs keep no
 * record of renames. But a renamed column keeps its place in the table, and its values differ from those in the copy.
 */
export async function refuseRenamedColumns(plan: TablePlan, planning: Planning): Promise<void> {
  const { existing, chosen, source } = plan;
  const { allowedColumns } = chosen.shape;
  const before = existing && planning.ownership.entry(existing)?.sourceColumns;
  if (!allowedColumns || !before) return;
  const now = source.columns.map(({ name }) => name);
  const hiddenColumns = before.filter((name) => !allowedColumns.includes(name));
  for (const column of loadedColumns(plan)) {
    const { name } = column.from;
    const hidden = hiddenColumns.find((each) => tookPlaceOf(name, each, before, now));
    if (hidden === undefined || !(await hasOtherValues(plan, column, planning))) continue;
    const message = `The shared column "${name}" of "${chosen.label}" now stands in the place of the hidden column "${hidden}" and has other values, so it may be that column under a new name. Nothing was changed. Ignore "${name}" in the share, or, if the reader may see it, clean the share and run it again.`;
    throw new DataPortalError('mismatch', message, { tables: [chosen.label] });
  }
}
