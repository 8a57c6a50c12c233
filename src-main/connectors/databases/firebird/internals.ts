/**
 * The only file that reaches into node-firebird's private parts, which is why its version is pinned.
 * It uses the driver's connection one level below the usual API. That API would reconnect behind a transaction's back, cannot
 * give up on a silent server, and creates a database over any file of that name.
 */
import type { Socket } from 'node:net';
import Connection from 'node-firebird/lib/wire/connection.js';
import Const from 'node-firebird/lib/wire/const.js';
import { BlrReader, XdrReader } from 'node-firebird/lib/wire/serialize.js';
import type Statement from 'node-firebird/lib/wire/statement.js';
import type Transaction from 'node-firebird/lib/wire/transaction.js';
import type { FetchResult, InternalOptions, Quad, QueueCallback } from 'node-firebird/lib/wire/wire-types.js';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { CONNECT_TIMEOUT_MS } from '../../../../src-shared/server.ts';
import { splitHost } from '../../kit/server-fields.ts';
import { attachError, translate } from './errors.ts';
import type { Settings } from './index.ts';
import { DEFAULT_PORT } from './port.ts';

export type { SQLVarBase } from 'node-firebird/lib/wire/xsqlvar.js';
export { Const, type FetchResult, type Quad, type Statement, type Transaction, type XdrReader };

/** The largest that Firebird 3 has. A key can be a quarter of it long. */
export const NEW_PAGE_SIZE = 16_384;
export const SEGMENT_BYTES = 32_000;

/** Protocols 10 to 15, so that newer servers speak as Firebird 3 does. */
const PROTOCOLS = 6;

const END_OF_BLOB = 2;

export function littleEndian(value: number): number[] {
  return [value & 255, (value >> 8) & 255, (value >> 16) & 255, value >>> 24];
}

/**
 * At a login the server sends the user's salt and its own key, each in hex after its length in two bytes. The driver
 * looks for the key at the next multiple of four after the salt. That is right only for a salt of the usual length,
 * which one user in sixteen does not have.
 * This moves the key to where the driver looks for it, and leaves anything else as it is.
 */
function realigned(said: Buffer<ArrayBuffer> | undefined): Buffer<ArrayBuffer> | undefined {
  if (!said || said.length < 4) return said;
  const saltEnd = 2 + said.readUInt16LE(0);
  const keyStart = saltEnd + 2;
  if (keyStart > said.length || keyStart + said.readUInt16LE(saltEnd) !== said.length) return said;
  return Buffer.concat([said.subarray(0, saltEnd), Buffer.alloc(-saltEnd & 3), said.subarray(keyStart)]);
}

/** Runs the driver's decoder, which is synchronous, on a reply that may hold a challenge. */
function decodeLogin(decode: () => void): void {
  const { prototype } = XdrReader;
  // oxlint-disable-next-line typescript/unbound-method -- It is called on its own reader, and put back.
  const { readArray } = prototype;
  prototype.readArray = function (this: XdrReader): ReturnType<typeof readArray> {
    return realigned(readArray.call(this));
  };
  try {
    decode();
  } finally {
    prototype.readArray = readArray;
  }
}

export class Wire {
  closed = false;
  private readonly connection: Connection;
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

  startTransaction(options: Parameters<Connection['startTransaction']>[0]): Promise<Transaction> {
    return this.call((done) => this.connection.startTransaction(options, done));
  }

  endTransaction(transaction: Transaction, how: 'commit' | 'rollback'): Promise<void> {
    return this.call((done) => this.connection[how](transaction, done));
  }

  prepare(transaction: Transaction, sql: string): Promise<Statement> {
    return this.call((done) => this.connection.prepare(transaction, sql, false, done));
  }

  uploadBlob(transaction: Transaction, bytes: Buffer): Promise<Quad> {
    return this.call((done) => this.connection.uploadBlob(transaction, bytes, done));
  }

  async readBlob(transaction: Transaction, id: Quad): Promise<Buffer> {
    const { connection } = this;
    const blob = await this.call((done) => connection.openBlob(id, transaction, done));
    const chunks: Buffer[] = [];
    for (let isDone = false; !isDone;) {
      const part = await this.call<{ buffer?: Buffer; handle: number }>((done) => connection.getSegment(blob, done));
      if (part.buffer) chunks.push(new BlrReader(part.buffer).readSegment());
      isDone = part.handle === END_OF_BLOB;
    }
    connection.closeBlob(blob);
    return Buffer.concat(chunks);
  }

  /** Sends a request that the caller has encoded. */
  send(packet: Buffer): Promise<unknown> {
    return this.call((done) => this.connection._queueEventBuffer(packet, done));
  }

  /**
   * Fetches rows for `take` to decode. The driver would make an array of each row, and start again with each packet. So
   * it is told that the reply has one column, whose decoder takes all the rows that have arrived.
   */
  fetchRaw(
    statement: Statement,
    transaction: Transaction,
    count: number,
    take: (data: XdrReader) => void,
  ): Promise<FetchResult> {
    return this.call((done) => {
      statement.fetch(transaction, count, done);
      // In an older protocol no flags for NULL come first, so the driver leaves those to the column.
      const connection = { accept: { protocolVersion: Const.PROTOCOL_VERSION10 }, db: { emit: (): void => undefined } };
      done.statement = { connection, output: [{ decode: take }] } as unknown as Statement;
    });
  }

  dropDatabase(): Promise<void> {
    return this.call((done) => this.connection.dropDatabase(done));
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
