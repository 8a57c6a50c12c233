import { setTimeout as sleep } from 'node:timers/promises';
import type { Note } from '../../../../src-shared/report.ts';
import { type TableRef, tableKey } from '../../../../src-shared/schema.ts';
import type { CommitRequest } from '../../../engine/destination.ts';
import { LEDGER_TABLE, encodeEntry } from '../../../engine/ledger.ts';
import { refuseLostAdditions } from '../../../engine/lost-additions.ts';
import { type Dialect, doubleQuoted } from '../../kit/sql/dialect.ts';
import { orphansError, parentsFirst, stillReferred } from '../../kit/sql/keys.ts';
import { type StagingNames, lockError, refuseNewcomers } from '../../kit/sql/staging.ts';
import { type Load, type Transaction, guardLoads } from '../../kit/sql/triggers.ts';
import { lostWithTable } from '../../kit/sql/views.ts';
import { RELATIONS, type RelationRow } from './catalog-queries.ts';
import { refOf } from './catalog.ts';
import { Dependents, attemptIn } from './dependents.ts';
import { USERS_PATH, ownRows, selectList, textLiteral } from './dialect.ts';
import { EnumSwap, type GrownEnum } from './enums.ts';
import { outOfLocksError } from './lock-table.ts';
import { mergeTables, restructure } from './merge.ts';
import { renameTables } from './renaming.ts';
import { advanceSequences } from './sequences.ts';
import { type PgSession, sqlState } from './session.ts';
import type { StagedTable } from './staged.ts';
import { listTriggers } from './triggers.ts';

export interface Commit extends CommitRequest {
  session: PgSession;
  dialect: Dialect;
  defaultSchema: string;
  names: StagingNames;
  staged: Map<string, StagedTable>;
  /** Further statements for the transaction. */
  also: string[];
  enums: GrownEnum[];
  isLedgerPublished: boolean;
}

export interface Swapped {
  notes: Note[];
  /** Foreign keys between a kept table and a new one. Checking them waits for the commit, so that readers need not. */
  unchecked: { table: TableRef; key: string }[];
}

interface LiveKey {
  name: string;
  child: number;
  parent: number;
  definition: string;
}

/** A key to a partition counts as one to its table, whose deletions it would follow. */
const FOREIGN_KEYS = `
  SELECT conname AS name, conrelid AS child, parent, pg_get_constraintdef(oid) AS definition
  FROM pg_constraint, coalesce(pg_partition_root(confrelid)::oid, confrelid) parent
  WHERE contype = 'f' AND conparentid = 0 AND (conrelid = ANY($1) OR parent = ANY($1)) ORDER BY oid`;

const REVOKES = `
  SELECT DISTINCT format('REVOKE ALL ON %s FROM %s CASCADE', oid::regclass, coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC')) AS sql
  FROM pg_class, aclexplode(relacl) WHERE oid = ANY($1::oid[]) AND grantee <> relowner AND grantor = relowner`;

const HOLDERS = `
  SELECT DISTINCT concat('process ', pid, ' (', concat_ws(', ', 'user ' || usename, nullif(application_name, ''), state), ')') AS holder
  FROM pg_locks JOIN pg_stat_activity USING (pid)
  WHERE granted AND pid <> pg_backend_pid() AND datname = current_database() AND relation = ANY(ARRAY(SELECT to_regclass(unnest($1::text[]))))`;

/** One try at the transaction, up to its COMMIT. */
class Swap {
  private readonly notes: Note[] = [];
  private readonly unchecked: Swapped['unchecked'] = [];
  private readonly kept: Set<string>;
  private readonly created: StagedTable[];
  private readonly byOid: Map<number, RelationRow>;
  private readonly replaced = new Map<number, StagedTable>();
  private readonly merged = new Map<number, StagedTable>();
  private readonly dropped: number[];
  private readonly old: Set<number>;

  constructor(
    private readonly commit: Commit,
    relations: RelationRow[],
  ) {
    this.byOid = new Map(relations.map((row) => [row.oid, row]));
    const oids = new Map(relations.map((row) => [tableKey(this.ref(row.oid)), row.oid]));
    refuseNewcomers(
      [...commit.staged.values()].map(({ request }) => request),
      (table) => oids.has(tableKey(table)),
    );
    for (const [key, staged] of commit.staged) {
      const oid = oids.get(key);
      if (oid !== undefined) (staged.request.merge ? this.merged : this.replaced).set(oid, staged);
    }
    this.kept = new Set(commit.keep?.map(tableKey));
    this.created = [...commit.staged.values()].filter(({ request }) => !request.merge);
    this.dropped = commit.drop.flatMap((table) => oids.get(tableKey(table)) ?? []);
    this.old = new Set([...this.replaced.keys(), ...this.dropped]);
  }

  async perform(): Promise<Swapped> {
    const { session, dialect, dropViews } = this.commit;
    const enums = await EnumSwap.plan(session, this.commit.enums, [...this.old]);
    const retyped = enums.tables.map(({ oid }) => oid);
    const dependents = await Dependents.lock(session, [
      ...[...this.old].map((oid) => ({ oid, sql: this.sql(oid) })),
      ...enums.tables,
    ]);
    const touched = [...this.old, ...this.merged.keys(), ...retyped];
    const keys = touched.length > 0 ? await session.rows<LiveKey>(FOREIGN_KEYS, touched) : [];
    const order = parentsFirst([...this.merged.keys()], (oid) =>
      keys.filter(({ child }) => child === oid).map(({ parent }) => parent),
    );
    const suspended = keys.filter((key) => this.isInTheWay(key, order) || retyped.includes(key.parent));
    await session.run(
      suspended.map(({ child, name }) => `ALTER TABLE ${this.sql(child)} DROP CONSTRAINT ${doubleQuoted(name)}`),
    );
    await dependents.setViewsAside(retyped);
    await enums.perform(() => this.commit.names.next());

    for (const { request } of this.merged.values()) await restructure(session, dialect, request);
    const loads = order.map((oid) => this.loadOf(oid));
    const checkLoads = await this.guard(loads);
    await mergeTables(
      session,
      dialect,
      order.map((oid) => this.merged.get(oid) as StagedTable),
    );
    await this.linkToLiveTables();
    await this.exchange(dependents);
    this.notes.push(...(await dependents.rebindViews([...this.replaced.keys()], this.dropped, dropViews)));
    for (const key of suspended.filter(({ child }) => !this.old.has(child))) await this.resume(key, dependents);
    await dependents.refuseLeftovers([...this.old]);
    if (enums.oids.length > 0) enums.refuseIfBound(await dependents.stillBound([...this.old], enums.oids));
    for (const oid of this.replaced.keys())
      if (this.byOid.get(oid)?.kind === 'p') this.notes.push(lostWithTable('partitions', this.ref(oid)));
    await this.closeOldTables();
    await this.writeLedger();
    this.notes.push(...(await checkLoads()));
    const withAddedDefaults = this.created
      .filter(({ request }) => request.additions?.some(({ kind }) => kind === 'default'))
      .map(({ request }) => ({ request, staging: dialect.table(request.table) }));
    await advanceSequences(session, dialect, [...loads, ...withAddedDefaults]);
    return { notes: this.notes, unchecked: this.unchecked };
  }

  private ref(oid: number): TableRef {
    return refOf(this.byOid.get(oid) as RelationRow, this.commit.defaultSchema);
  }

  private sql(oid: number): string {
    return this.commit.dialect.table(this.ref(oid));
  }

  private loadOf(oid: number): Load {
    const { request, sql } = this.merged.get(oid) as StagedTable;
    return { request, staging: sql, live: ownRows(this.sql(oid), this.byOid.get(oid)?.kind) };
  }

  private async guard(loads: Load[]): Promise<() => Promise<Note[]>> {
    const { session, dialect } = this.commit;
    const triggers = await listTriggers(session, [...this.merged.keys()], (oid) => this.ref(oid));
    const transaction: Transaction = {
      dialect,
      run: (statements) => session.run(statements),
      read: (columns, rest) => session.copyOut(`SELECT ${selectList(columns)} ${rest}`, 'text'),
    };
    return guardLoads(transaction, loads, triggers, this.commit);
  }

  /** A key must go for the while if it would follow an old table, fire on a deletion, or be checked too early. */
  private isInTheWay({ name, child, parent }: LiveKey, order: number[]): boolean {
    if (this.old.has(child)) return !this.old.has(parent);
    if (this.dropped.includes(parent)) throw stillReferred(name, this.ref(child), this.ref(parent));
    const merge = this.merged.get(parent)?.request.merge;
    if (!merge) return this.old.has(parent);
    // Merges by key run as one statement. Of the others, a child's may come before its parent's.
    const isEarly = this.merged.has(child) && order.indexOf(child) < order.indexOf(parent) && !merge.key;
    return merge.remove !== undefined || isEarly;
  }

  private async resume({ name, child, parent, definition }: LiveKey, dependents: Dependents): Promise<void> {
    const canWait =
      this.kept.has(tableKey(this.ref(child))) && this.old.has(parent) && !/ NOT (VALID|ENFORCED)$/.test(definition);
    if (canWait) this.unchecked.push({ table: this.ref(child), key: name });
    const sql = `ALTER TABLE ${this.sql(child)} ADD CONSTRAINT ${doubleQuoted(name)} ${definition}${canWait ? ' NOT VALID' : ''}`;
    const refusal = await attemptIn(this.commit.session, sql);
    if (sqlState(refusal).startsWith('23')) throw orphansError(name, this.ref(child), this.ref(parent), refusal);
    if (refusal) await dependents.restore(`foreign key "${name}"`, [sql]);
  }

  /** These keys wait until now because staging that a crash leaves behind must not restrict a live table. */
  private async linkToLiveTables(): Promise<void> {
    const { session, dialect, staged } = this.commit;
    const attempt = (sql: string): Promise<unknown> => attemptIn(session, sql);
    for (const table of this.created) {
      for (const key of table.request.table.foreignKeys) {
        const parent = staged.get(tableKey(key.parent));
        if (parent && !parent.request.merge) continue;
        const later = (): Promise<void> =>
          Promise.resolve(void this.unchecked.push({ table: table.request.table, key: key.name }));
        const isAdded = table.request.additions?.some(({ name }) => name === key.name);
        const check = this.kept.has(tableKey(key.parent)) && !isAdded ? later : attempt;
        const notes = await table.addForeignKey(key, dialect.table(key.parent), attempt, check);
        refuseLostAdditions(table.request, notes);
        this.notes.push(...notes);
      }
    }
  }

  /** Renames the tables, and gives the new ones what hung on the old. */
  private async exchange(dependents: Dependents): Promise<void> {
    const needsParts = ([oid]: [number, StagedTable]): boolean =>
      dependents.attachmentsOf(oid).some(({ part }) => part !== null);
    const urgent = new Set([...this.replaced].filter(needsParts).map(([, staged]) => staged));
    const named = await renameTables(this.commit, this.old, this.created, urgent);
    const statements = [...this.replaced].flatMap(([oid, { request }]) => {
      const { schema, columns, checks, foreignKeys } = request.table;
      const hasPart = (name: string): boolean =>
        named.has(tableKey({ schema, name })) || [...checks, ...foreignKeys].some((each) => each.name === name);
      return dependents
        .attachmentsOf(oid)
        .filter(({ column }) => column === null || columns.some(({ name }) => name === column))
        .filter(({ part, needsPart }) => part === null || needsPart || hasPart(part))
        .map(({ sql }) => sql);
    });
    await dependents.restore('grant, trigger, policy, statistics or other setting', statements);
  }

  /** They are dropped only after the commit, or by a later run. Until then their grants would still hold. */
  private async closeOldTables(): Promise<void> {
    if (this.old.size === 0) return;
    const { session } = this.commit;
    const revokes = await session.rows<{ sql: string }>(REVOKES, [...this.old]);
    await session.run(revokes.map(({ sql }) => sql));
  }

  private async writeLedger(): Promise<void> {
    const { session, dialect, ledger, also, isLedgerPublished } = this.commit;
    const table = dialect.table({ name: LEDGER_TABLE });
    const rows = ledger.map((entry, at) => `(${at}, ${textLiteral(encodeEntry(entry))})`);
    const exists = [...this.byOid.keys()].some((oid) => tableKey(this.ref(oid)) === tableKey({ name: LEDGER_TABLE }));
    await session.run(
      exists ? [] : `CREATE TABLE ${table} (id integer PRIMARY KEY, entry text NOT NULL)`,
      isLedgerPublished ? `ALTER TABLE ${table} SET UNLOGGED` : [],
      `DELETE FROM ${table}`,
      rows.length > 0 ? `INSERT INTO ${table} VALUES ${rows.join(', ')}` : [],
      isLedgerPublished ? `ALTER TABLE ${table} SET LOGGED` : [],
      also,
      USERS_PATH,
      'SET CONSTRAINTS ALL IMMEDIATE',
    );
  }
}

/**
 * Does all of a commit but the COMMIT itself. Readers queue behind a swap that waits for a lock, so it waits only
 * briefly at first, lets them through, and tries again.
 */
export async function swapTables(commit: Commit): Promise<Swapped> {
  const { session, dialect, lockTimeoutMs, staged, drop } = commit;
  const deadline = Date.now() + lockTimeoutMs;
  for (let patience = 400; ; patience *= 1.5) {
    try {
      const wait = Math.ceil(Math.max(Math.min(patience, deadline - Date.now()), 50));
      const begin = `BEGIN; SET LOCAL lock_timeout = ${wait}; SET LOCAL row_security = off`;
      return await new Swap(commit, await session.rows<RelationRow>(`${begin}; ${RELATIONS}`)).perform();
    } catch (error) {
      if (sqlState(error) === '53200' && /shared memory/.test(String(error))) throw outOfLocksError(error);
      if (!['55P03', '40P01'].includes(sqlState(error))) throw error;
      await session.run('ROLLBACK');
      if (Date.now() < deadline) await sleep(50);
      else {
        const tables = [...drop, ...[...staged.values()].map(({ request }) => request.table)].map((table) =>
          dialect.table(table),
        );
        throw lockError(
          lockTimeoutMs,
          (await session.rows<{ holder: string }>(HOLDERS, tables)).map(({ holder }) => holder),
          error,
        );
      }
    }
  }
}
