/** Dates and times as the binary log stores them: https://dev.mysql.com/doc/dev/mysql-server/latest/my__time_8h.html */

const TWO_DIGITS = Array.from({ length: 100 }, (_, number) => String(number).padStart(2, '0'));

const two = (number: number): string => TWO_DIGITS[number] ?? String(number);

/** A byte holds two fractional digits. */
export function fractionBytes(digits: number): number {
  return (digits + 1) >> 1;
}

function fractionText(value: number, digits: number): string {
  if (digits === 0) return '';
  const padded = String(value).padStart(fractionBytes(digits) * 2, '0');
  return `.${padded.slice(0, digits)}`;
}

function fractionAt(bytes: Buffer, start: number, digits: number): number {
  return digits === 0 ? 0 : bytes.readUIntBE(start, fractionBytes(digits));
}

const dayText = (year: number, month: number, day: number): string =>
  `${String(year).padStart(4, '0')}-${two(month)}-${two(day)}`;

/** Six bits each hold the seconds and the minutes, and the rest the hours. */
const clockText = (packed: number): string => `${two(packed >> 12)}:${two((packed >> 6) & 63)}:${two(packed & 63)}`;

export function dateText(bytes: Buffer, start: number): string {
  const packed = bytes.readUIntLE(start, 3);
  return dayText(packed >> 9, (packed >> 5) & 15, packed & 31);
}

export function dateTimeText(bytes: Buffer, start: number, digits: number): string {
  const packed = bytes.readUIntBE(start, 5) - 2 ** 39;
  const date = Math.floor(packed / 2 ** 17);
  const day = dayText(Math.floor((date >> 5) / 13), (date >> 5) % 13, date & 31);
  return `${day} ${clockText(packed % 2 ** 17)}${fractionText(fractionAt(bytes, start + 5, digits), digits)}`;
}

/** Zero stands for the all-zero date. */
export function timestampText(bytes: Buffer, start: number, digits: number): string {
  const [seconds, fraction] = [bytes.readUInt32BE(start), fractionAt(bytes, start + 4, digits)];
  const moment =
    seconds + fraction === 0
      ? '0000-00-00 00:00:00'
      : new Date(seconds * 1000).toISOString().slice(0, 19).replace('T', ' ');
  return `${moment}${fractionText(fraction, digits)}+00`;
}

/** The time and its fraction are one signed number, offset by half its range. */
export function timeText(bytes: Buffer, start: number, digits: number): string {
  const unit = 256 ** fractionBytes(digits);
  const signed = bytes.readUIntBE(start, 3 + fractionBytes(digits)) - 2 ** 23 * unit;
  const size = Math.abs(signed);
  return `${signed < 0 ? '-' : ''}${clockText(Math.floor(size / unit))}${fractionText(size % unit, digits)}`;
}
