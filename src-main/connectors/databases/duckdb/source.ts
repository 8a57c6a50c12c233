import type { Column, Table } from '../../../../src-shared/schema.ts';
import type { Listing, Snapshot, SnapshotRequest, Source } from '../../../engine/source.ts';
import { notCarriedByKind } from '../../kit/sql/catalog.ts';
import { parametersOf, typedParameter } from '../../kit/sql/parameters.ts';
import { limitSql, notCarried, resultTable } from '../../kit/sql/reading.ts';
import { Pool } from '../../kit/sql/sessions.ts';
import { type Reader, snapshotOf } from '../../kit/sql/snapshot.ts';
import { isBookkeeping, STREAMS } from '../../kit/sql/staging.ts';
import { fingerprintOf } from '../../kit/tabular/files.ts';
import { describeTables, listTables, listTriggers, listViews } from './catalog.ts';
import { DEFAULT_SCHEMA, dialectOf } from './dialect.ts';
import { type DuckFile, duckFile } from './file.ts';
import type { DuckSession } from './session.ts';
import { columnOf, isNested, MOST_DIGITS } from './types.ts';

const MACROS = 'SELECT DISTINCT function_name FROM duckdb_functions() WHERE database_name = current_database()';

async function list(session: DuckSession): Promise<Listing> {
  const tables = (await listTables(session)).filter(({ table }) => !isBookkeeping(table.name));
  const views = (await listViews(session)).map(({ table }) => ({ ...table, kind: 'view' as const }));
  const macros = (await session.rows(MACROS)).map(([name]) => ({ name: name as string }));
  return {
    tables: [...tables.map(({ table, rows }) => ({ ...table, kind: 'table' as const, estimatedRows: rows })), ...views],
    defaultSchema: DEFAULT_SCHEMA,
    complete: true,
    notes: notCarriedByKind({ Views: views, Macros: macros }),
  };
}

/** Nothing can write to the file while it is open, so every session sees the same moment. */
async function snapshot(file: DuckFile, session: DuckSession, request: SnapshotRequest): Promise<Snapshot> {
  // A copy gets a sequence of its own. Only another DuckDB reads this one's text for a nested value.
  const forCopy = ({ counterSql: _, ...column }: Column): Column =>
    isNested(column.native) && request.dialect !== 'duckdb' ? { ...column, type: { kind: 'json' } } : column;
  const described = await describeTables(session, request.tables);
  const tables = described.map((table): Table => ({ ...table, columns: table.columns.map(forCopy) }));
  const triggers = await listTriggers(session, tables);
  const notes = triggers.flatMap(({ table, name }) => notCarried([{ kind: 'Triggers', name }], table));
  const pool = new Pool(STREAMS, () => file.sessions.open());
  const reader: Reader = {
    dialect: dialectOf(file),
    streams: STREAMS,
    placeholder: (value) => typedParameter(value, 'CAST(? AS VARCHAR)', MOST_DIGITS),
    tryFilter: (rest, values) => session.rows(`DESCRIBE SELECT 1 ${rest}`, parametersOf(values)),
    async describeQuery(name, sql, values) {
      const from = `(${sql}) q`;
      const rows = (await session.rows(`DESCRIBE SELECT * FROM ${from}`, parametersOf(values))) as string[][];
      const columns = rows.map(([title, native]) => forCopy(columnOf(title!, native!)));
      return { table: resultTable(name, columns), from };
    },
    read: (_, columns, rest, values, limit) =>
      pool.stream((each) => each.read(columns, rest + limitSql({ limit }), parametersOf(values))),
  };
  return snapshotOf(reader, request, { tables, notes });
}

export async function openSource(path: string, signal: AbortSignal): Promise<Source> {
  const file = duckFile(path, signal);
  const session = await file.sessions.open();
  return {
    dialect: 'duckdb',
    fingerprint: fingerprintOf(path),
    runsSql: true,
    list: () => list(session),
    snapshot: (request) => snapshot(file, session, request),
    close: () => file.close(),
  };
}
