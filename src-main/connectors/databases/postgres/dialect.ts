import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Column } from '../../../../src-shared/schema.ts';
import { type Dialect, doubleQuoted, isNumeral, singleQuoted } from '../../kit/sql/dialect.ts';
import type { Syntax } from '../../kit/sql/lexer.ts';

/** https://www.postgresql.org/docs/current/sql-syntax-lexical.html */
export const syntax: Syntax = {
  strings: [
    // An escape string goes on, with the same rules, in a further one on the next line.
    /[Ee]'(?:[^'\\]|\\[^]|''|'(?:[ \t\f]|--[^\r\n]*(?=[\r\n]))*[\r\n](?:\s|--[^\r\n]*[\r\n])*')*'/,
    /(\$(?:[A-Za-z_\u0080-\uffff][\w\u0080-\uffff]*)?\$)[^]*?\1/,
  ],
  nestedComments: true,
};

export const DEFAULT_SCHEMA = 'public';

/** With this the server spells every name in full. */
export const CATALOG_PATH = 'SET LOCAL search_path = pg_catalog';
/** Triggers and other routines of the database may count on this. */
export const USERS_PATH = 'SET LOCAL search_path TO DEFAULT';

/** Statements that may run the users' routines, within a transaction that otherwise has the catalog's path. */
export function asUser(...sql: (string | undefined)[]): string[] {
  return [USERS_PATH, ...sql.flatMap((each) => each ?? []), CATALOG_PATH];
}

export const NAME_LIMIT = { length: 63, unit: 'bytes' } as const;

export function textLiteral(text: string): string {
  if (text.includes('\0')) throw new DataPortalError('usage', 'PostgreSQL takes no NUL character in text.');
  return singleQuoted(text);
}

export function dialectIn(defaultSchema: string): Dialect {
  return {
    syntax,
    name: doubleQuoted,
    table: ({ schema = defaultSchema, name }) => `${doubleQuoted(schema)}.${doubleQuoted(name)}`,
    literal: (value, type) => (type.kind !== 'float' && isNumeral(value, type) ? value : textLiteral(value)),
    rowHash: (columns) => `pg_catalog.hashtext(pg_catalog.concat_ws(',', ${columns.join(', ')}) COLLATE "C")`,
    compare: ({ name, native }, operator, value) =>
      native === 'money' ? `${doubleQuoted(name)}::numeric ${operator} ${textLiteral(value)}` : undefined,
  };
}

/** A table's rows without those of the tables that inherit from it. A partition's rows count as its parent's. */
export function ownRows(table: string, kind: string | undefined): string {
  return kind === 'r' ? `ONLY ${table}` : table;
}

function selected({ name, type, largeObject }: Column): string {
  if (largeObject) return `pg_catalog.lo_get(${doubleQuoted(name)})`;
  return `${doubleQuoted(name)}${type.kind === 'decimal' ? '::numeric' : ''}`;
}

/** Selects columns in the canonical spelling, which is PostgreSQL's own for all but money. Other casts cost nothing. */
export function selectList(columns: Column[]): string {
  return columns.map(selected).join(', ');
}
