import type { LogicalType } from '../../../../src-shared/schema.ts';
import type { TypeChoice } from '../../../engine/destination.ts';
import { integerRange } from '../../../engine/values/types.ts';

/** https://www.postgresql.org/docs/current/datatype.html */
const MOST_DIGITS = 1000;
const LONGEST_VARCHAR = 10_485_760;
const FRACTION_DIGITS = 6;

type Meaning = (first?: number, second?: number) => LogicalType;

/** A scale may be negative, or greater than the precision. */
const decimal: Meaning = (precision, scale = 0) =>
  precision === undefined
    ? { kind: 'decimal' }
    : { kind: 'decimal', precision: Math.max(precision - Math.min(scale, 0), scale), scale: Math.max(scale, 0) };

const timed =
  (kind: 'time' | 'timestamp' | 'instant'): Meaning =>
  (precision = FRACTION_DIGITS) => ({ kind, precision: Math.min(precision, FRACTION_DIGITS) });

const meanings: [RegExp, Meaning][] = [
  [/^bool(ean)?$/, () => ({ kind: 'boolean' })],
  [/^(smallint|int2)$/, () => ({ kind: 'integer', bytes: 2 })],
  [/^(integer|int4?)$/, () => ({ kind: 'integer', bytes: 4 })],
  [/^(bigint|int8)$/, () => ({ kind: 'integer', bytes: 8 })],
  [/^oid$/, () => ({ kind: 'integer', bytes: 4, unsigned: true })],
  [/^(numeric|dec(imal)?)$/, decimal],
  [/^money$/, () => decimal(19, 2)],
  [/^(real|float4)$/, () => ({ kind: 'float', bytes: 4 })],
  [/^(double precision|float8?)$/, (bits = 53) => ({ kind: 'float', bytes: bits <= 24 ? 4 : 8 })],
  [/^(text|varchar|char(acter)? varying|bpchar)$/, (length) => ({ kind: 'text', length })],
  [/^char(acter)?$/, (length = 1) => ({ kind: 'text', length, padded: true })],
  [/^bytea$/, () => ({ kind: 'binary' })],
  [/^date$/, () => ({ kind: 'date' })],
  [/^time( without time zone)?$/, timed('time')],
  [/^timestamp( without time zone)?$/, timed('timestamp')],
  [/^(timestamptz|timestamp with time zone)$/, timed('instant')],
  [/^uuid$/, () => ({ kind: 'uuid' })],
  [/^jsonb?$/, () => ({ kind: 'json' })],
];

export function logicalType(native: string): LogicalType | undefined {
  const sizes = /\(([^)]*)\)/.exec(native)?.[1]?.split(',').map(Number) ?? [];
  const name = native
    .toLowerCase()
    .replace(/\([^)]*\)/, ' ')
    .replace(/\s+/g, ' ')
    .trim();
  return meanings.find(([pattern]) => pattern.test(name))?.[1](...sizes);
}

function nativeName(type: LogicalType): string {
  switch (type.kind) {
    case 'integer': {
      const most = integerRange(type)[1];
      return most < 2n ** 15n
        ? 'smallint'
        : most < 2n ** 31n
          ? 'integer'
          : most < 2n ** 63n
            ? 'bigint'
            : 'numeric(20,0)';
    }
    case 'decimal':
      return type.precision && type.precision <= MOST_DIGITS
        ? `numeric(${type.precision},${type.scale ?? 0})`
        : 'numeric';
    case 'float':
      return type.bytes === 4 ? 'real' : 'double precision';
    case 'text':
      if (!type.length || type.length > LONGEST_VARCHAR) return 'text';
      return `${type.padded ? 'character' : 'character varying'}(${type.length})`;
    case 'binary':
      return 'bytea';
    case 'time':
    case 'timestamp':
      return `${type.kind}(${type.precision}) without time zone`;
    case 'instant':
      return `timestamp(${type.precision}) with time zone`;
    case 'duration':
      return 'interval';
    case 'variant':
      return 'text';
    default:
      return type.kind;
  }
}

export function typeFor(type: LogicalType): TypeChoice {
  if (type.kind !== 'decimal' && 'precision' in type && type.precision > FRACTION_DIGITS) {
    return { native: 'text', type: { kind: 'text' }, measure: true };
  }
  const native = nativeName(type);
  const remark = type.kind === 'duration' ? 'which also holds negative times and those past 24 hours' : undefined;
  return { native, type: logicalType(native) ?? type, remark };
}

/** A type as a database of some encoding has it. */
export function inEncoding(type: LogicalType, encoding: string): LogicalType {
  const repertoire = encoding === 'LATIN1' ? 'latin1' : encoding === 'WIN1252' ? 'windows-1252' : undefined;
  return type.kind === 'text' ? { ...type, repertoire } : type;
}
