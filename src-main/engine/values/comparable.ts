import type { LogicalType } from '../../../src-shared/schema.ts';
import { parseDigits, plainNumber, shortestFloat32, subtract } from './numbers.ts';
import { formatMoment, parseClock, parseMoment, plainMoment } from './times.ts';
import { familyOf } from './types.ts';

/**
 * Gives equal values one spelling, whichever vendor wrote them: `1.50` and `1.5`, `t` and `1`.
 * Undefined where equal values are already spelt alike.
 */
export function comparable(type: LogicalType): ((value: string) => string) | undefined {
  switch (type.kind) {
    case 'boolean':
      return (value) => (/^t(rue)?$/.test(value) ? '1' : /^f(alse)?$/.test(value) ? '0' : value);
    case 'integer':
    case 'decimal':
      return plainNumber;
    case 'float':
      return (value) => {
        if (value === '' || Number.isNaN(Number(value))) return value;
        return plainNumber(type.bytes === 4 ? shortestFloat32(value) : String(Number(value)));
      };
    case 'date':
    case 'timestamp':
    case 'instant':
      // Years outside 1 to 9999 are not parsed.
      return (value) => plainMoment(value).replace(/\+00(:00)?(?=$| BC)/, '');
    case 'time':
    case 'duration':
      return (value) => {
        const parsed = parseClock(value);
        return parsed ? parsed.clock + (parsed.fraction && `.${parsed.fraction}`) : value;
      };
    case 'uuid':
      return (value) => value.toLowerCase().replaceAll('-', '');
    case 'text':
      return type.padded ? (value) => value.replace(/(?<! ) +$/, '') : undefined;
    default:
      return undefined;
  }
}

/** Orders the values of a cursor column. Undefined stands for a value that has no place, such as infinity. */
export function ordering(type: LogicalType): (a: string, b: string) => number | undefined {
  if (familyOf(type) === 'number') {
    return (a, b) => {
      const [x, y] = [parseDigits(a), parseDigits(b)];
      const difference = x && y && subtract(x, y);
      return difference && (difference.negative ? -1 : Number(difference.whole + difference.fraction !== ''));
    };
  }
  const key = (value: string): string | undefined => {
    const moment = parseMoment(value);
    return type.kind === 'text' ? value : moment && formatMoment(moment);
  };
  return (a, b) => {
    const [x, y] = [key(a), key(b)];
    return x === undefined || y === undefined ? undefined : x < y ? -1 : Number(x > y);
  };
}
