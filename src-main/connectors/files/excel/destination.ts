import { basename } from 'node:path';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Note } from '../../../../src-shared/report.ts';
import type { Column, LogicalType } from '../../../../src-shared/schema.ts';
import { columnOf, counted, grouped } from '../../../../src-shared/wording.ts';
import type { TypeChoice } from '../../../engine/destination.ts';
import { oneOf, partOf } from '../../../engine/notes.ts';
import type { Batch } from '../../../engine/source.ts';
import type { Converter } from '../../../engine/values/convert.ts';
import { familyOf } from '../../../engine/values/types.ts';
import { type FileFormat, type Written, textTypes } from '../../kit/files/format.ts';
import { pin } from '../../kit/tabular/files.ts';
import { MOST_COLUMNS } from '../../kit/tabular/grid.ts';
import { type NewSheet, type OwnSheet, ownSheets, ownTable, writeBook } from './own-book.ts';
import { WorkbookParts } from './parts.ts';
import { type Tally, sheetXml } from './sheet-xml.ts';

/** Both count UTF-16 code units. */
const [LONGEST_CELL, LONGEST_NAME] = [32_767, 31];

function sheetName(table: string): string {
  const name = table.replace(/[\p{Cc}[\]:*?/\\]|^'|'$/gu, '_').replace(/^history$/i, '$&_');
  if (name.length <= LONGEST_NAME) return name;
  const limit = `Excel's sheets have names of up to ${LONGEST_NAME} characters`;
  throw new DataPortalError('usage', `${limit}, and "${table}" has ${name.length}. Give the table a shorter name.`);
}

function cellLimit({ type }: Column): Converter | undefined {
  if (!['text', 'json', 'binary', 'decimal'].includes(type.kind)) return undefined;
  const cause = `is longer than the ${grouped(LONGEST_CELL)} characters of an Excel cell`;
  const cut = (value: string): string => value.slice(0, LONGEST_CELL).replace(/[\ud800-\udbff]$/, '');
  return (value) =>
    value.length <= LONGEST_CELL ? value : { cause, stripped: type.kind === 'text' ? cut(value) : undefined };
}

/** A decimal's scale chooses its cells' format. */
function typeFor(type: LogicalType): TypeChoice {
  const choice = textTypes.typeFor(type);
  if (type.kind === 'instant') return { ...choice, native: 'date and time', remark: 'in UTC' };
  return type.kind === 'decimal' ? { ...choice, type } : choice;
}

async function write(
  { path, sheet: name = '', columns }: Written,
  batches: AsyncIterable<Batch>,
): Promise<{ rows: number; notes: Note[] }> {
  const tally: Tally = { rows: 0, asText: [] };
  const add: NewSheet['add'] = async (zip, part) => ({
    ...(await zip.add(part, sheetXml(columns, batches, tally))),
    rows: tally.rows,
  });
  await writeBook(path, [{ name, columns, add }]);
  const notes = tally.asText.flatMap((count, at): Note => {
    const column = columns[at]!;
    const reason =
      familyOf(column.type) === 'number'
        ? "Excel's numbers are finite, and have 15 digits"
        : "Excel's times have only milliseconds, and begin in March 1900";
    const message = `In ${columnOf(name, column.name)}, ${counted(count, 'value')} became text in order to stay exact. ${reason}.`;
    const item = `${partOf(name, column.name)} (${counted(count, 'value')})`;
    return { kind: 'type-changed', count, message, ...oneOf(`${reason}, so these are text`, item) };
  });
  return { rows: tally.rows, notes };
}

async function sheetOf({ path, sheet }: Written, signal: AbortSignal): Promise<OwnSheet> {
  const found = (await ownSheets(await pin(path), signal))?.find(({ name }) => name === sheet);
  if (found) return found;
  throw new DataPortalError('failed', `${basename(path)} was changed by another program during the run.`);
}

/** The sheets move as they are packed. */
function combine(files: Written[], path: string, signal: AbortSignal): Promise<void> {
  const sheets = files.map((file): NewSheet => ({
    name: file.sheet ?? '',
    columns: file.columns,
    async add(zip, to) {
      const { part, rows } = await sheetOf(file, signal);
      return WorkbookParts.use(file.path, signal, async (parts) => {
        await zip.addPacked(to, await parts.packed(part), parts.content(part));
        return { ...parts.content(part), rows };
      });
    },
  }));
  return writeBook(path, sheets);
}

function sheetsIn(path: string, signal: AbortSignal): Promise<string[]> {
  const names = async (parts: WorkbookParts): Promise<string[]> =>
    (await parts.outline()).sheets.map(({ name }) => name);
  return WorkbookParts.use(path, signal, names).catch((cause: unknown) => {
    const message = `${path} is there already, and cannot be read as a workbook. Choose another file, or delete it.`;
    throw new DataPortalError('failed', message, { cause });
  });
}

export function excelFormat(path: string): FileFormat {
  if (!/\.xlsx$/i.test(path))
    throw new DataPortalError('usage', `Workbooks are written as .xlsx files, and ${basename(path)} is none.`);
  return {
    id: 'excel',
    label: 'Excel',
    ending: '.xlsx',
    endings: /\.xlsx$/i,
    types: { ...textTypes, typeFor, values: { ...textTypes.values, limitOf: cellLimit } },
    mostColumns: MOST_COLUMNS,
    workbook: { sheetName, sheetsIn, combine },
    write,
    async *read(file, names, signal) {
      yield* ownTable(await pin(file.path), await sheetOf(file, signal), signal).read(names);
    },
  };
}
