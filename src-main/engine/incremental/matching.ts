/** Tells which of the source's rows an existing copy has, by hashes of some of their columns. */
import { type Side, rowSpelling } from '../compare/spelling.ts';
import type { RowSelection } from '../destination.ts';
import { cursorOf } from '../plan/cursor.ts';
import { keyOf } from '../plan/key.ts';
import { rangeInTarget } from '../plan/modes.ts';
import { Shaper } from '../plan/shaper.ts';
import { type ColumnPlan, type Planning, type TablePlan, readRequestOf, sourceNames } from '../plan/types.ts';
import { batchOf, exactLinesOf, linesOf } from '../rows/codec.ts';
import { rowHasher } from '../rows/hashes.ts';
import { RowCounts } from '../rows/row-counts.ts';
import type { Batch, Condition, ReadRequest } from '../source.ts';

/** The cursor and then the key. With the cursor among them, a change that committed late shows as well as a new row. */
export function identifyingColumns(plan: TablePlan): ColumnPlan[] {
  return [...new Set([cursorOf(plan), ...(keyOf(plan) ?? [])])];
}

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

/** Hashes one column of rows that have all of `columns`. */
export function columnHasher(columns: ColumnPlan[], column: ColumnPlan, side: Side): (batch: Batch) => Int32Array {
  const [position, hashesOf] = [columns.indexOf(column), hasherFor([column], side)];
  return (batch) => hashesOf(batchOf(exactLinesOf(batch).map((line) => line.split('\t')[position] ?? '')));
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

function sourceRequest({ plan, columns, range }: Matching, shaper: Shaper): ReadRequest {
  return { ...readRequestOf({ ...plan, window: range }, shaper.asBytes('from')), columns: sourceNames(columns) };
}

/** The source's rows, spelt for the destination's types. */
export function readSource(matching: Matching, planning: Planning): AsyncIterable<Batch> {
  const shaper = shaperFor(matching, planning);
  return shaper.shape(planning.snapshot.read(sourceRequest(matching, shaper)));
}

export function readCopyRows(matching: Matching, planning: Planning): AsyncIterable<Batch> {
  const { plan, columns, range } = matching;
  const names = columns.map(({ to }) => to.name);
  return planning.destination.readRows(copyRange(plan, range), names, shaperFor(matching, planning).asBytes('to'));
}

export async function readCopy(matching: Matching, planning: Planning, expectedRows?: number): Promise<RowCounts> {
  const [counts, hashesOf] = [new RowCounts(expectedRows), hasherFor(matching.columns, 'destination', matching.quick)];
  for await (const batch of readCopyRows(matching, planning)) counts.add(hashesOf(batch));
  return counts;
}

/** Takes each of the source's rows out of `copy`. Yields those that were not in it, as the source spells them. */
export async function* missingFrom(copy: RowCounts, matching: Matching, planning: Planning): AsyncGenerator<string> {
  const shaper = shaperFor(matching, planning);
  const hashesOf = hasherFor(matching.columns, 'source', matching.quick);
  for await (const batch of planning.snapshot.read(sourceRequest(matching, shaper))) {
    const hashes = hashesOf(shaper.shapeBatch(batch));
    let lines: string[] | undefined;
    for (let row = 0; row < batch.rows; row++)
      if (!copy.take(hashes, row)) yield (lines ??= linesOf(batch))[row] as string;
  }
}

/** How many rows each end has, and how many of them both have. */
export async function countShared(
  matching: Matching,
  planning: Planning,
): Promise<Record<'source' | 'copy' | 'shared', number>> {
  const [held, hashesOf] = [await readCopy(matching, planning), hasherFor(matching.columns, 'source')];
  const counts = { source: 0, copy: held.remaining, shared: 0 };
  for await (const batch of readSource(matching, planning)) {
    const hashes = hashesOf(batch);
    counts.source += batch.rows;
    for (let row = 0; row < batch.rows; row++) if (held.take(hashes, row)) counts.shared++;
  }
  return counts;
}
