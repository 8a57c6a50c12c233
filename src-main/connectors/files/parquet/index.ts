import { z } from 'zod';
import { fileConnector, pathField, SWAP_NOTE } from '../../kit/files/connector.ts';
import { option } from '../../kit/options.ts';

const fields = z.object({
  path: pathField('orders.parquet'),
  compression: option(z.enum(['snappy', 'gzip', 'none']).default('snappy'), {
    label: 'Compression',
    help: 'Gzip makes smaller files, and takes longer.',
    role: 'destination',
  }),
});
export type Settings = z.output<typeof fields>;

export const parquet = fileConnector({
  id: 'parquet',
  label: 'Parquet',
  aliases: [],
  schemes: ['parquet'],
  extensions: ['.parquet', '.parq'],
  signature: 'PAR1',
  fields,
  notes: [
    'A table takes the name of its file, or of a folder of parts, whose key=value folders become columns.',
    'Decimals, 64-bit integers and timestamps keep every digit. Lists, maps and structs arrive as JSON.',
    'Snappy, gzip, zstd, Brotli and LZ4 are read. Encrypted files and VARIANT columns are not.',
    'Written decimals have up to 38 digits, and wider ones are text. Written dates lie in the years 1 to 9999.',
    SWAP_NOTE,
  ],
  testedAgainst: 'Real files, both ways with DuckDB',
  source: async (settings, signal) => (await import('./source.ts')).openSource(settings.path, signal),
  fileFormat: async (settings) => (await import('./destination.ts')).parquetFormat(settings),
});
