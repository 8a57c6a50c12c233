/** A finite decimal number, without leading or trailing zeros. Zero is not negative. */
export interface Digits {
  negative: boolean;
  whole: string;
  fraction: string;
}

export function isNonFinite(value: string): boolean {
  return value === 'NaN' || value === 'Infinity' || value === '-Infinity';
}

export function trimZeros(digits: string): string {
  let end = digits.length;
  while (digits[end - 1] === '0') end--;
  return digits.slice(0, end);
}

/** Reads `-12.50` or `1.5e-7` exactly. */
export function parseDigits(value: string): Digits | undefined {
  const match = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d{1,4}))?$/i.exec(value);
  if (!match) return undefined;
  const [, sign, before = '', after = '', exponent = '0'] = match;
  const point = before.length + Number(exponent);
  const all = '0'.repeat(Math.max(0, -point)) + (before + after).padEnd(point, '0');
  const whole = all.slice(0, Math.max(0, point)).replace(/^0+/, '');
  const fraction = trimZeros(all.slice(Math.max(0, point)));
  return { negative: sign === '-' && whole + fraction !== '', whole, fraction };
}

export function formatDigits({ negative, whole, fraction }: Digits): string {
  return `${negative ? '-' : ''}${whole || '0'}${fraction && `.${fraction}`}`;
}

/** The one spelling of a number's value. Anything else is returned as it is. */
export function plainNumber(value: string): string {
  if (/^(0|-?[1-9]\d*)$/.test(value)) return value;
  const digits = parseDigits(value);
  return digits ? formatDigits(digits) : value;
}

/** The shortest spelling that reads back as the same 4-byte float: 0.1, where the same value as a double is 0.10000000149. */
export function shortestFloat32(value: string): string {
  const float = Math.fround(Number(value));
  if (!Number.isFinite(float)) return value;
  // Six digits give back any shorter spelling, but of the subnormal numbers, which have fewer bits.
  for (let digits = Math.abs(float) < 2 ** -126 ? 1 : 6; ; digits++) {
    const candidate = Number(float.toPrecision(digits));
    if (Math.fround(candidate) === float) return String(candidate);
  }
}

/** `a - b`, exactly. */
export function subtract(a: Digits, b: Digits): Digits {
  const scale = Math.max(a.fraction.length, b.fraction.length);
  const scaled = ({ negative, whole, fraction }: Digits): bigint =>
    BigInt(`${negative ? '-' : ''}0${whole}${fraction.padEnd(scale, '0')}`);
  const difference = scaled(a) - scaled(b);
  const digits = String(difference < 0 ? -difference : difference).padStart(scale, '0');
  const point = digits.length - scale;
  return {
    negative: difference < 0,
    whole: digits.slice(0, point).replace(/^0+/, ''),
    fraction: trimZeros(digits.slice(point)),
  };
}
