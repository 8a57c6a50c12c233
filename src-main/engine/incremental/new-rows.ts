/** Without a key, an incremental load adds the rows that the copy lacks, and touches none that it has. */
import { DataPortalError } from '../../../src-shared/errors.ts';
import { advised, remedy } from '../../../src-shared/remedies.ts';
import { counted, nameList } from '../../../src-shared/wording.ts';
import { cursorOf } from '../plan/cursor.ts';
import { inTarget } from '../plan/modes.ts';
import { type ColumnPlan, type Planning, type TablePlan, loadedColumns } from '../plan/types.ts';
import { filterRows } from '../rows/codec.ts';
import type { Batch } from '../source.ts';
import { columnHasher, hasherFor, missingFrom, readCopy } from './matching.ts';

export type RowFilter = (batches: AsyncIterable<Batch>) => AsyncGenerator<Batch>;

/**
 * Gives a filter for rows that are spelt for the destination, or undefined where all are loaded. Equal rows count: if
 * the source has a row three times and the copy twice, one passes.
 */
export async function newRowFilter(plan: TablePlan, planning: Planning): Promise<RowFilter | undefined> {
  const { cursor, merge, window } = plan;
  if (!cursor || !merge || merge.key || merge.remove) return undefined;
  const columns = loadedColumns(plan);
  const held = await readCopy({ plan, columns, range: window }, planning);
  if (held.remaining === 0) return undefined;

  const hashRows = hasherFor(columns, 'source');
  const hashCursors = columnHasher(columns, cursorOf(plan), 'source');
  return (batches) => {
    const copy = held.copy();
    return filterRows(batches, (batch) => {
      const [rows, older] = [hashRows(batch), planning.olderValues.get(plan.chosen.label)];
      const cursors = older && hashCursors(batch);
      // Behind the look-back, a row that differs is an edited one unless the source has more rows of its cursor value.
      return (row) => !copy.take(rows, row) && !(cursors && older.sufficed(cursors, row));
    });
  };
}

/** The number of the copy's rows in the window that the source lacks, going by some columns. */
async function countArchived(plan: TablePlan, columns: ColumnPlan[], planning: Planning): Promise<number> {
  const matching = { plan, columns, range: plan.window };
  const copy = await readCopy(matching, planning);
  const missing = missingFrom(copy, matching, planning);
  while (copy.remaining > 0 && !(await missing.next()).done);
  await missing.return(undefined);
  return copy.remaining;
}

/**
 * Has the load replace the copy's rows after all, but only if the source still has every one. A new column must reach
 * the old rows, and a user who resets the watermarks wants them as they are now.
 */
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
