/**
 * An incremental load reads from its watermark, less the look-back. This makes sure that no row behind that point is
 * missing from the copy, as when a transaction commits late, a row is backdated or the copy is emptied.
 *
 * Each run records a summary of the source's older rows and the number that the copy has. While both stand, the servers
 * do the whole check. Otherwise the older rows' keys and cursor values are compared, and the load reaches further back.
 */
import { isDeepStrictEqual } from 'node:util';
import type { Note } from '../../../src-shared/report.ts';
import { type Column, tableRef } from '../../../src-shared/schema.ts';
import { counted, shown } from '../../../src-shared/wording.ts';
import type { OlderRows } from '../ledger.ts';
import { behind } from '../plan/bounds.ts';
import { cursorOf } from '../plan/cursor.ts';
import { keyOf } from '../plan/key.ts';
import { windowOf } from '../plan/modes.ts';
import { type Planning, type TablePlan, noteOn } from '../plan/types.ts';
import { decodeField } from '../rows/codec.ts';
import { summarize } from '../rows/hashes.ts';
import type { Condition, ReadRequest, RowSummary } from '../source.ts';
import { ordering } from '../values/comparable.ts';
import { copyRange, identifyingColumns, missingFrom, readCopy } from './matching.ts';
import { isDated, refuseRestart } from './restart.ts';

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
