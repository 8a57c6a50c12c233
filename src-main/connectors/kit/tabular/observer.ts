import { decodeField } from '../../../engine/rows/codec.ts';
import { type Block, columnOfMark } from './grid.ts';
import { LONGEST, type Profile } from './profile.ts';

const [APOSTROPHE, EQUALS, BACKSLASH] = [39, 61, 92];

/** Enough of a long cell to show that it is text. */
const beginning = (data: Buffer, start: number): string => `${data.toString('utf8', start, start + 4 * LONGEST)}…`;

/** Shows each cell of a table to its column's profile. */
export class Observer {
  rows = 0;
  lastLine = 0;
  fewest: number;
  readonly nulls: Float64Array;
  /** For each column: the numbers that the file marks as text, and the cells that `unwrap` changes. */
  readonly marked: Float64Array;
  readonly wrapped: Float64Array;

  constructor(
    readonly profiles: Profile[],
    private readonly unwrap?: (text: string) => string,
  ) {
    this.marked = new Float64Array(profiles.length);
    this.wrapped = new Float64Array(profiles.length);
    this.fewest = profiles.length;
    this.nulls = new Float64Array(profiles.length);
  }

  /** Which columns have held only numbers, dates or truth values so far. */
  get typed(): boolean[] {
    return this.profiles.map(({ values, readings }) => values > 0 && readings.some(({ misses }) => misses === 0));
  }

  observe(block: Block): void {
    const { rows, lines, marks } = block;
    this.#seeCells(block);
    if (marks) this.#count(marks);
    this.rows += rows;
    this.lastLine = Math.max(lines[rows - 1] ?? 0, this.lastLine);
  }

  #seeCells({ data, rows, lines }: Block): void {
    const { profiles, nulls } = this;
    let at = 0;
    for (let row = 0; row < rows; row++) {
      let filled = profiles.length;
      for (let column = 0; column < profiles.length; column++) {
        const start = at;
        for (let byte = data[at]!; byte > 10 || byte < 9;) byte = data[++at]!;
        const end = at++;
        const profile = profiles[column]!;
        const first = data[start];
        if (first === BACKSLASH && data[start + 1] === 78) {
          nulls[column]!++;
          filled--;
          continue;
        }
        if ((first === APOSTROPHE || first === EQUALS) && this.#isWrapped(data, start, end)) {
          this.wrapped[column]!++;
          // `=""` is an empty cell, which says nothing about its column.
          if (first === EQUALS && end - start === 3) {
            profile.add('', lines[row]!);
            continue;
          }
        }
        if (profile.family === 'number' ? profile.addPlainNumber(data, start, end) : profile.live.length === 0)
          continue;
        if (profile.family === 'date' && profile.addPlainDate(data, start, end)) continue;
        const text = end - start > 16 * LONGEST ? beginning(data, start) : data.toString('utf8', start, end);
        profile.add(decodeField(text) ?? '', lines[row]!);
      }
      if (filled < this.fewest) this.fewest = filled;
    }
  }

  #count(marks: Float64Array): void {
    for (let at = 0; at < marks.length; at++) this.marked[columnOfMark(marks[at]!)]!++;
  }

  #isWrapped(data: Buffer, start: number, end: number): boolean {
    const text = this.unwrap && decodeField(data.toString('utf8', start, end));
    return typeof text === 'string' && this.unwrap?.(text) !== text;
  }
}
