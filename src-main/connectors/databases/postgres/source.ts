import { type Table, tableKey, tableLabel } from '../../../../src-shared/schema.ts';
import type { ChangeLogs } from '../../../engine/change-log.ts';
import type { Batch, Listing, ReadRequest, Snapshot, SnapshotRequest, Source } from '../../../engine/source.ts';
import { lostConnection } from '../../kit/network.ts';
import { rowsFor } from '../../kit/sql/catalog.ts';
import { nameSequence } from '../../kit/sql/dialect.ts';
import { template } from '../../kit/sql/guard.ts';
import {
  type Relation,
  limitSql,
  notCarried,
  readSql,
  relationFinder,
  sliceOf,
  summarizeOnServer,
} from '../../kit/sql/reading.ts';
import { Pool, type Sessions } from '../../kit/sql/sessions.ts';
import { isBookkeeping, streamsWithin } from '../../kit/sql/staging.ts';
import { unframed } from './binary-copy.ts';
import { LOOSE_OBJECTS, RELATIONS, type RelationRow } from './catalog-queries.ts';
import { describeTables, refOf } from './catalog.ts';
import type { CopyFormat } from './copy-out.ts';
import { CATALOG_PATH, DEFAULT_SCHEMA, dialectIn, ownRows, selectList, syntax, textLiteral } from './dialect.ts';
import type { Settings } from './index.ts';
import { findLargeObjects } from './large-objects.ts';
import { exportSnapshot, listReaders, refuseRewritten } from './log/slots.ts';
import { SURVEY, type Survey, listObjects, withCodeOnly } from './objects/source.ts';
import { copyPooled, openSessions, sqlState, type PgSession } from './session.ts';
import { isSliceable, pageSlices } from './slices.ts';
import { UserSql } from './user-sql.ts';
import { sourceChangeDetector } from './change-detector.ts';

const dialect = dialectIn(DEFAULT_SCHEMA);

const SNAPSHOT_GONE = ['22023', '42704', '55000'];

const isUsers = ({ name }: RelationRow): boolean => !isBookkeeping(name);
const isTable = ({ kind }: RelationRow): boolean => kind === 'r' || kind === 'p';

class PgSource implements Source {
  readonly dialect = 'postgres';
  readonly runsSql = true;
  readonly fingerprint: string;
  readonly changeLogs: ChangeLogs = {
    open: async (reader, signal) => (await import('./log/index.ts')).openLog(this.settings, reader, signal),
    readers: () => listReaders(this.control),
  };
  private say?: (message: string) => void;

  /** What `list` found last, which spares the snapshot a round trip. */
  private listed?: RelationRow[];

  constructor(
    private readonly sessions: Sessions<PgSession>,
    private readonly control: PgSession,
    private readonly settings: Settings,
  ) {
    this.fingerprint = control.fingerprint;
  }

  async list(): Promise<Listing> {
    const [all, loose] = await this.control.rowSets<[RelationRow, { kind: string; name: string }]>(
      RELATIONS,
      LOOSE_OBJECTS,
    );
    const relations = (this.listed = all.filter(isUsers));
    const views = relations
      .filter(({ kind }) => 'vmf'.includes(kind))
      .map((view) => ({ kind: 'Views', name: tableLabel(refOf(view, DEFAULT_SCHEMA)) }));
    return {
      tables: relations.map((row) => ({
        ...refOf(row, DEFAULT_SCHEMA),
        kind: isTable(row) ? 'table' : 'view',
        estimatedRows: row.kind === 'v' ? undefined : Math.round(row.rows),
      })),
      defaultSchema: DEFAULT_SCHEMA,
      // The catalog shows every table to every login.
      complete: true,
      notes: notCarried([...views, ...loose]),
    };
  }

  async snapshot(request: SnapshotRequest): Promise<Snapshot> {
    const { control, sessions } = this;
    const { queries = [], values } = request;
    // A policy would hide rows in silence. With this it is an error instead, except in a user's own query.
    const begin = `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL lock_timeout = '30s'; SET LOCAL row_security = ${queries.length > 0}`;
    // TRUNCATE and some forms of ALTER TABLE ignore snapshots, so the tables are locked before it is taken.
    const lockable = findTables(
      request,
      this.listed ?? (request.tables.length > 0 ? await control.rows(RELATIONS) : []),
    ).filter((row) => isTable(row) && row.readable);
    const locks =
      lockable.length > 0 ? `LOCK ${lockable.map((row) => dialect.table(row)).join(', ')} IN ACCESS SHARE MODE;` : '';
    const slot = request.atLogPosition ? await exportSnapshot(sessions, this.settings, this.say) : undefined;
    const adopt = slot ? `SET TRANSACTION SNAPSHOT ${textLiteral(slot.id)};` : '';
    const opening = [begin, adopt, locks, 'SELECT pg_catalog.pg_export_snapshot() AS id', RELATIONS];
    const opened = await control.rowSets<unknown[]>(...opening);
    const [[exported], all] = opened.slice(-2) as [{ id: string }[], RelationRow[]];
    const rows = findTables(request, all);
    if (slot) await refuseRewritten(control, rows);

    const userSql = new UserSql(control);
    const parts: Omit<Relation, 'table'>[] = [];
    for (const [at, row] of rows.entries()) {
      const from = ownRows(dialect.table(row), row.kind);
      const sql = request.tables[at]?.filter;
      const filter =
        sql &&
        (await userSql.bind(template(sql, syntax, 'filter', values), (test) => `SELECT FROM ${from} WHERE (${test})`));
      parts.push({ from, filter });
    }
    const results: ((catalog: PgSession) => Promise<Table>)[] = [];
    for (const { name, sql } of queries) {
      const from = `(${await userSql.bind(template(sql, syntax, 'query', values), (select) => `SELECT * FROM (${select}) query`)}) query`;
      parts.push({ from });
      results.push(await userSql.describe(name, from));
    }

    const scope = request.objects;
    const [, ...survey] = await control.rowSets<unknown[]>(CATALOG_PATH, ...(scope ? SURVEY : []));
    const objects = scope && (await listObjects(control, scope, rows, survey as Survey));
    const isOwnVendor = request.dialect === this.dialect;
    const withObjects = scope && { scope, relations: all, isOwnVendor };
    const { tables, notes } = await describeTables(control, rows, DEFAULT_SCHEMA, withObjects);
    for (const result of results) tables.push(await result(control));
    const relations = parts.map((part, at) => ({ ...part, table: tables[at] as Table }));
    notes.push(...(await findLargeObjects(control, relations, isOwnVendor)));
    const relationOf = relationFinder(relations);
    const described = rows.map((row, at): [RelationRow, Table] => [row, tables[at] as Table]);

    // Each reader keeps a backend to the end, and a pool is small and shared.
    const streams = control.isPooled ? 1 : streamsWithin(control.freeConnections);
    const readers = new Pool(streams, async () => {
      const session = await sessions.open();
      await session
        .run(
          begin,
          `SET TRANSACTION SNAPSHOT ${textLiteral(exported?.id ?? '')}`,
          'SET LOCAL synchronize_seqscans = off',
        )
        .catch((error: unknown) => {
          // An exported snapshot ends with the connection that holds it.
          throw SNAPSHOT_GONE.includes(sqlState(error)) ? lostConnection(error, control.server) : error;
        });
      await userSql.share(session);
      return session;
    });
    const workers = { dialect, sessions, pool: readers };
    const [conditionOf, oids] = [pageSlices(readers), new Map(rows.map(({ oid }, at) => [tables[at], oid]))];
    async function* copy(read: ReadRequest, format: CopyFormat): AsyncGenerator<Batch> {
      const whole = relationOf(read.table);
      const relation = await sliceOf(whole, read, (slice) => conditionOf(oids.get(whole.table) ?? 0, slice));
      const { columns, rest } = readSql(dialect, relation, read);
      const list = format === 'text' ? selectList(columns) : nameSequence(dialect, read.columns);
      yield* copyPooled(workers, `SELECT ${list} ${rest}${limitSql(read)}`, format);
    }
    return {
      tables,
      notes,
      streams,
      logStart: slot?.start,
      objects: objects && { list: () => Promise.resolve(isOwnVendor ? objects : withCodeOnly(objects)) },
      sliceable: rows
        .filter((row, at) => streams > 1 && !parts[at]?.filter && isSliceable(row, control))
        .map((row) => refOf(row, DEFAULT_SCHEMA)),
      changeDetector: isOwnVendor ? await sourceChangeDetector(control, readers, dialect, described) : undefined,
      read: (read) => copy(read, 'text'),
      summarize: (read) =>
        summarizeOnServer(dialect, relationOf(read.table), read, (columns, rest) =>
          copyPooled(workers, `SELECT ${selectList(columns)} ${rest}`),
        ),
      translation: {
        open: async () =>
          (await import('./translation/index.ts')).readerOf(
            control,
            workers,
            (read) => readSql(dialect, relationOf(read.table), read).rest,
          ),
      },
      release: () => sessions.stop(),
      readNative(read) {
        const { columns } = readSql(dialect, relationOf(read.table), read);
        // The binary form of other types may hold ids that mean something else in another database.
        return columns.some(({ opaque }) => opaque) ? undefined : unframed(copy(read, 'binary'));
      },
    };
  }

  onLog(listener: (message: string) => void): void {
    this.say = listener;
  }

  close(): Promise<void> {
    return this.sessions.stop();
  }
}

function findTables({ tables }: SnapshotRequest, relations: RelationRow[]): RelationRow[] {
  const byKey = new Map(relations.filter(isUsers).map((row) => [tableKey(refOf(row, DEFAULT_SCHEMA)), row]));
  return rowsFor(tables, (table) => byKey.get(tableKey(table)));
}

export async function openSource(settings: Settings, signal: AbortSignal): Promise<Source> {
  const sessions = openSessions(settings, signal);
  return new PgSource(sessions, await sessions.open(), settings);
}
