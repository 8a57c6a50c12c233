import { Readable } from 'node:stream';
import type { Batch, Slice } from '../source.ts';

/** Reads a table slice by slice. With one reader the rows keep their order, and more can join at any time. */
export class SlicedRead {
  private readonly output = new Readable({
    objectMode: true,
    highWaterMark: 1,
    read: () => this.wake(),
    destroy: (error, done) => (this.wake(), done(error)),
  });
  private readonly waiting: (() => void)[] = [];
  private readonly readers = new Set<Promise<void>>();
  private started = 0;
  private isOpen = false;

  constructor(
    private readonly read: (slice: Slice) => AsyncIterable<Batch>,
    private readonly count: number,
    /** How many slices to ask for at once, at present. */
    private readonly stride = (): number => 1,
  ) {}

  /** The slices that no reader has begun. There are none to take before `batches` has started, which ends the readers. */
  get remaining(): number {
    return this.output.destroyed || !this.isOpen ? 0 : this.count - this.started;
  }

  /** Starts the first reader. It ends once every reader has let go of its connection. */
  async *batches(): AsyncGenerator<Batch> {
    this.isOpen = true;
    try {
      void this.addReader();
      yield* this.output;
    } finally {
      this.output.destroy();
      await Promise.all(this.readers);
    }
  }

  /** Resolves when no slice is left for this reader. Its failure is that of `batches`. */
  addReader(): Promise<void> {
    if (this.remaining === 0) return Promise.resolve();
    const reader: Promise<void> = this.readSlices()
      .catch((error: unknown) => void this.output.destroy(error as Error))
      .then(() => {
        this.readers.delete(reader);
        if (this.readers.size === 0 && !this.output.destroyed) this.output.push(null);
      });
    this.readers.add(reader);
    return reader;
  }

  private async readSlices(): Promise<void> {
    const { output, count } = this;
    while (this.remaining > 0) {
      const index = this.started;
      this.started += Math.min(this.readers.size > 1 ? 1 : this.stride(), this.remaining);
      for await (const batch of this.read({ index, count, last: this.started - 1 })) {
        if (!output.destroyed && !output.push(batch)) await new Promise<void>((resolve) => this.waiting.push(resolve));
        if (output.destroyed) return;
      }
    }
  }

  private wake(): void {
    for (const resolve of this.waiting.splice(0)) resolve();
  }
}
