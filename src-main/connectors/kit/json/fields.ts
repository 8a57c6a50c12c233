import { z } from 'zod';
import { option } from '../options.ts';

export const columnsField = option(z.string().optional(), {
  label: 'Columns',
  placeholder: 'id, name',
  help: 'Columns that exist even when no record has them. A result without records needs them.',
});

export const JSON_NOTE =
  'Columns are the union over all records. Numbers keep every digit, nested values stay JSON, and strings stay text.';

export const recordsField = option(z.string().optional(), {
  label: 'Path to the Records',
  placeholder: 'data.items',
  help: 'For a JSON file whose records lie within an object: the keys that lead to them, with dots between.',
});
