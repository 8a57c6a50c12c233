import type { Note } from '../../../src-shared/report.ts';
import type { Staged } from '../destination.ts';
import type { Running, TablePlan } from '../plan/types.ts';
import type { Checkpoints } from '../resume/checkpoints.ts';
import type { RefusedPart } from '../translation/types.ts';

export interface Loading extends Running {
  /** Absent where nothing is kept for a later attempt. */
  checkpoints?: Checkpoints;
}

export interface Loaded {
  /** The table's plan, after any downgrade. */
  plan: TablePlan;
  rows: number;
  bytes: number;
  /** Of those rows, the ones that an earlier attempt had staged. */
  resumedRows?: number;
  watermark?: string;
  /** Absent for a table that is kept. */
  staged?: Staged;
  notes: Note[];
  /** The translations that the load took out of the plan, or that the destination left out. */
  refused: RefusedPart[];
}
