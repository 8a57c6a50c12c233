/** Conversions that two types do not imply, because they need a unit, a pattern, a time zone or an encoding. */
import type { Column, LogicalType } from '../../../src-shared/schema.ts';
import type { ValueRules } from '../destination.ts';
import { ANY_VALUE, type Converter, chained, converter } from './convert.ts';
import { compileDateFormat } from './date-formats.ts';
import { FINEST_DIGITS, type TimeUnit, fromSpanCount, fromUnixTime, toSpanCount, toUnixTime } from './spans.ts';
import { type Moment, formatMoment, momentAt, parseMoment, secondsOf } from './times.ts';
import { TimeZone } from './zones.ts';

/** What follows `using` in a type rule. */
export interface Cast {
  /** A number counts this unit. The number is the source's, or with `toNumber` the destination's. */
  unit?: TimeUnit;
  /** It counts from 1970 in UTC. Otherwise it is a duration. */
  isUnixTime?: boolean;
  toNumber?: boolean;
  /** A date format, in the letters that files take. */
  pattern?: string;
  /** The time zone of the end that has none. */
  zone?: string;
  /** Which time is meant by a reading that the zone's clocks showed twice. Without it, such a value fails. */
  repeated?: 'earlier' | 'later';
  /** The encoding of bytes that hold text. */
  encoding?: string;
}

/** A conversion, and the type of what it gives. */
interface Step {
  type: LogicalType;
  convert: Converter;
}

const INSTANT: LogicalType = { kind: 'instant', precision: FINEST_DIGITS };
const HAS_OFFSET = /:\d\d(\.\d+)?(Z| ?[+-]\d\d(:?\d\d)?)$/;

let Decoder: typeof TextDecoder | undefined;

/** Must be awaited before a cast with an `encoding` is used. The tables are large, so they load only then. */
export async function loadEncodings(): Promise<void> {
  Decoder ??= (await import('@exodus/bytes/encoding.js')).TextDecoder;
}

function fromEncoding(encoding: string): Converter {
  const decoder = new (Decoder as typeof TextDecoder)(encoding, { fatal: true, ignoreBOM: true });
  return (value) => {
    try {
      return decoder.decode(Buffer.from(value.slice(2), 'hex'));
    } catch {
      return { cause: `is not ${encoding} text` };
    }
  };
}

function fromPattern(pattern: string): Step {
  const format = compileDateFormat(pattern);
  const misfit = { cause: `is not a date of the form ${pattern}` };
  return { type: format.type, convert: (value) => format.read(value) ?? misfit };
}

function shifted(timeOf: (moment: Moment, value: string) => number | string, kind: string): Converter {
  return (value) => {
    const moment = parseMoment(value);
    if (!moment) return value.endsWith('infinity') ? value : { cause: 'is not a valid date in the years 1 to 9999' };
    const time = timeOf(moment, value);
    if (typeof time === 'string') return { cause: time };
    const result = momentAt(time, moment.fraction);
    return result ? formatMoment(result, kind) : { cause: 'is outside the years 1 to 9999' };
  };
}

/** A bound of a range need not be a time that ever was, as long as it falls between the right values. */
function fromWallClock(name: string, repeated: Cast['repeated'], isBound: boolean): Step {
  const zone = new TimeZone(name);
  const timeOf = (moment: Moment, value: string): number | string => {
    if (HAS_OFFSET.test(value)) return secondsOf(moment);
    const [first, second] = zone.timesOf(moment);
    if (first === undefined) return isBound ? zone.jumpOver(moment) : `was skipped by the clocks of ${name}`;
    if (second === undefined || repeated || isBound) return repeated === 'later' ? (second ?? first) : first;
    return `came twice in ${name}, and the rule says neither "earlier" nor "later" after the zone`;
  };
  return { type: INSTANT, convert: shifted(timeOf, 'instant') };
}

function toWallClock(name: string): Step {
  const zone = new TimeZone(name);
  const timeOf = (moment: Moment): number => secondsOf(moment) + zone.offsetAt(secondsOf(moment));
  return { type: { kind: 'timestamp', precision: FINEST_DIGITS }, convert: shifted(timeOf, 'timestamp') };
}

/** Reads the source's values as a cast says. It throws if the cast's pattern, zone or encoding is unknown. */
export function castStep(from: LogicalType, cast: Cast, isBound = false): Step {
  const { unit, isUnixTime, toNumber, pattern, zone, repeated, encoding } = cast;
  const text: LogicalType = { kind: 'text' };
  let step: Step = {
    type: from,
    convert: encoding
      ? chained(converter(from, { kind: 'binary' }, ANY_VALUE), fromEncoding(encoding))
      : converter(from, text, ANY_VALUE),
  };
  const then = ({ type, convert }: Step): void => void (step = { type, convert: chained(step.convert, convert) });
  if (encoding) step.type = text;
  if (pattern) then(fromPattern(pattern));
  if (unit && !toNumber) {
    if (isUnixTime) then({ type: INSTANT, convert: fromUnixTime(unit) });
    else then({ type: { kind: 'duration', precision: FINEST_DIGITS }, convert: fromSpanCount(unit) });
  }
  if (zone) then(step.type.kind === 'instant' ? toWallClock(zone) : fromWallClock(zone, repeated, isBound));
  if (unit && toNumber) then({ type: { kind: 'decimal' }, convert: (isUnixTime ? toUnixTime : toSpanCount)(unit) });
  return step;
}

interface Conversion {
  from: Column;
  to: Column;
  cast?: Cast;
  isRetyped?: boolean;
}

/** The type of a column's values once its cast has read them. */
export function typeAfterCast({ from, cast }: Omit<Conversion, 'to'>): LogicalType {
  return cast ? castStep(from.type, cast).type : from.type;
}

/** Applications keep a UUID in 32 characters without its dashes. The declared length counts even where it binds nothing. */
function withoutDashes({ from, to }: Conversion): Converter | undefined {
  const isCompact = from.type.kind === 'uuid' && to.type.kind === 'text' && /char.*\(\s*32\s*\)/i.test(to.native);
  return isCompact ? (value) => value.replaceAll('-', '') : undefined;
}

/** Text that has an offset would lose it in a column without a zone. Only a rule may ask for its time in UTC. */
function withoutOffsets({ from, to, isRetyped }: Conversion, rules: ValueRules): Converter | undefined {
  if (isRetyped || from.type.kind !== 'text' || !['timestamp', 'date'].includes(to.type.kind)) return undefined;
  const convert = converter(from.type, to.type, rules);
  return (value) =>
    HAS_OFFSET.test(value) && !/(Z|[+-][0:]+)$/.test(value) ? { cause: 'has a time zone offset' } : convert(value);
}

/** The conversion of a column whose two types do not say it all, or undefined. */
export function specialConverter(column: Conversion, rules: ValueRules): Converter | undefined {
  if (!column.cast)
    return rules.converterOf?.(column.to, column.from) ?? withoutDashes(column) ?? withoutOffsets(column, rules);
  const { type, convert } = castStep(column.from.type, column.cast);
  return chained(convert, converter(type, column.to.type, rules));
}
