import { Readable } from 'node:stream';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { frames } from '../../../connectors/web/portal/frames.ts';
import type { Call } from '../../../connectors/web/portal/protocol.ts';

const BUFFER_BYTES = 768 * 1024;
const CALLS_AT_ONCE = 64;
const PARTING_MS = 2000;

/** The call that a session's own reply answers. */
type AnyCall = Call | { call: 'open' };

/** How the far end of a reply is steered. */
export interface Supply {
  /** The reply has room for more. */
  more(): void;
  /** Nobody reads the reply any longer. */
  stop(): void;
}

/** One reply's frames as bytes. Its far end pushes them, and `null` after the last. */
export class Reply extends Readable {
  #finished = false;
  #onFilled?: () => void;

  /** No byte is left, and none will come. */
  get exhausted(): boolean {
    return this.#finished && this.readableLength === 0;
  }

  /** Resolves when the buffer is full or holds the last byte, and after `ms` at the latest. */
  filled(ms: number): Promise<void> {
    this.read(0);
    if (this.#finished || this.readableLength >= this.readableHighWaterMark) return Promise.resolve();
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, ms);
      this.#onFilled = () => (clearTimeout(timer), resolve());
    });
  }

  /** Takes bytes, and says whether there is room for more. Those that come after the last are dropped. */
  add(bytes: Uint8Array | null): boolean {
    if (this.#finished || this.destroyed) return false;
    this.#finished = bytes === null;
    const hasRoom = this.push(bytes);
    if (!hasRoom) this.#onFilled?.();
    return hasRoom;
  }
}

/**
 * One open source, somewhere else: on a worker thread, or at an agent. Replies pass through unread.
 * Destroying a reply abandons its call, and destroying `status` ends the session.
 */
export class Session {
  /** The greeting, log lines and heartbeats, and at last how the session ended. */
  readonly status: Reply;
  readonly #calls = new Set<Reply>();

  constructor(private readonly start: (call: AnyCall, reply: Reply) => Supply) {
    this.status = this.#reply({ call: 'open' }).once('close', () => this.#cutCalls());
  }

  call(call: Call): Reply {
    if (this.status.destroyed) throw new DataPortalError('interrupted', 'The session is over.');
    if (this.#calls.size >= CALLS_AT_ONCE)
      throw new DataPortalError('usage', `A session takes at most ${CALLS_AT_ONCE} calls at once.`);
    const reply = this.#reply(call).once('close', () => this.#calls.delete(reply));
    this.#calls.add(reply);
    return reply;
  }

  /** Ends the session, and tells its client why. */
  fail(error: DataPortalError): void {
    this.status.add(frames.failure(error));
    this.status.add(null);
    // A client that has stopped reading must not keep the source open.
    setTimeout(() => this.status.destroy(), PARTING_MS).unref();
  }

  #cutCalls(): void {
    for (const reply of this.#calls) reply.destroy();
  }

  #reply(call: AnyCall): Reply {
    const reply = new Reply({ highWaterMark: BUFFER_BYTES, read: () => supply.more() });
    const supply: Supply = this.start(call, reply);
    return reply.once('close', () => supply.stop());
  }
}
