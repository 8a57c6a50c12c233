/** Types that DataPortal never chooses, but an existing table or a user may. MySQL changes some values for them without a warning. */
import { StringDecoder } from 'node:string_decoder';
import type { Column } from '../../../../src-shared/schema.ts';
import { shortened } from '../../../../src-shared/wording.ts';
import type { Converter } from '../../../engine/values/convert.ts';
import { STRING_OR_NUMBER, toSingleKeys } from '../../../engine/values/json.ts';
import { formatDigits, parseDigits, plainNumber } from '../../../engine/values/numbers.ts';
import { labelsOf } from './types.ts';

const TEXT_BYTES: Record<string, number> = { tiny: 2 ** 8 - 1, '': 2 ** 16 - 1, medium: 2 ** 24 - 1 };

function unless(isFit: (value: string) => boolean, cause: string): Converter {
  return (value) => (isFit(value) ? value : { cause });
}

const toUnpadded: Converter = (value) =>
  value.endsWith(' ') ? { cause: 'ends in a space', stripped: value.replace(/(?<! ) +$/, '') } : value;

const isYear = (value: string): boolean => value === '0' || (Number(value) >= 1901 && Number(value) <= 2155);
const toYear = unless(isYear, 'is outside the years 1901 to 2155');

function toPlaces(scale: number): Converter {
  return (value) => {
    const digits = parseDigits(value);
    if (!digits || digits.fraction.length <= scale) return value;
    const stripped = formatDigits({ ...digits, fraction: digits.fraction.slice(0, scale) });
    return { cause: `has more than ${scale} decimal places`, stripped };
  };
}

function toLabels(native: string, isSet: boolean): Converter {
  const labels = labelsOf(native);
  const known = new Set(['', ...labels]);
  const inOrder = (value: string): boolean =>
    labels.filter((label) => value.split(',').includes(label)).join() === value;
  return isSet
    ? unless(inOrder, "is not a list of the column's labels, in their order")
    : unless((value) => known.has(value), "is none of the column's labels");
}

function toBytes(most: number, isBinary: boolean): Converter {
  return (value) => {
    if ((isBinary ? value.length / 2 - 1 : Buffer.byteLength(value)) <= most) return value;
    // Decoding as a stream holds back a character that is cut in two.
    const start = isBinary
      ? value.slice(0, 2 + 2 * most)
      : new StringDecoder().write(Buffer.from(value).subarray(0, most));
    return { cause: `is longer than ${most} bytes`, stripped: start };
  };
}

/** MySQL keeps a JSON number as an integer of 64 bits, or else as a double. */
const toJson: Converter = (value) => {
  const isRounded = (token: string): boolean =>
    !token.startsWith('"') &&
    !(/^-?\d+$/.test(token) && BigInt(token) >= -(2n ** 63n) && BigInt(token) < 2n ** 64n) &&
    plainNumber(token) !== plainNumber(String(Number(token)));
  const tokens = /\d[\d.]{15}|\de[+-]?\d{3}/i.test(value) ? value.match(STRING_OR_NUMBER) : [];
  const number = tokens?.find(isRounded);
  return number === undefined
    ? toSingleKeys(value)
    : { cause: `holds the number ${shortened(number, 40)}, which MySQL's JSON would round` };
};

export function limitOf(
  { native, type, collationSql = 'utf8' }: Column,
  from: Column,
  isMariaDb: boolean,
): Converter | undefined {
  const [, name = '', size = '1', scale] =
    /^\s*(\w+)\s*(?:\(\s*(\d+)\s*(?:,\s*(\d+))?)?/.exec(native.toLowerCase()) ?? [];
  const [, long, content] = /^(tiny|medium|)(text|blob)$/.exec(name) ?? [];
  const fitsAnyway = 'length' in from.type && (from.type.length ?? Infinity) * 4 <= (TEXT_BYTES[long ?? ''] ?? 0);
  if (long !== undefined && !fitsAnyway && collationSql.startsWith('utf8'))
    return toBytes(TEXT_BYTES[long] ?? 0, content === 'blob');
  if (type.kind === 'float' && scale !== undefined) return toPlaces(Number(scale));
  const isPadded = from.type.kind === 'uuid' || (from.type.kind === 'text' && from.type.padded);
  if (name === 'char' && !isPadded) return toUnpadded;
  if (name === 'binary')
    return unless((value) => value.length === 2 + 2 * Number(size), `is shorter than ${size} bytes`);
  if (name === 'json' && !isMariaDb) return toJson;
  if (name === 'year') return toYear;
  return name === 'enum' || name === 'set' ? toLabels(native, name === 'set') : undefined;
}
