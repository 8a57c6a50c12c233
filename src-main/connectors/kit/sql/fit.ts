/** Adapts new tables to the limits that Firebird, DB2, Access and their like have in common. */
import type { Note } from '../../../../src-shared/report.ts';
import {
  type Column,
  type ForeignKey,
  type LogicalType,
  type Table,
  tableKey,
  tableLabel,
} from '../../../../src-shared/schema.ts';
import { capitalised, columnOf } from '../../../../src-shared/wording.ts';
import type { ColumnFacts, TypeChoice } from '../../../engine/destination.ts';
import { groupBy } from './group.ts';
import { columnNamed } from './reading.ts';

export interface Limits {
  /** The vendor's name, for people. */
  label: string;
  typeFor(type: LogicalType): TypeChoice;
  keyBytes: number;
  rowBytes: number;
  /** The most characters of one column in a key, where that is less than the key's bytes allow. */
  longestKeyColumn?: number;
  /** The bytes that a column's type sets aside for each character. */
  characterBytes: number;
  /** The actions that foreign keys can have, besides NO ACTION. */
  onDelete: ForeignKey['onDelete'][];
  onUpdate: ForeignKey['onUpdate'][];
  /** Whether a column can keep its counter. */
  counts(column: Column, table: Table): boolean;
  /** A unique constraint, unlike a unique index, needs columns that are NOT NULL. */
  constraintsRefuseNull?: boolean;
  /** A unique index can leave out the rows with NULL, which the vendor's own fitting sees to. */
  partialIndexes?: boolean;
  /** A foreign key can be checked at the commit. */
  defers?: boolean;
}

/** No number or date takes more in a key, and no long value's pointer more in a row. */
const FIXED_BYTES = 20;
/** A long column in a key gets this length if its values allow, which keeps the rows and the sorts small. */
const USUAL_KEY_LENGTH = 255;

const sameNames = (a: string[], b: string[]): boolean => a.join('\0') === b.join('\0');

class Fitter {
  readonly notes: Note[] = [];

  constructor(
    private readonly table: Table,
    private readonly limits: Limits,
    private readonly facts: ColumnFacts,
  ) {}

  /** `referred` are the lists of columns that foreign keys refer to. */
  keys(referred: string[][]): void {
    const { table, limits } = this;
    const unique = table.indexes.filter((index) => index.unique && index.sql === undefined);
    for (const { columns } of [...(table.primaryKey ? [table.primaryKey] : []), ...table.foreignKeys])
      this.shorten(columns);
    for (const index of table.indexes) for (const part of index.columns) delete part.prefix;
    for (const index of unique) {
      const names = index.columns.map(({ name }) => name);
      const columns = names.map((name) => columnNamed(table, name));
      const takesNull = columns.some(({ nullable }) => nullable);
      this.shorten(names);
      index.constraint ||= referred.some((list) => sameNames(list, names));
      if (takesNull && limits.constraintsRefuseNull) index.constraint = false;
      if (!takesNull || limits.partialIndexes) continue;
      if (columns.length === 1 || columns.every((column) => this.facts.isFixed(column))) continue;
      Object.assign(index, { unique: false, constraint: false });
      this.lost(
        `Unique index "${index.name}" of "${tableLabel(table)}" arrives as a plain one: ${limits.label} would refuse two rows that agree but for NULLs, which the source allows.`,
      );
    }
  }

  /** The longest columns move out of the row until it fits. */
  row(): void {
    const { table, limits } = this;
    const keyed = [table.primaryKey, ...table.foreignKeys].flatMap((key) => key?.columns ?? []);
    keyed.push(...table.indexes.flatMap(({ columns }) => columns.map(({ name }) => name)));
    const size = (column: Column): number => (this.bytes(column) === Infinity ? FIXED_BYTES : this.bytes(column) + 5);
    let excess = table.columns.reduce((sum, column) => sum + size(column), -limits.rowBytes);
    for (const column of table.columns.toSorted((a, b) => size(b) - size(a))) {
      if (excess <= 0 || size(column) <= FIXED_BYTES + 5) return;
      if (this.facts.isFixed(column) || keyed.includes(column.name)) continue;
      excess -= size(column) - FIXED_BYTES;
      this.retype(column, undefined, `so that a row stays within the limit of ${limits.label}`);
    }
  }

  counters(): void {
    const { table, limits } = this;
    for (const column of table.columns) {
      if (!column.counter || limits.counts(column, table)) continue;
      delete column.counter;
      this.lost(
        `The counter of ${columnOf(tableLabel(table), column.name)} is not carried: ${limits.label} has no equivalent.`,
      );
    }
  }

  foreignKeys(): void {
    const { table, limits } = this;
    const isPassive = (action: string): boolean => action === 'NO ACTION' || action === 'RESTRICT';
    table.foreignKeys = table.foreignKeys.flatMap((key) => {
      const subject = `Foreign key "${key.name}" of "${tableLabel(table)}"`;
      const [onDelete = 'NO ACTION'] = limits.onDelete.filter((action) => action === key.onDelete);
      const [onUpdate = 'NO ACTION'] = limits.onUpdate.filter((action) => action === key.onUpdate);
      if (onDelete !== key.onDelete && !isPassive(key.onDelete)) {
        this.lost(`${subject} is not carried: ${limits.label} has no ON DELETE ${key.onDelete}.`);
        return [];
      }
      if (onUpdate !== key.onUpdate && !isPassive(key.onUpdate))
        this.lost(`${subject} arrives without its ON UPDATE ${key.onUpdate}, which ${limits.label} lacks.`);
      const deferrable = limits.defers ? key.deferrable : undefined;
      if (key.deferrable !== deferrable) this.lost(`${subject} is checked at once, not at the commit.`);
      return { ...key, onDelete, onUpdate, deferrable, matchFull: undefined };
    });
  }

  private bytes({ type }: Column): number {
    if (type.kind === 'json') return Infinity;
    if (type.kind !== 'text' && type.kind !== 'binary') return type.kind === 'uuid' ? 36 * 4 : FIXED_BYTES;
    return (type.length ?? Infinity) * (type.kind === 'text' ? this.limits.characterBytes : 1);
  }

  /** Gives a key's long columns a length. If their values are too long for it, the server refuses the key. */
  private shorten(names: string[]): void {
    const columns = names.map((name) => columnNamed(this.table, name));
    const isLong = (column: Column): boolean => this.bytes(column) > this.limits.keyBytes / columns.length;
    const room = columns.reduce((left, each) => left - (isLong(each) ? 0 : this.bytes(each)), this.limits.keyBytes);
    const long = columns.filter(isLong);
    for (const column of long.filter((each) => !this.facts.isFixed(each))) {
      const share = room / long.length / (column.type.kind === 'binary' ? 1 : this.limits.characterBytes);
      const most = Math.floor(Math.min(share, this.limits.longestKeyColumn ?? Infinity));
      const longest = this.facts.longest(column) ?? Infinity;
      const length = longest <= USUAL_KEY_LENGTH ? Math.min(USUAL_KEY_LENGTH, most) : most;
      if (longest <= length && this.bytes(column) > room / long.length)
        this.retype(column, length, 'since it is part of a key');
    }
  }

  private retype(column: Column, length: number | undefined, why: string): void {
    const { native, type } = this.limits.typeFor({ kind: column.type.kind === 'binary' ? 'binary' : 'text', length });
    Object.assign(column, { native, type });
    const subject = capitalised(columnOf(tableLabel(this.table), column.name));
    this.notes.push({ kind: 'type-changed', message: `${subject} arrives as ${native}, ${why}.` });
  }

  private lost(message: string): void {
    this.notes.push({ kind: 'not-carried', message });
  }
}

/** For each table, the lists of its columns that foreign keys refer to. */
export function referredColumns(tables: Table[]): (table: Table) => string[][] {
  const keysTo = groupBy(
    tables.flatMap(({ foreignKeys }) => foreignKeys),
    ({ parent }) => tableKey(parent),
  );
  return (table) => keysTo(tableKey(table)).map(({ parentColumns }) => parentColumns);
}

export function fitTables(tables: Table[], limits: Limits, facts: ColumnFacts): Note[] {
  const referredOf = referredColumns(tables);
  return tables.flatMap((table) => {
    const fitter = new Fitter(table, limits, facts);
    fitter.foreignKeys();
    fitter.keys(referredOf(table));
    fitter.row();
    fitter.counters();
    return fitter.notes;
  });
}

/** For vendors that index each foreign key themselves, under its name: leaves out the indexes that would be doubles. */
export function leaveIndexesToForeignKeys(tables: Table[]): void {
  for (const table of tables) {
    table.indexes = table.indexes.filter(({ unique, columns }) => {
      const names = columns.map(({ name, descending }) => (descending ? '' : name));
      return unique || !table.foreignKeys.some((key) => sameNames(key.columns, names));
    });
  }
  const taken = new Set(tables.flatMap(({ indexes }) => indexes.map(({ name }) => name.toLowerCase())));
  for (const key of tables.flatMap(({ foreignKeys }) => foreignKeys))
    if (taken.has(key.name.toLowerCase())) key.name += '_fk';
}
