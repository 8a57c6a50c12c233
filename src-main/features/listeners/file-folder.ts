import { lstat, mkdir, realpath } from 'node:fs/promises';
import { isAbsolute, join, relative, resolve, sep } from 'node:path';
import { DataPortalError } from '../../../src-shared/errors.ts';

/** Whether `path` is `folder` or lies below it, going by the names alone. */
export function isWithin(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return !isAbsolute(way) && way.split(sep)[0] !== '..';
}

/** Characters and names that mean something else on Windows, such as a stream or a device. */
const UNSAFE_NAME = /[\p{Cc}<>:"|?*\\]|[. ]$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)/iu;

/**
 * The real path of the file, or folder of CSV files, that an ad-hoc request names. It lies inside `folder`, and is
 * reached through no link, symbolic or hard. The errors do not say where the folder is.
 */
export async function fileInFolder(folder: string, name: string): Promise<string> {
  const refusal = new DataPortalError(
    'usage',
    "The parameter DestDB must name a plain file inside the listener's folder for file destinations, such as copy.db.",
  );
  const wanted = resolve(folder, name);
  const parts = relative(folder, wanted).split(sep);
  if (wanted === resolve(folder) || !isWithin(folder, wanted) || parts.some((part) => UNSAFE_NAME.test(part)))
    throw refusal;

  let path = await mkdir(folder, { recursive: true, mode: 0o700 })
    .then(() => realpath(folder))
    .catch(() =>
      Promise.reject(new DataPortalError('failed', "The listener's folder for file destinations cannot be opened.")),
    );
  for (const [index, part] of parts.entries()) {
    path = join(path, part);
    const isLast = index === parts.length - 1;
    const fits = await lstat(path).then(
      (entry) => entry.isDirectory() || (isLast && entry.isFile() && entry.nlink === 1),
      (error: NodeJS.ErrnoException) => isLast && error.code === 'ENOENT',
    );
    if (!fits) throw refusal;
  }
  return path;
}
