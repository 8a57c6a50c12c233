import type { ReadRequest, RowSummary, Snapshot } from '../source.ts';
import { summarizeBatches } from './hashes.ts';

/** Summarizes some of a source's rows: on its server where it can, and otherwise by reading them. */
export function summarize(snapshot: Snapshot, request: ReadRequest): Promise<RowSummary> {
  return snapshot.summarize?.(request) ?? summarizeBatches(snapshot.read(request), []);
}
