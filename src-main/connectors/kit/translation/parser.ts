/**
 * PostgreSQL's own parser reads all three vendors' SQL. What MySQL and SQLite write differently is respelt for it token
 * by token: names, strings, and operators that it lacks or ranks otherwise.
 */
import type { Node, SelectStmt } from 'libpg-query';
import { refuse } from '../../../engine/translation/tree.ts';
import { doubleQuoted, singleQuoted } from '../sql/dialect.ts';
import { type Syntax, type Token, depthChange, tokenize, unquoted } from '../sql/lexer.ts';

/** A token for the parser. An operator that it lacks is replaced by one of the same rank, and `means` the original. */
export interface Piece extends Token {
  means?: string;
}

export interface Respelt {
  sql: string;
  /** The operators that others stand in for, by their offset in bytes. */
  operators?: Map<number, string>;
  /** The parser would cut these names short, so it gets their position here instead. */
  longNames?: string[];
}

const LONGEST_NAME = 63;
const LONG_NAME_MARK = '\u0001';
const LONG_OPERATOR = /^(<=>|->>|->|<=|>=|<>|!=|==|\|\||&&|<<|>>)/;
const NUMBER = /^(\d+\.?\d*|\.\d+)(e[+-]?\d+)?/i;

/** The words that give a statement its structure. Any other word is a name. */
const KEYWORDS = new Set(
  `ALL AND AS ASC BETWEEN BY CASE CAST COLLATE CROSS CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP DESC DISTINCT ELSE END
  ESCAPE EXCEPT EXISTS FALSE FILTER FROM FULL GROUP HAVING IN INNER INTERSECT IS ISNULL JOIN LEFT LIKE LIMIT NATURAL NOT
  NOTNULL NULL OFFSET ON OR ORDER OUTER OVER PARTITION RECURSIVE RIGHT SELECT THEN TRUE UNION USING WHEN WHERE WITH`.split(
    /\s+/,
  ),
);
const ENDS_A_JOIN = /^(JOIN|WHERE|GROUP|HAVING|ORDER|LIMIT|UNION|EXCEPT|INTERSECT|,)$/;

export const keyword = (text: string, means?: string): Piece => ({ kind: 'symbol', text, means });
export const wordOf = (piece?: Piece): string => (piece?.kind === 'word' ? piece.text.toUpperCase() : '');

/** The tokens that matter, with whole numbers and operators, and with the bare contents of names and strings. */
export function piecesOf(sql: string, syntax: Syntax, contents: (token: Token) => string = unquoted): Piece[] {
  const tokens = tokenize(sql, syntax);
  const pieces: Piece[] = [];
  for (let at = 0; at < tokens.length; at++) {
    const token = tokens[at] as Token;
    if (token.kind === 'space' || token.kind === 'comment') continue;
    const ahead = tokens.slice(at, at + 6).reduce((all, { text }) => all + text, '');
    const whole = (NUMBER.exec(ahead) ?? LONG_OPERATOR.exec(ahead))?.[0];
    if (whole === undefined) {
      pieces.push({ kind: token.kind, text: contents(token) });
      continue;
    }
    let taken = token.text;
    while (taken.length < whole.length) taken += tokens[++at]?.text ?? '';
    if (taken !== whole || (/\d$/.test(whole) && tokens[at + 1]?.kind === 'word'))
      refuse('it has a number in a notation other than decimal');
    pieces.push(keyword(whole));
  }
  return pieces;
}

/** The position of the first piece after `from` that passes a test at the same depth, or of the end of that depth. */
export function findAtDepth(pieces: Piece[], from: number, test: (piece: Piece) => boolean): number {
  let [at, depth] = [from + 1, 0];
  for (; at < pieces.length; at++) {
    const piece = pieces[at] as Piece;
    if (depth === 0 && test(piece)) break;
    depth += piece.kind === 'symbol' ? depthChange(piece) : 0;
    if (depth < 0) break;
  }
  return at;
}

const spelling = (piece?: Piece): string => (piece?.kind === 'symbol' ? piece.text : wordOf(piece));

/** Both vendors take a JOIN without a condition, and `LIMIT offset, count`. */
function standardClauses(pieces: Piece[]): Piece[] {
  return pieces.flatMap((piece, at): Piece[] => {
    const [before, word] = [wordOf(pieces[at - 1]), wordOf(piece)];
    const isJoin = (each: number): boolean => wordOf(pieces[each]) === 'JOIN';
    if (word === 'LIMIT' && spelling(pieces[at + 2]) === ',') return [keyword('OFFSET')];
    if (spelling(piece) === ',' && wordOf(pieces[at - 2]) === 'LIMIT') return [keyword('LIMIT')];
    if (/^(INNER|CROSS)$/.test(word) && isJoin(at + 1)) return [];
    if (!isJoin(at) || /^(LEFT|RIGHT|FULL|OUTER|NATURAL)$/.test(before)) return [piece];
    const next = findAtDepth(
      pieces,
      at,
      (each) => ENDS_A_JOIN.test(spelling(each)) || /^(ON|USING)$/.test(wordOf(each)),
    );
    return /^(ON|USING)$/.test(wordOf(pieces[next])) ? [piece] : [keyword('CROSS'), piece];
  });
}

export function respelt(given: Piece[]): Respelt {
  const pieces = standardClauses(given);
  const [operators, longNames] = [new Map<number, string>(), [] as string[]];
  const name = (text: string): string =>
    doubleQuoted(Buffer.byteLength(text) > LONGEST_NAME ? `${LONG_NAME_MARK}${longNames.push(text) - 1}` : text);
  let offset = 0;
  const spelt = pieces.map((piece, at) => {
    const [word, isCalled] = [wordOf(piece), spelling(pieces[at + 1]) === '('];
    const isKeyword = KEYWORDS.has(word) && spelling(pieces[at - 1]) !== '.';
    const isFunction = isCalled && /^(LEFT|RIGHT|CURRENT_\w+)$/.test(word);
    const text =
      piece.kind === 'string'
        ? singleQuoted(piece.text)
        : piece.kind === 'symbol' || (isKeyword && !isFunction)
          ? piece.text
          : name(piece.text);
    if (piece.means !== undefined) operators.set(offset, piece.means);
    offset += Buffer.byteLength(text) + 1;
    return text;
  });
  return { sql: spelt.join(' '), operators, longNames };
}

export type Parse = (respelt: Respelt) => SelectStmt;

/** Loads the parser. It takes one SELECT. */
export async function loadParser(): Promise<Parse> {
  const { loadModule, parseSync } = await import('libpg-query');
  await loadModule();
  return ({ sql, longNames = [] }) => {
    if (sql.includes('\0') || sql.includes(`'${LONG_NAME_MARK}`)) refuse('it has a control character');
    let statements: (Node | undefined)[];
    try {
      statements = parseSync(sql).stmts?.map(({ stmt }) => stmt) ?? [];
    } catch (error) {
      const near = /at or near "+([^"]+)/.exec((error as Error).message)?.[1];
      return refuse(`its syntax${near ? ` near ${near}` : ''} has no translation`);
    }
    const [statement] = statements;
    if (statements.length !== 1 || !statement || !('SelectStmt' in statement)) return refuse('it is not one query');
    if (longNames.length === 0) return statement.SelectStmt;
    return JSON.parse(JSON.stringify(statement.SelectStmt), (_, value: unknown) =>
      typeof value === 'string' && value.startsWith(LONG_NAME_MARK) ? longNames[Number(value.slice(1))] : value,
    ) as SelectStmt;
  };
}

/** The names in a list of nodes, such as the parts of a qualified name. A star is undefined. */
export function namesIn(nodes: Node[] = []): (string | undefined)[] {
  return nodes.map((node) => ('String' in node ? (node.String.sval ?? '') : undefined));
}

/** Refuses a node with any field but the known ones, since that would change its meaning. */
export function onlyKnown(node: object, ...known: string[]): void {
  const unknown = Object.keys(node).find(
    (field) => !known.includes(field) && !/location$|list_(start|end)$/.test(field),
  );
  if (unknown !== undefined) refuse(`it has a clause (${unknown}) that has no translation`);
}
