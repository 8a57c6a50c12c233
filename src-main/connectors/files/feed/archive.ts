import { lstat, mkdir, rename, rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { toFailure } from '../../../../src-shared/errors.ts';
import { atPath, type PinnedFile, sameVersion } from '../../kit/tabular/files.ts';
import type { FeedSettings } from './fields.ts';
import { hashOf, taggedName } from './folder.ts';
import type { Log } from './log.ts';
import type { Memory } from './memory.ts';

const DAY_MS = 86_400_000;

/** A file in the drop folder, with its content's hash. `name` is its own, without a tag. */
export interface KnownFile extends PinnedFile {
  hash: string;
  id: string;
}

export function archiveFolder({ folder }: FeedSettings): string {
  return join(folder, 'archive');
}

/** Notes that a file goes into the archive now. One of which rows were skipped is never purged. */
export function noteArchiving(memory: Memory, { name, hash, id }: KnownFile): void {
  if (!memory.kept.has(id)) memory.archives.set(taggedName(name, hash), { hash, at: Date.now() });
}

/** Moves a loaded file, unless a new one has taken its place. */
export async function archive(file: KnownFile, settings: FeedSettings, log: Log): Promise<void> {
  const now = await lstat(file.path).catch(() => undefined);
  if (!now || !sameVersion(now, file.stats)) return;
  const folder = archiveFolder(settings);
  const target = join(folder, taggedName(file.name, file.hash));
  await atPath(folder, mkdir(folder, { recursive: true }));
  await atPath(file.path, rename(file.path, target));
  log('debug', `Archived ${file.name} as ${target}.`);
}

/** Deletes the archived files whose time is up, and only those whose content is still what was loaded. */
export async function purge(memory: Memory, settings: FeedSettings, log: Log, signal: AbortSignal): Promise<void> {
  const days = Number(settings.archiveDays);
  for (const [name, { hash, at }] of memory.archives) {
    if (days === 0 || Date.now() - at < days * DAY_MS) continue;
    const path = join(archiveFolder(settings), basename(name));
    try {
      const stats = await lstat(path).catch(() => undefined);
      if (stats?.isFile() && (await hashOf({ path, name, stats }, signal)) === hash) {
        await atPath(path, rm(path));
        log('info', `Deleted ${name} from the archive after ${days} days.`);
      }
      memory.archives.delete(name);
    } catch (error) {
      signal.throwIfAborted();
      log('warning', `${name} stays in the archive. ${toFailure(error).message}`);
    }
  }
}
