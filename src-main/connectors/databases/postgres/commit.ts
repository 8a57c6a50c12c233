import type { Note } from '../../../../src-shared/report.ts';
import { type TableRef, tableKey } from '../../../../src-shared/schema.ts';
import { refuseLostAdditions } from '../../../engine/lost-additions.ts';
import { type Dialect, doubleQuoted } from '../../kit/sql/dialect.ts';
import { orphansError, unvalidated } from '../../kit/sql/keys.ts';
import { type SwapContext, type SwapSteps, swapInTransaction } from '../../kit/sql/lifecycle/executors.ts';
import type { SwapPlan } from '../../kit/sql/lifecycle/swap-plan.ts';
import type { StagingNames } from '../../kit/sql/staging.ts';
import type { LiveTrigger, Load } from '../../kit/sql/triggers.ts';
import { lostWithTable } from '../../kit/sql/views.ts';
import { RELATIONS, type RelationRow } from './catalog-queries.ts';
import { refOf } from './catalog.ts';
import { Dependents, attemptIn } from './dependents.ts';
import { USERS_PATH } from './dialect.ts';
import { EnumSwap, type GrownEnum } from './enums.ts';
import { outOfLocksError } from './lock-table.ts';
import { mergeTables, restructure } from './merge.ts';
import { renameTables } from './renaming.ts';
import { advanceSequences } from './sequences.ts';
import { type PgSession, sqlState } from './session.ts';
import type { StagedTable, Workers } from './staged.ts';
import { listTriggers } from './triggers.ts';

interface Commit {
  session: PgSession;
  workers: Workers;
  defaultSchema: string;
  names: StagingNames;
  /** Further statements for the transaction. */
  also: string[];
  enums: GrownEnum[];
}

interface KeyRow {
  name: string;
  child: number;
  parent: number;
  definition: string;
}

interface LiveKey {
  name: string;
  table: TableRef;
  parent: TableRef;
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

/** So few rows are quick to check by any plan. */
const FEW_ROWS = 50;

/** One try at the transaction, up to its COMMIT. */
class Swap implements SwapSteps<StagedTable> {
  readonly plan: SwapPlan<StagedTable>;
  merges: StagedTable[] = [];
  readonly notes: Note[] = [];
  /** Foreign keys between a kept table and a new one. Checking them waits for the commit, so that readers need not. */
  readonly unchecked: { table: TableRef; key: string }[] = [];
  private readonly session: PgSession;
  private readonly dialect: Dialect;
  private readonly kept: Set<string>;
  private readonly byOid: Map<number, RelationRow>;
  private readonly byName: Map<string, RelationRow>;
  private readonly old: number[];
  private enums!: EnumSwap;
  private dependents!: Dependents;
  /** The foreign keys that are taken away, and must be put back. */
  private suspended: LiveKey[] = [];
  private keys: LiveKey[] = [];

  constructor(
    private readonly context: SwapContext<StagedTable>,
    private readonly commit: Commit,
    relations: RelationRow[],
  ) {
    [this.session, this.dialect] = [commit.session, commit.workers.dialect];
    this.byOid = new Map(relations.map((row) => [row.oid, row]));
    this.byName = new Map(relations.map((row) => [tableKey(this.ref(row.oid)), row]));
    this.plan = context.plan(relations.map(({ oid }) => this.ref(oid)));
    this.kept = new Set(context.request.keep?.map(tableKey));
    this.old = this.plan.old.map((table) => this.row(table).oid);
  }

  async beforeMerges(): Promise<void> {
    const { session, dialect, old, commit } = this;
    const enums = (this.enums = await EnumSwap.plan(session, commit.enums, old));
    const retyped = enums.tables.map(({ oid }) => oid);
    this.dependents = await Dependents.lock(session, [
      ...old.map((oid) => ({ oid, sql: dialect.table(this.ref(oid)) })),
      ...enums.tables,
    ]);
    await this.suspendKeys(retyped);
    await this.dependents.setViewsAside(retyped);
    await enums.perform(() => commit.names.next());
    for (const { request } of this.plan.merged) await restructure(session, dialect, request);
  }

  triggers(tables: TableRef[]): Promise<LiveTrigger[]> {
    const oids = tables.map((table) => this.row(table).oid);
    return listTriggers(this.session, oids, (oid) => this.ref(oid));
  }

  merge(): Promise<void> {
    return mergeTables(this.session, this.dialect, this.merges);
  }

  async afterMerges(): Promise<void> {
    const { session, plan, dependents, enums, old } = this;
    const replaced = plan.replaced.map(({ live }) => this.row(live));
    await this.analyzeLoadedTables();
    await this.linkToLiveTables();
    await this.exchange();
    const [moved, dropped] = [old.slice(0, replaced.length), old.slice(replaced.length)];
    this.notes.push(...(await dependents.rebindViews(moved, dropped, this.context.request.dropViews)));
    for (const key of this.suspended) await this.resume(key);
    await dependents.refuseLeftovers(old);
    if (enums.oids.length > 0) enums.refuseIfBound(await dependents.stillBound(old, enums.oids));
    for (const { oid, kind } of replaced) if (kind === 'p') this.notes.push(lostWithTable('partitions', this.ref(oid)));
    // The old tables are dropped only after the commit, or by a later run. Until then their grants would still hold.
    const revokes = old.length > 0 ? await session.rows<{ sql: string }>(REVOKES, old) : [];
    // Only rows that were merged can have deferred checks and triggers waiting, or need the users' routines.
    const isDeferring = plan.merged.length + this.withAddedDefaults().length > 0;
    await session.run(
      revokes.map(({ sql }) => sql),
      this.commit.also,
      isDeferring ? [USERS_PATH, 'SET CONSTRAINTS ALL IMMEDIATE'] : [],
    );
  }

  last(loads: Load[]): Promise<void> {
    const added = this.withAddedDefaults().map(({ request }) => ({
      request,
      staging: this.dialect.table(request.table),
    }));
    return advanceSequences(this.session, this.dialect, [...loads, ...added]);
  }

  private ref(oid: number): TableRef {
    return refOf(this.byOid.get(oid) as RelationRow, this.commit.defaultSchema);
  }

  private row(table: TableRef): RelationRow {
    return this.byName.get(tableKey(table)) as RelationRow;
  }

  private withAddedDefaults(): StagedTable[] {
    return this.plan.created.filter(({ request }) => request.additions?.some(({ kind }) => kind === 'default'));
  }

  /** Takes away the foreign keys that are in the way, and with that settles the order of the merges. */
  private async suspendKeys(retyped: number[]): Promise<void> {
    const { session, dialect, plan } = this;
    const touched = [...this.old, ...plan.merged.map(({ request }) => this.row(request.table).oid), ...retyped];
    const rows = touched.length > 0 ? await session.rows<KeyRow>(FOREIGN_KEYS, touched) : [];
    const keys = rows.map(({ child, parent, ...key }) => ({
      ...key,
      table: this.ref(child),
      parent: this.ref(parent),
    }));
    this.keys = keys;
    const { merges, leaving, moved, suspended } = plan.planKeys(keys, true);
    // A key between two old tables can go with them. Any other would restrict its parent until then.
    const inTheWay = new Set([...leaving.filter(({ parent }) => !plan.isOld(parent)), ...moved, ...suspended]);
    const taken = keys.filter((key) => inTheWay.has(key) || retyped.includes(this.row(key.parent).oid));
    await session.run(
      taken.map(({ table, name }) => `ALTER TABLE ${dialect.table(table)} DROP CONSTRAINT ${doubleQuoted(name)}`),
    );
    [this.merges, this.suspended] = [merges, taken.filter(({ table }) => !plan.isOld(table))];
  }

  /**
   * The server plans a key's check by its statistics. For a table that was empty before the load, it would compare each
   * row with every other. Like the server's own upkeep, this leaves out a table of which less than a tenth has changed.
   */
  private async analyzeLoadedTables(): Promise<void> {
    const added = this.plan.created.flatMap(({ request }) => request.table.foreignKeys.map(({ parent }) => parent));
    const linked = new Set([...this.keys.flatMap(({ table, parent }) => [table, parent]), ...added].map(tableKey));
    const tables = this.plan.merged.flatMap(({ request: { table }, changes }) => {
      const isStale = (changes?.inserted ?? 0) > FEW_ROWS + this.row(table).rows / 10;
      return isStale && linked.has(tableKey(table)) ? this.dialect.table(table) : [];
    });
    if (tables.length > 0) await this.session.run(`ANALYZE (SKIP_LOCKED) ${tables.join(', ')}`);
  }

  private async resume({ name, table, parent, definition }: LiveKey): Promise<void> {
    const canWait =
      this.kept.has(tableKey(table)) && this.plan.isOld(parent) && !/ NOT (VALID|ENFORCED)$/.test(definition);
    if (canWait) this.unchecked.push({ table, key: name });
    const sql = `ALTER TABLE ${this.dialect.table(table)} ADD CONSTRAINT ${doubleQuoted(name)} ${definition}${canWait ? ' NOT VALID' : ''}`;
    const refusal = await attemptIn(this.session, sql);
    if (sqlState(refusal).startsWith('23')) throw orphansError(name, table, parent, refusal);
    if (refusal) await this.dependents.restore(`foreign key "${name}"`, [sql]);
  }

  /** These keys wait until now because staging that a crash leaves behind must not restrict a live table. */
  private async linkToLiveTables(): Promise<void> {
    const { session, dialect, plan } = this;
    const attempt = (sql: string): Promise<unknown> => attemptIn(session, sql);
    for (const table of plan.created) {
      for (const key of table.request.table.foreignKeys) {
        if (plan.successorOf(key.parent)) continue;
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
  private async exchange(): Promise<void> {
    const { dependents, plan } = this;
    const replaced = plan.replaced.map(({ live, staged }): [number, StagedTable] => [this.row(live).oid, staged]);
    const needsParts = ([oid]: [number, StagedTable]): boolean =>
      dependents.attachmentsOf(oid).some(({ part }) => part !== null);
    const urgent = new Set(replaced.filter(needsParts).map(([, staged]) => staged));
    const named = await renameTables(this.commit, new Set(this.old), plan.created, urgent);
    const statements = replaced.flatMap(([oid, { request }]) => {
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
}

export async function swapTables(context: SwapContext<StagedTable>, commit: Commit): Promise<Note[]> {
  const { session, workers } = commit;
  let swap: Swap | undefined;
  let patience = 400;
  const notes = await swapInTransaction(context, async () => {
    const wait = Math.ceil(Math.max(Math.min(patience, context.deadline - Date.now()), 50));
    patience *= 1.5;
    const begin = `BEGIN; SET LOCAL lock_timeout = ${wait}; SET LOCAL row_security = off`;
    return (swap = new Swap(context, commit, await session.rows<RelationRow>(`${begin}; ${RELATIONS}`)));
  }).catch((error: unknown) => {
    throw sqlState(error) === '53200' && /shared memory/.test(String(error)) ? outOfLocksError(error) : error;
  });
  for (const { table, key } of swap?.unchecked ?? []) {
    const validate = `ALTER TABLE ${workers.dialect.table(table)} VALIDATE CONSTRAINT ${doubleQuoted(key)}`;
    await workers.pool
      .use((worker) => worker.run("SET LOCAL lock_timeout = '10s'", validate))
      .catch(() => notes.push(unvalidated(`Foreign key "${key}"`, table)));
  }
  return notes;
}
