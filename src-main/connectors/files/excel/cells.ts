import { type CellObject, SSF } from '@e965/xlsx';
import { spellClock } from './typed-cells.ts';

const DAY_MS = 86_400_000;
const ERRORS: Record<number, string> = {
  0: '#NULL!',
  7: '#DIV/0!',
  15: '#VALUE!',
  23: '#REF!',
  29: '#NAME?',
  36: '#NUM!',
  42: '#N/A',
};

type Meaning = 'number' | 'padded' | 'date' | 'timestamp' | 'time' | 'elapsed';
/** Postal codes and the like are kept as numbers, with a format such as `00000` or `000-00-0000`. */
const PADDED = /^00+(\\?-0+)*(;@)?$/;
const meanings = new Map<string, Meaning>();

/** A date is a number of days, and only its cell's format tells them apart. */
function meaningOf(format: string): Meaning {
  let meaning = meanings.get(format);
  if (meaning) return meaning;
  const letters = format.replace(/"[^"]*"|\\.|\[(?![hms]+\])[^\]]*\]|am\/pm/gi, '');
  if (!(SSF as { is_date(format: string): boolean }).is_date(format))
    meaning = PADDED.test(format) ? 'padded' : 'number';
  else if (letters.includes('[')) meaning = 'elapsed';
  else if (/[hs]/i.test(letters)) meaning = /[dy]/i.test(letters) ? 'timestamp' : 'time';
  else meaning = 'date';
  meanings.set(format, meaning);
  return meaning;
}

/** Undefined for a number that Excel shows as no date either. */
function spellSerial(serial: number, meaning: Meaning, from1904: boolean): string | undefined {
  const milliseconds = Math.round(Math.abs(serial) * DAY_MS);
  if (!(Math.abs(serial) < 2_958_466)) return undefined;
  if (meaning === 'elapsed') return `${serial < 0 ? '-' : ''}${spellClock(milliseconds)}`;
  if (serial < 0) return undefined;
  const [days, time] = [Math.floor(milliseconds / DAY_MS), milliseconds % DAY_MS];
  if (days === 0 && (meaning === 'time' || !from1904)) return spellClock(time);
  // The 1900 system counts a 29 February 1900, which never was.
  const epoch = from1904 ? Date.UTC(1904, 0, 1) : Date.UTC(1899, 11, days < 60 ? 31 : 30);
  const date = days === 60 && !from1904 ? '1900-02-29' : new Date(epoch + days * DAY_MS).toISOString().slice(0, 10);
  return meaning === 'date' && time === 0 ? date : `${date} ${spellClock(time)}`;
}

/** `420` in the format `00000-0000` is `00000-0420`. */
function padded(digits: string, format: string): string {
  const pattern = format.replace(/\\|;@/g, '');
  const left = Array.from(digits.padStart(pattern.replaceAll('-', '').length, '0'));
  const tail = Array.from(pattern).reduceRight((text, mark) => (mark === '0' ? left.pop() : mark) + text, '');
  return left.join('') + tail;
}

/** A cell's quantity, or else its text. Dates and codes are spelt out. */
export function valueOf(
  { t: type, v: value, z: format, w: shown = '' }: CellObject,
  from1904: boolean,
): number | string {
  if (type === 'e') return ERRORS[Number(value)] ?? '#ERROR!';
  if (typeof value !== 'number') return String(value ?? '');
  // A region's own date formats have no pattern, and show only in the text that the library makes of them.
  const meaning = format === undefined ? (/\d\/\d+\/\d|:/.test(shown) ? 'date' : 'number') : meaningOf(String(format));
  if (meaning === 'number') return value;
  if (meaning === 'padded') return /^\d+$/.test(String(value)) ? padded(String(value), String(format)) : value;
  return spellSerial(value, meaning, from1904) ?? value;
}
