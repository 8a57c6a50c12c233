import { z } from 'zod';
import { fileConnector, gzipField, pathField, SWAP_NOTE } from '../../kit/files/connector.ts';
import { tableFields, textFields } from '../../kit/tabular/settings.ts';

const fields = z.object({
  path: pathField('orders.csv'),
  ...textFields.shape,
  ...tableFields.shape,
  gzip: gzipField,
});
export type Settings = z.output<typeof fields>;

export const csv = fileConnector({
  id: 'csv',
  label: 'CSV',
  aliases: ['tsv'],
  schemes: ['csv'],
  extensions: ['.csv', '.tsv', '.tab', '.psv', '.txt', '.gz'],
  fields,
  notes: [
    'A table takes the name of its file. The delimiter, the encoding, gzip and titles above the header are recognised.',
    'Types come from all the rows. Leading zeros, long digit strings and whatever is in doubt stay text.',
    'An unquoted empty cell is NULL, and a quoted one is the empty string. A row can have 16 MB.',
    'Written files are UTF-8 with a byte order mark. Text that a spreadsheet would run as a formula gets an apostrophe in front, unless formulaGuard is off.',
    SWAP_NOTE,
  ],
  testedAgainst: 'Real files',
  source: async (settings, signal) => (await import('./source.ts')).openSource(settings, signal),
  fileFormat: async (settings) => (await import('./destination.ts')).csvFormat(settings),
});
