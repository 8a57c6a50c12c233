import { z } from 'zod';
import { fileConnector } from '../../kit/files/connector.ts';
import { field } from '../../kit/server-fields.ts';
import { tableFields, textFields } from '../../kit/tabular/settings.ts';

const fields = z.object({
  path: field(z.string(), { label: 'Workbook', placeholder: 'book.xlsx', file: true }),
  ...tableFields.shape,
  // For an .xls file that is really text.
  ...textFields.pick({ delimiter: true, quotes: true, encoding: true }).shape,
});
export type Settings = z.output<typeof fields>;

export const excel = fileConnector({
  id: 'excel',
  label: 'Excel',
  aliases: ['xlsx', 'xls'],
  schemes: ['excel'],
  extensions: ['.xlsx', '.xls', '.xlsm'],
  sheets: true,
  fields,
  notes: [
    'Each sheet that has cells is a table. Titles above the header and notes below the last row are recognised.',
    'Dates are read in both date systems, and a formula gives the value that was saved with it.',
    'An .xls file that is really CSV, HTML or XML is read as that.',
    "Another program's workbook can have 256 MB, and 2 GB when unpacked. Save a larger one as CSV.",
    'A written .xlsx file has a sheet for each table. Text is never a formula, and a number or time that Excel cannot hold exactly is written as text.',
    "A run stops at Excel's limits: 1,048,575 rows, 16,384 columns, 32,767 characters in a cell, and 31 in a sheet's name.",
  ],
  testedAgainst: 'Real .xlsx and .xls files. Written ones are read by SheetJS, not by Excel itself.',
  source: async (settings, signal) => (await import('./source.ts')).openSource(settings, signal),
  fileFormat: async ({ path }) => (await import('./destination.ts')).excelFormat(path),
});
