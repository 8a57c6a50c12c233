/**
 * Notices a connection that has gone silent, which TCP does late or never. A slow query is silent too, so the server
 * is asked, over a new connection, whether it is still working on it.
 */
import type { Socket } from 'node:net';
import { millisecondsFrom } from '../../engine/environment.ts';
import { NoAnswer, NotReady, Silence } from './network.ts';

/** The limit is split into ticks. A connection is looked into after two quiet ones, and given up after three bad looks. */
const [TICKS, QUIET_TICKS, STRIKES] = [6, 2, 3];

/** How long a server may leave a request unanswered, unless it shows that it is working on it. */
function limitMs(): number {
  return millisecondsFrom('DATAPORTAL_SILENCE_SECONDS', 90);
}

/** For a statement that is always quick. Rejects with a `Silence` at the limit, and the caller closes the connection. */
export async function unlessSilent<Result>(work: Promise<Result>): Promise<Result> {
  let timer: NodeJS.Timeout | undefined;
  try {
    return await Promise.race([
      work,
      new Promise<never>((_, reject) => (timer = setTimeout(() => reject(new Silence()), limitMs()))),
    ]);
  } finally {
    clearTimeout(timer);
  }
}

export interface Watched {
  readonly closed: boolean;
  /** Its socket, while it waits for the server rather than for this process. A session without one is not watched. */
  readonly awaited?: Socket;
  close(): void;
}

/** Whether the server is working on a session's statement. It answers true when in doubt. */
export type IsWorking<Session> = (asker: Session, session: Session) => Promise<boolean>;

/** Changes whenever bytes move, also within one long write. */
function trafficOf({ awaited }: Watched): string | undefined {
  const handle = (awaited as { _handle?: { writeQueueSize?: number } } | undefined)?._handle;
  return awaited && [awaited.bytesRead, awaited.bytesWritten, handle?.writeQueueSize].join();
}

interface Quiet {
  traffic?: string;
  ticks: number;
  strikes: number;
}

export class SilenceWatch<Session extends Watched> {
  private readonly watched = new Map<Session, Quiet>();
  private timer?: NodeJS.Timeout;
  private isAsking = false;

  constructor(
    private readonly connect: () => Promise<Session>,
    private readonly isWorking: IsWorking<Session>,
    private readonly onSilent: (session: Session) => void,
  ) {}

  /** Watches a session until it is closed. */
  add(session: Session): void {
    if (!('awaited' in session)) return;
    this.watched.set(session, { ticks: 0, strikes: 0 });
    this.timer ??= setInterval(() => this.tick(), limitMs() / TICKS).unref();
  }

  private tick(): void {
    for (const [session, quiet] of this.watched) {
      const traffic = trafficOf(session);
      if (session.closed) this.watched.delete(session);
      else if (traffic !== undefined && traffic === quiet.traffic) quiet.ticks++;
      else this.watched.set(session, { traffic, ticks: 0, strikes: 0 });
    }
    if (this.watched.size === 0) this.timer = void clearInterval(this.timer);
    const suspects = [...this.watched].filter(([, { ticks }]) => ticks >= QUIET_TICKS);
    if (suspects.length > 0 && !this.isAsking) void this.lookInto(suspects);
  }

  private async lookInto(suspects: [Session, Quiet][]): Promise<void> {
    this.isAsking = true;
    const verdicts = await this.ask(suspects.map(([session]) => session));
    this.isAsking = false;
    for (const [at, [session, quiet]] of suspects.entries()) {
      if (verdicts[at] || trafficOf(session) !== quiet.traffic) Object.assign(quiet, { ticks: 0, strikes: 0 });
      else if (++quiet.strikes >= STRIKES && !session.closed) this.onSilent(session);
    }
  }

  private async ask(sessions: Session[]): Promise<boolean[]> {
    let asker: Session | undefined;
    try {
      asker = await this.connect();
      const verdicts = [];
      for (const session of sessions) verdicts.push(await unlessSilent(this.isWorking(asker, session)));
      return verdicts;
    } catch (error) {
      // A refusal, such as "too many connections", shows that the server is there.
      const isThere = error instanceof NotReady || !(error instanceof NoAnswer || error instanceof Silence);
      return sessions.map(() => isThere);
    } finally {
      asker?.close();
    }
  }
}
