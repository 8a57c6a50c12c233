/** Counts the rows that pass a filter or a range. Only a dry run asks, since it reads rows. */
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { tableRef } from '../../../src-shared/schema.ts';
import { type Planning, type TablePlan, conditionsOf, isNarrowed } from '../plan/types.ts';

const COUNT_MS = 4000;

/** A table is left out if there was no time to count it. */
export async function countNarrowedRows(
  tables: TablePlan[],
  { source, snapshot }: Planning,
): Promise<Map<TablePlan, number>> {
  const counts = new Map<TablePlan, number>();
  // A plan sees only a sample of a feed.
  const narrowed = source.feed ? [] : tables.filter(isNarrowed);
  const timer = new AbortController();
  const counting = pLimit(snapshot.streams).map(narrowed, async (plan) => {
    if (timer.signal.aborted) return;
    const columns = plan.columns.slice(0, 1).map(({ from }) => from.name);
    let rows = 0;
    for await (const batch of snapshot.read({
      table: tableRef(plan.source),
      columns,
      conditions: conditionsOf(plan),
    })) {
      if (timer.signal.aborted) return;
      rows += batch.rows;
    }
    counts.set(plan, rows);
  });
  await Promise.race([counting, sleep(COUNT_MS, undefined, { signal: timer.signal })]).finally(() => timer.abort());
  return counts;
}
