// Spells Parquet's stored values as a row does. No value becomes a JavaScript number unless that holds it exactly.
import { parseFloat16 } from 'hyparquet/src/convert.js';
import { BYTE_ESCAPES } from '../../../engine/rows/codec.ts';
import { shortestFloat32 } from '../../../engine/values/numbers.ts';
import type { Bytes } from './bytes.ts';

/** A value as the library decodes it: a 64-bit or 96-bit integer is a bigint. */
export type Stored = number | bigint | boolean | Uint8Array;

/** Appends a value's encoded field. It throws a `RangeError` for one that its type cannot have. */
export type Speller = (value: Stored, out: Bytes) => void;

const [SPACE, MINUS, POINT, COLON, BACKSLASH] = [32, 45, 46, 58, 92];
const DAY_SECONDS = 86_400;
const JULIAN_DAY_OF_1970 = 2_440_588n;

const hexOf = (value: Stored): string => {
  const { buffer, byteOffset, length } = value as Uint8Array;
  return Buffer.from(buffer, byteOffset, length).toString('hex');
};

export const spellBoolean: Speller = (value, out) => out.ascii(value ? 't' : 'f');

export const spellInteger: Speller = (value, out) => {
  const number = Number(value);
  if (Number.isSafeInteger(number)) out.integer(number);
  else out.ascii(String(value));
};

export const spellUnsigned: Speller = (value, out) =>
  spellInteger(typeof value === 'bigint' ? BigInt.asUintN(64, value) : (value as number) >>> 0, out);

export const spellDouble: Speller = (value, out) => out.ascii(Object.is(value, -0) ? '-0' : String(value));

export const spellFloat: Speller = (value, out) =>
  out.ascii(Object.is(value, -0) ? '-0' : shortestFloat32(String(value)));

export const spellFloat16: Speller = (value, out) => spellFloat(parseFloat16(value as Uint8Array)!, out);

export const spellText: Speller = (value, out) => {
  const bytes = value as Uint8Array;
  out.reserve(2 * bytes.length);
  const { data } = out;
  let to = out.length;
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at]!;
    const escape = BYTE_ESCAPES[byte]!;
    if (escape !== 0) data[to++] = BACKSLASH;
    data[to++] = escape || byte;
  }
  out.length = to;
};

export const spellBinary: Speller = (value, out) => out.ascii(`\\\\x${hexOf(value)}`);

export const spellUuid: Speller = (value, out) =>
  out.ascii(hexOf(value).replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-'));

/** Months, days and milliseconds, as ISO 8601 has them. */
export const spellInterval: Speller = (value, out) => {
  const [months, days, milliseconds = 0] = [0, 4, 8].map((at) => Buffer.from(value as Uint8Array).readUInt32LE(at));
  out.ascii(`P${months}M${days}DT${milliseconds / 1000}S`);
};

/** Big-endian two's complement. Most values have few bytes of their own after those that repeat the sign. */
function integerOf(bytes: Uint8Array): number | bigint {
  let value = bytes[0]! > 127 ? -1 : 0;
  for (let at = 0; at < bytes.length; at++) {
    value = value * 256 + bytes[at]!;
    if (Math.abs(value) > 2 ** 52) return BigInt.asIntN(8 * bytes.length, BigInt(`0x${hexOf(bytes)}`));
  }
  return value;
}

export function decimalSpeller(scale: number): Speller {
  const unit = 10 ** scale;
  return (value, out) => {
    const unscaled = typeof value === 'object' ? integerOf(value) : value;
    const size = Math.abs(Number(unscaled));
    if (scale === 0) return spellInteger(unscaled, out);
    if (Number(unscaled) < 0) out.byte(MINUS);
    if (Number.isSafeInteger(size) && Number.isSafeInteger(unit)) {
      const fraction = size % unit;
      out.integer((size - fraction) / unit);
      out.byte(POINT);
      out.digits(fraction, scale);
    } else {
      const digits = String(unscaled)
        .replace('-', '')
        .padStart(scale + 1, '0');
      out.ascii(`${digits.slice(0, -scale)}.${digits.slice(-scale)}`);
    }
  };
}

const FIRST_DAY_AD = -719_162;
const knownDays = new Map<number, string>();

/** Without the " BC" that ends a value before the year 1. */
function dayText(days: number): string {
  let text = knownDays.get(days);
  if (text !== undefined) return text;
  const date = new Date(days * DAY_SECONDS * 1000);
  const year = date.getUTCFullYear();
  if (Number.isNaN(year)) throw new RangeError('a date that is more than 270,000 years away');
  text = String(year > 0 ? year : 1 - year).padStart(4, '0') + date.toISOString().slice(-20, -14);
  if (knownDays.size === 50_000) knownDays.clear();
  knownDays.set(days, text);
  return text;
}

export const spellDate: Speller = (value, out) => {
  const days = value as number;
  // DuckDB stores the infinities as the greatest integer and its negative.
  if (Math.abs(days) === 2 ** 31 - 1) out.ascii(days > 0 ? 'infinity' : '-infinity');
  else out.ascii(days < FIRST_DAY_AD ? `${dayText(days)} BC` : dayText(days));
};

/** `ticks` count from midnight, and a second has `10 ** digits` of them. */
function spellClock(ticks: number, digits: number, unit: number, out: Bytes): void {
  let fraction = ticks % unit;
  const seconds = ((ticks - fraction) / unit) | 0;
  out.digits((seconds / 3600) | 0, 2);
  out.byte(COLON);
  out.digits(((seconds / 60) | 0) % 60, 2);
  out.byte(COLON);
  out.digits(seconds % 60, 2);
  if (fraction === 0) return;
  let width = digits;
  for (; fraction % 10 === 0; width--) fraction /= 10;
  out.byte(POINT);
  out.digits(fraction, width);
}

export function timeSpeller(digits: number): Speller {
  const unit = 10 ** digits;
  return (value, out) => {
    const ticks = Number(value);
    if (ticks < 0 || ticks > DAY_SECONDS * unit) throw new RangeError('a time that is not within a day');
    spellClock(ticks, digits, unit, out);
  };
}

export function timestampSpeller(digits: number, isInstant: boolean): Speller {
  const unit = 10 ** digits;
  const [day, bigDay] = [DAY_SECONDS * unit, BigInt(DAY_SECONDS * unit)];
  return (value, out) => {
    const big = value as bigint;
    const number = Number(big);
    const isSmall = Math.abs(number) < 2 ** 52;
    if (!isSmall && (big === 2n ** 63n - 1n || big === 1n - 2n ** 63n))
      return out.ascii(number > 0 ? 'infinity' : '-infinity');
    const rest = isSmall ? number % day : Number(big % bigDay);
    const days = (isSmall ? (number - rest) / day : Number(big / bigDay)) - (rest < 0 ? 1 : 0);
    out.ascii(dayText(days));
    out.byte(SPACE);
    spellClock(rest < 0 ? rest + day : rest, digits, unit, out);
    if (isInstant) out.ascii('+00');
    if (days < FIRST_DAY_AD) out.ascii(' BC');
  };
}

const spellNanoseconds = timestampSpeller(9, false);

/** A Julian day above the nanoseconds of that day. */
export const spellInt96: Speller = (value, out) => {
  const big = value as bigint;
  if (big < 0n) throw new RangeError('an INT96 timestamp with a negative part');
  spellNanoseconds(((big >> 64n) - JULIAN_DAY_OF_1970) * 86_400_000_000_000n + BigInt.asUintN(64, big), out);
};
