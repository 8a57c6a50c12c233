import type { Column, LogicalType } from '../../../../src-shared/schema.ts';
import type { TypeChoice } from '../../../engine/destination.ts';
import { digitsOf } from '../../../engine/values/types.ts';
import { meaningOf, timeRule, typeChooser, type Choice, type Meanings } from '../../kit/sql/type-table.ts';

/** From "Summary of data types" in Snowflake's SQL reference. */
export const MOST_DIGITS = 38;
const [MOST_SCALE, SECOND_DIGITS] = [37, 9];
/** The lengths of a VARCHAR and a BINARY that declare none. The server refuses a longer value. */
const [USUAL_TEXT, USUAL_BYTES] = [16_777_216, 8_388_608];
const [LONGEST_TEXT, LONGEST_BYTES] = [134_217_728, 67_108_864];

const bounded = (size: number | undefined, usual: number): number | undefined =>
  size !== undefined && size < usual ? size : undefined;

/** Every integer type is NUMBER(38,0), every float has eight bytes, and CHAR is not padded. */
const meanings: Meanings = [
  [
    /^(NUMBER|DECIMAL|DEC|NUMERIC|INTEGER|(BIG|SMALL|TINY|BYTE)?INT)$/,
    (precision = MOST_DIGITS, scale) => ({ kind: 'decimal', precision, scale }),
  ],
  [/^DECFLOAT$/, { kind: 'decimal' }],
  [/^(FLOAT[48]?|DOUBLE(PRECISION)?|REAL)$/, { kind: 'float', bytes: 8 }],
  [/^N?CHAR(ACTER)?$/, (length = 1) => ({ kind: 'text', length })],
  [
    /^(N?VARCHAR2?|N?CHAR(ACTER)?VARYING|STRING|TEXT)$/,
    (size) => ({ kind: 'text', length: bounded(size, USUAL_TEXT) }),
  ],
  [/^(VAR)?BINARY$/, (size) => ({ kind: 'binary', length: bounded(size, USUAL_BYTES) })],
  [/^BOOLEAN$/, { kind: 'boolean' }],
  [/^DATE$/, { kind: 'date' }],
  [/^TIME$/, (precision = SECOND_DIGITS) => ({ kind: 'time', precision })],
  [/^(DATETIME|TIMESTAMP(NTZ|WITHOUTTIMEZONE)?)$/, (precision = SECOND_DIGITS) => ({ kind: 'timestamp', precision })],
  [/^TIMESTAMP(L?TZ|WITH(LOCAL)?TIMEZONE)$/, (precision = SECOND_DIGITS) => ({ kind: 'instant', precision })],
  [/^UUID$/, { kind: 'uuid' }],
  [/^(VARIANT|OBJECT|ARRAY)$/, { kind: 'json' }],
];

export function logicalType(native: string): LogicalType | undefined {
  const [, word = '', size, scale = '0'] =
    /^([A-Z\d]+)(?:\((\d+)(?:,(\d+))?\))?$/.exec(native.toUpperCase().replace(/[\s_]/g, '')) ?? [];
  return meaningOf(meanings, word, [size === undefined ? undefined : Number(size), Number(scale)]);
}

function sized(name: 'VARCHAR' | 'BINARY', length?: number): TypeChoice {
  const [usual, longest] = name === 'VARCHAR' ? [USUAL_TEXT, LONGEST_TEXT] : [USUAL_BYTES, LONGEST_BYTES];
  const size = length ? Math.min(length, longest) : undefined;
  const kind = name === 'VARCHAR' ? 'text' : 'binary';
  return { native: size === undefined ? name : `${name}(${size})`, type: { kind, length: bounded(size, usual) } };
}

function exact(type: LogicalType): Choice {
  const { whole = 0, scale = 0 } = digitsOf(type) ?? {};
  const precision = Math.max(whole + scale, scale, 1);
  if (precision > MOST_DIGITS || scale > MOST_SCALE) return { ...sized('VARCHAR'), measure: true };
  return `NUMBER(${precision},${scale})`;
}

export const typeFor = typeChooser({
  boolean: 'BOOLEAN',
  integer: exact,
  decimal: exact,
  float: { native: 'FLOAT', type: { kind: 'float', bytes: 8 } },
  text: ({ length }) => sized('VARCHAR', length),
  binary: ({ length }) => sized('BINARY', length),
  date: 'DATE',
  time: timeRule(SECOND_DIGITS, sized('VARCHAR'), (digits) => `TIME(${digits})`),
  timestamp: timeRule(SECOND_DIGITS, sized('VARCHAR'), (digits) => `TIMESTAMP_NTZ(${digits})`),
  instant: timeRule(SECOND_DIGITS, sized('VARCHAR'), (digits) => `TIMESTAMP_TZ(${digits})`),
  duration: sized('VARCHAR'),
  uuid: 'VARCHAR(36)',
  // A VARIANT would reorder the keys, and round the numbers that a double cannot hold.
  json: { ...sized('VARCHAR'), remark: 'which keeps their text as it is' },
  variant: sized('VARCHAR'),
});

/** The driver's words for types that are declared with another, and the types that are read as another. */
const declared: Record<string, string> = {
  FIXED: 'NUMBER',
  REAL: 'FLOAT',
  TEXT: 'VARCHAR',
  VECTOR: 'ARRAY',
  MAP: 'OBJECT',
};

/** A column's type from a result. `size` is its length or its digits, and `fraction` those after the point. */
export function columnType(word: string, size?: number, fraction?: number): Pick<Column, 'native' | 'type' | 'opaque'> {
  const name = declared[word.toUpperCase()] ?? word.toUpperCase();
  let native = name;
  if (name === 'NUMBER') native += `(${size ?? MOST_DIGITS},${fraction ?? 0})`;
  else if (name.startsWith('TIME')) native += `(${fraction ?? SECOND_DIGITS})`;
  else if (size && (name === 'VARCHAR' || name === 'BINARY')) native += `(${size})`;
  const type = logicalType(native);
  return type ? { native, type } : { native, type: { kind: 'text' }, opaque: true };
}

/** A type as DESCRIBE spells it. The element types of an ARRAY, an OBJECT, a MAP or a VECTOR are left out. */
export function describedType(text: string): ReturnType<typeof columnType> {
  const [, word = '', first, second] = /^(\w+)(?:\((\d+)(?:, ?(\d+))?\))?/.exec(text) ?? [];
  const [size, fraction] = [first, second ?? first].map((digits) => (digits ? Number(digits) : undefined));
  const found = columnType(word, size, fraction);
  return found.opaque ? { ...found, native: text } : found;
}
