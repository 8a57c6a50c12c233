import { isKind, toFailure } from '../../../src-shared/errors.ts';
import type { RunSummary } from '../../../src-shared/runs.ts';
import type { ScheduleWarnings } from '../../../src-shared/schedules.ts';
import { Loop } from '../../platform/loop.ts';
import { isService } from '../../platform/store/presence.ts';
import type { Core } from '../runs/index.ts';
import type { ScheduleStore, StoredSchedule } from './schedules.ts';
import { nextTime } from './times.ts';
import { reportFailure } from './webhook.ts';

const TICK_MS = 500;
/** Nodes that start together see each other, and each would think that the other had been there all along. */
const LATE_MS = 60_000;
/** A clock that goes back further than this was wrong before, so times that were worked out by it no longer hold. */
const CORRECTION_MS = 3 * 3_600_000;

/**
 * Starts scheduled runs. Every node does so, and the store admits one run for each time. A time is moved on only after
 * its run is recorded, and all times that have passed by then count as one.
 */
export class Scheduler {
  readonly #loop: Loop;
  readonly #closing = new AbortController();
  readonly #reports = new Set<Promise<void>>();
  #lastTick?: number;

  constructor(private readonly core: Pick<Core<ScheduleStore>, 'store' | 'runs' | 'log'>) {
    const onProblem = (error: unknown): void => core.log.error(`A schedule waits. ${toFailure(error).message}`);
    this.#loop = new Loop(TICK_MS, () => this.#tick(new Date()), onProblem);
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#loop.stop();
    await Promise.all(this.#reports);
  }

  async #tick(now: Date): Promise<void> {
    const { schedules, history } = this.core.store;
    if (this.#lastTick === undefined) await this.#skipMissed(now);
    if ((this.#lastTick ?? Infinity) - now.getTime() > CORRECTION_MS) await this.#correct(now);
    this.#lastTick = now.getTime();
    const due = await schedules.list(now);
    const claims = due.length > 0 ? await history.claims() : [];
    // Behind a run that is still going, one more may wait. Further times join the one that is due.
    const waiting = new Set(claims.filter(({ status }) => status === 'queued').map(({ definition }) => definition));
    // One schedule's fault must not hold up the others.
    const faults: unknown[] = [];
    for (const schedule of due)
      if (!waiting.has(schedule.definition))
        await this.#fire(schedule, now).catch((error: unknown) => faults.push(error));
    for (const run of await history.takeUnreported()) {
      const report = this.#report(run).finally(() => this.#reports.delete(report));
      this.#reports.add(report);
    }
    if (faults.length > 0) throw faults[0];
  }

  async #skipMissed(now: Date): Promise<void> {
    const { store, runs, log } = this.core;
    const alone = !(await store.presence.living()).some((id) => isService(id) && id !== runs.process);
    for (const schedule of await store.schedules.list(new Date(now.getTime() - (alone ? 0 : LATE_MS)))) {
      if (schedule.catchUp) continue;
      log.warn(
        { definition: schedule.definition, due: schedule.due },
        'A scheduled time passed while DataPortal was off.',
      );
      await store.schedules.warn(schedule.definition, {
        missed: { due: schedule.due ?? '', until: now.toISOString() },
      });
      await store.schedules.advance(schedule, nextTime(schedule, now));
    }
  }

  async #correct(now: Date): Promise<void> {
    const { schedules } = this.core.store;
    const margin = new Date(now.getTime() + CORRECTION_MS);
    for (const schedule of await schedules.list()) {
      // It is the first time after the last run, so it can lie beyond the margin's first only if that run does.
      const due = new Date(schedule.due ?? 0);
      if (due > margin && due > (nextTime(schedule, margin) ?? due))
        await schedules.advance(schedule, nextTime(schedule, now));
    }
  }

  async #fire(schedule: StoredSchedule, now: Date): Promise<void> {
    const { store, runs } = this.core;
    const { definition, values, due } = schedule;
    const request = {
      definition,
      values,
      trigger: { kind: 'schedule' as const },
      occasion: `schedule ${due} ${definition}`,
    };
    try {
      await runs.start(request).catch((error: unknown) => {
        if (isKind(error, 'locked', 'interrupted', 'unreachable')) throw error;
        return runs.recordRefusal(request, error);
      });
    } catch (error) {
      // A full queue, a stopping service or a busy store leaves the time due.
      if ((await store.history.runOfOccasion(request.occasion)) === undefined) {
        if (isKind(error, 'interrupted')) return;
        throw error;
      }
    }
    await store.schedules.advance(schedule, nextTime(schedule, now));
  }

  async #report(run: RunSummary): Promise<void> {
    if (run.status !== 'failed' && run.status !== 'interrupted') return;
    const { store, log } = this.core;
    const { id, definition = '' } = run;
    const logged = (error: unknown): string => {
      const { message } = toFailure(error);
      log.error({ run: id }, message);
      return message;
    };
    let warning: ScheduleWarnings['webhook'];
    try {
      const webhook = await store.schedules.webhook(definition);
      if (!webhook) return;
      await reportFailure(webhook, run, this.#closing.signal);
    } catch (error) {
      warning = { run: id, message: logged(error) };
    }
    await store.schedules.warn(definition, { webhook: warning }).catch(logged);
  }
}
