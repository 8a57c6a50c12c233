/** A swap in standard SQL: the statements of a `SwapScript`, as steps for the executor that suits the vendor. */
import type { Note } from '../../../../src-shared/report.ts';
import type { TableRef } from '../../../../src-shared/schema.ts';
import { refuseLostAdditions } from '../../../engine/lost-additions.ts';
import { checkAdditions } from './additions.ts';
import { notCarriedNote } from './ddl.ts';
import { Journal, takeStep } from './journal.ts';
import { orphansError, orphansSql } from './keys.ts';
import {
  type JournalledSteps,
  type SwapContext,
  type SwapSteps,
  runPreparation,
  swapInTransaction,
  swapUnderJournal,
} from './lifecycle/executors.ts';
import type { SwapPlan } from './lifecycle/swap-plan.ts';
import { deleteRows, writeRows } from './merge.ts';
import { mergeStep } from './merging.ts';
import { sequenceMoves } from './sequences.ts';
import type { StagedTable } from './staged-table.ts';
import { type Move, SwapScript } from './swap-script.ts';
import type { LiveTrigger } from './triggers.ts';
import {
  type Preparation,
  RolledBack,
  type SqlSession,
  type SqlVendor,
  type Step,
  countOf,
  refusalOf,
  runAll,
} from './vendor.ts';

/**
 * Runs a transaction, which takes steps with the function that it is given. Where the refusal of an optional step rolls
 * the transaction back, everything is done again without that step.
 */
export async function withOptionalSteps<Result>(
  session: Pick<SqlSession, 'run'>,
  transaction: (take: (steps: Step[]) => Promise<Note[]>) => Promise<Result>,
): Promise<Result> {
  const refusals = new Map<string, RolledBack>();
  const attempt = async (sql: string[], isOptional: boolean): Promise<unknown> => {
    const id = JSON.stringify(sql);
    try {
      return refusals.get(id) ?? (await refusalOf(runAll(session, sql)));
    } catch (error) {
      if (isOptional && error instanceof RolledBack) refusals.set(id, error);
      throw error;
    }
  };
  const take = async (steps: Step[]): Promise<Note[]> => {
    const notes: Note[] = [];
    for (const step of steps) notes.push(...(await takeStep(step, (sql) => attempt(sql, step.refused !== undefined))));
    return notes;
  };
  for (;;) {
    const known = refusals.size;
    try {
      return await transaction(take);
    } catch (error) {
      if (refusals.size === known) throw error;
    }
  }
}

/** What both executors do with the rows. */
class RowSteps implements SwapSteps<StagedTable> {
  readonly plan: SwapPlan<StagedTable>;
  readonly merges: StagedTable[];
  readonly notes: Note[];

  constructor(protected readonly script: SwapScript) {
    [this.plan, this.notes] = [script.plan, script.notes];
    this.merges = script.taking('merge').map(({ staged }) => staged);
  }

  async beforeMerges(): Promise<void> {
    const { vendor, session } = this.script;
    for (const move of this.script.taking('refill', 'fill')) {
      const emptying = move.way === 'refill' ? [`DELETE FROM ${vendor.dialect.table(move.table)}`] : [];
      await mergeStep(move.staged, runAll(session, [...emptying, this.script.copySql(move)]));
    }
  }

  async triggers(tables: TableRef[]): Promise<LiveTrigger[]> {
    return (await this.script.vendor.catalog.triggers?.(this.script.session, tables)) ?? [];
  }

  async merge(): Promise<void> {
    const { script } = this;
    const deleted = new Map<Move, number>();
    for (const move of script.taking('merge').toReversed())
      deleted.set(move, await mergeStep(move.staged, deleteRows(script, move)));
    for (const move of script.taking('merge'))
      script.after.push(...(await mergeStep(move.staged, writeRows(script, move, deleted.get(move) ?? 0))));
  }

  async afterMerges(): Promise<void> {
    const { script } = this;
    const [{ dialect }, session] = [script.vendor, script.session];
    const loads = this.merges.map(({ request, sql }) => ({ request, staging: sql }));
    const firstRow = async (sql: string): Promise<unknown[] | undefined> => (await session.rows(sql))[0];
    for (const { sequence, last } of await sequenceMoves(dialect, loads, script.sequences, firstRow)) {
      const refused = notCarriedNote(`The position of the sequence ${sequence.name}`, sequence.table);
      script.after.push({ sql: [sequence.moveSql(last)], refused });
    }
    for (const key of script.suspended.filter(({ unvalidated }) => !unvalidated)) {
      const orphans = orphansSql(dialect, key, script.future(key.table), script.future(key.parent));
      if ((await countOf(session, orphans)) > 0) throw orphansError(key.name, key.table, key.parent);
    }
  }
}

class TransactionSteps extends RowSteps {
  constructor(
    script: SwapScript,
    private readonly take: (steps: Step[]) => Promise<Note[]>,
  ) {
    super(script);
  }

  override async afterMerges(): Promise<void> {
    await super.afterMerges();
    await runAll(this.script.session, this.script.exchange);
    const notes = await this.take(this.script.after);
    for (const { staged } of this.script.moves) refuseLostAdditions(staged.request, notes);
    this.notes.push(...notes);
  }
}

class StepsUnderJournal extends RowSteps implements JournalledSteps<StagedTable> {
  get preparations(): Preparation[] {
    return this.script.before;
  }

  get mayFinishLater(): boolean {
    const { moves, exchange, after, sequences } = this.script;
    const hasCounter = moves.some(({ live }) => live?.columns.some(({ counter }) => counter));
    return hasCounter || exchange.length + after.length + sequences.length > 0;
  }

  override async beforeMerges(): Promise<void> {
    const { script } = this;
    const { locking, dialect } = script.vendor;
    const tables = [...script.taking('merge'), ...script.dropped].map(({ table }) => dialect.table(table));
    for (const sql of tables.flatMap((table) => locking.probeSql?.(table) ?? [])) await script.session.run(sql);
    await super.beforeMerges();
  }

  async last(): Promise<void> {
    const { vendor, session, moves, exchange } = this.script;
    for (const { staged } of moves) await checkAdditions(this.script, staged);
    if (vendor.swap.ddl === 'deferred') await runAll(session, exchange);
    vendor.locking.reserve?.(session, []);
  }

  finishing(): Step[] {
    const { vendor, exchange, after } = this.script;
    return vendor.swap.ddl === 'commits' ? [...exchange.map((sql) => ({ sql: [sql] })), ...after] : after;
  }
}

export async function standardSwap(
  vendor: SqlVendor,
  session: SqlSession,
  context: SwapContext<StagedTable>,
): Promise<Note[]> {
  const { lockTimeoutMs } = context.request;
  const writeScript = async (): Promise<SwapScript> => {
    await session.commit();
    await vendor.locking.wait(session, lockTimeoutMs);
    const existing = (await vendor.catalog.objects(session)).filter(({ isTable }) => isTable);
    const script = await new SwapScript(vendor, session, context.plan(existing)).make(context.request);
    await session.commit();
    return script;
  };

  if (vendor.swap.ddl === 'transactional') {
    return withOptionalSteps(session, (take) =>
      swapInTransaction(context, async () => {
        const script = await writeScript();
        for (const preparation of script.before) await runPreparation(context.sql, preparation);
        return new TransactionSteps(script, take);
      }),
    );
  }
  const script = await writeScript();
  // A key that was taken away while others write to its tables could not be put back until they have finished.
  vendor.locking.reserve?.(session, script.unkeyed);
  return swapUnderJournal(context, new Journal(vendor, session), new StepsUnderJournal(script));
}
