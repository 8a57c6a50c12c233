/**
 * Outside WAL mode, a reader of a SQLite file keeps every writer from committing. So a file that is small or in use is
 * read from a private copy, and any other is let go as soon as a writer turns up.
 */
import { mkdtempSync, realpathSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import type { Database } from 'better-sqlite3';
import { DataPortalError } from '../../../../src-shared/errors.ts';

const SMALL_BYTES = 16 * 2 ** 20;
/** Longer than the engine waits before it starts over, so a file that was let go for a writer is copied next time. */
const IN_USE_MS = 10_000;
const WATCH_MS = 20;
const PAGES_PER_STEP = 4000;

/** A writer starts its journal with its first change, before it needs the readers gone. */
function journalState(path: string): string {
  const stats = statSync(`${path}-journal`, { throwIfNoEntry: false });
  return stats?.size ? `${stats.size} ${stats.mtimeMs}` : '';
}

export function blocksWriters(db: Database): boolean {
  return db.pragma('journal_mode', { simple: true }) !== 'wal';
}

/** A preview or a plan, as `isBrief`, is over sooner than a large file is copied. */
export function isWorthCopying({ name }: Database, isBrief = false): boolean {
  const { size, mtimeMs } = statSync(name);
  const isInUse = Date.now() - mtimeMs < IN_USE_MS || journalState(realpathSync(name)) !== '';
  return size <= SMALL_BYTES || (isInUse && !isBrief);
}

/** Calls back once, when another program begins to write to the file. */
export function watchForWriter({ name }: Database, signal: AbortSignal, onWriter: (why: Error) => void): void {
  const path = realpathSync(name);
  const before = journalState(path);
  const timer = setInterval(() => {
    if (journalState(path) === before) return;
    clearInterval(timer);
    onWriter(
      new DataPortalError('interrupted', `Another program began to write to ${name}, so the read gave way to it.`),
    );
  }, WATCH_MS).unref();
  signal.addEventListener('abort', () => clearInterval(timer));
}

/** SQLite takes the missing end of a last page for zeros. */
export function refuseCutShort(db: Database): void {
  const [pages = 0, pageBytes = 1] = ['page_count', 'page_size'].map((name) =>
    Number(db.pragma(name, { simple: true })),
  );
  const isCut = (size: number): boolean => size % pageBytes !== 0 && size < pages * pageBytes;
  // In WAL mode, another program may be half way through adding a page.
  const { size } = statSync(db.name);
  if (!isCut(size) || statSync(db.name).size !== size) return;
  const message = `The file ${db.name} is damaged: it is cut short, at ${size} of ${pages * pageBytes} bytes.`;
  throw new DataPortalError('failed', message);
}

/** A copy of a database, in a folder that only this user can open. */
export class PrivateCopy {
  readonly path: string;
  private readonly folder = mkdtempSync(join(tmpdir(), 'dataportal-'));

  constructor(private readonly original: Database) {
    this.path = join(this.folder, basename(original.name));
  }

  /** The original must be in a transaction, so that no writer makes the copy start over. */
  async fill(signal: AbortSignal): Promise<void> {
    await this.original.backup(this.path, { progress: () => (signal.throwIfAborted(), PAGES_PER_STEP) });
  }

  /** A connection that is open can still read it. Windows removes no open file, so there this works only afterwards. */
  remove(): void {
    try {
      rmSync(this.folder, { recursive: true, force: true });
    } catch {
      // Closing the source tries again.
    }
  }
}
