/**
 * A share allows columns by name, so a hidden column that is renamed to an allowed name would be shown. Catalogs keep no
 * record of renames. But a renamed column keeps its place in the table, and its values differ from those in the copy.
 */
import { DataPortalError } from '../../../src-shared/errors.ts';
import { countShared } from '../incremental/matching.ts';
import { type ColumnPlan, type Planning, type TablePlan, loadedColumns } from '../plan/types.ts';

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
