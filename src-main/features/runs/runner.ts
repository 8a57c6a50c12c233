import type { EventEmitter } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import type { ProgressEvent } from '../../../src-shared/report.ts';
import type { Run, RunSummary } from '../../../src-shared/runs.ts';
import type { Engine } from '../../engine/engine.ts';
import { cancelledEarly, failedWith, type Outcome, stopped } from './ending.ts';
import { isFollowing } from './following.ts';
import type { Claim, History, Order } from './history.ts';
import { Recorder } from './recorder.ts';

const RUNS_AT_ONCE = 4;

export interface RunEvents {
  /** Any process's run has changed. `log` has the new lines. */
  update: [Run];
  /** This process starts to carry out a run. */
  began: [RunSummary];
  /** This process has recorded a run's end, be it its own or a dead process's. `log` is whole. */
  ended: [Run];
  /** Work in the background failed, and will be tried again. */
  problem: [unknown];
}

/** A run that this process is to carry out. */
interface Job {
  run: Run;
  order: Order;
  recorder: Recorder;
  controller: AbortController;
  onProgress?: (event: ProgressEvent) => void;
  /** Present once it has left the waiting line. Resolves when this process is done with it. */
  work?: Promise<void>;
  /** The others took this process for dead, so what the store says of the run is no longer its doing. */
  lost?: boolean;
  toldToWait?: boolean;
  /** It was ended because this process is stopping, and not at someone's request. */
  isStopped?: boolean;
}

/** The runs that no earlier one keeps waiting: those of one destination, or of one definition, take turns. */
function firstInLine(claims: Claim[]): Claim[] {
  const [destinations, definitions] = [new Set<string>(), new Set<string>()];
  const runningFirst = claims.toSorted((a, b) => Number(b.status === 'running') - Number(a.status === 'running'));
  return runningFirst.filter((claim) => {
    const [{ destination }, definition] = [claim, isFollowing(claim) ? null : claim.definition];
    const first = !destinations.has(destination) && (definition === null || !definitions.has(definition));
    destinations.add(destination);
    if (definition !== null) definitions.add(definition);
    return first;
  });
}

/** Carries out runs, a few at once: this process's own, and for a service those of the shared queue. */
export class Runner {
  readonly #jobs = new Map<number, Job>();
  readonly #running = new Set<Job>();
  #stopping = false;

  constructor(
    private readonly history: History,
    private readonly engine: Pick<Engine, 'transfer'>,
    private readonly process: string,
    private readonly events: EventEmitter<RunEvents>,
  ) {}

  /** The runs that wait or run here, or whose end is not stored yet. */
  get ids(): number[] {
    return [...this.#jobs.keys()];
  }

  holds(id: number): boolean {
    return this.#jobs.has(id);
  }

  isWaiting(id: number): boolean {
    const job = this.#jobs.get(id);
    return job !== undefined && job.work === undefined;
  }

  /** Takes on a run that the store has as this process's. It starts when `advance` finds that its turn has come. */
  add(run: Run, order: Order, onProgress?: Job['onProgress']): void {
    const recorder = new Recorder(run, {
      store: async (update) => (job.lost = !(await this.history.update(update, this.process))),
      announce: (update) => void (job.lost || this.events.emit('update', update)),
    });
    const job: Job = { run, order, recorder, controller: new AbortController(), onProgress };
    this.#jobs.set(run.id, job);
    this.events.emit('update', { ...run, log: [] });
    void recorder.stored.then(() => this.#jobs.delete(run.id));
    if (this.#stopping) this.#interrupt(job);
  }

  cancel(id: number): void {
    const job = this.#jobs.get(id);
    if (!job) return;
    job.controller.abort();
    job.work ??= this.#end(job, cancelledEarly);
  }

  #interrupt(job: Job): void {
    job.isStopped ??= !job.controller.signal.aborted;
    this.cancel(job.run.id);
  }

  /** Starts this process's runs whose turn has come. Gives the shared queue's of which that is true. */
  advance(active: Claim[]): Claim[] {
    const first = firstInLine(active);
    for (const { id } of first) {
      const job = this.#jobs.get(id);
      if (job && this.room > 0) job.work ??= this.#carryOut(job);
    }
    for (const { id } of active) {
      const job = this.#jobs.get(id);
      if (!job || job.work || job.toldToWait) continue;
      job.toldToWait = true;
      job.onProgress?.({
        type: 'status',
        message: 'Waiting for an earlier run of this definition or into this destination.',
      });
    }
    return first.filter(({ process }) => process === null);
  }

  /** How many more runs it could start now. */
  get room(): number {
    return this.#stopping ? 0 : RUNS_AT_ONCE - [...this.#running].filter(({ order }) => !order.transfer.follow).length;
  }

  /** Interrupts the waiting and the following runs now, and the running ones after `graceMs`. Those of the shared queue go back to it. */
  async stop(graceMs: number): Promise<void> {
    this.#stopping = true;
    for (const [id, job] of this.#jobs) if (this.isWaiting(id) || job.order.transfer.follow) this.#interrupt(job);
    const idle = (): Promise<unknown> => Promise.all([...this.#jobs.values()].flatMap(({ work }) => work ?? []));
    await Promise.race([idle(), setTimeout(graceMs, undefined, { ref: false })]);
    for (const job of this.#running) this.#interrupt(job);
    await idle();
  }

  async #carryOut(job: Job): Promise<void> {
    const { run, order, recorder, controller } = job;
    const { transfer, idempotent, ...input } = order;
    const onProgress = (event: ProgressEvent): void => {
      recorder.progress(event);
      job.onProgress?.(event);
    };
    this.#running.add(job);
    recorder.begin();
    this.events.emit('began', run);
    // A run that the store has as waiting starts again after a crash, so one that appends must not commit before that.
    if (!idempotent) await recorder.flush();
    const outcome = await this.engine
      .transfer(transfer, { ...input, signal: controller.signal, onProgress })
      .then((result): Outcome => ({ status: 'succeeded', result }), failedWith);
    await this.#end(job, outcome);
    this.#running.delete(job);
  }

  async #end(job: Job, outcome: Outcome): Promise<void> {
    const { run, recorder } = job;
    const wasStopped = outcome.status === 'cancelled' || (outcome.status === 'succeeded' && job.order.transfer.follow);
    if (this.#stopping && wasStopped) {
      await recorder.flush();
      if (await this.history.queue?.giveBack(run.id, this.process, 'stopped').catch(() => false)) return;
    }
    const ended = await recorder.end(job.isStopped && outcome.status === 'cancelled' ? stopped : outcome);
    if (!job.lost) this.events.emit('ended', ended);
  }
}
