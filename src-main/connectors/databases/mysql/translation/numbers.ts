/** MySQL's arithmetic. https://dev.mysql.com/doc/refman/8.4/en/precision-math.html */
import { type Expression, partsIn, refuse } from '../../../../engine/translation/tree.ts';
import * as b from '../../../kit/translation/build.ts';
import { plusInterval } from '../../../kit/translation/dates.ts';
import type { Builder } from '../../../kit/translation/grammar.ts';
import * as numbers from '../../../kit/translation/numbers.ts';

type Binary = (x: Expression, y: Expression) => Expression;

/** The default of `div_precision_increment`. */
const QUOTIENT_DIGITS = 4;

/** A number as it is shown, rather than with the further digits that it is computed with. */
export function shown(value: Expression): Expression {
  const { scale = Infinity, shownScale = Infinity, origin } = value.type;
  if (shownScale >= scale || origin) return value;
  const rounded = numbers.round(numbers.toDecimal(value), b.integer(shownScale));
  return b.is(value, 'float') ? numbers.toFloat(rounded) : rounded;
}

function showing(value: Expression, shownScale: number | undefined): Expression {
  return { ...value, type: { ...value.type, shownScale } };
}

/** A float that is computed only from numbers with a fixed number of digits, such as a DOUBLE(8,2), shows one too. */
function withFloatDigits(result: Expression, operands: Expression[], more = 0): Expression {
  const digits = b.mostDigits(operands.map(b.asNumber).map(({ type }) => type.shownScale ?? type.scale));
  return b.is(result, 'float') && digits !== undefined ? showing(result, digits + more) : result;
}

/** A quotient is computed in groups of nine digits and cut there. It shows four more than its dividend. */
export function divide(x: Expression, y: Expression): Expression {
  const quotient = numbers.divide(x, y);
  if (b.is(quotient, 'float')) return withFloatDigits(quotient, [x, y], QUOTIENT_DIGITS);
  const [{ scale: over = 0, shownScale = over }, { scale: under = 0 }] = [b.asNumber(x).type, b.asNumber(y).type];
  const grouped = (digits: number): number => Math.ceil(digits / 9) * 9;
  const scale = Math.max(grouped(over) + grouped(under), grouped(over + under + QUOTIENT_DIGITS));
  return showing(numbers.truncate(quotient, b.integer(scale)), shownScale + QUOTIENT_DIGITS);
}

export function arithmetic(isMariaDb: boolean): Record<string, Builder> {
  const binary =
    (build: Binary): Binary =>
    (x, y) =>
      withFloatDigits(build(x, y), [x, y]);
  const sum =
    (build: Binary, direction: 1 | -1): Binary =>
    (x, y) =>
      b.is(y, 'interval') ? plusInterval(x, y, direction) : binary(build)(x, y);
  // MariaDB also fixes the digits of a float that it has rounded.
  const rounded = (result: Expression, places?: Expression): Expression =>
    isMariaDb && b.is(result, 'float') ? showing(result, Number(b.valueOf(places) ?? 0)) : result;
  return {
    '+': sum(numbers.add, 1),
    '-': [[1, 2], (x, y?: Expression) => (y ? sum(numbers.subtract, -1)(x, y) : numbers.negate(x))],
    '*': binary(numbers.multiply),
    '/'(x, y) {
      // MySQL may keep a constant quotient with only the digits that it shows.
      const isConstant = [x, y].flatMap(partsIn).every(({ node }) => node === 'constant' || node === 'call');
      return isConstant && !isMariaDb ? refuse('it divides two constants') : divide(x, y);
    },
    div: numbers.divideWhole,
    '%': numbers.remainder,
    mod: numbers.remainder,
    pow: (x, y) => showing(numbers.power(numbers.toFloat(x), y), undefined),
    sqrt: numbers.squareRoot,
    abs: numbers.abs,
    sign: numbers.sign,
    floor: (x) => rounded(numbers.floor(x)),
    ceiling: (x) => rounded(numbers.ceiling(x)),
    round: [[1, 2], (x, places?: Expression) => rounded(numbers.roundByType(x, places), places)],
    truncate: [[2], numbers.truncate],
  };
}
