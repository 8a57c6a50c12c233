import type { Database } from 'better-sqlite3';
import type { Note } from '../../../../src-shared/report.ts';
import type { ForeignKey, Table, TableRef, Column } from '../../../../src-shared/schema.ts';
import { LEDGER_TABLE, type Ledger } from '../../../engine/ledger.ts';
import { refuseLostAdditions } from '../../../engine/lost-additions.ts';
import { withoutRefused } from '../../../engine/objects/refused.ts';
import { hasClock } from '../../../engine/values/types.ts';
import { rowsAtRisk } from '../../kit/sql/change-keys.ts';
import { doubleQuoted } from '../../kit/sql/dialect.ts';
import { orphansError, orphansSql, unvalidated } from '../../kit/sql/keys.ts';
import type { SwapContext, SwapSteps } from '../../kit/sql/lifecycle/executors.ts';
import type { SwapPlan } from '../../kit/sql/lifecycle/swap-plan.ts';
import { mergeError } from '../../kit/sql/merging.ts';
import type { LiveTrigger } from '../../kit/sql/triggers.ts';
import { brokenViews } from '../../kit/sql/views.ts';
import { Catalog, isNamedAsTable } from './catalog.ts';
import { refusalOf, resultCode, scalar, translate } from './connection.ts';
import { copyRows } from './copy-rows.ts';
import { columnSql, createIndex, createNamedTable, positionCounter } from './ddl.ts';
import { dialect } from './dialect.ts';
import { mergeRows } from './merge.ts';
import { ObjectSwap } from './objects/swap.ts';
import { writeProperties } from './properties.ts';
import type { StagedTable } from './staged.ts';
import { adoptSpellings } from './time-keys.ts';
import { listTriggers } from './triggers.ts';

/** The attached temporary database. */
export const STAGING = 'staging';

type LiveKey = ForeignKey & { table: TableRef };

const fold = (name: string): string => name.toLowerCase();

/** All of a commit but its BEGIN and COMMIT. Foreign keys are off, so no action fires, and they are checked here. */
export class Swap implements SwapSteps<StagedTable> {
  readonly plan: SwapPlan<StagedTable>;
  readonly merges: StagedTable[];
  readonly notes: Note[] = [];
  ledger?: Ledger;
  private readonly catalog: Catalog;
  private readonly objects?: ObjectSwap;
  private readonly workingViews: string[];
  /** The foreign keys that outlive the run, of which it changes either end, with the orphans that each had. */
  private readonly watched: { key: LiveKey; rows: string; before: number }[];

  /** Tables that were staged `isInPlace` are in the file already, which had no others. */
  constructor(
    private readonly db: Database,
    private readonly context: SwapContext<StagedTable>,
    private readonly isInPlace: boolean,
  ) {
    const { objects } = context.request;
    const views = isInPlace ? [] : new Catalog(db).rows.filter(({ kind }) => kind === 'view');
    this.workingViews = views.flatMap(({ name }) => (this.works(name) ? name : []));
    this.objects = objects && new ObjectSwap(db, objects);
    this.objects?.setAside();
    const catalog = (this.catalog = new Catalog(db));
    const rows = isInPlace ? [] : catalog.rows;
    const plan = (this.plan = context.plan(rows.filter(isNamedAsTable).map(({ name }) => ({ name }))));
    const keys = rows
      .filter(({ kind, name }) => kind === 'table' && !plan.isOld({ name }))
      .flatMap(({ name }) => catalog.foreignKeys(name).map((key) => ({ ...key, table: { name } })));
    const { merges, moved, suspended, enforced } = plan.planKeys(keys);
    this.merges = merges;
    this.watched = [...moved, ...suspended, ...enforced].map((key) => {
      const rows = this.rowsAtRisk(key);
      return { key, rows, before: this.orphans(rows, key) };
    });
  }

  /** New tables come first, since the triggers that merges fire may write to them. */
  beforeMerges(): void {
    const { db, plan } = this;
    if (this.isInPlace) return;
    for (const each of this.context.staged) this.matchTimes(each);
    const analyzed = this.analyzedTables();
    // An index may move from one table to another, so all old ones go first.
    for (const table of plan.old) db.exec(`DROP TABLE ${dialect.table(table)}`);
    for (const { table, sql } of plan.created) this.install(table, sql);
    for (const { table } of plan.created)
      if (analyzed.has(fold(table.name))) db.exec(`ANALYZE ${dialect.table(table)}`);
    db.pragma('ignore_check_constraints = OFF');
    for (const each of this.merges) this.restructure(each);
  }

  triggers(tables: TableRef[]): LiveTrigger[] {
    const copied = new Set(this.context.request.objects?.copied.flatMap(({ table, name }) => (table ? name : [])));
    return tables.flatMap((table) => listTriggers(this.catalog, table, copied));
  }

  merge(): void {
    for (const staged of this.merges) mergeRows(this.db, staged);
  }

  afterMerges(): void {
    const { db, notes } = this;
    const [{ created }, { properties }] = [this.plan, this.context.request];
    for (const { key, rows, before } of this.watched)
      if (this.orphans(rows, key) > before) throw orphansError(key.name, key.table, key.parent);
    for (const { table } of created) positionCounter(db, table);
    const unmet = created.flatMap(({ table, metKeys }) =>
      table.foreignKeys.flatMap((key) =>
        !metKeys.includes(key.name) && this.orphans(dialect.table(table), key) > 0
          ? [unvalidated(`Foreign key "${key.name}"`, table)]
          : [],
      ),
    );
    for (const each of created) refuseLostAdditions(each.request, unmet);
    if (properties) notes.push(...writeProperties(db, properties, this.hasOtherTables()));
    notes.push(...unmet, ...this.makeObjects());
    const dropped = new Set(this.context.request.objects?.dropped.map(({ name }) => name));
    notes.push(...brokenViews(this.workingViews.filter((name) => !dropped.has(name) && !this.works(name))));
  }

  private makeObjects(): Note[] {
    const { objects, plan } = this;
    if (!objects) return [];
    const namesOf = (staged: StagedTable[]): Set<string> => new Set(staged.map(({ table }) => fold(table.name)));
    objects.make({ replaced: namesOf(plan.created), merged: namesOf(plan.merged) });
    const { ledger, notes } = withoutRefused(this.context.request, objects.refused);
    this.ledger = ledger;
    return notes;
  }

  private hasOtherTables(): boolean {
    const isOwn = (name: string): boolean =>
      name === LEDGER_TABLE || this.plan.isOld({ name }) || this.plan.stagedFor({ name }) !== undefined;
    return this.catalog.rows.some(({ kind, name }) => kind === 'table' && !isOwn(name));
  }

  /** Spells staged times as the rows do that they update or refer to. */
  private matchTimes(staged: StagedTable): void {
    const { table, merge, sourceTypes } = staged.request;
    if (!sourceTypes?.some(hasClock)) return;
    const keys = (merge ? this.catalog.foreignKeys(table.name) : table.foreignKeys).filter(({ parent }) => {
      const load = this.plan.stagedFor(parent)?.request;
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
    return refusalOf(() => this.db.prepare(`SELECT * FROM ${dialect.table({ name: view })}`)) === undefined;
  }

  /** A key compares by its parent's collation, so rows that refer by another spelling are not found from staging. */
  private rowsAtRisk(key: LiveKey): string {
    const loads = this.plan.loadsOf(key);
    const isLoose = loads.parent?.table.columns.some(
      ({ name, collationSql }) => collationSql && key.parentColumns.includes(name),
    );
    return isLoose ? dialect.table(key.table) : rowsAtRisk(dialect, key, loads);
  }

  /** A key whose parent lacks its columns, or does not exist, is as broken as can be. */
  private orphans(rows: string, key: ForeignKey): number {
    try {
      return scalar<number>(this.db, orphansSql(dialect, key, rows, dialect.table(key.parent))) ?? 0;
    } catch (error) {
      if (resultCode(error) === 'ERROR') return Infinity;
      throw error;
    }
  }

  private install(table: Table, from: string): void {
    const { db } = this;
    const live = dialect.table(table);
    for (const index of createNamedTable(db, 'main', table)) createIndex(db, 'main', table, index);
    copyRows(db, table, live, from);
    for (const { kind, sql } of this.catalog.partsOf(fold(table.name))) if (kind === 'trigger' && sql) db.exec(sql);
  }

  /** SQLite cannot alter a column, so the table is made anew. */
  private rebuild(name: string, altered: Column[]): void {
    const { db } = this;
    const table = this.catalog.table(name);
    const [live, copy] = [dialect.table(table), `${STAGING}.${doubleQuoted(LEDGER_TABLE)}`];
    const list = table.columns
      .map((column) => `${doubleQuoted(column.name)} AS ${doubleQuoted(column.name)}`)
      .join(', ');
    db.exec(`CREATE TABLE ${copy} AS SELECT ${list} FROM ${live}; DROP TABLE ${live}`);
    table.columns = table.columns.map((column) => altered.find((each) => each.name === column.name) ?? column);
    this.install(table, copy);
    positionCounter(db, table);
    db.exec(`DROP TABLE ${copy}`);
  }

  private restructure({ request }: StagedTable): void {
    const { db } = this;
    try {
      if (request.merge?.alter.length) this.rebuild(request.table.name, request.merge.alter);
      for (const column of request.merge?.add ?? [])
        db.prepare(`ALTER TABLE ${dialect.table(request.table)} ADD ${columnSql(column)}`).run();
    } catch (error) {
      throw mergeError(translate(error, db.name), request);
    }
  }
}
