import type { ServerResponse } from 'node:http';
import type { Readable } from 'node:stream';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { FRAMES_TYPE } from '../../../connectors/web/portal/frames.ts';
import { type Call, PING_MS, SESSION_HEADER } from '../../../connectors/web/portal/protocol.ts';
import { randomToken } from '../../../platform/tokens.ts';
import type { Session } from './session.ts';

const REVIEW_MS = 2000;
/** A client pings, unless its thread is busy: SQLite builds a large index without a pause. */
const ABANDONED_MS = 15 * PING_MS;

/** Sends frames as they come. When either side goes, so does the other. */
export function sendFrames(reply: Readable, response: ServerResponse): void {
  // X-Accel-Buffering keeps nginx from holding frames back.
  response.writeHead(200, { 'Content-Type': FRAMES_TYPE, 'Cache-Control': 'no-store', 'X-Accel-Buffering': 'no' });
  response.flushHeaders();
  if (response.destroyed) reply.destroy();
  response.once('close', () => reply.destroy());
  reply.once('close', () => reply.readableEnded || response.destroy()).pipe(response);
}

/** The sessions that this process's clients hold. A session's id is its only key, so it cannot be guessed. */
export class Sessions {
  readonly #open = new Map<string, { session: Session; usedAt: number }>();

  /**
   * Answers with the session's own reply, and keeps the session for as long as the client keeps that open.
   * `objection` is asked every few seconds whether the client may still read.
   */
  hold(session: Session, response: ServerResponse, objection?: () => Promise<DataPortalError | undefined>): void {
    const id = randomToken();
    const entry = { session, usedAt: Date.now() };
    const review = async (): Promise<void> => {
      const idle = Date.now() - entry.usedAt > ABANDONED_MS;
      const error = idle
        ? new DataPortalError('interrupted', 'The Portal freed the snapshot, since nothing was heard from this client.')
        : await objection?.().catch(() => undefined);
      if (error) session.fail(error);
    };
    const timer = setInterval(() => void review(), REVIEW_MS);
    this.#open.set(id, entry);
    session.status.once('close', () => {
      clearInterval(timer);
      this.#open.delete(id);
    });
    sendFrames(session.status, response.setHeader(SESSION_HEADER, id));
  }

  /** What answers a session's calls. It throws for an unknown id, before anything of the call has been read. */
  answerer(id: string): (call: Call, response: ServerResponse) => void {
    const entry = this.#open.get(id);
    if (!entry) throw new DataPortalError('interrupted', 'The Portal no longer holds this session.');
    entry.usedAt = Date.now();
    return (call, response) => sendFrames(entry.session.call(call), response);
  }
}
