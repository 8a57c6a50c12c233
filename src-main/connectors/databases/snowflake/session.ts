import { addAbortSignal } from 'node:stream';
import pLimit from 'p-limit';
import type { Connection, RowStatement, StatementOption } from 'snowflake-sdk';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Column } from '../../../../src-shared/schema.ts';
import type { Batch } from '../../../engine/source.ts';
import type { Dialect } from '../../kit/sql/dialect.ts';
import { Sessions, setUp } from '../../kit/sql/sessions.ts';
import { fingerprintOf } from '../../kit/sql/staging.ts';
import type { SqlSession } from '../../kit/sql/vendor.ts';
import { connect } from './connect.ts';
import { type Home, dialectIn, homeOf, qualified } from './dialect.ts';
import { statementError } from './errors.ts';
import type { Settings } from './index.ts';
import { copyRows, insertRows } from './loader.ts';
import { batchesOf, selectList } from './reader.ts';

/** Whatever an account or a user may have set that would change a name or a value, or leave a statement running. */
const PARAMETERS = [
  "TIMEZONE = 'UTC'",
  "TIMESTAMP_TYPE_MAPPING = 'TIMESTAMP_NTZ'",
  ...['DATE', 'TIME', 'TIMESTAMP'].map((type) => `${type}_INPUT_FORMAT = 'AUTO'`),
  'QUOTED_IDENTIFIERS_IGNORE_CASE = FALSE',
  'ROWS_PER_RESULTSET = 0',
  'ABORT_DETACHED_QUERY = TRUE',
];

/** A warehouse runs this many statements before it queues them. */
const AT_ONCE = 8;

const CONTEXT = ['session', 'version', 'region', 'account', 'role', 'warehouse', 'database', 'schema'] as const;

/** A row by its columns' names in lower case. NULL is absent, and anything else is text. */
export type Entry = Partial<Record<string, string>>;

export class SnowflakeSession implements SqlSession {
  readonly dialect: Dialect;
  /** As it was at the login. A warehouse, database or schema that is missing or forbidden is absent. */
  context: Partial<Record<(typeof CONTEXT)[number], string>> = {};
  private readonly pending = new Set<(error: Error) => void>();
  private readonly ending = new AbortController();

  constructor(
    private readonly connection: Connection,
    readonly home: Home,
  ) {
    this.dialect = dialectIn(home);
  }

  get busy(): boolean {
    return this.pending.size > 0;
  }

  get closed(): boolean {
    return this.ending.signal.aborted;
  }

  get fingerprint(): string {
    return fingerprintOf('snowflake', this.context.region, this.context.account, this.home);
  }

  async rows(sqlText: string): Promise<unknown[][]> {
    return (await this.execute({ sqlText })).rows;
  }

  /** For SHOW and DESCRIBE, whose columns Snowflake adds to, and for the catalog. */
  async entries(sqlText: string): Promise<Entry[]> {
    const { statement, rows } = await this.execute({ sqlText });
    const names = (statement.getColumns() ?? []).map((column) => column.getName().toLowerCase());
    return rows.map((row) =>
      Object.fromEntries(names.map((name, at) => [name, (row[at] as string | number | null)?.toString()])),
    );
  }

  async run(sqlText: string): Promise<void> {
    await this.execute({ sqlText });
  }

  /** For statements that wait for the network far longer than they work. A session takes several at once. */
  map<Item, Result>(items: Item[], work: (item: Item) => Promise<Result>): Promise<Result[]> {
    return pLimit(AT_ONCE).map(items, work);
  }

  commit(): Promise<void> {
    return this.run('COMMIT');
  }

  rollback(): Promise<void> {
    return this.run('ROLLBACK');
  }

  load(table: string, columns: Column[], batches: AsyncIterable<Batch> | Batch[]): Promise<number> {
    if (Array.isArray(batches)) return insertRows(this, table, columns, batches);
    return copyRows(this, qualified(this.home.database, this.home.schema), table, columns, batches);
  }

  async *read(columns: Column[], rest: string, binds?: (string | null)[]): AsyncGenerator<Batch> {
    const { statement } = await this.execute({
      sqlText: `SELECT ${selectList(columns)} ${rest}`,
      binds,
      streamResult: true,
    });
    try {
      yield* batchesOf(columns, addAbortSignal(this.ending.signal, statement.streamRows()), statement.getNumRows());
    } catch (error) {
      throw this.closed ? ended() : statementError(error);
    }
  }

  execute(options: StatementOption): Promise<{ statement: RowStatement; rows: unknown[][] }> {
    return new Promise((resolve, reject) => {
      if (this.closed) throw ended();
      this.connection.execute({
        ...options,
        rowMode: 'array',
        complete: (error, statement, rows: unknown[][] = []) => {
          this.pending.delete(reject);
          if (error) reject(statementError(error));
          else resolve({ statement, rows });
        },
      });
      this.pending.add(reject);
    });
  }

  close(): void {
    if (this.closed) return;
    this.ending.abort();
    for (const reject of this.pending) reject(ended());
    this.connection.destroy(() => undefined);
  }
}

function ended(): DataPortalError {
  return new DataPortalError('interrupted', 'The session with Snowflake has ended.');
}

/** Without `autocommit`, a transaction starts with the first statement that changes rows. */
export async function openSession(settings: Settings, autocommit = true): Promise<SnowflakeSession> {
  const session = new SnowflakeSession(await connect(settings), homeOf(settings));
  return setUp(session, 'Snowflake', async () => {
    await session.run(`ALTER SESSION SET ${PARAMETERS.join(', ')}, AUTOCOMMIT = ${autocommit ? 'TRUE' : 'FALSE'}`);
    const list = CONTEXT.map((name) => `CURRENT_${name.toUpperCase()}() AS "${name}"`);
    [session.context = {}] = await session.entries(`SELECT ${list.join(', ')}`);
    if (session.context.warehouse !== undefined) return;
    const problem =
      settings.warehouse === undefined
        ? 'The user has no default warehouse'
        : `The warehouse "${settings.warehouse}" is missing or forbidden`;
    throw new DataPortalError('not-found', `${problem}. Name one that the role ${session.context.role} may use.`);
  });
}

export function openSessions(settings: Settings, signal: AbortSignal, autocommit: boolean): Sessions<SnowflakeSession> {
  const cancel = (admin: SnowflakeSession, victims: SnowflakeSession[]): Promise<unknown> =>
    Promise.allSettled(
      victims.map(({ context }) => admin.run(`SELECT SYSTEM$CANCEL_ALL_QUERIES(${BigInt(context.session ?? 0)})`)),
    );
  return new Sessions(() => openSession(settings, autocommit), signal, cancel);
}
