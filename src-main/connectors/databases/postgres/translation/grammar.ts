/**
 * What PostgreSQL's SQL means, as its catalog prints it: with every cast written out.
 * https://www.postgresql.org/docs/current/functions.html
 */
import { type Collation, type DatePart, type Expression, refuse } from '../../../../engine/translation/tree.ts';
import * as b from '../../../kit/translation/build.ts';
import { choice, compare, extreme, firstKnown, momentsAlike } from '../../../kit/translation/comparing.ts';
import * as dates from '../../../kit/translation/dates.ts';
import type { Builder, Grammar } from '../../../kit/translation/grammar.ts';
import { jsonAt, jsonText } from '../../../kit/translation/json.ts';
import * as numbers from '../../../kit/translation/numbers.ts';
import { matches } from '../../../kit/translation/patterns.ts';
import * as texts from '../../../kit/translation/text.ts';
import { DEFAULT_SCHEMA } from '../dialect.ts';
import { castTo } from './casts.ts';

export interface Locale {
  /** The database's own. `order` is empty where ICU sorts. */
  order: string;
  letters: string;
  isUtf8: boolean;
  /** The labels of each enum, by its name as the catalog prints it. */
  enums: Record<string, string[]>;
  textDomains: string[];
  /** Collations that take different texts for equal. */
  loose: string[];
}

export const FORMAT_CODES: Required<dates.FormatCodes> = {
  year: 'YYYY',
  month: 'MM',
  day: 'DD',
  hour: 'HH24',
  minute: 'MI',
  second: 'SS',
  dayOfYear: 'DDD',
  monthName: 'FMMonth',
  shortMonthName: 'Mon',
  dayName: 'FMDay',
};
const FORMAT_CODE = /FMMonth|FMDay|SSSS|HH24|YYYY|DDD|Mon|MM|DD|MI|SS|[A-Za-z"\\]/;
const PARTS: Record<string, DatePart> = {
  year: 'year',
  month: 'month',
  day: 'day',
  hour: 'hour',
  minute: 'minute',
  dow: 'dayOfWeek',
  doy: 'dayOfYear',
};
const BY_CODE = /^(C|POSIX|C\.utf-?8|ucs_basic|pg_c_utf8)$/i;
const MILLIONTH = numbers.numeral('0.000001');
const UUID = b.call('randomUuid', { kind: 'uuid' });

function extract(field: Expression, value: Expression): Expression {
  const name = b.constantText(field, 'date field').toLowerCase();
  const seconds = (moment: Expression): Expression => numbers.multiply(dates.epochMicroseconds(moment), MILLIONTH);
  if (name === 'epoch' && b.isCall(value, 'subtract')) return value.args.map(seconds).reduce(numbers.subtract);
  if (name === 'epoch') return seconds(value);
  if (name === 'second')
    return numbers.add(dates.part(name, value), numbers.multiply(dates.part('microsecond', value), MILLIONTH));
  if (name === 'quarter') return dates.quarter(value);
  if (name === 'isodow') return dates.isoDayOfWeek(value);
  return dates.part(PARTS[name] ?? refuse(`it takes the ${name} of a date`), value);
}

function plus(x: Expression, y: Expression): Expression {
  if (!dates.isMoment(x)) return dates.isMoment(y) ? plus(y, x) : numbers.add(x, y);
  return b.is(y, 'interval')
    ? dates.plusInterval(b.is(x, 'date') ? dates.toTimestamp(x) : x, y, 1)
    : dates.shifted(x, y, 'day');
}

function minus(x: Expression, y?: Expression): Expression {
  if (!y) return numbers.negate(x);
  if (!dates.isMoment(x)) return numbers.subtract(x, y);
  if (b.is(y, 'interval')) return dates.plusInterval(b.is(x, 'date') ? dates.toTimestamp(x) : x, y, -1);
  if (b.is(y, 'integer')) return dates.shifted(x, numbers.negate(y), 'day');
  if (b.is(x, 'date') && b.is(y, 'date')) return numbers.subtract(dates.epochDays(x), dates.epochDays(y));
  return b.call('subtract', { kind: 'interval' }, ...momentsAlike([x, y]));
}

function substring(value: Expression, start: Expression, count?: Expression): Expression {
  if (!b.is(start, 'integer')) refuse('it takes a substring by a pattern');
  const first = numbers.atLeast(1, start);
  // Positions before the first character count toward the length.
  return texts.substring(
    value,
    first,
    count && (first === start ? count : numbers.subtract(numbers.add(start, count), first)),
  );
}

/** A negative count leaves out so many characters at the other end. */
function kept(value: Expression, count: Expression): Expression {
  if (numbers.lowerBound(count) >= 0) return count;
  return b.cases(b.call('<', b.BOOLEAN, count, b.integer(0)), numbers.add(texts.length(value), count), count);
}

/** PostgreSQL spells a truth value as a word, where the others give a digit. */
function printed(value: Expression): Expression {
  return b.is(value, 'boolean') ? b.misused(value, 'text') : value;
}

function functionsOf(grammar: Grammar, letters: 'ascii' | 'all'): Record<string, Builder> {
  const like =
    (ignoresCase?: 'ascii' | 'all') =>
    (value: Expression, pattern: Expression, escape = b.text('\\')): Expression =>
      texts.like(value, pattern, b.constantText(escape, 'escape character'), { order: 'code', ignoresCase });
  const regex =
    (ignoresCase: boolean) =>
    (value: Expression, pattern: Expression): Expression =>
      matches(value, pattern, { ignoresCase, mindsNewlines: false });
  /** They skip NULL. */
  const extremeKnown =
    (operation: 'greatest' | 'least') =>
    (...values: Expression[]): Expression =>
      extreme(
        grammar,
        operation,
        values.map((value) =>
          b.valueOf(value) === undefined
            ? firstKnown(grammar, value, ...values.filter((other) => other !== value))
            : value,
        ),
      );
  const length = (value: Expression): Expression => texts.length(value.type.isPadded ? texts.trimEnd(value) : value);
  const whole =
    (build: (value: Expression) => Expression) =>
    (value: Expression): Expression =>
      build(b.is(value, 'integer') ? numbers.toFloat(value) : value);
  const now = (): Expression => dates.NOW;
  const uuid = (): Expression => UUID;
  return {
    '+': plus,
    '-': [[1, 2], minus],
    '*': numbers.multiply,
    '/': (x, y) => (b.is(x, 'integer') && b.is(y, 'integer') ? numbers.divideWhole(x, y) : numbers.divide(x, y)),
    '%': numbers.remainder,
    mod: numbers.remainder,
    div: (x, y) => numbers.toDecimal(numbers.divideWhole(x, y)),
    '^': numbers.power,
    power: numbers.power,
    sqrt: (x) => (b.is(x, 'float') ? numbers.squareRoot(x) : numbers.toDecimal(numbers.squareRoot(x))),
    abs: numbers.abs,
    sign: (x) => (b.is(x, 'float') ? numbers.toFloat(numbers.sign(x)) : numbers.toDecimal(numbers.sign(x))),
    floor: whole(numbers.floor),
    ceil: whole(numbers.ceiling),
    ceiling: whole(numbers.ceiling),
    round: [[1, 2], numbers.roundByType],
    trunc: [[1, 2], numbers.truncate],
    greatest: ['many', extremeKnown('greatest')],
    least: ['many', extremeKnown('least')],
    num_nonnulls: [
      'many',
      (...values) => values.map((value) => b.asNumber(b.not(b.isNull(value)))).reduce(numbers.add),
    ],
    num_nulls: ['many', (...values) => values.map((value) => b.asNumber(b.isNull(value))).reduce(numbers.add)],

    '||': (x, y) => texts.concat(printed(x), printed(y)),
    concat: ['many', (...values) => texts.concatKnown(...values.map(printed))],
    concat_ws: ['many', (separator, ...values) => texts.concatWith(separator, ...values.map(printed))],
    length,
    char_length: length,
    character_length: length,
    octet_length: texts.byteLength,
    upper: (value) => texts.upper(value, letters),
    lower: (value) => texts.lower(value, letters),
    substr: [[2, 3], substring],
    substring: [[2, 3], substring],
    left: (value, count) => texts.left(value, kept(value, count)),
    right: (value, count) => texts.right(value, kept(value, count)),
    btrim: [[1, 2], texts.trim],
    ltrim: [[1, 2], texts.trimStart],
    rtrim: [[1, 2], texts.trimEnd],
    lpad: [[2, 3], texts.padStart],
    rpad: [[2, 3], texts.padEnd],
    replace: texts.replace,
    repeat: texts.repeat,
    reverse: texts.reverse,
    position: (value, part) => texts.position(value, part),
    strpos: (value, part) => texts.position(value, part),
    starts_with: (value, start) => compare(grammar, '=', texts.left(value, texts.length(start)), start),
    '~~': [[2, 3], like()],
    '!~~': [[2, 3], (...args) => b.not(like()(...(args as [Expression, Expression])))],
    '~~*': [[2, 3], like(letters)],
    '!~~*': [[2, 3], (...args) => b.not(like(letters)(...(args as [Expression, Expression])))],
    '~': regex(false),
    '!~': (value, pattern) => b.not(regex(false)(value, pattern)),
    '~*': regex(true),
    '!~*': (value, pattern) => b.not(regex(true)(value, pattern)),
    '->': (document, key) => jsonAt(document, key),
    '->>': (document, key) => jsonText(jsonAt(document, key)),

    now,
    current_timestamp: now,
    transaction_timestamp: now,
    current_date: () => dates.toDate(dates.NOW),
    localtimestamp: () => dates.toTimestamp(dates.NOW),
    date: dates.toDate,
    timezone: (zone, value) =>
      b.is(value, 'instant') && /^utc$/i.test(b.valueOf(zone) ?? '')
        ? dates.utcTimestamp(value)
        : refuse('it changes a time zone'),
    extract: (field, value) => numbers.toDecimal(extract(field, value)),
    date_part: (field, value) => numbers.toFloat(extract(field, value)),
    date_trunc: (unit, value) =>
      dates.toMoment(
        dates.startOf(b.constantText(unit, 'unit').toLowerCase(), value),
        b.is(value, 'instant') ? 'instant' : 'timestamp',
      ),
    to_char(value, pattern) {
      const formatted = dates.formatBy(value, b.constantText(pattern, 'date format'), FORMAT_CODE, FORMAT_CODES);
      return b.valueOf(pattern) === '' ? choice(grammar, [b.truth(false)], [formatted, b.NULL]) : formatted;
    },
    gen_random_uuid: uuid,
    uuidv4: uuid,
    'public.gen_random_uuid': uuid,
    'public.uuid_generate_v4': uuid,
    'extensions.uuid_generate_v4': uuid,
  };
}

export function grammarOf({ order, letters, isUtf8, enums, textDomains, loose }: Locale): Grammar {
  const collation = (name: string): Collation => {
    if (loose.includes(name)) refuse(`it uses the collation ${name}`);
    return { order: BY_CODE.test(name === 'default' ? order : name) ? 'code' : 'language' };
  };
  const labelsOf = (type: string): string[] | undefined =>
    Object.entries(enums).find(
      ([name]) => name.replaceAll('"', '').toLowerCase() === type.replaceAll('"', '').toLowerCase(),
    )?.[1];
  const grammar: Grammar = {
    respell: (sql) => ({ sql }),
    foldName: (name) => name,
    foldTableName: (name) => name,
    defaultSchema: DEFAULT_SCHEMA,
    columnType({ native, collationSql }, type) {
      const labels = labelsOf(native);
      if (labels) return { kind: 'text', collation: { order: labels } };
      const name = /"?([^"]*?)"?$/.exec(collationSql?.replace(/^\w+\./, '') ?? 'default')?.[1] ?? '';
      if (native === 'money' || loose.includes(name)) return { kind: 'other' };
      if (type.kind !== 'text' && !textDomains.includes(native)) return type;
      return { ...type, kind: 'text', collation: collation(name), encoding: isUtf8 ? 8 : undefined };
    },
    number: (digits) =>
      b.retyped(numbers.numeral(digits), {
        ...numbers.numeral(digits).type,
        isBig: Math.abs(Number(digits)) >= 2 ** 31,
      }),
    functions: {},
    cast: (value, type, sizes) =>
      labelsOf(type) && b.is(value, 'text', 'null') && value.node === 'constant'
        ? b.retyped(value, { kind: 'text', collation: { order: labelsOf(type) ?? [] } })
        : castTo(value, type, sizes),
    collation,
    collationOf: (values) => ({
      ...(b.commonType(values).collation ?? collation('default')),
      ignoresTrailingSpaces: values.some(({ type }) => type.isPadded),
    }),
    mixed: momentsAlike,
    result: (value) => value,
    sum: (value, sum) =>
      b.is(value, 'integer')
        ? value.type.isBig
          ? numbers.toDecimal(sum(value))
          : b.retyped(sum(value), { ...b.INTEGER, isBig: true })
        : sum(value),
    average: numbers.divide,
    lists: { string_agg: (value, separator) => [value, separator] },
    nullsFirst: false,
  };
  grammar.functions = functionsOf(grammar, /^(C|POSIX)$/.test(letters) ? 'ascii' : 'all');
  return grammar;
}
