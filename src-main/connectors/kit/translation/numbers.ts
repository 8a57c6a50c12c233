/** Builds the arithmetic of a tree. */
import { type Expression, type ValueType, refuse } from '../../../engine/translation/tree.ts';
import {
  BOOLEAN,
  FLOAT,
  INTEGER,
  asNumber,
  call,
  cases,
  commonType,
  constant,
  constantInteger,
  derived,
  integer,
  is,
  isCall,
  misused,
  retyped,
  valueOf,
} from './build.ts';

/** A number without an exponent is exact. */
export function numeral(digits: string): Expression {
  if (/e/i.test(digits)) return constant(String(Number(digits)), FLOAT);
  if (!/^-?(\d+\.?\d*|\.\d+)$/.test(digits)) refuse(`it has the number ${digits}`);
  const [whole = '', fraction = ''] = digits.split('.');
  const value = `${whole.replace(/^(-?)$/, '$10')}${fraction && `.${fraction}`}`;
  const isInteger = !digits.includes('.') && BigInt.asIntN(64, BigInt(digits)) === BigInt(digits);
  return constant(value, isInteger ? INTEGER : { kind: 'decimal', scale: fraction.length });
}

export function toFloat(value: Expression): Expression {
  const number = asNumber(value);
  if (is(number, 'float')) return number;
  return number.node === 'constant' ? retyped(number, FLOAT) : call('toFloat', FLOAT, number);
}

export function toDecimal(value: Expression): Expression {
  const number = asNumber(value);
  if (is(number, 'float')) return call('toDecimal', { kind: 'decimal' }, number);
  return is(number, 'decimal') ? number : retyped(number, { kind: 'decimal', scale: 0 });
}

/** Numbers that meet a float become floats. */
export function alike(...values: Expression[]): Expression[] {
  const numbers = values.map(asNumber);
  return numbers.some((number) => is(number, 'float')) ? numbers.map(toFloat) : numbers;
}

/** Refuses a number that may have a fraction. */
export function asInteger(value: Expression): Expression {
  const number = asNumber(value);
  if (is(number, 'integer')) return number;
  return number.type.scale === 0 ? call('toInteger', INTEGER, number) : misused(number, 'a whole number');
}

function summed(operation: 'add' | 'subtract', a: Expression, b: Expression): Expression {
  const both = alike(a, b);
  const [x, y] = both.map((each) => (is(each, 'integer') ? valueOf(each) : undefined));
  if (y === '0') return both[0] as Expression;
  if (x !== undefined && y !== undefined)
    return numeral(String(operation === 'add' ? BigInt(x) + BigInt(y) : BigInt(x) - BigInt(y)));
  return call(operation, { ...commonType(both), mayBeInteger: mayAllBeIntegers(a, b) }, ...both);
}

function mayAllBeIntegers(...values: Expression[]): boolean {
  return values.every((value) => value.type.mayBeInteger || is(value, 'integer', 'boolean'));
}

export const add = (a: Expression, b: Expression): Expression => summed('add', a, b);
export const subtract = (a: Expression, b: Expression): Expression => summed('subtract', a, b);

export function multiply(a: Expression, b: Expression): Expression {
  const both = alike(a, b);
  const [x, y] = both.map(({ type }) => type) as [ValueType, ValueType];
  const total = (one?: number, other?: number): number | undefined =>
    one === undefined || other === undefined ? undefined : one + other;
  const type = { ...commonType(both), scale: total(x.scale, y.scale), mayBeInteger: mayAllBeIntegers(a, b) };
  if (type.shownScale !== undefined) type.shownScale = total(x.shownScale ?? x.scale, y.shownScale ?? y.scale);
  return call('multiply', type, ...both);
}

export function negate(value: Expression): Expression {
  const number = asNumber(value);
  return call('negate', derived(number.type), number);
}

export function abs(value: Expression): Expression {
  const number = asNumber(value);
  return call('abs', derived(number.type), number);
}

export const sign = (value: Expression): Expression => call('sign', INTEGER, asNumber(value));

/** A division by zero gives NULL. */
function division(operation: 'divide' | 'divideWhole' | 'remainder', type: ValueType, both: Expression[]): Expression {
  const [a, b] = both as [Expression, Expression];
  const isSafe = Number(valueOf(b) ?? 0) !== 0 || (isCall(b, 'nullIf') && Number(valueOf(b.args[1])) === 0);
  return call(operation, type, a, isSafe ? b : call('nullIf', derived(b.type), b, integer(0)));
}

/** With as many digits as the destination computes, which are 15 or more. */
export function divide(a: Expression, b: Expression): Expression {
  const both = alike(a, b);
  return division('divide', is(both[0] as Expression, 'float') ? FLOAT : { kind: 'decimal' }, both);
}

function exact(a: Expression, b: Expression): Expression[] {
  return [a, b].map(asNumber).map((number) => (is(number, 'float') ? misused(number, 'an exact number') : number));
}

export function divideWhole(a: Expression, b: Expression): Expression {
  const both = exact(a, b);
  if (both.every((number) => is(number, 'integer'))) return division('divideWhole', INTEGER, both);
  return asInteger(truncate(divide(a, b)));
}

export function remainder(a: Expression, b: Expression): Expression {
  const both = exact(a, b);
  return division('remainder', commonType(both), both);
}

function cut(operation: 'round' | 'truncate', value: Expression, places: Expression): Expression {
  const [number, digits] = [asNumber(value), constantInteger(places, 'number of digits')];
  if (is(number, 'float')) misused(number, 'an exact number');
  if (Math.abs(digits) > 30) refuse('it rounds to more than 30 digits');
  if (is(number, 'integer') && digits >= 0) return number;
  // Rounding to fewer digits looks at none of those that were cut.
  const isCut = isCall(number, 'truncate') && (number.type.scale ?? 0) > Math.max(digits, 0);
  const whole = isCut ? (number.args[0] as Expression) : number;
  const result = call(operation, { kind: 'decimal', scale: Math.max(digits, 0) }, whole, places);
  return is(number, 'integer') ? asInteger(result) : result;
}

export const round = (value: Expression, places: Expression = integer(0)): Expression => cut('round', value, places);
export const truncate = (value: Expression, places: Expression = integer(0)): Expression =>
  cut('truncate', value, places);

/** Halves of a float go to the even neighbour, and those of an exact number away from zero. */
export function roundByType(value: Expression, places: Expression = integer(0)): Expression {
  if (!is(value, 'float')) return round(value, places);
  const digits = constantInteger(places, 'number of digits');
  if (digits === 0) return call('roundToEven', FLOAT, value);
  if (digits < 0 || digits > 15) refuse(`it rounds a float to ${digits} digits`);
  const factor = integer(10 ** digits);
  return divide(call('roundToEven', FLOAT, multiply(value, factor)), factor);
}

function whole(operation: 'floor' | 'ceiling', value: Expression): Expression {
  const number = asNumber(value);
  if (is(number, 'integer')) return number;
  return call(operation, is(number, 'float') ? FLOAT : { kind: 'decimal', scale: 0 }, number);
}

export const floor = (value: Expression): Expression => whole('floor', value);
export const ceiling = (value: Expression): Expression => whole('ceiling', value);

/** The nearest whole number, as a cast gives it in PostgreSQL and MySQL. */
export function nearestInteger(value: Expression): Expression {
  const number = asNumber(value);
  return is(number, 'integer') ? number : call('toInteger', INTEGER, roundByType(number));
}

/** Only to a small whole power, since vendors disagree about the rest. */
export function power(value: Expression, exponent: Expression): Expression {
  const times = Number(valueOf(exponent));
  if (!Number.isInteger(times) || times < 1 || times > 4) refuse('it raises to a power other than 1, 2, 3 or 4');
  return Array.from({ length: times }, () => value).reduce(multiply);
}

/** NULL for a negative number. */
export function squareRoot(value: Expression): Expression {
  const number = toFloat(value);
  return cases(call('>=', BOOLEAN, number, integer(0)), call('squareRoot', FLOAT, number), constant(null, FLOAT));
}

/** The least value that a whole number can have, as far as its tree shows. */
export function lowerBound(value: Expression): number {
  const known = valueOf(value);
  if (known !== undefined) return Number(known);
  if (isCall(value, 'length', 'utf8Length', 'position', 'abs', 'booleanToInteger')) return 0;
  const [a, b] = value.args as [Expression, Expression];
  if (isCall(value, 'add')) return lowerBound(a) + lowerBound(b);
  if (isCall(value, 'subtract')) return lowerBound(a) - Number(valueOf(b) ?? Infinity);
  return isCall(value, 'greatest') ? Math.max(...value.args.map(lowerBound)) : -Infinity;
}

export function atLeast(least: number, value: Expression): Expression {
  const number = asInteger(value);
  if (lowerBound(number) >= least) return number;
  return valueOf(number) === undefined ? call('greatest', INTEGER, number, integer(least)) : integer(least);
}
