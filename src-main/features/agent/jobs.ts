import { setMaxListeners } from 'node:events';
import { hostname } from 'node:os';
import { DataPortalError, isKind, toFailure } from '../../../src-shared/errors.ts';
import { sameName } from '../../../src-shared/names.ts';
import type { Frame } from '../../connectors/web/portal/frames.ts';
import type { Reply, Session, SourceThreads } from '../portal/index.ts';
import type { AgentConfig } from './config.ts';
import { jobFolder, removeFolder } from './folders.ts';
import type { Hub, HubLink } from './hub-client.ts';
import type { AgentLog } from './log.ts';
import { firstOrderSchema, orderSchema, PIECE_BYTES, pieceAnswerSchema, STATUS_REPLY } from './protocol.ts';
import type { AgentTask } from './worker.ts';

const GATHER_MS = 50;

/** What one running agent works with. */
export interface AgentContext {
  config: AgentConfig;
  hub: Hub;
  threads: SourceThreads<AgentTask>;
  log: AgentLog;
}

/** Sends a reply piece by piece, each when the hub has room. It stops when the hub no longer wants it. */
async function upload(hub: HubLink, job: string, number: number, reply: Reply): Promise<void> {
  let offset = 0;
  async function post(body: Buffer, last: boolean): Promise<boolean> {
    const path = `/jobs/${job}/pieces?reply=${number}&offset=${offset}&last=${last}`;
    const { state } = await hub.json({ path, body }, pieceAnswerSchema);
    offset += body.length;
    return state === 'full' ? post(Buffer.alloc(0), false) : state === 'ready';
  }
  // Fewer, larger pieces cost both sides less. Log lines are not kept waiting.
  const gather = (): Promise<void> | undefined => (number === STATUS_REPLY ? undefined : reply.filled(GATHER_MS));
  await gather();
  for await (const bytes of reply as AsyncIterable<Buffer>) {
    const { exhausted } = reply;
    for (let at = 0; at < bytes.length; at += PIECE_BYTES) {
      const last = exhausted && at + PIECE_BYTES >= bytes.length;
      if (!(await post(bytes.subarray(at, at + PIECE_BYTES), last)) || last) return;
    }
    await gather();
  }
  await post(Buffer.alloc(0), true);
}

/** The jobs that this instance has taken. */
export class Jobs {
  readonly #running = new Map<string, Promise<void>>();
  readonly #stopping = new AbortController();

  constructor(private readonly context: AgentContext) {
    setMaxListeners(0, this.#stopping.signal);
  }

  get hasRoom(): boolean {
    return this.#running.size < this.context.config.MaxJobs && !this.#stopping.signal.aborted;
  }

  /** Resolves when a job has ended. */
  anyEnded(): Promise<void> {
    return Promise.race(this.#running.values());
  }

  /** Fetches a job, and resolves once it is under way, or once another instance turns out to have it. */
  take(id: string): Promise<void> {
    if (this.#running.has(id)) return Promise.resolve();
    const { hub, log } = this.context;
    return new Promise((taken, refused) => {
      let failed = (error: Error): void => (isKind(error, 'not-found') ? taken() : refused(error));
      const job = hub.connect(async (link) => {
        const { signal } = this.#stopping;
        signal.throwIfAborted();
        const reply = await link.send({ path: `/jobs/${id}`, body: { instance: hub.keys.id } });
        taken();
        failed = (error) => log.error(`Job ${id}: ${toFailure(error).message}`);
        await this.#obey(id, link, link.link.frames(reply));
      });
      this.#running.set(
        id,
        job.catch((error: Error) => failed(error)).finally(() => this.#running.delete(id)),
      );
    });
  }

  /** Gives the jobs up, so that their runs start over with another instance. */
  async close(): Promise<void> {
    this.#stopping.abort();
    await Promise.all(this.#running.values());
  }

  async #obey(id: string, link: HubLink, orders: AsyncIterable<Frame>): Promise<void> {
    const { config, hub, threads, log } = this.context;
    const { signal } = this.#stopping;
    let session: Session | undefined;
    let lost: unknown;
    // Without its connections the job is over, and the hub sees as much at once.
    const giveUp = (error: unknown): void => {
      lost ??= error;
      void link.link.close();
    };
    const stop = (): void => giveUp(new DataPortalError('cancelled', 'It was given up, since the agent is stopping.'));
    const answer = (number: number, reply: Reply): void =>
      void upload(link, id, number, reply).catch((error: unknown) => session?.status.destroyed || giveUp(error));
    signal.addEventListener('abort', stop);
    if (signal.aborted) stop();
    try {
      for await (const frame of orders) {
        const order = frame.kind === 'value' && (await hub.keys.decrypt(frame.value));
        if (session) {
          const { reply, call } = link.link.check(orderSchema, order);
          if (!session.status.destroyed) answer(reply, session.call(call));
          continue;
        }
        const { source: listed } = link.link.check(firstOrderSchema, order);
        const source = config.sources.find(({ name }) => sameName(name, listed.name));
        const job = { id, host: hostname(), folder: jobFolder() };
        session = threads.open({ job, listed, source, compress: hub.far }, (remark) => {
          if (remark.type === 'closed') void removeFolder(job.folder);
          else log[remark.type === 'log' ? 'info' : 'error'](`Job ${id}: ${remark.message}`);
        });
        answer(STATUS_REPLY, session.status);
      }
    } catch (error) {
      throw lost ?? error;
    } finally {
      signal.removeEventListener('abort', stop);
      session?.status.destroy();
    }
  }
}
