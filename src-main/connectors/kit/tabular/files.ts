import { hash } from 'node:crypto';
import { type Stats, existsSync, realpathSync } from 'node:fs';
import { open, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { DataPortalError } from '../../../../src-shared/errors.ts';

const CHUNK_BYTES = 256 * 1024;
/** File systems take 255, and endings are added. */
export const NAME_BYTES = 200;

/** A file as it was when it was found. Reading it throws if it has changed since. */
export interface PinnedFile {
  path: string;
  /** What messages call it. */
  name: string;
  stats: Stats;
}

const problems: Record<string, [DataPortalError['kind'], string]> = {
  ENOENT: ['not-found', 'does not exist'],
  ENOTDIR: ['not-found', 'is inside something that is not a folder'],
  EEXIST: ['failed', 'is in the way'],
  EISDIR: ['failed', 'is a folder'],
  EACCES: ['privilege', 'is not open to this user'],
  EPERM: ['privilege', 'is not open to this user'],
  EROFS: ['privilege', 'is on a read-only disk'],
  EBUSY: ['locked', 'is in use by another program'],
  ENOSPC: ['failed', 'cannot be written: the disk is full'],
};

/** Explains an error of the file system. Any other is returned as it is. */
export function fileError(error: unknown, path: string): unknown {
  const problem = problems[(error as NodeJS.ErrnoException).code ?? ''];
  return problem ? new DataPortalError(problem[0], `${path} ${problem[1]}.`, { cause: error }) : error;
}

/** Waits for work on a path, and explains its failure. */
export function atPath<T>(path: string, work: Promise<T>): Promise<T> {
  return work.catch((error: unknown) => {
    throw fileError(error, path);
  });
}

export function atPathSync<T>(path: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw fileError(error, path);
  }
}

export async function pin(path: string): Promise<PinnedFile> {
  return { path, name: basename(path), stats: await atPath(path, stat(path)) };
}

export function sameVersion(a: Stats, b: Stats): boolean {
  return a.ino === b.ino && a.size === b.size && a.mtimeMs === b.mtimeMs;
}

/** Opening a pipe would wait for its writer, and it could not be read twice. */
export function requireRegular({ path, stats }: PinnedFile): void {
  if (!stats.isFile()) throw new DataPortalError('failed', `${path} is not a regular file.`);
}

export function checkVersion({ name, stats }: PinnedFile, now: Stats): void {
  if (!sameVersion(stats, now)) throw new DataPortalError('interrupted', `${name} changed while it was being read.`);
}

export async function* chunksOf(file: PinnedFile, signal: AbortSignal): AsyncGenerator<Buffer> {
  requireRegular(file);
  const handle = await atPath(file.path, open(file.path));
  try {
    checkVersion(file, await handle.stat());
    const stream = handle.createReadStream({ highWaterMark: CHUNK_BYTES, autoClose: false });
    for await (const chunk of stream) {
      signal.throwIfAborted();
      yield chunk as Buffer;
    }
    checkVersion(file, await handle.stat());
  } finally {
    await handle.close();
  }
}

/** The same for every path that leads to one file or folder, even before that is made. */
export function fingerprintOf(path: string): string {
  const real = (each: string): string => {
    if (existsSync(each)) return realpathSync(each);
    return dirname(each) === each ? each : join(real(dirname(each)), basename(each));
  };
  return hash('sha256', `file:${real(path)}`);
}

/** One plain file name on every system: no folders, no dot in front, none of Windows's devices, not too long. */
export function safeName(name: string): string {
  const characters = Array.from(name.normalize().replace(/[\p{Cc}/\\:*?"<>|]/gu, '_')).slice(-NAME_BYTES);
  while (Buffer.byteLength(characters.join('')) > NAME_BYTES) characters.shift();
  const plain = characters.join('').replace(/^[.~ ]|[. ]$/g, '_');
  return /^(|con|prn|aux|nul|com\d|lpt\d)(\.|$)/i.test(plain) ? `_${plain}` : plain;
}
