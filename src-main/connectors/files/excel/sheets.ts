import { DataPortalError } from '../../../../src-shared/errors.ts';
import { type PinnedFile, chunksOf } from '../../kit/tabular/files.ts';
import { type Grid, badFile } from '../../kit/tabular/grid.ts';
import type { TableSettings, TextSettings } from '../../kit/tabular/settings.ts';
import { CsvGrid } from '../csv/grid.ts';
import { TextFile } from '../csv/text.ts';
import { type BookReader, MOST_BYTES, stemOf, tooLarge } from './book.ts';
import { markupReader } from './markup.ts';
import { Sheet } from './sheet.ts';
import { readXls } from './xls.ts';
import { readXlsx } from './xlsx.ts';

/** By a file's first bytes, whatever its name. An .xlsx file with a password has the outside of an .xls file. */
const readers: Record<string, BookReader> = { '504b0304': readXlsx, d0cf11e0: readXls };

/** Throws if the file has changed since it was found. */
async function signatureOf(file: PinnedFile, signal: AbortSignal): Promise<string> {
  for await (const chunk of chunksOf(file, signal)) return chunk.toString('hex', 0, 4);
  throw badFile(`${file.name} is empty.`);
}

/** The sheets that have cells, by name. Numbers and dates are spelt out, so that types are found as in a CSV file. */
export async function sheetGrids(
  file: PinnedFile,
  settings: TableSettings & Partial<TextSettings>,
  signal: AbortSignal,
): Promise<Map<string, Grid>> {
  const binary = readers[await signatureOf(file, signal)];
  // Many programs export CSV, HTML or XML under the name .xls, since Excel opens those too.
  if (!binary && !/\.xls$/i.test(file.name))
    throw badFile(`${file.name} is not an Excel workbook. If Excel opens it, save it from there as one.`);
  const text = new TextFile(file, settings.encoding, signal);
  const read = binary ?? (await markupReader(text));
  if (!read) return new Map([[stemOf(file), new CsvGrid(file, settings, signal)]]);
  if (file.stats.size > MOST_BYTES) throw tooLarge(file);

  const sheets = new Map<string, Sheet>();
  let packed = 0;
  const begin = (name: string, from1904: boolean): Sheet => {
    if (sheets.has(name)) throw badFile(`${file.name} is damaged: it has two sheets named "${name}".`);
    const sheet = new Sheet(`${file.name}, sheet "${name}"`, from1904, settings, (bytes) => {
      if ((packed += bytes) > MOST_BYTES) throw tooLarge(file);
    });
    sheets.set(name, sheet);
    return sheet;
  };
  try {
    await read(file, begin, signal);
  } catch (cause) {
    if (cause instanceof DataPortalError) throw cause;
    const isLocked = /password|encrypt/i.test((cause as Error).message);
    throw badFile(
      `${file.name} ${isLocked ? 'is protected by a password' : 'is damaged, or not an Excel workbook'}.`,
      cause,
    );
  } finally {
    // That it was changed meanwhile, or the run cancelled, counts before whatever was made of it.
    await signatureOf(file, signal);
  }
  return new Map(
    [...sheets].flatMap(([name, sheet]) => {
      const grid = sheet.grid();
      return grid ? [[name, { ...grid, remarks: () => [...text.remarks(), ...grid.remarks()] }]] : [];
    }),
  );
}
