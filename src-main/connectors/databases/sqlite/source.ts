import type { Database } from 'better-sqlite3';
import { NO_OBJECTS } from '../../../../src-shared/database-objects.ts';
import { DataPortalError, cancelled } from '../../../../src-shared/errors.ts';
import { gather } from '../../../engine/notes.ts';
import type { Listing, Snapshot, SnapshotRequest, Source, ReadRequest } from '../../../engine/source.ts';
import { type Relation, limitSql, notCarried, readSql, relationFinder } from '../../kit/sql/reading.ts';
import { LARGE_ROWS, STREAMS } from '../../kit/sql/staging.ts';
import { addPlainTwins, needsCollation } from './application.ts';
import { Catalog } from './catalog.ts';
import { fileFingerprint, guarded, openDatabase } from './connection.ts';
import { dialect } from './dialect.ts';
import { PrivateCopy, blocksWriters, isWorthCopying, refuseCutShort, watchForWriter } from './file-state.ts';
import { canLendItself, isWorthCopyingToLend, isWorthLending, loanOf } from './loan.ts';
import { sourceObjects } from './objects/list.ts';
import { profile } from './profile.ts';
import { readProperties } from './properties.ts';
import { readRows } from './reader.ts';
import { estimateRows, isReadable, relationsOf } from './relations.ts';
import { Scanner } from './scanner.ts';
import { hasSpans, readSpans } from './spans.ts';

const READING = { readonly: true, timeout: 15_000 };

class SqliteSource implements Source {
  readonly dialect = 'sqlite';
  readonly runsSql = true;
  readonly lends = true;
  private readonly closing = new AbortController();
  private scanner?: Scanner;
  private copy?: PrivateCopy;

  constructor(
    private db: Database,
    private readonly path: string,
    readonly fingerprint: string,
    signal: AbortSignal,
  ) {
    signal.addEventListener('abort', () => this.closing.abort(cancelled()), { signal: this.closing.signal });
  }

  list(): Promise<Listing> {
    const { db } = this;
    return guarded(this.path, () => {
      refuseCutShort(db);
      const catalog = new Catalog(db);
      const rows = catalog.rows.filter(isReadable);
      const others = rows
        .filter(({ kind }) => kind !== 'table')
        .map(({ kind, name }) => ({ kind: kind === 'view' ? 'Views' : 'Virtual tables', name }));
      return {
        tables: rows.map((row) => ({
          name: row.name,
          kind: row.kind === 'table' ? 'table' : 'view',
          estimatedRows:
            row.kind !== 'table' || needsCollation(db, row) ? undefined : estimateRows(db, row, catalog.rowsOf(row)),
        })),
        complete: true,
        notes: notCarried(others),
      };
    });
  }

  snapshot(request: SnapshotRequest): Promise<Snapshot> {
    const { signal } = this.closing;
    return guarded(this.path, async () => {
      await this.moveToCopy(request);
      const { db } = this;
      const scanner = (this.scanner = new Scanner(db, this.copy ? fileFingerprint(db.name) : this.fingerprint, signal));
      db.exec('BEGIN');
      if (!this.copy && !request.peek && blocksWriters(db)) watchForWriter(db, signal, (why) => this.stop(why));
      const { relations, notes } = relationsOf(db, request);
      const properties = readProperties(db);
      const tables = relations.map(({ table }) => table);
      // A table of SQLite's needs no object.
      const objects = request.objects === 'all' ? sourceObjects(db, new Catalog(db), tables, request) : NO_OBJECTS;
      const lent = await this.lend(relations, request);
      const lending = lent.length > 0 ? loanOf(db.name, lent, signal) : undefined;
      await profile(db, relations, scanner, request.dialect, lent).catch((error: unknown) => {
        signal.throwIfAborted();
        throw error;
      });
      const loan = await lending;
      if (loan && !this.copy && fileFingerprint(this.path) !== this.fingerprint)
        throw new DataPortalError('interrupted', `Another file has taken the place of ${this.path}.`);
      // From here on, not even a killed run leaves the copy behind.
      this.copy?.remove();

      const relationOf = relationFinder(relations);
      const rowsOf = (read: ReadRequest): string => readSql(dialect, relationOf(read.table), read).rest;
      return {
        tables,
        notes: gather(notes),
        properties,
        loan,
        objects: request.objects && { list: () => Promise.resolve({ ...objects, notes: [] }) },
        // One thread reads. A large table that has it to itself is done sooner, and is indexed while the rest are read.
        streams: relations.some(({ table }) => (table.estimatedRows ?? 0) > LARGE_ROWS) ? 1 : STREAMS,
        async *read(read) {
          signal.throwIfAborted();
          const relation = relationOf(read.table);
          const { columns, rest } = readSql(dialect, relation, read);
          const isWhole = rest === `FROM ${relation.from}` && read.limit === undefined;
          yield* isWhole && hasSpans(db, relation)
            ? readSpans(db, columns, relation.from, signal)
            : readRows(db, columns, rest + limitSql(read), signal);
        },
        translation: {
          open: async () => (await import('./translation/index.ts')).readerOf(db, signal, rowsOf),
        },
        release: () => this.close(),
      };
    });
  }

  close(): Promise<void> {
    this.stop(cancelled());
    return Promise.resolve();
  }

  /** Lets go of the file. Reads fail with `why` from then on. */
  private stop(why: Error): void {
    this.closing.abort(why);
    this.scanner?.close();
    this.db.close();
    this.copy?.remove();
  }

  /** Gives the tables that the destination will take by itself. */
  private async lend(relations: Relation[], { borrower }: SnapshotRequest): Promise<Relation[]> {
    const { db, copy, path } = this;
    if (!borrower || !(copy || canLendItself(db, borrower))) return [];
    const catalog = new Catalog(db);
    const large = relations.filter(
      ({ table, from }) => from === dialect.table(table) && isWorthLending(db, catalog, catalog.find(table.name)),
    );
    return large.length > 0 && (await borrower.borrow(db.name, path)) ? large : [];
  }

  /**
   * Goes over to a private copy of the file where that spares its writers, where a table cannot be read without, or in
   * order to lend it.
   */
  private async moveToCopy({ tables, peek, borrower }: SnapshotRequest): Promise<void> {
    const { db } = this;
    db.exec('BEGIN');
    const catalog = new Catalog(db);
    refuseCutShort(db);
    const twins = tables.flatMap(({ name }) => catalog.find(name) ?? []).filter((row) => needsCollation(db, row));
    const copying = new AbortController();
    try {
      const isNeeded = twins.length > 0 || (blocksWriters(db) && isWorthCopying(db, peek));
      const isWanted = borrower && !canLendItself(db, borrower) && isWorthCopyingToLend(db, catalog, tables);
      if (!isNeeded && !isWanted) return;
      if (!isNeeded && blocksWriters(db)) watchForWriter(db, copying.signal, (why) => this.stop(why));
      this.copy = new PrivateCopy(db);
      await this.copy.fill(this.closing.signal);
    } catch (error) {
      this.copy?.remove();
      this.copy = undefined;
      this.closing.signal.throwIfAborted();
      // Without room for a copy, the file itself can still be read.
      if (twins.length === 0) return;
      throw error;
    } finally {
      copying.abort();
      if (db.open) db.exec('COMMIT');
    }
    db.close();
    const names = twins.map(({ name }) => name);
    if (names.length > 0) addPlainTwins(this.copy.path, names);
    this.db = openDatabase(this.copy.path, READING);
  }
}

export function openSource(path: string, signal: AbortSignal): Promise<Source> {
  return guarded(path, () => {
    const fingerprint = fileFingerprint(path);
    if (fingerprint === undefined) throw new DataPortalError('not-found', `There is no file ${path}.`);
    return new SqliteSource(openDatabase(path, READING), path, fingerprint, signal);
  });
}
