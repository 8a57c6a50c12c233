import { resolve } from 'node:path';
import { z } from 'zod';
import type { Connector } from '../../../engine/connector.ts';
import { formatSettings, parseFileLocation } from '../../kit/options.ts';
import { field } from '../../kit/server-fields.ts';
import { tableFields, textFields } from '../../kit/tabular/settings.ts';

const fields = z.object({
  path: field(z.string(), {
    label: 'File or Folder',
    placeholder: 'orders.csv',
    help: 'A folder has one file for each table.',
    file: true,
  }),
  ...textFields.shape,
  ...tableFields.shape,
});
export type Settings = z.output<typeof fields>;

export const csv: Connector<typeof fields> = {
  id: 'csv',
  label: 'CSV',
  aliases: ['tsv'],
  schemes: ['csv'],
  extensions: ['.csv', '.tsv', '.tab', '.psv', '.txt', '.gz'],
  fields,
  noSql: true,
  notes: [
    'A table takes the name of its file. The delimiter, the encoding, gzip and titles above the header are recognised.',
    'Types come from all the rows. Leading zeros, long digit strings and whatever is in doubt stay text.',
    'An unquoted empty cell is NULL, and a quoted one is the empty string. A row can have 16 MB.',
    'Written files are UTF-8 with a byte order mark. Text that a spreadsheet would run as a formula gets an apostrophe in front, unless formulaGuard is off.',
    'Each file is replaced in one step. Should a run die between two files, the next run first finishes its swap.',
  ],
  testedAgainst: 'Real files',
  parse: (location) => parseFileLocation(location, fields),
  format: (settings) =>
    `${/\.csv$/i.test(settings.path) ? '' : 'csv://'}${settings.path}${formatSettings(fields, settings, ['path'])}`,
  address: ({ path }) => resolve(path),
  openSource: async (settings, signal) =>
    (await import('./source.ts')).openSource(resolve(settings.path), settings, signal),
  openDestination: async (settings, signal) =>
    (await import('./destination.ts')).openDestination(resolve(settings.path), settings, signal),
};
