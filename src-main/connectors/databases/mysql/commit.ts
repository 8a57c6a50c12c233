import { isKind } from '../../../../src-shared/errors.ts';
import type { Note } from '../../../../src-shared/report.ts';
import type { TableRef } from '../../../../src-shared/schema.ts';
import type { CommitRequest } from '../../../engine/destination.ts';
import type { RefusedObject } from '../../../engine/objects/contract.ts';
import { rowsAtRisk } from '../../kit/sql/change-keys.ts';
import { unfinishedError } from '../../kit/sql/journal.ts';
import { orphansError } from '../../kit/sql/keys.ts';
import {
  type JournalledSteps,
  type Rename,
  type SwapContext,
  swapByRename,
  swapUnderJournal,
} from '../../kit/sql/lifecycle/executors.ts';
import type { SwapPlan } from '../../kit/sql/lifecycle/swap-plan.ts';
import type { LiveTrigger, Load } from '../../kit/sql/triggers.ts';
import type { Preparation, Step } from '../../kit/sql/vendor.ts';
import { unlessKind } from '../../kit/unless-kind.ts';
import { listForeignKeys, listNames } from './catalog.ts';
import { carryDependents, carryOptions, checkLinksToMerged, findOutsideKeys, linkToLiveTables } from './dependents.ts';
import { dialect, quoted } from './dialect.ts';
import { listTriggers } from './interim.ts';
import { journalOf, renameStep, restructuring } from './journal.ts';
import { orphans } from './links.ts';
import { mergeTable } from './merge.ts';
import { isRelation } from './objects/list.ts';
import { ObjectSwap } from './objects/swap.ts';
import { type OutsideKey, watchOrphans } from './outside-keys.ts';
import { retiredName } from './retired.ts';
import { advanceSequences, moveCounters } from './sequences.ts';
import type { MySession } from './session.ts';
import type { StagedTable } from './staged.ts';
import { type Swap, future } from './swap.ts';

export interface Swapped {
  notes: Note[];
  /** The tables that were taken away for good. */
  removed: string[];
  outsideKeys: OutsideKey[];
  request: CommitRequest;
  /** Tables were replaced or dropped, which a view may not outlive. */
  tookTablesAway: boolean;
  /** The objects that the server has refused so far. */
  refused: RefusedObject[];
}

/** A swap with merges. With foreign_key_checks off no ON DELETE fires, and the keys are checked afterwards instead. */
class MergeSteps implements JournalledSteps<StagedTable> {
  readonly plan: SwapPlan<StagedTable>;
  readonly merges: StagedTable[];
  readonly notes: Note[] = [];
  readonly preparations: Preparation[];
  readonly mayFinishLater: boolean;
  private readonly watched: Swap['keys'];
  private refuseOutsideOrphans?: Awaited<ReturnType<typeof watchOrphans>>;

  constructor(
    private readonly swap: Swap,
    private readonly renames: Rename[],
    private readonly outsideKeys: OutsideKey[],
  ) {
    const { plan, keyPlan, described } = swap;
    [this.plan, this.merges, this.mayFinishLater] = [plan, keyPlan.merges, renames.length > 0];
    this.preparations = plan.merged
      .flatMap(({ request: { table, merge } }) =>
        merge ? restructuring(described.get(table.name) ?? table, merge) : [],
      )
      .filter(({ sql }) => sql.length > 0);
    const moved = keyPlan.moved.filter(({ table }) => plan.stagedFor(table));
    this.watched = [...moved, ...keyPlan.suspended, ...keyPlan.enforced].filter(({ parent }) => !parent.schema);
  }

  async beforeMerges(): Promise<void> {
    const { session } = this.swap;
    await this.probe(this.plan.old);
    await session.run('BEGIN');
    const toMerged = this.outsideKeys.filter(({ parent }) => this.isMerged(parent.name));
    this.refuseOutsideOrphans = await watchOrphans(session, toMerged, (key) =>
      rowsAtRisk(dialect, key, { parent: this.plan.stagedFor({ name: key.parent.name }) }),
    );
  }

  /** Dropping a trigger would commit. So those that no run copied fire, and the rows are checked. */
  async triggers(): Promise<LiveTrigger[]> {
    return (await listTriggers(this.swap.session))
      .filter(({ table, name }) => this.isMerged(table) && !this.swap.objects?.isSilenced(name))
      .map(({ table, name, body }) => ({ table: { name: table }, name, body: body || undefined }));
  }

  async merge(): Promise<void> {
    for (const staged of this.merges) await mergeTable(this.swap.session, staged);
  }

  async afterMerges(): Promise<void> {
    const { session, pool } = this.swap;
    const after = await this.countOrphans(session, (table) => future(this.plan, table));
    // Orphans that were there already are tolerated. Another session still sees the rows as they were.
    const before = after.some(Boolean) ? await pool.use((other) => this.countOrphans(other, ({ name }) => name)) : [];
    const broken = this.watched.find((_, at) => (after[at] ?? 0) > (before[at] ?? 0));
    if (broken) throw orphansError(broken.name, broken.table, broken.parent);
    await this.refuseOutsideOrphans?.(({ parent }) => parent.name);
    this.notes.splice(0, Infinity, ...(await checkLinksToMerged(this.swap)));
  }

  last(loads: Load[]): Promise<void> {
    const { session, described } = this.swap;
    const tables = loads.flatMap(({ request }) => described.get(request.table.name) ?? []);
    return advanceSequences(session, loads, tables);
  }

  finishing(): Step[] {
    return this.renames.length > 0 ? [renameStep(this.renames)] : [];
  }

  /** RENAME commits the transaction before it takes its locks, so it is sent only once `probe` has found those free. */
  async commit(): Promise<void> {
    const [{ session }, [rename]] = [this.swap, this.finishing()];
    if (!rename) return session.run('COMMIT');
    await session.run('SET lock_wait_timeout = 600', rename.sql).catch((error: unknown) => {
      throw isKind(error, 'interrupted') ? error : unfinishedError(error);
    });
  }

  private isMerged(name: string): boolean {
    return this.plan.stagedFor({ name })?.request.merge !== undefined;
  }

  private countOrphans(session: MySession, parentOf: (table: TableRef) => string): Promise<number[]> {
    const checks = this.watched.map((key) => ({
      key,
      child: key.table.name,
      parent: parentOf(key.parent),
      rows: rowsAtRisk(dialect, key, this.plan.loadsOf(key)),
    }));
    return orphans(session, checks);
  }

  /** Fails if a table is in use. A login without the privilege to lock cannot tell. */
  private async probe(tables: TableRef[]): Promise<void> {
    if (tables.length === 0) return;
    const lock = `LOCK TABLES ${tables.map(({ name }) => `${quoted(name)} WRITE`).join(', ')}`;
    await unlessKind(this.swap.session.run(lock, 'UNLOCK TABLES'), 'privilege');
  }
}

export async function swapTables(
  context: SwapContext<StagedTable>,
  destination: Pick<Swap, 'session' | 'pool' | 'server' | 'names' | 'existing' | 'described'>,
): Promise<Swapped> {
  const { session, server, names } = destination;
  const present = await listNames(session, 'SET lock_wait_timeout = 1, innodb_lock_wait_timeout = 1');
  const { request } = context;
  const freed = new Set(request.objects?.dropped.flatMap((object) => (isRelation(object) ? object.name : [])));
  const plan = context.plan(present.flatMap((name) => (freed.has(name) ? [] : { name })));
  const rows = present.length > context.staged.length ? await listForeignKeys(session) : [];
  const keys = rows.map((key) => ({ ...key, table: { name: key.table } }));
  const swap: Swap = { ...destination, context, plan, keys, keyPlan: plan.planKeys(keys) };

  const outsideKeys = await findOutsideKeys(swap);
  await carryOptions(swap);
  const notes = await linkToLiveTables(swap);
  const objects = (swap.objects = request.objects && new ObjectSwap(swap, request.objects));
  const { first = [], last = [] } = (await objects?.prepare()) ?? {};
  if (plan.old.length > 0) await carryDependents(swap, outsideKeys);
  const renames = [
    ...first,
    ...plan.old.map(({ name }): Rename => [name, retiredName(name, names, server)]),
    ...plan.created.map((staged): Rename => [staged.name, staged.request.table.name]),
    ...last,
  ];
  if (plan.merged.length > 0) {
    if (!request.fireTriggers) await objects?.silenceTriggers();
    const steps = new MergeSteps(swap, renames, outsideKeys);
    notes.push(...(await swapUnderJournal(context, journalOf(session, server), steps)));
    notes.push(...(await moveCounters(session, plan.merged)));
  } else {
    await swapByRename(context, plan, {
      renames,
      ledger: request.ledger,
      spareName: () => names.next(),
      renameSql: (all) => renameStep(all).sql,
    });
  }
  const removed = plan.dropped.map(({ name }) => name);
  const tookTablesAway = plan.old.length + freed.size > 0;
  return { notes, removed, outsideKeys, request, tookTablesAway, refused: objects?.refused ?? [] };
}
