/** What the lifecycle, the ledger store and the swap's executors need of every vendor. */
import type { StageRequest, Staged } from '../../../../engine/destination.ts';
import type { Batch } from '../../../../engine/source.ts';
import type { Transaction } from '../triggers.ts';

/** One session, behind the calls that all vendors can answer. */
export interface SqlRunner extends Transaction {
  /** NULL is `null`. Whole numbers may be numbers or text. */
  rows(sql: string): Promise<unknown[][]>;
  commit(): Promise<void>;
  rollback(): Promise<void>;
}

/** A table in staging. */
export interface StagedTable extends Staged {
  rows: number;
  readonly request: StageRequest;
  /** Its name in SQL. */
  readonly sql: string;
  /** Creates it and fills it. */
  load(batches: AsyncIterable<Batch>): Promise<void>;
}

/** A bookkeeping table that holds a list of JSON texts. */
export interface TextTable {
  createSql(): string;
  dropSql(): string;
  /** The texts by their numbers, in order. */
  read(): Promise<Map<number, string>>;
  /** Replaces the texts within the session's transaction. With `isNew`, the table is created first. */
  replace(texts: string[], isNew?: boolean): Promise<void>;
}
