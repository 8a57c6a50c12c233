/**
 * For a source without a snapshot. Once all reads are over, each is made again. If each gives the rows that it gave
 * before, the tables held those rows together at the moment between the two rounds.
 */
import { tableLabel } from '../../../../src-shared/schema.ts';
import { HASH_WORDS, rowHasher } from '../../../engine/rows/hashes.ts';
import type { Batch, ReadRequest, Snapshot } from '../../../engine/source.ts';
import { type WithoutSnapshot, changedWhileRead, readAsItCame } from './without-snapshot.ts';

const hashesOf = rowHasher([]);

/** A server may give the same rows in another order, so their hashes are summed. */
function addRows(digest: Int32Array, batch: Batch): void {
  hashesOf(batch).forEach((word, at) => ((digest[at % HASH_WORDS] as number) += word));
}

/**
 * Has a snapshot's reads made a second time, unless the user chose to take the rows as they come. `reason` says why
 * the server gives no consistent view, and `remedies` what would.
 */
export function withoutLocks(
  snapshot: Snapshot,
  choice: WithoutSnapshot | undefined,
  reason: string,
  remedies: string[] = [],
): Snapshot {
  if (choice === 'read') return { ...snapshot, notes: [readAsItCame(reason), ...snapshot.notes] };
  const reads = new Map<string, { request: ReadRequest; digests: Set<string> }>();
  async function* read(request: ReadRequest): AsyncGenerator<Batch> {
    const digest = new Int32Array(HASH_WORDS);
    for await (const batch of snapshot.read(request)) {
      addRows(digest, batch);
      yield batch;
    }
    // Which rows a limit lets through is the server's choice.
    if (request.limit !== undefined) return;
    const key = JSON.stringify(request);
    reads.set(key, { request, digests: new Set(reads.get(key)?.digests).add(String(digest)) });
  }
  async function confirm(): Promise<void> {
    const changed = new Set<string>();
    for (const { request, digests } of reads.values()) {
      const digest = new Int32Array(HASH_WORDS);
      for await (const batch of snapshot.read(request)) addRows(digest, batch);
      if (digests.add(String(digest)).size > 1) changed.add(tableLabel(request.table));
    }
    if (changed.size > 0) throw changedWhileRead([...changed], reason, remedies);
  }
  // A summary from the server would escape the check.
  return { ...snapshot, summarize: undefined, read, confirm };
}
