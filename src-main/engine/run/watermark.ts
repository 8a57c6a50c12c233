import { type TablePlan, loadedColumns } from '../plan/types.ts';
import { decodeField, linesOf } from '../rows/codec.ts';
import type { Batch } from '../source.ts';
import { ordering } from '../values/ordering.ts';
import { addSeconds, formatMoment, now, parseMoment } from '../values/times.ts';
import { familyOf } from '../values/types.ts';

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
