/** Puts what MySQL's and MariaDB's catalogs print into words that the parser takes. */
import { refuse } from '../../../../engine/translation/tree.ts';
import { unquoted } from '../../../kit/sql/lexer.ts';
import {
  type Piece,
  type Respelt,
  findAtDepth,
  keyword,
  piecesOf,
  respelt,
  wordOf,
} from '../../../kit/translation/parser.ts';
import { syntax, unescaped } from '../dialect.ts';

const STAND_INS: Record<string, string> = { DIV: '/', MOD: '%', '<=>': '=', REGEXP: 'LIKE', RLIKE: 'LIKE', '!': '+' };
const UNIT = /^(MICROSECOND|SECOND|MINUTE|HOUR|DAY|WEEK|MONTH|QUARTER|YEAR)(_\w+)?$/;
const CHARACTER_SET = /^_?(utf8(mb[34])?|latin1|ascii)$/i;

const string = (text: string): Piece => ({ kind: 'string', text });
const isSign = (piece: Piece | undefined, sign: string): boolean => piece?.kind === 'symbol' && piece.text === sign;

/** Rewrites, in place, the construct that starts at a position. */
function rewrite(pieces: Piece[], at: number): void {
  const [piece, next] = [pieces[at] as Piece, pieces[at + 1]];
  const [word, isCalled] = [wordOf(piece), isSign(next, '(')];
  const within = (test: (each: Piece) => boolean): number => findAtDepth(pieces, at + 1, test);
  const standIn = STAND_INS[piece.kind === 'symbol' ? piece.text : word];

  if (standIn) pieces[at] = keyword(standIn, piece.text.toLowerCase());
  else if (word === 'STRAIGHT_JOIN') pieces[at] = { kind: 'word', text: 'JOIN' };
  else if (word === 'INTERVAL') {
    const end = findAtDepth(
      pieces,
      at,
      (each) => UNIT.test(wordOf(each)) && !isSign(pieces[pieces.indexOf(each) + 1], '('),
    );
    pieces.splice(end, 1, keyword(','), string(wordOf(pieces[end]).toLowerCase()), keyword(')'));
    pieces.splice(at + 1, 0, keyword('('));
  } else if (word === 'GROUP_CONCAT' && isCalled) {
    const end = within((each) => wordOf(each) === 'SEPARATOR');
    const [, separator = string(',')] = wordOf(pieces[end]) === 'SEPARATOR' ? pieces.splice(end, 2) : [];
    pieces.splice(at + (wordOf(pieces[at + 2]) === 'DISTINCT' ? 3 : 2), 0, separator, keyword(','));
  } else if ((word === 'TIMESTAMPDIFF' || word === 'EXTRACT') && isCalled) {
    pieces.splice(at + 2, 2, string(wordOf(pieces[at + 2]).toLowerCase()), keyword(','));
  } else if (word === 'TRIM' && isCalled) {
    pieces[at] = keyword('TRIM');
    if (/^(BOTH|LEADING|TRAILING)$/.test(wordOf(pieces[at + 2]))) pieces[at + 2] = keyword(wordOf(pieces[at + 2]));
  } else if (word === 'CONVERT' && isCalled) {
    const end = within((each) => wordOf(each) === 'USING');
    pieces.splice(end, 2, keyword(','), string(pieces[end + 1]?.text ?? ''));
  } else if (word === 'CHARSET' || (word.startsWith('_') && next?.kind === 'string')) {
    const name = word === 'CHARSET' ? (next?.text ?? '') : word;
    if (!CHARACTER_SET.test(name)) refuse(`it uses the character set ${name.replace(/^_/, '').toLowerCase()}`);
    pieces.splice(at, word === 'CHARSET' ? 2 : 1);
    if (at < pieces.length) rewrite(pieces, at);
  } else if (word === 'ROLLUP') refuse('it has WITH ROLLUP');
}

export function respell(sql: string): Respelt {
  // Before these two, a backslash stays.
  const textOf = (inside: string): string =>
    unescaped(inside.replace(/\\[^]/g, (pair) => (/[%_]/.test(pair) ? `\\${pair}` : pair)));
  const pieces = piecesOf(sql, syntax, (token) =>
    token.kind === 'string' ? textOf(token.text.slice(1, -1)) : unquoted(token),
  );
  for (let at = 0; at < pieces.length; at++) rewrite(pieces, at);
  return respelt(pieces);
}
