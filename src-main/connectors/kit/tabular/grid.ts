import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { LogicalType } from '../../../../src-shared/schema.ts';
import { batchOf } from '../../../engine/rows/codec.ts';
import type { Batch } from '../../../engine/source.ts';

/** The cell count of a row whose quotes make no sense. */
export const BAD_QUOTES = -1;
/** As in a spreadsheet. */
export const MOST_COLUMNS = 16_384;

/** Thrown by a grid that has found a better way to cut its rows. Whoever reads it starts again. */
export class ReadAgain extends Error {}

/** Rows of a file in the canonical encoding, each cell spelt as in the file. It has no empty rows. */
export interface Block extends Batch {
  /** For each row: the line on which it starts, its number of cells, and the offset past its end in `data`. */
  lines: Float64Array;
  cells: Int32Array;
  ends: Int32Array;
  /** The plain numbers that the file marks as text, by quotes or by a cell's type. In order; see `markOf`. */
  marks?: Float64Array;
}

/** A cell's place, as one number. */
export const markOf = (line: number, column: number): number => line * MOST_COLUMNS + column;
const lineOfMark = (mark: number): number => Math.floor(mark / MOST_COLUMNS);
export const columnOfMark = (mark: number): number => mark & (MOST_COLUMNS - 1);

/** A CSV file or a sheet, before anything is known about its header or types. */
export interface Grid {
  /** Names it in messages: `orders.csv`, or `book.xlsx, sheet "March"`. */
  label: string;
  unit: 'line' | 'row' | 'record';
  /** For a sheet: the positions of the columns that have real numbers, whose decimal mark is not in doubt. */
  numberColumns?: Set<number>;
  /** Where the file's writer has recorded them: each column's type. Its first row is then the header, and all others data. */
  recordedTypes?: LogicalType[];
  /** Gives the text that a cell such as `="0123"` stands for. Known after the first block. */
  unwrap?: (text: string) => string;
  /** The line of a last row that has no line end, and so may be cut short. Known after the last block. */
  unendedLine?: number;
  /** What the user should know about how it was read. Complete once `blocks` has ended. */
  remarks(): string[];
  /** Once it has been read to its end, it gives the same rows each time, or throws. */
  blocks(withMarks?: boolean): AsyncIterable<Block> | Iterable<Block>;
}

/** `orders.csv, line 12` */
export function place({ label, unit }: Pick<Grid, 'label' | 'unit'>, line: number | undefined): string {
  return `${label}, ${unit} ${line}`;
}

export function badFile(message: string, cause?: unknown): DataPortalError {
  return new DataPortalError('value', message, { cause });
}

/** A block of rows that all have `width` cells. */
export function blockAround({ data, rows }: Batch, lines: ArrayLike<number>, width: number): Block {
  const ends = new Int32Array(rows);
  for (let row = 0, end = 0; row < rows; row++) ends[row] = end = data.indexOf(10, end) + 1;
  return { data, rows, lines: Float64Array.from(lines), cells: ends.map(() => width), ends };
}

export function blockOf(rows: string[], lines: ArrayLike<number>, width: number): Block {
  return blockAround(batchOf(rows), lines, width);
}

function marksBefore(marks: Float64Array, line: number): number {
  let [low, high] = [0, marks.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (marks[middle]! < markOf(line, 0)) low = middle + 1;
    else high = middle;
  }
  return low;
}

export function sliceBlock(block: Block, from: number, to: number = block.rows): Block {
  if (from === 0 && to === block.rows) return block;
  const start = block.ends[from - 1] ?? 0;
  const { marks } = block;
  const [first = 0, last = -1] = [block.lines[from], block.lines[to - 1]];
  return {
    data: block.data.subarray(start, block.ends[to - 1] ?? 0),
    rows: to - from,
    lines: block.lines.subarray(from, to),
    cells: block.cells.subarray(from, to),
    ends: block.ends.subarray(from, to).map((end) => end - start),
    marks: marks?.subarray(marksBefore(marks, first), marksBefore(marks, last + 1)),
  };
}

/** The block without the rows that start on these lines. */
export function withoutLines(block: Block, lines: ReadonlySet<number>): Block {
  const kept = lines.size === 0 ? undefined : [...block.lines.keys()].filter((row) => !lines.has(block.lines[row]!));
  if (!kept || kept.length === block.rows) return block;
  const parts = kept.map((row) => block.data.subarray(block.ends[row - 1] ?? 0, block.ends[row]));
  let end = 0;
  return {
    data: Buffer.concat(parts),
    rows: kept.length,
    lines: Float64Array.from(kept, (row) => block.lines[row]!),
    cells: Int32Array.from(kept, (row) => block.cells[row]!),
    ends: Int32Array.from(parts, ({ length }) => (end += length)),
    marks: block.marks?.filter((mark) => !lines.has(lineOfMark(mark))),
  };
}

/** `count` rows, after the first `skip`. */
export async function* rowRange(
  blocks: ReturnType<Grid['blocks']>,
  skip: number,
  count: number,
): AsyncGenerator<Block> {
  let at = -skip;
  for await (const block of blocks) {
    const [from, to] = [Math.max(0, -at), Math.min(block.rows, count - at)];
    if (from < to) yield sliceBlock(block, from, to);
    at += block.rows;
  }
}
