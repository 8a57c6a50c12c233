/** Takes a copy along its source's log, batch by batch, for as long as its plan holds. */
import { setTimeout as sleep } from 'node:timers/promises';
import { LogGone, type LogPosition } from '../change-log.ts';
import { excessOf } from '../log-reader.ts';
import { applyBatch } from './apply.ts';
import { Backlog } from './backlog.ts';
import { LogBatch } from './batch.ts';
import type { Course } from './course.ts';
import { mend } from './mend.ts';
import type { Setting } from './tracking.ts';

/** While following: the least time from one commit to the next, and from one snapshot to the next. */
const [STEP_MS, SNAPSHOT_PAUSE_MS] = [100, 500];
/** How often an idle run looks for changes that are not in the log. */
const IDLE_MS = 1000;
/** How often it records a position that has moved though its tables have not, and compares unlogged tables. */
const IDLE_STEP_MS = 5000;

export interface Goal {
  /** Absent for a run that follows. */
  end?: LogPosition;
  /** The tables to compare in the first step, each with the reason, by label. */
  suspects: Map<string, string>;
  /** A new snapshot has failed, so a backlog is applied however long it is. */
  keepsToLog?: boolean;
}

/** How a stretch of a run from the log ended, and so what the run does next. */
export type Ending =
  | { next: 'finish' }
  /** The plan no longer holds, so both ends are looked at again. */
  | { next: 'replan' }
  /** A new snapshot of the tables with these labels is quicker than the rest of the log. */
  | { next: 'copy anew'; tables: string[] };

/** Goes on until the goal's end, a step that changed the tables' structure, or a backlog that is too long. */
export async function advance(setting: Setting, course: Course, goal: Goal): Promise<Ending> {
  const { tally, transfer, signal } = setting;
  const { standing, collector } = course;
  const { end, suspects } = goal;
  const backlog = goal.keepsToLog ? undefined : new Backlog(setting.log, standing);
  let [steppedAt, dueAt, isApplying, isFirst] = [Date.now(), 0, false, true];

  const gather = (from: LogPosition): { batch: LogBatch; done: Promise<unknown> } => {
    const [batch, idleAt] = [new LogBatch(standing.tables, from), Date.now() + (isFirst ? 0 : IDLE_MS)];
    const isDue = (): boolean => {
      tally.behindSince ??= batch.since;
      return !end && !isApplying && Date.now() >= (batch.isEmpty ? idleAt : dueAt);
    };
    const done = collector.gather(batch, { until: end, isBounded: true, isDue });
    // It runs beside a commit, and a failure counts once that is over.
    done.catch(() => undefined);
    return { batch, done };
  };

  let upcoming: ReturnType<typeof gather> | undefined = gather(course.position);
  for (; ; upcoming ??= gather(course.position)) {
    const { batch, done }: ReturnType<typeof gather> = upcoming;
    upcoming = undefined;
    try {
      await done;
      const startedAt = Date.now();
      tally.behindSince = batch.since ?? (batch.isEmpty ? undefined : tally.behindSince);
      tally.heldBytes = (await course.inspect(batch)).heldBytes;
      const excess = excessOf(transfer, tally.heldBytes);
      if (excess) throw new LogGone(excess);
      const anew = await backlog?.tablesToCopy(course.position, batch, end);
      if (anew?.length) return { next: 'copy anew', tables: anew };
      batch.isRestructured ||= standing.isOutdated;
      const isIdle = batch.isEmpty && !isFirst && startedAt - steppedAt < IDLE_STEP_MS;
      const isStill = batch.isEmpty && batch.position.at === course.position.at && !course.hasUnloggedTables;
      if (!end && (isIdle || (isStill && !isFirst))) continue;

      for (const [at, { plan, coverage }] of standing.tables.entries()) {
        const reason = coverage.detail === 'nothing' ? coverage.reason : suspects.get(plan.chosen.label);
        if (reason !== undefined) batch.addGap(at, reason);
      }
      const isAtEnd = (): boolean => end !== undefined && batch.position.at >= end.at;
      const onSettled = (): void => {
        [isApplying, dueAt] = [true, startedAt + STEP_MS];
        if (!isAtEnd()) upcoming = gather(batch.position);
      };
      const mustMend = batch.gaps.size > 0 || batch.isRestructured || (isAtEnd() && course.hasSequences);
      const movesCounters = end ? isAtEnd() : isFirst;
      const way = mustMend ? 'mend' : await applyBatch(setting, course, batch, { movesCounters, onSettled });
      if (way === 'mend') await mend(setting, standing, { course, batch, isQuiet: !end && !batch.isRestructured });
      suspects.clear();
      [steppedAt, isFirst] = [Date.now(), false];
      tally.caughtUp();
      if (isAtEnd()) return { next: 'finish' };
      if (batch.isRestructured) return { next: 'replan' };
      // A snapshot costs the source something, so at most half of the time goes to steps that take one.
      const pause =
        way === 'applied' || end ? 0 : Math.max(SNAPSHOT_PAUSE_MS - (steppedAt - startedAt), steppedAt - startedAt);
      if (pause > 0) await sleep(Math.min(pause, IDLE_STEP_MS), undefined, { signal });
      isApplying = false;
    } catch (error) {
      await (upcoming as ReturnType<typeof gather> | undefined)?.batch.spool.close();
      throw error;
    } finally {
      await batch.spool.close();
    }
  }
}
