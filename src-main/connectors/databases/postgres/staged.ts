import type { Note, RowChanges } from '../../../../src-shared/report.ts';
import { type ForeignKey, type Table, type TableRef, tableRef } from '../../../../src-shared/schema.ts';
import type { StageRequest, Staged } from '../../../engine/destination.ts';
import type { Batch } from '../../../engine/source.ts';
import { CHANGE_COLUMN } from '../../../engine/sync/change-set.ts';
import { type Dialect, doubleQuoted, nameSequence } from '../../kit/sql/dialect.ts';
import { foreignKeySql, leftOut, unvalidated } from '../../kit/sql/keys.ts';
import { checkMergeKey } from '../../kit/sql/merging.ts';
import { columnNamed } from '../../kit/sql/reading.ts';
import type { Pool, Sessions } from '../../kit/sql/sessions.ts';
import { LARGE_ROWS } from '../../kit/sql/staging.ts';
import { refusalOf } from '../../kit/sql/vendor.ts';
import { type KeyJob, countedColumns, counterSql, createTableSql, keyJobs } from './ddl.ts';
import { selectList } from './dialect.ts';
import { type GrownEnum, withSuccessors } from './enums.ts';
import { OBJECT_LIST, storeObjectsSql, withContents } from './large-objects.ts';
import { type PgSession, copyRows } from './session.ts';

export interface Workers {
  dialect: Dialect;
  sessions: Sessions<PgSession>;
  pool: Pool<PgSession>;
  /** The server's cores, where they are known. */
  cores?: number;
}

/** Runs statements, and gives the error if the server refuses them as a key. */
export type Attempt = (sql: string) => Promise<unknown>;

/** A table in staging. It lies in the schema of its final name, since moving between schemas would cost more locks. */
export class StagedTable implements Staged {
  rows = 0;
  changes?: RowChanges;
  readonly ref: TableRef;
  readonly sql: string;
  /** The indexes that were built, by their names here and their final ones. */
  readonly indexes: [string, string][] = [];
  readonly sequences: { name: string; column: string }[];
  /** The request's table, in the types that staging has. */
  private readonly table: Table;

  constructor(
    readonly request: StageRequest,
    name: string,
    private readonly workers: Workers,
    private readonly setting: { enums: GrownEnum[]; isPublished: boolean },
  ) {
    this.table = withSuccessors(request.table, setting.enums);
    this.ref = tableRef({ schema: request.table.schema, name });
    this.sql = workers.dialect.table(this.ref);
    this.sequences = countedColumns(request.table).map((column, at) => ({
      name: `${name}_s${at}`,
      column: column.name,
    }));
  }

  async load(batches: AsyncIterable<Batch>): Promise<void> {
    const { dialect, sessions, pool } = this.workers;
    const { table } = this;
    const { columns, merge, isNative } = this.request;
    const { isPublished } = this.setting;
    await pool.use(async (session) => {
      try {
        // FREEZE needs the table to be made in the same transaction. It saves rewriting each page on its first read.
        const list = columns.length > 0 ? `(${nameSequence(dialect, columns)})` : '';
        const statements = [
          ...createTableSql(dialect, withContents(table, this.request), this.ref, {
            isPassing: merge !== undefined,
            isUnlogged: isPublished,
          }),
          ...this.sequences.flatMap(({ name, column }) =>
            counterSql(dialect, this.ref, columnNamed(table, column), { ...this.ref, name }),
          ),
          `COPY ${this.sql} ${list} FROM STDIN (FREEZE${isNative ? ', FORMAT binary' : ''})`,
        ];
        this.rows = await session.copyIn(statements, batches);
        const objects = storeObjectsSql(
          table,
          this.sql,
          dialect.table({ ...this.ref, name: this.ref.name + OBJECT_LIST }),
          isPublished,
        );
        if (objects.length > 0) await session.run(objects);
        if (isPublished && !merge) await session.run(`ALTER TABLE ${this.sql} SET LOGGED`);
      } catch (error) {
        sessions.end(session);
        throw error;
      }
    });
  }

  async buildKeys(): Promise<Note[]> {
    const { dialect, pool } = this.workers;
    const { merge } = this.request;
    const attempt: Attempt = (sql) => refusalOf(pool.use((session) => session.run(sql)));
    if (merge) {
      await pool.use(async (session) => {
        const joined = merge.changeSet ? [...(merge.key ?? []), CHANGE_COLUMN] : merge.key;
        await session.run(`ANALYZE ${this.sql}${joined ? ` (${nameSequence(dialect, joined)})` : ''}`);
        await checkMergeKey(dialect, this.request, this.sql, async (sql) => {
          const query = { text: `${sql} LIMIT 1`, rowMode: 'array', types: { getTypeParser: () => String } };
          return (await session.query(query)).rows[0] as unknown[] | undefined;
        });
      });
      return [];
    }

    const jobs = keyJobs(dialect, this.table, this.ref);
    const together = jobs
      .flatMap(({ build, attach }) => [build, attach])
      .filter(Boolean)
      .join(';\n');
    const refusals: unknown[] = [];
    if (together && (this.rows >= LARGE_ROWS || (await attempt(together)))) {
      // The server's own parallel build costs a quarter more work, which pays only on cores that would idle.
      const isCrowded = jobs.filter(({ build }) => build).length * 2 > (this.workers.cores ?? Infinity);
      const alone = isCrowded ? 'SET LOCAL max_parallel_maintenance_workers = 0; ' : '';
      refusals.push(...(await Promise.all(jobs.map(async ({ build }) => build && attempt(alone + build)))));
      for (const [at, { attach }] of jobs.entries()) if (attach) refusals[at] ||= await attempt(attach);
    }
    return jobs.flatMap((job, at) => this.account(job, refusals[at]));
  }

  /** Adds a foreign key without checking it, which locks both tables but briefly, and then checks it. */
  async addForeignKey(key: ForeignKey, parent: string, add: Attempt, check: Attempt): Promise<Note[]> {
    const what = `Foreign key "${key.name}"`;
    const alter = `ALTER TABLE ${this.sql}`;
    const refusal = await add(`${alter} ADD ${foreignKeySql(this.workers.dialect, key, parent)} NOT VALID`);
    if (refusal) return [leftOut(what, this.request.table, refusal)];
    if (key.unenforced) return [];
    const isBroken = key.unvalidated || (await check(`${alter} VALIDATE CONSTRAINT ${doubleQuoted(key.name)}`));
    return isBroken ? [unvalidated(what, this.request.table)] : [];
  }

  read(columns: string[]): AsyncIterable<Batch> {
    const list = selectList(columns.map((name) => columnNamed(this.request.table, name)));
    return this.workers.pool.stream((session) =>
      copyRows(this.workers.sessions, session, `SELECT ${list} FROM ${this.sql}`),
    );
  }

  private account(job: KeyJob, refusal: unknown): Note[] {
    if (refusal) return [leftOut(job.what, this.request.table, refusal)];
    if (job.names) this.indexes.push(job.names);
    return job.unvalidated ? [unvalidated(job.what, this.request.table)] : [];
  }
}
