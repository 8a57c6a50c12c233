import { existsSync, readdirSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { pin, type PinnedFile, safeName } from '../tabular/files.ts';
import type { FileFormat } from './format.ts';
import { type FileRecord, isAsWritten } from './records.ts';

/** A table that a destination has. It has a record if its file is as DataPortal left it. */
export interface Present {
  table: string;
  file: PinnedFile;
  record?: FileRecord;
}

/** Names that differ only in letter case are one file on Windows and macOS, and one sheet in Excel. */
export const tableId = (name: string): string => name.normalize().toLowerCase();

/** Which tables and files a destination's path stands for. Beside one file, the others are not in sight. */
export class Location {
  readonly folder: string;
  readonly #format: FileFormat;
  /** The file's name, where the path is no folder. */
  readonly #only?: string;

  constructor(format: FileFormat, path: string) {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (stats && !stats.isFile() && (format.workbook || !stats.isDirectory()))
      throw new DataPortalError('usage', `${path} is not a regular file${format.workbook ? '' : ' or a folder'}.`);
    const isFile = stats?.isFile() ?? (format.workbook !== undefined || format.endings.test(path));
    this.#format = format;
    this.#only = isFile ? basename(path) : undefined;
    this.folder = isFile ? dirname(path) : path;
  }

  /** The name that a table gets here. */
  tableName(wanted: string): string {
    const { workbook, endings } = this.#format;
    if (workbook) return workbook.sheetName(wanted);
    return this.#only === undefined ? safeName(wanted) : this.#only.replace(endings, '') || this.#only;
  }

  fileOf(table: string): string {
    return this.#only ?? table + this.#format.ending;
  }

  /** The files in sight. */
  fileNames(): string[] {
    if (this.#only !== undefined) return existsSync(join(this.folder, this.#only)) ? [this.#only] : [];
    const names = existsSync(this.folder) ? readdirSync(this.folder) : [];
    return names.filter((name) => name.endsWith(this.#format.ending) && !name.startsWith('.'));
  }

  /** The tables in sight, by `tableId`. */
  async tables(records: FileRecord[], signal: AbortSignal): Promise<Map<string, Present>> {
    const present = new Map<string, Present>();
    for (const name of this.fileNames()) {
      const file = await pin(join(this.folder, name));
      if (!file.stats.isFile())
        throw new DataPortalError('usage', `${file.path} is not a regular file. Choose another folder.`);
      const own = records.filter((record) => record.name === name);
      const isOwn = own[0] !== undefined && (await isAsWritten(file, own[0], this.#format));
      const tables = isOwn ? own.map(({ sheet }) => sheet ?? this.#tableIn(name)) : await this.#tablesIn(file, signal);
      tables.forEach((table, at) => present.set(tableId(table), { table, file, record: isOwn ? own[at] : undefined }));
    }
    return present;
  }

  #tableIn(fileName: string): string {
    return this.#only === undefined ? fileName.slice(0, -this.#format.ending.length) : this.tableName(fileName);
  }

  async #tablesIn({ path, name, stats }: PinnedFile, signal: AbortSignal): Promise<string[]> {
    const { workbook } = this.#format;
    if (!workbook) return [this.#tableIn(name)];
    return stats.size === 0 ? [] : workbook.sheetsIn(path, signal);
  }
}
