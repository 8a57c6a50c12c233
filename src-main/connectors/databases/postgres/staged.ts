import { Readable } from 'node:stream';
import type { Note, RowChanges } from '../../../../src-shared/report.ts';
import { type Column, type ForeignKey, type Partition, type Table, tableKey } from '../../../../src-shared/schema.ts';
import type { StageRequest, Staged } from '../../../engine/destination.ts';
import type { Batch } from '../../../engine/source.ts';
import { CHANGE_COLUMN } from '../../../engine/sync/change-set.ts';
import { doubleQuoted, nameSequence } from '../../kit/sql/dialect.ts';
import { leftOut, unvalidated } from '../../kit/sql/keys.ts';
import { checkMergeKey } from '../../kit/sql/merging.ts';
import { bareTable, columnNamed } from '../../kit/sql/reading.ts';
import { useOrEnd } from '../../kit/sql/sessions.ts';
import { LARGE_ROWS, STAGING_PREFIX } from '../../kit/sql/staging.ts';
import { refusalOf } from '../../kit/sql/vendor.ts';
import { framed } from './binary-copy.ts';
import { CHECK_VIOLATION, type KeyJob, checked, createTableSql, keyJobs } from './ddl.ts';
import { selectList } from './dialect.ts';
import { OBJECT_LIST, storeObjectsSql, withContents } from './large-objects.ts';
import { type Moment, type Readiness, latest } from './objects/readiness.ts';
import { copyPooled, sqlState } from './session.ts';
import { type Place, StagedMember } from './staged-member.ts';
import type { Workers } from './workers.ts';

interface Setting extends Place {
  readiness: Readiness;
  isPublished: boolean;
  /** Other tables of the run inherit from it. */
  hasHeirs: boolean;
}

/** Runs statements, and gives the error if the server refuses them as a key. */
export type Attempt = (sql: string) => Promise<unknown>;

/**
 * A table in staging. It lies in the schema of its final name, since moving between schemas would cost more locks.
 * If it cannot be made before the swap, as when a column's type is not there yet, a plain table holds its rows.
 */
export class StagedTable implements Staged {
  rows = 0;
  changes?: RowChanges;
  /** The merge has built the existing table's indexes anew. */
  isRefilled = false;
  readonly root: StagedMember;
  /** The table, and then its partitions. */
  readonly members: StagedMember[];
  /** When the table itself is made. */
  readonly moment: Moment;
  private readonly partitions: StagedMember<Partition>[];
  /** The table that takes the rows. */
  private readonly receiver: StagedMember;

  constructor(
    readonly request: StageRequest,
    name: string,
    private readonly workers: Workers,
    private readonly setting: Setting,
  ) {
    const { table } = request;
    this.root = new StagedMember(table, name, setting);
    this.partitions = (table.layout?.partitions ?? []).map(
      (each, at) => new StagedMember(each, `${name}_p${at}`, setting),
    );
    this.members = [this.root, ...this.partitions];
    const moment = latest(this.members.map((member) => this.momentOf(member.table)));
    this.moment = request.merge && moment === 'late' ? 'early' : moment;
    this.receiver = moment === 'staging' ? this.root : new StagedMember(this.holdingTable(), `${name}_rows`, setting);
  }

  get sql(): string {
    return this.root.sql;
  }

  /** The name in SQL of the table that has the rows before the swap. */
  get loadedSql(): string {
    return this.receiver.sql;
  }

  /** Its rows take the place of all that an existing table has. */
  get replacesRows(): boolean {
    const { remove, key } = this.request.merge ?? {};
    return remove?.length === 0 && !key;
  }

  get replacesManyRows(): boolean {
    return this.replacesRows && this.rows >= LARGE_ROWS;
  }

  async load(batches: AsyncIterable<Batch>): Promise<void> {
    const { dialect } = this.workers;
    const { receiver, request } = this;
    const { readiness, isPublished } = this.setting;
    const isHeld = receiver !== this.root;
    const spell = (table: Table): Table => withContents(readiness.inStaging(table), request);
    await useOrEnd(this.workers, async (session) => {
      // FREEZE needs the table to be made in the same transaction. It saves rewriting each page on its first read.
      const options = [`FREEZE ${!receiver.isPartitioned}`, ...(request.isNative ? ['FORMAT binary'] : [])];
      const list = request.columns.length > 0 ? `(${nameSequence(dialect, request.columns)})` : '';
      const statements = [
        ...(isHeld
          ? createTableSql(dialect, spell(receiver.table), receiver.ref, { isPassing: true })
          : this.createSql(spell, [])),
        `COPY ${receiver.sql} ${list} FROM STDIN (${options.join(', ')})`,
      ];
      this.rows = await session.copyIn(statements, request.isNative ? framed(batches) : batches);
      const objectList = dialect.table({ ...receiver.ref, name: this.root.name + OBJECT_LIST });
      await session.run(storeObjectsSql(readiness.inStaging(receiver.table), receiver.sql, objectList, isPublished));
      if (!isHeld) await session.run(this.loggingSql());
    });
  }

  async append(batches: AsyncIterable<Batch>): Promise<void> {
    const { dialect } = this.workers;
    const { columns, isNative } = this.request;
    const sql = `COPY ${this.receiver.sql} (${nameSequence(dialect, columns)}) FROM STDIN${isNative ? ' (FORMAT binary)' : ''}`;
    const rows = await useOrEnd(this.workers, (session) => session.copyIn([sql], isNative ? framed(batches) : batches));
    this.rows += rows;
  }

  /** Creates it with the rows of a table that another run staged. That run's own types convert only through text. */
  async loadFrom(other: string): Promise<void> {
    const { dialect, pool } = this.workers;
    await this.load(Readable.from([]));
    const table = this.setting.readiness.inStaging(this.receiver.table);
    const values = this.request.columns.map((name) => {
      const { native } = columnNamed(table, name);
      return native.includes(STAGING_PREFIX) ? `${doubleQuoted(name)}::text::${checked(native)}` : doubleQuoted(name);
    });
    const sql = `INSERT INTO ${this.loadedSql} (${nameSequence(dialect, this.request.columns)}) OVERRIDING SYSTEM VALUE
      SELECT ${values.join(', ')} FROM ${other}`;
    [this.rows = 0] = await pool.use((session) => session.rowCounts([sql]));
  }

  /** Makes the table in the swap, and moves the held rows into it. `parents` are those that it inherits from. */
  buildSql(parents: string[]): string[] {
    const { columns, table } = this.request;
    const held = (name: string): Column => columnNamed(this.receiver.table, name);
    const values = columns.map((name) => {
      const { native } = columnNamed(table, name);
      return held(name).native === native ? doubleQuoted(name) : `${doubleQuoted(name)}::${checked(native)}`;
    });
    return [
      ...this.createSql((each) => each, parents),
      `INSERT INTO ${this.sql} (${nameSequence(this.workers.dialect, columns)}) OVERRIDING SYSTEM VALUE
        SELECT ${values.join(', ')} FROM ${this.receiver.sql}`,
      ...this.loggingSql(),
      ...(this.request.merge ? [`ANALYZE ${this.sql}`] : []),
    ];
  }

  async buildKeys(): Promise<Note[]> {
    if (this.request.merge) {
      // Such rows are joined with nothing, so they need no statistics either.
      if (!this.replacesManyRows) await this.checkMergeKey();
      return [];
    }
    // A partitioned table's index takes in those of its partitions that are like it, so those are built first.
    const notes = await this.buildKeysOf(this.members.filter(({ isPartitioned }) => !isPartitioned));
    for (const member of this.members.filter(({ isPartitioned }) => isPartitioned).reverse())
      notes.push(...(await this.buildKeysOf([member])));
    return notes;
  }

  /** Adds a foreign key in staging, unless it has to wait for the swap. */
  async link(key: ForeignKey, parent: StagedTable, add: Attempt, check: Attempt): Promise<Note[]> {
    const { root, request } = this;
    const isComplete = parent.members.every(({ waiting }) => waiting.size === 0);
    // A partition's own key must be there before its table's, which would take its place otherwise.
    const hasOwnKeys = this.partitions.some(({ table }) => table.foreignKeys.length > 0);
    if (this.moment !== 'staging' || parent.moment !== 'staging' || hasOwnKeys) return [];
    const [what, sql] = [`Foreign key "${key.name}"`, root.foreignKeySql(key, this.sql, parent.sql)];
    const refusal = await add(sql.add);
    if (refusal && !isComplete) return [];
    root.linked.add(key.name);
    if (refusal) return [leftOut(what, request.table, refusal)];
    const isBroken = key.unvalidated || (sql.check && (await check(sql.check)));
    return isBroken ? [unvalidated(what, request.table)] : [];
  }

  read(columns: string[]): AsyncIterable<Batch> {
    const list = selectList(columns.map((name) => columnNamed(this.request.table, name)));
    return copyPooled(this.workers, `SELECT ${list} FROM ${this.loadedSql}`);
  }

  private typeMoment(column: Column): Moment {
    const needsExtension = this.request.table.needs?.some(({ kind }) => kind === 'extension') ?? false;
    return this.setting.readiness.ofType(column, needsExtension);
  }

  private momentOf({ columns, layout }: Table): Moment {
    const { readiness } = this.setting;
    const hasObjects = this.partitions.length > 0 && columns.some(({ largeObject }) => largeObject);
    return latest([
      ...columns.flatMap((column) => [this.typeMoment(column), readiness.ofExpression(column.generatedSql)]),
      readiness.ofExpression(layout?.partitionKeySql),
      // Only a table that is made from its parent has columns that are not its own.
      layout?.inherits || hasObjects ? 'early' : 'staging',
    ]);
  }

  /** The loaded columns, as text where their types are not there yet. */
  private holdingTable(): Table {
    const { table, columns } = this.request;
    const held = columns.map((name): Column => {
      const column = columnNamed(table, name);
      const { type, largeObject, nullable } = column;
      const isReady = this.typeMoment({ ...column, collationSql: undefined }) === 'staging';
      return { name, type, largeObject, nullable, native: largeObject ? 'oid' : isReady ? column.native : 'text' };
    });
    return { ...bareTable(table), columns: held };
  }

  private createSql(spell: (table: Table) => Table, parents: string[]): string[] {
    const creation = { isPassing: this.request.merge !== undefined, isUnlogged: this.setting.isPublished };
    const byName = new Map(this.members.map((member) => [tableKey(member.table), member]));
    return [
      ...this.root.createSql(spell, { ...creation, parents }),
      ...this.partitions.flatMap((partition) => [
        ...partition.createSql(spell, creation),
        (byName.get(tableKey(partition.table.parent)) as StagedMember).attachSql(partition),
      ]),
      ...this.members.flatMap((member) => member.countersSql()),
    ];
  }

  /** A published table takes its rows while it is not logged, so that they reach no subscriber. */
  private loggingSql(): string[] {
    if (!this.setting.isPublished || this.request.merge) return [];
    const logged = this.members.filter(({ isPartitioned, table }) => !isPartitioned && !table.layout?.unlogged);
    return logged.map(({ sql }) => `ALTER TABLE ${sql} SET LOGGED`);
  }

  private checkMergeKey(): Promise<void> {
    const { dialect, pool } = this.workers;
    const { key, changeSet } = this.request.merge ?? {};
    return pool.use(async (session) => {
      const joined = changeSet ? [...(key ?? []), CHANGE_COLUMN] : key;
      await session.run(`ANALYZE ${this.loadedSql}${joined ? ` (${nameSequence(dialect, joined)})` : ''}`);
      await checkMergeKey(dialect, this.request, this.loadedSql, async (sql) => {
        const query = { text: `${sql} LIMIT 1`, rowMode: 'array', types: { getTypeParser: () => String } };
        return (await session.query(query)).rows[0] as unknown[] | undefined;
      });
    });
  }

  /** The jobs that staging can do. The others are marked as waiting. */
  private jobsOf(member: StagedMember): (KeyJob & { member: StagedMember })[] {
    const { readiness, hasHeirs, dialect } = this.setting;
    const spelt = keyJobs(dialect, readiness.inStaging(member.table), member.ref);
    const isAfterWaiting = member.isPartitioned && this.partitions.some(({ waiting }) => waiting.size > 0);
    return keyJobs(dialect, member.table, member.ref).flatMap(({ what, sql, unvalidated: isUnchecked }, at) => {
      // An heir that is made later would get a check as valid, though its rows need not meet it.
      const isReady = readiness.ofExpression(sql) === 'staging' && !(hasHeirs && isUnchecked) && !isAfterWaiting;
      if (isReady && this.moment === 'staging') return { ...(spelt[at] as KeyJob), member };
      member.waiting.add(what);
      return [];
    });
  }

  private async buildKeysOf(members: StagedMember[]): Promise<Note[]> {
    const attempt: Attempt = (sql) => refusalOf(this.workers.pool.use((session) => session.run(sql)));
    const jobs = members.flatMap((member) => this.jobsOf(member));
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
      // A source that does not test old rows may have some that break a check.
      for (const [at, job] of jobs.entries()) {
        if (sqlState(refusals[at]) !== CHECK_VIOLATION) continue;
        [refusals[at], job.unvalidated] = [await attempt(`${job.attach} NOT VALID`), true];
      }
    }
    return jobs.flatMap(({ member, what, names, unvalidated: isUnchecked }, at) => {
      // It may lack something that it does not name, such as an extension's operator class.
      if (refusals[at] && this.setting.readiness.hasNewCode) member.waiting.add(what);
      else if (refusals[at]) return leftOut(what, member.table, refusals[at]);
      else if (names) member.indexes.push(names);
      return isUnchecked && !refusals[at] ? unvalidated(what, member.table) : [];
    });
  }
}
