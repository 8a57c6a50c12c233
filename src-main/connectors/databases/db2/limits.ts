/** Values that DB2 would change without a warning, in types that only an existing table or a user chooses. */
import type { Column } from '../../../../src-shared/schema.ts';
import type { Converter } from '../../../engine/values/convert.ts';
import { parseDigits, trimZeros } from '../../../engine/values/numbers.ts';

/** A DECFLOAT rounds past its digits, and below the place of its least exponent. */
function toDecimalFloat(most: number): Converter {
  return (value) => {
    const { whole = '', fraction = '' } = parseDigits(value) ?? {};
    const isKept =
      trimZeros((whole + fraction).replace(/^0+/, '')).length <= most && fraction.length <= (most === 16 ? 398 : 6176);
    return isKept ? value : { cause: 'would be rounded' };
  };
}

export function limitOf({ native, type }: Column): Converter | undefined {
  if (/^DECFLOAT/i.test(native)) return toDecimalFloat(native.includes('16') ? 16 : 34);
  if (type.kind === 'binary' && /^(BINARY|CHAR)/i.test(native)) {
    const { length = 1 } = type;
    return (value) => (value.length === 2 + 2 * length ? value : { cause: `would be padded to ${length} bytes` });
  }
  if (type.kind !== 'text' || type.length === undefined || !/^VARCHAR/i.test(native) || /CODEUNITS/i.test(native))
    return undefined;
  // Spaces that do not fit are cut off, where anything else is refused.
  const { length } = type;
  return (value) => (Buffer.byteLength(value) <= length ? value : { cause: `is longer than ${length} bytes` });
}
