/** Values that Oracle would change without a warning. */
import type { Column } from '../../../../src-shared/schema.ts';
import type { Converter } from '../../../engine/values/convert.ts';
import { type Digits, parseDigits, trimZeros } from '../../../engine/values/numbers.ts';
import { isMoment } from './dialect.ts';
import { baseName } from './types.ts';

/** Oracle skips these days, as the calendar once did, and would store the 15th instead. */
const SKIPPED_DAYS = /^1582-10-(0[5-9]|1[0-4])/;

const toCalendar: Converter = (value) =>
  SKIPPED_DAYS.test(value) ? { cause: "is one of the ten days that Oracle's calendar skips" } : value;

function unlessRounded(isKept: (digits: Digits) => boolean): Converter {
  return (value) => {
    const digits = parseDigits(value);
    return digits && isKept(digits) ? value : { cause: digits ? 'would be rounded' : 'is not a finite number' };
  };
}

/** A number has 20 pairs of digits, counted from its point, and none is below 1E-130. */
function fitsNumber({ whole, fraction }: Digits): boolean {
  const paired = `${whole.length % 2 ? '0' : ''}${whole}${fraction}`;
  return (
    trimZeros(paired.replace(/^(00)+/, '')).length <= 40 && (whole !== '' || !fraction.startsWith('0'.repeat(130)))
  );
}

export function limitOf({ native, type }: Column): Converter | undefined {
  if (isMoment(type.kind)) return toCalendar;
  if (type.kind !== 'decimal') return undefined;
  if (baseName(native) === 'FLOAT') {
    // It has as many digits as its bits amount to.
    const most = Math.ceil(Number(/\d+/.exec(native)?.[0] ?? 126) * 0.30103);
    return unlessRounded(
      (digits) => fitsNumber(digits) && trimZeros((digits.whole + digits.fraction).replace(/^0+/, '')).length <= most,
    );
  }
  // A scale of -2 rounds to hundreds.
  const zeros = '0'.repeat(Number(/,\s*-(\d+)/.exec(native)?.[1] ?? 0));
  if (zeros) return unlessRounded(({ whole }) => whole === '' || whole.endsWith(zeros));
  return type.precision === undefined ? unlessRounded(fitsNumber) : undefined;
}
