/** The types of an agent's scripts: `import type { BeforeExtract } from 'dataportal/agent'`. */

/** What every event is told. Each table of a job, or its query, has its own four events. */
export interface Job {
  readonly id: string;
  /** The `DataSourceName`. */
  readonly source: string;
  /** The table's name, or `query`. */
  readonly table: string;
  /** The run's parameters, by name in any letter case. Listing them gives lower-case names. */
  readonly parameters: Readonly<Record<string, string>>;
  /** Only a few rows will be looked at, and none loaded. `afterUpload` is not called. */
  readonly preview: boolean;
  /** Adds a line to the run's log on the hub, and to the agent's. */
  log(message: string): void;
  /** Fails the run with this message, and the destination stays as it was. */
  fail(message: string): never;
}

export type ColumnType =
  | 'text'
  | 'integer'
  | 'decimal'
  | `decimal(${number},${number})`
  | 'float'
  | 'boolean'
  | 'date'
  | 'time'
  | 'timestamp'
  | 'instant'
  | 'binary';

/** Give a decimal as a string to keep every digit. A `Date` is taken in UTC. */
export type Value = string | number | bigint | boolean | Date | Uint8Array | null | undefined;

export type Rows<Row> = Iterable<Row> | AsyncIterable<Row>;

export interface BeforeExtract extends Job {
  /** The job's query. Set it to change it, or to read a table through one. It may use `:Name` parameters. */
  query: string | undefined;
  /** A table's SQL condition. It can be changed too. */
  filter: string | undefined;
  /** Skips the default extraction: these rows, from anywhere, are the table's. */
  supply<Name extends string>(
    columns: Record<Name, ColumnType>,
    rows: Rows<Partial<Record<NoInfer<Name>, Value>>>,
  ): void;
}

/** Values are text, as the file has them. */
export type Row = Record<string, string | null>;

export interface Extracted extends Job {
  /** The rows in PostgreSQL's COPY text format, without a header. The script may rewrite it. */
  readonly file: string;
  /** The names of the file's columns, in order. */
  readonly columns: readonly string[];
  /** Rewrites the file row by row, in bounded memory. Answer with the row, changed or not, or with null to drop it. */
  editRows(edit: (row: Row) => Row | null | Promise<Row | null>): Promise<void>;
}

export interface Uploaded extends Job {
  readonly rows: number;
}

/** What a script may export. */
export interface Script {
  beforeExtract?: (job: BeforeExtract) => void | Promise<void>;
  afterExtract?: (job: Extracted) => void | Promise<void>;
  beforeUpload?: (job: Extracted) => void | Promise<void>;
  /** The table's last row is on its way. The run has not committed yet, and can still fail. */
  afterUpload?: (job: Uploaded) => void | Promise<void>;
}
