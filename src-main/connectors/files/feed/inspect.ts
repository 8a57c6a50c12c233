// Looks at a feed's files without loading, moving or keeping any.
import { existsSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DataPortalError, isKind } from '../../../../src-shared/errors.ts';
import type { Discovery, FeedColumn, Fitting } from '../../../../src-shared/feeds.ts';
import type { PinnedFile } from '../../kit/tabular/files.ts';
import { archiveFolder } from './archive.ts';
import { DISCOVERY_FILES, discover } from './discovery.ts';
import { download } from './fetch/downloads.ts';
import { fit } from './fit.ts';
import { filesIn } from './folder.ts';
import type { Feed } from './intake.ts';
import { layoutOf } from './layout.ts';

/** The files that wait in the drop folder, oldest first. A feed that fetches may have no folder yet. */
export async function waitingFiles({ settings, remote }: Feed): Promise<PinnedFile[]> {
  return remote && !existsSync(settings.folder) ? [] : filesIn(settings.folder, settings.pattern);
}

/** Lends the newest files: those that wait, else fresh downloads, else those in the archive. */
async function withSamples<T>(feed: Feed, use: (files: PinnedFile[]) => Promise<T>): Promise<T> {
  const { settings, remote } = feed;
  const waiting = await waitingFiles(feed);
  if (waiting.length > 0) return use(waiting.slice(-DISCOVERY_FILES));
  if (!remote) {
    const archive = archiveFolder(settings);
    return use(existsSync(archive) ? (await filesIn(archive, settings.pattern)).slice(-DISCOVERY_FILES) : []);
  }
  const folder = await mkdtemp(join(tmpdir(), 'dataportal-feed-'));
  try {
    const newest = { ...remote, list: async () => (await remote.list()).slice(-DISCOVERY_FILES) };
    const downloads = await Promise.all(await download(feed, newest, folder));
    const files = downloads.flatMap(({ file }) => file ?? []);
    const problems = downloads.flatMap(({ problem }) => problem ?? []);
    if (files.length > 0) return await use(files);
    throw new DataPortalError('not-found', problems.join(' ') || `${remote.label} has no file for this feed.`);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

export function discoverFeed(feed: Feed): Promise<Discovery> {
  return withSamples(feed, (files) => discover(files, feed.settings, feed.signal));
}

/** Tries a schema on the newest files. */
export function checkFeed(feed: Feed, columns: FeedColumn[]): Promise<Fitting> {
  const { fields } = layoutOf(columns, feed.settings);
  return withSamples(feed, async (files) => {
    const fitting: Fitting = { fit: [], refused: [] };
    for (const file of files) {
      try {
        await fit(file, fields, feed.settings, feed.signal);
        fitting.fit.push(file.name);
      } catch (error) {
        if (!isKind(error, 'value', 'mismatch', 'interrupted', 'privilege')) throw error;
        fitting.refused.push(error.message);
      }
    }
    return fitting;
  });
}
