import { availableParallelism } from 'node:os';
import pLimit from 'p-limit';
import { isKind } from '../../../../src-shared/errors.ts';
import type { Note } from '../../../../src-shared/report.ts';
import { type Column, type Table, type TableRef, tableKey } from '../../../../src-shared/schema.ts';
import { isLoopback } from '../../../../src-shared/server.ts';
import type {
  AdditionRules,
  Capabilities,
  Changes,
  Chunks,
  Destination,
  DestinationChangeDetector,
  StageRequest,
} from '../../../engine/destination.ts';
import { LEDGER_TABLE } from '../../../engine/ledger.ts';
import type { Batch } from '../../../engine/source.ts';
import type { EditWatcher } from '../../../engine/sync/edits.ts';
import { splitHost } from '../../kit/server-fields.ts';
import type { Dialect } from '../../kit/sql/dialect.ts';
import { groupBy } from '../../kit/sql/group.ts';
import type { SqlRunner, TextTable } from '../../kit/sql/lifecycle/contracts.ts';
import { type Names, SqlDestination, type StagedKey } from '../../kit/sql/lifecycle/destination.ts';
import type { SwapContext } from '../../kit/sql/lifecycle/executors.ts';
import { wholeTextTable } from '../../kit/sql/lifecycle/ledger-store.ts';
import { countEach, missingTable } from '../../kit/sql/reading.ts';
import { Pool, type Sessions } from '../../kit/sql/sessions.ts';
import { STAGING_PREFIX, STREAMS, isBookkeeping, streamsWithin } from '../../kit/sql/staging.ts';
import { refusalOf } from '../../kit/sql/vendor.ts';
import { isBusy } from './attempts.ts';
import { capabilitiesOf } from './capabilities.ts';
import { NAMES, type NameRow, RELATIONS, type RelationRow, type SettingsRow } from './catalog-queries.ts';
import { describeTables, refOf } from './catalog.ts';
import { swapTables } from './commit.ts';
import { connectInitial, createDatabase, dropDatabase } from './database.ts';
import { DEFAULT_SCHEMA, dialectIn, ownRows, selectList } from './dialect.ts';
import { editWatcher } from './edit-watcher.ts';
import { hasType } from './has-type.ts';
import type { Settings } from './index.ts';
import { dropLeftovers } from './leftovers.ts';
import { PgObjects, type Preparation } from './objects/destination.ts';
import { originalParts } from './original-parts.ts';
import { DEFAULT_PORT } from './port.ts';
import { Publications } from './publications.ts';
import { RunLock, beginLocked, holders } from './run-lock.ts';
import { NEW_DATABASE, SCHEMA_FACTS, type SchemaFacts, schemaRulesOf } from './search-path.ts';
import { type PgSession, copyRows, openSessions, sqlState } from './session.ts';
import type { Configuration } from './setup.ts';
import { shelfOf } from './shelf.ts';
import { type Attempt, StagedTable, type Workers } from './staged.ts';
import { listTriggers } from './triggers.ts';
import { vetChanges } from './vetting.ts';
import { destinationChangeDetector } from './change-detector.ts';

const MONEY = { lc_monetary: 'C' };

/**
 * The final commit waits for the log, which then holds all that the workers wrote. An index that was just built lies in
 * order, and told so, the server checks a foreign key by merging two of them, four times as fast as by hashing.
 */
const WORKER_CONFIGURATION: Configuration = {
  ...MONEY,
  synchronous_commit: 'off',
  row_security: 'off',
  random_page_cost: '1',
  cpu_index_tuple_cost: '0.001',
  maintenance_work_mem: {
    sql: "CASE WHEN pg_size_bytes(current_setting('maintenance_work_mem')) < 2 ^ 27 THEN '128MB' END",
  },
};

const FACTS = `SELECT ${SCHEMA_FACTS}, scale(0::money::numeric) AS "moneyDigits", getdatabaseencoding()::text AS encoding`;

type Facts = SettingsRow & SchemaFacts;

function withoutCollations<Some extends Table>(table: Some, unknown: Set<string>): Some {
  if (unknown.size === 0) return table;
  const { columns, layout } = table;
  return {
    ...table,
    columns: columns.map((column) =>
      unknown.has(column.collationSql ?? '') ? { ...column, collationSql: undefined } : column,
    ),
    layout: layout && { ...layout, partitions: layout.partitions?.map((each) => withoutCollations(each, unknown)) },
  };
}

class PgDestination extends SqlDestination<PgSession, StagedTable> {
  readonly dialect = 'postgres';
  streams = STREAMS;
  readonly takesNative = true;
  override readonly chunks: Chunks = { areWorthIt: (request) => this.takesChunks(request) };
  readonly additions: AdditionRules = {
    keepsOptions: true,
    originalParts: (tables) => originalParts(this.session, this.sqlDialect, this.ledgerRef, tables),
  };
  readonly objects = new PgObjects(() => ({ session: this.session, defaultSchema: this.schema }), this.names);
  readonly translation: Destination['translation'] = {
    open: async () =>
      (await import('./translation/index.ts')).writerOf(
        this.fingerprint === undefined ? undefined : this.session,
        this.workers,
        (table) => this.stagedRows(table),
      ),
  };
  fingerprint: string | undefined;
  product = '';
  capabilities!: Capabilities;
  changeDetector!: DestinationChangeDetector;
  editWatcher!: EditWatcher;
  protected sqlDialect!: Dialect;
  private readonly lock: RunLock;
  /** The control session. It is there once the database is. */
  private session!: PgSession;
  private schema = DEFAULT_SCHEMA;
  /** The schemas that the login may look into. */
  private usable: string[] = [];
  private workers!: Workers;
  private preparation?: Preparation;
  /** From then on, each try at the swap starts by giving new schemas their final names. */
  private isSwapping = false;
  private parents = new Set<string>();
  private relations = new Map<string, RelationRow>();
  private partsOf: (oid: number | null) => NameRow[] = () => [];
  private publications?: Publications;
  /** Adding a key locks two tables, so two at once could deadlock. */
  private readonly oneAtATime = pLimit(1);

  constructor(
    private readonly settings: Settings,
    protected readonly sessions: Sessions<PgSession>,
  ) {
    super();
    this.lock = new RunLock(sessions);
    this.keepOn(
      shelfOf(
        () => this.workers,
        (request) => this.takesChunks(request),
      ),
    );
  }

  async open(): Promise<this> {
    try {
      await this.connect();
    } catch (error) {
      if (!isKind(error, 'not-found') || sqlState(error) !== '3D000') throw error;
      const session = await this.sessions.open(() => connectInitial(this.settings));
      this.adopt(session, { ...NEW_DATABASE, moneyDigits: 2, encoding: 'UTF8' });
      this.sessions.end(session);
    }
    return this;
  }

  async describe(tables: TableRef[]): Promise<Table[]> {
    const rows = tables.map((table) => {
      const row = this.relations.get(tableKey(table));
      if (!row) throw missingTable(table);
      return row;
    });
    const objects = { scope: 'all' as const, isOwnVendor: true, relations: [...this.relations.values()] };
    return this.fingerprint === undefined
      ? []
      : (await describeTables(this.session, rows, this.schema, objects)).tables;
  }

  async hasType(native: string): Promise<boolean> {
    if (this.fingerprint !== undefined) return hasType(this.session, native);
    const session = await this.sessions.open(() => connectInitial(this.settings));
    return hasType(session, native).finally(() => this.sessions.end(session));
  }

  async vet(changes: Changes): Promise<Note[]> {
    if (this.fingerprint === undefined) return [];
    const countParts = (table: TableRef): number => this.partsOf(this.relations.get(tableKey(table))?.oid ?? 0).length;
    return vetChanges(this.session, changes, this.relations, countParts, await this.readPublications(), this.ledgerRef);
  }

  /** Subscribers, and triggers that cannot be suspended, are to see every row. */
  async canSpareRows(table: TableRef): Promise<boolean> {
    const row = this.relations.get(tableKey(table));
    if (row?.kind !== 'r' || !row.readable || row.hidesRows) return false;
    if ((await this.readPublications()).covers(table)) return false;
    return (await listTriggers(this.session, [row.oid], () => table, [])).every(({ suspension }) => suspension);
  }

  protected control(): Promise<PgSession> {
    return Promise.resolve(this.session);
  }

  protected runner(session: PgSession): SqlRunner {
    return {
      dialect: this.sqlDialect,
      rows: (sql) => session.arrays(sql),
      run: (statements) => session.run(statements),
      read: (columns, rest) => session.copyOut(`SELECT ${selectList(columns)} ${rest}`, 'text'),
      commit: () => session.run('COMMIT'),
      rollback: () => session.run('ROLLBACK'),
    };
  }

  protected async listNames(session: PgSession): Promise<Names> {
    const ref = (row: NameRow | RelationRow): TableRef => refOf(row, this.schema);
    const [relations, names] = await session.rowSets<[RelationRow, NameRow]>(RELATIONS, NAMES);
    this.relations = new Map(relations.map((row) => [tableKey(ref(row)), row]));
    this.partsOf = groupBy(names, ({ table }) => table);
    const tables = new Map(
      relations
        .filter(({ kind, name }) => 'rp'.includes(kind) && !isBookkeeping(name))
        .map((row) => [row.oid, ref(row)]),
    );
    // A partition's indexes go with its table, as the table's own do.
    const owners = new Map(relations.map(({ oid, root }) => [oid, tables.get(root ?? oid)]));
    const others = names.filter(({ oid, table }) => !tables.has(oid) && !owners.get(table ?? 0));
    return {
      objects: [
        ...[...tables.values()].map((table) => ({ ...table, isTable: true })),
        ...others.map((row) => ({ ...ref(row), isTable: false })),
      ],
      keyNames: names.flatMap(({ table, name }) =>
        [owners.get(table ?? 0) ?? []].flat().map((owner) => ({ table: owner, name })),
      ),
    };
  }

  /** A publication of all tables would send the ledger to subscribers that lack it, so it is not logged meanwhile. */
  protected ledgerTable(session: PgSession, name: string, schema?: string): TextTable {
    const set = (state: string): string[] =>
      this.publications?.covers({ schema, name })
        ? [`ALTER TABLE ${this.sqlDialect.table({ schema, name })} SET ${state}`]
        : [];
    const definition = '(id integer PRIMARY KEY, entry text NOT NULL)';
    return wholeTextTable(this.runner(session), name, {
      definition,
      schema,
      before: set('UNLOGGED'),
      after: set('LOGGED'),
    });
  }

  protected override canReadLedger(schema: string | undefined): boolean {
    const row = this.relations.get(tableKey({ schema, name: LEDGER_TABLE }));
    return row?.kind === 'r' && row.readable && (schema === undefined || this.usable.includes(schema));
  }

  protected override ownRows(table: TableRef): string {
    return ownRows(this.sqlDialect.table(table), this.relations.get(tableKey(table))?.kind);
  }

  protected count(session: PgSession, selections: string[], lockTimeoutMs: number): Promise<number[]> {
    const setup = `SET LOCAL lock_timeout = ${Math.ceil(lockTimeoutMs)}; SET LOCAL row_security = off`;
    return countEach(selections, async (sql) => (await session.arrays(`${setup}; ${sql}`))[0]);
  }

  protected read(columns: Column[], rest: string): AsyncIterable<Batch> {
    const sql = `SELECT ${selectList(columns)} ${rest}`;
    return this.workers.pool.stream((session) => copyRows(this.sessions, session, sql));
  }

  protected async createDatabase(): Promise<boolean> {
    const isOurs = await createDatabase(this.sessions, this.settings);
    await this.connect();
    return isOurs;
  }

  protected takeLock(): Promise<boolean> {
    return this.lock.tryToTake(this.session);
  }

  protected override confirmLock(): Promise<void> {
    return this.lock.confirm();
  }

  protected override holders(session: PgSession, tables: TableRef[]): Promise<string[]> {
    return holders(
      session,
      tables.map((table) => this.sqlDialect.table(table)),
    );
  }

  protected override afterSwapError(error: unknown): 'retry' | 'fail' {
    return isBusy(error) ? 'retry' : 'fail';
  }

  protected override async provide(requests: StageRequest[]): Promise<void> {
    await this.readPublications();
    const partitionsOf = groupBy([...this.relations.values()], ({ root }) => root);
    this.preparation = await this.objects.provide(requests, (table) => {
      const row = this.relations.get(tableKey(table));
      return row ? [row, ...partitionsOf(row.oid)].map(({ oid }) => oid) : [];
    });
    this.parents = new Set(requests.flatMap(({ table }) => table.layout?.inherits?.parents ?? []).map(tableKey));
  }

  protected newStagedTable(request: StageRequest): StagedTable {
    const { readiness, unknownCollations } = this.preparation as Preparation;
    const table = request.merge
      ? { ...request.table, layout: undefined }
      : withoutCollations(request.table, unknownCollations);
    return new StagedTable({ ...request, table }, this.names.next(request), this.workers, {
      readiness,
      dialect: this.sqlDialect,
      schemaOf: (schema) => (!this.isSwapping && readiness.interimSchemas.get(schema ?? this.schema)) || schema,
      isPublished: this.isPublished(table),
      hasHeirs: this.parents.has(tableKey(table)),
    });
  }

  protected async linkStaged(child: StagedTable, keys: StagedKey<StagedTable>[]): Promise<Note[]> {
    const check: Attempt = (sql) => refusalOf(this.workers.pool.use((session) => session.run(sql)));
    const add: Attempt = (sql) => this.oneAtATime(check, sql);
    const notes: Note[] = [];
    for (const { key, parent } of keys) notes.push(...(await child.link(key, parent, add, check)));
    return notes;
  }

  protected async swap(session: PgSession, context: SwapContext<StagedTable>): Promise<Note[]> {
    if (!this.preparation) await this.provide([]);
    const { names, workers, schema: defaultSchema } = this;
    const preparation = this.preparation as Preparation;
    this.isSwapping = true;
    return [
      ...preparation.notes,
      ...(await swapTables(context, { session, workers, defaultSchema, names, preparation })),
    ];
  }

  protected clearStaging(session: PgSession, prefix: string): Promise<void> {
    // A dead run's statement may hold on to its table for a while. Then a later run clears it.
    return dropLeftovers(session, prefix, this.spares).catch((error: unknown) =>
      prefix === STAGING_PREFIX && isKind(error, 'locked') ? undefined : Promise.reject(error as Error),
    );
  }

  protected async abandon(tidy: (session: PgSession) => Promise<boolean>): Promise<void> {
    let isUnused = false;
    await this.sessions.aside(async (locker) => {
      await beginLocked(locker);
      await this.sessions.aside(async (session) => (isUnused = await tidy(session)));
    });
    if (isUnused) await dropDatabase(this.sessions, this.settings);
  }

  private isPublished(table: Table): boolean {
    return [table, ...(table.layout?.partitions ?? [])].some((each) => this.publications?.covers(each));
  }

  /** The first chunk ends by storing large objects and by logging a published table, so those come in one. */
  private takesChunks({ table }: StageRequest): boolean {
    return !table.columns.some(({ largeObject }) => largeObject) && !this.isPublished(table);
  }

  private async readPublications(): Promise<Publications> {
    return (this.publications ??= await Publications.read(this.session, this.schema));
  }

  private async connect(): Promise<void> {
    const control = await this.sessions.open();
    const [facts] = await control.rows<Facts>(FACTS);
    await control.configure({ search_path: 'pg_catalog', ...MONEY });
    this.adopt(control, facts as Facts);
    [this.session, this.fingerprint] = [control, control.fingerprint];
  }

  private adopt({ version, isPooled, freeConnections }: PgSession, facts: Facts): void {
    const { sessions } = this;
    this.product = `PostgreSQL ${version}`;
    const schemas = schemaRulesOf(facts);
    [this.schema, this.usable] = [schemas.defaultSchema, facts.usable];
    this.capabilities = capabilitiesOf(schemas, facts, parseInt(version));
    // A pool is small and shared, so a run takes few of its backends.
    this.streams = isPooled ? 1 : streamsWithin(freeConnections);
    const pool = new Pool(isPooled ? 2 : this.streams + 2, async () => {
      const session = await sessions.open();
      await session.configure(WORKER_CONFIGURATION);
      return session;
    });
    const dialect = (this.sqlDialect = dialectIn(this.schema));
    const isHere = this.settings.ssh === undefined && isLoopback(splitHost(this.settings.host, DEFAULT_PORT).host);
    this.workers = { dialect, sessions, pool, cores: isHere ? availableParallelism() : undefined };
    this.editWatcher = editWatcher(pool, (table) => this.ownRows(table));
    this.changeDetector = destinationChangeDetector(
      pool,
      dialect,
      (table) => this.staged.get(tableKey(table))?.loadedSql,
    );
  }
}

export async function openDestination(settings: Settings, signal: AbortSignal): Promise<Destination> {
  const sessions = openSessions(settings, signal);
  return new PgDestination(settings, sessions).open().catch(async (error: unknown) => {
    await sessions.stop();
    throw error;
  });
}
