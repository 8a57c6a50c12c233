import type { Note } from '../../../../src-shared/report.ts';
import {
  type Column,
  type Index,
  type Table,
  type TableRef,
  tableKey,
  tableRef,
} from '../../../../src-shared/schema.ts';
import { familyOf } from '../../../engine/values/types.ts';
import { notCarriedByKind, uniqueConstraint } from '../../kit/sql/catalog.ts';
import { constantDefault } from '../../kit/sql/defaults.ts';
import { doubleQuoted } from '../../kit/sql/dialect.ts';
import { groupBy, groupsOf } from '../../kit/sql/group.ts';
import { bareTable, missingTable } from '../../kit/sql/reading.ts';
import type { LiveKey } from '../../kit/sql/vendor.ts';
import * as queries from './catalog-queries.ts';
import type {
  ColumnRow,
  ConstraintRow,
  CounterRow,
  ForeignKeyRow,
  IndexRow,
  ObjectRow,
  TableRow,
} from './catalog-queries.ts';
import { optionsSql } from './counters.ts';
import type { OraSession } from './session.ts';
import { columnType } from './types.ts';

const NOW = /^(sysdate|systimestamp|current_date|current_timestamp|localtimestamp)( ?\(\d\))?$/i;

/** The rows of a query about some tables, for each of those. */
export async function about<Row>(
  session: OraSession,
  tables: TableRef[],
  sql: (tables: TableRef[]) => string,
): Promise<(table: TableRef) => Row[]> {
  const rows = tables.length > 0 ? await session.records<Row & { table: string }>(sql(tables)) : [];
  const rowsOf = groupBy(rows, ({ table }) => table);
  return ({ name }) => rowsOf(name);
}

export function byName<Row extends { name: string; schema?: string | null }>(rows: Row[]): [Row, Row[]][] {
  return groupsOf(rows, ({ schema, name }) => `${schema}\0${name}`).map((group) => [group[0], group]);
}

export async function listObjects(session: OraSession): Promise<{ tables: TableRow[]; others: ObjectRow[] }> {
  const others = await session.records<ObjectRow>(queries.OBJECTS);
  const taken = new Set(others.map(({ name }) => name));
  const all = (await session.records<TableRow>(queries.TABLES)).filter(({ name }) => !taken.has(name));
  others.push(...all.flatMap(({ name, temporary }) => (temporary === 'Y' ? { name, type: 'TEMPORARY TABLE' } : [])));
  return { tables: all.filter(({ temporary }) => temporary === 'N'), others };
}

function readDefault(sql: string, { type }: Column): Pick<Column, 'default' | 'defaultSql'> {
  if (/^null$/i.test(sql)) return {};
  if (NOW.test(sql) && familyOf(type) === 'moment') return { default: { kind: 'now' }, defaultSql: sql };
  const value = constantDefault(sql.replace(/^(DATE|TIMESTAMP) ?(?=')/i, ''), type);
  if (value !== undefined) return { default: { kind: 'value', value }, defaultSql: sql };
  // A sequence is named with its schema, so the copy would draw on the source's.
  return { default: { kind: 'expression' }, defaultSql: /\bnextval\b/i.test(sql) ? undefined : sql };
}

function columnOf(row: ColumnRow, isCounted: boolean): Column {
  const size = (text: string | null): number | undefined => (text === null ? undefined : Number(text));
  const described = {
    name: row.type,
    precision: size(row.precision),
    scale: size(row.scale),
    unit: row.unit ?? undefined,
  };
  const length = Number(row.type === 'RAW' ? row.bytes : row.characters);
  const column: Column = { name: row.name, nullable: row.nullable === 'Y', ...columnType({ ...described, length }) };
  if (row.comment !== null) column.comment = row.comment;
  const sql = row.sql?.trim();
  if (!sql || isCounted) return column;
  // An XMLTYPE column is virtual too, but has no formula.
  Object.assign(column, row.virtual === 'YES' ? { generatedSql: sql } : readDefault(sql, column));
  if (column.defaultSql && row.onNull === 'YES') column.defaultSql = `ON NULL ${column.defaultSql}`;
  return column;
}

/** Where the login may not see the sequence, the column's own values have to do. */
async function counterOf(session: OraSession, { table, name, options, next }: CounterRow): Promise<Column['counter']> {
  const [start = '1', step = '1'] = ['START WITH', 'INCREMENT BY'].map(
    (key) => new RegExp(`${key}: (-?\\d+)`).exec(options)?.[1],
  );
  const last = `${step.startsWith('-') ? 'MIN' : 'MAX'}(${doubleQuoted(name)})`;
  const found =
    next ?? (await session.rows(`SELECT NVL(FLOOR(${last}) + ${step}, ${start}) FROM ${doubleQuoted(table)}`))[0]?.[0];
  return { next: String(found), step: Number(step) };
}

/** The dictionary gives an expression for a virtual column too, and for a column with a time zone. */
function indexedSql({ column, sql }: IndexRow, table: Table): string {
  if (sql === null || table.columns.some(({ name }) => name === column)) return doubleQuoted(column);
  return sql.replace(/^SYS_EXTRACT_UTC\(("[^"]+")\)$/, '$1');
}

function indexOf({ name, type, uniqueness }: IndexRow, rows: IndexRow[], table: Table): Index {
  const unique = uniqueness === 'UNIQUE';
  if (!/NORMAL|BITMAP/.test(type)) return { name, unique, columns: [] };
  const parts = rows.map((row) => ({ sql: indexedSql(row, table), descending: row.order === 'DESC' || undefined }));
  const isPlain = parts.every(({ sql }) => /^"[^"]+"$/.test(sql));
  const columns = isPlain ? parts.map(({ sql, descending }) => ({ name: sql.slice(1, -1), descending })) : [];
  if (isPlain && !type.includes('BITMAP')) return { name, unique, columns };
  const list = parts.map(({ sql, descending }) => `${sql}${descending ? ' DESC' : ''}`).join(', ');
  return { name, unique, columns, sql: `${type.includes('BITMAP') ? 'BITMAP ' : ''}(${list})` };
}

type FoundKey = LiveKey & { isUnnamed: boolean };

export async function listForeignKeys(session: OraSession): Promise<FoundKey[]> {
  return byName(await session.records<ForeignKeyRow>(queries.FOREIGN_KEYS)).map(([row, rows]) => ({
    table: tableRef({ schema: row.schema ?? undefined, name: row.table }),
    name: row.name,
    onDelete: row.onDelete,
    onUpdate: 'NO ACTION',
    columns: rows.map(({ column }) => column),
    parentColumns: rows.map(({ parentColumn }) => parentColumn),
    parent: tableRef({ schema: row.parentSchema ?? undefined, name: row.parent }),
    deferrable: row.deferrable === 'DEFERRABLE' ? row.deferred : undefined,
    unvalidated: row.validated !== 'VALIDATED' || undefined,
    isDisabled: row.status === 'DISABLED',
    isUnnamed: row.generated === 'GENERATED NAME',
  }));
}

/** Names such as SYS_C0012 are the server's to give, so a copy gets others. Gives the constraints that are off. */
function addConstraints(table: Table, constraints: ConstraintRow[], keys: FoundKey[]): { name: string }[] {
  const named = (isUnnamed: boolean, name: string, columns: string[], ending: string): string =>
    isUnnamed ? [table.name, ...columns, ending].join('_') : name;
  const all = byName(constraints);
  for (const [row, rows] of all.filter(([{ status }]) => status === 'ENABLED')) {
    const { name, type, generated, sql, validated } = row;
    const [columns, isUnnamed] = [rows.flatMap(({ column }) => column ?? []), generated === 'GENERATED NAME'];
    const deferral = row.deferrable === 'DEFERRABLE' && {
      sql: `(${columns.map(doubleQuoted).join(', ')}) DEFERRABLE INITIALLY ${row.deferred}`,
      extras: ['DEFERRABLE'],
    };
    if (type === 'P') table.primaryKey = { name: isUnnamed ? undefined : name, columns, ...deferral };
    else if (type === 'U')
      table.indexes.push({ ...uniqueConstraint(named(isUnnamed, name, columns, 'key'), columns), ...deferral });
    else if (
      sql !== null &&
      !table.columns.some((column) => !column.nullable && sql === `${doubleQuoted(column.name)} IS NOT NULL`)
    )
      table.checks.push({
        name: isUnnamed ? undefined : name,
        sql,
        unvalidated: validated !== 'VALIDATED' || undefined,
      });
  }
  for (const { table: _, isDisabled, isUnnamed, ...key } of keys)
    if (!isDisabled) table.foreignKeys.push({ ...key, name: named(isUnnamed, key.name, key.columns, 'fkey') });
  const disabled = all.flatMap(([row]) => (row.status === 'ENABLED' ? [] : row));
  return [...disabled, ...keys.filter(({ isDisabled }) => isDisabled)];
}

export async function describeTables(
  session: OraSession,
  refs: TableRef[],
): Promise<{ tables: Table[]; notes: Note[] }> {
  const columnsOf = await about<ColumnRow>(session, refs, queries.columnsSql);
  const countersOf = await about<CounterRow>(session, refs, queries.countersSql);
  const constraintsOf = await about<ConstraintRow>(session, refs, queries.constraintsSql);
  const indexesOf = await about<IndexRow>(session, refs, queries.indexesSql);
  const commentsOf = await about<{ comment: string }>(session, refs, queries.commentsSql);
  const keysOf = groupBy(refs.length > 0 ? await listForeignKeys(session) : [], ({ table }) => tableKey(table));

  const [tables, notes]: [Table[], Note[]] = [[], []];
  for (const ref of refs) {
    if (columnsOf(ref).length === 0) throw missingTable(ref);
    const table = { ...bareTable(ref), comment: commentsOf(ref)[0]?.comment };
    for (const row of columnsOf(ref)) {
      const counter = countersOf(ref).find(({ name }) => name === row.name);
      const column = columnOf(row, counter !== undefined);
      if (counter) {
        column.counter = await counterOf(session, counter);
        column.counterSql = `${counter.kind}${row.onNull === 'YES' ? ' ON NULL' : ''}${optionsSql(counter.options)}`;
      }
      table.columns.push(column);
    }
    const disabled = addConstraints(table, constraintsOf(ref), keysOf(tableKey(ref)));
    for (const [row, rows] of byName(indexesOf(ref))) {
      // A key may be enforced by an index of more columns, which is then one in its own right.
      const keyed = constraintsOf(ref).filter(({ index }) => index === row.name);
      if (keyed.length < rows.length) table.indexes.push(indexOf(row, rows, table));
    }
    notes.push(...notCarriedByKind({ 'Disabled constraints': disabled }, ref));
    tables.push(table);
  }
  return { tables, notes };
}
