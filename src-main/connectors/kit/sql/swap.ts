import { DataPortalError, isKind, toFailure } from '../../../../src-shared/errors.ts';
import { advised } from '../../../../src-shared/remedies.ts';
import type { Note } from '../../../../src-shared/report.ts';
import type { Table } from '../../../../src-shared/schema.ts';
import type { CommitRequest } from '../../../engine/destination.ts';
import { LEDGER_TABLE, encodeEntry } from '../../../engine/ledger.ts';
import { refuseLostAdditions } from '../../../engine/lost-additions.ts';
import { checkAdditions } from './additions.ts';
import { Ddl, notCarriedNote } from './ddl.ts';
import { Journal, JsonTable, takeStep, unfinishedError } from './journal.ts';
import { orphansError, orphansSql } from './keys.ts';
import { mergeRows } from './merge.ts';
import { mergeError } from './merging.ts';
import { sequenceMoves } from './sequences.ts';
import type { StagedTable } from './staged-table.ts';
import { isBookkeeping, lockError } from './staging.ts';
import { SwapPlan } from './swap-plan.ts';
import { type Load, type Transaction, guardLoads } from './triggers.ts';
import { RolledBack, type SqlSession, type SqlVendor, type Step, countOf, refusalOf, runAll } from './vendor.ts';

/**
 * Takes steps in the transaction that `start` begins, which gives them. Where the refusal of an optional one rolls that
 * transaction back, everything is done again without it.
 */
export async function takeInTransaction(
  session: Pick<SqlSession, 'run'>,
  start: () => Promise<Step[]>,
): Promise<Note[]> {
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
  for (;;) {
    const [known, notes] = [refusals.size, [] as Note[]];
    try {
      for (const step of await start())
        notes.push(...(await takeStep(step, (sql) => attempt(sql, step.refused !== undefined))));
      return notes;
    } catch (error) {
      if (refusals.size === known) throw error;
    }
  }
}

/**
 * Makes staged tables live. One transaction decides it, and carries every change of rows that it can and the ledger.
 * What a vendor cannot put in that transaction comes before or after it, under a `Journal`.
 */
export class Swap {
  private readonly plan: SwapPlan;
  private readonly ledger: JsonTable;
  private triggerNotes: Note[] = [];

  constructor(
    private readonly vendor: SqlVendor,
    private readonly session: SqlSession,
    private readonly request: CommitRequest,
    /** Called just before the step that cannot be taken back. */
    private readonly onDecided: () => void,
  ) {
    this.plan = new SwapPlan(vendor, session);
    this.ledger = new JsonTable(vendor, session, LEDGER_TABLE);
  }

  async perform(staged: StagedTable[]): Promise<Note[]> {
    const { vendor, session, plan, request } = this;
    await session.commit();
    await vendor.wait(session, request.lockTimeoutMs);
    try {
      const objects = await vendor.objects(session);
      const existing = objects.filter(({ name, isTable }) => isTable && !isBookkeeping(name));
      await plan.make(staged, existing, request);
      if (!objects.some(({ schema, name }) => schema === undefined && name === LEDGER_TABLE)) {
        const table = { name: LEDGER_TABLE };
        const undo = [{ sql: [new Ddl(vendor).drop(table)], refused: notCarriedNote('The removal', table) }];
        plan.before.push({ sql: [this.ledger.createSql()], undo });
      }
      await session.commit();
      const notes = await (vendor.ddl === 'transactional' ? this.inOneGo() : this.underJournal());
      return [...plan.notes, ...this.triggerNotes, ...notes];
    } catch (error) {
      if (!isKind(error, 'locked')) throw error;
      await session.rollback();
      vendor.reserve?.(session, []);
      throw lockError(request.lockTimeoutMs, await vendor.holders(session).catch(() => []), error);
    }
  }

  private async inOneGo(): Promise<Note[]> {
    const { session, plan } = this;
    const planned = plan.after.length;
    const notes = await takeInTransaction(session, async () => {
      await this.prepare();
      // Merging adds steps.
      plan.after.length = planned;
      await this.changeRows();
      await runAll(session, plan.exchange);
      return plan.after;
    });
    for (const { staged } of plan.moves) refuseLostAdditions(staged.request, notes);
    this.onDecided();
    await session.commit();
    return notes;
  }

  private async underJournal(): Promise<Note[]> {
    const { vendor, session, plan } = this;
    const journal = new Journal(vendor, session);
    const counts = plan.moves.some(({ live }) => live?.columns.some(({ counter }) => counter));
    const isJournalled = counts || plan.before.length + plan.exchange.length + plan.after.length > 0;
    if (isJournalled) {
      await journal.create();
      // A key that was taken away while others write to its tables could not be put back until they have finished.
      vendor.reserve?.(session, plan.unkeyed);
      await journal.record(plan.before.toReversed().flatMap(({ undo }) => undo));
      await this.prepare();
      await session.commit();
    }

    for (const { table } of [...plan.taking('merge'), ...plan.dropped])
      await runAll(session, [vendor.probeSql?.(vendor.dialect.table(table)) ?? []].flat());
    await this.changeRows();
    for (const { staged } of plan.moves) await checkAdditions(vendor, session, staged, (table) => plan.future(table));
    const exchange = plan.exchange.map((sql): Step => ({ sql: [sql] }));
    if (isJournalled) await journal.record(vendor.ddl === 'commits' ? [...exchange, ...plan.after] : plan.after);
    if (vendor.ddl === 'deferred') await runAll(session, plan.exchange);
    vendor.reserve?.(session, []);
    this.onDecided();
    await session.commit();
    try {
      return isJournalled ? await journal.play() : [];
    } catch (cause) {
      throw unfinishedError(cause);
    }
  }

  private async prepare(): Promise<void> {
    for (const { sql, failure } of this.plan.before) {
      const cause = await refusalOf(runAll(this.session, sql));
      if (!cause) continue;
      if (failure === undefined) throw cause as Error;
      throw new DataPortalError('constraint', advised`${failure} ${toFailure(cause)}`, { cause });
    }
  }

  private async changeRows(): Promise<void> {
    const { session, plan, vendor } = this;
    const merges = plan.taking('merge');
    const loads = merges.map(({ table, staged }) => ({
      request: staged.request,
      staging: staged.sql,
      live: vendor.dialect.table(table),
    }));
    const checkLoads = await this.guard(loads);
    for (const move of plan.taking('refill', 'fill', 'merge')) {
      try {
        if (move.way === 'refill') await session.run(`DELETE FROM ${vendor.dialect.table(move.table)}`);
        if (move.way === 'merge') plan.after.push(...(await mergeRows(vendor, session, move)));
        else await session.run(plan.copySql(move));
      } catch (error) {
        throw mergeError(error, move.staged.request);
      }
    }
    this.triggerNotes = await checkLoads();
    await this.planSequences(
      loads,
      merges.flatMap(({ live }) => live ?? []),
    );
    for (const key of plan.suspended.filter(({ unvalidated }) => !unvalidated)) {
      const orphans = orphansSql(vendor.dialect, key, plan.future(key.table), plan.future(key.parent));
      if ((await countOf(session, orphans)) > 0) throw orphansError(key.name, key.table, key.parent);
    }
    await this.ledger.replace(this.request.ledger.map(encodeEntry));
  }

  private async guard(loads: Load[]): Promise<() => Promise<Note[]>> {
    const { session, vendor } = this;
    const tables = loads.map(({ request }) => request.table);
    const triggers = tables.length > 0 ? await vendor.triggers?.(session, tables) : [];
    const transaction: Transaction = {
      dialect: vendor.dialect,
      run: (statements) => runAll(session, statements),
      read: (columns, rest) => session.read(columns, rest),
    };
    return guardLoads(transaction, loads, triggers ?? [], this.request);
  }

  private async planSequences(loads: Load[], live: Table[]): Promise<void> {
    const { session, vendor } = this;
    const sequences = (live.length > 0 && (await vendor.sequences?.(session, live))) || [];
    const firstRow = async (sql: string): Promise<unknown[] | undefined> => (await session.rows(sql))[0];
    for (const { sequence, last } of await sequenceMoves(vendor.dialect, loads, sequences, firstRow)) {
      const refused = notCarriedNote(`The position of the sequence ${sequence.name}`, sequence.table);
      this.plan.after.push({ sql: [sequence.moveSql(last)], refused });
    }
  }
}
