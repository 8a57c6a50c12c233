// The worker thread for long SQLite calls, which would block their caller's.
import { randomUUID } from 'node:crypto';
import { renameSync, rmSync } from 'node:fs';
import { constants, getPriority, setPriority } from 'node:os';
import { setImmediate } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { Batch } from '../../../engine/source.ts';
import { sqliteDriver } from '../../../platform/sqlite-driver.ts';
import { type TaskContext, serveTasks } from '../../../platform/threads.ts';
import { doubleQuoted } from '../../kit/sql/dialect.ts';
import { guarded, openDatabase } from './connection.ts';
import type { SideFile } from './side-file.ts';
import { type Sweep, work } from './sweep.ts';
import type { WrittenTable } from './writer.ts';

/** Replaces the file `to` with a copy of these tables of `from`, in one step. */
function publish({ from, to, tables }: { from: string; to: string; tables: string[] }): void {
  const draft = `${to}.${randomUUID()}`;
  const source = openDatabase(from, { readonly: true, timeout: 60_000 });
  try {
    // Unlike a copy of the file, this leaves out free pages, which still hold what was once dropped.
    source.prepare('VACUUM INTO ?').run(draft);
    const copy = openDatabase(draft, {});
    try {
      const all = copy.prepare<[], string>(
        "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*'",
      );
      const drops = all
        .pluck()
        .all()
        .filter((name) => !tables.includes(name))
        .map((name) => `DROP TABLE ${doubleQuoted(name)};`);
      // The commit also makes the whole file durable.
      copy.exec(`PRAGMA foreign_keys = OFF; PRAGMA secure_delete = ON; BEGIN; ${drops.join('')} COMMIT`);
    } finally {
      copy.close();
    }
    renameSync(draft, to);
  } finally {
    source.close();
    rmSync(draft, { force: true });
  }
}

function sweep({ path, sweep }: { path: string; sweep: Sweep }): Promise<void> {
  const db = new (sqliteDriver())(path, { readonly: true, timeout: 0 });
  return work(db, sweep).finally(() => db.close());
}

/** Runs queries that each give a number. Its one event says that the file is open. */
async function count(
  { path, queries }: { path: string; queries: string[] },
  { emit, signal }: TaskContext<void>,
): Promise<number[]> {
  const db = openDatabase(path, { readonly: true, timeout: 0 });
  try {
    db.exec('BEGIN; SELECT 1 FROM sqlite_schema LIMIT 1');
    void emit();
    const counts: number[] = [];
    for (const sql of queries) {
      await setImmediate(undefined, { signal });
      counts.push(db.prepare(sql).pluck().get() as number);
    }
    return counts;
  } finally {
    db.close();
  }
}

/**
 * The file's own writer has the most to do, so it should not wait for a core because of this thread. Only on Linux
 * does a thread have a priority apart from its process.
 */
function yieldToOthers(): void {
  if (process.platform !== 'linux') return;
  try {
    setPriority(Math.min(getPriority() + 5, constants.priority.PRIORITY_LOW));
  } catch {
    // A sandbox may forbid it.
  }
}

const files = new Map<string, SideFile>();
const inOrder = pLimit(1);

const withSideFile = <Result>(path: string, work: (file: SideFile) => Result): Promise<Result> =>
  inOrder(() => guarded(path, () => work(files.get(path) as SideFile)));

/** They are sent without waiting for each other, and run in that order. */
const sideTasks = {
  openSide: ({ path, side }: { path: string; side: WrittenTable }): Promise<void> =>
    inOrder(async () => {
      if (files.size === 0) yieldToOthers();
      const { SideFile: Opened } = await import('./side-file.ts');
      files.set(path, await guarded(path, () => new Opened(path, side)));
    }),
  writeSide: ({ path, ...batch }: Batch & { path: string }): Promise<void> =>
    withSideFile(path, (file) => file.write(batch)),
  finishSide: (path: string): Promise<string[]> => withSideFile(path, (file) => file.finish()),
  closeSide: (path: string): Promise<void> => inOrder(() => void files.get(path)?.db.close()),
};

const tasks = { publish, sweep, count, ...sideTasks };

export type SqliteTasks = typeof tasks;

serveTasks(tasks);
