import { ROW_SECURITY } from '../../../../src-shared/database-objects.ts';
import type { Note } from '../../../../src-shared/report.ts';
import { type Table, type TableRef, tableKey } from '../../../../src-shared/schema.ts';
import type { Ledger } from '../../../engine/ledger.ts';
import { withoutRefused } from '../../../engine/objects/refused.ts';
import { type Dialect, doubleQuoted } from '../../kit/sql/dialect.ts';
import { orphansError, unvalidated } from '../../kit/sql/keys.ts';
import { type SwapContext, type SwapSteps, swapInTransaction } from '../../kit/sql/lifecycle/executors.ts';
import type { SwapPlan } from '../../kit/sql/lifecycle/swap-plan.ts';
import type { StagingNames } from '../../kit/sql/staging.ts';
import type { LiveTrigger, Load } from '../../kit/sql/triggers.ts';
import { lostWithTable } from '../../kit/sql/views.ts';
import { SEQUENCE_OWNER } from './attachments.ts';
import { attempt, keepingWork } from './attempts.ts';
import { RELATIONS, type RelationRow } from './catalog-queries.ts';
import { refOf } from './catalog.ts';
import { Dependents } from './dependents.ts';
import { USERS_PATH } from './dialect.ts';
import { exchangeTables, restoreAttachments } from './exchange.ts';
import { Finishing } from './finishing.ts';
import { untieInheritance } from './inheritance.ts';
import { outOfLocksError } from './lock-table.ts';
import { SCANNED_BYTES, isSlowToEnforce } from './merge-actions.ts';
import { EarlyKeys } from './merge-early-keys.ts';
import { mergeTables, restructure } from './merge.ts';
import type { Preparation } from './objects/destination.ts';
import { BARE_TABLE, isView } from './objects/kinds.ts';
import { ObjectSwap } from './objects/swap.ts';
import { advanceSequences } from './sequences.ts';
import { type PgSession, sqlState } from './session.ts';
import type { StagedTable } from './staged.ts';
import { listTriggers } from './triggers.ts';
import type { Workers } from './workers.ts';

interface Commit {
  session: PgSession;
  workers: Workers;
  defaultSchema: string;
  names: StagingNames;
  preparation: Preparation;
}

interface KeyRow {
  name: string;
  child: number;
  parent: number;
  definition: string;
  scannedBytes: number | null;
}

interface LiveKey {
  name: string;
  /** Its child and its parent. A partition counts as its table. */
  table: TableRef;
  parent: TableRef;
  /** The table or partition that has it. */
  own: TableRef;
  definition: string;
}

/** A key to a partition counts as one to its table, whose deletions it would follow. */
const FOREIGN_KEYS = `
  SELECT conname AS name, conrelid AS child, parent, pg_get_constraintdef(oid) AS definition, ${SCANNED_BYTES} AS "scannedBytes"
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
  readonly finishing: Finishing;
  ledger?: Ledger;
  private readonly session: PgSession;
  private readonly dialect: Dialect;
  private readonly kept: Set<string>;
  private readonly byOid: Map<number, RelationRow>;
  private readonly byName: Map<string, RelationRow>;
  /** The tables that are set aside, and their partitions. */
  private readonly old: number[];
  /** Those of them that a new table or partition takes the place of. */
  private readonly replaced: [number, Table][];
  private keys: LiveKey[] = [];
  private objects!: ObjectSwap;
  private dependents!: Dependents;
  private earlyKeys!: EarlyKeys;
  /** The foreign keys that are taken away, and must be put back. */
  private suspended: LiveKey[] = [];

  constructor(
    private readonly context: SwapContext<StagedTable>,
    private readonly commit: Commit,
    relations: RelationRow[],
  ) {
    [this.session, this.dialect] = [commit.session, commit.workers.dialect];
    this.byOid = new Map(relations.map((row) => [row.oid, row]));
    this.byName = new Map(relations.map((row) => [tableKey(this.ref(row.oid)), row]));
    const created = context.staged.flatMap(({ request }) => (request.merge ? [] : request.table));
    const leaving = new Set([...created, ...context.request.drop].map(tableKey));
    const droppedViews = new Set(
      commit.preparation.goal.dropped.filter((each) => isView(each) || each.kind === BARE_TABLE).map(tableKey),
    );
    // A new table may take the name of a view that is dropped, or of a partition that goes with its table.
    const givesWay = ({ oid, kind, root }: RelationRow): boolean =>
      root === null
        ? 'vmz'.includes(kind) && droppedViews.has(tableKey(this.ref(oid)))
        : leaving.has(tableKey(this.ref(root)));
    this.plan = context.plan(relations.filter((row) => !givesWay(row)).map(({ oid }) => this.ref(oid)));
    this.kept = new Set(context.request.keep?.map(tableKey));
    const roots = new Set(this.plan.old.map((table) => this.row(table).oid));
    this.old = [...roots, ...relations.filter(({ root }) => roots.has(root ?? 0)).map(({ oid }) => oid)];
    const successors = new Map(
      this.plan.created.flatMap(({ members }) => members.map(({ table }) => [tableKey(table), table])),
    );
    this.replaced = this.old.flatMap((oid): [number, Table][] => {
      const table = successors.get(tableKey(this.ref(oid)));
      return table ? [[oid, table]] : [];
    });
    this.finishing = new Finishing(this.session, this.dialect, context.staged, commit.preparation.readiness);
  }

  async beforeMerges(): Promise<void> {
    const { session, dialect, old, commit, finishing } = this;
    const objects = (this.objects = await ObjectSwap.plan({ ...commit, dialect }, old));
    const doEarly = async (): Promise<boolean> => {
      await objects.making.makeEarly();
      return finishing.doEarly();
    };
    const locksFirst = objects.mustLockFirst;
    const hasWorked = !locksFirst && (await doEarly());

    const converted = [...objects.work.converted].map(({ oid }) => oid);
    const tables = [...old, ...converted].map((oid) => ({ oid, sql: dialect.table(this.ref(oid)) }));
    const lock = (): Promise<Dependents> => Dependents.lock(session, tables, objects.views());
    this.dependents = await (hasWorked ? keepingWork(session, this.context.request.lockTimeoutMs, lock) : lock());
    const merges = new Map(this.plan.merged.map((each) => [this.row(each.request.table).oid, each]));
    this.earlyKeys = await EarlyKeys.find(session, merges);
    await this.suspendKeys(converted);
    // A sequence that is no counter outlives the table that owns it.
    const attachments = this.replaced.flatMap(([oid]) => this.dependents.attachmentsOf(oid));
    await session.run(attachments.flatMap(({ name, undo }) => (name.startsWith(SEQUENCE_OWNER) && undo) || []));
    await objects.retirement.begin();
    if (locksFirst) await doEarly();
    await objects.retirement.convertTables();
    finishing.refuseUnbuilt(objects.making.refusalsSoFar(), ({ request }) => request.merge !== undefined);
    await session.run(this.forcingSql('NO FORCE'));
    for (const { request } of this.plan.merged) await restructure(session, dialect, request);
  }

  triggers(tables: TableRef[]): Promise<LiveTrigger[]> {
    const oids = tables.map((table) => this.row(table).oid);
    return listTriggers(this.session, oids, (oid) => this.ref(oid), this.context.request.objects?.copied ?? []);
  }

  async merge(): Promise<void> {
    await this.earlyKeys.startProofs(this.commit.workers);
    await mergeTables(this.session, this.dialect, this.merges, this.earlyKeys);
    await this.earlyKeys.settle();
  }

  async afterMerges(): Promise<void> {
    const { session, plan, dependents, objects, finishing, old, replaced } = this;
    const { request } = this.context;
    await this.analyzeLoadedTables();
    const inheritance = await untieInheritance(
      session,
      old.map((oid) => this.byOid.get(oid) as RelationRow),
      request.ledger,
      (oid) => this.ref(oid),
    );
    const exchange = { commit: this.commit, old, replaced, dependents, objects, finishing };
    const named = await exchangeTables(exchange);
    await finishing.doLate(this.kept);
    await dependents.restore('table that inherits', inheritance);
    const { ledger, notes } = withoutRefused(request, await objects.complete());
    this.ledger = ledger;
    this.notes.push(...finishing.notes, ...notes, ...objects.notes);

    await restoreAttachments(exchange, named);
    const moved = replaced.map(([oid]) => oid);
    const dropped = old.filter((oid) => !moved.includes(oid));
    this.notes.push(...(await dependents.rebindViews(moved, dropped, request.dropViews)));
    for (const key of this.suspended) await this.resume(key);
    await objects.retirement.end();
    await dependents.refuseLeftovers(old);
    for (const { live, staged } of plan.replaced) {
      if (this.row(live).kind === 'p' && !staged.root.isPartitioned) this.notes.push(lostWithTable('partitions', live));
    }
    // The old tables are dropped only after the commit, or by a later run. Until then their grants would still hold.
    const revokes = old.length > 0 ? await session.column(REVOKES, old) : [];
    // Only rows that were merged can have deferred checks and triggers waiting, or need the users' routines.
    const isDeferring = plan.merged.length + this.withAddedDefaults().length > 0;
    await session.run(
      revokes,
      this.commit.preparation.advance,
      isDeferring ? [USERS_PATH, 'SET CONSTRAINTS ALL IMMEDIATE'] : [],
    );
  }

  async last(loads: Load[]): Promise<void> {
    const added = this.withAddedDefaults().map(({ request }) => ({
      request,
      staging: this.dialect.table(request.table),
    }));
    // The rows that were spared count as loaded too.
    const loaded = loads.map((load) =>
      load.request.merge?.sparesSame
        ? { request: { ...load.request, merge: { ...load.request.merge, changeSet: undefined } }, staging: load.live }
        : load,
    );
    await advanceSequences(this.session, this.dialect, [...loaded, ...added]);
    await this.session.run(this.forcingSql('FORCE'));
  }

  /** Policies that came from the source must not hide a table's rows from the load. No other session sees them lifted. */
  private forcingSql(state: 'FORCE' | 'NO FORCE'): string[] {
    const { plan, keys, context } = this;
    const linked = plan.merged.length > 0 ? keys.flatMap(({ table, parent }) => [table, parent]) : [];
    const read = new Set([...plan.merged.map(({ request }) => request.table), ...linked].map(tableKey));
    return (context.request.objects?.copied ?? []).flatMap(({ kind, name, table }) => {
      const isForced = kind === ROW_SECURITY && name === 'forced' && table && read.has(tableKey(table));
      return isForced && this.row(table).hidesRows && !plan.isOld(table)
        ? `ALTER TABLE ${this.dialect.table(table)} ${state} ROW LEVEL SECURITY`
        : [];
    });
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
      own: this.ref(child),
      table: this.ref(this.byOid.get(child)?.root ?? child),
      parent: this.ref(parent),
    }));
    this.keys = keys;
    const { merges, leaving, moved, suspended, enforced } = plan.planKeys(keys, true);
    // A key between two old tables can go with them. Any other would restrict its parent until then.
    const inTheWay = new Set([...leaving.filter(({ parent }) => !plan.isOld(parent)), ...moved, ...suspended]);
    for (const key of enforced) if (isSlowToEnforce(key.scannedBytes, plan.stagedFor(key.parent))) inTheWay.add(key);
    const taken = keys.filter((key) => inTheWay.has(key) || retyped.includes(this.row(key.parent).oid));
    await session.run(
      taken.map(({ own, name }) => `ALTER TABLE ${dialect.table(own)} DROP CONSTRAINT ${doubleQuoted(name)}`),
    );
    [this.merges, this.suspended] = [merges, taken.filter(({ table }) => !plan.isOld(table))];
  }

  /**
   * The server plans a key's check by its statistics. For a table that was empty before the load, it would compare each
   * row with every other. Like the server's own upkeep, this leaves out a table of which less than a tenth has changed.
   * It also leaves out one that the server has just counted in building its indexes.
   */
  private async analyzeLoadedTables(): Promise<void> {
    const added = this.plan.created.flatMap(({ request }) => request.table.foreignKeys.map(({ parent }) => parent));
    const linked = new Set([...this.keys.flatMap(({ table, parent }) => [table, parent]), ...added].map(tableKey));
    const tables = this.plan.merged.flatMap(({ request: { table }, changes, isRefilled }) => {
      const isStale = !isRefilled && (changes?.inserted ?? 0) > FEW_ROWS + this.row(table).rows / 10;
      return isStale && linked.has(tableKey(table)) ? this.dialect.table(table) : [];
    });
    if (tables.length > 0) await this.session.run(`ANALYZE (SKIP_LOCKED) ${tables.join(', ')}`);
  }

  private async resume({ name, table, own, parent, definition }: LiveKey): Promise<void> {
    if (this.earlyKeys.isBack(this.row(own).oid, name)) return;
    const canWait =
      this.kept.has(tableKey(table)) && this.plan.isOld(parent) && !/ NOT (VALID|ENFORCED)$/.test(definition);
    if (canWait) this.finishing.unchecked.push({ table, key: name });
    const sql = `ALTER TABLE ${this.dialect.table(own)} ADD CONSTRAINT ${doubleQuoted(name)} ${definition}${canWait ? ' NOT VALID' : ''}`;
    const refusal = await attempt(this.session, sql);
    if (sqlState(refusal).startsWith('23')) throw orphansError(name, table, parent, refusal);
    if (refusal) await this.dependents.restore(`foreign key "${name}"`, [sql]);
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
    const opening = [begin, ...ObjectSwap.opening(commit.preparation), RELATIONS].join('; ');
    return (swap = new Swap(context, commit, await session.rows<RelationRow>(opening)));
  }).catch((error: unknown) => {
    throw sqlState(error) === '53200' && /shared memory/.test(String(error)) ? outOfLocksError(error) : error;
  });
  for (const { table, key } of swap?.finishing.unchecked ?? []) {
    const validate = `ALTER TABLE ${workers.dialect.table(table)} VALIDATE CONSTRAINT ${doubleQuoted(key)}`;
    await workers.pool
      .use((worker) => worker.run("SET LOCAL lock_timeout = '10s'", validate))
      .catch(() => notes.push(unvalidated(`Foreign key "${key}"`, table)));
  }
  return notes;
}
