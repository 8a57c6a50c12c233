import type { LogicalType } from '../../../../src-shared/schema.ts';
import { plainNumber } from '../../../engine/values/numbers.ts';

/** A double keeps this many digits, and so do spreadsheets. A longer string of digits is a code, not a quantity. */
export const SAFE_DIGITS = 15;
/** The widest decimal that every vendor has. */
const WIDE_DIGITS = 38;

function unsignedPattern(mark: '.' | ','): RegExp {
  const group = `[${mark === '.' ? ',' : '.'} \u00a0\u202f\u2009'’]`;
  const indian = mark === '.' ? String.raw`|[1-9]\d?(?:,\d\d)+,\d{3}` : '';
  const whole = String.raw`0|[1-9]\d*|[1-9]\d{0,2}(${group})\d{3}(?:\2\d{3})*${indian}`;
  return new RegExp(String.raw`^(${whole})?(?:[${mark}](\d+))?([eE][+-]?\d{1,3})?$`);
}

/** Phone numbers, IP addresses and codes such as 1E5 or 2310009E13. */
const CODE = /^\+\d{7,}$|^((1\d\d|2[0-4]\d|25[0-5])(\.|$)){4}$|^\d+[eE]\d+$/;

/** Reads a number as people write it with this decimal mark, and spells it as a row does. Leading zeros make it none. */
export function numberReader(mark: '.' | ','): (text: string) => string | undefined {
  const pattern = unsignedPattern(mark);
  const simple = new RegExp(String.raw`^-?(?:0|[1-9]\d*)(?:[${mark}]\d+)?$`);
  return (text) => {
    if (simple.test(text)) return text.replace(',', '.');
    if (CODE.test(text)) return undefined;
    const negative = /^[-−](.+)$|^(.+)-$|^\((.+)\)$/.exec(text);
    const digits = negative ? (negative[1] ?? negative[2] ?? negative[3] ?? '') : text.replace(/^\+/, '');
    const [, whole, group, fraction, exponent] = pattern.exec(digits) ?? [];
    if (whole === undefined && fraction === undefined) return undefined;
    const bare = group !== undefined || whole?.includes(',') ? whole?.replace(/\D/g, '') : whole;
    const number = `${negative ? '-' : ''}${bare ?? '0'}${fraction === undefined ? '' : `.${fraction}`}`;
    return exponent ? plainNumber(number + exponent) : number;
  };
}

/** A column that has only such spellings holds dialling codes, footnote marks or the like. */
const DOUBTFUL = /^(\+\d+|\(\d+\)|\d+-|\d+( \d+)+)$/;

/** Digits, with at most a minus sign before them and a point among them. */
export const PLAIN_NUMBER = /^-?\d+(\.\d+)?$/;
/** The sign before, the separator of thousands, and the sign after. What does not match is spelt unusually. */
const STYLE = /^([-−(]?)\d+(?:(\D)\d{3}(?=\D|$))?.*?([-)]?)$/;

/** What a column's numbers need of their type. */
export class NumberTally {
  whole = 0;
  scale = 0;
  #sure = false;
  #code = false;
  #long = false;
  #doubles = true;
  /** By the fractional digits that a value needs: how many it was written with. */
  readonly #scales: number[] = [];
  /** How minus signs and thousands were written. A bit for each plain way, and a set for the others. */
  #plainWays = 0;
  readonly #signs = new Set<string>();
  readonly #separators = new Set<string>();
  #irregular = false;

  /** False if no two spellings, such as 1.1 and 1.10, can have had the same value. */
  get mayMerge(): boolean {
    const [signs, separators] = [this.#plainWays & 1, this.#plainWays >> 1];
    return this.#irregular || this.#signs.size + signs > 1 || this.#separators.size + separators > 1;
  }

  /** For a number without separators. Its fraction ends in `zeros` zeros. */
  addSpelling(whole: number, scale: number, zeros: number, isNegative: boolean): void {
    if ((this.#scales[scale - zeros] ??= scale) !== scale) this.#irregular = true;
    this.#plainWays |= (isNegative ? 1 : 0) | (whole > 3 ? 2 : 0);
  }

  #addStyle(number: string, text: string, whole: number, scale: number): void {
    let zeros = 0;
    while (zeros < scale && number[number.length - 1 - zeros] === '0') zeros++;
    const isNegative = number.startsWith('-');
    const isPlain = number.length === text.length && number[0] === text[0] && !/[eE]/.test(text);
    this.addSpelling(isPlain ? whole : 0, scale, zeros, isPlain && isNegative);
    if (isNegative && Number(number) === 0) this.#irregular = true;
    if (isPlain) return;
    const [, before, separator, after] = STYLE.exec(text) ?? [];
    if (before === undefined || /[eE]/.test(text)) this.#irregular = true;
    if (isNegative && before === '-') this.#plainWays |= 1;
    else if (isNegative) this.#signs.add(`${before}${after}`);
    if (whole > 3 && separator !== undefined && text.search(/\d{4}/) !== before?.length)
      this.#separators.add(separator);
    else if (whole > 3) this.#plainWays |= 2;
  }

  /** Whether some value has separators between its thousands. */
  get isGrouped(): boolean {
    return this.#separators.size > 0;
  }

  /** For a number of at most `SAFE_DIGITS` digits. */
  addShort(whole: number, scale: number): void {
    if (whole > this.whole) this.whole = whole;
    if (scale > this.scale) this.scale = scale;
    this.#sure = true;
  }

  add(number: string, text: string): void {
    const point = number.indexOf('.');
    const whole = (point < 0 ? number.length : point) - Number(number.startsWith('-'));
    const scale = point < 0 ? 0 : number.length - point - 1;
    this.whole = Math.max(this.whole, whole);
    this.scale = Math.max(this.scale, scale);
    this.#addStyle(number, text, whole, scale);
    this.#sure ||= !DOUBTFUL.test(text);
    if (whole + scale <= SAFE_DIGITS) return;
    this.#code ||= /^-?\d+$/.test(text);
    this.#long = true;
    this.#doubles &&= plainNumber(String(Number(number))) === plainNumber(number);
  }

  /** Undefined if the values are better kept as text. */
  type(): LogicalType | undefined {
    if (this.#code || !this.#sure) return undefined;
    const digits = this.whole + this.scale;
    if (this.scale === 0 && digits <= SAFE_DIGITS) return { kind: 'integer', bytes: 8 };
    // Computed values such as 0.30000000000000004 were doubles when they were written. Amounts of money stay decimal.
    if (this.#long && this.#doubles && (this.scale > 6 || digits > WIDE_DIGITS)) return { kind: 'float', bytes: 8 };
    if (digits > WIDE_DIGITS) return { kind: 'decimal' };
    // The spare digits leave room for the next file's values.
    return { kind: 'decimal', precision: digits <= SAFE_DIGITS ? SAFE_DIGITS : WIDE_DIGITS, scale: this.scale };
  }

  /** Whether every value belongs to the type as it is spelt. */
  fits(type: LogicalType): boolean {
    if (type.kind === 'integer') return this.scale === 0 && this.whole <= 18;
    if (type.kind === 'float') return this.#doubles;
    if (type.kind !== 'decimal') return false;
    const { precision, scale = 0 } = type;
    return precision === undefined || (this.scale <= scale && this.whole <= precision - scale);
  }
}
