/** How MySQL and MariaDB write a tree. https://dev.mysql.com/doc/refman/8.4/en/built-in-function-reference.html */
import type { DateField, Expression } from '../../../../engine/translation/tree.ts';
import { valueOf } from '../../../kit/translation/build.ts';
import { keysOf } from '../../../kit/translation/json.ts';
import type { Spelling, Template } from '../../../kit/translation/spelling.ts';
import { exactCollation } from '../ddl.ts';
import { dialect, quoted, textLiteral } from '../dialect.ts';
import type { Server } from '../server.ts';
import { FORMAT_CODES } from './grammar.ts';

const NOW = 'utc_timestamp(6)';

/** The server has no function that leaves other letters alone. */
const asciiCase =
  (change: (letter: string) => [string, string]): Template =>
  ([value = ''], { args }) =>
    Array.from(valueOf(args[1]) ?? '').reduce(
      (sql, letter) => `replace(${sql}, '${change(letter).join("', '")}')`,
      value,
    );

/** Writes the first argument so that it compares by character code. */
const exactly =
  (spell: (value: string, other: string, call: Expression) => string): Template =>
  ([, other = ''], call, writing) =>
    spell(writing.compared(call.args[0] as Expression, false), other, call);

/** Version 4. The server's own `uuid()` can be guessed, so it serves only where there are no random bytes. */
function randomUuid({ isMariaDb, product }: Server): string {
  const [major = 0, minor = 0] = product.replace(/^\D+/, '').split('.').map(Number);
  if (isMariaDb && major * 100 + minor < 1010) return 'concat(uuid())';
  const hex = (bytes: number): string => `hex(random_bytes(${bytes}))`;
  const variant = `substr('89ab', 1 + ascii(random_bytes(1)) % 4, 1)`;
  return `lower(concat(${hex(4)}, '-', ${hex(2)}, '-4', substr(${hex(2)}, 2), '-', ${variant}, substr(${hex(2)}, 2), '-', ${hex(6)}))`;
}

export function spellingOf(server: Server): Spelling {
  const extracted = (call: Expression, document = ''): string =>
    `json_extract(${document}, '$.${keysOf(call).join('.')}')`;
  return {
    dialect,
    relation: ({ name }) => quoted(name),
    operations: {
      isSame: exactly((a, b) => `(${a} <=> ${b})`),
      greatest: 'greatest($*)',
      least: 'least($*)',
      // A quotient has four digits more than its dividend.
      divide: ([a, b], { type }) =>
        type.kind === 'float' ? `(${a} / ${b})` : `(CAST(${a} AS DECIMAL(65, 26)) / ${b})`,
      divideWhole: '($1 DIV $2)',
      remainder: '($1 % $2)',
      sign: 'sign($1)',
      floor: 'floor($1)',
      ceiling: 'ceiling($1)',
      round: 'round($1, $2)',
      truncate: 'truncate($1, $2)',
      roundToEven: 'round($1)',
      squareRoot: 'sqrt($1)',
      toInteger: 'CAST($1 AS SIGNED)',
      toDecimal: 'CAST($1 AS DECIMAL(65, 30))',
      toFloat: 'CAST($1 AS DOUBLE)',

      integerToText: 'concat($1)',
      decimalToText: ([sql], { args }) => `concat(CAST(${sql} AS DECIMAL(65, ${args[0]?.type.scale})))`,
      concat: 'concat($*)',
      length: 'char_length($1)',
      utf8Length: 'octet_length($1)',
      position: exactly((value, sought) => `locate(${sought}, ${value})`),
      repeat: 'repeat($*)',
      reverse: 'reverse($1)',
      trimStart: 'trim(LEADING $2 FROM $1)',
      trimEnd: 'trim(TRAILING $2 FROM $1)',
      padStart: 'lpad($*)',
      padEnd: 'rpad($*)',
      upper: 'upper($1)',
      lower: 'lower($1)',
      upperAscii: asciiCase((letter) => [letter, letter.toUpperCase()]),
      lowerAscii: asciiCase((letter) => [letter.toUpperCase(), letter]),
      like: exactly((value, pattern) => `(${value} LIKE ${pattern})`),
      matches: exactly((value, _, { args }) => {
        const pattern = (valueOf(args[1]) ?? '').replace(/\\[^]|\[(?:\\[^]|[^\]])*\]|\$/g, (piece) =>
          piece === '$' ? '\\z' : piece,
        );
        return `(${value} REGEXP ${textLiteral(`(?s)${pattern}`)})`;
      }),
      isJson: 'json_valid($1)',
      jsonText: ([document], call) =>
        `CASE WHEN json_type(${extracted(call, document)}) <> 'NULL' THEN json_unquote(${extracted(call, document)}) END`,

      year: 'year($1)',
      month: 'month($1)',
      day: 'dayofmonth($1)',
      hour: 'hour($1)',
      minute: 'minute($1)',
      second: 'second($1)',
      microsecond: 'microsecond($1)',
      dayOfWeek: '(CAST(dayofweek($1) AS SIGNED) - 1)',
      dayOfYear: 'dayofyear($1)',
      epochDays: "datediff($1, DATE '1970-01-01')",
      epochSeconds: "(to_seconds($1) - to_seconds(DATE '1970-01-01'))",
      // The copy holds instants in UTC. Only the clock can be read in the session's time zone.
      toDate: ([moment]) => (moment === NOW ? 'curdate()' : `CAST(${moment} AS DATE)`),
      toTimestamp: ([moment]) => (moment === NOW ? 'now(6)' : `CAST(${moment} AS DATETIME(6))`),
      toInstant: 'CAST($1 AS DATETIME(6))',
      utcTimestamp: '$1',
      withoutFraction: '($1 - INTERVAL microsecond($1) MICROSECOND)',
      addDays: '($1 + INTERVAL $2 DAY)',
      addSeconds: '($1 + INTERVAL $2 SECOND)',
      addMonths: '($1 + INTERVAL $2 MONTH)',
      format([moment], { args }) {
        const pieces = args.slice(1).map((piece) => valueOf(piece) ?? '');
        const codes = pieces.map((piece, at) =>
          at % 2 ? FORMAT_CODES[piece as DateField] : piece.replaceAll('%', '%%'),
        );
        return `date_format(${moment}, ${textLiteral(codes.join(''))})`;
      },
      now: NOW,
      randomUuid: randomUuid(server),
    },
    constant(value, { kind }) {
      if (kind === 'boolean') return String(value === 't');
      if (kind === 'float') return /e/i.test(value) ? value : `${value}e0`;
      const prefix =
        { date: 'DATE ', time: 'TIME ', timestamp: 'TIMESTAMP ', instant: 'TIMESTAMP ' }[kind as string] ?? '';
      return prefix + textLiteral(value.replace(/\+00$/, ''));
    },
    // Text that comes from no column has the connection's collation, which ignores letter case.
    comparedText: (sql, { isColumn }) =>
      isColumn ? sql : `(CONVERT(${sql} USING utf8mb4) COLLATE ${exactCollation(server)})`,
    list({ args: [value, separator], distinctBy, order }, writing) {
      writing.caution('These cut a list of texts short at group_concat_max_len');
      const item = writing.compared(value as Expression, false);
      return `group_concat(${distinctBy ? 'DISTINCT ' : ''}${item}${writing.order(order)} SEPARATOR ${writing.write(separator as Expression)})`;
    },
    nulls: { hasClause: false, first: true },
    noLimit: '18446744073709551615',
    lacksFullJoin: true,
  };
}
