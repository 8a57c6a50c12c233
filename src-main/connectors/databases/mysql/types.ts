import type { LogicalType } from '../../../../src-shared/schema.ts';
import type { TypeChoice } from '../../../engine/destination.ts';
import { tokenize } from '../../kit/sql/lexer.ts';
import { bytesRule, jsonRule, meaningOf, timeRule, typeChooser, type Meanings } from '../../kit/sql/type-table.ts';
import { syntax, unescaped } from './dialect.ts';

/** https://dev.mysql.com/doc/refman/8.4/en/data-types.html */
export const MOST_DIGITS = 65;
export const MOST_SCALE = 30;
const FRACTION_DIGITS = 6;
/** In characters of up to four bytes. */
const LONGEST_VARCHAR = 16_383;

const integerBytes: Record<string, number> = { tinyint: 1, smallint: 2, mediumint: 3, int: 4, bigint: 8 };

const SPATIAL = /^(geometry|(multi)?(point|linestring|polygon)|geom(etry)?collection|vector)\b/i;

/** The labels of an ENUM or a SET. */
export function labelsOf(native: string): string[] {
  return tokenize(native, syntax)
    .filter(({ kind }) => kind === 'string')
    .map(({ text }) => unescaped(text.slice(1, -1)));
}

/** Other vendors get its text or bytes, without what the type means. */
export function isOpaque(native: string): boolean {
  return SPATIAL.test(native) || /^(enum|set|inet[46])\b/i.test(native);
}

export function isSpatial(native: string): true | undefined {
  return (SPATIAL.test(native) && !/^vector/i.test(native)) || undefined;
}

/** The characters of a collation's character set, where those are few enough to name. */
export function repertoireOf(collation: string): 'ascii' | 'windows-1252' | 'bmp' | undefined {
  if (/^(utf8|utf8mb3|ucs2)_/.test(collation)) return 'bmp';
  return collation.startsWith('latin1_') ? 'windows-1252' : collation.startsWith('ascii_') ? 'ascii' : undefined;
}

function bits(count = 1): LogicalType {
  return count === 1 ? { kind: 'boolean' } : { kind: 'integer', bytes: Math.ceil(count / 8), unsigned: true };
}

const meanings: Meanings = [
  [/^bool(ean)?$/, { kind: 'boolean' }],
  [/^bit$/, bits],
  [/^year$/, { kind: 'integer', bytes: 2 }],
  [/^(dec(imal)?|numeric|fixed)$/, (precision = 10, scale = 0) => ({ kind: 'decimal', precision, scale })],
  [/^float$/, (size = 0, scale) => ({ kind: 'float', bytes: scale === undefined && size > 24 ? 8 : 4 })],
  [/^(double|real)$/, { kind: 'float', bytes: 8 }],
  [/^n?(var)?char$/, (length = 1) => ({ kind: 'text', length })],
  [/text$/, { kind: 'text' }],
  [/^inet[46]$/, { kind: 'text', length: 45 }],
  [/^(var)?binary$/, (length = 1) => ({ kind: 'binary', length })],
  [/blob$/, { kind: 'binary' }],
  [SPATIAL, { kind: 'binary' }],
  [/^date$/, { kind: 'date' }],
  [/^time$/, (precision = 0) => ({ kind: 'duration', precision })],
  [/^datetime$/, (precision = 0) => ({ kind: 'timestamp', precision })],
  [/^timestamp$/, (precision = 0) => ({ kind: 'instant', precision })],
  [/^uuid$/, { kind: 'uuid' }],
  [/^json$/, { kind: 'json' }],
];

export function logicalType(native: string): LogicalType | undefined {
  const [, word = '', ...digits] = /^\s*(\w+)\s*(?:\(\s*(\d+)\s*(?:,\s*(\d+)\s*)?\))?/.exec(native) ?? [];
  const name = word.toLowerCase().replace('integer', 'int');
  if (Object.hasOwn(integerBytes, name)) {
    return { kind: 'integer', bytes: integerBytes[name] ?? 8, unsigned: /unsigned|zerofill/i.test(native) };
  }
  if (name === 'enum') return { kind: 'text', length: Math.max(1, ...labelsOf(native).map(({ length }) => length)) };
  if (name === 'set') return { kind: 'text', length: Math.max(1, labelsOf(native).join().length) };
  return meaningOf(meanings, name, digits.filter(Boolean).map(Number));
}

const LONG_TEXT: TypeChoice = { native: 'longtext', type: { kind: 'text' } };

export const typeFor = typeChooser({
  boolean: 'boolean',
  integer({ bytes, unsigned }) {
    const name = Object.keys(integerBytes).find((each) => (integerBytes[each] ?? 0) >= bytes);
    return `${name}${unsigned ? ' unsigned' : ''}`;
  },
  decimal: ({ precision = Infinity, scale = 0 }) =>
    precision <= MOST_DIGITS && scale <= MOST_SCALE
      ? `decimal(${precision},${scale})`
      : { ...LONG_TEXT, measure: true },
  // Clients read a FLOAT back with six digits only.
  float: { native: 'double', type: { kind: 'float', bytes: 8 } },
  text: ({ length, padded }) =>
    !length || length > LONGEST_VARCHAR ? LONG_TEXT : `${padded && length <= 255 ? 'char' : 'varchar'}(${length})`,
  binary: bytesRule(LONGEST_VARCHAR, (length) => `varbinary(${length})`, 'longblob'),
  date: 'date',
  time: timeRule(FRACTION_DIGITS, LONG_TEXT, (digits) => `time(${digits})`),
  duration: timeRule(FRACTION_DIGITS, LONG_TEXT, (digits) => `time(${digits})`),
  timestamp: timeRule(FRACTION_DIGITS, LONG_TEXT, (digits) => `datetime(${digits})`),
  // TIMESTAMP only reaches from 1970 to 2038.
  instant: timeRule(FRACTION_DIGITS, LONG_TEXT, (digits) => ({ native: `datetime(${digits})`, remark: 'in UTC' })),
  uuid: 'char(36)',
  json: jsonRule('longtext'),
  variant: LONG_TEXT,
});
