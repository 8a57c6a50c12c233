import { type Dialect, doubleQuoted, isNumeral, singleQuoted } from '../../kit/sql/dialect.ts';
import type { Syntax } from '../../kit/sql/lexer.ts';

/** `q'{…}'` is a string that ends at the partner of its first character. */
export const syntax: Syntax = {
  strings: [/[qQ]'(?:\([^]*?\)|\[[^]*?\]|\{[^]*?\}|<[^]*?>|([^([{<])[^]*?\1)'/],
};

export const dialect: Dialect = {
  syntax,
  name: doubleQuoted,
  firstSql: (query) => `${query} ROWS 1`,
  table: ({ name }) => doubleQuoted(name),
  literal(value, type) {
    if (isNumeral(value, type)) return value;
    if (type.kind === 'boolean' && /^[tf]$/.test(value)) return value === 't' ? 'TRUE' : 'FALSE';
    if (type.kind === 'binary' && /^\\x[\da-f]*$/i.test(value)) return `X'${value.slice(2)}'`;
    return singleQuoted(type.kind === 'instant' ? value.replace(/\+00$/, '') : value);
  },
  compare: ({ name, native }, operator, value) =>
    /^TIMESTAMP WITH TIME ZONE$/i.test(native)
      ? `${doubleQuoted(name)} ${operator} ${singleQuoted(value.replace(/\+00$/, ' +00:00'))}`
      : undefined,
};
