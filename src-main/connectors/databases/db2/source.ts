import { type Column, type Table, type TableSummary, tableKey, tableLabel } from '../../../../src-shared/schema.ts';
import type { Listing, Snapshot, SnapshotRequest, Source } from '../../../engine/source.ts';
import { notCarriedByKind } from '../../kit/sql/catalog.ts';
import { groupBy } from '../../kit/sql/group.ts';
import { parametersOf, typedParameter } from '../../kit/sql/parameters.ts';
import { resultTable } from '../../kit/sql/reading.ts';
import { withoutLocks } from '../../kit/sql/second-read.ts';
import { type Reader, snapshotOf } from '../../kit/sql/snapshot.ts';
import { sourceOn } from '../../kit/sql/source.ts';
import { isBookkeeping } from '../../kit/sql/staging.ts';
import { LOCK_ADVICE, type WithoutSnapshot } from '../../kit/sql/without-snapshot.ts';
import type { Rows } from '../odbc/link.ts';
import { logicalType } from '../odbc/types.ts';
import { byTable, describeTables, estimateOf, listForeignKeys, listTables, listTriggers } from './catalog.ts';
import { dialect } from './dialect.ts';
import type { Settings } from './index.ts';
import { type Db2Session, openSessions } from './session.ts';
import { MOST_DIGITS, typeFor } from './types.ts';

/** Tables, views, materialized queries and nicknames. */
const READABLE = /^[TVSN]$/;

/** The codes of DB2's own types in its driver's sqlcli.h. */
const ownTypes: Record<number, Pick<Column, 'native' | 'type'>> = {
  16: { native: 'BOOLEAN', type: { kind: 'boolean' } },
  [-360]: { native: 'DECFLOAT(34)', type: { kind: 'decimal' } },
  [-370]: { native: 'XML', type: { kind: 'text' } },
};

/** GRAPHIC and its kin, under DB2's codes or ODBC's. Their lengths in bytes are not those of UTF-8. */
const GRAPHIC_TYPES = [-8, -9, -10, -95, -96, -97, -350];

function resultColumn(column: Rows['columns'][number]): Column {
  const type = logicalType({ ...column, typeName: '' }) ?? { kind: 'text' };
  const native = GRAPHIC_TYPES.includes(column.dataType) ? 'DBCLOB(512M)' : typeFor(type).native;
  return { name: column.name, nullable: true, type, native, ...ownTypes[column.dataType] };
}

async function list(session: Db2Session): Promise<Listing> {
  const all = await listTables(session);
  const tables = all
    .filter(([table, type]) => READABLE.test(type ?? '') && !isBookkeeping(table.name))
    .map(([table, type, rows]): TableSummary => ({
      ...table,
      kind: type === 'T' ? 'table' : 'view',
      estimatedRows: estimateOf(rows),
    }));
  const routines = await session.rows(
    "SELECT ROUTINENAME FROM SYSCAT.ROUTINES WHERE ORIGIN IN ('Q', 'E') AND ROUTINESCHEMA NOT LIKE 'SYS%' AND ROUTINESCHEMA <> 'SQLJ'",
  );
  const things = {
    Views: tables.filter(({ kind }) => kind === 'view'),
    'Typed tables': all.flatMap(([table, type]) => (type === 'U' ? table : [])),
    Routines: routines.map(([name]) => ({ name: String(name) })),
  };
  // Whoever can read SYSCAT.TABLES sees every table in it.
  return { tables, defaultSchema: session.schema, complete: true, notes: notCarriedByKind(things) };
}

/** DB2 keeps no old versions of rows for a reader, so only locks give one consistent view. */
async function holdStill(session: Db2Session, tables: Table[]): Promise<void> {
  const summaryOf = byTable(await listTables(session));
  const chosen = tables.flatMap((table) => summaryOf(table));
  await session.commit();
  if (chosen.every(([, , , , organisation]) => organisation !== 'C')) return session.run('SET CURRENT ISOLATION = RR');
  // Tables that are kept by column refuse that level.
  for (const [table] of chosen.filter(([, type]) => type === 'T' || type === 'S'))
    await session.run(`LOCK TABLE ${dialect.table(table)} IN SHARE MODE`);
}

async function snapshot(
  session: Db2Session,
  request: SnapshotRequest,
  choice: WithoutSnapshot = 'check',
): Promise<Snapshot> {
  const { tables, computed, distinct } = await describeTables(session, request.tables);
  const keysOf = groupBy(await listForeignKeys(session), ({ table }) => tableKey(table));
  const triggersOf = byTable(await listTriggers(session));
  const notes = tables.flatMap((table) => {
    const keys = keysOf(tableKey(table));
    table.foreignKeys = keys.flatMap(({ table: _, isDisabled, ...key }) => (isDisabled ? [] : key));
    const things = {
      Triggers: triggersOf(table).map(([, name]) => ({ name: name ?? '' })),
      'Unenforced foreign keys': keys.filter(({ isDisabled }) => isDisabled),
      'The formulas, though not the values,': table.columns.filter((column) => computed.has(column)),
    };
    return notCarriedByKind(things, table);
  });
  await session.commit();
  if (choice === 'lock' && !request.peek) await holdStill(session, tables);
  const reader: Reader = {
    dialect,
    streams: 2,
    placeholder: (value) =>
      typedParameter(value, `CAST(? AS VARCHAR(${Buffer.byteLength(value.value) + 1}))`, MOST_DIGITS),
    async describeQuery(name, sql, values) {
      // In a query of its own, DB2 would run a SELECT FROM FINAL TABLE (INSERT …). It refuses one in a subquery.
      const from = `(${sql}) q`;
      const { columns } = await session.link.query(`SELECT * FROM ${from} WHERE 1 = 0`, parametersOf(values));
      return { table: resultTable(name, columns.map(resultColumn)), from };
    },
    read: (table, columns, rest, values, limit) => {
      const first = limit === undefined ? '' : ` FETCH FIRST ${limit} ROWS ONLY`;
      return session.read(columns, rest + first, parametersOf(values), tableLabel(table), distinct);
    },
  };
  const taken = await snapshotOf(reader, request, { tables, notes });
  if (choice === 'lock') return taken;
  return withoutLocks(taken, choice, 'DB2 keeps no snapshot for a reader', [LOCK_ADVICE]);
}

export function openSource(settings: Settings, signal: AbortSignal): Promise<Source> {
  return sourceOn(openSessions(settings, signal), 'db2', list, (session, request) =>
    snapshot(session, request, settings.withoutSnapshot),
  );
}
