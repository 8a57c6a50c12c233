// The files that a source's path stands for.
import { readdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { atPath, pin, type PinnedFile } from '../tabular/files.ts';
import { fileColumn, type FileTable } from '../tabular/source.ts';
import { Folder } from './folder.ts';
import type { FileFormat, Layout } from './format.ts';
import { isAsWritten } from './records.ts';

/** The schemes of folders, by their files' endings. */
const SCHEMES = {
  csv: /\.[ct]sv(\.gz)?$/i,
  parquet: /\.parquet$/i,
  jsonl: /\.(jsonl|ndjson)(\.gz)?$/i,
  json: /\.json(\.gz)?$/i,
};

export interface SourceFile {
  file: PinnedFile;
  /** How DataPortal wrote the file, if it did and nobody has changed it since. Such a file needs no guessing. */
  layout(): Promise<Layout | undefined>;
}

interface Reading extends Pick<FileFormat, 'label' | 'endings' | 'header'> {
  /** Chooses among a folder's files. Default: `endings`. */
  inFolder?: RegExp;
  /** Whether a folder within the folder is a table too. */
  isTable?: (folder: string) => Promise<boolean>;
}

async function filesIn(folder: string, reading: Reading): Promise<PinnedFile[]> {
  const { label, endings, inFolder = endings, isTable } = reading;
  const entries = await atPath(folder, readdir(folder, { withFileTypes: true }));
  const [all, names] = [entries.map(({ name }) => name), [] as string[]];
  for (const entry of entries.filter(({ name }) => !name.startsWith('.'))) {
    const isChosen = entry.isDirectory() ? await isTable?.(join(folder, entry.name)) : inFolder.test(entry.name);
    if (isChosen) names.push(entry.name);
  }
  const [other] = Object.entries(SCHEMES).find(([, pattern]) => all.some((name) => pattern.test(name))) ?? [];
  if (names.length === 0 && other)
    throw new DataPortalError(
      'not-found',
      `${folder} has no ${label} files. To read its others, write ${other}://${folder}.`,
    );
  return Promise.all(names.sort().map((name) => pin(join(folder, name))));
}

/** By table: one file, or those of a folder. */
export async function sourceFiles(path: string, reading: Reading): Promise<Map<string, SourceFile>> {
  const chosen = await pin(path);
  const isFolder = chosen.stats.isDirectory();
  const known = new Folder(isFolder ? path : dirname(path)).record();
  const tables = new Map<string, SourceFile>();
  for (const file of isFolder ? await filesIn(path, reading) : [chosen]) {
    const table = (file.name.replace(reading.endings, '') || file.name).normalize();
    const other = tables.get(table)?.file.name;
    if (other) throw new DataPortalError('usage', `${other} and ${file.name} would both be the table "${table}".`);
    const record = known?.files.find(
      ({ name, seal }) => name === file.name && (seal ?? file.stats.mtimeMs <= known.at),
    );
    const layout = async (): Promise<Layout | undefined> =>
      record && (await isAsWritten(file, record, reading)) ? record : undefined;
    tables.set(table, { file, layout });
  }
  return tables;
}

/** A table as DataPortal wrote it, with the types that it had. */
export function writtenTable({ columns }: Layout, read: FileTable['read']): FileTable {
  return { columns: columns.map((column) => fileColumn(column, !column.required)), notes: [], read };
}
