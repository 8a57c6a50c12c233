import { randomUUID } from 'node:crypto';
import { type FileHandle, open, unlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DataPortalError, toFailure } from '../../../src-shared/errors.ts';
import { BATCH_BYTES } from '../rows/codec.ts';
import type { Batch } from '../source.ts';

/** What all piles of a spool may hold in memory together, in bytes. */
const MEMORY = 8 * 1024 * 1024;
const FIRST_BYTES = 256;

/** Encoded rows, which are read back in the order in which they were added. */
export interface Pile extends AsyncIterable<Batch> {
  readonly rows: number;
  add(line: string): void;
}

interface Contents {
  /** The rows that are in memory: whole batches, and the start of the next. Bytes burden the garbage collector less than strings. */
  full: Batch[];
  open: Batch & { size: number };
  /** For each batch in the file: its position, its length and its rows. */
  extents: number[];
}

const NO_BYTES = Buffer.alloc(0);

function heldBatches({ full, open: { data, size, rows } }: Contents): Batch[] {
  return rows > 0 ? [...full, { data: data.subarray(0, size), rows }] : [...full];
}

/** It has no name once it is open, so nobody else can read it and no crash leaves it behind. */
async function openNameless(): Promise<FileHandle> {
  const path = join(tmpdir(), `dataportal-${randomUUID()}`);
  const file = await open(path, 'ax+', 0o600);
  await unlink(path);
  return file;
}

/** Holds any number of rows in bounded memory. What does not fit goes into one temporary file. */
export class Spool {
  private readonly unwritten = new Set<Contents>();
  private held = 0;
  private file?: FileHandle;
  private size = 0;
  private writing: Promise<void> = Promise.resolve();

  constructor(private readonly memory: number = MEMORY) {}

  pile(): Pile {
    const contents: Contents = { full: [], open: { data: NO_BYTES, size: 0, rows: 0 }, extents: [] };
    const pile = {
      rows: 0,
      add: (line: string): void => {
        pile.rows++;
        this.add(contents, line);
      },
      [Symbol.asyncIterator]: () => this.read(contents),
    };
    return pile;
  }

  /** Whoever adds rows waits for this after each batch of them. */
  settle(): Promise<void> {
    if (this.held <= this.memory) return this.writing;
    const parts: Buffer[] = [];
    for (const contents of this.unwritten) {
      for (const { data, rows } of heldBatches(contents)) {
        contents.extents.push(this.size, data.length, rows);
        this.size += data.length;
        parts.push(data);
      }
      [contents.full, contents.open] = [[], { data: NO_BYTES, size: 0, rows: 0 }];
    }
    this.unwritten.clear();
    this.held = 0;
    return (this.writing = this.writing.then(() => this.write(parts)));
  }

  /** Never throws. */
  async close(): Promise<void> {
    await this.writing.catch(() => undefined);
    this.writing = Promise.reject(new DataPortalError('cancelled', 'The comparison is over.'));
    await Promise.allSettled([this.writing, this.file?.close()]);
  }

  private add(contents: Contents, line: string): void {
    if (contents.open.size >= BATCH_BYTES)
      [contents.full, contents.open] = [heldBatches(contents), { data: NO_BYTES, size: 0, rows: 0 }];
    const batch = contents.open;
    const needed = batch.size + Buffer.byteLength(line) + 1;
    if (needed > batch.data.length) {
      const grown = Buffer.allocUnsafeSlow(Math.max(needed, batch.data.length * 2, FIRST_BYTES));
      batch.data.copy(grown, 0, 0, batch.size);
      this.held += grown.length - batch.data.length;
      this.unwritten.add(contents);
      batch.data = grown;
    }
    batch.data.write(line, batch.size);
    batch.data[needed - 1] = 10;
    batch.size = needed;
    batch.rows++;
  }

  private async write(parts: Buffer[]): Promise<void> {
    try {
      const file = (this.file ??= await openNameless());
      const { bytesWritten } = await file.writev(parts);
      if (bytesWritten < parts.reduce((sum, { length }) => sum + length, 0)) throw new Error('The disk is full.');
    } catch (cause) {
      const message = `The rows that differ do not fit into memory, nor into the temporary folder ${tmpdir()}. Make room there, or name another in TMPDIR. ${toFailure(cause).message}`;
      throw new DataPortalError('failed', message, { cause });
    }
  }

  private async *read(contents: Contents): AsyncGenerator<Batch> {
    const [extents, held] = [[...contents.extents], heldBatches(contents)];
    await this.writing;
    for (let at = 0; at < extents.length; at += 3) {
      const [position, length, rows] = extents.slice(at, at + 3) as [number, number, number];
      const data = Buffer.allocUnsafe(length);
      await this.file?.read(data, 0, length, position);
      yield { data, rows };
    }
    yield* held;
  }
}
