import { z } from 'zod';
import { option, wholeNumber } from '../options.ts';

/** How cells become a table, for CSV files and sheets alike. */
export const tableFields = z.object({
  header: option(z.boolean().optional(), {
    label: 'Has a Header',
    help: 'Without it, a first row that holds values like those below it is data.',
  }),
  headerRows: option(wholeNumber(1, 10).optional(), {
    label: 'Header Rows',
    help: "How many rows make up the columns' names.",
  }),
  firstLine: option(wholeNumber(1, 1e9).optional(), {
    label: 'First Line',
    help: 'The line or row on which the table starts. Without it, titles above the header are recognised.',
  }),
  footerRows: option(wholeNumber(0, 1000).optional(), {
    label: 'Footer Rows',
    help: 'How many rows at the end are not data. Without it, only notes that cannot be data are left out.',
  }),
  decimalMark: option(z.enum(['point', 'comma']).optional(), {
    label: 'Decimal Mark',
    help: 'Decides what 1.234 means, where no other value shows it.',
  }),
  dateOrder: option(z.enum(['day-first', 'month-first']).optional(), {
    label: 'Date Order',
    help: 'Decides what 01/02/2024 means, where no other value shows it.',
  }),
  dateFormats: option(z.string().optional(), {
    label: 'Date Formats',
    placeholder: 'dd/MM/yy; DOB|yyyy-MM-ddTHH:mm:ss.fffZ',
    help: '.NET patterns, with ";" between them. "Column|pattern" is for one column, whose values must all match.',
  }),
  numberColumns: option(z.string().optional(), {
    label: 'Number Columns',
    help: 'Names, with commas between them, of columns that hold numbers although some look like codes or text.',
  }),
  allRows: option(z.boolean().default(false), {
    label: 'Keep Totals and Repeated Headers',
    help: 'Loads them, and lines of dashes, as rows.',
  }),
  allText: option(z.boolean().default(false), { label: 'Keep Every Column as Text' }),
});
export type TableSettings = z.output<typeof tableFields>;

export const textFields = z.object({
  delimiter: option(
    z
      .string()
      .regex(/^(tab|\\t|[\t -!#-~])$/i, 'give one ASCII character, or "tab"')
      .optional(),
    { label: 'Delimiter', placeholder: 'found in the file', help: 'One character, or "tab".', role: undefined },
  ),
  quotes: option(z.enum(['doubled', 'backslash', 'unescaped', 'none']).optional(), {
    label: 'Quotes',
    help: 'How a quote is written inside a quoted value. With "none", quotes are plain text.',
  }),
  formulaGuard: option(z.boolean().default(true), {
    label: 'Guard Formulas',
    help: 'Written text that a spreadsheet would run gets an apostrophe, which reading removes. Turn it off for files that programs will read.',
    role: undefined,
  }),
  encoding: option(z.string().optional(), {
    label: 'Encoding',
    placeholder: 'found in the file',
    help: 'Such as utf-8, windows-1252, utf-16le or shift_jis.',
  }),
});
export type TextSettings = z.output<typeof textFields>;

export function delimiterOf({ delimiter }: Partial<TextSettings>): string | undefined {
  return delimiter && delimiter.length > 1 ? '\t' : delimiter;
}
