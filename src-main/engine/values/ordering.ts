import type { LogicalType } from '../../../src-shared/schema.ts';
import { parseDigits, subtract } from './numbers.ts';
import { formatMoment, parseMoment } from './times.ts';
import { familyOf } from './types.ts';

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
