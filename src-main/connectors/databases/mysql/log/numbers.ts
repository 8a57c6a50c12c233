/** Numbers as the binary log stores them, spelt as the server prints them. */

/** A DECIMAL keeps nine digits in four bytes, and a rest of n digits in this many. */
const REST_BYTES = [0, 1, 1, 2, 2, 3, 3, 4, 4];
/** Beyond this many places either side of the point, the server prints an exponent. */
const PLAIN_PLACES = 15;

function bytesFor(digits: number): number {
  return Math.floor(digits / 9) * 4 + (REST_BYTES[digits % 9] as number);
}

export function decimalBytes(precision: number, scale: number): number {
  return bytesFor(precision - scale) + bytesFor(scale);
}

/** The first bit is set for a positive number, and a negative one has all bits flipped. */
export function decimalText(bytes: Buffer, start: number, precision: number, scale: number): string {
  const flip = (bytes[start] as number) & 0x80 ? 0 : 0xff;
  let at = start;
  const group = (digits: number): string => {
    let value = 0;
    for (const end = at + bytesFor(digits); at < end; at++)
      value = value * 256 + ((bytes[at] as number) ^ flip ^ (at === start ? 0x80 : 0));
    return digits === 0 ? '' : String(value).padStart(digits, '0');
  };
  let whole = group((precision - scale) % 9);
  while (whole.length < precision - scale) whole += group(9);
  let fraction = '';
  while (fraction.length < scale) fraction += group(Math.min(9, scale - fraction.length));
  let first = 0;
  while (whole.charCodeAt(first) === 48) first++;
  return `${flip ? '-' : ''}${whole.slice(first) || '0'}${scale > 0 ? '.' : ''}${fraction}`;
}

/** The shortest digits that read back as the same number. */
export function doubleText(value: number): string {
  const size = Math.abs(value);
  if (size >= 1e-6 && size < 1e15) return String(value);
  if (value === 0) return Object.is(value, -0) ? '-0' : '0';
  const [mantissa = '', exponent] = size.toExponential().split('e');
  const [digits, point, sign] = [mantissa.replace('.', ''), Number(exponent) + 1, value < 0 ? '-' : ''];
  if (point <= 0 && point > -PLAIN_PLACES) return `${sign}0.${'0'.repeat(-point)}${digits}`;
  return point > 0 && digits.length > point ? String(value) : `${sign}${mantissa}e${point - 1}`;
}

export function integerText(bytes: Buffer, start: number, size: number, isUnsigned: boolean): string {
  if (size < 8) return String(isUnsigned ? bytes.readUIntLE(start, size) : bytes.readIntLE(start, size));
  if (bytes.readUInt32LE(start + 4) === 0) return String(bytes.readUInt32LE(start));
  return String(isUnsigned ? bytes.readBigUInt64LE(start) : bytes.readBigInt64LE(start));
}
