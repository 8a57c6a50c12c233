/**
 * How SQLite writes a tree. Other programs read the file with older versions of SQLite, which refuse the whole file for
 * one clause that they do not know. So nothing here is newer than 3.31, or needs the optional math functions.
 */
import {
  type Aggregate,
  type DateField,
  type Expression,
  type ValueType,
  refuse,
} from '../../../../engine/translation/tree.ts';
import { trimFraction } from '../../../../engine/values/times.ts';
import { doubleQuoted } from '../../../kit/sql/dialect.ts';
import { is, isCall, valueOf } from '../../../kit/translation/build.ts';
import { keysOf } from '../../../kit/translation/json.ts';
import type { Spelling, Template, Writing } from '../../../kit/translation/spelling.ts';
import { dialect, storedInstant, textLiteral } from '../dialect.ts';
import { affinityOf } from '../types.ts';
import { FORMAT_CODES } from './dates.ts';

const ASCII_ONLY = 'These change or ignore the case of ASCII letters only, and tell accents apart';

/** Decimals are floats here. Rounding each result to its digits takes away what that adds. */
function exact(sql: string, { kind, scale }: ValueType): string {
  return kind === 'decimal' && scale && scale <= 15 ? `round(${sql}, ${scale})` : sql;
}

const arithmetic =
  (sign: string): Template =>
  (args, { type }) =>
    exact(`(${args.join(` ${sign} `)})`, type);

/** Two decimals as whole numbers of their last digit, where that is known. */
function scaledUp(args: string[], values: Expression[]): { both: string[]; scale: number } | undefined {
  const scale = Math.max(...values.map(({ type }) => type.scale ?? Infinity));
  if (scale > 9) return undefined;
  return { both: scale === 0 ? args : args.map((sql) => `round(${sql} * 1e${scale})`), scale };
}

/** Moves the point, so that halves are exact, before `cut` takes the fraction away. */
const cutting =
  (cut: (sql: string) => string): Template =>
  ([value = ''], { args: [number, places] }) => {
    const [digits, scale = 30] = [Number(valueOf(places)), number?.type.scale];
    if (digits >= scale || digits > 12) return value;
    if (digits === 0) return cut(scale > 9 ? `round(${value}, 9)` : value);
    const [up, down] = digits > 0 ? ['*', '/'] : ['/', '*'];
    const factor = `1e${Math.abs(digits)}`;
    return `(${cut(`round(${value} ${up} ${factor}, ${Math.min(scale - digits, 6)})`)} ${down} ${factor})`;
  };

/** A float beyond 2^52 is whole already, and may be too great for an integer. */
const toWhole =
  (correction: '- (# < @)' | '+ (# > @)'): Template =>
  ([value = ''], { type }) => {
    const whole = `(@ ${correction})`.replace(/[#@]/g, (mark) => (mark === '#' ? value : `CAST(${value} AS INTEGER)`));
    return type.kind === 'float'
      ? `CASE WHEN abs(${value}) < 4.6e15 THEN CAST(${whole} AS REAL) ELSE ${value} END`
      : whole;
  };

const padded =
  (side: 'start' | 'end'): Template =>
  ([value], { args: [, count, fill] }) => {
    const [size, filling] = [Number(valueOf(count)), textLiteral((valueOf(fill) ?? '').repeat(Number(valueOf(count))))];
    return `substr(${side === 'end' ? `${value} || ${filling}` : `substr(${filling}, length(${value}) + 1) || ${value}`}, 1, ${size})`;
  };

const asciiOnly =
  (template: string): Template =>
  ([value = ''], _, writing) => {
    writing.caution(ASCII_ONLY);
    return template.replace('$1', () => value);
  };

/** LIKE ignores the case of ASCII letters, and GLOB does not. */
const like: Template = ([value, pattern], { args }) => {
  const known = valueOf(args[1]);
  const isFolded = (each: Expression): boolean =>
    isCall(each, 'upper', 'upperAscii') || (isCall(each, 'withoutAccents') && each.args.every(isFolded));
  if (known === undefined)
    return args.every(isFolded)
      ? `(${value} LIKE ${pattern} ESCAPE '\\')`
      : refuse('its pattern minds letter case, and is not a constant');
  const glob = known.replace(
    /\\?[^]/gu,
    (piece) => ({ '%': '*', _: '?' })[piece] ?? piece.replace(/^\\/, '').replace(/[*?[]/, '[$&]'),
  );
  return `(${value} GLOB ${textLiteral(glob)})`;
};

/** The date functions round a fraction of a second, so it is kept from them and put back. */
const part = (code: string): string => `CAST(strftime('${code}', substr($1, 1, 19)) AS INTEGER)`;
const shifted =
  (unit: string): Template =>
  ([moment, amount], { type }) =>
    type.kind === 'date'
      ? `date(${moment}, ${amount} || ' ${unit}')`
      : `(datetime(substr(${moment}, 1, 19), ${amount} || ' ${unit}') || substr(${moment}, 20))`;

const MONTH_START = "substr($1, 1, 10), 'start of month'";
const hex = (bytes: number): string => `hex(randomblob(${bytes}))`;

function list({ args, distinctBy, order }: Aggregate, writing: Writing): string {
  const [value = '', separator = ''] = args.map((each) => writing.write(each));
  if (!distinctBy && order.length === 0) return `group_concat(${value}, ${separator})`;
  // An ORDER BY inside an aggregate is too new, and DISTINCT takes no separator.
  const keys = order.map(({ by }) => writing.compared(by, true));
  if (distinctBy && [writing.write(distinctBy), ...keys].some((key) => key !== value))
    refuse('it lists distinct texts by another key or order than their own');
  const sorted = order.map(
    ({ descending, nullsFirst }, at) =>
      `json_extract(item.value, '$[${at + 1}]')${descending ? ' DESC' : ''} NULLS ${nullsFirst ? 'FIRST' : 'LAST'}`,
  );
  const window = `${sorted.length > 0 ? `ORDER BY ${sorted.join(', ')} ` : ''}ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING`;
  const items = `json_group_array(${distinctBy ? 'DISTINCT ' : ''}json_array(${[value, ...keys].join(', ')}))`;
  return `(SELECT group_concat(json_extract(json(item.value), '$[0]'), ${separator}) OVER (${window}) FROM json_each((SELECT ${items})) AS item)`;
}

const atPath = (call: Expression, document = ''): string => `${document}, '$.${keysOf(call).join('.')}'`;

export const spelling: Spelling = {
  dialect,
  relation: ({ name }) => doubleQuoted(name),
  operations: {
    isSame: '($1 IS $2)',
    greatest: 'max($*)',
    least: 'min($*)',
    add: arithmetic('+'),
    subtract: arithmetic('-'),
    multiply: arithmetic('*'),
    divide(args, { type, args: values }) {
      const [a, b] = (type.kind === 'decimal' && scaledUp(args, values)?.both) || args;
      return `(CAST(${a} AS REAL) / ${b})`;
    },
    divideWhole: '($1 / $2)',
    remainder(args, { args: values }) {
      const { both, scale } = scaledUp(args, values) ?? refuse('it takes the remainder of a number with many digits');
      return scale === 0 ? `(${both.join(' % ')})` : `((${both.join(' % ')}) / 1e${scale})`;
    },
    sign: '(($1 > 0) - ($1 < 0))',
    floor: toWhole('- (# < @)'),
    ceiling: toWhole('+ (# > @)'),
    round: cutting((sql) => `round(${sql})`),
    truncate: cutting((sql) => `CAST(${sql} AS INTEGER)`),
    roundToEven: 'CASE WHEN abs($1 - round($1)) = 0.5 THEN 2 * round($1 / 2) ELSE round($1) END',
    toInteger: 'CAST($1 AS INTEGER)',
    toDecimal: '$1',
    toFloat: 'CAST($1 AS REAL)',

    integerToText: 'CAST($1 AS TEXT)',
    decimalToText: ([sql], { args }) =>
      `CASE WHEN ${sql} IS NOT NULL THEN printf('%.${args[0]?.type.scale}f', ${sql} + 0.0) END`,
    length: 'length($1)',
    utf8Length: 'length(CAST($1 AS BLOB))',
    position: 'instr($*)',
    repeat: "CASE WHEN $2 IS NOT NULL THEN replace(hex(zeroblob($2)), '00', $1) END",
    trimStart: 'ltrim($*)',
    trimEnd: 'rtrim($*)',
    padStart: padded('start'),
    padEnd: padded('end'),
    upper: asciiOnly('upper($1)'),
    lower: asciiOnly('lower($1)'),
    withoutAccents: asciiOnly('$1'),
    upperAscii: 'upper($1)',
    lowerAscii: 'lower($1)',
    like,
    isJson: 'CASE WHEN $1 IS NOT NULL THEN json_valid($1) END',
    isJsonNull: ([document], call) => `(json_type(${atPath(call, document)}) = 'null')`,
    jsonText: ([document], call) =>
      `CASE json_type(${atPath(call, document)}) WHEN 'true' THEN 'true' WHEN 'false' THEN 'false' ELSE CAST(json_extract(${atPath(call, document)}) AS TEXT) END`,

    year: part('%Y'),
    month: part('%m'),
    day: part('%d'),
    hour: part('%H'),
    minute: part('%M'),
    second: part('%S'),
    dayOfWeek: part('%w'),
    dayOfYear: part('%j'),
    epochSeconds: part('%s'),
    epochDays: `(${part('%s')} / 86400)`,
    microsecond: "CAST(round(CAST('0' || substr($1, 20) AS REAL) * 1e6) AS INTEGER)",
    toDate: 'substr($1, 1, 10)',
    toTimestamp: ([moment], { args: [value] }) =>
      value && is(value, 'date') ? `(${moment} || ' 00:00:00')` : `replace(${moment}, '+00:00', '')`,
    toInstant: ([moment], { args: [value] }) =>
      `(${moment} || '${value && is(value, 'date') ? ' 00:00:00' : ''}+00:00')`,
    utcTimestamp: "replace($1, '+00:00', '')",
    withoutFraction: 'substr($1, 1, 19)',
    addDays: shifted('days'),
    addSeconds: shifted('seconds'),
    addMonths: `(min(date(${MONTH_START}, $2 || ' months', (substr($1, 9, 2) - 1) || ' days'), date(${MONTH_START}, ($2 + 1) || ' months', '-1 day')) || substr($1, 11))`,
    format([moment], { args }) {
      const pieces = args.slice(1).map((piece) => valueOf(piece) ?? '');
      const codes = pieces.map((piece, at) =>
        at % 2
          ? (FORMAT_CODES[piece as DateField] ?? refuse('its date format has a name'))
          : piece.replaceAll('%', '%%'),
      );
      return `strftime(${textLiteral(codes.join(''))}, substr(${moment}, 1, 19))`;
    },
    now: "(CURRENT_TIMESTAMP || '+00:00')",
    randomUuid: `lower(${hex(4)} || '-' || ${hex(2)} || '-4' || substr(${hex(2)}, 2) || '-' || substr('89ab', 1 + abs(random() % 4), 1) || substr(${hex(2)}, 2) || '-' || ${hex(6)})`,
  },
  constant(value, { kind }) {
    if (kind === 'boolean') return value === 't' ? '1' : '0';
    if (kind === 'float') return /[.e]/i.test(value) ? value : `${value}.0`;
    return textLiteral(kind === 'uuid' ? value : storedInstant(trimFraction(value)));
  },
  comparedText: (sql) => sql,
  operand: (sql, { name, type, native }) =>
    type.kind === 'decimal' && affinityOf(native) === 'text'
      ? refuse(`"${name}" has more digits than SQLite computes with`)
      : sql,
  aggregate: (sql, { aggregation, type }) => (aggregation === 'sum' ? exact(sql, type) : sql),
  list,
  nulls: { hasClause: true, first: true },
  noLimit: '-1',
};
