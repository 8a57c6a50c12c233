/** The old binary format, whose sheets have at most 65,536 rows. The library reads it whole. */
import { buffer } from 'node:stream/consumers';
import { type CellObject, read, type WorkBook, type WorkSheet } from '@e965/xlsx';
import { chunksOf, type PinnedFile } from '../../kit/tabular/files.ts';
import { badFile } from '../../kit/tabular/grid.ts';
import type { BookReader } from './book.ts';

/** A sheet's rows. The arrays have holes. */
function cellsOf(sheet: WorkSheet): ((CellObject | undefined)[] | undefined)[] {
  return sheet['!type'] === 'chart' ? [] : (sheet['!data'] ?? []);
}

/** Formatting every cell is slow. Only numbers in a region's own built-in format, which come without a pattern, need it. */
function parse(bytes: Buffer | string): WorkBook {
  const type = typeof bytes === 'string' ? ('string' as const) : ('buffer' as const);
  const options = { type, dense: true, cellNF: true, cellHTML: false, sheetStubs: true };
  const book = read(bytes, { ...options, cellText: false });
  const lacksPattern = (cell?: CellObject): boolean => cell?.t === 'n' && cell.z === undefined;
  const needsText = Object.values(book.Sheets).some((sheet) => cellsOf(sheet).some((row) => row?.some(lacksPattern)));
  return needsText ? read(bytes, options) : book;
}

/** Takes the binary format's bytes, or the text of Excel 2003's XML. */
export function readWhole(file: PinnedFile, content: Buffer | string, begin: Parameters<BookReader>[1]): void {
  const book = parse(content);
  for (const name of book.SheetNames) {
    const sheet = book.Sheets[name];
    // The library passes over a sheet that it cannot parse.
    if (!sheet) throw badFile(`${file.name} is damaged: its sheet "${name}" cannot be read.`);
    const sink = begin(name, book.Workbook?.WBProps?.date1904 === true);
    cellsOf(sheet).forEach((cells, index) => sink.addRow(index + 1, cells ?? []));
    for (const range of sheet['!merges'] ?? []) sink.addMerge(range);
  }
}

export const readXls: BookReader = async (file, begin, signal) =>
  readWhole(file, await buffer(chunksOf(file, signal)), begin);
