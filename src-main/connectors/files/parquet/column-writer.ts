import { crc32 } from 'node:zlib';
import type { ColumnMetaData, SchemaElement } from 'hyparquet';
import { ByteWriter } from 'hyparquet-writer/src/bytewriter.js';
import { writePageHeader } from 'hyparquet-writer/src/datapage.js';
import { writeRleBitPackedHybrid } from 'hyparquet-writer/src/encoding.js';
import type { LogicalType } from '../../../../src-shared/schema.ts';
import { decodeField } from '../../../engine/rows/codec.ts';
import type { Misfit } from '../../../engine/values/convert.ts';
import { isJson } from '../../kit/json/text.ts';
import type { WrittenColumn } from '../../kit/files/format.ts';
import { Bytes } from './bytes.ts';
import type { Compression } from './codecs.ts';
import { type IntegerParser, integerParser } from './parsing.ts';
import { elementFor } from './types.ts';

const PAGE_BYTES = 2 ** 20;
const [BACKSLASH, LETTER_N, LETTER_F, LETTER_T] = [92, 78, 102, 116];
/** For each letter after a backslash, the byte that the two stand for. */
const UNESCAPED = Uint8Array.from(
  { length: 256 },
  (_, byte) => decodeField(`\\${String.fromCharCode(byte)}`)?.charCodeAt(0) ?? byte,
);

/** Appends a field's value in the PLAIN encoding, but a truth value as a whole byte. */
type Encoder = (data: Buffer, start: number, end: number, out: Bytes) => Misfit | undefined;

const encodeText: Encoder = (data, start, end, out) => {
  out.reserve(4 + end - start);
  const bytes = out.data;
  let to = out.length + 4;
  for (let at = start; at < end; at++) {
    const byte = data[at]!;
    bytes[to++] = byte === BACKSLASH ? UNESCAPED[data[++at]!]! : byte;
  }
  out.view.setUint32(out.length, to - out.length - 4, true);
  out.length = to;
  return undefined;
};

const encodeJson: Encoder = (data, start, end, out) =>
  isJson(decodeField(data.toString('utf8', start, end)) ?? '')
    ? encodeText(data, start, end, out)
    : { cause: 'is not JSON' };

function appendHex(hex: string, out: Bytes): boolean {
  out.reserve(hex.length);
  const written = out.data.write(hex, out.length, 'hex');
  out.length += written;
  return 2 * written === hex.length;
}

const encodeBinary: Encoder = (data, start, end, out) => {
  const hex = data.toString('latin1', start + '\\\\x'.length, end);
  out.reserve(4);
  out.view.setUint32(out.length, hex.length / 2, true);
  out.length += 4;
  return appendHex(hex, out) ? undefined : { cause: 'is not spelt as bytes' };
};

const encodeUuid: Encoder = (data, start, end, out) => {
  const hex = data.toString('latin1', start, end).replaceAll('-', '');
  return hex.length === 32 && appendHex(hex, out) ? undefined : { cause: 'is not a UUID' };
};

const encodeBoolean: Encoder = (data, start, end, out) => {
  out.byte(Number(data[start] === LETTER_T));
  const isSound = end - start === 1 && (data[start] === LETTER_T || data[start] === LETTER_F);
  return isSound ? undefined : { cause: 'is neither true nor false' };
};

function floatEncoder(bytes: number): Encoder {
  return (data, start, end, out) => {
    const text = data.toString('latin1', start, end);
    const value = Number(text);
    if (text === '' || (Number.isNaN(value) && text !== 'NaN')) return { cause: 'is not a number' };
    out.reserve(bytes);
    if (bytes === 4) out.view.setFloat32(out.length, value, true);
    else out.view.setFloat64(out.length, value, true);
    out.length += bytes;
    return undefined;
  };
}

const encoders: Partial<Record<LogicalType['kind'], Encoder>> = {
  boolean: encodeBoolean,
  json: encodeJson,
  binary: encodeBinary,
  uuid: encodeUuid,
};

/** Little-endian in 4 or 8 bytes, and big-endian in 16. */
function appendInteger(value: number | bigint, width: number, out: Bytes): void {
  out.reserve(width);
  const { view, length: at } = out;
  out.length += width;
  if (width === 4) view.setInt32(at, Number(value), true);
  else if (typeof value === 'bigint') {
    if (width === 16) view.setBigInt64(at, value >> 64n);
    view.setBigInt64(at + width - 8, value, width === 8);
  } else if (width === 8) {
    view.setInt32(at, value, true);
    view.setInt32(at + 4, Math.floor(value / 2 ** 32), true);
  } else {
    view.setInt32(at, value < 0 ? -1 : 0);
    view.setInt32(at + 4, value < 0 ? -1 : 0);
    view.setInt32(at + 8, Math.floor(value / 2 ** 32));
    view.setInt32(at + 12, value);
  }
}

function packedBits(bytes: Uint8Array): Uint8Array {
  const bits = new Uint8Array(Math.ceil(bytes.length / 8));
  for (let at = 0; at < bytes.length; at++) bits[at >> 3]! |= bytes[at]! << (at & 7);
  return bits;
}

/** Gathers one column of a row group as compressed pages, of the first version, which every reader takes. */
export class ColumnWriter {
  readonly element: SchemaElement;
  readonly #encode: Encoder;
  readonly #values = new Bytes();
  /** For each row of the page: 1, or 0 for NULL. */
  readonly #levels = new Bytes();
  #pages: Uint8Array[] = [];
  #packedBytes = 0;
  #unpackedBytes = 0;
  #rows = 0;
  #nulls = 0;
  /** Of a column that is stored as integers. They let readers pass over row groups. */
  #least: number | bigint = Infinity;
  #greatest: number | bigint = -Infinity;

  constructor(
    { name, type, required }: WrittenColumn,
    private readonly compression: Compression,
  ) {
    this.element = { name, ...elementFor(type), repetition_type: required ? 'REQUIRED' : 'OPTIONAL' };
    const parse = integerParser(type);
    const other = type.kind === 'float' ? floatEncoder(type.bytes) : (encoders[type.kind] ?? encodeText);
    this.#encode = parse ? this.#integerEncoder(parse) : other;
  }

  /** What it holds in memory. */
  get bytes(): number {
    return this.#packedBytes + this.#values.length + this.#levels.length;
  }

  add(data: Buffer, start: number, end: number): Misfit | undefined {
    const isNull = end - start === 2 && data[start] === BACKSLASH && data[start + 1] === LETTER_N;
    this.#levels.byte(isNull ? 0 : 1);
    if (!isNull) return this.#encode(data, start, end, this.#values);
    this.#nulls++;
    return this.element.repetition_type === 'REQUIRED' ? { cause: 'is in a column that needs a value' } : undefined;
  }

  endPageIfFull(): void {
    if (this.#values.length + this.#levels.length >= PAGE_BYTES) this.#endPage();
  }

  /** Gives the pages of the row group, which are to stand at `offset` in the file, and starts the next group. */
  finish(offset: number): { pages: Uint8Array[]; metadata: ColumnMetaData } {
    this.#endPage();
    const { type, name, converted_type } = this.element;
    // The library takes a decimal's bigint as it is stored, and wants a number for any other INT32.
    const bound = (value: number | bigint): number | bigint =>
      type === 'INT32' && converted_type !== 'DECIMAL' ? Number(value) : BigInt(value);
    const bounds = this.#least <= this.#greatest && { min_value: bound(this.#least), max_value: bound(this.#greatest) };
    const metadata: ColumnMetaData = {
      type: type!,
      encodings: ['PLAIN', 'RLE'],
      path_in_schema: [name],
      codec: this.compression.codec,
      num_values: BigInt(this.#rows),
      total_uncompressed_size: BigInt(this.#unpackedBytes),
      total_compressed_size: BigInt(this.#packedBytes),
      data_page_offset: BigInt(offset),
      statistics: { null_count: BigInt(this.#nulls), ...bounds },
    };
    const pages = this.#pages;
    this.#pages = [];
    this.#packedBytes = this.#unpackedBytes = this.#rows = this.#nulls = 0;
    [this.#least, this.#greatest] = [Infinity, -Infinity];
    return { pages, metadata };
  }

  #integerEncoder(parse: IntegerParser): Encoder {
    const width = this.element.type_length ?? (this.element.type === 'INT32' ? 4 : 8);
    return (data, start, end, out) => {
      const value = parse(data, start, end);
      if (typeof value === 'object') return value;
      if (value < this.#least) this.#least = value;
      if (value > this.#greatest) this.#greatest = value;
      appendInteger(value, width, out);
      return undefined;
    };
  }

  #endPage(): void {
    const rows = this.#levels.length;
    if (rows === 0) return;
    const levels = new ByteWriter();
    if (this.element.repetition_type === 'OPTIONAL') {
      levels.appendUint32(0);
      const length = writeRleBitPackedHybrid(levels, this.#levels.filled, 1);
      levels.view.setUint32(0, length, true);
    }
    const values = this.element.type === 'BOOLEAN' ? packedBits(this.#values.filled) : this.#values.filled;
    const page = Buffer.concat([levels.getBytes(), values]);
    const packed = this.compression.compress(page);
    const header = new ByteWriter(64);
    writePageHeader(header, {
      type: 'DATA_PAGE',
      uncompressed_page_size: page.length,
      compressed_page_size: packed.length,
      crc: crc32(packed) | 0,
      data_page_header: {
        num_values: rows,
        encoding: 'PLAIN',
        definition_level_encoding: 'RLE',
        repetition_level_encoding: 'RLE',
      },
    });
    this.#pages.push(header.getBytes(), packed);
    this.#packedBytes += header.offset + packed.length;
    this.#unpackedBytes += header.offset + page.length;
    this.#rows += rows;
    this.#values.length = this.#levels.length = 0;
  }
}
