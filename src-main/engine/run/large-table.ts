/**
 * Moves one large table over several connections. It starts with one at each end, which is the quickest way while the
 * machine is busy. Once a core is idle, the end that the rows wait for gets the connections that no other table needs.
 */
import type { LimitFunction } from 'p-limit';
import { tableKey } from '../../../src-shared/schema.ts';
import type { Destination, StageRequest, Staged } from '../destination.ts';
import type { Planning } from '../plan/plan.ts';
import { type TablePlan, conditionsOf } from '../plan/types.ts';
import { BATCH_BYTES } from '../rows/codec.ts';
import type { Batch } from '../source.ts';
import { SAMPLE_MS, idleMs } from './headroom.ts';
import type { SlicedRead } from './sliced-read.ts';

const ROWS_PER_SLICE = 2500;
const [FEWEST_SLICES, MOST_SLICES] = [4, 32];
const IDLE_CORES = 0.9;
/** An end is slow if the rows wait for it this much of the time. */
const SLOW_SHARE = 0.4;

/** How many tables and slices each end moves at once. */
export interface Slots {
  reading: LimitFunction;
  writing: LimitFunction;
}

/** The number of slices in which to read a table. Undefined for one that is read whole. */
export function sliceCount(plan: TablePlan, { snapshot, destination, transfer }: Planning): number | undefined {
  const count = Math.min(Math.floor((plan.source.estimatedRows ?? 0) / ROWS_PER_SLICE), MOST_SLICES);
  const isWanted = count >= FEWEST_SLICES && conditionsOf(plan).length === 0 && !transfer.maxBytesPerSecond;
  const isSliceable = (): boolean =>
    snapshot.sliceable?.some((each) => tableKey(each) === tableKey(plan.source)) ?? false;
  return isWanted && destination.chunks && isSliceable() ? count : undefined;
}

function freeOf(limit: LimitFunction): number {
  return limit.pendingCount > 0 ? 0 : limit.concurrency - limit.activeCount;
}

/** Hands one stream's batches to whichever loader asks next, and measures how long they all wait for it. */
class SharedBatches {
  bytes = 0;
  isStopped = false;
  private askers = 0;
  private waitedMs = 0;
  private since = 0;

  constructor(private readonly batches: AsyncIterator<Batch>) {}

  get sourceMs(): number {
    return this.waitedMs + (this.askers > 0 ? performance.now() - this.since : 0);
  }

  async *take(isEnough = (): boolean => false): AsyncGenerator<Batch> {
    while (!this.isStopped && !isEnough()) {
      if (this.askers++ === 0) this.since = performance.now();
      const next = await this.batches.next().finally(() => {
        if (--this.askers === 0) this.waitedMs += performance.now() - this.since;
      });
      if (next.done) return void (this.isStopped = true);
      this.bytes += next.value.data.length;
      yield next.value;
    }
  }
}

interface LargeTable extends Slots {
  destination: Destination;
  request: StageRequest;
  read: SlicedRead;
  /** The rows of `read`, ready for the destination. */
  batches: AsyncIterator<Batch>;
  /** The user gave a number of streams, so they are used whether or not a core is idle. */
  isEager: boolean;
}

export async function stageLargeTable(table: LargeTable): Promise<Staged> {
  const { destination, request, read, reading, writing } = table;
  const shared = new SharedBatches(table.batches);
  const [chunks, failures] = [[] as Promise<void>[], [] as unknown[]];
  let [staged, isWide]: [Staged | undefined, boolean] = [undefined, false];
  const loadChunk = async (): Promise<void> => {
    if (shared.isStopped) return;
    await staged?.append?.(shared.take()).catch((error: unknown) => {
      shared.isStopped = true;
      failures.push(error);
    });
  };
  const addLoaders = (): void => {
    for (let free = freeOf(writing); staged && free > 0; free--) chunks.push(writing(loadChunk));
  };

  const sample = (): Record<'at' | 'idle' | 'source' | 'bytes', number> => {
    return { at: performance.now(), idle: idleMs(), source: shared.sourceMs, bytes: shared.bytes };
  };
  let last = sample();
  const timer = setInterval(() => {
    const [before, now] = [last, (last = sample())];
    const share = (what: keyof typeof now): number => (now[what] - before[what]) / (now.at - before.at);
    if (shared.isStopped || (!table.isEager && share('idle') < IDLE_CORES)) return;
    if (share('source') >= SLOW_SHARE)
      for (let free = Math.min(freeOf(reading), read.remaining); free > 0; free--) void reading(() => read.addReader());
    // Between its chunks a table has readers but no loader, so another table's loader could wait for those for ever.
    const isAlone = writing.activeCount === 1 && freeOf(writing) > 0;
    if (isWide || !isAlone || 1 - share('source') < SLOW_SHARE || shared.bytes < BATCH_BYTES) return;
    isWide = destination.chunks?.areWorthIt(request, share('bytes') * 1000) ?? false;
  }, SAMPLE_MS).unref();

  try {
    staged = await destination.stage(
      request,
      shared.take(() => isWide),
    );
    if (!isWide) return staged;
    addLoaders();
    await Promise.all([loadChunk(), ...chunks]);
    if (failures.length > 0) throw failures[0];
    return staged;
  } finally {
    clearInterval(timer);
  }
}
