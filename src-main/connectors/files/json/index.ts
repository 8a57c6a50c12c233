import { z } from 'zod';
import { fileConnector, gzipField, pathField, SWAP_NOTE } from '../../kit/files/connector.ts';
import { columnsField, JSON_NOTE, recordsField } from '../../kit/json/fields.ts';
import { textFields } from '../../kit/tabular/settings.ts';

const fields = z.object({
  path: pathField('orders.json'),
  records: recordsField,
  columns: columnsField,
  encoding: textFields.shape.encoding,
  gzip: gzipField,
});
export type Settings = z.output<typeof fields>;

/** `lines` has a record on each line, and `array` has one array of them. */
export type Style = 'lines' | 'array';

const notes = [
  JSON_NOTE,
  'Gzip is recognised. A record can have 16 MB.',
  'Written numbers keep every digit. Times are ISO 8601 strings, and NaN and the infinities are strings too.',
  SWAP_NOTE,
];

const opening = (style: Style): Pick<Parameters<typeof fileConnector<typeof fields>>[0], 'source' | 'fileFormat'> => ({
  source: async (settings, signal) => (await import('./source.ts')).openSource(style, settings, signal),
  fileFormat: async (settings) => (await import('./destination.ts')).jsonFormat(style, settings),
});

export const jsonLines = fileConnector({
  id: 'jsonl',
  label: 'JSON Lines',
  aliases: ['ndjson'],
  schemes: ['jsonl', 'ndjson'],
  extensions: ['.jsonl', '.ndjson'],
  fields: fields.extend({ path: pathField('orders.jsonl') }),
  notes: ['A table takes the name of its file, which has one record on each line.', ...notes],
  testedAgainst: 'Real files, and DuckDB as a second reader',
  ...opening('lines'),
});

export const json = fileConnector({
  id: 'json',
  label: 'JSON',
  aliases: [],
  schemes: ['json'],
  extensions: ['.json'],
  fields,
  notes: ['A table takes the name of its file, which has an array of records. It may lie within an object.', ...notes],
  testedAgainst: 'Real files, and DuckDB as a second reader',
  ...opening('array'),
});
