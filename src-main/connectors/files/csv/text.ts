import { isAscii, isUtf8 } from 'node:buffer';
import { Readable, pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import type { DecoderStream } from 'iconv-lite';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { shown } from '../../../../src-shared/wording.ts';
import { type PinnedFile, chunksOf } from '../../kit/tabular/files.ts';
import { badFile } from '../../kit/tabular/grid.ts';
import { guessEncoding } from './detector.ts';
import { WESTERN, doubtfulWord } from './doubt.ts';

export const ENCODING_ADVICE = 'Give the right one in the setting encoding, such as windows-1252 or utf-16le';

async function* unzipped(file: PinnedFile, signal: AbortSignal): AsyncGenerator<Buffer, void> {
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

/** Text in these needs no decoding. */
const isUtf8Subset = (encoding: string): boolean => /^(utf-?8|ascii)/i.test(encoding);

async function decoderFor(encoding: string, first: Buffer): Promise<DecoderStream> {
  const iconv = (await import('iconv-lite')).default;
  if (!iconv.encodingExists(encoding)) {
    const message = `The encoding "${encoding as string}" is unknown. Try utf-8, windows-1252 or utf-16le.`;
    throw new DataPortalError('usage', message);
  }
  // The library takes plain "UTF-16" for little-endian, whatever the byte order mark says.
  return iconv.getDecoder(/^utf-?16$/i.test(encoding) && first[0] === 0xfe ? 'utf-16be' : encoding);
}

/** A text file, gzipped or not. Without a given encoding, the first reading finds it. */
export class TextFile {
  #encoding?: string;

  constructor(
    private readonly file: PinnedFile,
    private readonly given: string | undefined,
    private readonly signal: AbortSignal,
  ) {
    this.#encoding = given;
  }

  get encoding(): string {
    return this.#encoding === undefined || isUtf8Subset(this.#encoding) ? 'UTF-8' : this.#encoding;
  }

  /** Names an encoding that is a guess. */
  remarks(): string[] {
    if (this.given !== undefined || /^utf/i.test(this.encoding)) return [];
    const advice = 'If its letters look wrong, give the right one in the setting encoding';
    return [`${this.file.name} was read in the encoding ${this.encoding}. ${advice}.`];
  }

  /** False if some of what `read` gave stands for bytes that the encoding lacks. */
  isSound(text: Buffer): boolean {
    return this.encoding === 'UTF-8' ? isUtf8(text) : !text.includes('\ufffd');
  }

  /** The error for a place whose text is not sound. */
  unsound(where: string): DataPortalError {
    return badFile(`${where} has bytes that the encoding ${this.encoding} lacks. ${ENCODING_ADVICE}.`);
  }

  /** The text as UTF-8. */
  async *read(): AsyncGenerator<Buffer> {
    const chunks = unzipped(this.file, this.signal);
    let decoder: DecoderStream | undefined;
    for await (const chunk of this.#encoding === undefined ? this.#detecting(chunks) : chunks) {
      this.signal.throwIfAborted();
      if (this.encoding !== 'UTF-8') decoder ??= await decoderFor(this.encoding, chunk);
      yield decoder ? Buffer.from(decoder.write(chunk)) : chunk;
    }
    if (decoder) yield Buffer.from(decoder.end() ?? '');
  }

  /** Passes the chunks on. ASCII needs no encoding, so the first other chunk and the one after it decide. */
  async *#detecting(chunks: AsyncGenerator<Buffer, void>): AsyncGenerator<Buffer> {
    for await (let chunk of chunks) {
      if (this.#encoding === undefined && !isAscii(chunk)) {
        const { value: next = Buffer.alloc(0), done = false } = await chunks.next();
        chunk = Buffer.concat([chunk, next]);
        const encoding = getBOMEncoding(chunk) ?? guessEncoding(chunk, done);
        if (!/^utf/i.test(encoding)) {
          this.#refuseMixture(chunk);
          await this.#refuseDoubt(chunk, encoding);
        }
        this.#encoding = encoding;
      }
      yield chunk;
    }
    this.#encoding ??= 'UTF-8';
  }

  async #refuseDoubt(bytes: Buffer, encoding: string): Promise<void> {
    const decoded = async (name: string): Promise<string> => (await decoderFor(name, bytes)).write(bytes);
    const text = await decoded(encoding);
    // Where two code pages agree on these bytes, the choice between them needs no evidence.
    const word = doubtfulWord(text, text === (await decoded(WESTERN)) ? WESTERN : encoding);
    if (word === undefined) return;
    const advice =
      'Give the setting encoding, such as windows-1252 (Western), windows-1250 (Central European), windows-1254 (Turkish), cp850 (DOS) or macintosh';
    throw badFile(
      `The encoding of ${this.file.name} is unclear. The best guess, ${encoding}, gives the word ${shown(word)}. ${advice}.`,
    );
  }

  /** No one encoding is right for a UTF-8 file with some lines from elsewhere, or with a damaged letter. */
  #refuseMixture(bytes: Buffer): void {
    const lines = bytes.toString('latin1').split(/[\r\n]/);
    const accented = lines.filter((line) => /[\x80-\xff]/.test(line));
    const foreign = accented.filter((line) => !isUtf8(Buffer.from(line, 'latin1')));
    if (foreign.length * 2 > accented.length) return;
    const example = JSON.stringify(Buffer.from(foreign[0]?.slice(0, 60) ?? '', 'latin1').toString());
    const advice = 'Mend such lines, or give the setting encoding';
    throw badFile(`${this.file.name} is partly UTF-8, but the line ${example} has bytes that UTF-8 lacks. ${advice}.`);
  }
}
