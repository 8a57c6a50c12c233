/** SHOW CREATE TABLE has what information_schema hides from a login that may only read. */
import type { ForeignKey, Table } from '../../../../src-shared/schema.ts';
import { type Token, parenthesised, splitAtCommas, textOf, tokenize, unquoted } from '../../kit/sql/lexer.ts';
import { unlessKind } from '../../kit/unless-kind.ts';
import { quoted, syntax } from './dialect.ts';
import type { MySession } from './session.ts';

/** Empty for a login that has privileges only on some columns. */
export async function definitionOf(session: MySession, table: string): Promise<string> {
  const rows = await unlessKind(
    session.rows<Record<string, string>>(`SHOW CREATE TABLE ${quoted(table)}`),
    'privilege',
  );
  return rows?.[0]?.['Create Table'] ?? '';
}

/** The table's columns and constraints, each with its name and its unquoted words. */
function partsOf(definition: string): { name: string; words: string; tokens: Token[] }[] {
  return splitAtCommas(parenthesised(tokenize(definition, syntax)).inside).map((tokens) => ({
    name: tokens.filter(({ kind }) => kind === 'name').map(unquoted)[0] ?? '',
    words: tokens.flatMap(({ kind, text }) => (kind === 'word' ? text : [])).join(' '),
    tokens,
  }));
}

export type KeyActions = Pick<ForeignKey, 'onDelete' | 'onUpdate'>;

/** The actions of a foreign key. The server leaves out those that are its default, which is RESTRICT in effect. */
export function actionsIn(definition: string, key: string): KeyActions {
  const { words = '' } =
    partsOf(definition).find((part) => part.name === key && part.words.startsWith('CONSTRAINT FOREIGN KEY')) ?? {};
  const action = (event: string): KeyActions['onDelete'] =>
    (['CASCADE', 'SET NULL', 'SET DEFAULT', 'NO ACTION'] as const).find((each) =>
      words.includes(`ON ${event} ${each}`),
    ) ?? 'RESTRICT';
  return { onDelete: action('DELETE'), onUpdate: action('UPDATE') };
}

/** A check that is declared with a column has that column's name. */
export function checksIn(definition: string): Table['checks'] {
  return partsOf(definition).flatMap(({ name, tokens }) => {
    const at = tokens.findIndex(({ kind, text }) => kind === 'word' && text === 'CHECK');
    if (at < 0) return [];
    const { inside, end } = parenthesised(tokens, at);
    return { name, sql: textOf(inside), unvalidated: textOf(tokens.slice(end)).includes('NOT ENFORCED') };
  });
}
