import { z } from 'zod';
import type { Effect } from './effects.ts';
import type { LeftOut } from './left-out.ts';
import type { Advised, Remedy } from './remedies.ts';
import type { Lag } from './log.ts';
import type { Column } from './schema.ts';
import type { LoadMode } from './transfer.ts';

/** Something that a copy does differently from its source, or leaves out. */
export const noteSchema = z.object({
  kind: z.enum(['not-carried', 'type-changed', 'renamed', 'unvalidated', 'values-changed', 'created', 'caution']),
  /** A whole sentence that needs no context. */
  message: z.string(),
  /** The source table's label. */
  table: z.string().optional(),
  /** Notes with the same cause are shown as one, as "cause: item, item". It names none of its `items`. */
  cause: z.string().optional(),
  items: z.array(z.string()).optional(),
  /** `high` where the copy takes rows that the source would refuse as duplicates. `low` where no result changes. */
  weight: z.enum(['high', 'low']).optional(),
  /** For `values-changed`: how many. */
  count: z.number().optional(),
  /** How many of a feed's refused files it stands for. */
  refusedFiles: z.number().optional(),
  /** The source's columns that are left out because they are not among the table's `allowedColumns`. */
  newColumns: z.array(z.string()).optional(),
});
export interface Note extends z.infer<typeof noteSchema> {
  /** The options that the message speaks of. Not in the schema: another machine's options are not this transfer's. */
  remedies?: Remedy[];
  /** The label of the one object that it says is left out, such as `view "sales"`, until notes are gathered. */
  object?: string;
}

/** Undefined if the notes tell of none. */
export function countRefusedFiles(notes: Note[]): number | undefined {
  return notes.reduce((sum, { refusedFiles = 0 }) => sum + refusedFiles, 0) || undefined;
}

export interface PlannedTableReport {
  source: string;
  destination: string;
  mode: LoadMode;
  /**
   * `create` a new table, `replace` an existing one, `load` rows into one, `keep` one that is unchanged, or `compare` one
   * with its source and write what differs.
   */
  action: 'create' | 'replace' | 'load' | 'keep' | 'compare';
  /** The user's condition on the rows. */
  filter?: string;
  /** The rows that the load mode reads, such as `sold >= 2025-01-01 and sold < 2025-02-01`. Absent if it reads all. */
  range?: string;
  /** With a filter or a range it is a count, and absent where the plan did not read the rows or had no time to. */
  estimatedRows?: number;
  columns: { source: string; sourceType: string; destination: string; destinationType: string }[];
}

/** An object other than a table, such as a view, and what a run does to it. `keep` is for one that is unchanged. */
export interface ObjectReport {
  kind: string;
  /** Such as `view "sales"`. */
  label: string;
  action: 'create' | 'replace' | 'keep' | 'remove';
}

/** A cast that the source's values would bear. Its one remedy is the setting that makes it. */
export interface Suggestion extends Advised {
  /** As `table.column`. */
  columns: string[];
}

/** What a transfer would do. Making it changes nothing. */
export interface PlanReport {
  createsDatabase: boolean;
  tables: PlannedTableReport[];
  /** Absent if there are none. */
  objects?: ObjectReport[];
  /** What has no translation, or cannot be carried for another reason. A run may leave out more, which it cannot prove. */
  leftOut?: LeftOut[];
  /** All that the run destroys. */
  effects: Effect[];
  notes: Note[];
  /** Present where the plan has read the rows. */
  suggestions?: Suggestion[];
}

export type TableStage = 'waiting' | 'comparing' | 'loading' | 'indexing' | 'verifying' | 'done' | 'failed';

export interface TableProgress {
  /** The source table's label. */
  table: string;
  stage: TableStage;
  rows: number;
  bytes: number;
  estimatedRows?: number;
  error?: string;
}

/** Events are plain data. A table's row counts come at most ten times a second. */
export type ProgressEvent =
  /** A line for the run's log. */
  | { type: 'status'; message: string }
  /** The tables that will be loaded. It comes again when a run starts over after a passing fault. */
  | { type: 'tables'; tables: TableProgress[] }
  | ({ type: 'table' } & TableProgress)
  /** Once a second while a run follows a log. `tables` has the rows that it has read of each so far. */
  | { type: 'lag'; lag: Lag; tables: Pick<TableProgress, 'table' | 'rows'>[] };

/** How a run changed the destination's rows. Those of a table that it overwrote count as deleted. */
export interface RowChanges {
  inserted: number;
  updated: number;
  deleted: number;
}

export interface TableResult extends RowChanges {
  source: string;
  destination: string;
  mode: LoadMode;
  /** The rows that were read from the source. */
  rows: number;
  /** The mode loads into an existing table, but there was none. */
  created?: true;
  /** The table was proved to have its rows already, and was not copied. */
  unchanged?: true;
  /** Of `rows`, those that an interrupted attempt had staged, and that were still as in the source. */
  resumedRows?: number;
}

export interface TransferResult extends RowChanges {
  tables: TableResult[];
  /** Absent if there are none. */
  objects?: ObjectReport[];
  /** The labels of what was translated from another vendor's SQL, and proved. Absent if there is none. */
  translated?: string[];
  /** The source's SQL that was not carried, with the reasons. Absent if there is none. */
  leftOut?: LeftOut[];
  rows: number;
  /** Present if the run took up an interrupted one: the sum of its tables' `resumedRows`. */
  resumedRows?: number;
  bytes: number;
  seconds: number;
  createdDatabase: boolean;
  /** All that the run destroyed, and of that the tables that it removed. */
  effects: Effect[];
  dropped: string[];
  verified: boolean;
  /** For a run from a log: how much of it the source kept for the copy, where it keeps any. */
  heldBytes?: number;
  notes: Note[];
}

/** Values are text, by the source's column names. */
type RowValues = Record<string, string | null>;

export interface RowDifference {
  /** The destination lacks the row, has it alone, or has other values in it. */
  kind: 'missing' | 'extra' | 'changed';
  /** Absent where the table has no key. */
  key?: RowValues;
  /** The whole row of the end that has it. For a changed row, the columns that differ. */
  source?: RowValues;
  destination?: RowValues;
}

export interface TableComparison extends Record<RowDifference['kind'], number> {
  source: string;
  destination: string;
  sourceRows: number;
  destinationRows: number;
  /** Sentences about the first rows that differ, or the missing table or columns. Empty when the table is the same. */
  differences: string[];
  /** The rows that differ, with long values cut short, and how many more there are than the list has room for. */
  rows: RowDifference[];
  unlisted: number;
}

export interface VerifyResult {
  same: boolean;
  tables: TableComparison[];
}

/** The verification, and the changes that came before it. */
export interface CutoverResult extends VerifyResult, RowChanges, Pick<TransferResult, 'heldBytes'> {}

export interface Preview {
  columns: Column[];
  /** Long values are cut short. */
  rows: (string | null)[][];
}
