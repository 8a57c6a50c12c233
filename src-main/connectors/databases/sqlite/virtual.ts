/** Full-text and R-tree tables that hold their own rows. Any other virtual table is an index or a view of something else. */
import type { Table } from '../../../../src-shared/schema.ts';
import { type Token, parenthesised, splitAtCommas, textOf, unquoted } from '../../kit/sql/lexer.ts';
import { solid } from '../../kit/sql/uses.ts';
import { tokensOf } from './table-sql.ts';

const MODULES = /^(fts[345]|rtree(_i32)?|geopoly)$/i;

/** A virtual table's module and arguments, from its CREATE statement or from the clause `USING module(…)`. */
function readModule(sql: string): { name: string; inside: Token[]; content?: string } | undefined {
  if (!/^(CREATE VIRTUAL|USING)\b/i.test(sql)) return undefined;
  const tokens = tokensOf(sql);
  const at = tokens.findIndex(({ kind, text }) => kind === 'word' && text.toUpperCase() === 'USING');
  const [name = ''] = tokens.slice(at + 1).flatMap((token) => (token.kind === 'space' ? [] : unquoted(token)));
  const { inside } = parenthesised(tokens, at);
  const option = splitAtCommas(inside).find((argument) => /^content\s*=/i.test(textOf(argument)));
  const value = option && solid(option)[2];
  return { name, inside, content: option && (value ? unquoted(value) : '') };
}

/** The clause `USING module(…)` of such a table. */
export function moduleSql(sql: string): string | undefined {
  const { name = '', inside = [], content } = readModule(sql) ?? {};
  return MODULES.test(name) && content === undefined ? `USING ${name.toLowerCase()}(${textOf(inside)})` : undefined;
}

/** For a full-text table that is only an index: the table whose rows it indexes, or empty if it is contentless. */
export function contentOf(sql: string): string | undefined {
  const { name = '', content } = readModule(sql) ?? {};
  return MODULES.test(name) ? content : undefined;
}

export function isVirtual({ optionsSql = '' }: Pick<Table, 'optionsSql'>): boolean {
  return optionsSql.startsWith('USING ');
}

/** An R-tree's first column is its rowid. */
export function showsRowid({ optionsSql = '' }: Pick<Table, 'optionsSql'>): boolean {
  return optionsSql.startsWith('USING rtree');
}
