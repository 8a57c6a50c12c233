import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isRunning } from '../../platform/processes.ts';

const fileIn = (home: string): string => join(home, 'window-link');

/** Leaves this process's link where only the folder's owner can read it. */
export function saveLink(home: string, url: string): void {
  writeFileSync(fileIn(home), `${process.pid} ${url}`, { mode: 0o600 });
}

export function removeLink(home: string): void {
  rmSync(fileIn(home), { force: true });
}

/** Undefined unless its service still runs: one that was killed has left its file behind. */
export function savedLink(home: string): string | undefined {
  const [pid, url] = existsSync(fileIn(home)) ? readFileSync(fileIn(home), 'utf8').split(' ') : [];
  return url && isRunning(Number(pid)) ? url : undefined;
}
