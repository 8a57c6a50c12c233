import type { Database } from 'better-sqlite3';
import type { Note } from '../../../../src-shared/report.ts';
import type { ForeignKey, Table } from '../../../../src-shared/schema.ts';
import type { CommitRequest } from '../../../engine/destination.ts';
import { LEDGER_TABLE, encodeEntry } from '../../../engine/ledger.ts';
import { refuseLostAdditions } from '../../../engine/lost-additions.ts';
import { hasClock } from '../../../engine/values/types.ts';
import { doubleQuoted } from '../../kit/sql/dialect.ts';
import { orphansError, orphansSql, stillReferred, unvalidated } from '../../kit/sql/keys.ts';
import { mergeError } from '../../kit/sql/merging.ts';
import { type Transaction, guardLoads } from '../../kit/sql/triggers.ts';
import { brokenViews } from '../../kit/sql/views.ts';
import { Catalog, type SchemaRow } from './catalog.ts';
import { resultCode, translate } from './connection.ts';
import { columnSql, copiedColumns, createIndex, createTable, positionCounter } from './ddl.ts';
import { dialect } from './dialect.ts';
import { mergeRows } from './merge.ts';
import { writeProperties } from './properties.ts';
import { readRows } from './reader.ts';
import type { StagedTable } from './staged.ts';
import { adoptSpellings } from './time-keys.ts';
import { listTriggers } from './triggers.ts';

/** The attached temporary database. */
export const STAGING = 'staging';

const fold = (name: string): string => name.toLowerCase();

/** All of a commit but its BEGIN and COMMIT. Foreign keys are off, so no action fires, and they are checked here. */
export class Swap {
  private readonly catalog: Catalog;

  constructor(
    private readonly db: Database,
    private readonly staged: StagedTable[],
    private readonly request: CommitRequest,
  ) {
    this.catalog = new Catalog(db);
  }

  async perform(isInPlace: boolean, signal: AbortSignal): Promise<Note[]> {
    const { db, staged, request } = this;
    const created = staged.filter((each) => !each.request.merge);
    const views = this.catalog.rows.flatMap(({ kind, name }) => (kind === 'view' && this.works(name) ? name : []));
    const notes: Note[] = [];
    if (!isInPlace) {
      const watched = this.keysThatStay().map(({ child, key }) => ({ child, key, before: this.orphans(child, key) }));
      for (const each of staged) this.matchTimes(each);
      const analyzed = this.analyzedTables();
      for (const table of request.drop) db.exec(`DROP TABLE ${dialect.table(table)}`);
      // An index may move from one table to another, so all old ones go first.
      for (const { table } of created) db.exec(`DROP TABLE IF EXISTS ${dialect.table(table)}`);
      for (const { table, sql } of created) this.install(table, sql);
      for (const { table } of created) if (analyzed.has(fold(table.name))) db.exec(`ANALYZE ${dialect.table(table)}`);
      db.pragma('ignore_check_constraints = OFF');
      notes.push(...(await this.mergeAll(signal)));
      for (const { child, key, before } of watched) {
        if (this.orphans(child, key) > before) throw orphansError(key.name, { name: child }, key.parent);
      }
    }
    for (const { table } of created) positionCounter(db, table);

    const ledger = dialect.table({ name: LEDGER_TABLE });
    db.exec(
      `CREATE TABLE IF NOT EXISTS ${ledger} (id INTEGER PRIMARY KEY, entry TEXT NOT NULL); DELETE FROM ${ledger}`,
    );
    const insert = db.prepare(`INSERT INTO ${ledger} (entry) VALUES (?)`);
    for (const entry of request.ledger) insert.run(encodeEntry(entry));

    const unmet = created.flatMap(({ table, metKeys }) =>
      table.foreignKeys.flatMap((key) =>
        !metKeys.includes(key.name) && this.orphans(table.name, key) > 0
          ? [unvalidated(`Foreign key "${key.name}"`, table)]
          : [],
      ),
    );
    for (const each of created) refuseLostAdditions(each.request, unmet);
    const unset = request.properties ? writeProperties(db, request.properties, this.hasOtherTables()) : [];
    return [...notes, ...unset, ...unmet, ...brokenViews(views.filter((name) => !this.works(name)))];
  }

  private hasOtherTables(): boolean {
    const own = new Set([
      LEDGER_TABLE,
      ...[...this.staged.map(({ table }) => table), ...this.request.drop].map(({ name }) => fold(name)),
    ]);
    return this.catalog.rows.some(({ kind, name }) => kind === 'table' && !own.has(fold(name)));
  }

  /** Spells staged times as the rows do that they update or refer to. */
  private matchTimes(staged: StagedTable): void {
    const { table, merge, sourceTypes } = staged.request;
    if (!sourceTypes?.some(hasClock)) return;
    const keys = (merge ? this.catalog.foreignKeys(table.name) : table.foreignKeys).filter(({ parent }) => {
      const load = this.staged.find((each) => fold(each.table.name) === fold(parent.name))?.request;
      const keepsRows = !load || (load.merge && load.merge.remove?.length !== 0);
      return keepsRows && this.catalog.find(parent.name);
    });
    const own = merge?.key ? [{ columns: merge.key, parent: table, parentColumns: merge.key }] : [];
    adoptSpellings(this.db, staged, [...own, ...keys.filter(({ parentColumns }) => !parentColumns.includes(''))]);
  }

  /** The tables whose statistics someone has collected. Those go with a dropped table. */
  private analyzedTables(): Set<string> {
    const names = (sql: string): string[] => this.db.prepare<[], string>(sql).pluck().all();
    const hasStatistics = names("SELECT name FROM main.sqlite_schema WHERE name = 'sqlite_stat1'").length > 0;
    return new Set(hasStatistics ? names('SELECT tbl FROM main.sqlite_stat1').map(fold) : []);
  }

  private works(view: string): boolean {
    try {
      this.db.prepare(`SELECT * FROM ${dialect.table({ name: view })}`);
      return true;
    } catch (error) {
      if (resultCode(error) === 'ERROR') return false;
      throw error;
    }
  }

  /** The foreign keys that outlive the run, of which it changes either end. */
  private keysThatStay(): { child: string; key: ForeignKey }[] {
    const dropped = new Set(this.request.drop.map(({ name }) => fold(name)));
    const requests = new Map(this.staged.map(({ request }) => [fold(request.table.name), request]));
    const stays = ({ kind, name }: SchemaRow): boolean =>
      kind === 'table' &&
      !dropped.has(fold(name)) &&
      (requests.get(fold(name))?.merge !== undefined || !requests.has(fold(name)));
    return this.catalog.rows.filter(stays).flatMap(({ name: child }) =>
      this.catalog.foreignKeys(child).flatMap((key) => {
        if (dropped.has(fold(key.parent.name))) throw stillReferred(key.name, { name: child }, key.parent);
        return requests.has(fold(child)) || requests.has(fold(key.parent.name)) ? [{ child, key }] : [];
      }),
    );
  }

  /** A key whose parent lacks its columns, or does not exist, is as broken as can be. */
  private orphans(child: string, key: ForeignKey): number {
    try {
      return (
        this.db
          .prepare<[], number>(orphansSql(dialect, key, dialect.table({ name: child }), dialect.table(key.parent)))
          .pluck()
          .get() ?? 0
      );
    } catch (error) {
      if (resultCode(error) === 'ERROR') return Infinity;
      throw error;
    }
  }

  /** Between two tables of one shape, SQLite copies the rows and each index in order, without sorting. */
  private install(table: Table, from: string): void {
    const { db } = this;
    const live = dialect.table(table);
    createTable(db, table, live);
    for (const index of table.indexes) createIndex(db, 'main', table.name, index);
    const list = copiedColumns(table);
    db.exec(`INSERT INTO ${live} ${list ? `(${list})` : ''} SELECT ${list ?? '*'} FROM ${from}`);
    for (const { kind, sql } of this.catalog.partsOf(fold(table.name))) if (kind === 'trigger' && sql) db.exec(sql);
  }

  /** SQLite cannot alter a column, so the table is made anew. */
  private rebuild({
    request: {
      table: { name },
      merge,
    },
  }: StagedTable): void {
    const { db } = this;
    const table = this.catalog.describe(this.catalog.find(name) as SchemaRow);
    const [live, copy] = [dialect.table(table), `${STAGING}.${doubleQuoted(LEDGER_TABLE)}`];
    const list = table.columns
      .map((column) => `${doubleQuoted(column.name)} AS ${doubleQuoted(column.name)}`)
      .join(', ');
    db.exec(`CREATE TABLE ${copy} AS SELECT ${list} FROM ${live}; DROP TABLE ${live}`);
    table.columns = table.columns.map((column) => merge?.alter.find((each) => each.name === column.name) ?? column);
    this.install(table, copy);
    positionCounter(db, table);
    db.exec(`DROP TABLE ${copy}`);
  }

  private async mergeAll(signal: AbortSignal): Promise<Note[]> {
    const { db } = this;
    const merged = this.staged.filter(({ request }) => request.merge);
    for (const each of merged) this.restructure(each);
    const transaction: Transaction = {
      dialect,
      run: (statements) => statements.forEach((sql) => db.exec(sql)),
      read: (columns, rest) => readRows(db, columns, rest, signal),
    };
    const loads = merged.map(({ request, sql }) => ({ request, staging: sql, live: dialect.table(request.table) }));
    const triggers = loads.flatMap(({ request }) => listTriggers(this.catalog, request.table));
    const checkLoads = await guardLoads(transaction, loads, triggers, this.request);
    for (const each of merged) mergeRows(db, each);
    return checkLoads();
  }

  private restructure(staged: StagedTable): void {
    const { db } = this;
    const { request } = staged;
    try {
      if (request.merge?.alter.length) this.rebuild(staged);
      for (const column of request.merge?.add ?? [])
        db.prepare(`ALTER TABLE ${dialect.table(request.table)} ADD ${columnSql(column)}`).run();
    } catch (error) {
      throw mergeError(translate(error, db.name), request);
    }
  }
}
