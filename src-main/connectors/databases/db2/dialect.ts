import { type Dialect, doubleQuoted, isNumeral, singleQuoted } from '../../kit/sql/dialect.ts';

export const dialect: Dialect = {
  syntax: { nestedComments: true },
  name: doubleQuoted,
  firstSql: (query) => `${query} FETCH FIRST 1 ROWS ONLY`,
  table: ({ schema, name }) => (schema === undefined ? '' : `${doubleQuoted(schema)}.`) + doubleQuoted(name),
  literal(value, type) {
    if (isNumeral(value, type)) return value;
    if (type.kind === 'boolean') return value === 't' ? 'TRUE' : 'FALSE';
    if (type.kind === 'binary' && /^\\x[\da-f]*$/i.test(value)) return `BX'${value.slice(2)}'`;
    return singleQuoted(type.kind === 'instant' ? value.replace(/\+00$/, '') : value);
  },
};
