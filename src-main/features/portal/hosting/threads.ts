import pLimit from 'p-limit';
import { DataPortalError, toFailure } from '../../../../src-shared/errors.ts';
import { frames } from '../../../connectors/web/portal/frames.ts';
import { type Call, HEARTBEAT_MS } from '../../../connectors/web/portal/protocol.ts';
import { type TaskContext, type Thread, ThreadPool, ThreadStopped } from '../../../platform/threads.ts';
import { type Reply, Session, type Supply } from './session.ts';

/** How long a source has to close before its thread is ended. */
const CLOSE_GRACE_MS = 5000;
const MAX_WAIT_MS = 300_000;

/** What a thread tells its owner alone, since it may name the database. */
export type Remark = { type: 'log' | 'problem'; message: string } | { type: 'closed'; rows: number };

/** What a thread that calls `hostSources` serves. Events are frames, and each task's result has its last frame. */
export interface HostTasks<Task> {
  /** Lasts as long as the session. Cancelling it closes the source. */
  session(task: Task, context: TaskContext<Uint8Array | Remark>): Promise<{ rows: number; last: Uint8Array }>;
  reply(call: Call, context: TaskContext<Uint8Array>): Promise<Uint8Array>;
}

interface ThreadOptions {
  script: string;
  /** How many sessions are served at once. Further ones wait. */
  atOnce: number;
  /** Keeps an idle thread for the next session, with its drivers loaded. */
  reuse: boolean;
}

function finish(reply: Reply, last: Uint8Array): void {
  reply.add(last);
  reply.add(null);
}

/** Lets `fill` add frames to a reply. The promise that adding may give resolves once the reply has room again. */
function supply(reply: Reply, fill: (signal: AbortSignal, add: (frame: Uint8Array) => unknown) => unknown): Supply {
  // Heartbeats come from this thread, so that a driver that blocks its own is not taken for dead.
  const heart = setInterval(() => reply.readableLength === 0 && reply.add(frames.heartbeat()), HEARTBEAT_MS);
  const stopped = new AbortController();
  let resume = (): void => undefined;
  const room = (): Promise<void> => new Promise((resolve) => (resume = resolve));
  fill(stopped.signal, (frame) => reply.add(frame) || stopped.signal.aborted || room());
  return {
    more: () => resume(),
    stop() {
      clearInterval(heart);
      stopped.abort();
      resume();
    },
  };
}

/** Serves each session on a worker thread of its own, whose script calls `hostSources`. */
export class SourceThreads<Task> {
  readonly #pool: ThreadPool<HostTasks<Task>>;
  readonly #inTurn;
  readonly #sessions = new Map<Session, Promise<void>>();

  constructor({ script, atOnce, reuse }: ThreadOptions) {
    this.#pool = new ThreadPool(script, { keep: reuse ? 1 : 0 });
    this.#inTurn = pLimit(atOnce);
  }

  /** The last remark is always `closed`. */
  open(task: Task, onRemark: (remark: Remark) => void): Session {
    let begin: (thread: Thread<HostTasks<Task>>) => void;
    const begun = new Promise<Thread<HostTasks<Task>>>((resolve) => (begin = resolve));
    // After this the thread may serve another client, whom a late call must not reach.
    let isOver = false;
    const session = new Session((call, reply) =>
      supply(reply, async (signal, onEvent) => {
        if (call.call === 'open') return;
        const thread = await begun;
        const last = isOver ? undefined : await thread.run('reply', call, { signal, onEvent }).catch(() => undefined);
        // The session's own reply tells why a call has no answer.
        if (last ?? call.call === 'close') finish(reply, last ?? frames.end());
      }),
    );

    const serve = async (thread: Thread<HostTasks<Task>>): Promise<number> => {
      const abandoned = new AbortController();
      session.status.once('close', () => abandoned.abort());
      const serving = thread.run('session', task, {
        signal: abandoned.signal,
        graceMs: CLOSE_GRACE_MS,
        onEvent: (event) => (event instanceof Uint8Array ? session.status.add(event) : onRemark(event)),
      });
      begin(thread);
      try {
        const { rows, last } = await serving.finally(() => (isOver = true));
        finish(session.status, last);
        return rows;
      } catch (error) {
        const reason = error instanceof ThreadStopped ? error.reason : toFailure(error).message;
        onRemark({ type: 'problem', message: `The thread that read the source stopped: ${reason}` });
        session.fail(new DataPortalError('failed', "Reading the source stopped abruptly. Its owner's log says why."));
        return 0;
      }
    };

    const busy = new DataPortalError('interrupted', 'Too many others are reading. Try again later.');
    const patience = setTimeout(() => session.fail(busy), MAX_WAIT_MS);
    const served = this.#inTurn(() => {
      clearTimeout(patience);
      return session.status.destroyed ? 0 : this.#pool.use(serve);
    }).then((rows) => {
      this.#sessions.delete(session);
      onRemark({ type: 'closed', rows });
    });
    this.#sessions.set(session, served);
    return session;
  }

  /** Starts a thread ahead of the first session. */
  warm(): void {
    this.#pool.warm();
  }

  /** Ends every session and thread. */
  async close(): Promise<void> {
    for (const session of this.#sessions.keys()) session.status.destroy();
    await Promise.all(this.#sessions.values());
    await this.#pool.close();
  }
}
