/** Turns the parser's expressions into trees, by a vendor's grammar. */
import type { A_Const, A_Expr, BooleanTest, CaseExpr, FuncCall, Node, SubLink, TypeCast } from 'libpg-query';
import { type Comparison, type Expression, type Query, refuse } from '../../../engine/translation/tree.ts';
import {
  BOOLEAN,
  NULL,
  and,
  asCondition,
  coalesce,
  derived,
  is,
  isNull,
  not,
  or,
  retyped,
  text,
  truth,
} from './build.ts';
import { among, choice, compare, firstKnown, isSame, nullIf } from './comparing.ts';
import type { Grammar } from './grammar.ts';
import { namesIn, onlyKnown } from './parser.ts';

/** Where an expression stands. */
export interface Context {
  grammar: Grammar;
  /** The operators that others stand in for. */
  operators?: Map<number, string>;
  column(names: string[]): Expression;
  /** Undefined if the function is no aggregate. */
  aggregate(name: string, call: FuncCall): Expression | undefined;
  subquery(select: Node | undefined, use: 'value' | 'exists'): Query;
  /** Whether a value is among a subquery's rows. */
  membership(value: Expression, select: Node | undefined): Expression;
  /** An equality that needs no regard for collations, if the two are a foreign key and what it refers to. */
  keyEquality?(a: Expression, b: Expression): Expression | undefined;
}

const COMPARISONS = ['=', '<>', '<', '<=', '>', '>='];

/** Calls a function or an operator of the vendor's table. */
function applied({ functions }: Grammar, name: string, args: Expression[]): Expression {
  const what = /^\w/.test(name) ? `${name}()` : `the operator ${name}`;
  const builder = Object.hasOwn(functions, name) ? functions[name] : undefined;
  if (!builder) return refuse(`${what} has no translation`);
  const [counts, build] = Array.isArray(builder) ? builder : [[builder.length], builder];
  const fits = counts === 'many' ? args.length > 0 : counts.includes(args.length);
  return fits ? build(...args) : refuse(`${what} has no translation with ${args.length} arguments`);
}

function constantOf({ isnull, ival, fval, sval, boolval }: A_Const, grammar: Grammar): Expression {
  if (isnull) return NULL;
  if (ival ?? fval) return grammar.number(fval?.fval ?? String(ival?.ival ?? 0));
  if (sval) return text(sval.sval ?? '');
  return boolval ? truth(Boolean(boolval.boolval)) : refuse('it has a constant of bits');
}

function castOf({ arg, typeName = {} }: TypeCast, value: Expression, context: Context): Expression {
  const sizes = (typeName.typmods ?? []).map((size) => ('A_Const' in size ? (size.A_Const.ival?.ival ?? 0) : NaN));
  const names = namesIn(typeName.names).filter((name, at) => at > 0 || name !== 'pg_catalog');
  if (typeName.arrayBounds && arg && !('A_ArrayExpr' in arg)) refuse('it uses an array');
  return context.grammar.cast(value, names.join('.').toLowerCase(), sizes);
}

/** The items of a list in parentheses, or of an array that is written out. */
function itemsOf(node: Node | undefined, context: Context): Expression[] {
  if (node && 'List' in node) return (node.List.items ?? []).map((item) => readExpression(item, context));
  if (node && 'A_ArrayExpr' in node)
    return (node.A_ArrayExpr.elements ?? []).map((item) => readExpression(item, context));
  if (!node || !('TypeCast' in node)) return refuse('it uses an array');
  return itemsOf(node.TypeCast.arg, context).map((item) => castOf(node.TypeCast, item, context));
}

function operation({ kind, name, lexpr, rexpr, location = -1 }: A_Expr, context: Context): Expression {
  const { grammar } = context;
  const sign = context.operators?.get(location) ?? namesIn(name).join('.');
  const read = (node?: Node): Expression => readExpression(node, context);
  const binary = (a: Expression, b: Expression): Expression => {
    if (!COMPARISONS.includes(sign)) return applied(grammar, sign, [a, b]);
    return (sign === '=' && context.keyEquality?.(a, b)) || compare(grammar, sign as Comparison, a, b);
  };
  if (!lexpr) return applied(grammar, sign, [read(rexpr)]);
  const left = read(lexpr);
  switch (kind) {
    case 'AEXPR_OP':
    case 'AEXPR_LIKE':
    case 'AEXPR_ILIKE': {
      const call = rexpr && 'FuncCall' in rexpr ? rexpr.FuncCall : undefined;
      if (!call || namesIn(call.funcname).at(-1) !== 'like_escape') return binary(left, read(rexpr));
      return applied(grammar, sign, [left, ...(call.args ?? []).map(read)]);
    }
    case 'AEXPR_IN':
    case 'AEXPR_OP_ANY':
    case 'AEXPR_OP_ALL': {
      const [items, isAll] = [itemsOf(rexpr, context), kind === 'AEXPR_IN' ? sign === '<>' : kind === 'AEXPR_OP_ALL'];
      if (items.length > 0 && sign === (isAll ? '<>' : '='))
        return isAll ? not(among(grammar, left, items)) : among(grammar, left, items);
      return (isAll ? and : or)(...items.map((item) => binary(left, item)));
    }
    case 'AEXPR_BETWEEN':
    case 'AEXPR_NOT_BETWEEN': {
      const [low = NULL, high = NULL] = itemsOf(rexpr, context);
      const within = and(compare(grammar, '>=', left, low), compare(grammar, '<=', left, high));
      return kind === 'AEXPR_BETWEEN' ? within : not(within);
    }
    case 'AEXPR_DISTINCT':
      return not(isSame(grammar, left, read(rexpr)));
    case 'AEXPR_NOT_DISTINCT':
      return isSame(grammar, left, read(rexpr));
    case 'AEXPR_NULLIF':
      return nullIf(grammar, left, read(rexpr));
    default:
      return refuse(`the operator ${sign} has no translation`);
  }
}

function caseOf({ arg, args = [], defresult }: CaseExpr, context: Context): Expression {
  const read = (node?: Node): Expression => readExpression(node, context);
  const branches = args.flatMap((node) => ('CaseWhen' in node ? node.CaseWhen : []));
  const subject = arg && read(arg);
  const conditions = branches.map(({ expr }) =>
    subject ? compare(context.grammar, '=', subject, read(expr)) : read(expr),
  );
  const values = [...branches.map(({ result }) => read(result)), defresult ? read(defresult) : NULL];
  return choice(context.grammar, conditions, values);
}

function truthTest({ arg, booltesttype: test = 'IS_TRUE' }: BooleanTest, context: Context): Expression {
  const condition = asCondition(readExpression(arg, context));
  const holds = test.endsWith('UNKNOWN')
    ? isNull(condition)
    : coalesce(test.endsWith('TRUE') ? condition : not(condition), truth(false));
  return test.includes('NOT') ? not(holds) : holds;
}

function subqueryOf({ subLinkType: use, subselect, testexpr, operName }: SubLink, context: Context): Expression {
  const sign = namesIn(operName).join() || '=';
  if (use === 'EXISTS_SUBLINK')
    return { node: 'subquery', use: 'exists', query: context.subquery(subselect, 'exists'), type: BOOLEAN, args: [] };
  if (use === 'ANY_SUBLINK' && sign === '=') return context.membership(readExpression(testexpr, context), subselect);
  if (use === 'ALL_SUBLINK' && sign === '<>')
    return not(context.membership(readExpression(testexpr, context), subselect));
  if (use !== 'EXPR_SUBLINK') return refuse('it uses a subquery as an array, or with ANY or ALL');
  const query = context.subquery(subselect, 'value');
  const [column, ...others] = query.columns;
  if (!column || others.length > 0) return refuse('it uses a row as a value');
  return { node: 'subquery', use: 'value', query, type: column.type, args: [] };
}

function callOf(call: FuncCall, context: Context): Expression {
  const names = namesIn(call.funcname).filter((name, at) => at > 0 || name !== 'pg_catalog');
  const name = names.join('.').toLowerCase();
  const aggregate = context.aggregate(name, call);
  if (aggregate) return aggregate;
  if (!Object.hasOwn(context.grammar.functions, name)) refuse(`${name}() has no translation`);
  onlyKnown(call, 'funcname', 'args', 'funcformat');
  const args = (call.args ?? []).map((node) => readExpression(node, context));
  return applied(context.grammar, name, args);
}

export function readExpression(node: Node | undefined, context: Context): Expression {
  const { grammar } = context;
  const all = (nodes: Node[] = []): Expression[] => nodes.map((each) => readExpression(each, context));
  if (!node) return refuse('its syntax has no translation');
  if ('A_Const' in node) return constantOf(node.A_Const, grammar);
  if ('ColumnRef' in node)
    return context.column(namesIn(node.ColumnRef.fields).map((name) => name ?? refuse('it uses a row as a value')));
  if ('A_Expr' in node) return operation(node.A_Expr, context);
  if ('FuncCall' in node) return callOf(node.FuncCall, context);
  if ('TypeCast' in node) return castOf(node.TypeCast, readExpression(node.TypeCast.arg, context), context);
  if ('CaseExpr' in node) return caseOf(node.CaseExpr, context);
  if ('SubLink' in node) return subqueryOf(node.SubLink, context);
  if ('BooleanTest' in node) return truthTest(node.BooleanTest, context);
  if ('CoalesceExpr' in node) return firstKnown(grammar, ...all(node.CoalesceExpr.args));
  if ('MinMaxExpr' in node)
    return applied(grammar, node.MinMaxExpr.op === 'IS_LEAST' ? 'least' : 'greatest', all(node.MinMaxExpr.args));
  if ('SQLValueFunction' in node) {
    const { op = '', typmod = -1 } = node.SQLValueFunction;
    return applied(
      grammar,
      op.replace(/^SVFOP_|_N$/g, '').toLowerCase(),
      typmod < 0 ? [] : [grammar.number(String(typmod))],
    );
  }
  if ('BoolExpr' in node) {
    const { boolop, args } = node.BoolExpr;
    return boolop === 'NOT_EXPR'
      ? not(readExpression(args?.[0], context))
      : (boolop === 'OR_EXPR' ? or : and)(...all(args));
  }
  if ('NullTest' in node) {
    const test = isNull(readExpression(node.NullTest.arg, context));
    return node.NullTest.nulltesttype === 'IS_NOT_NULL' ? not(test) : test;
  }
  if ('CollateClause' in node) {
    const value = readExpression(node.CollateClause.arg, context);
    const collation = { ...grammar.collation(namesIn(node.CollateClause.collname).at(-1) ?? ''), isExplicit: true };
    return is(value, 'text') ? retyped(value, { ...derived(value.type), collation }) : value;
  }
  const [kind = ''] = Object.keys(node);
  return refuse(/Array|Indirection/.test(kind) ? 'it uses an array' : `its syntax (${kind}) has no translation`);
}
