/**
 * What SQLite's SQL means. A column counts as the type that its values were found to have.
 * https://www.sqlite.org/lang_corefunc.html
 */
import { type Collation, type Comparison, type Expression, refuse } from '../../../../engine/translation/tree.ts';
import * as b from '../../../kit/translation/build.ts';
import { choice, extreme, firstKnown, isSame, nullIf } from '../../../kit/translation/comparing.ts';
import * as dates from '../../../kit/translation/dates.ts';
import type { Builder, Grammar } from '../../../kit/translation/grammar.ts';
import { isJson } from '../../../kit/translation/json.ts';
import * as numbers from '../../../kit/translation/numbers.ts';
import { matches } from '../../../kit/translation/patterns.ts';
import * as texts from '../../../kit/translation/text.ts';
import { affinityOf } from '../types.ts';
import { dateFunctions } from './dates.ts';
import { respell } from './respell.ts';

const COLLATIONS: Record<string, Collation> = {
  binary: { order: 'code' },
  nocase: { order: 'code', ignoresCase: 'ascii' },
  rtrim: { order: 'code', ignoresTrailingSpaces: true },
};
const UUID = texts.asText(b.call('randomUuid', { kind: 'uuid' }));

const collationNamed = (name: string): Collation =>
  COLLATIONS[name.toLowerCase()] ?? refuse(`it uses the collation ${name}`);

/** A column of decimals holds floats, and integers where its values are whole. */
function computed(value: Expression): Expression {
  return b.is(value, 'decimal')
    ? b.retyped(numbers.toFloat(value), { ...b.FLOAT, mayBeInteger: true })
    : b.asNumber(value);
}

/** SQLite keeps a decimal without the zeros at its end, and a timestamp with any fraction that it has. */
function printed(value: Expression): Expression {
  return b.is(value, 'decimal') ? b.misused(value, 'text') : texts.asText(value);
}

function divide(dividend: Expression, divisor: Expression): Expression {
  const [x, y] = [computed(dividend), computed(divisor)];
  if (b.is(x, 'integer') && b.is(y, 'integer')) return numbers.divideWhole(x, y);
  if ([x, y].every((each) => b.is(each, 'integer') || each.type.mayBeInteger))
    refuse('its division drops the fraction only where both numbers happen to be whole');
  return numbers.divide(x, y);
}

const towardZero = (value: Expression): Expression =>
  b.is(computed(value), 'integer')
    ? computed(value)
    : b.call('toInteger', b.INTEGER, numbers.multiply(numbers.sign(value), numbers.floor(numbers.abs(value))));

function substring(value: Expression, start: Expression, count?: Expression): Expression {
  const [text, at] = [printed(value), numbers.asInteger(start)];
  // A negative count takes the characters before the start.
  const isForward = !count || numbers.lowerBound(count) >= 0;
  if (numbers.lowerBound(at) >= 1 && (isForward || b.valueOf(at) === '1')) return texts.substring(text, at, count);
  if (b.valueOf(at) === '0' && isForward)
    return texts.substring(text, b.integer(1), count && numbers.subtract(count, b.integer(1)));
  if (Number(b.valueOf(at)) < 0 && !count) return texts.right(text, b.integer(-Number(b.valueOf(at))));
  return refuse('its substring may start or end before the text');
}

function glob(value: Expression, pattern: Expression): Expression {
  const written = b.constantText(pattern, 'pattern');
  if (!written.includes('['))
    return texts.like(
      printed(value),
      b.text(
        written
          .replace(/[%_\\]/g, '\\$&')
          .replaceAll('*', '%')
          .replaceAll('?', '_'),
      ),
      '\\',
      { order: 'code' },
    );
  const spelt = written.replace(/\[[^\]]+\]|\W/g, (piece) =>
    piece.length > 1 ? piece.replaceAll('\\', '\\\\') : ({ '*': '.*', '?': '.' }[piece] ?? `\\${piece}`),
  );
  return matches(printed(value), b.text(`^${spelt}$`), { ignoresCase: false, mindsNewlines: false });
}

/** Random bytes in hex, out of a UUID's. */
function hex(value: Expression): Expression {
  const bytes = b.isCall(value, 'randomUuid') ? Number(b.valueOf(value.args[0])) : NaN;
  if (bytes === 16) return texts.upper(texts.replace(UUID, b.text('-'), b.text('')));
  return bytes <= 6
    ? texts.upper(texts.substring(UUID, b.integer(25), b.integer(bytes * 2)))
    : refuse('hex() has no translation');
}

function cast(value: Expression, type: string): Expression {
  const affinity = affinityOf(type);
  if (affinity === 'text') return printed(value);
  if (affinity === 'real') return b.retyped(numbers.toFloat(value), b.FLOAT);
  if (affinity !== 'integer') refuse(`its cast to ${type} has no translation`);
  // The usual way to take a part of a date.
  const [moment, before, field, after = b.text('')] =
    b.isCall(value, 'format') && value.args.length <= 4 ? value.args : [];
  const isPart = moment && b.valueOf(before) === '' && b.valueOf(after) === '';
  if (isPart) return dates.part(b.valueOf(field) as 'year', moment);
  return b.isCall(value, 'integerToText') ? (value.args[0] as Expression) : towardZero(value);
}

/** Dates are compared as text, so a timestamp comes after its bare date, and never equals it. */
function operands(operator: Comparison, x: Expression, y: Expression): [Comparison, Expression, Expression] {
  if (!dates.isMoment(x) && !dates.isMoment(y)) {
    // Integers and decimals compare exactly, also with a number that is written with a point.
    const exact = (value: Expression, other: Expression): Expression =>
      // A column of text turns the number that it is compared with into text.
      b.is(value, 'integer') && b.valueOf(value) && b.is(other, 'text') && other.type.origin
        ? b.text(b.valueOf(value) ?? '')
        : b.is(value, 'float') && b.is(other, 'decimal') && b.valueOf(value)
          ? numbers.numeral(b.valueOf(value) ?? '')
          : value;
    return [operator, exact(x, y), exact(y, x)];
  }
  const [first, second] = [x, y].map(dates.asMoment) as [Expression, Expression];
  if (b.is(first, 'date') === b.is(second, 'date')) return [operator, first, second];
  if (operator === '=' || operator === '<>') refuse('it compares a date with a timestamp as text');
  const isAfter = operator.startsWith('>');
  return [b.is(second, 'date') ? (isAfter ? '>=' : '<') : isAfter ? '>' : '<=', first, second];
}

function functionsOf(grammar: Grammar): Record<string, Builder> {
  const arithmetic =
    (build: (x: Expression, y: Expression) => Expression) =>
    (x: Expression, y: Expression): Expression =>
      build(computed(x), computed(y));
  const like = (value: Expression, pattern: Expression, escape = b.text('')): Expression =>
    texts.like(
      printed(value),
      printed(pattern),
      b.constantText(escape, 'escape character'),
      COLLATIONS.nocase as Collation,
    );
  const trimming = (build: (value: Expression, character?: Expression) => Expression): Builder => [
    [1, 2],
    (value, character?: Expression) => build(printed(value), character),
  ];
  const whole =
    (build: (value: Expression) => Expression) =>
    (value: Expression): Expression => {
      const result = build(computed(value));
      return b.retyped(result, { ...b.derived(result.type), mayBeInteger: computed(value).type.mayBeInteger });
    };
  const iif = (condition: Expression, x: Expression, y: Expression): Expression => choice(grammar, [condition], [x, y]);
  return {
    '+': [[1, 2], (x, y?: Expression) => (y ? arithmetic(numbers.add)(x, y) : computed(x))],
    '-': [[1, 2], (x, y?: Expression) => (y ? arithmetic(numbers.subtract)(x, y) : numbers.negate(computed(x)))],
    '*': arithmetic(numbers.multiply),
    '/': divide,
    '%': arithmetic(numbers.remainder),
    abs: (value) => numbers.abs(computed(value)),
    sign: numbers.sign,
    sqrt: numbers.squareRoot,
    floor: whole(numbers.floor),
    ceil: whole(numbers.ceiling),
    ceiling: whole(numbers.ceiling),
    round: [
      [1, 2],
      (value, places = b.integer(0)) =>
        numbers.toFloat(numbers.round(numbers.toDecimal(value), numbers.atLeast(0, places))),
    ],
    max: ['many', (...values) => extreme(grammar, 'greatest', values)],
    min: ['many', (...values) => extreme(grammar, 'least', values)],

    is: (x, y) => isSame(grammar, x, y),
    'is not': (x, y) => b.not(isSame(grammar, x, y)),
    iif,
    if: iif,
    ifnull: (x, y) => firstKnown(grammar, x, y),
    coalesce: ['many', (...values) => firstKnown(grammar, ...values)],
    nullif: (x, y) => nullIf(grammar, x, y),

    '||': (x, y) => texts.concat(printed(x), printed(y)),
    concat: ['many', (...values) => texts.concatKnown(...values.map(printed))],
    length: (value) => texts.length(printed(value)),
    upper: (value) => texts.upper(printed(value), 'ascii'),
    lower: (value) => texts.lower(printed(value), 'ascii'),
    substr: [[2, 3], substring],
    substring: [[2, 3], substring],
    trim: trimming(texts.trim),
    ltrim: trimming(texts.trimStart),
    rtrim: trimming(texts.trimEnd),
    replace: (value, from, to) =>
      b.valueOf(from)
        ? texts.replace(printed(value), from, printed(to))
        : refuse('the text that it replaces is not a constant'),
    instr: (value, sought) => texts.position(printed(value), printed(sought)),
    '~~': [[2, 3], like],
    '!~~': [[2, 3], (value, pattern, escape?: Expression) => b.not(like(value, pattern, escape))],
    glob,
    'not glob': (value, pattern) => b.not(glob(value, pattern)),
    json_valid: isJson,

    ...dateFunctions,
    randomblob: (bytes) => b.call('randomUuid', { kind: 'other' }, bytes),
    hex,
    uuid_variant: () => texts.substring(UUID, b.integer(20), b.integer(1)),
  };
}

/** Only ASCII letters have a case in names. */
const foldName = (name: string): string => name.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());

export const grammar: Grammar = {
  respell,
  foldName,
  foldTableName: foldName,
  defaultSchema: 'main',
  columnType({ native, collationSql = 'binary' }, type) {
    if (type.kind === 'decimal')
      return affinityOf(native) === 'text' ? { kind: 'other' } : { ...type, mayBeInteger: true };
    if (type.kind === 'float') return { ...type, mayBeInteger: affinityOf(native) !== 'real' };
    return type.kind === 'text' ? { ...type, collation: collationNamed(collationSql) } : type;
  },
  number: (digits) => (/^-?\d+$/.test(digits) ? numbers.numeral(digits) : b.constant(String(Number(digits)), b.FLOAT)),
  functions: {},
  cast,
  collation: collationNamed,
  /** A function's result has no collation, and of two columns the first one's counts. */
  collationOf: (values) =>
    (values.find(({ type }) => type.collation?.isExplicit) ?? values.find(({ type }) => type.origin))?.type.collation ??
    collationNamed('binary'),
  operands,
  // A constant may spell a date. Any other mixture has no one type.
  mixed(values) {
    const moments = values.map(dates.asMoment);
    return moments.every((moment) => moment.type.kind === moments[0]?.type.kind)
      ? moments
      : refuse('it mixes dates and timestamps');
  },
  result: (value) => (b.is(value, 'boolean') && !value.type.origin ? b.asNumber(value) : value),
  sum: (value, sum) => sum(value),
  average: (sum, count) => numbers.divide(numbers.toFloat(sum), count),
  lists: {
    group_concat: (value, separator = b.text(',')) => [printed(value), separator],
    string_agg: (value, separator) => [printed(value), separator],
  },
  nullsFirst: true,
  takesFirstRow: true,
};
grammar.functions = functionsOf(grammar);
