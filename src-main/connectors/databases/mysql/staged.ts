import type { ResultSetHeader } from 'mysql2';
import pLimit from 'p-limit';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { advised, remedy } from '../../../../src-shared/remedies.ts';
import type { Note, RowChanges } from '../../../../src-shared/report.ts';
import type { Column, Index, Table } from '../../../../src-shared/schema.ts';
import { Downgrade, type StageRequest, type Staged } from '../../../engine/destination.ts';
import { lostCounter } from '../../../engine/notes.ts';
import type { Batch } from '../../../engine/source.ts';
import { nameSequence } from '../../kit/sql/dialect.ts';
import { fragment } from '../../kit/sql/guard.ts';
import { leftOut, unvalidated } from '../../kit/sql/keys.ts';
import { checkMergeKey } from '../../kit/sql/merging.ts';
import { batchColumns } from '../../kit/sql/reading.ts';
import { type Lender, useOrEnd } from '../../kit/sql/sessions.ts';
import { Refusal, refusalOf } from '../../kit/sql/vendor.ts';
import { suitsBulk } from './bulk.ts';
import { counterIndex, counterSql, createTableSql, indexSql, wideEngine } from './ddl.ts';
import { dialect, quoted, syntax } from './dialect.ts';
import { otherCheckName } from './interim.ts';
import { Insert, insertRows, loadFile } from './loader.ts';
import type { Server } from './server.ts';
import { type MySession, errorNumber } from './session.ts';
import { readPooled } from './source.ts';
import { forgoVerbatim } from './verbatim.ts';

export type Workers = Lender<MySession> & { server: Server };

/** Up to this size, a table's statements cost more than its rows. */
const SMALL_BYTES = 64 * 1024;
const [KEY_TOO_LONG, BROKEN_CHECK, DUPLICATE_CHECK_NAME] = [1071, 3819, 3822];

const CHECK_NAMES =
  'SELECT constraint_name FROM information_schema.check_constraints WHERE constraint_schema = database()';

/** Too many columns, or a row whose short values add up to more than the 8,000 bytes or so that stay in a page. */
function isTooWide(error: unknown): boolean {
  return [1117, 1118].includes(errorNumber(error)) || /errno: 185\b/.test(String(error));
}

/** Takes the rows whole if they are small. `all` has every batch either way. */
async function lookAhead(
  batches: AsyncIterable<Batch>,
): Promise<{ small?: Batch; firstRowBytes?: number; all: AsyncIterable<Batch> }> {
  const iterator = batches[Symbol.asyncIterator]();
  const taken: Batch[] = [];
  async function* all(): AsyncGenerator<Batch> {
    while (taken.length > 0) yield taken.shift() as Batch;
    yield* { [Symbol.asyncIterator]: () => iterator };
  }
  for (let [bytes, rows] = [0, 0]; bytes <= SMALL_BYTES;) {
    const next = await iterator.next();
    if (next.done) return { small: { data: Buffer.concat(taken.map(({ data }) => data)), rows }, all: all() };
    taken.push(next.value);
    [bytes, rows] = [bytes + next.value.data.length, rows + next.value.rows];
  }
  return { firstRowBytes: taken[0]?.data.indexOf('\n'), all: all() };
}

export class StagedTable implements Staged {
  rows = 0;
  changes?: RowChanges;
  /** InnoDB cannot hold its rows. */
  isWide: boolean;
  /** Its rows break a check, which MySQL, unlike MariaDB, cannot overlook for one session. */
  private breaksCheck: boolean;
  private readonly notes: Note[] = [];
  private readonly inTurn = pLimit(1);
  readonly sql: string;
  /** As it is made, which may be with less than was asked for. */
  private table: Table;
  /** The indexes that are still to be built. */
  private indexes: Index[];

  /** `earlier` is the last try at staging this table. */
  constructor(
    readonly request: StageRequest,
    readonly name: string,
    private readonly workers: Workers,
    earlier?: StagedTable,
  ) {
    [this.isWide, this.breaksCheck] = [earlier?.isWide ?? false, earlier?.breaksCheck ?? false];
    this.sql = quoted(name);
    this.table = { ...request.table };
    if (this.breaksCheck) this.table.checks = this.table.checks.map((check) => ({ ...check, unvalidated: true }));
    if (!this.table.primaryKey) this.forgoPrimaryKey();
    this.indexes = this.table.indexes.filter((index) => index !== counterIndex(this.table));
  }

  async load(batches: AsyncIterable<Batch>): Promise<void> {
    const { server } = this.workers;
    const columns = this.columns(this.request.columns);
    const isWhole = columns.length === this.table.columns.length;
    // A generated column that rounds its result raises a note for each row.
    const setup = `SET sql_notes = ${Number(isWhole)}`;
    const { small, firstRowBytes = Infinity, all } = await lookAhead(batches);
    const isBulky = server.loadsInBulk && isWhole && suitsBulk(this.table, firstRowBytes, server.pageBytes);
    await this.loading(async (session) => {
      if (small && !this.isWide && (await this.loadAtOnce(session, setup, columns, small))) return;
      if (isBulky && !this.isWide && (await this.loadInBulk(session, setup, columns, all))) return;
      await this.create(session, setup);
      if (server.takesFiles) this.rows = await loadFile(session, this.sql, columns, all);
      else {
        await session.run('BEGIN');
        this.rows = await insertRows(session, server, this.sql, columns, all);
        await session.run('COMMIT');
      }
    });
  }

  async append(batches: AsyncIterable<Batch>): Promise<void> {
    // The engines for wide rows lock the whole table, so their chunks take turns.
    const rows = await (this.isWide ? this.inTurn(() => this.loadChunk(batches)) : this.loadChunk(batches));
    this.rows += rows;
  }

  /** Creates it with the rows of a table that another run staged. */
  loadFrom(other: string): Promise<void> {
    const list = nameSequence(dialect, this.request.columns);
    return this.workers.pool.use(async (session) => {
      await this.create(session, 'SET sql_notes = 0');
      this.rows = (await session.change(`INSERT INTO ${this.sql} (${list}) SELECT ${list} FROM ${other}`)).affectedRows;
    });
  }

  buildKeys(): Promise<Note[]> {
    const { table, merge } = this.request;
    const alter = `ALTER TABLE ${this.sql}`;
    return this.workers.pool.use(async (session) => {
      // A change set is only ever scanned.
      if (merge?.key && !merge.changeSet)
        await session.attempt(`${alter} ADD INDEX (${nameSequence(dialect, merge.key)})`);
      await checkMergeKey(dialect, this.request, this.sql, async (sql) => (await session.arrays(`${sql} LIMIT 1`))[0]);

      // InnoDB builds several ordinary indexes in one pass over the rows.
      const ordinary = this.indexes.filter((index) => this.isOrdinary(index));
      const together = `${alter} ${ordinary.map((index) => `ADD ${indexSql(index, this.table, this.workers.server)}`).join(', ')}`;
      const areBuilt = ordinary.length > 0 && !(await session.attempt(together));
      const others = this.indexes.filter((each) => !areBuilt || !ordinary.includes(each));
      const refusals = await session.attemptEach(
        others.map((index) => `${alter} ADD ${indexSql(index, this.table, this.workers.server)}`),
      );
      for (const [at, { name }] of others.entries())
        if (refusals[at]) this.notes.push(leftOut(`Index "${name}"`, table, refusals[at]));
      await this.testChecks(session);
      return this.notes;
    });
  }

  read(names: string[]): AsyncIterable<Batch> {
    return readPooled(this.workers, this.columns(names), `FROM ${this.sql}`);
  }

  /** Such indexes are built together, which also keeps them in the source's order. Full-text ones are listed last anyway. */
  private isOrdinary({ columns, sql = '' }: Index): boolean {
    return columns.length > 0 || (this.table.verbatim !== undefined && !/^(FULLTEXT|VECTOR)/.test(sql));
  }

  private loadChunk(batches: AsyncIterable<Batch>): Promise<number> {
    const { server } = this.workers;
    const columns = this.columns(this.request.columns);
    const wouldLock = server.locksCounters && this.table.columns.some(({ counter }) => counter);
    return this.loading(async (session) => {
      await session.run(`SET sql_notes = ${Number(columns.length === this.table.columns.length)}`);
      if (server.takesFiles && !wouldLock) return loadFile(session, this.sql, columns, batches);
      return insertRows(session, server, this.sql, columns, batches);
    });
  }

  private loading<Result>(work: (session: MySession) => Promise<Result>): Promise<Result> {
    return useOrEnd(this.workers, work).catch((error: unknown) => Promise.reject(this.afterFailure(error) as Error));
  }

  private columns(names: string[]): Column[] {
    return batchColumns(this.table, names, this.request.asBytes);
  }

  /** A table has one counter, and the key that such a server is given instead needs it. */
  private forgoPrimaryKey(): void {
    const { table } = this;
    delete table.primaryKey;
    if (!this.workers.server.wantsKeys) return;
    for (const { name } of table.columns.filter(({ counter }) => counter))
      this.notes.push(lostCounter(table.name, name));
    table.columns = table.columns.map((column) => ({ ...column, counter: undefined }));
    if (this.request.merge) return;
    const message = `"${table.name}" gets an invisible column as its primary key, since the server requires one.`;
    this.notes.push({ kind: 'caution', message });
  }

  /** Makes the table with its indexes and rows in one round trip. Whatever goes amiss is left to the plain way. */
  private async loadAtOnce(session: MySession, setup: string, columns: Column[], batch: Batch): Promise<boolean> {
    const indexes = this.indexes.filter((index) => this.isOrdinary(index));
    const statements = [setup, createTableSql(this.table, this.name, this.workers.server, { indexes })];
    const insert = batch.rows > 0 ? new Insert(this.sql, columns, batch) : undefined;
    const running = session.results<ResultSetHeader>(insert ? [...statements, insert.sql] : statements);
    if (!(await refusalOf(running))) {
      const { affectedRows = 0, warningStatus } = (await running)[statements.length] ?? {};
      if (affectedRows === batch.rows && warningStatus === insert?.warnings) {
        [this.rows, this.indexes] = [affectedRows, this.indexes.filter((index) => !indexes.includes(index))];
        return true;
      }
    }
    await session.run(`DROP TABLE IF EXISTS ${this.sql}`);
    return false;
  }

  /** Unique indexes come later. A table that cannot be made as asked is left to the plain way, with its rows unread. */
  private async loadInBulk(
    session: MySession,
    setup: string,
    columns: Column[],
    batches: AsyncIterable<Batch>,
  ): Promise<boolean> {
    const { table, sql } = this;
    const { server } = this.workers;
    const indexes = this.indexes.filter((index) => index.columns.length > 0 && !index.unique);
    // A spatial index would come after the others, out of the source's order.
    if (this.indexes.some((index) => this.isOrdinary(index) && index.columns.length === 0)) return false;
    const create = createTableSql(table, this.name, server, { indexes, holdsStatistics: true });
    if (await refusalOf(session.run(setup, create))) return false;
    this.rows = await loadFile(session, sql, columns, batches, 'SET STATEMENT unique_checks = 0 FOR ');
    this.indexes = this.indexes.filter((index) => !indexes.includes(index));
    // The load forgets where the counter was told to go on.
    await session.run(`ALTER TABLE ${sql} STATS_AUTO_RECALC = DEFAULT ${counterSql(table)}`, `ANALYZE TABLE ${sql}`);
    return true;
  }

  private async create(session: MySession, setup: string): Promise<void> {
    const { table, isWide, notes } = this;
    const { server } = this.workers;
    // A counter's index is there from the start, and so must those be that come before it.
    const counted = table.verbatim ? table.indexes.indexOf(counterIndex(table) as Index) : -1;
    const indexes = table.indexes.slice(0, counted + 1).filter((index) => this.isOrdinary(index));
    const attempt = (): Promise<unknown> =>
      refusalOf(session.run(setup, createTableSql(table, this.name, server, { isWide, indexes })));
    let refusal = await attempt();
    if (isWide && table.primaryKey && errorNumber(refusal) === KEY_TOO_LONG) {
      notes.push(leftOut('The primary key', table, refusal));
      this.forgoPrimaryKey();
      refusal = await attempt();
    }
    // In MySQL a check's name is unique in its database, and the table that this one replaces still has it.
    if (errorNumber(refusal) === DUPLICATE_CHECK_NAME) {
      const taken = await session.texts(CHECK_NAMES);
      table.checks = table.checks.map(({ name, ...check }) => ({
        ...check,
        name: name && taken.includes(name) ? otherCheckName(name) : name,
      }));
      refusal = await attempt();
    }
    const forgone = refusal ? await forgoVerbatim(table, refusal, attempt) : undefined;
    if (forgone) refusal = undefined;
    notes.push(...(forgone ?? []));
    // MySQL and MariaDB each have functions that the other lacks.
    const { checks, columns } = table;
    const computed = columns.filter((column) => column.default?.kind === 'expression' && column.defaultSql);
    const plain = columns.map((column) => (computed.includes(column) ? { ...column, defaultSql: undefined } : column));
    const cause = refusal;
    for (const less of [{ checks: [] }, { checks, columns: plain }, { checks: [] }]) {
      if (!refusal || isTooWide(refusal)) break;
      Object.assign(table, less);
      refusal = await attempt();
    }
    const lost = [
      ...(table.checks === checks ? [] : checks.map(({ name, sql }) => `The check "${name ?? sql}"`)),
      ...(table.columns === columns ? [] : computed.map(({ name }) => `The default of column "${name}"`)),
    ];
    notes.push(...lost.map((what) => leftOut(what, table, cause)));
    if (refusal) throw refusal as Error;
    this.indexes = this.indexes.filter((index) => !indexes.includes(index));
    if (!isWide) return;
    const message = `The rows of "${table.name}" are too wide for InnoDB, so it arrives in the ${wideEngine(server)} engine, which has no transactions or foreign keys.`;
    notes.push({ kind: 'caution', message });
  }

  private afterFailure(error: unknown): unknown {
    if (errorNumber(error) === BROKEN_CHECK && !this.breaksCheck) {
      this.breaksCheck = true;
      return new Downgrade();
    }
    if (isTooWide(error) && !this.isWide && !this.request.merge) {
      this.isWide = true;
      return new Downgrade();
    }
    const isEngineOff = this.isWide && [1286, 3161].includes(errorNumber(error));
    if (!isTooWide(error) && !isEngineOff) return this.forgoFormulas(error) ?? error;
    // The server's own advice, to use TEXT, has been taken already.
    const message = advised`Its rows are wider than the server's storage engines allow. ${remedy('Leave columns out', { option: 'ignore', value: true })}, or copy them with a second transfer into another table.`;
    return new DataPortalError('failed', message, { cause: error });
  }

  /** A formula from MySQL may not work in MariaDB, nor the other way round. */
  private forgoFormulas(error: unknown): Downgrade | undefined {
    const { table, merge } = this.request;
    const generated = table.columns.flatMap(({ name, generatedSql }) => (generatedSql === undefined ? [] : name));
    if (merge || generated.length === 0 || !(error instanceof Refusal) || error.kind !== 'failed') return undefined;
    return new Downgrade(
      generated,
      generated.map((name) => leftOut(`The formula of column "${name}"`, table, error)),
    );
  }

  private async testChecks(session: MySession): Promise<void> {
    const { table } = this;
    const found = await session.results<unknown[]>(
      table.checks.map(({ sql }) => `SELECT 1 FROM ${this.sql} WHERE NOT (${fragment(sql, syntax)}) LIMIT 1`),
    );
    for (const [at, { name, sql }] of table.checks.entries()) {
      // The engine knows a check by the name that it asked for, which staging may have had to vary.
      const asked = this.request.table.checks.find(
        (check) => check.name && otherCheckName(check.name) === name && check.sql === sql,
      );
      const [what, isBroken] = [`The check "${asked?.name ?? name ?? sql}"`, Boolean(found[at]?.length)];
      if (this.workers.server.isMariaDb) {
        if (isBroken) this.notes.push(unvalidated(what, table));
      } else if (this.breaksCheck && !this.request.table.checks[at]?.unvalidated) {
        const enforce = `ALTER TABLE ${this.sql} ALTER CHECK ${quoted(name ?? '')} ENFORCED`;
        if (!isBroken && !(await session.attempt(enforce))) continue;
        const message = `${what} of "${table.name}" arrives NOT ENFORCED, since the copied rows do not meet it.`;
        this.notes.push({ kind: 'unvalidated', message });
      }
    }
  }
}
