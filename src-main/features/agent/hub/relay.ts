import { PassThrough } from 'node:stream';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { counted } from '../../../../src-shared/wording.ts';
import { frames } from '../../../connectors/web/portal/frames.ts';
import { HEARTBEAT_MS } from '../../../connectors/web/portal/protocol.ts';
import { type Reply, Session } from '../../portal/index.ts';
import { encrypt } from '../envelopes.ts';
import { PIECE_BYTES, type PieceAnswer, STATUS_REPLY } from '../protocol.ts';
import type { AgentJob } from './agent-jobs.ts';
import type { Agent } from './agents.ts';

/** An agent uploads a heartbeat every few seconds. One that is silent for this long has lost the job. */
const LEASE_MS = 30_000;
/** How long the run has to come for its job. */
const COLLECT_MS = 15_000;
/** How long an upload waits for the run to make room before it is told to ask again. */
const ROOM_MS = 15_000;

interface Upload {
  reply: Reply;
  received: number;
  wake?: () => void;
}

export interface Piece {
  reply: number;
  /** How many bytes of the reply came before. */
  offset: number;
  last: boolean;
  bytes: Buffer;
}

interface Taken {
  job: AgentJob;
  agent: Agent;
  source: Agent['sources'][number];
  instance: { host: string; publicKey: object };
}

/** A job that an agent has taken at this node: the run's calls go down as orders, and the uploads come back unread. */
export class Relay {
  /** For the agent. */
  readonly orders = new PassThrough();
  /** For the run. */
  readonly session: Session;
  /** The last token that passed with an upload. */
  signedIn?: { authorization?: string; agent: Agent; at: number };
  readonly #uploads = new Map<number, Upload>();
  readonly #lease: NodeJS.Timeout;
  #uncollected?: NodeJS.Timeout;
  #sent: Promise<unknown> = Promise.resolve();

  constructor(readonly taken: Taken) {
    const { agent, source, instance } = taken;
    let replies = STATUS_REPLY;
    this.session = new Session((call, reply) => {
      const [number, upload]: [number, Upload] = [replies++, { reply, received: 0 }];
      this.#uploads.set(number, upload);
      this.#order(call.call === 'open' ? { source } : { reply: number, call });
      return {
        more: () => upload.wake?.(),
        stop: () => void (this.#uploads.delete(number), upload.wake?.()),
      };
    });

    const lose = (how: string): void =>
      this.session.fail(new DataPortalError('interrupted', `The agent "${agent.name}" on ${instance.host} ${how}.`));
    const late = `The job took longer than the timeout of the agent's source "${source.name}", ${counted(source.timeoutSeconds, 'second')}.`;
    const timers = [
      (this.#lease = setTimeout(lose, LEASE_MS, 'fell silent and lost its job')),
      (this.#uncollected = setTimeout(() => this.session.status.destroy(), COLLECT_MS)),
      source.timeoutSeconds === 0
        ? undefined
        : setTimeout(() => this.session.fail(new DataPortalError('failed', late)), source.timeoutSeconds * 1000),
      setInterval(() => this.#send(frames.heartbeat()), HEARTBEAT_MS),
    ];
    this.orders.once('close', () => lose('stopped in the middle of its job'));
    this.session.status.once('close', () => {
      for (const timer of timers) clearTimeout(timer);
      this.#send(frames.end());
      this.orders.end();
    });
  }

  /** The session, once only. */
  collect(): Session | undefined {
    const timer = this.#uncollected;
    this.#uncollected = undefined;
    clearTimeout(timer);
    return timer && this.session;
  }

  /** Answers once there is room for the next piece, so the agent reads no faster than the destination writes. */
  async receive({ reply: number, offset, last, bytes }: Piece): Promise<PieceAnswer> {
    const upload = this.#uploads.get(number);
    if (!upload) return { state: 'stopped' };
    const { reply } = upload;
    const full = (): boolean => reply.readableLength >= reply.readableHighWaterMark;
    this.#lease.refresh();
    // A proxy that repeats a request must not double rows.
    if (offset !== upload.received || (bytes.length > 0 && reply.readableLength > 2 * PIECE_BYTES)) {
      reply.destroy();
      return { state: 'stopped' };
    }
    upload.received += bytes.length;
    if (bytes.length > 0) reply.add(bytes);
    if (last) reply.add(null);
    if (last || !full()) return { state: 'ready' };
    const woken = await new Promise<boolean>((resolve) => {
      const timer = setTimeout(resolve, ROOM_MS, false);
      upload.wake = () => (clearTimeout(timer), resolve(true));
    });
    return { state: reply.destroyed ? 'stopped' : woken ? 'ready' : 'full' };
  }

  #send(frame: Buffer): void {
    if (this.orders.writable) this.orders.write(frame);
  }

  #order(order: object): void {
    this.#sent = this.#sent
      .then(async () => this.#send(frames.value(await encrypt(this.taken.instance.publicKey, order))))
      .catch(() => this.session.fail(new DataPortalError('failed', "The agent's public key cannot be used.")));
  }
}
