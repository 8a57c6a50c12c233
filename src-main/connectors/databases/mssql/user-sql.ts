import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { BoundValue } from '../../../engine/source.ts';
import { parseDigits } from '../../../engine/values/numbers.ts';
import { type Token, depthChange, parenthesised, textOf, tokenize } from '../../kit/sql/lexer.ts';
import { syntax } from './dialect.ts';
import type { Parameters } from './session.ts';
import { MOST_DIGITS } from './types.ts';

/** A subquery can only read, but for these, which hand any statement to a server or open its files. */
const FOREIGN = /^open(rowset|query|datasource)$/i;

export function refuseForeign(sql: string): void {
  const word = tokenize(sql, syntax).find(({ kind, text }) => kind === 'word' && FOREIGN.test(text))?.text;
  if (word === undefined) return;
  const advice = 'Put it in a view, and read that';
  throw new DataPortalError('usage', `${word.toUpperCase()} is refused, since a source is only read. ${advice}.`);
}

export function placeholder({ type, value }: BoundValue, at: number): string {
  if (type === 'text') return `@p${at}`;
  if (type === 'date') return `CAST(@p${at} AS datetime2)`;
  const { whole = '', fraction = '' } = parseDigits(value) ?? {};
  const digits = whole.length + fraction.length;
  if (digits > MOST_DIGITS || /e/i.test(value)) return `CAST(@p${at} AS float)`;
  return `CAST(@p${at} AS ${fraction || digits > 18 ? `decimal(${digits},${fraction.length})` : 'bigint'})`;
}

export function parametersOf(values: BoundValue[]): Parameters {
  return Object.fromEntries(values.map(({ type, value }, at) => [`p${at}`, type === 'text' ? value : value || null]));
}

/** The position past `WITH a AS (…), b (x) AS (…)`. Nothing but that shape gets outside the subquery. */
function withEnd(tokens: Token[]): number {
  let at = 0;
  const next = (): Token | undefined => {
    while (tokens[at]?.kind === 'space') at++;
    return tokens[at];
  };
  const takes = (text: string): boolean => next()?.text.toUpperCase() === text && ++at > 0;
  const takesParentheses = (): boolean => next()?.text === '(' && (at = parenthesised(tokens, at).end) > 0;
  if (!takes('WITH')) return 0;
  do {
    const isNamed = ['word', 'name'].includes(next()?.kind ?? '') && ++at > 0;
    takesParentheses();
    if (!isNamed || !takes('AS') || !takesParentheses())
      throw new DataPortalError(
        'usage',
        'The query must be one SELECT statement. Write each part of WITH as name AS (…).',
      );
  } while (takes(','));
  return at;
}

/** A user's query as a subquery, in which T-SQL allows no WITH, and ORDER BY only with TOP or OFFSET. */
export function asSubquery(sql: string): { prefix: string; from: string } {
  const tokens = tokenize(sql, syntax);
  const end = withEnd(tokens);
  let depth = 0;
  const outer = tokens
    .slice(end)
    .flatMap((token) => ((depth += depthChange(token)) === 0 ? token.text.toUpperCase() : []));
  const needsOffset = outer.includes('ORDER') && !outer.includes('TOP') && !outer.includes('OFFSET');
  return {
    prefix: end > 0 ? `${textOf(tokens.slice(0, end))} ` : '',
    from: `(${textOf(tokens.slice(end))}${needsOffset ? ' OFFSET 0 ROWS' : ''}) AS query`,
  };
}
