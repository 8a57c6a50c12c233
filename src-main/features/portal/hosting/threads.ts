import { MessageChannel, type MessagePort, Worker } from 'node:worker_threads';
import pLimit from 'p-limit';
import { DataPortalError, toFailure } from '../../../../src-shared/errors.ts';
import { frames } from '../../../connectors/web/portal/frames.ts';
import { HEARTBEAT_MS } from '../../../connectors/web/portal/protocol.ts';
import { type AnyCall, type Reply, Session, type Supply } from './session.ts';

/** How long a source has to close before its thread is ended. */
const CLOSE_GRACE_MS = 5000;
const MAX_WAIT_MS = 300_000;

/** Each call has a port of its own. Frames come back on it, then `null`; any message to it asks for another frame. */
export interface ToThread<Task> {
  call: AnyCall;
  port: MessagePort;
  /** With the first call. */
  task?: Task;
}

/** What a thread tells its owner alone, since it may name the database. */
export type Remark = { type: 'log' | 'problem'; message: string } | { type: 'closed'; rows: number };

interface ThreadOptions {
  script: string;

  /** How many sessions are served at once. Further ones wait. */
  atOnce: number;
  /** Keeps an idle thread for the next session, with its drivers loaded. */
  reuse: boolean;
}

function supplyFrom(port: MessagePort, reply: Reply): Supply {
  // Heartbeats come from this thread, so that a driver that blocks its own is not taken for dead.
  const heart = setInterval(() => reply.readableLength === 0 && reply.add(frames.heartbeat()), HEARTBEAT_MS);
  port.on('message', (bytes: Uint8Array | null) => reply.add(bytes));
  return {
    more: () => port.postMessage(true),
    stop() {
      clearInterval(heart);
      port.close();
    },
  };
}

/** Serves each session on a worker thread of its own, whose script calls `hostSources`. */
export class SourceThreads<Task> {
  readonly #options: ThreadOptions;
  readonly #inTurn;
  readonly #sessions = new Map<Session, Promise<void>>();
  #idle?: Worker;

  constructor(options: ThreadOptions) {
    this.#options = options;
    this.#inTurn = pLimit(options.atOnce);
  }

  /** The last remark is always `closed`. */
  open(task: Task, onRemark: (remark: Remark) => void): Session {
    const waiting: ToThread<Task>[] = [];
    let worker: Worker | undefined;
    const send = (): void => {
      if (worker) for (const message of waiting.splice(0)) worker.postMessage(message, [message.port]);
    };
    const session = new Session((call, reply) => {
      const { port1, port2 } = new MessageChannel();
      waiting.push({ call, port: port2, task: call.call === 'open' ? task : undefined });
      send();
      return supplyFrom(port1, reply);
    });
    const busy = new DataPortalError('interrupted', 'Too many others are reading. Try again later.');
    const patience = setTimeout(() => session.fail(busy), MAX_WAIT_MS);
    const served = this.#inTurn(async () => {
      clearTimeout(patience);
      if (session.status.destroyed) return 0;
      worker = this.#take();
      send();
      return this.#serve(worker, session, onRemark);
    }).then((rows) => {
      this.#sessions.delete(session);
      onRemark({ type: 'closed', rows });
    });
    this.#sessions.set(session, served);
    return session;
  }

  /** Starts a thread ahead of the first session. */
  warm(): void {
    if (this.#sessions.size === 0) this.#idle = this.#take();
  }

  /** Ends every session and thread. */
  async close(): Promise<void> {
    for (const session of this.#sessions.keys()) session.status.destroy();
    await Promise.all(this.#sessions.values());
    await this.#idle?.terminate();
  }

  /** Resolves, with the number of rows sent, once the source is closed or the thread is gone. */
  #serve(worker: Worker, session: Session, onRemark: (remark: Remark) => void): Promise<number> {
    return new Promise((resolve) => {
      let deadline: NodeJS.Timeout | undefined;
      let cause = 'it was ended';
      const onAbandoned = (): void => void (deadline = setTimeout(() => void worker.terminate(), CLOSE_GRACE_MS));
      const onError = (error: unknown): void => void (cause = toFailure(error).message);
      const onExit = (): void => {
        onRemark({ type: 'problem', message: `The thread that read the source stopped: ${cause}` });
        session.fail(new DataPortalError('failed', "Reading the source stopped abruptly. Its owner's log says why."));
        finish(0);
      };
      const onMessage = (remark: Remark): void => {
        if (remark.type !== 'closed') return onRemark(remark);
        finish(remark.rows);
        if (this.#options.reuse && !this.#idle) this.#idle = worker;
        else void worker.terminate();
      };
      const finish = (rows: number): void => {
        clearTimeout(deadline);
        session.status.off('close', onAbandoned);
        worker.off('message', onMessage).off('error', onError).off('exit', onExit);
        resolve(rows);
      };
      session.status.once('close', onAbandoned);
      worker.on('message', onMessage).on('error', onError).on('exit', onExit);
    });
  }

  #take(): Worker {
    const idle = this.#idle;
    this.#idle = undefined;

    // A thread that has ended has no id. An error always ends a thread, so `exit` is where it is dealt with.
    if (idle && idle.threadId >= 0) return idle;
    return new Worker(this.#options.script).on('error', () => undefined);
  }
}
