import { randomUUID } from 'node:crypto';
import { type FileHandle, open, unlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DataPortalError, toFailure } from '../../../src-shared/errors.ts';
import { BATCH_BYTES, batchOf } from '../rows/codec.ts';
import type { Batch } from '../source.ts';

/** What all piles of a spool may hold in memory together, in characters. */
const MEMORY = 4 * 1024 * 1024;
/** What holding a line costs beside its text. */
const LINE_COST = 32;

interface Extent {
  position: number;
  length: number;
  rows: number;
}

/** Encoded rows, which are read back in the order in which they were added. */
export interface Pile extends AsyncIterable<Batch> {
  readonly rows: number;
  add(line: string): void;
}

interface Contents {
  lines: string[];
  extents: Extent[];
}

function* batchesOf(lines: string[]): Generator<Batch> {
  for (let start = 0, end = 0; start < lines.length; start = end) {
    for (let size = 0; end < lines.length && size < BATCH_BYTES; end++) size += (lines[end] as string).length + 1;
    yield batchOf(lines.slice(start, end));
  }
}

/** It has no name once it is open, so nobody else can read it and no crash leaves it behind. */
async function openNameless(): Promise<FileHandle> {
  const path = join(tmpdir(), `dataportal-${randomUUID()}`);
  const file = await open(path, 'wx+', 0o600);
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
    const contents: Contents = { lines: [], extents: [] };
    const pile = {
      rows: 0,
      add: (line: string): void => {
        pile.rows++;
        if (contents.lines.push(line) === 1) this.unwritten.add(contents);
        this.held += line.length + LINE_COST;
      },
      [Symbol.asyncIterator]: () => this.read(contents),
    };
    return pile;
  }

  /** Whoever adds rows waits for this after each batch of them. */
  settle(): Promise<void> {
    if (this.held <= this.memory) return this.writing;
    const taken = [...this.unwritten].map((contents) => ({
      extents: contents.extents,
      lines: contents.lines.splice(0),
    }));
    this.unwritten.clear();
    this.held = 0;
    return (this.writing = this.writing.then(() => this.write(taken)));
  }

  /** Never throws. */
  async close(): Promise<void> {
    await this.writing.catch(() => undefined);
    this.writing = Promise.reject(new DataPortalError('cancelled', 'The comparison is over.'));
    await Promise.allSettled([this.writing, this.file?.close()]);
  }

  private async write(taken: Contents[]): Promise<void> {
    try {
      const file = (this.file ??= await openNameless());
      for (const { lines, extents } of taken) {
        for (const { data, rows } of batchesOf(lines)) {
          await file.appendFile(data);
          extents.push({ position: this.size, length: data.length, rows });
          this.size += data.length;
        }
      }
    } catch (cause) {
      const message = `The rows that differ do not fit into memory, nor into the temporary folder ${tmpdir()}. Make room there, or name another in TMPDIR. ${toFailure(cause).message}`;
      throw new DataPortalError('failed', message, { cause });
    }
  }

  private async *read({ lines, extents }: Contents): AsyncGenerator<Batch> {
    const [last, written] = [[...lines], this.writing.then(() => [...extents])];
    for (const { position, length, rows } of await written) {
      const data = Buffer.allocUnsafe(length);
      await this.file?.read(data, 0, length, position);
      yield { data, rows };
    }
    yield* batchesOf(last);
  }
}
