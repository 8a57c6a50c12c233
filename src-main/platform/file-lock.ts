import { appendFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { sqliteDriver } from './sqlite-driver.ts';

export interface FileLock {
  release(): void;
}

/**
 * Keeps out other processes, and other threads of this one. Undefined while one of them has the lock.
 * Node has no file locks, and SQLite's end with their process.
 */
export function lockFile(path: string): FileLock | undefined {
  const lock = new (sqliteDriver())(path, { timeout: 0 });
  try {
    lock.exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE');
    return { release: () => void lock.close() };
  } catch (error) {
    lock.close();
    if ((error as { code?: string }).code === 'SQLITE_BUSY') return undefined;
    throw error;
  }
}

/** Keeps this process's runs apart, on whichever thread they are. `name` is part of a file's name. */
export function lockInProcess(name: string): FileLock | undefined {
  const path = join(tmpdir(), `dataportal-${process.pid}-${name}.lock`);
  const fileNow = (): bigint | undefined => statSync(path, { bigint: true, throwIfNoEntry: false })?.ino;
  appendFileSync(path, '', { mode: 0o600 });
  const [before, lock] = [fileNow(), lockFile(path)];
  // Its last holder may have deleted the file meanwhile, and then the lock keeps nobody out.
  if (!lock || before === undefined || fileNow() !== before) return void lock?.release();
  return {
    release() {
      // Windows deletes no file that is open, so there it stays.
      if (process.platform !== 'win32') rmSync(path, { force: true });
      lock.release();
    },
  };
}
