/**
 * Makes a grouped query one that every vendor takes and reads alike. MySQL and SQLite let a query select columns that
 * it does not group by. Such a column is added to the groups if their keys determine it, and refused otherwise.
 */
import { isDeepStrictEqual } from 'node:util';
import type { Table } from '../../../../src-shared/schema.ts';
import {
  type ColumnValue,
  type Expression,
  type From,
  type Ordering,
  type Select,
  partsIn,
  refuse,
} from '../../../engine/translation/tree.ts';
import { is, isCall } from './build.ts';
import { groupKey } from './comparing.ts';
import type { Statement } from './scope.ts';

const idOf = ({ relation, at }: Pick<ColumnValue, 'relation' | 'at'>): string => `${relation}.${at}`;

function aliasesIn(from?: From): string[] {
  if (!from) return [];
  return from.node === 'join' ? [...aliasesIn(from.left), ...aliasesIn(from.right)] : [from.alias];
}

function columnsIn(value: Expression): ColumnValue[] {
  return partsIn(value).filter((part) => part.node === 'column');
}

/** Rows that agree in all of `given` also agree in each of `follows`. */
interface Dependency {
  given: string[];
  follows: string[];
}

/** The columns that a condition demands to be equal to another column, or to a constant. */
function equalities(condition?: Expression): [ColumnValue, Expression][] {
  if (!condition) return [];
  if (isCall(condition, 'and')) return condition.args.flatMap(equalities);
  if (!isCall(condition, '=') || condition.args.some(({ node }) => node !== 'column' && node !== 'constant')) return [];
  return [condition.args, condition.args.toReversed()].flatMap(([a, b]) => (a?.node === 'column' && b ? [[a, b]] : []));
}

function innerDependencies(condition?: Expression): Dependency[] {
  return equalities(condition).map(([a, b]) => ({ given: columnsIn(b).map(idOf), follows: [idOf(a)] }));
}

function keyDependencies(relation: string, { columns, primaryKey, indexes }: Table): Dependency[] {
  const id = (name: string): string => idOf({ relation, at: columns.findIndex((column) => column.name === name) });
  const isRequired = (name: string): boolean => columns.some((column) => column.name === name && !column.nullable);
  const unique = indexes.filter((index) => index.unique).map((index) => index.columns.map(({ name }) => name));
  const keys = [primaryKey?.columns ?? [], ...unique.filter((key) => key.every(isRequired))];
  return keys
    .filter((key) => key.length > 0)
    .map((key) => ({ given: key.map(id), follows: columns.map(({ name }) => id(name)) }));
}

function dependenciesIn(from: From | undefined, statement: Statement, isOptional = false): Dependency[] {
  if (!from) return [];
  if (from.node !== 'join') {
    const table = statement.aliases.get(from.alias);
    return table ? keyDependencies(from.alias, table) : [];
  }
  const { kind, left, right, on } = from;
  const below = [
    ...dependenciesIn(left, statement, isOptional || kind === 'right' || kind === 'full'),
    ...dependenciesIn(right, statement, isOptional || kind === 'left' || kind === 'full'),
  ];
  // An outer join may put NULL where a constant was demanded.
  if (kind === 'inner')
    return [...below, ...innerDependencies(on).filter(({ given }) => given.length > 0 || !isOptional)];
  if (kind === 'full' || !on) return below;
  const optional = aliasesIn(kind === 'left' ? right : left);
  const given = columnsIn(on).filter(({ relation }) => !optional.includes(relation));
  const follows = equalities(on).flatMap(([a, b]) =>
    optional.includes(a.relation) && b.node === 'column' && !optional.includes(b.relation) ? idOf(a) : [],
  );
  return [...below, { given: given.map(idOf), follows }];
}

/** The columns that have one value, in one spelling, in each group. */
function determinedColumns(select: Select, statement: Statement): Set<string> {
  const grouped = select.groupBy.filter((value) => value.node === 'column');
  const known = new Set(grouped.map(idOf));
  const exact = new Set(grouped.filter((value) => groupKey(statement.grammar, value) === value).map(idOf));
  const waiting = new Set([...dependenciesIn(select.from, statement), ...innerDependencies(select.where)]);
  for (let size = -1; size !== waiting.size;) {
    size = waiting.size;
    for (const dependency of waiting) {
      if (!dependency.given.every((id) => known.has(id))) continue;
      waiting.delete(dependency);
      for (const id of dependency.follows) for (const set of [known, exact]) set.add(id);
    }
  }
  return exact;
}

function hasAggregate(value: Expression): boolean {
  if (value.node !== 'aggregate') return value.args.some(hasAggregate);
  return !value.window || [...value.args, ...value.window.order.map(({ by }) => by)].some(hasAggregate);
}

export function isGrouped({ groupBy, values, having }: Select): boolean {
  return groupBy.length > 0 || [...values, ...(having ? [having] : [])].some(hasAggregate);
}

/** `select.groupBy` has the expressions as the source groups by them. */
export function strictlyGrouped(select: Select, statement: Statement): Select {
  if (!isGrouped(select)) return select.having ? refuse('it has HAVING without groups') : select;
  if (select.groupBy.some(({ node }) => node === 'constant')) refuse('it groups by a constant');
  const [own, determined] = [aliasesIn(select.from), determinedColumns(select, statement)];
  const isDetermined = (value: Expression): boolean => value.node === 'column' && determined.has(idOf(value));
  const groupBy = select.groupBy.map((value) => (isDetermined(value) ? value : groupKey(statement.grammar, value)));
  const isKey = (value: Expression): boolean => groupBy.some((key) => isDeepStrictEqual(key, value));

  const admit = (column: ColumnValue): void => {
    if (!own.includes(column.relation) || isKey(column)) return;
    // With no groups, an aggregate gives one row even for an empty table.
    if (isDetermined(column) && select.groupBy.length > 0) groupBy.push(column);
    else refuse('it selects a column that is neither grouped nor determined by the groups');
  };
  const inOrder = (order: Ordering[]): Ordering[] => order.map((each) => ({ ...each, by: grouped(each.by) }));
  const grouped = (value: Expression): Expression => {
    if (isKey(value) || (value.node === 'aggregate' && !value.window)) return value;
    if (is(value, 'text') && select.groupBy.some((each) => isDeepStrictEqual(each, value))) {
      const type = { ...value.type, origin: undefined, isAnySpelling: true };
      return { node: 'aggregate', aggregation: 'min', type, args: [value], order: [] };
    }
    if (value.node === 'column') admit(value);
    if (value.node === 'subquery') for (const part of partsIn(value.query)) if (part.node === 'column') admit(part);
    const args = value.args.map(grouped);
    if (value.node !== 'aggregate' || !value.window) return { ...value, args };
    return {
      ...value,
      args,
      window: { partition: value.window.partition.map(grouped), order: inOrder(value.window.order) },
    };
  };

  const values = select.values.map(grouped);
  const columns = select.columns.map(({ name }, at) => ({ name, type: (values[at] as Expression).type }));
  return {
    ...select,
    columns,
    values,
    having: select.having && grouped(select.having),
    order: inOrder(select.order),
    groupBy,
  };
}
