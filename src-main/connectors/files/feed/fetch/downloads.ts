import { createHash, randomUUID } from 'node:crypto';
import { createWriteStream, existsSync, renameSync } from 'node:fs';
import { readdir, rm, stat, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import pLimit from 'p-limit';
import { DataPortalError, toFailure } from '../../../../../src-shared/errors.ts';
import { counted } from '../../../../../src-shared/wording.ts';
import { fileError, pin, type PinnedFile, safeName } from '../../../kit/tabular/files.ts';
import { chooses, DATA_FILE, hashOf, predatesStart, taggedName } from '../folder.ts';
import type { Feed } from '../intake.ts';
import { digest, fileId, type Memory } from '../memory.ts';
import type { Remote, RemoteFile } from './remote.ts';

const AT_ONCE = 3;
const MOST_GB = 100;
const PARTIAL = /^\.dataportal-[\da-f-]{36}\.part$/;
const ABANDONED_MS = 3_600_000;

/** One download's end. It has no `file` if the content was loaded before. */
export interface Downloaded {
  file?: PinnedFile;
  id?: string;
  version?: string;
  problem?: string;
}

/** A name by which the feed will find the file again, should this run fail. */
function localName({ name }: RemoteFile, pattern: string | undefined): string {
  const safe = safeName(name);
  return pattern !== undefined || DATA_FILE.test(safe) ? safe : `${safe}.csv`;
}

async function save(file: RemoteFile, path: string, signal: AbortSignal): Promise<{ hash: string; bytes: number }> {
  const hash = createHash('sha256');
  let bytes = 0;
  async function* watched(): AsyncGenerator<Buffer> {
    for await (const chunk of file.read()) {
      if ((bytes += chunk.length) > MOST_GB * 2 ** 30)
        throw new DataPortalError('value', `It has more than ${MOST_GB} GB.`);
      hash.update(chunk);
      yield chunk;
    }
  }
  await pipeline(watched, createWriteStream(path, { flags: 'wx', flush: true }), { signal });
  if (file.modified) await utimes(path, new Date(), new Date(file.modified));
  return { hash: hash.digest('hex'), bytes };
}

/** A download has a hidden name until it is whole, and never replaces a file. */
async function fetchInto(folder: string, file: RemoteFile, feed: Feed, memory?: Memory): Promise<Downloaded> {
  const { settings, log, signal } = feed;
  const partial = join(folder, `.dataportal-${randomUUID()}.part`);
  try {
    signal.throwIfAborted();
    const { hash, bytes } = await save(file, partial, signal);
    const name = localName(file, settings.pattern);
    const id = fileId(name, hash);
    if (memory?.loaded.has(id)) {
      log('debug', `${file.label} is unchanged.`);
      return { id };
    }
    let path = join(folder, name);
    if (existsSync(path) && (await hashOf(await pin(path), signal)) !== hash)
      path = join(folder, taggedName(name, hash));
    if (!existsSync(path)) renameSync(partial, path);
    log('info', `Downloaded ${file.label}: ${counted(bytes, 'byte')}.`);
    return { id, file: await pin(path) };
  } catch (error) {
    return { problem: `${file.label} was not downloaded. ${toFailure(fileError(error, folder)).message}` };
  } finally {
    await rm(partial, { force: true }).catch(() => undefined);
  }
}

async function clearAbandoned(folder: string): Promise<void> {
  for (const path of (await readdir(folder)).filter((name) => PARTIAL.test(name)).map((name) => join(folder, name))) {
    const stats = await stat(path).catch(() => undefined);
    if (stats && Date.now() - stats.mtimeMs > ABANDONED_MS) await rm(path, { force: true });
  }
}

/** Starts to download a remote's files, a few at a time. The promises are in the files' order, and never reject. */
export async function download(
  feed: Feed,
  remote: Remote,
  folder: string,
  isNew: (version: string) => boolean = () => true,
  memory?: Memory,
): Promise<Promise<Downloaded>[]> {
  const { settings, log } = feed;
  await clearAbandoned(folder);
  const limit = pLimit(AT_ONCE);
  return (await remote.list()).flatMap((file) => {
    const version = file.version && digest(`${file.label}\0${file.version}`);
    if (!chooses(settings.pattern, localName(file, settings.pattern)))
      log('warning', `${file.label} is not fetched, since its name does not match the pattern.`);
    else if (predatesStart(settings, file.modified ?? Infinity))
      log('debug', `${file.label} is older than the start date.`);
    else if (!version || isNew(version))
      return limit(async () => ({ ...(await fetchInto(folder, file, feed, memory)), version }));
    return [];
  });
}
