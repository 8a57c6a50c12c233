import { setTimeout } from 'node:timers/promises';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { isActive, type Run } from '../../../src-shared/runs.ts';
import type { RunRequest, Runs, Ticket } from '../runs/index.ts';
import type { RunTokens } from './tokens.ts';

/** Requests whose run has not ended. Many can share one run, so the queue's own limit does not bound them. */
const MAX_OPEN_REQUESTS = 10_000;

/** Starts the requests' runs, and lets each requester follow or cancel its own. */
export class RequestedRuns {
  readonly #open = new Map<string, Ticket>();

  constructor(
    private readonly runs: Runs,
    private readonly tokens: RunTokens,
  ) {}

  async start(request: RunRequest): Promise<Ticket & { token: string }> {
    if (this.#open.size >= MAX_OPEN_REQUESTS)
      throw new DataPortalError('interrupted', 'Too many requests are waiting. Try again later.');
    const ticket = await this.runs.start(request);
    const token = this.tokens.issue(ticket.id);
    this.#open.set(token, ticket);
    void ticket.finished.then(() => this.#open.delete(token));
    return { ...ticket, token };
  }

  /** The run once it has ended, or as it is after `seconds` or when `gone` aborts. */
  async follow(token: string, seconds: number, gone: AbortSignal): Promise<Run> {
    const run = await this.runs.get(this.tokens.runIdOf(token));
    if (seconds === 0 || !isActive(run.status)) return run;
    const done = new AbortController();
    const signal = AbortSignal.any([gone, done.signal]);
    const waits = [this.runs.wait(run.id, signal), setTimeout(seconds * 1000, undefined, { signal })];
    const ended = await Promise.race(waits).catch(() => undefined);
    done.abort();
    return ended ?? this.runs.get(run.id);
  }

  /** Gives the request up. False when its run goes on for the other requests that share it. */
  async cancel(token: string): Promise<boolean> {
    const ticket = this.#open.get(token);
    if (ticket) return ticket.withdraw();
    await this.runs.cancel(this.tokens.runIdOf(token));
    return true;
  }
}
