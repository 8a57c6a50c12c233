import { BYTE_ESCAPES, encodeField } from '../../../engine/rows/codec.ts';
import { BAD_QUOTES, type Block, markOf } from '../../kit/tabular/grid.ts';
import { familyOfText } from '../../kit/tabular/profile.ts';
import type { TextSettings } from '../../kit/tabular/settings.ts';
import { splitUnescaped } from './unescaped.ts';

const TAB = 9;
const LF = 10;
const CR = 13;
const SPACE = 32;
const QUOTE = 34;
const MINUS = 45;
const POINT = 46;
const LETTER_N = 78;
const BACKSLASH = 92;
/** DOS ended its text files with this. */
const END_OF_FILE = 26;

export interface Dialect {
  /** Absent for a file of one column. */
  delimiter?: string;
  /** The file puts spaces after its delimiters, which are no part of the values. */
  spaced: boolean;
  /** How a quote is written inside a value. Default: `doubled`. */
  quotes?: TextSettings['quotes'];
  /** An empty row is a row of NULLs, as in the files that DataPortal writes. */
  keepsEmptyRows?: boolean;
}

/** Files with tabs or bars are often written without any quoting. */
export const mayBeUnquoted = ({ delimiter }: Dialect): boolean => delimiter === '\t' || delimiter === '|';

function isBlank(input: Buffer, start: number, end: number, delimiter: number): boolean {
  for (let at = start; at < end; at++) {
    const byte = input[at];
    if (byte !== delimiter && byte !== SPACE && byte !== TAB && byte !== END_OF_FILE) return false;
  }
  return true;
}

/** Digits, with at most a minus sign before them and a point among them. */
function isPlainNumber(bytes: Buffer, start: number, end: number): boolean {
  const first = bytes[start] === MINUS ? start + 1 : start;
  for (let at = first, points = 0; at < end; at++) {
    const byte = bytes[at]!;
    if (byte >= 48 && byte <= 57) continue;
    if (byte !== POINT || ++points > 1 || at === first || at === end - 1) return false;
  }
  return end > first;
}

/** Quotes that join what may as well be separate rows. */
export interface Joined {
  line: number;
  /** Every line has the cells of a row, with a number or a date wherever the first line has one. */
  looksLikeRows: boolean;
}

/** Undefined unless several of a row's lines would each be a whole row, if quotes were plain text. */
function joinedIn(row: string, line: number, delimiter: string, cells: number): Joined | undefined {
  const lines = row.split(/[\r\n]+/).map((text) => text.split(delimiter, cells + 1));
  if (lines.filter(({ length }) => length === cells).length < 2) return undefined;
  const typed = lines[0]!.flatMap((cell, column) => (familyOfText(cell) ? column : []));
  const isRow = (each: string[]): boolean => each.length === cells && typed.every((at) => familyOfText(each[at]!));
  return { line, looksLikeRows: typed.length > 0 && lines.every(isRow) };
}

/**
 * Rewrites CSV as rows of the canonical encoding, byte by byte: RFC 4180, with any line end and any delimiter.
 * A quote inside an unquoted cell is text. An unquoted empty cell is NULL.
 */
export class Scanner {
  /** The line on which the next row starts. */
  line = 1;
  /** The first such place. Looked for only where `mayBeUnquoted`. */
  joined?: Joined;
  readonly #delimiter: number;
  readonly #dialect: Dialect;
  readonly #withMarks: boolean;
  /** The bytes that an unquoted cell cannot simply be copied past. */
  readonly #stops = BYTE_ESCAPES.slice();
  /** The same for a quoted cell. */
  readonly #quotedStops = BYTE_ESCAPES.with(QUOTE, 1);
  #output = Buffer.alloc(0);
  #marks = new Float64Array(0);
  #lines = new Float64Array(0);
  #cells = new Int32Array(0);
  #ends = new Int32Array(0);

  constructor(dialect: Dialect, withMarks: boolean = false) {
    this.#withMarks = withMarks;
    const { delimiter } = dialect;
    this.#delimiter = delimiter?.charCodeAt(0) ?? -1;
    this.#dialect = dialect;
    if (delimiter) this.#stops[this.#delimiter] = 1;
  }

  /** `input` must end with a line end. `used` stops short of its end if the last row's quote is still open. */
  scan(input: Buffer): { block: Block; used: number } {
    if (this.#output.length < input.length * 3) {
      // An empty cell grows most, from one byte to three. So does an empty row.
      this.#output = Buffer.allocUnsafeSlow(input.length * 4);
      // A quoted number and its delimiter take four bytes.
      this.#marks = new Float64Array(Math.ceil(this.#output.length / 12));
    }
    const output = this.#output;
    const stops = this.#stops;
    const quotedStops = this.#quotedStops;
    const delimiter = this.#delimiter;
    const { spaced, keepsEmptyRows, quotes } = this.#dialect;
    const quote = quotes === 'none' ? -1 : QUOTE;
    const isEscaped = quotes === 'backslash';
    const isUnescaped = quotes === 'unescaped';
    const marks = this.#marks;
    const withMarks = this.#withMarks;
    let marked = 0;
    const { length } = input;
    let used = 0;
    let written = 0;
    let rows = 0;

    scanning: while (used < length) {
      let at = used;
      let out = written;
      let cells = 0;
      let breaks = 1;
      let broken = false;
      let byte: number;
      do {
        const start = out;
        byte = input[at++]!;
        if (spaced) while (byte === SPACE) byte = input[at++]!;
        const quoted = byte === quote;
        if (quoted) {
          for (;;) {
            if (at === length) break scanning;
            byte = input[at++]!;
            // The input ends with a line end, which stops this loop.
            while (quotedStops[byte] === 0) {
              output[out++] = byte;
              byte = input[at++]!;
            }
            if (byte === QUOTE && (byte = input[at++]!) !== QUOTE) break;
            if (byte === QUOTE) output[out++] = byte;
            else if (byte === BACKSLASH && isEscaped && input[at] === QUOTE) output[out++] = input[at++]!;
            else {
              if (byte === BACKSLASH && isEscaped && input[at] === BACKSLASH) at++;
              if (byte === LF || (byte === CR && input[at] !== LF)) breaks++;
              output[out++] = BACKSLASH;
              output[out++] = BYTE_ESCAPES[byte]!;
            }
          }
          while (byte !== delimiter && (byte === SPACE || byte === END_OF_FILE)) byte = input[at++]!;
          if (byte !== delimiter && byte !== LF && byte !== CR) {
            broken = true;
            if (isUnescaped) break;
          } else if (withMarks && isPlainNumber(output, start, out)) marks[marked++] = markOf(this.line, cells);
        }
        for (;;) {
          while (stops[byte] === 0) {
            output[out++] = byte;
            byte = input[at++]!;
          }
          if (byte === delimiter || byte === LF || byte === CR) break;
          output[out++] = BACKSLASH;
          output[out++] = BYTE_ESCAPES[byte]!;
          byte = input[at++]!;
        }
        if (out === start && !quoted) {
          output[out++] = BACKSLASH;
          output[out++] = LETTER_N;
        }
        output[out++] = TAB;
        cells++;
      } while (byte === delimiter);

      if (broken && isUnescaped) {
        used = this.#scanUnescaped(input, used, written, rows) | 0;
        written = this.#ends[rows++]!;
        continue;
      }
      if (breaks > 1) this.#noteJoined(input, used, at - 1, cells);

      if (keepsEmptyRows || !isBlank(input, used, at - 1, delimiter)) {
        if (rows === this.#ends.length) this.#grow();
        output[out - 1] = LF;
        this.#lines[rows] = this.line;
        this.#cells[rows] = broken ? BAD_QUOTES : cells;
        this.#ends[rows++] = written = out;
      }
      used = byte === CR && at < length && input[at] === LF ? at + 1 : at;
      this.line += breaks;
    }

    const data = Buffer.from(output.subarray(0, written));
    const [lines, cells, ends] = [this.#lines.slice(0, rows), this.#cells.slice(0, rows), this.#ends.slice(0, rows)];
    // The unfinished row is scanned again.
    while (marked > 0 && marks[marked - 1]! >= markOf(this.line, 0)) marked--;
    return { block: { data, rows, lines, cells, ends, marks: marks.slice(0, marked) }, used };
  }

  /** Makes the line at `start` the given row, whose quotes are not escaped. Gives the start of the next line. */
  #scanUnescaped(input: Buffer, start: number, written: number, row: number): number {
    let end = start;
    while (input[end] !== LF && input[end] !== CR) end++;
    const values = splitUnescaped(input.toString('latin1', start, end), this.#dialect.delimiter);
    const text = `${(values ?? [null]).map(encodeField).join('\t')}\n`;
    if (row === this.#ends.length) this.#grow();
    this.#lines[row] = this.line++;
    this.#cells[row] = values?.length ?? BAD_QUOTES;
    this.#ends[row] = written + this.#output.write(text, written, 'latin1');
    return input[end] === CR && input[end + 1] === LF ? end + 2 : end + 1;
  }

  #noteJoined(input: Buffer, start: number, end: number, cells: number): void {
    if (!mayBeUnquoted(this.#dialect)) return;
    this.joined ??= joinedIn(input.toString('utf8', start, end), this.line, this.#dialect.delimiter!, cells);
  }

  #grow(): void {
    const most = Math.max(1024, this.#ends.length * 4);
    const [lines, cells, ends] = [new Float64Array(most), new Int32Array(most), new Int32Array(most)];
    lines.set(this.#lines);
    cells.set(this.#cells);
    ends.set(this.#ends);
    [this.#lines, this.#cells, this.#ends] = [lines, cells, ends];
  }
}
