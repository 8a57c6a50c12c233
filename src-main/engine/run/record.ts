import { recordOlderRows } from '../incremental/older-rows.ts';
import type { Watermark } from '../ledger.ts';
import type { Written } from '../plan/ownership.ts';
import { type Planning, type TablePlan, loadedColumns } from '../plan/types.ts';
import { sourceProof } from '../planner/unchanged.ts';
import { decodeField, linesOf } from '../rows/codec.ts';
import type { Batch } from '../source.ts';
import { ordering } from '../values/comparable.ts';
import { addSeconds, formatMoment, now, parseMoment } from '../values/times.ts';
import { familyOf } from '../values/types.ts';
import type { Loaded } from './loading.ts';

/**
 * Follows the greatest cursor value of an incremental load. Dates in the future do not count, since one mistyped
 * year would make later runs miss every change; such rows are simply read again.
 */
export function watchCursor(plan: TablePlan): { see(batch: Batch): void; watermark(): string | undefined } {
  let watermark = plan.cursor?.watermark;
  if (!plan.cursor) return { see: () => undefined, watermark: () => undefined };
  const { column } = plan.cursor;
  const at = loadedColumns(plan).findIndex(({ from }) => from === column);
  const order = ordering(column.type);
  const present = formatMoment(addSeconds(now(column.type.kind), 1));
  const isFuture = (value: string): boolean => {
    const moment = familyOf(column.type) !== 'number' && parseMoment(value);
    return moment ? formatMoment(moment) > present : false;
  };
  return {
    see(batch) {
      for (const line of linesOf(batch)) {
        const value = decodeField(line.split('\t', at + 1)[at] ?? '');
        if (value === null) continue;
        const difference = order(value, watermark ?? value);
        if (difference !== undefined && (difference > 0 || watermark === undefined) && !isFuture(value))
          watermark = value;
      }
    },
    watermark: () => watermark,
  };
}

async function watermarkOf(
  plan: TablePlan,
  value: string | undefined,
  planning: Planning,
): Promise<Watermark | undefined> {
  if (!plan.cursor || value === undefined) return undefined;
  const { column, basis } = plan.cursor;
  const columns = loadedColumns(plan).map(({ to }) => to.name);
  return { column: column.name, basis, value, columns, older: await recordOlderRows(plan, value, planning) };
}

/** Adds what the next run needs to know of each table: its watermark, or the proof by which it may be kept. */
export async function recordLoads(tables: TablePlan[], loaded: Loaded[], planning: Planning): Promise<Written[]> {
  const halves = tables.map((plan) => (plan.proof ? undefined : sourceProof(plan, planning)));
  const fresh = tables.filter((_, at) => halves[at]).map(({ target }) => target);
  const marks = (fresh.length > 0 ? await planning.destination.changeDetector?.marks(fresh) : undefined)?.values();
  const watermarks = await Promise.all(tables.map((plan, at) => watermarkOf(plan, loaded[at]?.watermark, planning)));
  return loaded.map(({ plan, rows }, at) => {
    const half = halves[at];
    const proof = half && { ...half, rows, destination: marks?.next().value as string };
    return { plan, watermark: watermarks[at], proof: plan.proof ?? proof };
  });
}
