/** Builds the date operations of a tree. */
import { type DateField, type DatePart, type Expression, refuse } from '../../../engine/translation/tree.ts';
import { converter } from '../../../engine/values/convert.ts';
import {
  BOOLEAN,
  INTEGER,
  TEXT,
  asNumber,
  call,
  cases,
  constant,
  derived,
  integer,
  is,
  isCall,
  misused,
  text,
  valueOf,
} from './build.ts';
import { add, asInteger, divideWhole, multiply, negate, subtract } from './numbers.ts';

export type MomentKind = 'date' | 'timestamp' | 'instant';

export const NOW = call('now', { kind: 'instant', scale: 6 });

const SECONDS: Record<string, number> = { second: 1, minute: 60, hour: 3600, day: 86_400, week: 604_800 };
const MONTHS: Record<string, number> = { month: 1, quarter: 3, year: 12 };

export function isMoment(value: Expression): boolean {
  return is(value, 'date', 'timestamp', 'instant');
}

/** Reads a date or a time that is written in ISO 8601. */
export function momentConstant(written: string, kind: MomentKind | 'time'): Expression {
  const rules = { nulInText: false, nonFiniteNumbers: false, farDates: false };
  const value = converter({ kind: 'text' }, kind === 'date' ? { kind } : { kind, precision: 6 }, rules)(written);
  if (typeof value !== 'string') return refuse(`it has '${written}' as a ${kind === 'time' ? 'time' : 'date'}`);
  return constant(value, { kind, scale: /\.(\d+)/.exec(value)?.[1]?.length ?? 0 });
}

/** A constant text counts as the date that it spells. */
export function asMoment(value: Expression): Expression {
  if (isMoment(value)) return value;
  if (is(value, 'null')) return constant(null, { kind: 'timestamp', scale: 0 });
  const written = is(value, 'text') ? valueOf(value) : undefined;
  return written === undefined
    ? misused(value, 'a date')
    : momentConstant(written, written.length > 10 ? 'timestamp' : 'date');
}

export function toMoment(value: Expression, kind: MomentKind): Expression {
  const moment = asMoment(value);
  if (is(moment, kind)) return moment;
  const known = valueOf(moment);
  if (known !== undefined && kind === 'timestamp' && is(moment, 'date')) return momentConstant(known, kind);
  const operation = ({ date: 'toDate', timestamp: 'toTimestamp', instant: 'toInstant' } as const)[kind];
  return call(operation, { kind, scale: kind === 'date' ? 0 : moment.type.scale }, moment);
}

export const toDate = (value: Expression): Expression => toMoment(value, 'date');
export const toTimestamp = (value: Expression): Expression => toMoment(value, 'timestamp');

export const utcTimestamp = (instant: Expression): Expression =>
  call('utcTimestamp', { kind: 'timestamp', scale: instant.type.scale }, instant);

export function part(name: DatePart, value: Expression): Expression {
  return call(name, INTEGER, is(asMoment(value), 'date') && name in SECONDS ? toTimestamp(value) : asMoment(value));
}

export const quarter = (value: Expression): Expression =>
  divideWhole(add(part('month', value), integer(2)), integer(3));

export const epochDays = (value: Expression): Expression => call('epochDays', INTEGER, toDate(value));

export function epochSeconds(value: Expression): Expression {
  return call('epochSeconds', INTEGER, is(value, 'instant') ? value : toTimestamp(value));
}

export function epochMicroseconds(value: Expression): Expression {
  const whole = multiply(epochSeconds(value), integer(1_000_000));
  return asMoment(value).type.scale === 0 ? whole : add(whole, part('microsecond', value));
}

export function interval(amount: Expression, unit: string): Expression {
  if (!(unit in SECONDS) && !(unit in MONTHS)) refuse(`it has an interval of the unit ${unit}`);
  return call('interval', { kind: 'interval' }, asInteger(amount), text(unit));
}

const times = (amount: Expression, factor: number): Expression => {
  const known = valueOf(amount);
  if (known !== undefined) return integer(Number(known) * factor);
  return factor === 1 ? amount : factor === -1 ? negate(amount) : multiply(amount, integer(factor));
};

/** A date stays one, unless the unit is shorter than a day. */
export function shifted(value: Expression, amount: Expression, unit: string): Expression {
  const [moment, count] = [asMoment(value), asInteger(amount)];
  const [months, seconds = 1] = [MONTHS[unit], SECONDS[unit]];
  if (months) return call('addMonths', derived(moment.type), moment, times(count, months));
  if (seconds >= 86_400) return call('addDays', derived(moment.type), moment, times(count, seconds / 86_400));
  const clock = is(moment, 'date') ? toTimestamp(moment) : moment;
  return call('addSeconds', derived(clock.type), clock, times(count, seconds));
}

/** An interval's arguments are pairs of an amount and its unit. */
export function plusInterval(value: Expression, span: Expression, direction: 1 | -1): Expression {
  if (!isCall(span, 'interval')) return misused(span, 'a constant interval');
  let moment = value;
  for (let at = 0; at < span.args.length; at += 2)
    moment = shifted(moment, times(span.args[at] as Expression, direction), valueOf(span.args[at + 1]) ?? '');
  return moment;
}

/** The start of the year, month or other unit, as a timestamp. A week starts on Monday. */
export function startOf(unit: string, value: Expression): Expression {
  const [day, moment] = [toDate(value), toTimestamp(value)];
  const back = (days: Expression): Expression => toTimestamp(shifted(day, subtract(integer(1), days), 'day'));
  if (unit === 'day') return toTimestamp(day);
  if (unit === 'month') return back(part('day', day));
  if (unit === 'year') return back(part('dayOfYear', day));
  if (unit === 'week') return back(isoDayOfWeek(day));
  if (unit === 'quarter') return shifted(startOf('year', day), subtract(quarter(day), integer(1)), 'quarter');
  if (unit === 'second') return call('withoutFraction', { kind: 'timestamp', scale: 0 }, moment);
  const units = (['hour', 'minute'] as const).slice(0, ['hour', 'minute'].indexOf(unit) + 1);
  if (units.length === 0) refuse(`it cuts a date to the ${unit}`);
  const seconds = units.map((each) => times(part(each, moment), SECONDS[each] ?? 1)).reduce(add);
  return shifted(day, seconds, 'second');
}

/** 1 for Monday, and 7 for Sunday. */
export function isoDayOfWeek(value: Expression): Expression {
  const day = part('dayOfWeek', value);
  return cases(call('=', BOOLEAN, day, integer(0)), integer(7), day);
}

/** How many whole units pass from one moment to another. */
export function unitsBetween(unit: string, from: Expression, to: Expression): Expression {
  const [start, end] = [toTimestamp(from), toTimestamp(to)];
  const seconds = SECONDS[unit];
  if (seconds) return divideWhole(subtract(epochMicroseconds(end), epochMicroseconds(start)), integer(seconds * 1e6));
  const month = (moment: Expression): Expression => add(times(part('year', moment), 12), part('month', moment));
  const sinceMonth = (moment: Expression): Expression =>
    subtract(epochMicroseconds(moment), epochMicroseconds(startOf('month', moment)));
  const isShort = (a: Expression, b: Expression): Expression =>
    asNumber(call('<', BOOLEAN, sinceMonth(a), sinceMonth(b)));
  const lacking = cases(call('>=', BOOLEAN, end, start), negate(isShort(end, start)), isShort(start, end));
  const months = add(subtract(month(end), month(start)), lacking);
  return divideWhole(months, integer(MONTHS[unit] ?? refuse(`it counts in the unit ${unit}`)));
}

/** `pieces` are plain text and a field in turn. */
export function format(value: Expression, pieces: string[]): Expression {
  return call('format', TEXT, asMoment(value), ...pieces.map(text));
}

/** A vendor's code for each field of a date format. */
export type FormatCodes = Partial<Record<DateField, string>>;

/** Formats by a vendor's pattern. `code` finds whatever has a meaning in one, so that an unknown code is refused. */
export function formatBy(value: Expression, pattern: string, code: RegExp, codes: FormatCodes): Expression {
  const fields = new Map(Object.entries(codes).map(([field, spelt]) => [spelt, field]));
  const pieces = pattern
    .split(new RegExp(`(${code.source})`))
    .map((piece, at) => (at % 2 ? (fields.get(piece) ?? refuse(`its date format has ${piece}`)) : piece));
  return format(value, pieces);
}
