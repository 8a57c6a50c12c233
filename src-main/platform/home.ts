import { chmodSync, mkdirSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import envPaths from 'env-paths';

/** The folder that holds this installation's state. */
export function homeFolder(): string {
  const chosen = process.env.DATAPORTAL_HOME;
  return chosen ? resolve(chosen) : envPaths('dataportal', { suffix: '' }).data;
}

export const storeFile = (home: string): string => join(home, 'dataportal.db');

/** Creates the folder if need be, and makes it its owner's alone. */
export function prepareHome(home: string): void {
  mkdirSync(home, { recursive: true, mode: 0o700 });
  const { mode, uid } = statSync(home);
  // A sticky folder, such as the system's temporary one, is meant to be shared.
  if (uid === process.getuid?.() && (mode & 0o1000) === 0) chmodSync(home, 0o700);
}
