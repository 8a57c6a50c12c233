/** Tells which of the source's rows an existing copy has, by hashes of some of their columns. */
import { tableRef } from '../../../src-shared/schema.ts';
import { type Side, rowSpelling } from '../compare/spelling.ts';
import type { RowSelection } from '../destination.ts';
import { rangeInTarget } from '../plan/modes.ts';
import type { Planning } from '../plan/plan.ts';
import type { ColumnPlan, TablePlan } from '../plan/types.ts';
import { batchOf, exactLinesOf, linesOf } from '../rows/codec.ts';
import { rowHasher } from '../rows/hashes.ts';
import { Shaper } from '../rows/shaper.ts';
import type { Batch, Condition } from '../source.ts';
import { RowCounts } from './row-counts.ts';

/** The copy's rows that lie in a range of the source's cursor. */
export function copyRange(plan: TablePlan, range: Condition[]): RowSelection {
  // Where the values sort otherwise in the copy, all its rows stand in for the range.
  return { table: plan.target, conditions: rangeInTarget(plan, range) ?? [] };
}

/**
 * Hashes rows that are spelt for the destination's types. Giving equal values one spelling is slow, so `quick` skips it
 * for the types that vendors mostly spell alike. A row may then be taken for missing though the copy has it.
 */
export function hasherFor(columns: ColumnPlan[], side: Side, quick = false): (batch: Batch) => Int32Array {
  const hashesOf = rowHasher(columns.map(({ to }) => to.type));
  const isSpeltAlike = ({ from, to }: ColumnPlan): boolean =>
    [from.type, to.type].every((type) =>
      type.kind === 'text' ? !type.padded : ['integer', 'decimal', 'date', 'timestamp', 'instant'].includes(type.kind),
    );
  if (quick && columns.every(isSpeltAlike)) return hashesOf;
  const spell = rowSpelling(columns, side);
  return (batch) => hashesOf(batchOf(exactLinesOf(batch).map(spell)));
}

export interface Matching {
  plan: TablePlan;
  /** What identifies a row. */
  columns: ColumnPlan[];
  /** Conditions on the cursor. */
  range: Condition[];
  quick?: boolean;
}

function shaperFor({ plan, columns }: Matching, { destination }: Planning): Shaper {
  return new Shaper({ ...plan, columns }, destination.capabilities.values, 'compare');
}

export async function readCopy(matching: Matching, planning: Planning, expectedRows?: number): Promise<RowCounts> {
  const { plan, columns, range, quick } = matching;
  const [counts, hashesOf] = [new RowCounts(expectedRows), hasherFor(columns, 'destination', quick)];
  const names = columns.map(({ to }) => to.name);
  const asBytes = shaperFor(matching, planning).asBytes('to');
  for await (const batch of planning.destination.readRows(copyRange(plan, range), names, asBytes))
    counts.add(hashesOf(batch));
  return counts;
}

/** Takes each of the source's rows out of `copy`. Yields those that were not in it, as the source spells them. */
export async function* missingFrom(copy: RowCounts, matching: Matching, planning: Planning): AsyncGenerator<string> {
  const { plan, columns, range, quick } = matching;
  const shaper = shaperFor(matching, planning);
  const hashesOf = hasherFor(columns, 'source', quick);
  const names = columns.map(({ from }) => from.name);
  const conditions = [...plan.filter, ...range];
  const request = { table: tableRef(plan.source), columns: names, asBytes: shaper.asBytes('from'), conditions };
  for await (const batch of planning.snapshot.read(request)) {
    const hashes = hashesOf(shaper.shapeBatch(batch));
    let lines: string[] | undefined;
    for (let row = 0; row < batch.rows; row++)
      if (!copy.take(hashes, row)) yield (lines ??= linesOf(batch))[row] as string;
  }
}
