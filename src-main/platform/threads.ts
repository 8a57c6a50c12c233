/** Tasks on worker threads. A thread's script calls `serveTasks`, and its owner runs them through a `ThreadPool`. */
import { parentPort, Worker } from 'node:worker_threads';
import { cancelled, DataPortalError, type Failure, fromFailure, toFailure } from '../../src-shared/errors.ts';
import { builtFile } from './built.ts';
import { connectRpc, type Remote } from './rpc.ts';

/** What a task gets beside its input. */
export interface TaskContext<Event = never> {
  /** Aborts when the owner cancels the task. */
  signal: AbortSignal;
  /** Resolves once the owner has dealt with the event. `handOver` moves to the owner's thread without being copied. */
  emit(this: void, event: Event, handOver?: ArrayBuffer): Promise<void>;
}

/** A script's tasks, by name. */
type Tasks<Self> = { [Name in keyof Self]: (input: never, context: never) => unknown };

interface TaskOptions<Task> {
  signal?: AbortSignal;
  /** How long a cancelled task may go on before its thread is ended. Default: as long as it likes. */
  graceMs?: number;
  onEvent?: Task extends (input: never, context: TaskContext<infer Event>) => unknown
    ? (event: Event) => unknown
    : never;
}

type Outcome = { value: unknown } | { failure: Failure };

interface ThreadSide {
  run(id: number, name: string, input: unknown): Promise<Outcome>;
  cancel(id: number): void;
}

interface OwnerSide {
  event(id: number, event: unknown, handOver?: ArrayBuffer): Promise<void>;
}

/** Makes this worker thread run these tasks for its owner. Several may be under way at once. */
export function serveTasks<All extends Tasks<All>>(tasks: All): void {
  const port = parentPort;
  if (!port) throw new Error('Tasks run on a worker thread.');
  const running = new Map<number, AbortController>();
  const own: ThreadSide = {
    async run(id, name, input) {
      const controller = new AbortController();
      const context: TaskContext<unknown> = {
        signal: controller.signal,
        emit: (event, handOver) => owner.event(id, event, handOver),
      };
      running.set(id, controller);
      try {
        return { value: await tasks[name as keyof All](input as never, context as never) };
      } catch (error) {
        return { failure: toFailure(error) };
      } finally {
        running.delete(id);
      }
    },
    cancel: (id) => running.get(id)?.abort(),
  };
  const owner = connectRpc<OwnerSide>(own, port, (message) =>
    port.postMessage(message, message.a?.[2] instanceof ArrayBuffer ? [message.a[2]] : []),
  );
}

/** A thread ended under its task. */
export class ThreadStopped extends DataPortalError {
  constructor(readonly reason: string) {
    super('failed', `The thread that did the work stopped: ${reason}.`);
  }
}

export class Thread<All extends Tasks<All>> {
  readonly #worker: Worker;
  readonly #remote: Remote<ThreadSide>;
  readonly #listeners = new Map<number, ((event: never) => unknown) | undefined>();
  #lastId = 0;
  #endReason = 'it was ended';

  /** `script` is a file in dist/. */
  constructor(script: string) {
    // A program that calls the library may run with flags that a worker refuses, such as --input-type.
    const worker = (this.#worker = new Worker(builtFile(script), { execArgv: [] }));
    const own: OwnerSide = { event: async (id, event) => void (await this.#listeners.get(id)?.(event as never)) };
    this.#remote = connectRpc(own, worker, (message) => worker.postMessage(message));
    worker.on('error', (error) => (this.#endReason = toFailure(error).message.replace(/\.$/, '')));
    worker.on('exit', () => this.#remote.$close());
  }

  get hasEnded(): boolean {
    return this.#remote.$closed;
  }

  /** Rejects with the task's own error, or with `ThreadStopped`. */
  async run<Name extends keyof All & string>(
    name: Name,
    input: Parameters<All[Name]>[0],
    { signal, graceMs, onEvent }: TaskOptions<All[Name]> = {},
  ): Promise<Awaited<ReturnType<All[Name]>>> {
    if (signal?.aborted) throw cancelled();
    const id = ++this.#lastId;
    let deadline: NodeJS.Timeout | undefined;
    const cancel = (): void => {
      this.#remote.cancel(id).catch(() => undefined);
      if (graceMs !== undefined)
        deadline = setTimeout(() => void this.end('it did not react to being cancelled'), graceMs);
    };
    this.#listeners.set(id, onEvent);
    signal?.addEventListener('abort', cancel);
    try {
      const outcome = await this.#remote.run(id, name, input).catch((error: unknown) => {
        throw this.hasEnded ? new ThreadStopped(this.#endReason) : error;
      });
      if ('failure' in outcome) throw fromFailure(outcome.failure);
      return outcome.value as Awaited<ReturnType<All[Name]>>;
    } finally {
      clearTimeout(deadline);
      signal?.removeEventListener('abort', cancel);
      this.#listeners.delete(id);
    }
  }

  async end(reason: string = this.#endReason): Promise<void> {
    this.#endReason = reason;
    this.#remote.$close();
    await this.#worker.terminate();
  }
}

/** Gives each piece of work a thread to itself. Threads are reused, so that their drivers stay loaded. */
export class ThreadPool<All extends Tasks<All>> {
  readonly #all = new Set<Thread<All>>();
  /** The most recently used comes last, and is taken first. */
  readonly #idle = new Map<Thread<All>, NodeJS.Timeout | undefined>();

  /** `keep` threads may stay idle for good, and any others for `lingerMs`. By default a thread is used once. */
  constructor(
    private readonly script: string,
    private readonly limits: { keep: number; lingerMs?: number } = { keep: 0 },
  ) {}

  async use<Result>(work: (thread: Thread<All>) => Promise<Result>): Promise<Result> {
    const thread = this.#take();
    try {
      return await work(thread);
    } finally {
      await this.#release(thread);
    }
  }

  /** Starts a thread ahead of the first work. */
  warm(): void {
    if (this.#all.size === 0) void this.#release(this.#take());
  }

  /** Ends every thread, whatever it is doing. */
  async close(): Promise<void> {
    await Promise.all([...this.#all].map((thread) => this.#retire(thread)));
  }

  #take(): Thread<All> {
    for (const thread of this.#idle.keys()) if (thread.hasEnded) void this.#retire(thread);
    const thread = [...this.#idle.keys()].at(-1) ?? new Thread<All>(this.script);
    clearTimeout(this.#idle.get(thread));
    this.#idle.delete(thread);
    this.#all.add(thread);
    return thread;
  }

  async #release(thread: Thread<All>): Promise<void> {
    const { keep, lingerMs } = this.limits;
    if (thread.hasEnded || (lingerMs === undefined && this.#idle.size >= keep)) return this.#retire(thread);
    const retireSpare = (): void => void (this.#idle.size > keep && this.#retire(thread));
    this.#idle.set(thread, lingerMs === undefined ? undefined : setTimeout(retireSpare, lingerMs).unref());
  }

  #retire(thread: Thread<All>): Promise<void> {
    clearTimeout(this.#idle.get(thread));
    this.#idle.delete(thread);
    this.#all.delete(thread);
    return thread.end();
  }
}
