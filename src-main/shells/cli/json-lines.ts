import { closeSync, openSync, writeFileSync } from 'node:fs';
import { DataPortalError, toFailure } from '../../../src-shared/errors.ts';

const BUFFER_CHARACTERS = 1 << 16;

/** Gives `work` a function that adds a line of JSON to a new file, if one is named. It never overwrites a file. */
export async function withJsonLines<Result>(
  path: string | undefined,
  work: (write?: (value: unknown) => void) => Promise<Result>,
): Promise<Result> {
  if (path === undefined) return work();
  let file: number;
  try {
    file = openSync(path, 'wx', 0o600);
  } catch (cause) {
    const isThere = (cause as NodeJS.ErrnoException).code === 'EEXIST';
    const reason = isThere ? 'It exists already: remove it, or name another.' : toFailure(cause).message;
    throw new DataPortalError('usage', `Cannot create ${path}. ${reason}`, { cause });
  }
  let unwritten = '';
  try {
    const result = await work((value) => {
      unwritten += `${JSON.stringify(value)}\n`;
      if (unwritten.length < BUFFER_CHARACTERS) return;
      writeFileSync(file, unwritten);
      unwritten = '';
    });
    writeFileSync(file, unwritten);
    return result;
  } finally {
    closeSync(file);
  }
}
