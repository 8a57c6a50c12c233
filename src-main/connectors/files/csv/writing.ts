import { createWriteStream } from 'node:fs';
import { open } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import type { Column } from '../../../../src-shared/schema.ts';
import { decodeField, decodeRows, encodeRows, linesOf, type Value } from '../../../engine/rows/codec.ts';
import type { Batch } from '../../../engine/source.ts';
import { atPath, pin, type PinnedFile } from '../../kit/tabular/files.ts';
import { badFile, type Grid, place, rowRange } from '../../kit/tabular/grid.ts';
import { isFormula, unguarded } from '../../kit/tabular/guard.ts';
import { csvGrid } from './grid.ts';

/** Without it, Excel reads a file in the system's code page. Programs do not want it. */
const BYTE_ORDER_MARK = '\ufeff';
/** A spreadsheet may take any of the usual delimiters for this file's. */
const NEEDS_QUOTES = /[",;|\t\r\n\ufeff]|^\s|\s$|^$/;

/** A CSV file as DataPortal writes it. */
export interface Written {
  path: string;
  delimiter: string;
  /** It is for programs: formulas get no apostrophe, and the file no byte order mark. */
  raw?: boolean;
  columns: Pick<Column, 'name' | 'type'>[];
}

const holdsText = ({ type }: Written['columns'][number]): boolean => type.kind === 'text' || type.kind === 'json';

function quoted(text: string, delimiter: string): string {
  return NEEDS_QUOTES.test(text) || text.includes(delimiter) ? `"${text.replaceAll('"', '""')}"` : text;
}

export function headerOf({ columns, delimiter, raw }: Written): string {
  const names = columns.map(({ name }) => quoted(!raw && isFormula(name) ? `'${name}` : name, delimiter));
  return `${raw ? '' : BYTE_ORDER_MARK}${names.join(delimiter)}\r\n`;
}

/** Whether the file still starts with the header that it was given, and ends with a whole row. */
export async function isIntact(file: Written): Promise<boolean> {
  const header = Buffer.from(headerOf(file));
  const handle = await atPath(file.path, open(file.path));
  try {
    const start = await handle.read(Buffer.alloc(header.length), { position: 0 });
    const end = await handle.read(Buffer.alloc(1), { position: Math.max(0, (await handle.stat()).size - 1) });
    return start.buffer.equals(header) && end.buffer[0] === 10;
  } finally {
    await handle.close();
  }
}

/** Writes a file through to the disk. `escaped` counts, for each column, the values that got an apostrophe. */
export async function writeFile(
  file: Written,
  batches: AsyncIterable<Batch>,
): Promise<{ rows: number; escaped: number[] }> {
  const { path, delimiter, columns } = file;
  const result = { rows: 0, escaped: columns.map(() => 0) };
  const guards = columns.map((column) => !file.raw && holdsText(column));
  const cell = (field: string, at: number): string => {
    const value = decodeField(field);
    if (value === null) return '';
    if (columns[at]?.type.kind === 'boolean') return String(value === 't');
    if (!guards[at] || !isFormula(value)) return quoted(value, delimiter);
    result.escaped[at]!++;
    return quoted(`'${value}`, delimiter);
  };
  async function* text(): AsyncGenerator<string> {
    yield headerOf(file);
    for await (const batch of batches) {
      const lines = linesOf(batch).map((line) => `${line.split('\t').map(cell).join(delimiter)}\r\n`);
      result.rows += lines.length;
      yield lines.join('');
    }
  }
  await atPath(path, pipeline(text, createWriteStream(path, { flush: true })));
  return result;
}

export function writtenGrid(
  file: PinnedFile,
  { delimiter, raw, columns }: Omit<Written, 'path'>,
  signal: AbortSignal,
): Grid {
  const dialect = { delimiter, spaced: false, quotes: 'doubled', keepsEmptyRows: true } as const;
  const grid = csvGrid(file, { encoding: 'utf-8', quotes: 'doubled', formulaGuard: !raw }, signal, dialect);
  grid.recordedTypes = columns.map(({ type }) => type);
  return grid;
}

/** The inverse of `writeFile`, for some of the columns. One that the file lacks is NULL. */
export async function* readBack(file: Written, names: string[], signal: AbortSignal): AsyncGenerator<Batch> {
  const { path, columns } = file;
  const grid = writtenGrid(await pin(path), file, signal);
  const positions = names.map((name) => columns.findIndex((column) => column.name === name));
  const value = (cells: Value[], at: number): Value => {
    const [text = null, column] = [cells[at], columns[at]];
    if (text === null || !column) return null;
    if (column.type.kind === 'boolean') return text.charAt(0).toLowerCase();
    return !file.raw && holdsText(column) ? unguarded(text) : text;
  };
  for await (const block of rowRange(grid.blocks(), 1, Infinity)) {
    const odd = block.cells.findIndex((cells) => cells !== columns.length);
    if (odd >= 0) throw badFile(`${place(grid, block.lines[odd])} was changed by something else, and is broken.`);
    yield encodeRows(decodeRows(block).map((cells) => positions.map((at) => value(cells, at))));
  }
}
