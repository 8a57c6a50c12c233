import pLimit from 'p-limit';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Note } from '../../../../src-shared/report.ts';
import { type Table, type TableRef, tableKey, tableRef } from '../../../../src-shared/schema.ts';
import type {
  Capabilities,
  CommitRequest,
  Destination,
  Inventory,
  RowSelection,
  StageRequest,
  Staged,
} from '../../../engine/destination.ts';
import { LEDGER_TABLE, decodeEntry } from '../../../engine/ledger.ts';
import type { Batch } from '../../../engine/source.ts';
import { Ddl } from './ddl.ts';
import { JOURNAL_TABLE, Journal, JsonTable, attemptAlone } from './journal.ts';
import { columnNamed, selectionSql } from './reading.ts';
import { Pool } from './sessions.ts';
import { StagedTable } from './staged-table.ts';
import { STAGING_PREFIX, StagingNames, isBookkeeping, rehearsed } from './staging.ts';
import { Swap } from './swap.ts';
import { LOCK_TABLE, type SqlSession, type SqlVendor, countOf, runAll } from './vendor.ts';

/** How long tidying waits for a lock, such as one that a stopped statement still holds. */
const TIDY_WAIT_MS = 10_000;

/** A destination for any vendor that can describe itself as a `SqlVendor`. */
export class StagingDestination implements Destination {
  readonly dialect: string;
  readonly takesChangeSets = true;
  readonly streams: number;
  readonly additions = {};
  private readonly names = new StagingNames();
  private readonly staged = new Map<string, StagedTable>();
  private readonly inTurn = pLimit(1);
  private readonly pool: Pool<SqlSession>;
  /** It outlives a cancellation, so that tidying up is done under the lock too. */
  private locker?: SqlSession;
  private removeDatabase?: () => Promise<void>;
  private unprepare: string[] = [];
  private state: 'looking' | 'begun' | 'tidy' = 'looking';

  /** `control` is one of the vendor's sessions, unless the database is missing. */
  constructor(
    private readonly vendor: SqlVendor,
    private control?: SqlSession,
  ) {
    this.dialect = vendor.id;
    this.streams = vendor.streams;
    this.pool = new Pool(vendor.streams, () => vendor.sessions.open());
  }

  get fingerprint(): string | undefined {
    return this.vendor.fingerprint;
  }

  get product(): string {
    return this.vendor.product;
  }

  get capabilities(): Capabilities {
    return this.vendor.capabilities;
  }

  async inventory(): Promise<Inventory> {
    if (this.fingerprint === undefined) return { tables: [], others: [], keyNames: [], ledger: [] };
    return this.looking(async (session) => {
      const all = await this.vendor.objects(session);
      const objects = all.filter(({ name }) => !isBookkeeping(name));
      const hasLedger = all.some((each) => tableKey(each) === tableKey({ name: LEDGER_TABLE }));
      const entries = hasLedger ? (await new JsonTable(this.vendor, session, LEDGER_TABLE).read()).values() : [];
      return {
        tables: objects.filter(({ isTable }) => isTable).map(tableRef),
        others: objects.filter(({ isTable }) => !isTable).map(tableRef),
        keyNames: await this.vendor.keyNames(session),
        ledger: [...entries].map(decodeEntry),
      };
    });
  }

  async describe(tables: TableRef[]): Promise<Table[]> {
    return tables.length === 0 ? [] : this.looking((session) => this.vendor.describe(session, tables));
  }

  isEmpty(table: TableRef): Promise<boolean> {
    const sql = this.vendor.firstSql(`SELECT 1 FROM ${this.vendor.dialect.table(table)}`);
    return this.looking(async (session) => (await session.rows(sql)).length === 0);
  }

  async countRows(selections: RowSelection[], lockTimeoutMs: number): Promise<number[]> {
    if (selections.length === 0) return [];
    return this.looking(async (session) => {
      const counts: number[] = [];
      await this.vendor.wait(session, lockTimeoutMs);
      for (const each of selections)
        counts.push(await countOf(session, `SELECT count(*) ${selectionSql(this.vendor.dialect, each)}`));
      return counts;
    });
  }

  readRows(selection: RowSelection, names: string[]): AsyncIterable<Batch> {
    const { vendor } = this;
    const columns = names.map((name) => columnNamed(selection.table, name));
    return this.pool.stream(async function* (session) {
      try {
        await vendor.checkVisible?.(session, [selection.table]);
        yield* session.read(columns, selectionSql(vendor.dialect, selection));
      } finally {
        if (!session.closed) await session.commit();
      }
    });
  }

  async begin(lockTimeoutMs: number): Promise<boolean> {
    const { vendor } = this;
    if (vendor.fingerprint === undefined) this.removeDatabase = await vendor.create?.();
    this.locker ??= await vendor.sessions.connect();
    if (!(await vendor.lock(this.locker))) {
      this.removeDatabase = undefined;
      return false;
    }
    this.state = 'begun';
    this.catchUp();
    await this.looking((session) => this.settle(session, lockTimeoutMs));
    return true;
  }

  async prepare(requests: StageRequest[]): Promise<void> {
    const tables = requests.map(({ table }) => table);
    this.unprepare = await this.looking(async (session) => (await this.vendor.prepare?.(session, tables)) ?? []);
  }

  async stage(request: StageRequest, batches: AsyncIterable<Batch>): Promise<Staged> {
    const staged = new StagedTable(request, this.vendor, this.pool, this.names);
    this.staged.set(tableKey(request.table), staged);
    await staged.load(batches, this.inTurn);
    return staged;
  }

  /** Other foreign keys are added in the swap, since they would restrict a live table, or stop one from being replaced. */
  async link(table: TableRef): Promise<Note[]> {
    const [child, notes] = [this.staged.get(tableKey(table)), [] as Note[]];
    for (const key of child?.request.table.foreignKeys ?? []) {
      const parent = this.staged.get(tableKey(key.parent));
      // Adding a key locks two tables, so two at once could deadlock.
      if (child && parent?.holdsConstraints) notes.push(...(await this.inTurn(() => child.link(key, parent))));
    }
    return notes;
  }

  async rehearse(request: CommitRequest): Promise<void> {
    await rehearsed((stop) => this.swap(request, stop));
    await this.control?.rollback();
  }

  commit(request: CommitRequest): Promise<Note[]> {
    return this.swap(request, () => this.vendor.sessions.shield());
  }

  private swap(request: CommitRequest, onDecided: () => void): Promise<Note[]> {
    this.catchUp();
    return this.looking(async (session) => {
      const decide = (): void => {
        if (this.locker?.closed) throw new DataPortalError('interrupted', 'The lock on the destination was lost.');
        onDecided();
      };
      const notes = await new Swap(this.vendor, session, request, decide).perform([...this.staged.values()]);
      [this.removeDatabase, this.unprepare] = [undefined, []];
      await this.settle(session, TIDY_WAIT_MS).then(
        () => (this.state = 'tidy'),
        () => undefined,
      );
      return notes;
    }, false);
  }

  async close(): Promise<void> {
    const { sessions } = this.vendor;
    await sessions.stop();
    let isUnused = false;
    if (this.state === 'begun' && (this.staged.size > 0 || this.removeDatabase)) {
      await sessions.aside(async (session) => {
        if (this.locker?.closed) {
          this.locker = await sessions.connect();
          if (!(await this.vendor.lock(this.locker))) return;
        }
        await this.settle(session, TIDY_WAIT_MS);
        await attemptAlone(session, runAll(session, this.unprepare));
        isUnused = (await this.vendor.objects(session)).every(({ name }) => name === LOCK_TABLE);
      });
    }
    await this.locker?.rollback().catch(() => undefined);
    this.locker?.close();
    if (isUnused) await this.removeDatabase?.().catch(() => undefined);
  }

  /** Has the next statements see all that the last run and the loaders have committed. */
  private catchUp(): void {
    if (!this.vendor.sessionsLag || !this.control) return;
    this.vendor.sessions.end(this.control);
    this.control = undefined;
  }

  private async looking<Result>(work: (session: SqlSession) => Promise<Result>, commits = true): Promise<Result> {
    const session = (this.control ??= await this.vendor.sessions.open());
    const result = await work(session);
    if (commits) await session.commit();
    return result;
  }

  /** Finishes or undoes an interrupted swap, and then clears all staging away. */
  private async settle(session: SqlSession, lockTimeoutMs: number): Promise<void> {
    const { vendor } = this;
    await session.commit();
    await vendor.wait(session, lockTimeoutMs);
    const leftovers = async (): Promise<TableRef[]> =>
      (await vendor.objects(session)).filter(
        ({ name, isTable }) => isTable && name.startsWith(STAGING_PREFIX) && name !== LOCK_TABLE,
      );
    let tables = await leftovers();
    if (tables.some((table) => tableKey(table) === tableKey({ name: JOURNAL_TABLE }))) {
      await new Journal(vendor, session).play();
      tables = await leftovers();
    }
    const areLinked = tables.length > 0 && vendor.renaming?.constraintSql !== undefined;
    for (const { table, name } of areLinked ? await vendor.foreignKeys(session) : [])
      if (table.name.startsWith(STAGING_PREFIX)) await session.run(new Ddl(vendor).dropConstraint(table, name));
    for (const table of tables) await session.run(new Ddl(vendor).drop(table));
    await session.commit();
  }
}
