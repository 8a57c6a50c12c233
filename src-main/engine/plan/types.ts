import { DataPortalError } from '../../../src-shared/errors.ts';
import type { Note, PlannedTableReport } from '../../../src-shared/report.ts';
import type { Column, LogicalType, Table, TableRef } from '../../../src-shared/schema.ts';
import type { Merge } from '../destination.ts';
import type { Proof, Watermark } from '../ledger.ts';
import type { Condition } from '../source.ts';
import { findColumn } from './lookup.ts';
import type { Chosen } from './scope.ts';

export interface ColumnPlan {
  from: Column;
  /** It is one of the target's columns. */
  to: Column;
  /** What the destination's type must hold: the source's type, narrowed by measuring or widened to match a key. */
  needs: LogicalType;
  /** The user, the source's vendor or an existing table settled its type. */
  fixed: boolean;
  onMisfit: 'fail' | 'null' | 'strip';
  /** The all-zero date becomes NULL. */
  nullsZeroDates: boolean;
  longest?: number;
}

export interface TablePlan {
  chosen: Chosen;
  source: Table;
  target: Table;
  /** The columns that the target has, in order. */
  columns: ColumnPlan[];
  /** The destination has a table of that name already. */
  exists?: boolean;
  /** Which of the source's rows are read. */
  conditions: Condition[];
  /** Present when the rows go into the existing table. */
  merge?: Merge;
  /** For `incremental`: the source column that it goes by, and the watermark so far. */
  cursor?: { column: Column; basis: string; watermark?: string };
  /** For other modes: an incremental load's watermark, which this run leaves as it is. */
  standing?: Watermark;
  /** Present when the existing table is kept, being what the run would make of it. */
  proof?: Proof;
}

export type Reading = Pick<TablePlan, 'chosen' | 'source' | 'columns'>;

export interface Plan {
  tables: TablePlan[];
  drops: TableRef[];
  /** Tables that this transfer did not write and would change. */
  strangers: TableRef[];
  notes: Note[];
}

export function actionOf({ exists, merge, proof }: TablePlan): PlannedTableReport['action'] {
  if (!exists) return 'create';
  return merge ? 'load' : proof ? 'keep' : 'replace';
}

/** The columns whose values are copied. The destination computes the others. */
export function loadedColumns({ columns }: Pick<TablePlan, 'columns'>): ColumnPlan[] {
  return columns.filter(({ to }) => to.generatedSql === undefined);
}

/** The column that a user named for a role, such as the key. */
export function copied(plan: Reading, name: string, role: string): ColumnPlan {
  const column = findColumn(plan.source, name);
  const found = plan.columns.find(({ from }) => from === column);
  if (found) return found;
  throw new DataPortalError('usage', `"${name}" is the ${role} of "${plan.chosen.label}", so it cannot be ignored.`);
}

export function noteOn({ chosen }: Pick<TablePlan, 'chosen'>, kind: Note['kind'], message: string): Note {
  return { kind, table: chosen.label, message };
}
