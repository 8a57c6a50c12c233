import { type TableRef, tableKey } from '../../../src-shared/schema.ts';
import { type ColumnPlan, type TablePlan, loadedColumns } from '../plan/types.ts';
import type { Batch } from '../source.ts';

const PAGE_VALUES = 32_768;
/** 8 MB, which holds 67 million consecutive numbers. */
const MOST_PAGES = 2048;
const [TAB, NEWLINE, MINUS, ZERO, BACKSLASH] = [9, 10, 45, 48, 92];

/** A column's integers as a bitmap. It gives up on numbers that are too large or too scattered. */
class IntegerSet {
  private pages? = new Map<number, Uint32Array>();
  private number = NaN;
  private page: Uint32Array = new Uint32Array(0);

  add(value: number): void {
    const number = Math.floor(value / PAGE_VALUES);
    if (number !== this.number) {
      if (!this.pages) return;
      const known = this.pages.get(number);
      this.page = known ?? new Uint32Array(PAGE_VALUES / 32);
      this.number = number;
      if (!known) this.pages.set(number, this.page);
      if (this.pages.size > MOST_PAGES || Math.abs(value) >= 1e15) this.pages = undefined;
    }
    const bit = value - number * PAGE_VALUES;
    (this.page[bit >> 5] as number) |= 1 << (bit & 31);
  }

  isWithin({ pages: theirs }: IntegerSet): boolean {
    if (!this.pages || !theirs) return false;
    return [...this.pages].every(([number, page]) => {
      const other = theirs.get(number);
      return other && page.every((bits, at) => (bits & ~(other[at] as number)) === 0);
    });
  }
}

function collect({ data }: Batch, sets: (IntegerSet | undefined)[]): void {
  for (let at = 0; at < data.length; at++) {
    for (let column = 0; column < sets.length; column++) {
      if (column > 0) at++;
      const set = data[at] === BACKSLASH ? undefined : sets[column];
      const sign = data[at] === MINUS ? (at++, -1) : 1;
      let value = 0;
      for (
        let byte = data[at] as number;
        byte !== TAB && byte !== NEWLINE && at < data.length;
        byte = data[++at] as number
      ) {
        if (set) value = value * 10 + byte - ZERO;
      }
      set?.add(sign * value);
    }
    if (data[at] !== NEWLINE) at = data.indexOf(NEWLINE, at);
    if (at < 0) return;
  }
}

function idOf(table: TableRef, { to }: ColumnPlan): string {
  return `${tableKey(table)}\0${to.name}`;
}

/** Proves foreign keys between integer columns from the rows as they pass, which spares the destination a join. */
export class References {
  private readonly sets = new Map<string, IntegerSet>();
  private keys: { table: string; name: string; child: IntegerSet; parent: IntegerSet }[] = [];

  constructor(plans: TablePlan[]) {
    const created = new Map(plans.filter(({ merge }) => !merge).map((plan) => [tableKey(plan.target), plan]));
    const integers = (plan: TablePlan | undefined, names: string[]): ColumnPlan | undefined =>
      loadedColumns(plan ?? { columns: [] }).find(
        ({ from, to, onMisfit }) =>
          names.length === 1 &&
          to.name === names[0] &&
          onMisfit === 'fail' &&
          from.type.kind === 'integer' &&
          to.type.kind === 'integer',
      );
    for (const plan of created.values()) {
      for (const { name, columns, parent, parentColumns } of plan.target.foreignKeys) {
        const [from, to] = [integers(plan, columns), integers(created.get(tableKey(parent)), parentColumns)];
        if (!from || !to) continue;
        const ends = { child: this.setOf(idOf(plan.target, from)), parent: this.setOf(idOf(parent, to)) };
        this.keys.push({ table: tableKey(plan.target), name, ...ends });
      }
    }
  }

  /** Must see every batch of the table, in the canonical encoding. */
  watch(plan: TablePlan): ((batch: Batch) => void) | undefined {
    const sets = loadedColumns(plan).map((column) => this.sets.get(idOf(plan.target, column)));
    const needed = sets.slice(0, sets.findLastIndex(Boolean) + 1);
    return needed.length > 0 ? (batch) => collect(batch, needed) : undefined;
  }

  /** For a table of which not every row passes. */
  forgo({ target }: TablePlan): void {
    this.keys = this.keys.filter(({ table }) => table !== tableKey(target));
  }

  /** The names of a table's keys that every row meets, once it and its parents are read. */
  met({ target }: TablePlan): string[] {
    return this.keys
      .filter(({ table, child, parent }) => table === tableKey(target) && child.isWithin(parent))
      .map(({ name }) => name);
  }

  private setOf(column: string): IntegerSet {
    const set = this.sets.get(column) ?? new IntegerSet();
    this.sets.set(column, set);
    return set;
  }
}
