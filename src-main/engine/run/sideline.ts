import type { TablePlan } from '../plan/types.ts';
import { isLent } from '../lending.ts';
import { sizeOf } from '../sync/one-step.ts';
import type { Loading } from './loading.ts';
import { stageRequest } from './table-rows.ts';

/**
 * The tables that a destination of one stream loads beside that stream, with no more than half of the work between them.
 * None is read back while it is staged.
 */
export function sidelined(plans: TablePlan[], { snapshot, destination, transfer }: Loading): Set<TablePlan> {
  const chosen = new Set<TablePlan>();
  if (snapshot.streams < 2 || transfer.verify) return chosen;
  let lead = 0;
  for (const plan of plans.toSorted((a, b) => sizeOf(b) - sizeOf(a))) {
    const isPlain = !plan.translations?.length && !isLent(snapshot, plan.source);
    const fits = isPlain && lead > 0 && sizeOf(plan) <= lead;
    if (fits && destination.takeAside?.(stageRequest(plan), plan.source.estimatedRows ?? 0)) chosen.add(plan);
    lead += chosen.has(plan) ? -sizeOf(plan) : sizeOf(plan);
  }
  return chosen;
}
