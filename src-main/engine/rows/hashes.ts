/** Quick hashes of encoded rows. They tell rows apart, and are no defence against someone who crafts a collision. */
import type { LogicalType } from '../../../src-shared/schema.ts';
import type { Batch, ReadRequest, RowSummary, Snapshot } from '../source.ts';
import { familyOf } from '../values/types.ts';

/** Each row's hash is this many 32-bit words. */
export const HASH_WORDS = 3;

const [TAB, NEWLINE, PLUS, POINT, ZERO, NINE] = [9, 10, 43, 46, 48, 57];

/** Where a number or a time ends, without an offset of +00 and without the zeros that end its fraction. */
export function significantEnd(data: Buffer, start: number, end: number): number {
  if (end - start > 19 && data[end - 3] === PLUS && data[end - 2] === ZERO && data[end - 1] === ZERO) end -= 3;
  let point = end - 1;
  while (point > start && (data[point] as number) >= ZERO && (data[point] as number) <= NINE) point--;
  if (end === start || data[point] !== POINT) return end;
  while (data[end - 1] === ZERO) end--;
  return end - 1 === point ? point : end;
}

/** Hashes each row of a batch whose columns have these types. Zeros at the end of a fraction make no difference. */
export function rowHasher(types: LogicalType[]): (batch: Batch) => Int32Array {
  const trimmed = Uint8Array.from(types, (type) => Number(['number', 'moment', 'time'].includes(familyOf(type))));
  return ({ data, rows }) => {
    const hashes = new Int32Array(rows * HASH_WORDS);
    let [a, b, c, out] = [1, 2, 3, 0];
    for (let at = 0, column = 0; at < data.length;) {
      let end = at;
      while (end < data.length && data[end] !== TAB && data[end] !== NEWLINE) end++;
      const stop = trimmed[column] ? significantEnd(data, at, end) : end;
      for (; at <= stop; at++) {
        const byte = at < stop ? (data[at] as number) : TAB;
        a = Math.imul(a ^ byte ^ (a >>> 15), 0x9e3779b1);
        b = Math.imul(b ^ byte ^ (b >>> 13), 0x85ebca6b);
        c = Math.imul(c ^ byte ^ (c >>> 16), 0xc2b2ae35);
      }
      at = end + 1;
      column++;
      if (data[end] === TAB) continue;
      hashes[out++] = Math.imul(a ^ (a >>> 16), b | 1);
      hashes[out++] = Math.imul(b ^ (b >>> 16), c | 1);
      hashes[out++] = Math.imul(c ^ (c >>> 16), a | 1);
      [a, b, c, column] = [1, 2, 3, 0];
    }
    return hashes;
  };
}

export async function summarizeBatches(batches: AsyncIterable<Batch>, types: LogicalType[]): Promise<RowSummary> {
  const hashesOf = rowHasher(types);
  let [rows, checksum] = [0, 0n];
  for await (const batch of batches) {
    const hashes = hashesOf(batch);
    for (let word = 0; word < HASH_WORDS; word++) {
      let sum = 0;
      for (let at = word; at < hashes.length; at += HASH_WORDS) sum += hashes[at] as number;
      checksum += BigInt(sum) << BigInt(64 * word);
    }
    rows += batch.rows;
  }
  return { rows, checksum: String(checksum) };
}

/** Summarizes some of a source's rows: on its server where it can, and otherwise by reading them. */
export function summarize(snapshot: Snapshot, request: ReadRequest): Promise<RowSummary> {
  return snapshot.summarize?.(request) ?? summarizeBatches(snapshot.read(request), []);
}
