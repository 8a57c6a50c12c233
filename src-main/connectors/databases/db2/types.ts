import type { LogicalType } from '../../../../src-shared/schema.ts';
import type { TypeChoice } from '../../../engine/destination.ts';
import { holds } from '../../../engine/values/types.ts';
import { fragment } from '../../kit/sql/guard.ts';
import { bytesRule, digitsRule, jsonRule, textUpTo, timeRule, typeChooser } from '../../kit/sql/type-table.ts';
import { dialect } from './dialect.ts';

/** From "SQL and XML limits" in Db2's SQL Reference. A character is a CODEUNITS32 unit, of four bytes. */
export const MOST_DIGITS = 31;
const [LONGEST_CHAR, LONGEST_VARCHAR, LONGEST_BYTES] = [63, 8168, 32_672];
/** Not every release can log a larger object, and no value that DataPortal can hold is larger. */
const LONG_TEXT: TypeChoice = { native: 'CLOB(1G)', type: { kind: 'text' } };

const plainTypes: Record<string, LogicalType> = {
  SMALLINT: { kind: 'integer', bytes: 2 },
  INTEGER: { kind: 'integer', bytes: 4 },
  BIGINT: { kind: 'integer', bytes: 8 },
  INT: { kind: 'integer', bytes: 4 },
  REAL: { kind: 'float', bytes: 4 },
  DOUBLE: { kind: 'float', bytes: 8 },
  FLOAT: { kind: 'float', bytes: 8 },
  DECFLOAT: { kind: 'decimal' },
  BOOLEAN: { kind: 'boolean' },
  DATE: { kind: 'date' },
  TIME: { kind: 'time', precision: 0 },
  BLOB: { kind: 'binary' },
  CLOB: { kind: 'text' },
  DBCLOB: { kind: 'text' },
};

export function logicalType(native: string): LogicalType | undefined {
  const [, word = '', first, scale = '0'] =
    /^\s*(\w+)\s*(?:\(\s*(\d+)\s*(?:,\s*(\d+))?)?/.exec(native.toUpperCase()) ?? [];
  const size = first === undefined ? undefined : Number(first);
  if (Object.hasOwn(plainTypes, word)) return plainTypes[word];
  if (/^(DECIMAL|DEC|NUMERIC)$/.test(word)) return { kind: 'decimal', precision: size ?? 5, scale: Number(scale) };
  if (word === 'TIMESTAMP') return { kind: 'timestamp', precision: size ?? 6 };
  if (/FOR BIT DATA/i.test(native) || /^(VAR)?BINARY$/.test(word)) return { kind: 'binary', length: size };
  if (/^(CHAR|CHARACTER|GRAPHIC)$/.test(word)) return { kind: 'text', length: size ?? 1, padded: true };
  return /^(VARCHAR|VARGRAPHIC|LONG)$/.test(word) ? { kind: 'text', length: size } : undefined;
}

const varchar = textUpTo(LONGEST_VARCHAR, (length) => `VARCHAR(${length} CODEUNITS32)`, LONG_TEXT.native);

export const typeFor = typeChooser({
  boolean: 'BOOLEAN',
  integer: (type) =>
    ['SMALLINT', 'INTEGER', 'BIGINT'].find((name) => holds(plainTypes[name] ?? type, type)) ?? 'DECIMAL(20,0)',
  decimal: digitsRule(MOST_DIGITS, varchar, (precision, scale) => `DECIMAL(${precision},${scale})`),
  float: ({ bytes }) => (bytes === 4 ? 'REAL' : 'DOUBLE'),
  text: ({ length = Infinity, padded }) =>
    padded && length <= LONGEST_CHAR ? `CHARACTER(${length} CODEUNITS32)` : varchar(length),
  binary: bytesRule(LONGEST_BYTES, (length) => `VARBINARY(${length})`, 'BLOB(1G)'),
  date: 'DATE',
  time: timeRule(0, varchar(24), () => 'TIME'),
  timestamp: ({ precision }) => `TIMESTAMP(${precision})`,
  instant: ({ precision }) => ({ native: `TIMESTAMP(${precision})`, remark: 'in UTC' }),
  duration: varchar(40),
  uuid: 'CHARACTER(36)',
  json: jsonRule(LONG_TEXT.native),
  variant: LONG_TEXT,
});

/** A type as SYSCAT.COLUMNS has it. `units` are those of a string's length, and code page 0 means bytes. */
export function nativeOf(name: string, length: number, scale: number, units: string | null, codePage: number): string {
  if (name === 'DECIMAL') return `DECIMAL(${length},${scale})`;
  if (name === 'TIMESTAMP') return `TIMESTAMP(${scale})`;
  if (name === 'DECFLOAT') return `DECFLOAT(${length === 8 ? 16 : 34})`;
  if (name.endsWith('LOB')) return `${name}(${name === 'DBCLOB' ? '512M' : '1G'})`;
  const bits = name.includes('CHAR') && codePage === 0 ? ' FOR BIT DATA' : '';
  if (!/^(VAR)?(CHAR(ACTER)?|GRAPHIC|BINARY)$/.test(name)) return name + bits;
  return `${name}(${length}${units === 'CODEUNITS32' ? ` ${units}` : ''})${bits}`;
}

/** A type for SQL. A database may count lengths without a unit in CODEUNITS32, of which a type takes far fewer. */
export function typeSql(native: string): string {
  return fragment(native, dialect.syntax).replace(
    /^((?:VAR)?(?:CHAR(?:ACTER)?|GRAPHIC)|(?:DB)?CLOB) ?\((\d+[KMG]?)\)/i,
    (_, name: string, length: string) => `${name}(${length} ${/GRAPHIC|DB/i.test(name) ? 'CODEUNITS16' : 'OCTETS'})`,
  );
}

/** DB2 writes 02.30.00 and 2024-03-10-02.30.00.123456. */
export function isoTime(text: string): string {
  return text.replace(
    /(-?)(\d\d)\.(\d\d)\.(\d\d)/,
    (_, dash: string, ...parts: string[]) => `${dash && ' '}${parts.slice(0, 3).join(':')}`,
  );
}
