/** A sync that takes its changes from the source's log: once up to the log's present end, or following it. */
import { setTimeout as sleep } from 'node:timers/promises';
import { DataPortalError, isKind, toFailure } from '../../../src-shared/errors.ts';
import type { TransferResult } from '../../../src-shared/report.ts';
import { tableLabel } from '../../../src-shared/schema.ts';
import type { Transfer } from '../../../src-shared/transfer.ts';
import { grouped, nameList } from '../../../src-shared/wording.ts';
import { type ChangeLog, LogBusy, LogGone, type LogPosition } from '../change-log.ts';
import type { Connections } from '../connector.ts';
import type { RunOptions } from '../engine.ts';
import { excessOf, readerName } from '../log-reader.ts';
import { inspectEnds, openEnds } from '../planner/ends.ts';
import { releaseReader, withLog } from '../run/log-readers.ts';
import { withRetries } from '../run/retry.ts';
import { inSession } from '../session.ts';
import type { Source } from '../source.ts';
import { type Ending, type Goal, advance } from './advance.ts';
import { LogBatch } from './batch.ts';
import { Course, Overtaken } from './course.ts';
import { mend } from './mend.ts';
import { Tally } from './tally.ts';
import { type Setting, type Standing, findStanding, refsOf, startingOver } from './tracking.ts';

const BUSY_PAUSE_MS = 500;
const BUSY_WAIT_MS = 5 * 60_000;
const [FIRST_PAUSE_MS, LONGEST_PAUSE_MS] = [250, 5000];

/** The labels of the tables that may be why the destination refused a batch. Undefined if comparing would not help. */
function suspectsOf(error: unknown, { tables }: Standing): string[] | undefined {
  if (!isKind(error, 'constraint', 'value', 'mismatch', 'not-found', 'failed')) return undefined;
  const named = tables.filter(({ plan }) =>
    error.tables?.some((name) => name === plan.chosen.label || name === tableLabel(plan.target)),
  );
  return (named.length > 0 ? named : tables).map(({ plan }) => plan.chosen.label);
}

export class LogRun {
  private readonly reader: string;
  private readonly tally: Tally;
  private readonly goal: Goal = { suspects: new Map() };
  /** Why the copy must start over, until it has. A loss `at` a position also ends when another run moves the copy on. */
  private loss?: { reason: string; at?: LogPosition };
  /** The source may keep something for a copy that has no position. */
  private isUnrecorded = false;
  /** The copy has had a position during this run. */
  private isUnderWay = false;
  private busySince?: number;

  constructor(
    private readonly connections: Connections,
    private readonly transfer: Transfer,
    private readonly options: RunOptions,
  ) {
    this.reader = readerName(connections, transfer, options);
    this.tally = new Tally(options.onProgress ?? ((): void => undefined));
    if (options.resetWatermarks) this.loss = { reason: 'that was asked for' };
  }

  async perform(): Promise<TransferResult> {
    const { connections, transfer, tally } = this;
    try {
      await this.persist();
    } catch (error) {
      if (this.isUnrecorded) await releaseReader(connections, transfer.from, this.reader).catch(() => false);
      if (!isKind(error, 'cancelled') || !this.isUnderWay) throw error;
      const partly = 'The run was cancelled. The copy has whole transactions, and the next run carries on after them.';
      if (!transfer.follow) throw tally.steps > 0 ? new DataPortalError('cancelled', partly) : error;
    } finally {
      tally.stopReporting();
    }
    const result = tally.result();
    const { inserted, updated, deleted } = result;
    const changes = `${grouped(inserted)} inserted, ${grouped(updated)} updated and ${grouped(deleted)} deleted`;
    tally.say(`${transfer.follow ? 'Stopped following' : 'Caught up with'} the log, with ${changes}.`);
    return result;
  }

  /** Once it is under way, a run that follows outlasts any outage. */
  private async persist(): Promise<void> {
    const { tally, transfer, options } = this;
    const say = (message: string): void => tally.say(message);
    const isLasting = (): boolean => Boolean(transfer.follow) && this.isUnderWay;
    let [pause, steps] = [FIRST_PAUSE_MS, 0];
    const attempt = (): Promise<boolean> =>
      this.attempt().then(
        () => true,
        (error: unknown) => {
          if (!isLasting() || !isKind(error, 'interrupted', 'unreachable', 'locked')) throw error;
          tally.behindSince ??= Date.now();
          say(`${error.message} Trying again until it works.`);
          return false;
        },
      );
    while (!(await withRetries(attempt, say, options.signal))) {
      pause = tally.steps > steps ? FIRST_PAUSE_MS : Math.min(2 * pause, LONGEST_PAUSE_MS);
      steps = tally.steps;
      await sleep(pause, undefined, { signal: options.signal }).catch(() => undefined);
    }
  }

  private attempt(): Promise<void> {
    const { connections, transfer, options, reader, tally } = this;
    return inSession(connections, options.signal, async (session) => {
      const { signal } = session;
      let source: Source | undefined = await session.openSource(transfer.from);
      await withLog(source, reader, signal, async (log) => {
        const setting = { connections, transfer, options, reader, tally, log, signal };
        for (let ending: Ending = { next: 'replan' }; ending.next !== 'finish'; source = undefined) {
          const standing = await this.findStanding(setting, source);
          ending = await this.proceed(setting, standing);
          if (ending.next === 'copy anew') ending = await this.copyAnew(setting, standing, ending.tables);
        }
      });
    });
  }

  /** Looks at both ends, and changes neither but to give up a slot that holds too much. It closes `opened`. */
  private findStanding(setting: Setting, opened?: Source): Promise<Standing> {
    const { connections, transfer, options, tally, log, signal } = setting;
    return inSession(connections, signal, async (session) => {
      const source = opened ?? (await session.openSource(transfer.from));
      const ends = await openEnds(session, transfer, options, source).catch(async (error: unknown) => {
        // The slot grows fastest when the destination is away.
        await this.enforceBound(log, (await log.survey([])).heldBytes);
        throw error;
      });
      tally.note(await log.check(refsOf(ends)));
      const survey = await log.survey(refsOf(ends));
      await this.enforceBound(log, survey.heldBytes);
      const planning = await inspectEnds(ends, { ...options, peek: true });
      await source.close();
      const standing = await findStanding(setting, planning, survey);
      if (this.loss?.at && this.loss.at.at !== standing.position?.at) this.loss = undefined;
      return this.loss ? startingOver(standing, this.loss.reason) : standing;
    });
  }

  private async enforceBound(log: ChangeLog, heldBytes: number | undefined): Promise<void> {
    const excess = excessOf(this.transfer, (this.tally.heldBytes = heldBytes));
    if (excess === undefined) return;
    await log.release();
    [this.loss, this.tally.heldBytes] = [{ reason: excess }, undefined];
    this.tally.say(`To spare the source's disk, ${excess}.`);
  }

  /** Moves the copy on from where it stands. */
  private async proceed(setting: Setting, standing: Standing): Promise<Ending> {
    const { tally, goal, transfer } = this;
    const { position } = standing;
    if (!position) return this.startOver(setting, standing);
    this.isUnderWay = true;
    if (!transfer.follow) goal.end ??= await setting.log.end();
    tally.noteCoverage(standing.tables);
    tally.include(standing.tables);
    let course: Course | undefined;
    try {
      course = await Course.open(setting.log, standing);
      tally.say(`Connected to the source's log, and to ${standing.planning.destination.product}.`);
      this.busySince = undefined;
      if (transfer.follow) {
        tally.say("Following the source's log.");
        tally.startReporting();
      }
      return await advance(setting, course, goal);
    } catch (error) {
      if (error instanceof LogBusy || error instanceof Overtaken) {
        // A single run is done once another has taken the copy far enough.
        const isFarEnough = goal.end && position.at >= goal.end.at && !standing.isOutdated && goal.suspects.size === 0;
        if (isFarEnough) return await this.moveCounters(setting, standing, position);
        if (error instanceof LogBusy) await this.awaitOther(setting);
      } else if (error instanceof LogGone) {
        this.loss = { reason: error.message, at: course?.position ?? position };
        goal.end = undefined;
      } else this.suspect(error, standing);
      return { next: 'replan' };
    } finally {
      await course?.collector.stream.close();
    }
  }

  /** The copy keeps its position until the snapshot commits, so the log remains to fall back on. */
  private async copyAnew(setting: Setting, standing: Standing, tables: string[]): Promise<Ending> {
    const { tally, goal, transfer } = this;
    tally.say(
      `The copy is so far behind that a new snapshot is quicker than the log. Copying ${nameList(tables)} anew.`,
    );
    try {
      await mend(setting, { ...standing, tables: [], position: undefined, reasons: new Map(), anew: tables });
    } catch (error) {
      goal.keepsToLog = true;
      if (isKind(error, 'cancelled', 'interrupted')) throw error;
      tally.say(`${toFailure(error).message} Carrying on without a new snapshot.`);
      return { next: 'replan' };
    }
    goal.suspects.clear();
    tally.caughtUp();
    tally.heldBytes = (await setting.log.survey([])).heldBytes;
    return { next: transfer.follow ? 'replan' : 'finish' };
  }

  private async startOver(setting: Setting, standing: Standing): Promise<Ending> {
    this.isUnrecorded = true;
    await mend(setting, standing);
    [this.isUnrecorded, this.isUnderWay, this.loss] = [false, true, undefined];
    this.goal.suspects.clear();
    this.tally.caughtUp();
    if (this.transfer.follow) return { next: 'replan' };
    this.tally.noteCoverage((await this.findStanding(setting)).tables);
    return { next: 'finish' };
  }

  /** Has the tables compared that a refused batch may be due to, and then all. What is refused after that is the run's error. */
  private suspect(error: unknown, standing: Standing): void {
    const { suspects } = this.goal;
    const all = standing.tables.map(({ plan }) => plan.chosen.label);
    const named = suspectsOf(error, standing);
    const fresh = (suspects.size > 0 ? named && all : named)?.filter((label) => !suspects.has(label)) ?? [];
    if (fresh.length === 0) throw error;
    const detail = toFailure(error).message.replace(/\.$/, '');
    const reason = isKind(error, 'constraint')
      ? 'a change found no row, or did not fit the copy'
      : 'the copy refused a change';
    this.tally.say(`The copy does not take the log's changes as they are. ${detail}.`);
    for (const label of fresh) suspects.set(label, reason);
  }

  private moveCounters(setting: Setting, standing: Standing, position: LogPosition): Promise<Ending> {
    return mend(setting, standing, { batch: new LogBatch(standing.tables, position), isQuiet: true }).then(
      () => ({ next: 'finish' }),
      (error: Error) => (error instanceof Overtaken ? { next: 'replan' } : Promise.reject(error)),
    );
  }

  private async awaitOther({ signal }: Setting): Promise<void> {
    if (this.goal.end && Date.now() - (this.busySince ??= Date.now()) > BUSY_WAIT_MS)
      throw new DataPortalError('locked', 'Another process reads the log for this copy, but does not catch up.');
    this.tally.say('Another process is reading the log for this copy. Waiting for it.');
    await sleep(BUSY_PAUSE_MS, undefined, { signal });
  }
}
