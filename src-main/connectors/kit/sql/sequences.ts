/** A sequence that numbers a column's rows must not hand out a value that has just been loaded, whoever owns it. */
import { type TableRef, tableKey } from '../../../../src-shared/schema.ts';
import type { StageRequest } from '../../../engine/destination.ts';
import type { Dialect } from './dialect.ts';
import { groupBy } from './group.ts';
import { mergeParts } from './merging.ts';
import type { Load } from './triggers.ts';

export interface FeedingSequence {
  table: TableRef;
  column: string;
  /** Its name in SQL. */
  name: string;
  next: bigint;
  step: bigint;
  /** The last value that it can give. */
  end?: bigint;
  /** The column's value as a number, in SQL, if the column is of another type. */
  numberSql?: string;
}

/** A sequence is to stand as if `last` were the last value that it gave. */
export interface SequenceMove<Sequence> {
  sequence: Sequence;
  last: bigint;
}

/** The last of a sequence's values that does not lie beyond `loaded`. Undefined if it has passed that already. */
export function lastToSkip(
  { next, step, end }: Pick<FeedingSequence, 'next' | 'step' | 'end'>,
  loaded: bigint,
): bigint | undefined {
  const farthest = end !== undefined && (loaded - end) * step > 0n ? end : loaded;
  return (farthest - next) * step < 0n ? undefined : next + ((farthest - next) / step) * step;
}

/**
 * The farthest value, in the direction of `step`, that a column's counter must not hand out: the farthest that was
 * staged, or the last that the source's counter has given.
 */
export function farthestLoaded(
  { merge }: StageRequest,
  column: string,
  step: bigint,
  staged: unknown,
): bigint | undefined {
  const digits = /^-?\d+/.exec(String(staged))?.[0];
  const next = merge?.counters?.find((counter) => counter.column === column)?.next;
  const [loaded, given] = [digits && BigInt(digits), next && BigInt(next) - (step > 0n ? 1n : -1n)];
  if (typeof loaded !== 'bigint') return typeof given === 'bigint' ? given : undefined;
  return typeof given === 'bigint' && (given - loaded) * step > 0n ? given : loaded;
}

/** Finds the sequences that are behind the staged rows. `firstRow` runs a query. */
export async function sequenceMoves<Sequence extends FeedingSequence>(
  dialect: Dialect,
  loads: Pick<Load, 'request' | 'staging'>[],
  sequences: Sequence[],
  firstRow: (sql: string) => Promise<unknown[] | undefined>,
): Promise<SequenceMove<Sequence>[]> {
  const sequencesOf = groupBy(sequences, ({ table }) => tableKey(table));
  const moves = new Map<string, SequenceMove<Sequence>>();
  for (const { request, staging } of loads) {
    const feeds = ({ column, numberSql }: Sequence): boolean =>
      request.columns.includes(column) &&
      (numberSql !== undefined ||
        request.table.columns.some(({ name, type }) => name === column && ['integer', 'decimal'].includes(type.kind)));
    const own = sequencesOf(tableKey(request.table)).filter(feeds);
    if (own.length === 0) continue;
    const list = own.map(
      ({ column, step, numberSql = dialect.name(column) }) => `${step > 0n ? 'max' : 'min'}(${numberSql})`,
    );
    const row = await firstRow(`SELECT ${list.join(', ')} FROM ${mergeParts(dialect, request, staging).written}`);
    for (const [at, sequence] of own.entries()) {
      const loaded = farthestLoaded(request, sequence.column, sequence.step, row?.[at]);
      const last = loaded === undefined ? undefined : lastToSkip(sequence, loaded);
      const earlier = moves.get(sequence.name)?.last;
      if (last !== undefined && (earlier === undefined || (last - earlier) * sequence.step > 0n))
        moves.set(sequence.name, { sequence, last });
    }
  }
  return [...moves.values()];
}
