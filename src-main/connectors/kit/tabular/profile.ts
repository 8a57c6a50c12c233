import type { LogicalType } from '../../../../src-shared/schema.ts';
import type { DateFormat } from '../../../engine/values/date-formats.ts';
import { DateTally, dateReader } from './dates.ts';
import { NumberTally, PLAIN_NUMBER, SAFE_DIGITS, numberReader } from './numbers.ts';

/** The two things that a value's spelling may leave open. */
export interface Conventions {
  decimalMark?: 'point' | 'comma';
  dateOrder?: 'day-first' | 'month-first';
}

interface Tally {
  add(value: string, text: string): void;
  type(): LogicalType | undefined;
  fits(type: LogicalType): boolean;
}

/** One way to read a column, and how it has fared. */
export interface Reading {
  family: 'boolean' | 'number' | 'date';
  conventions: Conventions;
  formats?: DateFormat[];
  /** Spells trimmed text as a row does. */
  read: (text: string) => string | undefined;
  tally: Tally;
  hits: number;
  misses: number;
  firstMiss?: { text: string; line: number };
  /** Every value so far is already spelt as in a row. */
  plain: boolean;
}

/** A reading is followed this far past its first miss, to tell a column with a few odd values from one of text. */
export const MOST_MISSES = 8;
/** Longer than any number or date. */
export const LONGEST = 400;

/** What databases and R write for a missing value. It is NULL only in a column that is not text. */
export const isNullWord = (text: string): boolean =>
  text.length <= 4 && (text === 'NA' || text === '\\N' || text.toUpperCase() === 'NULL');

/** No country writes the month first with dots. */
const DOTTED_DATE = /^\d+\. ?\d+\. ?\d{4}/;

const booleans: Tally = { add() {}, type: () => ({ kind: 'boolean' }), fits: ({ kind }) => kind === 'boolean' };
const readBoolean = (text: string): string | undefined => /^(?:(t)rue|(f)alse)$/i.exec(text)?.[0][0]?.toLowerCase();
const numbers = { point: numberReader('.'), comma: numberReader(',') };
const dates = { 'day-first': dateReader('day-first'), 'month-first': dateReader('month-first') };

/** What trimmed text can be under any convention. Undefined if it is only text. */
export function familyOfText(text: string): Reading['family'] | undefined {
  if (text.length > LONGEST) return undefined;
  if ((numbers.point(text) ?? numbers.comma(text)) !== undefined) return 'number';
  if ((dates['day-first'](text) ?? dates['month-first'](text)) !== undefined) return 'date';
  return readBoolean(text) === undefined ? undefined : 'boolean';
}

function reading(family: Reading['family'], read: Reading['read'], conventions: Conventions = {}): Reading {
  const tally = family === 'number' ? new NumberTally() : family === 'date' ? new DateTally() : booleans;
  return { family, conventions, read, tally, hits: 0, misses: 0, plain: true };
}

export function formatReading(formats: DateFormat[], otherwise?: Reading['read']): Reading {
  const read = (text: string): string | undefined =>
    formats.reduce<string | undefined>((found, format) => found ?? format.read(text), undefined) ?? otherwise?.(text);
  return { ...reading('date', read), formats };
}

/** Every reading that the conventions allow, the preferred ones first. */
export function readings({ decimalMark, dateOrder }: Conventions = {}, formats: DateFormat[] = []): Reading[] {
  const orders = dateOrder ? [dateOrder] : (['day-first', 'month-first'] as const);
  const marks = decimalMark ? [decimalMark] : (['point', 'comma'] as const);
  return [
    ...(formats.length > 0 ? [formatReading(formats)] : []),
    ...orders.map((order) => reading('date', dates[order], { dateOrder: order })),
    ...marks.map((mark) => reading('number', numbers[mark], { decimalMark: mark })),
    reading('boolean', readBoolean),
  ];
}

/** What all the values of a column have in common. */
export class Profile {
  /** The values that are neither NULL nor blank. Not counted further once the column is known to be text. */
  values = 0;
  first?: string;
  /** The cells that hold a word for NULL, and the first such word. They are not among the values. */
  nullWords = 0;
  nullWord?: string;
  /** The values that are not plain numbers. */
  unplain = 0;
  /** For each family: a value that two conventions read differently. */
  readonly doubts: Partial<Record<Reading['family'], string>> = {};
  /** The readings that are still followed, and their family if they have but one. */
  live: Reading[] = [];
  family?: Reading['family'];

  constructor(readonly readings: Reading[]) {
    this.#follow(readings);
  }

  add(text: string, line: number): void {
    const trimmed = text.trim();
    if (trimmed === '' || isNullWord(trimmed)) {
      if (trimmed !== '') [this.nullWords, this.nullWord] = [this.nullWords + 1, this.nullWord ?? trimmed];
      for (const each of this.live) each.plain = false;
      return;
    }
    this.values++;
    this.first ??= trimmed;
    if (this.family === 'date' || !PLAIN_NUMBER.test(text)) this.unplain++;
    let before: { by: Reading; value: string } | undefined;
    for (const each of this.live) {
      const value = trimmed.length > LONGEST ? undefined : each.read(trimmed);
      if (value === undefined) {
        each.firstMiss ??= { text, line };
        if (++each.misses > MOST_MISSES) this.#follow(this.live.filter((other) => other !== each));
        continue;
      }
      each.hits++;
      each.plain &&= value === text;
      each.tally.add(value, trimmed);
      const differs = before?.by.family === each.family && !before.by.formats && before.value !== value;
      if (differs && !DOTTED_DATE.test(trimmed)) this.doubts[each.family] ??= trimmed;
      before = { by: each, value };
    }
  }

  /** As `add`, for a number that is spelt as in a row. False if the bytes are anything else. */
  addPlainNumber(data: Buffer, start: number, end: number): boolean {
    const first = data[start] === 45 ? start + 1 : start;
    let point = end;
    for (let at = first; at < end; at++) {
      const byte = data[at]!;
      if (byte >= 48 && byte <= 57) continue;
      if (byte !== 46 || point !== end) return false;
      point = at;
    }
    const whole = point - first;
    const scale = point === end ? 0 : end - point - 1;
    if (whole === 0 || point === end - 1 || whole + scale > SAFE_DIGITS || (whole > 1 && data[first] === 48))
      return false;
    const { live } = this;
    if (scale > 0 && live[live.length - 1]!.conventions.decimalMark !== 'point') return false;
    let zeros = 0;
    while (zeros < scale && data[end - 1 - zeros] === 48) zeros++;
    // Minus zero takes the slow way.
    if (first > start && zeros === scale && data[first] === 48) return false;
    for (let index = 0; index < live.length; index++) {
      const tally = live[index]!.tally as NumberTally;
      live[index]!.hits++;
      tally.addShort(whole, scale);
      tally.addSpelling(whole, scale, zeros, first > start);
    }
    this.values++;
    return true;
  }

  /** As `add`, for a date or a timestamp in whole seconds that is spelt as in a row, like one before it. */
  addPlainDate(data: Buffer, start: number, end: number): boolean {
    const timed = end - start === 19;
    if ((!timed && end - start !== 10) || data[start + 4] !== 45 || data[start + 7] !== 45) return false;
    const month = pair(data, start + 5);
    const day = pair(data, start + 8);
    // 29 February and the first century take the slow way.
    if (pair(data, start) < 1 || pair(data, start + 2) < 0 || day < 1 || day > (DAYS[month] ?? 0)) return false;
    if (timed && !isClock(data, start + 10)) return false;
    const { live } = this;
    if (live[0]!.formats || !(live[0]!.tally as DateTally).kinds.has(timed ? 'timestamp' : 'date')) return false;
    for (let index = 0; index < live.length; index++) live[index]!.hits++;
    this.values++;
    return true;
  }

  #follow(live: Reading[]): void {
    this.live = live;
    const family = this.live[0]?.family;
    this.family = this.live.every((each) => each.family === family) ? family : undefined;
  }
}

const DAYS = [0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];

/** Two digits as a number, or -1. */
function pair(data: Buffer, at: number): number {
  const tens = data[at]! - 48;
  const ones = data[at + 1]! - 48;
  return tens >= 0 && tens <= 9 && ones >= 0 && ones <= 9 ? tens * 10 + ones : -1;
}

/** ` 23:59:59` */
function isClock(data: Buffer, at: number): boolean {
  if (data[at] !== 32 || data[at + 3] !== 58 || data[at + 6] !== 58) return false;
  return pair(data, at + 1) >>> 0 < 24 && pair(data, at + 4) >>> 0 < 60 && pair(data, at + 7) >>> 0 < 60;
}
