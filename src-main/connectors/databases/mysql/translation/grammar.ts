/**
 * What MySQL's and MariaDB's SQL means, by the names that their catalogs print.
 * https://dev.mysql.com/doc/refman/8.4/en/built-in-function-reference.html
 */
import { type Collation, type DatePart, type Expression, refuse } from '../../../../engine/translation/tree.ts';
import * as b from '../../../kit/translation/build.ts';
import { choice, extreme, firstKnown, isSame, momentsAlike, nullIf } from '../../../kit/translation/comparing.ts';
import * as dates from '../../../kit/translation/dates.ts';
import type { Builder, Grammar } from '../../../kit/translation/grammar.ts';
import { isJson, isJsonNull, jsonAtPath, jsonText } from '../../../kit/translation/json.ts';
import * as numbers from '../../../kit/translation/numbers.ts';
import { matches } from '../../../kit/translation/patterns.ts';
import * as texts from '../../../kit/translation/text.ts';
import type { Server } from '../server.ts';
import { labelsOf } from '../types.ts';
import { arithmetic, divide, shown } from './numbers.ts';
import { respell } from './respell.ts';

export interface Setting extends Pick<Server, 'isMariaDb' | 'caseSensitiveTables'> {
  database: string;
}

export const FORMAT_CODES: Required<dates.FormatCodes> = {
  year: '%Y',
  month: '%m',
  day: '%d',
  hour: '%H',
  minute: '%i',
  second: '%s',
  dayOfYear: '%j',
  monthName: '%M',
  shortMonthName: '%b',
  dayName: '%W',
};
/** What `to_days` gives for the start of 1970. */
const EPOCH_DAY = 719_528;
const PARTS = ['year', 'month', 'day', 'hour', 'minute', 'second', 'microsecond'];

function collationNamed(name: string): Collation {
  const ignoresTrailingSpaces = !/_(0900|nopad)_/.test(name);
  if (name.endsWith('_bin')) return { order: 'code', ignoresTrailingSpaces };
  const order = /^(utf8|ascii).*_general_(nopad_)?ci$/.test(name) ? 'code' : 'language';
  if (!name.endsWith('_ci')) return { order, ignoresTrailingSpaces };
  return {
    order,
    ignoresTrailingSpaces,
    ignoresCase: 'all',
    ignoresAccents: !/_as_|^ascii|^latin1_general/.test(name),
  };
}

/** A position of 0, or one before the start, gives the empty text. A negative one counts from the end. */
function substring(value: Expression, start: Expression, count?: Expression): Expression {
  const at = numbers.asInteger(start);
  if (numbers.lowerBound(at) >= 1) return texts.substring(value, at, count);
  const [size, one] = [texts.length(value), b.integer(1)];
  const fromEnd = numbers.add(numbers.add(size, at), one);
  const isFrom = (position: Expression): Expression => b.call('>=', b.BOOLEAN, position, one);
  const first = b.cases(isFrom(at), at, isFrom(fromEnd), fromEnd, b.isNull(at), b.NULL, numbers.add(size, one));
  return texts.substring(value, first, count);
}

function cast(value: Expression, type: string, [size, scale = 0]: number[]): Expression {
  const number = (): Expression =>
    b.is(value, 'text') && b.valueOf(value) ? numbers.numeral(b.valueOf(value) ?? '') : value;
  if (type === 'signed') return numbers.nearestInteger(number());
  if (type === 'decimal') return numbers.round(numbers.toDecimal(number()), b.integer(scale));
  if (type === 'double') return numbers.toFloat(number());
  if (type === 'date') return dates.toDate(value);
  if (type === 'timestamp' || (type === 'datetime' && (size ?? 0) >= (dates.asMoment(value).type.scale ?? 0)))
    return dates.toTimestamp(value);
  if (type !== 'char') refuse(`its cast to ${type} has no translation`);
  const text = b.retyped(texts.asText(shown(value)), b.TEXT);
  return size === undefined ? text : texts.left(text, b.integer(size));
}

/** Where MariaDB compares bytes, it gives NULL for a replacement that is NULL only if there is something to replace. */
function replaceInMariaDb(value: Expression, from: Expression, to: Expression): Expression {
  const { collation, encoding } = b.commonType([value, from, to]);
  const comparesBytes = encoding === 1 || (collation !== undefined && !collation.ignoresCase);
  if (b.valueOf(to) === undefined && (comparesBytes || !b.valueOf(from)))
    refuse('its replacement text is not a constant');
  return texts.replace(value, from, to);
}

function functionsOf(grammar: Grammar, isMariaDb: boolean): Record<string, Builder> {
  const collationOf = (...values: Expression[]): Collation => grammar.collationOf(values);
  const like = (value: Expression, pattern: Expression, escape = b.text('\\')): Expression =>
    texts.like(value, pattern, b.constantText(escape, 'escape character'), collationOf(value, pattern));
  const regexp = (value: Expression, pattern: Expression): Expression =>
    matches(value, pattern, { ignoresCase: Boolean(collationOf(value).ignoresCase), mindsNewlines: true });
  const clock = (now: Expression): Builder => [
    [0, 1],
    (digits?: Expression) => (Number(b.valueOf(digits) ?? 0) > 0 ? now : dates.startOf('second', now)),
  ];
  const part =
    (name: DatePart) =>
    (value: Expression): Expression =>
      dates.part(name, value);
  const named =
    (field: string) =>
    (value: Expression): Expression =>
      dates.format(value, ['', field]);
  const upper = (value: Expression): Expression => texts.upper(value);
  const lower = (value: Expression): Expression => texts.lower(value);
  return {
    ...arithmetic(isMariaDb),
    greatest: ['many', (...values) => extreme(grammar, 'greatest', values)],
    least: ['many', (...values) => extreme(grammar, 'least', values)],

    '!': b.not,
    '<=>': (x, y) => isSame(grammar, x, y),
    if: (condition, x, y) => choice(grammar, [condition], [x, y]),
    ifnull: (x, y) => firstKnown(grammar, x, y),
    coalesce: ['many', (...values) => firstKnown(grammar, ...values)],
    nullif: (x, y) => nullIf(grammar, x, y),
    isnull: b.isNull,

    concat: ['many', (...values) => texts.concat(...values.map(shown))],
    concat_ws: ['many', (separator, ...values) => texts.concatWith(separator, ...values.map(shown))],
    char_length: texts.length,
    length: texts.byteLength,
    octet_length: texts.byteLength,
    upper,
    ucase: upper,
    lower,
    lcase: lower,
    substr: [[2, 3], substring],
    left: texts.left,
    right: texts.right,
    btrim: [[1, 2], texts.trim],
    ltrim: [[1, 2], texts.trimStart],
    rtrim: [[1, 2], texts.trimEnd],
    lpad: [[2, 3], texts.padStart],
    rpad: [[2, 3], texts.padEnd],
    replace: isMariaDb ? replaceInMariaDb : texts.replace,
    repeat: texts.repeat,
    reverse: texts.reverse,
    locate: (sought, value) => texts.position(value, sought, collationOf(value, sought)),
    convert: (value, set) =>
      /^utf8(mb4)?$/.test(b.valueOf(set) ?? '')
        ? b.retyped(texts.asText(value), { ...b.TEXT, encoding: 8 })
        : refuse(`it uses the character set ${b.valueOf(set)}`),
    '~~': [[2, 3], like],
    '!~~': [[2, 3], (value, pattern, escape?: Expression) => b.not(like(value, pattern, escape))],
    regexp,
    regexp_like: regexp,
    json_valid: isJson,
    json_extract: jsonAtPath,
    json_unquote: (value) =>
      b.retyped(b.cases(isJsonNull(value), b.text('null'), jsonText(value)), {
        ...b.TEXT,
        collation: collationNamed('utf8mb4_bin'),
      }),

    now: clock(dates.toTimestamp(dates.NOW)),
    current_timestamp: clock(dates.toTimestamp(dates.NOW)),
    utc_timestamp: clock(dates.utcTimestamp(dates.NOW)),
    curdate: () => dates.toDate(dates.NOW),
    utc_date: () => dates.toDate(dates.utcTimestamp(dates.NOW)),
    unix_timestamp: [
      [0, 1],
      (value: Expression = dates.NOW) =>
        value === dates.NOW || (b.is(value, 'instant') && value.type.scale === 0)
          ? dates.epochSeconds(value)
          : b.misused(value, 'a point in time'),
    ],
    interval: (amount, unit) => dates.interval(amount, b.valueOf(unit) ?? ''),
    ...Object.fromEntries(PARTS.map((name) => [name, part(name as DatePart)])),
    extract(unit, value) {
      const name = b.valueOf(unit) ?? '';
      if (name === 'quarter') return dates.quarter(value);
      return PARTS.includes(name) ? dates.part(name as DatePart, value) : refuse(`it takes the ${name} of a date`);
    },
    dayofmonth: part('day'),
    dayofyear: part('dayOfYear'),
    dayofweek: (value) => numbers.add(dates.part('dayOfWeek', value), b.integer(1)),
    weekday: (value) => numbers.subtract(dates.isoDayOfWeek(value), b.integer(1)),
    quarter: dates.quarter,
    monthname: named('monthName'),
    dayname: named('dayName'),
    last_day: (value) =>
      dates.toDate(
        dates.shifted(dates.shifted(dates.startOf('month', value), b.integer(1), 'month'), b.integer(-1), 'day'),
      ),
    to_days: (value) => numbers.add(dates.epochDays(value), b.integer(EPOCH_DAY)),
    timestampdiff: (unit, from, to) => dates.unitsBetween(b.valueOf(unit) ?? '', from, to),
    date_format(value, pattern) {
      const codes = b
        .constantText(pattern, 'date format')
        .replace(/%[^]/g, (code) => ({ '%T': '%H:%i:%s', '%S': '%s' })[code] ?? code);
      return codes.includes('%')
        ? dates.formatBy(value, codes, /%[^]?/, FORMAT_CODES)
        : refuse('its date format has no field');
    },
    uuid: () => texts.asText(b.call('randomUuid', { kind: 'uuid' })),
  };
}

export function grammarOf({ isMariaDb, caseSensitiveTables, database }: Setting): Grammar {
  const usual = collationNamed(isMariaDb ? 'utf8mb4_general_ci' : 'utf8mb4_0900_ai_ci');
  const grammar: Grammar = {
    respell,
    foldName: (name) => name.toLowerCase(),
    foldTableName: (name) => (caseSensitiveTables ? name : name.toLowerCase()),
    defaultSchema: database,
    columnType({ native, collationSql: name }, type) {
      if (type.kind === 'float')
        return { ...type, shownScale: /,\d+\)/.test(native) ? Number(/,(\d+)/.exec(native)?.[1]) : undefined };
      const isEnum = /^enum\b/i.test(native);
      if (name === undefined || (type.kind !== 'text' && !isEnum && !/^set\b/i.test(native))) return type;
      const collation = { ...collationNamed(name), ...(isEnum && { order: labelsOf(native) }) };
      return {
        kind: 'text',
        collation,
        encoding: name.startsWith('utf8') ? 8 : /^(latin|ascii)/.test(name) ? 1 : undefined,
      };
    },
    number: numbers.numeral,
    functions: {},
    cast,
    collation: collationNamed,
    collationOf(values) {
      const { collation = usual } = b.commonType(values);
      // Only an enum's own column sorts by its labels.
      return Array.isArray(collation.order) && !values[0]?.type.origin
        ? { ...collation, order: 'language' }
        : collation;
    },
    // MariaDB compares decimals as they are shown.
    operands: (operator, x, y) => (isMariaDb ? [operator, shown(x), shown(y)] : [operator, x, y]),
    mixed: (values) =>
      values.every(dates.isMoment) ? momentsAlike(values) : values.map((value) => texts.asText(shown(value))),
    result: (value) => (b.is(value, 'boolean') && !value.type.origin ? b.asNumber(value) : shown(value)),
    sum: (value, sum) => sum(b.is(value, 'integer') ? numbers.toDecimal(value) : value),
    average: divide,
    lists: { group_concat: (separator, ...values) => [texts.concat(...values.map(shown)), separator] },
    nullsFirst: true,
    qualifiesColumns: true,
  };
  grammar.functions = functionsOf(grammar, isMariaDb);
  return grammar;
}
