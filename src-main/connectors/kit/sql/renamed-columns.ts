/** Puts new names of columns into a table's own SQL: its formulas, defaults, indexes and checks. */
import type { Table } from '../../../../src-shared/schema.ts';
import type { Dialect } from './dialect.ts';
import { type Token, tokenize, unquoted } from './lexer.ts';

type Quoting = Pick<Dialect, 'name' | 'syntax'>;

/** Whether the name between two tokens can be a column's, rather than a type's, a collation's or a function's. */
function standsForColumn(token: Token, [qualifier, before, after]: (Token | undefined)[], table: string): boolean {
  if (after?.text === '.' || (token.kind === 'word' && after?.text === '(')) return false;
  if (before?.text === '.') return qualifier !== undefined && unquoted(qualifier).toLowerCase() === table.toLowerCase();
  return !/^(::|collate)$/i.test(before?.text ?? '');
}

/** `renamed` has the new names by the old ones. */
export function withRenamedColumns(
  table: Table,
  renamed: Map<string, string>,
  quoting: Quoting,
  isCaseSensitive: boolean,
): Table {
  const fold = (name: string): string => (isCaseSensitive ? name : name.toLowerCase());
  const names = new Map([...renamed].flatMap(([old, name]) => (fold(old) === fold(name) ? [] : [[fold(old), name]])));
  const change = (sql: string): string => {
    const tokens = tokenize(sql, quoting.syntax);
    const words = tokens.filter(({ kind }) => kind !== 'space' && kind !== 'comment');
    words.forEach((token, at) => {
      // Where letter case counts, a bare word with capitals is a keyword.
      const isName = token.kind === 'name' || (token.kind === 'word' && fold(token.text) === token.text.toLowerCase());
      const name = isName ? names.get(fold(unquoted(token))) : undefined;
      if (name !== undefined && standsForColumn(token, [words[at - 2], words[at - 1], words[at + 1]], table.name))
        token.text = quoting.name(name);
    });
    return tokens.map(({ text }) => text).join('');
  };
  const optional = (sql?: string): string | undefined => sql && change(sql);
  const part = <Part extends { sql?: string }>(each: Part): Part => ({ ...each, sql: optional(each.sql) });
  if (names.size === 0) return table;
  return {
    ...table,
    columns: table.columns.map((column) => ({
      ...column,
      defaultSql: column.default?.kind === 'expression' ? optional(column.defaultSql) : column.defaultSql,
      generatedSql: optional(column.generatedSql),
    })),
    primaryKey: table.primaryKey && part(table.primaryKey),
    indexes: table.indexes.map(part),
    checks: table.checks.map(part),
  };
}
