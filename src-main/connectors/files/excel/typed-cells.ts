// How a value becomes a cell, and comes back. What Excel cannot hold exactly as a number or a date is a text cell.
import type { LogicalType } from '../../../../src-shared/schema.ts';
import { formatDigits, parseDigits } from '../../../engine/values/numbers.ts';
import { parseClock, parseMoment, trimFraction } from '../../../engine/values/times.ts';

/** From Microsoft's "Excel specifications and limits". */
const [MOST_DIGITS, MOST_PLACES, LEAST_NUMBER, GREATEST_NUMBER] = [15, 30, 2.2251e-308, 9.99999999999999e307];
const MOST_HOURS = 9999;
/** Excel counts a 29 February 1900, so programs disagree about the days before it. */
const FIRST_DATE = '1900-03-01';
const [DAY_MS, SERIAL_OF_1970] = [86_400_000, 25_569];

const [DATE, CLOCK, ELAPSED] = ['yyyy\\-mm\\-dd', 'hh:mm:ss', '[h]:mm:ss'];
const placesFormat = (places: number): string => (places === 0 ? '0' : `0.${'0'.repeat(places)}`);

/** Every workbook has these styles, in this order, so that a sheet can move from one to another. */
export const NUMBER_FORMATS = [
  'General',
  '@',
  DATE,
  ...[CLOCK, ELAPSED, `${DATE}\\ ${CLOCK}`].flatMap((format) => [format, `${format}.000`]),
  ...Array.from({ length: MOST_PLACES + 1 }, (_, places) => placesFormat(places)),
];
export const TEXT_STYLE = NUMBER_FORMATS.indexOf('@');
export const HEADER_STYLE = NUMBER_FORMATS.length;

/** A column of numbers, dates or times. */
export interface NumberCells {
  /** The number as the file spells it, and its style. Undefined where the cell must be text. */
  write(value: string): [number: string, style: number] | undefined;
  read(number: string): string;
  /** In characters. A number that is wider than its column shows as ####. */
  width: number;
}

function exactCells(scale: number | undefined): NumberCells {
  const styles = Array.from({ length: MOST_PLACES + 1 }, (_, places) => NUMBER_FORMATS.indexOf(placesFormat(places)));
  return {
    write(value) {
      if (/^-?[1-9]\d{0,14}$/.test(value) && !scale) return [value, styles[0]!];
      const digits = parseDigits(value);
      if (!digits || (digits.whole + digits.fraction).replace(/^0+/, '').length > MOST_DIGITS) return undefined;
      if (digits.fraction.length > MOST_PLACES) return undefined;
      // The file keeps a value's trailing zeros, and its style shows them.
      const number = /^-?(0|[1-9]\d*)\.\d+$/.test(value) ? value : formatDigits(digits);
      return [number, styles[Math.min(MOST_PLACES, scale ?? number.split('.')[1]?.length ?? 0)]!];
    },
    read: String,
    width: 17,
  };
}

const floatCells: NumberCells = {
  write(value) {
    const size = Math.abs(Number(value));
    return Object.is(Number(value), 0) || (size >= LEAST_NUMBER && size <= GREATEST_NUMBER) ? [value, 0] : undefined;
  },
  read: String,
  width: 13,
};

const styleOf = (format: string, fraction: string): number =>
  NUMBER_FORMATS.indexOf(fraction === '' ? format : `${format}.000`);

function momentCells(kind: string): NumberCells {
  return {
    write(value) {
      const moment = parseMoment(value);
      if (!moment || moment.date < FIRST_DATE || moment.fraction.length > 3) return undefined;
      const milliseconds = Date.parse(`${moment.date}T${moment.time}.${moment.fraction.padEnd(3, '0')}Z`);
      const style = styleOf(kind === 'date' ? DATE : `${DATE}\\ ${CLOCK}`, moment.fraction);
      return [String((milliseconds + SERIAL_OF_1970 * DAY_MS) / DAY_MS), style];
    },
    read(number) {
      const text = new Date(Math.round(Number(number) * DAY_MS) - SERIAL_OF_1970 * DAY_MS).toISOString();
      if (kind === 'date') return text.slice(0, 10);
      return `${text.slice(0, 10)} ${trimFraction(text.slice(11, 23))}${kind === 'instant' ? '+00' : ''}`;
    },
    width: kind === 'date' ? 11 : 23,
  };
}

/** Excel keeps times to the millisecond. */
export function spellClock(milliseconds: number): string {
  const hours = String(Math.floor(milliseconds / 3_600_000)).padStart(2, '0');
  return hours + trimFraction(new Date(milliseconds % 3_600_000).toISOString().slice(13, 23));
}

function clockCells(kind: string): NumberCells {
  return {
    write(value) {
      const { clock = '-', fraction = '' } = parseClock(value) ?? {};
      const [hours = 0, minutes = 0, seconds = 0] = clock.split(':').map(Number);
      if (clock.startsWith('-') || hours > MOST_HOURS || fraction.length > 3) return undefined;
      const milliseconds = ((hours * 60 + minutes) * 60 + seconds) * 1000 + Number(fraction.padEnd(3, '0'));
      return [String(milliseconds / DAY_MS), styleOf(kind === 'time' && hours < 24 ? CLOCK : ELAPSED, fraction)];
    },
    read: (number) => spellClock(Math.round(Number(number) * DAY_MS)),
    width: 14,
  };
}

/** Undefined for a type that has no numbers. */
export function numberCells(type: LogicalType): NumberCells | undefined {
  if (type.kind === 'integer') return { ...exactCells(0), width: type.bytes > 4 ? 17 : 12 };
  if (type.kind === 'decimal') return exactCells(type.scale);
  if (type.kind === 'float') return floatCells;
  if (type.kind === 'time' || type.kind === 'duration') return clockCells(type.kind);
  return ['date', 'timestamp', 'instant'].includes(type.kind) ? momentCells(type.kind) : undefined;
}
