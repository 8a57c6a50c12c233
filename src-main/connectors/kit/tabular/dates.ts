import type { LogicalType } from '../../../../src-shared/schema.ts';
import { type DateParts, spellDate } from '../../../engine/values/date-parts.ts';

const CLOCK = String.raw`(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d)(?:[.,](?<fraction>\d{1,9}))?)?\s?(?<half>[ap]m)?`;
const TIME = String.raw`(?:(?:T|,? {1,2})${CLOCK} ?(?<zone>Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?)?`;
const WEEKDAY = String.raw`(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?`;
const [YEAR, MONTH, DAY] = [String.raw`(?<year>\d{4})`, String.raw`(?<month>\d\d?)`, String.raw`(?<day>\d\d?)`];
const NAMED = String.raw`(?<month>[a-z]{3,9})\.?`;

const spelling = (date: string): RegExp => new RegExp(`^${date}${TIME}$`, 'i');

const ISO = spelling(String.raw`${YEAR}(?<by>[-.])(?<month>\d\d)\k<by>(?<day>\d\d)`);
const unmistakable = [
  ISO,
  spelling(`${YEAR}/${MONTH}/${DAY}`),
  spelling(`(?=19|20)${YEAR}-${MONTH}-${DAY}`),
  spelling(String.raw`${WEEKDAY}${DAY}(?:st|nd|rd|th|\.)?[-/ ]${NAMED},?[-/ ]${YEAR}`),
  spelling(String.raw`${WEEKDAY}${NAMED} ${DAY}(?:st|nd|rd|th)?,? ${YEAR}`),
  // Without seconds or AM and PM, 12:30 may as well be minutes and seconds, or a score.
  new RegExp(String.raw`^(?=.*(?::.*:|m$))${CLOCK}$`, 'i'),
];
const spellings = {
  'day-first': [...unmistakable, spelling(String.raw`${DAY}(?<by>[-/.]|\. )${MONTH}\k<by>${YEAR}`)],
  'month-first': [...unmistakable, spelling(String.raw`${MONTH}(?<by>[-/.]|\. )${DAY}\k<by>${YEAR}`)],
  iso: [ISO],
};

const REMEMBERED = 50_000;

/** Reads the usual spellings of dates and times, and spells them as a row does. */
export function dateReader(order: keyof typeof spellings): (text: string) => string | undefined {
  // Days recur from row to row, and reading one takes several patterns.
  const known = new Map<string, string>();
  return (text) => {
    const recalled = known.get(text);
    if (recalled !== undefined) return recalled;
    let parts: DateParts | undefined;
    for (const pattern of spellings[order]) parts ??= pattern.exec(text)?.groups;
    const value = parts && spellDate(parts);
    if (known.size >= REMEMBERED) known.clear();
    if (value?.length === 10) known.set(text, value);
    return value;
  };
}

type DateKind = 'date' | 'time' | 'timestamp' | 'instant';

/** What a column's dates and times need of their type. */
export class DateTally {
  readonly kinds = new Set<DateKind>();
  precision = 0;

  add(value: string): void {
    const instant = value.endsWith('+00');
    this.kinds.add(value[2] === ':' ? 'time' : value.length === 10 ? 'date' : instant ? 'instant' : 'timestamp');
    const point = value.indexOf('.');
    if (point > 0) this.precision = Math.max(this.precision, value.length - point - (instant ? 4 : 1));
  }

  /** Undefined for a mixture that no type holds, such as times with and without a zone. */
  type(): LogicalType | undefined {
    const [kind, ...others] = [...this.kinds].filter((each) => each !== 'date' || !this.kinds.has('timestamp'));
    if (kind === undefined || others.length > 0) return undefined;
    return kind === 'date' ? { kind } : { kind, precision: this.precision && Math.max(this.precision, 6) };
  }

  /** Whether every value belongs to the type as it is spelt. */
  fits(type: LogicalType): boolean {
    const precise = 'precision' in type ? (type.precision ?? 0) : 0;
    return [...this.kinds].every((kind) => kind === type.kind) && this.precision <= precise;
  }
}
