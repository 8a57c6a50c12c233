import type { Column, LogicalType, TableRef } from '../../../../src-shared/schema.ts';
import type { Syntax } from './lexer.ts';

/** What the shared statements need to know of a vendor's SQL. */
export interface Dialect {
  syntax: Syntax;
  name(name: string): string;
  table(table: TableRef): string;
  /** A constant for a value that is spelt as in a row. Any text is safe here, whatever the type. */
  literal(value: string, type: LogicalType): string;
  /** Limits a query that starts with `SELECT` to one row. Default: `LIMIT 1`. */
  firstSql?(query: string): string;
  /** A foreign key's ON UPDATE comes before its ON DELETE. */
  hasUpdateActionFirst?: boolean;
  /** A whole number that is a hash of a row's values in these quoted columns. */
  rowHash?(columns: string[]): string;
  /** Replaces `column operator literal`, where that would not compare by value. */
  compare?(column: Column, operator: string, value: string): string | undefined;
}

export function firstRowSql(dialect: Dialect, query: string): string {
  return dialect.firstSql?.(query) ?? `${query} LIMIT 1`;
}

export function doubleQuoted(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

export function singleQuoted(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}

/** Whether a value can stand in SQL as the number that it is. */
export function isNumeral(value: string, { kind }: LogicalType): boolean {
  return ['integer', 'decimal', 'float'].includes(kind) && /^-?\d+(\.\d+)?(e[+-]?\d+)?$/i.test(value);
}

export function nameSequence(dialect: Dialect, columns: (string | { name: string })[]): string {
  return columns.map((column) => dialect.name(typeof column === 'string' ? column : column.name)).join(', ');
}
