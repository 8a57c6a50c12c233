import { EventEmitter } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { DataPortalError, isKind } from '../../../src-shared/errors.ts';
import { isActive, type Run } from '../../../src-shared/runs.ts';
import type { Engine } from '../../engine/engine.ts';
import { Loop } from '../../platform/loop.ts';
import { type Announcement, isService, type ProcessKind } from '../../platform/store/presence.ts';
import { withShares } from '../shares/index.ts';
import { cancelledEarly, ended, failedWith } from './ending.ts';
import { withoutSecondFollower } from './following.ts';
import type { Claim, Order, RunStore } from './history.ts';
import { endUnattended, Follower, markInterrupted, recover } from './other-processes.ts';
import { namesLocalFile, type RunRequest, type Ticket, toNewRun, toOrder } from './requests.ts';
import { isEdited, repeatRequest, resolveRequest } from './resolve.ts';
import { pruneHistory } from './retention.ts';
import { type RunEvents, Runner } from './runner.ts';

export type { RunRequest, Ticket };

/** How many of the runs that one process has accepted may be waiting or running. */
const QUEUE_LIMIT = 1000;
const POLL_MS = 250;
const RECOVERY_MS = 500;
const PRUNE_MS = 15_000;

/** A run that was started through this process, and has not ended. */
interface Accepted {
  id: Promise<number>;
  finished: Promise<Run>;
  /** How many requests still want it. */
  requests: number;
}

/** Queues transfers, records them in the history, and tells of every run. Processes talk only through the store. */
export class Runs {
  readonly events = new EventEmitter<RunEvents>().setMaxListeners(0);
  /** This process's id among those of the store. */
  readonly process: string;
  readonly #store: RunStore;
  readonly #presence: Announcement;
  readonly #runner: Runner;
  readonly #follower: Follower;
  readonly #accepted = new Set<Accepted>();
  readonly #shareable = new Map<string, Accepted>();
  readonly #awaited = new Map<number, { queued: Run; resolve: (run: Run) => void }>();
  readonly #rounds: Loop;
  readonly #chores: Loop[];
  #newest: number;
  #strays = new Set<number>();
  #closing = false;

  static async open(store: RunStore, engine: Engine, kind: ProcessKind): Promise<Runs> {
    const interrupted = await markInterrupted(store);
    const { runs } = await store.history.list({ limit: 1 });
    const opened = new Runs(store, withShares(store, engine), await store.presence.announce(kind), runs[0]?.id ?? 0);
    setImmediate(() => opened.#tellOf(interrupted));
    return opened;
  }

  private constructor(store: RunStore, engine: Pick<Engine, 'transfer'>, presence: Announcement, newest: number) {
    this.process = presence.id;
    this.#store = store;
    this.#presence = presence;
    this.#newest = newest;
    this.#runner = new Runner(store.history, engine, presence.id, this.events);
    this.#follower = new Follower(store.history, (run) => this.events.emit('update', run));
    const onProblem = (error: unknown): void => void this.events.emit('problem', error);
    this.#rounds = new Loop(POLL_MS, () => this.#round(), onProblem);
    this.#chores = [
      new Loop(RECOVERY_MS, () => this.#recover(), onProblem),
      new Loop(PRUNE_MS, async () => void (await pruneHistory(store)), onProblem),
    ];
    this.events.on('ended', (run) => {
      this.#resolve(run);
      this.#rounds.wake();
    });
  }

  /** How many runs are waiting or running in this process. */
  get active(): number {
    return this.#runner.ids.length;
  }

  get closing(): boolean {
    return this.#closing;
  }

  /**
   * Resolves once the run is in the history. Rejects, recording nothing, with `not-found` for an unknown definition,
   * `usage` for an incomplete endpoint, `locked` for an occasion that has had its run, and `interrupted` when the
   * queue is full or DataPortal is stopping.
   */
  async start(request: RunRequest): Promise<Ticket> {
    try {
      return await this.#start(request);
    } catch (error) {
      const { submission } = request;
      const first = submission === undefined ? undefined : await this.#store.history.runOfOccasion(submission);
      if (first === undefined) throw error;
      return this.#ticketForEarlier(first);
    }
  }

  async #start(request: RunRequest): Promise<Ticket> {
    const { definitions } = this.#store;
    const wanted = toOrder(await resolveRequest(definitions, request));
    const edited = await isEdited(definitions, request);
    const order = await withoutSecondFollower(this.#store.history, wanted, request.trigger);
    const key = request.share && order.idempotent ? JSON.stringify([order, request.trigger]) : undefined;
    let checked: Accepted | undefined;
    // While one run is being checked, another request may start the next.
    for (let run; key !== undefined && (run = this.#shareable.get(key)) && run !== checked; checked = run)
      if ((await this.#isWaiting(run)) && run.requests > 0) return this.#ticketFor(run);
    return this.#ticketFor(this.#accept({ ...request, edited }, order, key));
  }

  /** Repeats a run with the same parameter values. A stored definition runs as it is now. */
  async again(id: number, asker: Pick<RunRequest, 'trigger' | 'submission'>): Promise<Ticket> {
    return this.start({ ...(await repeatRequest(this.#store, id)), ...asker });
  }

  /** Records, as a failed run, a definition's request that could not start and that nobody is there to be told of. */
  async recordRefusal(request: RunRequest & { definition: string }, error: unknown): Promise<void> {
    const { definitions, history } = this.#store;
    const { transfer } = await definitions.get(request.definition);
    const id = await history.add(toNewRun(request, { transfer, idempotent: false }, this.process));
    this.#tellOf([await endUnattended(history, { id, process: this.process }, failedWith(error))], true);
  }

  /** The run so far, with its whole log. */
  get(id: number): Promise<Run> {
    return this.#store.history.get(id);
  }

  /** The run once it has ended, in whichever process. */
  async wait(id: number, signal?: AbortSignal): Promise<Run> {
    let settle = (): void => undefined;
    const unsubscribe = this.subscribe((run) => run.id === id && !isActive(run.status) && settle());
    try {
      for (;;) {
        const announced = new Promise<void>((resolve) => (settle = resolve));
        const run = await this.get(id);
        if (!isActive(run.status)) return run;
        await Promise.race([announced, setTimeout(POLL_MS)]);
        signal?.throwIfAborted();
      }
    } finally {
      unsubscribe();
    }
  }

  /** Asks for the run to stop, in whichever process. One that has ended, or is committing, is not affected. */
  async cancel(id: number): Promise<void> {
    this.#runner.cancel(id);
    await this.#store.history.requestCancel(id);
    this.#rounds.wake();
  }

  /**
   * Calls back when a run is queued, a few times a second while it makes progress, and once when it has ended.
   * An update is the whole run, but for `log`, which has the new lines. Returns a function that unsubscribes.
   */
  subscribe(listener: (update: Run) => unknown): () => void {
    this.events.on('update', listener);
    return () => void this.events.off('update', listener);
  }

  /** Ends this process's runs now, because the process has been told to stop. */
  interrupt(): Promise<void> {
    return this.#runner.stop(0);
  }

  /** Gives this process's running runs `graceMs` to finish, interrupts the rest, and waits until each is recorded. */
  async close(graceMs: number = 0): Promise<void> {
    this.#closing = true;
    await Promise.allSettled([...this.#accepted].map(({ id }) => id));
    await this.#runner.stop(graceMs);
    await Promise.all([this.#rounds, ...this.#chores].map((loop) => loop.stop()));
    // The last round may have taken a run from the shared queue.
    await this.#runner.stop(0);
    await this.#presence.release();
  }

  #accept(request: RunRequest, order: Order, key: string | undefined): Accepted {
    if (this.#closing) throw new DataPortalError('interrupted', 'DataPortal is stopping.');
    if (this.#accepted.size >= QUEUE_LIMIT)
      throw new DataPortalError('interrupted', `The queue is full, with ${QUEUE_LIMIT} runs. Try again later.`);
    const { history } = this.#store;
    const anyNode = history.queue && isService(this.process) && !namesLocalFile(order.transfer);
    const run = toNewRun(request, order, anyNode ? order : this.process);
    // Passwords that came with a request are not stored, so only a run that can be repeated outlives the service.
    const mayOutlive = !history.queue && isService(this.process) && run.repeat && !order.transfer.follow;
    const id = history.add({ ...run, standby: mayOutlive ? order : undefined });
    const finished = id.then((id) => {
      const queued = { ...run.summary, id, tables: [], log: [] };
      const end = new Promise<Run>((resolve) => this.#awaited.set(id, { queued, resolve }));
      if (!anyNode) this.#runner.add(queued, order, request.onProgress);
      this.#rounds.wake();
      return end;
    });
    const accepted: Accepted = { id, finished, requests: 0 };
    const forget = (): void => {
      if (key !== undefined && this.#shareable.get(key) === accepted) this.#shareable.delete(key);
      this.#accepted.delete(accepted);
    };
    finished.then(forget, forget);
    this.#accepted.add(accepted);
    if (key !== undefined) this.#shareable.set(key, accepted);
    return accepted;
  }

  async #isWaiting(run: Accepted): Promise<boolean> {
    const id = await run.id;
    return this.#runner.holds(id) ? this.#runner.isWaiting(id) : this.#store.history.isUntaken(id);
  }

  async #ticketFor(run: Accepted): Promise<Ticket> {
    run.requests += 1;
    const id = await run.id;
    let holding = true;
    const withdraw = (): boolean => {
      if (holding && --run.requests === 0)
        this.cancel(id).catch((error: unknown) => this.events.emit('problem', error));
      holding = false;
      return run.requests === 0;
    };
    return { id, finished: run.finished, withdraw };
  }

  /** For a run that another process accepted, or that has ended. */
  #ticketForEarlier(id: number): Ticket {
    const withdraw = (): boolean => {
      this.cancel(id).catch((error: unknown) => this.events.emit('problem', error));
      return true;
    };
    return { id, finished: new Promise((resolve) => void this.wait(id).then(resolve, () => undefined)), withdraw };
  }

  #resolve(run: Run): void {
    this.#awaited.get(run.id)?.resolve(run);
    this.#awaited.delete(run.id);
  }

  /** For runs that this process ended without carrying them out. The follower announces all but its `own`. */
  #tellOf(runs: (Run | undefined)[], own: boolean = false): void {
    for (const run of runs) {
      if (run && own) this.events.emit('update', run);
      if (run) this.events.emit('ended', run);
    }
  }

  async #round(): Promise<void> {
    const { history } = this.#store;
    // Whatever was known before the store was read, and is not active in it, has ended or changed hands.
    const [held, awaited] = [this.#runner.ids, [...this.#awaited.keys()]];
    const claims = await history.claims(this.#newest);
    const active = new Map(claims.filter(({ status }) => isActive(status)).map((claim) => [claim.id, claim]));
    for (const id of held) {
      const claim = active.get(id);
      if (claim?.process !== this.process || claim.cancelRequested) this.#runner.cancel(id);
    }
    const ready = this.#runner.advance(await this.#inLine([...active.values()]));
    await this.#follower.catchUp(
      claims.filter(({ id, process }) => process !== this.process && !this.#runner.holds(id)),
    );
    this.#newest = Math.max(this.#newest, claims.at(-1)?.id ?? 0);
    for (const id of awaited) if (!active.has(id) && !this.#runner.holds(id)) await this.#fetchEnd(id);

    for (const claim of active.values())
      if (claim.process === null && claim.cancelRequested)
        this.#tellOf([await endUnattended(history, claim, cancelledEarly)]);
    if (ready.length > 0 && isService(this.process)) await this.#draw(ready);
  }

  /** A command does not wait behind runs that no node is there to take. */
  async #inLine(active: Claim[]): Promise<Claim[]> {
    const taken = active.filter(({ process }) => process !== null);
    if (taken.length === active.length || isService(this.process)) return active;
    return (await this.#store.presence.living()).some(isService) ? active : taken;
  }

  async #fetchEnd(id: number): Promise<void> {
    const known = this.#awaited.get(id)?.queued;
    if (!known) return;
    const run = await this.get(id).catch((error: unknown) => {
      if (!isKind(error, 'not-found')) throw error;
      return ended(known, failedWith(new Error('The history dropped this run before its result was read.')));
    });
    this.#resolve(run);
  }

  /** Offers the runs that no process has, and whose turn has come, to all nodes. Takes as many as this one has room for. */
  async #draw(ready: Claim[]): Promise<void> {
    const { history } = this.#store;
    const fresh = ready.filter(({ job }) => job === null).map(({ id }) => id);
    if (fresh.length > 0) await history.queue?.offer(fresh);
    const { room } = this.#runner;
    const taken = (room > 0 && (await history.queue?.take(this.process, room))) || [];
    for (const { id } of history.queue ? [] : ready.slice(0, room))
      if (await history.handOver(id, null, this.process)) taken.push(id);
    for (const id of taken) {
      this.#follower.forget(id);
      this.#runner.add(await history.get(id), await history.orderOf(id));
      this.#rounds.wake();
    }
  }

  /** Also finds strays: runs that the store has as this process's because a change took effect whose answer was lost. */
  async #recover(): Promise<void> {
    const claims = await this.#store.history.claims();
    const strays = claims.filter(({ id, process }) => process === this.process && !this.#runner.holds(id));
    const twice = strays.filter(({ id }) => this.#strays.has(id));
    this.#strays = new Set(strays.map(({ id }) => id));
    for (const claim of twice) this.#tellOf([await recover(this.#store.history, claim)], true);
    this.#tellOf(
      await markInterrupted(
        this.#store,
        claims.filter(({ process }) => process !== this.process),
      ),
    );
  }
}
