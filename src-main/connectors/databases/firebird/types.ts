import type { LogicalType } from '../../../../src-shared/schema.ts';
import { holds } from '../../../engine/values/types.ts';
import { bytesRule, digitsRule, jsonRule, textUpTo, timeRule, typeChooser } from '../../kit/sql/type-table.ts';

/** Firebird 3's limits, which later versions only raise. */
export const MOST_DIGITS = 18;
export const ROW_BYTES = 64_000;
export const SECOND_DIGITS = 4;
const LONGEST_BYTES = 32_765;
/** In characters of up to four bytes. */
export const LONGEST_VARCHAR = 8191;

const TEXT_BLOB = 'BLOB SUB_TYPE TEXT CHARACTER SET UTF8';

const plainTypes: Record<string, LogicalType> = {
  SMALLINT: { kind: 'integer', bytes: 2 },
  INTEGER: { kind: 'integer', bytes: 4 },
  BIGINT: { kind: 'integer', bytes: 8 },
  INT: { kind: 'integer', bytes: 4 },
  INT128: { kind: 'decimal', precision: 39, scale: 0 },
  FLOAT: { kind: 'float', bytes: 4 },
  REAL: { kind: 'float', bytes: 4 },
  'DOUBLE PRECISION': { kind: 'float', bytes: 8 },
  'DECFLOAT(16)': { kind: 'decimal' },
  'DECFLOAT(34)': { kind: 'decimal' },
  BOOLEAN: { kind: 'boolean' },
  DATE: { kind: 'date' },
  TIME: { kind: 'time', precision: SECOND_DIGITS },
  TIMESTAMP: { kind: 'timestamp', precision: SECOND_DIGITS },
  'TIME WITH TIME ZONE': { kind: 'text', length: 64 },
  'TIMESTAMP WITH TIME ZONE': { kind: 'instant', precision: SECOND_DIGITS },
};

export function logicalType(native: string): LogicalType | undefined {
  const name = native.trim().replace(/\s+/g, ' ').toUpperCase();
  if (Object.hasOwn(plainTypes, name)) return plainTypes[name];
  const [, word, size, scale = '0'] = /^([A-Z ]+?) ?(?:\( ?(\d+) ?(?:, ?(\d+) ?)?\)|$)/.exec(name) ?? [];
  const isBytes = name.endsWith('SET OCTETS');
  if (name.endsWith('[]')) return undefined;
  if (name.startsWith('BLOB')) return { kind: /SUB_TYPE (TEXT|1)\b/.test(name) && !isBytes ? 'text' : 'binary' };
  if (word === 'NUMERIC' || word === 'DECIMAL')
    return { kind: 'decimal', precision: Number(size ?? 9), scale: Number(scale) };
  if (!/^(VARCHAR|CHAR(ACTER)?( VARYING)?|(VAR)?BINARY)$/.test(word ?? '')) return undefined;
  const length = Number(size ?? 1);
  if (isBytes || word?.endsWith('BINARY')) return { kind: 'binary', length };
  return word?.includes('VAR') ? { kind: 'text', length } : { kind: 'text', length, padded: true };
}

const varchar = textUpTo(LONGEST_VARCHAR, (length) => `VARCHAR(${length}) CHARACTER SET UTF8`, TEXT_BLOB);

export const typeFor = typeChooser({
  boolean: 'BOOLEAN',
  integer(type) {
    const native = ['SMALLINT', 'INTEGER', 'BIGINT'].find((name) => holds(plainTypes[name] ?? type, type));
    return native ?? { ...varchar(20), measure: true };
  },
  decimal: digitsRule(MOST_DIGITS, varchar, (precision, scale) => `NUMERIC(${precision},${scale})`),
  float: ({ bytes }) => (bytes === 4 ? 'FLOAT' : 'DOUBLE PRECISION'),
  text: ({ length, padded }) =>
    padded && length && length <= LONGEST_VARCHAR ? `CHAR(${length}) CHARACTER SET UTF8` : varchar(length),
  binary: bytesRule(LONGEST_BYTES, (length) => `VARCHAR(${length}) CHARACTER SET OCTETS`, 'BLOB SUB_TYPE BINARY'),
  date: 'DATE',
  time: timeRule(SECOND_DIGITS, varchar(40), () => 'TIME'),
  timestamp: timeRule(SECOND_DIGITS, varchar(40), () => 'TIMESTAMP'),
  instant: timeRule(SECOND_DIGITS, varchar(40), () => ({ native: 'TIMESTAMP', remark: 'in UTC' })),
  duration: varchar(40),
  uuid: 'CHAR(36) CHARACTER SET ASCII',
  json: jsonRule(TEXT_BLOB),
  variant: varchar(),
});

/** A type as the catalog or a prepared statement describes it. */
export interface FieldType {
  /** `RDB$FIELD_TYPE` */
  code: number;
  subType: number;
  precision: number;
  /** Zero or negative. */
  scale: number;
  characters: number;
  charset: string;
}

const fieldTypes: Record<number, string> = {
  ...{ 7: 'SMALLINT', 8: 'INTEGER', 16: 'BIGINT', 26: 'INT128', 10: 'FLOAT', 27: 'DOUBLE PRECISION' },
  ...{ 24: 'DECFLOAT(16)', 25: 'DECFLOAT(34)', 23: 'BOOLEAN', 12: 'DATE', 13: 'TIME', 35: 'TIMESTAMP' },
  ...{ 28: 'TIME WITH TIME ZONE', 29: 'TIMESTAMP WITH TIME ZONE', 14: 'CHAR', 37: 'VARCHAR', 261: 'BLOB' },
};

/** An exact number is a scaled integer, which may have one digit more than the most that can be declared for it. */
const declarableDigits: Record<number, number> = { 7: 4, 8: 9, 16: 18, 26: 38 };

/** The type in SQL, and the most digits that its storage holds if it is a decimal. */
export function nativeOf(field: FieldType): { native: string; storedDigits?: number } {
  const { code, subType, precision, scale, characters, charset } = field;
  const [name = 'BLOB', digits] = [fieldTypes[code], declarableDigits[code]];
  if (digits && (subType > 0 || scale < 0)) {
    const native = `${subType === 2 ? 'DECIMAL' : 'NUMERIC'}(${precision || digits},${0 - scale})`;
    return { native, storedDigits: digits + 1 };
  }
  if (name.endsWith('CHAR')) return { native: `${name}(${Math.max(1, characters)}) CHARACTER SET ${charset}` };
  if (name !== 'BLOB') return { native: name };
  return {
    native: `BLOB SUB_TYPE ${subType === 1 ? `TEXT CHARACTER SET ${charset}` : subType < 0 ? subType : 'BINARY'}`,
  };
}
