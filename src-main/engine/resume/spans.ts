/**
 * Finds the parts of a far table that were staged before. Rows that are missing would make nearly every bucket of a
 * comparison differ, so they are told apart first, by their positions in the source's order. Only the cost depends on
 * how well this guesses: the rows within the spans are compared, and all others are read.
 */
import { randomInt } from 'node:crypto';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { placesAmong } from '../compare/buckets.ts';
import { type Digesting, FEWEST_ROWS_PER_SAMPLE, MOST_SPANS, type RowDigests, type Span } from '../compare/digests.ts';
import type { Pair } from '../compare/narrow.ts';
import { formsOf } from '../compare/spelling.ts';
import { SlicedRead } from '../rows/sliced-read.ts';

/** Each part makes the far end scan its table, so fewer rows than this come over one connection. */
const ROWS_FOR_STREAMS = 100_000;

/** A far table in two halves. */
export interface Divided {
  /** Of the rows that seem to be staged. */
  digests: RowDigests;
  /** The other rows, in parts that can be read side by side. */
  rest?: SlicedRead;
}

/** The spans whose samples at both ends are staged, and those between them. The last sample is of the last row. */
export function spansOf(isStaged: boolean[], step: number, rows: number): { kept: Span[]; rest: Span[] } {
  const [kept, rest]: [Span[], Span[]] = [[], []];
  for (let at = 0, start = 0; start < rows; at++, start += step) {
    const spans = isStaged[at] && isStaged[at + 1] && kept.length < MOST_SPANS - 1 ? kept : rest;
    const [last, end] = [spans.at(-1), Math.min(start + step, rows)];
    if (last?.[1] === start) last[1] = end;
    else spans.push([start, end]);
  }
  return { kept, rest };
}

/** Cuts spans into at most `count` lists with as many rows each. */
export function evenParts(spans: Span[], count: number): Span[][] {
  const size = Math.ceil(rowsIn(spans) / count);
  const parts: Span[][] = [];
  let done = 0;
  for (const [start, end] of spans) {
    for (let at = start; at < end;) {
      const rows = Math.min(end - at, size - (done % size));
      (parts[Math.floor(done / size)] ??= []).push([at, at + rows]);
      [at, done] = [at + rows, done + rows];
    }
  }
  return parts;
}

function rowsIn(spans: Span[]): number {
  return spans.reduce((sum, [start, end]) => sum + end - start, 0);
}

export async function divide(pair: Required<Pair>, far: RowDigests, streams: number): Promise<Divided> {
  const { request, matching, readCopy, estimatedRows } = pair;
  const digesting: Digesting = { forms: formsOf(matching), key: matching.key, bits: 0, seed: randomInt(2 ** 32) };
  // Closer samples cost more bytes themselves, and save rows at each end of a span.
  const step = Math.max(Math.ceil(Math.sqrt(estimatedRows) / 4), FEWEST_ROWS_PER_SAMPLE);
  const sample = await far.sample(request, digesting, step);
  if (sample.words.length !== Math.ceil(sample.rows / step) + 1)
    throw new DataPortalError('failed', 'The source gives another sample than the one asked for.');
  const found = await placesAmong(readCopy(), digesting, new Set(sample.words));
  const isStaged = Array.from(sample.words, (place) => found.has(place));
  const { kept, rest } = spansOf(isStaged, step, sample.rows);
  if (rest.length === 0) return { digests: far };
  const parts = evenParts(rest, rowsIn(rest) < ROWS_FOR_STREAMS ? 1 : streams);
  return {
    digests: {
      ...far,
      digest: (read, whole, buckets) => far.digest(read, { ...whole, spans: kept }, buckets),
      read: (read, whole, buckets) => far.read(read, { ...whole, spans: kept }, buckets),
    },
    rest: new SlicedRead(
      ({ index }) => far.read(request, { ...digesting, spans: parts[index] }, { bits: 0, numbers: [0] }),
      parts.length,
    ),
  };
}
