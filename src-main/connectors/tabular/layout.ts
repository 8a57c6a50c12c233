// Finds a table among the titles and notes that people put above and below it.
import { decodeRows } from '../../engine/rows/codec.ts';
import { shortened } from '../../engine/wording.ts';
import type { Block } from './grid.ts';
import { looksTyped } from './profile.ts';

/** How many rows that are not empty are looked at, at each end. */
export const HEAD_ROWS = 100;
export const FOOT_ROWS = 20;
const TITLE_ROWS = 50;

export interface Row {
  line: number;
  /** Trimmed, and empty for NULL. */
  cells: string[];
  filled: number;
  /** Which cells hold a number, a date or a truth value. */
  typed: boolean[];
}

export function rowsOf(block: Block): Row[] {
  return decodeRows(block).map((values, index) => {
    const cells = values.map((value) => value?.trim() ?? '');
    const typed = cells.map((cell) => cell !== '' && looksTyped(cell));
    return { line: block.lines[index] ?? 0, cells, filled: cells.filter(Boolean).length, typed };
  });
}

export function quoteRow({ cells }: Row): string {
  return JSON.stringify(shortened(cells.filter(Boolean).join(' '), 60));
}

const allText = ({ typed }: Row): boolean => !typed.includes(true);

/** Whether a row has text in some column in which the rows below it have numbers or dates. */
function headsValues(rows: Row[], at: number): boolean {
  const below = rows.slice(at + 1, at + 11);
  return !!rows[at]?.cells.some((cell, column) => {
    const values = below.filter(({ cells }) => cells[column]);
    return cell && !rows[at]?.typed[column] && values.filter(({ typed }) => typed[column]).length * 2 > values.length;
  });
}

/** As in `country,2023,2024`. */
function namesPeriods({ cells, typed }: Row): boolean {
  const periods = cells.filter((_, column) => typed[column]);
  return periods.length > 1 && periods.every((cell) => /^(19|20)\d\d(-\d\d-\d\d)?$/.test(cell));
}

/** The position of the header among a file's first rows. In doubt it is the earlier row, so that no data is passed over. */
export function findHeader(rows: Row[]): number {
  const most = Math.max(...rows.map(({ filled }) => filled));
  const wide = rows.findIndex(({ filled }) => filled * 2 > most);
  const [above, row] = [rows[wide - 1], rows[wide]];
  if (!row || wide >= TITLE_ROWS) return 0;

  // A wide row is still a title if it is set apart from a full row of names below it.
  const labelled = /^#|:$/.test(row.cells[0] ?? '');
  const short = row.cells.length < most;
  for (let at = wide + 1; (labelled || row.filled < most) && at < Math.min(rows.length, TITLE_ROWS); at++) {
    const next = rows[at]!;
    const apart = next.line > row.line + 1;
    if (next.filled === most && allText(next)) {
      const heads = headsValues(rows, at);
      // A name that is merged over both rows of a header stands in each.
      const merged = next.cells.some((cell, column) => cell !== '' && cell === row.cells[column]);
      if ((heads && (apart || short || labelled || merged)) || (short && (apart || labelled))) return at;
    }
    if (next.filled * 2 > most && !/^#|:$/.test(next.cells[0] ?? '')) break;
  }

  // A sparse row is still the header, with blank names, if values follow it at once.
  if (above?.line !== row.line - 1 || headsValues(rows, wide) || namesPeriods(row)) return wide;
  const comment = above.cells.length < row.cells.length && above.cells[0]?.startsWith('#');
  return !allText(row) || (above.filled * 2 === most && !comment) ? wide - 1 : wide;
}

/** Whether a header has numbers or dates in just the columns that hold them, as a row of the table would. */
export function looksLikeValues(header: Row, typed: boolean[]): boolean {
  return !allText(header) && !namesPeriods(header) && typed.every((each, column) => each === header.typed[column]);
}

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
    (cells.length * 2 <= width || cells.some((cell, column) => cell !== '' && typed[column]));
  return rows.every(({ filled }) => filled < fewest) && rows.some(clashes) && (apart || rows.length > 1);
}
