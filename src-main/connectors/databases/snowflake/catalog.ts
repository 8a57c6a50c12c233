/** INFORMATION_SCHEMA for the tables. It promises neither a time's precision nor a collation, and lacks keys' columns. */
import { type Column, type Table, type TableRef, tableKey, tableRef } from '../../../../src-shared/schema.ts';
import { byTable, uniqueConstraint } from '../../kit/sql/catalog.ts';
import { groupBy, groupsOf } from '../../kit/sql/group.ts';
import { bareTable, missingTable } from '../../kit/sql/reading.ts';
import { isBookkeeping } from '../../kit/sql/staging.ts';
import type { LiveKey } from '../../kit/sql/vendor.ts';
import { defaultOf as standardDefault } from '../odbc/catalog.ts';
import { qualified } from './dialect.ts';
import type { Entry, SnowflakeSession } from './session.ts';
import { describedType } from './types.ts';

export interface CatalogObject extends TableRef {
  isTable: boolean;
  owner?: string;
  estimatedRows?: number;
  comment?: string;
  /** It keeps old versions of its rows. */
  hasHistory: boolean;
}

const numberOf = (text?: string): number | undefined => (text === undefined ? undefined : Number(text));

function refOf({ home }: SnowflakeSession, schema?: string, name = ''): TableRef {
  return tableRef({ schema: schema === home.schema ? undefined : schema, name });
}

export function catalogView({ home }: SnowflakeSession, name: string): string {
  return `${qualified(home.database)}.INFORMATION_SCHEMA.${name}`;
}

export async function listObjects(session: SnowflakeSession): Promise<CatalogObject[]> {
  const rows = await session.entries(
    `SELECT TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE, TABLE_OWNER, ROW_COUNT, RETENTION_TIME, "COMMENT" FROM ${catalogView(session, 'TABLES')} WHERE TABLE_SCHEMA <> 'INFORMATION_SCHEMA' AND TABLE_TYPE <> 'TEMPORARY TABLE' ORDER BY 1, 2`,
  );
  return rows.map((row) => ({
    ...refOf(session, row.table_schema, row.table_name),
    isTable: row.table_type === 'BASE TABLE',
    owner: row.table_owner,
    comment: row.comment,
    estimatedRows: numberOf(row.row_count),
    hasHistory: Number(row.retention_time) > 0,
  }));
}

/** The rows of each key, in the order of its columns. `prefix` starts the names of the fields about the key's own table. */
async function listKeys(
  session: SnowflakeSession,
  kind: string,
  prefix = '',
): Promise<{ table: TableRef; name: string; parts: Entry[] }[]> {
  const rows = await session.entries(`SHOW ${kind} KEYS IN DATABASE ${qualified(session.home.database)}`);
  rows.sort((a, b) => Number(a.key_sequence) - Number(b.key_sequence));
  const keyOf = (row: Entry): { table: TableRef; name: string } => ({
    table: refOf(session, row[`${prefix}schema_name`], row[`${prefix}table_name`]),
    name: row.fk_name ?? row.constraint_name ?? '',
  });
  return groupsOf(rows, (row) => JSON.stringify(keyOf(row))).map((parts) => ({ ...keyOf(parts[0]), parts }));
}

const namesIn = (parts: Entry[], field: string): string[] => parts.map((part) => part[field] ?? '');

/** Those within the database. Snowflake checks none, so rows need not meet them. */
export async function listForeignKeys(session: SnowflakeSession): Promise<LiveKey[]> {
  return (await listKeys(session, 'IMPORTED', 'fk_')).flatMap(({ table, name, parts }): LiveKey | [] => {
    const { pk_database_name: database, pk_schema_name: schema, pk_table_name: parent } = parts[0] ?? {};
    if (database !== session.home.database) return [];
    return {
      table,
      name,
      parent: refOf(session, schema, parent),
      unvalidated: true,
      columns: namesIn(parts, 'fk_column_name'),
      parentColumns: namesIn(parts, 'pk_column_name'),
      onDelete: 'NO ACTION',
      onUpdate: 'NO ACTION',
    };
  });
}

function defaultOf(sql: string, { type }: Pick<Column, 'type'>): Column['default'] {
  const inner = /^CAST\((.*) AS \w+(\([\d, ]+\))?\)$/is.exec(sql)?.[1] ?? sql;
  // A backslash would start an escape.
  return inner.includes('\\')
    ? { kind: 'expression' }
    : standardDefault(inner.replace(/^(CURRENT_\w+)\(\d?\)$/i, '$1'), { type });
}

function columnOf(row: Entry, isTable: boolean): Column {
  const [declared = '', collationSql] = (row.type ?? '').split(' COLLATE ');
  const type = describedType(declared);
  const column: Column = {
    name: row.name ?? '',
    nullable: !isTable || row['null?'] !== 'N',
    comment: row.comment,
    collationSql,
    ...type,
    generatedSql: isTable && row.kind === 'VIRTUAL' ? row.expression : undefined,
  };
  const sql = row.default;
  // Where a counter stands cannot be read, and a copy must not draw on the source's sequence.
  if (/^(IDENTITY|AUTOINCREMENT)\b|\.NEXTVAL$/i.test(sql ?? '')) return { ...column, default: { kind: 'expression' } };
  return sql === undefined || sql === 'NULL' ? column : { ...column, default: defaultOf(sql, type), defaultSql: sql };
}

/** Without foreign keys. */
export async function describeTables(
  session: SnowflakeSession,
  refs: TableRef[],
  objects: CatalogObject[],
): Promise<Table[]> {
  if (refs.length === 0) return [];
  const [primary, unique] = await Promise.all([listKeys(session, 'PRIMARY'), listKeys(session, 'UNIQUE')]);
  const objectOf = groupBy(objects, tableKey);
  const [primaryOf, uniqueOf] = [byTable(primary), byTable(unique)];
  return session.map(refs, async (ref) => {
    const id = tableKey(ref);
    const [[object], [key]] = [objectOf(isBookkeeping(ref.name) ? tableKey({ name: ref.name }) : id), primaryOf(ref)];
    if (!object) throw missingTable(ref);
    const rows = await session.entries(`DESCRIBE TABLE ${session.dialect.table(ref)}`);
    const columns = rows.map((row) => columnOf(row, object.isTable));
    return {
      ...bareTable(ref, columns),
      comment: object.comment,
      estimatedRows: object.estimatedRows,
      primaryKey: key && { name: key.name, columns: namesIn(key.parts, 'column_name') },
      indexes: uniqueOf(ref).map(({ name, parts }) => uniqueConstraint(name, namesIn(parts, 'column_name'))),
    };
  });
}
