import { randomUUID } from 'node:crypto';
import { DataPortalError, fromFailure, isKind, toFailure } from '../../../src-shared/errors.ts';
import { advised } from '../../../src-shared/remedies.ts';
import type { Note, ProgressEvent, TransferResult } from '../../../src-shared/report.ts';
import { tableLabel, tableRef } from '../../../src-shared/schema.ts';
import type { Transfer } from '../../../src-shared/transfer.ts';
import { counted, nameList } from '../../../src-shared/wording.ts';
import type { Connections } from '../connector.ts';
import type { Destination } from '../destination.ts';
import type { RunOptions } from '../engine.ts';
import type { Ledger } from '../ledger.ts';
import { gather } from '../notes.ts';
import { reportObjects, withObjectRecords } from '../plan/objects.ts';
import { type Plan, type Planning, type TablePlan, actionOf } from '../plan/types.ts';
import { requirePermissions } from '../planner/effects.ts';
import { inspectEnds, lockTimeoutOf, openEnds } from '../planner/ends.ts';
import { makePlan } from '../planner/plan.ts';
import { withOtherMisfits } from '../planner/survey.ts';
import { Resumption } from '../resume/resumption.ts';
import { type Session, inSession } from '../session.ts';
import type { Snapshot } from '../source.ts';
import { compareTables, tablesToCopyWhole } from '../sync/compare-tables.ts';
import type { TableChanges } from '../sync/find-changes.ts';
import { proveViews } from '../translator/prove-views.ts';
import { loadTables } from './load.ts';
import { takeLock } from './lock.ts';
import { releaseDisplaced } from './log-readers.ts';
import { recordLoads } from './record.ts';
import { MOST_REFUSALS, type Refusal, findRefusals, isRefusal, withRefusalRemedies } from './refusals.ts';
import { EMPTY_OUTCOME, type Outcome, countOverwritten, outcomeOf, summaryOf, withTranslations } from './result.ts';
import { withRetries } from './retry.ts';

/** What makes a sync one step of a run from the log. Its snapshot lies exactly at a position of that. */
export interface LogStep {
  /** The labels of the tables to copy whole without comparing them. */
  readonly wholeTables: string[];
  /** The changes of the tables that need no comparison. */
  changes(plan: Plan, planning: Planning): Promise<Map<TablePlan, TableChanges>>;
  /** Adds the position to the ledger. The commit follows at once. */
  record(ledger: Ledger, plan: Plan, planning: Planning): Promise<Ledger>;
}

/** One transfer, through as many attempts as passing faults call for. */
export class TransferRun {
  private readonly id = randomUUID();
  private readonly started = performance.now();
  private readonly emit: (event: ProgressEvent) => void;
  private readonly lockTimeoutMs: number;
  private readonly resumption = new Resumption();
  private createdDatabase = false;
  private canRefuse = false;
  /** Chooses the ledger that an attempt writes. */
  private toSchema?: string;
  private readonly refused: Refusal[] = [];
  /** The last attempt's tables once they were compared, and the labels of those whose changes did not fit. */
  private settled: TablePlan[] = [];
  private readonly refusedChanges: Set<string>;
  /** The result of an attempt that asked for a commit and never heard the answer. */
  private inDoubt?: Outcome;

  constructor(
    private readonly connections: Connections,
    private readonly transfer: Transfer,
    private readonly options: RunOptions,
    private readonly logStep?: LogStep,
  ) {
    this.lockTimeoutMs = lockTimeoutOf(transfer);
    this.refusedChanges = new Set(logStep?.wholeTables);
    this.emit = options.onProgress ?? ((): void => undefined);
  }

  async perform(): Promise<TransferResult> {
    const { signal } = this.options;
    const attempt = (): Promise<Outcome> => this.attemptWithoutRefused();
    const { connections, transfer, resumption } = this;
    const hasAdvanced = (): boolean => resumption.takeAdvance();
    const result = await withRetries(attempt, this.say, signal, hasAdvanced).catch(async (error: unknown) => {
      if (!isKind(error, 'interrupted')) await resumption.discard(connections, transfer.to, this.createdDatabase);
      else if (resumption.hasLeft && !this.inDoubt) {
        const message = advised`${error} The rows so far are kept out of sight. Start the same transfer again to resume it.`;
        throw new DataPortalError('interrupted', message, { cause: error, tables: error.tables });
      }
      throw this.doubting(error);
    });
    return { ...result, seconds: (performance.now() - this.started) / 1000 };
  }

  /**
   * Where the source has separate inputs, those that the destination refuses are left out, and the others load. It is
   * not tried again after a fault: the ledger tells the caller whether it was committed.
   */
  async attemptWithoutRefused(): Promise<Outcome> {
    const { connections, transfer, options, refused } = this;
    for (;;) {
      try {
        const outcome = await inSession(connections, options.signal, (session) =>
          this.attempt(session).catch((error: unknown) => {
            if (isKind(error, 'interrupted', 'unreachable') && !options.signal?.aborted) this.resumption.leave();
            throw error;
          }),
        );
        return { ...outcome, notes: outcome.notes.map((note) => withRefusalRemedies(note, refused)) };
      } catch (error) {
        const unfit = tablesToCopyWhole(error, this.settled.splice(0)).filter(
          (label) => !this.refusedChanges.has(label),
        );
        for (const label of unfit) this.refusedChanges.add(label);
        if (unfit.length > 0) {
          this.say(
            `The changes do not fit, so the run starts over with all rows of ${nameList(unfit)}. ${toFailure(error).message}`,
          );
          continue;
        }
        if (refused.length > 0 && isKind(error, 'mismatch'))
          throw fromFailure(withRefusalRemedies(toFailure(error), refused));
        if (!this.canRefuse || !isRefusal(error) || refused.length >= MOST_REFUSALS) throw error;
        this.say('The destination refused some rows. Looking for them.');
        const more = await findRefusals(connections, transfer, options, refused);
        if (more.length === 0) throw error;
        refused.push(...more);
      }
    }
  }

  private doubting(error: unknown): Error {
    if (!this.inDoubt) return error as Error;
    const doubt =
      'The connection was lost during the commit, so the destination holds either the whole old copy or the whole new one.';
    return new DataPortalError(
      'interrupted',
      isKind(error, 'cancelled') ? doubt : advised`${toFailure(error)} ${doubt}`,
    );
  }

  private readonly say = (message: string): void => this.emit({ type: 'status', message });

  private async lock(destination: Destination, signal: AbortSignal): Promise<void> {
    const isMissing = destination.fingerprint === undefined;
    await takeLock(destination, this.lockTimeoutMs, signal, this.say);
    this.createdDatabase ||= isMissing;
    if (isMissing) this.say('Created the destination database.');
  }

  /** Asks the destination's ledger whether the commit in doubt took place. */
  private async settleDoubt(session: Session): Promise<boolean> {
    const destination = await session.openDestination(this.transfer.to);
    await this.lock(destination, session.signal);
    return (await destination.inventory(this.toSchema)).ledger.some(({ run }) => run === this.id);
  }

  private async attempt(session: Session): Promise<Outcome> {
    const { transfer, options, connections } = this;
    if (this.inDoubt) {
      if (await inSession(connections, session.signal, (inner) => this.settleDoubt(inner))) return this.inDoubt;
      this.inDoubt = undefined;
    }

    const source = await session.openSource(transfer.from);
    source.onLog?.(this.say);
    const idle = await source.feed?.idle();
    if (idle) return { ...EMPTY_OUTCOME, notes: idle };

    const ends = await openEnds(session, transfer, options, source);
    const { destination, scope } = ends;
    this.say(`Connected to the source, and to ${destination.product}.`);
    await this.lock(destination, session.signal);
    const planning = await inspectEnds(ends, {
      ...options,
      refused: this.refused,
      atLogPosition: this.logStep && true,
    });
    const planned = await makePlan(planning);
    requirePermissions(planned.effects, transfer, options);
    const loading = { ...planning, signal: session.signal, emit: this.emit, spool: session.spool };
    this.toSchema = planning.ownership.owner.toSchema;
    const known = await this.logStep?.changes(planned, planning);
    const plan = await compareTables(planned, { ...loading, refusedChanges: this.refusedChanges, known });
    // Where a log's changes are refused, comparing comes before copying whole.
    this.settled = known?.size ? [] : [...plan.tables];
    this.canRefuse = planning.snapshot.inputs?.refuse !== undefined;

    const created = plan.tables
      .filter((table) => ['create', 'replace'].includes(actionOf(table)))
      .map(({ target }) => tableLabel(target));
    if (created.length > 0) this.say(`Creating ${counted(created.length, 'table')}: ${nameList(created)}.`);
    const checkpoints = await this.resumption.begin(plan, planning);
    if (plan.objects) await destination.objects?.prepare?.(plan.objects.changes);
    const loaded = await loadTables(plan.tables, { ...loading, checkpoints }, plan.changes).catch(
      async (error: unknown) => Promise.reject((await withOtherMisfits(error, plan.tables, planning)) as Error),
    );
    const removes = plan.tables.some((table) => actionOf(table) === 'replace' || table.merge?.remove);
    if (removes && (await planning.snapshot.inputs?.nothingNew()))
      return { ...EMPTY_OUTCOME, notes: await afterCommit(planning.snapshot) };
    const staged = loaded.map((each) => each.plan);
    const views = await proveViews(plan.objects, staged, loading, this.say);
    const { objects } = views;
    const written = await recordLoads(plan.tables, loaded, planning);
    const memory = await planning.snapshot.inputs?.memory();
    const entries = planning.ownership.ledgerAfter(written, plan.drops, { id: this.id, whole: scope.whole, memory });
    const overwritten = await countOverwritten(plan.tables, destination);
    const outcome = (commitNotes?: Note[]): Outcome => ({
      ...withTranslations(outcomeOf(plan, loaded, overwritten), plan, loaded, views, commitNotes),
      ...reportObjects(objects, commitNotes),
      createdDatabase: this.createdDatabase,
      verified: Boolean(transfer.verify),
    });

    await planning.snapshot.confirm?.();
    const ledger = (await this.logStep?.record(entries, plan, planning)) ?? entries;
    await planning.snapshot.release?.();
    session.signal.throwIfAborted();
    const notes = await destination
      .commit({
        keep: plan.tables.flatMap((table) => (actionOf(table) === 'keep' ? tableRef(table.target) : [])),
        drop: plan.drops,
        dropViews: plan.effects.some(({ withViews }) => withViews),
        properties: scope.whole && planning.sameVendor ? planning.snapshot.properties : undefined,
        objects: objects?.changes,
        ledger: withObjectRecords(ledger, objects),
        lockTimeoutMs: this.lockTimeoutMs,
        fireTriggers: transfer.fireTriggers,
        verify: transfer.verify,
      })
      .catch((error: unknown) => {
        if (isKind(error, 'interrupted') && !session.signal.aborted) this.inDoubt = outcome();
        throw error;
      });
    const result = outcome(notes);
    if (result.dropped.length > 0) this.say(`Removed ${nameList(result.dropped)}.`);
    this.say(summaryOf(result));
    const slots = await releaseDisplaced(connections, transfer.from, planning.inventory.ledger, ledger);
    const tidying = await afterCommit(planning.snapshot);
    return { ...result, notes: [...result.notes, ...gather(notes), ...slots, ...tidying] };
  }
}

async function afterCommit(snapshot: Snapshot): Promise<Note[]> {
  try {
    return (await snapshot.inputs?.committed()) ?? [];
  } catch (error) {
    const message = `The rows are loaded, but tidying the source failed. ${toFailure(error).message}`;
    return [{ kind: 'caution', message }];
  }
}
