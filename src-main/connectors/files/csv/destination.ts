import type { Note } from '../../../../src-shared/report.ts';
import { columnOf, counted } from '../../../../src-shared/wording.ts';
import { type Value, decodeField, decodeRows, encodeRows, linesOf } from '../../../engine/rows/codec.ts';
import type { Batch } from '../../../engine/source.ts';
import { isGzipped } from '../../kit/files/connector.ts';
import {
  type FileFormat,
  type Layout,
  type Written,
  type WrittenColumn,
  textTypes,
  writeChunks,
} from '../../kit/files/format.ts';
import { type PinnedFile, pin } from '../../kit/tabular/files.ts';
import { type Grid, badFile, place, rowRange } from '../../kit/tabular/grid.ts';
import { isFormula, unguarded } from '../../kit/tabular/guard.ts';
import { delimiterOf } from '../../kit/tabular/settings.ts';
import { CsvGrid } from './grid.ts';
import type { Settings } from './index.ts';

/** Without it, Excel reads a file in the system's code page. Programs do not want it. */
const BYTE_ORDER_MARK = '\ufeff';
/** A spreadsheet may take any of the usual delimiters for this file's. */
const NEEDS_QUOTES = /[",;|\t\r\n\ufeff]|^\s|\s$|^$/;

const holdsText = ({ type }: WrittenColumn): boolean => type.kind === 'text' || type.kind === 'json';

function quoted(text: string, delimiter: string): string {
  return NEEDS_QUOTES.test(text) || text.includes(delimiter) ? `"${text.replaceAll('"', '""')}"` : text;
}

function headerOf({ columns, delimiter = ',', raw }: Written): string {
  const names = columns.map(({ name }) => quoted(!raw && isFormula(name) ? `'${name}` : name, delimiter));
  return `${raw ? '' : BYTE_ORDER_MARK}${names.join(delimiter)}\r\n`;
}

export const csvFiles = { label: 'CSV', endings: /\.((csv|tsv|tab|psv|txt)(\.gz)?|gz)$/i, header: headerOf };

/** The notes count the values that got an apostrophe. */
export async function writeFile(
  file: Written,
  batches: AsyncIterable<Batch>,
  table: string,
): Promise<{ rows: number; notes: Note[] }> {
  const { delimiter = ',', columns } = file;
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
  await writeChunks(file, text());
  const notes = result.escaped.flatMap((count, at): Note[] => {
    const what = `${counted(count, 'value')} got an apostrophe in front, so that no spreadsheet runs a formula`;
    const message = `In ${columnOf(table, columns[at]!.name)}, ${what}.`;
    return count > 0 ? [{ kind: 'values-changed', count, message }] : [];
  });
  return { rows: result.rows, notes };
}

export function writtenGrid(file: PinnedFile, { delimiter = ',', raw, columns }: Layout, signal: AbortSignal): Grid {
  const dialect = { delimiter, spaced: false, quotes: 'doubled', keepsEmptyRows: true } as const;
  const grid: Grid = new CsvGrid(file, { encoding: 'utf-8', quotes: 'doubled', formulaGuard: !raw }, signal, dialect);
  grid.recordedTypes = columns.map(({ type }) => type);
  return grid;
}

/** The inverse of `writeFile`, for some of the columns. */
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

function delimiterFor(path: string): string {
  if (/\.(tsv|tab)(\.gz)?$/i.test(path)) return '\t';
  return /\.psv(\.gz)?$/i.test(path) ? '|' : ',';
}

export function csvFormat(settings: Settings): FileFormat {
  const gzip = isGzipped(settings) || undefined;
  return {
    ...csvFiles,
    id: 'csv',
    ending: gzip ? '.csv.gz' : '.csv',
    options: {
      delimiter: delimiterOf(settings) ?? delimiterFor(settings.path),
      raw: !settings.formulaGuard || undefined,
      gzip,
    },
    types: textTypes,
    write: writeFile,
    read: readBack,
  };
}
