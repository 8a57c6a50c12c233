import type { LogicalType } from '../../../../src-shared/schema.ts';
import { type Dialect, doubleQuoted, isNumeral, singleQuoted } from '../../kit/sql/dialect.ts';
import { syntax } from '../postgres/dialect.ts';

export const DEFAULT_SCHEMA = 'main';

export function literal(value: string, type: LogicalType): string {
  // A bare number is a decimal, which a 4-byte float would not equal.
  if (isNumeral(value, type) && type.kind !== 'float') return value;
  if (type.kind === 'binary') return `unhex(${singleQuoted(value.slice(2))})`;
  if (value.includes('\0')) return `decode(unhex('${Buffer.from(value).toString('hex')}'))`;
  const isDate = ['date', 'timestamp', 'instant'].includes(type.kind);
  return singleQuoted(isDate ? value.replace(/^(\S+)(.*) BC$/, '$1 (BC)$2') : value);
}

/** A table's name includes the database's, since a schema that is named like the file would be ambiguous. */
export const dialectOf = (database: { name: string }): Dialect => ({
  syntax,
  name: doubleQuoted,
  table: ({ schema = DEFAULT_SCHEMA, name }) => [database.name, schema, name].map(doubleQuoted).join('.'),
  literal,
});
