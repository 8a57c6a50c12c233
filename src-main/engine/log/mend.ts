/**
 * An ordinary sync from a snapshot that lies exactly at a position of the log. It is a copy's first run, and how one is
 * mended. The tables that the log can account for up to that position take their changes from it, and are not compared.
 */
import { isDeepStrictEqual } from 'node:util';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { tableKey, tableLabel } from '../../../src-shared/schema.ts';
import type { ChangeLog, LogPosition, LogStart, LogSurvey } from '../change-log.ts';
import type { Ledger } from '../ledger.ts';
import type { Plan, Planning, TablePlan } from '../plan/types.ts';
import type { LogStep } from '../run/transfer.ts';
import type { TableChanges } from '../sync/find-changes.ts';
import type { LogBatch } from './batch.ts';
import { changeSetOf } from './changes.ts';
import { type Course, Overtaken, type Standing, refsOf, requirePosition } from './course.ts';
import { completeFromCopy } from './lookups.ts';
import type { NetChanges } from './net-changes.ts';
import { loggedTableOf, signatureOf } from './tracking.ts';

export function logStartOf({ snapshot }: Pick<Planning, 'snapshot'>): LogStart {
  if (snapshot.logStart) return snapshot.logStart;
  throw new DataPortalError('failed', 'The source did not say where in its log the snapshot lies.');
}

/** The changes since the copy's position. Without a course, another process reads the log, and the position stays. */
export interface Carried {
  course?: Course;
  batch: LogBatch;
}

export class Mend implements LogStep {
  /** The one that the step commits. */
  position?: LogPosition;

  private constructor(
    private readonly reader: string,
    private readonly standing: Standing,
    /** From before the snapshot, so that whatever changes later is noticed by the next step. */
    private readonly survey: LogSurvey,
    private readonly carried: Carried | undefined,
    private readonly onGaps: (batch: LogBatch) => void,
  ) {}

  static async prepare(
    log: ChangeLog,
    reader: string,
    standing: Standing,
    carried: Mend['carried'],
    onGaps: Mend['onGaps'],
  ): Promise<Mend> {
    const refs = refsOf(standing.planning);
    await log.publish(refs);
    return new Mend(reader, standing, await log.survey(refs), carried, onGaps);
  }

  get wholeTables(): string[] {
    return this.standing.anew ?? [];
  }

  async changes({ tables: plans }: Plan, planning: Planning): Promise<Map<TablePlan, TableChanges>> {
    const given = new Map<TablePlan, TableChanges>();
    if (!this.carried) return given;
    const { course, batch } = this.carried;
    const { tables } = this.standing;
    const { destination, snapshot, inventory } = planning;
    requirePosition(inventory.ledger, this.reader, tables, (course ?? batch).position);
    await course?.collector.gather(batch, { until: logStartOf(planning).position });
    await course?.inspect(batch);

    const rules = destination.capabilities.values;
    const byLabel = new Map(plans.map((plan) => [plan.chosen.label, plan]));
    for (const [at, { plan: before, signature, logged, key }] of tables.entries()) {
      const plan = byLabel.get(before.chosen.label);
      const now =
        plan?.comparison && this.signatureOf(plan, planning) === signature && loggedTableOf(plan, destination);
      const isAlike = now && isDeepStrictEqual({ ...now.logged, table: logged.table }, logged);
      const isSameKey = plan?.merge?.key?.join('\0') === key?.map(({ to }) => to.name).join('\0');
      if (isAlike && isSameKey) continue;
      batch.addGap(at, plan ? 'its structure changed' : 'it is gone');
      batch.isRestructured = true;
    }
    if (!course && batch.gaps.size > 0) throw new Overtaken();
    await completeFromCopy(destination, tables, batch);
    this.onGaps(batch);
    for (const [at, table] of tables.entries()) {
      const plan = byLabel.get(table.plan.chosen.label);
      if (!plan || batch.gaps.has(at)) continue;
      const context = { rules, spool: batch.spool, snapshot };
      given.set(plan, await changeSetOf(plan, table, batch.tables[at] as NetChanges, context));
    }
    return given;
  }

  async record(ledger: Ledger, { tables: plans }: Plan, planning: Planning): Promise<Ledger> {
    const { reader, survey } = this;
    const start = logStartOf(planning);
    // The log is still kept for a copy that is only far behind, and must be until the commit has succeeded.
    if (!this.carried && !this.standing.anew) await start.keepFor(reader);
    if (this.carried?.course) this.carried.batch.position = start.position;
    const { position } = this.carried?.batch ?? start;
    this.position = position;
    const signatures = new Map(plans.map((plan) => [tableKey(plan.target), this.signatureOf(plan, planning)]));
    return ledger.map((entry) => {
      const signature = planning.ownership.isOwn(entry) ? signatures.get(tableKey(entry.table)) : undefined;
      if (signature === undefined) return entry.log?.reader === reader ? { ...entry, log: undefined } : entry;
      return { ...entry, log: { reader, server: survey.server, listing: survey.listing, signature, position } };
    });
  }

  /** A table that has appeared since the survey has no mark, so the next step compares it again. */
  private signatureOf({ chosen, source }: TablePlan, planning: Planning): string {
    const place = refsOf(this.standing.planning).findIndex((table) => tableLabel(table) === chosen.label);
    return signatureOf(chosen, source, this.survey.marks[place], planning);
  }
}
