// What a file format gives to `FileDestination`, which does the staging, merging, ownership and swap for all of them.
import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { z } from 'zod';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { parseFileType } from '../../../../src-shared/file-types.ts';
import type { Note } from '../../../../src-shared/report.ts';
import { type LogicalType, logicalTypeSchema } from '../../../../src-shared/schema.ts';
import { grouped, shown } from '../../../../src-shared/wording.ts';
import type { Capabilities } from '../../../engine/destination.ts';
import type { Batch } from '../../../engine/source.ts';
import { ANY_VALUE, type Misfit } from '../../../engine/values/convert.ts';
import { atPath } from '../tabular/files.ts';

/** How a table was written, which is all that is needed to read it back exactly. */
export const layoutSchema = z.object({
  columns: z.array(z.object({ name: z.string(), type: logicalTypeSchema, required: z.boolean().optional() })),
  /** The id of the format. Absent in records of CSV files that have no seal. */
  format: z.string().optional(),
  /** The table's name, in a file that holds several. */
  sheet: z.string().optional(),
  delimiter: z.string().optional(),
  /** A CSV file for programs: formulas get no apostrophe, and the file no byte order mark. */
  raw: z.boolean().optional(),
  gzip: z.boolean().optional(),
});
export type Layout = z.infer<typeof layoutSchema>;
export type WrittenColumn = Layout['columns'][number];

/** A table in a file that DataPortal writes. */
export interface Written extends Layout {
  path: string;
}

/** For a format whose one file holds all the tables. Each table is staged as a workbook of one sheet. */
interface Workbook {
  /** The sheets of any program's file. */
  sheetsIn(path: string, signal: AbortSignal): Promise<string[]>;
  /** Writes a file of these sheets, each taken from a file that DataPortal wrote. */
  combine(sheets: Written[], path: string, signal: AbortSignal): Promise<void>;
  /** The name that a table's sheet gets. It throws if there can be none. */
  sheetName(table: string): string;
}

export interface FileFormat {
  id: string;
  /** As in "CSV files have no keys". */
  label: string;
  /** The ending that a table's file gets in a folder. */
  ending: string;
  /** Matches the ending of a path that stands for one file. */
  endings: RegExp;
  /** The settings of new files. A file that gets more rows keeps its delimiter. */
  options?: Omit<Layout, 'columns' | 'sheet'>;
  types: Pick<Capabilities, 'values' | 'decimalDigits' | 'secondDigits' | 'typeFor' | 'logicalType'>;
  keepsNotNull?: boolean;
  mostColumns?: number;
  workbook?: Workbook;
  /** Writes a file through to the disk, in bounded memory. A value that it cannot keep exactly is a `value` error. */
  write(
    file: Written,
    batches: AsyncIterable<Batch>,
    table: string,
    signal: AbortSignal,
  ): Promise<{ rows: number; notes: Note[] }>;
  /** The inverse of `write`, for some of the file's columns. */
  read(file: Written, columns: string[], signal: AbortSignal): AsyncIterable<Batch>;
  /** What stands before the first row, for a format whose files grow by rows being added at their end. */
  header?(file: Written): string;
}

export function refusedValue(column: string, row: number, value: string | null, { cause }: Misfit): DataPortalError {
  return new DataPortalError('value', `Column "${column}", row ${grouped(row)}: ${shown(value)} ${cause}.`);
}

/** For formats whose cells have no declared length or precision. */
function withoutLimits(type: LogicalType): LogicalType {
  if (type.kind === 'text' || type.kind === 'variant') return { kind: 'text' };
  return type.kind === 'decimal' || type.kind === 'binary' ? { kind: type.kind } : type;
}

/** For the formats that spell values as text, which holds any value. */
export const textTypes: FileFormat['types'] = {
  values: ANY_VALUE,
  decimalDigits: Infinity,
  typeFor: (type) => ({ native: withoutLimits(type).kind, type: withoutLimits(type) }),
  logicalType: parseFileType,
};

/** The default level takes three times as long, for a file that is a tenth smaller. */
export const ZLIB_OPTIONS = { level: 3, chunkSize: 256 * 1024 };

/** Writes a file through to the disk, gzipped if its layout says so. */
export function writeChunks(
  { path, gzip }: Pick<Written, 'path' | 'gzip'>,
  chunks: AsyncIterable<string | Uint8Array>,
): Promise<void> {
  const output = createWriteStream(path, { flush: true });
  return atPath(path, gzip ? pipeline(chunks, createGzip(ZLIB_OPTIONS), output) : pipeline(chunks, output));
}
