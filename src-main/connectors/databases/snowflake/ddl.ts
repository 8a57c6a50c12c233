import type { Note } from '../../../../src-shared/report.ts';
import { type Column, type Table, tableLabel } from '../../../../src-shared/schema.ts';
import type { Capabilities } from '../../../engine/destination.ts';
import { listed, partOf } from '../../../engine/notes.ts';
import { isNonFinite } from '../../../engine/values/numbers.ts';
import { joinClauses } from '../../kit/sql/clauses.ts';
import { doubleQuoted } from '../../kit/sql/dialect.ts';
import { fragment } from '../../kit/sql/guard.ts';
import { literal, syntax } from './dialect.ts';
import { MOST_DIGITS, logicalType, typeFor } from './types.ts';

/** Snowflake refuses a default whose type is not the column's. */
function defaultSql({ default: fallback, defaultSql: sql, type }: Column, native: string): string | undefined {
  if (sql !== undefined) return fragment(sql, syntax);
  if (fallback?.kind === 'now') return `CAST(CURRENT_TIMESTAMP() AS ${native})`;
  if (fallback?.kind !== 'value') return undefined;
  const value = literal(fallback.value, type);
  if (type.kind === 'json') return `CAST(PARSE_JSON(${value}) AS ${native})`;
  return 'precision' in type && type.kind !== 'decimal' ? `CAST(${value} AS ${native})` : value;
}

export function columnSql(column: Column): string {
  const native = fragment(column.native, syntax);
  const fallback = defaultSql(column, native);
  return joinClauses(
    `${doubleQuoted(column.name)} ${native}`,
    column.collationSql && `COLLATE ${fragment(column.collationSql, syntax)}`,
    column.generatedSql && `AS (${fragment(column.generatedSql, syntax)})`,
    fallback && `DEFAULT ${fallback}`,
    !column.nullable && 'NOT NULL',
  );
}

/** Snowflake lengthens text and adds whole digits, and refuses any other change of type. */
export function alterSql(table: string, column: Column, was: Column): string[] {
  const collation = was.collationSql ? ` COLLATE ${was.collationSql}` : '';
  return [
    ...(column.native === was.native ? [] : [`SET DATA TYPE ${fragment(column.native, syntax)}${collation}`]),
    ...(column.nullable && !was.nullable ? ['DROP NOT NULL'] : []),
  ].map((change) => `ALTER TABLE ${table} ALTER COLUMN ${doubleQuoted(column.name)} ${change}`);
}

function fit(table: Table): Note[] {
  const [label, notes] = [tableLabel(table), [] as Note[]];
  const lose = (heading: string, name: string): number =>
    notes.push(listed('not-carried', heading, partOf(label, name)));
  for (const { name, unique } of table.indexes)
    if (!unique) lose('Plain indexes are not carried, since Snowflake has none', name);
  table.indexes = table.indexes.filter(({ unique }) => unique).map((index) => ({ ...index, constraint: true }));
  for (const column of table.columns.filter(({ counter }) => counter)) {
    delete column.counter;
    lose('Counters are not carried, since Snowflake cannot move one past the values that are loaded', column.name);
  }
  table.foreignKeys = table.foreignKeys.map(({ name, columns, parent, parentColumns, onDelete, onUpdate }) => {
    if ([onDelete, onUpdate].some((action) => action !== 'NO ACTION' && action !== 'RESTRICT'))
      lose('Foreign keys arrive without their actions, which Snowflake lacks', name);
    return { name, columns, parent, parentColumns, onDelete: 'NO ACTION', onUpdate: 'NO ACTION' };
  });
  if (table.primaryKey || table.indexes.length + table.foreignKeys.length > 0)
    notes.push(listed('unvalidated', 'Keys are declared, but Snowflake does not enforce them', `"${label}"`));
  return notes;
}

export function capabilitiesIn(defaultSchema: string): Capabilities {
  return {
    names: {
      length: 255,
      unit: 'characters',
      defaultSchema,
      caseSensitiveTables: true,
      caseSensitiveColumns: true,
      indexScope: 'table',
      foreignKeyScope: 'table',
    },
    values: {
      // The manual does not say that a NUL survives a CSV file.
      nulInText: false,
      nonFiniteNumbers: true,
      farDates: false,
      limitOf: ({ type }) =>
        type.kind === 'decimal'
          ? (value) => (isNonFinite(value) ? { cause: 'is not a finite number' } : value)
          : undefined,
    },
    decimalDigits: MOST_DIGITS,
    typeFor,
    logicalType,
    fit: (tables) => tables.flatMap(fit),
  };
}
