// Finds where a table starts, below the comments, labels and titles that people put above it.
import { allText, hasValue, isPlaceholder, type Row } from './layout.ts';

const TITLE_ROWS = 50;
const LABEL_ROWS = 20;

/** The columns in which a row has text, and most of the rows below it have numbers or dates. */
export function headedColumns(rows: Row[], at: number): number[] {
  const [row, below] = [rows[at], rows.slice(at + 1, at + 11)];
  return (row?.cells ?? []).flatMap((cell, column) => {
    const values = below.filter(({ cells }) => hasValue(cells[column]));
    const typed = values.filter((each) => each.typed[column]);
    return hasValue(cell) && !row?.typed[column] && typed.length * 2 > values.length ? column : [];
  });
}

const headsValues = (rows: Row[], at: number): boolean => headedColumns(rows, at).length > 0;

/** Whether a row is text that names a column of values, rather than saying that a value is missing. */
export function namesValues(rows: Row[], at: number): boolean {
  const row = rows[at];
  return !!row && allText(row) && headedColumns(rows, at).some((column) => !isPlaceholder(row.cells[column]!));
}

export const isYear = (cell: string): boolean => /^(19|20)\d\d$/.test(cell);

/** As in `country,2023,2024`. */
export function namesPeriods({ cells, typed }: Row): boolean {
  const periods = cells.filter((_, column) => typed[column]);
  return periods.length > 1 && periods.every((cell) => isYear(cell.replace(/-\d\d-\d\d$/, '')));
}

/** As in `Account:,Main`, but not in `Name:,Age:`. */
function startsWithLabel({ cells }: Row): boolean {
  const [first = '', second = ''] = cells.filter(Boolean);
  return first.endsWith(':') && !second.endsWith(':');
}

/** How many of the first rows are `#` comments. A header such as `#,name` or `# id,name` is none. */
function countComments(rows: Row[]): number {
  const hashes = rows.findIndex(({ cells }) => !cells[0]?.startsWith('#'));
  const next = rows[hashes];
  if (!next) return 0;
  const isComment = ({ cells: [first = ''], cells, filled }: Row, at: number): boolean => {
    const isAsWide = cells.length === next.cells.length && filled >= next.filled;
    if (!isAsWide) return filled < next.filled || (/^#+ /.test(first) && (at < hashes - 1 || allText(next)));
    if (!/^#+ /.test(first)) return filled === 1 && /^#+$/.test(first) && at < hashes - 1;
    if (at < hashes - 1 || namesValues(rows, hashes)) return true;
    return allText(next) && (at > 0 || filled === 1 || first.includes(':'));
  };
  return rows.findIndex((row, at) => at === hashes || !isComment(row, at));
}

/** The position of a header below rows such as `Start;06/02/2024`, which may be almost as wide as a narrow table. */
function belowLabels(rows: Row[]): number | undefined {
  const isLabel = ({ cells, typed, filled }: Row): boolean => filled <= 2 && !typed[cells.findIndex(Boolean)];
  for (let at = 1; at <= LABEL_ROWS && rows[at + 1] && isLabel(rows[at - 1]!); at++) {
    const [first, above, row, next] = [rows[0]!, rows[at - 1]!, rows[at]!, rows[at + 1]!];
    if (row.filled < 2 || !namesValues(rows, at) || row.cells.some(isPlaceholder)) continue;
    const labels = rows.slice(0, at);
    const isApart = row.line - above.line > next.line - row.line;
    const headsFirstColumn = headedColumns(rows, at).includes(row.cells.findIndex(Boolean));
    const isWider = row.filled > 2 && next.filled > 2 && (at > 1 || first.cells.length < row.cells.length);
    const isSure =
      labels.every(({ cells }) => cells.length < row.filled) || isApart || headsFirstColumn || !allText(first);
    if (isWider && isSure) return at;
    if (labels.every(startsWithLabel)) return at;
    if (isApart && (headsFirstColumn || !allText(first))) return at;
    const headsAll = headedColumns(rows, at).length === row.filled;
    if ((headsFirstColumn && !allText(first)) || (headsAll && !labels.every(allText))) return at;
  }
  return undefined;
}

function belowTitles(rows: Row[]): number {
  const most = Math.max(...rows.map(({ filled }) => filled));
  const wide = rows.findIndex(({ filled }) => filled * 2 > most);
  const [above, row] = [rows[wide - 1], rows[wide]];
  if (!row || wide >= TITLE_ROWS) return 0;

  // A wide row is still a title if it is set apart from a full row of names below it.
  const isLabelled = (each: Row): boolean => /^#./.test(each.cells[0] ?? '') || startsWithLabel(each);
  const labelled = isLabelled(row);
  const short = row.cells.length < most;
  for (let at = wide + 1; (labelled || row.filled < most) && at < Math.min(rows.length, TITLE_ROWS); at++) {
    const next = rows[at]!;
    const apart = next.line > row.line + 1;
    if (next.filled === most && allText(next)) {
      const heads = namesValues(rows, at);
      // A name that is merged over both rows of a header stands in each.
      const merged = next.cells.some((cell, column) => cell !== '' && cell === row.cells[column]);
      if ((heads && (apart || short || labelled || merged)) || (short && (apart || labelled))) return at;
    }
    if (next.filled * 2 > most && !isLabelled(next)) break;
  }

  // A sparse row is still the header, with blank names, if values follow it at once.
  if (above?.line !== row.line - 1 || headsValues(rows, wide) || namesPeriods(row)) return wide;
  const comment = above.cells.length < row.cells.length && above.cells[0]?.startsWith('#');
  return !allText(row) || (above.filled * 2 === most && !comment) ? wide - 1 : wide;
}

/** The position of a table's first row among a file's. In doubt it is the earlier row, so that no data is passed over. */
export function findStart(rows: Row[]): number {
  const comments = countComments(rows);
  const rest = rows.slice(comments);
  return comments + (belowLabels(rest) ?? belowTitles(rest));
}
