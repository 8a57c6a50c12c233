import { z } from 'zod';
import { option, wholeNumber } from '../options.ts';

/** How cells become a table, for CSV files and sheets alike. */
export const tableFields = z.object({
  header: option(z.boolean().default(true), { label: 'First Row Is Header' }),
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
  encoding: option(z.string().optional(), {
    label: 'Encoding',
    placeholder: 'found in the file',
    help: 'Such as utf-8, windows-1252, utf-16le or shift_jis.',
  }),
});
export type TextSettings = z.output<typeof textFields>;

export function delimiterOf({ delimiter }: TextSettings): string | undefined {
  return delimiter && delimiter.length > 1 ? '\t' : delimiter;
}
