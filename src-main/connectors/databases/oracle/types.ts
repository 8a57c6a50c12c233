/** https://docs.oracle.com/en/database/oracle/oracle-database/19/sqlrf/Data-Types.html */
import type { Column, LogicalType } from '../../../../src-shared/schema.ts';
import type { TypeChoice } from '../../../engine/destination.ts';
import {
  type Meaning,
  type Meanings,
  bytesRule,
  digitsRule,
  jsonRule,
  meaningOf,
  timeRule,
  typeChooser,
} from '../../kit/sql/type-table.ts';

export const MOST_DIGITS = 38;
const SECOND_DIGITS = 9;
/** Unless the database has extended string sizes, VARCHAR2 holds 4,000 bytes, and CHAR and RAW 2,000. */
export const VARCHAR_BYTES = 4000;
const RAW_BYTES = 2000;

/** A scale may be negative, or greater than the precision. `*` stands for the greatest precision. */
const number: Meaning = (given, scale = 0) => {
  if (given === undefined) return { kind: 'decimal' };
  const precision = Math.max((given || MOST_DIGITS) - Math.min(scale, 0), scale);
  if (scale !== 0 || precision > 18) return { kind: 'decimal', precision, scale: Math.max(scale, 0) };
  return { kind: 'integer', bytes: precision <= 4 ? 2 : precision <= 9 ? 4 : 8 };
};

const meanings: Meanings = [
  [/^NUMBER$/, number],
  [/^(NUMERIC|DECIMAL|INT(EGER)?|SMALLINT)$/, (precision = MOST_DIGITS, scale) => number(precision, scale)],
  [/^FLOAT$/, () => number()],
  [/^BINARY_FLOAT$/, { kind: 'float', bytes: 4 }],
  [/^BINARY_DOUBLE$/, { kind: 'float', bytes: 8 }],
  [/^(N?VARCHAR2?|N?CLOB|LONG)$/, (length) => ({ kind: 'text', length })],
  [/^N?CHAR$/, (length = 1) => ({ kind: 'text', length, padded: true })],
  [/^(RAW|BLOB|LONG RAW)$/, (length) => ({ kind: 'binary', length })],
  [/^DATE$/, { kind: 'timestamp', precision: 0 }],
  [/^TIMESTAMP$/, (precision = 6) => ({ kind: 'timestamp', precision })],
  [/^TIMESTAMP WITH (LOCAL )?TIME ZONE$/, (precision = 6) => ({ kind: 'instant', precision })],
  [/^BOOLEAN$/, { kind: 'boolean' }],
  [/^JSON$/, { kind: 'json' }],
];

/** A type's name without its sizes. */
export function baseName(native: string): string {
  return native
    .toUpperCase()
    .replace(/\([^)]*\)/g, ' ')
    .replace(/\s+/g, ' ')
    .trim();
}

export function logicalType(native: string): LogicalType | undefined {
  const sizes = /\(([^)]*)\)/.exec(native)?.[1]?.split(',') ?? [];
  const numbers = sizes.map((size) => parseInt(size, 10) || 0);
  return meaningOf(meanings, baseName(native), numbers);
}

/** A type as the catalog or the driver describes it. */
export interface Described {
  name: string;
  precision?: number;
  scale?: number;
  /** In characters or bytes, as `unit` says. */
  length?: number;
  unit?: string;
}

function nativeOf({ name, precision, scale, length, unit }: Described): string {
  if (name === 'NUMBER' && (precision !== undefined || scale !== undefined))
    return `NUMBER(${precision ?? MOST_DIGITS}${scale ? `,${scale}` : ''})`;
  if (name === 'FLOAT' && precision !== undefined) return `FLOAT(${precision})`;
  if (/^(VARCHAR2|CHAR)$/.test(name)) return `${name}(${length || 1} ${unit === 'C' ? 'CHAR' : 'BYTE'})`;
  return /^(NVARCHAR2|NCHAR|RAW)$/.test(name) ? `${name}(${length || 1})` : name;
}

/** Types without a logical one arrive in other vendors as their text. */
export function columnType(described: Described): Pick<Column, 'native' | 'type' | 'opaque'> {
  const native = nativeOf(described);
  const type = logicalType(native);
  const length = /^(INTERVAL|ROWID)/.test(native) ? 40 : undefined;
  return type ? { native, type } : { native, type: { kind: 'text', length }, opaque: true };
}

/** `isUnicode`: the database's own character set holds all text. Otherwise only its national one does. */
export function typesIn(isUnicode: boolean): (type: LogicalType) => TypeChoice {
  const text = (length = Infinity, padded?: boolean): TypeChoice => {
    if (length === 0 || length * 4 > VARCHAR_BYTES)
      return { native: isUnicode ? 'CLOB' : 'NCLOB', type: { kind: 'text' } };
    const name = padded && length * 4 <= RAW_BYTES ? 'CHAR' : 'VARCHAR2';
    const native = isUnicode ? `${name}(${length} CHAR)` : `NVARCHAR2(${length * 2})`;
    return { native, type: { kind: 'text', length, padded } };
  };
  const exact = digitsRule(MOST_DIGITS, text, (precision, scale) => `NUMBER(${precision}${scale ? `,${scale}` : ''})`);
  return typeChooser({
    boolean: { native: 'NUMBER(1)', remark: 'with 1 for true' },
    integer: exact,
    decimal: exact,
    float: ({ bytes }) => (bytes === 4 ? 'BINARY_FLOAT' : 'BINARY_DOUBLE'),
    text: ({ length, padded }) => text(length, padded),
    binary: bytesRule(RAW_BYTES, (length) => `RAW(${length})`, 'BLOB'),
    date: 'DATE',
    time: text(40),
    timestamp: timeRule(SECOND_DIGITS, text(40), (digits) => `TIMESTAMP(${digits})`),
    instant: timeRule(SECOND_DIGITS, text(40), (digits) => `TIMESTAMP(${digits}) WITH TIME ZONE`),
    duration: text(40),
    uuid: 'VARCHAR2(36 CHAR)',
    json: jsonRule(text().native),
    variant: text(),
  });
}
