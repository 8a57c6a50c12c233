import { setTimeout } from 'node:timers/promises';
import type { AgentJobs } from './agent-jobs.ts';

const LOOK_MS = 100;

/** Watches the store for jobs, which any process may queue, with one query however many agents wait. */
export class JobWatcher {
  readonly #waiters = new Map<(job?: string) => void, string>();
  #looking = false;

  constructor(private readonly jobs: AgentJobs) {}

  /** The id of a job for this agent, or undefined once the time is up or the signal aborts. */
  async next(agent: string, waitMs: number, signal: AbortSignal): Promise<string | undefined> {
    const ready = (await this.jobs.waiting()).find((job) => job.agent === agent);
    if (ready || waitMs === 0 || signal.aborted) return ready?.id;
    return new Promise((resolve) => {
      const answer = (job?: string): void => {
        clearTimeout(timer);
        this.#waiters.delete(answer);
        resolve(job);
      };
      const timer = globalThis.setTimeout(answer, waitMs);
      signal.addEventListener('abort', () => answer());
      this.#waiters.set(answer, agent);
      if (!this.#looking) void this.#look();
    });
  }

  /** Each job goes to the instance that has waited longest, so a cluster takes turns. */
  async #look(): Promise<void> {
    this.#looking = true;
    for (await setTimeout(LOOK_MS); this.#waiters.size > 0; await setTimeout(LOOK_MS)) {
      // A store that fails is reported by the next poll.
      for (const { id, agent } of await this.jobs.waiting().catch(() => []))
        [...this.#waiters].find(([, code]) => code === agent)?.[0](id);
    }
    this.#looking = false;
  }
}
