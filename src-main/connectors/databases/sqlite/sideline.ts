/**
 * A file has one writer, which keeps one core busy. So while the largest table loads, another thread loads and indexes
 * a smaller one in a file of its own. Copying that over as it is stored takes a fifth of the time.
 */
import { mkdirSync, rmSync, rmdirSync, statfsSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { dirname, join } from 'node:path';
import type { Database } from 'better-sqlite3';
import { type TableRef, tableKey } from '../../../../src-shared/schema.ts';
import type { StageRequest } from '../../../engine/destination.ts';
import type { Batch } from '../../../engine/source.ts';
import { ThreadPool } from '../../../platform/threads.ts';
import { LARGE_ROWS, type StagingNames } from '../../kit/sql/staging.ts';
import { copiesAsStored } from './copy-rows.ts';
import type { SideTable } from './side-file.ts';
import type { SqliteTasks } from './worker.ts';

/** A connection can attach ten files, and can let none go within its transaction. */
const MOST_TABLES = 6;
/** The files take their room until the run ends. */
const MOST_ROWS = 5_000_000;
const ROOM_PER_ROW = 8192;
/** The batches that may wait for the thread. */
const MOST_WAITING = 16;

export class Sideline {
  private readonly pool = new ThreadPool<SqliteTasks>('sqlite-worker.js', { keep: 0, lingerMs: 100 });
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
    side: SideTable,
    batches: AsyncIterable<Batch>,
  ): Promise<{ schema: string; built: string[] }> {
    const [schema, path] = [`side${this.files.length}`, join(this.folder, this.names.next())];
    this.files.push(path);
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    try {
      const built = await this.fill(path, side, batches);
      db.prepare(`ATTACH ? AS ${schema}`).run(path);
      return { schema, built };
    } finally {
      this.remove(path);
    }
  }

  /** Windows removes no open file, so there this works only once the connection is closed. */
  clear(): void {
    for (const path of this.files) this.remove(path);
  }

  private fill(path: string, side: SideTable, batches: AsyncIterable<Batch>): Promise<string[]> {
    return this.pool.use(async (thread) => {
      const waiting: Promise<unknown>[] = [];
      const send = (task: Promise<unknown>): void => {
        // A failure counts when its turn comes.
        task.catch(() => undefined);
        waiting.push(task);
      };
      try {
        await thread.run('openSide', { path, side });
        for await (const { data, rows } of batches) {
          send(thread.run('writeSide', { data, rows }));
          if (waiting.length > MOST_WAITING) await waiting.shift();
        }
        for (const task of waiting) await task;
        return await thread.run('finishSide', undefined);
      } finally {
        await thread.run('closeSide', undefined);
      }
    });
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
