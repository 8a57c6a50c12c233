import type { Batch } from '../source.ts';

/** One connection that takes batches, and the bytes that it has taken. */
export interface Loader {
  bytes: number;
}

interface Asker {
  loader: Loader;
  answer: (next: Promise<IteratorResult<Batch>>) => void;
}

/**
 * Hands one stream's batches to several loaders, and measures how long they all wait for it. Of those that wait, the one
 * that has had the least comes first. The system buffers megabytes for each connection, so otherwise the loader that
 * started first would stay behind by those, and send them alone at the end.
 */
export class SharedBatches {
  bytes = 0;
  rows = 0;
  isStopped = false;
  private readonly askers: Asker[] = [];
  private waitedMs = 0;
  private since = 0;

  constructor(
    private readonly batches: AsyncIterator<Batch>,
    private readonly onFirst: () => void = () => undefined,
  ) {}

  get sourceMs(): number {
    return this.waitedMs + (this.askers.length > 0 ? performance.now() - this.since : 0);
  }

  async *take(loader: Loader, isEnough: () => boolean): AsyncGenerator<Batch> {
    while (!this.isStopped && !isEnough()) {
      const next = await new Promise<IteratorResult<Batch>>((answer) => {
        if (this.askers.push({ loader, answer }) === 1) void this.serve();
      });
      if (next.done) return void (this.isStopped = true);
      if (this.bytes === 0 && !this.isStopped) this.onFirst();
      this.bytes += next.value.data.length;
      this.rows += next.value.rows;
      loader.bytes += next.value.data.length;
      yield next.value;
    }
  }

  /** Ends when nobody waits. A failure of the stream goes to one of the loaders. */
  private async serve(): Promise<void> {
    const { askers } = this;
    this.since = performance.now();
    while (askers.length > 0) {
      const next = this.batches.next();
      await next.catch(() => undefined);
      askers
        .sort((a, b) => a.loader.bytes - b.loader.bytes)
        .shift()
        ?.answer(next);
    }
    this.waitedMs += performance.now() - this.since;
  }
}
