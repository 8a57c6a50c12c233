import { counted, shown } from '../../../../src-shared/wording.ts';
import { decodeField, linesOf, NULL_FIELD } from '../../../engine/rows/codec.ts';
import { BAD_QUOTES, badFile, type Block, blockOf, type Grid, place } from './grid.ts';
import { hasValue, isPlaceholder, type Row } from './layout.ts';
import { familyOfText } from './profile.ts';

/** Filling in more would let a small file grow without bounds. */
const MOST_ABSENT = 100;

export function badQuotes(grid: Grid, line: number | undefined): Error {
  const advice = 'Inside quotes, a quote is written twice (""). See also the setting quotes';
  return badFile(`${place(grid, line)}: text follows a closing quote, or a quote is not closed. ${advice}.`);
}

/** Gives every row of a table the same number of cells. A row may omit its last cells, or add empty ones. */
export class Squarer {
  /** For each column: whether the first whole rows have only numbers, dates or truth values in it. */
  readonly #typed: boolean[];
  readonly #hasWholeRows: boolean;
  /** The rows that omit a named column, counted during the first reading. */
  #short = { count: 0, first: 0, last: 0, cells: 0 };

  /** The first `named` of the `width` columns have names. `first` are the table's first rows. */
  constructor(
    private readonly grid: Grid,
    private readonly width: number,
    private readonly named: number,
    first: Row[],
  ) {
    const whole = first.filter(({ cells }) => cells.length >= named);
    this.#hasWholeRows = whole.length > 0;
    this.#typed = Array.from({ length: width }, (_, column) => {
      const values = whole.filter(({ cells }) => hasValue(cells[column]));
      return values.length > 0 && values.every(({ typed }) => typed[column]);
    });
  }

  square(block: Block): Block {
    const { width } = this;
    if (block.cells.every((cells) => cells === width)) return block;
    const rows = linesOf(block).map((row, index) => {
      if (block.cells[index] === width) return row;
      const [cells, line] = [row.split('\t'), block.lines[index]!];
      if (block.cells[index] === BAD_QUOTES) throw badQuotes(this.grid, line);
      if (cells.length < width - MOST_ABSENT || cells.slice(width).some((cell) => decodeField(cell)?.trim()))
        throw this.#misfit(line, cells.length);
      if (cells.length < this.named && line > this.#short.last) this.#admitShort(cells, line);
      return Array.from({ length: width }, (_, column) => cells[column] ?? NULL_FIELD).join('\t');
    });
    return { ...blockOf(rows, block.lines, width), marks: block.marks };
  }

  /** Called after the last row. Throws if the file was cut short in it. */
  finish(): string[] {
    const { grid } = this;
    const { count, first, last, cells } = this.#short;
    if (count === 0) return [];
    if (last === grid.unendedLine)
      throw this.#misfit(last, cells, ', and no line end, so the file seems to be cut short');
    return [
      `${grid.label}: the missing last cells of ${counted(count, 'row')}, from ${grid.unit} ${first} on, are NULL.`,
    ];
  }

  /** A short row whose cells do not suit their columns has lost a cell elsewhere, or is half of a broken line. */
  #admitShort(cells: string[], line: number): void {
    if (cells.length === 1 && !this.#hasWholeRows) throw this.#misfit(line, 1);
    for (const [column, cell] of cells.entries()) {
      const text = this.#typed[column] ? (decodeField(cell)?.trim() ?? '') : '';
      if (text !== '' && !familyOfText(text) && !isPlaceholder(text))
        throw this.#misfit(line, cells.length, `, and ${shown(text)} does not suit column ${column + 1}`);
    }
    const { count, first } = this.#short;
    this.#short = { count: count + 1, first: first || line, last: line, cells: cells.length };
  }

  #misfit(line: number, cells: number, detail: string = ''): Error {
    const columns = counted(cells < this.named ? this.named : this.width, 'column');
    return badFile(
      `${place(this.grid, line)} has ${counted(cells, 'cell')}, but the table has ${columns}${detail}. ` +
        'Mend the row, or see the settings delimiter, firstLine and footerRows.',
    );
  }
}
