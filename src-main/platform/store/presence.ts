import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { sqliteDriver } from '../sqlite-driver.ts';

export type ProcessKind = 'service' | 'command';

export interface Announcement {
  id: string;
  release(): Promise<void>;
}

/** Knows which of the processes that take runs are alive. */
export interface Presence {
  announce(kind: ProcessKind): Promise<Announcement>;
  /** Their ids. */
  living(): Promise<string[]>;
  /** How long a process must stay absent before it counts as dead. */
  graceMs: number;
}

export const newProcessId = (kind: ProcessKind): string => `${kind}-${randomUUID()}`;
export const isService = (id: string): boolean => id.startsWith('service' satisfies ProcessKind);

const folderOf = (home: string): string => join(home, 'processes');

function announce(home: string, kind: ProcessKind): Announcement {
  mkdirSync(folderOf(home), { recursive: true, mode: 0o700 });
  for (;;) {
    const id = newProcessId(kind);
    const file = join(folderOf(home), id);
    const lock = new (sqliteDriver())(file);
    const release = (): void => {
      lock.close();
      rmSync(file, { force: true });
    };
    lock.exec('pragma journal_mode = memory; begin exclusive');
    // Until it was locked, another process could take the file for a dead one's and remove it.
    if (existsSync(file)) return { id, release: () => Promise.resolve(release()) };
    release();
  }
}

/** Removes the file of a process that has ended. */
function isAlive(file: string): boolean {
  let probe;
  try {
    probe = new (sqliteDriver())(file, { fileMustExist: true, timeout: 0 });
    // A shared lock, so that two probes never take each other for the owner.
    probe.exec('begin; select 1 from sqlite_master');
    rmSync(file, { force: true });
    return false;
  } catch (error) {
    return (error as { code?: string }).code === 'SQLITE_BUSY';
  } finally {
    probe?.close();
  }
}

/** The ids of the processes that use this folder now. It creates nothing, and loads no driver where there are none. */
function livingProcesses(home: string): string[] {
  const folder = folderOf(home);
  return existsSync(folder) ? readdirSync(folder).filter((id) => isAlive(join(folder, id))) : [];
}

export function serviceIsRunning(home: string): boolean {
  return livingProcesses(home).some(isService);
}

/**
 * Each process holds a lock on a file of its own. The system frees the lock when the process ends, however it ends,
 * so neither a reused process id nor a machine that slept misleads the others. Node has no file locks, so the file is
 * an empty SQLite database.
 */
export function filePresence(home: string): Presence {
  return {
    announce: (kind) => Promise.resolve(announce(home, kind)),
    living: () => Promise.resolve(livingProcesses(home)),
    graceMs: 0,
  };
}
