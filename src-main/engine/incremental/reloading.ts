/** When an incremental load without a key replaces the copy's rows after all: only if the source still has every one. */
import { DataPortalError } from '../../../src-shared/errors.ts';
import { advised, remedy } from '../../../src-shared/remedies.ts';
import { counted, nameList } from '../../../src-shared/wording.ts';
import { cursorOf } from '../plan/cursor.ts';
import { inTarget } from '../plan/modes.ts';
import { type ColumnPlan, type Planning, type TablePlan, loadedColumns } from '../plan/types.ts';
import { missingFrom, readCopy } from './matching.ts';

/** The number of the copy's rows in the window that the source lacks, going by some columns. */
async function countArchived(plan: TablePlan, columns: ColumnPlan[], planning: Planning): Promise<number> {
  const matching = { plan, columns, range: plan.window };
  const copy = await readCopy(matching, planning);
  const missing = missingFrom(copy, matching, planning);
  while (copy.remaining > 0 && !(await missing.next()).done);
  await missing.return(undefined);
  return copy.remaining;
}

/** A new column must reach the old rows, and a user who resets the watermarks wants them as they are now. */
export async function reloadIfNeeded(plan: TablePlan, planning: Planning): Promise<void> {
  const { cursor, merge, chosen } = plan;
  if (!cursor || !merge || merge.key) return;
  const isNew = ({ to }: ColumnPlan): boolean =>
    merge.add.includes(to) || cursor.newColumns.some((name) => name.toLowerCase() === to.name.toLowerCase());
  const added = loadedColumns(plan).filter(isNew);
  if (added.length === 0 && !planning.resetWatermarks) return;

  const known = added.length > 0 ? loadedColumns(plan).filter((column) => !isNew(column)) : [cursorOf(plan)];
  const archived = added.includes(cursorOf(plan))
    ? ((await planning.destination.countRows([{ table: plan.target }], planning.lockTimeoutMs))[0] ?? 0)
    : await countArchived(plan, known, planning);
  if (archived === 0) merge.remove = added.includes(cursorOf(plan)) ? [] : inTarget(plan, plan.window);
  if (archived === 0 || added.length === 0) return;
  const names = nameList(added.map(({ to }) => to.name));
  const message = advised`The rows in the copy of "${chosen.label}" need values for ${names}. It has no key to find them by, and loading them all again would lose ${counted(archived, 'row')} that the source no longer has. Nothing was changed. ${remedy('Name a key', { option: 'key', table: chosen.label })}, ignore the new columns, or ${remedy('replace all rows once', { option: 'mode', value: 'replace-rows', table: chosen.label })}.`;
  throw new DataPortalError('mismatch', message, { tables: [chosen.label] });
}
