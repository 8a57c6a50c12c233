import { availableParallelism } from 'node:os';
import type { Database } from 'better-sqlite3';
import { ThreadPool } from '../../../platform/threads.ts';
import type { Relation } from '../../kit/sql/reading.ts';
import { fileFingerprint, openDatabase } from './connection.ts';
import { hasRowid } from './spans.ts';
import { type Slice, type Sweep, callOff, isComplete, newSweep, work } from './sweep.ts';
import type { SqliteTasks } from './worker.ts';

/** About 30 ms of work. */
const TESTS_PER_SLICE = 400_000;
const MOST_SLICES = 1000;
/** Starting a thread takes as long as two slices. */
const SLICES_PER_THREAD = 4;
const MOST_THREADS = 3;

export interface Question {
  relation: Relation;
  /** SQL conditions on its rows. */
  tests: string[];
}

function slicesOf(db: Database, { table, from }: Relation, tests: number[]): Slice[] {
  const wanted = Math.min(Math.floor(((table.estimatedRows ?? 0) * tests.length) / TESTS_PER_SLICE), MOST_SLICES);
  if (wanted < 2 || !hasRowid(table)) return [{ from, where: '1', tests }];
  const ends = `SELECT (SELECT min(_rowid_) FROM ${from}), (SELECT max(_rowid_) FROM ${from})`;
  const [first, last] = db.prepare(ends).raw().safeIntegers().get() as [bigint, bigint];
  const start = (at: number): bigint => first + ((last - first + 1n) * BigInt(at)) / BigInt(wanted);
  return Array.from({ length: wanted }, (_, at) => ({
    from,
    where: `_rowid_ BETWEEN ${start(at)} AND ${start(at + 1) - 1n}`,
    tests,
  }));
}

/**
 * Scans the tables of one snapshot, large ones on several threads. Those have connections of their own, so their
 * findings count only if the file was neither changed nor replaced from before the snapshot until they ended.
 */
export class Scanner {
  private readonly watcher: Database;
  private readonly version: unknown;

  /** To be made before the snapshot's transaction begins. */
  constructor(
    private readonly db: Database,
    private readonly fingerprint: string | undefined,
    private readonly signal: AbortSignal,
  ) {
    this.watcher = openDatabase(db.name, { readonly: !db.memory, timeout: 0 });
    this.version = this.currentVersion();
  }

  /** For each test of each question, in order, whether some row meets it. */
  async ask(questions: Question[]): Promise<boolean[]> {
    const tests: string[] = [];
    const slices = questions.flatMap(({ relation, tests: own }) =>
      slicesOf(
        this.db,
        relation,
        own.map((test) => tests.push(test) - 1),
      ),
    );
    // Only the snapshot's connection has its temporary tables.
    const isShared = ({ from, where }: Slice): boolean => where !== '1' && !from.startsWith('temp.');
    const together = newSweep(tests, slices.filter(isShared));
    const isSound = await this.share(together);
    const alone = newSweep(tests, isSound ? slices.filter((slice) => !isShared(slice)) : slices);
    if (isSound) alone.met.set(together.met);
    await work(this.db, alone, this.signal);
    return Array.from(alone.met, Boolean);
  }

  close(): void {
    this.watcher.close();
  }

  private async share(sweep: Sweep): Promise<boolean> {
    const length = Math.min(sweep.slices.length / SLICES_PER_THREAD, availableParallelism() - 1, MOST_THREADS);
    if (length < 1 || this.version === undefined) return false;
    const pool = new ThreadPool<SqliteTasks>('sqlite-worker.js');
    // A thread that fails leaves its slice undone.
    const threads = Array.from({ length }, () =>
      pool.use((thread) => thread.run('sweep', { path: this.db.name, sweep })).catch(() => undefined),
    );
    try {
      await work(this.db, sweep, this.signal);
    } finally {
      callOff(sweep);
      await Promise.all(threads);
    }
    return (
      isComplete(sweep) && this.currentVersion() === this.version && fileFingerprint(this.db.name) === this.fingerprint
    );
  }

  /** Undefined while a writer keeps new readers out. */
  private currentVersion(): unknown {
    try {
      return this.watcher.pragma('data_version', { simple: true });
    } catch {
      return undefined;
    }
  }
}
