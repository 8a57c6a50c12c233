import { readFileSync, statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Database } from 'better-sqlite3';
import { lockError } from '../../kit/sql/staging.ts';
import { resultCode } from './connection.ts';

/** Only Linux says which processes have locks on a file. */
function holders(path: string): string[] {
  try {
    const inodes = [path, `${path}-shm`].map((file) =>
      String(statSync(file, { bigint: true, throwIfNoEntry: false })?.ino),
    );
    const locks = [...readFileSync('/proc/locks', 'utf8').matchAll(/(\d+) \w+:\w+:(\d+) /g)];
    const ids = new Set(
      locks.flatMap(([, id, inode = '']) => (inodes.includes(inode) && Number(id) !== process.pid ? [id] : [])),
    );
    return [...ids].map((id) => `process ${id} (${readFileSync(`/proc/${id}/comm`, 'utf8').trim()})`);
  } catch {
    return [];
  }
}

/** Runs a statement that takes a lock. It waits in short turns, between which readers and a cancellation get through. */
export async function execPatiently(db: Database, sql: string, timeoutMs: number, signal: AbortSignal): Promise<void> {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    signal.throwIfAborted();
    try {
      return void db.exec(sql);
    } catch (error) {
      if (!resultCode(error).startsWith('BUSY')) throw error;
      if (Date.now() >= deadline)
        throw lockError(timeoutMs, [holders(db.name).join(' and ') || 'another program that has the file open'], error);
      await sleep(10);
    }
  }
}
