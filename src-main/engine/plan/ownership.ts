import { type Table, type TableRef, tableLabel, tableRef } from '../../../src-shared/schema.ts';
import type { Inventory, NameRules } from '../destination.ts';
import type { Ledger, LedgerEntry, PartRecord, Proof, Structure, Watermark } from '../ledger.ts';
import { identity } from '../names.ts';
import type { Owner } from '../objects/records.ts';
import type { TablePlan } from './types.ts';

/** What a run has to record of a table. */
export interface Written {
  plan: TablePlan;
  /** The one that an incremental load has reached. */
  watermark?: Watermark;
  proof?: Proof;
}

/** Reads the destination's ledger on behalf of one owner. */
export class Ownership {
  private readonly existing: Map<string, TableRef>;
  private readonly entries = new Map<string, LedgerEntry[]>();
  private readonly otherLedgers: Ledger;

  constructor(
    inventory: Inventory,
    readonly owner: Owner,
    private readonly rules: NameRules,
    /** The tables that the run only adds rows to, or updates. */
    private readonly continued: TableRef[] = [],
  ) {
    this.otherLedgers = inventory.otherLedgers ?? [];
    this.existing = new Map(inventory.tables.map((table) => [identity(table, rules), table]));
    for (const entry of inventory.ledger.filter(({ table }) => this.find(table))) {
      this.entries.set(identity(entry.table, rules), [...this.of(entry.table), entry]);
    }
  }

  /** An existing table, as the destination spells it. */
  find(table: TableRef): TableRef | undefined {
    return this.existing.get(identity(table, this.rules));
  }

  entry(table: TableRef): LedgerEntry | undefined {
    return this.of(table).find((entry) => this.isOwn(entry));
  }

  /** What this owner may overwrite of an existing table. */
  claimOn(table: Table): LedgerEntry['claim'] {
    const [only, ...others] = this.of(table);
    // A run that writes to the table's own schema has the last word on it, and this ledger has not heard of that run.
    const isTakenOver = this.elsewhere(table).some((entry) => entry.toSchema === table.schema && !this.isOwn(entry));
    if (!only || others.length > 0 || isTakenOver) return 'none';
    // A one-off run may refresh what a definition copied from the same source, which loses nothing.
    const isPlainCopy = this.owner.definition === undefined && only.source === this.owner.source && only.whole;
    // A table with neither all the recorded columns nor only such was made anew by someone else.
    const names = table.columns.map(({ name }) => name);
    const isRemade =
      names.some((name) => !only.columns.includes(name)) && only.columns.some((name) => !names.includes(name));
    return (this.isOwn(only) || this.isInherited(only) || isPlainCopy) && !isRemade ? only.claim : 'none';
  }

  /** The columns of an existing table that a run of this owner made or loaded. */
  writtenColumns(table: Table): string[] {
    const entry = this.claimOn(table) === 'none' ? this.entry(table) : this.of(table)[0];
    return entry?.columns ?? [];
  }

  /** The other definition that shares an existing table with a reader, if one does. */
  sharedBy(table: TableRef): string | undefined {
    return [...this.of(table), ...this.elsewhere(table)].find(
      ({ shared, definition }) => shared && definition !== this.owner.definition,
    )?.definition;
  }

  /** The parts that a run gave an existing table, if this owner may replace it and the ledger lists them. */
  writtenParts(table: Table): PartRecord | undefined {
    return this.claimOn(table) === 'table' ? this.of(table)[0]?.parts : undefined;
  }

  /** What an existing table was planned as, if this owner may replace it and the ledger says. */
  structureOf(table: Table): Structure | undefined {
    return this.claimOn(table) === 'table' ? this.of(table)[0]?.structure : undefined;
  }

  /** Where an earlier run put one of this source's tables. */
  copyOf(origin: TableRef): TableRef | undefined {
    const copies = this.all().filter(
      (entry) => entry.source === this.owner.source && this.isOfThisCopy(entry) && entry.origin === tableLabel(origin),
    );
    return (copies.find(({ table }) => table.name === origin.name) ?? copies[0])?.table;
  }

  /** Whether an entry belongs to the copy that this run writes, rather than to one in another schema. */
  isOfThisCopy({ toSchema }: Owner): boolean {
    return toSchema === this.owner.toSchema;
  }

  memory(): string | undefined {
    return this.all().find((entry) => this.sharesMemory(entry) && entry.memory !== undefined)?.memory;
  }

  /** What the same source remembers of these tables under another definition's name, as a feed that was stored anew. */
  inheritedMemory(): string | undefined {
    return this.continued.flatMap((table) => this.of(table)).findLast((entry) => this.isInherited(entry))?.memory;
  }

  /** The ledger after a run. Whoever overwrote a table is its only owner. */
  ledgerAfter(written: Written[], drops: TableRef[], run: { id: string; whole: boolean; memory?: string }): Ledger {
    const next = new Map(this.entries);
    for (const table of drops) next.delete(identity(table, this.rules));
    if (run.memory !== undefined) {
      for (const [key, entries] of next) {
        next.set(
          key,
          entries.map((entry) => (this.sharesMemory(entry) ? { ...entry, memory: undefined } : entry)),
        );
      }
    }
    written.forEach(({ plan, watermark, proof }, at) => {
      const claim = this.claimAfter(plan);
      const { target, existing, chosen, standing, merge, parts, structure } = plan;
      const mirrors = chosen.load.mode === 'sync' ? claim === 'table' : !merge && chosen.load.mode === 'snapshot';
      const keepsStructure = existing && merge?.add.length === 0 && merge.alter.length === 0;
      const earlier = this.entry(target);
      const isStillThere = (name: string): boolean => Boolean(existing?.columns.some((column) => column.name === name));
      const notLoaded = merge && existing ? this.writtenColumns(existing).filter(isStillThere) : [];
      const entry: LedgerEntry = {
        ...this.owner,
        table: tableRef(target),
        claim,
        origin: chosen.label,
        whole: mirrors && (run.whole || Boolean(earlier?.whole)),
        columns: [
          ...new Set([...target.columns.flatMap(({ name, implicit }) => (implicit ? [] : name)), ...notLoaded]),
        ],
        shared: chosen.shape.allowedColumns && true,
        sourceColumns: chosen.shape.allowedColumns && plan.source.columns.map(({ name }) => name),
        parts: merge && existing ? this.writtenParts(existing) : parts,
        structure: structure ?? (keepsStructure ? this.structureOf(existing) : undefined),
        watermark: watermark ?? standing,
        memory: at === 0 ? run.memory : undefined,
        proof,
        run: run.id,
      };
      const onlyAdded = merge && !merge.remove && !merge.key;
      const others = onlyAdded ? this.of(target).filter((each) => !this.isOwn(each)) : [];
      next.set(identity(target, this.rules), [...others, entry]);
    });
    return [...next.values()].flat();
  }

  /** Whether this owner may change what another wrote: its own work, or in a one-off run any from the same source. */
  actsFor(other: Owner): boolean {
    const isOneOff = this.owner.definition === undefined && other.source === this.owner.source;
    return (this.isOwn(other) || isOneOff) && this.isOfThisCopy(other);
  }

  /** Whether another owner has tables, and all of them are among these. */
  losesAllTables(other: Owner, overwritten: TableRef[]): boolean {
    const keys = new Set(overwritten.map((table) => identity(table, this.rules)));
    const theirs = this.all().filter((entry) =>
      (['source', 'definition', 'toSchema'] as const).every((field) => entry[field] === other[field]),
    );
    return theirs.length > 0 && theirs.every(({ table }) => keys.has(identity(table, this.rules)));
  }

  /** A definition takes over what one-off runs from its source wrote. It loses its tables with their source. */
  isOwn(entry: Owner): boolean {
    return entry.source === this.owner.source && (entry.definition === undefined || this.isSameDefinition(entry));
  }

  /** What the owner may overwrite in later runs. Adding rows to someone else's gives no right to those. */
  private claimAfter({ existing, merge, isUnowned }: TablePlan): LedgerEntry['claim'] {
    if (!existing || !merge || this.claimOn(existing) === 'table') return 'table';
    return isUnowned && !merge.remove && !merge.key ? 'none' : 'rows';
  }

  private all(): LedgerEntry[] {
    return [...this.entries.values()].flat();
  }

  private elsewhere(table: TableRef): LedgerEntry[] {
    const key = identity(table, this.rules);
    return this.otherLedgers.filter((entry) => identity(entry.table, this.rules) === key);
  }

  private of(table: TableRef): LedgerEntry[] {
    return this.entries.get(identity(table, this.rules)) ?? [];
  }

  /** A definition's memory outlives a change of address, so that a feed whose folder moves loads no file twice. */
  private sharesMemory(entry: LedgerEntry): boolean {
    const isSameOwner = this.isOwn(entry) || (entry.definition !== undefined && this.isSameDefinition(entry));
    return isSameOwner && this.isOfThisCopy(entry);
  }

  private isInherited({ source, memory, table }: LedgerEntry): boolean {
    const isContinued = (each: TableRef): boolean => identity(each, this.rules) === identity(table, this.rules);
    return source === this.owner.source && memory !== undefined && this.continued.some(isContinued);
  }

  private isSameDefinition({ definition, definitionId }: Owner): boolean {
    return definition === this.owner.definition && definitionId === this.owner.definitionId;
  }
}
