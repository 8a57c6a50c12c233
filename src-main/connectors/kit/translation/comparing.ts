/** Compares, sorts and unites values as a vendor does. */
import { type Comparison, type Expression, type Ordering, refuse } from '../../../engine/translation/tree.ts';
import {
  BOOLEAN,
  NULL,
  asCondition,
  call,
  cases,
  coalesce,
  commonType,
  constant,
  derived,
  integer,
  is,
  misused,
  or,
  retyped,
  text,
  valueOf,
} from './build.ts';
import { asMoment, isMoment, momentConstant, toMoment } from './dates.ts';
import type { Grammar } from './grammar.ts';
import { alike, numeral } from './numbers.ts';
import { folded, foldedToMatch } from './text.ts';

type Rules = Pick<Grammar, 'collationOf' | 'operands' | 'mixed'>;

const isNumeric = (value: Expression): boolean => is(value, 'boolean', 'integer', 'decimal', 'float');

/** Dates, timestamps and instants as the latest of those kinds that is among them. */
export function momentsAlike(values: Expression[]): Expression[] {
  const moments = values.map(asMoment);
  const kind = (['instant', 'timestamp'] as const).find((each) => moments.some((moment) => is(moment, each)));
  return moments.map((moment) => toMoment(moment, kind ?? 'date'));
}

/** The values of a CASE, a COALESCE or a UNION, as one kind. */
export function united(rules: Rules, values: Expression[]): Expression[] {
  const known = values.filter((value) => !is(value, 'null'));
  const isOneKind = known.every((value) => value.type.kind === known[0]?.type.kind);
  if (known.some((value) => is(value, 'other', 'interval'))) misused(known[0] as Expression, 'one of several results');
  const converted = isOneKind ? known : known.every(isNumeric) ? alike(...known) : rules.mixed(known);
  const type = derived(commonType(converted));
  return values.map((value) => (is(value, 'null') ? constant(null, type) : (converted.shift() as Expression)));
}

/** A constant text takes the kind of what it is compared with. */
function adapted(value: Expression, other: Expression): Expression {
  const written = is(value, 'text') ? valueOf(value) : undefined;
  if (written === undefined) return value;
  if (is(other, 'time')) return momentConstant(written, 'time');
  if (is(other, 'uuid') && /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/.test(written))
    return retyped(value, { kind: 'uuid' });
  return isNumeric(other) && other.type.origin && /^-?\d+(\.\d+)?$/.test(written) ? numeral(written) : value;
}

/** Values that compare plainly as the source compares the given ones. The first is compared with each of the others. */
function comparable(rules: Rules, given: Expression[], isOrdered: boolean): Expression[] {
  const model = given.find((value) => !is(value, 'text', 'null'));
  const values = given.map((value) => (model ? adapted(value, model) : value));
  const known = values.filter((value) => !is(value, 'null'));
  if (!model) {
    const [first, ...others] = united(rules, values) as [Expression, ...Expression[]];
    if (is(first, 'null')) return values;
    const collation = rules.collationOf(known);
    if (isOrdered && collation.order !== 'code') refuse("it compares text by an order that is the source's own");
    return isOrdered ? folded([first, ...others], collation) : foldedToMatch(first, others, collation);
  }
  if (isMoment(model))
    return momentsAlike(values.map((value) => (is(value, 'null') ? retyped(value, derived(model.type)) : value)));
  const truths = known.every((value) => is(value, 'boolean') || (!isOrdered && /^[01]$/.test(valueOf(value) ?? '')));
  if (truths && known.some((value) => is(value, 'boolean'))) return values.map(asCondition);
  if (isNumeric(model)) return alike(...values);
  const isOneKind = known.every((value) => is(value, model.type.kind));
  return isOneKind && is(model, 'uuid', 'time') ? united(rules, values) : misused(model, 'a value to compare');
}

export function compare(rules: Rules, written: Comparison, left: Expression, right: Expression): Expression {
  const [operator, a, b] = rules.operands?.(written, left, right) ?? [written, left, right];
  const isEquality = operator === '=' || operator === '<>';
  const both = isEquality && a.node === 'constant' ? [b, a] : [a, b];
  return call(operator, BOOLEAN, ...comparable(rules, both, !isEquality));
}

/** Equality, with NULL equal to NULL. */
export function isSame(rules: Rules, a: Expression, b: Expression): Expression {
  return call('isSame', BOOLEAN, ...compare(rules, '=', a, b).args);
}

export function among(rules: Rules, value: Expression, list: Expression[]): Expression {
  if (list.some(({ node }) => node !== 'constant') || isMoment(value))
    return or(...list.map((each) => compare(rules, '=', value, each)));
  const pairs = list.map((each) => rules.operands?.('=', value, each).slice(1) ?? [value, each]) as Expression[][];
  return call(
    'in',
    BOOLEAN,
    ...comparable(rules, [pairs[0]?.[0] ?? value, ...pairs.map(([, each = NULL]) => each)], false),
  );
}

/** Equal for two values just where the source puts them into one group. */
export function groupKey(rules: Rules, value: Expression): Expression {
  if (is(value, 'json', 'other', 'interval')) misused(value, 'a value to compare');
  return is(value, 'text') ? (folded([value], rules.collationOf([value]))[0] as Expression) : value;
}

/** Keeps the source's collation in the key's type, so that a writer can tell whether the order is exact. */
export function sortKey(rules: Rules, value: Expression): Expression {
  const key = groupKey(rules, value);
  if (!is(key, 'text')) return key;
  const collation = rules.collationOf([value]);
  if (!Array.isArray(collation.order)) return retyped(key, { ...derived(key.type), collation });
  const ranks = collation.order.flatMap((label, at) => [call('=', BOOLEAN, value, text(label)), integer(at)]);
  return cases(...ranks, NULL);
}

export function ordering(rules: Rules, value: Expression, descending: boolean, nullsFirst: boolean): Ordering {
  return { by: sortKey(rules, value), descending, nullsFirst };
}

export function firstKnown(rules: Rules, ...values: Expression[]): Expression {
  return coalesce(...united(rules, values));
}

export function choice(rules: Rules, conditions: Expression[], values: Expression[]): Expression {
  const results = united(rules, values);
  return cases(...results.flatMap((value, at) => (conditions[at] ? [asCondition(conditions[at]), value] : [value])));
}

export function nullIf(rules: Rules, a: Expression, b: Expression): Expression {
  const test = compare(rules, '=', a, b);
  const isPlain = test.args[0] === a && !is(a, 'text') && (is(b, a.type.kind) || is(b, 'integer'));
  return isPlain ? call('nullIf', derived(a.type), ...test.args) : choice(rules, [test], [NULL, a]);
}

/** NULL if any of the values is. */
export function extreme(rules: Rules, operation: 'greatest' | 'least', values: Expression[]): Expression {
  const all = united(rules, values);
  if (!all.every((value) => isMoment(value) || is(value, 'integer', 'decimal', 'float')))
    misused(all[0] as Expression, `one of which to take the ${operation}`);
  return all.length === 1 ? (all[0] as Expression) : call(operation, commonType(all), ...all);
}
