import type { Column, LogicalType } from '../../../../src-shared/schema.ts';
import type { TypeChoice } from '../../../engine/destination.ts';
import { holds } from '../../../engine/values/types.ts';

export const MOST_DIGITS = 38;

const integers = ['TINYINT', 'SMALLINT', 'INTEGER', 'BIGINT'].flatMap((name, at): [string, LogicalType][] => [
  [name, { kind: 'integer', bytes: 2 ** at }],
  [`U${name}`, { kind: 'integer', bytes: 2 ** at, unsigned: true }],
]);

/** A logical type gets the first of its kind that holds it. */
const types = new Map<string, LogicalType>([
  ...integers,
  ['BOOLEAN', { kind: 'boolean' }],
  ['FLOAT', { kind: 'float', bytes: 4 }],
  ['DOUBLE', { kind: 'float', bytes: 8 }],
  ['VARCHAR', { kind: 'text' }],
  ['BLOB', { kind: 'binary' }],
  ['DATE', { kind: 'date' }],
  ['TIME', { kind: 'time', precision: 6 }],
  ['TIME_NS', { kind: 'time', precision: 9 }],
  ['TIMESTAMP', { kind: 'timestamp', precision: 6 }],
  ['TIMESTAMP_S', { kind: 'timestamp', precision: 0 }],
  ['TIMESTAMP_MS', { kind: 'timestamp', precision: 3 }],
  ['TIMESTAMP_NS', { kind: 'timestamp', precision: 9 }],
  ['TIMESTAMP WITH TIME ZONE', { kind: 'instant', precision: 6 }],
  ['UUID', { kind: 'uuid' }],
  ['JSON', { kind: 'json' }],
  ['HUGEINT', { kind: 'decimal', precision: 39, scale: 0 }],
  ['UHUGEINT', { kind: 'decimal', precision: 39, scale: 0 }],
  ['BIGNUM', { kind: 'decimal', precision: 1000, scale: 0 }],
]);

/** What users write in a rule. The catalog has only the names above. */
const aliases: Record<string, string | undefined> = {
  ...{
    INT: 'INTEGER',
    INT2: 'SMALLINT',
    INT4: 'INTEGER',
    INT8: 'BIGINT',
    BOOL: 'BOOLEAN',
    REAL: 'FLOAT',
    TEXT: 'VARCHAR',
  },
  ...{ 'DOUBLE PRECISION': 'DOUBLE', BYTEA: 'BLOB', DATETIME: 'TIMESTAMP', TIMESTAMPTZ: 'TIMESTAMP WITH TIME ZONE' },
};

export function logicalType(native: string): LogicalType | undefined {
  const name = native.trim().toUpperCase();
  const [decimal, precision, scale = 0] = /^(?:DECIMAL|NUMERIC)\s*(?:\((\d+)(?:,\s*(\d+))?\))?$/.exec(name) ?? [];
  if (decimal) return { kind: 'decimal', precision: Number(precision ?? 18), scale: precision ? Number(scale) : 3 };
  return types.get(aliases[name] ?? name);
}

export function typeFor(wanted: LogicalType): TypeChoice {
  const text: TypeChoice = { native: 'VARCHAR', type: { kind: 'text' } };
  if (wanted.kind === 'decimal') {
    const { precision = Infinity, scale = 0 } = wanted;
    if (Math.max(precision, scale) > MOST_DIGITS) return { ...text, measure: true };
    return { native: `DECIMAL(${Math.max(precision, scale)},${scale})`, type: wanted };
  }
  if (wanted.kind === 'duration' && wanted.precision <= 6)
    return { native: 'INTERVAL', type: { ...wanted, precision: 6 } };
  // Nanoseconds reach only from 1677 to 2262, so they are used only where a value needs them.
  const measure = 'precision' in wanted && wanted.precision > 6;
  const [native, type] = [...types].find(([, each]) => each.kind === wanted.kind && holds(each, wanted)) ?? [];
  return native && type ? { native, type, measure } : { ...text, measure };
}

export const isNested = (native: string): boolean => /^(STRUCT|MAP|UNION|TUPLE)\(|\]$/.test(native);

/** Any other type travels as DuckDB's own text for it. */
export function columnOf(name: string, native: string, nullable: boolean = true): Column {
  const type = logicalType(native);
  const interprets = native === 'INTERVAL' || undefined;
  return { name, native, nullable, ...(type ? { type } : { type: { kind: 'text' }, opaque: true, interprets }) };
}
