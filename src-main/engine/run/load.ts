import pLimit from 'p-limit';
import { toFailure } from '../../../src-shared/errors.ts';
import { tableKey } from '../../../src-shared/schema.ts';
import type { Staged } from '../destination.ts';
import { isLent } from '../lending.ts';
import { type TablePlan, actionOf, keptRowsOf } from '../plan/types.ts';
import { namingTable } from '../session.ts';
import type { TableChanges } from '../sync/find-changes.ts';
import { Headroom } from './headroom.ts';
import { References } from './references.ts';
import { sidelined } from './sideline.ts';
import type { Loaded, Loading } from './loading.ts';
import { TableLoad } from './table-load.ts';
import { stageRequest } from './table-rows.ts';

/** Stages every table with its keys, several at a time and the largest first. The results are in the plans' order. */
export async function loadTables(
  plans: TablePlan[],
  loading: Loading,
  changes: Map<TablePlan, TableChanges> = new Map(),
): Promise<Loaded[]> {
  const { snapshot, destination, emit, signal } = loading;
  const references = new References(
    destination.seeksOrphans ? plans.filter((plan) => actionOf(plan) !== 'keep' && !isLent(snapshot, plan.source)) : [],
  );
  const loaders = Math.min(destination.streams, loading.transfer.streams ?? Infinity);
  const [reading, headroom, writing] = [pLimit(snapshot.streams), new Headroom(), pLimit(loaders)];
  const slots = { reading, writing, rowsAtOnce: { current: 0 } };
  const all = plans.map((plan) => new TableLoad(plan, loading, references, slots, changes.get(plan)));
  emit({ type: 'tables', tables: all.map(({ meter }) => ({ ...meter.progress })) });
  await destination.prepare(plans.map(stageRequest));
  const loads = all.filter(({ plan }) => actionOf(plan) !== 'keep');
  for (const load of all) if (actionOf(load.plan) === 'keep') load.keep(keptRowsOf(load.plan) ?? 0);

  const aside = sidelined(
    loads.map(({ plan }) => plan),
    loading,
  );
  const fill = (load: TableLoad): Promise<Staged> =>
    reading(() => {
      if (aside.has(load.plan)) return load.fill();
      if (snapshot.streams > loaders && writing.activeCount + writing.pendingCount > 0) load.rows.readAhead();
      return headroom.admit(load.plan.source, () => writing(() => load.fill()));
    });
  const size = ({ plan: { source } }: TableLoad): number => (source.estimatedRows ?? 0) * source.columns.length;
  const attempt = async (load: TableLoad, work: () => Promise<void>): Promise<void> => {
    try {
      await work();
    } catch (cause) {
      const error = namingTable(cause, load.plan.chosen.label);
      if (!signal.aborted) load.meter.enter('failed', toFailure(error).message);
      for (const limit of [reading, headroom, writing]) limit.clearQueue();
      throw error;
    }
  };

  const keyed = new Map(
    loads
      .toSorted((a, b) => size(b) - size(a))
      .map((load) => [tableKey(load.plan.target), attempt(load, async () => load.buildKeys(await fill(load)))]),
  );
  await Promise.all(
    loads.map(async (load) => {
      const { target } = load.plan;
      await Promise.all(
        [target, ...target.foreignKeys.map(({ parent }) => parent)].flatMap(
          (table) => keyed.get(tableKey(table)) ?? [],
        ),
      );
      await attempt(load, () => load.link());
    }),
  );
  return all.map((load) => load.result());
}
