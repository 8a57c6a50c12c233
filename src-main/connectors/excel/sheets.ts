import type { CellObject, Range, WorkSheet } from '@e965/xlsx';
import { BATCH_BYTES, encodeField } from '../../engine/rows/codec.ts';
import { counted } from '../../engine/wording.ts';
import type { PinnedFile } from '../tabular/files.ts';
import { badFile, type Block, blockOf, type Grid } from '../tabular/grid.ts';
import type { TableSettings } from '../tabular/settings.ts';
import { valueOf } from './cells.ts';
import { cellsOf, readWorkbook } from './workbook.ts';

/** The rows that have values, by their number. The arrays have holes. */
type Rows = Map<number, string[]>;

/** A cell that is merged over several rows belongs to each, but is saved in the first. Returns how many rows got one. */
function fillMerged(rows: Rows, merges: Range[]): number {
  const filled = new Set<number>();
  for (const { s: start, e: end } of merges) {
    const value = rows.get(start.r + 1)?.[start.c];
    // An empty row stays empty, and ends the merge.
    for (let line = start.r + 2; value !== undefined && line <= end.r + 1; line++) {
      const values = rows.get(line);
      if (!values || values[start.c] !== undefined) break;
      values[start.c] = value;
      filled.add(line);
    }
  }
  return filled.size;
}

function sheetGrid(
  label: string,
  sheet: WorkSheet,
  from1904: boolean,
  { decimalMark }: TableSettings,
): Grid | undefined {
  const numeric = new Set<number>();
  function spell(cell: CellObject, column: number): string {
    const value = valueOf(cell, from1904);
    if (typeof value === 'string') return value;
    numeric.add(column);
    return decimalMark === 'comma' ? String(value).replace('.', ',') : String(value);
  }

  // The arrays have holes, which `forEach` passes over.
  const rows: Rows = new Map();
  const used = new Set<number>();
  let uncomputed: number | undefined;
  cellsOf(sheet).forEach((row, index) => {
    const values: string[] = [];
    row?.forEach((cell, column) => {
      if (cell?.f !== undefined && (cell.t === 'z' || cell.v === undefined)) uncomputed ??= index + 1;
      const text = cell && cell.t !== 'z' && spell(cell, column);
      if (!text) return;
      values[column] = text;
      used.add(column);
    });
    if (values.some((value) => value.trim() !== '')) rows.set(index + 1, values);
  });
  if (rows.size === 0) return undefined;
  const filled = fillMerged(rows, sheet['!merges'] ?? []);
  const remarks = filled > 0 ? [`${label}: ${counted(filled, 'row')} got the value of a merged cell above.`] : [];

  // One stray cell far to the right must not make every row that wide.
  const columns = [...used].sort((a, b) => a - b);
  function* blocks(): Generator<Block> {
    if (uncomputed !== undefined) {
      const advice = 'Open the workbook in a spreadsheet and save it, so that its formulas are computed';
      throw badFile(`${label}, row ${uncomputed} has a formula that was saved without its value. ${advice}.`);
    }
    let [encoded, lines, size]: [string[], number[], number] = [[], [], 0];
    for (const [line, values] of rows) {
      const row = columns.map((column) => encodeField(values[column] ?? null)).join('\t');
      encoded.push(row);
      lines.push(line);
      if ((size += row.length) < BATCH_BYTES) continue;
      yield blockOf(encoded, lines, columns.length);
      [encoded, lines, size] = [[], [], 0];
    }
    if (encoded.length > 0) yield blockOf(encoded, lines, columns.length);
  }
  const numberColumns = new Set(columns.flatMap((column, position) => (numeric.has(column) ? position : [])));
  return { label, unit: 'row', numberColumns, remarks: () => remarks, blocks };
}

/** The sheets that have cells, by name. Numbers and dates are spelt out, so that types are found as in a CSV file. */
export async function sheetGrids(
  file: PinnedFile,
  settings: TableSettings,
  signal: AbortSignal,
): Promise<Map<string, Grid>> {
  const book = await readWorkbook(file, signal);
  const from1904 = book.Workbook?.WBProps?.date1904 === true;
  const grids = new Map<string, Grid>();
  for (const name of book.SheetNames) {
    const grid = sheetGrid(`${file.name}, sheet "${name}"`, book.Sheets[name]!, from1904, settings);
    if (grid) grids.set(name, grid);
  }
  return grids;
}
