/** Writes a tree in a vendor's SQL, with the names and types that the copy has. */
import type { Column, Table } from '../../../../src-shared/schema.ts';
import type { WriteContext } from '../../../engine/translation/contract.ts';
import {
  type Aggregate,
  type Aggregation,
  type Call,
  type ColumnValue,
  type Constant,
  type Expression,
  type From,
  OWN_TABLE,
  type Operation,
  type Ordering,
  type Query,
  type Select,
  type ValueKind,
  refuse,
} from '../../../engine/translation/tree.ts';
import { BOOLEAN, INTEGER, call, constant, integer, is, isCall } from './build.ts';
import type { Spelling, Template, Writing } from './spelling.ts';

/** Nested functions that repeat their arguments can grow without bound. */
const LONGEST_SQL = 200_000;

const infix =
  (sign: string): Template =>
  (args) =>
    `(${args.join(` ${sign} `)})`;

const comparison =
  (sign: string): Template =>
  (_, { args }, writing) =>
    `(${args.map((value) => writing.compared(value, sign !== '=' && sign !== '<>')).join(` ${sign} `)})`;

/** For a vendor whose GREATEST and LEAST skip NULL. */
export const unlessAnyNull =
  (name: string): Template =>
  (args, node) => {
    const tests = args.filter((_, at) => node.args[at]?.node !== 'constant' || args[at]?.includes('NULL'));
    const plain = `${name}(${args.join(', ')})`;
    return tests.length > 0
      ? `CASE WHEN ${tests.map((sql) => `${sql} IS NOT NULL`).join(' AND ')} THEN ${plain} END`
      : plain;
  };

const STANDARD: Partial<Record<Operation, Template>> = {
  ...Object.fromEntries(['=', '<>', '<', '<=', '>', '>='].map((sign) => [sign, comparison(sign)])),
  and: infix('AND'),
  or: infix('OR'),
  not: '(NOT $1)',
  isNull: '($1 IS NULL)',
  in: ([, ...list], { args }, writing) => `(${writing.compared(args[0] as Expression, false)} IN (${list.join(', ')}))`,
  coalesce: 'coalesce($*)',
  nullIf: 'nullif($*)',
  case: (args) =>
    `CASE ${args.map((sql, at) => `${at % 2 ? 'THEN' : at === args.length - 1 ? 'ELSE' : 'WHEN'} ${sql}`).join(' ')} END`,
  value: '$1',
  add: infix('+'),
  subtract: infix('-'),
  multiply: infix('*'),
  negate: '(- $1)',
  abs: 'abs($1)',
  booleanToInteger: '$1',
  uuidToText: '$1',
  concat: infix('||'),
  replace: 'replace($*)',
  substring: 'substr($*)',
};

/** Of the operations that some vendor lacks. */
const PURPOSES: Partial<Record<Operation, string>> = {
  matches: 'for regular expressions',
  squareRoot: 'for square roots',
  reverse: 'that reverses text',
  isJson: 'that tests text for being JSON',
  jsonAt: 'that spells JSON as the source does',
};

const AGGREGATES: Partial<Record<Aggregation, string>> = { rowNumber: 'row_number', denseRank: 'dense_rank' };

/** What is written for tables, views and the clock, where that is not what the live copy has. */
export interface Staging {
  table(target: Table): string;
  now?: string;
}

export function kindOf({ type }: Column): ValueKind {
  return type.kind === 'binary' || type.kind === 'duration' || type.kind === 'variant' ? 'other' : type.kind;
}

export class TreeWriter implements Writing {
  /** The names of the columns of each alias that stands for a view. */
  private readonly viewColumns = new Map<string, string[]>();
  private readonly tables = new Set([OWN_TABLE]);

  constructor(
    private readonly spelling: Spelling,
    private readonly context: WriteContext,
    readonly isStored: boolean,
    private readonly staging?: Staging,
  ) {}

  caution(heading: string): void {
    this.context.cautions.add(heading);
  }

  write(value: Expression): string {
    const sql = this.spell(value);
    return sql.length > LONGEST_SQL ? refuse('its translation would be too long') : sql;
  }

  compared(value: Expression, isOrdered: boolean): string {
    const sql = this.write(value);
    if (!is(value, 'text')) return sql;
    if (isOrdered && value.type.collation?.order === 'language' && isCall(value, 'value'))
      this.caution("These sort text by character code, where the source follows a language's rules");
    const inner = isCall(value, 'value') ? value.args[0] : value;
    const isColumn = inner?.node === 'column' && this.tables.has(inner.relation) && sql === this.columnName(inner);
    return this.spelling.comparedText(sql, { isOrdered, isColumn });
  }

  order(order: Ordering[]): string {
    const { hasClause, first } = this.spelling.nulls;
    const keys = order.map(({ by, descending, nullsFirst }) => {
      const key = `${this.compared(by, true)}${descending ? ' DESC' : ''}`;
      if (nullsFirst === (first !== descending)) return key;
      return hasClause
        ? `${key} NULLS ${nullsFirst ? 'FIRST' : 'LAST'}`
        : `${this.write(by)} IS ${nullsFirst ? 'NOT ' : ''}NULL, ${key}`;
    });
    return keys.length > 0 ? ` ORDER BY ${keys.join(', ')}` : '';
  }

  /** Without `names`, its columns are `c1`, `c2` and so on. */
  query(query: Query, names?: string[]): string {
    if (query.node === 'select') return this.select(query, names);
    return `${this.query(query.left, names)} ${query.operator} ${this.query(query.right)}`;
  }

  /** A column keeps the type that it has in the copy. Anything else is written so that it compares exactly. */
  output(value: Expression): string {
    if (!value.type.origin) return this.compared(value, false);
    return value.node === 'subquery' ? `(${this.query(value.query)})` : this.columnName(value as ColumnValue);
  }

  private spell(value: Expression): string {
    if (is(value, 'interval')) refuse('it uses an interval other than to shift a date');
    switch (value.node) {
      case 'constant':
        return this.constant(value);
      case 'column':
        return this.column(value);
      case 'call':
        return this.call(value);
      case 'aggregate':
        return this.aggregate(value);
      case 'subquery': {
        const [sought] = value.args;
        if (sought) return `(${this.compared(sought, false)} IN (${this.query(value.query)}))`;
        if (value.use === 'exists') return `(EXISTS (${this.query(value.query)}))`;
        return this.adapted(`(${this.query(value.query)})`, value);
      }
    }
  }

  private constant({ value, type }: Constant): string {
    const { spelling } = this;
    if (value === null) return spelling.nullOf?.(type) ?? 'NULL';
    if (type.kind === 'text') return spelling.dialect.literal(value, { kind: 'text' });
    const sql = type.kind === 'integer' || type.kind === 'decimal' ? value : spelling.constant(value, type);
    return sql.startsWith('-') ? `(${sql})` : sql;
  }

  private columnName({ relation, at, type: { origin } }: ColumnValue): string {
    const { dialect } = this.spelling;
    const name =
      origin && this.tables.has(relation)
        ? this.context.copies.column(origin.table, origin.column).to.name
        : (this.viewColumns.get(relation)?.[at] ?? `c${at + 1}`);
    return relation === OWN_TABLE ? dialect.name(name) : `${dialect.name(relation)}.${dialect.name(name)}`;
  }

  private column(value: ColumnValue): string {
    return this.adapted(this.columnName(value), value);
  }

  /** A column's values as the type that they have in the source, where the copy has them as another. */
  private adapted(sql: string, { type }: Expression): string {
    if (!type.origin) return sql;
    const { from, to, isRecoded } = this.context.copies.column(type.origin.table, type.origin.column);
    const [wanted, has] = [type.kind, kindOf(to)];
    const plain = this.spelling.operand?.(sql, to) ?? sql;
    const convert = (operation: Operation, result = type): string => this.fill(call(operation, result), [plain]);
    if (wanted === 'integer' && has === 'boolean') return convert('booleanToInteger', INTEGER);
    if (!isRecoded) {
      if (wanted === has || wanted === 'other' || (has === 'text' && (wanted === 'json' || wanted === 'uuid')))
        return plain;
      if (wanted === 'decimal' && has === 'integer') return plain;
      if (wanted === 'integer' && has === 'decimal') return convert('toInteger');
      if (wanted === 'boolean' && has === 'integer') return `(${plain} <> 0)`;
    }
    return refuse(`it computes with "${from.name}", which has another type in the copy`);
  }

  private call(value: Call): string {
    const [first] = value.args;
    if (value.operation === 'now' && this.staging?.now !== undefined)
      return this.write(constant(this.staging.now, value.type));
    // Whether a value is NULL does not depend on its type.
    if (value.operation === 'isNull' && first?.node === 'column') return `(${this.columnName(first)} IS NULL)`;
    return this.fill(
      value,
      value.args.map((each) => this.write(each)),
    );
  }

  private fill(value: Call, args: string[]): string {
    const template = this.spelling.operations[value.operation] ?? STANDARD[value.operation];
    if (template === undefined)
      return refuse(`the destination has no function ${PURPOSES[value.operation] ?? 'for one of its operations'}`);
    if (typeof template !== 'string') return template(args, value, this);
    return template.replace(/\$([1-9*])/g, (_, at: string) =>
      at === '*' ? args.join(', ') : (args[Number(at) - 1] ?? ''),
    );
  }

  private aggregate(value: Aggregate): string {
    const { aggregation, distinctBy, window } = value;
    if (aggregation === 'list') return this.spelling.list(value, this);
    const isOrdered = aggregation === 'min' || aggregation === 'max';
    const args =
      distinctBy && !isOrdered
        ? `DISTINCT ${this.compared(distinctBy, false)}`
        : value.args.map((each) => (isOrdered ? this.compared(each, true) : this.write(each))).join(', ');
    const partition = window?.partition.map((each) => this.compared(each, false)).join(', ');
    const over = window
      ? ` OVER (${`${partition ? `PARTITION BY ${partition}` : ''}${this.order(window.order)}`.trim()})`
      : '';
    const sql = `${AGGREGATES[aggregation] ?? aggregation}(${args || (aggregation === 'count' ? '*' : '')})${over}`;
    return this.spelling.aggregate?.(sql, value, this) ?? sql;
  }

  private select(select: Select, names?: string[]): string {
    const { dialect, noLimit } = this.spelling;
    const { values, where, groupBy, having, limit, offset } = select;
    // The FROM clause comes first, since it declares the aliases.
    const from = select.from ? ` FROM ${this.from(select.from)}` : '';
    const list = values.map((value, at) => `${this.output(value)} AS ${dialect.name(names?.[at] ?? `c${at + 1}`)}`);
    const isLimited = (limit ?? offset) !== undefined;
    // Without a limit, the order decides nothing about the rows, so nobody needs to be cautioned about it.
    const cautions = new Set(this.context.cautions);
    const order = this.order(select.order);
    if (!isLimited)
      for (const heading of this.context.cautions) if (!cautions.has(heading)) this.context.cautions.delete(heading);
    return [
      `SELECT ${select.isDistinct ? 'DISTINCT ' : ''}${list.join(', ')}${from}`,
      where ? ` WHERE ${this.write(where)}` : '',
      groupBy.length > 0 ? ` GROUP BY ${groupBy.map((key) => this.output(key)).join(', ')}` : '',
      having ? ` HAVING ${this.write(having)}` : '',
      order,
      isLimited ? ` LIMIT ${limit ?? noLimit}${offset === undefined ? '' : ` OFFSET ${offset}`}` : '',
    ].join('');
  }

  private from(from: From): string {
    const { spelling, staging, context } = this;
    if (from.node === 'join') {
      if (from.kind === 'full' && spelling.lacksFullJoin) refuse('the destination has no FULL JOIN');
      const [left, right] = [this.from(from.left), this.from(from.right)];
      const on = this.write(from.on ?? call('=', BOOLEAN, integer(1), integer(1)));
      return `${left} ${from.kind.toUpperCase()} JOIN ${from.right.node === 'join' ? `(${right})` : right} ON ${on}`;
    }
    const as = ` AS ${spelling.dialect.name(from.alias)}`;
    if (from.node === 'subquery') return `(${this.query(from.query)})${as}`;
    if (from.node === 'table') {
      const { target } = context.copies.table(from.table);
      this.tables.add(from.alias);
      return `${staging?.table(target) ?? spelling.relation(target)}${as}`;
    }
    const { target, names, query } = context.copies.view(from.view);
    this.viewColumns.set(from.alias, names);
    if (!staging) return `${spelling.relation(target)}${as}`;
    return `(${new TreeWriter(spelling, context, false, staging).query(query, names)})${as}`;
  }
}
