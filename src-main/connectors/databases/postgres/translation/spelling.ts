/** How PostgreSQL writes a tree. https://www.postgresql.org/docs/current/functions.html */
import { type Aggregate, type DateField, type Expression, refuse } from '../../../../engine/translation/tree.ts';
import { type Dialect, doubleQuoted } from '../../../kit/sql/dialect.ts';
import { is, isCall, valueOf } from '../../../kit/translation/build.ts';
import { part } from '../../../kit/translation/dates.ts';
import { keysOf } from '../../../kit/translation/json.ts';
import type { Spelling, Template, Writing } from '../../../kit/translation/spelling.ts';
import { unlessAnyNull } from '../../../kit/translation/write.ts';
import { textLiteral } from '../dialect.ts';
import { FORMAT_CODES } from './grammar.ts';

const TYPES: Record<string, string> = {
  boolean: 'boolean',
  integer: 'bigint',
  decimal: 'numeric',
  float: 'double precision',
  text: 'text',
  date: 'date',
  time: 'time',
  timestamp: 'timestamp',
  instant: 'timestamptz',
  uuid: 'uuid',
};
const DIGITS: Partial<Record<DateField, number>> = {
  year: 4,
  month: 2,
  day: 2,
  hour: 2,
  minute: 2,
  second: 2,
  dayOfYear: 3,
};

/** The others compute whole numbers in 64 bits, where PostgreSQL would overflow in 16 or 32. */
const widened =
  (spell: (args: string[]) => string): Template =>
  ([first = '', ...rest], { type, args: [value] }) => {
    const isWide = type.kind !== 'integer' || (value && isCall(value, 'add', 'subtract', 'multiply', 'toInteger'));
    return spell([isWide ? first : `CAST(${first} AS bigint)`, ...rest]);
  };

const extracted = (field: string): string => `CAST(floor(extract(${field} FROM $1)) AS integer)`;

/** Collations that are named in one expression must agree, so a result goes back to the default one. */
const collated = (name: string, collation?: string): string =>
  collation === undefined ? `${name}($1)` : `(${name}($1 COLLATE ${doubleQuoted(collation)}) COLLATE "default")`;

const shifted =
  (unit: string): Template =>
  ([moment = '', amount = ''], { type }) => {
    const sum = `(${moment} + ${amount} * INTERVAL '1 ${unit}')`;
    return type.kind === 'date' ? `CAST(${sum} AS date)` : sum;
  };

const format: Template = ([moment = ''], { args: [value, ...pieces] }, writing) => {
  const spelt = pieces.map((piece) => valueOf(piece) ?? '');
  if (!writing.isStored) {
    const pattern = spelt.map((piece, at) =>
      at % 2
        ? FORMAT_CODES[piece as DateField]
        : /^[ :/.-]+$/.test(piece) || (!piece && at % (spelt.length - 1) === 0)
          ? piece
          : `"${piece.replace(/["\\]/g, '\\$&')}"`,
    );
    return `to_char(CAST(${moment} AS timestamp), ${textLiteral(pattern.join(''))})`;
  }
  // to_char depends on settings, so no formula or index may use it.
  const parts = spelt.map((piece, at) => {
    if (at % 2 === 0) return textLiteral(piece);
    const digits = DIGITS[piece as DateField] ?? refuse('its date format has a name');
    return `lpad(CAST(${writing.write(part(piece as 'year', value as Expression))} AS text), ${digits}, '0')`;
  });
  return `(${parts.filter((each) => each !== "''").join(' || ')})`;
};

function list({ args, distinctBy, order }: Aggregate, writing: Writing): string {
  const [value = '', separator = ''] = args.map((each) => writing.write(each));
  if (!distinctBy) return `string_agg(${value}, ${separator}${writing.order(order)})`;
  const key = writing.write(distinctBy);
  if (key === value && order.length === 0) return `string_agg(DISTINCT ${value}, ${separator})`;
  // DISTINCT takes no other key or order than the value itself.
  const arrays = [value, key].map((each) => `array_agg(${each}${writing.order(order)})`).join(', ');
  const firsts = `SELECT min(v) AS v, min(n) AS n FROM unnest(${arrays}) WITH ORDINALITY AS "all items"(v, k, n) GROUP BY k`;
  return `(SELECT string_agg(v, ${separator} ORDER BY n) FROM (${firsts}) AS "distinct items")`;
}

/** `letters` names a collation that knows the case of all letters, where the database's own knows only ASCII's. */
export function spellingOf(dialect: Dialect, letters: { collation?: string; areAscii: boolean }): Spelling {
  const cased =
    (name: string): Template =>
    ([value = ''], _, writing) => {
      if (letters.areAscii && !letters.collation)
        writing.caution('These change or ignore the case of ASCII letters only');
      return collated(name, letters.areAscii ? letters.collation : undefined).replace('$1', () => value);
    };
  const path = (call: Expression): string => textLiteral(`{${keysOf(call).map(doubleQuoted).join()}}`);
  return {
    dialect,
    relation: (relation) => dialect.table(relation),
    operations: {
      isSame: '($1 IS NOT DISTINCT FROM $2)',
      greatest: unlessAnyNull('greatest'),
      least: unlessAnyNull('least'),
      add: widened((args) => `(${args.join(' + ')})`),
      subtract: widened((args) => `(${args.join(' - ')})`),
      multiply: widened((args) => `(${args.join(' * ')})`),
      negate: widened((args) => `(- ${args.join()})`),
      abs: widened((args) => `abs(${args.join()})`),
      // A quotient has at least the digits of its dividend.
      divide: ([a, b], { type }) =>
        type.kind === 'float' ? `(${a} / ${b})` : `(round(CAST(${a} AS numeric), 30) / ${b})`,
      divideWhole: widened((args) => `(${args.join(' / ')})`),
      remainder: '($1 % $2)',
      sign: 'CAST(sign($1) AS integer)',
      floor: 'floor($1)',
      ceiling: 'ceil($1)',
      round: 'round(CAST($1 AS numeric), $2)',
      truncate: 'trunc(CAST($1 AS numeric), $2)',
      roundToEven: 'round($1)',
      squareRoot: 'sqrt($1)',
      value: ([sql = ''], { type, args: [value] }) =>
        type.kind === 'decimal' && value && is(value, 'integer') ? `CAST(${sql} AS numeric)` : sql,
      booleanToInteger: 'CAST($1 AS integer)',
      toInteger: 'CAST($1 AS bigint)',
      toDecimal: 'CAST($1 AS numeric)',
      toFloat: 'CAST($1 AS double precision)',

      integerToText: 'CAST($1 AS text)',
      decimalToText: ([sql], { args }) => `CAST(round(CAST(${sql} AS numeric), ${args[0]?.type.scale}) AS text)`,
      uuidToText: 'CAST($1 AS text)',
      length: 'length($1)',
      utf8Length: 'octet_length($1)',
      substring: ([value, ...counts]) =>
        `substr(${[value, ...counts.map((sql) => (/^\d{1,9}$/.test(sql) ? sql : `CAST(${sql} AS integer)`))].join(', ')})`,
      position: 'strpos($1, $2)',
      repeat: 'repeat($1, CAST($2 AS integer))',
      reverse: 'reverse($1)',
      trimStart: 'ltrim($1, $2)',
      trimEnd: 'rtrim($1, $2)',
      padStart: 'lpad($*)',
      padEnd: 'rpad($*)',
      upper: cased('upper'),
      lower: cased('lower'),
      upperAscii: collated('upper', 'C'),
      lowerAscii: collated('lower', 'C'),
      withoutAccents: String.raw`normalize(regexp_replace(normalize($1, NFD), '(?<=[A-Z\u0391-\u03a9])[\u0300-\u036f]+', '', 'g'), NFC)`,
      like: '($1 LIKE $2)',
      matches: '($1 COLLATE "C" ~ $2 COLLATE "C")',
      jsonText: ([document], call) => `(CAST(${document} AS json) #>> ${path(call)})`,
      isJsonNull: ([document], call) => `(json_typeof(CAST(${document} AS json) #> ${path(call)}) = 'null')`,

      year: extracted('year'),
      month: extracted('month'),
      day: extracted('day'),
      hour: extracted('hour'),
      minute: extracted('minute'),
      second: extracted('second'),
      dayOfWeek: extracted('dow'),
      dayOfYear: extracted('doy'),
      microsecond: '(CAST(extract(microseconds FROM CAST($1 AS timestamp)) AS integer) % 1000000)',
      epochDays: "($1 - DATE '1970-01-01')",
      epochSeconds: 'CAST(floor(extract(epoch FROM $1)) AS bigint)',
      toDate: 'CAST($1 AS date)',
      toTimestamp: 'CAST($1 AS timestamp)',
      toInstant: 'CAST($1 AS timestamptz)',
      utcTimestamp: "($1 AT TIME ZONE 'UTC')",
      withoutFraction: "date_trunc('second', $1)",
      addDays: shifted('day'),
      addSeconds: shifted('second'),
      addMonths: shifted('month'),
      format,
      now: 'CURRENT_TIMESTAMP',
      randomUuid: 'gen_random_uuid()',
    },
    constant: (value, { kind }) =>
      kind === 'boolean' ? String(value === 't') : `CAST(${textLiteral(value)} AS ${TYPES[kind]})`,
    nullOf: ({ kind }) => (kind in TYPES ? `CAST(NULL AS ${TYPES[kind]})` : 'NULL'),
    comparedText: (sql, { isOrdered }) => (isOrdered ? `(${sql} COLLATE "C")` : sql),
    operand: (sql, { type }) => (type.kind === 'float' && type.bytes === 4 ? `CAST(${sql} AS double precision)` : sql),
    aggregate(sql, { aggregation, type }) {
      if (type.kind === 'text' && aggregation !== 'lag' && aggregation !== 'lead') return `(${sql} COLLATE "default")`;
      return aggregation === 'sum' && type.kind !== 'float' ? `CAST(${sql} AS ${TYPES[type.kind]})` : sql;
    },
    list,
    nulls: { hasClause: true, first: false },
    noLimit: 'ALL',
  };
}
