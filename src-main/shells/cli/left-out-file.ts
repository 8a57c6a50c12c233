/** The file that `--save-left-out` names. */
import { accessSync, constants, existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { DataPortalError, toFailure } from '../../../src-shared/errors.ts';
import { LEFT_OUT_HEADING, type LeftOut, leftOutFile } from '../../../src-shared/left-out.ts';

/** No list of what was left out is larger, so a larger file is not read to see whether it is one. */
const MOST_BYTES = 100_000_000;

function isReplaceable(path: string): boolean {
  const stats = statSync(path);
  if (!stats.isFile() || stats.size > MOST_BYTES) return false;
  return stats.size === 0 || readFileSync(path, 'latin1').startsWith(LEFT_OUT_HEADING);
}

/** Called before the run, so that a bad path changes nothing, and a slip of the hand overwrites no other file. */
export function checkLeftOutPath(path: string | undefined): void {
  if (path === undefined) return;
  if (existsSync(path) && !isReplaceable(path))
    throw new DataPortalError(
      'usage',
      `${path} exists, and is no earlier list of what was left out. Give --save-left-out another path.`,
    );
  try {
    accessSync(existsSync(path) ? path : dirname(resolve(path)), constants.W_OK);
  } catch (cause) {
    throw new DataPortalError(
      'usage',
      `${path} cannot be written. Check that its folder exists, and its permissions.`,
      { cause },
    );
  }
}

export function saveLeftOut(path: string | undefined, items: LeftOut[] | undefined): void {
  if (path === undefined) return;
  try {
    writeFileSync(path, leftOutFile(items));
  } catch (cause) {
    throw new DataPortalError(
      'failed',
      `The run is complete, but ${path} cannot be written. ${toFailure(cause).message}`,
      { cause },
    );
  }
}
