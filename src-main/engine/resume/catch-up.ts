/** Brings the rows that an earlier attempt staged up to this attempt's snapshot. */
import { DataPortalError } from '../../../src-shared/errors.ts';
import { compareWithCopy } from '../compare/compare.ts';
import type { Matching } from '../compare/spelling.ts';
import type { Pile } from '../compare/spool.ts';
import type { StageRequest, Staged } from '../destination.ts';
import { naturalKeyOf } from '../plan/key.ts';
import type { Shaper } from '../plan/shaper.ts';
import { type Running, type TablePlan, loadedColumns, readRequestOf } from '../plan/types.ts';
import { plainColumn } from '../planner/existing.ts';
import { exactLinesOf, linesOf } from '../rows/codec.ts';
import type { Batch } from '../source.ts';
import { verifyStaged } from '../verify/staged.ts';
import type { KeptStaging } from './contract.ts';
import { type Divided, divide } from './spans.ts';

/** Outdated rows without a key are held in memory, up to this many characters. */
const MOST_OUTDATED = 32 * 1024 * 1024;

export interface Restored {
  plan: TablePlan;
  request: StageRequest;
  staging: KeptStaging;
  staged: Staged;
  shaper: Shaper;
  /** Sees each batch that comes from the source. */
  see: (batch: Batch) => void;
}

/** Staging that has only rows of the snapshot, and the rows that it lacks. */
export interface CaughtUp {
  staged: Staged;
  /** Those that the comparison has read, spelt for the destination. */
  changed: Pile;
  /** Those that are still to be read. */
  rest: Divided['rest'];
}

function failure(message: string): DataPortalError {
  return new DataPortalError('mismatch', message);
}

/** No statement can name a row that has no key, so the others are staged anew. */
async function stageWithout(outdated: Pile, { plan, request, staged }: Restored, running: Running): Promise<Staged> {
  const counts = new Map<string, number>();
  let size = 0;
  for await (const batch of outdated) {
    if ((size += batch.data.length) > MOST_OUTDATED) throw failure('Too many of them have changed.');
    for (const line of linesOf(batch)) counts.set(line, (counts.get(line) ?? 0) + 1);
  }
  const others = running.spool.pile();
  for await (const batch of staged.read(request.columns)) {
    for (const line of exactLinesOf(batch)) {
      const count = counts.get(line);
      if (count) counts.set(line, count - 1);
      else others.add(line);
    }
    await running.spool.settle();
  }
  const anew = await running.destination.stage(request, others);
  await verifyStaged(plan, request, { source: others, destination: anew.read(request.columns) }, running);
  return anew;
}

export async function catchUp(restored: Restored, running: Running): Promise<CaughtUp> {
  const { plan, request, staging, shaper, see } = restored;
  const { snapshot, sameVendor, spool, signal } = running;
  const columns = loadedColumns(plan);
  const keyColumns = naturalKeyOf({ ...plan, columns }) ?? [];
  const key = keyColumns.map((column) => columns.indexOf(column));
  const matching: Matching = { columns, key, isStrict: sameVendor };
  const pair = {
    matching,
    request: readRequestOf(plan, shaper.asBytes('from')),
    readCopy: () => restored.staged.read(request.columns),
    estimatedRows: Math.max(restored.staged.rows, plan.source.estimatedRows ?? 0),
  };
  const far = shaper.reinterprets ? undefined : snapshot.digests;
  const { digests, rest }: Partial<Divided> = far ? await divide(pair, far, snapshot.streams) : {};
  const [outdated, changed] = [spool.pile(), spool.pile()];
  const { rows } = await compareWithCopy({
    ...{ ...pair, shaper, see, spool, signal },
    snapshot: { digests, read: (whole) => snapshot.read(whole) },
    report(ours, theirs) {
      if (ours !== undefined) changed.add(ours);
      if (theirs === undefined) return;
      const fields = theirs.split('\t');
      outdated.add(key.length > 0 ? key.map((at) => fields[at]).join('\t') : theirs);
    },
  });

  let { staged } = restored;
  if (outdated.rows > 0 && key.length === 0) staged = await stageWithout(outdated, restored, running);
  else if (outdated.rows > 0) {
    const keys = keyColumns.map(({ to }) => plainColumn(to));
    await staging.remove(request, keys, outdated);
  }
  // A key that the destination compares loosely may have taken further rows with it.
  if (staged.rows !== rows.source - changed.rows) throw failure('Their key does not tell them apart.');
  return { staged, changed, rest };
}
