/**
 * Reads the values of row events into the canonical encoding, spelt just as a snapshot's SELECT gives them. The
 * library's own decoding changes some: negative times with a fraction, the year 0, ENUM labels with a comma, the order
 * of JSON keys, and geometry.
 * https://mariadb.com/kb/en/rows_event_v1v2-rows_compressed_event_v1/
 */
import { windows1252toString } from '@exodus/bytes/single-byte.js';
import type { Column } from '../../../../../src-shared/schema.ts';
import { encodeField } from '../../../../engine/rows/codec.ts';
import { labelsOf } from '../types.ts';
import { jsonText } from './json.ts';
import { decimalBytes, decimalText, doubleText, integerText } from './numbers.ts';
import { dateText, dateTimeText, fractionBytes, timeText, timestampText } from './times.ts';

/** A column as a table map event describes it. */
export interface WireType {
  code: number;
  metadata?: Partial<
    Record<'type' | 'size' | 'bits' | 'precision' | 'decimals' | 'max_length' | 'length_size', number>
  >;
}

/** Gives a field with one character for each byte, or undefined if only the server can spell the value. */
type Spell = (bytes: Buffer, start: number, end: number) => string | undefined;

/** A value has a fixed `size`, or begins with its length in `prefix` bytes. */
export interface Field {
  size: number;
  prefix: number;
  spell: Spell;
}

const INTEGER_BYTES: Record<number, number> = { 1: 1, 2: 2, 3: 4, 8: 8, 9: 3 };
const [FLOAT, DOUBLE, DATE, YEAR, VARCHAR, BIT, TIMESTAMP, DATETIME, TIME] = [4, 5, 10, 13, 15, 16, 17, 18, 19];
const [COMPRESSED_BLOB, COMPRESSED_VARCHAR, JSON_TYPE, DECIMAL, ENUM, SET] = [140, 141, 245, 246, 247, 248];
const [BLOB, CHAR, GEOMETRY] = [252, 254, 255];

const unspelt: Spell = () => undefined;
const bytesOf = (text: string): string => Buffer.from(text).toString('latin1');
const isAscii = (text: string): boolean => !/[\u0080-\uffff]/.test(text);

function textSpelling({ collationSql = '' }: Column): Spell {
  if (collationSql.startsWith('utf8')) return (bytes, start, end) => encodeField(bytes.toString('latin1', start, end));
  if (/^(ucs2|utf|swe7)/.test(collationSql)) return unspelt;
  return (bytes, start, end) => {
    const text = bytes.toString('latin1', start, end);
    if (isAscii(text)) return encodeField(text);
    const isWestern = collationSql.startsWith('latin1_');
    return isWestern ? encodeField(bytesOf(windows1252toString(bytes.subarray(start, end)))) : undefined;
  };
}

/** The log drops the zero bytes at the end of a fixed-length value, which has `width` bytes. */
function stringSpelling(column: Column, asBytes: boolean, width: number): Spell {
  const hex = (bytes: Buffer, start: number, end: number, length: number): string =>
    bytes.toString('hex', start, end).padEnd(2 * length, '0');
  if (asBytes || column.type.kind === 'binary')
    return (bytes, start, end) => `\\\\x${hex(bytes, start, end, asBytes ? 0 : width)}`;
  if (column.type.kind === 'uuid')
    return (bytes, start, end) => hex(bytes, start, end, width).replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
  return column.collationSql === undefined ? unspelt : textSpelling(column);
}

function labelSpelling({ native, collationSql = '' }: Column, code: number, size: number): Spell {
  const labels = labelsOf(native);
  // The catalog shows a question mark for a character that it cannot hold.
  const isSure = (label: string): boolean =>
    !label.includes('?') && (isAscii(label) || /^(utf8|latin1_)/.test(collationSql));
  if (!labels.every(isSure) || (code === SET && labels.includes(''))) return unspelt;
  const fields = labels.map((label) => encodeField(bytesOf(label)));
  if (code === ENUM) return (bytes, start) => fields[bytes.readUIntLE(start, size) - 1] ?? '';
  return (bytes, start) => fields.filter((_, bit) => (bytes[start + (bit >> 3)] as number) & (1 << (bit & 7))).join();
}

/** How to read a column's values. Undefined where not even their length is known, as with times in an old format. */
export function fieldOf({ code, metadata = {} }: WireType, column: Column, asBytes: boolean): Field | undefined {
  const { size = 0, bits = 0, precision = 0, decimals = 0, max_length: most = 0, length_size: lengthSize } = metadata;
  const fixed = (bytes: number, spell: Spell): Field => ({ size: bytes, prefix: 0, spell });
  const varying = (spell: Spell): Field => ({ size: 0, prefix: lengthSize ?? (most > 255 ? 2 : 1), spell });
  const timed = (bytes: number, text: typeof timeText): Field =>
    fixed(bytes + fractionBytes(decimals), (buffer, start) => text(buffer, start, decimals));
  const integerBytes = INTEGER_BYTES[code];
  if (integerBytes) {
    const isUnsigned = column.type.kind === 'integer' && Boolean(column.type.unsigned);
    return fixed(integerBytes, (bytes, start) => integerText(bytes, start, integerBytes, isUnsigned));
  }
  const real = metadata.type ?? code;
  switch (real) {
    case FLOAT:
      return fixed(4, (bytes, start) => doubleText(bytes.readFloatLE(start)));
    case DOUBLE:
      return fixed(8, (bytes, start) => doubleText(bytes.readDoubleLE(start)));
    case DECIMAL:
      return fixed(decimalBytes(precision, decimals), (bytes, start) => decimalText(bytes, start, precision, decimals));
    case BIT:
      return fixed((bits + 7) >> 3, (bytes, start, end) =>
        column.type.kind === 'boolean'
          ? 'ft'.charAt(bytes[start] as number)
          : String(BigInt(`0x${bytes.toString('hex', start, end)}`)),
      );
    case YEAR:
      return fixed(1, column.native === 'year(2)' ? unspelt : (bytes, at) => String(bytes[at] && bytes[at] + 1900));
    case DATE:
      return fixed(3, dateText);
    case TIME:
      return timed(3, timeText);
    case DATETIME:
      return timed(5, dateTimeText);
    case TIMESTAMP:
      return timed(4, timestampText);
    case ENUM:
    case SET:
      return fixed(size, labelSpelling(column, real, size));
    case CHAR:
      return varying(stringSpelling(column, asBytes, most));
    case VARCHAR:
    case BLOB:
    case GEOMETRY:
      return varying(stringSpelling(column, asBytes, 0));
    case JSON_TYPE:
      return varying((bytes, start, end) => {
        const text = jsonText(bytes, start, end);
        return text && encodeField(text);
      });
    case COMPRESSED_BLOB:
    case COMPRESSED_VARCHAR:
      return varying(unspelt);
    default:
      return undefined;
  }
}
