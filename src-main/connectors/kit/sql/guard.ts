import { DataPortalError } from '../../../../src-shared/errors.ts';
import { shortened } from '../../../../src-shared/wording.ts';
import { valueOf } from '../../../engine/parameters.ts';
import type { BoundValue } from '../../../engine/source.ts';
import { type Syntax, type Token, depthChange, textOf, tokenize, unquoted } from './lexer.ts';

/**
 * Tokens that cannot break out of the parentheses or the statement that they are put in. Comments become spaces,
 * since some vendors run what is inside them.
 */
function contained(sql: string, syntax: Syntax, what: string): Token[] {
  const tokens = tokenize(sql, syntax).map((token): Token =>
    token.kind === 'comment' ? { kind: 'space', text: ' ' } : token,
  );
  while (tokens.at(-1)?.kind === 'space' || tokens.at(-1)?.text === ';') tokens.pop();
  if (sql.includes('\0') || tokens.some(({ text }) => text === ';')) {
    throw new DataPortalError('usage', `${what} must be one statement.`);
  }
  let depth = 0;
  if (tokens.some((token) => (depth += depthChange(token)) < 0) || depth > 0) {
    throw new DataPortalError('usage', `${what} has unbalanced parentheses.`);
  }
  return tokens;
}

/** Checks a piece of DDL that came from a user or a source, such as a type or a default. */
export function fragment(sql: string, syntax: Syntax): string {
  if (/^[\w ]*(\([\d, ]*\)[\w ]*)?$/.test(sql)) return sql;
  const what = `The SQL "${shortened(sql, 80)}"`;
  const tokens = contained(sql, syntax, what);
  let depth = 0;
  if (tokens.some((token) => (depth += depthChange(token)) === 0 && token.text === ',')) {
    throw new DataPortalError('usage', `${what} must be one clause.`);
  }
  return textOf(tokens);
}

/** SQL with its parameters taken out: `pieces` has one item more than `values`, which go between them. */
export interface Template {
  pieces: string[];
  values: BoundValue[];
}

const OR_ELSE = ['COALESCE', '(', 'NULLIF', '(', undefined, ',', "''", ')', ',', undefined, ')'];

/** The parameter that starts at a position among the tokens that are not spaces, and how many of them it takes. */
function parameterAt(
  tokens: Token[],
  at: number,
  values?: Record<string, BoundValue>,
): [BoundValue, number] | undefined {
  const instance = (token?: Token): string | undefined => /^'Instance\((\w+)\)'$/i.exec(token?.text ?? '')?.[1];
  const [name, inner, fallback] = [instance(tokens[at]), instance(tokens[at + 4]), tokens[at + 9]];
  if (name !== undefined) return [{ type: 'text', value: valueOf(name, values).value }, 1];

  // Left to the server, this idiom would have the type text, which PostgreSQL does not compare with a date.
  const isIdiom = OR_ELSE.every(
    (text, offset) => text === undefined || tokens[at + offset]?.text.toUpperCase() === text,
  );
  if (isIdiom && inner !== undefined && fallback && /^'[^\\]*'$/.test(fallback.text)) {
    return [{ type: 'text', value: valueOf(inner, values).value || unquoted(fallback) }, OR_ELSE.length];
  }
  const word = tokens[at + 1];
  if (tokens[at]?.text !== ':' || word?.kind !== 'word' || /^\d/.test(word.text)) return undefined;
  // An array slice, as in a[1:n], looks like a parameter.
  const isSlice = tokens[at + 2]?.text === ']' && !Object.hasOwn(values ?? {}, word.text.toLowerCase());
  return isSlice ? undefined : [valueOf(word.text, values), 2];
}

/** Checks a user's query or filter, and finds the parameters in it. Their values never become SQL. */
export function template(
  sql: string,
  syntax: Syntax,
  what: 'query' | 'filter',
  values?: Record<string, BoundValue>,
): Template {
  const tokens = contained(sql, syntax, `The ${what}`);
  const positions = tokens.flatMap(({ kind }, at) => (kind === 'space' ? [] : [at]));
  const solid = tokens.filter(({ kind }) => kind !== 'space');
  if (what === 'query' && !/^(select|with|values|table|\()$/i.test(solid[0]?.text ?? '')) {
    throw new DataPortalError('usage', 'The query must be one SELECT statement, since a source is only read.');
  }
  const result: Template = { pieces: [], values: [] };
  let start = 0;
  for (let at = 0; at < solid.length; at++) {
    const [value, length] = parameterAt(solid, at, values) ?? [];
    if (!value || !length) continue;
    result.pieces.push(textOf(tokens.slice(start, positions[at])));
    result.values.push(value);
    at += length - 1;
    start = (positions[at] ?? 0) + 1;
  }
  result.pieces.push(textOf(tokens.slice(start)));
  return result;
}

/** Joins a template with a placeholder for each value. */
export function filled({ pieces, values }: Template, placeholder: (value: BoundValue, at: number) => string): string {
  return values.reduce((sql, value, at) => `${sql} ${placeholder(value, at)} ${pieces[at + 1]}`, pieces[0] ?? '');
}
