import { createHash } from 'node:crypto';
import type { Stats } from 'node:fs';
import { lstat, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { matchesWildcard } from '../../../../src-shared/wildcards.ts';
import { atPath, chunksOf, NAME_BYTES, type PinnedFile } from '../../kit/tabular/files.ts';
import type { FeedSettings } from './fields.ts';

export const DATA_FILE = /\.((csv|tsv|tab|psv|jsonl?|ndjson)(\.gz)?|xls[xm]?|parq(uet)?)$/i;
/** Hidden files, Office's lock files, and what browsers and upload tools call a file until it is whole. */
const UNFINISHED = /^(\.|~\$)|\.(part|partial|filepart|crdownload|tmp)$/i;
const HASH_TAG = /~([\da-f]{12})(?=(\.\w+)?(\.gz)?$)/i;

/** Whether a pattern chooses a file. Without one, any CSV, Excel, Parquet or JSON file is chosen. */
export function chooses(pattern: string | undefined, name: string): boolean {
  if (UNFINISHED.test(name)) return false;
  if (pattern === undefined) return DATA_FILE.test(name);
  const fold = (text: string): string => text.trim().normalize().toLowerCase();
  return pattern.split(';').some((each) => matchesWildcard(fold(each), fold(name)));
}

/** Without a date controller, the start date goes by the files' own times. */
export function predatesStart({ startDate, dateController }: FeedSettings, modified: number): boolean {
  return startDate !== undefined && dateController === undefined && modified < Date.parse(startDate);
}

/** `orders~1f3a9c04b7e2.csv`: the name under which several versions of a file lie side by side. */
export function taggedName(name: string, hash: string): string {
  const [ending = ''] = /(\.\w+)?(\.gz)?$/i.exec(name) ?? [];
  const stem = Array.from(name.slice(0, name.length - ending.length));
  while (Buffer.byteLength(stem.join('')) > NAME_BYTES) stem.pop();
  return `${stem.join('')}~${hash.slice(0, 12)}${ending}`;
}

/** Undoes `taggedName`, so that a file which is moved back from the archive is known again. */
export function ownName(name: string, hash: string): string {
  return name.replace(HASH_TAG, (tag, start: string) => (hash.startsWith(start) ? '' : tag)).normalize();
}

export function oldestFirst(a: PinnedFile, b: PinnedFile): number {
  return a.stats.mtimeMs - b.stats.mtimeMs || a.name.localeCompare(b.name, 'en', { numeric: true });
}

/** The regular files that a pattern chooses, oldest first. A link could lead to a file that its maker may not read. */
export async function filesIn(folder: string, pattern: string | undefined): Promise<PinnedFile[]> {
  const names = (await atPath(folder, readdir(folder))).filter((name) => chooses(pattern, name.replace(HASH_TAG, '')));
  const found = await Promise.all(
    names.map(async (name) => {
      const path = join(folder, name);
      const stats = await lstat(path).catch(() => undefined);
      return stats?.isFile() ? [{ path, name, stats }] : [];
    }),
  );
  return found.flat().sort(oldestFirst);
}

/** Changes whenever the file is written, also by a tool that then sets its time back. */
export function versionOf({ ino, size, mtimeMs, ctimeMs }: Stats): string {
  return `${ino}:${size}:${mtimeMs}:${ctimeMs}`;
}

export async function hashOf(file: PinnedFile, signal: AbortSignal): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of chunksOf(file, signal)) hash.update(chunk);
  return hash.digest('hex');
}
