import type { FeedSettings } from '../connectors/feed/fields.ts';
import type { Block } from '../connectors/tabular/grid.ts';
import { type Repeated, RepeatFinder } from '../connectors/tabular/repeats.ts';
import { typedBlocks } from '../connectors/tabular/values.ts';
import { batchOf, encodeField, linesOf, NULL_FIELD } from '../engine/rows/codec.ts';
import type { Batch } from '../engine/source.ts';
import { comparable } from '../engine/values/comparable.ts';
import { formatMoment, parseMoment } from '../engine/values/times.ts';
import type { KnownFile } from './archive.ts';
import type { Fitted } from './fit.ts';
import { GENERATED_KEY_LENGTH, type Layout } from './layout.ts';
import { digest, type Savepoint } from './memory.ts';

/** With more rows than this at the savepoint, later rows that tie with it are skipped rather than compared. */
const MOST_TIES = 10_000;

/** A file that fits. */
export interface Accepted extends KnownFile {
  tables(): Promise<Fitted[]>;
}

/** What became of a file's rows. */
export interface Outcome {
  file: Accepted;
  loaded: number;
  /** Before the start date, at or before the savepoint, or replaced by a row with the same key. */
  early: number;
  old: number;
  replaced: number;
  /** Some of its rows are not in the destination, and no later file's row stands for them. */
  keep: boolean;
}

async function* blocksOf(file: Accepted): AsyncGenerator<[Block, number]> {
  for (const [sheet, { table, columns }] of (await file.tables()).entries()) {
    for await (const block of typedBlocks(table, columns)) yield [block, sheet];
  }
}

/** Turns files into the rows of the feed's table: chosen by the start date, the savepoint and the key. */
export class Rows {
  readonly #layout: Layout;
  readonly #before?: Savepoint;
  /** Spelt as the date controller's values, which then compare as text. */
  readonly #start: string;
  readonly #saved: string;
  readonly #now = formatMoment(parseMoment(new Date().toISOString())!, 'instant');
  #repeated?: Repeated;
  /** As of the last complete `read`. */
  outcomes: Outcome[] = [];
  savepoint?: Savepoint;

  constructor(layout: Layout, { startDate }: FeedSettings, savepoint?: Savepoint) {
    const controller = layout.fields[layout.controller ?? -1];
    const spelt = (text = ''): string => {
      const moment = controller && parseMoment(text);
      return moment ? formatMoment(moment, controller.type.kind) : '';
    };
    this.#layout = layout;
    this.savepoint = this.#before = savepoint?.column === controller?.name ? savepoint : undefined;
    this.#start = spelt(startDate);
    this.#saved = layout.key.length === 0 ? spelt(this.#before?.value) : '';
  }

  /** Whether a file's rows depend on the other files, so that all must be known before the first is read. */
  get comparesFiles(): boolean {
    return this.#layout.key.length > 0 || this.#layout.controller !== undefined;
  }

  #dateOf(row: string): string | undefined {
    const { controller } = this.#layout;
    const date = controller === undefined ? undefined : row.split('\t', controller + 1)[controller];
    return date === NULL_FIELD ? undefined : date;
  }

  #tooOld(date: string | undefined): 'early' | 'old' | undefined {
    if (date === undefined) return undefined;
    if (date < this.#start) return 'early';
    return date < this.#saved || (date === this.#saved && !this.#before?.ties) ? 'old' : undefined;
  }

  /** Finds the rows that others stand for: by key, or without one by their whole content. */
  async compare(files: Accepted[]): Promise<void> {
    const { key, fields } = this.#layout;
    const ties = this.#before?.ties ?? [];
    if (this.#repeated || files.length === 0 || (key.length === 0 && files.length === 1 && ties.length === 0)) return;
    const spellings = key.map((position) => comparable(fields[position]!.type) ?? String);
    const keyOf = (row: string): string | null => {
      if (this.#tooOld(this.#dateOf(row))) return null;
      if (key.length === 0) return digest(row);
      const cells = row.split('\t');
      return key.map((position, at) => spellings[at]!(cells[position]!)).join('\t');
    };
    const finder = new RepeatFinder();
    try {
      if (key.length === 0) finder.add(-1, 0, ties);
      const sizes = files.map(() => 0);
      for (const [index, file] of files.entries()) {
        for await (const [block] of blocksOf(file)) {
          finder.add(index, sizes[index]!, linesOf(block).map(keyOf));
          sizes[index]! += block.rows;
        }
      }
      this.#repeated = finder.find(key.length > 0 ? 'replaced' : 'seen', sizes);
    } finally {
      finder.close();
    }
  }

  /** What follows each row of a sheet: the generated key without its line, and the generated date. */
  #generated({ name, hash }: Accepted, sheet: number): (line: number) => string {
    const { key, controller } = this.#layout;
    const date = controller === undefined ? `\t${this.#now}` : '';
    if (key.length > 0) return () => date;
    // One name may come again with other content.
    const short = Array.from(name)
      .slice(0, GENERATED_KEY_LENGTH - 32)
      .join('');
    const file = `\t${encodeField(short)}@${digest(name + hash).slice(0, 10)}${sheet > 0 ? `/${sheet + 1}` : ''}:`;
    return (line) => file + line + date;
  }

  async *read(files: AsyncIterable<Accepted> | Accepted[]): AsyncGenerator<Batch> {
    const { key, controller, fields } = this.#layout;
    const outcomes: Outcome[] = [];
    let highest = this.#before?.value ?? '';
    let ties = this.#before?.ties?.slice();
    for await (const file of files) {
      const outcome = { file, loaded: 0, early: 0, old: 0, replaced: 0, keep: false };
      const index = outcomes.push(outcome) - 1;
      let count = 0;
      for await (const [block, sheet] of blocksOf(file)) {
        const generated = this.#generated(file, sheet);
        const rows: string[] = [];
        linesOf(block).forEach((row, at) => {
          const date = this.#dateOf(row);
          const repeats = this.#repeated?.has(index, count++);
          const fate = this.#tooOld(date) ?? (!repeats ? 'loaded' : key.length > 0 ? 'replaced' : 'old');
          outcome[fate]++;
          if (fate !== 'loaded') return;
          rows.push(row + generated(block.lines[at]!));
          if (date === undefined || date < highest) return;
          if (date > highest) [highest, ties] = [date, key.length === 0 ? [] : undefined];
          if (ties && ties.push(row) > MOST_TIES) ties = undefined;
        });
        yield batchOf(rows);
      }
      outcome.keep = outcome.early + outcome.old > 0 || (this.#repeated?.within.has(index) ?? false);
    }
    this.outcomes = outcomes;
    const earlier = highest === this.#before?.value ? (this.#before.ties?.length ?? 0) : 0;
    const digests = ties?.map((row, at) => (at < earlier ? row : digest(row)));
    if (highest !== '') this.savepoint = { column: fields[controller!]!.name, value: highest, ties: digests };
  }
}
