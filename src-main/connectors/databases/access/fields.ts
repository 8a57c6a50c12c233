/** The types of Access's fields: their names in its SQL, their meaning, and how their bytes are spelt. */
import type { LogicalType } from '../../../../src-shared/schema.ts';
import { shortestFloat32 } from '../../../engine/values/numbers.ts';
import type { Field } from './definition.ts';
import type { AccessFile } from './file.ts';

export const [YES_NO, OLE, MEMO, COMPLEX] = [0x01, 0x0b, 0x0c, 0x12];

const DAY_MS = 86_400_000;
const DAY_ZERO = Date.UTC(1899, 11, 30);
const YEAR_ONE = Date.parse('0001-01-01T00:00:00Z');

function scaled(units: bigint, scale: number, negative = units < 0n): string {
  const digits = String(units < 0n ? -units : units).padStart(scale + 1, '0');
  const point = digits.length - scale;
  return `${negative && units !== 0n ? '-' : ''}${digits.slice(0, point)}${scale > 0 ? '.' : ''}${digits.slice(point)}`;
}

function moment(milliseconds: number): string {
  const text = new Date(milliseconds).toISOString();
  if (text.length > 24) throw new RangeError('a date is outside the years 1 to 9999');
  return text.replace('T', ' ').replace(/(\.000)?Z$/, '');
}

/** Days since 30 December 1899. Before then the day counts backward, and the time of day still forward. */
function dateTime(bytes: Buffer): string {
  const days = bytes.readDoubleLE();
  return moment(DAY_ZERO + Math.trunc(days) * DAY_MS + Math.round(Math.abs(days % 1) * DAY_MS));
}

/** Digits: the days since the year 1, a colon, and the seconds with seven decimals. */
function extendedDateTime(bytes: Buffer): string {
  const text = bytes.toString('latin1');
  return `${moment(YEAR_ONE + Number(text.slice(0, 19)) * DAY_MS + Number(text.slice(20, 32)) * 1000)}.${text.slice(32, 39)}`;
}

/** A sign, then four words, the highest first. A calculated value is instead OLE's DECIMAL, with a scale of its own. */
function decimal(bytes: Buffer, { scale, isCalculated }: Field): string {
  if (isCalculated)
    return scaled(
      (BigInt(bytes.readUInt32LE(4)) << 64n) + bytes.readBigUInt64LE(8),
      bytes.readUInt8(2),
      bytes[3] !== 0,
    );
  const units = [1, 5, 9, 13].reduce((sum, at) => (sum << 32n) + BigInt(bytes.readUInt32LE(at)), 0n);
  return scaled(units, scale, bytes[0] !== 0);
}

function guid(bytes: Buffer): string {
  const reversed = (start: number, end: number): string =>
    Buffer.from(bytes.subarray(start, end)).reverse().toString('hex');
  return [
    reversed(0, 4),
    reversed(4, 6),
    reversed(6, 8),
    bytes.toString('hex', 8, 10),
    bytes.toString('hex', 10, 16),
  ].join('-');
}

type Spell = (bytes: Buffer, field: Field, file: AccessFile) => string;

const hex: Spell = (bytes, { isAttachment }, { parts }) =>
  `\\x${(isAttachment ? parts.decodeAttachmentFileData(bytes) : bytes).toString('hex')}`;
const text: Spell = (bytes, _, file) => file.text(bytes);
const long: Spell = (bytes) => String(bytes.readInt32LE());

const fieldTypes: Record<number, [string, LogicalType, Spell]> = {
  [YES_NO]: ['BIT', { kind: 'boolean' }, (bytes) => (bytes[0] ? 't' : 'f')],
  0x02: ['BYTE', { kind: 'integer', bytes: 1, unsigned: true }, (bytes) => String(bytes.readUInt8())],
  0x03: ['SHORT', { kind: 'integer', bytes: 2 }, (bytes) => String(bytes.readInt16LE())],
  0x04: ['LONG', { kind: 'integer', bytes: 4 }, long],
  0x05: ['CURRENCY', { kind: 'decimal', precision: 19, scale: 4 }, (bytes) => scaled(bytes.readBigInt64LE(), 4)],
  0x06: ['SINGLE', { kind: 'float', bytes: 4 }, (bytes) => shortestFloat32(String(bytes.readFloatLE()))],
  0x07: ['DOUBLE', { kind: 'float', bytes: 8 }, (bytes) => String(bytes.readDoubleLE())],
  0x08: ['DATETIME', { kind: 'timestamp', precision: 3 }, dateTime],
  0x09: ['VARBINARY', { kind: 'binary' }, hex],
  0x0a: ['VARCHAR', { kind: 'text' }, text],
  [OLE]: ['LONGBINARY', { kind: 'binary' }, hex],
  [MEMO]: ['LONGTEXT', { kind: 'text' }, text],
  0x0f: ['GUID', { kind: 'uuid' }, guid],
  0x10: ['DECIMAL', { kind: 'decimal' }, decimal],
  // The number under which its values are filed in a table of their own.
  [COMPLEX]: ['LONG', { kind: 'integer', bytes: 4 }, long],
  0x13: ['BIGINT', { kind: 'integer', bytes: 8 }, (bytes) => String(bytes.readBigInt64LE())],
  0x14: ['DATETIME2', { kind: 'timestamp', precision: 7 }, extendedDateTime],
};

/** The meaning of a type without a size. */
export function typeNamed(name: string): LogicalType | undefined {
  return Object.values(fieldTypes).find(([native]) => native === name)?.[1];
}

export function typeOf(
  field: Field,
  file: AccessFile,
): { native: string; type: LogicalType; spell: Spell; opaque?: true } {
  const known = fieldTypes[field.resultType ?? field.type];
  if (!known) return { native: 'LONGBINARY', type: { kind: 'binary' }, spell: hex, opaque: true };
  const [native, type, spell] = known;
  if (field.isCalculated) return { native: native === 'VARCHAR' ? 'LONGTEXT' : native, type, spell };
  const { precision, scale } = field;
  if (native === 'DECIMAL')
    return { native: `DECIMAL(${precision},${scale})`, type: { kind: 'decimal', precision, scale }, spell };
  if (!native.startsWith('VAR')) return { native, type, spell };
  const length = type.kind === 'text' && !file.isJet3 ? field.bytes / 2 : field.bytes;
  return { native: `${native}(${length})`, type: { kind: type.kind === 'text' ? 'text' : 'binary', length }, spell };
}
