/** The two ways in which a run from the log moves a copy on: by applying a batch, and by mending. */
import { isKind } from '../../../src-shared/errors.ts';
import { tableLabel } from '../../../src-shared/schema.ts';
import type { Transfer } from '../../../src-shared/transfer.ts';
import type { ChangeLog, LogPosition } from '../change-log.ts';
import type { Connections } from '../connector.ts';
import type { RunOptions } from '../engine.ts';
import { takeLock } from '../run/lock.ts';
import { runLogStep } from '../run/transfer.ts';
import { type Session, inSession } from '../session.ts';
import type { Snapshot } from '../source.ts';
import { type Locked, commitBatch, planBatch } from './apply.ts';
import type { LogBatch } from './batch.ts';
import { type Course, type Standing, requirePosition } from './course.ts';
import { completeFromCopy } from './lookups.ts';
import { type Carried, Mend, logStartOf } from './mend.ts';
import type { Tally } from './tally.ts';

/** What stays the same through one connection to the log. */
export interface Setting {
  connections: Connections;
  transfer: Transfer;
  options: RunOptions;
  reader: string;
  tally: Tally;
  log: ChangeLog;
  signal: AbortSignal;
}

/** The labels of the tables that may be why the destination refused a batch. Undefined if comparing would not help. */
export function suspectsOf(error: unknown, { tables }: Standing): string[] | undefined {
  if (!isKind(error, 'constraint', 'value', 'mismatch', 'not-found', 'failed')) return undefined;
  const named = tables.filter(({ plan }) =>
    error.tables?.some((name) => name === plan.chosen.label || name === tableLabel(plan.target)),
  );
  return (named.length > 0 ? named : tables).map(({ plan }) => plan.chosen.label);
}

/** Takes the destination's lock for one commit. Other transfers get their turn between two. */
function whileLocked<Result>(
  { connections, transfer, reader, tally, signal }: Setting,
  { planning, tables }: Standing,
  position: LogPosition,
  work: (locked: Locked) => Promise<Result>,
): Promise<Result> {
  return inSession(connections, signal, async (session) => {
    const destination = await session.openDestination(transfer.to);
    await takeLock(destination, planning.lockTimeoutMs, session.signal, (message) => tally.say(message));
    const { ledger } = await destination.inventory(planning.ownership.owner.toSchema);
    requirePosition(ledger, reader, tables, position);
    return work({ session, destination, ledger });
  });
}

/** Takes a snapshot, and gathers the batch on to its position. */
async function snapshotFor(course: Course, batch: LogBatch, session: Session, transfer: Transfer): Promise<Snapshot> {
  const { scope, destination } = course.standing.planning;
  const source = await session.openSource(transfer.from);
  const snapshot = await source.snapshot({ ...scope.request, dialect: destination.dialect, atLogPosition: true });
  const { position } = logStartOf({ snapshot });
  await course.collector.gather(batch, { until: position });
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
  const { standing } = course;
  return whileLocked(setting, standing, course.position, async (locked) => {
    const complete = (): Promise<boolean> => completeFromCopy(locked.destination, standing.tables, batch);
    let snapshot: Snapshot | undefined;
    if ((await complete()) && batch.gaps.size === 0) {
      snapshot = await snapshotFor(course, batch, locked.session, setting.transfer);
      await complete();
    }
    if (batch.gaps.size > 0 || batch.isRestructured) return 'mend';
    const changes = await planBatch(standing, batch, { snapshot, movesCounters });
    await snapshot?.release?.();
    batch.forget();
    onSettled();
    const { position } = batch;
    setting.tally.add(await commitBatch(locked, standing, changes, { reader: setting.reader, position }));
    course.advance(position);
    return snapshot ? 'snapshot' : 'applied';
  });
}

/** Compares what the batch cannot account for, or without one every table. A quiet step reports no progress. */
export async function mend(
  setting: Setting,
  standing: Standing,
  carried: Carried | undefined,
  isQuiet: boolean,
): Promise<void> {
  const { connections, transfer, options, reader, tally, log, signal } = setting;
  tally.sayMending(standing.reasons);
  standing.reasons.clear();
  const sayGaps = ({ gaps }: LogBatch): void =>
    tally.sayMending(
      [...gaps].flatMap(([at, reason]): [string, string][] => {
        const table = standing.tables[at];
        return table && reason !== table.coverage.reason ? [[table.plan.chosen.label, reason]] : [];
      }),
    );
  const step = await Mend.prepare(log, reader, standing, carried, sayGaps);
  const onProgress = isQuiet ? undefined : options.onProgress;
  tally.add(await runLogStep(connections, transfer, { ...options, signal, onProgress }, step));
  carried?.course?.advance(carried.batch.position);
  // Where another process has begun to read meanwhile, that one moves the slot.
  if (standing.anew && step.position) await log.skipTo?.(step.position).catch(() => undefined);
}
