import type { Column } from '../../../../src-shared/schema.ts';
import { type Dialect, isNumeral } from '../../kit/sql/dialect.ts';
import { BACKTICK_NAME, type Syntax } from '../../kit/sql/lexer.ts';

/** Holds for the sql_mode that every session sets. https://dev.mysql.com/doc/refman/8.4/en/language-structure.html */
export const syntax: Syntax = {
  strings: [/'(?:[^'\\]|\\[^]|'')*'/, /"(?:[^"\\]|\\[^]|"")*"/],
  names: [BACKTICK_NAME],
  lineComment: /(?:#|--(?![!-~\u0080-\uffff]))[^\n]*/,
};

export const NAME_LIMIT = { length: 64, unit: 'characters' } as const;

/** A name cannot end in a space, hold a character beyond the Basic Multilingual Plane, or be one of InnoDB's own. */
export function mendName(name: string): string {
  return name.replace(/[\u{10000}-\u{10ffff}]|\s$/gu, '_').replace(/^db_(row_id|trx_id|roll_ptr)$/i, '$&_');
}

export function quoted(name: string): string {
  return `\`${name.replaceAll('`', '``')}\``;
}

export function textLiteral(text: string): string {
  return `'${text.replace(/['\\]/g, '$&$&').replaceAll('\0', '\\0')}'`;
}

/** The part of a unique index that stands for a value too long for MySQL's keys. */
export function digestSql(column: string): string {
  return `(unhex(sha2(${quoted(column)},256)))`;
}

export function digestedColumn(expression: string): string | undefined {
  return /^unhex\(sha2\(`((?:[^`]|``)+)`,256\)\)$/.exec(expression)?.[1]?.replaceAll('``', '`');
}

const escapes: Record<string, string> = { '0': '\0', b: '\b', n: '\n', r: '\r', t: '\t', Z: '\x1a' };

/** The text that stands between a string's single quotes. */
export function unescaped(text: string): string {
  return text.replace(/''|\\([^])/g, (_, char?: string) => (char === undefined ? "'" : (escapes[char] ?? char)));
}

export const dialect: Dialect = {
  syntax,
  name: quoted,
  // Only a table of another database has a schema.
  table: ({ schema, name }) => (schema === undefined ? quoted(name) : `${quoted(schema)}.${quoted(name)}`),
  rowHash: (columns) => `crc32(concat_ws(',', ${columns.map((name) => `CAST(${name} AS BINARY)`).join(', ')}))`,
  literal(value, type) {
    if (isNumeral(value, type)) return value;
    if (type.kind === 'boolean' && /^[tf]$/.test(value)) return value === 't' ? '1' : '0';
    if (type.kind === 'binary' && /^\\x[\da-f]*$/i.test(value)) return `X'${value.slice(2)}'`;
    return textLiteral(type.kind === 'instant' ? value.replace(/\+00$/, '') : value);
  },
};

/** A collation's character set, unless Unicode holds each of its byte sequences as a character of its own. */
export function codePageOf(collation = 'binary'): string | undefined {
  return /^(utf|ucs2|latin1_|binary)/.test(collation) ? undefined : collation.split('_')[0];
}

/**
 * A code page's text as UTF-8. The server turns a byte that stands for no character into a question mark, or in TIS-620
 * into U+FFFD. Here it becomes the byte FF, which UTF-8 never has, so that the value is refused rather than changed.
 */
function asUtf8(column: string, codePage: string): string {
  const converted = (text: string): string => {
    const unicode = `CONVERT(${text} USING utf8mb4)`;
    return codePage === 'tis620' ? `REPLACE(${unicode}, '\ufffd', '?')` : unicode;
  };
  const unmarked = (text: string): string => `CHAR_LENGTH(REPLACE(${text}, '?', ''))`;
  // The value's own question marks are escaped for the while.
  const escaped = converted(`REPLACE(REPLACE(${column}, '!', '!e'), '?', '!q')`);
  const marked = `REPLACE(REPLACE(REPLACE(CAST(${escaped} AS BINARY), '?', X'FF'), '!q', '?'), '!e', '!')`;
  return `IF(${unmarked(converted(column))} = ${unmarked(column)}, CAST(${converted(column)} AS BINARY), ${marked})`;
}

/** Selects a column so that its text is the canonical spelling, bytes and instants apart. */
export function selected({ name, type, native, collationSql }: Column): string {
  const [column, codePage] = [quoted(name), codePageOf(collationSql)];
  if (codePage) return type.kind === 'binary' ? `CAST(${column} AS BINARY)` : asUtf8(column, codePage);
  if (type.kind === 'boolean') return `ELT(${column} + 1, 'f', 't')`;
  // The server prints a FLOAT with six digits, and pads ZEROFILL numbers.
  if (type.kind === 'float') return `${column} * 1e0`;
  return /^(bit|year)|zerofill$/i.test(native) ? `${column} + 0` : column;
}
