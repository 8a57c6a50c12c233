import { randomUUID } from 'node:crypto';
import { readdir, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { isRunning } from '../../platform/processes.ts';

const PREFIX = 'dataportal-agent-';

/** Where a job's extracted files would go. The name says which process they belong to. */
export const jobFolder = (): string => join(tmpdir(), `${PREFIX}${process.pid}-${randomUUID()}`);

/** What cannot be removed now is tried again at the next start. */
export const removeFolder = (folder: string): Promise<void> =>
  rm(folder, { recursive: true, force: true }).catch(() => undefined);

/** Clears away the rows that an agent left on disk when it was killed. Call it before the first job. */
export async function removeAbandonedFolders(): Promise<void> {
  for (const name of await readdir(tmpdir()).catch(() => [])) {
    const pid = new RegExp(`^${PREFIX}(\\d+)-[\\da-f-]{36}$`).exec(name)?.[1];
    if (pid !== undefined && !isRunning(Number(pid))) await removeFolder(join(tmpdir(), name));
  }
}
