/** Work that is too large for one statement or one round trip. */
import type { Batch } from '../../../engine/source.ts';

export function inGroups<Item>(items: Item[], size: number): Item[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, at) => items.slice(at * size, (at + 1) * size));
}

/** Encodes batches, and gathers them into rounds of at least so many bytes, but for the last. */
export async function* roundsOf(
  batches: AsyncIterable<Batch> | Batch[],
  bytes: number,
  encode: (batch: Batch) => Buffer,
): AsyncGenerator<Buffer[]> {
  let [round, size] = [[] as Buffer[], 0];
  for await (const batch of batches) {
    const encoded = encode(batch);
    round.push(encoded);
    if ((size += encoded.length) < bytes) continue;
    yield round;
    [round, size] = [[], 0];
  }
  if (size > 0) yield round;
}

/** The next round is read while the server works on this one. Gives the sum of the rows that `send` reports. */
export async function sendInTurn(
  rounds: AsyncIterable<Buffer[]>,
  send: (round: Buffer[]) => Promise<number>,
): Promise<number> {
  let sending = Promise.resolve(0);
  for await (const round of rounds) {
    const before = await sending;
    sending = send(round).then((rows) => before + rows);
    sending.catch(() => undefined);
  }
  return sending;
}
