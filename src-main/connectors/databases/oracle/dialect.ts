import type { LogicalType } from '../../../../src-shared/schema.ts';
import { type Dialect, doubleQuoted, isNumeral, singleQuoted } from '../../kit/sql/dialect.ts';
import type { Syntax } from '../../kit/sql/lexer.ts';

/** `q'[it's]'` ends at the closing bracket, or at the same character again, before a quote. */
export const syntax: Syntax = {
  strings: [/[nN]?[qQ]'(?:\[[^]*?\]|\{[^]*?\}|\([^]*?\)|<[^]*?>|([^\s[{(<])[^]*?\1)'/],
};

const SECONDS = 'SYYYY-MM-DD HH24:MI:SS';
export const formats = { date: SECONDS, timestamp: `${SECONDS}.FF9`, instant: `${SECONDS}.FF9 TZH:TZM` };
export type MomentKind = keyof typeof formats;

export function isMoment(kind: string): kind is MomentKind {
  return Object.hasOwn(formats, kind);
}

/** Turns text in one of the `formats` into a value, whatever the session's own formats are. */
export function momentSql(kind: MomentKind, text: string): string {
  return `${{ date: 'TO_DATE', timestamp: 'TO_TIMESTAMP', instant: 'TO_TIMESTAMP_TZ' }[kind]}(${text}, '${formats[kind]}')`;
}

const MOMENT = /^(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d:\d\d)(?:\.(\d+))?)?(?:([+-]\d\d)(:\d\d)?)?( BC)?$/;

/** A row's value in one of the `formats`. Undefined if it is none that Oracle has. */
export function momentText(kind: MomentKind, value: string): string | undefined {
  const [, date, time = '00:00:00', fraction = '', hours = '+00', minutes = ':00', era] = MOMENT.exec(value) ?? [];
  if (date === undefined) return undefined;
  const seconds = `${era ? '-' : ''}${date} ${time}`;
  if (kind === 'date') return /[1-9]/.test(fraction) ? undefined : seconds;
  return `${seconds}.${fraction.padEnd(9, '0').slice(0, 9)}${kind === 'instant' ? ` ${hours}${minutes}` : ''}`;
}

function literal(value: string, type: LogicalType): string {
  if (isNumeral(value, type))
    return type.kind === 'float' ? `CAST('${value}' AS BINARY_${type.bytes === 4 ? 'FLOAT' : 'DOUBLE'})` : value;
  if (type.kind === 'boolean' && /^[tf]$/.test(value)) return value === 't' ? '1' : '0';
  if (type.kind === 'binary' && /^\\x[\da-f]*$/i.test(value)) return `HEXTORAW('${value.slice(2)}')`;
  if (!isMoment(type.kind)) return singleQuoted(value);
  // Compared with a timestamp, a DATE column could not use its index.
  const kind = type.kind === 'instant' ? type.kind : momentText('date', value) ? 'date' : 'timestamp';
  return momentSql(kind, singleQuoted(momentText(kind, value) ?? value));
}

/** Only another schema's tables name theirs, since each session sets its current one. */
export const dialect: Dialect = {
  syntax,
  literal,
  name: doubleQuoted,
  firstSql: (query) => `${query} FETCH FIRST 1 ROWS ONLY`,
  table: ({ schema, name }) => (schema === undefined ? [name] : [schema, name]).map(doubleQuoted).join('.'),
};
