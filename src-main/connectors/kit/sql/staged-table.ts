import type { LimitFunction } from 'p-limit';
import type { Note, RowChanges } from '../../../../src-shared/report.ts';
import { type Column, type ForeignKey, type TableRef, tableRef } from '../../../../src-shared/schema.ts';
import type { StageRequest, Staged } from '../../../engine/destination.ts';
import type { Batch } from '../../../engine/source.ts';
import { Ddl, type Key, keysOf, notCarriedNote, plainColumn } from './ddl.ts';
import { firstRowSql } from './dialect.ts';
import { attemptAlone, takeStep } from './journal.ts';
import { checkMergeKey } from './merging.ts';
import { columnNamed } from './reading.ts';
import { type Pool, useOrEnd } from './sessions.ts';
import type { StagingNames } from './staging.ts';
import { type SqlSession, type SqlVendor, type Step, runAll } from './vendor.ts';

async function* committing(session: SqlSession, batches: AsyncIterable<Batch>): AsyncGenerator<Batch> {
  for await (const batch of batches) {
    yield batch;
    await session.commit();
  }
}

/** Reads on a session of the pool, in a transaction that `begin` may start and that ends with the rows. */
export function readPooled(
  pool: Pool<SqlSession>,
  columns: Column[],
  rest: string,
  begin?: (session: SqlSession) => unknown,
): AsyncIterable<Batch> {
  return pool.stream(async function* (session) {
    try {
      await begin?.(session);
      yield* session.read(columns, rest);
    } finally {
      if (!session.closed) await session.commit();
    }
  });
}

/** A table in staging: the future table itself where that can be renamed into place, and otherwise only its rows. */
export class StagedTable implements Staged {
  rows = 0;
  changes?: RowChanges;
  readonly ref: TableRef;
  readonly sql: string;
  /** The keys whose indexes were built here, with the names that those have for now. */
  readonly built: { key: Key; interim: string }[] = [];
  /** Its constraints are built here too, rather than in the swap. */
  readonly holdsConstraints: boolean;
  /** The checks and foreign keys that were built here, and the foreign keys that were tried. */
  readonly constraints: { name: string; interim: string }[] = [];
  readonly linked = new Set<ForeignKey>();
  private readonly isFutureTable: boolean;
  /** Where sessions lag, the one that loaded the rows, since no other of the pool is sure to see them. */
  private loadingSession?: SqlSession;

  constructor(
    readonly request: StageRequest,
    private readonly vendor: SqlVendor,
    private readonly pool: Pool<SqlSession>,
    private readonly names: StagingNames,
    /**
     * Keeps the making of tables and foreign keys apart, since two transactions that change the catalog can conflict.
     * Whoever waits for a turn must have a session already, or those who hold all the sessions might wait for it in turn.
     */
    private readonly inTurn: LimitFunction,
  ) {
    this.ref = tableRef({ schema: request.table.schema, name: names.next() });
    this.sql = vendor.dialect.table(this.ref);
    this.isFutureTable = !request.merge && vendor.swap.renaming !== undefined;
    this.holdsConstraints = this.isFutureTable && vendor.swap.renaming?.constraintSql !== undefined;
  }

  load(batches: AsyncIterable<Batch>): Promise<void> {
    const loaded = this.columns(this.request.columns);
    const columns = this.isFutureTable ? this.request.table.columns : loaded.map(plainColumn);
    const { vendor, pool } = this;
    return useOrEnd({ sessions: vendor.sessions, pool }, async (session) => {
      await this.inTurn(() => session.run(new Ddl(vendor).create(this.ref, columns)).then(() => session.commit()));
      this.rows = await session.load(this.sql, loaded, vendor.hasSmallLog ? committing(session, batches) : batches);
      await session.commit();
      if (vendor.sessionsLag) this.loadingSession = session;
    });
  }

  buildKeys(): Promise<Note[]> {
    const { vendor, request } = this;
    return this.pool.use(async (session) => {
      const reader = this.loadingSession?.closed === false ? this.loadingSession : session;
      const firstRow = async (sql: string): Promise<unknown[] | undefined> =>
        (await reader.rows(firstRowSql(vendor.dialect, sql)))[0];
      await checkMergeKey(vendor.dialect, request, this.sql, firstRow);
      await session.commit();
      const notes: Note[] = [];
      const ddl = new Ddl(vendor);
      for (const key of this.isFutureTable ? keysOf(request.table) : []) {
        const constraint = this.holdsConstraints && key.constraint;
        if (!constraint && vendor.compiler.indexesBlockChanges) continue;
        const isOwnName = !constraint && vendor.capabilities.names.indexScope === 'table';
        const interim = isOwnName ? key.name : this.names.next();
        const as = { table: this.ref, key: { ...key, name: interim, constraint } };
        const tries = vendor.compiler.lacksIndexes
          ? 1
          : await this.take(session, ddl.key(request.table, key, as), notes);
        if (tries) this.built.push({ key: tries === 1 ? key : { ...key, unique: false, constraint: false }, interim });
      }
      for (const check of this.holdsConstraints ? request.table.checks : []) {
        const name = check.name && this.names.next();
        const isBuilt = await this.take(session, ddl.check(request.table, check, { table: this.ref, name }), notes);
        if (isBuilt && name && check.name) this.constraints.push({ name: check.name, interim: name });
      }
      return notes;
    });
  }

  /** Builds a foreign key to another future table, which the key follows through the swap. */
  link(key: ForeignKey, parent: StagedTable): Promise<Note[]> {
    this.linked.add(key);
    return this.pool.use(async (session) => {
      const [interim, notes, { table }] = [this.names.next(), [] as Note[], this.request];
      const build = async (form: ForeignKey, said: Note[]): Promise<number> => {
        const as = { table: this.ref, key: { ...form, name: interim, parent: parent.ref } };
        const tries = await this.inTurn(() =>
          this.take(session, new Ddl(this.vendor).foreignKey(table, form, as), said),
        );
        if (tries) this.constraints.push({ name: key.name, interim });
        return tries;
      };
      if ((await build(key, notes)) || key.onUpdate === 'NO ACTION') return notes;
      // A vendor may allow one path of actions between two tables, and any number of keys that have none.
      const lesser = [notCarriedNote(`The ON UPDATE ${key.onUpdate} of foreign key "${key.name}"`, table)];
      return (await build({ ...key, onUpdate: 'NO ACTION' }, lesser)) ? lesser : notes;
    });
  }

  read(names: string[]): AsyncIterable<Batch> {
    const [columns, rest] = [this.columns(names), `FROM ${this.sql}`];
    if (this.loadingSession?.closed === false) return this.loadingSession.read(columns, rest);
    return readPooled(this.pool, columns, rest);
  }

  /** Gives 1 if the step was taken as it is, 2 if its alternative was, and 0 if neither. */
  private async take(session: SqlSession, step: Step, notes: Note[]): Promise<number> {
    let [tries, isBuilt] = [0, false];
    const attempt = async (sql: string[]): Promise<unknown> => {
      const refusal = await attemptAlone(session, runAll(session, sql));
      [tries, isBuilt] = [tries + 1, !refusal];
      return refusal;
    };
    notes.push(...(await takeStep(step, attempt)));
    return isBuilt ? tries : 0;
  }

  private columns(names: string[]): Column[] {
    return names.map((name) => columnNamed(this.request.table, name));
  }
}
