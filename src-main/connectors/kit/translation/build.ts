/** Builds the logic of a tree. Vendors' tables put their own functions together from this and its neighbours. */
import {
  type Call,
  type Constant,
  type Expression,
  type Operation,
  type ValueKind,
  type ValueType,
  refuse,
} from '../../../engine/translation/tree.ts';

export const BOOLEAN: ValueType = { kind: 'boolean' };
export const INTEGER: ValueType = { kind: 'integer', scale: 0 };
export const FLOAT: ValueType = { kind: 'float' };
export const TEXT: ValueType = { kind: 'text' };

export function call(operation: Operation, type: ValueType, ...args: Expression[]): Call {
  return { node: 'call', operation, type, args };
}

export function constant(value: string | null, type: ValueType): Constant {
  return { node: 'constant', value, type, args: [] };
}

export const NULL = constant(null, { kind: 'null' });

export const integer = (value: number): Expression => constant(String(value), INTEGER);
export const text = (value: string): Expression => constant(value, TEXT);
export const truth = (value: boolean): Constant => constant(value ? 't' : 'f', BOOLEAN);

/** A constant's value, unless that is NULL. */
export function valueOf(value?: Expression): string | undefined {
  return value?.node === 'constant' ? (value.value ?? undefined) : undefined;
}

export function constantText(value: Expression, what: string): string {
  return (value.type.kind === 'text' ? valueOf(value) : undefined) ?? refuse(`its ${what} is not a constant`);
}

export function constantInteger(value: Expression, what: string): number {
  const digits = value.type.kind === 'integer' ? valueOf(value) : undefined;
  return Number(digits ?? refuse(`its ${what} is not a constant`));
}

export function is(value: Expression, ...kinds: ValueKind[]): boolean {
  return kinds.includes(value.type.kind);
}

export function isCall(value: Expression, ...operations: Operation[]): boolean {
  return value.node === 'call' && operations.includes(value.operation);
}

export function misused({ type }: Expression, as: string): never {
  return refuse(
    `it uses ${type.kind === 'other' ? "a value of the source's own type" : `a ${type.kind} value`} as ${as}`,
  );
}

/** The type of a result that is computed from a value of this type. */
export function derived({ origin: _, unorderedBy: __, isAnySpelling: ___, ...type }: ValueType): ValueType {
  return type;
}

export function retyped(value: Expression, type: ValueType): Expression {
  return value.node === 'constant' ? constant(value.value, type) : call('value', type, value);
}

/** A truth value counts as 0 or 1. */
export function asNumber(value: Expression): Expression {
  if (is(value, 'integer', 'decimal', 'float')) return value;
  if (is(value, 'null')) return constant(null, INTEGER);
  if (!is(value, 'boolean')) return misused(value, 'a number');
  const known = valueOf(value);
  return known === undefined ? call('booleanToInteger', INTEGER, value) : integer(Number(known === 't'));
}

/** Any number but zero counts as true. */
export function asCondition(value: Expression): Expression {
  if (is(value, 'boolean')) return value;
  if (is(value, 'null')) return constant(null, BOOLEAN);
  if (isCall(value, 'booleanToInteger')) return value.args[0] as Expression;
  if (!is(value, 'integer', 'decimal', 'float')) return misused(value, 'a condition');
  const known = valueOf(value);
  return known === undefined ? call('<>', BOOLEAN, value, integer(0)) : truth(Number(known) !== 0);
}

function joined(operation: 'and' | 'or', conditions: Expression[]): Expression {
  const [first = truth(operation === 'and'), ...rest] = conditions.map(asCondition);
  return rest.length === 0 ? first : call(operation, BOOLEAN, first, ...rest);
}

export const and = (...conditions: Expression[]): Expression => joined('and', conditions);
export const or = (...conditions: Expression[]): Expression => joined('or', conditions);
export const not = (condition: Expression): Expression => call('not', BOOLEAN, asCondition(condition));
export const isNull = (value: Expression): Expression => call('isNull', BOOLEAN, value);

/** `parts` are pairs of a condition and its value, then the value for all else. The values are of one type. */
export function cases(...parts: Expression[]): Expression {
  const values = parts.filter((_, at) => at % 2 === 1 || at === parts.length - 1);
  return call('case', commonType(values), ...parts);
}

export function coalesce(...values: Expression[]): Expression {
  return values.length === 1 ? (values[0] as Expression) : call('coalesce', commonType(values), ...values);
}

/** The greatest of some numbers of digits, unless one of them is unlimited. */
export function mostDigits(digits: (number | undefined)[]): number | undefined {
  return digits.includes(undefined) ? undefined : Math.max(0, ...(digits as number[]));
}

/** The type that holds each of some values, which are all numbers or all of one kind. */
export function commonType(values: Expression[]): ValueType {
  const types = values.map(({ type }) => type).filter(({ kind }) => kind !== 'null');
  const kinds = types.map(({ kind }) => kind);
  const kind = kinds.includes('float') ? 'float' : kinds.includes('decimal') ? 'decimal' : (kinds[0] ?? 'null');
  const collations = types.flatMap(({ collation }) => collation ?? []);
  const encodings = new Set(types.flatMap(({ encoding }) => encoding ?? []));
  return {
    kind,
    scale: kind === 'float' ? undefined : mostDigits(types.map(({ scale }) => scale)),
    shownScale:
      kind === 'decimal' && types.some(({ shownScale }) => shownScale !== undefined)
        ? mostDigits(types.map(({ shownScale, scale }) => shownScale ?? scale))
        : undefined,
    // Where collations meet, the stricter one wins.
    collation:
      collations.find(({ isExplicit }) => isExplicit) ??
      collations.find(({ ignoresCase }) => !ignoresCase) ??
      collations[0],
    encoding: encodings.size === 1 ? [...encodings][0] : undefined,
    isPadded: types.some(({ isPadded }) => isPadded) || undefined,
    isBig: types.some(({ isBig }) => isBig) || undefined,
    mayBeInteger: types.some((type) => type.mayBeInteger || type.kind === 'integer') || undefined,
  };
}
