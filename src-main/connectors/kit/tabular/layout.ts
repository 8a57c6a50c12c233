// The rows at a table's two ends, its columns' names, and the notes that people put below it.
import { counted, shortened } from '../../../../src-shared/wording.ts';
import { decodeField } from '../../../engine/rows/codec.ts';
import type { Block, Grid } from './grid.ts';
import { familyOfText, isNullWord, type Reading } from './profile.ts';

/** How many rows that are not empty are looked at, at each end. */
export const HEAD_ROWS = 100;
export const FOOT_ROWS = 20;
export const MOST_QUOTED = 10;
/** Of a longer cell, its beginning says enough. */
const CELL_BYTES = 4096;

export interface Row {
  line: number;
  /** Trimmed, and empty for NULL. */
  cells: string[];
  filled: number;
  /** What each cell holds, unless it is text or empty. */
  typed: (Reading['family'] | undefined)[];
}

/** One row's cells, as a `Row` has them. */
export function cellsOf({ data, ends }: Block, row: number): string[] {
  const cells: string[] = [];
  const bytes = data.subarray(ends[row - 1] ?? 0, ends[row]! - 1);
  for (let start = 0, end: number; start <= bytes.length; start = end + 1) {
    end = bytes.indexOf(9, start);
    if (end < 0) end = bytes.length;
    cells.push(decodeField(bytes.toString('utf8', start, Math.min(end, start + CELL_BYTES)))?.trim() ?? '');
  }
  return cells;
}

export function rowAt(block: Block, row: number): Row {
  const cells = cellsOf(block, row);
  const typed = cells.map((cell) => (cell === '' ? undefined : familyOfText(cell)));
  return { line: block.lines[row] ?? 0, cells, filled: cells.filter(Boolean).length, typed };
}

export const rowsOf = (block: Block): Row[] => Array.from(block.lines, (_, row) => rowAt(block, row));

/** Whether a cell holds more than nothing, or a word for it. */
export const hasValue = (cell: string = ''): boolean => cell !== '' && !isNullWord(cell);

/** What people write where a number or a date is missing. It is text, but no column's name. */
export const isPlaceholder = (cell: string): boolean =>
  isNullWord(cell) || /^([-–—?.*x]+|#?n[/.]?[ad]\.?|nan|nil|none|unknown|missing|pending|tb[acd]|#.*[!?])$/i.test(cell);

/** Says which rows were left out, and quotes the first of them. `rows` may be fewer than `count`. */
export function leftOut(grid: Grid, rows: Row[], as: string, setting: string, count: number = rows.length): string[] {
  if (count === 0) return [];
  const quotes = rows.slice(0, MOST_QUOTED).map((row) => `${grid.unit} ${row.line} (${quoteRow(row)})`);
  const list = `${quotes.join(', ')}${count > quotes.length ? ', and more' : ''}`;
  return [`${grid.label}: left out ${counted(count, grid.unit)} as ${as}: ${list}. The setting ${setting} decides.`];
}

export function quoteRow({ cells }: Row): string {
  return JSON.stringify(shortened(cells.filter(Boolean).join(' '), 60));
}

export const allText = ({ typed }: Row): boolean => !typed.some(Boolean);

/** Blank names become `column3`, and repeated ones `name_2`. Letter case does not tell names apart. */
export function columnNames(header: string[]): string[] {
  const given = header.map((cell) =>
    cell
      .replace(/[\s\p{Cc}]+/gu, ' ')
      .trim()
      .normalize(),
  );
  const reserved = new Set(given.map((name) => name.toLowerCase()));
  const counts = new Map<string, number>();
  return given.map((cell, index) => {
    const base = cell || `column${index + 1}`;
    let count = (counts.get(base.toLowerCase()) ?? 0) + 1;
    let name = count === 1 ? base : `${base}_${count}`;
    while (name !== cell && reserved.has(name.toLowerCase())) name = `${base}_${++count}`;
    counts.set(base.toLowerCase(), count);
    reserved.add(name.toLowerCase());
    return name;
  });
}

/** How many of a file's last rows could be notes: they hold only text, in one cell or few, or have too few cells. */
export function sparseRows(last: Row[], width: number): number {
  const sparse = (row: Row): boolean =>
    allText(row) && (row.filled === 1 || row.filled * 2 < width || row.cells.length < width);
  return last.length - 1 - last.findLastIndex((row) => !sparse(row));
}

/** What is known of a table's rows before the sparse ones. */
export interface Body {
  lastLine: number;
  width: number;
  /** The fewest cells that any row fills. */
  fewest: number;
  typed: boolean[];
}

/**
 * Sparse rows are notes only on three counts: no row of the table is as sparse, one of them cannot be a row of it,
 * and they are several or set apart. So one odd last row is never taken for a note.
 */
export function areNotes(rows: Row[], { lastLine, width, fewest, typed }: Body): boolean {
  const apart = (rows[0]?.line ?? 0) > lastLine + 1;
  const clashes = ({ cells }: Row): boolean =>
    (apart || cells.length >= width) &&
    (cells.length * 2 <= width || cells.some((cell, column) => hasValue(cell) && typed[column]));
  return rows.every(({ filled }) => filled < fewest) && rows.some(clashes) && (apart || rows.length > 1);
}
