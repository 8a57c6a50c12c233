export interface TableResult {
  name: string;
  /** The rows that were read from the source. */
  rows: number;
  inserted?: number;
  updated?: number;
  deleted?: number;
}

/** One thing that a run overwrites or removes in the destination. */
export interface TransferEffect {
  kind: string;
  table: string;
  columns?: string[];
  range?: string;
  /** Views that cannot outlive it go too. */
  withViews?: boolean;
  /** The permission that it takes, such as `replaceExisting`. */
  needs?: string;
  /** The same in a sentence. */
  message: string;
}

/** How a requested transfer ended. */
export class TransferResults {
  /** True only when the listener said that the whole transfer is in the destination. */
  readonly success: boolean;
  /** Plain sentences: what was copied, or what went wrong. */
  readonly message: string;
  /** The listener's last HTTP status. Absent when it did not answer. */
  readonly statusCode?: number;
  /** The run's id in the listener's history. Absent when no run is known to have started. */
  readonly runId?: number;
  /** Rows per destination table. Empty unless the transfer succeeded. */
  readonly tables: TableResult[];
  /** The rows of all tables that were inserted, updated and deleted. Absent unless the transfer succeeded. */
  readonly inserted?: number;
  readonly updated?: number;
  readonly deleted?: number;
  /** What the run overwrote or removed. When it lacked a permission, what it would have. */
  readonly effects: TransferEffect[];
  /** What the copy changed or did not carry. */
  readonly notes: string[];

  constructor(results: Pick<TransferResults, 'success' | 'message'> & Partial<TransferResults>) {
    this.success = results.success;
    this.message = results.message;
    this.statusCode = results.statusCode;
    this.runId = results.runId;
    this.tables = results.tables ?? [];
    this.inserted = results.inserted;
    this.updated = results.updated;
    this.deleted = results.deleted;
    this.effects = results.effects ?? [];
    this.notes = results.notes ?? [];
  }
}
