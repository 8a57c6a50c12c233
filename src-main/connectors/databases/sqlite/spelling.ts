import type { Column } from '../../../../src-shared/schema.ts';
import { doubleQuoted } from '../../kit/sql/dialect.ts';
import { inGroups } from '../../kit/sql/rounds.ts';
import { unlessLarge } from './large-blobs.ts';

/** Within SQLite's limit on a function's arguments. */
const COLUMNS_PER_CALL = 50;

/** A column's value in the canonical spelling but not yet escaped, or NULL. */
export function valueSql({ name, type }: Column): string {
  const c = `(${doubleQuoted(name)} COLLATE BINARY)`;
  const hex = String.raw`'\x' || lower(hex(${c}))`;
  switch (type.kind) {
    case 'boolean':
      return `CASE ${c} WHEN 1 THEN 't' WHEN 0 THEN 'f' WHEN 't' THEN 't' WHEN 'f' THEN 'f' END`;
    case 'decimal':
      return `CASE typeof(${c}) WHEN 'real' THEN printf('%.${type.scale ?? 0}f', ${c}) ELSE ${c} END`;
    case 'float':
      // SQLite's own text is quicker. It is used for everyday numbers, whose few digits it is sure to get right.
      return `CASE WHEN ${c} <> 0 AND abs(${c} + 0.0) < 1e9 AND round(${c} * 1e4) / 1e4 = ${c} THEN ${c}
        WHEN typeof(${c}) = 'real' THEN dp_real(${c}) ELSE ${c} END`;
    case 'binary':
      return `CASE WHEN ${c} IS NOT NULL THEN ${hex} END`;
    case 'instant':
      return `replace(${c}, '+00:00', '+00')`;
    case 'variant':
      return `CASE typeof(${c}) WHEN 'integer' THEN 'i' || ${c} WHEN 'real' THEN 'r' || dp_real(${c})
        WHEN 'text' THEN 't' || ${c} WHEN 'blob' THEN 'b' || ${hex} END`;
    default:
      return c;
  }
}

/** Whether a column's values can be of any length, and hold any character. */
export function isFreeForm({ type }: Column): boolean {
  return ['text', 'json', 'variant', 'binary'].includes(type.kind);
}

/** SQLite builds each line, which costs far less than handing over its values one by one. */
export function joinedSql(fields: string[], separator: string): string {
  const calls = inGroups(fields, COLUMNS_PER_CALL).map((some) => `concat(${some.join(`, ${separator}, `)})`);
  return calls.join(` || ${separator} || `);
}

function fieldSql(column: Column): string {
  const value = valueSql(column);
  if (column.type.kind === 'binary') return unlessLarge(doubleQuoted(column.name), String.raw`'\' || ${value}`);
  if (!isFreeForm(column)) return value;
  return String.raw`replace(replace(replace(replace(${value}, '\', '\\'), '${'\t'}', '\t'), '${'\n'}', '\n'), '${'\r'}', '\r')`;
}

/** A row in the canonical encoding, without its newline. */
export function lineSql(columns: Column[]): string {
  const fields = columns.map((column) =>
    column.nullable ? String.raw`coalesce(${fieldSql(column)}, '\N')` : fieldSql(column),
  );
  return joinedSql(fields, "'\t'");
}
