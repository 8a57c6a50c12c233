import { linesOf } from '../../../engine/rows/codec.ts';
import { BAD_QUOTES, type Block, MOST_COLUMNS, sliceBlock } from '../../kit/tabular/grid.ts';
import { HEAD_ROWS } from '../../kit/tabular/layout.ts';
import { type Dialect, mayBeUnquoted, Scanner } from './scanner.ts';

/** Of two that suit a file equally, the earlier is less likely to be part of its values. */
const DELIMITERS = ['\t', ';', '|', ','];

function firstRows(sample: Buffer, dialect: Dialect): Block {
  const { block } = new Scanner(dialect).scan(sample);
  return sliceBlock(block, 0, Math.min(block.rows, HEAD_ROWS));
}

/** How well a dialect cuts the rows into equal numbers of cells. */
function rate(sample: Buffer, dialect: Dialect): { score: number; width: number; block: Block } {
  const block = firstRows(sample, dialect);
  const counts = new Map<number, number>();
  for (const cells of block.cells) if (cells > 1) counts.set(cells, (counts.get(cells) ?? 0) + 1);
  const [width = 0, rows = 0] = [...counts].sort((a, b) => b[1] - a[1])[0] ?? [];
  const first = block.cells.indexOf(width);
  // A few values of one column may hold the delimiter.
  if (first > 0 && (rows < 2 || rows * 2 <= block.rows - first)) return { score: 0, width, block };
  return { score: rows + (first === 0 ? 0.5 : 0), width, block };
}

/** `price`, then `1,5` and `2,25`. */
function isColumnOfAmounts(sample: Buffer): boolean {
  const [header = '', ...values] = linesOf(firstRows(sample, { spaced: false }));
  return !header.includes(',') && values.every((value) => /^-?[\d.]+(,\d+)?$/.test(value));
}

/** Comments may hold any delimiter. The last of them may be the header, but the rows below show the same. */
function belowComments(lines: Buffer): Buffer {
  const [comments = ''] = /^[\r\n]*(?:#.*[\r\n]+)+/.exec(lines.toString('latin1')) ?? [];
  const isHeader = comments.length === lines.length || /^\s*#(?! ).*\s+$/.test(comments);
  return isHeader ? lines : lines.subarray(comments.length);
}

/** Where quotes do not pair up, the rating must not depend on them. */
function rateUnquoted(sample: Buffer, delimiter: string, quoted: Block): number {
  const dialect: Dialect = { delimiter, spaced: false, quotes: 'none' };
  const isBroken = quoted.cells.includes(BAD_QUOTES) || mayBeUnquoted(dialect);
  return isBroken && quoted.cells[0]! > 1 ? rate(sample, dialect).score - 0.25 : 0;
}

/** `lines` are the file's first. */
export function findDialect(lines: Buffer, given?: string): Dialect {
  const sample = belowComments(lines);
  const rated = (given ? [given] : DELIMITERS).map((delimiter) => {
    const plain = rate(sample, { delimiter, spaced: false });
    const rows = linesOf(plain.block).map((line) => line.split('\t', MOST_COLUMNS).slice(1));
    // The first row of full width shows it: that is the header, where there is one.
    const header = rows.find((cells) => cells.length + 1 === plain.width);
    const spaced = header?.every((cell) => cell.startsWith(' ')) ?? false;
    const { score } = spaced ? rate(sample, { delimiter, spaced }) : plain;
    return { delimiter, spaced, score: Math.max(score, rateUnquoted(sample, delimiter, plain.block)) };
  });
  const best = rated.reduce((a, b) => (b.score > a.score ? b : a));
  const single = !given && (best.score === 0 || (best.delimiter === ',' && isColumnOfAmounts(sample)));
  return single ? { spaced: false } : { delimiter: best.delimiter, spaced: best.spaced };
}
