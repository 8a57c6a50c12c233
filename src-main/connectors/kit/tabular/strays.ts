// Rows inside a table that are not its data: a repeated header, and lines of dashes.
import { type Block, type Grid, withoutLines } from './grid.ts';
import { cellsOf, leftOut, MOST_QUOTED, quoteRow, type Row, rowAt } from './layout.ts';

const BYTE_ORDER_MARK = 0xef;
const RULE_BYTES = Buffer.from('-=_+:');

/** Where a row's first cell with a value starts. */
export function firstValueAt({ data, ends }: Block, row: number): number {
  let at = row === 0 ? 0 : ends[row - 1]!;
  while (data[at] === 92 && data[at + 1] === 78 && data[at + 2] === 9) at += 3;
  return at;
}

/** As in `----,------` or `=========`. */
export function isRule(cells: string[]): boolean {
  return cells.every((cell) => /^[-=_+:| ]*$/.test(cell)) && cells.some((cell) => /[-=_]{3}/.test(cell));
}

/** Files that were joined keep their byte order marks, behind which quotes were not recognised. */
const spelling = (cells: string[]): string =>
  cells
    .join('\t')
    .replace(/^"(.*?)"/, '$1')
    .trimEnd();

export const repeats = (row: Row, header: Row[]): boolean =>
  header.some(({ cells }) => spelling(cells) === spelling(row.cells));

type Kind = 'a repeated header' | 'a line of dashes';

export class Strays {
  readonly #headers: Set<string>;
  /** For the first two bytes of a row: whether it is worth a closer look. */
  readonly #starts = new Uint8Array(256 * 256);
  readonly #found = new Map<Kind, { rows: Row[]; count: number }>();
  #kept?: Row;

  /** In a table of text alone, which `hasValues` denies, such rows may well be data. */
  constructor(
    header: Row[],
    private readonly width: number,
    private readonly hasValues: boolean,
  ) {
    // A header of numbers alone, such as 0,1,2, can be a row too.
    const named = header.filter(({ cells, typed }) => cells.some((cell, column) => cell !== '' && !typed[column]));
    this.#headers = new Set(named.map(({ cells }) => spelling(cells)));
    for (const { cells } of named) {
      const [first = 0, second] = Buffer.from(cells.find(Boolean) ?? '');
      if (second === undefined) this.#starts.fill(1, first * 256, first * 256 + 256);
      else this.#starts[first * 256 + second] = this.#starts[32 * 256 + first] = 1;
    }
    this.#starts[BYTE_ORDER_MARK * 256 + 0xbb] = 1;
    for (const first of RULE_BYTES) for (const second of [...RULE_BYTES, 9, 32]) this.#starts[first * 256 + second] = 1;
  }

  get isEmpty(): boolean {
    return this.#found.size === 0;
  }

  /** The block without its stray rows. The first reading `records` them. */
  remove(block: Block, records: boolean): Block {
    const { data, rows } = block;
    const lines = new Set<number>();
    for (let row = 0; row < rows; row++) {
      const at = firstValueAt(block, row);
      if (this.#starts[data[at]! * 256 + data[at + 1]!] !== 1) continue;
      const kind = this.#kindOf(block, row);
      if (!kind) continue;
      lines.add(block.lines[row]!);
      if (!records) continue;
      const found = this.#found.get(kind) ?? { rows: [], count: 0 };
      if (found.count++ < MOST_QUOTED) found.rows.push(rowAt(block, row));
      this.#found.set(kind, found);
    }
    return withoutLines(block, lines);
  }

  remarks(grid: Grid): string[] {
    const kept = this.#kept && `${grid.label}, ${grid.unit} ${this.#kept.line} (${quoteRow(this.#kept)})`;
    return [
      ...[...this.#found].flatMap(([kind, { rows, count }]) => leftOut(grid, rows, kind, 'allRows', count)),
      ...(kept ? [`${kept} is the same as the header, and was kept as a row, since the table holds only text.`] : []),
    ];
  }

  #kindOf(block: Block, row: number): Kind | undefined {
    const cells = cellsOf(block, row);
    if (this.#headers.has(spelling(cells))) {
      if (this.hasValues || this.width > 2) return 'a repeated header';
      this.#kept ??= rowAt(block, row);
    }
    const isNoData = this.width > 1 && (this.hasValues || cells.length < this.width);
    return isNoData && isRule(cells) ? 'a line of dashes' : undefined;
  }
}
