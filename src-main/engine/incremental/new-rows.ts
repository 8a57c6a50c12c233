/** Without a key, an incremental load adds the rows that the copy lacks, and touches none that it has. */
import { cursorOf } from '../plan/cursor.ts';
import { type Planning, type TablePlan, loadedColumns } from '../plan/types.ts';
import { keepRows } from '../rows/codec.ts';
import type { Batch } from '../source.ts';
import { columnHasher, hasherFor, readCopy } from './matching.ts';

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
  return async function* (batches) {
    const copy = held.copy();
    for await (const batch of batches) {
      const [rows, older] = [hashRows(batch), planning.olderValues.get(plan.chosen.label)];
      const cursors = older && hashCursors(batch);
      // Behind the look-back, a row that differs is an edited one unless the source has more rows of its cursor value.
      const fresh = keepRows(batch, (row) => !copy.take(rows, row) && !(cursors && older.sufficed(cursors, row)));
      if (fresh.rows > 0) yield fresh;
    }
  };
}
