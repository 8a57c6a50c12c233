import type { LogicalType } from '../../../../src-shared/schema.ts';
import { isNonFinite } from '../../../engine/values/numbers.ts';
import { type Dialect, doubleQuoted, isNumeral, singleQuoted } from '../../kit/sql/dialect.ts';
import { type Syntax, unquoted } from '../../kit/sql/lexer.ts';
import { isBookkeeping } from '../../kit/sql/staging.ts';
import type { ByKind } from '../../kit/sql/type-table.ts';

/** Where tables without a schema are, spelt as the catalog has it. */
export interface Home {
  database: string;
  schema: string;
}

export const syntax: Syntax = {
  strings: [/'[^'\\]*(?:(?:\\[^]|'')[^'\\]*)*'/, /\$\$[^]*?\$\$/],
  // In `payload:city` the colon starts a path into a VARIANT, not a parameter.
  names: [/(?<=[\w$"\])]):[A-Za-z_]\w*/],
  lineComment: /(?:--|\/\/)[^\r\n]*/,
};

/** The catalog's spelling of a name as people write it in SQL. */
export function resolved(name: string): string {
  if (/^[a-z_][\w$]*$/i.test(name)) return name.toUpperCase();
  return /^".+"$/s.test(name) ? unquoted({ kind: 'name', text: name }) : name;
}

export function homeOf({ database, schema = 'PUBLIC' }: { database: string; schema?: string }): Home {
  return { database: resolved(database), schema: resolved(schema) };
}

export function qualified(...names: string[]): string {
  return names.map(doubleQuoted).join('.');
}

/** A backslash escapes in Snowflake's strings. */
export function stringSql(text: string): string {
  return singleQuoted(text.replaceAll('\\', '\\\\').replaceAll('\0', '\\x00'));
}

/** Rewrites a row's value as Snowflake parses it, where the two differ. Every session is in UTC. */
export function respelling({ kind }: LogicalType): ((value: string) => string) | undefined {
  if (kind === 'binary') return (value) => value.slice(2);
  if (kind === 'instant') return (value) => value.replace(/\+00$/, '');
  return kind === 'float' ? (value) => (isNonFinite(value) ? value.replace('Infinity', 'inf') : value) : undefined;
}

const casts: ByKind<string> = {
  float: 'FLOAT',
  date: 'DATE',
  time: 'TIME',
  timestamp: 'TIMESTAMP_NTZ',
  instant: 'TIMESTAMP_TZ',
};

export function literal(value: string, type: LogicalType): string {
  if (type.kind === 'boolean') return value === 't' ? 'TRUE' : 'FALSE';
  if (type.kind !== 'float' && isNumeral(value, type)) return value;
  const text = stringSql(respelling(type)?.(value) ?? value);
  if (type.kind === 'binary') return `TO_BINARY(${text}, 'HEX')`;
  return casts[type.kind] ? `CAST(${text} AS ${casts[type.kind]})` : text;
}

/**
 * Names are written in full, since making a schema also makes it the session's. All staging is in the home schema,
 * beside the lock that guards it, so runs into other schemas of the database never meet it.
 */
export function dialectIn(home: Home): Dialect {
  return {
    syntax,
    name: doubleQuoted,
    table: ({ schema = home.schema, name }) =>
      qualified(home.database, isBookkeeping(name) ? home.schema : schema, name),
    literal,
  };
}
