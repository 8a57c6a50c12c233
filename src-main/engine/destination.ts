import type { Note, RowChanges } from '../../src-shared/report.ts';
import type { Column, LogicalType, Table, TableRef } from '../../src-shared/schema.ts';
import type { Ledger } from './ledger.ts';
import type { Borrower } from './lending.ts';
import type { DestinationObjects, ObjectChanges } from './objects/contract.ts';
import type { KeptStaging } from './resume/contract.ts';
import type { Batch, ChangeDetector, Condition } from './source.ts';
import type { ChangeSetFacts } from './sync/change-set.ts';
import type { EditWatcher } from './sync/edits.ts';
import type { SqlWriter, Translation } from './translation/contract.ts';
import type { Converter } from './values/convert.ts';

export interface NameRules {
  /** The longest name, in `unit`s. */
  length: number;
  unit: 'bytes' | 'characters';
  /** The schema of tables that name none. Absent where the vendor has no schemas. */
  defaultSchema?: string;
  /** The other schemas in which the login finds a table by its bare name, in order. */
  searchPath?: string[];
  /** The vendor's usual default schema. A copy that was made there stays there when the login gets another default. */
  usualSchema?: string;
  /** Whether two names that differ only in letter case are two names. */
  caseSensitiveTables: boolean;
  caseSensitiveColumns: boolean;
  /** `schema`: an index shares one name space with the schema's tables and other indexes. */
  indexScope: 'table' | 'schema';
  foreignKeyScope: 'table' | 'schema';
  /** Rewrites a name that the vendor forbids. */
  mend?(name: string): string;
  /** Names of columns that mean something to the vendor, so that another vendor's columns cannot have them. */
  reservedColumns?: string[];
  /** The name that a table gets whatever it was to be called, such as that of the one file that is written. */
  tableName?(name: string): string;
}

/** What the vendor's types hold beyond, or short of, their logical meaning. The loader must refuse the rest. */
export interface ValueRules {
  nulInText: boolean;
  /** NaN and the infinities. */
  nonFiniteNumbers: boolean;
  /** Of those, its decimals hold none. */
  finiteDecimals?: boolean;
  /** Infinite dates, and years before 1 or after 9999. */
  farDates: boolean;
  /** It stores empty text and bytes as NULL, which the engine then does itself, and counts. */
  emptyIsNull?: boolean;
  /** The conversion into one of the vendor's types that has no logical equivalent, from a column that it suits. */
  converterOf?(to: Column, from: Column): Converter | undefined;
  /** A further test of converted values, for a column that takes less than its logical type says. */
  limitOf?(to: Column, from: Column): Converter | undefined;
}

/** One of the vendor's types, chosen for a logical one. */
export interface TypeChoice {
  native: string;
  /** What the loader takes for such a column. Values are converted first if this does not hold them as they are. */
  type: LogicalType;
  /** What users should know of it, such as "in UTC". It ends a sentence. */
  remark?: string;
  /** It is a last resort. The engine measures the values, and asks again for the narrowest type that holds those. */
  measure?: boolean;
}

/** What the engine knows of planned columns. */
export interface ColumnFacts {
  /** The user or the source's vendor chose its type, and it must stay. */
  isFixed(column: Column): boolean;
  /** The characters, or bytes, of its longest value, if it is in a key and `measuresKeys` is set. For a measured decimal, its digits. */
  longest(column: Column): number | undefined;
}

/** Changes names in the SQL of a table that comes from this same vendor. */
interface Respelling {
  /** `renamed` has each column's new name by its old one. */
  columns(table: Table, renamed: Map<string, string>): Table;
  /** `schemaOf` says where each type, sequence or routine is now. */
  schemas?(table: Table, schemaOf: (object: Required<TableRef>) => string): Table;
}

/** What a destination can hold. The engine plans with it, before anything is written. */
export interface Capabilities {
  names: NameRules;
  values: ValueRules;
  /** The most digits that an exact number can have. */
  decimalDigits: number;
  /** The most fractional digits of a second, where they are fewer than six. */
  secondDigits?: number;
  /** Keys are limited in length, so long text and binary columns in them are measured. */
  measuresKeys?: boolean;
  /** Whether an existing column is one that only a run can have made, such as a key that the server insists on. */
  isOwnColumn?(column: Column): boolean;
  /** Without it, SQL that uses a column which a name style has changed is not carried. */
  respelling?: Respelling;
  /** The types that a plan suggests for JSON, where `typeFor` gives a plainer one, for shapes and for IP addresses. */
  suggestedTypes?: { json?: string; shape?: string; address?: string };
  /** The narrowest of the vendor's types that holds every value of a logical type. */
  typeFor(type: LogicalType): TypeChoice;
  /** The meaning of one of the vendor's types, or undefined if it has no logical equivalent. */
  logicalType(native: string): LogicalType | undefined;
  /** For a vendor that takes any word for a type: whether this is one of the usual ones. */
  isUsualType?(native: string): boolean;
  /** Adapts new tables in place to the vendor's limits on keys, rows and counters, and says what it changed. */
  fit(tables: Table[], facts: ColumnFacts): Note[];
}

/** The destination as it stands. */
export interface Inventory {
  tables: TableRef[];
  /** Names that are taken by something other than a table, such as a view. */
  others: TableRef[];
  /** Names of indexes and foreign keys, where those must be unique in their schema. */
  keyNames: { table: TableRef; name: string }[];
  ledger: Ledger;
  /** The entries of other schemas' ledgers that may concern the run, which it does not write. */
  otherLedgers?: Ledger;
}

/** Rows on their way into a table, which readers do not see yet. */
export interface Staged {
  /** The rows that the destination says it took. */
  readonly rows: number;
  /** For a lent table: the room that it takes. */
  readonly bytes?: number;
  /** For a merge: what it does to the existing table. It is known by the time that the commit is asked for. */
  readonly changes?: RowChanges;
  /** Loads a further chunk of rows. Several calls may run at once, and all come before `buildKeys`. */
  append?(batches: AsyncIterable<Batch>): Promise<void>;
  /** Builds the primary key, indexes, checks and counter. What the rows or the vendor refuse is left out and noted. */
  buildKeys(): Promise<Note[]>;
  /** The rows as they were stored, spelt for the request's types. */
  read(columns: string[]): AsyncIterable<Batch>;
}

/** How staged rows enter an existing table. */
export interface Merge {
  /** Rows to delete first: those that meet all conditions, so an empty list deletes every row. */
  remove?: Condition[];
  /** Staged rows update the rows that have the same values in these columns, and the others are inserted. */
  key?: string[];
  /** `remove` spares the rows whose key is staged, so that columns which are not loaded keep their values. */
  keepsMatched?: boolean;
  /** The staged rows are changes to the rows of their `key`: see `sync/change-set.ts`. There is no `remove` then. */
  changeSet?: ChangeSetFacts;
  /**
   * The change set stands for replacing every row, and spares those that would come back the same. It has no upserts:
   * a row that differs is deleted and inserted. Foreign keys and counters are treated as if all rows were.
   */
  sparesSame?: boolean;
  /** The source's counters. Those of the existing table move at least as far. */
  counters?: { column: string; next: string }[];
  /** Columns to add to the existing table, and columns whose type or nullability changes. */
  add: Column[];
  alter: Column[];
}

export type PartKind =
  | 'primary-key'
  | 'index'
  | 'check'
  | 'foreign-key'
  | 'not-null'
  | 'default'
  | 'counter'
  | 'comment'
  | 'options'
  | 'partition'
  | 'parent';

/** A part of a table's structure, by its own name or its column's. */
export interface Addition {
  kind: PartKind;
  name: string;
  /** The old rows did not have to meet it either. */
  unvalidated?: boolean;
}

/** For a destination whose `describe` gives all that a new table needs in order to have the parts of an existing one. */
export interface AdditionRules {
  /** A table's `optionsSql` is absent unless the source or a user gave it some. */
  keepsOptions?: boolean;
  /** `describe` lists none, since the swap carries those of existing tables by itself. */
  omitsForeignKeys?: boolean;
  /** Another name that a part may get in the swap, while the old table still has its own. */
  aliasOf?(part: Addition): string | undefined;
  /** The parts of an existing table that came by themselves, such as the index of a foreign key. */
  impliedParts?(table: Table): Addition[];
  /** For tables whose parts the ledger does not list: those that the catalog proves a run to have made. */
  originalParts?(tables: TableRef[]): Promise<(table: TableRef) => Addition[]>;
}

export interface StageRequest {
  /** In the destination's names and types. For a merge, it has only the loaded columns, and `needs` only to restructure. */
  table: Table;
  /** The batches' columns, in order. */
  columns: string[];
  /** Columns with an `encoding` whose values come as their stored bytes, spelt as binary, and are read back so. */
  asBytes?: string[];
  /** The types that those columns have in the source. Absent between two ends of one vendor. */
  sourceTypes?: LogicalType[];
  /** The columns by which this run and later ones upsert, also while the table is new. */
  key?: string[];
  /** The batches are in the vendor's own format. */
  isNative?: boolean;
  /** There are no batches. The rows are those of this table in the borrowed file. */
  lent?: TableRef;
  /** The plan found no table of this name. One that appears during the run is someone else's, and stops the commit. */
  isNew?: boolean;
  /** The parts of `table` that users added to the one it replaces. The run stops rather than leave one out. */
  additions?: Addition[];
  /** The storage and partitions that the replaced table got from the source. Users have set any others that it has. */
  formerStorage?: string;
  /** Present for a table whose staged rows may be kept for a later attempt, which has the same. */
  planDigest?: string;
  /** Absent when the table is created, or replaced whole. */
  merge?: Merge;
}

/** Rows of an existing table: those that meet all conditions. Values are spelt for the types of `table`. */
export interface RowSelection {
  table: Table;
  conditions?: Condition[];
}

export interface DestinationChangeDetector extends ChangeDetector {
  /** Each stands for a staged table as it will be once it is live. */
  marks(tables: TableRef[]): Promise<string[]>;
}

/** Thrown by `stage` where the server refuses a table as it was planned. The engine reports it and stages again. */
export class Downgrade extends Error {
  constructor(
    /** Computed columns that become plain ones, and get the source's values. */
    readonly plainColumns: string[] = [],
    readonly notes: Note[] = [],
  ) {
    super('The table must be staged another way.');
  }
}

/** The capability of a destination that takes a table's rows in any order. */
export interface Chunks {
  /** Whether to load the rest of a table by `Staged.append`, over several connections, where one moves at this rate. */
  areWorthIt(request: StageRequest, bytesPerSecond: number): boolean;
}

/** What a plan does to the destination's tables. */
export interface Changes {
  created: TableRef[];
  /** A table that is not the transfer's own is replaced because the user allowed it. */
  replaced: { table: TableRef; isOwn: boolean; formerStorage?: string }[];
  /** Tables that stay, and get rows. */
  loaded: TableRef[];
  dropped: TableRef[];
  objects?: ObjectChanges;
}

export interface CommitRequest {
  /** Tables of the run that stay as they are, because the change detector vouches for them. */
  keep?: TableRef[];
  drop: TableRef[];
  /** Views that cannot outlive the dropped tables go with them. Otherwise they stop the commit. */
  dropViews: boolean;
  /** The source's `properties`, for a copy of a whole database of the same vendor. */
  properties?: Record<string, number>;
  objects?: ObjectChanges;
  ledger: Ledger;
  lockTimeoutMs: number;
  /** Triggers may change the rows that are loaded into existing tables. Otherwise the commit must prevent that. */
  fireTriggers?: boolean;
  /** The commit fails unless existing tables hold the loaded rows as they were staged. */
  verify?: boolean;
}

/** A run calls `begin`, stages each table, and commits. Closing before the commit leaves everything as it was. */
export interface Destination {
  readonly dialect: string;
  /** As a source's. Undefined while the database does not exist. */
  readonly fingerprint: string | undefined;
  readonly capabilities: Capabilities;
  /** How many tables can be staged at once. */
  readonly streams: number;
  /** True if checking a foreign key costs the destination a query. The engine then checks it while reading. */
  readonly seeksOrphans?: boolean;
  /** It can stage what `Snapshot.readNative` of its own dialect gives. */
  readonly takesNative?: boolean;
  readonly borrower?: Borrower;
  /** It merges change sets. Elsewhere `sync` writes whole tables. */
  readonly takesChangeSets?: boolean;
  /** New tables go live a moment after merged rows do, if a commit has both. */
  readonly swapsAfterMerges?: boolean;
  /** Absent where nobody can write to the destination during a run, or where it cannot tell. */
  readonly editWatcher?: EditWatcher;
  readonly chunks?: Chunks;
  readonly keptStaging?: KeptStaging;
  readonly changeDetector?: DestinationChangeDetector;
  readonly translation?: Translation<SqlWriter>;
  readonly objects?: DestinationObjects;
  /** Absent where users cannot add to a table's structure. */
  readonly additions?: AdditionRules;
  /** The server and its version, for people. */
  readonly product: string;
  /** `toSchema` is the owner's. Where each schema has a ledger, it chooses the one that is read, and that a commit writes. */
  inventory(toSchema?: string): Promise<Inventory>;
  /** Existing tables, in the order asked for. A column's `type` says what it can hold. */
  describe(tables: TableRef[]): Promise<Table[]>;
  isEmpty(table: TableRef): Promise<boolean>;
  /** Fails as `locked` if a table stays locked against readers for so long. */
  countRows(selections: RowSelection[], lockTimeoutMs: number): Promise<number[]>;
  /** `asBytes` is as in a `StageRequest`. */
  readRows(selection: RowSelection, columns: string[], asBytes?: string[]): AsyncIterable<Batch>;
  /** Whether an existing table can be read and given a `Merge` that `sparesSame`, with nobody missing the spared rows. */
  canSpareRows?(table: TableRef): Promise<boolean>;
  /** Asks the server about a type that a user has named. False only if it is sure that a column cannot have it. */
  hasType?(native: string): Promise<boolean>;
  /** Fails if the commit could not make these changes, or would lose something by them. A dry run asks too. */
  vet?(changes: Changes): Promise<Note[]>;
  /**
   * Creates the database if it is missing, takes the lock that keeps runs apart, and clears what a dead run left
   * and did not keep.
   * Resolves to false if another run holds the lock; the engine then calls it again. Where a run cannot be told from
   * any other writer, it waits as long as a commit would instead.
   */
  begin(lockTimeoutMs: number): Promise<boolean>;
  /** Offers a table of about so many rows. Those that it takes may be staged, one at a time, beside its `streams`. */
  takeAside?(request: StageRequest, rows: number): boolean;
  /** Announces every table of the run, before the first is staged. */
  prepare(tables: StageRequest[]): Promise<void>;
  /**
   * Staging a table again discards its earlier rows. A value that does not load exactly is a `value` error.
   * Where rows load into their primary key, a duplicate is a `constraint` error.
   */
  stage(request: StageRequest, batches: AsyncIterable<Batch>): Promise<Staged>;
  /**
   * Builds a staged table's foreign keys, once it and their parents have their keys. `met` names those that its rows
   * are known to meet.
   */
  link?(table: TableRef, met: string[]): Promise<Note[]>;
  /** Makes all staged tables, the drops and the ledger live in one step, which the signal no longer stops. */
  commit(request: CommitRequest): Promise<Note[]>;
  /** Fails where `commit` would, but stops short of making anything live. Only `close` may follow. */
  rehearse?(request: CommitRequest): Promise<void>;
  /** Never throws. */
  close(): Promise<void>;
}
