/**
 * Moves one large table over several connections. It starts with one at each end, which is the quickest way while the
 * machine is busy. Once a core is idle or the rows crawl, the end that the rows wait for gets the connections
 * that no other table needs. A long run also ends a chunk every so often, so that a cut does not undo it.
 */
import type { LimitFunction } from 'p-limit';
import { tableKey } from '../../../src-shared/schema.ts';
import type { Destination, StageRequest, Staged } from '../destination.ts';
import { type Planning, type TablePlan, conditionsOf } from '../plan/types.ts';
import { type Checkpoints, SLOW_BYTES_PER_SECOND } from '../resume/checkpoints.ts';
import { BATCH_BYTES } from '../rows/codec.ts';
import type { SlicedRead } from '../rows/sliced-read.ts';
import type { Batch } from '../source.ts';
import { SAMPLE_MS, idleMs } from './headroom.ts';
import { type Loader, SharedBatches } from './shared-batches.ts';

const ROWS_PER_SLICE = 2500;
const [FEWEST_SLICES, MOST_SLICES] = [4, 32];
const IDLE_CORES = 0.9;
/** Each request for a slice costs the source time. Where more connections could not help, a request lasts this long. */
const LONG_READ_SECONDS = 2;
/** A table that averages less over its first second or more waits for a link, even if other programs keep the cores busy. */
const [CRAWL_BYTES_PER_SECOND, CRAWL_MS] = [5e6, 1000];
/** An end is slow if the rows wait for it this much of the time. */
const SLOW_SHARE = 0.4;

/** How many tables and slices each end moves at once. */
export interface Slots {
  reading: LimitFunction;
  writing: LimitFunction;
  /** Shared by the run's tables. While the machine is busy with quick rows: about two seconds' worth. Otherwise 0. */
  rowsAtOnce: { current: number };
}

/** The number of slices in which to read a table. Undefined for one that is read whole. */
export function sliceCount(
  plan: TablePlan,
  { snapshot, destination, transfer }: Planning,
  { rowsAtOnce }: Slots,
): number | undefined {
  const { estimatedRows: rows = 0 } = plan.source;
  const count = Math.min(Math.floor(rows / ROWS_PER_SLICE), MOST_SLICES);
  const isWanted =
    count >= FEWEST_SLICES &&
    rows > rowsAtOnce.current &&
    conditionsOf(plan).length === 0 &&
    !transfer.maxBytesPerSecond;
  const isSliceable = (): boolean =>
    snapshot.sliceable?.some((each) => tableKey(each) === tableKey(plan.source)) ?? false;
  return isWanted && destination.chunks && isSliceable() ? count : undefined;
}

/** How many of a table's `count` slices to read in one request. */
export function strideOf({ source }: TablePlan, count: number, { rowsAtOnce }: Slots): number {
  return Math.max(Math.floor((rowsAtOnce.current * count) / (source.estimatedRows || Infinity)), 1);
}

function freeOf(limit: LimitFunction): number {
  return limit.pendingCount > 0 ? 0 : limit.concurrency - limit.activeCount;
}

interface ChunkedTable extends Slots {
  destination: Destination;
  request: StageRequest;
  /** Present if further readers can join. */
  read?: SlicedRead;
  /** The rows, ready for the destination. */
  batches: AsyncIterator<Batch>;
  /** The user gave a number of streams, so they are used whether or not a core is idle. */
  isEager: boolean;
  /** Present if the chunks are to be kept, once the run is long. */
  checkpoints?: Checkpoints;
  /** The table, if it has its first rows already. */
  staged?: Staged;
}

/** Shares of the time since the last look, and the bytes and rows a second. */
interface Pace {
  idleCores: number;
  sourceShare: number;
  rate: number;
  rowRate: number;
  isCrawling: boolean;
}

function watchPace(shared: SharedBatches, see: (pace: Pace) => void): NodeJS.Timeout {
  const sample = (): Record<'at' | 'idle' | 'source' | 'bytes' | 'rows', number> => {
    return { at: performance.now(), idle: idleMs(), source: shared.sourceMs, bytes: shared.bytes, rows: shared.rows };
  };
  const first = sample();
  let last = first;
  return setInterval(() => {
    const [before, now] = [last, (last = sample())];
    const share = (what: keyof typeof now): number => (now[what] - before[what]) / (now.at - before.at);
    const ms = now.at - first.at;
    const isCrawling = ms >= CRAWL_MS && (now.bytes / ms) * 1000 < CRAWL_BYTES_PER_SECOND;
    see({
      idleCores: share('idle'),
      sourceShare: share('source'),
      rate: share('bytes') * 1000,
      rowRate: share('rows') * 1000,
      isCrawling,
    });
  }, SAMPLE_MS).unref();
}

/** Stages a table in one piece, unless more connections would speed it up or the run has become long. */
export async function stageInChunks(table: ChunkedTable): Promise<Staged> {
  const { destination, request, read, reading, writing, checkpoints } = table;
  let timer: NodeJS.Timeout | undefined;
  // The wait for the first rows says nothing of either end's pace.
  const shared = new SharedBatches(table.batches, () => (timer ??= read && watchPace(shared, widen)));
  const [loaders, failures] = [[] as Promise<void>[], [] as unknown[]];
  let [staged, isWide] = [table.staged, false];

  const chunk = (loader: Loader, isEnough = (): boolean => false): AsyncIterable<Batch> => {
    const [since, bytes] = [performance.now(), shared.bytes];
    return shared.take(
      loader,
      () => shared.bytes - bytes >= BATCH_BYTES && (isEnough() || Boolean(checkpoints?.isDue(since))),
    );
  };
  const loadChunks = async (): Promise<void> => {
    const loader = { bytes: 0 };
    try {
      while (staged && !shared.isStopped) {
        await staged.append?.(chunk(loader));
        await checkpoints?.reach(request, staged);
      }
    } catch (error) {
      shared.isStopped = true;
      failures.push(error);
    }
  };
  const addLoaders = (): void => {
    for (let free = freeOf(writing); staged && isWide && free > 0; free--) loaders.push(writing(loadChunks));
  };
  const widen = ({ idleCores, sourceShare, rate, rowRate, isCrawling }: Pace): void => {
    if (!read || shared.isStopped) return;
    const isBusy = !table.isEager && !isCrawling && idleCores < IDLE_CORES;
    table.rowsAtOnce.current = isBusy && rate >= SLOW_BYTES_PER_SECOND ? rowRate * LONG_READ_SECONDS : 0;
    if (isBusy) return;
    if (sourceShare >= SLOW_SHARE)
      for (let free = Math.min(freeOf(reading), read.remaining); free > 0; free--) void reading(() => read.addReader());
    // Between its chunks a table has readers but no loader, so another table's loader could wait for those for ever.
    const isAlone = writing.activeCount === 1 && freeOf(writing) > 0;
    // A slow destination shows only once the system's buffers hold megabytes for it, which must drain before a second
    // loader can start. So where the rows come slowly anyway, the loaders join with the readers.
    const needsLoaders = 1 - sourceShare >= SLOW_SHARE || rate < SLOW_BYTES_PER_SECOND;
    if (isWide || !isAlone || !needsLoaders) return;
    isWide = destination.chunks?.areWorthIt(request, rate) ?? false;
    addLoaders();
  };

  try {
    staged ??= await destination.stage(
      request,
      chunk({ bytes: 0 }, () => isWide),
    );
    await checkpoints?.reach(request, staged);
    if (!shared.isStopped) addLoaders();
    await loadChunks();
    await Promise.all(loaders);
    if (failures.length > 0) throw failures[0];
    return staged;
  } finally {
    shared.isStopped = true;
    clearInterval(timer);
  }
}
