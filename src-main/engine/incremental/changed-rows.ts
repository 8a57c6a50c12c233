/**
 * Without a key, a load cannot update a row, and would insert its new version beside the old one. This stops a run whose
 * arriving rows show signs of being such versions. Rows that the source has only purged are no such sign.
 */
import { DataPortalError } from '../../../src-shared/errors.ts';
import { advised, remedy } from '../../../src-shared/remedies.ts';
import { cursorOf } from '../plan/cursor.ts';
import { rangeInTarget, windowOf } from '../plan/modes.ts';
import { type ColumnPlan, type Planning, type TablePlan, loadedColumns } from '../plan/types.ts';
import { filterRows } from '../rows/codec.ts';
import { RowCounts } from '../rows/row-counts.ts';
import type { Batch, Condition } from '../source.ts';
import { columnHasher, hasherFor, readCopy, readCopyRows, readSource } from './matching.ts';

/**
 * The values of one column, unless some value occurs twice. `isShared` says whether any is among `others`. It reads to the
 * end in any case, since a driver may have to close its connection to abandon a result.
 */
async function distinctValues(
  batches: AsyncIterable<Batch>,
  hashesOf: (batch: Batch) => Int32Array,
  others?: RowCounts,
): Promise<{ values: RowCounts; isShared: boolean } | undefined> {
  const found = { values: new RowCounts(), isShared: false };
  for await (const batch of batches) {
    if (found.values.hasRepeats) continue;
    const hashes = hashesOf(batch);
    found.values.add(hashes);
    for (let row = 0; others && row < batch.rows; row++) found.isShared ||= others.sufficed(hashes, row);
  }
  return found.values.hasRepeats ? undefined : found;
}

/** Whether a column is unique at both ends, and one of the arriving rows has a value that `staying` rows of the copy have. */
async function repeatsIdentity(
  plan: TablePlan,
  column: ColumnPlan,
  rows: { arriving: AsyncIterable<Batch>; staying: Condition[] },
  planning: Planning,
): Promise<boolean> {
  const arriving = await distinctValues(rows.arriving, columnHasher(loadedColumns(plan), column, 'source'));
  if (!arriving?.values.remaining) return false;
  const matching = { plan, columns: [column], range: [] };
  const staying = readCopyRows({ ...matching, range: rows.staying }, planning);
  const held = await distinctValues(staying, hasherFor([column], 'destination'), arriving.values);
  if (!held?.isShared) return false;
  return (await distinctValues(readSource(matching, planning), hasherFor([column], 'source'))) !== undefined;
}

/** The column that shows an incremental load's arriving rows to be changed ones, if one does. */
async function findChanged(
  plan: TablePlan,
  first: ColumnPlan | undefined,
  planning: Planning,
): Promise<ColumnPlan | undefined> {
  const { watermark, older, olderHaveChanged } = plan.cursor ?? {};
  const [columns, cursor] = [loadedColumns(plan), cursorOf(plan)];
  const matching = { plan, columns, range: windowOf(plan, planning.scope.values, watermark) };
  const copy = await readCopy(matching, planning);
  const hashSource = hasherFor(columns, 'source');
  /** The source's rows that `held` lacks. It takes the others out of `held`. */
  const arriving = (held = copy.copy()): AsyncGenerator<Batch> =>
    filterRows(readSource(matching, planning), (batch) => {
      const hashes = hashSource(batch);
      return (row) => !held.take(hashes, row);
    });

  const [vanished, newCursors] = [copy.copy(), new RowCounts()];
  const hashCursors = columnHasher(columns, cursor, 'source');
  for await (const batch of arriving(vanished)) newCursors.add(hashCursors(batch));
  if (newCursors.remaining === 0 || (vanished.remaining === 0 && !olderHaveChanged)) return undefined;
  if (first && (await repeatsIdentity(plan, first, { arriving: arriving(), staying: [] }, planning))) return first;

  // A purge takes the oldest rows. While those stay, a row that gives way to another of its cursor value was edited.
  if (vanished.remaining === 0 || !older?.source.rows || !rangeInTarget(plan, matching.range)) return undefined;
  const [hashRows, hashHeld] = [hasherFor(columns, 'destination'), columnHasher(columns, cursor, 'destination')];
  let isEdited = false;
  for await (const batch of readCopyRows(matching, planning)) {
    const [rows, cursors] = [hashRows(batch), hashHeld(batch)];
    for (let row = 0; row < batch.rows; row++)
      isEdited ||= vanished.take(rows, row) && newCursors.sufficed(cursors, row);
  }
  return isEdited ? cursor : undefined;
}

/** A period's rows are replaced, so only a row that has moved into the period from before it can be doubled. */
async function findMoved(plan: TablePlan, first: ColumnPlan, planning: Planning): Promise<ColumnPlan | undefined> {
  const arriving = readSource({ plan, columns: loadedColumns(plan), range: plan.window }, planning);
  const staying = plan.window.map((condition): Condition => ({ ...condition, operator: '<' }));
  return (await repeatsIdentity(plan, first, { arriving, staying }, planning)) ? first : undefined;
}

export async function refuseChangedRows(plan: TablePlan, planning: Planning): Promise<void> {
  const { merge, chosen } = plan;
  const { label, load } = chosen;
  const isPeriod = load.mode === 'period';
  // A feed shows only what is new, so every earlier row would seem to have left it.
  if (!merge || merge.key || merge.add.length > 0 || planning.snapshot.inputs) return;
  if (!isPeriod && (plan.cursor?.watermark === undefined || merge.remove || load.trustCursor)) return;

  // A view or a query has no declared key, but mostly starts with the column that was one.
  const first = loadedColumns(plan).find((column) => column !== cursorOf(plan) && !column.from.implicit);
  const found = await (isPeriod ? first && findMoved(plan, first, planning) : findChanged(plan, first, planning));
  if (!found) return;
  const { name } = found.from;
  const key = remedy('Name a key', { option: 'key', table: label, ...(found === first && { value: name }) });
  const sync = remedy('sync the table', { option: 'mode', value: 'sync', table: label });
  const keepBoth = remedy('trust the cursor', { option: 'trustCursor', value: true, table: label });
  const refusal = advised`Rows of "${label}" seem to have changed at the source: the copy has other rows with the same "${name}". Without a key it would keep both versions, so nothing was changed. ${key}, or ${sync}.`;
  const message = isPeriod ? refusal : advised`${refusal} If they are new rows, ${keepBoth}.`;
  throw new DataPortalError('mismatch', message, { tables: [label] });
}
