/** https://learn.microsoft.com/en-us/sql/t-sql/data-types/data-types-transact-sql */
import type { LogicalType } from '../../../../src-shared/schema.ts';
import type { TypeChoice } from '../../../engine/destination.ts';
import { holds } from '../../../engine/values/types.ts';
import { bytesRule, jsonRule, timeRule, typeChooser, type Meaning } from '../../kit/sql/type-table.ts';

export const MOST_DIGITS = 38;
const SECOND_DIGITS = 7;
/** The most bytes of a value whose type is not `(max)`. */
export const SHORT_BYTES = 8000;

const integers: Record<string, LogicalType> = {
  tinyint: { kind: 'integer', bytes: 1, unsigned: true },
  smallint: { kind: 'integer', bytes: 2 },
  int: { kind: 'integer', bytes: 4 },
  bigint: { kind: 'integer', bytes: 8 },
};

const plainTypes: Record<string, LogicalType> = {
  ...integers,
  bit: { kind: 'boolean' },
  money: { kind: 'decimal', precision: 19, scale: 4 },
  smallmoney: { kind: 'decimal', precision: 10, scale: 4 },
  real: { kind: 'float', bytes: 4 },
  date: { kind: 'date' },
  datetime: { kind: 'timestamp', precision: 3 },
  smalldatetime: { kind: 'timestamp', precision: 0 },
  uniqueidentifier: { kind: 'uuid' },
  json: { kind: 'json' },
  text: { kind: 'text' },
  ntext: { kind: 'text' },
  image: { kind: 'binary' },
};

const lengthOf = (size = 1): number | undefined => (Number.isNaN(size) ? undefined : size);
const decimal: Meaning = (precision = 18, scale = 0) => ({ kind: 'decimal', precision, scale });
const varying: Meaning = (size) => ({ kind: 'text', length: lengthOf(size) });
const padded: Meaning = (length = 1) => ({ kind: 'text', length, padded: true });
const bytes: Meaning = (size) => ({ kind: 'binary', length: lengthOf(size) });

const sizedTypes: Record<string, Meaning> = {
  ...{ decimal, numeric: decimal, varchar: varying, nvarchar: varying, char: padded, nchar: padded },
  ...{ binary: bytes, varbinary: bytes },
  float: (bits = 53) => ({ kind: 'float', bytes: bits <= 24 ? 4 : 8 }),
  time: (precision = SECOND_DIGITS) => ({ kind: 'time', precision }),
  datetime2: (precision = SECOND_DIGITS) => ({ kind: 'timestamp', precision }),
  datetimeoffset: (precision = SECOND_DIGITS) => ({ kind: 'instant', precision }),
};

/** Types that no logical one describes, and the form in which they lose nothing. */
const opaqueTypes: Record<string, LogicalType> = {
  ...{ xml: { kind: 'text' }, sql_variant: { kind: 'text' }, vector: { kind: 'text' } },
  ...{ hierarchyid: { kind: 'text', length: 4000 }, geography: { kind: 'binary' }, geometry: { kind: 'binary' } },
};

const synonyms = new Map(
  Object.entries({ integer: 'int', dec: 'decimal', 'double precision': 'float', character: 'char' }),
);

export function baseName(native: string): string {
  const name = native.replace(/\(.*/s, '').trim().toLowerCase();
  return synonyms.get(name) ?? name;
}

export function logicalType(native: string): LogicalType | undefined {
  const name = baseName(native);
  const sizes = /\((.*)\)/.exec(native)?.[1]?.split(',').map(Number) ?? [];
  if (Object.hasOwn(sizedTypes, name)) return sizedTypes[name]?.(...sizes);
  return Object.hasOwn(plainTypes, name) ? plainTypes[name] : undefined;
}

/** The size in a text or binary type's name. It counts bytes or UTF-16 units, where a logical type counts characters. */
export function declaredLength(native: string): number | undefined {
  const type = logicalType(native);
  return type && 'length' in type ? type.length : undefined;
}

/** A column's type from its name in the catalog. A row version cannot be inserted, so its bytes are kept instead. */
export function columnType(native: string): { native: string; type: LogicalType; opaque?: boolean } {
  if (native === 'timestamp' || native === 'rowversion') return columnType('binary(8)');
  const type = logicalType(native);
  return type ? { native, type } : { native, type: opaqueTypes[baseName(native)] ?? { kind: 'binary' }, opaque: true };
}

/** A type with the sizes that `sys.columns` gives for it. */
export function nativeOf(name: string, size: { bytes: number; precision: number; scale: number }): string {
  if (/^(decimal|numeric)$/.test(name)) return `${name}(${size.precision},${size.scale})`;
  if (/^(time|datetime2|datetimeoffset)$/.test(name)) return `${name}(${size.scale})`;
  if (!/^(n?(var)?char|(var)?binary)$/.test(name)) return name;
  return `${name}(${size.bytes < 0 ? 'max' : name.startsWith('n') ? size.bytes / 2 : size.bytes})`;
}

/** A column of a result, as the driver describes it. */
export interface ResultColumn {
  colName: string;
  type: { name: string };
  dataLength?: number;
  precision?: number;
  scale?: number;
  udtInfo?: { typeName: string };
}

/** The driver's names that are not T-SQL's, some by the bytes of a value. Its text is made Unicode, as no collation comes with it. */
const resultNames: Record<string, string | Record<number, string>> = {
  ...{ intn: { 1: 'tinyint', 2: 'smallint', 4: 'int', 8: 'bigint' }, floatn: { 4: 'real', 8: 'float' } },
  ...{ moneyn: { 4: 'smallmoney', 8: 'money' }, datetimen: { 4: 'smalldatetime', 8: 'datetime' } },
  ...{ bitn: 'bit', decimaln: 'decimal', numericn: 'numeric', variant: 'sql_variant' },
  ...{ char: 'nchar', varchar: 'nvarchar', text: 'ntext' },
};

export function resultType({ type, dataLength = 0, precision = 0, scale = 0, udtInfo }: ResultColumn): string {
  const own = udtInfo?.typeName ?? type.name.toLowerCase();
  // A user's own CLR type, which a copy lacks.
  if (udtInfo && !Object.hasOwn(opaqueTypes, own)) return 'image';
  const found = resultNames[own] ?? own;
  const bytes = /^(var)?char$/.test(own) ? dataLength * 2 : dataLength;
  const name = typeof found === 'string' ? found : (found[dataLength] ?? own);
  if (name === 'nchar' && bytes > SHORT_BYTES) return 'nvarchar(max)';
  return nativeOf(name, { bytes: bytes > SHORT_BYTES ? -1 : bytes, precision, scale });
}

const LONG_TEXT: TypeChoice = { native: 'nvarchar(max)', type: { kind: 'text' } };

/** nvarchar counts UTF-16 units, of which a character may take two. */
function text(length = Infinity, isPadded?: boolean): TypeChoice {
  if (length === 0 || length * 4 > SHORT_BYTES) return LONG_TEXT;
  return { native: `nvarchar(${length * 2})`, type: { kind: 'text', length, padded: isPadded } };
}

export const typeFor = typeChooser({
  boolean: 'bit',
  integer(type) {
    const name = Object.keys(integers).find((each) => holds(integers[each] ?? type, type));
    return name ?? { native: 'decimal(20,0)', type: decimal(20, 0) };
  },
  decimal: ({ precision = Infinity, scale = 0 }) =>
    precision <= MOST_DIGITS ? `decimal(${precision || 1},${scale})` : { ...LONG_TEXT, measure: true },
  float: ({ bytes }) => (bytes === 4 ? 'real' : 'float'),
  text: ({ length, padded }) => text(length, padded),
  binary: bytesRule(SHORT_BYTES, (length) => `varbinary(${length})`, 'varbinary(max)'),
  date: 'date',
  time: timeRule(SECOND_DIGITS, text(40), (digits) => `time(${digits})`),
  timestamp: timeRule(SECOND_DIGITS, text(40), (digits) => `datetime2(${digits})`),
  instant: timeRule(SECOND_DIGITS, text(40), (digits) => `datetimeoffset(${digits})`),
  duration: text(40),
  uuid: 'uniqueidentifier',
  json: jsonRule(LONG_TEXT.native),
  variant: LONG_TEXT,
});
