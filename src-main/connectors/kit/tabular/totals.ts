// Rows of totals. A row is one only if its label says so and its numbers are the sums of the rows above it.
import { capitalised } from '../../../../src-shared/wording.ts';
import { decodeField, linesOf } from '../../../engine/rows/codec.ts';
import { conventionsOf, decide } from './columns.ts';
import { type Block, blockOf, type Grid, place, sliceBlock, withoutLines } from './grid.ts';
import { cellsOf, hasValue, leftOut, quoteRow, type Row, rowAt } from './layout.ts';
import { type Profile, readings } from './profile.ts';
import { firstValueAt } from './strays.ts';

const WORDS =
  'total|totals|totale|totali|totales|totaal|totalt|sum|summe|summa|suma|somme|soma|gesamt|gesamtsumme|gesamtergebnis|' +
  'insgesamt|zwischensumme|razem|celkem|toplam|yhteensä|összesen|итого|всего|合計|合计|总计|総計|小計|합계';
const WORD = `(?:grand |sub-?|sub |sous-)?(?:${WORDS}):?`;
const BARE_LABEL = new RegExp(`^${WORD}$`, 'iu');
const LABEL = new RegExp(`^(?:${WORD}(?: .{1,60})?|.{1,60} (?:sub)?total:?)$`, 'iu');
/** Three bytes as one number, in which ASCII letters have no case. */
const trigram = (bytes: Buffer, at: number): number =>
  (bytes[at]! << 16) | (bytes[at + 1]! << 8) | bytes[at + 2]! | 0x202020;
const STARTS = new Set(
  `${WORDS}|grand|sub|sous`
    .split('|')
    .flatMap((word) => [word, word.toUpperCase(), capitalised(word)])
    .map((word) => trigram(Buffer.from(word), 0)),
);
const ENDS = new Set(['tal', 'al:'].map((end) => trigram(Buffer.from(end), 0)));
/** With more such labels than this, they are the table's own values. */
const MOST_LABELLED = 50_000;
const LONGEST_ROW = 64 * 1024;

/** Rules out most rows by a few bytes, since every row is asked. */
function mayBeLabelled(block: Block, row: number): boolean {
  const { data } = block;
  const start = firstValueAt(block, row);
  if (data[start]! < 65) return false;
  let end = start;
  for (const most = start + 200; end < most && data[end]! > 10;) end++;
  const isLikely = STARTS.has(trigram(data, start)) || ENDS.has(trigram(data, end - 3));
  return isLikely && LABEL.test(data.toString('utf8', start, end).trim());
}

interface Labelled {
  row: Row;
  /** The row as its block has it. */
  bytes: string;
  marks: number[];
}

/** What a column is, as far as the rows without such a label show. */
interface Summed {
  isText: boolean;
  read?: (text: string) => string | undefined;
}

/** A column that stays text is added up too, as far as it has numbers: its type must not decide which rows arrive. */
export function summedColumns(profiles: Profile[]): Summed[] {
  const conventions = conventionsOf(profiles);
  const any = readings(conventions).filter(({ family }) => family === 'number');
  const read = (text: string): string | undefined =>
    /^[-(\d]/.test(text) ? (any[0]?.read(text) ?? any[1]?.read(text)) : undefined;
  return profiles.map((profile) => {
    const { type, numbers } = decide(profile, conventions);
    return { isText: type.kind === 'text', read: type.kind === 'text' ? read : numbers?.read };
  });
}

/** A total is certain if its label stands among numbers or dates, and weak if its sums may be chance. */
type Match = 'certain' | 'strong' | 'weak';

/** The running sums of a table's columns, and which of its cells have been the same in every row. */
class Sums {
  readonly values: number[];
  /** For each column: how many of its numbers were not zero. */
  readonly #terms: number[];
  #same?: (string | undefined)[];

  constructor(private readonly columns: Summed[]) {
    this.values = columns.map(() => 0);
    this.#terms = columns.map(() => 0);
  }

  add(cells: string[], numbers: number[]): void {
    this.#same ??= [...cells];
    for (let column = 0; column < numbers.length; column++) {
      this.values[column]! += numbers[column] || 0;
      if (numbers[column]) this.#terms[column]!++;
      if (this.#same[column] !== cells[column]) this.#same[column] = undefined;
    }
  }

  /** Undefined if the row's numbers are not these sums. */
  explain({ cells }: Row, numbers: number[]): Match | undefined {
    const label = cells.findIndex(Boolean);
    const others = cells.flatMap((cell, column) => (column > label && hasValue(cell) ? column : []));
    const isSum = (column: number): boolean =>
      Math.abs(numbers[column]! - this.values[column]!) <= 1e-11 * Math.max(1, Math.abs(numbers[column]!));
    const matches = others.filter(isSum);
    const misses = others.filter((column) => !isSum(column) && cells[column] !== this.#same?.[column]);
    if (!matches.some((column) => numbers[column] !== 0)) return undefined;
    if (!this.columns[label]?.isText) return 'certain';
    // A row that has text or a date of its own is data.
    if (misses.length >= matches.length || misses.some((column) => !/^[-\d.,]+ ?%?$/.test(cells[column]!)))
      return undefined;
    const terms = Math.max(...matches.map((column) => this.#terms[column]!));
    // "Total Recall" may be a name, and one small number is easily the sum of two others.
    const isTelling = terms > 2 || matches.length > 1 || cells[matches[0]!]!.length > 2;
    return terms > 1 && (isTelling || BARE_LABEL.test(cells[label]!)) ? 'strong' : 'weak';
  }
}

export class Totals {
  /** The lines of the rows that are totals. Complete after `settle`. */
  readonly lines = new Set<number>();
  readonly #labelled = new Map<number, Labelled>();
  /** The line of a row that has the right sums, but too little else for it. */
  #doubtful?: number;

  get hasCandidates(): boolean {
    return this.#labelled.size > 0;
  }

  /** The block without the rows that are labelled as totals, which wait for `settle`. */
  withhold(block: Block): Block {
    const lines = new Set<number>();
    for (let row = 0; row < block.rows && this.#labelled.size < MOST_LABELLED; row++) {
      if (!mayBeLabelled(block, row)) continue;
      const [start, end, line] = [block.ends[row - 1] ?? 0, block.ends[row]!, block.lines[row]!];
      if (end - start > LONGEST_ROW || cellsOf(block, row).filter(Boolean).length < 2) continue;
      const marks = [...(sliceBlock(block, row, row + 1).marks ?? [])];
      this.#labelled.set(line, { row: rowAt(block, row), bytes: block.data.toString('utf8', start, end - 1), marks });
      lines.add(line);
    }
    return withoutLines(block, lines);
  }

  /** Adds up the table's `blocks`, and gives back the withheld rows that are no totals. */
  async settle(blocks: AsyncIterable<Block>, columns: Summed[]): Promise<Block> {
    if (this.#labelled.size < MOST_LABELLED) await this.#addUp(blocks, columns);
    const data = [...this.#labelled.values()].filter(({ row }) => !this.lines.has(row.line));
    const [rows, lines] = [data.map(({ bytes }) => bytes), data.map(({ row }) => row.line)];
    return { ...blockOf(rows, lines, columns.length), marks: Float64Array.from(data.flatMap(({ marks }) => marks)) };
  }

  /** `lastLine` is that of the table's last row. */
  remarks(grid: Grid, lastLine: number): string[] {
    const totals = [...this.lines].map((line) => this.#labelled.get(line)!.row);
    const last = this.lines.has(lastLine) ? undefined : this.#labelled.get(this.#doubtful ?? lastLine)?.row;
    const kept = last && `${place(grid, last.line)} looks like a total (${quoteRow(last)}) and was kept as a row`;
    return [
      ...leftOut(grid, totals, 'a total of the rows above', 'allRows'),
      ...(kept ? [`${kept}. The setting footerRows leaves rows out.`] : []),
    ];
  }

  async #addUp(blocks: AsyncIterable<Block>, columns: Summed[]): Promise<void> {
    const all = new Sums(columns);
    let section = new Sums(columns);
    let [isCertain, isStrong, endsInTotal] = [false, false, false];
    for await (const block of blocks) {
      for (const [index, text] of linesOf(block).entries()) {
        const cells = text.split('\t').map((field) => decodeField(field)?.trim() ?? '');
        const numbers = columns.map(({ read }, column) => Number(read?.(cells[column]!) ?? NaN));
        const row = this.#labelled.get(block.lines[index]!)?.row;
        const match = row && (all.explain(row, numbers) ?? section.explain(row, numbers));
        endsInTotal = match !== undefined;
        if (row && match) {
          this.lines.add(row.line);
          isCertain ||= match === 'certain';
          isStrong ||= match === 'strong';
          section = new Sums(columns);
        } else for (const sums of [all, section]) sums.add(cells, numbers);
      }
    }
    if (isCertain || (isStrong && (endsInTotal || this.lines.size > 1))) return;
    [this.#doubtful] = this.lines;
    this.lines.clear();
  }
}
