import pLimit from 'p-limit';
import { isKind } from '../../../../src-shared/errors.ts';
import type { Note } from '../../../../src-shared/report.ts';
import { type Column, type Table, type TableRef, tableKey } from '../../../../src-shared/schema.ts';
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
import type { Dialect } from '../../kit/sql/dialect.ts';
import type { SqlRunner, TextTable } from '../../kit/sql/lifecycle/contracts.ts';
import { type Names, SqlDestination, type StagedKey } from '../../kit/sql/lifecycle/destination.ts';
import type { SwapContext } from '../../kit/sql/lifecycle/executors.ts';
import { wholeTextTable } from '../../kit/sql/lifecycle/ledger-store.ts';
import { countEach } from '../../kit/sql/reading.ts';
import type { Sessions } from '../../kit/sql/sessions.ts';
import { STAGING_PREFIX, STREAMS, streamsWithin } from '../../kit/sql/staging.ts';
import { refusalOf } from '../../kit/sql/vendor.ts';
import { unlessKind } from '../../kit/unless-kind.ts';
import { isBusy } from './attempts.ts';
import { capabilitiesOf } from './capabilities.ts';
import type { SettingsRow } from './catalog-queries.ts';
import { swapTables } from './commit.ts';
import { connectInitial, createDatabase, dropDatabase } from './database.ts';
import { DEFAULT_SCHEMA, dialectIn, ownRows, selectList } from './dialect.ts';
import { editWatcher } from './edit-watcher.ts';
import { ExistingTables } from './existing.ts';
import { hasType } from './has-type.ts';
import type { Settings } from './index.ts';
import { dropLeftovers } from './leftovers.ts';
import { PgObjects, type Preparation } from './objects/destination.ts';
import { originalParts } from './original-parts.ts';
import { RunLock, beginLocked, holders } from './run-lock.ts';
import { NEW_DATABASE, SCHEMA_FACTS, type SchemaFacts, schemaRulesOf } from './search-path.ts';
import { copyPooled, openSessions, sqlState, type PgSession } from './session.ts';
import { shelfOf } from './shelf.ts';
import { type Attempt, StagedTable } from './staged.ts';
import { vetChanges } from './vetting.ts';
import { destinationChangeDetector } from './change-detector.ts';
import { MONEY, workersOn, type Workers } from './workers.ts';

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
  readonly objects = new PgObjects(() => this.place, this.names);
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
  private readonly existing = new ExistingTables(() => this.place);
  /** Adding a key locks two tables, so two at once could deadlock. */
  private readonly oneAtATime = pLimit(1);

  constructor(
    private readonly settings: Settings,
    protected readonly sessions: Sessions<PgSession>,
  ) {
    super();
    this.lock = new RunLock(sessions);
    this.keepOn(shelfOf(() => this.workers, this.takesChunks));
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

  describe(tables: TableRef[]): Promise<Table[]> {
    return this.existing.describe(tables);
  }

  async hasType(native: string): Promise<boolean> {
    if (this.fingerprint !== undefined) return hasType(this.session, native);
    const session = await this.sessions.open(() => connectInitial(this.settings));
    return hasType(session, native).finally(() => this.sessions.end(session));
  }

  async vet(changes: Changes): Promise<Note[]> {
    return this.fingerprint === undefined ? [] : vetChanges(this.session, changes, this.existing, this.ledgerRef);
  }

  canSpareRows(table: TableRef): Promise<boolean> {
    return this.existing.canSpareRows(table);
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

  protected listNames(session: PgSession): Promise<Names> {
    return this.existing.list(session);
  }

  /** A publication of all tables would send the ledger to subscribers that lack it, so it is not logged meanwhile. */
  protected ledgerTable(session: PgSession, name: string, schema?: string): TextTable {
    const ledger = { schema, name };
    const set = (state: string): string[] =>
      this.existing.publications?.covers(ledger) ? [`ALTER TABLE ${this.sqlDialect.table(ledger)} SET ${state}`] : [];
    const definition = '(id integer PRIMARY KEY, entry text NOT NULL)';
    const layout = { definition, schema, before: set('UNLOGGED'), after: set('LOGGED') };
    return wholeTextTable(this.runner(session), name, layout);
  }

  protected override canReadLedger(schema: string | undefined): boolean {
    const row = this.existing.row({ schema, name: LEDGER_TABLE });
    return row?.kind === 'r' && row.readable && (schema === undefined || this.usable.includes(schema));
  }

  protected override ownRows(table: TableRef): string {
    return ownRows(this.sqlDialect.table(table), this.existing.row(table)?.kind);
  }

  protected count(session: PgSession, selections: string[], lockTimeoutMs: number): Promise<number[]> {
    const setup = `SET LOCAL lock_timeout = ${Math.ceil(lockTimeoutMs)}; SET LOCAL row_security = off`;
    return countEach(selections, async (sql) => (await session.arrays(`${setup}; ${sql}`))[0]);
  }

  protected read(columns: Column[], rest: string): AsyncIterable<Batch> {
    return copyPooled(this.workers, `SELECT ${selectList(columns)} ${rest}`);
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
    return holders(session, this.sqlDialect, tables);
  }

  protected override afterSwapError(error: unknown): 'retry' | 'fail' {
    return isBusy(error) ? 'retry' : 'fail';
  }

  protected override async provide(requests: StageRequest[]): Promise<void> {
    await this.existing.readPublications();
    this.preparation = await this.objects.provide(requests, (table) => this.existing.oidsOf(table));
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
    const notes = await swapTables(context, { session, workers, defaultSchema, names, preparation });
    return [...preparation.notes, ...notes];
  }

  protected clearStaging(session: PgSession, prefix: string): Promise<void> {
    const dropping = dropLeftovers(session, prefix, this.spares);
    // A dead run's statement may hold on to its table for a while. Then a later run clears it.
    return prefix === STAGING_PREFIX ? unlessKind(dropping, 'locked') : dropping;
  }

  protected async abandon(tidy: (session: PgSession) => Promise<boolean>): Promise<void> {
    let isUnused = false;
    await this.sessions.aside(async (locker) => {
      await beginLocked(locker);
      await this.sessions.aside(async (session) => (isUnused = await tidy(session)));
    });
    if (isUnused) await dropDatabase(this.sessions, this.settings);
  }

  private get place(): { session: PgSession; defaultSchema: string } {
    return { session: this.session, defaultSchema: this.schema };
  }

  private isPublished(table: Table): boolean {
    return [table, ...(table.layout?.partitions ?? [])].some((each) => this.existing.publications?.covers(each));
  }

  /** The first chunk ends by storing large objects and by logging a published table, so those come in one. */
  private readonly takesChunks = ({ table }: StageRequest): boolean =>
    !table.columns.some(({ largeObject }) => largeObject) && !this.isPublished(table);

  private async connect(): Promise<void> {
    const control = await this.sessions.open();
    const facts = await control.row<Facts>(FACTS);
    await control.configure({ search_path: 'pg_catalog', ...MONEY });
    this.adopt(control, facts);
    [this.session, this.fingerprint] = [control, control.fingerprint];
  }

  private adopt({ version, isPooled, freeConnections }: PgSession, facts: Facts): void {
    this.product = `PostgreSQL ${version}`;
    const schemas = schemaRulesOf(facts);
    [this.schema, this.usable] = [schemas.defaultSchema, facts.usable];
    this.capabilities = capabilitiesOf(schemas, facts, parseInt(version));
    // A pool is small and shared, so a run takes few of its backends.
    this.streams = isPooled ? 1 : streamsWithin(freeConnections);
    const dialect = (this.sqlDialect = dialectIn(this.schema));
    const { pool } = (this.workers = workersOn(this.sessions, isPooled ? 2 : this.streams + 2, dialect, this.settings));
    const stagedName = (table: TableRef): string | undefined => this.staged.get(tableKey(table))?.loadedSql;
    this.editWatcher = editWatcher(pool, (table) => this.ownRows(table));
    this.changeDetector = destinationChangeDetector(pool, dialect, stagedName);
  }
}

export async function openDestination(settings: Settings, signal: AbortSignal): Promise<Destination> {
  const sessions = openSessions(settings, signal);
  return new PgDestination(settings, sessions).open().catch(async (error: unknown) => {
    await sessions.stop();
    throw error;
  });
}
