import { once } from 'node:events';
import type { Readable, Writable } from 'node:stream';
import pg from 'pg';
import copy from 'pg-copy-streams';
import { DataPortalError, type ErrorKind } from '../../../src-shared/errors.ts';
import type { Batch } from '../../engine/source.ts';
import { CONNECT_TIMEOUT_MS, connectError, lostConnection, tlsOptions } from '../network.ts';
import { splitHost } from '../server-fields.ts';
import { type ServerSession, Sessions } from '../sql/sessions.ts';
import { fingerprintOf } from '../sql/staging.ts';
import { Refusal } from '../sql/vendor.ts';
import { type CopyFormat, CopyOut } from './copy-out.ts';
import type { Settings } from './index.ts';
import { DEFAULT_PORT } from './port.ts';

/**
 * Fixes how values are spelt, whatever the server, the database or the role prefers. A database without an encoding
 * hands over its bytes unchecked, so that the engine can name a value that is not UTF-8.
 */
const SETUP = `
  SET client_encoding = 'UTF8'; SET DateStyle = 'ISO, YMD'; SET IntervalStyle = 'postgres'; SET TimeZone = 'UTC';
  SET extra_float_digits = 3; SET bytea_output = 'hex'; SET standard_conforming_strings = on; SET xmloption = content;
  SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0; SET client_min_messages = error; SET jit = off;
  SELECT pg_catalog.set_config(name, '0', false) FROM pg_catalog.unnest(ARRAY['idle_session_timeout', 'transaction_timeout']) name
    WHERE pg_catalog.current_setting(name, true) IS NOT NULL;
  SELECT pg_catalog.set_config('client_encoding', 'SQL_ASCII', false) WHERE pg_catalog.getdatabaseencoding() = 'SQL_ASCII';
  -- The server then ends a long statement soon after this process dies.
  SELECT pg_catalog.set_config('client_connection_check_interval', '1s', false)
    WHERE pg_catalog.version() ~* 'linux' AND pg_catalog.current_setting('server_version_num')::int >= 140000;
  SELECT pg_catalog.pg_backend_pid() AS pid, pg_catalog.current_setting('server_version') AS version,
    pg_catalog.pg_postmaster_start_time()::text || pg_catalog.current_database() AS identity`;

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
  const kind = kinds[code] ?? kinds[code.slice(0, 2)] ?? 'failed';
  const place = /^COPY \S+, (line \d+(?:, column [^:]+)?)/m.exec(where ?? '')?.[1]?.replace('line', 'row');
  const text = `${message}${place ? ` (${place})` : ''}. ${detail ?? ''}`.trim().replace(/\.*$/, '.');
  return new (REFUSED.test(code) ? Refusal : DataPortalError)(kind, `PostgreSQL says: ${text}`, { cause: error });
}

type RowSets<Rows> = { [At in keyof Rows]: Rows[At][] };

export class PgSession implements ServerSession {
  closed = false;
  pid = 0;
  version = '';
  fingerprint = '';
  private pending = 0;
  private copying?: Readable | Writable;

  private constructor(
    private readonly client: pg.Client,
    readonly server: string,
  ) {
    client.on('error', () => this.close());
  }

  static async connect(settings: Settings, database: string): Promise<PgSession> {
    const { host, port } = splitHost(settings.host, DEFAULT_PORT);
    const server = `PostgreSQL at ${settings.host}`;
    const ssl = tlsOptions(settings);
    const client = new pg.Client({
      host,
      port,
      database,
      user: settings.user,
      ssl: ssl ? { ...ssl, host } : false,
      // As a function, it keeps the driver from borrowing a password from the environment or ~/.pgpass.
      password: () => settings.password ?? '',
      application_name: 'DataPortal',
      connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
      keepAlive: true,
      keepAliveInitialDelayMillis: 10_000,
    });
    const session = new PgSession(client, server);
    try {
      await client.connect();
    } catch (error) {
      session.close();
      throw loginError(error, server, client.user ?? '', database);
    }
    try {
      const [facts] = await session.rows<{ pid: number; version: string; identity: string }>(SETUP);
      Object.assign(session, {
        pid: facts?.pid,
        version: facts?.version.split(' ')[0],
        fingerprint: fingerprintOf(facts?.identity),
      });
      return session;
    } catch (error) {
      session.close();
      throw error;
    }
  }

  get busy(): boolean {
    return this.pending > 0;
  }

  /** Without values, the SQL may be several statements, and the result is the last one's. */
  async query(sql: string | pg.QueryConfig, values?: unknown[]): Promise<pg.QueryResult> {
    return (await this.results(sql, values)).at(-1) as pg.QueryResult;
  }

  /** The rows of each of several statements, in one round trip. */
  async rowSets<Rows extends unknown[]>(...statements: { [At in keyof Rows]: string }): Promise<RowSets<Rows>> {
    return (await this.results(statements.join(';\n'))).map(({ rows }): unknown[] => rows) as RowSets<Rows>;
  }

  async rows<Row>(sql: string, ...values: unknown[]): Promise<Row[]> {
    return (await this.query(sql, values)).rows as Row[];
  }

  /** Sends statements in one round trip. Outside a transaction they succeed or fail together. */
  async run(...statements: (string | string[])[]): Promise<void> {
    if (statements.flat().length > 0) await this.query(statements.flat().join(';\n'));
  }

  /** Leaves the session busy, and of no further use, unless it is read to its end. */
  async *copyOut(select: string, format: CopyFormat): AsyncGenerator<Batch> {
    if (this.closed) throw translate(undefined, this.server);
    this.pending++;
    const stream = (this.copying = this.client.query(new CopyOut(select, format)));
    stream.on('error', () => undefined);
    try {
      yield* stream;
    } catch (error) {
      throw translate(error, this.server);
    }
    this.copying = undefined;
    this.pending--;
  }

  /**
   * Runs statements of which the last is a COPY, as one transaction, and gives the number of rows that the server
   * took. After a failure the session is of no further use.
   */
  async copyIn(statements: string[], batches: AsyncIterable<Batch>): Promise<number> {
    if (this.closed) throw translate(undefined, this.server);
    this.pending++;
    // The stream reports the server's errors as events only, and hangs if it is destroyed after one.
    const stream = (this.copying = copy.from(statements.join(';\n'), { autoDestroy: false }));
    this.client.query(Object.assign(stream, IGNORING_ROWS));
    let failure: unknown;
    stream.on('error', (error) => (failure ??= error));
    const until = async (event: string, isDone: boolean): Promise<void> => {
      if (!isDone && !failure) await once(stream, event).catch(() => undefined);
      if (failure) throw translate(failure, this.server);
    };
    for await (const { data } of batches) await until('drain', !failure && stream.write(data));
    if (!failure) stream.end();
    await until('finish', false);
    this.copying = undefined;
    this.pending--;
    return stream.rowCount;
  }

  close(): void {
    if (this.closed) return;
    this.closed = true;
    this.copying?.emit('error', new Error('The session was closed.'));
    this.client.end().catch(() => undefined);
    if (this.busy) this.client.connection.stream.destroy();
  }

  private async results(sql: string | pg.QueryConfig, values?: unknown[]): Promise<pg.QueryResult[]> {
    this.pending++;
    try {
      return [await this.client.query(sql, values)].flat();
    } catch (error) {
      throw translate(error, this.server);
    } finally {
      this.pending--;
    }
  }
}

function loginError(error: unknown, server: string, user: string, database: string): DataPortalError {
  const { code = '', message } = error as pg.DatabaseError;
  const fail = (kind: ErrorKind, text: string): DataPortalError => new DataPortalError(kind, text, { cause: error });
  if (code === '28P01' || /SASL.*password/.test(message)) {
    return fail('login', `${server} refused the user name "${user}" or its password.`);
  }
  if (code === '3D000') return fail('not-found', `${server} has no database "${database}".`);
  if (code === '42501')
    return fail('privilege', `The user "${user}" has no privilege to connect to "${database}" on ${server}.`);
  return code.startsWith('28')
    ? fail('login', `${server} refused the login: ${message}.`)
    : connectError(error, server);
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

export function openSessions(settings: Settings, signal: AbortSignal): Sessions<PgSession> {
  return new Sessions(
    () => PgSession.connect(settings, settings.database),
    (admin, victims) =>
      admin.rows(
        'SELECT pg_terminate_backend(unnest($1::int[]))',
        victims.map(({ pid }) => pid),
      ),
    signal,
  );
}
