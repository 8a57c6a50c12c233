/** The one comparison of a source's table with its copy, for `sync`, `upsert` and `verify`. */
import type { Batch, Snapshot } from '../source.ts';
import { type Compared, findDifferences } from './differences.ts';
import { type Pair, narrowDown } from './narrow.ts';
import { mayRound } from './spelling.ts';
import type { Surroundings } from './unmatched.ts';

export interface Comparing extends Pair, Surroundings {
  snapshot: Pick<Snapshot, 'read' | 'digests'>;
  /** Spells the source's rows for the destination. */
  shaper: { readonly reinterprets: boolean; shapeBatch(batch: Batch): Batch };

  /** Sees each batch that comes from the source. */
  see?: (batch: Batch) => void;
}

/** Digests are of the source's own values, so they say nothing of values that are given another meaning on the way. */
function suitsDigests({ matching: { columns, mayBeRounded }, shaper }: Comparing): boolean {
  return !shaper.reinterprets && !(mayBeRounded && columns.some(mayRound));
}

export async function compareWithCopy(comparing: Comparing): Promise<Compared> {
  const { matching, snapshot, request, shaper, readCopy, see } = comparing;
  async function* shaped(batches: AsyncIterable<Batch>): AsyncGenerator<Batch> {
    for await (const batch of batches) {
      see?.(batch);
      yield shaper.shapeBatch(batch);
    }
  }
  const far = suitsDigests(comparing) ? snapshot.digests : undefined;
  if (!far)
    return findDifferences(matching, { source: shaped(snapshot.read(request)), destination: readCopy() }, comparing);
  const { rows, batches } = await narrowDown(comparing, far);
  if (!batches) return { rows, isComplete: true };
  const { isComplete } = await findDifferences(matching, { ...batches, source: shaped(batches.source) }, comparing);
  return { rows, isComplete };
}
