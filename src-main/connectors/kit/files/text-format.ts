// What the formats that spell values as text have in common.
import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { parseFileType } from '../../../../src-shared/file-types.ts';
import { atPath } from '../tabular/files.ts';
import { type FileFormat, withoutLimits, type Written } from './format.ts';

/** Text holds any value. */
export const textTypes: FileFormat['types'] = {
  values: { nulInText: true, nonFiniteNumbers: true, farDates: true },
  decimalDigits: Infinity,
  typeFor: (type) => ({ native: withoutLimits(type).kind, type: withoutLimits(type) }),
  logicalType: parseFileType,
};

/** The default level takes three times as long, for a file that is a tenth smaller. */
export const ZLIB_OPTIONS = { level: 3, chunkSize: 256 * 1024 };

/** Writes a file through to the disk, gzipped if its layout says so. */
export function writeChunks(
  { path, gzip }: Pick<Written, 'path' | 'gzip'>,
  chunks: AsyncIterable<string | Uint8Array>,
): Promise<void> {
  const output = createWriteStream(path, { flush: true });
  return atPath(path, gzip ? pipeline(chunks, createGzip(ZLIB_OPTIONS), output) : pipeline(chunks, output));
}
