/** Applies a batch to tables whose structure stands. It plans nothing, so that it is quick enough to do many times a second. */
import { randomUUID } from 'node:crypto';
import { objectRef } from '../../../src-shared/database-objects.ts';
import type { LogPosition } from '../change-log.ts';
import type { Destination } from '../destination.ts';
import type { Ledger } from '../ledger.ts';
import type { TablePlan } from '../plan/types.ts';
import { countersToMove } from '../planner/counters.ts';
import { loadTables } from '../run/load.ts';
import { type Outcome, outcomeOf } from '../run/result.ts';
import type { Session } from '../session.ts';
import type { Snapshot } from '../source.ts';
import type { TableChanges } from '../sync/find-changes.ts';
import type { LogBatch } from './batch.ts';
import { changeSetOf } from './changes.ts';
import type { Standing } from './course.ts';
import type { NetChanges } from './net-changes.ts';
import { withoutRows } from './tracking.ts';

/** Up to this, staging the tables in turn takes less time than opening a connection for each. */
const SMALL_BYTES = 1 << 20;

/** A destination whose lock is held, and its ledger as it is under that lock. */
export interface Locked {
  session: Session;
  destination: Destination;
  ledger: Ledger;
}

/** The tables of a batch that have something to do. Counters move to where the standing found the source's. */
export async function planBatch(
  { tables, planning }: Standing,
  batch: LogBatch,
  { snapshot = withoutRows(planning.snapshot), movesCounters }: { snapshot?: Snapshot; movesCounters: boolean },
): Promise<Map<TablePlan, TableChanges>> {
  const context = { rules: planning.destination.capabilities.values, spool: batch.spool, snapshot };
  const all = new Map<TablePlan, TableChanges>();
  for (const [at, table] of tables.entries()) {
    const counters = movesCounters ? countersToMove(table.plan) : [];
    const nets = batch.tables[at] as NetChanges;
    if (!table.key || (nets.isEmpty && counters.length === 0)) continue;
    const plan = { ...table.plan, merge: { add: [], alter: [], key: table.key.map(({ to }) => to.name), counters } };
    const changes = await changeSetOf(plan, table, nets, context);
    if (changes.count + counters.length > 0) all.set(plan, changes);
  }
  return all;
}

/** Commits the changes together with the position that they lead to. */
export async function commitBatch(
  { session, destination, ledger }: Locked,
  { planning, tables }: Standing,
  changes: Map<TablePlan, TableChanges>,
  { reader, position }: { reader: string; position: LogPosition },
): Promise<Outcome> {
  const { transfer, lockTimeoutMs } = planning;
  const plans = [...changes.keys()];
  const isSmall = [...changes.values()].reduce((sum, { bytes }) => sum + bytes, 0) < SMALL_BYTES;
  const snapshot = { ...withoutRows(planning.snapshot), ...(isSmall && { streams: 1 }) };
  const loaded = await loadTables(
    plans,
    { ...planning, ...session, destination, snapshot, emit: () => undefined },
    changes,
  );
  const [run, labels] = [randomUUID(), new Set(tables.map(({ plan }) => plan.chosen.label))];
  const copied = ledger.flatMap(({ objects = [] }) => objects.flatMap((record) => record.objects.map(objectRef)));
  session.signal.throwIfAborted();
  const notes = await destination.commit({
    drop: [],
    dropViews: false,
    objects: copied.length > 0 ? { planned: [], dropped: [], copied } : undefined,
    ledger: ledger.map((entry) =>
      entry.log?.reader === reader && labels.has(entry.origin)
        ? { ...entry, log: { ...entry.log, position }, run }
        : entry,
    ),
    lockTimeoutMs,
    fireTriggers: transfer.fireTriggers,
    verify: transfer.verify,
  });
  const outcome = outcomeOf({ tables: plans, drops: [], leftOut: [], effects: [], notes }, loaded, new Map());
  return { ...outcome, createdDatabase: false, verified: Boolean(transfer.verify) };
}
