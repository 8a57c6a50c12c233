/** The SYSCAT views. A schema's name is padded there to eight characters. */
import {
  type Column,
  type ForeignKey,
  type Table,
  type TableRef,
  tableKey,
  tableRef,
} from '../../../../src-shared/schema.ts';
import { uniqueConstraint } from '../../kit/sql/catalog.ts';
import { groupBy, groupsOf } from '../../kit/sql/group.ts';
import { bareTable, missingTable } from '../../kit/sql/reading.ts';
import type { LiveKey } from '../../kit/sql/vendor.ts';
import { defaultOf } from '../odbc/catalog.ts';
import type { Db2Session } from './session.ts';
import { isoTime, logicalType, nativeOf } from './types.ts';

/** A row of a catalog query, after the table that it is about. */
export type Entry = [table: TableRef, ...values: (string | null)[]];

/** `t` in `from` is a view with TABSCHEMA and TABNAME. DB2's own schemas are left out. A CLOB comes last in `list`. */
export async function entries(
  session: Db2Session,
  list: string,
  from: string,
  where = '1 = 1',
  order = '1',
): Promise<Entry[]> {
  const rows = await session.rows(`SELECT RTRIM(t.TABSCHEMA), t.TABNAME, ${list} FROM ${from}
    WHERE t.TABSCHEMA NOT LIKE 'SYS%' AND t.TABSCHEMA NOT IN ('NULLID', 'SQLJ') AND ${where} ORDER BY ${order}`);
  return rows.map((row) => {
    const [schema, name, ...values] = (row as (string | number | null)[]).map((value) =>
      value === null ? null : String(value),
    );
    return [refOf(session, schema, name), ...values];
  });
}

export function refOf(session: Db2Session, schema?: string | null, name?: string | null): TableRef {
  return tableRef({ schema: schema === session.schema ? undefined : (schema ?? undefined), name: name ?? '' });
}

export function byTable(rows: Entry[]): (table: TableRef) => Entry[] {
  const groups = groupBy(rows, ([table]) => tableKey(table));
  return (table) => groups(tableKey(table));
}

/** Like `entries`, for each table. */
export async function about(...query: Parameters<typeof entries>): Promise<(table: TableRef) => Entry[]> {
  return byTable(await entries(...query));
}

/** The rows of each key, whose name is their first value. */
function byKey(rows: Entry[]): [Entry, ...Entry[]][] {
  return groupsOf(rows, ([table, name]) => `${tableKey(table)}\0${name}`);
}

/** CARD is -1 until statistics are collected. */
export const estimateOf = (card: unknown): number | undefined => (Number(card) < 0 ? undefined : Number(card));

/** The type is T for a table. TABLEORG is C for a table kept by column. */
export function listTables(session: Db2Session): Promise<Entry[]> {
  return entries(session, 't.TYPE, t.CARD, t.REMARKS, t.TABLEORG', 'SYSCAT.TABLES t', undefined, '1, 2');
}

/** In the order in which they fire, and without the inoperative ones. */
export function listTriggers(session: Db2Session): Promise<Entry[]> {
  const list = 't.TRIGNAME, RTRIM(t.TRIGSCHEMA), RTRIM(t.QUALIFIER), t.TEXT';
  return entries(session, list, 'SYSCAT.TRIGGERS t', "t.VALID <> 'X'", 't.CREATE_TIME');
}

const rules: Record<string, ForeignKey['onDelete']> = { C: 'CASCADE', N: 'SET NULL', R: 'RESTRICT' };
const sameConstraint = (alias: string): string =>
  `${alias}.TABSCHEMA = t.TABSCHEMA AND ${alias}.TABNAME = t.TABNAME AND ${alias}.CONSTNAME = t.CONSTNAME`;

export async function listForeignKeys(session: Db2Session): Promise<LiveKey[]> {
  const rows = await entries(
    session,
    't.CONSTNAME, c.COLNAME, p.COLNAME, RTRIM(t.REFTABSCHEMA), t.REFTABNAME, t.DELETERULE, t.UPDATERULE, k.ENFORCED',
    `SYSCAT.REFERENCES t JOIN SYSCAT.TABCONST k ON ${sameConstraint('k')} JOIN SYSCAT.KEYCOLUSE c ON ${sameConstraint('c')}
      JOIN SYSCAT.KEYCOLUSE p ON p.TABSCHEMA = t.REFTABSCHEMA AND p.TABNAME = t.REFTABNAME
        AND p.CONSTNAME = t.REFKEYNAME AND p.COLSEQ = c.COLSEQ`,
    undefined,
    'c.COLSEQ',
  );
  return byKey(rows).map((parts) => {
    const [table, name, , , schema, parent, onDelete, onUpdate, enforced] = parts[0];
    return {
      table,
      name: name ?? '',
      parent: refOf(session, schema, parent),
      columns: parts.map((part) => part[2] ?? ''),
      parentColumns: parts.map((part) => part[3] ?? ''),
      onDelete: rules[onDelete ?? ''] ?? 'NO ACTION',
      onUpdate: rules[onUpdate ?? ''] ?? 'NO ACTION',
      ...(enforced === 'N' && { unvalidated: true, isDisabled: true }),
    };
  });
}

/** A distinct type is read as the type that it is made of. */
function listColumns(session: Db2Session): Promise<Entry[]> {
  return entries(
    session,
    `t.COLNAME, COALESCE(d.SOURCENAME, t.TYPENAME), COALESCE(d.LENGTH, t.STRINGUNITSLENGTH, t.LENGTH), COALESCE(d.SCALE, t.SCALE),
      t.TYPESTRINGUNITS, t.CODEPAGE, t.NULLS, t.REMARKS, t.GENERATED,
      CAST(COALESCE(i.NEXTCACHEFIRSTVALUE, i.START) AS VARCHAR(40)), CAST(i.INCREMENT AS VARCHAR(40)), d.METATYPE, t."DEFAULT"`,
    `SYSCAT.COLUMNS t
      LEFT JOIN SYSCAT.DATATYPES d ON d.TYPESCHEMA = t.TYPESCHEMA AND d.TYPENAME = t.TYPENAME AND d.METATYPE = 'T' AND d.TYPEMODULENAME IS NULL
      LEFT JOIN SYSCAT.COLIDENTATTRIBUTES i ON i.TABSCHEMA = t.TABSCHEMA AND i.TABNAME = t.TABNAME AND i.COLNAME = t.COLNAME`,
    undefined,
    't.COLNO',
  );
}

function columnOf([, name, typeName, length, scale, units, codePage, ...rest]: Entry): Column {
  const [nulls, comment, generated, next, step, , fallback] = rest;
  const native = nativeOf(typeName ?? '', Number(length), Number(scale), units ?? null, Number(codePage));
  const known = logicalType(native);
  const type = known ?? { kind: 'text' };
  const value = defaultOf(/^TIME/.test(native) ? isoTime(fallback ?? '') : (fallback ?? ''), { type });
  return {
    name: name ?? '',
    type,
    native,
    nullable: nulls === 'Y',
    opaque: !known || undefined,
    comment: comment ?? undefined,
    ...(value && { default: value, defaultSql: fallback ?? undefined }),
    // The values in a counter's cache are skipped, as they are when DB2 restarts.
    ...(next && { counter: { next: next.replace(/[^\d-].*/, ''), step: parseInt(step ?? '1') } }),
    ...(next && generated === 'A' && { counterSql: 'ALWAYS' }),
  };
}

/**
 * Without foreign keys. `computed` are the generated columns, whose values are copied like any others,
 * and `distinct` those of a distinct type.
 */
export async function describeTables(
  session: Db2Session,
  refs: TableRef[],
): Promise<{ tables: Table[]; computed: Set<Column>; distinct: Set<Column> }> {
  const [computed, distinct] = [new Set<Column>(), new Set<Column>()];
  if (refs.length === 0) return { tables: [], computed, distinct };
  const [summaryOf, columnsOf] = [byTable(await listTables(session)), byTable(await listColumns(session))];
  const constraintsOf = await about(
    session,
    't.CONSTNAME, c.COLNAME, t.TYPE',
    `SYSCAT.TABCONST t JOIN SYSCAT.KEYCOLUSE c ON ${sameConstraint('c')}`,
    "t.TYPE IN ('P', 'U')",
    'c.COLSEQ',
  );
  const indexesOf = await about(
    session,
    't.INDNAME, c.COLNAME, t.UNIQUERULE, c.COLORDER',
    'SYSCAT.INDEXES t JOIN SYSCAT.INDEXCOLUSE c ON c.INDSCHEMA = t.INDSCHEMA AND c.INDNAME = t.INDNAME',
    "t.INDEXTYPE IN ('REG', 'CLUS') AND t.SYSTEM_REQUIRED = 0 AND c.COLORDER <> 'I'",
    'c.COLSEQ',
  );
  const checksOf = await about(session, 't.CONSTNAME, t.TEXT', 'SYSCAT.CHECKS t', "t.TYPE = 'C'");

  const tables = refs.map((ref) => {
    const [[, kind, rows, comment] = []] = summaryOf(ref);
    if (!kind) throw missingTable(ref);
    const table: Table = { ...bareTable(ref), comment: comment ?? undefined, estimatedRows: estimateOf(rows) };
    for (const row of columnsOf(ref)) {
      const column = columnOf(row);
      column.nullable ||= kind !== 'T';
      table.columns.push(column);
      if (row[12]) distinct.add(column);
      if (row[9]?.trim() && !column.counter) computed.add(column);
    }
    for (const parts of byKey(constraintsOf(ref))) {
      const [name, columns] = [parts[0][1] ?? '', parts.map((part) => part[2] ?? '')];
      if (parts[0][3] === 'P') table.primaryKey = { name, columns };
      else table.indexes.push(uniqueConstraint(name, columns));
    }
    for (const parts of byKey(indexesOf(ref))) {
      const columns = parts.map((part) => ({ name: part[2] ?? '', descending: part[4] === 'D' || undefined }));
      // An expression is listed under a name that no column has.
      const isPlain = columns.every(({ name }) => table.columns.some((column) => column.name === name));
      table.indexes.push({ name: parts[0][1] ?? '', unique: parts[0][3] !== 'D', columns: isPlain ? columns : [] });
    }
    table.checks = checksOf(ref).map(([, name, sql]) => ({ name: name ?? undefined, sql: sql ?? '' }));
    return table;
  });
  return { tables, computed, distinct };
}
