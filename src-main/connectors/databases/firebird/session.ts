import type { Socket } from 'node:net';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Column } from '../../../../src-shared/schema.ts';
import type { Batch } from '../../../engine/source.ts';
import { unlessSilent } from '../../kit/silence.ts';
import { Sessions, setUp } from '../../kit/sql/sessions.ts';
import { fingerprintOf } from '../../kit/sql/staging.ts';
import { type SqlSession, countOf } from '../../kit/sql/vendor.ts';
import type { Settings } from './index.ts';
import {
  Const,
  type FetchResult,
  littleEndian,
  type Quad,
  type Statement,
  type Transaction,
  Wire,
} from './internals.ts';
import { loadRows } from './loader.ts';
import { readRows } from './reader.ts';

const FACTS = `SELECT CURRENT_CONNECTION, RDB$GET_CONTEXT('SYSTEM', 'ENGINE_VERSION'), MON$PAGE_SIZE, MON$DATABASE_NAME,
  CAST(MON$CREATION_DATE AS VARCHAR(80)) FROM MON$DATABASE`;

/** The most that a transaction's parameters can say. */
const LONGEST_WAIT_SECONDS = 32_767;

export class FbSession implements SqlSession {
  id = '';
  version = '';
  pageSize = 0;
  fingerprint = '';
  /** For later transactions. A snapshot is read-only. Nobody else can write to the `reserved` tables. */
  mode: { snapshot?: boolean; waitSeconds: number; reserved?: string[] } = { waitSeconds: 30 };
  private current?: Promise<Transaction>;

  private constructor(readonly wire: Wire) {}

  static async connect(settings: Settings, how: 'attach' | 'create' = 'attach'): Promise<FbSession> {
    const session = new FbSession(new Wire(settings));
    await session.wire.open(how);
    return setUp(session, session.wire.server, async () => {
      const [id, version, pageSize, ...identity] = (await unlessSilent(session.rows(FACTS)))[0] ?? [];
      await unlessSilent(session.commit());
      if (parseInt(String(version)) < 3)
        throw new DataPortalError('failed', `The server is Firebird ${String(version)}. It must be 3 or later.`);
      Object.assign(session, { id: String(id), version, pageSize, fingerprint: fingerprintOf(...identity) });
    });
  }

  get busy(): boolean {
    return this.wire.busy;
  }

  get awaited(): Socket | undefined {
    return this.wire.awaited;
  }

  get closed(): boolean {
    return this.wire.closed;
  }

  transaction(): Promise<Transaction> {
    const { snapshot, waitSeconds, reserved = [] } = this.mode;
    const isolation = [
      ...(snapshot ? [Const.isc_tpb_concurrency] : [Const.isc_tpb_read_committed, Const.isc_tpb_rec_version]),
      // The driver's own option for this writes its bytes in the wrong order.
      ...(waitSeconds > 0
        ? [Const.isc_tpb_lock_timeout, 4, ...littleEndian(Math.min(waitSeconds, LONGEST_WAIT_SECONDS))]
        : []),
      ...reserved.flatMap((name) => [
        Const.isc_tpb_lock_write,
        Buffer.byteLength(name),
        ...Buffer.from(name),
        Const.isc_tpb_protected,
      ]),
    ];
    const options = { isolation, readOnly: Boolean(snapshot), wait: waitSeconds > 0, autoUndo: false };
    return (this.current ??= this.wire
      .startTransaction(options)
      .catch((error: Error) => ((this.current = undefined), Promise.reject(error))));
  }

  async prepare(sql: string): Promise<Statement> {
    const transaction = await this.transaction();
    return this.wire.prepare(transaction, sql);
  }

  /** Prepares and executes a statement, which the caller must `free`. */
  async start(sql: string, values: (string | null)[] = []): Promise<Statement> {
    const [statement, transaction] = [await this.prepare(sql), await this.transaction()];
    try {
      await this.wire.call((done) => statement.execute(transaction, values, done));
      return statement;
    } catch (error) {
      this.free(statement);
      throw error;
    }
  }

  async blob(id: Quad): Promise<Buffer> {
    return this.wire.readBlob(await this.transaction(), id);
  }

  /** Until it is freed, a statement keeps its tables and indexes from being dropped. */
  free(statement: Statement): void {
    if (!this.closed) statement.drop();
  }

  async rows(sql: string): Promise<unknown[][]> {
    const [statement, transaction] = [await this.start(sql), await this.transaction()];
    // For this type the driver gives a blob's id as it is.
    const blobs = statement.output.filter(({ type }) => type === Const.SQL_BLOB);
    for (const output of blobs) output.type = Const.SQL_QUAD;
    try {
      const rows: unknown[][] = [];
      for (let isDone = false; !isDone;) {
        const { data, fetched } = await this.wire.call<FetchResult>((done) => statement.fetch(transaction, 200, done));
        rows.push(...(data as unknown[][]));
        isDone = fetched;
      }
      for (const row of rows) {
        for (const at of blobs.map((output) => statement.output.indexOf(output)))
          if (row[at] !== null) row[at] = (await this.blob(row[at] as Quad)).toString();
      }
      return rows;
    } finally {
      this.free(statement);
    }
  }

  async run(sql: string): Promise<void> {
    this.free(await this.start(sql));
  }

  /** DDL is carried out here, so this can be refused. The transaction is then still open. */
  commit(): Promise<void> {
    return this.end('commit');
  }

  rollback(): Promise<void> {
    return this.end('rollback');
  }

  async load(table: string, columns: Column[], batches: AsyncIterable<Batch> | Batch[]): Promise<number> {
    await loadRows(this, table, columns, batches);
    return countOf(this, `SELECT count(*) FROM ${table}`);
  }

  read(columns: Column[], rest: string): AsyncIterable<Batch> {
    return readRows(this, { columns, rest });
  }

  close(cause?: Error): void {
    this.wire.close(cause);
  }

  private async end(how: 'commit' | 'rollback'): Promise<void> {
    const transaction = await this.current;
    if (transaction) await this.wire.endTransaction(transaction, how);
    this.current = undefined;
  }
}

export function openSessions(settings: Settings, signal: AbortSignal): Sessions<FbSession> {
  const kill = async (admin: FbSession, victims: FbSession[]): Promise<void> => {
    await admin.run(`DELETE FROM MON$ATTACHMENTS WHERE MON$ATTACHMENT_ID IN (${victims.map(({ id }) => id).join()})`);
    await admin.commit();
  };
  return new Sessions(() => FbSession.connect(settings), signal, kill);
}
