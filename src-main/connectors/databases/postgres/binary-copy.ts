/**
 * Native batches hold the rows of a binary COPY without its header and trailer, so that several streams can be merged
 * and split. https://www.postgresql.org/docs/current/sql-copy.html#id-1.9.3.55.9.4
 */
import type { Batch } from '../../../engine/source.ts';

/** The signature, no flags and no extension. */
const HEADER = Buffer.concat([Buffer.from('PGCOPY\n\xff\r\n\0', 'latin1'), Buffer.alloc(8)]);
const TRAILER = Buffer.from([0xff, 0xff]);

export async function* unframed(batches: AsyncIterable<Batch>): AsyncGenerator<Batch> {
  let held: Batch | undefined;
  for await (const { data, rows } of batches) {
    if (held) yield held;
    held = { data: held ? data : data.subarray(HEADER.length + data.readUInt32BE(HEADER.length - 4)), rows };
  }
  if (held?.rows) yield { ...held, data: held.data.subarray(0, -TRAILER.length) };
}

export async function* framed(batches: AsyncIterable<Batch>): AsyncGenerator<Batch> {
  yield { data: HEADER, rows: 0 };
  yield* batches;
  yield { data: TRAILER, rows: 0 };
}
