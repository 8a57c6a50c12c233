import type { TableRef } from '../../../../src-shared/schema.ts';
import { doubleQuoted } from '../../kit/sql/dialect.ts';
import { textOf, tokenize, unquoted } from '../../kit/sql/lexer.ts';
import type { LiveTrigger } from '../../kit/sql/triggers.ts';
import type { Catalog } from './catalog.ts';
import { syntax } from './dialect.ts';

/** A trigger is suspended by dropping it within the transaction. One that keeps a full-text or R-tree index in step stays. */
export function listTriggers(catalog: Catalog, table: TableRef): LiveTrigger[] {
  return catalog.partsOf(table.name.toLowerCase()).flatMap(({ kind, name, sql }) => {
    if (kind !== 'trigger' || !sql) return [];
    const tokens = tokenize(sql, syntax);
    const body = tokens.slice(tokens.findIndex(({ text }) => text.toUpperCase() === 'BEGIN'));
    const keepsIndex = body.some((token) => catalog.find(unquoted(token))?.kind === 'virtual');
    const suspension = { off: `DROP TRIGGER main.${doubleQuoted(name)}`, on: sql };
    return { table, name, body: textOf(body), suspension: keepsIndex ? undefined : suspension };
  });
}
