import { DataPortalError } from '../../../../src-shared/errors.ts';

/** Where a vendor's SQL differs from the standard's in what counts as a string, a name or a comment. */
export interface Syntax {
  /** Patterns for further kinds of string, tried before the standard `'…'`. */
  strings?: RegExp[];
  /** Patterns for further kinds of quoted name, beside `"…"`. */
  names?: RegExp[];
  /** Replaces the standard `-- …`. */
  lineComment?: RegExp;
  nestedComments?: boolean;
}

export interface Token {
  kind: 'space' | 'comment' | 'string' | 'name' | 'word' | 'symbol';
  text: string;
}

export const BACKTICK_NAME = /`[^`]*(?:``[^`]*)*`/;
export const BRACKET_NAME = /\[[^\]]*\]/;

const rulesBySyntax = new WeakMap<Syntax, [Token['kind'], RegExp][]>();

function rulesOf(syntax: Syntax): [Token['kind'], RegExp][] {
  const each = (kind: Token['kind'], ...patterns: RegExp[]): [Token['kind'], RegExp][] =>
    patterns.map(({ source }) => [kind, new RegExp(source, 'y')]);
  const rules = rulesBySyntax.get(syntax) ?? [
    ...each('space', /[ \t\r\n\f]+/),
    ...each('comment', syntax.lineComment ?? /--[^\r\n]*/),
    ...each('string', ...(syntax.strings ?? []), /'[^']*(?:''[^']*)*'/),
    ...each('name', ...(syntax.names ?? []), /"[^"]*(?:""[^"]*)*"/),
    ...each('word', /[A-Za-z_\u0080-\uffff][\w$\u0080-\uffff]*|\d+/),
    ...each('symbol', /::|[^'"`]/),
  ];
  rulesBySyntax.set(syntax, rules);
  return rules;
}

function commentEnd(sql: string, start: number, nested?: boolean): number {
  const marks = nested ? /\/\*|\*\//g : /\*\//g;
  marks.lastIndex = start + 2;
  for (let depth = 1, mark = marks.exec(sql); mark; mark = marks.exec(sql)) {
    depth += mark[0] === '/*' ? 1 : -1;
    if (depth === 0) return marks.lastIndex;
  }
  return sql.length;
}

/** The tokens' texts add up to the SQL. */
export function tokenize(sql: string, syntax: Syntax): Token[] {
  const tokens: Token[] = [];
  const next = (at: number): Token => {
    if (sql.startsWith('/*', at))
      return { kind: 'comment', text: sql.slice(at, commentEnd(sql, at, syntax.nestedComments)) };
    for (const [kind, pattern] of rulesOf(syntax)) {
      pattern.lastIndex = at;
      const text = pattern.exec(sql)?.[0];
      if (text) return { kind, text };
    }
    throw new DataPortalError('usage', `The SQL opens a quote (${sql.charAt(at)}) that it never closes.`);
  };
  for (let at = 0; at < sql.length; at += tokens.at(-1)?.text.length ?? 0) tokens.push(next(at));
  return tokens;
}

/** What a string or a quoted name stands for, where a quote inside it is doubled. Other tokens stand for themselves. */
export function unquoted({ kind, text }: Token): string {
  if (kind !== 'string' && kind !== 'name') return text;
  const quote = text.slice(-1);
  return text.slice(1, -1).replaceAll(quote + quote, quote);
}

export function textOf(tokens: Token[]): string {
  return tokens
    .map(({ text }) => text)
    .join('')
    .trim();
}

/** Splits tokens at the commas outside parentheses. */
export function splitAtCommas(tokens: Token[]): Token[][] {
  const parts: Token[][] = [[]];
  let depth = 0;
  for (const token of tokens) {
    depth += depthChange(token);
    if (depth === 0 && token.text === ',') parts.push([]);
    else parts.at(-1)?.push(token);
  }
  return parts;
}

export function depthChange({ text }: Token): number {
  return text === '(' ? 1 : text === ')' ? -1 : 0;
}

/** The tokens inside the first parentheses at or after a position, and the position past them. */
export function parenthesised(tokens: Token[], from = 0): { inside: Token[]; end: number } {
  let start = from;
  while (start < tokens.length && tokens[start]?.text !== '(') start++;
  let end = start;
  for (let depth = 0; end < tokens.length && (end === start || depth > 0); end++)
    depth += depthChange(tokens[end] as Token);
  return { inside: tokens.slice(start + 1, end - 1), end };
}
