/**
 * The three ways in which a swap goes live, one for each kind of server. An executor fixes the order of the work and
 * the moment that decides it. A vendor gives it the steps, in its own SQL.
 */
import { DataPortalError, toFailure } from '../../../../../src-shared/errors.ts';
import { advised } from '../../../../../src-shared/remedies.ts';
import type { Note } from '../../../../../src-shared/report.ts';
import type { TableRef } from '../../../../../src-shared/schema.ts';
import type { CommitRequest } from '../../../../engine/destination.ts';
import { LEDGER_TABLE, type Ledger } from '../../../../engine/ledger.ts';
import { type Journal, unfinishedError } from '../journal.ts';
import { type LiveTrigger, type Load, guardLoads } from '../triggers.ts';
import { type Preparation, type Step, refusalOf } from '../vendor.ts';
import type { SqlRunner, StagedTable } from './contracts.ts';
import type { LedgerStore } from './ledger-store.ts';
import type { SwapPlan } from './swap-plan.ts';

type Eventually<Result> = Result | Promise<Result>;

/** What the lifecycle gives to a swap. */
export interface SwapContext<Table extends StagedTable> {
  request: CommitRequest;
  staged: Table[];
  sql: SqlRunner;
  ledger: LedgerStore;
  /** When waiting for locks must end, as in `Date.now()`. */
  deadline: number;
  /** Plans the swap. `existing` is what has a table's name now. */
  plan(existing: TableRef[]): SwapPlan<Table>;
  /** What stands for an existing table's own rows after FROM. */
  ownRows(table: TableRef): string;
  /** Runs work that takes locks. While the server reports one as busy, it rolls back and tries again. */
  patiently<Result>(work: () => Promise<Result>): Promise<Result>;
  /** Called just before the step that cannot be taken back. It throws to stop a rehearsal or a cancelled run. */
  decide(): Promise<void>;
}

/** A vendor's part in the transaction that changes the rows. The methods are called in this order. */
export interface SwapSteps<Table extends StagedTable> {
  readonly plan: SwapPlan<Table>;
  /** The merges, in their order. */
  readonly merges: Table[];
  /** Read once the transaction's work is done. */
  readonly notes: Note[];
  /** The request's ledger without what the server refused. It is read after `afterMerges`. */
  readonly ledger?: Ledger;
  /** Such as taking locks, suspending foreign keys and adding columns. */
  beforeMerges(): Eventually<void>;
  /** Of the tables that are merged into. */
  triggers(tables: TableRef[]): Eventually<LiveTrigger[]>;
  /** Moves the rows of `merges` into their tables. */
  merge(): Eventually<void>;
  /** Such as exchanging tables, and restoring or checking foreign keys. */
  afterMerges(): Eventually<void>;
  /** What no rollback takes back, such as moving a sequence. The rows have been checked by then. */
  last?(loads: Load[]): Eventually<void>;
}

/** All the work of the deciding transaction, short of its commit. */
async function changeRows<Table extends StagedTable>(
  context: SwapContext<Table>,
  steps: SwapSteps<Table>,
  createsLedger: boolean,
): Promise<Note[]> {
  const { request, sql, ledger } = context;
  await steps.beforeMerges();
  const loads = steps.merges.map((staged): Load => ({
    request: staged.request,
    staging: staged.sql,
    live: context.ownRows(staged.request.table),
  }));
  const triggers = loads.length > 0 ? await steps.triggers(loads.map((load) => load.request.table)) : [];
  const checkLoads = await guardLoads(sql, loads, triggers, request);
  await steps.merge();
  await steps.afterMerges();
  await ledger.write(steps.ledger ?? request.ledger, createsLedger);
  const triggerNotes = await checkLoads();
  await steps.last?.(loads);
  return [...steps.notes, ...triggerNotes];
}

/** For a server whose DDL is transactional. `start` begins the transaction and plans, and is called for each try. */
export async function swapInTransaction<Table extends StagedTable>(
  context: SwapContext<Table>,
  start: () => Eventually<SwapSteps<Table>>,
): Promise<Note[]> {
  const notes = await context.patiently(async () => {
    const steps = await start();
    return changeRows(context, steps, !steps.plan.hasLedger);
  });
  await context.decide();
  await context.sql.commit();
  return notes;
}

export type Rename = [from: string, to: string];

interface Renaming {
  renames: Rename[];
  ledger: Ledger;
  /** Gives a name of staging's that is not in use. */
  spareName(): string;
  renameSql(renames: Rename[]): string[];
}

/** For a server that renames many tables in one atomic statement, when nothing is merged. The ledger is one of them. */
export async function swapByRename<Table extends StagedTable>(
  context: SwapContext<Table>,
  plan: SwapPlan<Table>,
  renaming: Renaming,
): Promise<void> {
  const ledger = renaming.spareName();
  await context.ledger.write(renaming.ledger, true, ledger);
  const retired: Rename[] = plan.hasLedger ? [[LEDGER_TABLE, renaming.spareName()]] : [];
  const statements = renaming.renameSql([...renaming.renames, ...retired, [ledger, LEDGER_TABLE]]);
  await context.patiently(async () => {
    await context.decide();
    await context.sql.run(statements);
  });
}

export interface JournalledSteps<Table extends StagedTable> extends SwapSteps<Table> {
  /** DDL that comes before the transaction, and that readers can live with. */
  readonly preparations: Preparation[];
  /** Whether `finishing` may turn out to have steps. */
  readonly mayFinishLater: boolean;
  /** DDL that comes after the transaction. It is asked for after `last`. */
  finishing(): Step[];
  /** Commits by a statement that also does the finishing, in place of a COMMIT and the playing of the journal. */
  commit?(): Promise<void>;
}

export async function runPreparation(sql: SqlRunner, { sql: statements, failure }: Preparation): Promise<void> {
  const cause = await refusalOf(Promise.resolve(sql.run(statements)));
  if (!cause) return;
  if (failure === undefined) throw cause as Error;
  throw new DataPortalError('constraint', advised`${failure} ${toFailure(cause)}`, { cause });
}

/**
 * For a server that cannot put all its DDL in the transaction with the rows. That transaction decides the swap. Until
 * it commits, the journal has the steps that undo the preparations, and from then on those that finish the swap.
 */
export async function swapUnderJournal<Table extends StagedTable>(
  context: SwapContext<Table>,
  journal: Journal,
  steps: JournalledSteps<Table>,
): Promise<Note[]> {
  const { sql, ledger } = context;
  const preparations = [...steps.preparations, ...(steps.plan.hasLedger ? [] : [ledger.creation()])];
  const isJournalled = preparations.length > 0 || steps.mayFinishLater;
  if (isJournalled) await journal.create();
  if (preparations.length > 0) {
    await journal.record(preparations.toReversed().flatMap(({ undo }) => undo));
    for (const preparation of preparations) await context.patiently(() => runPreparation(sql, preparation));
    await sql.commit();
  }
  const notes = await context.patiently(async () => {
    const said = await changeRows(context, steps, false);
    if (isJournalled) await journal.record(steps.finishing());
    return said;
  });
  await context.decide();
  await (steps.commit?.() ?? sql.commit());
  if (!isJournalled || steps.commit) return notes;
  return [...notes, ...(await journal.play().catch((cause: unknown) => Promise.reject(unfinishedError(cause))))];
}
