import type { Knex } from 'knex';
import { DataPortalError } from '../../../src-shared/errors.ts';
import type { TableProgress } from '../../../src-shared/report.ts';
import {
  isActive,
  type LogLine,
  type RecordedResult,
  type Run,
  type RunStatus,
  type RunSummary,
} from '../../../src-shared/runs.ts';
import type { RunInput, Transfer } from '../../../src-shared/transfer.ts';
import { insertAll, write } from '../../platform/store/database.ts';
import type { Vault } from '../../platform/store/vault.ts';
import { openTransfer, type SealedTransfer, sealTransfer } from '../definitions/index.ts';
import type { ShareStore } from '../shares/index.ts';
import { countForDefinition, lastRunIds, toSummary } from './definition-runs.ts';

/** What Run Again starts: a definition as it is by then, or else the transfer. */
export interface Repeat extends Pick<RunInput, 'definition' | 'values'> {
  transfer?: Transfer;
  /** The definition whose stored secrets serve where `transfer` leaves them out. */
  loadedFrom?: string;
  /** The source tables of a run that loaded only some of a share's. */
  shareTables?: string[];
}

/** All that it takes to carry out a run. */
export interface Order extends RunInput {
  transfer: Transfer;
  /** Doing it twice leaves what doing it once would. */
  idempotent: boolean;
}

export interface NewRun {
  summary: Omit<RunSummary, 'id'>;
  /** Runs with the same one take turns. It is the destination's address, unless the run follows a log. */
  destination: string;
  /** The process that has the run. Or its order, for the shared queue, which is kept until the run ends. */
  handler: string | Order;
  /** For a process's run: its order, if another may start it should that process die first. */
  standby?: Order;
  repeat?: Repeat;
  /** No two runs have the same. */
  occasion?: string;
}

export interface HistoryPage {
  runs: RunSummary[];
  /** Pass it as `cursor` for the next, older page. Absent on the last. */
  nextCursor?: number;
}

/** Where a run stands in the queue. */
export interface Claim {
  id: number;
  status: RunStatus;
  definition: string | null;
  destination: string;
  /** Null while it waits for whichever node takes it. */
  process: string | null;
  /** Its job in the shared queue, once it has been offered. */
  job: string | null;
  cancelRequested: boolean;
  /** Grows with each change. */
  version: number;
}

/** Hands the runs of a shared store to its nodes. */
export interface SharedQueue {
  /** Lets any node take these waiting runs. Offering one twice does no harm. */
  offer(ids: number[]): Promise<void>;
  /** Makes some offered runs this process's alone, oldest first, and gives their ids. */
  take(process: string, most: number): Promise<number[]>;
  /** Puts a process's run back. False where it must not, or may no longer, start over. */
  giveBack(id: number, process: string, why: 'stopped' | 'died'): Promise<boolean>;
  remove(transaction: Knex, job: string): Promise<void>;
}

interface Row extends Omit<Claim, 'cancelRequested'> {
  cancel_requested: boolean | number;
  summary: string;
  request: string | null;
  repeat: string | null;
  tables: string;
  result: string | null;
}

const ACTIVE: RunStatus[] = ['queued', 'running'];
/** The most that PostgreSQL's integer takes. */
const MAX_ID = 2 ** 31 - 1;
const PRUNED_AT_ONCE = 500;

export interface RunStore extends ShareStore {
  history: History;
}

/** Every run, with its log and result. */
export class History {
  constructor(
    private readonly db: Knex,
    private readonly vault: Vault,
    /** Present where the store is shared between machines. */
    readonly queue?: SharedQueue,
  ) {}

  /** Records a new run as its definition's last unless it is `edited`, and returns its id. Throws `locked` if its occasion has had a run. */
  async add({ summary, destination, handler, standby, repeat, occasion }: NewRun): Promise<number> {
    const { definition, edited, status, trigger } = summary;
    const row = {
      ...{ definition, status, destination, occasion },
      ...(typeof handler === 'string' ? { process: handler } : { request: await this.#seal(handler) }),
      ...(standby && { request: await this.#seal(standby) }),
      summary: JSON.stringify(summary),
      repeat: repeat && (await this.#seal(repeat)),
      tables: '[]',
      unreported: trigger.kind === 'schedule',
    };
    return write(this.db, async (db) => {
      if (occasion !== undefined && (await this.runOfOccasion(occasion, db)) !== undefined)
        throw new DataPortalError('locked', 'Another process has started this run already.');
      const [{ id }] = (await db('runs').insert(row).returning('id')) as [{ id: number }];
      if (definition !== undefined && !edited) await countForDefinition(db, definition, id);
      return id;
    });
  }

  /**
   * Stores a live update, whose `log` holds the new lines, and says whether the run was still that process's to change.
   * An ended run never changes, but for one that succeeded in a process that the others took for dead.
   */
  update({ id, tables, log, result, ...summary }: Run, process: string | null): Promise<boolean> {
    const { status, endedAt } = summary;
    return write(this.db, async (db) => {
      const run = db<Row>('runs')
        .where({ id, process })
        .whereIn('status', status === 'succeeded' ? [...ACTIVE, 'interrupted'] : ACTIVE);
      const stored = await run.clone().first('job', 'status');
      if (!stored) return false;
      const ending = endedAt === undefined ? {} : { ended_at: endedAt, request: null, job: null };
      const texts = { summary: JSON.stringify(summary), tables: JSON.stringify(tables) };
      await run
        .update({ status, ...texts, result: result ? JSON.stringify(result) : null, ...ending })
        .increment('version');
      if (!isActive(status) && stored.job !== null) await this.queue?.remove(db, stored.job);
      if (stored.status === 'interrupted' && log[0])
        await db('run_log').where({ run: id }).where('index', '>=', log[0].index).delete();
      await insertAll(
        db,
        'run_log',
        log.map((line) => ({ run: id, ...line })),
      );
      return true;
    });
  }

  /** The run, with its log from line `firstLine` on. */
  async get(id: number, firstLine: number = 0): Promise<Run> {
    const row = await this.#require(id);
    const log = await this.db('run_log')
      .where({ run: id })
      .where('index', '>=', firstLine)
      .orderBy('index')
      .select<LogLine[]>('index', 'at', 'message');
    const result = row.result === null ? undefined : (JSON.parse(row.result) as RecordedResult);
    return { ...toSummary(row), tables: JSON.parse(row.tables) as TableProgress[], log, result };
  }

  /** Newest first. */
  async list({
    definition,
    cursor,
    limit,
  }: {
    definition?: string;
    cursor?: number;
    limit: number;
  }): Promise<HistoryPage> {
    const query = this.db<Row>('runs')
      .select('id', 'status', 'summary')
      .orderBy('id', 'desc')
      .limit(limit + 1);
    if (definition !== undefined) query.where({ definition });
    if (cursor !== undefined) query.where('id', '<', Math.min(cursor, MAX_ID));
    const rows = await query;
    const runs = rows.slice(0, limit).map(toSummary);
    return { runs, nextCursor: rows.length > limit ? runs.at(-1)?.id : undefined };
  }

  /** The runs that have not ended, and all that are newer than `orAfter`. Oldest first. */
  async claims(orAfter: number = MAX_ID): Promise<Claim[]> {
    const columns = ['id', 'status', 'definition', 'destination', 'process', 'job', 'cancel_requested', 'version'];
    const select = (): Knex.QueryBuilder => this.db('runs').select(columns);
    const rows = (await select()
      .whereIn('status', ACTIVE)
      .union(select().where('id', '>', orAfter))) as Row[];
    return rows
      .map(({ cancel_requested, ...claim }) => ({ ...claim, cancelRequested: Boolean(cancel_requested) }))
      .sort((a, b) => a.id - b.id);
  }

  /** The id of the run that the occasion has had. */
  async runOfOccasion(occasion: string, db: Knex = this.db): Promise<number | undefined> {
    return (await db('runs').where({ occasion }).first<{ id: number } | undefined>('id'))?.id;
  }

  /** Whether the run is in the shared queue, and no node has it yet. */
  async isUntaken(id: number): Promise<boolean> {
    const { status, process, cancel_requested } = await this.#require(id);
    return status === 'queued' && process === null && !cancel_requested;
  }

  /** Hands a run that has not begun from one process, or from none, to another. False if it may not change hands. */
  async handOver(id: number, from: string | null, to: string | null): Promise<boolean> {
    const run = this.db('runs').where({ id, process: from, status: 'queued', job: null, cancel_requested: false });
    return (await run.whereNotNull('request').update({ process: to }).increment('version')) > 0;
  }

  /** Asks whichever process has the run to cancel it. */
  async requestCancel(id: number): Promise<void> {
    await this.#require(id);
    await this.db('runs').where({ id }).whereIn('status', ACTIVE).update({ cancel_requested: true });
  }

  /** With secrets. */
  async repeatOf(id: number): Promise<Repeat> {
    const { repeat } = await this.#require(id);
    if (repeat !== null) return this.#open(repeat);
    throw new DataPortalError('usage', `Run ${id} cannot be repeated: the passwords that came with it were not kept.`);
  }

  /** The order of a run that this process has taken on, with secrets. */
  async orderOf(id: number): Promise<Order> {
    const { request } = await this.#require(id);
    if (request !== null) return this.#open(request);
    throw new DataPortalError('failed', `Run ${id} has ended already.`);
  }

  /** The scheduled runs that have ended since the last call. Each is given to one process, once. */
  async takeUnreported(): Promise<RunSummary[]> {
    const ended = (): Knex.QueryBuilder => this.db('runs').where({ unreported: true }).whereNotNull('ended_at');
    if (!(await ended().first('id'))) return [];
    const rows = await ended().update({ unreported: false }).returning<Row[]>(['id', 'status', 'summary']);
    return rows.map(toSummary);
  }

  /** Deletes some of the ended runs that are past either limit, and says how many. A definition's last run and last success stay. */
  async prune({ days, runs }: { days: number; runs: number }): Promise<number> {
    const db = this.db;
    const [newestPast = 0] = await db('runs').orderBy('id', 'desc').offset(runs).limit(1).pluck<number[]>('id');
    const oldest = new Date(Date.now() - days * 86_400_000).toISOString();
    const ids = await db('runs')
      .whereNotNull('ended_at')
      .where((past) => void past.where('ended_at', '<', oldest).orWhere('id', '<=', newestPast))
      .whereNotIn('id', db('definitions').select('last_run').whereNotNull('last_run'))
      .whereNotIn('id', lastRunIds(db, ['succeeded']))
      .limit(PRUNED_AT_ONCE)
      .pluck<number[]>('id');
    if (ids.length > 0) await db('runs').whereIn('id', ids).delete();
    return ids.length;
  }

  async #seal({ transfer, ...rest }: Repeat): Promise<string> {
    return JSON.stringify({ ...rest, transfer: transfer && (await sealTransfer(this.vault, transfer)) });
  }

  async #open<T extends Repeat>(text: string): Promise<T> {
    const { transfer, ...rest } = JSON.parse(text) as { transfer?: SealedTransfer };
    return { ...rest, transfer: transfer && (await openTransfer(this.vault, transfer)) } as T;
  }

  async #require(id: number): Promise<Row> {
    const row = Math.abs(id) <= MAX_ID && (await this.db<Row>('runs').where({ id }).first());
    if (!row) throw new DataPortalError('not-found', `There is no run ${id}.`);
    return row;
  }
}
