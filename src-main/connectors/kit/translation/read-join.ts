import type { JoinExpr } from 'libpg-query';
import { type Expression, type From, refuse } from '../../../engine/translation/tree.ts';
import { and } from './build.ts';
import { compare, firstKnown } from './comparing.ts';
import { namesIn } from './parser.ts';
import { type Context, readExpression } from './read-expression.ts';
import { type Item, type Named, findNamed, unknownColumn } from './scope.ts';

/** Part of a FROM clause. */
export interface Joined {
  from: From;
  items: Item[];
  columns: Named[];
}

const JOINS = { JOIN_INNER: 'inner', JOIN_LEFT: 'left', JOIN_RIGHT: 'right', JOIN_FULL: 'full' } as const;

export function crossed(left: Joined, right: Joined): Joined {
  return {
    from: { node: 'join', kind: 'inner', left: left.from, right: right.from },
    items: [...left.items, ...right.items],
    columns: [...left.columns, ...right.columns],
  };
}

/** USING and NATURAL become a condition. `contextOf` gives the context in which that is read. */
export function readJoin(
  { jointype, quals, usingClause, isNatural, alias }: JoinExpr,
  left: Joined,
  right: Joined,
  contextOf: (both: Omit<Joined, 'from'>) => Context,
): Joined {
  const kind = JOINS[jointype as keyof typeof JOINS];
  if (alias) refuse('it gives a join a name');
  const { items, columns } = crossed(left, right);
  const context = contextOf({ items, columns });
  const { grammar } = context;
  const shared = isNatural
    ? left.columns.map(({ name }) => name).filter((name) => findNamed(grammar, right.columns, name))
    : namesIn(usingClause).map((name) => name ?? '');
  const pairs = shared.map((name) => {
    const [a, b] = [left, right].map((side) => findNamed(grammar, side.columns, name) ?? unknownColumn([name])) as [
      Expression,
      Expression,
    ];
    return { name, a, b, value: kind === 'full' ? firstKnown(grammar, a, b) : kind === 'right' ? b : a };
  });
  const tests = [
    ...pairs.map(({ a, b }) => compare(grammar, '=', a, b)),
    ...(quals ? [readExpression(quals, context)] : []),
  ];
  const on = tests.length > 0 || kind !== 'inner' ? and(...tests) : undefined;
  // Only SQLite leaves a star for us to expand, and it keeps a shared column in the left table's place.
  const merged = columns.flatMap((column) =>
    pairs.some(({ b }) => b === column.value)
      ? []
      : { ...column, value: pairs.find(({ a }) => a === column.value)?.value ?? column.value },
  );
  return { from: { node: 'join', kind, left: left.from, right: right.from, on }, items, columns: merged };
}
