import { readSync } from 'node:fs';
import { crc32 } from 'node:zlib';
import type { ColumnMetaData, Compressors, SchemaTree } from 'hyparquet';
import { parquetHeader } from 'hyparquet/src/column.js';
import { decompressPage, readDataPage, readDataPageV2 } from 'hyparquet/src/datapage.js';
import { readPlain } from 'hyparquet/src/plain.js';
import { getMaxDefinitionLevel } from 'hyparquet/src/schema.js';
import { Bytes } from './bytes.ts';
import { type Speller, spellUnsigned, type Stored } from './spelling.ts';

const MOST_PAGE_MB = 256;
/** Also what the library's dictionary indexes can count to. */
const MOST_PAGE_VALUES = 2 ** 24;
/** A header has no stated length, and is longer than the first of these only with statistics of long texts. */
const HEADER_BYTES = [1024, 2 ** 16, 2 ** 24];

/** A file that is sound, but has something that is not read. The message follows the column's name. */
export class Unreadable extends Error {}

type PageHeader = ReturnType<typeof parquetHeader>;
type Decoder = Parameters<typeof readDataPage>[2];

/** Values as encoded fields, one after the other. Value `i` lies between offsets `i` and `i + 1`. */
interface Spelt {
  data: Buffer;
  offsets: Int32Array;
}

export function readBytes(file: number, position: number, length: number): Uint8Array<ArrayBuffer> {
  const bytes = new Uint8Array(length);
  if (readSync(file, bytes, 0, length, position) < length) throw new Error('It ends too early.');
  return bytes;
}

const readerOf = (bytes: Uint8Array): { view: DataView; offset: number } => ({
  view: new DataView(bytes.buffer, bytes.byteOffset, bytes.length),
  offset: 0,
});

/** Goes through one leaf column of one row group. It holds one page, and the dictionary. */
export class Cursor {
  readonly #decoder: Decoder;
  readonly #definedLevel: number;
  readonly #scratch = new Bytes();
  #position: number;
  /** The entries, NULLs among them, that are in pages not yet read. */
  #unread: number;
  #dictionary?: Spelt;
  #values: Spelt = { data: Buffer.alloc(0), offsets: new Int32Array() };
  #indexes?: ArrayLike<number>;
  /** Either is empty where all its levels are alike. */
  #definitions: ArrayLike<number> = [];
  #repetitions: ArrayLike<number> = [];
  #entries = 0;
  #entry = 0;
  #value = 0;

  constructor(
    private readonly file: { descriptor: number; size: number; compressors: Compressors },
    { type, codec, data_page_offset, dictionary_page_offset, num_values }: ColumnMetaData,
    schemaPath: SchemaTree[],
    private readonly spell: Speller,
  ) {
    const { element } = schemaPath.at(-1)!;
    this.#decoder = { type, codec, element, schemaPath, compressors: file.compressors } as Decoder;
    this.#definedLevel = getMaxDefinitionLevel(schemaPath);
    // Some writers put 0 for a page that is not there.
    const starts = [data_page_offset, dictionary_page_offset].map(Number).filter((offset) => offset > 0);
    this.#position = Math.min(...starts);
    this.#unread = Number(num_values);
  }

  get isAtEnd(): boolean {
    return this.#entry === this.#entries && this.#unread === 0;
  }

  /** The next entry's levels. */
  get definition(): number {
    while (this.#entry === this.#entries) this.#readPage();
    return this.#definitions.length === 0 ? this.#definedLevel : this.#definitions[this.#entry]!;
  }

  get repetition(): number {
    while (this.#entry === this.#entries) this.#readPage();
    return this.#repetitions[this.#entry] ?? 0;
  }

  /** Takes the next entry, and appends its encoded field. */
  take(out: Bytes): void {
    const isDefined = this.definition === this.#definedLevel;
    this.#entry++;
    if (!isDefined) return out.ascii('\\N');
    const index = this.#indexes ? this.#indexes[this.#value++]! : this.#value++;
    const { data, offsets } = this.#values;
    if (!(index >= 0 && index + 1 < offsets.length)) throw new Error('A value is missing from its page.');
    out.copy(data, offsets[index]!, offsets[index + 1]!);
  }

  #readHeader(): PageHeader {
    for (const length of HEADER_BYTES) {
      const { descriptor, size } = this.file;
      const reader = readerOf(readBytes(descriptor, this.#position, Math.min(length, size - this.#position)));
      try {
        const header = parquetHeader(reader);
        this.#position += reader.offset;
        return header;
      } catch {
        // It is longer, or no header.
      }
    }
    throw new Error('A page has no header.');
  }

  #readPage(): void {
    if (this.#unread <= 0) throw new Error('It has fewer values than rows.');
    const header = this.#readHeader();
    const { compressed_page_size: packed, uncompressed_page_size: size, crc } = header;
    const details = header.data_page_header ?? header.data_page_header_v2 ?? header.dictionary_page_header;
    if (Math.max(packed, size) > MOST_PAGE_MB * 2 ** 20 || (details?.num_values ?? 0) > MOST_PAGE_VALUES)
      throw new Unreadable(`has a page of more than ${MOST_PAGE_MB} MB or 16 million values`);
    const bytes = readBytes(this.file.descriptor, this.#position, packed);
    this.#position += packed;
    if (crc !== undefined && crc >>> 0 !== crc32(bytes)) throw new Error('A page does not match its checksum.');
    if (!details) return;

    const { type, element, codec, compressors } = this.#decoder;
    const unpacked = (): Uint8Array => decompressPage(bytes, size, codec, compressors);
    if (header.type === 'DICTIONARY_PAGE') {
      const values = readPlain(readerOf(unpacked()), type, details.num_values, element.type_length);
      this.#dictionary = this.#spelt(values, new Bytes());
      return;
    }
    const first = header.data_page_header;
    if (first?.definition_level_encoding === 'BIT_PACKED' && this.#definedLevel > 0)
      throw new Unreadable('has levels in the obsolete BIT_PACKED encoding');
    // DuckDB starts such a page of unsigned integers with 33 bits, of which the library's 32-bit reader drops one.
    const isWidened = this.spell === spellUnsigned && type === 'INT32' && details.encoding === 'DELTA_BINARY_PACKED';
    const decoder: Decoder = isWidened ? { ...this.#decoder, type: 'INT64' } : this.#decoder;
    const page = first ? readDataPage(unpacked(), first, decoder) : readDataPageV2(bytes, header, decoder);
    if (isWidened) page.dataPage = (page.dataPage as BigInt64Array).map((value) => BigInt.asUintN(32, value));
    const isIndexed = details.encoding.endsWith('_DICTIONARY');
    if (isIndexed && !this.#dictionary && page.dataPage.length > 0) throw new Error('It lacks its dictionary.');
    this.#indexes = isIndexed ? (page.dataPage as ArrayLike<number>) : undefined;
    this.#values = (isIndexed && this.#dictionary) || this.#spelt(page.dataPage, this.#scratch);
    this.#definitions = page.definitionLevels ?? [];
    this.#repetitions = page.repetitionLevels;
    this.#unread -= details.num_values;
    [this.#entries, this.#entry, this.#value] = [details.num_values, 0, 0];
  }

  #spelt(values: ArrayLike<Stored>, out: Bytes): Spelt {
    const { spell } = this;
    const offsets = new Int32Array(values.length + 1);
    out.length = 0;
    let at = 0;
    try {
      for (; at < values.length; at++) {
        spell(values[at]!, out);
        offsets[at + 1] = out.length;
      }
    } catch (cause) {
      throw cause instanceof RangeError ? new Unreadable(`holds ${cause.message}`, { cause }) : cause;
    }
    return { data: out.data, offsets };
  }
}
