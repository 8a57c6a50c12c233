import { isKind } from '../../../../../src-shared/errors.ts';
import type { Note } from '../../../../../src-shared/report.ts';
import {
  type Column,
  type ForeignKey,
  type Table as Description,
  type TableRef,
  tableKey,
  tableRef,
} from '../../../../../src-shared/schema.ts';
import type {
  Capabilities,
  Chunks,
  CommitRequest,
  Destination,
  Inventory,
  RowSelection,
  StageRequest,
  Staged,
} from '../../../../engine/destination.ts';
import { LEDGER_TABLE, type Ledger } from '../../../../engine/ledger.ts';
import type { Batch } from '../../../../engine/source.ts';
import { type Dialect, firstRowSql } from '../dialect.ts';
import { mergedRowsSql } from '../merging.ts';
import { batchColumns, whereSql } from '../reading.ts';
import { LOCK_TABLE, STAGING_PREFIX, StagingNames, isBookkeeping } from '../staging.ts';
import type { SqlRunner, StagedTable, TextTable } from './contracts.ts';
import type { SwapContext } from './executors.ts';
import { type Shelf, type Sparing, SqlKeptStaging } from './kept-staging.ts';
import { LedgerStore } from './ledger-store.ts';
import { patience } from './patience.ts';
import { SwapPlan } from './swap-plan.ts';

/** How long tidying waits for a lock, such as one that a stopped statement still holds. */
const TIDY_WAIT_MS = 10_000;

/** The names that are taken in a destination. */
export interface Names extends Pick<Inventory, 'keyNames'> {
  /** Everything that has a name among the tables, bookkeeping included. */
  objects: (TableRef & { isTable: boolean })[];
}

/** A staged table's foreign key to another table that goes live whole. */
export interface StagedKey<Table> {
  key: ForeignKey;
  parent: Table;
  /** The rows are known to meet it. */
  isMet: boolean;
}

/** The life of a run in any SQL destination: look, create and lock, stage, swap, tidy. A subclass supplies the SQL. */
export abstract class SqlDestination<
  Session extends { closed: boolean },
  Table extends StagedTable,
> implements Destination {
  abstract readonly dialect: string;
  abstract readonly product: string;
  abstract readonly fingerprint: string | undefined;
  abstract readonly capabilities: Capabilities;
  abstract readonly streams: number;
  readonly takesChangeSets = true;
  readonly chunks: Chunks = { areWorthIt: () => false };
  keptStaging?: SqlKeptStaging<Table>;
  protected abstract readonly sqlDialect: Dialect;
  protected abstract readonly sessions: { shield(): void; stop(): Promise<void> };
  protected readonly names = new StagingNames();
  protected readonly staged = new Map<string, Table>();
  protected ledgerRef: TableRef = { name: LEDGER_TABLE };
  /** The run made the database, and has committed nothing to it. */
  private isOurs = false;
  private hasLeftovers = false;
  private hasCommitted = false;

  /** The session that looks at the catalog and commits. */
  protected abstract control(): Promise<Session>;
  protected abstract runner(session: Session): SqlRunner;
  protected abstract listNames(session: Session): Promise<Names>;
  abstract describe(tables: TableRef[]): Promise<Description[]>;
  protected abstract ledgerTable(session: Session, name: string, schema?: string): TextTable;
  /**
   * Where each schema that runs write to has a ledger of its own, so that a login needs no rights outside it. It says
   * whether `listNames` found one there that the login may read.
   */
  protected canReadLedger?(schema: string | undefined): boolean;
  /** Counts the rows of each `FROM … WHERE …`. */
  protected abstract count(session: Session, selections: string[], lockTimeoutMs: number): Promise<number[]>;
  /** Reads a table's rows beside the control session. `rest` is `FROM …`. */
  protected abstract read(columns: Column[], rest: string, table: TableRef): AsyncIterable<Batch>;

  /** Gives the database its `fingerprint`. Resolves to false if someone else was quicker to make it. */
  protected abstract createDatabase(): Promise<boolean>;
  /** Tries for the lock that keeps runs apart. */
  protected abstract takeLock(lockTimeoutMs: number): Promise<boolean>;
  /** Fails if that lock was lost, where it has a session of its own. */
  protected confirmLock?(): Promise<void> | void;
  /** Describes the sessions that may hold a lock on some tables. */
  protected holders?(session: Session, tables: TableRef[]): Promise<string[]>;

  /** Makes what new tables need, such as their schemas. */
  protected provide?(requests: StageRequest[]): Promise<void>;
  /** Removes that again, after a run that did not commit. */
  protected takeBack?(session: Session): Promise<void>;
  /** `earlier` is the last try at staging the same table. */
  protected abstract newStagedTable(request: StageRequest, earlier?: Table): Table | Promise<Table>;
  /** Other foreign keys wait for the swap, since staging that a crash leaves behind must not restrict a live table. */
  protected abstract linkStaged(child: Table, keys: StagedKey<Table>[]): Promise<Note[]>;
  /** Makes the staged tables live, through one of the executors. */
  protected abstract swap(session: Session, context: SwapContext<Table>): Promise<Note[]>;
  /** Finishes or undoes an interrupted swap, and drops at least the staging whose names start with `prefix`, but for what `spares` names. */
  protected abstract clearStaging(session: Session, prefix: string, waitMs: number): Promise<Note[] | void>;
  /**
   * Once the run's sessions are stopped, runs `tidy` on a new one under the lock, and removes the database if it gives
   * true. If another run has taken the lock, that run tidies instead. Never throws.
   */
  protected abstract abandon(tidy: (session: Session) => Promise<boolean>): Promise<void>;

  async inventory(toSchema?: string): Promise<Inventory> {
    if (this.canReadLedger) this.ledgerRef = tableRef({ schema: this.unlessDefault(toSchema), name: LEDGER_TABLE });
    if (this.fingerprint === undefined) return { tables: [], others: [], keyNames: [], ledger: [] };
    return this.look(async (session) => {
      const { objects, keyNames } = await this.listNames(session);
      const hasLedger = objects.some((each) => tableKey(each) === tableKey(this.ledgerRef));
      const ledger = hasLedger ? await this.ledger(session, this.ledgerRef.schema).read() : [];
      const users = objects.filter(({ name }) => !isBookkeeping(name));
      return {
        tables: users.filter(({ isTable }) => isTable).map(tableRef),
        others: users.filter(({ isTable }) => !isTable).map(tableRef),
        keyNames,
        ledger,
        otherLedgers: await this.readOtherLedgers(session, ledger),
      };
    });
  }

  isEmpty(table: TableRef): Promise<boolean> {
    const sql = firstRowSql(this.sqlDialect, `SELECT 1 FROM ${this.ownRows(table)}`);
    return this.look(async (session) => (await this.runner(session).rows(sql)).length === 0);
  }

  async countRows(selections: RowSelection[], lockTimeoutMs: number): Promise<number[]> {
    const each = selections.map((selection) => this.selectionSql(selection));
    return each.length === 0 ? [] : this.look((session) => this.count(session, each, lockTimeoutMs));
  }

  readRows(selection: RowSelection, columns: string[], asBytes?: string[]): AsyncIterable<Batch> {
    return this.read(batchColumns(selection.table, columns, asBytes), this.selectionSql(selection), selection.table);
  }

  async begin(lockTimeoutMs: number): Promise<boolean> {
    if (this.fingerprint === undefined) {
      this.isOurs = await this.createDatabase().catch((error: unknown) => {
        // A run that does not hear the answer may have made the database all the same.
        this.isOurs = isKind(error, 'cancelled', 'interrupted');
        throw error;
      });
    }
    if (!(await this.takeLock(lockTimeoutMs))) return false;
    await this.look((session) => this.clearStaging(session, STAGING_PREFIX, lockTimeoutMs));
    return true;
  }

  async prepare(requests: StageRequest[]): Promise<void> {
    this.hasLeftovers = true;
    await this.provide?.(requests);
  }

  async stage(request: StageRequest, batches: AsyncIterable<Batch>): Promise<Staged> {
    this.hasLeftovers = true;
    await this.keptStaging?.forget(request);
    const staged = await this.newStagedTable(request, this.staged.get(tableKey(request.table)));
    this.staged.set(tableKey(request.table), staged);
    await staged.load(batches);
    return staged;
  }

  async link(table: TableRef, met: string[]): Promise<Note[]> {
    const child = this.staged.get(tableKey(table));
    const keys = (child?.request.table.foreignKeys ?? []).flatMap((key) => {
      const parent = this.staged.get(tableKey(key.parent));
      return parent && !parent.request.merge ? { key, parent, isMet: met.includes(key.name) } : [];
    });
    return child && keys.length > 0 ? this.linkStaged(child, keys) : [];
  }

  async rehearse(request: CommitRequest): Promise<void> {
    const [session, over] = [await this.control(), new Error('The rehearsal is over.')];
    await this.runSwap(session, request, () => Promise.reject(over)).catch((error: unknown) => {
      if (error !== over) throw error;
    });
    await this.runner(session).rollback();
  }

  async commit(request: CommitRequest): Promise<Note[]> {
    const session = await this.control();
    const notes = await this.runSwap(session, request, async () => {
      await this.confirmLock?.();
      this.sessions.shield();
    });
    [this.hasCommitted, this.isOurs] = [true, false];
    // The rows are live, so nothing here may fail the run. Closing tidies what a lost connection has left.
    this.keptStaging?.release();
    const more = await this.clearStaging(session, this.ownPrefix, TIDY_WAIT_MS).catch(() => []);
    this.hasLeftovers = session.closed;
    return [...notes, ...(more ?? [])];
  }

  async close(): Promise<void> {
    this.keptStaging?.release();
    await this.sessions.stop();
    if (!this.hasLeftovers && !this.isOurs) return;
    await this.abandon(async (session) => {
      await this.clearStaging(session, this.ownPrefix, TIDY_WAIT_MS);
      if (!this.hasCommitted) await this.takeBack?.(session);
      return this.isOurs && (await this.listNames(session)).objects.every(({ name }) => name === LOCK_TABLE);
    });
  }

  /** Lets long runs keep their staging. */
  protected keepOn(shelf: Shelf<Table>): void {
    this.keptStaging = new SqlKeptStaging(shelf, {
      names: this.names,
      staged: this.staged,
      newTable: (request) => this.newStagedTable(request),
      adoptDatabase: () => (this.isOurs = true),
      clear: () => {
        this.hasLeftovers = true;
        return this.look((session) => this.clearStaging(session, STAGING_PREFIX, TIDY_WAIT_MS));
      },
    });
  }

  protected readonly spares: Sparing = (found) => this.keptStaging?.spares(found) ?? new Set();

  /** Covers this run's staging, and that of the attempts which it took over from. */
  private get ownPrefix(): string {
    return this.keptStaging?.hasFound ? STAGING_PREFIX : this.names.prefix;
  }

  /** Runs work that is complete in itself on the control session. */
  protected async look<Result>(work: (session: Session) => Promise<Result>): Promise<Result> {
    return work(await this.control());
  }

  /** What stands, after FROM, for the rows that a table will have once the run is committed. */
  protected stagedRows(table: TableRef): string {
    const staged = this.staged.get(tableKey(table));
    if (!staged?.request.merge?.key) return staged?.sql ?? this.ownRows(table);
    return `(${mergedRowsSql(this.sqlDialect, staged.request, staged.sql, this.ownRows(table))})`;
  }

  /** What stands for a table's own rows after FROM. */
  protected ownRows(table: TableRef): string {
    return this.sqlDialect.table(table);
  }

  /** What follows an error in a swap: another try while there is time, giving up on a lock, or the error as it is. */
  protected afterSwapError(error: unknown): 'retry' | 'locked' | 'fail' {
    return isKind(error, 'locked') ? 'retry' : 'fail';
  }

  private selectionSql({ table, conditions }: RowSelection): string {
    return `FROM ${this.ownRows(table)}${whereSql(this.sqlDialect, table, conditions)}`;
  }

  private unlessDefault(schema: string | undefined): string | undefined {
    return schema === this.capabilities.names.defaultSchema ? undefined : schema;
  }

  private ledger(session: Session, schema: string | undefined): LedgerStore {
    const { defaultSchema = '' } = this.capabilities.names;
    const place = schema === undefined ? undefined : { schema, defaultSchema };
    return new LedgerStore((name) => this.ledgerTable(session, name, schema), place);
  }

  /** Those of the default schema, of the vendor's usual one, and of the schemas in which this one lists a table. */
  private async readOtherLedgers(session: Session, own: Ledger): Promise<Ledger> {
    const usual = this.unlessDefault(this.capabilities.names.usualSchema);
    const entries: Ledger = [];
    for (const schema of new Set([undefined, usual, ...own.map(({ table }) => table.schema)])) {
      if (schema !== this.ledgerRef.schema && this.canReadLedger?.(schema))
        entries.push(...(await this.ledger(session, schema).read()));
    }
    return entries;
  }

  private runSwap(session: Session, request: CommitRequest, decide: () => Promise<void>): Promise<Note[]> {
    this.hasLeftovers = true;
    const [sql, staged] = [this.runner(session), [...this.staged.values()]];
    const deadline = Date.now() + request.lockTimeoutMs;
    const tables = [...request.drop, ...staged.map((each) => each.request.table)];
    const patiently = patience({
      ...{ sql, deadline, timeoutMs: request.lockTimeoutMs },
      afterError: (error) => this.afterSwapError(error),
      holders: async () => (await this.holders?.(session, tables).catch(() => [])) ?? [],
    });
    return this.swap(session, {
      ...{ request, staged, sql, deadline, patiently, decide },
      ledger: this.ledger(session, this.ledgerRef.schema),
      plan: (existing) => new SwapPlan(staged, existing, request.drop, this.capabilities.names, this.ledgerRef),
      ownRows: (table) => this.ownRows(table),
    });
  }
}
