import oracledb, { type BindDefinition, type Connection, type ExecuteOptions, type Metadata } from 'oracledb';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Column } from '../../../../src-shared/schema.ts';
import { BATCH_BYTES } from '../../../engine/rows/codec.ts';
import type { Batch } from '../../../engine/source.ts';
import { doubleQuoted } from '../../kit/sql/dialect.ts';
import { Sessions, setUp } from '../../kit/sql/sessions.ts';
import { fingerprintOf } from '../../kit/sql/staging.ts';
import { Refusal, type SqlSession } from '../../kit/sql/vendor.ts';
import { connect } from './connect.ts';
import { translate } from './errors.ts';
import type { Settings } from './index.ts';
import { loadRows } from './loader.ts';
import { Selection } from './reader.ts';

/** Fixes how values are spelt and compared, whatever the database or a logon trigger prefers. DDL would not wait for a lock. */
const SETUP = `ALTER SESSION SET TIME_ZONE = '+00:00' NLS_NUMERIC_CHARACTERS = '.,' NLS_CALENDAR = 'GREGORIAN'
  NLS_DATE_FORMAT = 'YYYY-MM-DD HH24:MI:SS' NLS_TIMESTAMP_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF'
  NLS_TIMESTAMP_TZ_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF TZH:TZM' NLS_SORT = 'BINARY' NLS_COMP = 'BINARY'
  DDL_LOCK_TIMEOUT = 30`;

/**
 * Autonomous Database's high and medium services turn parallel DML on. A transaction that has changed a table in
 * parallel can then neither read nor change it again (ORA-12838), as a DELETE followed by an INSERT does.
 */
const NO_PARALLEL_DML = 'ALTER SESSION DISABLE PARALLEL DML';

/** A schema is found by its exact name, or else as an unquoted one would be. Its creation time tells databases apart. */
const FACTS = `
  SELECT username AS "schema", USER AS "login", TO_CHAR(created, 'YYYY-MM-DD HH24:MI:SS') AS "created",
    SYS_CONTEXT('USERENV', 'DB_UNIQUE_NAME') || '/' || SYS_CONTEXT('USERENV', 'CON_NAME') AS "database",
    (SELECT p."VALUE" FROM nls_database_parameters p WHERE p.parameter = 'NLS_CHARACTERSET') AS "charset"
  FROM all_users WHERE username IN (NVL(:wanted, USER), UPPER(:wanted)) ORDER BY username DESC`;

const MOST_FETCHED_ROWS = 5000;

/** Numbers come as text, since a double would round them, and large objects whole. */
const EXACT: ExecuteOptions = {
  outFormat: oracledb.OUT_FORMAT_ARRAY,
  fetchTypeHandler({ dbType }) {
    if (dbType === oracledb.DB_TYPE_BLOB) return { type: oracledb.BUFFER };
    if (dbType === oracledb.DB_TYPE_NCLOB) return { type: oracledb.DB_TYPE_NVARCHAR };
    return dbType === oracledb.DB_TYPE_NUMBER || dbType === oracledb.DB_TYPE_CLOB
      ? { type: oracledb.STRING }
      : undefined;
  },
};

export type Binds = Record<string, string | null | oracledb.BindParameter>;

type Reading = { binds?: Binds; keepsOffsets?: boolean; limit?: number };

export class OraSession implements SqlSession {
  closed = false;
  fingerprint = '';
  isUnicode = true;
  /** The login is the schema's own. */
  isOwner = true;
  private pending = 0;

  private constructor(
    private readonly connection: Connection,
    private readonly server: string,
  ) {}

  static async connect(settings: Settings): Promise<OraSession> {
    const session = new OraSession(await connect(settings), `Oracle at ${settings.host}`);
    return setUp(session, session.server, async () => {
      await session.run(SETUP);
      await session.run(NO_PARALLEL_DML);
      type Facts = Record<'schema' | 'login' | 'created' | 'database' | 'charset', string>;
      const [facts] = await session.records<Facts>(FACTS, { wanted: settings.database ?? null });
      if (!facts) {
        const advice = 'DataPortal creates none: an administrator does, with CREATE USER';
        throw new DataPortalError('not-found', `${session.server} has no schema "${settings.database}". ${advice}.`);
      }
      await session.run(`ALTER SESSION SET CURRENT_SCHEMA = ${doubleQuoted(facts.schema)}`);
      session.fingerprint = fingerprintOf(facts.database, facts.schema, facts.created);
      session.isUnicode = facts.charset === 'AL32UTF8';
      session.isOwner = facts.login === facts.schema;
    });
  }

  get version(): string {
    return this.connection.oracleServerVersionString;
  }

  async query(sql: string, binds: Binds = {}): Promise<{ rows: unknown[][]; columns: Metadata<unknown[]>[] }> {
    const { rows = [], metaData = [] } = await this.call(() => this.connection.execute<unknown[]>(sql, binds, EXACT));
    return { rows, columns: metaData };
  }

  async rows(sql: string): Promise<unknown[][]> {
    return (await this.query(sql)).rows;
  }

  async records<Row>(sql: string, binds?: Binds): Promise<Row[]> {
    const { rows, columns } = await this.query(sql, binds);
    return rows.map((row) => Object.fromEntries(columns.map(({ name }, at) => [name, row[at]])) as Row);
  }

  async run(sql: string): Promise<void> {
    const { warning } = await this.call(() => this.connection.execute(sql));
    if (warning?.code === 'NJS-700') throw new Refusal('failed', 'Oracle cannot compile it.');
  }

  /** One round trip for all rows. Gives how many the server took. */
  async insert(sql: string, rows: unknown[][], bindDefs: BindDefinition[]): Promise<number> {
    return (await this.call(() => this.connection.executeMany(sql, rows, { bindDefs }))).rowsAffected ?? 0;
  }

  commit(): Promise<void> {
    return this.call(() => this.connection.commit());
  }

  rollback(): Promise<void> {
    return this.call(() => this.connection.rollback());
  }

  load(table: string, columns: Column[], batches: AsyncIterable<Batch> | Batch[]): Promise<number> {
    return loadRows(this, table, columns, batches);
  }

  /** Several reads can take turns on one session, each with its own cursor. `limit` is not left to FETCH FIRST, which refuses LONG columns. */
  async *read(
    columns: Column[],
    rest: string,
    { binds = {}, keepsOffsets = false, limit = Infinity }: Reading = {},
  ): AsyncGenerator<Batch> {
    const selection = new Selection(columns, keepsOffsets);
    const options = { ...EXACT, resultSet: true, prefetchRows: 0, fetchArraySize: MOST_FETCHED_ROWS };
    const { resultSet } = await this.call(() =>
      this.connection.execute<unknown[]>(`SELECT ${selection.sql} ${rest}`, binds, options),
    );
    try {
      // Nothing tells how large rows are, so each fetch is sized by the last one.
      for (let [count, left] = [1, limit]; resultSet && left > 0;) {
        const rows = await this.call(() => resultSet.getRows(Math.min(count, left)));
        if (rows.length === 0) return;
        left -= rows.length;
        const batch = selection.batchOf(rows);
        const fitting = Math.ceil((rows.length * BATCH_BYTES) / batch.data.length);
        count = Math.min(fitting, count * 8, MOST_FETCHED_ROWS);
        yield batch;
      }
    } finally {
      await resultSet?.close().catch(() => undefined);
    }
  }

  /** Interrupts the session's statement. The driver rolls back as it closes. */
  close(): void {
    if (this.closed) return;
    this.closed = true;
    const stopping = this.pending > 0 ? this.connection.break() : Promise.resolve();
    stopping.finally(() => this.connection.close().catch(() => undefined)).catch(() => undefined);
  }

  private async call<Result>(work: () => Promise<Result>): Promise<Result> {
    this.pending++;
    try {
      if (this.closed) throw Object.assign(new Error('The session is closed.'), { code: 'NJS-003' });
      return await work();
    } catch (cause) {
      const error = translate(cause, this.server);
      if (error.kind === 'interrupted') this.close();
      throw error;
    } finally {
      this.pending--;
    }
  }
}

export function openSessions(settings: Settings, signal: AbortSignal): Sessions<OraSession> {
  return new Sessions(() => OraSession.connect(settings), signal);
}
