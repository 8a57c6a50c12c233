/** Turns the parser's queries into trees. */
import type { CommonTableExpr, Node, RangeVar, ResTarget, SelectStmt } from 'libpg-query';
import { tableKey, tableRef } from '../../../../src-shared/schema.ts';
import {
  type Compound,
  type Expression,
  type From,
  type OutputColumn,
  type Query,
  type Select,
  refuse,
  selectOf,
} from '../../../engine/translation/tree.ts';
import { BOOLEAN, asCondition, call, commonType, constantInteger, derived, integer, retyped } from './build.ts';
import { compare, groupKey, united } from './comparing.ts';
import { isGrouped, strictlyGrouped } from './grouping.ts';
import { namesIn, onlyKnown } from './parser.ts';
import { readAggregate, readOrder } from './read-aggregate.ts';
import { type Context, readExpression } from './read-expression.ts';
import { type Joined, crossed, readJoin } from './read-join.ts';
import {
  type Named,
  Scope,
  type Statement,
  findNamed,
  newAlias,
  tableColumns,
  unknownColumn,
  valuesOf,
} from './scope.ts';

/** A query that WITH names. It is read anew for each use. */
interface Definition {
  cte: CommonTableExpr;
  reader: QueryReader;
}

const CLAUSES = [
  ...['targetList', 'fromClause', 'whereClause', 'groupClause', 'havingClause', 'sortClause', 'distinctClause'],
  ...['limitCount', 'limitOffset', 'limitOption', 'withClause', 'op', 'all', 'larg', 'rarg'],
];

const selectIn = (node?: Node): SelectStmt =>
  node && 'SelectStmt' in node ? node.SelectStmt : refuse('it is not one query');

function selecting(named: Named[], rest: Partial<Select>): Select {
  const columns = named.map(({ name, value }) => ({ name, type: value.type }));
  const values = named.map(({ value }) => value);
  return selectOf(values, { ...rest, columns });
}

function isSorted(from?: From): boolean {
  if (from?.node === 'join') return isSorted(from.left) || isSorted(from.right);
  return from?.node === 'subquery' && from.query.node === 'select' && from.query.order.length > 0;
}

export class QueryReader {
  constructor(
    private readonly statement: Statement,
    private readonly outer?: Scope,
    private readonly definitions: Definition[] = [],
  ) {}

  /** `isResult`: its values are given out, or stored, rather than computed with. */
  read(node: SelectStmt, isResult = false): Query {
    if (node.valuesLists) refuse('it has a VALUES list');
    onlyKnown(node, ...CLAUSES);
    const { withClause, ...rest } = node;
    if (withClause?.recursive) refuse('it is recursive');
    if (withClause) {
      const ctes = (withClause.ctes ?? []).flatMap((each) => ('CommonTableExpr' in each ? each.CommonTableExpr : []));
      const extended = (reader: QueryReader, cte: CommonTableExpr): QueryReader =>
        new QueryReader(this.statement, this.outer, [{ cte, reader }, ...reader.definitions]);
      return ctes.reduce(extended, this).read(rest, isResult);
    }
    if (node.distinctClause?.some((each) => Object.keys(each).length > 0)) refuse('it has DISTINCT ON');
    const { sortClause, limitCount, limitOffset, ...unsorted } = node;
    if (!node.larg && !node.distinctClause) return this.select(node, isResult);
    const query = node.larg ? this.compound(node) : this.distinct(this.select(unsorted, true));
    if (!sortClause && !limitCount && !limitOffset) return query;
    // The sort keys may name the select list's expressions, which are columns by now.
    const listed = node.larg
      ? []
      : (node.targetList ?? []).map((each) => ('ResTarget' in each ? each.ResTarget.val : undefined));
    const spelt = (each?: Node): string =>
      JSON.stringify(each, (key, value: unknown) => (key.endsWith('location') ? 0 : value));
    return this.around(query, (columns) => {
      const context = this.context(new Scope(this.statement.grammar, [], columns));
      const read = (key?: Node): Expression =>
        columns[listed.findIndex((each) => spelt(each) === spelt(key))]?.value ?? this.listedOr(key, columns, context);
      return selecting(columns, { order: readOrder(sortClause, context, read), ...this.limits(node, context) });
    });
  }

  /** For the expressions of a query, or of a table's own parts. `aliases` are the names of the select list. */
  context(scope: Scope, aliases: Named[] = [], from?: From): Context {
    const { statement } = this;
    const { grammar, operators } = statement;
    const inner = new QueryReader(statement, scope, this.definitions);
    const context: Context = {
      grammar,
      operators,
      column(names) {
        const alias = (): Expression | undefined =>
          names.length === 1 ? findNamed(grammar, aliases, names[0] ?? '') : undefined;
        return (grammar.qualifiesColumns ? alias() : undefined) ?? scope.find(names) ?? alias() ?? unknownColumn(names);
      },
      aggregate: (name, node) => readAggregate(name, node, context, isSorted(from)),
      subquery(select, use) {
        const query = inner.read(selectIn(select));
        if (use === 'exists' || !grammar.takesFirstRow) return query;
        if (query.node !== 'select') return inner.around(query, (columns) => selecting(columns, { limit: 1 }));
        return isGrouped(query) && query.groupBy.length === 0
          ? query
          : { ...query, limit: Math.min(query.limit ?? 1, 1) };
      },
      membership: (value, select) => inner.membership(value, inner.read(selectIn(select))),
      keyEquality: (a, b) => (this.refersTo(a, b) || this.refersTo(b, a) ? call('=', BOOLEAN, a, b) : undefined),
    };
    return context;
  }

  /** The copy's foreign key holds such text to one spelling, and a plain comparison can use its index. */
  private refersTo(child: Expression, parent: Expression): boolean {
    const [from, to] = [child.type.origin, parent.type.origin];
    if (child.node !== 'column' || !from || !to || child.type.kind !== 'text' || parent.type.kind !== 'text')
      return false;
    return (this.statement.aliases.get(child.relation)?.foreignKeys ?? []).some(
      (key) =>
        tableKey(key.parent) === tableKey(to.table) &&
        key.columns.some((name, at) => name === from.column && key.parentColumns[at] === to.column),
    );
  }

  private membership(value: Expression, query: Query): Expression {
    if (query.columns.length !== 1) refuse('it uses a row as a value');
    const isPlain =
      query.node === 'select' && !query.isDistinct && query.limit === undefined && query.offset === undefined;
    // MySQL takes no LIMIT in such a subquery, but does in one inside it.
    const select = isPlain ? query : this.around(query, (columns) => selecting(columns, {}));
    const member = select.values[0] as Expression;
    const pair = compare(this.statement.grammar, '=', value, member).args;
    const [sought, key] = (value.node === 'constant' ? pair.toReversed() : pair) as [Expression, Expression];
    const keys = selecting([{ name: 'key', value: retyped(key, derived(key.type)) }], {});
    const found = { ...select, columns: keys.columns, values: keys.values, order: [] };
    return { node: 'subquery', use: 'in', query: found, type: BOOLEAN, args: [sought] };
  }

  /** A query over the rows of another. */
  private around(query: Query, make: (columns: Named[]) => Select): Select {
    const alias = newAlias(this.statement, 'q');
    return { ...make(valuesOf(alias, query.columns)), from: { node: 'subquery', alias, query } };
  }

  private isLoose({ columns }: Query): boolean {
    return valuesOf('', columns).some(({ value }) => groupKey(this.statement.grammar, value) !== value);
  }

  private distinct(query: Query): Query {
    if (!this.isLoose(query) && query.node === 'select') return { ...query, isDistinct: true };
    const all = this.around(query, (columns) => selecting(columns, { groupBy: columns.map(({ value }) => value) }));
    return strictlyGrouped(all, this.statement);
  }

  private compound({ op, all, larg = {}, rarg = {} }: SelectStmt): Query {
    const { grammar } = this.statement;
    const sides = [larg, rarg].map((side) => {
      const query = this.read(side, true);
      const isPlain =
        query.node === 'select' &&
        !query.isDistinct &&
        query.order.length === 0 &&
        (query.limit ?? query.offset) === undefined;
      return isPlain ? query : this.around(query, (columns) => selecting(columns, {}));
    }) as [Select, Select];
    const pairs = sides[0].values.map((value, at) => united(grammar, [value, sides[1].values[at] as Expression]));
    const columns = sides[0].columns.map(({ name }, at): OutputColumn => ({ name, type: commonType(pairs[at] ?? []) }));
    const [left, right] = sides.map((side, which) => ({
      ...side,
      columns,
      values: pairs.map((pair) => retyped(pair[which] as Expression, derived((pair[which] as Expression).type))),
    })) as [Select, Select];
    const both: Compound = { node: 'compound', operator: 'UNION ALL', columns, left, right };
    if (op === 'SETOP_UNION')
      return all ? both : this.isLoose(both) ? this.distinct(both) : { ...both, operator: 'UNION' };
    if (all || this.isLoose(both)) refuse('its INTERSECT or EXCEPT keeps duplicates, or compares text loosely');
    return { ...both, operator: op === 'SETOP_EXCEPT' ? 'EXCEPT' : 'INTERSECT' };
  }

  private select(node: SelectStmt, isResult: boolean): Select {
    const { grammar } = this.statement;
    const [first, ...others] = (node.fromClause ?? []).map((each) => this.joined(each));
    const joined = first && others.reduce((left, right) => crossed(left, right), first);
    const scope = new Scope(grammar, joined?.items ?? [], joined?.columns ?? [], this.outer);
    const plain = this.context(scope, [], joined?.from);
    const list = (node.targetList ?? []).flatMap((each) =>
      'ResTarget' in each ? targetOf(each.ResTarget, scope, plain) : [],
    );
    if (list.length === 0) list.push({ name: 'one', value: integer(1) });
    const context = this.context(scope, list, joined?.from);
    const condition = (each?: Node): Expression | undefined => each && asCondition(readExpression(each, context));
    const byPosition = (each: Node): boolean => 'A_Const' in each;

    const results = list.map(({ name, value }) => ({ name, value: isResult ? grammar.result(value) : value }));
    const select = selecting(results, {
      from: joined?.from,
      where:
        node.whereClause && asCondition(readExpression(node.whereClause, grammar.qualifiesColumns ? plain : context)),
      groupBy: (node.groupClause ?? []).map((each) =>
        byPosition(each) ? this.listedOr(each, list, context) : readExpression(each, context),
      ),
      having: condition(node.havingClause),
      order: readOrder(node.sortClause, context, (each) => this.listedOr(each, list, context)),
      ...this.limits(node, context),
    });
    return strictlyGrouped(select, this.statement);
  }

  /** A position in the select list, or a bare name that the list has, stands for that value. */
  private listedOr(node: Node | undefined, list: Named[], context: Context): Expression {
    if (node && 'A_Const' in node && node.A_Const.ival)
      return list[(node.A_Const.ival.ival ?? 0) - 1]?.value ?? refuse('it sorts or groups by a position that it lacks');
    const [name, ...rest] = node && 'ColumnRef' in node ? namesIn(node.ColumnRef.fields) : [];
    const listed = name !== undefined && rest.length === 0 ? findNamed(context.grammar, list, name) : undefined;
    return listed ?? readExpression(node, context);
  }

  private limits(
    { limitCount, limitOffset, limitOption }: SelectStmt,
    context: Context,
  ): Pick<Select, 'limit' | 'offset'> {
    if (limitOption === 'LIMIT_OPTION_WITH_TIES') refuse('it has WITH TIES');
    const [limit, offset] = [limitCount, limitOffset].map(
      (each) => each && constantInteger(readExpression(each, context), 'limit'),
    );
    return { limit: limit !== undefined && limit < 0 ? undefined : limit, offset: offset || undefined };
  }

  private joined(node: Node | undefined): Joined {
    if (node && 'JoinExpr' in node) {
      const { grammar } = this.statement;
      const sides = [this.joined(node.JoinExpr.larg), this.joined(node.JoinExpr.rarg)] as const;
      return readJoin(node.JoinExpr, ...sides, ({ items, columns }) =>
        this.context(new Scope(grammar, items, columns, this.outer)),
      );
    }
    if (node && 'RangeVar' in node) return this.relation(node.RangeVar);
    if (!node || !('RangeSubselect' in node)) return refuse('it selects from a function');
    const { subquery, alias, lateral } = node.RangeSubselect;
    if (lateral) refuse('it has a LATERAL subquery');
    return this.subquery(this.read(selectIn(subquery), true), alias?.aliasname ?? 'q', alias?.colnames);
  }

  private subquery(query: Query, name: string, columnNames?: Node[]): Joined {
    const [alias, names] = [newAlias(this.statement, name), namesIn(columnNames)];
    const columns = valuesOf(alias, query.columns).map((column, at) => ({ ...column, name: names[at] ?? column.name }));
    return { from: { node: 'subquery', alias, query }, items: [{ name, columns }], columns };
  }

  private relation({ schemaname, relname = '', alias: given, inh }: RangeVar): Joined {
    const { grammar, relations } = this.statement;
    const isSame = (a: string, b: string): boolean => grammar.foldTableName(a) === grammar.foldTableName(b);
    const name = given?.aliasname ?? relname;
    if (!inh || given?.colnames) refuse("it renames a table's columns, or leaves out the tables that inherit from it");
    const defined = schemaname === undefined && this.definitions.find(({ cte }) => isSame(cte.ctename ?? '', relname));
    if (defined)
      return this.subquery(defined.reader.read(selectIn(defined.cte.ctequery), true), name, defined.cte.aliascolnames);

    const schema = schemaname === undefined || isSame(schemaname, grammar.defaultSchema) ? undefined : schemaname;
    const found = relations.find(tableRef({ schema, name: relname }), isSame);
    const table = 'table' in found ? found.table : undefined;
    const alias = newAlias(this.statement, name, table);
    const all = valuesOf(alias, 'table' in found ? tableColumns(grammar, found.table) : found.columns);
    const columns = all.filter((_, at) => !table?.columns[at]?.implicit);
    const from: From =
      'table' in found
        ? { node: 'table', alias, table: tableRef(found.table) }
        : { node: 'view', alias, view: found.view };
    return { from, items: [{ name, columns }], columns };
  }
}

function targetOf({ name, val }: ResTarget, scope: Scope, context: Context): Named[] {
  const names = val && 'ColumnRef' in val ? namesIn(val.ColumnRef.fields) : [''];
  const [last, table] = names.toReversed();
  if (last !== undefined) return [{ name: name ?? last, value: readExpression(val, context) }];
  return table === undefined ? scope.columns : (scope.item(table)?.columns ?? unknownColumn([table, '*']));
}
