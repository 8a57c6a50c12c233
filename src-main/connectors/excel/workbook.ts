import { buffer } from 'node:stream/consumers';
import { type CellObject, read, type WorkBook, type WorkSheet } from '@e965/xlsx';
import { isKind } from '../../../src-shared/errors.ts';
import { chunksOf, type PinnedFile } from '../tabular/files.ts';
import { badFile } from '../tabular/grid.ts';

const MOST_MB = 256;

/** The sizes that a ZIP archive's directory gives for its parts, added up (APPNOTE.TXT 4.3.12 and 4.3.16). */
function unpackedSize(zip: Buffer): number {
  let total = 0;
  let at = zip.readUInt32LE(zip.lastIndexOf('PK\x05\x06') + 16);
  while (zip.readUInt32LE(at) === 0x02014b50) {
    total += zip.readUInt32LE(at + 24);
    at += 46 + zip.readUInt16LE(at + 28) + zip.readUInt16LE(at + 30) + zip.readUInt16LE(at + 32);
  }
  return total;
}

/** A sheet's rows. The arrays have holes. */
export function cellsOf(sheet: WorkSheet): ((CellObject | undefined)[] | undefined)[] {
  return sheet['!type'] === 'chart' ? [] : (sheet['!data'] ?? []);
}

/** Formatting every cell is slow. Only numbers in a region's own built-in format, which come without a pattern, need it. */
function parse(bytes: Buffer): WorkBook {
  const options = { dense: true, cellNF: true, cellHTML: false, sheetStubs: true };
  const book = read(bytes, { ...options, cellText: false });
  const lacksPattern = (cell?: CellObject): boolean => cell?.t === 'n' && cell.z === undefined;
  const needsText = Object.values(book.Sheets).some((sheet) => cellsOf(sheet).some((row) => row?.some(lacksPattern)));
  return needsText ? read(bytes, options) : book;
}

export async function readWorkbook(file: PinnedFile, signal: AbortSignal): Promise<WorkBook> {
  const tooLarge = badFile(`${file.name} has more than ${MOST_MB} MB when unpacked. Save its sheets as CSV.`);
  if (file.stats.size > MOST_MB * 2 ** 20) throw tooLarge;
  const bytes = await buffer(chunksOf(file, signal));
  const signature = bytes.toString('hex', 0, 4);
  // The library would take any other file for a sheet of text.
  if (signature !== '504b0304' && signature !== 'd0cf11e0') {
    throw badFile(
      `${file.name} is ${bytes.length === 0 ? 'empty' : 'not an Excel workbook. If Excel opens it, save it from there as one'}.`,
    );
  }
  try {
    if (signature === '504b0304' && unpackedSize(bytes) > MOST_MB * 2 ** 20) throw tooLarge;
    const book = parse(bytes);
    // The library passes over a sheet that it cannot parse.
    const lost = book.SheetNames.find((name) => !book.Sheets[name]);
    if (lost !== undefined) throw badFile(`${file.name} is damaged: its sheet "${lost}" cannot be read.`);
    return book;
  } catch (cause) {
    if (isKind(cause, 'value')) throw cause;
    const locked = /password|encrypt/i.test((cause as Error).message);
    throw badFile(
      `${file.name} ${locked ? 'is protected by a password' : 'is damaged, or not an Excel workbook'}.`,
      cause,
    );
  }
}
