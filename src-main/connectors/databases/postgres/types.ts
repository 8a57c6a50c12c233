import type { LogicalType } from '../../../../src-shared/schema.ts';
import type { TypeChoice } from '../../../engine/destination.ts';
import { integerRange } from '../../../engine/values/types.ts';
import { meaningOf, timeRule, typeChooser, type Meaning, type Meanings } from '../../kit/sql/type-table.ts';

/** https://www.postgresql.org/docs/current/datatype.html */
const MOST_DIGITS = 1000;
const LONGEST_VARCHAR = 10_485_760;
const FRACTION_DIGITS = 6;

/** A scale may be negative, or greater than the precision. */
const decimal: Meaning = (precision, scale = 0) =>
  precision === undefined
    ? { kind: 'decimal' }
    : { kind: 'decimal', precision: Math.max(precision - Math.min(scale, 0), scale), scale: Math.max(scale, 0) };

const timed =
  (kind: 'time' | 'timestamp' | 'instant'): Meaning =>
  (precision = FRACTION_DIGITS) => ({ kind, precision: Math.min(precision, FRACTION_DIGITS) });

const meanings: Meanings = [
  [/^bool(ean)?$/, { kind: 'boolean' }],
  [/^(smallint|int2)$/, { kind: 'integer', bytes: 2 }],
  [/^(integer|int4?)$/, { kind: 'integer', bytes: 4 }],
  [/^(bigint|int8)$/, { kind: 'integer', bytes: 8 }],
  [/^oid$/, { kind: 'integer', bytes: 4, unsigned: true }],
  [/^(numeric|dec(imal)?)$/, decimal],
  [/^money$/, () => decimal(19, 2)],
  [/^(real|float4)$/, { kind: 'float', bytes: 4 }],
  [/^(double precision|float8?)$/, (bits = 53) => ({ kind: 'float', bytes: bits <= 24 ? 4 : 8 })],
  [/^(text|varchar|char(acter)? varying|bpchar)$/, (length) => ({ kind: 'text', length })],
  [/^char(acter)?$/, (length = 1) => ({ kind: 'text', length, padded: true })],
  [/^bytea$/, { kind: 'binary' }],
  [/^date$/, { kind: 'date' }],
  [/^time( without time zone)?$/, timed('time')],
  [/^timestamp( without time zone)?$/, timed('timestamp')],
  [/^(timestamptz|timestamp with time zone)$/, timed('instant')],
  [/^uuid$/, { kind: 'uuid' }],
  [/^jsonb?$/, { kind: 'json' }],
];

export function logicalType(native: string): LogicalType | undefined {
  const sizes = /\(([^)]*)\)/.exec(native)?.[1]?.split(',').map(Number) ?? [];
  const name = native
    .toLowerCase()
    .replace(/\([^)]*\)/, ' ')
    .replace(/\s+/g, ' ')
    .trim();
  return meaningOf(meanings, name, sizes);
}

const TEXT: TypeChoice = { native: 'text', type: { kind: 'text' } };
const INTERVAL_REMARK = 'which also holds negative times and those past 24 hours';

const choose = typeChooser({
  boolean: 'boolean',
  integer(type) {
    const most = integerRange(type)[1];
    return most < 2n ** 15n ? 'smallint' : most < 2n ** 31n ? 'integer' : most < 2n ** 63n ? 'bigint' : 'numeric(20,0)';
  },
  decimal: ({ precision, scale = 0 }) =>
    precision && precision <= MOST_DIGITS ? `numeric(${precision},${scale})` : 'numeric',
  float: ({ bytes }) => (bytes === 4 ? 'real' : 'double precision'),
  text: ({ length, padded }) =>
    !length || length > LONGEST_VARCHAR ? TEXT : `${padded ? 'character' : 'character varying'}(${length})`,
  binary: 'bytea',
  date: 'date',
  time: timeRule(FRACTION_DIGITS, TEXT, (digits) => `time(${digits}) without time zone`),
  timestamp: timeRule(FRACTION_DIGITS, TEXT, (digits) => `timestamp(${digits}) without time zone`),
  instant: timeRule(FRACTION_DIGITS, TEXT, (digits) => `timestamp(${digits}) with time zone`),
  duration: timeRule(FRACTION_DIGITS, TEXT, () => ({ native: 'interval', remark: INTERVAL_REMARK })),
  uuid: 'uuid',
  json: 'json',
  variant: TEXT,
});

export function typeFor(type: LogicalType): TypeChoice {
  const choice = choose(type);
  return { ...choice, type: logicalType(choice.native) ?? type };
}

/** A type as a database of some encoding has it. */
export function inEncoding(type: LogicalType, encoding: string): LogicalType {
  const repertoire = encoding === 'LATIN1' ? 'latin1' : encoding === 'WIN1252' ? 'windows-1252' : undefined;
  return type.kind === 'text' ? { ...type, repertoire } : type;
}
