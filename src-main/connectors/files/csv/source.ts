import { readdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Source } from '../../../engine/source.ts';
import { atPath, pin, type PinnedFile } from '../../kit/tabular/files.ts';
import type { Grid } from '../../kit/tabular/grid.ts';
import { gridSource } from '../../kit/tabular/source.ts';
import { Folder } from './folder.ts';
import { csvGrid } from './grid.ts';
import type { Settings } from './index.ts';
import { isIntact, writtenGrid } from './writing.ts';

async function filesIn(folder: string): Promise<PinnedFile[]> {
  const names = (await atPath(folder, readdir(folder))).filter((name) => /^[^.].*\.[ct]sv(\.gz)?$/i.test(name));
  return Promise.all(names.sort().map((name) => pin(join(folder, name))));
}

/** One file, or a folder with one file for each table. */
export async function openSource(path: string, settings: Settings, signal: AbortSignal): Promise<Source> {
  const chosen = await pin(path);
  const grids = new Map<string, Grid>();
  const isFolder = chosen.stats.isDirectory();
  const record = new Folder(isFolder ? path : dirname(path)).record();
  for (const file of isFolder ? await filesIn(path) : [chosen]) {
    const table = file.name.replace(/(?<=.)(\.(csv|tsv|tab|psv|txt))?(\.gz)?$/i, '').normalize();
    const other = grids.get(table)?.label;
    if (other) throw new DataPortalError('usage', `${other} and ${file.name} would both be the table "${table}".`);
    // A file that DataPortal wrote, and nobody has changed since, needs no guessing.
    const written = record?.files.find(({ name }) => name === file.name && file.stats.mtimeMs <= record.at);
    const isAsWritten = written && (await isIntact({ ...written, path: file.path }));
    grids.set(table, isAsWritten ? writtenGrid(file, written, signal) : csvGrid(file, settings, signal));
  }
  return gridSource(path, grids, settings);
}
