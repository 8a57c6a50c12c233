import { DataPortalError } from '../../../src-shared/errors.ts';
import type { Column, LogicalType } from '../../../src-shared/schema.ts';
import { shown } from '../../../src-shared/wording.ts';
import { formatDigits, parseDigits, subtract } from '../values/numbers.ts';
import { MIDNIGHT, type Moment, addSeconds, formatMoment, goBack, now, parseMoment } from '../values/times.ts';
import { familyOf } from '../values/types.ts';

/** Spells a bound for a column of dates, timestamps or text. A date is in [start, end) if its midnight is. */
export function spellMoment(moment: Moment, { kind }: LogicalType): string {
  const isMidnight = moment.time + moment.fraction === MIDNIGHT;
  if (kind === 'date') return (isMidnight ? moment : addSeconds(moment, 86_400)).date;
  return kind === 'text' && isMidnight ? moment.date : formatMoment(moment, kind);
}

/** Reads a bound that the user gave for a cursor column. */
export function parseBound(text: string, { name, type }: Column): string {
  if (type.kind === 'text') return text;
  const isNumber = familyOf(type) === 'number';
  const [digits, moment] = [parseDigits(text), parseMoment(text)];
  if (isNumber && digits) return formatDigits(digits);
  if (!isNumber && moment) return spellMoment(moment, type);
  const example = isNumber ? 'a number' : 'a date such as 2024-03-10 or 2024-03-10 14:30:00';
  throw new DataPortalError('usage', `A bound for "${name}" must be ${example}, which ${shown(text)} is not.`);
}

/** The start of "the last 7 days". Dates count whole days, today included. */
export function periodStart(period: string, { name, type }: Column): string {
  if (familyOf(type) === 'number')
    throw new DataPortalError('usage', `A period needs dates, and "${name}" holds numbers.`);
  const start = goBack(now(type.kind), period);
  return type.kind === 'date' || type.kind === 'text' ? start.date : spellMoment(start, type);
}

/** Where a run starts to read so that it sees rows that were committed late. */
export function behind(watermark: string, lookBack: string | undefined, { name, type }: Column): string {
  if (familyOf(type) === 'number') {
    const [mark, span] = [parseDigits(watermark), parseDigits(lookBack ?? '1000')];
    if (mark && span && !span.negative) return formatDigits(subtract(mark, span));
    throw new DataPortalError('usage', `The look-back for "${name}" must be a number, such as 1000.`);
  }
  // Text is compared as text, so an offset in it is not applied, and its own separator is kept.
  const text = type.kind === 'text' ? watermark.slice(0, 19) : watermark;
  const moment = parseMoment(text);
  if (!moment) return watermark;
  const isDay = text.length === 10;
  const start = goBack(moment, lookBack ?? (isDay ? '1 day' : '10 minutes'));
  if (isDay) return start.date;
  return type.kind === 'text' ? `${start.date}${text.charAt(10)}${start.time}` : spellMoment(start, type);
}

/** Refuses a malformed look-back in the first run already, which has no watermark to apply it to. */
export function checkLookBack(lookBack: string | undefined, column: Column): void {
  behind(familyOf(column.type) === 'number' ? '0' : '2000-01-01', lookBack, column);
}
