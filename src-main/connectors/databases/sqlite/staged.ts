import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import type { Database } from 'better-sqlite3';
import type { Note, RowChanges } from '../../../../src-shared/report.ts';
import type { Index, Table, TableRef } from '../../../../src-shared/schema.ts';
import type { StageRequest, Staged } from '../../../engine/destination.ts';
import type { Batch } from '../../../engine/source.ts';
import { doubleQuoted, nameSequence } from '../../kit/sql/dialect.ts';
import { fragment } from '../../kit/sql/guard.ts';
import { leftOut, unvalidated } from '../../kit/sql/keys.ts';
import { checkMergeKey } from '../../kit/sql/merging.ts';
import { columnNamed } from '../../kit/sql/reading.ts';
import { STAGING_PREFIX } from '../../kit/sql/staging.ts';
import { guarded, resultCode, translate } from './connection.ts';
import { copiesAsStored, copyRows } from './copy-rows.ts';
import { createIndex, createNamedTable } from './ddl.ts';
import { dialect, syntax } from './dialect.ts';
import { withSmallCache } from './page-cache.ts';
import { readRows } from './reader.ts';
import { ROWID_NAMES } from './rowids.ts';
import type { Sideline } from './sideline.ts';
import { isVirtual, showsRowid } from './virtual.ts';
import { Writer } from './writer.ts';

/** The attached file of a source, or its copy. */
export const BORROWED = 'borrowed';

/** A table under its final name: in the file itself while that has no others, or else in a temporary database. */
export class StagedTable implements Staged {
  rows = 0;
  bytes?: number;
  changes?: RowChanges;
  /** Gets each further batch that the table takes. */
  onAppend?: (batch: Batch) => void;
  readonly sql: string;
  /** The table without what SQLite refused. */
  readonly table: Table;
  /** The names of the foreign keys that need no check. */
  readonly metKeys: string[] = [];
  private readonly notes: Note[] = [];
  /** The indexes that the table's own statement does not declare. */
  private unbuilt: Index[] = [];
  /** Those of them that were copied with the rows. */
  private readonly builtEarly: Index[] = [];

  constructor(
    private readonly db: Database,
    private readonly schema: string,
    readonly request: StageRequest,
    private readonly signal: AbortSignal,
    /** `lender` is the source's own file. */
    private readonly others: { lender: string; sideline: Sideline },
  ) {
    this.table = { ...request.table };
    this.sql = `${schema}.${doubleQuoted(this.table.name)}`;
  }

  load(batches: AsyncIterable<Batch>): Promise<void> {
    return guarded(this.db.name, () => this.fill(batches));
  }

  private async fill(batches: AsyncIterable<Batch>): Promise<void> {
    const { table, sql } = this;
    await this.drop(`TABLE IF EXISTS ${sql}`);
    const refusal = isVirtual(table) && this.createVirtual() ? undefined : this.attempt(() => this.create());
    if (refusal) {
      this.notes.push(
        ...table.checks.map((check) => leftOut(`The check "${check.name ?? check.sql}"`, table, refusal)),
      );
      table.checks = [];
      delete table.verbatim;
      this.create();
    }
    if (this.request.lent) return this.fillFromLoan(this.request.lent);
    await (this.others.sideline.claim(table) ? this.fillAside(batches) : this.write(batches));
  }

  append(batches: AsyncIterable<Batch>): Promise<void> {
    return guarded(this.db.name, async () => {
      // Further rows load quicker without them, and may break a unique one.
      for (const index of this.builtEarly.splice(0)) {
        await this.drop(`INDEX ${this.schema}.${doubleQuoted(index.name)}`);
        this.unbuilt.push(index);
      }
      await this.write(batches);
    });
  }

  /** Deletes the rows whose key is in another staged table, and drops that. Gives their number. */
  remove(keys: StagedTable): Promise<number> {
    const { db } = this;
    const list = nameSequence(dialect, keys.request.columns);
    return guarded(db.name, async () => {
      const { changes } = db
        .prepare(`DELETE FROM ${this.sql} WHERE (${list}) IN (SELECT ${list} FROM ${keys.sql})`)
        .run();
      await this.drop(`TABLE ${keys.sql}`);
      return changes;
    });
  }

  private async write(batches: AsyncIterable<Batch>): Promise<void> {
    const writer = new Writer(this.db, this.schema, { ...this.request, table: this.table });
    for await (const batch of batches) {
      this.rows += writer.write(batch);
      this.onAppend?.(batch);
      // The source's next rows arrive while these are written only if its socket gets a turn.
      await setImmediate();
    }
  }

  buildKeys(): Promise<Note[]> {
    const { db, table, schema, request } = this;
    return guarded(db.name, async () => {
      const key = request.merge?.key;
      if (key)
        db.exec(
          `CREATE INDEX ${schema}.${doubleQuoted(STAGING_PREFIX + table.name)} ON ${doubleQuoted(table.name)} (${nameSequence(dialect, key)})`,
        );
      await checkMergeKey(dialect, request, this.sql, (sql) =>
        db.prepare<[], unknown[]>(sql).raw().safeIntegers().get(),
      );

      table.indexes = table.indexes.filter((index) => {
        if (!this.unbuilt.includes(index)) return true;
        const refusal = this.attempt(() => withSmallCache(db, 'main', () => createIndex(db, schema, table, index)));
        if (refusal) this.notes.push(leftOut(`Index "${index.name}"`, table, refusal));
        return !refusal;
      });
      for (const { name, sql } of table.checks) {
        const broken = db.prepare(`SELECT 1 FROM ${this.sql} WHERE NOT (${fragment(sql, syntax)})`).get();
        if (broken) this.notes.push(unvalidated(`The check "${name ?? sql}"`, table));
      }
      return this.notes;
    });
  }

  read(columns: string[]): AsyncIterable<Batch> {
    return readRows(
      this.db,
      columns.map((name) => columnNamed(this.table, name)),
      `FROM ${this.sql}`,
      this.signal,
    );
  }

  private async fillFromLoan({ name }: TableRef): Promise<void> {
    const { db, schema, table, sql, request } = this;
    const size = (): number =>
      Number(db.pragma(`${schema}.page_count`, { simple: true })) *
      Number(db.pragma(`${schema}.page_size`, { simple: true }));
    // The copying cannot be interrupted, so progress and a cancellation get their turn first.
    await setImmediate();
    this.signal.throwIfAborted();
    const before = size();
    this.buildEarly((index) => copiesAsStored(table) && !request.additions?.some((part) => part.name === index.name));
    try {
      this.rows = copyRows(db, table, sql, `${BORROWED}.${doubleQuoted(name)}`);
    } catch (error) {
      throw resultCode(error).startsWith('CORRUPT') ? translate(error, this.others.lender) : error;
    }
    this.bytes = size() - before;
  }

  private async fillAside(batches: AsyncIterable<Batch>): Promise<void> {
    const { db, table, sql, request } = this;
    const side = { table, columns: request.columns, sourceTypes: request.sourceTypes };
    const { schema, built } = await this.others.sideline.load(db, side, batches);
    this.buildEarly(({ name }) => built.includes(name));
    this.rows = withSmallCache(db, this.schema, () =>
      copyRows(db, table, sql, `${schema}.${doubleQuoted(table.name)}`),
    );
  }

  /** Makes indexes on the empty table, which are then copied with its rows. */
  private buildEarly(isCopied: (index: Index) => boolean): void {
    const { db, schema, table } = this;
    for (const index of this.unbuilt.filter(isCopied))
      if (!this.attempt(() => createIndex(db, schema, table, index))) this.builtEarly.push(index);
    this.unbuilt = this.unbuilt.filter((index) => !this.builtEarly.includes(index));
  }

  /** SQLite drops nothing while another table is being read back. */
  private async drop(what: string): Promise<void> {
    for (;;) {
      try {
        return void this.db.exec(`DROP ${what}`);
      } catch (error) {
        if (resultCode(error) !== 'LOCKED') throw error;
        await sleep(10, undefined, { signal: this.signal });
      }
    }
  }

  private create(): void {
    this.unbuilt = createNamedTable(this.db, this.schema, this.table);
  }

  /** A virtual table's columns come from its module. Where those are not the planned ones, it becomes a plain table. */
  private createVirtual(): boolean {
    const { db, table, sql, request } = this;
    // Rows that wait to be merged need no module.
    const refusal = request.merge ? true : this.attempt(() => this.create());
    if (!refusal) {
      const shown = db.prepare(`SELECT * FROM ${sql}`).columns();
      const planned = showsRowid(table) ? table.columns : table.columns.slice(1);
      const listOf = (names: unknown[][]): string => JSON.stringify(names);
      const hasRowid = showsRowid(table) || ROWID_NAMES.includes(table.columns[0]?.name ?? '');
      const isSame =
        listOf(shown.map(({ name, type }) => [name, type ?? ''])) ===
        listOf(planned.map(({ name, native }) => [name, native]));
      if (hasRowid && isSame) return true;
      db.exec(`DROP TABLE ${sql}`);
    }
    const what = `The module (${table.optionsSql?.split('(')[0]})`;
    if (!request.merge) this.notes.push(leftOut(what, table, refusal ?? new Error('Its columns are changed.')));
    delete table.optionsSql;
    delete table.verbatim;
    return false;
  }

  /** Gives the error if SQLite refuses DDL for what it is, or for the rows, rather than for a fault of the moment. */
  private attempt(work: () => void): unknown {
    try {
      return work();
    } catch (error) {
      if (!/^(ERROR|CONSTRAINT)/.test(resultCode(error))) throw error;
      return translate(error, this.db.name);
    }
  }
}
