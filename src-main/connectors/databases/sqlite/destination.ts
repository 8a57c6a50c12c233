import { mkdirSync, rmSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Database } from 'better-sqlite3';
import { cancelled } from '../../../../src-shared/errors.ts';
import type { Note } from '../../../../src-shared/report.ts';
import type { Column, Table, TableRef } from '../../../../src-shared/schema.ts';
import type { Capabilities, Destination, StageRequest } from '../../../engine/destination.ts';
import type { DestinationObjects } from '../../../engine/objects/contract.ts';
import type { Batch } from '../../../engine/source.ts';
import type { SqlRunner, TextTable } from '../../kit/sql/lifecycle/contracts.ts';
import { type Names, SqlDestination, type StagedKey } from '../../kit/sql/lifecycle/destination.ts';
import { type SwapContext, swapInTransaction } from '../../kit/sql/lifecycle/executors.ts';
import { wholeTextTable } from '../../kit/sql/lifecycle/ledger-store.ts';
import { countEach, missingTable } from '../../kit/sql/reading.ts';
import { isBookkeeping } from '../../kit/sql/staging.ts';
import { withRenamedColumns } from '../../kit/sql/renamed-columns.ts';
import { Catalog, isNamedAsTable } from './catalog.ts';
import { STAGING, Swap } from './commit.ts';
import { fileFingerprint, guarded, openDatabase } from './connection.ts';
import { dialect } from './dialect.ts';
import { fitTable } from './fit.ts';
import { execPatiently } from './locks.ts';
import { listObjects, objectIdentity } from './objects/list.ts';
import { readRows } from './reader.ts';
import { FolderShelf } from './shelf.ts';
import { Sideline } from './sideline.ts';
import { BORROWED, StagedTable } from './staged.ts';
import { REAL_DIGITS, isUsualType, limitOf, logicalType, typeFor } from './types.ts';

/** How long one try for a lock waits. */
const TURN_MS = 500;
/** Of a new file. It loads quicker than with SQLite's 4 KB, and still keeps a file of many small tables small. */
const PAGE_BYTES = 8192;
const CACHE_KB = 24_000;

interface Session {
  db: Database;
  closed: boolean;
}

const capabilities: Capabilities = {
  names: {
    length: 1000,
    unit: 'characters',
    caseSensitiveTables: false,
    caseSensitiveColumns: false,
    indexScope: 'schema',
    foreignKeyScope: 'table',
    mend: (name) => name.replace(/^sqlite_/i, '_$&'),
  },
  values: { nulInText: true, nonFiniteNumbers: true, farDates: true, limitOf },
  decimalDigits: REAL_DIGITS,
  respelling: { columns: (table, renamed) => withRenamedColumns(table, renamed, dialect, false) },
  typeFor,
  logicalType,
  isUsualType,
  fit: (tables) => tables.flatMap(fitTable),
};

/**
 * A run holds the file's write lock from its start. Loading into a file that has tables would keep its readers out all
 * that time, so rows then wait in a temporary database, and readers wait only while those are copied over.
 */
class SqliteDestination extends SqlDestination<Session, StagedTable> {
  readonly dialect = 'sqlite';
  readonly capabilities = capabilities;
  readonly streams = 1;
  readonly seeksOrphans = true;
  readonly additions = {};
  readonly objects: DestinationObjects = {
    list: () => this.using((db) => ({ objects: listObjects(new Catalog(db)), unreadable: [], hiddenKinds: [] })),
    identity: objectIdentity,
  };
  readonly translation: Destination['translation'] = {
    open: async () =>
      (await import('./translation/index.ts')).writerOf(
        () => this.db as Database,
        this.closing.signal,
        (table) => this.stagedRows(table),
      ),
  };
  readonly borrower: Destination['borrower'] = {
    isBrief: () => this.isInPlace,
    borrow: (path, original) =>
      this.using((db) => {
        try {
          db.prepare(`ATTACH ? AS ${BORROWED}`).run(path);
          db.exec(`SELECT 1 FROM ${BORROWED}.sqlite_schema LIMIT 1`);
        } catch {
          // The two files differ in their encoding, or a writer is in the way.
          return false;
        }
        this.lender = original;
        return true;
      }),
  };
  readonly product = 'SQLite';
  fingerprint: string | undefined;
  protected readonly sqlDialect = dialect;
  protected readonly sessions = {
    shield: (): void => this.signal.throwIfAborted(),
    stop: (): Promise<void> => this.stop(),
  };
  private readonly shelf: FolderShelf;
  private readonly sideline: Sideline;
  private db?: Database;
  private readonly closing = new AbortController();
  private isInPlace = false;
  /** The source's file, if it or its copy is attached. */
  private lender = '';
  private lockTimeoutMs = 0;

  constructor(
    private readonly path: string,
    private readonly signal: AbortSignal,
  ) {
    super();
    this.fingerprint = fileFingerprint(path);
    this.keepOn((this.shelf = new FolderShelf(path, this.names)));
    this.sideline = new Sideline(this.shelf.folder, this.names);
  }

  async describe(tables: TableRef[]): Promise<Table[]> {
    if (tables.length === 0) return [];
    return this.using((db) => {
      const catalog = new Catalog(db);
      return tables.map(({ name }) => {
        // A plan holds no lock, so the table may have been dropped since it was listed.
        const row = catalog.find(name);
        if (!row) throw missingTable({ name });
        const { columns, ...table } = catalog.describe(row);
        const rowNumber = columns.find(({ implicit }) => implicit)?.name;
        return { ...table, columns: columns.filter(({ implicit }) => !implicit), rowNumber };
      });
    });
  }

  takeAside(request: StageRequest, rows: number): boolean {
    return this.sideline.accept(this.db as Database, request, rows);
  }

  protected control(): Promise<Session> {
    return this.using((db) => ({ db, closed: false }));
  }

  protected override look<Result>(work: (session: Session) => Promise<Result>): Promise<Result> {
    return this.using((db) => work({ db, closed: false }));
  }

  protected runner({ db }: Session): SqlRunner {
    return {
      dialect,
      rows: (sql) => Promise.resolve(db.prepare<[], unknown[]>(sql).raw().all()),
      run: (statements) => statements.forEach((sql) => db.exec(sql)),
      read: (columns, rest) => readRows(db, columns, rest, this.signal),
      commit: () => execPatiently(db, 'COMMIT', this.lockTimeoutMs, this.signal),
      rollback: () => Promise.resolve(void db.exec('ROLLBACK')),
    };
  }

  protected listNames({ db }: Session): Promise<Names> {
    const { rows } = new Catalog(db);
    const indexes = rows.filter(({ kind, name }) => kind === 'index' && !isBookkeeping(name));
    return Promise.resolve({
      objects: rows.filter(isNamedAsTable).map(({ kind, name }) => ({ name, isTable: kind === 'table' })),
      keyNames: indexes.map(({ table, name }) => ({ table: { name: table }, name })),
    });
  }

  protected ledgerTable(session: Session, name: string): TextTable {
    return wholeTextTable(this.runner(session), name, { definition: '(id INTEGER PRIMARY KEY, entry TEXT NOT NULL)' });
  }

  protected count(session: Session, selections: string[]): Promise<number[]> {
    return countEach(selections, async (sql) => (await this.runner(session).rows(sql))[0]);
  }

  protected async *read(columns: Column[], rest: string): AsyncGenerator<Batch> {
    yield* await this.using((db) => readRows(db, columns, rest, this.signal));
  }

  /** Opening it makes the file. */
  protected createDatabase(): Promise<boolean> {
    mkdirSync(dirname(this.path), { recursive: true });
    return Promise.resolve(fileFingerprint(this.path) === undefined);
  }

  /** Another run cannot be told from any other writer, so this waits as long as a commit would. */
  protected takeLock(lockTimeoutMs: number): Promise<boolean> {
    this.lockTimeoutMs = lockTimeoutMs;
    return this.using(async (db) => {
      const opened = fileFingerprint(this.path);
      const setup = `PRAGMA page_size = ${PAGE_BYTES}; PRAGMA foreign_keys = OFF; PRAGMA ignore_check_constraints = ON; PRAGMA synchronous = FULL; PRAGMA threads = 2;
        PRAGMA cache_size = -${CACHE_KB}; ATTACH '' AS ${STAGING}; PRAGMA ${STAGING}.cache_size = -${CACHE_KB}`;
      await execPatiently(db, 'SELECT 1 FROM sqlite_schema', lockTimeoutMs, this.signal);
      await execPatiently(db, setup, lockTimeoutMs, this.signal);
      await execPatiently(db, 'BEGIN IMMEDIATE', lockTimeoutMs, this.signal);
      this.fingerprint = fileFingerprint(this.path);
      if (this.fingerprint !== opened) {
        // The run that held the lock had made the file, failed, and removed it.
        db.close();
        this.db = undefined;
        return false;
      }
      this.isInPlace = new Catalog(db).rows.length === 0;
      return true;
    });
  }

  /** `execPatiently` has waited, and has named the holders. */
  protected override afterSwapError(): 'fail' {
    return 'fail';
  }

  protected newStagedTable(request: StageRequest): Promise<StagedTable> {
    const [schema, { lender, sideline }] = [this.isInPlace ? 'main' : STAGING, this];
    return this.using((db) => new StagedTable(db, schema, request, this.closing.signal, { lender, sideline }));
  }

  /** Foreign keys are declared with their tables, and checked in the commit. */
  protected linkStaged(child: StagedTable, keys: StagedKey<StagedTable>[]): Promise<Note[]> {
    child.metKeys.push(...keys.flatMap(({ key, isMet }) => (isMet ? key.name : [])));
    return Promise.resolve([]);
  }

  protected swap(_session: Session, context: SwapContext<StagedTable>): Promise<Note[]> {
    const { signal, isInPlace } = this;
    return this.using(async (db) => {
      if (!isInPlace && db.pragma('main.journal_mode', { simple: true }) !== 'wal') {
        // With a reader in the way, SQLite would hold all changes in memory. So an empty commit first waits the
        // readers out, and this mode keeps its lock.
        db.pragma('main.locking_mode = EXCLUSIVE');
        await execPatiently(db, 'COMMIT', context.request.lockTimeoutMs, signal);
        // The next transaction would write to the files that rows were copied from.
        const attached = `SELECT name FROM pragma_database_list WHERE name NOT IN ('main', 'temp', '${STAGING}')`;
        for (const name of db.prepare<[], string>(attached).pluck().all()) db.exec(`DETACH ${name}`);
        db.exec('BEGIN IMMEDIATE; PRAGMA main.locking_mode = NORMAL');
      }
      return swapInTransaction(context, () => new Swap(db, context, isInPlace));
    });
  }

  /** Staging goes with its connection, so only kept rows are left to clear. */
  protected clearStaging(): Promise<void> {
    return Promise.resolve(this.shelf.clear(this.spares));
  }

  protected async abandon(tidy: (session: Session) => Promise<boolean>): Promise<void> {
    const { path } = this;
    let db: Database | undefined;
    try {
      if (statSync(path).size > 0) return;
      db = openDatabase(path, { timeout: TURN_MS, fileMustExist: true });
      db.exec('PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE');
      if (!(await tidy({ db, closed: false }))) return;
      // Windows removes no open file.
      if (process.platform === 'win32') db.close();
      if (statSync(path).size === 0) rmSync(path);
    } catch {
      // There is no file, or another run is using it.
    } finally {
      db?.close();
    }
  }

  /** Closing rolls back. Should that fail, the journal lets the next connection undo what is left. */
  private stop(): Promise<void> {
    this.closing.abort(cancelled());
    if (this.db?.inTransaction) this.shelf.clear(this.spares);
    this.db?.close();
    this.sideline.clear();
    return Promise.resolve();
  }

  private using<Result>(work: (db: Database) => Result | Promise<Result>): Promise<Result> {
    return guarded(this.path, () => {
      this.signal.throwIfAborted();
      // One table can be read back while another's indexes are built.
      this.db ??= openDatabase(this.path, { timeout: TURN_MS }).unsafeMode();
      return work(this.db);
    });
  }
}

export function openDestination(path: string, signal: AbortSignal): Promise<Destination> {
  return guarded(path, () => new SqliteDestination(path, signal));
}
