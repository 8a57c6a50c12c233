import { rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { isMainThread } from 'node:worker_threads';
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

const madeByMainThread = new Set<string>();

/** Keeps this process's runs apart, on whichever thread they are. `name` is part of a file's name. */
export function lockInProcess(name: string): FileLock | undefined {
  const path = join(tmpdir(), `dataportal-${process.pid}-${name}.lock`);
  // A lock's file can go only once nobody could be about to take it.
  if (isMainThread && madeByMainThread.size === 0)
    process.once('exit', () => madeByMainThread.forEach((each) => rmSync(each, { force: true })));
  if (isMainThread) madeByMainThread.add(path);
  return lockFile(path);
}
