/** Applies a batch to tables whose structure stands. It plans nothing, so that it is quick enough to do many times a second. */
import { randomUUID } from 'node:crypto';
import { objectRef } from '../../../src-shared/database-objects.ts';
import type { LogPosition } from '../change-log.ts';
import type { Destination } from '../destination.ts';
import type { Ledger } from '../ledger.ts';
import type { TablePlan } from '../plan/types.ts';
import { countersToMove } from '../planner/existing.ts';
import { loadTables } from '../run/load.ts';
import { takeLock } from '../run/lock.ts';
import { type Outcome, outcomeOf } from '../run/result.ts';
import { type Session, inSession } from '../session.ts';
import type { Snapshot } from '../source.ts';
import type { TableChanges } from '../sync/find-changes.ts';
import type { LogBatch } from './batch.ts';
import { changeSetOf } from './changes.ts';
import { type Course, requirePosition } from './course.ts';
import { completeFromCopy } from './lookups.ts';
import { logStartOf } from './mend.ts';
import type { NetChanges } from './net-changes.ts';
import { type Setting, type Standing, withoutRows } from './tracking.ts';

/** Up to this, staging the tables in turn takes less time than opening a connection for each. */
const SMALL_BYTES = 1 << 20;

/** The tables of a batch that have something to do. Counters move to where the standing found the source's. */
async function planBatch(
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
async function commitBatch(
  { reader }: Setting,
  { planning, tables }: Standing,
  { session, destination, ledger }: { session: Session; destination: Destination; ledger: Ledger },
  changes: Map<TablePlan, TableChanges>,
  position: LogPosition,
): Promise<Outcome> {
  const { transfer, lockTimeoutMs } = planning;
  const plans = [...changes.keys()];
  const isSmall = [...changes.values()].reduce((sum, { bytes }) => sum + bytes, 0) < SMALL_BYTES;
  const snapshot = { ...withoutRows(planning.snapshot), ...(isSmall && { streams: 1 }) };
  const running = { ...planning, signal: session.signal, spool: session.spool, destination, snapshot };
  const loaded = await loadTables(plans, { ...running, emit: () => undefined }, changes);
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

/** Takes a snapshot, and gathers the batch on to its position. */
async function snapshotFor(course: Course, batch: LogBatch, session: Session): Promise<Snapshot> {
  const { transfer, scope, destination } = course.standing.planning;
  const source = await session.openSource(transfer.from);
  const snapshot = await source.snapshot({ ...scope.request, dialect: destination.dialect, atLogPosition: true });
  await course.collector.gather(batch, { until: logStartOf({ snapshot }).position });
  await course.inspect(batch);
  return snapshot;
}

/**
 * Applies a batch, and calls `onSettled` once it reads no more of the stream. Gives `mend`, having changed nothing, if
 * the batch turns out to have gaps, and `snapshot` if it took one.
 */
export function applyBatch(
  setting: Setting,
  course: Course,
  batch: LogBatch,
  { movesCounters, onSettled }: { movesCounters: boolean; onSettled: () => void },
): Promise<'applied' | 'snapshot' | 'mend'> {
  const { connections, transfer, reader, tally, signal } = setting;
  const { standing } = course;
  const { planning, tables } = standing;
  // The destination's lock is taken for one commit, so that other transfers get their turn between two.
  return inSession(connections, signal, async (session) => {
    const destination = await session.openDestination(transfer.to);
    await takeLock(destination, planning.lockTimeoutMs, session.signal, (message) => tally.say(message));
    const { ledger } = await destination.inventory(planning.ownership.owner.toSchema);
    requirePosition(ledger, reader, tables, course.position);
    let snapshot: Snapshot | undefined;
    if ((await completeFromCopy(destination, tables, batch)) && batch.gaps.size === 0) {
      snapshot = await snapshotFor(course, batch, session);
      await completeFromCopy(destination, tables, batch);
    }
    if (batch.gaps.size > 0 || batch.isRestructured) return 'mend';
    const changes = await planBatch(standing, batch, { snapshot, movesCounters });
    await snapshot?.release?.();
    batch.forget();
    onSettled();
    const { position } = batch;
    tally.add(await commitBatch(setting, standing, { session, destination, ledger }, changes, position));
    course.advance(position);
    return snapshot ? 'snapshot' : 'applied';
  });
}
