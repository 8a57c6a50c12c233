import { familyOf } from '../../../engine/values/types.ts';
import { type Dialect, doubleQuoted, isNumeral, singleQuoted } from '../../kit/sql/dialect.ts';
import { BACKTICK_NAME, BRACKET_NAME, type Syntax } from '../../kit/sql/lexer.ts';
import { affinityOf } from './types.ts';

/** https://www.sqlite.org/lang_keywords.html */
export const syntax: Syntax = { names: [BACKTICK_NAME, BRACKET_NAME], lineComment: /--[^\n]*/ };

export function textLiteral(text: string): string {
  return text.includes('\0') ? `(${text.split('\0').map(singleQuoted).join(' || char(0) || ')})` : singleQuoted(text);
}

/** SQLite's date functions want the minutes of an offset too. */
export function storedInstant(value: string): string {
  return value.endsWith('+00') ? `${value}:00` : value;
}

export const dialect: Dialect = {
  syntax,
  name: doubleQuoted,
  table: ({ name }) => `main.${doubleQuoted(name)}`,
  literal(value, type) {
    const isLoose = type.kind === 'variant' && isNumeral(value, { kind: 'decimal' });
    if (isLoose || isNumeral(value, type)) return value;
    if (type.kind === 'boolean' && /^[tf]$/.test(value)) return value === 't' ? '1' : '0';
    if (type.kind === 'binary' && /^\\x([\da-f]{2})*$/i.test(value)) return `X'${value.slice(2)}'`;
    return textLiteral(type.kind === 'instant' ? storedInstant(value) : value);
  },
  compare({ name, type, native }, operator, value) {
    if (familyOf(type) === 'moment')
      return `dp_moment(${doubleQuoted(name)}) ${operator} dp_moment(${textLiteral(value)})`;
    // A boolean may be stored as a letter.
    if (type.kind === 'boolean' && /^[tf]$/.test(value))
      return `(${doubleQuoted(name)} IN (1, 't')) ${operator} ${Number(value === 't')}`;
    const isText = type.kind === 'decimal' && affinityOf(native) === 'text';
    return isText ? `dp_compare(${doubleQuoted(name)}, ${textLiteral(value)}) ${operator} 0` : undefined;
  },
};
