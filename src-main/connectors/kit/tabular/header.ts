// Finds whether a table has a header, and of how many rows.
import { badFile, type Grid, place } from './grid.ts';
import { allText, hasValue, isPlaceholder, quoteRow, type Row } from './layout.ts';
import type { TableSettings } from './settings.ts';
import { findStart, headedColumns, isYear, namesPeriods, namesValues } from './titles.ts';

/** Where a table stands among a file's first rows. */
export interface Header {
  /** The position of its first row, and how many rows are its header. */
  start: number;
  count: number;
  /** One for each column, and empty where the header has none. */
  names: string[];
}

type Verdict = 'names' | 'values' | 'doubt';

/** `(kg)`, `[m]`, `$`, `%` or `°C`. */
const UNIT = /^(\(.*\)|\[.*\]|[\p{Sc}%°]\p{L}?)$/u;

/** Beside numbers, such a word speaks for a header. */
const USUAL_NAME =
  /^(id|key|code|sku|name|label|type|date|year|month|country|state|region|city|item|product|category|size|question)$/i;

/** What a cell is, if it is something that hardly names a column. */
function kindOf({ cells, typed }: Row, column: number): string | undefined {
  const cell = cells[column] ?? '';
  return (
    typed[column] ??
    (/^\d+$/.test(cell) ? 'number' : /^(\S+@\S+\.\w+|https?:\/\/\S+)$/.test(cell) ? 'address' : undefined)
  );
}

/** The distance between evenly spaced numbers in neighbouring columns, as in `36,38,40`. */
function stepOf(row: Row, columns: number[]): number | undefined {
  const numbers = columns.map((column) => Number(row.cells[column]));
  const step = numbers[1]! - numbers[0]!;
  const follows = (number: number, at: number): boolean =>
    columns[at] === columns[0]! + at && Math.abs(number - numbers[0]! - at * step) < 1e-9;
  return Math.abs(step) > 0 && numbers.every(follows) ? step : undefined;
}

/** Compares a table's first row with the rows below it. */
function judge(top: Row, below: Row[]): Verdict {
  const valued = top.cells.flatMap((_, column) => (kindOf(top, column) ? column : []));
  if (valued.length === 0) return 'names';
  const valuesIn = (column: number): Row[] => below.filter(({ cells }) => hasValue(cells[column]));
  const agrees = (column: number): boolean =>
    valuesIn(column).filter((row) => kindOf(row, column) === kindOf(top, column)).length * 2 >= valuesIn(column).length;
  const agreeing = valued.filter(agrees);
  if (agreeing.length === 0) return 'names';

  const years = valued.every((column) => isYear(top.cells[column]!));
  const step = stepOf(top, valued);
  const isSeries = step !== undefined && (years || step === 1 || valued.length > 2);
  const headed = headedColumns([top, ...below], 0).filter((column) => !isPlaceholder(top.cells[column]!));
  if (headed.length > 0) {
    const isLikeData = agreeing[0] === 0 || agreeing.some((column) => top.typed[column] === 'date');
    return isLikeData && !isSeries ? 'doubt' : 'names';
  }
  if (agreeing.length < valued.length) return 'doubt';
  // The corner above a column of row names.
  if (top.cells[0] === '' && below.length > 0 && below.every(({ cells }) => cells[0]))
    return isSeries || years ? 'names' : 'doubt';
  const hasUsualName = top.cells.some(
    (cell, column) => USUAL_NAME.test(cell) && !below.some(({ cells }) => cells[column] === cell),
  );
  if (hasUsualName) return isSeries || years ? 'names' : 'doubt';
  if (years) {
    const holdsYears = (column: number): boolean =>
      below.length > 0 && valuesIn(column).every(({ cells }) => isYear(cells[column]!));
    if (!valued.every(holdsYears)) return valued.length > 1 ? 'names' : 'doubt';
  }
  return isSeries ? 'doubt' : 'values';
}

/** Whether a row has a value that suits its column, and no text in a column of values. */
function suitsTable(row: Row, table: Row[]): boolean {
  const suits = row.typed.some((family, column) => family && table.some(({ typed }) => typed[column] === family));
  return suits && headedColumns([row, ...table], 0).length === 0;
}

/** Whether the row below a header is part of it: names under a group's name, or units. */
function judgeSecond(rows: Row[], at: number): Verdict {
  const [upper, lower, below] = [rows[at]!, rows[at + 1], rows.slice(at + 2)];
  if (lower?.line !== upper.line + 1 || below.length === 0) return 'values';
  const filled = lower.cells.filter(Boolean);
  const fillsBlanks = lower.cells.some((cell, column) => cell !== '' && upper.cells[column] === '');
  const lacksFirst = lower.cells[0] === '' && upper.cells[0] !== '' && below.every(({ cells }) => cells[0]);
  if (!allText(lower)) return fillsBlanks && lacksFirst && namesPeriods(lower) ? 'names' : 'values';
  if (filled.some(isPlaceholder)) return 'values';
  if (fillsBlanks && lacksFirst) return 'names';

  const headed = headedColumns(rows, at + 1).filter((column) =>
    below.every(({ cells, typed }) => typed[column] ?? !hasValue(cells[column])),
  );
  if (headed.length === 0) return 'values';
  if (filled.every((cell) => UNIT.test(cell))) return 'names';
  const names = new Set(headed.map((column) => lower.cells[column]!).filter((cell) => !/\d/.test(cell)));
  if (names.size > 1 && (fillsBlanks || lacksFirst)) return 'names';
  return lacksFirst || (names.size > 1 && below.length > 1) ? 'doubt' : 'values';
}

/** Whether the row above a header is part of it: it names what the header leaves blank, or tells apart what it repeats. */
function isUpperHeader(upper: Row | undefined, lower: Row): boolean {
  if (upper?.line !== lower.line - 1 || upper.filled < 2 || upper.cells.length < lower.cells.length) return false;
  if (!allText(upper) || /^#|:$/.test(upper.cells[0] ?? '')) return false;
  const names = lower.cells.filter(Boolean);
  return new Set(names).size < names.length || upper.cells.some((cell, column) => cell !== '' && !lower.cells[column]);
}

/** Joins each column's cells. A group's name stands over its first column only. */
function joinedNames(rows: Row[]): string[] {
  const width = Math.max(...rows.map(({ cells }) => cells.length));
  let groups: string[] = [];
  return Array.from({ length: width }, (_, column) => {
    const own = rows.map(({ cells }) => cells[column] ?? '');
    const first = own.findIndex(Boolean);
    if (first < 0) return '';
    groups = [...groups.slice(0, first), ...own.slice(first)];
    return [...new Set(groups.filter(Boolean))].join(' ');
  });
}

/** Without a header, the first row may be one that omits its last cells. */
function widthOf(rows: Row[]): number {
  const widths = rows.map(({ cells }) => cells.length);
  return Math.max(...widths.filter((width, at) => at === 0 || widths.indexOf(width) < at));
}

/**
 * `rows` are a file's first, and at least one. `isName` says which names a schema expects.
 * Throws where a row can be read both as names and as values.
 */
export function findHeader(
  grid: Grid,
  rows: Row[],
  settings: TableSettings,
  isName: (cell: string) => boolean,
): Header {
  const isPlaced = settings.firstLine !== undefined;
  let start = isPlaced || settings.header === false ? 0 : findStart(rows);
  const top = rows[start]!;
  const isGiven =
    settings.header ?? (settings.headerRows !== undefined || top.cells.filter(Boolean).every(isName) || undefined);
  const verdict = isGiven === undefined ? judge(top, rows.slice(start + 1)) : isGiven ? 'names' : 'values';
  if (verdict === 'doubt') {
    const advice = 'The setting header (true or false) decides';
    throw badFile(`${place(grid, top.line)} (${quoteRow(top)}) may be the header or a row of values. ${advice}.`);
  }
  if (verdict === 'values') {
    while (start > 0 && suitsTable(rows[start - 1]!, rows.slice(start))) start--;
    return { start, count: 0, names: Array<string>(widthOf(rows.slice(start))).fill('') };
  }

  const hasUpper = !isPlaced && isUpperHeader(rows[start - 1], top);
  if (settings.headerRows !== undefined) {
    const count = Number(settings.headerRows);
    // A sparse upper row has been taken for a title.
    if (count > 1 && start > 0 && (hasUpper || namesValues(rows, start)) && !namesValues(rows, start + 1)) start--;
    return { start, count, names: joinedNames(rows.slice(start, start + count)) };
  }
  if (hasUpper) return { start: start - 1, count: 2, names: joinedNames([rows[start - 1]!, top]) };
  const [second, lower] = [judgeSecond(rows, start), rows[start + 1]];
  if (second === 'values' || !lower) return { start, count: 1, names: top.cells };
  if (second === 'doubt') {
    const what = `(${quoteRow(lower)}) may be a second header row or a row of values`;
    throw badFile(`${place(grid, lower.line)} ${what}. The setting headerRows (1 or 2) decides.`);
  }
  // Units below a whole header are no part of its names.
  const isWhole = lower.cells.every((cell, column) => cell === '' || top.cells[column]);
  return { start, count: 2, names: isWhole ? top.cells : joinedNames([top, lower]) };
}
