/** How buckets and their digests travel. */
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { z } from 'zod';
import { type BucketDigests, type Buckets, MOST_BITS } from '../../../engine/compare/digests.ts';

/** `set` has a bit for each bucket of that depth, lowest bit first, and is deflated. */
export const packedBucketsSchema = z.strictObject({ bits: z.int().min(0).max(MOST_BITS), set: z.base64().max(50_000) });
type PackedBuckets = z.infer<typeof packedBucketsSchema>;

/** `words` are 32 bits each, lowest byte first. */
export const packedDigestsSchema = z.object({ rows: z.int().nonnegative(), words: z.string() });
type PackedDigests = z.infer<typeof packedDigestsSchema>;

const bytesFor = (bits: number): number => Math.ceil(2 ** bits / 8);

export function packBuckets({ bits, numbers }: Buckets): PackedBuckets {
  const set = Buffer.alloc(bytesFor(bits));
  for (const number of numbers) (set[number >> 3] as number) |= 1 << (number & 7);
  return { bits, set: deflateRawSync(set).toString('base64') };
}

export function unpackBuckets({ bits, set: packed }: PackedBuckets): Buckets {
  const set = inflateRawSync(Buffer.from(packed, 'base64'), { maxOutputLength: bytesFor(bits) });
  const numbers: number[] = [];
  for (let number = 0; number < 2 ** bits; number++)
    if ((set[number >> 3] as number) & (1 << (number & 7))) numbers.push(number);
  return { bits, numbers };
}

export function packDigests({ rows, words }: BucketDigests): PackedDigests {
  const bytes = Buffer.alloc(words.length * 4);
  words.forEach((word, at) => bytes.writeInt32LE(word, at * 4));
  return { rows, words: bytes.toString('base64') };
}

export function unpackDigests({ rows, words }: PackedDigests): BucketDigests {
  const bytes = Buffer.from(words, 'base64');
  return { rows, words: Int32Array.from({ length: bytes.length >> 2 }, (_, at) => bytes.readInt32LE(at * 4)) };
}
