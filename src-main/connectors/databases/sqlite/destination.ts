import { existsSync, mkdirSync, rmSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Database } from 'better-sqlite3';
import { cancelled } from '../../../../src-shared/errors.ts';
import type { Note } from '../../../../src-shared/report.ts';
import type { Table, TableRef } from '../../../../src-shared/schema.ts';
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
import { columnNamed, countEach, selectionSql } from '../../kit/sql/reading.ts';
import { isBookkeeping } from '../../kit/sql/staging.ts';
import { Catalog, type SchemaRow } from './catalog.ts';
import { STAGING, Swap } from './commit.ts';
import { fileFingerprint, guarded, openDatabase } from './connection.ts';
import { dialect } from './dialect.ts';
import { fitTable } from './fit.ts';
import { execPatiently } from './locks.ts';
import { readRows } from './reader.ts';
import { StagedTable } from './staged.ts';
import { REAL_DIGITS, limitOf, logicalType, typeFor } from './types.ts';

/** How long one try for a lock waits. */
const TURN_MS = 500;
/** Of a new file. It loads quicker than with SQLite's 4 KB, and still keeps a file of many small tables small. */
const PAGE_BYTES = 8192;
const CACHE_KB = 24_000;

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
  typeFor,
  logicalType,
  fit: (tables) => tables.flatMap(fitTable),
};

/**
 * A run holds the file's write lock from its start. Loading into a file that has tables would keep its readers out all
 * that time, so rows then wait in a temporary database, and readers wait only while those are copied over.
 */
class SqliteDestination implements Destination {
  readonly dialect = 'sqlite';
  readonly takesChangeSets = true;
  readonly capabilities = capabilities;
  readonly streams = 1;
  readonly seeksOrphans = true;
  readonly additions = {};
  readonly product = 'SQLite';
  fingerprint: string | undefined;
  private db?: Database;
  private readonly staged = new Map<string, StagedTable>();
  private readonly closing = new AbortController();
  private isInPlace = false;
  private isOurs = false;

  constructor(
    private readonly path: string,
    private readonly signal: AbortSignal,
  ) {
    this.fingerprint = fileFingerprint(path);
  }

  inventory(): Promise<Inventory> {
    if (this.fingerprint === undefined) return Promise.resolve({ tables: [], others: [], keyNames: [], ledger: [] });
    return this.using((db) => {
      const catalog = new Catalog(db);
      const rows = catalog.rows.filter(({ name }) => !isBookkeeping(name));
      const of = (...kinds: string[]): SchemaRow[] => rows.filter(({ kind }) => kinds.includes(kind));
      const entries =
        catalog.find(LEDGER_TABLE) &&
        db.prepare<[], string>(`SELECT entry FROM ${dialect.table({ name: LEDGER_TABLE })} ORDER BY id`);
      return {
        tables: of('table').map(({ name }) => ({ name })),
        others: of('view', 'virtual', 'shadow').map(({ name }) => ({ name })),
        keyNames: of('index').map(({ table, name }) => ({ table: { name: table }, name })),
        ledger: entries?.pluck().all().map(decodeEntry) ?? [],
      };
    });
  }

  async describe(tables: TableRef[]): Promise<Table[]> {
    if (tables.length === 0) return [];
    return this.using((db) => {
      const catalog = new Catalog(db);
      return tables.map(({ name }) => {
        const { columns, ...table } = catalog.describe(catalog.find(name) as SchemaRow);
        const rowNumber = columns.find(({ implicit }) => implicit)?.name;
        return { ...table, columns: columns.filter(({ implicit }) => !implicit), rowNumber };
      });
    });
  }

  isEmpty(table: TableRef): Promise<boolean> {
    return this.using((db) => db.prepare(`SELECT 1 FROM ${dialect.table(table)}`).get() === undefined);
  }

  countRows(selections: RowSelection[]): Promise<number[]> {
    const each = selections.map((selection) => selectionSql(dialect, selection));
    return countEach(each, (sql) => this.using((db) => db.prepare<[], unknown[]>(sql).raw().get()));
  }

  async *readRows(selection: RowSelection, names: string[]): AsyncGenerator<Batch> {
    const columns = names.map((name) => columnNamed(selection.table, name));
    yield* await this.using((db) => readRows(db, columns, selectionSql(dialect, selection), this.signal));
  }

  async begin(lockTimeoutMs: number): Promise<boolean> {
    this.isOurs = !existsSync(this.path);
    if (this.isOurs) mkdirSync(dirname(this.path), { recursive: true });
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

  prepare(): Promise<void> {
    return Promise.resolve();
  }

  stage(request: StageRequest, batches: AsyncIterable<Batch>): Promise<Staged> {
    return this.using(async (db) => {
      const staged = new StagedTable(db, this.isInPlace ? 'main' : STAGING, request, this.closing.signal);
      this.staged.set(request.table.name, staged);
      await staged.load(batches);
      return staged;
    });
  }

  /** Foreign keys are declared with their tables, and checked in the commit. */
  link({ name }: TableRef, met: string[]): Promise<Note[]> {
    this.staged.get(name)?.metKeys.push(...met);
    return Promise.resolve([]);
  }

  async rehearse(request: CommitRequest): Promise<void> {
    await this.using((db) => new Swap(db, [...this.staged.values()], request).perform(this.isInPlace, this.signal));
  }

  commit(request: CommitRequest): Promise<Note[]> {
    const { signal, isInPlace } = this;
    return this.using(async (db) => {
      if (!isInPlace && db.pragma('main.journal_mode', { simple: true }) !== 'wal') {
        // With a reader in the way, SQLite would hold all changes in memory. So an empty commit first waits the
        // readers out, and this mode keeps its lock.
        db.pragma('main.locking_mode = EXCLUSIVE');
        await execPatiently(db, 'COMMIT', request.lockTimeoutMs, signal);
        db.exec('BEGIN IMMEDIATE; PRAGMA main.locking_mode = NORMAL');
      }
      const notes = await new Swap(db, [...this.staged.values()], request).perform(isInPlace, signal);
      await execPatiently(db, 'COMMIT', request.lockTimeoutMs, signal);
      return notes;
    });
  }

  close(): Promise<void> {
    const { db, path } = this;
    this.closing.abort(cancelled());
    try {
      if (db?.inTransaction) db.exec('ROLLBACK');
      if (db && this.isOurs && statSync(path).size === 0) {
        // Under the lock, so that no other run is using the file. Windows removes no open file.
        db.exec('PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE');
        if (process.platform === 'win32') db.close();
        if (statSync(path).size === 0) rmSync(path);
      }
    } catch {
      // The journal lets the next connection undo what is left.
    }
    db?.close();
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
