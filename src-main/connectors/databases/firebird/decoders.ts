/**
 * Spells values straight from the wire. The driver would make a double of a small decimal, and of a time a Date in
 * this machine's zone with whole milliseconds.
 */
import { BYTE_ESCAPES } from '../../../engine/rows/codec.ts';
import { Const, type SQLVarBase, type XdrReader } from './internals.ts';

const [BACKSLASH, MINUS, POINT, ZERO, COLON, SPACE] = [92, 45, 46, 48, 58, 32];

/** Firebird counts days from 17 November 1858, and a day's time in ten-thousandths of a second. */
const DAY_ZERO = Date.UTC(1858, 10, 17);
const DAYS_KEPT = 50_000;
/** No number or time is spelt longer, with the separator after it. */
const SHORT_BYTES = 64;

/** Rows in the canonical encoding, as they are written. */
export class Output {
  bytes = Buffer.allocUnsafe(4096);
  size = 0;

  /** Makes room for some bytes, and for a short value after them. */
  reserve(length = 0): void {
    if (this.size + length + SHORT_BYTES <= this.bytes.length) return;
    const larger = Buffer.allocUnsafe(4 * (this.size + length));
    this.bytes.copy(larger, 0, 0, this.size);
    this.bytes = larger;
  }

  byte(value: number): void {
    this.bytes[this.size++] = value;
  }

  /** A call to `write` costs more than a short loop. */
  ascii(text: string): void {
    for (let at = 0; at < text.length; at++) this.bytes[this.size++] = text.charCodeAt(at);
  }

  text(text: string): void {
    this.reserve(3 * text.length);
    this.size += this.bytes.write(text, this.size);
  }

  /** A whole number from 0 to 2^31, with zeros in front up to a width. */
  digits(value: number, width = 1): void {
    let length = 1;
    for (let rest = value; rest >= 10; rest = (rest / 10) | 0) length++;
    const start = this.size;
    this.size += Math.max(length, width);
    for (let at = this.size - 1, rest = value; at >= start; at--, rest = (rest / 10) | 0)
      this.bytes[at] = ZERO + (rest % 10);
  }
}

/** Throws, or reads past the end, if the value has not arrived whole. */
export type Decoder = (data: XdrReader, out: Output) => void;

function dates(): Decoder {
  const known = new Map<number, string>();
  return (data, out) => {
    const day = data.readInt();
    let text = known.get(day);
    if (text === undefined) {
      text = new Date(DAY_ZERO + day * 86_400_000).toISOString().slice(0, 10);
      if (known.size < DAYS_KEPT) known.set(day, text);
    }
    out.ascii(text);
  };
}

function time(data: XdrReader, out: Output): void {
  const ticks = data.readUInt();
  const seconds = Math.floor(ticks / 10_000);
  out.digits(Math.floor(seconds / 3600), 2);
  out.byte(COLON);
  out.digits(Math.floor(seconds / 60) % 60, 2);
  out.byte(COLON);
  out.digits(seconds % 60, 2);
  if (ticks % 10_000 === 0) return;
  out.byte(POINT);
  out.digits(ticks % 10_000, 4);
}

/** An integer of 4 or 8 bytes, whose last digits are decimal places. */
function scaled(isLong: boolean, places: number): Decoder {
  return (data, out) => {
    const high = isLong ? data.readInt() : 0;
    const low = data.readInt();
    const isSmall = (!isLong || high === low >> 31) && low !== -(2 ** 31);
    if (isLong ? high < 0 : low < 0) out.byte(MINUS);
    if (isSmall) out.digits(Math.abs(low), places + 1);
    else {
      const whole = isLong ? (BigInt(high) << 32n) + BigInt(low >>> 0) : low;
      out.ascii(
        String(whole)
          .replace('-', '')
          .padStart(places + 1, '0'),
      );
    }
    if (places === 0) return;
    const { bytes, size } = out;
    for (let at = size; at > size - places; at--) bytes[at] = bytes[at - 1] as number;
    bytes[size - places] = POINT;
    out.size++;
  };
}

/** A VARCHAR in UTF8. */
export function escaped(data: XdrReader, out: Output): void {
  const length = data.readInt();
  const { buffer, pos } = data;
  data.pos += (length + 3) & ~3;
  if (data.pos > buffer.length) return;
  out.reserve(2 * length);
  const { bytes } = out;
  let to = out.size;
  for (let at = pos; at < pos + length; at++) {
    const byte = buffer[at] as number;
    const escape = BYTE_ESCAPES[byte] as number;
    if (escape !== 0) bytes[to++] = BACKSLASH;
    bytes[to++] = escape || byte;
  }
  out.size = to;
}

/** For numbers with a fixed point, dates and times. */
export function decoderOf({ type, scale }: SQLVarBase): Decoder | undefined {
  const date = dates();
  switch (type) {
    case Const.SQL_SHORT:
    case Const.SQL_LONG:
    case Const.SQL_INT64:
      return scaled(type === Const.SQL_INT64, 0 - scale);
    case Const.SQL_TYPE_DATE:
      return date;
    case Const.SQL_TYPE_TIME:
      return time;
    case Const.SQL_TIMESTAMP:
      return (data, out) => (date(data, out), out.byte(SPACE), time(data, out));
    default:
      return undefined;
  }
}
