/**
 * Some destinations cannot replace one table and merge into another in a single step, and a reader could see the one new
 * and the other old. There a sync does either the one or the other to all its tables, as far as that loses nothing.
 */
import type { Note } from '../../../src-shared/report.ts';
import { type Planning, type TablePlan, actionOf } from '../plan/types.ts';
import { replacingRows, wholeCopyOf } from '../planner/sync.ts';
import type { TableChanges } from './find-changes.ts';

/** What is to be done with a planned table. */
export interface Verdict {
  plan: TablePlan;
  changes?: TableChanges;
  notes?: Note[];
  /** For a table that was compared to its end: the rows of the copy. */
  copyRows?: number;
}

export function sizeOf({ source }: TablePlan): number {
  return (source.estimatedRows ?? 0) * source.columns.length;
}

/** `verdicts` has every planned table. `refused` are the labels of those that only a new table can take the rows of. */
export async function inOneStep(
  verdicts: Map<TablePlan, Verdict>,
  planning: Planning,
  refused: Set<string>,
): Promise<Map<TablePlan, Verdict>> {
  const taking = (action: string): [TablePlan, Verdict][] =>
    [...verdicts].filter(([, { plan }]) => plan.chosen.load.mode === 'sync' && actionOf(plan) === action);
  const [replaced, merged] = [taking('replace'), taking('load')];
  if (!planning.destination.swapsAfterMerges || replaced.length === 0 || merged.length === 0) return verdicts;

  const total = (tables: [TablePlan, Verdict][]): number => tables.reduce((sum, [plan]) => sum + sizeOf(plan), 0);
  const canRefill = replaced.every(
    ([{ comparison, chosen, existing }]) => comparison && !existing?.lacksTransactions && !refused.has(chosen.label),
  );
  const wholes: [TablePlan, Verdict][] = [];
  for (const [plan] of canRefill && total(merged) > total(replaced) ? [] : merged) {
    const whole = await wholeCopyOf(plan, planning);
    if (whole) wholes.push([plan, whole]);
  }
  if (!canRefill || wholes.length === merged.length) return new Map([...verdicts, ...wholes]);
  return new Map([...verdicts, ...replaced.map(([plan]) => [plan, { plan: replacingRows(plan) }] as const)]);
}
