// Turns a row's fields into the integers that Parquet stores for numbers, dates and times.
import type { LogicalType } from '../../../../src-shared/schema.ts';
import type { ValueRules } from '../../../engine/destination.ts';
import { converter, type Misfit } from '../../../engine/values/convert.ts';
import { parseDigits } from '../../../engine/values/numbers.ts';
import { integerRange } from '../../../engine/values/types.ts';

export const PARQUET_VALUES: ValueRules = {
  nulInText: true,
  nonFiniteNumbers: true,
  finiteDecimals: true,
  farDates: false,
};

/** A number is exact. */
export type IntegerParser = (data: Buffer, start: number, end: number) => number | bigint | Misfit;
/** Reads the usual spelling from its bytes, and gives NaN for any other. */
type QuickParser = (data: Buffer, start: number, end: number) => number;

const [SPACE, PLUS, MINUS, POINT, ZERO, COLON] = [32, 43, 45, 46, 48, 58];
const DAY_SECONDS = 86_400;
const POWERS = Array.from({ length: 40 }, (_, exponent) => Number(`1e${exponent}`));

function digitsAt(data: Buffer, start: number, end: number): number {
  let value = 0;
  for (let at = start; at < end; at++) {
    const digit = data[at]! - ZERO;
    if (digit < 0 || digit > 9) return NaN;
    value = value * 10 + digit;
  }
  return value;
}

/** The number times `10 ** scale`, within the bounds. */
function quickNumber(scale: number, least: number, most: number): QuickParser {
  return (data, start, end) => {
    const first = data[start] === MINUS ? start + 1 : start;
    let point = first;
    while (point < end && data[point] !== POINT) point++;
    const places = Math.max(0, end - point - 1);
    if (point === first || places > scale || point - first + scale > 15) return NaN;
    const size =
      digitsAt(data, first, point) * POWERS[scale]! + digitsAt(data, point + 1, end) * POWERS[scale - places]!;
    const value = first > start ? 0 - size : size;
    return value >= least && value <= most ? value : NaN;
  };
}

const MONTH_DAYS = [0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
/** `Date.UTC` takes years below 100 for 19xx. The calendar repeats after 400 years, which have this many days. */
const CYCLE_DAYS = 146_097;

function daysAt(data: Buffer, at: number): number {
  const year = digitsAt(data, at, at + 4);
  const month = digitsAt(data, at + 5, at + 7);
  const day = digitsAt(data, at + 8, at + 10);
  const leapDay = month === 2 && year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0) ? 1 : 0;
  const isValid = year > 0 && day > 0 && day <= (MONTH_DAYS[month] ?? 0) + leapDay;
  if (!isValid || data[at + 4] !== MINUS || data[at + 7] !== MINUS) return NaN;
  return Date.UTC(year + 400, month - 1, day) / (DAY_SECONDS * 1000) - CYCLE_DAYS;
}

/** From midnight, in units of which a second has `10 ** digits`. */
function ticksAt(data: Buffer, at: number, end: number, digits: number): number {
  const places = Math.max(0, end - at - 9);
  if (end - at < 8 || places > digits || (end - at > 8 && data[at + 8] !== POINT)) return NaN;
  const minutes = digitsAt(data, at + 3, at + 5);
  const seconds = digitsAt(data, at + 6, at + 8);
  if (data[at + 2] !== COLON || data[at + 5] !== COLON || minutes > 59 || seconds > 59) return NaN;
  const whole = digitsAt(data, at, at + 2) * 3600 + minutes * 60 + seconds;
  const ticks = whole * POWERS[digits]! + digitsAt(data, at + 9, end) * POWERS[digits - places]!;
  return ticks <= DAY_SECONDS * POWERS[digits]! ? ticks : NaN;
}

function quickTimestamp(digits: number): (data: Buffer, start: number, end: number) => number | bigint {
  const day = DAY_SECONDS * POWERS[digits]!;
  return (data, start, end) => {
    const hasZone = data[end - 3] === PLUS && data[end - 2] === ZERO && data[end - 1] === ZERO;
    if (end - start < 19 || data[start + 10] !== SPACE) return NaN;
    const [days, ticks] = [daysAt(data, start), ticksAt(data, start + 11, hasZone ? end - 3 : end, digits)];
    const sum = days * day + ticks;
    if (Number.isNaN(sum) || Math.abs(sum) < 2 ** 52) return sum;
    const exact = BigInt(days) * BigInt(day) + BigInt(ticks);
    // The greatest integer and its negative stand for the infinities in DuckDB.
    return exact > 1n - 2n ** 63n && exact < 2n ** 63n - 1n ? exact : NaN;
  };
}

/** The engine's converter takes every other spelling. It says why a value does not fit, or respells it for `exact`. */
function withConverter(
  type: LogicalType,
  quick: (data: Buffer, start: number, end: number) => number | bigint,
  exact: (value: string) => number | bigint = (value) => quick(Buffer.from(value), 0, value.length),
): IntegerParser {
  const convert = converter({ kind: 'text' }, type, PARQUET_VALUES);
  return (data, start, end) => {
    const usual = quick(data, start, end);
    if (!Number.isNaN(usual)) return usual;
    const value = convert(data.toString('utf8', start, end));
    if (typeof value !== 'string') return value;
    const stored = exact(value);
    return Number.isNaN(stored) ? { cause: 'is outside the years 1677 to 2262, which nanoseconds can count' } : stored;
  };
}

/** Undefined for a type that is not stored as an integer. */
export function integerParser(type: LogicalType): IntegerParser | undefined {
  switch (type.kind) {
    case 'integer': {
      const [least, most] = integerRange(type);
      return withConverter(type, quickNumber(0, Number(least), Number(most)), BigInt);
    }
    case 'decimal': {
      const { precision = 0, scale = 0 } = type;
      const most = POWERS[precision]! - 1;
      return withConverter(type, quickNumber(scale, -most, most), (value) => {
        const { negative, whole, fraction } = parseDigits(value)!;
        return BigInt(`${negative ? '-' : ''}0${whole}${fraction.padEnd(scale, '0')}`);
      });
    }
    case 'date':
      return withConverter(type, (data, start, end) => (end - start === 10 ? daysAt(data, start) : NaN));
    case 'time':
      return withConverter(type, (data, start, end) => ticksAt(data, start, end, type.precision));
    case 'timestamp':
    case 'instant':
      return withConverter(type, quickTimestamp(type.precision));
    default:
      return undefined;
  }
}
