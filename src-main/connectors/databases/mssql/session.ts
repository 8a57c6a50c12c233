import type { Socket } from 'node:net';
import { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { type BulkLoad, Request, TYPES } from 'tedious';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Column } from '../../../../src-shared/schema.ts';
import type { Batch } from '../../../engine/source.ts';
import { unlessSilent } from '../../kit/silence.ts';
import { Sessions, setUp } from '../../kit/sql/sessions.ts';
import { fingerprintOf } from '../../kit/sql/staging.ts';
import { Refusal, RolledBack, type SqlSession, countOf } from '../../kit/sql/vendor.ts';
import { FACTS } from './catalog-queries.ts';
import { Asleep, type Link, connect, serverOf } from './connect.ts';
import { translate } from './errors.ts';
import type { Settings } from './index.ts';
import { socketOf } from './internals.ts';
import { loadRows } from './loader.ts';
import { Batcher, selectList } from './reader.ts';
import type { ResultColumn } from './types.ts';

/** The driver sets the ANSI options and the language. A login's own defaults must not undo these. */
const SETUP = 'SET NOCOUNT OFF; SET XACT_ABORT OFF; SET LOCK_TIMEOUT 30000';

/** SQL Server 2016. The editions past Express are Azure's, which stay at version 12 whatever they can do. */
const [LEAST_VERSION, EXPRESS_EDITION] = [13, 4];
/** "Duplicate key was ignored", which is all that an index with IGNORE_DUP_KEY says of the rows that it drops. */
const ROWS_DROPPED = 3604;

/** A paused Azure database takes about a minute to wake. */
const WAKING = { tries: 18, pauseMs: 5000 };

/** Azure's gateway ends a connection after 30 minutes without a query, such as the one that holds a run's lock. */
const HEARTBEAT_MS = 5 * 60_000;

/** Parameters by name. Each is sent as text. */
export type Parameters = Record<string, string | null>;

type Cells = { value: unknown; metadata: { colName: string } }[];

export interface Facts {
  version: string;
  edition: number;
  server: string;
  name: string;
  created: string;
  schema: string | null;
  caseSensitive: number;
  allowsSnapshot: number;
  readOnly: number;
  /** PostgreSQL speaking T-SQL, which cannot rename a constraint, lists names in lower case, and says that it is version 12. */
  isBabelfish: number;
}

export class MsSession implements SqlSession {
  closed = false;
  facts!: Facts;
  /** `working`: it holds statements that a rollback would lose. */
  private transaction?: 'begun' | 'working';
  private hasDroppedRows = false;
  private calls = 0;
  private readonly heartbeat = setInterval(() => this.beat(), HEARTBEAT_MS).unref();
  /** A connection takes one request at a time. */
  private beating?: Promise<void>;

  private constructor(
    private readonly link: Link,
    private readonly server: string,
  ) {
    link.connection.on('end', () => this.close());
    link.connection.on('infoMessage', ({ number }) => (this.hasDroppedRows ||= number === ROWS_DROPPED));
  }

  static async connect(settings: Settings, database: string): Promise<MsSession> {
    const session = new MsSession(await connect(settings, database), serverOf(settings));
    return setUp(session, session.server, async () => {
      session.facts = (await unlessSilent(session.records<Facts>(`${SETUP}; ${FACTS}`)))[0] as Facts;
      const { version, edition, isBabelfish } = session.facts;
      if (edition > EXPRESS_EDITION || isBabelfish || parseInt(version) >= LEAST_VERSION) return;
      throw new DataPortalError(
        'usage',
        `${session.server} is version ${version}. DataPortal needs SQL Server 2016 or later.`,
      );
    });
  }

  get awaited(): Socket | undefined {
    return this.calls > 0 ? socketOf(this.link.connection) : undefined;
  }

  get fingerprint(): string {
    const { server, name, created } = this.facts;
    return fingerprintOf(`${server}/${name}/${created}`);
  }

  /** Runs a batch as it is, and gives the rows that it changed. It starts no transaction. */
  send(sql: string, parameters?: Parameters, onRow?: (cells: Cells, request: Request) => void): Promise<number> {
    return this.request(sql, parameters, (request) => request.on('row', (cells: Cells) => onRow?.(cells, request)));
  }

  async rows(sql: string): Promise<unknown[][]> {
    const rows: unknown[][] = [];
    await this.send(sql, {}, (cells) => rows.push(cells.map(({ value }) => value)));
    return rows;
  }

  async records<Row>(sql: string): Promise<Row[]> {
    const rows: Row[] = [];
    await this.send(sql, {}, (cells) =>
      rows.push(Object.fromEntries(cells.map(({ metadata, value }) => [metadata.colName, value])) as Row),
    );
    return rows;
  }

  async describe(sql: string, parameters: Parameters): Promise<ResultColumn[]> {
    let columns: ResultColumn[] = [];
    await this.request(sql, parameters, (request) =>
      request.on('columnMetadata', (all) => (columns = Object.values(all))),
    );
    return columns;
  }

  async run(sql: string): Promise<void> {
    if (!this.transaction) await this.send('BEGIN TRANSACTION');
    this.transaction ??= 'begun';
    await this.send(sql);
    this.transaction = 'working';
    if (!this.hasDroppedRows) return;
    this.hasDroppedRows = false;
    throw new DataPortalError(
      'constraint',
      'An index with IGNORE_DUP_KEY would drop the rows whose keys exist already.',
    );
  }

  async commit(): Promise<void> {
    if (this.transaction) await this.send('COMMIT');
    this.transaction = undefined;
  }

  async rollback(): Promise<void> {
    this.transaction = undefined;
    await this.send('IF @@TRANCOUNT > 0 ROLLBACK');
  }

  load(table: string, columns: Column[], batches: AsyncIterable<Batch> | Batch[]): Promise<number> {
    return loadRows(this, table, columns, batches);
  }

  /** A TDS bulk load. `setUp` declares the columns, and gives the rows. */
  bulk(table: string, setUp: (load: BulkLoad) => Iterable<unknown[]>): Promise<number> {
    const { connection } = this.link;
    return this.call((done) => {
      const load = connection.newBulkLoad(table, { keepNulls: true, checkConstraints: true, lockTable: true }, done);
      connection.execBulkLoad(load, setUp(load));
    });
  }

  read(columns: Column[], rest: string): AsyncIterable<Batch> {
    return this.stream(columns, `SELECT ${selectList(columns)} ${rest}`);
  }

  /** Leaving early cancels the statement, and keeps the transaction. */
  async *stream(columns: Column[], sql: string, parameters?: Parameters): AsyncGenerator<Batch> {
    let running: Request | undefined;
    const batcher = new Batcher(columns);
    const queue = new Readable({ objectMode: true, highWaterMark: 2, read: () => running?.resume() });
    const sent = this.send(sql, parameters, (cells, request) => {
      running = request;
      if (queue.destroyed) return;
      try {
        const batch = batcher.add(cells);
        if (batch && !queue.push(batch)) request.pause();
      } catch (error) {
        queue.destroy(error as Error);
      }
    }).then(
      () => void (queue.push(batcher.finish()), queue.push(null)),
      (error: unknown) => void queue.destroy(error as Error),
    );
    try {
      yield* queue as AsyncIterable<Batch>;
    } finally {
      this.link.connection.cancel();
      await sent;
    }
  }

  /** Closing the connection ends its statement on the server. */
  close(): void {
    if (this.closed) return;
    this.closed = true;
    clearInterval(this.heartbeat);
    this.link.close();
  }

  private beat(): void {
    if (this.calls > 0) return;
    this.beating ??= new Promise<void>((resolve) =>
      this.link.connection.execSqlBatch(new Request('SELECT 1', () => resolve())),
    ).finally(() => (this.beating = undefined));
  }

  private request(sql: string, parameters: Parameters = {}, listen: (request: Request) => void): Promise<number> {
    const { connection } = this.link;
    return this.call((done) => {
      const request = new Request(sql, done);
      listen(request);
      for (const [name, value] of Object.entries(parameters)) request.addParameter(name, TYPES.NVarChar, value);
      // What a statement with parameters sets or creates ends with it.
      if (request.parameters.length > 0) connection.execSql(request);
      else connection.execSqlBatch(request);
    });
  }

  private async call(start: (done: (error?: Error | null, count?: number) => void) => void): Promise<number> {
    this.calls++;
    try {
      if (this.beating) await this.beating;
      return await new Promise((resolve, reject) =>
        start((error, count = 0) => (error ? reject(error) : resolve(count))),
      );
    } catch (cause) {
      const error = translate(cause, this.server);
      const { transaction } = this;
      if (!transaction || !(error instanceof Refusal)) throw error;
      this.transaction = undefined;
      if ((await countOf(this, 'SELECT @@TRANCOUNT')) > 0) this.transaction = transaction;
      // Some errors roll the whole transaction back. Nobody may then go on as if one statement had been refused.
      const isLost = transaction === 'working' && !this.transaction;
      throw isLost ? new RolledBack(error.kind, error.message, { cause }) : error;
    } finally {
      this.calls--;
    }
  }
}

async function connectAwake(settings: Settings, signal: AbortSignal): Promise<MsSession> {
  for (let tries = 1; ; tries++) {
    try {
      return await MsSession.connect(settings, settings.database);
    } catch (error) {
      if (!(error instanceof Asleep) || tries === WAKING.tries) throw error;
      await sleep(WAKING.pauseMs, undefined, { signal });
    }
  }
}

export function openSessions(settings: Settings, signal: AbortSignal): Sessions<MsSession> {
  return new Sessions(() => connectAwake(settings, signal), signal);
}
