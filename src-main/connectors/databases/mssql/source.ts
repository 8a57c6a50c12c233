import { type Table, tableKey, tableLabel } from '../../../../src-shared/schema.ts';
import type { Listing, Snapshot, SnapshotRequest, Source } from '../../../engine/source.ts';
import { notCarried, resultTable } from '../../kit/sql/reading.ts';
import { withoutLocks } from '../../kit/sql/second-read.ts';
import { Pool } from '../../kit/sql/sessions.ts';
import { snapshotOf, type Reader } from '../../kit/sql/snapshot.ts';
import { sourceOn } from '../../kit/sql/source.ts';
import { isBookkeeping } from '../../kit/sql/staging.ts';
import { LOCK_ADVICE, type WithoutSnapshot } from '../../kit/sql/without-snapshot.ts';
import { TABLE_STORAGE } from './catalog-queries.ts';
import { Catalog } from './catalog.ts';
import { DEFAULT_SCHEMA, dialectIn } from './dialect.ts';
import type { Settings } from './index.ts';
import { selectList } from './reader.ts';
import { refuseFilteredTables } from './row-security.ts';
import { type MsSession, openSessions } from './session.ts';
import { columnType, resultType } from './types.ts';
import { asSubquery, parametersOf, placeholder, refuseForeign } from './user-sql.ts';

const dialect = dialectIn(DEFAULT_SCHEMA);

/** By `sys.objects.type`. */
const looseKinds: Record<string, string> = {
  V: 'Views',
  SO: 'Sequences',
  SN: 'Synonyms',
  SP: 'Security policies',
  ET: 'External tables',
  ...Object.fromEntries(['P', 'PC', 'FN', 'IF', 'TF', 'FS', 'FT', 'AF'].map((type) => [type, 'Routines'])),
};

/** Why reads are not of one moment, and what would make them so. */
interface Gap {
  reason: string;
  remedies: string[];
}

const NO_SNAPSHOT: Gap = {
  reason: 'the source does not allow snapshot isolation',
  remedies: ['turn ALLOW_SNAPSHOT_ISOLATION on', LOCK_ADVICE],
};

const IN_MEMORY: Gap = {
  reason: 'memory-optimized tables cannot be read in a snapshot',
  remedies: ['choose only tables on disk'],
};

async function list(session: MsSession): Promise<Listing> {
  const catalog = await Catalog.read(session, DEFAULT_SCHEMA);
  const estimates = await catalog.rowCounts();
  // Metadata can be hidden from any user but dbo, which is also the name of a sysadmin in every database.
  const [[user] = []] = await session.rows('SELECT USER_NAME()');
  const objects = catalog.objects.filter(({ name }) => !isBookkeeping(name));
  return {
    tables: objects
      .filter(({ type }) => type === 'U' || type === 'V')
      .map((row) => ({
        ...catalog.ref(row),
        kind: row.type === 'U' ? 'table' : 'view',
        estimatedRows: estimates.get(row.id),
      })),
    defaultSchema: DEFAULT_SCHEMA,
    complete: user === 'dbo',
    notes: notCarried(
      objects.flatMap((row) => {
        const kind = looseKinds[row.type];
        return kind ? { kind, name: tableLabel(catalog.ref(row)) } : [];
      }),
    ),
  };
}

/** Connections cannot share a snapshot, so the reads take turns on one. */
async function snapshot(session: MsSession, request: SnapshotRequest, choice?: WithoutSnapshot): Promise<Snapshot> {
  for (const { sql } of request.queries ?? []) refuseForeign(sql);
  for (const { filter = '' } of request.tables) refuseForeign(filter);
  if (!request.peek && request.tables.length > 0)
    await refuseFilteredTables(await Catalog.read(session, DEFAULT_SCHEMA), dialect, request.tables);
  const gap = await begin(session, request, choice === 'lock');
  const catalog = await Catalog.read(session, DEFAULT_SCHEMA);
  const { tables, notes } = await catalog.describe(request.tables, 'source');
  const estimates = await catalog.rowCounts();
  for (const table of tables) table.estimatedRows = estimates.get(catalog.find(table).id);

  const taken = await snapshotOf(readerOf(catalog, request.dialect === 'mssql'), request, { tables, notes });
  return gap ? withoutLocks(taken, choice, gap.reason, gap.remedies) : taken;
}

/** Nothing says which tables a view or a query reads, so either may read a memory-optimized one. */
async function mayReadMemory(session: MsSession, { tables, queries = [] }: SnapshotRequest): Promise<boolean> {
  const all = await session.records<{ schema: string; name: string; isInMemory: boolean }>(TABLE_STORAGE);
  const onDisk = new Set(all.filter(({ isInMemory }) => !isInMemory).map(tableKey));
  const isOnDisk = tables.every(({ schema = DEFAULT_SCHEMA, name }) => onDisk.has(tableKey({ schema, name })));
  return all.length > 0 && (queries.length > 0 || !isOnDisk);
}

/** Starts the transaction that all reads share, and says if it gives no consistent view. */
async function begin(session: MsSession, request: SnapshotRequest, locks: boolean): Promise<Gap | undefined> {
  const { tables, peek } = request;
  const { allowsSnapshot, readOnly } = session.facts;
  if (!allowsSnapshot && (readOnly || !locks || peek)) return readOnly || locks ? undefined : NO_SNAPSHOT;
  // They refuse a session at either of the two levels.
  if (await mayReadMemory(session, request)) return readOnly ? undefined : IN_MEMORY;
  await session.send(
    `SET TRANSACTION ISOLATION LEVEL ${allowsSnapshot ? 'SNAPSHOT' : 'SERIALIZABLE'}; BEGIN TRANSACTION`,
  );
  // A snapshot dates from the first read of a table, and a lock from the statement that asks for it.
  const hint = allowsSnapshot ? '' : ' WITH (TABLOCK, HOLDLOCK)';
  for (const table of allowsSnapshot ? tables.slice(0, 1) : tables)
    await session.send(`SELECT TOP (1) 1 FROM ${dialect.table(table)}${hint}`);
  return undefined;
}

function readerOf(catalog: Catalog, keepsOffsets: boolean): Reader {
  const { session } = catalog;
  const turns = new Pool(1, () => Promise.resolve(session), [session]);
  /** The WITH clauses of queries. */
  const prefixes = new Map<Table, string>();
  return {
    dialect,
    streams: 1,
    placeholder,
    async describeQuery(name, sql, values) {
      const { prefix, from } = asSubquery(sql);
      const described = await session.describe(`${prefix}SELECT TOP (0) * FROM ${from}`, parametersOf(values));
      const columns = described.map((each) => ({
        name: each.colName,
        nullable: true,
        ...columnType(resultType(each)),
      }));
      const table = resultTable(name, columns);
      prefixes.set(table, prefix);
      return { table, from };
    },
    read(table, columns, rest, values, limit) {
      catalog.checkReadable(table, columns);
      const select = `SELECT ${limit === undefined ? '' : `TOP (${limit}) `}${selectList(columns, keepsOffsets)}`;
      const sql = `${prefixes.get(table) ?? ''}${select} ${rest}`;
      return turns.stream(() => session.stream(columns, sql, parametersOf(values)));
    },
  };
}

export function openSource(settings: Settings, signal: AbortSignal): Promise<Source> {
  return sourceOn(openSessions(settings, signal), 'mssql', list, (session, request) =>
    snapshot(session, request, settings.withoutSnapshot),
  );
}
