import { availableParallelism, cpus } from 'node:os';
import pLimit from 'p-limit';
import type { Table } from '../../../src-shared/schema.ts';

const LARGE_ROWS = 50_000;
export const SAMPLE_MS = 250;
/** With less of a core than this to spare, a further table would only slow the others. */
const SPARE_CORES = 0.35;

/** The time that all cores together have been idle. */
export function idleMs(): number {
  return cpus().reduce((sum, { times }) => sum + times.idle, 0);
}

/**
 * Decides how many large tables load at once. Where the servers share a few cores with us, tables that load side by
 * side all end late, and the largest one's keys are then built alone. In turn, its keys are built while the next loads.
 * So a small machine starts with few, and takes one more whenever it has time to spare.
 */
export class Headroom {
  private readonly limit;
  private timer?: NodeJS.Timeout;

  constructor(
    cores = availableParallelism(),
    private readonly idle = idleMs,
  ) {
    this.limit = pLimit(Math.ceil(cores / 2));
  }

  admit<Result>({ estimatedRows = 0 }: Table, load: () => Promise<Result>): Promise<Result> {
    if (estimatedRows < LARGE_ROWS) return load();
    const loading = this.limit(load);
    this.watch();
    return loading;
  }

  /** Tables that wait never start. */
  clearQueue(): void {
    this.limit.clearQueue();
  }

  private watch(): void {
    const { limit } = this;
    if (this.timer || limit.pendingCount === 0) return;
    const [idle, start] = [this.idle(), performance.now()];
    this.timer = setTimeout(() => {
      this.timer = undefined;
      if (limit.pendingCount > 0 && this.idle() - idle >= SPARE_CORES * (performance.now() - start))
        limit.concurrency++;
      this.watch();
    }, SAMPLE_MS).unref();
  }
}
