import { isUtf8 } from 'node:buffer';
import type { Column } from '../../../../src-shared/schema.ts';
import { familyOf } from '../../../engine/values/types.ts';
import { textOf, tokenize } from '../../kit/sql/lexer.ts';
import { syntax, unescaped } from './dialect.ts';
import type { Server } from './server.ts';

/** MySQL, unlike MariaDB, lists an expression with its quotes escaped, and each byte of its UTF-8 as a character. */
export function expressionOf(text: string, { isMariaDb }: Pick<Server, 'isMariaDb'>): string {
  if (isMariaDb) return text;
  const bytes = Buffer.from(text, 'latin1');
  const decoded = bytes.toString('latin1') === text && isUtf8(bytes) ? bytes.toString() : text;
  return decoded.replace(/\\(['\\])/g, '$1');
}

/** MySQL lists each string after its character set. MariaDB would store such a string without escaping its quotes. */
export function withoutIntroducers(sql: string): string {
  const tokens = tokenize(sql, syntax);
  const isIntroducer = (text: string, at: number): boolean =>
    /^_(utf8(mb[34])?|ascii)$/.test(text) && tokens[at + 1]?.kind === 'string';
  return textOf(tokens.filter(({ text }, at) => !isIntroducer(text, at)));
}

function constantOf(sql: string, { type }: Column): string | undefined {
  const [, bits, hex, quotedText] =
    /^(?:b'([01]+)'|(?:0x|x')([\da-f]*)'?|(?:_\w+)?'((?:[^'\\]|\\[^]|'')*)')$/i.exec(sql) ?? [];
  const text =
    (quotedText && unescaped(quotedText)) ??
    (bits === undefined ? /^-?[\d.]+(e[+-]?\d+)?$/i.exec(sql)?.[0] : String(BigInt(`0b${bits}`)));
  if (type.kind === 'binary')
    return (hex ?? text) === undefined
      ? undefined
      : `\\x${hex?.toLowerCase() ?? Buffer.from(text ?? '').toString('hex')}`;
  if (text === undefined) return undefined;
  if (type.kind === 'boolean') return text === '0' ? 'f' : 't';
  return type.kind === 'instant' ? `${text}+00` : text;
}

/** Reads a default that is spelt as SQL. */
export function readDefault(sql: string, column: Column): Pick<Column, 'default' | 'defaultSql'> {
  if (sql === 'NULL') return {};
  const isTime = ['moment', 'time'].includes(familyOf(column.type));
  if (isTime && /^(current_timestamp|now|sysdate|curdate|curtime|utc_timestamp)(\(\d?\))?$/i.test(sql)) {
    // Only this one, on these types, is no expression to MySQL.
    const isPlain = /^current_timestamp/i.test(sql) && ['timestamp', 'instant'].includes(column.type.kind);
    return { default: { kind: 'now' }, defaultSql: isPlain ? sql : `(${sql})` };
  }
  const value = constantOf(sql, column);
  if (value !== undefined) return { default: { kind: 'value', value }, defaultSql: sql === '0x' ? "''" : sql };
  // A sequence is named with its database, so the copy would draw on the source's.
  return { default: { kind: 'expression' }, defaultSql: /\bnextval\(/i.test(sql) ? undefined : `(${sql})` };
}
