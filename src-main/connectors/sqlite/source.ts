import type { Database } from 'better-sqlite3';
import { DataPortalError } from '../../../src-shared/errors.ts';
import type { Column, Table } from '../../../src-shared/schema.ts';
import { cancelled } from '../../engine/run/session.ts';
import type { BoundValue, Listing, Snapshot, SnapshotRequest, Source } from '../../engine/source.ts';
import { doubleQuoted } from '../sql/dialect.ts';
import { filled, template } from '../sql/guard.ts';
import {
  type Relation,
  limitSql,
  missingTable,
  notCarried,
  readSql,
  relationFinder,
  resultTable,
} from '../sql/reading.ts';
import { LARGE_ROWS, STREAMS, isBookkeeping } from '../sql/staging.ts';
import { Catalog, type SchemaRow } from './catalog.ts';
import { fileFingerprint, guarded, openDatabase } from './connection.ts';
import { dialect, syntax } from './dialect.ts';
import { profile } from './profile.ts';
import { readRows } from './reader.ts';
import { Scanner } from './scanner.ts';
import { hasSpans, readSpans } from './spans.ts';

const BUSY_TIMEOUT_MS = 15_000;

function bound({ type, value }: BoundValue): string | number | bigint | null {
  if (type === 'text') return value;
  if (value === '') return null;
  return type === 'date' ? value : /^[+-]?\d{1,18}$/.test(value) ? BigInt(value) : Number(value);
}

const isReadable = ({ kind, name }: SchemaRow): boolean =>
  ['table', 'view', 'virtual'].includes(kind) && !isBookkeeping(name);

class SqliteSource implements Source {
  readonly dialect = 'sqlite';
  readonly runsSql = true;
  private readonly closing = new AbortController();
  private scanner?: Scanner;
  private readonly values: ReturnType<typeof bound>[] = [];

  constructor(
    private readonly db: Database,
    readonly fingerprint: string,
    signal: AbortSignal,
  ) {
    // Parameters reach a user's SQL through a function, so that every statement around it can use them.
    db.function('dp_parameter', { deterministic: true, directOnly: true }, (at: number) => this.values[at]);
    signal.addEventListener('abort', () => this.closing.abort(cancelled()), { signal: this.closing.signal });
  }

  list(): Promise<Listing> {
    return guarded(this.db.name, () => {
      const rows = new Catalog(this.db).rows.filter(isReadable);
      const others = rows
        .filter(({ kind }) => kind !== 'table')
        .map(({ kind, name }) => ({ kind: kind === 'view' ? 'Views' : 'Virtual tables', name }));
      return {
        tables: rows.map((row) => ({
          name: row.name,
          kind: row.kind === 'table' ? 'table' : 'view',
          estimatedRows: this.count(row),
        })),
        complete: true,
        notes: notCarried(others),
      };
    });
  }

  snapshot(request: SnapshotRequest): Promise<Snapshot> {
    const { db } = this;
    return guarded(db.name, async () => {
      const scanner = (this.scanner = new Scanner(db, this.fingerprint, this.closing.signal));
      db.exec('BEGIN');
      const catalog = new Catalog(db);
      const userSql = (sql: string, what: 'query' | 'filter'): string =>
        filled(
          template(sql, syntax, what, request.values),
          (value) => `dp_parameter(${this.values.push(bound(value)) - 1})`,
        );

      const relations = request.tables.map((ref): Relation => {
        const row = ref.schema === undefined && catalog.find(ref.name);
        if (!row || !isReadable(row)) throw missingTable(ref);
        const table: Table = { ...catalog.describe(row), estimatedRows: this.count(row) };
        const [from, filter] = [dialect.table(row), ref.filter && userSql(ref.filter, 'filter')];
        // A view may give other rows each time that it is read.
        if (row.kind === 'view') return this.keep(table, `SELECT * FROM ${from}${filter ? ` WHERE (${filter})` : ''}`);
        if (filter) db.prepare(`SELECT 1 FROM ${from} WHERE (${filter})`);
        return { table, from, filter };
      });
      for (const { name, sql } of request.queries ?? []) {
        const select = userSql(sql, 'query');
        db.prepare(`SELECT * FROM (${select})`);
        const columns = db.prepare(select.replace(/^\(/, 'SELECT * FROM (')).columns();
        const table = resultTable(
          name,
          columns.map(({ name: column, type }): Column => ({
            name: column,
            native: type ?? '',
            type: { kind: 'text' },
            nullable: true,
          })),
        );
        relations.push(this.keep(table, `SELECT * FROM (${select})`));
      }
      await profile(db, relations, scanner);

      const relationOf = relationFinder(relations);
      return {
        tables: relations.map(({ table }) => table),
        notes: relations.flatMap(({ table }) => notCarried(catalog.omissions(table.name), table)),
        // One thread reads. A large table that has it to itself is done sooner, and is indexed while the rest are read.
        streams: relations.some(({ table }) => (table.estimatedRows ?? 0) > LARGE_ROWS) ? 1 : STREAMS,
        read: (read) => {
          const relation = relationOf(read.table);
          const { columns, rest } = readSql(dialect, relation, read);
          const isWhole = rest === `FROM ${relation.from}` && read.limit === undefined;
          return isWhole && hasSpans(db, relation)
            ? readSpans(db, columns, relation.from, this.closing.signal)
            : readRows(db, columns, rest + limitSql(read), this.closing.signal);
        },
      };
    });
  }

  close(): Promise<void> {
    this.closing.abort(cancelled());
    this.scanner?.close();
    this.db.close();
    return Promise.resolve();
  }

  /** An estimate that reads no rows. */
  private count({ kind, name, sql }: SchemaRow): number | undefined {
    if (kind !== 'table') return undefined;
    const table = `main.${doubleQuoted(name)}`;
    const scalar = (select: string): number => this.db.prepare<[], number>(select).pluck().get() ?? 0;
    const few = scalar(`SELECT count(*) FROM (SELECT 1 FROM ${table} LIMIT 10000)`);
    if (few < 10_000 || /without\s+rowid/i.test(sql ?? '')) return few;
    const span = scalar(`SELECT (SELECT max(_rowid_) FROM ${table}) - (SELECT min(_rowid_) FROM ${table}) + 1`);
    return span < 1e8 ? span : scalar(`SELECT count(*) FROM ${table}`);
  }

  /** Runs a SELECT once, into a temporary table whose untyped columns change no value. */
  private keep(table: Table, select: string): Relation {
    const from = `temp.${doubleQuoted(`_dataportal_${table.name}`)}`;
    this.db.exec(`CREATE TABLE ${from} (${table.columns.map(({ name }) => doubleQuoted(name)).join(', ')})`);
    const { changes } = this.db.prepare(`INSERT INTO ${from} ${select}`).run();
    return { table: { ...table, estimatedRows: changes }, from };
  }
}

export function openSource(path: string, signal: AbortSignal): Promise<Source> {
  return guarded(path, () => {
    const fingerprint = fileFingerprint(path);
    if (fingerprint === undefined) throw new DataPortalError('not-found', `There is no file ${path}.`);
    return new SqliteSource(openDatabase(path, { readonly: true, timeout: BUSY_TIMEOUT_MS }), fingerprint, signal);
  });
}
