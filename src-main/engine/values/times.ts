import { DataPortalError } from '../../../src-shared/errors.ts';
import { trimZeros } from './numbers.ts';

/** A date and time in years 1 to 9999, at any precision. Its fields are in UTC where the text had an offset. */
export interface Moment {
  date: string;
  time: string;
  /** Without trailing zeros. */
  fraction: string;
}

export const MIDNIGHT = '00:00:00';

const MOMENT =
  /^(\d{4})-(\d\d)-(\d\d)(?:[ T]([01]\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:\.(\d+))?)?(?:Z| ?([+-])(\d\d)(?::?(\d\d))?)?)?$/;

function daysIn(year: number, month: number): number {
  if (month === 2) return year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0) ? 29 : 28;
  return [4, 6, 9, 11].includes(month) ? 30 : 31;
}

function toDate({ date, time }: Moment): Date {
  return new Date(`${date}T${time}Z`);
}

function fromDate(date: Date, fraction: string): Moment {
  const text = date.getUTCFullYear() >= 1 ? date.toISOString() : '0001-01-01T00:00:00';
  return { date: text.slice(0, 10), time: text.slice(11, 19), fraction };
}

/** Reads an ISO 8601 date, with or without a time and an offset. */
export function parseMoment(value: string): Moment | undefined {
  const match = MOMENT.exec(value);
  if (!match) return undefined;
  const [, year, month, day, hour = '00', minute = '00', second = '00', fraction = '', sign, hours, minutes] = match;
  const [y, m, d] = [Number(year), Number(month), Number(day)];
  if (y < 1 || m < 1 || m > 12 || d < 1 || d > daysIn(y, m)) return undefined;
  const moment = { date: value.slice(0, 10), time: `${hour}:${minute}:${second}`, fraction: trimZeros(fraction) };
  const offset = (Number(hours ?? 0) * 60 + Number(minutes ?? 0)) * (sign === '-' ? -60 : 60);
  return offset === 0 ? moment : momentAt(secondsOf(moment) - offset, moment.fraction);
}

/** Spells a moment for a type. Two moments in one spelling compare as their texts do. */
export function formatMoment({ date, time, fraction }: Moment, kind = 'timestamp'): string {
  return kind === 'date' ? date : `${date} ${time}${fraction && `.${fraction}`}${kind === 'instant' ? '+00' : ''}`;
}

/** Drops the zeros that end a time's fraction of a second, and the point if no digit is left. */
export function trimFraction(value: string): string {
  const point = value.indexOf('.');
  if (point < 0) return value;
  let end = point + 1;
  while (value.charCodeAt(end) >= 48 && value.charCodeAt(end) <= 57) end++;
  let last = end - 1;
  while (value.charCodeAt(last) === 48) last--;
  return last === end - 1 ? value : value.slice(0, last === point ? point : last + 1) + value.slice(end);
}

/** `0000-00-00`, which some vendors store for no date. */
export function isZeroDate(value: string): boolean {
  return /^0000-00-00[ 0:.+]*$/.test(value);
}

/** The one spelling of a date, timestamp or instant. Anything else is returned as it is. */
export function plainMoment(value: string): string {
  const moment = parseMoment(value);
  return moment ? formatMoment(moment) : value;
}

/** Reads a time of day or a duration. */
export function parseClock(value: string): { clock: string; fraction: string; inDay: boolean } | undefined {
  const match = /^(-?\d{2,}:[0-5]\d)(:[0-5]\d)?(?:\.(\d+))?$/.exec(value);
  if (!match) return undefined;
  const [, hoursAndMinutes = '', seconds = ':00', digits = ''] = match;
  const [clock, fraction] = [hoursAndMinutes + seconds, trimZeros(digits)];
  return { clock, fraction, inDay: /^([01]\d|2[0-3]):/.test(clock) || clock + fraction === '24:00:00' };
}

/** The time now: in UTC for an instant, and on this machine's wall clock for the other types. */
export function now(kind: string): Moment {
  const date = new Date();
  return fromDate(kind === 'instant' ? date : new Date(date.getTime() - date.getTimezoneOffset() * 60_000), '');
}

/** Unix time, without the fraction. */
export function secondsOf(moment: Moment): number {
  return toDate(moment).getTime() / 1000;
}

/** The moment of a Unix time, if that lies in the years 1 to 9999. */
export function momentAt(seconds: number, fraction: string): Moment | undefined {
  const date = new Date(seconds * 1000);
  return date.getUTCFullYear() >= 1 && date.getUTCFullYear() <= 9999 ? fromDate(date, fraction) : undefined;
}

export function addSeconds(moment: Moment, seconds: number): Moment {
  return fromDate(new Date(toDate(moment).getTime() + seconds * 1000), moment.fraction);
}

const SECONDS = { s: 1, m: 60, h: 3600, d: 86_400, w: 604_800 };
const SPAN = /^(\d{1,9})\s*(?:(months?|years?|y)|(s|secs?|seconds?|m|mins?|minutes?|h|hours?|d|days?|w|weeks?))?$/;

/** Goes back by a span such as "7 days", "90m" or "1 month". */
export function goBack(moment: Moment, span: string): Moment {
  const [, count, calendar, unit] = SPAN.exec(span.trim().toLowerCase()) ?? [];
  if (Number(count) === 0) return moment;
  if (unit) return addSeconds(moment, -Number(count) * SECONDS[unit[0] as keyof typeof SECONDS]);
  if (!calendar)
    throw new DataPortalError('usage', `"${span}" is not a span of time. Write e.g. "7 days" or "2 hours".`);
  const date = toDate(moment);
  const day = date.getUTCDate();
  date.setUTCMonth(date.getUTCMonth() - Number(count) * (calendar.startsWith('y') ? 12 : 1), 1);
  date.setUTCDate(Math.min(day, daysIn(date.getUTCFullYear(), date.getUTCMonth() + 1)));
  return fromDate(date, moment.fraction);
}
