/** For a table with a `versionColumn`: finds the rows whose key the destination has with a later date. */
import { rowSpelling } from '../compare/spelling.ts';
import { inTarget } from '../plan/modes.ts';
import { Shaper } from '../plan/shaper.ts';
import {
  type ColumnPlan,
  type Planning,
  type TablePlan,
  readRequestOf,
  sourceNames,
  targetNames,
} from '../plan/types.ts';
import { NULL_FIELD, exactLinesOf, filterRows, linesOf } from '../rows/codec.ts';
import type { Batch } from '../source.ts';
import { ordering } from '../values/comparable.ts';
import type { RowFilter } from './new-rows.ts';

/** How many of the destination's keys are held at once. The source is read once for each such share. */
const KEYS_AT_ONCE = 500_000;

export interface Outdated {
  count: number;
  filter: RowFilter;
}

/** `key\tdate` as its two parts. */
function parted(row: string): [key: string, date: string] {
  const tab = row.lastIndexOf('\t');
  return [row.slice(0, tab), row.slice(tab + 1)];
}

/** The keys and dates of the existing rows from `earliest` on, in shares. */
async function* laterRows(
  plan: TablePlan,
  planning: Planning,
  columns: ColumnPlan[],
  earliest: string,
): AsyncGenerator<Map<string, string>> {
  const conditions = inTarget(plan, [{ column: columns.at(-1)!.from.name, operator: '>=', value: earliest }]);
  const spell = rowSpelling(columns, 'destination');
  let dates = new Map<string, string>();
  for await (const batch of planning.destination.readRows({ table: plan.target, conditions }, targetNames(columns))) {
    for (const row of exactLinesOf(batch)) dates.set(...parted(spell(row)));
    if (dates.size < KEYS_AT_ONCE) continue;
    yield dates;
    dates = new Map();
  }
  if (dates.size > 0) yield dates;
}

/** Undefined if there are none. A row without a date is never outdated. */
export async function findOutdated(plan: TablePlan, planning: Planning): Promise<Outdated | undefined> {
  const { source, merge } = plan;
  const version = plan.columns.find(({ from }) => from.name === source.versionColumn);
  if (!version || !merge?.key || merge.remove || merge.add.some(({ name }) => name === version.to.name))
    return undefined;
  const key = plan.columns.filter(({ to }) => merge.key?.includes(to.name));
  if (key.includes(version)) return undefined;
  const columns = [...key, version];
  const read = (some: ColumnPlan[]): AsyncIterable<Batch> =>
    planning.snapshot.read({ ...readRequestOf(plan), columns: sourceNames(some) });

  // The dates of one column sort as their text does.
  let [earliest, rows] = [NULL_FIELD, 0];
  for await (const batch of read([version])) {
    for (const date of linesOf(batch)) if (date < earliest) earliest = date;
    rows += batch.rows;
  }
  if (earliest === NULL_FIELD) return undefined;

  const [spell, order] = [rowSpelling(columns, 'source'), ordering(version.from.type)];
  const isOutdated = new Uint8Array(rows);
  for await (const dates of laterRows(plan, planning, columns, earliest)) {
    const shaper = new Shaper({ ...plan, columns }, planning.destination.capabilities.values, 'compare');
    let at = 0;
    for await (const batch of shaper.shape(read(columns))) {
      for (const row of linesOf(batch)) {
        const [rowKey, date] = parted(spell(row));
        const existing = dates.get(rowKey);
        if (existing !== undefined && existing !== date && order(existing, date) === 1) isOutdated[at] = 1;
        at++;
      }
    }
  }
  const filter: RowFilter = (batches) => {
    let at = 0;
    return filterRows(batches, () => () => isOutdated[at++] !== 1);
  };
  const count = isOutdated.reduce((sum, flag) => sum + flag, 0);
  return count > 0 ? { count, filter } : undefined;
}
