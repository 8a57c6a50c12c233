import { cancelled } from '../../../../src-shared/errors.ts';
import { NoAnswer, Silence, connectError, lostConnection } from '../network.ts';
import { type IsWorking, SilenceWatch, type Watched } from '../silence.ts';

/** One connection to a server. */
export interface ServerSession extends Watched {
  /** A statement of it may still run on the server. Absent where closing a session stops its statement. */
  readonly busy?: boolean;
  /** Names its server and login, if killing it is safe even long after it has gone. */
  readonly account?: string;
  /** Makes pending calls reject, and never throws. */
  close(cause?: Error): void;
}

/**
 * By account, the sessions of ends that lost a connection. After an outage the server may still keep them, with their
 * locks, so the next connection to get through kills them.
 */
const stranded = new Map<string, ServerSession[]>();

/** All of one end's connections. Stopping them also stops their statements, which a closed socket alone may not. */
export class Sessions<Session extends ServerSession> {
  private readonly all = new Set<Session>();
  private readonly killing: Promise<void>[] = [];
  private readonly watch: SilenceWatch<Session>;
  private stopped = false;
  private wasReached = false;
  private hasLostOne = false;
  private readonly onAbort = (): void => void this.stop();

  constructor(
    /** Makes a connection that is not tracked. */
    readonly connect: () => Promise<Session>,
    private readonly signal: AbortSignal,
    /** Absent where the driver stops a session's statement as it closes the session. */
    private readonly kill?: (admin: Session, victims: Session[]) => Promise<unknown>,
    /** Without it, a quiet connection is given up only when the server answers no new one either. */
    isWorking: IsWorking<Session> = () => Promise.resolve(true),
  ) {
    this.watch = new SilenceWatch(connect, isWorking, (session) => this.abandon(session));
    signal.addEventListener('abort', this.onAbort);
  }

  async open(connect = this.connect): Promise<Session> {
    if (this.stopped || this.signal.aborted) throw cancelled();
    const session = await new Promise<Session>((resolve, reject) => {
      const giveUp = (): void => reject(cancelled());
      this.signal.addEventListener('abort', giveUp);
      connect()
        .then((opened) => (this.stopped ? (opened.close(), giveUp()) : resolve(opened)), reject)
        .finally(() => this.signal.removeEventListener('abort', giveUp));
    }).catch((cause: unknown) => {
      if (!this.wasReached || !(cause instanceof NoAnswer)) throw cause;
      // The same fault may strike a connection that is open or one that is being made. Either may pass.
      throw lostConnection(cause, cause.server);
    });
    this.wasReached = true;
    this.all.add(session);
    this.watch.add(session);
    await this.killStranded(session);
    return session;
  }

  /** Opens a source or a destination on its first session. If that fails, nobody else would stop the sessions. */
  async start<End>(opening: (first: Session) => Promise<End> | End): Promise<End> {
    try {
      return await opening(await this.open());
    } catch (error) {
      await this.stop();
      throw error;
    }
  }

  /** From here on the signal stops nothing: a commit that was sent must be heard out. */
  shield(): void {
    this.signal.throwIfAborted();
    this.signal.removeEventListener('abort', this.onAbort);
  }

  /** Closes some sessions, whatever they are doing. */
  end(...sessions: Session[]): void {
    const victims = sessions.filter(({ busy, closed }) => busy && !closed);
    const tracked = sessions.filter((session) => this.all.delete(session));
    this.hasLostOne ||= tracked.some(({ closed }) => closed);
    for (const session of this.hasLostOne ? tracked : [])
      if (session.account) stranded.set(session.account, [...(stranded.get(session.account) ?? []), session]);
    for (const session of sessions) session.close();
    this.killAll(victims);
  }

  /** Tidies up on a connection of its own. Failing to is no error, since the next run tidies too. */
  async aside(work: (session: Session) => Promise<unknown>, connect = this.connect): Promise<void> {
    const session = await connect().catch(() => undefined);
    if (!session) return;
    this.watch.add(session);
    await work(session).catch(() => undefined);
    session.close();
  }

  async stop(): Promise<void> {
    this.stopped = true;
    this.signal.removeEventListener('abort', this.onAbort);
    this.end(...this.all);
    await Promise.all(this.killing);
  }

  /** The server may never hear that these connections closed, so even idle ones are killed, to free their locks. */
  private abandon(silent: Session): void {
    if (!this.all.has(silent)) return silent.close(new Silence());
    const victims = [...this.all].filter(({ closed }) => !closed);
    for (const session of victims) session.close(new Silence());
    this.killAll(victims);
  }

  private async killStranded(admin: Session): Promise<void> {
    const { account = '' } = admin;
    const victims = stranded.get(account) as Session[] | undefined;
    stranded.delete(account);
    if (victims) await this.kill?.(admin, victims).catch(() => undefined);
  }

  private killAll(victims: Session[]): void {
    const { kill } = this;
    if (kill && victims.length > 0) this.killing.push(this.aside((admin) => kill(admin, victims)));
  }
}

/** Lends out up to `size` sessions, and makes do with fewer when the server refuses more. */
export class Pool<Session extends ServerSession> {
  private readonly waiting: (() => void)[] = [];
  private count: number;

  constructor(
    private size: number,
    private readonly open: () => Promise<Session>,
    private readonly idle: Session[] = [],
  ) {
    this.count = idle.length;
  }

  async acquire(): Promise<Session> {
    for (;;) {
      const session = this.idle.pop();
      if (session) return session;
      if (this.count >= this.size) {
        await new Promise<void>((resolve) => this.waiting.push(resolve));
        continue;
      }
      this.count++;
      try {
        return await this.open();
      } catch (error) {
        if (--this.count > 0) this.size = this.count;
        else {
          this.waiting.shift()?.();
          throw error;
        }
      }
    }
  }

  release(session: Session): void {
    if (session.closed) this.count--;
    else this.idle.push(session);
    // A table that goes straight on to its next chunk gets the session back. It holds the source's reader meanwhile,
    // for which the next table in line could wait for ever.
    if (this.waiting.length > 0) setImmediate(() => this.waiting.shift()?.());
  }

  async use<Result>(work: (session: Session) => Promise<Result>): Promise<Result> {
    const session = await this.acquire();
    try {
      return await work(session);
    } finally {
      this.release(session);
    }
  }

  async *stream<Item>(work: (session: Session) => AsyncIterable<Item>): AsyncGenerator<Item> {
    const session = await this.acquire();
    try {
      yield* work(session);
    } finally {
      this.release(session);
    }
  }
}

/** Gives a new session once `work` has set it up, and closes it if that fails. `server` is its name for people. */
export async function setUp<Session extends ServerSession>(
  session: Session,
  server: string,
  work: () => Promise<void>,
): Promise<Session> {
  try {
    await work();
    return session;
  } catch (error) {
    session.close();
    throw error instanceof Silence ? connectError(error, server) : error;
  }
}

/** A pool, and the sessions that it draws from. */
export interface Lender<Session extends ServerSession> {
  sessions: Sessions<Session>;
  pool: Pool<Session>;
}

/** Borrows a session for a load. A failure leaves it in no known state, so it is then ended. */
export function useOrEnd<Session extends ServerSession, Result>(
  { sessions, pool }: { sessions: Pick<Sessions<Session>, 'end'>; pool: Pool<Session> },
  work: (session: Session) => Promise<Result>,
): Promise<Result> {
  return pool.use((session) =>
    work(session).catch((error: unknown) => {
      sessions.end(session);
      throw error;
    }),
  );
}
