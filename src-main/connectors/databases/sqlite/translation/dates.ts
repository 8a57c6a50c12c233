/** What SQLite's date functions mean. https://www.sqlite.org/lang_datefunc.html */
import { type Expression, refuse } from '../../../../engine/translation/tree.ts';
import * as b from '../../../kit/translation/build.ts';
import * as dates from '../../../kit/translation/dates.ts';
import type { Builder } from '../../../kit/translation/grammar.ts';
import * as numbers from '../../../kit/translation/numbers.ts';
import * as texts from '../../../kit/translation/text.ts';

export const FORMAT_CODES: dates.FormatCodes = {
  year: '%Y',
  month: '%m',
  day: '%d',
  hour: '%H',
  minute: '%M',
  second: '%S',
  dayOfYear: '%j',
};

/** The start of 1970, in milliseconds since the start of the Julian period. */
const JULIAN_EPOCH = 210_866_760_000_000;

function modified(moment: Expression, modifier: Expression): Expression {
  const written = b.constantText(modifier, 'date modifier').toLowerCase();
  const [, start] = /^start of (day|month|year)$/.exec(written) ?? [];
  if (start) return dates.startOf(start, moment);
  if (written === 'localtime' && b.isCall(moment, 'utcTimestamp'))
    return dates.toTimestamp(moment.args[0] as Expression);
  const [, count, unit = ''] =
    /^([+-]?\d{1,6}) +(second|minute|hour|day|month|year)s?$/.exec(written) ??
    refuse(`it has the date modifier '${written}'`);
  if (unit !== 'month' && unit !== 'year') return dates.shifted(moment, b.integer(Number(count)), unit);
  // Days that the month lacks run over into the next.
  const days = numbers.subtract(dates.part('day', moment), b.integer(1));
  return dates.shifted(
    dates.shifted(dates.shifted(moment, numbers.negate(days), 'day'), b.integer(Number(count)), unit),
    days,
    'day',
  );
}

/** The moment in UTC that a date function's arguments stand for. */
function momentOf(value: Expression = b.text('now'), ...modifiers: Expression[]): Expression {
  const given = b.valueOf(value)?.toLowerCase() === 'now' ? dates.NOW : dates.asMoment(value);
  return modifiers.reduce(modified, b.is(given, 'instant') ? dates.utcTimestamp(given) : given);
}

const date = (...args: Expression[]): Expression => dates.toDate(momentOf(...args));
const datetime = (...args: Expression[]): Expression => dates.startOf('second', momentOf(...args));

function strftime(pattern: Expression, ...args: Expression[]): Expression {
  const [codes, moment] = [b.constantText(pattern, 'date format'), momentOf(...args)];
  if (codes === '%s') return texts.asText(dates.epochSeconds(moment));
  if (codes === '%w') return texts.asText(dates.part('dayOfWeek', moment));
  return codes.includes('%')
    ? dates.formatBy(moment, codes, /%[^]?/, FORMAT_CODES)
    : refuse('its date format has no field');
}

function julianDay(...args: Expression[]): Expression {
  const milliseconds = numbers.round(
    numbers.multiply(dates.epochMicroseconds(momentOf(...args)), numbers.numeral('0.001')),
  );
  return numbers.divide(numbers.toFloat(numbers.add(milliseconds, b.integer(JULIAN_EPOCH))), b.integer(86_400_000));
}

const ANY_COUNT = [0, 1, 2, 3, 4, 5];

export const dateFunctions: Record<string, Builder> = {
  date: [ANY_COUNT, date],
  datetime: [ANY_COUNT, datetime],
  julianday: [ANY_COUNT, julianDay],
  unixepoch: [ANY_COUNT, (...args) => dates.epochSeconds(momentOf(...args))],
  strftime: ['many', strftime],
  current_date: () => date(),
  current_timestamp: () => datetime(),
};
