import type { ColumnPlan } from '../plan/types.ts';
import { summarizeBatches } from '../rows/hashes.ts';
import type { Batch } from '../source.ts';
import { holds } from '../values/types.ts';

/**
 * Compares two sides byte by byte, which is many times quicker than value by value, and is enough for most copies.
 * Gives the number of rows if they are the same. Otherwise they may still be, in other spellings.
 */
export async function sameAtAGlance(
  columns: ColumnPlan[],
  ...sides: (() => AsyncIterable<Batch>)[]
): Promise<number | undefined> {
  // A float prints a number that it has rounded just as the number itself is spelt.
  if (columns.some(({ from, to }) => to.type.kind === 'float' && !holds(to.type, from.type))) return undefined;
  const types = columns.map(({ to }) => to.type);
  const [ours, theirs] = await Promise.all(sides.map((read) => summarizeBatches(read(), types)));
  return ours?.rows === theirs?.rows && ours?.checksum === theirs?.checksum ? ours?.rows : undefined;
}
