/** Walks two sides' batches in step, and passes over equal rows without making strings of them. */
import { exactBatch } from '../rows/codec.ts';
import { significantEnd } from '../rows/hashes.ts';
import { wordsOf } from '../rows/words.ts';
import type { Batch } from '../source.ts';
import { type Matching, fieldSpellings, formsOf } from './spelling.ts';

const [TAB, NEWLINE] = [9, 10];

interface Row {
  line: string;
  identity: string;
  /** Where it starts, and where the row after it does. */
  start: number;
  next: number;
}

/** A place in one side's rows. */
export class Cursor {
  data: Buffer = Buffer.alloc(0);
  words: DataView = wordsOf(this.data);
  /** Where the next row starts. */
  at = 0;
  /** How many rows have arrived. */
  rows = 0;
  isDone = false;
  private row?: Row;
  private readonly batches: AsyncIterator<Batch>;

  constructor(batches: AsyncIterable<Batch>) {
    this.batches = batches[Symbol.asyncIterator]();
  }

  get hasRow(): boolean {
    return this.at < this.data.length;
  }

  /** Waits until it has a row, or there are no more. */
  async fill(): Promise<void> {
    while (!this.hasRow && !this.isDone) {
      const next = await this.batches.next();
      if (next.done) this.isDone = true;
      else {
        [this.data, this.at, this.row] = [exactBatch(next.value).data, 0, undefined];
        this.words = wordsOf(this.data);
        this.rows += next.value.rows;
      }
    }
  }

  /** The next row, which is decoded only once however often it is looked at. */
  peek(identify: (line: string) => string): Row {
    const { data, at } = this;
    if (this.row?.start === at) return this.row;
    const end = data.indexOf(NEWLINE, at);
    const line = data.toString('utf8', at, end);
    return (this.row = { line, identity: identify(line), start: at, next: end + 1 });
  }

  /** A read that is left unfinished must free its stream. */
  async close(): Promise<void> {
    await this.batches.return?.();
  }
}

/** How many bytes agree from two places on. */
function commonLength(ours: Cursor, from: number, theirs: Cursor, to: number): number {
  const most = Math.min(ours.data.length - from, theirs.data.length - to);
  const [a, b] = [ours.words, theirs.words];
  let length = 0;
  while (length + 4 <= most && a.getInt32(from + length, true) === b.getInt32(to + length, true)) length += 4;
  while (length < most && a.getUint8(from + length) === b.getUint8(to + length)) length++;
  return length;
}

function fieldEnd(data: Buffer, at: number): number {
  while (data[at] !== TAB && data[at] !== NEWLINE) at++;
  return at;
}

/** Gives a function that moves two cursors past equal rows, up to a pair that differs or the end of a batch. */
export function equalRowSkipper(matching: Matching): (source: Cursor, copy: Cursor) => void {
  const { columns, isStrict } = matching;
  const forms = formsOf(matching);
  const [ourSpellings, theirSpellings] = [
    fieldSpellings(columns, 'source', isStrict),
    fieldSpellings(columns, 'destination', isStrict),
  ];

  return (source, copy) => {
    const [ours, theirs] = [source.data, copy.data];
    // The places up to which the rows are equal, and the column that these are in.
    let [a, b, column] = [source.at, copy.at, 0];
    while (a < ours.length && b < theirs.length) {
      const common = commonLength(source, a, copy, b);
      // Going back from the first byte that differs finds the start of its field and of its row.
      let [start, back, tabs] = [-1, common, 0];
      for (let byte; back > 0 && (byte = ours[a + back - 1]) !== NEWLINE; back--) {
        if (byte !== TAB) continue;
        if (tabs++ === 0) start = back;
      }
      if (back > 0) [source.at, copy.at, column] = [a + back, b + back, 0];
      if (a + common === ours.length || b + common === theirs.length) return;
      column += tabs;
      if (start < 0) start = back;
      const [ourEnd, theirEnd] = [fieldEnd(ours, a + common), fieldEnd(theirs, b + common)];
      [a, b] = [a + start, b + start];
      const length = forms[column] === 'fraction' ? significantEnd(ours, a, ourEnd) - a : Infinity;
      const isSame =
        (length <= common - start && significantEnd(theirs, b, theirEnd) - b === length) ||
        ourSpellings[column]?.(ours.toString('utf8', a, ourEnd)) ===
          theirSpellings[column]?.(theirs.toString('utf8', b, theirEnd));
      if (!isSame || ours[ourEnd] !== theirs[theirEnd] || column >= columns.length) return;
      [a, b] = [ourEnd + 1, theirEnd + 1];
      if (ours[ourEnd] === TAB) column++;
      else [source.at, copy.at, column] = [a, b, 0];
    }
  };
}
