/** Full-text and R-tree tables that hold their own rows. Any other virtual table is an index or a view of something else. */
import type { Table } from '../../../../src-shared/schema.ts';
import { parenthesised, splitAtCommas, textOf, unquoted } from '../../kit/sql/lexer.ts';
import { tokensOf } from './table-sql.ts';

const MODULES = /^(fts[345]|rtree(_i32)?|geopoly)$/i;

/** The clause `USING module(…)` of such a table, from its CREATE statement or from the clause itself. */
export function moduleSql(sql: string): string | undefined {
  if (!/^(CREATE VIRTUAL|USING)\b/i.test(sql)) return undefined;
  const tokens = tokensOf(sql);
  const at = tokens.findIndex(({ kind, text }) => kind === 'word' && text.toUpperCase() === 'USING');
  const [name = ''] = tokens.slice(at + 1).flatMap((token) => (token.kind === 'space' ? [] : unquoted(token)));
  const { inside } = parenthesised(tokens, at);
  const isIndexOnly = splitAtCommas(inside).some((argument) => /^content\s*=/i.test(textOf(argument)));
  return MODULES.test(name) && !isIndexOnly ? `USING ${name.toLowerCase()}(${textOf(inside)})` : undefined;
}

export function isVirtual({ optionsSql = '' }: Pick<Table, 'optionsSql'>): boolean {
  return optionsSql.startsWith('USING ');
}

/** An R-tree's first column is its rowid. */
export function showsRowid({ optionsSql = '' }: Pick<Table, 'optionsSql'>): boolean {
  return optionsSql.startsWith('USING rtree');
}
