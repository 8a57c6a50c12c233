/** A source's `SqlReader`, made from its vendor's grammar. */
import type { DatabaseObject } from '../../../../src-shared/database-objects.ts';
import type { Column, Table, TableRef } from '../../../../src-shared/schema.ts';
import type { Batch, ReadRequest } from '../../../engine/source.ts';
import type { Parsed, Probe, SqlReader } from '../../../engine/translation/contract.ts';
import { type Expression, OWN_TABLE, type Query, refuse } from '../../../engine/translation/tree.ts';
import { type Dialect, nameSequence } from '../sql/dialect.ts';
import { type Token, depthChange, parenthesised, splitAtCommas, textOf, tokenize, unquoted } from '../sql/lexer.ts';
import { asCondition, derived, retyped } from './build.ts';
import { groupKey } from './comparing.ts';
import type { Grammar } from './grammar.ts';
import { loadParser, wordOf } from './parser.ts';
import { readExpression } from './read-expression.ts';
import { QueryReader } from './read-query.ts';
import { type Named, Scope, type Statement, tableColumns, typeOf, unknownColumn, valuesOf } from './scope.ts';
import { storedAs } from './storing.ts';
import { type RunProof, numbered } from './writer.ts';

/** `FROM … WHERE …` for the rows of a table that the snapshot gives for a request. */
export type RowsOf = (request: ReadRequest) => string;

/** What a source does for a translation, within its snapshot. */
export interface TranslatedSource {
  grammar: Grammar;
  dialect: Dialect;
  rowsOf: RowsOf;
  /** Beside a check that is marked `unenforced`. */
  isUnenforced?(check: Table['checks'][number]): boolean;
  /** The statement's time, as an instant. */
  nowSql: string;
  /** A query for a view's rows. Default: the view by its name. */
  viewRows?(views: DatabaseObject[], tables: TableRef[], deadline: number): string;
  /** The names of a view's columns, where its SQL does not give them all. */
  viewColumns?(view: TableRef): string[];
  run: RunProof;
}

const CLOCK: Column = { name: 'clock', type: { kind: 'instant', precision: 6 }, native: '', nullable: true };

/** The query of a `CREATE VIEW`, and the names that the statement lists for its columns. */
export function queryOfView(sql: string, { syntax }: Dialect): { query: string; names: string[] } {
  const tokens = tokenize(sql, syntax).filter(({ text }) => text !== ';');
  let depth = 0;
  const start = tokens.findIndex((token) => (depth += depthChange(token)) === 0 && wordOf(token) === 'AS');
  const [head, query] = [tokens.slice(0, start), textOf(tokens.slice(start + 1))];
  const words = head.map(wordOf);
  if (words.includes('CHECK_OPTION') || /\sWITH\s+(\w+\s+)?CHECK\s+OPTION$/i.test(query))
    refuse('it has WITH CHECK OPTION');
  const listed = words.includes('WITH')
    ? []
    : parenthesised(head).inside.filter(({ kind }) => kind === 'name' || kind === 'word');
  return { query, names: listed.map(unquoted) };
}

/** An index's part without the words that may end it. */
function indexPart(tokens: Token[]): { sql: string; descending: boolean } {
  const solid = tokens.flatMap((token, at) => (token.kind === 'space' ? [] : [{ word: wordOf(token), at }]));
  const ending = solid.findIndex(({ word }, at) => at > 0 && /^(ASC|DESC|NULLS|\w+_PATTERN_OPS)$/.test(word));
  const words = ending < 0 ? [] : solid.slice(ending);
  return { sql: textOf(tokens.slice(0, words[0]?.at)), descending: words.some(({ word }) => word === 'DESC') };
}

function probeSql(probe: Probe, source: TranslatedSource, deadline: number): string {
  const { dialect } = source;
  if ('views' in probe)
    return (
      source.viewRows?.(probe.views, probe.tables, deadline) ??
      `SELECT * FROM ${dialect.table(probe.views.at(-1) as TableRef)}`
    );
  const { table, conditions, columns, values, where, unless } = probe;
  const list = [...columns.map((name) => dialect.name(name)), ...values.map((sql) => `(${sql})`)].join(', ');
  if (!table) return `SELECT ${list}`;
  const tests = [...(where === undefined ? [] : [`(${where})`]), ...(unless === undefined ? [] : [`NOT (${unless})`])];
  const rows = `(SELECT ${nameSequence(dialect, columns)} ${source.rowsOf({ table, columns, conditions })}) AS ${dialect.name(table.name)}`;
  return `SELECT ${list} FROM ${rows}${tests.length > 0 ? ` WHERE ${tests.join(' AND ')}` : ''}`;
}

export async function openReader(source: TranslatedSource): Promise<SqlReader> {
  const { grammar, dialect } = source;
  const parse = await loadParser();
  const ownColumns = (table: Table): Named[] => valuesOf(OWN_TABLE, tableColumns(grammar, table));

  const expression = (sql: string, table: Table, columns = ownColumns(table)): Expression => {
    const respelt = grammar.respell(`SELECT (${sql})`);
    const [target, ...others] = parse(respelt).targetList ?? [];
    const relations = { find: (): never => refuse('it uses another table') };
    const statement: Statement = {
      grammar,
      operators: respelt.operators,
      relations,
      aliases: new Map([[OWN_TABLE, table]]),
    };
    const context = new QueryReader(statement).context(new Scope(grammar, [{ name: table.name, columns }], columns));
    return readExpression(
      target && 'ResTarget' in target && others.length === 0 ? target.ResTarget.val : undefined,
      context,
    );
  };
  const condition = (sql: string, table: Table): Parsed => ({ sql, tree: asCondition(expression(sql, table)) });
  const formula: SqlReader['formula'] = (column, table) => {
    const [, sql = column.generatedSql ?? '', kind] =
      /^(\([^]*\)) (STORED|VIRTUAL)$/.exec(column.generatedSql ?? '') ?? [];
    // PostgreSQL lets no formula use another generated column, so that one's formula takes its place.
    const columns = ownColumns(table).map(({ name, value }, at): Named => {
      const used = table.columns[at] as Column;
      if (used.generatedSql === undefined) return { name, value };
      return {
        name,
        get value(): Expression {
          return retyped(formula(used, table).stored, derived(value.type));
        },
      };
    });
    const stored = storedAs(expression(sql, table, columns), typeOf(grammar, column), grammar);
    return { stored, isVirtual: kind === 'VIRTUAL' || Boolean(column.virtual) };
  };

  return {
    column: (table, name) => ownColumns(table).find((column) => column.name === name)?.value ?? unknownColumn([name]),
    check: (check, table) =>
      check.unenforced || source.isUnenforced?.(check)
        ? refuse('the source does not enforce it')
        : condition(check.sql, table),
    formula,
    default(column, table) {
      const sql = column.defaultSql ?? refuse('it draws on a sequence');
      const value = expression(sql, table, []);
      return { sql, tree: grammar.result(value), stored: storedAs(value, typeOf(grammar, column), grammar) };
    },
    index({ sql = '' }, table) {
      const tokens = tokenize(sql, dialect.syntax);
      const { inside, end } = parenthesised(tokens);
      const kind = textOf(
        tokens.slice(
          0,
          tokens.findIndex(({ text }) => text === '('),
        ),
      );
      if (kind === 'UNIQUE') refuse('it keeps periods from overlapping');
      if (!/^(USING (btree|hash))?$/.test(kind)) refuse(`it is of the kind ${kind.replace(/^USING | USING.*/, '')}`);
      const rest = tokens.slice(end);
      const whereAt = rest.findIndex((token) => wordOf(token) === 'WHERE');
      if (/NULLS NOT DISTINCT/.test(textOf(whereAt < 0 ? rest : rest.slice(0, whereAt))))
        refuse('it has NULLS NOT DISTINCT');
      const parts = splitAtCommas(inside)
        .map(indexPart)
        .map((part) => {
          const tree = grammar.result(expression(part.sql, table));
          return { ...part, tree, key: groupKey(grammar, tree) };
        });
      return { parts, where: whereAt < 0 ? undefined : condition(textOf(rest.slice(whereAt + 1)), table) };
    },
    view(view, relations): Query {
      const definition = queryOfView(view.sql, dialect);
      const respelt = grammar.respell(definition.query);
      const statement: Statement = { grammar, operators: respelt.operators, relations, aliases: new Map() };
      const query = new QueryReader(statement).read(parse(respelt), true);
      const names = source.viewColumns?.(view) ?? definition.names;
      return { ...query, columns: query.columns.map((column, at) => ({ ...column, name: names[at] ?? column.name })) };
    },
    read(probe, { columns, deadline, withClock }): AsyncIterable<Batch> {
      const rows = numbered(probeSql(probe, source, deadline), columns, dialect);
      if (!withClock) return source.run(rows.columns, rows.sql, deadline, 'views' in probe ? undefined : probe.table);
      return source.run(
        [CLOCK, ...rows.columns],
        `SELECT ${source.nowSql} AS clock, timed.* FROM (${rows.sql}) AS timed`,
        deadline,
      );
    },
  };
}
