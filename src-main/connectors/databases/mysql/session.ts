import type { Socket } from 'node:net';
import { Readable } from 'node:stream';
import mysql, {
  type Connection,
  type FieldPacket,
  type QueryError,
  type QueryOptions,
  type ResultSetHeader,
} from 'mysql2';
import { DataPortalError, type ErrorKind } from '../../../../src-shared/errors.ts';
import type { LogicalType } from '../../../../src-shared/schema.ts';
import { CONNECT_TIMEOUT_MS } from '../../../../src-shared/server.ts';
import type { Batch } from '../../../engine/source.ts';
import { NotReady, clientCertificate, connectError, lostConnection, tlsOptions } from '../../kit/network.ts';
import { type Reaching, serverName } from '../../kit/reaching/fields.ts';
import { type ServerSettings, splitHost } from '../../kit/server-fields.ts';
import { unlessSilent } from '../../kit/silence.ts';
import { type ServerSession, Sessions } from '../../kit/sql/sessions.ts';
import { Refusal, refusalOf } from '../../kit/sql/vendor.ts';
import { tunnelTo } from '../../kit/ssh/optional-tunnel.ts';
import { divertRows, encryptIfOffered, nameHostForTls, socketOf } from './internals.ts';
import { DEFAULT_PORT } from './port.ts';
import { RowEncoder } from './raw-rows.ts';
import { isWorking, kill } from './threads.ts';

/** Fixes how SQL is read and values are spelt, and lifts limits that would cut a long copy short. */
const SETUP = `SET NAMES utf8mb4, time_zone = '+00:00', autocommit = 1, sql_notes = 1, sql_safe_updates = 0, sql_auto_is_null = 0,
  sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES,NO_ENGINE_SUBSTITUTION', sql_big_selects = 1,
  sql_select_limit = 18446744073709551615, net_read_timeout = 86400, net_write_timeout = 86400, wait_timeout = 604800, lock_wait_timeout = 30
  /*M! , max_statement_time = 0 */ /*!80003 , max_execution_time = 0, information_schema_stats_expiry = 0 */`;

const STATEMENTS_AT_ONCE = 200;
const SHUTTING_DOWN = 1053;
const TLS_REQUIRED = 3159;

/** https://mariadb.com/kb/en/mariadb-error-code-reference/ */
const kindLists: [ErrorKind, number[]][] = [
  ['login', [1045, 1130, 1698, 1862, 3118, 4151]],
  ['privilege', [1044, 1142, 1143, 1227, 1370, 1419]],
  ['not-found', [1049, 1146]],
  ['interrupted', [1053, 1158, 1159, 1160, 1161, 1213, 1412, 1927, 4031]],
  ['locked', [1205]],
  ['constraint', [1062, 1451, 1452, 1586, 1644, 3819, 4025]],
  ['value', [1048, 1264, 1265, 1292, 1366, 1406, 3140]],
];

/** Keys are checked by queries of our own, which can tell old orphans from new ones. */
const WRITER_SETUP = `foreign_key_checks = 0, default_storage_engine = InnoDB
  /*M!101000 , explicit_defaults_for_timestamp = 1 */ /*!80002 , explicit_defaults_for_timestamp = 1 */`;

/** Out of space, memory or time, or stopped. */
const FAULTS = [3, 1021, 1026, 1030, 1037, 1038, 1041, 1114, 1180, 1296, 1317, 1878];
const REFUSALS: ErrorKind[] = ['failed', 'constraint', 'value', 'not-found'];

export function errorNumber(error: unknown): number {
  const cause = error instanceof DataPortalError ? (error.cause as Partial<QueryError> | undefined) : undefined;
  return cause?.sqlState === undefined ? 0 : (cause.errno ?? 0);
}

function translate(error: unknown, server: string): DataPortalError {
  if (error instanceof DataPortalError) return error;
  const { errno = 0, sqlState, message } = error as QueryError;
  if (sqlState === undefined) return lostConnection(error, server);
  const kind = kindLists.find(([, numbers]) => numbers.includes(errno))?.[0] ?? 'failed';
  const isRefusal = REFUSALS.includes(kind) && !FAULTS.includes(errno) && !/errno: 28\b/.test(message);
  return new (isRefusal ? Refusal : DataPortalError)(kind, `MySQL says: ${message.replace(/\.?$/, '.')}`, {
    cause: error,
  });
}

export class MySession implements ServerSession {
  closed = false;
  readonly openedAt = performance.now();
  private awaitsRows = false;
  private readonly pending = new Set<(error: Error) => void>();

  private constructor(
    private readonly connection: Connection,
    private readonly server: string,
    readonly account: string,
  ) {
    connection.on('error', () => this.close());
  }

  /**
   * Only a session that loads lets the server ask it for a file, and it only ever sends rows. And only such a session,
   * which never sees a user's query, may send several statements at once.
   */
  static async connect(
    settings: ServerSettings & Reaching,
    database: string | undefined,
    loads: boolean,
  ): Promise<MySession> {
    const { user, password } = settings;
    const server = serverName('MySQL', settings);
    // A socket needs no encryption, but a login by certificate does.
    const isPrivate = settings.socket !== undefined && settings.tls === 'prefer' && settings.certFile === undefined;
    const tls = isPrivate ? undefined : tlsOptions(settings);
    const ssl = tls && {
      rejectUnauthorized: tls.rejectUnauthorized,
      ca: tls.ca,
      verifyIdentity: tls.checksHostName,
      ...clientCertificate(settings),
    };
    const place = splitHost(settings.host, DEFAULT_PORT);
    const stream = await tunnelTo(settings, { ...place, path: settings.socket }, server);
    const connection = mysql.createConnection({
      ...{ ...place, stream, socketPath: settings.socket, user, password, database },
      ...{ ssl, flags: loads ? [] : ['-LOCAL_FILES'], connectTimeout: CONNECT_TIMEOUT_MS },
      ...{ supportBigNumbers: true, bigNumberStrings: true, dateStrings: true, jsonStrings: true, disableEval: true },
      ...{ charset: 'UTF8MB4_GENERAL_CI', enableKeepAlive: true, keepAliveInitialDelay: 10_000 },
      multipleStatements: loads,
      // Without TLS, MySQL's usual login needs the server's RSA key. That hides the password from whoever only listens.
      allowPublicKeyRetrieval: true,
    });
    nameHostForTls(connection);
    if (tls?.isOptional) encryptIfOffered(connection);
    const session = new MySession(connection, server, `${server} as ${user}`);
    try {
      await new Promise<void>((resolve, reject) => connection.connect((error) => (error ? reject(error) : resolve())));
      await unlessSilent(session.run(loads ? `${SETUP}, ${WRITER_SETUP}` : SETUP));
      return session;
    } catch (cause) {
      session.close();
      if ((cause as QueryError).errno === TLS_REQUIRED) {
        const message = `${server} takes only encrypted connections. Turn TLS on (?tls=verify).`;
        throw new DataPortalError('failed', message, { cause });
      }
      if ((cause as QueryError).errno === SHUTTING_DOWN) throw new NotReady(server, 'it is shutting down', cause);
      const { kind } = translate(cause, server);
      const messages: Partial<Record<ErrorKind, string>> = {
        login: `${server} refused the user name "${user ?? ''}" or its password.`,
        privilege: `The user "${user ?? ''}" has no privilege on a database "${database}" of ${server}, if there is one.`,
        'not-found': `${server} has no database "${database}".`,
      };
      if (messages[kind]) throw new DataPortalError(kind, messages[kind], { cause });
      throw cause instanceof DataPortalError ? cause : connectError(cause, server);
    }
  }

  get busy(): boolean {
    return this.pending.size > 0;
  }

  get awaited(): Socket | undefined {
    return this.busy && !this.awaitsRows && !this.socket.isPaused() ? this.socket : undefined;
  }

  get socket(): Socket {
    return socketOf(this.connection);
  }

  get id(): number {
    return this.connection.threadId;
  }

  query<Result>(
    options: QueryOptions,
    started?: (query: mysql.Query) => void,
  ): Promise<{ result: Result; fields: FieldPacket[] }> {
    return new Promise((resolve, reject) => {
      const fail = (error: Error): void => {
        this.pending.delete(fail);
        reject(translate(error, this.server));
      };
      if (this.closed) return fail(new Error('The session was closed.'));
      this.pending.add(fail);
      const query = this.connection.query(options, (error, result, fields) => {
        this.pending.delete(fail);
        if (error) fail(error);
        else resolve({ result: result as Result, fields });
        // The driver tells a statement of a lost connection in place of the connection's listener.
        if (error?.fatal) this.close();
      });
      started?.(query);
    });
  }

  async rows<Row>(sql: string): Promise<Row[]> {
    return (await this.query<Row[]>({ sql })).result;
  }

  async arrays(sql: string): Promise<unknown[][]> {
    return (await this.query<unknown[][]>({ sql, rowsAsArray: true })).result;
  }

  /** The first column of each row, as text. */
  async texts(sql: string): Promise<string[]> {
    return (await this.arrays(sql)).map(([value]) => String(value));
  }

  /** The first column of the first row. */
  async value(sql: string): Promise<unknown> {
    return (await this.arrays(sql))[0]?.[0];
  }

  /** Runs statements in turn, up to the first error: in one round trip where the session may. Gives each one's result. */
  async results<Result>(statements: string[], onDone?: () => void): Promise<Result[]> {
    const started = onDone && ((query: mysql.Query): unknown => query.on('result', onDone));
    if (this.connection.config.multipleStatements && statements.length > 1)
      return (await this.query<Result[]>({ sql: statements.join(';\n') }, started)).result;
    const results: Result[] = [];
    for (const sql of statements) results.push((await this.query<Result>({ sql }, started)).result);
    return results;
  }

  async run(...statements: (string | string[])[]): Promise<void> {
    await this.results(statements.flat());
  }

  /** Runs DDL, and gives the error if the server refuses it for what it is rather than for a fault of the moment. */
  attempt(sql: string): Promise<unknown> {
    return refusalOf(this.run(sql));
  }

  /** Like `attempt` for each statement, with one round trip and one more for each refusal. */
  async attemptEach(statements: string[]): Promise<unknown[]> {
    const refusals: unknown[] = [];
    while (refusals.length < statements.length) {
      const some = statements.slice(refusals.length, refusals.length + STATEMENTS_AT_ONCE);
      const refusal = await refusalOf(this.results(some, () => refusals.push(undefined)));
      if (refusal) refusals.push(refusal);
    }
    return refusals;
  }

  async change(sql: string, file?: AsyncIterable<Buffer>): Promise<ResultSetHeader> {
    const infileStreamFactory = file && ((): Readable => Readable.from(this.sending(file), { highWaterMark: 1 }));
    return (await this.query<ResultSetHeader>({ sql, infileStreamFactory })).result;
  }

  /** Rows that are left unread are stopped with `interrupt`, and the session's transaction lives on. */
  async *read(sql: string, types: LogicalType[], interrupt: () => Promise<void>): AsyncGenerator<Batch> {
    const stream = socketOf(this.connection);
    let [isLeft, isOver] = [false, false];
    const batches = new Readable({ objectMode: true, highWaterMark: 2, read: () => stream.resume() });
    const encoder = new RowEncoder(types, (batch) => isLeft || batches.push(batch) || stream.pause());
    const over = this.query({ sql }, (query) => divertRows(query, (packet) => encoder.add(packet)))
      .then(() => encoder.flush())
      .then(
        () => isLeft || batches.push(null),
        (error: Error) => isLeft || batches.destroy(error),
      )
      .finally(() => (isOver = true));
    try {
      yield* batches;
    } finally {
      isLeft = true;
      stream.resume();
      if (!isOver) await interrupt();
      await over;
    }
  }

  /** Gives the connection to a command that lasts until the session is closed, and tells `onClose` then. */
  handOver(onClose: (error: Error) => void): Connection {
    this.pending.add(onClose);
    return this.connection;
  }

  /** One of the driver's errors as ours. */
  explain(error: unknown): DataPortalError {
    return translate(error, this.server);
  }

  close(cause = new Error('The session was closed.')): void {
    if (this.closed) return;
    this.closed = true;
    const stream = socketOf(this.connection);
    // Saying goodbye keeps the server's log free of aborted connections.
    if (!this.busy && stream.writable) this.connection.end(() => stream.destroy());
    else {
      this.connection.destroy();
      stream.destroy();
    }
    for (const fail of this.pending) fail(cause);
  }

  /** Marks the times when a load waits for its rows, not for the server. */
  private async *sending(file: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    try {
      this.awaitsRows = true;
      for await (const chunk of file) {
        this.awaitsRows = false;
        yield chunk;
        this.awaitsRows = true;
      }
    } finally {
      this.awaitsRows = false;
    }
  }
}

export function openSessions(connect: () => Promise<MySession>, signal: AbortSignal): Sessions<MySession> {
  return new Sessions(connect, signal, kill, isWorking);
}
