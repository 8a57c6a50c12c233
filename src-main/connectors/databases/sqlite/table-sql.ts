import type { ForeignKey, Table } from '../../../../src-shared/schema.ts';
import { type Token, parenthesised, splitAtCommas, textOf, tokenize, unquoted } from '../../kit/sql/lexer.ts';
import { syntax } from './dialect.ts';

/** What only a table's CREATE statement says, and no pragma. https://www.sqlite.org/lang_createtable.html */
export interface TableText {
  /** By position. */
  columns: { collationSql?: string; generated?: string }[];
  checks: Table['checks'];
  /** In the order of their declaration. */
  foreignKeys: Partial<Pick<ForeignKey, 'name' | 'deferrable'>>[];
  primaryKeyName?: string;
  isAutoincrement: boolean;
  optionsSql?: string;
  /** What no copy has. */
  omissions: { kind: string; name: string }[];
}

export const BUILT_IN_COLLATION = /^(binary|nocase|rtrim)$/i;

export const ON_CONFLICT = 'ON CONFLICT clauses';

const TABLE_CONSTRAINTS = ['CONSTRAINT', 'PRIMARY', 'UNIQUE', 'CHECK', 'FOREIGN'];

export function tokensOf(sql: string): Token[] {
  return tokenize(sql, syntax).map((token): Token => (token.kind === 'comment' ? { kind: 'space', text: ' ' } : token));
}

/** A definition's tokens without spaces, each part in parentheses being one. */
function outline(tokens: Token[]): Token[] {
  const parts: Token[] = [];
  for (let at = 0; at < tokens.length; at++) {
    const token = tokens[at] as Token;
    if (token.text === '(') {
      const { inside, end } = parenthesised(tokens, at);
      parts.push({ kind: 'symbol', text: textOf(inside) });
      at = end - 1;
    } else if (token.kind !== 'space') parts.push(token);
  }
  return parts;
}

export function readTableText(sql: string): TableText {
  const tokens = tokensOf(sql);
  const { inside, end } = parenthesised(tokens);
  const keywordOf = (token?: Token): string => (token?.kind === 'word' ? token.text.toUpperCase() : '');
  const text: TableText = {
    columns: [],
    checks: [],
    foreignKeys: [],
    omissions: [],
    isAutoincrement: inside.some((token) => keywordOf(token) === 'AUTOINCREMENT'),
    optionsSql: textOf(tokens.slice(end)) || undefined,
  };
  for (const parts of splitAtCommas(inside).map(outline)) {
    const column: TableText['columns'][number] = {};
    if (!TABLE_CONSTRAINTS.includes(keywordOf(parts[0]))) text.columns.push(column);
    let name: string | undefined;
    parts.forEach((part, at) => {
      const [keyword, next] = [keywordOf(part), parts[at + 1]];
      const key = text.foreignKeys.at(-1);
      if (!next) return;
      if (keyword === 'CONSTRAINT') name = unquoted(next);
      else if (keyword === 'CHECK') text.checks.push({ name, sql: next.text });
      else if (keyword === 'REFERENCES') text.foreignKeys.push({ name });
      else if (keyword === 'PRIMARY') text.primaryKeyName = name;
      else if (keyword === 'COLLATE' && BUILT_IN_COLLATION.test(unquoted(next))) column.collationSql = unquoted(next);
      else if (keyword === 'COLLATE')
        text.omissions.push({ kind: "Another program's collations", name: unquoted(next) });
      else if (keyword === 'ON' && keywordOf(next) === 'CONFLICT')
        text.omissions.push({ kind: ON_CONFLICT, name: keywordOf(parts[at + 2]) });
      else if (keyword === 'AS') column.generated = next.text;
      else if (key && keywordOf(next) === 'DEFERRED' && keywordOf(parts[at - 2]) !== 'NOT') key.deferrable = 'DEFERRED';
      if (['CHECK', 'REFERENCES', 'PRIMARY', 'UNIQUE', 'NULL'].includes(keyword)) name = undefined;
    });
  }
  return text;
}
