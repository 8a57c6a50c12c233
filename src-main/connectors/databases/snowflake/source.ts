import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Note } from '../../../../src-shared/report.ts';
import { type TableRef, tableKey, tableLabel, tableRef } from '../../../../src-shared/schema.ts';
import { nameList } from '../../../../src-shared/wording.ts';
import type { Listing, Snapshot, SnapshotRequest, Source } from '../../../engine/source.ts';
import { byTable, notCarriedByKind } from '../../kit/sql/catalog.ts';
import { groupBy } from '../../kit/sql/group.ts';
import { parametersOf, typedParameter } from '../../kit/sql/parameters.ts';
import { limitSql, resultTable } from '../../kit/sql/reading.ts';
import { type Reader, snapshotOf } from '../../kit/sql/snapshot.ts';
import { sourceOn } from '../../kit/sql/source.ts';
import { STREAMS, isBookkeeping } from '../../kit/sql/staging.ts';
import { refusalOf } from '../../kit/sql/vendor.ts';
import { type CatalogObject, describeTables, listForeignKeys, listObjects } from './catalog.ts';
import { stringSql } from './dialect.ts';
import type { Settings } from './index.ts';
import { type SnowflakeSession, openSessions } from './session.ts';
import { MOST_DIGITS, columnType } from './types.ts';

async function list(session: SnowflakeSession, isOneSchema: boolean): Promise<Listing> {
  const objects = (await listObjects(session)).filter(
    ({ schema, name }) => !isBookkeeping(name) && !(isOneSchema && schema),
  );
  return {
    tables: objects.map((each) => ({
      ...tableRef(each),
      kind: each.isTable ? 'table' : 'view',
      estimatedRows: each.estimatedRows,
    })),
    defaultSchema: session.home.schema,
    notes: notCarriedByKind({ Views: objects.filter(({ isTable }) => !isTable) }),
  };
}

/**
 * A transaction sees what others commit meanwhile, so only Time Travel gives one view of several tables. This is the
 * `AT` clause for each table that takes it, which one in a database shared by another account does not.
 */
async function pin(session: SnowflakeSession, objects: CatalogObject[]): Promise<Map<string, string>> {
  const [[now] = []] = await session.rows("SELECT TO_VARCHAR(CURRENT_TIMESTAMP(), 'YYYY-MM-DD HH24:MI:SS.FF9')");
  const clause = ` AT (TIMESTAMP => CAST(${stringSql(String(now))} AS TIMESTAMP_LTZ))`;
  const pinned = new Map<string, string>();
  await session.map(
    objects.filter(({ isTable, hasHistory }) => isTable && hasHistory),
    async (table) => {
      const refusal = await refusalOf(session.run(`SELECT 1 FROM ${session.dialect.table(table)}${clause} LIMIT 0`));
      if (!refusal) pinned.set(tableKey(table), clause);
    },
  );
  return pinned;
}

function readerOf(session: SnowflakeSession, pinned: Map<string, string>): Reader {
  const { dialect } = session;
  return {
    dialect: { ...dialect, table: (table) => dialect.table(table) + (pinned.get(tableKey(table)) ?? '') },
    streams: STREAMS,
    placeholder: (value) => typedParameter(value, '?', MOST_DIGITS),
    async describeQuery(name, sql, values) {
      // Within parentheses, neither `WITH … CALL` nor the pipe operator can start another kind of statement.
      const from = `(${sql}) q`;
      const { statement } = await session.execute({
        sqlText: `SELECT * FROM ${from} LIMIT 0`,
        binds: parametersOf(values),
      });
      const columns = (statement.getColumns() ?? []).map((column) => ({
        name: column.getName(),
        nullable: true,
        ...columnType(column.getType(), column.isNumber() ? column.getPrecision() : undefined, column.getScale()),
      }));
      return { table: resultTable(name, columns), from };
    },
    read: (_, columns, rest, values, limit) => session.read(columns, rest + limitSql({ limit }), parametersOf(values)),
  };
}

async function snapshot(session: SnowflakeSession, request: SnapshotRequest): Promise<Snapshot> {
  const [objects, keys] = await Promise.all([listObjects(session), listForeignKeys(session)]);
  const tables = await describeTables(session, request.tables, objects);
  const keysOf = byTable(keys);
  const notes = tables.flatMap((table): Note[] => {
    table.foreignKeys = keysOf(table).map(({ table: _, ...key }) => key);
    const counters = table.columns.filter((column) => column.default && column.defaultSql === undefined);
    for (const column of counters) delete column.default;
    return notCarriedByKind({ Counters: counters }, table);
  });

  const objectOf = groupBy(objects, tableKey);
  const chosen = tables.flatMap((table) => objectOf(tableKey(table)));
  const pinned = request.peek ? new Map<string, string>() : await pin(session, chosen);
  const all: TableRef[] = [...tables, ...(request.queries ?? [])];
  const loose = all.filter((each) => 'sql' in each || !pinned.has(tableKey(each))).map(tableLabel);
  if (!request.peek && loose.length > 0 && all.length > 1) {
    const message = `Time Travel does not cover ${nameList(loose)}, so each is read as it stands, and may not agree with the other tables.`;
    notes.push({ kind: 'caution', message });
  }
  return snapshotOf(readerOf(session, pinned), request, { tables, notes });
}

export async function openSource(settings: Settings, signal: AbortSignal): Promise<Source> {
  const isOneSchema = settings.schema !== undefined;
  const vet = ({ home, context }: SnowflakeSession): void => {
    if (context.database !== undefined && (!isOneSchema || context.schema !== undefined)) return;
    const what = context.database === undefined ? `database "${home.database}"` : `schema "${home.schema}"`;
    throw new DataPortalError('not-found', `Snowflake has no ${what} that the role ${context.role} may use.`);
  };
  return sourceOn(openSessions(settings, signal, true), 'snowflake', (each) => list(each, isOneSchema), snapshot, vet);
}
