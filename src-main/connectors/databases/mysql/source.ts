import { DataPortalError, isKind } from '../../../../src-shared/errors.ts';
import type { Note } from '../../../../src-shared/report.ts';
import type { Column } from '../../../../src-shared/schema.ts';
import type { ChangeLogs } from '../../../engine/change-log.ts';
import type { Batch, BoundValue, Listing, Snapshot, SnapshotRequest, Source } from '../../../engine/source.ts';
import { plainNumber } from '../../../engine/values/numbers.ts';
import { plainMoment } from '../../../engine/values/times.ts';
import { rowsFor } from '../../kit/sql/catalog.ts';
import { limitSql, notCarried, resultTable } from '../../kit/sql/reading.ts';
import { inGroups } from '../../kit/sql/rounds.ts';
import { type Lender, type Sessions, Pool } from '../../kit/sql/sessions.ts';
import { snapshotOf, type Reader } from '../../kit/sql/snapshot.ts';
import { STAGING_PREFIX, isBookkeeping, streamsWithin } from '../../kit/sql/staging.ts';
import { beginReaders } from './alignment.ts';
import { type TableRow, describeTables, isTable, listTables } from './catalog.ts';
import { dialect, quoted, selected, textLiteral } from './dialect.ts';
import { readGrants, refusePartlyHidden } from './grants.ts';
import type { Settings } from './index.ts';
import { safeguard } from './non-transactional.ts';
import { sourceObjects } from './objects/source.ts';
import { queryColumn } from './query-columns.ts';
import { type Server, readServer } from './server.ts';
import { MySession, openSessions } from './session.ts';
import { keySlices } from './slices.ts';

/** Smaller sources are read over one connection. */
const SMALL_BYTES = 2 ** 20;
const TABLES_PER_STATEMENT = 50;

const UNSEEN: Note = {
  kind: 'not-carried',
  message:
    'Triggers, routines and events are not carried. The server may hide some from this login, so those are not named.',
};

const LOOSE_OBJECTS = `
  SELECT 'Routines' AS kind, routine_name AS name FROM information_schema.routines WHERE routine_schema = database()
  UNION ALL SELECT 'Events', event_name FROM information_schema.events WHERE event_schema = database()`;

function constantFor({ type, value }: BoundValue): string {
  if (type === 'text') return textLiteral(value);
  if (value === '') return 'NULL';
  return type === 'number' ? plainNumber(value) : textLiteral(value.length > 10 ? plainMoment(value) : value);
}

/**
 * The server hides the tables on which a login has no privilege. It says that a table does not exist only to a login
 * that could have read it, whatever its name, and denies access to any other.
 */
async function seesEveryTable(session: MySession): Promise<boolean> {
  const answer = await session.run(`SELECT 1 FROM ${STAGING_PREFIX}no_such_table`).catch((error: unknown) => error);
  if (answer && !isKind(answer, 'not-found', 'privilege')) throw answer as Error;
  return isKind(answer, 'not-found');
}

/** Prepares a statement that holds a user's SQL, and gives the one that runs it. Its rows still come as text. */
async function prepared(session: MySession, sql: string, values?: BoundValue[]): Promise<string> {
  if (!values) return sql;
  await session.run(`PREPARE user_sql FROM ${textLiteral(sql)}`);
  if (values.length === 0) return 'EXECUTE user_sql';
  await session.run(`SET ${values.map((value, at) => `@p${at} = ${constantFor(value)}`).join(', ')}`);
  return `EXECUTE user_sql USING ${values.map((_, at) => `@p${at}`).join(', ')}`;
}

/** `rest` is `FROM …`, and `select` the words that start the statement. A user's SQL comes with `values`. */
type Query = [columns: Column[], rest: string, values?: BoundValue[], select?: string];

export async function* readRows(
  sessions: Sessions<MySession>,
  session: MySession,
  ...[columns, rest, values, select = 'SELECT']: Query
): AsyncGenerator<Batch> {
  const sql = await prepared(session, `${select} ${columns.map(selected).join(', ')} ${rest}`, values);
  const interrupt = (): Promise<void> => sessions.aside((admin) => admin.run(`KILL QUERY ${session.id}`));
  const types = columns.map(({ type }) => type);
  yield* session.read(sql, types, interrupt);
}

/** Like `readRows`, on a session of the pool. */
export function readPooled({ sessions, pool }: Lender<MySession>, ...query: Query): AsyncIterable<Batch> {
  return pool.stream((session) => readRows(sessions, session, ...query));
}

function find({ tables }: SnapshotRequest, all: TableRow[]): TableRow[] {
  const byName = new Map(all.filter(({ name }) => !isBookkeeping(name)).map((row) => [row.name, row]));
  return rowsFor(tables, ({ schema, name }) => (schema === undefined ? byName.get(name) : undefined));
}

/** How many connections are worth opening. Only InnoDB's snapshots can be shown to agree. */
async function streamsFor(session: MySession, rows: TableRow[], all: TableRow[]): Promise<number> {
  const isLarge = rows.reduce((sum, { bytes }) => sum + Number(bytes), 0) > SMALL_BYTES;
  if (!isLarge || all.some(({ engine }) => /^RocksDB$/i.test(engine ?? ''))) return 1;
  const [[most] = []] = await session.arrays('SELECT @@max_connections');
  const [[, used] = []] = await session.arrays("SHOW GLOBAL STATUS LIKE 'Threads_connected'");
  return streamsWithin(Number(most) - Number(used ?? 0));
}

class MySource implements Source {
  readonly dialect = 'mysql';
  readonly runsSql = true;
  readonly fingerprint: string;
  readonly changeLogs: ChangeLogs = {
    open: async (_, signal) => (await import('./log/index.ts')).openLog(this.settings, this.server, signal),
    readers: () => Promise.resolve([]),
  };
  private listed?: TableRow[];

  constructor(
    private readonly sessions: Sessions<MySession>,
    private readonly first: MySession,
    private readonly server: Server,
    /** The login may SELECT from all of the database. */
    private readonly seesAll: boolean,
    private readonly settings: Settings,
  ) {
    this.fingerprint = server.fingerprint;
  }

  async list(): Promise<Listing> {
    this.listed = await listTables(this.first);
    const rows = this.listed.filter(({ name }) => !isBookkeeping(name));
    const others = rows
      .filter((row) => !isTable(row))
      .map(({ kind, name }) => ({ kind: kind === 'SEQUENCE' ? 'Sequences' : 'Views', name }));
    return {
      tables: rows.map((row) => ({
        name: row.name,
        kind: isTable(row) ? 'table' : 'view',
        estimatedRows: row.rows === null ? undefined : Number(row.rows),
      })),
      complete: this.seesAll,
      notes: [
        ...notCarried([...others, ...(await this.first.rows<{ kind: string; name: string }>(LOOSE_OBJECTS))]),
        ...((await readGrants(this.first))('TRIGGER') ? [] : [UNSEEN]),
      ],
    };
  }

  async snapshot(request: SnapshotRequest): Promise<Snapshot> {
    const { first, sessions, server, seesAll } = this;
    const all = this.listed ?? (await listTables(first));
    const rows = find(request, all);
    if (!seesAll) await refusePartlyHidden(first, rows);
    const guard = await safeguard(sessions, first, all, request, this.settings.withoutSnapshot);
    const isAlone = request.peek || (request.atLogPosition && !server.isMariaDb);
    const wanted = isAlone ? 1 : Math.min(await streamsFor(first, rows, all), request.streams ?? Infinity);
    const readers = await beginReaders(sessions, first, server, wanted);
    const logStart = request.atLogPosition
      ? await (await import('./log/index.ts')).findLogStart(sessions, first, server)
      : undefined;
    await this.pin(rows.filter(({ name }) => !guard.locked.has(name)));
    // Counters are read after the snapshot, so that none is behind its rows.
    const current = rows.length > 0 ? find(request, await listTables(first)) : [];
    const { tables, notes } = await describeTables(first, server, current, {
      seesChecks: seesAll,
      isExact: request.objects !== undefined && request.dialect === this.dialect,
      givesTriggers: request.objects === 'all',
    });
    const objects =
      request.objects && (await sourceObjects(first, server, request.objects, all.filter(isTable), tables));
    const select = (name: string): string => (guard.locked.has(name) ? 'SELECT HIGH_PRIORITY' : 'SELECT');

    const filtered = request.tables.filter(({ filter }) => filter);
    const hasUserSql = new Set([...filtered, ...(request.queries ?? [])].map(({ name }) => name));
    const innoDb = new Set(current.flatMap(({ name, engine }) => (engine === 'InnoDB' ? name : [])));
    const lost = new DataPortalError('interrupted', 'The connection to the source was lost.');
    const pool = new Pool(readers.length, () => Promise.reject(lost), [...readers]);
    const read = (...query: Query): AsyncIterable<Batch> => readPooled({ sessions, pool }, ...query);
    const reader: Reader = {
      dialect,
      streams: readers.length,
      placeholder: () => '?',
      slices: keySlices(({ name }) => readers.length > 1 && innoDb.has(name), read),
      tryFilter: (rest, values) => prepared(first, `SELECT 1 ${rest}`, values),
      async describeQuery(name, sql, values) {
        const from = `(${sql}) AS result`;
        const { fields } = await first.query({
          sql: await prepared(first, `${select(name)} * FROM ${from} LIMIT 0`, values),
        });
        return { table: resultTable(name, fields.map(queryColumn)), from };
      },
      read: ({ name }, columns, rest, values, limit) =>
        pool.stream(async function* (session) {
          const bound = hasUserSql.has(name) ? values : undefined;
          yield* readRows(sessions, session, columns, rest + limitSql({ limit }), bound, select(name));
          await guard.afterRead(session, name);
        }),
      translation: (rowsOf, valuesOf) => ({
        open: async () =>
          (await import('./translation/index.ts')).readerOf(
            server,
            this.settings.database,
            (columns, rest, words, table) =>
              read(columns, rest, table && hasUserSql.has(table.name) ? valuesOf(table) : undefined, words),
            rowsOf,
          ),
      }),
    };
    return {
      ...(await snapshotOf(reader, request, { tables, notes: [...guard.notes, ...notes] })),
      objects: objects && { list: () => Promise.resolve(objects) },
      logStart,
      release: () => this.close(),
    };
  }

  close(): Promise<void> {
    return this.sessions.stop();
  }

  /** Having been used in the transaction, a table cannot be renamed or emptied until it ends. */
  private async pin(rows: TableRow[]): Promise<void> {
    for (const some of inGroups(rows, TABLES_PER_STATEMENT))
      await this.first.run(some.map(({ name }) => `SELECT 1 FROM ${quoted(name)} WHERE false`).join(' UNION ALL '));
  }
}

export function openSource(settings: Settings, signal: AbortSignal): Promise<Source> {
  const sessions = openSessions(() => MySession.connect(settings, settings.database, false), signal);
  return sessions.start(async (first) => {
    const server = await readServer(first, settings.database);
    return new MySource(sessions, first, server, await seesEveryTable(first), settings);
  });
}
