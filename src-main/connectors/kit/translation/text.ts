/** Builds the text operations of a tree, and spells out what a collation does. */
import { type Collation, type Expression, type Operation, refuse } from '../../../engine/translation/tree.ts';
import {
  BOOLEAN,
  INTEGER,
  NULL,
  TEXT,
  asNumber,
  call,
  cases,
  coalesce,
  commonType,
  constant,
  constantInteger,
  constantText,
  integer,
  is,
  isCall,
  isNull,
  misused,
  text,
  valueOf,
} from './build.ts';
import { format } from './dates.ts';
import { add, atLeast, subtract } from './numbers.ts';

const ALPHABET = 'abcdefghijklmnopqrstuvwxyz';

const isAscii = (value: string): boolean => /^\p{ASCII}*$/u.test(value);

/** An operation on text, whose result has the collation of its arguments. */
function onText(operation: Operation, ...args: Expression[]): Expression {
  const { collation, encoding } = commonType(args.filter((each) => is(each, 'text')));
  return call(operation, { ...TEXT, collation, encoding }, ...args);
}

/** Only values that all three vendors spell alike become text. */
export function asText(value: Expression): Expression {
  const { kind, scale, isPadded } = value.type;
  if (kind === 'text') return isPadded ? refuse('it counts the spaces that fill a text of fixed length') : value;
  if (kind === 'null') return constant(null, TEXT);
  if (kind === 'integer' || kind === 'boolean') return call('integerToText', TEXT, asNumber(value));
  if (kind === 'uuid') return call('uuidToText', TEXT, value);
  if (kind === 'date') return format(value, ['', 'year', '-', 'month', '-', 'day']);
  if (kind === 'timestamp' && scale === 0)
    return format(value, ['', 'year', '-', 'month', '-', 'day', ' ', 'hour', ':', 'minute', ':', 'second']);
  // The number of digits that other decimals show differs from value to value.
  const hasFixedDigits = value.type.origin !== undefined || value.node === 'constant' || isCall(value, 'round');
  if (kind === 'decimal' && scale !== undefined && hasFixedDigits) return call('decimalToText', TEXT, value);
  return misused(value, 'text');
}

export function concat(...values: Expression[]): Expression {
  const parts = values.map(asText).flatMap((part) => (isCall(part, 'concat') ? part.args : [part]));
  return parts.length === 1 ? (parts[0] as Expression) : onText('concat', ...parts);
}

const orEmpty = (value: Expression): Expression => (valueOf(value) === undefined ? coalesce(value, text('')) : value);

export function concatKnown(...values: Expression[]): Expression {
  return concat(...values.map(asText).map(orEmpty));
}

/** Skips the values that are NULL. */
export function concatWith(separator: Expression, ...values: Expression[]): Expression {
  const between = asText(separator);
  const all = concat(...values.map((value) => orEmpty(concat(between, value))));
  return substring(all, add(length(between), integer(1)));
}

export function length(value: Expression): Expression {
  const known = is(value, 'text') ? valueOf(value) : undefined;
  return known === undefined ? call('length', INTEGER, asText(value)) : integer(Array.from(known).length);
}

export function byteLength(value: Expression): Expression {
  const { encoding } = asText(value).type;
  if (encoding === 1 || isAscii(valueOf(value) ?? '\x80') || !is(value, 'text')) return length(value);
  return encoding === 8 ? call('utf8Length', INTEGER, value) : refuse('it counts the bytes of text that is not UTF-8');
}

/** `start` must be 1 or more. A negative `count` gives the empty text. */
export function substring(value: Expression, start: Expression, count?: Expression): Expression {
  return onText('substring', asText(value), start, ...(count ? [atLeast(0, count)] : []));
}

export const left = (value: Expression, count: Expression): Expression => substring(value, integer(1), count);

export function right(value: Expression, count: Expression): Expression {
  return substring(value, atLeast(1, add(subtract(length(value), atLeast(0, count)), integer(1))));
}

function oneCharacter(value: Expression, what: string): Expression {
  return Array.from(constantText(value, what)).length === 1 ? value : refuse(`its ${what} is not one character`);
}

export function trimStart(value: Expression, character: Expression = text(' ')): Expression {
  return onText('trimStart', asText(value), oneCharacter(character, 'text to trim'));
}

export function trimEnd(value: Expression, character: Expression = text(' ')): Expression {
  const known = is(value, 'text') && valueOf(character) === ' ' ? valueOf(value) : undefined;
  if (known !== undefined) return constant(known.replace(/(?<! ) +$/, ''), { ...value.type, isPadded: undefined });
  return onText('trimEnd', is(value, 'text') ? value : asText(value), oneCharacter(character, 'text to trim'));
}

export const trim = (value: Expression, character?: Expression): Expression =>
  trimStart(trimEnd(asText(value), character), character);

function padded(operation: 'padStart' | 'padEnd', value: Expression, count: Expression, fill: Expression): Expression {
  const size = constantInteger(count, 'length to fill');
  if (size < 0 || size > 1000) refuse(`it fills text to a length of ${size}`);
  return onText(operation, asText(value), count, oneCharacter(fill, 'filling'));
}

export const padStart = (value: Expression, count: Expression, fill: Expression = text(' ')): Expression =>
  padded('padStart', value, count, fill);
export const padEnd = (value: Expression, count: Expression, fill: Expression = text(' ')): Expression =>
  padded('padEnd', value, count, fill);

export function replace(value: Expression, from: Expression, to: Expression): Expression {
  const replaced = onText('replace', asText(value), asText(from), asText(to));
  // MariaDB and SQLite do not look at a replacement that they have no use for.
  return valueOf(to) !== undefined ? replaced : cases(isNull(to), NULL, replaced);
}

export const repeat = (value: Expression, count: Expression): Expression =>
  onText('repeat', asText(value), atLeast(0, count));
export const reverse = (value: Expression): Expression => onText('reverse', asText(value));

/** `letters` are the only ones that matter. */
export function upper(value: Expression, which: 'ascii' | 'all' = 'all', letters = ALPHABET): Expression {
  const known = is(value, 'text') ? valueOf(value) : undefined;
  if (known !== undefined && isAscii(known)) return constant(known.toUpperCase(), value.type);
  return which === 'all' ? onText('upper', asText(value)) : onText('upperAscii', asText(value), text(letters));
}

export function lower(value: Expression, which: 'ascii' | 'all' = 'all'): Expression {
  return which === 'all' ? onText('lower', asText(value)) : onText('lowerAscii', asText(value), text(ALPHABET));
}

/** Texts that are equal by character code just where the collation takes them for equal. */
export function folded(values: Expression[], collation: Collation): Expression[] {
  const { ignoresCase, ignoresAccents, ignoresTrailingSpaces } = collation;
  return values.map((value) => {
    let key = ignoresTrailingSpaces ? trimEnd(value) : value;
    if (ignoresCase) key = upper(key, ignoresCase);
    return ignoresAccents && !isAscii(valueOf(key) ?? '\x80') ? onText('withoutAccents', key) : key;
  });
}

/** As `folded`, for a value that is only tested for being, or holding, one of the others. It spares needless work. */
export function foldedToMatch(value: Expression, others: Expression[], collation: Collation): Expression[] {
  const known = others.map(valueOf);
  const sought = known.join('').toLowerCase();
  if (known.includes(undefined) || !isAscii(sought)) return folded([value, ...others], collation);
  const letters = Array.from(ALPHABET)
    .filter((letter) => sought.includes(letter))
    .join('');
  const { order, ignoresTrailingSpaces, ignoresCase } = collation;
  if (letters && ignoresCase !== 'ascii') return folded([value, ...others], collation);
  const trimmed = folded([value, ...others], { order, ignoresTrailingSpaces });
  return letters ? trimmed.map((each) => upper(each, 'ascii', letters)) : trimmed;
}

/** Where `part` first is in `value`, or 0. */
export function position(value: Expression, part: Expression, collation: Collation = { order: 'code' }): Expression {
  const both = foldedToMatch(asText(value), [asText(part)], { ...collation, ignoresTrailingSpaces: false });
  return call('position', INTEGER, ...both);
}

/** `escape` is the character that takes the meaning from a wildcard. It is empty where there is none. */
export function like(value: Expression, pattern: Expression, escape: string, collation: Collation): Expression {
  const known = valueOf(asText(pattern));
  let standard = asText(pattern);
  if (known !== undefined) {
    const characters = Array.from(known);
    let spelt = '';
    for (let character = characters.shift(); character !== undefined; character = characters.shift()) {
      const literal = character === escape && (characters.shift() ?? refuse('its pattern ends in an escape'));
      spelt += literal ? literal.replace(/[%_\\]/, '\\$&') : character.replace('\\', '\\\\');
    }
    standard = text(spelt);
  } else if (escape === '') standard = replace(standard, text('\\'), text('\\\\'));
  else if (escape !== '\\') refuse('its pattern has an escape character, and is not a constant');
  const both = foldedToMatch(asText(value), [standard], { ...collation, ignoresTrailingSpaces: false });
  return call('like', BOOLEAN, ...both);
}
