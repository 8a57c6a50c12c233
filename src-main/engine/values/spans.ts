/** Numbers that count a unit of time: since 1970, or as a duration. All arithmetic is exact. */
import type { Converter } from './convert.ts';
import { formatDigits, parseDigits, trimZeros } from './numbers.ts';
import { formatMoment, momentAt, parseClock, parseMoment, secondsOf } from './times.ts';

/** The finest step of a logical type is a picosecond. */
export const FINEST_DIGITS = 12;
const SECOND = 10n ** BigInt(FINEST_DIGITS);

export const timeUnits = {
  nanoseconds: SECOND / 1_000_000_000n,
  microseconds: SECOND / 1_000_000n,
  milliseconds: SECOND / 1000n,
  seconds: SECOND,
  minutes: 60n * SECOND,
  hours: 3600n * SECOND,
  days: 86_400n * SECOND,
};
export type TimeUnit = keyof typeof timeUnits;

const picosecondsOf = (fraction: string): bigint => BigInt(fraction.padEnd(FINEST_DIGITS, '0'));
const fractionOf = (picoseconds: bigint): string => trimZeros(String(picoseconds).padStart(FINEST_DIGITS, '0'));
const two = (number: bigint): string => String(number).padStart(2, '0');

/** Reads a number of units, and hands it on in picoseconds. */
function fromUnits(unit: TimeUnit, spell: (picoseconds: bigint) => ReturnType<Converter>): Converter {
  return (value) => {
    const digits = parseDigits(value);
    if (!digits) return { cause: 'is not a number' };
    const scaled = BigInt(`${digits.negative ? '-' : ''}0${digits.whole}${digits.fraction}`) * timeUnits[unit];
    const scale = 10n ** BigInt(digits.fraction.length);
    return scaled % scale === 0n ? spell(scaled / scale) : { cause: 'is finer than a picosecond' };
  };
}

function inUnits(picoseconds: bigint, unit: TimeUnit): ReturnType<Converter> {
  const places = 2 * FINEST_DIGITS;
  const scaled = picoseconds * 10n ** BigInt(places);
  const digits = scaled % timeUnits[unit] === 0n && parseDigits(`${scaled / timeUnits[unit]}e-${places}`);
  return digits ? formatDigits(digits) : { cause: `is no exact number of ${unit}` };
}

export function fromUnixTime(unit: TimeUnit): Converter {
  return fromUnits(unit, (time) => {
    const fraction = ((time % SECOND) + SECOND) % SECOND;
    const moment = momentAt(Number((time - fraction) / SECOND), fractionOf(fraction));
    return moment ? formatMoment(moment, 'instant') : { cause: `is outside the years 1 to 9999 as Unix ${unit}` };
  });
}

export function toUnixTime(unit: TimeUnit): Converter {
  return (value) => {
    const moment = parseMoment(value);
    if (!moment || moment.fraction.length > FINEST_DIGITS) return { cause: 'is not a valid date' };
    return inUnits(BigInt(secondsOf(moment)) * SECOND + picosecondsOf(moment.fraction), unit);
  };
}

export function fromSpanCount(unit: TimeUnit): Converter {
  return fromUnits(unit, (span) => {
    const size = span < 0n ? -span : span;
    const [seconds, fraction] = [size / SECOND, fractionOf(size % SECOND)];
    const clock = `${two(seconds / 3600n)}:${two((seconds / 60n) % 60n)}:${two(seconds % 60n)}`;
    return `${span < 0n ? '-' : ''}${clock}${fraction && `.${fraction}`}`;
  });
}

/** Takes `-838:59:59` and `3 days -01:00:00`, with days of 24 hours. A month has no one length. */
export function toSpanCount(unit: TimeUnit): Converter {
  return (value) => {
    const [, days = '0', rest = ''] = /^(?:(-?\d+) days? ?\+?)?(.*)$/s.exec(value) ?? [];
    const parsed = parseClock(value !== '' && rest === '' ? '00:00' : rest);
    if (!parsed || parsed.fraction.length > FINEST_DIGITS) return { cause: 'is not a span of days, hours and seconds' };
    const parts = parsed.clock.replace('-', '').split(':').map(BigInt);
    const size = parts.reduce((sum, part) => sum * 60n + part) * SECOND + picosecondsOf(parsed.fraction);
    return inUnits(BigInt(days) * timeUnits.days + (rest.startsWith('-') ? -size : size), unit);
  };
}
