import type { Endpoint, Role } from '../../src-shared/endpoint.ts';
import type { LogReader } from '../../src-shared/log.ts';
import type {
  CutoverResult,
  PlanReport,
  Preview,
  ProgressEvent,
  RowDifference,
  TransferResult,
  VerifyResult,
} from '../../src-shared/report.ts';
import type { Table, TableRef, TableSummary } from '../../src-shared/schema.ts';
import type { RunInput, TableShape, Transfer } from '../../src-shared/transfer.ts';
import type { LedgerEntry } from './ledger.ts';

export interface RunOptions extends RunInput {
  /** Cancels the work, the servers' queries included. */
  signal?: AbortSignal;
  onProgress?: (event: ProgressEvent) => void;
  /** For `plan`: also read the rows for some seconds, to suggest casts and to find values that would stop the run. */
  survey?: boolean;
}

export interface VerifyOptions extends RunOptions {
  /** How many differing rows the result may list, over all tables. Default: 100,000. */
  maxDifferences?: number;
  /** How many of those one table may take. Default: all. */
  maxDifferencesPerTable?: number;
  /** Gets every row that differs, with its values in full. `table` is the source table's label. */
  onDifference?: (difference: RowDifference & { table: string }) => void;
}

export interface PreviewOptions extends RunOptions {
  /** The most rows to read. Default: 100. */
  rows?: number;
}

export interface CutoverOptions extends VerifyOptions {
  /** For how long the source may still be written to. Default: 60. */
  waitSeconds?: number;
}

/** A destination's table that a definition wrote. `origin` is the source table's label. */
export interface OwnedTable {
  table: TableRef;
  origin: string;
  definition?: string;
  /** `table` where the definition made the table, and may drop it. */
  claim: LedgerEntry['claim'];
}

/** All that the engine does. Each call opens and closes its own connections, and rejects with a `DataPortalError`. */
export interface Engine {
  /** Changes everything or nothing. From a log it may commit several times, each after a whole source transaction. */
  transfer(transfer: Transfer, options?: RunOptions): Promise<TransferResult>;
  plan(transfer: Transfer, options?: RunOptions): Promise<PlanReport>;
  /** Compares the destination with what the transfer would put there. */
  verify(transfer: Transfer, options?: VerifyOptions): Promise<VerifyResult>;
  /** Syncs until the source has stopped changing, moves the copy's counters, and verifies. */
  cutOver(transfer: Transfer, options?: CutoverOptions): Promise<CutoverResult>;
  /** What a source keeps for the copies that read its log. */
  logReaders(from: Endpoint, options?: RunOptions): Promise<LogReader[]>;
  /** Drops a reader's replication slot and publication, and says whether there was either. */
  releaseLog(from: Endpoint, reader: string, options?: RunOptions): Promise<boolean>;
  listTables(from: Endpoint, options?: RunOptions): Promise<TableSummary[]>;
  /** The chosen tables, or the query's result, with their columns. No row is read. */
  describe(choice: Pick<Transfer, 'from' | 'tables' | 'query'>, options?: RunOptions): Promise<Table[]>;
  /** The columns and first rows of one table, given by its label, or of the query. */
  preview(transfer: Omit<Transfer, 'to'>, table: string, options?: PreviewOptions): Promise<Preview>;
  /** Each table that the transfer takes, by its label, with all the settings that apply to it. */
  settings(choice: Omit<Transfer, 'to'>, options?: RunOptions): Promise<(TableShape & { source: string })[]>;
  /** The destination's tables that its ledger knows. */
  owned(to: Endpoint, options?: RunOptions): Promise<OwnedTable[]>;
  /**
   * Drops the definition's tables and their watermarks, but for its copies of the source tables in `keep`. One of those
   * that refers to a dropped table goes too. Gives the labels of those dropped.
   */
  unload(to: Endpoint, keep: string[], options: RunOptions & { definition: string }): Promise<string[]>;
  /** Connects, changes nothing, and answers with a sentence. */
  test(endpoint: Endpoint, role: Role, options?: RunOptions): Promise<string>;
}
