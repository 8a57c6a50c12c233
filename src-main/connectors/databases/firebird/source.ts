import { normalizeEncoding } from '@exodus/bytes/encoding.js';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Note } from '../../../../src-shared/report.ts';
import type { Column, Table } from '../../../../src-shared/schema.ts';
import type { BoundValue, Listing, Snapshot, SnapshotRequest, Source } from '../../../engine/source.ts';
import { notCarriedByKind } from '../../kit/sql/catalog.ts';
import { doubleQuoted, nameSequence } from '../../kit/sql/dialect.ts';
import { groupBy } from '../../kit/sql/group.ts';
import { parametersOf, typedParameter } from '../../kit/sql/parameters.ts';
import { type Relation, notCarried, resultTable } from '../../kit/sql/reading.ts';
import { records } from '../../kit/sql/records.ts';
import { snapshotOf, type Reader } from '../../kit/sql/snapshot.ts';
import { sourceOn } from '../../kit/sql/source.ts';
import { STREAMS, isBookkeeping } from '../../kit/sql/staging.ts';
import { among, counterOf, describeTables, listForeignKeys, listRelations, trimmed } from './catalog.ts';
import { listTriggers } from './dependents.ts';
import { dialect } from './dialect.ts';
import type { Settings } from './index.ts';
import { Const, type SQLVarBase } from './internals.ts';
import { readRows } from './reader.ts';
import { type FbSession, openSessions } from './session.ts';
import { numberedColumns } from './triggers.ts';
import { MOST_DIGITS, logicalType, nativeOf } from './types.ts';

const LOOSE_OBJECTS = [
  ['Procedures', 'RDB$PROCEDURE_NAME', 'RDB$PROCEDURES'],
  ['Functions', 'RDB$FUNCTION_NAME', 'RDB$FUNCTIONS'],
  ['Sequences', 'RDB$GENERATOR_NAME', 'RDB$GENERATORS'],
]
  .map(([kind, name = '', from]) => {
    return `SELECT TRIM('${kind}'), ${trimmed(name)} FROM ${from} WHERE COALESCE(RDB$SYSTEM_FLAG, 0) = 0`;
  })
  .join(' UNION ALL ');

/** The catalog's codes for the types of a prepared statement. */
const fieldCodes: Record<number, number> = {
  ...{ [Const.SQL_SHORT]: 7, [Const.SQL_LONG]: 8, [Const.SQL_INT64]: 16, [Const.SQL_INT128]: 26 },
  ...{ [Const.SQL_FLOAT]: 10, [Const.SQL_DOUBLE]: 27, [Const.SQL_DEC16]: 24, [Const.SQL_DEC34]: 25 },
  ...{ [Const.SQL_TYPE_DATE]: 12, [Const.SQL_TYPE_TIME]: 13, [Const.SQL_TIMESTAMP]: 35, [Const.SQL_BOOLEAN]: 23 },
  ...{ [Const.SQL_TIME_TZ]: 28, [Const.SQL_TIMESTAMP_TZ]: 29, [Const.SQL_TEXT]: 14, [Const.SQL_VARYING]: 37 },
};

function resultColumn({ type: sqlType, subType, scale, length, charSetId, alias = '' }: SQLVarBase): Column {
  // A blob's character set is in its scale. Any but NONE and OCTETS arrives as UTF8.
  const charset = ['NONE', 'OCTETS'][(sqlType === Const.SQL_BLOB ? scale : charSetId) ?? 4] ?? 'UTF8';
  const characters = charset === 'UTF8' ? Math.ceil(length / 4) : length;
  const field = { code: fieldCodes[sqlType] ?? 261, subType, precision: 0, scale, characters, charset };
  const { native, storedDigits } = nativeOf(field);
  const type = logicalType(native) ?? { kind: 'text' };
  if (type.kind === 'decimal' && storedDigits) type.precision = storedDigits;
  return { name: alias, type, native: sqlType === Const.SQL_ARRAY ? 'ARRAY[]' : native, nullable: true };
}

function placeholder(parameter: BoundValue): string {
  const text = `CAST(? AS VARCHAR(${Math.max(1, parameter.value.length)}) CHARACTER SET UTF8)`;
  return typedParameter(parameter, text, MOST_DIGITS);
}

/**
 * Firebird numbers the keys that have no name, and those numbers are taken in any other database. The index that it
 * makes for a foreign key is one that other vendors must be told of.
 */
function nameKeys(table: Table): void {
  const isNumbered = (name = ''): boolean => /^(INTEG_|RDB\$)\d+$/.test(name);
  if (isNumbered(table.primaryKey?.name)) delete table.primaryKey?.name;
  for (const check of table.checks) if (isNumbered(check.name)) delete check.name;
  for (const index of table.indexes)
    if (isNumbered(index.name)) index.name = [table.name, ...index.columns.map(({ name }) => name), 'key'].join('_');
  for (const key of table.foreignKeys) {
    if (isNumbered(key.name)) key.name = [table.name, ...key.columns, 'fkey'].join('_');
    const indexed = [
      table.primaryKey?.columns ?? [],
      ...table.indexes.map(({ columns }) => columns.map(({ name }) => name)),
    ];
    if (indexed.some((names) => key.columns.every((name, at) => names[at] === name))) continue;
    table.indexes.push({ name: key.name, unique: false, columns: key.columns.map((name) => ({ name })) });
  }
}

async function list(session: FbSession): Promise<Listing> {
  const relations = (await listRelations(session)).filter(({ name }) => !isBookkeeping(name));
  const loose = (await session.rows(LOOSE_OBJECTS)) as [string, string][];
  const kinds: Record<number, string> = { 1: 'Views', 4: 'Temporary tables', 5: 'Temporary tables' };
  return {
    tables: relations
      .filter(({ type }) => type < 4)
      .map(({ name, type }) => ({ name, kind: type === 1 ? 'view' : 'table' })),
    // The system tables show every table to every login.
    complete: true,
    notes: notCarried([
      ...relations.flatMap(({ name, type }) => (kinds[type] ? { kind: kinds[type], name } : [])),
      ...loose.map(([kind, name]) => ({ kind, name })),
    ]),
  };
}

/** Firebird 3 cannot share a snapshot between connections, so the reads take turns on one. */
async function snapshot(session: FbSession, request: SnapshotRequest, encoding?: string): Promise<Snapshot> {
  await session.commit();
  session.mode.snapshot = true;
  const { tables, storedDigits } = await describeTables(session, request.tables);
  const keysOf = groupBy(tables.length > 0 ? await listForeignKeys(session) : [], ({ table }) => table.name);
  for (const table of tables) {
    table.foreignKeys = keysOf(table.name).map(({ table: _, ...key }) => key);
    nameKeys(table);
    if (!request.peek) await widenDecimals(session, table, storedDigits);
  }
  const reader: Reader = {
    dialect,
    streams: STREAMS,
    placeholder,
    describeQuery: (name, sql) => describeQuery(session, name, sql),
    read: ({ name: label }, columns, rest, values, limit) =>
      readRows(session, { columns, rest, values: parametersOf(values), limit, label, encoding }),
  };
  return snapshotOf(reader, request, { tables, notes: await leftOut(session, tables) });
}

/** Firebird does not enforce a decimal's precision: NUMERIC(4,2) takes 327.67. A column that uses this says so. */
async function widenDecimals(session: FbSession, table: Table, storedDigits: Map<Column, number>): Promise<void> {
  const tests = table.columns.flatMap((column) => {
    const { type } = column;
    if (type.kind !== 'decimal' || !storedDigits.has(column)) return [];
    const { precision = 0, scale = 0 } = type;
    const most = `${'9'.repeat(precision - scale)}.${'9'.repeat(scale)}`;
    const sql = `max(IIF(${doubleQuoted(column.name)} NOT BETWEEN -${most} AND ${most}, 1, 0))`;
    return { sql, widen: () => (type.precision = storedDigits.get(column)) };
  });
  if (tests.length === 0) return;
  const [found] = await session.rows(`SELECT ${tests.map(({ sql }) => sql).join()} FROM ${dialect.table(table)}`);
  for (const [at, { widen }] of tests.entries()) if (found?.[at] === 1) widen();
}

/** Also gives a counter to each column that a trigger numbers. */
async function leftOut(session: FbSession, tables: Table[]): Promise<Note[]> {
  const triggersOf = groupBy(await listTriggers(session, tables), ({ table }) => table);
  const domains = await records(
    session,
    { table: trimmed('r.RDB$RELATION_NAME'), name: trimmed('r.RDB$FIELD_NAME') },
    `RDB$RELATION_FIELDS r JOIN RDB$FIELDS f ON f.RDB$FIELD_NAME = r.RDB$FIELD_SOURCE
        WHERE f.RDB$VALIDATION_BLR IS NOT NULL AND ${among('r.RDB$RELATION_NAME', tables)}`,
  );
  const checkedIn = groupBy(domains, ({ table }) => table);
  const notes: Note[] = [];
  for (const table of tables) {
    for (const { column, generator } of numberedColumns(table, triggersOf(table.name)))
      column.counter ??= await counterOf(session, table.name, column.name, generator);
    const things = { Triggers: triggersOf(table.name), "Domains' checks on columns": checkedIn(table.name) };
    notes.push(...notCarriedByKind(things, table));
  }
  return notes;
}

async function describeQuery(session: FbSession, name: string, sql: string): Promise<Relation> {
  const statement = await session.prepare(sql);
  session.free(statement);
  const table = resultTable(name, statement.output.map(resultColumn));
  return { table, from: `(${sql}) query (${nameSequence(dialect, table.columns)})` };
}

export async function openSource(settings: Settings, signal: AbortSignal): Promise<Source> {
  const { legacyEncoding: encoding } = settings;
  if (encoding !== undefined && !normalizeEncoding(encoding))
    throw new DataPortalError('usage', `The encoding "${encoding}" is unknown. Give one such as windows-1252.`);
  const sessions = openSessions(settings, signal);
  return sourceOn(sessions, 'firebird', list, (session, request) => snapshot(session, request, encoding));
}
