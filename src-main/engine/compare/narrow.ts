/** Finds the buckets in which a far source and its copy differ, from the largest buckets down. */
import { randomInt } from 'node:crypto';
import type { Batch, ReadRequest } from '../source.ts';
import { digestsOf } from './buckets.ts';
import { type Buckets, DIGEST_WORDS, type Digesting, MOST_BITS, type RowDigests } from './digests.ts';
import { type Matching, type Side, formsOf } from './spelling.ts';

/** Each round splits a bucket that differs into 2² smaller ones. */
const BITS_PER_ROUND = 2;
/** Sending so few rows costs no more than splitting their bucket. */
const FEW_ROWS = 16;

/** A source's table and its copy. */
export interface Pair {
  matching: Matching;
  request: ReadRequest;
  readCopy: () => AsyncIterable<Batch>;
  estimatedRows?: number;
}

export interface Narrowed {
  rows: Record<Side, number>;
  /** The rows of the buckets that differ, as each end spells them. Absent if the two ends are the same. */
  batches?: Record<Side, AsyncIterable<Batch>>;
}

/** The difference between the two ends' digests of some buckets, by bucket. Those that agree are left out. */
type Gaps = Map<number, Int32Array>;

export async function narrowDown(
  { matching, request, readCopy, estimatedRows }: Pair,
  far: RowDigests,
): Promise<Narrowed> {
  const bits = Math.min(Math.ceil(Math.log2(Math.max(estimatedRows || Infinity, 1024))), MOST_BITS);
  const digesting: Digesting = { forms: formsOf(matching), key: matching.key, bits, seed: randomInt(2 ** 32) };
  const near = digestsOf(readCopy);
  const rows = { source: 0, destination: 0 };

  async function gapsAmong(buckets: Buckets): Promise<Gaps> {
    const [ours, theirs] = await Promise.all([
      far.digest(request, digesting, buckets),
      near.digest(request, digesting, buckets),
    ]);
    [rows.source, rows.destination] = [ours.rows, theirs.rows];
    const words = ours.words.map((word, at) => word - (theirs.words[at] as number));
    const gaps = buckets.numbers.map(
      (number, at) => [number, words.subarray(at * DIGEST_WORDS, (at + 1) * DIGEST_WORDS)] as const,
    );
    return new Map(gaps.filter(([, gap]) => gap.some(Boolean)));
  }

  /** The last part of each bucket is not asked for: its gap is what the other parts leave of the whole. */
  async function split(gaps: Gaps, depth: number, more: number): Promise<Gaps> {
    const last = 2 ** more - 1;
    const partsOf = (number: number): number[] => Array.from({ length: last }, (_, part) => (number << more) + part);
    const asked = await gapsAmong({ bits: depth + more, numbers: [...gaps.keys()].flatMap(partsOf) });
    const found: Gaps = new Map();
    for (const [number, whole] of gaps) {
      let rest = whole;
      for (const part of partsOf(number)) {
        const gap = asked.get(part);
        if (!gap) continue;
        found.set(part, gap);
        rest = rest.map((word, at) => word - (gap[at] as number));
      }
      if (rest.some(Boolean)) found.set((number << more) + last, rest);
    }
    return found;
  }

  let [gaps, depth] = [await gapsAmong({ bits: 0, numbers: [0] }), 0];
  if (gaps.size === 0) return { rows };
  while (depth < bits && rows.source / 2 ** depth > FEW_ROWS) {
    const more = Math.min(BITS_PER_ROUND, bits - depth);
    gaps = await split(gaps, depth, more);
    depth += more;
  }
  const buckets = { bits: depth, numbers: [...gaps.keys()] };
  return {
    rows,
    batches: { source: far.read(request, digesting, buckets), destination: near.read(request, digesting, buckets) },
  };
}
