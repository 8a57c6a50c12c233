/** Decides what a swap does to each table and foreign key. It is pure: no vendor, no session, no SQL. */
import type { TableRef } from '../../../../../src-shared/schema.ts';
import type { NameRules } from '../../../../engine/destination.ts';
import { LEDGER_TABLE } from '../../../../engine/ledger.ts';
import { identity } from '../../../../engine/names.ts';
import { parentsFirst, stillReferred } from '../keys.ts';
import { deletesRows } from '../merging.ts';
import { refuseNewcomers } from '../staging.ts';
import type { StagedTable } from './contracts.ts';

type Planned = Pick<StagedTable, 'request'>;

/** A foreign key that the destination has. `table` is its child. */
interface KeyEnds {
  name: string;
  table: TableRef;
  parent: TableRef;
}

/** What becomes of the existing foreign keys. One that the swap cannot affect is in no list. */
export interface KeyPlan<Table, Key> {
  /** The merges in their order: parents before their children, as far as cycles allow. */
  merges: Table[];
  /** Their child is replaced or dropped, and they go with it. */
  leaving: Key[];
  /** Their parent is replaced. They must refer to the new one, and hold there. */
  moved: Key[];
  /** They would fire their actions on deleted rows, or be checked too early. They must be off, and hold afterwards. */
  suspended: Key[];
  /** Rows change at one end, in an order in which the server can go on enforcing them. */
  enforced: Key[];
}

export class SwapPlan<Table extends Planned> {
  /** Staged tables that go live whole, whether or not they replace one. */
  readonly created: Table[];
  /** Staged rows that enter an existing table. */
  readonly merged: Table[];
  readonly replaced: { live: TableRef; staged: Table }[];
  readonly dropped: TableRef[];
  /** The replaced tables, then the dropped ones. */
  readonly old: TableRef[];
  readonly hasLedger: boolean;
  private readonly present: Map<string, TableRef>;
  private readonly byName: Map<string, Table>;
  private readonly oldNames: Set<string>;

  /** `existing` is what has a table's name now. A table that has come or gone since the run's plan stops the swap. */
  constructor(
    staged: Table[],
    existing: TableRef[],
    drop: TableRef[],
    private readonly names: Pick<NameRules, 'caseSensitiveTables'>,
    ledger: TableRef = { name: LEDGER_TABLE },
  ) {
    this.present = new Map(existing.map((table) => [this.id(table), table]));
    this.byName = new Map(staged.map((each) => [this.id(each.request.table), each]));
    this.created = staged.filter(({ request }) => !request.merge);
    this.merged = staged.filter(({ request }) => request.merge);
    refuseNewcomers(
      staged.map(({ request }) => request),
      (table) => this.live(table) !== undefined,
    );
    this.replaced = this.created.flatMap((each) => {
      const live = this.live(each.request.table);
      return live ? { live, staged: each } : [];
    });
    this.dropped = drop.flatMap((table) => this.live(table) ?? []);
    this.old = [...this.replaced.map(({ live }) => live), ...this.dropped];
    this.oldNames = new Set(this.old.map((table) => this.id(table)));
    this.hasLedger = this.live(ledger) !== undefined;
  }

  /** The existing table of this name, as the destination spells it. */
  live(table: TableRef): TableRef | undefined {
    return this.present.get(this.id(table));
  }

  stagedFor(table: TableRef): Table | undefined {
    return this.byName.get(this.id(table));
  }

  /** The staged table that will have this name after the swap, if one will. */
  successorOf(table: TableRef): Table | undefined {
    const staged = this.stagedFor(table);
    return staged?.request.merge ? undefined : staged;
  }

  /** The staged rows of a foreign key's two tables. */
  loadsOf({ table, parent }: KeyEnds): { child?: Table; parent?: Table } {
    return { child: this.stagedFor(table), parent: this.stagedFor(parent) };
  }

  isOld(table: TableRef): boolean {
    return this.oldNames.has(this.id(table));
  }

  /**
   * Fails if a table that stays refers to one that is dropped. `mergesAtOnce` says that all merges by key run as one
   * statement, at whose end the server checks the keys. Otherwise it may check them row by row.
   */
  planKeys<Key extends KeyEnds>(keys: Key[], mergesAtOnce: boolean = false): KeyPlan<Table, Key> {
    const mergeOf = (table: TableRef): Table | undefined =>
      this.successorOf(table) ? undefined : this.stagedFor(table);
    const parents = new Map<Table | undefined, Table[]>(this.merged.map((each) => [each, []]));
    for (const key of keys) {
      const parent = mergeOf(key.parent);
      if (parent) parents.get(mergeOf(key.table))?.push(parent);
    }
    const merges = parentsFirst(this.merged, (each) => parents.get(each) ?? []);
    const plan: KeyPlan<Table, Key> = { merges, leaving: [], moved: [], suspended: [], enforced: [] };

    for (const key of keys) {
      const [child, parent] = [mergeOf(key.table), mergeOf(key.parent)];
      const merge = parent?.request.merge;
      const order = child && parent ? merges.indexOf(child) - merges.indexOf(parent) : 1;
      const isInTheWay = mergesAtOnce
        ? merge?.remove !== undefined || merge?.sparesSame || (order < 0 && !merge?.key)
        : deletesRows(merge) || order <= 0;
      if (this.isOld(key.table)) plan.leaving.push(key);
      else if (this.successorOf(key.parent)) plan.moved.push(key);
      else if (this.isOld(key.parent)) throw stillReferred(key.name, key.table, key.parent);
      else if (isInTheWay) plan.suspended.push(key);
      else if (child || merge?.key || merge?.alter.length) plan.enforced.push(key);
    }
    return plan;
  }

  private id(table: TableRef): string {
    return identity(table, this.names);
  }
}
