import { constants, deflateRawSync, inflateRawSync } from 'node:zlib';
import type { CellObject, Range } from '@e965/xlsx';
import { counted } from '../../../../src-shared/wording.ts';
import { BATCH_BYTES, NULL_FIELD, encodeField } from '../../../engine/rows/codec.ts';
import { badFile, type Block, blockAround, type Grid, markOf } from '../../kit/tabular/grid.ts';
import { PLAIN_NUMBER } from '../../kit/tabular/numbers.ts';
import type { TableSettings } from '../../kit/tabular/settings.ts';
import type { SheetSink } from './book.ts';
import { valueOf } from './cells.ts';

/** A row's number, and then its encoded values, in which an empty cell is empty. */
type Fields = (string | undefined)[];

/** Stands before a number in a text cell. No encoded value starts so. */
const AS_TEXT = '\\!';

const [TAB, NEWLINE, ZERO] = [9, 10, 48];
const [MARK_START, MARK_END] = Buffer.from(AS_TEXT);
const [NULL_START, NULL_END] = Buffer.from(NULL_FIELD);

/** Turns rows of `Fields` into a block of the `columns` that are in use. */
function blockOfPacked(packed: Buffer, rows: number, columns: number[]): Block {
  const data = Buffer.allocUnsafe(packed.length + rows * columns.length * (NULL_FIELD.length + 1));
  const [lines, marks] = [new Float64Array(rows), [] as number[]];
  let to = 0;
  for (let row = 0, at = 0; row < rows; row++, at++) {
    let line = 0;
    for (; packed[at] !== TAB; at++) line = line * 10 + packed[at]! - ZERO;
    lines[row] = line;
    for (let position = 0, column = -1; position < columns.length; position++) {
      // Columns that are not in use are empty in every row.
      for (; column < columns[position]! && packed[at] === TAB; column++) at++;
      if (packed[at] === MARK_START && packed[at + 1] === MARK_END) {
        marks.push(markOf(line, position));
        at += AS_TEXT.length;
      }
      const start = to;
      for (let byte; at < packed.length && (byte = packed[at]!) !== TAB && byte !== NEWLINE; at++) data[to++] = byte;
      if (to === start) {
        data[to++] = NULL_START!;
        data[to++] = NULL_END!;
      }
      data[to++] = position + 1 < columns.length ? TAB : NEWLINE;
    }
  }
  return {
    ...blockAround({ data: data.subarray(0, to), rows }, lines, columns.length),
    marks: Float64Array.from(marks),
  };
}

/** A cell that is merged over several rows belongs to each, but is saved in the first. */
class MergedCells {
  /** The rows that got a value. */
  filled = 0;
  /** What the row before hands down, by column. */
  private above: { column: number; value: string; last: number }[] = [];
  private line = 0;

  constructor(private readonly byFirstLine: Map<number, Range[]>) {}

  fillAll(rows: Buffer): Buffer {
    const all = String(rows)
      .split('\n')
      .map((row) => row.split('\t'));
    for (const fields of all) this.fill(fields);
    return Buffer.from(all.map((fields) => fields.join('\t')).join('\n'));
  }

  private fill(fields: Fields): void {
    const line = Number(fields[0]);
    // An empty row stays empty, and ends the merge.
    const isNext = line === this.line + 1;
    this.line = line;
    this.above = this.above.filter(({ column, last }) => isNext && line <= last && !fields[column + 1]);
    for (const { column, value } of this.above) fields[column + 1] = value;
    if (this.above.length > 0) this.filled++;
    for (const { s: start, e: end } of this.byFirstLine.get(line) ?? []) {
      const value = fields[start.c + 1];
      if (value) this.above.push({ column: start.c, value, last: end.r + 1 });
    }
  }
}

/** A sheet's columns and merges are known only after its last row, so its rows wait, packed. */
export class Sheet implements SheetSink {
  private readonly packs: { bytes: Buffer; rows: number }[] = [];
  private waiting: string[] = [];
  private waitingSize = 0;
  private readonly used = new Set<number>();
  private readonly numeric = new Set<number>();
  private readonly merges = new Map<number, Range[]>();
  /** The first row with a formula that has no value. */
  private uncomputed?: number;

  constructor(
    private readonly label: string,
    private readonly from1904: boolean,
    private readonly settings: TableSettings,
    private readonly onPacked: (bytes: number) => void,
  ) {}

  addRow(line: number, cells: (CellObject | undefined)[]): void {
    const fields: Fields = [String(line)];
    let isBlank = true;
    cells.forEach((cell, column) => {
      if (cell?.f !== undefined && (cell.t === 'z' || cell.v === undefined)) this.uncomputed ??= line;
      const text = cell && cell.t !== 'z' && this.spell(cell, column);
      if (!text) return;
      const isMarked = cell.t === 's' && PLAIN_NUMBER.test(text);
      fields[column + 1] = isMarked ? AS_TEXT + text : encodeField(text);
      this.used.add(column);
      isBlank &&= text.trim() === '';
    });
    if (isBlank as boolean) return;
    const row = fields.join('\t');
    this.waiting.push(row);
    if ((this.waitingSize += row.length) >= BATCH_BYTES) this.pack();
  }

  addMerge(range: Range): void {
    if (range.e.r === range.s.r) return;
    const others = this.merges.get(range.s.r + 1);
    if (others) others.push(range);
    else this.merges.set(range.s.r + 1, [range]);
  }

  /** Undefined if it has no values. */
  grid(): Grid | undefined {
    this.pack();
    if (this.packs.length === 0) return undefined;
    const { label, packs, merges, uncomputed } = this;
    // One stray cell far to the right must not make every row that wide.
    const columns = [...this.used].sort((a, b) => a - b);
    let filled = 0;
    function* blocks(): Generator<Block> {
      if (uncomputed !== undefined) {
        const advice = 'Open the workbook in a spreadsheet and save it, so that its formulas are computed';
        throw badFile(`${label}, row ${uncomputed} has a formula that was saved without its value. ${advice}.`);
      }
      const merged = new MergedCells(merges);
      for (const pack of packs) {
        const rows = inflateRawSync(pack.bytes);
        yield blockOfPacked(merges.size > 0 ? merged.fillAll(rows) : rows, pack.rows, columns);
      }
      ({ filled } = merged);
    }
    return {
      label,
      unit: 'row',
      numberColumns: new Set(columns.flatMap((column, position) => (this.numeric.has(column) ? position : []))),
      remarks: () => (filled > 0 ? [`${label}: ${counted(filled, 'row')} got the value of a merged cell above.`] : []),
      blocks,
    };
  }

  private spell(cell: CellObject, column: number): string {
    const value = valueOf(cell, this.from1904);
    if (typeof value === 'string') return value;
    this.numeric.add(column);
    return this.settings.decimalMark === 'comma' ? String(value).replace('.', ',') : String(value);
  }

  private pack(): void {
    if (this.waiting.length === 0) return;
    const bytes = deflateRawSync(this.waiting.join('\n'), { level: constants.Z_BEST_SPEED });
    this.packs.push({ bytes, rows: this.waiting.length });
    [this.waiting, this.waitingSize] = [[], 0];
    this.onPacked(bytes.length);
  }
}
