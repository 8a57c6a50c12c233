import { tokenize } from '../../kit/sql/lexer.ts';
import { syntax } from './dialect.ts';

const LIST_END = '::character varying])::text[]';

/**
 * SQL from the catalog, in a form that the catalog will spell the same way again. It spells `x IN ('a')` on a varchar
 * with one cast around the whole list, and given that, the server would move the cast to each item.
 */
export function restorable(sql: string): string {
  if (!sql.includes(LIST_END)) return sql;
  const tokens = tokenize(sql, syntax);
  const length = tokenize(LIST_END, syntax).length;
  const endsList = (at: number): boolean =>
    tokens
      .slice(at, at + length)
      .map(({ text }) => text)
      .join('') === LIST_END;
  return tokens.map(({ text }, at) => (text === ']' && endsList(at - 4) ? ']::character varying[]' : text)).join('');
}
