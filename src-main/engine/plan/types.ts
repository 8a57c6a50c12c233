import type { Effect } from '../../../src-shared/effects.ts';
import { DataPortalError } from '../../../src-shared/errors.ts';
import type { LeftOut } from '../../../src-shared/left-out.ts';
import { type Advised, advised } from '../../../src-shared/remedies.ts';
import type { Note, PlannedTableReport, ProgressEvent } from '../../../src-shared/report.ts';
import { type Column, type LogicalType, type Table, type TableRef, tableRef } from '../../../src-shared/schema.ts';
import type { Transfer } from '../../../src-shared/transfer.ts';
import type { Addition, Changes, Destination, Inventory, Merge } from '../destination.ts';
import type { OlderRows, PartRecord, Proof, Structure, Watermark } from '../ledger.ts';
import { findColumn } from '../lookup.ts';
import type { RowCounts } from '../rows/row-counts.ts';
import type { Session } from '../session.ts';
import type { Condition, ReadRequest, Snapshot, Source } from '../source.ts';
import type { PartTranslation } from '../translation/types.ts';
import type { Cast } from '../values/casts.ts';
import type { ObjectPlan } from './objects.ts';
import type { Ownership } from './ownership.ts';
import type { Chosen, Scope } from './scope.ts';

export interface OpenEnds {
  transfer: Transfer;
  source: Source;
  /** The source's. */
  address: string;
  scope: Scope;
  destination: Destination;
}

export interface Ends extends OpenEnds {
  snapshot: Snapshot;
  sameVendor: boolean;
  /** The destination's name for each chosen table. */
  targets: TableRef[];
}

export interface Planning extends Ends {
  inventory: Inventory;
  ownership: Ownership;
  resetWatermarks?: boolean;
  lockTimeoutMs: number;
  /**
   * What planning read for the load, by table label. For a table without a key whose window reaches behind the
   * look-back: the copy's cursor values there, less the source's.
   */
  olderValues: Map<string, RowCounts>;
}

/** What the steps after planning work with. */
export interface Running extends Planning, Pick<Session, 'signal' | 'spool'> {
  emit: (event: ProgressEvent) => void;
}

export interface ColumnPlan {
  from: Column;
  /** It is one of the target's columns. */
  to: Column;
  /** What the destination's type must hold: the source's type, narrowed by measuring or widened to match a key. */
  needs: LogicalType;
  /** The user, the source's vendor or an existing table settled its type. */
  fixed: boolean;
  /** The table's SQL has the destination's name for it. */
  isInSql?: boolean;
  /** The user's rule gave it its type. */
  isRetyped?: boolean;
  /** How that rule has the source's values read, where the two types do not say. */
  cast?: Cast;
  onMisfit: 'fail' | 'null' | 'strip';
  /** The all-zero date becomes NULL. */
  nullsZeroDates: boolean;
  longest?: number;
}

/** Where an incremental load takes up its work. */
interface CursorPlan {
  /** The source's column that it goes by. */
  column: Column;
  basis: string;
  /** Absent when the table is read from the start. */
  watermark?: string;
  older?: OlderRows;
  /** The rows behind the look-back are not as the last run left them. */
  olderHaveChanged?: boolean;
  /** The destination's names of the loaded columns for which the copy's rows have no values yet. */
  newColumns: string[];
}

export interface TablePlan {
  chosen: Chosen;
  source: Table;
  target: Table;
  /** The columns that the target has, in order. */
  columns: ColumnPlan[];
  /** The destination's table of that name, as it stands. */
  existing?: Table;
  /** Overwriting the existing table, or its rows, needs the user's permission. */
  isUnowned?: boolean;
  /** For a new table: the parts that it gets from the source, and those that users added to the existing one. */
  parts?: PartRecord;
  additions?: Addition[];
  /** As in a `StageRequest`. */
  formerStorage?: string;
  /** For a new table: the parts that are translated from another vendor's SQL. The load takes out those that it cannot prove. */
  translations?: PartTranslation[];
  /** The user's filter, for a source that runs no SQL. */
  filter: Condition[];
  /** The range of the cursor that the load mode reads. */
  window: Condition[];
  /** Present when the rows go into the existing table. */
  merge?: Merge;
  /** Present for `incremental`. */
  cursor?: CursorPlan;
  /** For other modes: an incremental load's watermark, which this run leaves as it is. */
  standing?: Watermark;
  /** Present when the existing table is kept, being what the run would make of it. */
  proof?: Proof;
  /** For a table that is, or was, made from the source's structure. */
  structure?: Structure;
  /** The existing table is compared with the source first, and is kept if it needs no changes. */
  comparison?: Comparison;
  /** The comparison has found that it needs none. */
  keptRows?: number;
}

/** With a merge by key, only the rows that differ are written. Any other plan is carried out whole if a row differs. */
interface Comparison {
  /** The plan for a table that turns out to have mostly changed. */
  whole?: TablePlan;
  /** The copy's rows that the source lacks stay. */
  keepsOthers?: boolean;
  /** The plan replaces every row. This merge by key takes its place where few differ. */
  sparing?: Merge;
}

/** Finds the copy of a source's table that is no table of the run. */
export type FindCopy = (table: TableRef) => TableRef | undefined;

export type Reading = Pick<TablePlan, 'chosen' | 'source' | 'columns'>;

/** Plain data, and frozen once it is made: a run does what its dry run showed, or reports a downgrade. */
export interface Plan {
  tables: TablePlan[];
  drops: TableRef[];
  objects?: ObjectPlan;
  /** What the plan leaves out of the source's own SQL. */
  leftOut: LeftOut[];
  effects: Effect[];
  notes: Note[];
}

/** The rows of a table that stays as it is. Undefined for any other. */
export function keptRowsOf({ proof, keptRows }: TablePlan): number | undefined {
  return proof?.rows ?? keptRows;
}

export function actionOf(plan: TablePlan): Exclude<PlannedTableReport['action'], 'compare'> {
  if (!plan.existing) return 'create';
  return keptRowsOf(plan) !== undefined ? 'keep' : plan.merge ? 'load' : 'replace';
}

export function changesOf(tables: TablePlan[], dropped: TableRef[]): Changes {
  const taking = (action: ReturnType<typeof actionOf>): TablePlan[] =>
    tables.filter((plan) => actionOf(plan) === action);
  return {
    created: taking('create').map(({ target }) => tableRef(target)),
    replaced: taking('replace').map((plan) => ({
      table: tableRef(plan.target),
      isOwn: !plan.isUnowned,
      formerStorage: plan.formerStorage,
    })),
    loaded: taking('load').map(({ target }) => tableRef(target)),
    dropped,
  };
}

/** Which of the source's rows are read. */
export function conditionsOf({ filter, window }: TablePlan): Condition[] {
  return [...filter, ...window];
}

/** Whether a filter or a range leaves out some of the table's rows, so that its size says little of the run's. */
export function isNarrowed({ chosen, window }: TablePlan): boolean {
  return chosen.shape.filter !== undefined || window.length > 0;
}

/** The columns whose values are copied. The destination computes the others. */
export function loadedColumns({ columns }: Pick<TablePlan, 'columns'>): ColumnPlan[] {
  return columns.filter(({ to }) => to.generatedSql === undefined);
}

export const sourceNames = (columns: ColumnPlan[]): string[] => columns.map(({ from }) => from.name);
export const targetNames = (columns: ColumnPlan[]): string[] => columns.map(({ to }) => to.name);

/** `asBytes` is the `Shaper`'s. */
export function readRequestOf(plan: TablePlan, asBytes?: string[]): ReadRequest {
  const columns = sourceNames(loadedColumns(plan));
  return { table: tableRef(plan.source), columns, asBytes, conditions: conditionsOf(plan) };
}

/** The column that a user named for a role, such as the key. */
export function copied(plan: Reading, name: string, role: string): ColumnPlan {
  const column = findColumn(plan.source, name);
  const found = plan.columns.find(({ from }) => from === column);
  if (found) return found;
  throw new DataPortalError('usage', `"${name}" is the ${role} of "${plan.chosen.label}", so it cannot be ignored.`);
}

export function noteOn({ chosen }: Pick<TablePlan, 'chosen'>, kind: Note['kind'], message: string | Advised): Note {
  return { kind, table: chosen.label, ...advised`${message}` };
}
