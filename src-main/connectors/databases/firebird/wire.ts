/**
 * The driver's connection, one level below its usual API. That API would reconnect behind a transaction's back, cannot
 * give up on a silent server, and creates a database over any file of that name.
 */
import type { Socket } from 'node:net';
import Connection from 'node-firebird/lib/wire/connection.js';
import Const from 'node-firebird/lib/wire/const.js';
import type { InternalOptions, QueueCallback } from 'node-firebird/lib/wire/wire-types.js';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { CONNECT_TIMEOUT_MS } from '../../../../src-shared/server.ts';
import { splitHost } from '../../kit/server-fields.ts';
import { decodeLogin } from './challenge.ts';
import { attachError, translate } from './errors.ts';
import type { Settings } from './index.ts';
import { DEFAULT_PORT } from './port.ts';

/** The largest that Firebird 3 has. A key can be a quarter of it long. */
export const NEW_PAGE_SIZE = 16_384;
export const SEGMENT_BYTES = 32_000;

/** Protocols 10 to 15, so that newer servers speak as Firebird 3 does. */
const PROTOCOLS = 6;

export function littleEndian(value: number): number[] {
  return [value & 255, (value >> 8) & 255, (value >> 16) & 255, value >>> 24];
}

export class Wire {
  closed = false;
  readonly connection: Connection;
  private readonly socket: Socket;
  private readonly waiting = new Set<(error: unknown) => void>();
  private readonly connected: Promise<unknown>;
  readonly server: string;
  private loggedIn = false;

  constructor(private readonly settings: Settings) {
    const { host, port } = splitHost(settings.host, DEFAULT_PORT);
    const { user, password, database, role } = settings;
    const options: InternalOptions = {
      user,
      password,
      database,
      role,
      encoding: 'UTF8',
      numericMode: 'string',
      pageSize: NEW_PAGE_SIZE,
      blobChunkSize: SEGMENT_BYTES,
      blobReadChunkSize: SEGMENT_BYTES,
      maxNegotiatedProtocols: PROTOCOLS,
      // A pool's connections are never opened again by the driver.
      isPool: true,
      keepAliveInitialDelay: 10_000,
    };
    this.server = `Firebird at ${settings.host}`;
    let onConnect: QueueCallback = () => undefined;
    this.connected = this.raw((done) => (onConnect = done));
    this.connection = new Connection(host, port, (error?: unknown) => onConnect(error), options);
    this.socket = this.connection._socket as unknown as Socket;
    this.socket.on('close', () => this.fail(Object.assign(new Error('Closed.'), { code: 'ECONNRESET' })));
    this.guardDecoder();
  }

  get busy(): boolean {
    return this.waiting.size > 0;
  }

  get awaited(): Socket | undefined {
    return this.busy ? this.socket : undefined;
  }

  async open(how: 'attach' | 'create'): Promise<void> {
    const { connection } = this;
    const timer = setTimeout(() => this.fail(new Error('timeout')), CONNECT_TIMEOUT_MS);
    try {
      await this.connected;
      await this.raw((done) => connection.connect(connection.options, done));
      this.loggedIn = true;
      if (how === 'attach') await this.raw((done) => connection.attach(connection.options, done));
      else await this.raw((done) => this.create(done));
    } catch (error) {
      this.fail(error);
      throw attachError(error, this.server, this.settings);
    } finally {
      clearTimeout(timer);
    }
  }

  /** Sends a request. Several may be under way, and the server answers them in order. */
  call<Result>(send: (done: QueueCallback) => unknown): Promise<Result> {
    return this.raw<Result>(send).catch((error: unknown) => Promise.reject(translate(error, this.server)));
  }

  /** Sends the requests of this turn of the event loop in one packet. */
  gather(): void {
    this.socket.cork();
    setImmediate(() => this.socket.uncork());
  }

  /** Leaves politely if nothing is under way, which keeps an error out of the server's log. */
  close(cause = new Error('Closed.')): void {
    if (this.closed) return;
    if (this.busy) return this.fail(cause);
    this.closed = true;
    const goodbye = Buffer.alloc(4);
    goodbye.writeInt32BE(Const.op_disconnect);
    this.connection._queueEventBuffer(goodbye, undefined);
    this.socket.destroySoon();
  }

  private raw<Result>(send: (done: QueueCallback) => unknown): Promise<Result> {
    return new Promise<Result>((resolve, reject) => {
      if (this.closed) throw new Error('Closed.');
      this.waiting.add(reject);
      send((error?: Error, result?: Result) => {
        this.waiting.delete(reject);
        if (error) reject(error);
        else resolve(result as Result);
      });
    });
  }

  private fail(error: unknown): void {
    this.closed = true;
    for (const reject of this.waiting) reject(error);
    this.waiting.clear();
    this.socket.destroy();
  }

  /** The driver throws from its socket's listener at a reply that it cannot decode, which would end the process. */
  private guardDecoder(): void {
    const [decode] = this.socket.listeners('data') as ((data: Buffer) => void)[];
    this.socket.removeAllListeners('data').addListener('data', (data: Buffer) => {
      try {
        if (this.loggedIn) decode?.(data);
        else decodeLogin(() => decode?.(data));
      } catch (cause) {
        const isWide = (cause as Error).message === 'Truncated';
        const message = "The table has more columns than Firebird's driver can take at once. Leave some out.";
        this.fail(isWide ? new DataPortalError('failed', message, { cause }) : cause);
      }
    });
  }

  /** Leaves out the driver's request to overwrite, and mends the byte order of its page size. */
  private create(done: QueueCallback): void {
    const { connection } = this;
    const parameters = connection._blr;
    parameters.addNumeric = (tag, value) => {
      if (tag !== Const.isc_dpb_overwrite) parameters.addBytes([tag, 4, ...littleEndian(value)]);
    };
    connection.createDatabase(connection.options, done);
  }
}
