import { once } from 'node:events';
import type { Socket } from 'node:net';
import type { Readable, Writable } from 'node:stream';
import pg from 'pg';
import copy from 'pg-copy-streams';
import { DataPortalError, type ErrorKind } from '../../../../src-shared/errors.ts';
import type { Batch } from '../../../engine/source.ts';
import { NotReady, Silence, lostConnection } from '../../kit/network.ts';
import { serverName } from '../../kit/reaching/fields.ts';
import { unlessSilent } from '../../kit/silence.ts';
import type { Query } from '../../kit/sql/records.ts';
import { type Lender, type ServerSession, Sessions } from '../../kit/sql/sessions.ts';
import { fingerprintOf } from '../../kit/sql/staging.ts';
import { Refusal } from '../../kit/sql/vendor.ts';
import { isWorking, terminate } from './backends.ts';
import { type CopyFormat, CopyOut } from './copy-out.ts';
import { asUser } from './dialect.ts';
import type { Settings } from './index.ts';
import { announcedProcess, socketOf } from './internals.ts';
import { logIn } from './login.ts';
import { PooledTransactions } from './pooled.ts';
import { BASE_CONFIGURATION, type Configuration, type SettingRow, configurationSql } from './setup.ts';

const FACTS = `
  SELECT pg_catalog.pg_backend_pid() AS pid, pg_catalog.current_setting('server_version') AS version,
    (SELECT backend_start::text FROM pg_catalog.pg_stat_get_activity(pg_catalog.pg_backend_pid())) AS started,
    pg_catalog.pg_postmaster_start_time()::text || pg_catalog.current_database() AS identity,
    pg_catalog.current_setting('max_connections')::int - (SELECT pg_catalog.count(*)::int FROM pg_catalog.pg_stat_get_backend_idset()) AS free`;

interface Facts {
  pid: number;
  version: string;
  started: string;
  identity: string;
  free: number;
}

/** The driver hands a statement's rows to whatever sent it, and a COPY stream expects none. */
const IGNORING_ROWS = { handleRowDescription: (): void => undefined, handleDataRow: (): void => undefined };

/** By SQLSTATE or its class: https://www.postgresql.org/docs/current/errcodes-appendix.html */
const kinds: Record<string, ErrorKind> = {
  '08': 'interrupted',
  '22': 'value',
  '23502': 'value',
  '23': 'constraint',
  '28': 'login',
  '3D000': 'not-found',
  '40': 'interrupted',
  '42501': 'privilege',
  '42P01': 'not-found',
  '55P03': 'locked',
  '57P01': 'interrupted',
  '57P02': 'interrupted',
  '57P03': 'unreachable',
  // A trigger's RAISE EXCEPTION.
  P0001: 'constraint',
};

/** The states in which the server refuses a statement for what it is, or for the rows. */
const REFUSED = /^(22|23|42(?!501)|54|0A|3F|55000)/;

export function sqlState(error: unknown): string {
  const cause = error instanceof DataPortalError ? error.cause : undefined;
  return (cause instanceof pg.DatabaseError && cause.code) || '';
}

function translate(error: unknown, server: string): DataPortalError {
  if (error instanceof DataPortalError) return error;
  if (!(error instanceof pg.DatabaseError)) return lostConnection(error, server);
  const { code = '', message, detail, where } = error;
  if (code === '08P01' && message.includes('statement pooling')) {
    const advice = 'Use its transaction or session mode, or connect to the server directly';
    return new DataPortalError(
      'usage',
      `${server} is a pooler in statement mode, which allows no transactions. ${advice}.`,
    );
  }
  const kind = kinds[code] ?? kinds[code.slice(0, 2)] ?? 'failed';
  const place = /^COPY \S+, (line \d+(?:, column [^:]+)?)/m.exec(where ?? '')?.[1]?.replace('line', 'row');
  // Of a write that only partly fitted, the server's message gives no cause.
  const more = detail ?? (code === '53100' ? 'Its disk is full' : '');
  const text = `${message}${place ? ` (${place})` : ''}. ${more}`.trim().replace(/\.*$/, '.');
  return new (REFUSED.test(code) ? Refusal : DataPortalError)(kind, `PostgreSQL says: ${text}`, { cause: error });
}

type RowSets<Rows> = { [At in keyof Rows]: Rows[At][] };

export class PgSession implements ServerSession {
  closed = false;
  /** Its backend's process id and start. Behind a pooler they are those of whichever backend answered first. */
  pid = 0;
  started = '';
  version = '';
  fingerprint = '';
  /** About as many more as the server took when this one was made. */
  freeConnections = 0;
  private pooled?: PooledTransactions;
  private closedBy?: Error;
  private pending = 0;
  private awaitsRows = false;
  private copying?: Readable | Writable;

  private constructor(
    readonly client: pg.Client,
    readonly server: string,
    readonly account: string,
  ) {
    client.on('error', () => this.close());
  }

  static async connect(settings: Settings, database: string, replicates = false): Promise<PgSession> {
    const server = serverName('PostgreSQL', settings);
    const client = await logIn(settings, database, server, replicates);
    const session = new PgSession(client, server, `${server} as ${settings.user}`);
    try {
      await unlessSilent(session.setUp());
      return session;
    } catch (error) {
      session.close();
      if (sqlState(error) === '08P01') throw new NotReady(server, 'it is a pooler that cannot reach its server', error);
      if (!(error instanceof Silence)) throw error;
      const advice = 'If it is a pooler, it needs 2 free server connections for each end of a run';
      throw new DataPortalError('unreachable', `${server} took the login, but answers no query. ${advice}.`);
    }
  }

  /** The connection leads to a pooler or a proxy, so its backend may serve other clients between transactions. */
  get isPooled(): boolean {
    return this.pooled !== undefined;
  }

  /** Behind a pooler, the `application_name` of whichever backend is in its transaction. */
  get pooledName(): string | undefined {
    return this.pooled?.name;
  }

  get isEncrypted(): boolean {
    return Boolean(this.client.ssl);
  }

  get awaited(): Socket | undefined {
    const socket = socketOf(this.client);
    return this.busy && !this.awaitsRows && !socket.isPaused() ? socket : undefined;
  }

  get busy(): boolean {
    return this.pending > 0;
  }

  /** Changes settings for the rest of the session. A plain SET would leave them behind in a pool. */
  async configure(configuration: Configuration): Promise<void> {
    const settings = await this.rows<SettingRow>(configurationSql(configuration, String(this.isPooled)));
    this.pooled?.addSettings(settings);
  }

  /** Without values, the SQL may be several statements, and the result is the last one's. */
  async query(sql: string | pg.QueryConfig, values?: unknown[]): Promise<pg.QueryResult> {
    return (await this.results(sql, values)).at(-1) as pg.QueryResult;
  }

  /** The rows of each of several statements, in one round trip. */
  async rowSets<Rows extends unknown[]>(
    ...statements: { [At in keyof Rows]: Query<Rows[At]> }
  ): Promise<RowSets<Rows>> {
    return (await this.results(statements.join(';\n'))).map(({ rows }): unknown[] => rows) as RowSets<Rows>;
  }

  async rows<Row>(sql: Query<Row>, ...values: unknown[]): Promise<Row[]> {
    return (await this.query(sql, values)).rows as Row[];
  }

  /** For a query that always gives one row. */
  async row<Row>(sql: Query<Row>, ...values: unknown[]): Promise<Row> {
    return (await this.rows(sql, ...values))[0] as Row;
  }

  /** The values of a query's only column. */
  async column<Value = string>(sql: string, ...values: unknown[]): Promise<Value[]> {
    return (await this.rows<Record<string, Value>>(sql, ...values)).map((row) => Object.values(row)[0] as Value);
  }

  /** Whether a query's only value is true. */
  async holds(sql: string, ...values: unknown[]): Promise<boolean> {
    return (await this.column<boolean>(sql, ...values))[0] === true;
  }

  /** The rows of a query that runs `asUser`. The statements `before` and `after` it share its round trip. */
  async rowsAsUser<Row>(sql: string, before: string[] = [], after: string[] = []): Promise<Row[]> {
    return (await this.rowSets<Row[]>(...before, ...asUser(sql), ...after))[before.length + 1] ?? [];
  }

  /** The rows of the last of some statements, as lists of values. */
  async arrays(text: string): Promise<unknown[][]> {
    return (await this.query({ text, rowMode: 'array' } as pg.QueryConfig)).rows as unknown[][];
  }

  /** Sends statements in one round trip. Outside a transaction they succeed or fail together. */
  async run(...statements: (string | string[])[]): Promise<void> {
    if (statements.flat().length > 0) await this.query(statements.flat().join(';\n'));
  }

  /** Like `run`. Gives the number of rows that each statement affected. */
  async rowCounts(statements: string[]): Promise<number[]> {
    return (await this.results(statements.join(';\n'))).map(({ rowCount }) => rowCount ?? 0);
  }

  /** Leaves the session busy, and of no further use, unless it is read to its end. */
  async *copyOut(select: string, format: CopyFormat): AsyncGenerator<Batch> {
    const mustCommit = await this.beginCopy();
    const stream = (this.copying = this.client.query(new CopyOut(select, format)));
    stream.on('error', () => undefined);
    try {
      yield* stream;
    } catch (error) {
      throw translate(error, this.server);
    }
    await this.endCopy(mustCommit);
  }

  /**
   * Runs statements of which the last is a COPY, as one transaction, and gives the number of rows that the server
   * took. After a failure the session is of no further use.
   */
  async copyIn(statements: string[], batches: AsyncIterable<Batch>): Promise<number> {
    const mustCommit = await this.beginCopy();
    // The stream reports the server's errors as events only, and hangs if it is destroyed after one.
    const stream = (this.copying = copy.from(statements.join(';\n'), { autoDestroy: false }));
    this.client.query(Object.assign(stream, IGNORING_ROWS));
    let failure: unknown;
    stream.on('error', (error) => (failure ??= error));
    const until = async (event: string, isDone: boolean): Promise<void> => {
      this.awaitsRows = false;
      if (!isDone && !failure) await once(stream, event).catch(() => undefined);
      this.awaitsRows = event === 'drain';
      if (failure) throw translate(failure, this.server);
    };
    this.awaitsRows = true;
    for await (const { data } of batches) await until('drain', !failure && stream.write(data));
    if (!failure) stream.end();
    await until('finish', false);
    await this.endCopy(mustCommit);
    return stream.rowCount;
  }

  close(cause?: Error): void {
    if (this.closed) return;
    [this.closed, this.closedBy] = [true, cause];
    this.copying?.emit('error', cause ?? new Error('The session was closed.'));
    this.client.end().catch(() => undefined);
    // The driver would wait for the server to close its side, which a silent one never does.
    const stream = socketOf(this.client);
    if (this.busy) stream.destroy();
    else stream.once('finish', () => stream.destroy());
  }

  /** A pooler answers a login itself, with a process id of its own making. That shows before anything is set. */
  private async setUp(): Promise<void> {
    const announced = announcedProcess(this.client);
    const [settings, rows] = await this.rowSets<[SettingRow, Facts]>(
      configurationSql(BASE_CONFIGURATION, `pg_catalog.pg_backend_pid() <> ${announced}`),
      FACTS,
    );
    const { pid, started, version, identity, free } = rows[0] as Facts;
    this.freeConnections = free;
    Object.assign(this, { pid, started, version: version.split(' ')[0], fingerprint: fingerprintOf(identity) });
    if (pid === announced) return;
    this.pooled = new PooledTransactions(this.client);
    this.pooled.addSettings(settings);
  }

  /** Says whether it began a transaction for the COPY. */
  private async beginCopy(): Promise<boolean> {
    this.pending++;
    const hasBegun = await this.pooled?.begin().catch((error: unknown) => {
      throw translate(error, this.server);
    });
    if (this.closed) throw translate(this.closedBy, this.server);
    return hasBegun === true;
  }

  private async endCopy(mustCommit: boolean): Promise<void> {
    this.copying = undefined;
    this.pending--;
    if (mustCommit) await this.run('COMMIT');
  }

  private async results(sql: string | pg.QueryConfig, values?: unknown[]): Promise<pg.QueryResult[]> {
    this.pending++;
    try {
      const send = (): Promise<pg.QueryResult> => this.client.query(sql, values);
      return [await (this.pooled?.run(typeof sql === 'string' ? sql : sql.text, send) ?? send())].flat();
    } catch (error) {
      throw translate(this.closedBy ?? error, this.server);
    } finally {
      this.pending--;
    }
  }
}

/** Reads rows on a session, and ends the session if they are left unfinished. */
export async function* copyRows(
  sessions: Sessions<PgSession>,
  session: PgSession,
  select: string,
  format: CopyFormat = 'text',
): AsyncGenerator<Batch> {
  try {
    yield* session.copyOut(select, format);
  } finally {
    if (session.busy) sessions.end(session);
  }
}

export function copyPooled(lender: Lender<PgSession>, select: string, format?: CopyFormat): AsyncIterable<Batch> {
  return lender.pool.stream((session) => copyRows(lender.sessions, session, select, format));
}

export function openSessions(settings: Settings, signal: AbortSignal): Sessions<PgSession> {
  return new Sessions(() => PgSession.connect(settings, settings.database), signal, terminate, isWorking);
}
