// DuckDB itself spells and parses the canonical rows, in SQL, so that no value passes through JavaScript.
import type { Column } from '../../../../src-shared/schema.ts';
import { doubleQuoted } from '../../kit/sql/dialect.ts';
import { isNested } from './types.ts';

const raw = String.raw;
const ESCAPES = { t: 9, n: 10, r: 13, b: 8, f: 12, v: 11 };

const replacing = (sql: string, pairs: string[]): string =>
  pairs.reduce((inner, pair) => `replace(${inner}, ${pair})`, sql);

function fieldSql({ name, native, type }: Column): string {
  const column = doubleQuoted(name);
  const text = `CAST(${type.kind === 'json' && isNested(native) ? `to_json(${column})` : column} AS VARCHAR)`;
  switch (type.kind) {
    case 'boolean':
      return `${text}[1]`;
    case 'decimal':
      return type.precision === type.scale ? raw`regexp_replace(${text}, '^(-?)\.', '\10.')` : text;
    case 'float':
      return `CASE WHEN isfinite(${column}) THEN ${text} WHEN isnan(${column}) THEN 'NaN' ELSE replace(${text}, 'inf', 'Infinity') END`;
    case 'binary':
      return raw`'\\x' || lower(hex(${column}))`;
    case 'date':
    case 'timestamp':
    case 'instant':
      return `CASE WHEN contains(${text}, '(') THEN replace(${text}, ' (BC)', '') || ' BC' ELSE ${text} END`;
    case 'text':
    case 'json':
      return replacing(text, [raw`'\', '\\'`, raw`chr(9), '\t'`, raw`chr(10), '\n'`, raw`chr(13), '\r'`]);
    default:
      return text;
  }
}

/** Gives each row as the bytes of its line. `rest` is `FROM …`. */
export function readingSql(columns: Column[], rest: string): string {
  const fields = columns.map((column) => raw`coalesce(${fieldSql(column)}, '\N')`);
  return `SELECT encode(concat_ws(chr(9), ${fields.join(', ') || "''"}) || chr(10)) ${rest}`;
}

function valueSql({ type }: Column, at: number): string {
  const field = raw`nullif(f[${at + 1}], '\N')`;
  if (type.kind === 'binary') return `unhex(${field}[4:])`;
  if (['date', 'timestamp', 'instant'].includes(type.kind))
    return raw`CASE WHEN suffix(${field}, 'BC') THEN regexp_replace(${field}, '^(\S+)(.*) BC', '\1 (BC)\2') ELSE ${field} END`;
  if (type.kind !== 'text' && type.kind !== 'json') return field;
  const part = replacing(
    'part',
    Object.entries(ESCAPES).map(([letter, code]) => `'\\${letter}', chr(${code})`),
  );
  const unescaped = raw`array_to_string(list_transform(string_split(${field}, '\\'), lambda part: ${part}), '\')`;
  return raw`CASE WHEN contains(${field}, '\') THEN ${unescaped} ELSE ${field} END`;
}

/** Its parameter is the bytes of whole rows, without the last line end. The INSERT casts each text to its column's type. */
export function loadingSql(table: string, columns: Column[]): string {
  return `INSERT INTO ${table} (${columns.map(({ name }) => doubleQuoted(name)).join(', ')})
    SELECT ${columns.map(valueSql).join(', ')}
    FROM (SELECT string_split(unnest(string_split(decode($1), chr(10))), chr(9)) AS f)`;
}
