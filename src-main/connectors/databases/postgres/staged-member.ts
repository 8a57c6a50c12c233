/** One of the server's tables in staging: a table of the run, or one of its partitions. */
import {
  type Column,
  type ForeignKey,
  type Partition,
  type Table,
  type TableRef,
  tableRef,
} from '../../../../src-shared/schema.ts';
import { type Dialect, doubleQuoted } from '../../kit/sql/dialect.ts';
import { foreignKeySql } from '../../kit/sql/keys.ts';
import { checked, countedColumns, counterSql, createTableSql } from './ddl.ts';
import { namesIn } from './qualified-names.ts';

/** Where staging lies. */
export interface Place {
  dialect: Dialect;
  /** A schema that the destination lacks has an interim name, until the swap begins. */
  schemaOf(schema?: string): string | undefined;
}

/** A default that names an object is set in the swap, once every name stands for what it will afterwards. */
export function hasLateDefault({ defaultSql, generatedSql }: Column, { layout }: Table): boolean {
  const namesObject = defaultSql !== undefined && (namesIn(defaultSql).length > 0 || defaultSql.includes("'::reg"));
  // A table would otherwise keep its parent's defaults.
  return generatedSql === undefined && (namesObject || layout?.inherits !== undefined);
}

export class StagedMember<Some extends Table = Table> {
  /** The indexes that were built in staging, by their names there and their final ones. */
  readonly indexes: [string, string][] = [];
  readonly sequences: { name: string; column: Column }[];
  /** The keys, indexes and checks that are left for the swap to build, by `KeyJob.what`. */
  readonly waiting = new Set<string>();
  /** The names of the foreign keys that staging has dealt with. */
  readonly linked = new Set<string>();

  constructor(
    readonly table: Some,
    readonly name: string,
    private readonly place: Place,
  ) {
    this.sequences = countedColumns(table).map((column, at) => ({ name: `${name}_s${at}`, column }));
  }

  get ref(): TableRef {
    return tableRef({ schema: this.place.schemaOf(this.table.schema), name: this.name });
  }

  get sql(): string {
    return this.place.dialect.table(this.ref);
  }

  get isPartitioned(): boolean {
    return this.table.layout?.partitionKeySql !== undefined;
  }

  /** Makes the table without keys. `spell` gives it the types that are there at the time. */
  createSql(spell: (table: Table) => Table, creation: Parameters<typeof createTableSql>[3]): string[] {
    const columns = this.table.columns.map((column) =>
      hasLateDefault(column, this.table) ? { ...column, default: undefined, defaultSql: undefined } : column,
    );
    return createTableSql(this.place.dialect, spell({ ...this.table, columns }), this.ref, creation);
  }

  countersSql(): string[] {
    return this.sequences.flatMap(({ name, column }) =>
      counterSql(this.place.dialect, this.ref, column, { ...this.ref, name }),
    );
  }

  attachSql(partition: StagedMember<Partition>): string {
    return `ALTER TABLE ${this.sql} ATTACH PARTITION ${partition.sql} ${checked(partition.table.boundSql)}`;
  }

  /**
   * Adds a foreign key without checking it, which locks both tables but briefly, and then checks it. Before version 18
   * a partitioned table can only do both at once. `own` and `parent` are the two tables' names in SQL.
   */
  foreignKeySql(key: ForeignKey, own: string, parent: string): { add: string; check?: string } {
    const add = `ALTER TABLE ${own} ADD ${foreignKeySql(this.place.dialect, key, parent)}`;
    if (this.isPartitioned && !key.unvalidated) return { add };
    const check =
      key.unenforced || key.unvalidated
        ? undefined
        : `ALTER TABLE ${own} VALIDATE CONSTRAINT ${doubleQuoted(key.name)}`;
    return { add: `${add} NOT VALID`, check };
  }
}
