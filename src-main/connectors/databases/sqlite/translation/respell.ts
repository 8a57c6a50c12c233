/** Puts SQLite's SQL, which its catalog keeps as it was typed, into words that the parser takes. */
import { refuse } from '../../../../engine/translation/tree.ts';
import {
  type Piece,
  type Respelt,
  findAtDepth,
  keyword,
  piecesOf,
  respelt,
  wordOf,
} from '../../../kit/translation/parser.ts';
import { syntax } from '../dialect.ts';

/** https://www.sqlite.org/lang_expr.html#operators_and_parse_affecting_attributes */
const STAND_INS: Record<string, Piece> = {
  '||': keyword('^', '||'),
  '==': keyword('='),
  GLOB: keyword('LIKE', 'glob'),
};

/** How a default usually draws the digit of a UUID that marks its variant. */
const UUID_VARIANT = /substr\(\s*'(89ab|ab89)'\s*,[^',]*\brandom\(\)[^',]*,\s*1\s*\)/gi;

const isSign = (piece: Piece | undefined, signs: RegExp): boolean => piece?.kind === 'symbol' && signs.test(piece.text);

/** The parser binds LIKE, IN and BETWEEN tighter than a comparison before them, and SQLite does not. */
function refuseChains(pieces: Piece[]): void {
  const isComparison = (piece: Piece): boolean => isSign(piece, /^(==?|<>|!=|[<>]=?)$/) || wordOf(piece) === 'IS';
  for (const [at, piece] of pieces.entries()) {
    if (!isComparison(piece)) continue;
    const ends =
      /^(AND|OR|WHEN|THEN|ELSE|END|FROM|WHERE|GROUP|HAVING|ORDER|JOIN|UNION|EXCEPT|INTERSECT|CASE|LIKE|GLOB|IN|BETWEEN)$/;
    const next = pieces[findAtDepth(pieces, at, (each) => isSign(each, /^,$/) || ends.test(wordOf(each)))];
    if (/^(LIKE|GLOB|IN|BETWEEN)$/.test(wordOf(next))) refuse('it chains comparisons without parentheses');
  }
}

export function respell(sql: string): Respelt {
  const pieces = piecesOf(sql.replace(UUID_VARIANT, 'uuid_variant()'), syntax);
  refuseChains(pieces);
  return respelt(
    pieces.flatMap((piece, at): Piece | Piece[] => {
      const [before = '', word = '', next = '', further = ''] = [-1, 0, 1, 2].map((offset) =>
        wordOf(pieces[at + offset]),
      );
      const isTest = (operand: string): boolean => /^(NULL|TRUE|FALSE|DISTINCT)$/.test(operand);
      if (word === 'IS' && !isTest(next === 'NOT' ? further : next))
        return keyword('=', next === 'NOT' ? 'is not' : 'is');
      if (word === 'NOT' && before === 'IS' && !isTest(next)) return [];
      if (word === 'GLOB' && before === 'NOT') return keyword('LIKE');
      if (word === 'NOT' && next === 'GLOB') return keyword('NOT', 'not glob');
      return STAND_INS[piece.kind === 'symbol' ? piece.text : word] ?? piece;
    }),
  );
}
