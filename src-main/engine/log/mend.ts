/**
 * An ordinary sync from a snapshot that lies exactly at a position of the log. It is a copy's first run, and how one is
 * mended. The tables that the log can account for up to that position take their changes from it, and are not compared.
 */
import { isDeepStrictEqual } from 'node:util';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { tableKey, tableLabel } from '../../../src-shared/schema.ts';
import type { LogPosition, LogStart } from '../change-log.ts';
import type { Planning, TablePlan } from '../plan/types.ts';
import { type LogStep, TransferRun } from '../run/transfer.ts';
import type { TableChanges } from '../sync/find-changes.ts';
import type { LogBatch } from './batch.ts';
import { changeSetOf } from './changes.ts';
import { type Course, Overtaken, requirePosition } from './course.ts';
import { completeFromCopy } from './lookups.ts';
import type { NetChanges } from './net-changes.ts';
import { type Setting, type Standing, loggedTableOf, recordOf, refsOf, signatureOf } from './tracking.ts';

export function logStartOf({ snapshot }: Pick<Planning, 'snapshot'>): LogStart {
  if (snapshot.logStart) return snapshot.logStart;
  throw new DataPortalError('failed', 'The source did not say where in its log the snapshot lies.');
}

/** The changes since the copy's position. Without a course, another process reads the log, and the position stays. */
interface Carried {
  course?: Course;
  batch: LogBatch;
  /** The step reports no progress. */
  isQuiet: boolean;
}

/** The changes of each table that the batch accounts for, up to the planning's snapshot. `signed` has each plan's signature. */
async function carriedChanges(
  { reader, tally }: Setting,
  { tables }: Standing,
  { course, batch }: Carried,
  signed: Map<TablePlan, string>,
  planning: Planning,
): Promise<Map<TablePlan, TableChanges>> {
  const { destination, snapshot, inventory } = planning;
  // The process that reads the log may have moved the copy further, and it stays there.
  if (!course && tables[0])
    batch.position = recordOf(inventory.ledger, reader, tables[0].plan.chosen.label)?.position ?? batch.position;
  requirePosition(inventory.ledger, reader, tables, (course ?? batch).position);
  await course?.collector.gather(batch, { until: logStartOf(planning).position });
  await course?.inspect(batch);

  const byLabel = new Map([...signed.keys()].map((plan) => [plan.chosen.label, plan]));
  for (const [at, { plan: before, signature, logged, key }] of tables.entries()) {
    const plan = byLabel.get(before.chosen.label);
    const now = plan?.comparison && signed.get(plan) === signature && loggedTableOf(plan, destination);
    const isAlike = now && isDeepStrictEqual({ ...now.logged, table: logged.table }, logged);
    const isSameKey = plan?.merge?.key?.join('\0') === key?.map(({ to }) => to.name).join('\0');
    if (isAlike && isSameKey) continue;
    batch.addGap(at, plan ? 'its structure changed' : 'it is gone');
    batch.isRestructured = true;
  }
  if (!course && (batch.gaps.size > 0 || signed.size > tables.length)) throw new Overtaken();
  await completeFromCopy(destination, tables, batch);
  tally.sayMending(
    [...batch.gaps].flatMap(([at, reason]): [string, string][] => {
      const table = tables[at];
      return table && reason !== table.coverage.reason ? [[table.plan.chosen.label, reason]] : [];
    }),
  );

  const given = new Map<TablePlan, TableChanges>();
  const context = { rules: destination.capabilities.values, spool: batch.spool, snapshot };
  for (const [at, table] of tables.entries()) {
    const plan = byLabel.get(table.plan.chosen.label);
    if (plan && !batch.gaps.has(at))
      given.set(plan, await changeSetOf(plan, table, batch.tables[at] as NetChanges, context));
  }
  return given;
}

/** Compares what the carried changes cannot account for, or without any every table. */
export async function mend(setting: Setting, standing: Standing, carried?: Carried): Promise<void> {
  const { connections, transfer, options, reader, tally, log, signal } = setting;
  tally.sayMending(standing.reasons);
  standing.reasons.clear();
  const refs = refsOf(standing.planning);
  await log.publish(refs);
  // From before the snapshot, so that whatever changes later is noticed by the next step.
  const { server, listing, marks } = await log.survey(refs);
  /** A table that has appeared since the survey has no mark, so the next step compares it again. */
  const sign = ({ chosen, source }: TablePlan, planning: Planning): string =>
    signatureOf(chosen, source, marks[refs.findIndex((table) => tableLabel(table) === chosen.label)], planning);
  let committed: LogPosition | undefined;

  const step: LogStep = {
    wholeTables: standing.anew ?? [],
    async changes({ tables }, planning) {
      if (!carried) return new Map();
      const signed = new Map(tables.map((plan) => [plan, sign(plan, planning)]));
      return carriedChanges(setting, standing, carried, signed, planning);
    },
    async record(ledger, { tables }, planning) {
      const start = logStartOf(planning);
      // The log is still kept for a copy that is only far behind, and must be until the commit has succeeded.
      if (!carried && !standing.anew) await start.keepFor(reader);
      if (carried?.course) carried.batch.position = start.position;
      const position = (committed = (carried?.batch ?? start).position);
      const signatures = new Map(tables.map((plan) => [tableKey(plan.target), sign(plan, planning)]));
      return ledger.map((entry) => {
        const signature = planning.ownership.isOwn(entry) ? signatures.get(tableKey(entry.table)) : undefined;
        if (signature === undefined) return entry.log?.reader === reader ? { ...entry, log: undefined } : entry;
        return { ...entry, log: { reader, server, listing, signature, position } };
      });
    },
  };
  const onProgress = carried?.isQuiet ? undefined : options.onProgress;
  tally.add(
    await new TransferRun(connections, transfer, { ...options, signal, onProgress }, step).attemptWithoutRefused(),
  );
  carried?.course?.advance(carried.batch.position);
  // Where another process has begun to read meanwhile, that one moves the slot.
  if (standing.anew && committed) await log.skipTo?.(committed).catch(() => undefined);
}
