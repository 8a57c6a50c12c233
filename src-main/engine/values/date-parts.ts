import { trimZeros } from './numbers.ts';
import { formatMoment, parseMoment } from './times.ts';

/** The parts of a date, a time of day or both, as they were written. */
export type DateParts = Partial<
  Record<'year' | 'month' | 'day' | 'hour' | 'minute' | 'second' | 'fraction' | 'half' | 'zone', string>
>;

const MONTHS = 'january february march april may june july august september october november december'.split(' ');

function monthNumber(month: string): string {
  const name = month.toLowerCase();
  return /\d/.test(name) ? name : String(MONTHS.findIndex((each) => each.startsWith(name)) + 1);
}

const two = (digits: string | number = 0): string => String(digits).padStart(2, '0');

function spellClock({ hour = '0', minute, second, fraction = '', half }: DateParts): string | undefined {
  if (half && Number(hour) > 12) return undefined;
  const hours = half ? (Number(hour) % 12) + (/^p/i.test(half) ? 12 : 0) : Number(hour);
  if (hours > 23 || Number(minute) > 59 || Number(second) > 59) return undefined;
  const digits = trimZeros(fraction);
  return `${two(hours)}:${two(minute)}:${two(second)}${digits && `.${digits}`}`;
}

/** Spells the parts as a date, time, timestamp or instant, whichever they make. Undefined if there is no such day. */
export function spellDate(parts: DateParts): string | undefined {
  const { year, month = '1', day = '1', hour, zone } = parts;
  const clock = spellClock(parts);
  if (year === undefined || clock === undefined) return clock;
  const offset = zone && (/^[+-]/.test(zone) ? zone.replace(/^(.)(\d)(?!\d)/, '$10$2') : 'Z');
  const moment = parseMoment(`${year}-${two(monthNumber(month))}-${two(day)} ${clock}${offset ?? ''}`);
  return moment && formatMoment(moment, zone ? 'instant' : hour === undefined ? 'date' : 'timestamp');
}
