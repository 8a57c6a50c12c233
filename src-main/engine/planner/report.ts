import type { PlanReport } from '../../../src-shared/report.ts';
import { tableLabel } from '../../../src-shared/schema.ts';
import { reportObjects } from '../plan/objects.ts';
import { type Plan, type TablePlan, actionOf, isNarrowed } from '../plan/types.ts';
import type { Condition } from '../source.ts';

function describeCondition({ column, operator, value, orNull }: Condition): string {
  return `${column} ${operator} ${value}${orNull ? ' or NULL' : ''}`;
}

/** `counts` are the rows that pass the tables' filters and ranges, as far as they are known. */
export function reportPlan(
  { tables, objects, leftOut, effects, notes }: Plan,
  createsDatabase: boolean,
  counts?: Map<TablePlan, number>,
): PlanReport {
  return {
    createsDatabase,
    tables: tables.map((plan) => ({
      source: plan.chosen.label,
      destination: tableLabel(plan.target),
      mode: plan.chosen.load.mode,
      action: plan.comparison && plan.chosen.load.mode === 'sync' ? 'compare' : actionOf(plan),
      filter: plan.chosen.shape.filter,
      range: plan.window.map(describeCondition).join(' and ') || undefined,
      estimatedRows: isNarrowed(plan) ? counts?.get(plan) : plan.source.estimatedRows,
      columns: plan.columns
        .filter(({ to }) => !to.implicit)
        .map(({ from, to }) => ({
          source: from.name,
          sourceType: from.native,
          destination: to.name,
          destinationType: to.native,
        })),
    })),
    ...reportObjects(objects),
    ...(leftOut.length > 0 && { leftOut }),
    effects,
    notes,
  };
}
