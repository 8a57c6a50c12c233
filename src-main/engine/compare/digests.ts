/**
 * A source on another machine may digest its rows there, so that unchanged rows need not travel. Each row falls into a
 * bucket by a hash of its key, which no vendor's order of text affects. A bucket's digest is the sum of its rows' 128-bit
 * hashes. Buckets nest: at a depth of `n` bits there are 2ⁿ, and each is the sum of those within it.
 */
import { z } from 'zod';
import type { Batch, ReadRequest } from '../source.ts';

export const MOST_BITS = 18;
/** A digest is this many 32-bit words, each summed by itself. */
export const DIGEST_WORDS = 4;

/**
 * What a field loses before it is hashed: nothing; the zeros that end a fraction, and an offset of +00; the spaces at
 * its end; the difference between `t` and `1`, or `f` and `0`; a JSON document's layout.
 */
const formSchema = z.enum(['exact', 'fraction', 'padded', 'boolean', 'json']);
export type Form = z.infer<typeof formSchema>;

const bitsSchema = z.int().min(0).max(MOST_BITS);

export const FEWEST_ROWS_PER_SAMPLE = 32;
export const MOST_SPANS = 1000;
/** The positions of a first row and of the row after the last, in the order in which the source reads a table. */
const spanSchema = z.tuple([z.int().nonnegative(), z.int().nonnegative()]);
export type Span = z.infer<typeof spanSchema>;

export const digestingSchema = z.strictObject({
  /** One for each column. */
  forms: z.array(formSchema).max(5000),
  /** The places of the key's columns. Without any, the whole row chooses the bucket. */
  key: z.array(z.int().nonnegative()).max(5000),
  /** The depth of the smallest buckets. */
  bits: bitsSchema,
  /** Drawn anew for each comparison, so that no collision lasts. */
  seed: z.uint32(),
  /** Only the rows in these count. They rise, and the call fails unless the rows come in the order that `sample` saw. */
  spans: z.array(spanSchema).max(MOST_SPANS).optional(),
});
export type Digesting = z.infer<typeof digestingSchema>;

/** Some of the buckets at one depth, by their numbers in rising order. */
export interface Buckets {
  bits: number;
  numbers: number[];
}

export interface BucketDigests {
  /** Of all rows that were asked for, in whichever bucket. */
  rows: number;
  /** `DIGEST_WORDS` for each bucket. */
  words: Int32Array;
}

export interface RowDigests {
  digest(request: ReadRequest, digesting: Digesting, buckets: Buckets): Promise<BucketDigests>;
  /** One word for every `step`th row from the first on, and one for the last: the hash that chooses the row's bucket. */
  sample(request: ReadRequest, digesting: Digesting, step: number): Promise<BucketDigests>;
  /** The rows that lie in some buckets. */
  read(request: ReadRequest, digesting: Digesting, buckets: Buckets): AsyncIterable<Batch>;
}
