/** Reads aggregate and window functions. */
import type { FuncCall, Node } from 'libpg-query';
import {
  type Aggregate,
  type Aggregation,
  type Expression,
  type Ordering,
  type ValueType,
  refuse,
} from '../../../engine/translation/tree.ts';
import {
  INTEGER,
  TEXT,
  asCondition,
  asNumber,
  call,
  constantInteger,
  constantText,
  derived,
  integer,
  is,
  isNull,
  misused,
  not,
  retyped,
  text,
  BOOLEAN,
  NULL,
} from './build.ts';
import { choice, groupKey, ordering, sortKey } from './comparing.ts';
import { add } from './numbers.ts';
import { onlyKnown } from './parser.ts';
import { type Context, readExpression } from './read-expression.ts';
import { asText, concat, position, substring } from './text.ts';

/** RANGE BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW, as the parser marks it. */
const DEFAULT_FRAME = 1058;
const COUNT: ValueType = { ...INTEGER, isBig: true };
const RANKS: Record<string, Aggregation> = { row_number: 'rowNumber', rank: 'rank', dense_rank: 'denseRank' };
const OTHERS = ['count', 'sum', 'avg', 'min', 'max', 'bool_and', 'every', 'bool_or', 'lag', 'lead'];

export function readOrder(
  nodes: Node[] = [],
  context: Context,
  read = (node?: Node): Expression => readExpression(node, context),
): Ordering[] {
  const sorts = nodes.flatMap((node) => ('SortBy' in node ? node.SortBy : []));
  const order = sorts.map(({ node, sortby_dir: direction, sortby_nulls: nulls }) => {
    if (direction === 'SORTBY_USING') refuse('it sorts by an operator');
    const descending = direction === 'SORTBY_DESC';
    const nullsFirst =
      nulls === 'SORTBY_NULLS_DEFAULT' ? context.grammar.nullsFirst !== descending : nulls === 'SORTBY_NULLS_FIRST';
    return ordering(context.grammar, read(node), descending, nullsFirst);
  });
  return order.filter(({ by }) => by.node !== 'constant');
}

function windowOf({ over }: FuncCall, context: Context): Aggregate['window'] {
  if (!over) return undefined;
  if (over.name !== undefined || over.refname !== undefined) refuse('it uses a named window');
  if (over.frameOptions !== DEFAULT_FRAME) refuse('its window has a frame');
  const partition = (over.partitionClause ?? []).map((node) =>
    groupKey(context.grammar, readExpression(node, context)),
  );
  return {
    partition: partition.filter(({ node }) => node !== 'constant'),
    order: readOrder(over.orderClause, context),
  };
}

type Make = (aggregation: Aggregation, type: ValueType, ...args: Expression[]) => Aggregate;

function extreme(name: 'min' | 'max', value: Expression, make: Make, { grammar }: Context): Expression {
  if (is(value, 'boolean')) return call('=', BOOLEAN, make(name, INTEGER, asNumber(value)), integer(1));
  if (is(value, 'uuid')) misused(value, 'a value to compare');
  const key = sortKey(grammar, value);
  if (!is(value, 'text')) return make(name, derived(value.type), key);
  if (!is(key, 'text')) refuse('it takes the least or greatest of an enum');
  if (groupKey(grammar, value) === value) return make(name, derived(value.type), key);
  // The text rides along behind its key, after a character that sorts before all others.
  const mark = text('\u0001');
  const both = make(name, TEXT, retyped(concat(key, mark, value), key.type));
  return retyped(substring(both, add(position(both, mark), integer(1))), {
    ...derived(value.type),
    isAnySpelling: true,
  });
}

/** Undefined for any other function. `hasOrderedInput` tells whether the query's rows come from a sorted subquery. */
export function readAggregate(
  name: string,
  node: FuncCall,
  context: Context,
  hasOrderedInput: boolean,
): Expression | undefined {
  const { grammar } = context;
  const list = Object.hasOwn(grammar.lists, name) ? grammar.lists[name] : undefined;
  const isScalar = (name === 'min' || name === 'max') && node.args?.length !== 1;
  if (isScalar || (!list && !Object.hasOwn(RANKS, name) && !OTHERS.includes(name))) return undefined;
  onlyKnown(node, 'funcname', 'funcformat', 'args', 'agg_star', 'agg_distinct', 'agg_order', 'agg_filter', 'over');

  const args = (node.args ?? []).map((each) => readExpression(each, context));
  const filter = node.agg_filter && readExpression(node.agg_filter, context);
  const kept = (value: Expression): Expression => (filter ? choice(grammar, [filter], [value, NULL]) : value);
  const window = windowOf(node, context);
  const make: Make = (aggregation, type, ...rest) => {
    const distinctBy = node.agg_distinct && rest[0] ? groupKey(grammar, rest[0]) : undefined;
    return { node: 'aggregate', aggregation, type, args: rest, distinctBy, order: [], window };
  };

  if (list) {
    const [item, separator] = list(...args);
    const [value, order] = [kept(asText(item)), readOrder(node.agg_order, context)];
    const between = constantText(separator, 'separator');
    if (window) refuse('it joins text over a window');
    const unorderedBy = order.length > 0 || hasOrderedInput ? undefined : between;
    return { ...make('list', { ...derived(value.type), unorderedBy }, value, separator), order };
  }
  const [first, second, ...more] = args;
  if (Object.hasOwn(RANKS, name)) return make(RANKS[name] as Aggregation, COUNT);
  if (!first) return make('count', COUNT, ...(filter ? [kept(integer(1))] : []));
  if ((name === 'lag' || name === 'lead') && more.length === 0) {
    const offset = second ? constantInteger(second, 'offset') : 1;
    return offset < 0 ? refuse('its offset is negative') : make(name, derived(first.type), first, integer(offset));
  }
  if (second) refuse(`${name}() has no translation with ${args.length} arguments`);
  const countable =
    is(first, 'json', 'other') && !node.agg_distinct
      ? choice(grammar, [not(isNull(first))], [integer(1), NULL])
      : first;
  const count = (): Expression => make('count', COUNT, kept(countable));
  if (name === 'count') return count();
  if (name === 'min' || name === 'max') return extreme(name, kept(first), make, context);
  if (name !== 'sum' && name !== 'avg')
    return extreme(name === 'bool_or' ? 'max' : 'min', kept(asCondition(first)), make, context);
  const sum = grammar.sum(asNumber(kept(first)), (value) => make('sum', derived(value.type), value));
  return name === 'sum' ? sum : grammar.average(sum, count());
}
