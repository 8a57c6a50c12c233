import type { PlanReport } from '../../../src-shared/report.ts';
import { tableLabel } from '../../../src-shared/schema.ts';
import { reportObjects } from './objects/types.ts';
import { type Plan, actionOf } from './types.ts';

export function reportPlan({ tables, objects, leftOut, effects, notes }: Plan, createsDatabase: boolean): PlanReport {
  return {
    createsDatabase,
    tables: tables.map((plan) => ({
      source: plan.chosen.label,
      destination: tableLabel(plan.target),
      mode: plan.chosen.load.mode,
      action: plan.comparison && plan.chosen.load.mode === 'sync' ? 'compare' : actionOf(plan),
      estimatedRows: plan.source.estimatedRows,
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
