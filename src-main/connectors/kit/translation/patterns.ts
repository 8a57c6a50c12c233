/** The regular expressions that PostgreSQL's, PCRE's and ICU's engines all read alike. */
import { type Expression, refuse } from '../../../engine/translation/tree.ts';
import { BOOLEAN, call, constantText, text } from './build.ts';
import { asText } from './text.ts';

const PIECE = /\[\^?(?:[^\][\\&]|\\[^a-zA-Z0-9])+\]|\{\d{1,2}(?:,\d{0,2})?\}|\(\?|\\?[^]/gu;

/** How the source reads a pattern. */
interface Flavour {
  ignoresCase: boolean;
  /** A dot matches no newline, and `$` also matches before one that ends the text. */
  mindsNewlines: boolean;
}

const swapCase = (letters: string): string =>
  letters.replace(/[a-z]/gi, (letter) => (letter < 'a' ? letter.toLowerCase() : letter.toUpperCase()));

/** Spells a pattern so that letter case counts, a dot matches any character, and `$` matches only the very end. */
function portablePattern(pattern: string, { ignoresCase, mindsNewlines }: Flavour): string {
  const unknown = (piece: string): never => refuse(`its regular expression has ${piece}`);
  if (/[^ -~]/.test(pattern)) unknown('characters outside ASCII');
  if (/(?<!\\)[*+?}][*+?{]/.test(pattern)) unknown('two quantifiers in a row');
  return pattern.replace(PIECE, (piece) => {
    if (piece === '\\d') return '[0-9]';
    if (/^(\\[a-z0-9]?|\(\?|[[{])$/i.test(piece)) return unknown(piece);
    if (piece === '.' && mindsNewlines) return '[^\\n]';
    if (piece === '$' && mindsNewlines) return '\\n?$';
    if (!ignoresCase) return piece;
    if (/^[a-z]$/i.test(piece)) return `[${piece}${swapCase(piece)}]`;
    if (!piece.startsWith('[')) return piece;
    return piece.replace(/[a-z]-[a-z]|[A-Z]-[A-Z]|[a-zA-Z]/g, (letters) => letters + swapCase(letters));
  });
}

export function matches(value: Expression, pattern: Expression, flavour: Flavour): Expression {
  const portable = portablePattern(constantText(pattern, 'regular expression'), flavour);
  return call('matches', BOOLEAN, asText(value), text(portable));
}
