/** What a snapshot and a destination offer so that SQL can be translated between them, and the translation proved. */
import type { DatabaseObject } from '../../../src-shared/database-objects.ts';
import type { Column, Index, Table, TableRef } from '../../../src-shared/schema.ts';
import type { Batch, Condition } from '../source.ts';
import type { Expression, Origin, OutputColumn, Query } from './tree.ts';

/** An expression over a table's columns, as the source spells it and as a tree. */
export interface Parsed {
  sql: string;
  tree: Expression;
}

export interface ParsedIndex {
  /** `key` is equal for two rows just where the source takes the part's values for equal. */
  parts: (Parsed & { key: Expression; descending: boolean })[];
  where?: Parsed;
}

/** The tables and views that a view may use. */
export interface Relations {
  /** Refuses a name that the copy does not have. `isSame` tells whether two spellings are one name. */
  find(
    name: TableRef,
    isSame: (a: string, b: string) => boolean,
  ): { table: Table } | { view: TableRef; columns: OutputColumn[] };
}

/** Which rows of the source a proof reads. All SQL is the source's own. */
export type Probe =
  /** `views` has every view that it uses, directly or not, each after those that it uses. It is the last. */
  | { views: DatabaseObject[]; tables: TableRef[] }
  /** Some columns and then some expressions, of the rows that meet `where` or break `unless`. Without a table, one row. */
  | {
      table?: TableRef;
      conditions?: Condition[];
      columns: string[];
      values: string[];
      where?: string;
      unless?: string;
    };

export interface ProofRead {
  /** How to spell the values. Their names mean nothing. */
  columns: Column[];
  /** The time, as `Date.now` gives it, at which the read stops with an error. */
  deadline: number;
}

/** All but `read` throw `Untranslatable` for SQL whose meaning they do not know in full. */
export interface SqlReader {
  column(table: Table, name: string): Expression;
  check(check: Table['checks'][number], table: Table): Parsed;
  /** `stored` is the value as the column takes it. */
  default(column: Column, table: Table): Parsed & { stored: Expression };
  formula(column: Column, table: Table): { stored: Expression; isVirtual: boolean };
  index(index: Index, table: Table): ParsedIndex;
  view(view: DatabaseObject, relations: Relations): Query;
  /** Reads within the snapshot. `withClock` puts the statement's `now` before each row's values, as an instant. */
  read(probe: Probe, how: ProofRead & { withClock: boolean }): AsyncIterable<Batch>;
}

export interface CopiedView {
  target: TableRef;
  /** Of its columns in the copy. */
  names: string[];
  query: Query;
}

/** What the plan makes of the source's names and types. Each method refuses what the copy does not have. */
export interface Copies {
  table(table: TableRef): { source: Table; target: Table };
  /** `isRecoded`: a cast gives its values another meaning than their types suggest. */
  column(table: TableRef, name: string): { from: Column; to: Column; isRecoded: boolean };
  view(view: TableRef): CopiedView;
}

export interface WriteContext {
  copies: Copies;
  /** Takes a sentence's start for each way in which rows of the future may come out otherwise than in the source. */
  cautions: Set<string>;
}

/** All but `read` throw `Untranslatable` for what the vendor cannot say. `table` is the source's. */
export interface SqlWriter {
  check(condition: Expression, table: TableRef, context: WriteContext): string;
  default(value: Expression, column: Origin, context: WriteContext): string;
  /** The column becomes `nullable` where the vendor has no NOT NULL for a generated one. */
  formula(
    value: Expression,
    column: Origin & { isVirtual: boolean },
    context: WriteContext,
  ): Pick<Column, 'generatedSql' | 'nullable'>;
  /** `helpers` are hidden columns for the index to go over, where the vendor indexes nothing but columns. */
  index(
    index: ParsedIndex & Pick<Index, 'name' | 'unique'>,
    table: TableRef,
    context: WriteContext,
  ): Pick<Index, 'columns' | 'sql'> & { helpers?: Column[] };
  view(view: CopiedView, context: WriteContext): string;
  /** What sets some columns to the current time when their row changes. Absent where the vendor has a clause for it. */
  onUpdate?(table: Table, columns: Column[]): DatabaseObject[];
  /** Runs a query on the staged tables. `now` is the instant that stands in for the current time. */
  read(query: Query, context: WriteContext, how: ProofRead & { now?: string }): AsyncIterable<Batch>;
}

/** It loads the parser and asks the server for what it needs only when it is opened. */
export interface Translation<Side> {
  open(): Promise<Side>;
}
