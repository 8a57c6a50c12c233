import pLimit from 'p-limit';
import { DataPortalError, isKind } from '../../../../src-shared/errors.ts';
import type { Note } from '../../../../src-shared/report.ts';
import { type Column, type Table, type TableRef, tableKey } from '../../../../src-shared/schema.ts';
import type { Capabilities, CommitRequest, StageRequest } from '../../../engine/destination.ts';
import { identity } from '../../../engine/names.ts';
import type { Batch } from '../../../engine/source.ts';
import { unlessKind } from '../unless-kind.ts';
import { Ddl } from './ddl.ts';
import type { Dialect } from './dialect.ts';
import { JOURNAL_TABLE, Journal, SplitTextTable, attemptAlone } from './journal.ts';
import type { SqlRunner, TextTable } from './lifecycle/contracts.ts';
import { type Names, SqlDestination, type StagedKey } from './lifecycle/destination.ts';
import type { SwapContext } from './lifecycle/executors.ts';
import { Pool } from './sessions.ts';
import { StagedTable, readPooled } from './staged-table.ts';
import { LOCK_TABLE, STAGING_PREFIX, STREAMS } from './staging.ts';
import { standardSwap } from './standard-swap.ts';
import { type SqlSession, type SqlVendor, countOf, runAll } from './vendor.ts';

/** The lifecycle in standard SQL, for any vendor that can describe itself as a `SqlVendor`. */
export class StandardDestination extends SqlDestination<SqlSession, StagedTable> {
  readonly dialect: string;
  readonly streams: number;
  readonly capabilities: Capabilities;
  readonly additions = { omitsForeignKeys: true };
  protected readonly sqlDialect: Dialect;
  protected readonly sessions: SqlVendor['sessions'];
  private readonly inTurn = pLimit(1);
  private readonly pool: Pool<SqlSession>;
  /** It outlives a cancellation, so that tidying up is done under the lock too. */
  private locker?: SqlSession;
  private isLocked = false;
  private unprepare: string[] = [];

  /** `session` is one of the vendor's, unless the database is missing. */
  constructor(
    private readonly vendor: SqlVendor,
    private session?: SqlSession,
  ) {
    super();
    [this.dialect, this.sqlDialect, this.capabilities] = [vendor.id, vendor.dialect, vendor.capabilities];
    [this.streams, this.sessions] = [vendor.streams ?? STREAMS, vendor.sessions];
    this.pool = new Pool(this.streams, () => vendor.sessions.open());
  }

  get fingerprint(): string | undefined {
    return this.vendor.database.fingerprint;
  }

  get product(): string {
    return this.vendor.product;
  }

  get swapsAfterMerges(): boolean {
    return this.vendor.swap.ddl === 'commits';
  }

  async describe(tables: TableRef[]): Promise<Table[]> {
    return tables.length === 0 ? [] : this.look((session) => this.vendor.catalog.describe(session, tables));
  }

  override begin(lockTimeoutMs: number): Promise<boolean> {
    this.vendor.database.take?.(lockTimeoutMs);
    return super.begin(lockTimeoutMs);
  }

  override rehearse(request: CommitRequest): Promise<void> {
    this.catchUp();
    return super.rehearse(request);
  }

  override commit(request: CommitRequest): Promise<Note[]> {
    this.catchUp();
    return super.commit(request);
  }

  override async close(): Promise<void> {
    await super.close();
    await this.unlock();
    await this.vendor.database.close?.();
  }

  protected async control(): Promise<SqlSession> {
    return (this.session ??= await this.sessions.open());
  }

  protected override async look<Result>(work: (session: SqlSession) => Promise<Result>): Promise<Result> {
    const session = await this.control();
    const result = await work(session);
    await session.commit();
    return result;
  }

  protected runner(session: SqlSession): SqlRunner {
    return {
      dialect: this.sqlDialect,
      rows: (sql) => session.rows(sql),
      run: (statements) => runAll(session, statements),
      read: (columns, rest) => session.read(columns, rest),
      commit: () => session.commit(),
      rollback: () => session.rollback(),
    };
  }

  protected async listNames(session: SqlSession): Promise<Names> {
    const { catalog } = this.vendor;
    return { objects: await catalog.objects(session), keyNames: await catalog.keyNames(session) };
  }

  protected ledgerTable(session: SqlSession, name: string): TextTable {
    return new SplitTextTable(this.vendor, session, name);
  }

  protected async count(session: SqlSession, selections: string[], lockTimeoutMs: number): Promise<number[]> {
    const counts: number[] = [];
    await this.vendor.locking.wait(session, lockTimeoutMs);
    for (const rest of selections) counts.push(await countOf(session, `SELECT count(*) ${rest}`));
    return counts;
  }

  protected read(columns: Column[], rest: string, table: TableRef): AsyncIterable<Batch> {
    return readPooled(this.pool, columns, rest, (session) => this.vendor.swap.checkVisible?.(session, [table]));
  }

  protected async createDatabase(): Promise<boolean> {
    return (await this.vendor.database.create?.()) ?? false;
  }

  protected async takeLock(): Promise<boolean> {
    this.locker ??= await this.sessions.connect();
    this.isLocked = (await unlessKind(this.vendor.locking.lock(this.locker), 'locked')) ?? false;
    if (this.isLocked) this.catchUp();
    else await this.locker.rollback();
    return this.isLocked;
  }

  protected override confirmLock(): void {
    if (this.locker?.closed) throw new DataPortalError('interrupted', 'The lock on the destination was lost.');
  }

  protected override holders(session: SqlSession): Promise<string[]> {
    this.vendor.locking.reserve?.(session, []);
    return this.vendor.locking.holders(session);
  }

  /** The server has waited the whole time already. */
  protected override afterSwapError(error: unknown): 'locked' | 'fail' {
    return isKind(error, 'locked') ? 'locked' : 'fail';
  }

  protected override async provide(requests: StageRequest[]): Promise<void> {
    const tables = requests.map(({ table }) => table);
    this.unprepare = await this.look(
      async (session) => (await this.vendor.database.prepare?.(session, tables)) ?? this.makeSchemas(session, tables),
    );
  }

  protected override async takeBack(session: SqlSession): Promise<void> {
    await attemptAlone(session, runAll(session, this.unprepare));
  }

  protected newStagedTable(request: StageRequest): StagedTable {
    return new StagedTable(request, this.vendor, this.pool, this.names, this.inTurn);
  }

  protected async linkStaged(child: StagedTable, keys: StagedKey<StagedTable>[]): Promise<Note[]> {
    const notes: Note[] = [];
    for (const { key, parent } of keys) if (parent.holdsConstraints) notes.push(...(await child.link(key, parent)));
    return notes;
  }

  protected swap(session: SqlSession, context: SwapContext<StagedTable>): Promise<Note[]> {
    // Even a commit may meet a lock, where DDL takes effect with it.
    return context.patiently(() => standardSwap(this.vendor, session, context));
  }

  protected async clearStaging(session: SqlSession, _prefix: string, waitMs: number): Promise<void> {
    const { vendor } = this;
    const { catalog, locking, swap } = vendor;
    await session.commit();
    await locking.wait(session, waitMs);
    const leftovers = async (): Promise<TableRef[]> =>
      (await catalog.objects(session)).filter(
        ({ name, isTable }) => isTable && name.startsWith(STAGING_PREFIX) && name !== LOCK_TABLE,
      );
    let tables = await leftovers();
    if (tables.some((table) => tableKey(table) === tableKey({ name: JOURNAL_TABLE }))) {
      await new Journal(vendor, session).play();
      tables = await leftovers();
    }
    const areLinked = tables.length > 0 && swap.renaming?.constraintSql !== undefined;
    for (const { table, name } of areLinked ? await catalog.foreignKeys(session) : [])
      if (table.name.startsWith(STAGING_PREFIX)) await session.run(new Ddl(vendor).dropConstraint(table, name));
    for (const table of tables) await session.run(new Ddl(vendor).drop(table));
    await session.commit();
  }

  protected async abandon(tidy: (session: SqlSession) => Promise<boolean>): Promise<void> {
    let isUnused = false;
    await this.sessions.aside(async (session) => {
      if (!this.isLocked || this.locker?.closed) {
        await this.unlock();
        if (!(await this.takeLock())) return;
      }
      isUnused = await tidy(session);
    });
    await this.unlock();
    if (isUnused) await this.vendor.database.remove?.().catch(() => undefined);
  }

  /** Gives the statements that drop them again. */
  private async makeSchemas(session: SqlSession, tables: Table[]): Promise<string[]> {
    const idOf = (schema: string): string => identity({ schema, name: '' }, this.capabilities.names);
    const wanted = new Map(tables.flatMap(({ schema }) => (schema === undefined ? [] : [[idOf(schema), schema]])));
    const existing = wanted.size > 0 ? await this.vendor.catalog.schemas?.(session) : undefined;
    if (!existing) return [];
    for (const schema of existing) wanted.delete(idOf(schema));
    const names = [...wanted.values()].map((schema) => this.sqlDialect.name(schema));
    for (const name of names) await session.run(`CREATE SCHEMA ${name}`);
    return names.map((name) => `DROP SCHEMA ${name}`);
  }

  private async unlock(): Promise<void> {
    await this.locker?.rollback().catch(() => undefined);
    this.locker?.close();
    this.locker = undefined;
  }

  /** Has the next statements see all that the last run and the loaders have committed. */
  private catchUp(): void {
    if (!this.vendor.sessionsLag || !this.session) return;
    this.sessions.end(this.session);
    this.session = undefined;
  }
}
