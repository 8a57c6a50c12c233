// For a database that is one file, which a library in this process opens for one writer or for readers, never for both.
import { existsSync, rmSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { lockInProcess } from '../../../platform/file-lock.ts';
import { atPath, fingerprintOf } from '../tabular/files.ts';
import { type ServerSession, Sessions } from './sessions.ts';
import type { Database } from './vendor.ts';

const READER_WAIT_MS = 15_000;
const RETRY_MS = 100;

export interface FileSession extends ServerSession {
  /** Resolves once a closed session has let go of the database. */
  readonly ended?: Promise<void>;
}

/** The library's handle on an open file. */
export interface Embedded<Session> {
  /** What SQL calls the database. */
  name: string;
  connect(): Promise<Session>;
  close(): void;
}

/** Makes a file that is missing if it `writes`. Gives undefined while another process has the file. */
type Open<Session> = (path: string, writes: boolean, signal: AbortSignal) => Promise<Embedded<Session> | undefined>;

interface Hold<Session> {
  embedded: Embedded<Session>;
  users: number;
  unlock(): void;
}

/** By fingerprint: the files that this thread has open for reading, which further readers share. */
const reading = new Map<string, Hold<unknown>>();

/** One end's hold on the file, from its first session until it is closed. It only reads, until it is told to `take` it. */
export class DatabaseFile<Session extends FileSession> implements Database<Session> {
  /** Known once a session is open. */
  name = '';
  readonly sessions: Sessions<Session>;
  readonly #opened: Session[] = [];
  #hold?: Promise<Hold<Session>>;
  #writerWaitMs?: number;
  #isNew = false;

  /** `companions` are the endings of the files that the library keeps beside it. */
  constructor(
    private readonly path: string,
    private readonly open: Open<Session>,
    private readonly signal: AbortSignal,
    private readonly companions: string[],
  ) {
    const connect = async (): Promise<Session> => {
      const session = await (await (this.#hold ??= this.#acquire())).embedded.connect();
      this.#opened.push(session);
      return session;
    };
    this.sessions = new Sessions(connect, signal);
  }

  get fingerprint(): string | undefined {
    return existsSync(this.path) ? fingerprintOf(this.path) : undefined;
  }

  take(waitMs: number): void {
    this.#writerWaitMs = waitMs;
  }

  async create(): Promise<boolean> {
    await atPath(this.path, mkdir(dirname(this.path), { recursive: true }));
    await (this.#hold ??= this.#acquire());
    return this.#isNew;
  }

  remove(): Promise<void> {
    return this.close(['', ...this.companions].map((ending) => this.path + ending));
  }

  /** `removed` are files to delete before anyone else gets the database. */
  async close(removed: string[] = []): Promise<void> {
    await this.sessions.stop();
    const hold = await this.#hold?.catch(() => undefined);
    this.#hold = undefined;
    for (const session of this.#opened.splice(0)) await (session.close(), session.ended);
    if (!hold || --hold.users > 0) return;
    hold.embedded.close();
    for (const path of removed) rmSync(path, { force: true });
    hold.unlock();
  }

  async #acquire(): Promise<Hold<Session>> {
    const deadline = Date.now() + (this.#writerWaitMs ?? READER_WAIT_MS);
    for (; ; await sleep(RETRY_MS, undefined, { signal: this.signal })) {
      const hold = await this.#try();
      if (typeof hold === 'object') {
        this.name = hold.embedded.name;
        return hold;
      }
      if (Date.now() >= deadline)
        throw new DataPortalError('locked', `${this.path} is open in ${hold}. Try again when it is closed there.`);
    }
  }

  /** Gives the hold, or else who has the file. */
  async #try(): Promise<Hold<Session> | string> {
    const [key, writes] = [fingerprintOf(this.path), this.#writerWaitMs !== undefined];
    const shared = writes ? undefined : (reading.get(key) as Hold<Session> | undefined);
    if (shared) return Object.assign(shared, { users: shared.users + 1 });
    // The system's file locks keep other processes out, but would let this one open the file twice, and ruin it.
    const lock = lockInProcess(key);
    if (!lock) return 'another run of this program';
    let embedded: Embedded<Session> | undefined;
    try {
      this.#isNew = !existsSync(this.path);
      embedded = await this.open(this.path, writes, this.signal);
    } finally {
      if (!embedded) lock.release();
    }
    if (!embedded) return 'another program';
    const hold = { embedded, users: 1, unlock: (): void => (reading.delete(key), lock.release()) };
    if (!writes) reading.set(key, hold);
    return hold;
  }
}
