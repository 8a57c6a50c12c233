/** How the stored definitions are doing, for work that nobody watches. */
import type { Lag } from './log.ts';
import { isActive, type RunSummary } from './runs.ts';
import type { ScheduleWarnings } from './schedules.ts';

/** A run, as a point of a chart. */
export interface RunPoint extends Pick<RunSummary, 'id' | 'status' | 'refusedFiles' | 'queuedAt' | 'endedAt' | 'rows'> {
  /** From its start to its end, without the wait in the queue. */
  seconds?: number;
}

/** Runs with edited settings do not count, nor do those of an earlier definition of the same name. */
export interface DefinitionOverview {
  name: string;
  /** Its latest runs, the oldest first. */
  runs: RunPoint[];
  lastSuccess?: RunPoint;
  /** The last run that was not cancelled, if that did not succeed. */
  lastFailure?: RunSummary;
  /** `nextRun` is absent while it is paused, or when no time is left. */
  schedule?: { paused: boolean; nextRun?: string; warnings?: ScheduleWarnings };
  /** It is meant to follow its source's log all the time. */
  follows: boolean;
  /** While it does. */
  lag?: Lag;
}

/** A service starts a run within a second of its time, so after this long none is there to do so. */
const OVERDUE_MS = 60_000;

export function isOverdue({ schedule }: DefinitionOverview, now: number): boolean {
  return schedule?.nextRun !== undefined && Date.parse(schedule.nextRun) < now - OVERDUE_MS;
}

/** Why the definition needs someone's attention, in a few words. Undefined if it needs none. */
export function concernOf(overview: DefinitionOverview, now: number): string | undefined {
  const { runs, lastSuccess, lastFailure, schedule, follows, lag } = overview;
  if (lag) return undefined;
  if (lastFailure) return lastFailure.status;
  if (isOverdue(overview, now)) return 'overdue';
  if (follows && !runs.some(({ status }) => isActive(status))) return 'not following';
  if (lastSuccess?.refusedFiles) return 'refused files';
  if (schedule?.warnings?.missed) return 'missed a run';
  return schedule?.warnings?.webhook && 'webhook failed';
}

/** The concern, or else what the definition is doing. */
export function stateOf(overview: DefinitionOverview, now: number): string {
  const { runs, lastSuccess, lag } = overview;
  const active = runs.findLast(({ status }) => isActive(status));
  if (lag) return 'following';
  return (
    concernOf(overview, now) ?? active?.status ?? (lastSuccess ? 'ok' : runs.length > 0 ? 'cancelled' : 'never run')
  );
}
