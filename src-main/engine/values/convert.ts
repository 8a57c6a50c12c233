import { isUtf8 } from 'node:buffer';
import type { LogicalType } from '../../../src-shared/schema.ts';
import type { ValueRules } from '../destination.ts';
import { formatDigits, isNonFinite, parseDigits, plainNumber, shortestFloat32 } from './numbers.ts';
import { MIDNIGHT, formatMoment, parseClock, parseMoment } from './times.ts';
import { digitsOf, familyOf, integerRange } from './types.ts';

/** Why a type cannot hold a value, and what would remain with the excess stripped, where that means anything. */
export interface Misfit {
  cause: string;
  stripped?: string;
}

export type Converter = (value: string) => string | Misfit;

export const ANY_VALUE: ValueRules = { nulInText: true, nonFiniteNumbers: true, farDates: true };

const NOT_FINITE: Misfit = { cause: 'is not a finite number' };
const NOT_A_NUMBER: Misfit = { cause: 'is not a number' };

function toExactNumber(to: LogicalType, rules: ValueRules): Converter {
  const { whole, scale } = digitsOf(to) ?? { whole: 0, scale: 0 };
  const range = to.kind === 'integer' ? integerRange(to) : undefined;
  return (value) => {
    if (isNonFinite(value)) return !range && rules.nonFiniteNumbers && !rules.finiteDecimals ? value : NOT_FINITE;
    const digits = parseDigits(value);
    if (!digits) return NOT_A_NUMBER;
    const integer = range && BigInt(formatDigits({ ...digits, fraction: '' }));
    if (range && integer !== undefined ? integer < range[0] || integer > range[1] : digits.whole.length > whole) {
      return { cause: 'is out of range' };
    }
    if (digits.fraction.length > scale) {
      const stripped = plainNumber(formatDigits({ ...digits, fraction: digits.fraction.slice(0, scale) }));
      return { cause: scale === 0 ? 'is not a whole number' : `has more than ${scale} decimal places`, stripped };
    }
    // A decimal without a fixed scale remembers its trailing zeros.
    return scale === Infinity && /^-?\d+\.\d+$/.test(value) ? value : formatDigits(digits);
  };
}

function toFloat(bytes: number, from: LogicalType, rules: ValueRules): Converter {
  return (value) => {
    if (isNonFinite(value)) return rules.nonFiniteNumbers ? value : NOT_FINITE;
    if (!parseDigits(value)) return NOT_A_NUMBER;
    const nearest = bytes === 4 ? shortestFloat32(value) : String(Number(value));
    if (!Number.isFinite(bytes === 4 ? Math.fround(Number(value)) : Number(value))) return { cause: 'is out of range' };
    const isSameBits = from.kind === 'float' && (from.bytes <= bytes || Math.fround(Number(value)) === Number(value));
    const exact = isSameBits || plainNumber(nearest) === plainNumber(value);
    return exact ? value : { cause: 'has more digits than the floating-point type keeps', stripped: nearest };
  };
}

type TextType = Extract<LogicalType, { kind: 'text' }>;

/** The characters that each repertoire lacks. */
const OUTSIDE: Record<NonNullable<TextType['repertoire']>, RegExp> = {
  ascii: /\P{ASCII}/gu,
  latin1: /[\u{100}-\u{10ffff}]/gu,
  'windows-1252': /[^\p{ASCII}\xa0-\xff\x81\x8d\x8f\x90\x9d€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]/gu,
  bmp: /[\u{10000}-\u{10ffff}]/gu,
};

function toText({ length, repertoire }: TextType, rules: ValueRules): Converter {
  return (value) => {
    const known = repertoire ? value.replace(OUTSIDE[repertoire], '') : value;
    const clean = rules.nulInText ? known : known.replaceAll('\0', '');
    // No character takes more than two code units.
    const characters = length !== undefined && clean.length > length ? Array.from(clean.slice(0, 2 * length + 2)) : [];
    if (length !== undefined && characters.length > length) {
      return { cause: `is longer than ${length} characters`, stripped: characters.slice(0, length).join('') };
    }
    if (clean === value) return value;
    const cause = known === value ? 'holds a NUL character' : "has a character that the column's character set lacks";
    return { cause, stripped: clean };
  };
}

function toMoment(kind: string, precision: number, from: LogicalType, rules: ValueRules): Converter {
  return (value) => {
    const moment = parseMoment(value);
    if (!moment) {
      if (!/infinity$| BC$|^\d{5}/.test(value)) return { cause: 'is not a valid date' };
      return rules.farDates && from.kind === kind ? value : { cause: 'is outside the years 1 to 9999' };
    }
    if (kind === 'date' && moment.time + moment.fraction !== MIDNIGHT) {
      return { cause: 'has a time of day', stripped: moment.date };
    }
    const cut = formatMoment({ ...moment, fraction: moment.fraction.slice(0, precision) }, kind);
    return moment.fraction.length > precision ? tooPrecise(precision, cut) : cut;
  };
}

function tooPrecise(precision: number, stripped: string): Misfit {
  return { cause: `has more than ${precision} fractional digits of a second`, stripped };
}

const toBoolean: Converter = (value) => {
  if (/^(t|true|y|yes|1(\.0+)?)$/i.test(value)) return 't';
  return /^(f|false|n|no|0(\.0+)?)$/i.test(value) ? 'f' : { cause: 'is neither true nor false' };
};

const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;
const UUID_BYTES = 16;

/** Also takes one in braces, and one without dashes. */
const toUuid: Converter = (value) => {
  if (UUID.test(value)) return value;
  const dashed =
    value.length === 2 * UUID_BYTES
      ? `${value.slice(0, 8)}-${value.slice(8, 12)}-${value.slice(12, 16)}-${value.slice(16, 20)}-${value.slice(20)}`
      : value.replace(/^\{(.*)\}$/, '$1');
  return UUID.test(dashed) ? dashed.toLowerCase() : { cause: 'is not a UUID' };
};

function toType(to: LogicalType, from: LogicalType, rules: ValueRules): Converter {
  switch (to.kind) {
    case 'boolean':
      return toBoolean;
    case 'integer':
    case 'decimal':
      return toExactNumber(to, rules);
    case 'float':
      return toFloat(to.bytes, from, rules);
    case 'text':
      return toText(to, rules);
    case 'binary': {
      const most = 2 + 2 * (to.length ?? Infinity);
      return (value) =>
        value.length > most ? { cause: `is longer than ${to.length} bytes`, stripped: value.slice(0, most) } : value;
    }
    case 'date':
      return toMoment(to.kind, 0, from, rules);
    case 'timestamp':
    case 'instant':
      return toMoment(to.kind, to.precision, from, rules);
    case 'time':
    case 'duration':
      return (value) => {
        const parsed = parseClock(value);
        if (!parsed || (to.kind === 'time' && !parsed.inDay)) return { cause: 'is not a time of day' };
        const fraction = parsed.fraction.slice(0, to.precision);
        const cut = parsed.clock + (fraction && `.${fraction}`);
        return fraction === parsed.fraction ? cut : tooPrecise(to.precision, cut);
      };
    case 'uuid':
      return toUuid;
    case 'json':
      return (value) => {
        try {
          JSON.parse(value);
          return value;
        } catch {
          return { cause: 'is not JSON' };
        }
      };
    case 'variant': {
      const tags: Record<string, string> = { integer: 'i', boolean: 'i', float: 'r', binary: 'b' };
      return (value) => (from.kind === 'variant' ? value : `${tags[from.kind] ?? 't'}${value}`);
    }
  }
}

function bytesOf(text: string): string {
  return `\\x${Buffer.from(text).toString('hex')}`;
}

/** Rewrites a value whose spelling is particular to its own type. */
function respell(from: LogicalType, to: LogicalType): Converter | undefined {
  if (from.kind === 'float' && from.bytes === 4) {
    return to.kind === 'binary' ? (value) => bytesOf(shortestFloat32(value)) : shortestFloat32;
  }
  if (from.kind === to.kind) return undefined;
  if (from.kind === 'variant') {
    return (value) => (to.kind === 'binary' && !value.startsWith('b') ? bytesOf(value.slice(1)) : value.slice(1));
  }
  if (to.kind === 'binary') {
    const isPacked = from.kind === 'uuid' && to.length === UUID_BYTES;
    return isPacked ? (value) => `\\x${value.replaceAll('-', '').toLowerCase()}` : bytesOf;
  }
  if (from.kind === 'text' && from.padded && to.kind !== 'variant') return (value) => value.replace(/(?<! ) +$/, '');
  if (from.kind === 'boolean') {
    const numeric = familyOf(to) === 'number' || to.kind === 'variant';
    return (value) => String(numeric ? Number(value === 't') : value === 't');
  }
  if (from.kind !== 'binary' || to.kind === 'variant') return undefined;
  return (value) => {
    const bytes = Buffer.from(value.slice(2), 'hex');
    if (to.kind === 'uuid' && bytes.length === UUID_BYTES) return value.slice(2);
    return isUtf8(bytes) ? bytes.toString() : { cause: 'is not UTF-8 text' };
  };
}

/** For text whose bytes are not UTF-8, which only a binary column can hold. */
export function convertBroken(bytes: Buffer, from: LogicalType, to: LogicalType, rules: ValueRules): string | Misfit {
  if (to.kind === 'binary') {
    return converter({ kind: 'binary' }, to, rules)(`\\x${bytes.toString('hex', from.kind === 'variant' ? 1 : 0)}`);
  }
  // Decoding puts U+FFFD for what it cannot read, so the ones that are really there are set aside first.
  const readable = bytes
    .toString('latin1')
    .split('\xef\xbf\xbd')
    .map((part) => Buffer.from(part, 'latin1').toString().replaceAll('\ufffd', ''))
    .join('\ufffd');
  const rest = converter(from, to, rules)(readable);
  return { cause: 'is not valid text in its encoding', stripped: typeof rest === 'string' ? rest : rest.stripped };
}

/** Turns a value of one type into the same value in another, or says why there is none. */
export function converter(from: LogicalType, to: LogicalType, rules: ValueRules): Converter {
  const first = respell(from, to);
  const second = toType(to, from, rules);
  return first ? chained(first, second) : second;
}

/** What the first strips must suit the second as well. */
export function chained(first: Converter, second: Converter): Converter {
  return (value) => {
    const result = first(value);
    if (typeof result === 'string') return second(result);
    const rest = result.stripped === undefined ? result : second(result.stripped);
    return { cause: result.cause, stripped: typeof rest === 'string' ? rest : rest.stripped };
  };
}
