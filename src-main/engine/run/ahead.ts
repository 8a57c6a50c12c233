import type { Table } from '../../../src-shared/schema.ts';
import type { Batch } from '../source.ts';

const MOST_ROWS = 1000;
const MOST_BYTES = 1 << 20;

/** Whether waiting for the source's answer is likely to take longer than loading the table. */
export function isSmall({ estimatedRows = Infinity }: Table): boolean {
  return estimatedRows <= MOST_ROWS;
}

/**
 * Reads a small table while the destination is busy with another. It gives up on one that proves large, since a read
 * that waited for the destination would keep its connection from the table that the destination waits for.
 */
export async function readAhead(batches: AsyncIterable<Batch>): Promise<Batch[] | undefined> {
  const all: Batch[] = [];
  let bytes = 0;
  for await (const batch of batches) {
    bytes += batch.data.length;
    if (bytes > MOST_BYTES) return undefined;
    all.push(batch);
  }
  return all;
}
