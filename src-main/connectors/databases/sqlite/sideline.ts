/**
 * A file has one writer, which keeps one core busy. So while the largest table loads, another thread loads and indexes
 * a smaller one in a file of its own. Copying that over as it is stored takes a fifth of the time.
 */
import { mkdirSync, rmSync, rmdirSync, statfsSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { dirname, join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import type { Database } from 'better-sqlite3';
import pLimit from 'p-limit';
import { type TableRef, tableKey } from '../../../../src-shared/schema.ts';
import type { StageRequest } from '../../../engine/destination.ts';
import type { Batch } from '../../../engine/source.ts';
import { Thread } from '../../../platform/threads.ts';
import { LARGE_ROWS, type StagingNames } from '../../kit/sql/staging.ts';
import { copiesAsStored } from './copy-rows.ts';
import type { SqliteTasks } from './worker.ts';
import type { WrittenTable } from './writer.ts';

/** A connection can attach ten files, and can let none go within its transaction. */
const MOST_TABLES = 6;
/** The files take their room until the run ends. */
const MOST_ROWS = 5_000_000;
const ROOM_PER_ROW = 8192;
/** The rows that may wait for the thread. They keep it busy while the file's own writer copies a table or sorts. */
const MOST_WAITING_BYTES = 16 << 20;

/** Gives the thread all its tasks for one table. Some are still `unfinished` when this resolves. */
async function send(
  thread: Thread<SqliteTasks>,
  path: string,
  side: WrittenTable,
  batches: AsyncIterable<Batch>,
): Promise<{ built: Promise<string[]>; unfinished: Promise<unknown>[] }> {
  const unfinished: Promise<number>[] = [];
  let waitingBytes = 0;
  const track = (task: Promise<unknown>, bytes = 0): void => {
    const freed = task.then(() => bytes);
    // A failure counts when its turn comes.
    freed.catch(() => undefined);
    unfinished.push(freed);
    waitingBytes += bytes;
  };
  track(thread.run('openSide', { path, side }));
  for await (const { data, rows } of batches) {
    track(thread.run('writeSide', { path, data, rows }), data.length);
    while (waitingBytes > MOST_WAITING_BYTES) waitingBytes -= (await unfinished.shift()) ?? waitingBytes;
    // The table that the file's own writer loads also gets one batch a turn, so this one does not crowd it out.
    await setImmediate();
  }
  const built = thread.run('finishSide', path);
  track(built);
  return { built, unfinished };
}

export class Sideline {
  private thread?: Thread<SqliteTasks>;
  /** The number of tables that need the thread. */
  private loading = 0;
  /** A table's rows follow the last one's at once, so the thread has work while that one is copied. */
  private readonly sending = pLimit(1);
  private readonly accepted = new Set<string>();
  private readonly files: string[] = [];

  /** What a killed run leaves in `folder` is cleared by the next. */
  constructor(
    private readonly folder: string,
    private readonly names: StagingNames,
  ) {}

  accept(db: Database, { table, merge }: StageRequest, rows: number): boolean {
    if (merge || !copiesAsStored(table) || rows < LARGE_ROWS || rows > MOST_ROWS) return false;
    if (this.accepted.size + this.files.length >= MOST_TABLES || availableParallelism() < 2) return false;
    const { bavail, bsize } = statfsSync(dirname(this.folder));
    if (bavail * bsize < rows * ROOM_PER_ROW || db.pragma('encoding', { simple: true }) !== 'UTF-8') return false;
    this.accepted.add(tableKey(table));
    return true;
  }

  /** True once for each accepted table, so a second try at staging it goes the plain way. */
  claim(table: TableRef): boolean {
    return this.accepted.delete(tableKey(table));
  }

  /** Fills a file and attaches it to `db`. Gives its schema's name, and the names of the indexes that could be built. */
  async load(
    db: Database,
    side: WrittenTable,
    batches: AsyncIterable<Batch>,
  ): Promise<{ schema: string; built: string[] }> {
    const [schema, path] = [`side${this.files.length}`, join(this.folder, this.names.next())];
    this.files.push(path);
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    // Another table's end removes the folder if that is empty.
    writeFileSync(path, '');
    const thread = (this.thread ??= new Thread('sqlite-worker.js'));
    this.loading++;
    try {
      const { built, unfinished } = await this.sending(() => send(thread, path, side, batches));
      await Promise.all(unfinished);
      db.prepare(`ATTACH ? AS ${schema}`).run(path);
      return { schema, built: await built };
    } catch (error) {
      await thread.run('closeSide', path);
      throw error;
    } finally {
      if (--this.loading === 0) {
        this.thread = undefined;
        void thread.end();
      }
      this.remove(path);
    }
  }

  /** Windows removes no open file, so there this works only once the connection is closed. */
  clear(): void {
    for (const path of this.files) this.remove(path);
  }

  private remove(path: string): void {
    try {
      rmSync(path, { force: true });
      rmdirSync(this.folder);
    } catch {
      // The file is still open, or the folder has others.
    }
  }
}
