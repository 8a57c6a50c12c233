import { z } from 'zod';
import type { Note } from '../../src-shared/report.ts';
import { type Table, type TableRef, type TableSummary, tableRefSchema } from '../../src-shared/schema.ts';
import type { Borrower, Loan } from './lending.ts';
import type { FeedInputs, FeedSource, Intake } from './feed.ts';
import type { ChangeLogs, LogStart } from './change-log.ts';
import type { ObjectScope, SourceObjects } from './objects/contract.ts';
import type { RowDigests } from './compare/digests.ts';
import type { SqlReader, Translation } from './translation/contract.ts';

/** Whole rows in the canonical encoding (see `rows/codec.ts`). About 256 KB, or one row where that is larger. */
export interface Batch {
  data: Buffer;
  rows: number;
}

/** A number of rows, and the sum of their hashes as a whole number. Two sets' summaries add up to that of their union. */
export const rowSummarySchema = z.object({ rows: z.int().nonnegative(), checksum: z.string().regex(/^-?\d{1,80}$/) });
export type RowSummary = z.infer<typeof rowSummarySchema>;

/** A comparison of a column with a constant, spelt as in a row. It is data, so a Portal accepts it from a client. */
const conditionSchema = z.object({
  column: z.string(),
  operator: z.enum(['=', '<>', '<', '<=', '>', '>=', 'IS NULL', 'IS NOT NULL']),
  value: z.string().optional(),
  /** Rows whose column is NULL pass too. */
  orNull: z.boolean().optional(),
});
export interface Condition extends z.infer<typeof conditionSchema> {
  /** With `=`, in place of `value`: any of these. Only SQL databases that are reached directly know it. */
  anyOf?: string[];
}

/** One of `count` parts of a table, which the source cuts as it likes. Together they have each row once. */
const sliceSchema = z
  .object({
    index: z.int().nonnegative(),
    count: z.int().positive().max(64),
    /** The index of the last slice, where several that follow one another are read as one. */
    last: z.int().optional(),
  })
  .refine(({ index, count, last = index }) => index <= last && last < count);
export type Slice = z.infer<typeof sliceSchema>;

/** Holds no SQL, and the source checks each name in it against its snapshot. */
export const readRequestSchema = z.object({
  table: tableRefSchema,
  columns: z.array(z.string()),
  /** Columns with an `encoding` to give as their stored bytes, spelt as binary. */
  asBytes: z.array(z.string()).optional(),
  /** All must hold. */
  conditions: z.array(conditionSchema).optional(),
  limit: z.int().nonnegative().optional(),
  /** Only for a table that is `sliceable`. */
  slice: sliceSchema.optional(),
});
export interface ReadRequest extends z.infer<typeof readRequestSchema> {
  conditions?: Condition[];
}

/** A parameter's value at run time. An empty number or date is NULL. */
export interface BoundValue {
  type: 'text' | 'number' | 'date';
  value: string;
}

export interface SnapshotRequest {
  /** `filter` is a SQL condition, for sources whose `runsSql` is true. */
  tables: (TableRef & { filter?: string })[];
  /** Each query's result becomes a table of that name, for sources whose `runsSql` is true. */
  queries?: { name: string; sql: string }[];
  /** Asks for objects other than tables too. */
  objects?: ObjectScope;
  /** The user lets a source on another's machine, such as a Portal, give objects. */
  withCode?: boolean;
  /** For filters and queries, by lower-case parameter name. */
  values?: Record<string, BoundValue>;
  /** It serves a preview or a plan, so the source changes nothing, and takes no locks to read side by side. */
  peek?: boolean;
  /** The destination's. A source of the same dialect may spell an instant with its own offset, which only they keep. */
  dialect?: string;
  /** What `FeedInputs.memory` gave in this owner's last successful run into the destination. */
  memory?: string;
  intake?: Intake;
  /** No more reads than this will run at once. */
  streams?: number;
  /** The user asked to forget the watermarks. */
  reset?: boolean;
  /** For a source with `changeLogs`: the snapshot must lie exactly at a position of the log, and say which. */
  atLogPosition?: boolean;
  /** Others read this source too, so one that tidies up after a run, such as by archiving files, does not. */
  shared?: boolean;
  /** For a source that `lends`: the tables are copied as they are, by a destination that can open the source's file. */
  borrower?: Borrower;
}

/** Tells on the server, and for certain, that a table holds the rows that it held. */
export interface ChangeDetector {
  /** `mark` is from the time when it had `rows` rows. False where it cannot be sure. */
  isUnchanged(table: TableRef, mark: string, rows: number): Promise<boolean>;
}

export interface SourceChangeDetector extends ChangeDetector {
  /** Stands for a table as the snapshot sees it. Undefined where nothing can be proved of it. */
  mark(table: TableRef): string | undefined;
}

/** One consistent view of some tables. It lasts until its source is closed. */
export interface Snapshot {
  /** The requested tables, then the queries. */
  readonly tables: Table[];
  /** What is not carried from these tables, and anything that limits the consistency. */
  readonly notes: Note[];
  /** How many reads can make progress at once. Further ones wait their turn. */
  readonly streams: number;
  /** Numbers that belong to the database as a whole, such as the version of its schema, by the vendor's names. */
  readonly properties?: Record<string, number>;
  /** The tables that can be read in slices. */
  readonly sliceable?: TableRef[];
  readonly changeDetector?: SourceChangeDetector;
  readonly translation?: Translation<SqlReader>;
  /** Offered by a source on another machine, where reading rows costs more than digesting them. */
  readonly digests?: RowDigests;
  readonly objects?: SourceObjects;
  readonly inputs?: FeedInputs<ReadRequest>;
  readonly logStart?: LogStart;
  readonly loan?: Loan;
  /** Ends only after the last row: a stream cut short throws. A table can be read again, and left early. */
  read(request: ReadRequest): AsyncIterable<Batch>;
  /** The same rows in the vendor's own format, for columns of the very same types. Undefined if it has none for them. */
  readNative?(request: ReadRequest): AsyncIterable<Batch> | undefined;
  /** Has the server summarize the requested values. Only summaries from one source can be compared. */
  summarize?(request: ReadRequest): Promise<RowSummary>;
  /** Asked after the reads, where no snapshot backs them. It throws unless they were all of one moment. */
  confirm?(): Promise<void>;
  /** Called after the last read. It lets go of locks, which the commit may need if both ends share a server. */
  release?(): Promise<void>;
}

export interface Listing {
  tables: TableSummary[];
  /** The name of the schema that tables without one are in, where the vendor has schemas. */
  defaultSchema?: string;
  /** The source is no database but e.g. a file, so a copy of it never removes other tables. */
  partial?: boolean;
  /** No table can be hidden from the login, so one that is not listed is gone. */
  complete?: boolean;
  /** What a copy of the whole source leaves out, such as routines. */
  notes: Note[];
}

export interface Source {
  /** The id of the connector whose SQL the tables' `native` and `…Sql` fields speak. */
  readonly dialect: string;
  /** Equal for two connections to one database, however each was addressed. It reveals nothing about it. */
  readonly fingerprint: string;
  readonly runsSql: boolean;
  /** It is a file on this machine, and knows a request's `borrower`. */
  readonly lends?: boolean;
  readonly feed?: FeedSource;
  readonly changeLogs?: ChangeLogs;
  list(): Promise<Listing>;
  /** Tests the connection and answers with a sentence, where `list` contacts nothing. */
  test?(): Promise<string>;
  /** At most once for each source. */
  snapshot(request: SnapshotRequest): Promise<Snapshot>;
  /** Hands over lines for the run's log: those so far, and each later one until `close` has resolved. */
  onLog?(listener: (message: string) => void): void;
  /** Stops whatever still runs on the server. `failure` is why the work ended, if it failed. Never throws. */
  close(failure?: string): Promise<void>;
}
