/**
 * Stops an incremental load whose source gives out its numbers again, as after TRUNCATE … RESTART IDENTITY. The new rows
 * would overwrite the copy's rows of those numbers, or pass for them.
 */
import { DataPortalError } from '../../../src-shared/errors.ts';
import { advised, remedy } from '../../../src-shared/remedies.ts';
import { type Column, tableRef } from '../../../src-shared/schema.ts';
import { shown } from '../../../src-shared/wording.ts';
import { cursorOf } from '../plan/cursor.ts';
import { keyOf } from '../plan/key.ts';
import { type Planning, type TablePlan, loadedColumns } from '../plan/types.ts';
import { rowCount } from '../rows/codec.ts';
import type { Condition } from '../source.ts';
import { parseMoment } from '../values/times.ts';
import { familyOf } from '../values/types.ts';
import { countShared, identifyingColumns } from './matching.ts';

/** Where the numbers have passed the watermark again, fewer rows than this may all have been edited by chance. */
const CONVINCING_ROWS = 10;

export const isDated = (column: Column, value: string): boolean =>
  familyOf(column.type) !== 'number' && parseMoment(value) !== undefined;

/** `start` is the watermark less the look-back. */
async function signOfRestart(
  plan: TablePlan,
  watermark: string,
  start: string,
  planning: Planning,
): Promise<string | undefined> {
  const column = cursorOf(plan).from.name;
  const from = (value: string): Condition => ({ column, operator: '>=', value });
  async function reaches(value: string): Promise<boolean> {
    const request = { table: tableRef(plan.source), columns: [column], conditions: [...plan.filter, from(value)] };
    return (await rowCount(planning.snapshot.read({ ...request, limit: 1 }))) > 0;
  }
  const [table, mark] = [`"${column}" of "${plan.chosen.label}"`, `its watermark, ${shown(watermark)}`];
  const isBehind = !(await reaches(watermark));
  if (isBehind && plan.cursor?.older?.source.rows && !(await reaches(start)))
    return `The greatest ${table} lies far behind ${mark}`;

  // Triggers that may change the loaded rows make any of them differ.
  if ((!isBehind && !keyOf(plan)) || planning.transfer.fireTriggers) return undefined;
  const range: Condition[] = [from(start), { column, operator: '<=', value: watermark }];
  if ((await countShared({ plan, columns: loadedColumns(plan), range }, planning)).shared > 0) return undefined;
  const { shared } = await countShared({ plan, columns: identifyingColumns(plan), range }, planning);
  return shared >= (isBehind ? 1 : CONVINCING_ROWS)
    ? `Each recent ${table}, up to ${mark}, now belongs to a row with other values than in the copy`
    : undefined;
}

export async function refuseRestart(
  plan: TablePlan,
  watermark: string,
  start: string,
  planning: Planning,
): Promise<void> {
  // A source with a memory, such as a feed, shows only what is new.
  if (isDated(cursorOf(plan).from, watermark) || planning.snapshot.inputs) return;
  const sign = await signOfRestart(plan, watermark, start, planning);
  if (sign === undefined) return;
  const message = advised`${sign}, so the source's numbers may have started again. Nothing was changed. Load the new rows into another table, or, if they belong in this one, ${remedy('reset the watermarks', { option: 'resetWatermarks', value: true })}.`;
  throw new DataPortalError('mismatch', message, { tables: [plan.chosen.label] });
}
