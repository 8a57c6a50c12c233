import { isAscii } from 'node:buffer';
import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import type { DecoderStream } from 'iconv-lite';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { chunksOf, type PinnedFile } from '../tabular/files.ts';
import { badFile } from '../tabular/grid.ts';

/** What Windows and spreadsheets save. With rarer candidates, the detector goes wrong on short files. */
const USUAL_ENCODINGS = [
  ...['utf-16', 'utf-16-le', 'utf-16-be', 'utf-32', 'cp1252', 'cp1250', 'cp1251', 'cp1253', 'cp1254', 'cp1255'],
  ...['cp1256', 'cp874', 'cp932', 'gb18030', 'cp949', 'big5hkscs', 'utf-8', 'utf-8-sig', 'ascii'],
];
/** The detector looks no further. */
const SAMPLE_BYTES = 200_000;
const STEP_BYTES = 1024;

async function* unzipped(file: PinnedFile, signal: AbortSignal): AsyncGenerator<Buffer> {
  const chunks = chunksOf(file, signal);
  const { value: first } = (await chunks.next()) as IteratorResult<Buffer, undefined>;
  if (!first) return;
  const all = (async function* () {
    yield first;
    yield* chunks;
  })();
  try {
    if (first[0] !== 0x1f || first[1] !== 0x8b) yield* all;
    else yield* pipeline(Readable.from(all, { objectMode: false }), createGunzip({ chunkSize: 256 * 1024 }), () => {});
  } catch (cause) {
    const { code, message } = cause as NodeJS.ErrnoException;
    throw /^Z_/.test(String(code)) ? badFile(`${file.name} is a damaged gzip file: ${message}.`, cause) : cause;
  } finally {
    await chunks.return(undefined);
  }
}

/** The file from where it is first more than ASCII, which says nothing about its encoding. Empty if it never is. */
async function sampleOf(file: PinnedFile, signal: AbortSignal): Promise<Buffer> {
  const isPlain = (bytes: Buffer): boolean => bytes.length > 0 && isAscii(bytes) && !bytes.includes(0);
  let sample = Buffer.alloc(0);
  for await (const chunk of unzipped(file, signal)) {
    sample = Buffer.concat([sample, chunk]);
    while (isPlain(sample.subarray(0, STEP_BYTES))) sample = sample.subarray(STEP_BYTES);
    if (sample.length >= SAMPLE_BYTES) break;
  }
  return sample;
}

export async function findEncoding(file: PinnedFile, signal: AbortSignal): Promise<string> {
  const sample = await sampleOf(file, signal);
  if (sample.length === 0) return 'ascii';
  const { encoding } = (await import('jschardet')).detect(sample, { detectEncodings: USUAL_ENCODINGS });
  if (encoding === null) throw badFile(`${file.name} is not text, or its encoding must be given.`);
  return encoding;
}

/** Text in these needs no decoding. */
export const isUtf8Subset = (encoding: string): boolean => /^(utf-?8|ascii)/i.test(encoding);

/** A file's text as UTF-8. Bytes that its encoding lacks stay invalid or become U+FFFD, for the caller to refuse. */
export async function* textOf(file: PinnedFile, encoding: string, signal: AbortSignal): AsyncGenerator<Buffer> {
  if (isUtf8Subset(encoding)) {
    yield* unzipped(file, signal);
    return;
  }
  const iconv = (await import('iconv-lite')).default;
  if (!iconv.encodingExists(encoding))
    throw new DataPortalError(
      'usage',
      `The encoding "${encoding as string}" is unknown. Try utf-8, windows-1252 or utf-16le.`,
    );
  let decoder: DecoderStream | undefined;
  for await (const chunk of unzipped(file, signal)) {
    // The library takes plain "UTF-16" for little-endian, whatever the byte order mark says.
    decoder ??= iconv.getDecoder(/^utf-?16$/i.test(encoding) && chunk[0] === 0xfe ? 'utf-16be' : encoding);
    yield Buffer.from(decoder.write(chunk));
  }
  yield Buffer.from(decoder?.end() ?? '');
}
