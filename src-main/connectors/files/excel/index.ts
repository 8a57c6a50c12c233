import { resolve } from 'node:path';
import { z } from 'zod';
import type { Connector } from '../../../engine/connector.ts';
import { formatSettings, parseFileLocation } from '../../kit/options.ts';
import { field } from '../../kit/server-fields.ts';
import { tableFields, textFields } from '../../kit/tabular/settings.ts';

const fields = z.object({
  path: field(z.string(), { label: 'Workbook', placeholder: 'book.xlsx', file: true }),
  ...tableFields.shape,
  // For an .xls file that is really text.
  ...textFields.pick({ delimiter: true, quotes: true, encoding: true }).shape,
});
export type Settings = z.output<typeof fields>;

export const excel: Connector<typeof fields> = {
  id: 'excel',
  label: 'Excel',
  aliases: ['xlsx', 'xls'],
  schemes: ['excel'],
  extensions: ['.xlsx', '.xls', '.xlsm'],
  sheets: true,
  fields,
  noSql: true,
  notes: [
    'Each sheet that has cells is a table. Titles above the header and notes below the last row are recognised.',
    'Dates are read in both date systems, and a formula gives the value that was saved with it.',
    'An .xls file that is really CSV, HTML or XML is read as that.',
    'A workbook can have 256 MB, and 2 GB when unpacked. Save a larger one as CSV.',
  ],
  testedAgainst: 'Real .xlsx and .xls files',
  parse: (location) => parseFileLocation(location, fields),
  format: (settings) =>
    `${/\.xls[xm]?$/i.test(settings.path) ? '' : 'excel://'}${settings.path}${formatSettings(fields, settings, ['path'])}`,
  address: ({ path }) => resolve(path),
  openSource: async (settings, signal) =>
    (await import('./source.ts')).openSource(resolve(settings.path), settings, signal),
};
