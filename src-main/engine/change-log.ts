/** A source's record of its committed changes, such as PostgreSQL's write-ahead log or MySQL's binary log. */
import { z } from 'zod';
import { DataPortalError } from '../../src-shared/errors.ts';
import type { LogReader } from '../../src-shared/log.ts';
import type { Note } from '../../src-shared/report.ts';
import type { Table, TableRef } from '../../src-shared/schema.ts';

/** A place between two transactions. */
export const logPositionSchema = z.object({
  /** Later positions of one log sort later, as text. */
  at: z.string(),
  /** Whatever else the source needs in order to resume there. */
  resume: z.string().optional(),
});
export type LogPosition = z.infer<typeof logPositionSchema>;

/** In a logged row, a value that the change left as it was, and that the log does not repeat. */
export const UNCHANGED_FIELD = '\\U';

/** What the engine needs of a table's changes. `columns` and `asBytes` are as in a `ReadRequest`. */
export interface LoggedTable {
  table: Table;
  columns: string[];
  asBytes?: string[];
  /** The columns that tell its rows apart, if any do. They are among `columns`. */
  key?: string[];
  /** The user's SQL condition. The log holds every row all the same. */
  filter?: string;
}

/** How much the log says about a table. */
export interface Coverage {
  /**
   * - `rows`: each changed row.
   * - `keys`: which rows changed. Their values must be read from a snapshot.
   * - `touches`: only that some row changed, as a `gap` event.
   * - `nothing`: the table may change without a trace.
   */
  detail: 'rows' | 'keys' | 'touches' | 'nothing';
  /** Why it is not `rows`, as a clause: "it has no primary key". */
  reason?: string;
  /** Deleting a row of the table numbered `parent` changes, unlogged, the rows whose `columns` hold its key. */
  cascades?: { parent: number; columns: string[] }[];
}

/**
 * Keys and rows are in the canonical encoding, without a newline, and have one character for each byte. A key is its
 * fields joined by tabs. An insert has no `before`, and a delete no `after`.
 */
export interface RowEvent {
  kind: 'row';
  /** Its place among the stream's tables. */
  table: number;
  before?: string;
  after?: string;
  /** The new values. Absent where the log cannot give them exactly. */
  row?: string;
}

export type LogEvent =
  | RowEvent
  /** The table changed in a way that the log does not spell out. `reason` is a clause: "it was truncated". */
  | { kind: 'gap'; table: number; reason: string }
  /** Something in the database was defined, altered or dropped. */
  | { kind: 'structure' }
  /**
   * Every transaction before the position has been delivered whole, and nothing of a later one. `time` is when the last
   * of them committed at the latest, by this machine's clock.
   */
  | { kind: 'position'; position: LogPosition; time?: number };

/** The log no longer has, or never had, the changes that follow a position. The message is a clause. */
export class LogGone extends DataPortalError {
  constructor(reason: string) {
    super('not-found', reason);
  }
}

/** Another process is reading under the same name. */
export class LogBusy extends DataPortalError {
  constructor() {
    super('locked', 'Another process is reading the log for this copy.');
  }
}

export interface LogStream {
  /** The next events in order. It gives none if none come in time. */
  next(waitMs: number): Promise<LogEvent[]>;
  /** Lets the server discard its log before the position. */
  confirm(position: LogPosition): void;
  /** Never throws. */
  close(): Promise<void>;
}

/** What can change without an event in the log. It is cheap enough to ask for with every batch. */
export interface LogSurvey {
  /** Differs for another server, and for a restored one. Positions mean nothing there. */
  server: string;
  /** For each table, text that changes with its structure and with how it is logged. */
  marks: string[];
  /** Changes when the database gains, loses or alters a table or another object, unless a `structure` event says so. */
  listing: string;
  /** The log that the server keeps for this reader. Absent where it keeps none. */
  heldBytes?: number;
}

/** One named reader's access to the log. It has connections of its own. */
export interface ChangeLog {
  /** Fails, with the statements that are missing, unless the settings and the login allow reading. Changes nothing. */
  check(tables: TableRef[]): Promise<Note[]>;
  /** Has the server log these tables from now on, as far as that cannot harm the application. */
  publish(tables: TableRef[]): Promise<void>;
  survey(tables: TableRef[]): Promise<LogSurvey>;
  cover(tables: LoggedTable[]): Promise<Coverage[]>;
  /** A position after every transaction that has committed so far. A stream reaches it without further writes. */
  end(): Promise<LogPosition>;
  /** The size of the log from one position to a later one, with what it has of other tables. */
  bytesBetween(from: LogPosition, to: LogPosition): Promise<number>;
  /** The transactions after a position. It, or the stream, may reject with `LogGone` or `LogBusy`. */
  read(tables: LoggedTable[], coverage: Coverage[], from: LogPosition): Promise<LogStream>;
  /** Lets the server discard its log before a position, while no stream is open. */
  skipTo?(position: LogPosition): Promise<void>;
  /** Removes all that the server keeps for this reader, and says whether there was anything. */
  release(): Promise<boolean>;
  /** Never throws. */
  close(): Promise<void>;
}

/** Where a snapshot lies in the log. */
export interface LogStart {
  position: LogPosition;
  /** Has the server keep its log from here on for a reader. Until then the snapshot leaves nothing behind. */
  keepFor(reader: string): Promise<void>;
}

export interface ChangeLogs {
  /** `reader` is up to 50 lower-case letters, digits and underscores. */
  open(reader: string, signal: AbortSignal): Promise<ChangeLog>;
  /** The readers for which the server keeps anything of this database. */
  readers(): Promise<LogReader[]>;
}
