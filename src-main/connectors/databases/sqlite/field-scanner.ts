import { NULL_FIELD, decodeField } from '../../../engine/rows/codec.ts';
import { REAL_DIGITS } from './types.ts';

const [TAB, NEWLINE, MINUS, POINT, ZERO, LETTER_N, BACKSLASH, FIRST_NON_ASCII] = [9, 10, 45, 46, 48, 78, 92, 128];
const POWERS = Array.from({ length: REAL_DIGITS }, (_, power) => Number(`1e${power}`));
/** A string of a whole batch would get memory pages of its own, which are slow to come by. */
const WINDOW_BYTES = 16_384;

/** Reads the fields of canonical rows one after another, straight from their bytes. */
export class FieldScanner {
  private at = 0;
  /** A character for each byte from `windowAt` on. An ASCII field is a slice of it, which is quicker than decoding the field. */
  private window = '';
  private windowAt = 0;

  constructor(private readonly data: Buffer) {}

  /**
   * Reads a plain number of few digits. For any other field it gives NaN, and stays there. The digits and the power of
   * ten are both exact as reals, so their quotient is rounded as the text would be.
   */
  number(): number {
    const { data, at: start } = this;
    const isNegative = data[start] === MINUS;
    let digits = 0;
    let point = -1;
    let at = isNegative ? start + 1 : start;
    for (let byte; (byte = data[at] as number) !== TAB && byte !== NEWLINE; at++) {
      if (byte >= ZERO && byte <= ZERO + 9) digits = digits * 10 + byte - ZERO;
      else if (byte === POINT) point = at;
      else return NaN;
    }
    if (at - start > REAL_DIGITS) return NaN;
    this.at = at + 1;
    return (isNegative ? -digits : digits) / (POWERS[point < 0 ? 0 : at - point - 1] as number);
  }

  /** Reads any field, and undoes its escapes. */
  text(): string | null {
    const { data, at: start } = this;
    if (data[start] === BACKSLASH && data[start + 1] === LETTER_N) {
      this.at += NULL_FIELD.length + 1;
      return null;
    }
    let allBits = 0;
    let hasEscape = false;
    let at = start;
    for (let byte; (byte = data[at] ?? NEWLINE) !== TAB && byte !== NEWLINE; at++) {
      allBits |= byte;
      if (byte === BACKSLASH) hasEscape = true;
    }
    this.at = at + 1;
    const field = allBits < FIRST_NON_ASCII ? this.ascii(start, at) : data.toString('utf8', start, at);
    return hasEscape ? decodeField(field) : field;
  }

  private ascii(start: number, end: number): string {
    if (end > this.windowAt + this.window.length) {
      this.window = this.data.toString('latin1', start, end + WINDOW_BYTES);
      this.windowAt = start;
    }
    return this.window.slice(start - this.windowAt, end - this.windowAt);
  }
}
