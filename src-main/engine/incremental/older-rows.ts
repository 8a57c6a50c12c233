/**
 * An incremental load reads from its watermark, less the look-back. This makes sure that no row behind that point is
 * missing from the copy, as when a transaction commits late, a row is backdated or the copy is emptied.
 *
 * Each run records a summary of the source's older rows and the number that the copy has. While both stand, the servers
 * do the whole check. Otherwise the older rows' keys and cursor values are compared, and the load reaches further back.
 */
import { isDeepStrictEqual } from 'node:util';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { advised, remedy } from '../../../src-shared/remedies.ts';
import type { Note } from '../../../src-shared/report.ts';
import { type Column, tableRef } from '../../../src-shared/schema.ts';
import { counted, shown } from '../../../src-shared/wording.ts';
import type { OlderRows } from '../ledger.ts';
import { behind, cursorOf } from '../plan/cursor.ts';
import { keyOf } from '../plan/key.ts';
import { windowOf } from '../plan/modes.ts';
import { type Planning, type TablePlan, loadedColumns, noteOn } from '../plan/types.ts';
import { decodeField, rowCount } from '../rows/codec.ts';
import { summarize } from '../rows/hashes.ts';
import type { Condition, ReadRequest, RowSummary } from '../source.ts';
import { ordering } from '../values/comparable.ts';
import { parseMoment } from '../values/times.ts';
import { familyOf } from '../values/types.ts';
import { copyRange, countShared, identifyingColumns, missingFrom, readCopy } from './matching.ts';

/** From the start date, or from `from`, up to `end`. Rows without a cursor value are in every run's window instead. */
function rangeBefore(plan: TablePlan, { scope }: Planning, end: string, from?: string): Condition[] {
  const column = cursorOf(plan).from.name;
  const start = windowOf(plan, scope.values).map((condition) => ({ ...condition, orNull: undefined }));
  if (from !== undefined) start.push({ column, operator: '>=', value: from, orNull: undefined });
  return [...start, { column, operator: '<', value: end }];
}

function sourceRange(plan: TablePlan, range: Condition[]): ReadRequest {
  const columns = identifyingColumns(plan).map(({ from }) => from.name);
  return { table: tableRef(plan.source), columns, conditions: [...plan.filter, ...range] };
}

/** How many rows there are, and their least cursor value unless one of them has no certain place in the order. */
async function earliestOf(lines: AsyncIterable<string>, column: Column): Promise<{ rows: number; least?: string }> {
  const order = ordering(column.type);
  let [rows, least, isCertain]: [number, string | undefined, boolean] = [0, undefined, true];
  for await (const line of lines) {
    rows++;
    const value = decodeField(line.split('\t', 1)[0] ?? '') ?? '';
    const difference = order(value, least ?? value);
    // Only the source knows how it sorts text that is no date.
    if (difference === undefined || (column.type.kind === 'text' && !isDated(column, value))) isCertain = false;
    else if (difference <= 0) least = value;
  }
  return { rows, least: isCertain ? least : undefined };
}

/** Where the numbers have passed the watermark again, fewer rows than this may all have been edited by chance. */
const CONVINCING_ROWS = 10;

const isDated = (column: Column, value: string): boolean =>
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

/**
 * Stops a load whose source gives out its numbers again, as after TRUNCATE … RESTART IDENTITY. The new rows would
 * overwrite the copy's rows of those numbers, or pass for them.
 */
async function refuseRestart(plan: TablePlan, watermark: string, start: string, planning: Planning): Promise<void> {
  // A source with a memory, such as a feed, shows only what is new.
  if (isDated(cursorOf(plan).from, watermark) || planning.snapshot.inputs) return;
  const sign = await signOfRestart(plan, watermark, start, planning);
  if (sign === undefined) return;
  const message = advised`${sign}, so the source's numbers may have started again. Nothing was changed. Load the new rows into another table, or, if they belong in this one, ${remedy('reset the watermarks', { option: 'resetWatermarks', value: true })}.`;
  throw new DataPortalError('mismatch', message, { tables: [plan.chosen.label] });
}

/** Widens the window of an incremental load into an existing table, so that it takes in every row that the copy lacks. */
export async function checkOlderRows(plan: TablePlan, planning: Planning): Promise<Note[]> {
  const { cursor, chosen } = plan;
  if (cursor?.watermark === undefined || chosen.load.trustCursor) return [];
  const { snapshot, destination, scope, lockTimeoutMs } = planning;
  const end = behind(cursor.watermark, chosen.load.lookBack, cursor.column);
  const range = rangeBefore(plan, planning, end);
  const [source, [copyRows = 0]] = await Promise.all([
    summarize(snapshot, sourceRange(plan, range)),
    destination.countRows([copyRange(plan, range)], lockTimeoutMs),
  ]);
  const found: OlderRows = { end, source, copyRows };
  const isAsRecorded = isDeepStrictEqual(found, cursor.older);
  Object.assign(cursor, { older: found, olderHaveChanged: !isAsRecorded });
  await refuseRestart(plan, cursor.watermark, end, planning);
  if (source.rows === 0 || isAsRecorded) return [];

  const hasKey = keyOf(plan) !== undefined;
  const matching = { plan, columns: identifyingColumns(plan), range, quick: hasKey };
  const copy = copyRows > 0 ? await readCopy(matching, planning, hasKey ? copyRows : undefined) : undefined;
  const { rows, least } = copy
    ? await earliestOf(missingFrom(copy, matching, planning), cursor.column)
    : { rows: source.rows, least: undefined };
  if (rows === 0) return [];

  plan.window = windowOf(plan, scope.values, least);
  cursor.older = { ...found, copyRows: copyRows + rows };
  if (!hasKey && copy) planning.olderValues.set(chosen.label, copy);
  const reach = least === undefined ? 'the start' : shown(least);
  const message = `The copy of "${chosen.label}" lacks ${counted(rows, 'row')} behind the look-back, so this run reads from ${reach}.`;
  return [noteOn(plan, 'caution', message)];
}

/** What the next run checks its older rows against, given the watermark that this one has reached. */
export async function recordOlderRows(
  plan: TablePlan,
  watermark: string,
  planning: Planning,
): Promise<OlderRows | undefined> {
  const { cursor, chosen } = plan;
  if (!cursor || chosen.load.trustCursor) return undefined;
  const { older } = cursor;
  const end = behind(watermark, chosen.load.lookBack, cursor.column);
  if (older?.end === end) return older;
  const added = await summarize(planning.snapshot, sourceRange(plan, rangeBefore(plan, planning, end, older?.end)));
  const source: RowSummary = {
    rows: (older?.source.rows ?? 0) + added.rows,
    checksum: String(BigInt(older?.source.checksum ?? 0) + BigInt(added.checksum)),
  };
  return { end, source, copyRows: (older?.copyRows ?? 0) + added.rows };
}
