/** What a vendor supplies to `StandardDestination`, which does the rest in standard SQL. */
import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Advised } from '../../../../src-shared/remedies.ts';
import type { Note } from '../../../../src-shared/report.ts';
import type { Column, ForeignKey, Index, Table, TableRef } from '../../../../src-shared/schema.ts';
import type { Capabilities } from '../../../engine/destination.ts';
import type { Batch } from '../../../engine/source.ts';
import { unlessKind } from '../unless-kind.ts';
import type { Dialect } from './dialect.ts';
import type { FeedingSequence } from './sequences.ts';
import type { ServerSession, Sessions } from './sessions.ts';
import type { LiveTrigger } from './triggers.ts';

/**
 * A transaction starts with the first statement, and sees what others have committed. Errors are `DataPortalError`s,
 * and `Refusal`s where they can be. A missing table's is of the kind `not-found`.
 */
export interface SqlSession extends ServerSession {
  /** NULL is `null`. Whole numbers may be numbers or text. */
  rows(sql: string): Promise<unknown[][]>;
  run(sql: string): Promise<void>;
  commit(): Promise<void>;
  rollback(): Promise<void>;
  /** The bulk path. It does not commit, and gives the number of rows that the server took. `table` is a name in SQL. */
  load(table: string, columns: Column[], batches: AsyncIterable<Batch> | Batch[]): Promise<number>;
  /** `rest` is `FROM …`. */
  read(columns: Column[], rest: string): AsyncIterable<Batch>;
}

/** Statements that belong together. It is plain data, so that a journal can hold it. */
export interface Step {
  sql: string[];
  /** A count. The step is left out unless it is zero. */
  unless?: string;
  /** Makes the step optional. If the server refuses it, this is reported, followed by the server's reason. */
  refused?: Note;
  /** Tried after a refusal. If that succeeds, its `done` is reported in place of `refused`. */
  otherwise?: { sql: string[]; done?: Note };
}

/** A change that readers can live with, made ahead of the swap. */
export interface Preparation {
  sql: string[];
  undo: Step[];
  /** What a refusal means. The error starts with it. */
  failure?: string | Advised;
}

export interface MovableSequence extends FeedingSequence {
  /** Makes `last` the last value that it gave. */
  moveSql(last: bigint): string;
}

/** Names and SQL, in which `t` is the existing table and `s` the staged one. */
export interface UpdateParts {
  live: string;
  staging: string;
  match: string;
  updated: string[];
}

export interface LiveKey extends ForeignKey {
  table: TableRef;
  /** It is declared, but checks nothing. */
  isDisabled?: boolean;
}

/** What a swap does to existing tables. */
export interface SchemaChange {
  /** Tables that go, or lose columns. `successor` is the new table of that name, and `staging` where its rows are now. */
  dropped: { table: TableRef; successor?: Table; staging?: TableRef }[];
  /** Tables that stay, and have all their rows replaced by a snapshot's. */
  refilled: TableRef[];
  dropViews: boolean;
}

/** How grants, views and triggers get through a schema change. */
export interface Dependents {
  before?: Preparation[];
  /** Runs just before the tables are dropped. */
  release?: string[];
  after: Step[];
  notes?: Note[];
}

/** How an existing table gets its successor's columns while it keeps rows to show. */
export interface Reshaping {
  /** Adds the columns that the new rows need, beside the old ones. */
  before: Preparation[];
  /** The names that columns have until the exchange, where they are not their own. */
  interim: Map<string, string>;
  /** The old columns that the exchange drops. */
  leaving: string[];
  exchange: string[];
  after: Step[];
}

/** What the server has. */
export interface VendorCatalog<Session> {
  /** Everything that has a name among the tables, bookkeeping included. */
  objects(session: Session): Promise<(TableRef & { isTable: boolean })[]>;
  /** The names of indexes and constraints. */
  keyNames(session: Session): Promise<{ table: TableRef; name: string }[]>;
  foreignKeys(session: Session): Promise<LiveKey[]>;
  describe(session: Session, tables: TableRef[]): Promise<Table[]>;
  /** With this, those that new tables need are made by `CREATE SCHEMA`, and dropped again if the run fails. */
  schemas?(session: Session): Promise<string[]>;
  /** Absent where the vendor has none. */
  triggers?(session: Session, tables: TableRef[]): Promise<LiveTrigger[]>;
  /** Those that number these tables' columns without being their counters. */
  sequences?(session: Session, tables: Table[]): Promise<MovableSequence[]>;
}

/** The vendor's statements. An optional one replaces the standard's, or adds to it. `table: string` is a name in SQL. */
export interface DdlCompiler {
  /** The name, type, default, counter and NOT NULL. It leaves the counter's position to `counterSql`. */
  columnSql(column: Column): string;
  /** Makes `next` the value that the next row gets. */
  counterSql?(table: string, column: Column, next: bigint): string[];
  /** Gives an existing column a wider type, or lets it take NULL. */
  alterSql(table: string, column: Column, was: Column): string[];
  /** Gives a column its default, or takes it away. It is for where `columnSql` leaves out what may be refused. */
  defaultSql?(table: string, column: Column): string;
  addColumnSql?(table: string, column: Column): string;
  dropTableSql?(table: string): string;
  createIndexSql?(table: string, name: string, index: Index): string;
  dropIndexSql?(table: string, name: string): string;
  upsertSql?(parts: UpdateParts): string;
  /** Deletes the rows that match staged ones, where EXISTS would have the server read the whole table. */
  deleteSql?(parts: Omit<UpdateParts, 'updated'>): string;
  /**
   * For a server that checks a unique key after each row: gives the matched rows passing values in such keys, so that
   * they can trade theirs. Undefined if it has none to give.
   */
  parkSql?(table: Table, parts: UpdateParts): string | undefined;
  commentSql?(table: TableRef, comment: string, column?: string): string;
  /** Wraps an INSERT that gives a counter's column its values, where such a column cannot be updated either. */
  countedInsertSql?(table: string, insert: string): string;
  /** Makes a counter that refuses given values take them, and then refuse them again. Undefined for one that takes them. */
  admitSql?(table: string, column: Column): { open: string; close: string } | undefined;
  /** Adds a foreign key that checks nothing, where that takes one statement. */
  unenforcedSql?(table: string, clause: string): string;
  /** Adds a foreign key or a check that existing rows need not meet. */
  unvalidatedSql?(table: string, clause: string): string;
  /** Turns a constraint off, where `foreignKeys` can find one that is. */
  disableSql?(table: string, name: string): string;
  /** The most bytes of a `COMMENT ON`. Absent where there is none. */
  readonly commentBytes?: number;
  /** A foreign key comes with an index of its own. */
  readonly indexesForeignKeys?: boolean;
  /** A table with an index other than a constraint's cannot be renamed or altered, so the swap builds those last. */
  readonly indexesBlockChanges?: boolean;
  /** Foreign keys cannot be dropped or added. They stay in force through a swap, and only order its merges. */
  readonly hasFixedForeignKeys?: boolean;
  /** Keys are only declared, so nothing is built for them in staging. */
  readonly lacksIndexes?: boolean;
}

export interface Locking<Session> {
  /**
   * Takes the lock that keeps runs apart, without waiting. It lasts as long as the session, which does nothing else.
   * If another run has it, this gives false or fails with a `locked` error.
   */
  lock(session: Session): Promise<boolean>;
  /** Sets how long the session's later transactions wait for a lock, before they fail with a `locked` error. */
  wait(session: Session, milliseconds: number): Promise<void> | void;
  /** Describes the sessions that may hold a lock. */
  holders(session: Session): Promise<string[]>;
  /** Makes the session's later transactions start by shutting other writers out of some tables. */
  reserve?(session: Session, tables: TableRef[]): void;
  /** Runs before a swap is decided, and fails if a table that it must drop or load into is in use. */
  probeSql?(table: string): string;
}

/** For a database that a run has to itself once it has a session, so that no statement ever waits. */
export const NO_LOCKING: Locking<unknown> = {
  lock: () => Promise.resolve(true),
  wait: () => undefined,
  holders: () => Promise.resolve([]),
};

export interface Renaming {
  tableSql(from: TableRef, to: string): string;
  /** An existing table that has the same columns is refilled instead, within the transaction that decides the swap. */
  refills?: boolean;
  /** Takes the place of an existing table in one step, so that table is not dropped first. */
  replaceSql?(from: TableRef, to: string): string;
  /** Absent where an index's name need only be unique in its table. */
  indexSql?(from: TableRef, to: string, table: TableRef): string;
  /** With this, constraints are built and checked in staging, and the swap only names them. */
  constraintSql?(table: TableRef, from: string, to: string, hasIndex: boolean): string[];
}

/** How staged rows go live. */
export interface SwapStrategy<Session> {
  /**
   * - `transactional`: DDL is like any other statement, so the swap is one transaction.
   * - `deferred`: DDL takes effect with its transaction's commit, so a table cannot be filled in the one that makes it.
   * - `commits`: each DDL statement commits.
   */
  readonly ddl: 'transactional' | 'deferred' | 'commits';
  /** Absent where tables cannot be renamed. Staged rows are then copied into place. */
  readonly renaming?: Renaming;
  dependents(session: Session, schemaChange: SchemaChange): Promise<Dependents>;
  /** Where tables cannot be renamed. Without it, or if it gives undefined, the table is dropped and made anew. */
  reshape?(session: Session, live: Table, successor: Table): Promise<Reshaping | undefined>;
  /** Preparations that fail if a foreign key that the login cannot see refers to one of these tables. */
  probeHiddenKeys?(session: Session, tables: TableRef[]): Promise<Preparation[]>;
  /** Fails if a DELETE, or a match by key, would pass over some of these tables' rows. */
  checkVisible?(session: Session, tables: TableRef[]): Promise<unknown>;
}

/** Where the tables lie. */
export interface Database<Session> {
  /** Undefined while the database does not exist. */
  readonly fingerprint: string | undefined;
  /** Makes the missing database. Resolves to false if someone else was quicker. Absent where the database must exist. */
  create?(): Promise<boolean>;
  /** Removes the database that `create` made, which is still empty. */
  remove?(): Promise<void>;
  /** For a file that a writer has to itself. Called before a run's first session, with how long to wait for it. */
  take?(waitMs: number): void;
  /** Lets go of such a file, after the last session. */
  close?(): Promise<void>;
  /** Makes what new tables need, such as their schemas. Gives the statements that remove it, should the run fail. */
  prepare?(session: Session, tables: Table[]): Promise<string[]>;
}

export interface SqlVendor<Session extends SqlSession = SqlSession> {
  readonly id: string;
  readonly product: string;
  readonly dialect: Dialect;
  readonly capabilities: Capabilities;
  readonly sessions: Pick<Sessions<Session>, 'connect' | 'end' | 'shield' | 'aside' | 'stop'> & {
    open(): Promise<Session>;
  };
  /** Default: `STREAMS`. */
  readonly streams?: number;
  readonly database: Database<Session>;
  readonly catalog: VendorCatalog<Session>;
  readonly compiler: DdlCompiler;
  readonly locking: Locking<Session>;
  readonly swap: SwapStrategy<Session>;
  /** A transaction must fit in a log of a fixed size, so staged rows are committed batch by batch. */
  readonly hasSmallLog?: boolean;
  /** A session is only sure to see what others committed before it started. It takes several queries at once. */
  readonly sessionsLag?: boolean;
}

/** The server refuses a statement for what it is, or for the rows, rather than for a fault of the moment. */
export class Refusal extends DataPortalError {}

/** The server refused a statement, and rolled back the statements before it too. */
export class RolledBack extends DataPortalError {}

/** Runs work, and gives the error if it is a refusal. */
export async function refusalOf(work: Promise<unknown>): Promise<unknown> {
  try {
    await work;
    return undefined;
  } catch (error) {
    if (error instanceof Refusal) return error;
    throw error;
  }
}

/** Undefined where the server lacks a view of its catalog, or the login may not read it. */
export function ifVisible<Result>(reading: Promise<Result>): Promise<Result | undefined> {
  return unlessKind(reading, 'not-found', 'privilege');
}

export async function runAll(session: Pick<SqlSession, 'run'>, statements: string[]): Promise<void> {
  for (const sql of statements) await session.run(sql);
}

export async function countOf(session: Pick<SqlSession, 'rows'>, sql: string): Promise<number> {
  return Number((await session.rows(sql))[0]?.[0]);
}
