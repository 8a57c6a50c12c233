/**
 * Finds and changes the names in SQL that the catalog has spelt. With only pg_catalog on the search path, the catalog
 * gives every name that is not built in with its schema.
 */
import type { Table, TableRef } from '../../../../src-shared/schema.ts';
import { doubleQuoted } from '../../kit/sql/dialect.ts';
import { type Token, tokenize, unquoted } from '../../kit/sql/lexer.ts';
import { syntax, textLiteral } from './dialect.ts';
import { catalogSpelling } from './keywords.ts';

export type QualifiedName = Required<TableRef>;

/** Gives the name to use instead, or undefined to leave it. */
export type Renamer = (name: QualifiedName, isCall: boolean) => QualifiedName | undefined;

export function qualifiedSql({ schema, name }: QualifiedName): string {
  return `${doubleQuoted(schema)}.${doubleQuoted(name)}`;
}

const OPERATOR = /^[-+*/<>=~!@#%^&|`?]+/;

function isName(token: Token | undefined): token is Token {
  return token?.kind === 'name' || (token?.kind === 'word' && !/^\d/.test(token.text));
}

/** Changes each `schema.name`, also in a constant such as `'public.counter'::regclass`. */
export function respell(sql: string, rename: Renamer): string {
  if (!sql.includes('.')) return sql;
  const tokens = tokenize(sql, syntax);
  const texts = tokens.map(({ text }) => text);
  for (const [at, token] of tokens.entries()) {
    const [next, last] = [tokens[at + 1], tokens[at + 2]];
    if (token.text.startsWith("'") && next?.text === '::' && /^reg[a-z]+$/.test(last?.text ?? ''))
      texts[at] = textLiteral(respell(unquoted(token), rename));
    if (!isName(token) || next?.text !== '.' || !last || tokens[at - 1]?.text === '.') continue;
    const signs = last.kind === 'symbol' ? OPERATOR.exec(texts.slice(at + 2, at + 65).join(''))?.[0] : undefined;
    const old = { schema: unquoted(token), name: signs ?? unquoted(last) };
    const { schema, name } = rename(old, tokens[at + 3]?.text === '(') ?? old;
    if (schema !== old.schema) texts[at] = catalogSpelling(schema);
    if (name !== old.name) texts[at + 2] = catalogSpelling(name);
  }
  return texts.join('');
}

export function namesIn(sql: string): (QualifiedName & { isCall: boolean })[] {
  const names: (QualifiedName & { isCall: boolean })[] = [];
  respell(sql, (name, isCall) => void names.push({ ...name, isCall }));
  return names;
}

/** A table with each piece of its SQL, and of its partitions', changed. */
export function mapTableSql<Some extends Table>(table: Some, change: (sql: string) => string): Some {
  const optional = (sql?: string): string | undefined => (sql === undefined ? undefined : change(sql));
  const key = <Key extends { sql?: string }>(each: Key): Key => ({ ...each, sql: optional(each.sql) });
  const { layout } = table;
  return {
    ...table,
    columns: table.columns.map((column) => ({
      ...column,
      native: change(column.native),
      collationSql: optional(column.collationSql),
      defaultSql: optional(column.defaultSql),
      generatedSql: optional(column.generatedSql),
    })),
    primaryKey: table.primaryKey && key(table.primaryKey),
    indexes: table.indexes.map(key),
    checks: table.checks.map(key),
    layout: layout && {
      ...layout,
      partitionKeySql: optional(layout.partitionKeySql),
      partitions: layout.partitions?.map((partition) => mapTableSql(partition, change)),
    },
  };
}

/** A table whose types, sequences and routines are in other schemas. */
export function withMovedObjects(table: Table, schemaOf: (object: QualifiedName) => string): Table {
  const move = (sql: string): string => respell(sql, (name) => ({ ...name, schema: schemaOf(name) }));
  const needs = table.needs?.map((need) =>
    need.kind === 'extension' ? need : { ...need, schema: schemaOf(need), sql: move(need.sql) },
  );
  return { ...mapTableSql(table, move), needs };
}
