import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Note } from '../../../../src-shared/report.ts';
import { type Table, type TableRef, tableLabel } from '../../../../src-shared/schema.ts';
import type { CommitRequest } from '../../../engine/destination.ts';
import { identity } from '../../../engine/names.ts';
import { canStayInPlace } from './change-keys.ts';
import { Ddl, type Key, keysOf, notCarriedNote, undoColumn } from './ddl.ts';
import { firstRowSql, nameSequence } from './dialect.ts';
import { duplicatesSql } from './keys.ts';
import type { SwapPlan } from './lifecycle/swap-plan.ts';
import { deletesRows } from './merging.ts';
import { columnNamed } from './reading.ts';
import type { StagedTable } from './staged-table.ts';
import {
  type LiveKey,
  type MovableSequence,
  type Preparation,
  type Renaming,
  type Reshaping,
  type SqlSession,
  type SqlVendor,
  type Step,
  type SchemaChange,
  countOf,
} from './vendor.ts';

/**
 * How staged rows get into place.
 * - `rename`: the staged table takes the name.
 * - `fill`: they are copied into a new table.
 * - `refill`: they take the place of the rows of a table that has the same columns, or can be given them.
 * - `rebuild`: they are copied into a new table, once the old one has gone.
 */
type Way = 'merge' | 'rename' | 'fill' | 'refill' | 'rebuild';

export interface Move {
  way: Way;
  staged: StagedTable;
  table: Table;
  /** The existing table, for a merge or a refill. */
  live?: Table;
  reshaping?: Reshaping;
}

/** Spells a swap's plan as statements of standard SQL. It only reads. */
export class SwapScript {
  /** The new tables, then the merges in their order. */
  moves: Move[] = [];
  /** Those that number the merged tables' columns. */
  sequences: MovableSequence[] = [];
  readonly before: Preparation[] = [];
  /** Foreign keys that are suspended meanwhile, and must still hold afterwards. */
  readonly suspended: LiveKey[] = [];
  /** The tables at both ends of the foreign keys that are taken away. */
  readonly unkeyed: TableRef[] = [];
  dropped: SchemaChange['dropped'] = [];
  /** Lets go of the dropped tables, and gives their names to their successors. */
  readonly exchange: string[] = [];
  readonly after: Step[] = [];
  readonly notes: Note[] = [];
  private readonly ddl: Ddl;
  private readonly byName = new Map<string, Move>();

  constructor(
    readonly vendor: SqlVendor,
    readonly session: SqlSession,
    readonly plan: SwapPlan<StagedTable>,
  ) {
    this.ddl = new Ddl(vendor);
  }

  async make({ dropViews, keep: kept = [] }: Pick<CommitRequest, 'dropViews' | 'keep'>): Promise<this> {
    const { vendor, session, ddl, plan } = this;
    const isAffecting = plan.old.length + plan.merged.length > 0;
    const planned = plan.planKeys(isAffecting ? await vendor.catalog.foreignKeys(session) : []);
    const keys = vendor.compiler.hasFixedForeignKeys ? { ...planned, leaving: [], moved: [], suspended: [] } : planned;
    await this.chooseWays([...plan.created, ...keys.merges]);
    this.dropped = [
      ...plan.dropped.map((table) => ({ table })),
      ...this.taking('rename', 'rebuild').flatMap(({ table: successor, staged: { ref: staging } }) => {
        const table = plan.live(successor);
        return table ? [{ table, successor, staging }] : [];
      }),
    ];
    for (const key of keys.moved) this.checkFit(key, this.moveOf(key.parent) as Move);
    this.suspended.push(...keys.moved);
    for (const key of keys.suspended) if (!(await this.canKeep(key, keys.merges, kept))) this.suspended.push(key);
    for (const key of [...keys.leaving, ...this.suspended]) {
      this.unkeyed.push(key.table, key.parent);
      this.before.push({ sql: [ddl.dropConstraint(key.table, key.name)], undo: [ddl.foreignKey(key.table, key)] });
    }
    const loaded = this.taking('merge').flatMap(({ live }) => live ?? []);
    this.sequences = (loaded.length > 0 && (await vendor.catalog.sequences?.(session, loaded))) || [];

    const refilled = this.taking('refill').map(({ table }) => table);
    const searched = this.moves.flatMap(({ table, staged: { request } }) =>
      request.merge?.remove || request.merge?.key ? table : [],
    );
    await vendor.swap.checkVisible?.(session, [...refilled, ...searched]);
    // The keys that are known have been taken away by then. The action of any other would reach into its table.
    const deletedFrom = this.moves.flatMap(({ table, staged: { request } }) =>
      deletesRows(request.merge) ? table : [],
    );
    this.before.push(...((await vendor.swap.probeHiddenKeys?.(session, deletedFrom)) ?? []));
    const reshaped = this.moves.flatMap(({ table, staged: { ref }, reshaping }) =>
      reshaping?.leaving.length ? [{ table, successor: table, staging: ref }] : [],
    );
    const changesSchema = this.dropped.length + refilled.length > 0;
    const dependents = changesSchema
      ? await vendor.swap.dependents(session, { dropped: [...this.dropped, ...reshaped], refilled, dropViews })
      : { after: [] };
    this.before.push(...(dependents.before ?? []));
    this.notes.push(...(dependents.notes ?? []));
    const dropping = this.dropped.filter(({ successor }) => !successor || !this.replacesInTurn);
    this.exchange.push(...(dependents.release ?? []), ...dropping.map(({ table }) => ddl.drop(table)));

    const rebuilt = this.taking('rebuild');
    if (rebuilt.length > 0) this.after.push({ sql: rebuilt.map((move) => this.copySql(move)) });
    for (const move of this.moves) await this.place(move);
    const made = this.taking('rename', 'fill', 'refill', 'rebuild');
    this.after.push(
      ...made.flatMap(({ way, table, live }) => ddl.defaults(table, way === 'refill' ? live : undefined)),
      ...made.flatMap(({ table }) => [...ddl.counters(table), ...ddl.comments(table)]),
      ...made.flatMap(({ table, staged: { holdsConstraints } }) => (holdsConstraints ? [] : ddl.checks(table))),
      ...made.flatMap(({ table, staged: { linked } }) =>
        table.foreignKeys.filter((key) => !linked.has(key)).map((key) => ddl.foreignKey(table, key)),
      ),
      ...this.taking('rename').flatMap(({ table }) => this.blockingIndexes(table).map((key) => ddl.key(table, key))),
      ...this.suspended.map((key) => ddl.foreignKey(key.table, key)),
      ...dependents.after,
    );
    return this;
  }

  /** Putting a key back reads both its tables, which a few changed rows should not cost. */
  private async canKeep(key: LiveKey, order: StagedTable[], kept: TableRef[]): Promise<boolean> {
    const { vendor, session } = this;
    const { child, parent } = this.plan.loadsOf(key);
    // Someone may add a row to a table of theirs between this look and the deletion.
    const isOurs = child !== undefined || kept.some((table) => this.id(table) === this.id(key.table));
    if (vendor.swap.probeHiddenKeys || !(isOurs || ['NO ACTION', 'RESTRICT'].includes(key.onDelete))) return false;
    const isEarly = Boolean(child && parent && order.indexOf(child) <= order.indexOf(parent));
    return canStayInPlace(vendor.dialect, key, { child, parent, isEarly }, (sql) => countOf(session, sql));
  }

  taking(...ways: Way[]): Move[] {
    return this.moves.filter(({ way }) => ways.includes(way));
  }

  moveOf(table: TableRef): Move | undefined {
    return this.byName.get(this.id(table));
  }

  /** Where a table's future rows are when the swap is about to be decided, as a name in SQL. */
  future(table: TableRef): string {
    const move = this.moveOf(table);
    return move?.way === 'rename' || move?.way === 'rebuild' ? move.staged.sql : this.vendor.dialect.table(table);
  }

  copySql({ table, staged, reshaping }: Move): string {
    const { dialect } = this.vendor;
    const list = nameSequence(dialect, staged.request.columns);
    const targets = staged.request.columns.map((name) => reshaping?.interim.get(name) ?? name);
    return `INSERT INTO ${dialect.table(table)} (${nameSequence(dialect, targets)}) SELECT ${list} FROM ${staged.sql}`;
  }

  /** Where each statement commits, a table goes just before its successor comes, so that one at most is missing. */
  private get replacesInTurn(): boolean {
    const { renaming, ddl } = this.vendor.swap;
    return renaming !== undefined && (renaming.replaceSql !== undefined || ddl === 'commits');
  }

  private blockingIndexes({ indexes }: Table): Key[] {
    return this.vendor.compiler.indexesBlockChanges ? indexes.filter(({ constraint }) => !constraint) : [];
  }

  private id(table: TableRef): string {
    return identity(table, this.vendor.capabilities.names);
  }

  private async chooseWays(staged: StagedTable[]): Promise<void> {
    const { vendor } = this;
    const wanted = staged.flatMap(({ request, ref }) => {
      const live = this.plan.live(request.table);
      if (!live || request.merge || !vendor.swap.renaming) return live ?? [];
      // The catalog spells the types and defaults of both alike.
      return vendor.swap.renaming.refills ? [live, ref] : [];
    });
    const described = new Map(
      (await vendor.catalog.describe(this.session, wanted)).map((table) => [this.id(table), table]),
    );
    for (const each of staged) {
      const { table, merge } = each.request;
      const [live, { columns } = table] = [table, each.ref].map((ref) => described.get(this.id(ref)));
      const isAlike = live && this.ddl.create(live, live.columns) === this.ddl.create(table, columns);
      const making = vendor.swap.renaming ? 'rename' : live ? 'rebuild' : 'fill';
      const reshaping = live && !merge && !isAlike ? await vendor.swap.reshape?.(this.session, live, table) : undefined;
      const way = merge ? 'merge' : isAlike || reshaping ? 'refill' : making;
      this.byName.set(this.id(table), { way, staged: each, table, live, reshaping });
    }
    this.moves = [...this.byName.values()];
  }

  private checkFit(key: LiveKey, { way, table, staged }: Move): void {
    const keys = way === 'rename' ? staged.built.map((each) => each.key) : keysOf(table);
    const fits = ({ constraint, columns }: Key): boolean =>
      Boolean(constraint) && columns.map(({ name }) => name).join('\0') === key.parentColumns.join('\0');
    if (keys.some(fits)) return;
    const message = `The foreign key "${key.name}" of "${tableLabel(key.table)}" refers to columns that are no key of the new "${tableLabel(table)}", so nothing was changed. Drop that key first.`;
    throw new DataPortalError('constraint', message, { tables: [tableLabel(table)] });
  }

  private async place(move: Move): Promise<void> {
    const { vendor, ddl } = this;
    const { way, table, live } = move;
    if (way === 'merge') return this.restructure(move);
    if (way === 'refill' && live) return this.rekey(move, live);
    if (vendor.swap.renaming) return this.rename(move, vendor.swap.renaming);
    const create = ddl.create(table, table.columns);
    const unless = `SELECT count(*) FROM ${vendor.dialect.table(table)}`;
    const undo = [{ sql: [ddl.drop(table)], unless, refused: notCarriedNote('The removal', table) }];
    if (way === 'fill') this.before.push({ sql: [create], undo });
    else this.exchange.push(create);
    this.after.push(...keysOf(table).map((key) => ddl.key(table, key)));
  }

  private rename({ table, staged }: Move, renaming: Renaming): void {
    const named = (name: string, sql: string[] = []): number =>
      this.after.push({ sql, refused: notCarriedNote(`The name of key or index "${name}"`, table) });
    const replacing = this.dropped.some(({ successor }) => successor === table);
    const replace = replacing ? renaming.replaceSql?.(staged.ref, table.name) : undefined;
    if (replacing && !replace && this.replacesInTurn) this.exchange.push(this.ddl.drop(table));
    this.exchange.push(replace ?? renaming.tableSql(staged.ref, table.name));
    for (const { key, interim } of staged.built) {
      if (key.constraint && staged.holdsConstraints) {
        named(key.name, renaming.constraintSql?.(table, interim, key.name, true));
        continue;
      }
      if (interim !== key.name && renaming.indexSql)
        named(key.name, [renaming.indexSql({ schema: table.schema, name: interim }, key.name, table)]);
      // The constraint takes over the unique index that is there.
      if (key.constraint) this.after.push({ ...this.ddl.key(table, key), otherwise: undefined });
    }
    for (const { name, interim } of staged.constraints)
      named(name, renaming.constraintSql?.(table, interim, name, false));
  }

  private restructure({ table, staged, live }: Move): void {
    const { vendor } = this;
    const { add = [], alter = [] } = staged.request.merge ?? {};
    const name = vendor.dialect.table(table);
    const indexes = live && alter.length > 0 ? this.blockingIndexes(live) : [];
    const rebuilding = (key: Key): Step[] => [this.ddl.key(table, key)];
    this.before.push(...indexes.map((key) => ({ sql: [this.ddl.dropKey(table, key)], undo: rebuilding(key) })));
    const { compiler } = vendor;
    for (const column of add) {
      const sql = compiler.addColumnSql?.(name, column) ?? `ALTER TABLE ${name} ADD ${compiler.columnSql(column)}`;
      this.before.push({ sql: [sql], undo: [undoColumn(vendor, table, column.name)] });
    }
    for (const column of alter)
      this.before.push({ sql: compiler.alterSql(name, column, columnNamed(live ?? table, column.name)), undo: [] });
    this.before.push(...indexes.map((key) => ({ sql: [this.ddl.keySql(table, key)], undo: [] })));
    for (const column of live?.columns ?? []) {
      const admit = staged.request.columns.includes(column.name) && compiler.admitSql?.(name, column);
      if (!admit) continue;
      const close = { sql: [admit.close], refused: notCarriedNote(`GENERATED ALWAYS on "${column.name}"`, table) };
      this.before.push({ sql: [admit.open], undo: [close] });
      this.after.push(close);
    }
  }

  /** A refilled table keeps the keys that the new one would have, as long as the new rows meet them. */
  private async rekey({ table, staged, reshaping }: Move, live: Table): Promise<void> {
    const { ddl } = this;
    const wanted = new Map(keysOf(table).map((key) => [ddl.keySql(table, key), key]));
    for (const key of keysOf(live)) {
      const sql = ddl.keySql(table, key);
      // An index on an expression names no columns.
      const isUndermined = reshaping?.leaving.some(
        (name) => key.columns.length === 0 || key.columns.some((column) => column.name === name),
      );
      if (wanted.has(sql) && !isUndermined && !(await this.mayBreak(key, staged))) wanted.delete(sql);
      else this.before.push({ sql: [ddl.dropKey(live, key)], undo: [{ ...ddl.key(live, key), otherwise: undefined }] });
    }
    const drops = live.checks.map(({ name = '' }) => ddl.dropConstraint(live, name));
    if (drops.length > 0) this.before.push({ sql: drops, undo: ddl.checks(live) });
    this.before.push(...(reshaping?.before ?? []));
    this.exchange.push(...(reshaping?.exchange ?? []));
    this.after.push(...(reshaping?.after ?? []), ...[...wanted.values()].map((key) => ddl.key(table, key)));
  }

  /** Text that is distinct in the source may not be here, e.g. if it differs only in trailing spaces. */
  private async mayBreak({ unique, columns }: Key, { request, sql }: StagedTable): Promise<boolean> {
    const { dialect } = this.vendor;
    const names = columns.map(({ name }) => name);
    const isLoose = (name: string): boolean => ['text', 'binary'].includes(columnNamed(request.table, name).type.kind);
    if (!unique || !names.some(isLoose) || !names.every((name) => request.columns.includes(name))) return false;
    return (await this.session.rows(firstRowSql(dialect, duplicatesSql(dialect, sql, names)))).length > 0;
  }
}
