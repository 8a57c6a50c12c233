import { NULL_FIELD, batchOf, encodeField, linesOf } from '../../../engine/rows/codec.ts';
import type { Batch } from '../../../engine/source.ts';
import { comparable } from '../../../engine/values/comparable.ts';
import { formatMoment, parseMoment } from '../../../engine/values/times.ts';
import type { Block } from '../../kit/tabular/grid.ts';
import { type Keys, type Repeated, findRepeats } from '../../kit/tabular/repeats.ts';
import { typedBlocks } from '../../kit/tabular/values.ts';
import type { KnownFile } from './archive.ts';
import type { Span } from './copies.ts';
import { DaySums } from './days.ts';
import type { FeedSettings } from './fields.ts';
import type { Fitted } from './fit.ts';
import { GENERATED_KEY_LENGTH, type Layout } from './layout.ts';
import { type Content, type Savepoint, digest } from './memory.ts';

/** With more rows than this at the savepoint, later rows that tie with it are skipped rather than compared. */
const MOST_TIES = 10_000;

/** A file that fits. */
export interface Accepted extends KnownFile {
  tables(): Promise<Fitted[]>;
  /** Where rows are appended: its rows, and those of them that an earlier version of it brought. */
  content?: Content;
  known?: Span;
}

/** What became of a file's rows. */
export interface Outcome {
  file: Accepted;
  loaded: number;
  /** Before the start date, brought by the file's earlier version, not past the savepoint, or replaced by key. */
  early: number;
  known: number;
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
  readonly #pattern: string;
  readonly #now = formatMoment(parseMoment(new Date().toISOString())!, 'instant');
  #repeated?: Repeated;
  /** As of the last complete `read`. */
  outcomes: Outcome[] = [];
  savepoint?: Savepoint;

  constructor(layout: Layout, { startDate, pattern = '' }: FeedSettings, savepoint?: Savepoint) {
    this.#pattern = pattern;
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
    const { key, controller, fields } = this.#layout;
    const isVersioned = key.length > 0 && controller !== undefined;
    const ties = this.#before?.ties ?? [];
    if (this.#repeated || files.length === 0 || (key.length === 0 && files.length === 1 && ties.length === 0)) return;
    const spellings = key.map((position) => comparable(fields[position]!.type) ?? String);
    const keyOf = (row: string): string | null => {
      if (this.#tooOld(this.#dateOf(row))) return null;
      if (key.length === 0) return digest(row);
      const cells = row.split('\t');
      return key.map((position, at) => spellings[at]!(cells[position]!)).join('\t');
    };
    const dateOf = (row: string): string | undefined => this.#dateOf(row);
    async function* keysOf(file: Accepted): AsyncGenerator<Keys> {
      for await (const [block] of blocksOf(file)) {
        const rows = linesOf(block);
        yield { keys: rows.map(keyOf), dates: isVersioned ? rows.map(dateOf) : undefined };
      }
    }
    const which = isVersioned ? 'outdated' : key.length > 0 ? 'replaced' : 'seen';
    this.#repeated = await findRepeats(which, files.map(keysOf), key.length === 0 ? ties : []);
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

  /** `origin` gives a further value for each row. */
  async *read(
    files: AsyncIterable<Accepted> | Accepted[],
    origin?: (file: Accepted, sheet: number, line: number) => string,
  ): AsyncGenerator<Batch> {
    const { key, controller, fields } = this.#layout;
    const outcomes: Outcome[] = [];
    let highest = this.#before?.value ?? '';
    let ties = this.#before?.ties?.slice();
    const days = key.length === 0 ? new DaySums(this.#before?.days) : undefined;
    for await (const file of files) {
      const skipped = new DaySums();
      let hasUnmatched = false;
      const outcome = { file, loaded: 0, early: 0, known: 0, old: 0, replaced: 0, keep: false };
      const index = outcomes.push(outcome) - 1;
      let count = 0;
      for await (const [block, sheet] of blocksOf(file)) {
        const generated = this.#generated(file, sheet);
        const rows: string[] = [];
        linesOf(block).forEach((row, at) => {
          const date = this.#dateOf(row);
          const [tooOld, number, line] = [this.#tooOld(date), count++, block.lines[at]!];
          const isKnown = file.known && number >= file.known.start && number < file.known.end;
          const repeats = this.#repeated?.has(index, number);
          const fate = isKnown ? 'known' : (tooOld ?? (!repeats ? 'loaded' : key.length > 0 ? 'replaced' : 'old'));
          outcome[fate]++;
          hasUnmatched ||= fate === 'old' && tooOld !== undefined;
          if (fate !== 'loaded') {
            if (days && date !== undefined && date <= this.#saved) skipped.add(date, row);
            return;
          }
          rows.push(row + generated(line) + (origin ? `\t${origin(file, sheet, line)}` : ''));
          if (date !== undefined) days?.add(date, row);
          if (date === undefined || date < highest) return;
          if (date > highest) [highest, ties] = [date, key.length === 0 ? [] : undefined];
          if (ties && ties.push(row) > MOST_TIES) ties = undefined;
        });
        yield batchOf(rows);
      }
      const lacksRows = outcome.early > 0 || ((hasUnmatched as boolean) && !skipped.isWithin(this.#before?.days));
      outcome.keep = lacksRows || (this.#repeated?.within.has(index) ?? false);
    }
    this.outcomes = outcomes;
    const earlier = highest === this.#before?.value ? (this.#before.ties?.length ?? 0) : 0;
    const digests = ties?.map((row, at) => (at < earlier ? row : digest(row)));
    if (highest === '') return;
    const column = fields[controller!]!.name;
    this.savepoint = { column, value: highest, ties: digests, days: days?.stored(), pattern: this.#pattern };
  }
}
