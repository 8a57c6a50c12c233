import type { Expression, ValueType } from '../../../engine/translation/tree.ts';
import { asCondition, asNumber, integer, is, isCall, misused } from './build.ts';
import { toMoment } from './dates.ts';
import type { Grammar } from './grammar.ts';
import { nearestInteger, round, toDecimal, toFloat } from './numbers.ts';
import { asText } from './text.ts';

/** A value as a column of some type stores it. */
export function storedAs(value: Expression, { kind, scale }: ValueType, grammar: Grammar): Expression {
  switch (kind) {
    case 'boolean':
      return asCondition(value);
    case 'integer':
      return nearestInteger(value);
    case 'decimal': {
      const number = toDecimal(value);
      return scale === undefined || (number.type.scale ?? Infinity) <= scale ? number : round(number, integer(scale));
    }
    case 'float':
      return toFloat(asNumber(value));
    case 'text':
      return asText(grammar.result(value));
    case 'date':
    case 'timestamp':
    case 'instant':
      return toMoment(value, kind);
    case 'uuid':
      if (isCall(value, 'uuidToText')) return value.args[0] as Expression;
      return is(value, 'uuid') ? value : misused(value, 'a UUID');
    default:
      return is(value, kind) && kind !== 'other' ? value : misused(value, `the value of a column of another type`);
  }
}
