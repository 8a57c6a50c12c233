import type { TableRef } from '../../../../src-shared/schema.ts';
import { doubleQuoted } from '../../kit/sql/dialect.ts';
import { type Token, textOf, unquoted } from '../../kit/sql/lexer.ts';
import type { LiveTrigger } from '../../kit/sql/triggers.ts';
import { keywordOf, solid } from '../../kit/sql/uses.ts';
import type { Catalog } from './catalog.ts';
import { tokensOf } from './table-sql.ts';

function bodyOf(sql: string): Token[] {
  const tokens = tokensOf(sql);
  return tokens.slice(tokens.findIndex((token) => keywordOf(token) === 'BEGIN'));
}

/** Whether a trigger does nothing but write to virtual tables that are only indexes. */
export function keepsIndexOnly(catalog: Catalog, sql: string): boolean {
  const body = solid(bodyOf(sql));
  const words = body.map(keywordOf);
  const targets = body.filter((_, at) => {
    const before = words.slice(Math.max(at - 3, 0), at + 1).join(' ');
    return /(INTO|DELETE FROM|UPDATE OR \w+) \S*$|UPDATE (?!OR$)\S*$/.test(before);
  });
  const isIndex = (token: Token): boolean => catalog.find(unquoted(token))?.kind === 'virtual';
  return targets.length > 0 && targets.every(isIndex) && !words.includes('RAISE');
}

/**
 * A trigger is suspended by dropping it within the transaction. One that keeps a full-text or R-tree index in step
 * stays. If it was `copied` and does more than that, it is suspended all the same, and the index is built again.
 */
export function listTriggers(catalog: Catalog, table: TableRef, copied: Set<string>): LiveTrigger[] {
  return catalog.partsOf(table.name.toLowerCase()).flatMap(({ kind, name, sql }) => {
    if (kind !== 'trigger' || !sql) return [];
    const [body, isCopied] = [bodyOf(sql), copied.has(name)];
    const indexes = body
      .flatMap((token) => catalog.find(unquoted(token)) ?? [])
      .filter((row) => row.kind === 'virtual');
    const stays = isCopied ? keepsIndexOnly(catalog, sql) : indexes.length > 0;
    if (isCopied && stays) return [];
    const suspension = { off: `DROP TRIGGER main.${doubleQuoted(name)}`, on: sql };
    return { table, name, body: textOf(body), isCopied, suspension: stays ? undefined : suspension };
  });
}
