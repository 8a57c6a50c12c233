import type { LogicalType } from '../../../../src-shared/schema.ts';
import { formatMoment, parseMoment } from '../../../engine/values/times.ts';
import { type Dialect, doubleQuoted, isNumeral, singleQuoted } from '../../kit/sql/dialect.ts';
import type { Syntax } from '../../kit/sql/lexer.ts';

export const DEFAULT_SCHEMA = 'dbo';

/** Tells any two texts apart, but for trailing spaces, which SQL Server never compares. */
export const BINARY_COLLATION = 'Latin1_General_100_BIN2';

export const syntax: Syntax = { names: [/\[[^\]]*(?:\]\][^\]]*)*\]/], nestedComments: true };

/** Brackets are how the server spells names in its own definitions. Every session takes double quotes too. */
export function quoted(name: string): string {
  return name.includes(']') ? doubleQuoted(name) : `[${name}]`;
}

/** T-SQL drops a backslash and the line break after it, so such a pair gets a second one to drop. */
export function textLiteral(text: string): string {
  return `N${singleQuoted(text).replace(/\\(\r?\n)/g, '\\\\$1$1')}`;
}

/** An instant in UTC ends in `+00`, which SQL Server wants with its minutes. */
export function fullOffset(instant: string): string {
  return instant.endsWith('+00') ? `${instant}:00` : instant;
}

const timeTypes: Record<string, string> = { date: 'date', time: 'time', timestamp: 'datetime2' };

function literal(value: string, type: LogicalType): string {
  // A number with an exponent is a float.
  if (isNumeral(value, type)) return type.kind === 'float' && !/e/i.test(value) ? `${value}e0` : value;
  if (type.kind === 'boolean' && /^[tf]$/.test(value)) return value === 't' ? '1' : '0';
  if (type.kind === 'binary' && /^\\x[\da-f]*$/i.test(value)) return `0x${value.slice(2)}`;
  if (type.kind === 'instant') return `CAST(${textLiteral(fullOffset(value))} AS datetimeoffset)`;
  const native = timeTypes[type.kind];
  return native ? `CAST(${textLiteral(value)} AS ${native})` : textLiteral(value);
}

export function dialectIn(defaultSchema: string): Dialect {
  return {
    syntax,
    name: quoted,
    table: ({ schema = defaultSchema, name }) => `${quoted(schema)}.${quoted(name)}`,
    literal,
    firstSql: (query) => query.replace(/^SELECT/, 'SELECT TOP (1)'),
    // A datetime counts three hundredths of a second. One that reads .997 is less than the datetime2 of that spelling.
    compare({ name, native }, operator, value) {
      const moment = native === 'datetime' ? parseMoment(value) : undefined;
      if (!moment || moment.date < '1753' || !/^\d\d[037]$/.test(moment.fraction.padEnd(3, '0'))) return undefined;
      return `${quoted(name)} ${operator} CONVERT(datetime, ${textLiteral(formatMoment(moment))}, 121)`;
    },
  };
}
