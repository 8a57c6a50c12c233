import { groupedByKey } from '../../../src-shared/objects.ts';
import type { DefinitionOverview, RunPoint } from '../../../src-shared/overview.ts';
import type { RunSummary } from '../../../src-shared/runs.ts';
import { requireAll } from '../definitions/index.ts';
import { followingRuns, lastRuns, latestRuns } from '../runs/index.ts';
import type { ScheduleStore } from '../schedules/index.ts';

function toPoint({ id, status, refusedFiles, queuedAt, startedAt, endedAt, rows }: RunSummary): RunPoint {
  const seconds = startedAt && endedAt ? (Date.parse(endedAt) - Date.parse(startedAt)) / 1000 : undefined;
  return { id, status, refusedFiles, queuedAt, endedAt, rows, seconds };
}

function byDefinition(runs: RunSummary[]): Map<string | undefined, RunSummary[]> {
  return groupedByKey(runs, ({ definition }) => definition);
}

/** Every definition by name, or the one that is named, each with as many `runs`. It covers the work of all nodes. */
export async function readOverview(
  { db, definitions, schedules }: ScheduleStore,
  { name: only, runs: count }: { name?: string; runs: number },
): Promise<DefinitionOverview[]> {
  if (only !== undefined) await requireAll(db, 'definitions', [only]);
  const listed = (await definitions.list()).filter(({ name }) => only === undefined || name === only);
  const latest = byDefinition(await latestRuns(db, count, only));
  const successes = byDefinition(await lastRuns(db, ['succeeded']));
  const failures = byDefinition(await lastRuns(db, ['failed', 'interrupted']));
  const following = byDefinition(await followingRuns(db));
  const scheduled = new Map((await schedules.list()).map((schedule) => [schedule.definition, schedule]));
  return listed.map(({ name, log }) => {
    const [success, failure, schedule] = [successes.get(name)?.[0], failures.get(name)?.[0], scheduled.get(name)];
    const lag = following.get(name)?.[0]?.lag;
    return {
      name,
      runs: (latest.get(name) ?? []).map(toPoint),
      lastSuccess: success && toPoint(success),
      lastFailure: failure && !lag && failure.id > (success?.id ?? 0) ? failure : undefined,
      schedule: schedule && {
        paused: schedule.paused,
        nextRun: schedule.due ?? undefined,
        warnings: schedule.warnings,
      },
      follows: log === 'follow',
      lag,
    };
  });
}
