import { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import pLimit from 'p-limit';
import { DataPortalError, isKind, toFailure } from '../../../src-shared/errors.ts';
import { advised } from '../../../src-shared/remedies.ts';
import type { Note, ProgressEvent } from '../../../src-shared/report.ts';
import { tableKey, tableLabel } from '../../../src-shared/schema.ts';
import { counted } from '../../../src-shared/wording.ts';
import type { Spool } from '../compare/spool.ts';
import { Downgrade, type StageRequest, type Staged } from '../destination.ts';
import { type RowFilter, newRowFilter } from '../incremental/new-rows.ts';
import { findOutdated } from '../incremental/outdated.ts';
import { refuseLostAdditions } from '../lost-additions.ts';
import { weighed } from '../notes.ts';
import { demotePrimaryKey } from '../parts.ts';
import { frozenCopy } from '../plan/frozen.ts';
import { keyOf } from '../plan/key.ts';
import type { Planning } from '../plan/plan.ts';
import { type TablePlan, actionOf, keptRowsOf, loadedColumns, noteOn, readRequestOf } from '../plan/types.ts';
import { Shaper, retypingAdvice } from '../rows/shaper.ts';
import type { Batch, ReadRequest, Slice } from '../source.ts';
import { stageableChanges } from '../sync/change-set.ts';
import type { TableChanges } from '../sync/find-changes.ts';
import { verifyStaged } from '../verify/staged.ts';
import { isSmall, readAhead } from './ahead.ts';
import { Headroom } from './headroom.ts';
import { type Slots, sliceCount, stageLargeTable } from './large-table.ts';
import { TableMeter } from './progress.ts';
import { References } from './references.ts';
import { SlicedRead } from './sliced-read.ts';
import { namingTable } from './table-errors.ts';
import { watchCursor } from './watermark.ts';
import {
  type Verdicts,
  blameParts,
  partsLeftOut,
  proveParts,
  refusedParts,
  withoutTranslations,
} from '../translation/prove-parts.ts';
import { type RefusedPart, refusalNote } from '../translation/types.ts';

export interface Loading extends Planning {
  signal: AbortSignal;
  emit: (event: ProgressEvent) => void;
  spool: Spool;
}

export interface Loaded {
  /** The table's plan, after any downgrade. */
  plan: TablePlan;
  rows: number;
  bytes: number;
  watermark?: string;
  /** Absent for a table that is kept. */
  staged?: Staged;
  notes: Note[];
  /** The translations that the load took out of the plan, or that the destination left out. */
  refused: RefusedPart[];
}

function stageRequest(plan: TablePlan): StageRequest {
  const [columns = [], key] = [loadedColumns(plan), keyOf(plan)].map((some) => some?.map(({ to }) => to.name));
  return {
    table: plan.target,
    columns,
    key,
    merge: plan.merge,
    additions: plan.additions,
    formerStorage: plan.formerStorage,
    isNew: !plan.existing,
  };
}

/** One table's way into staging. */
class TableLoad {
  readonly meter: TableMeter;
  private readonly notes: Note[] = [];
  private readonly refused: RefusedPart[] = [];
  /** Those of the last try at staging. */
  private valueNotes: Note[] = [];
  private watermark?: string;
  private staged?: Staged;
  private onlyNewRows?: RowFilter;
  /** The rows that were handed to the destination. */
  private sent = 0;
  private ahead?: Promise<Batch[] | undefined>;

  constructor(
    public plan: TablePlan,
    private readonly loading: Loading,
    private readonly references: References,
    private readonly slots: Slots,
    /** Takes the place of the source's rows. */
    private readonly changes?: TableChanges,
  ) {
    this.meter = new TableMeter(plan, loading.emit);
  }

  result(): Loaded {
    const { rows, bytes } = this.changes ?? this.meter.progress;
    const lost = partsLeftOut(this.plan, this.notes);
    const notes = [...this.valueNotes, ...this.notes, ...this.refused.map(refusalNote)];
    return {
      plan: lost.size > 0 ? withoutTranslations(this.plan, lost) : this.plan,
      refused: [...this.refused, ...refusedParts(this.plan, lost)],
      rows,
      bytes,
      watermark: this.watermark,
      staged: this.staged,
      notes: notes.map((note) => ({ table: this.plan.chosen.label, ...weighed(note, this.plan.target) })),
    };
  }

  keep(rows: number): void {
    this.meter.progress.rows = rows;
    this.meter.enter('done');
    const state = rows > 0 ? `is unchanged at both ends, and keeps its ${counted(rows, 'row')}` : 'needs no changes';
    const message = `Table "${tableLabel(this.plan.target)}" ${state}.`;
    this.loading.emit({ type: 'status', message });
  }

  readAhead(): void {
    if (!this.changes && isSmall(this.plan.source)) this.ahead = readAhead(this.loading.snapshot.read(this.request()));
  }

  async fill(): Promise<Staged> {
    const { label } = this.plan.chosen;
    const outdated = await findOutdated(this.plan, this.loading);
    this.onlyNewRows = outdated?.filter ?? (await newRowFilter(this.plan, this.loading));
    if (outdated) {
      const { count } = outdated;
      const message = `Skipped ${counted(count, 'row')} of "${label}" whose key is there with a later date.`;
      this.notes.push({ ...noteOn(this.plan, 'not-carried', message), count });
    }
    const staged = (this.staged = await this.stageAndProve());
    const { rows } = this.meter.progress;
    if (staged.rows !== this.sent) {
      const message = `${counted(this.sent, 'row')} of "${label}" were read, but the destination took ${staged.rows}.`;
      throw new DataPortalError('mismatch', message, { tables: [label] });
    }
    const what = this.changes ? 'to change in table' : this.plan.merge ? 'read for table' : 'added to the new table';
    this.loading.emit({
      type: 'status',
      message: `${counted(this.changes?.count ?? rows, 'row')} ${what} "${tableLabel(this.plan.target)}".`,
    });
    if (this.loading.transfer.verify) await this.verify(staged);
    return staged;
  }

  async buildKeys(staged: Staged): Promise<void> {
    this.meter.enter('indexing');
    this.notes.push(...(await staged.buildKeys()));
  }

  async link(): Promise<void> {
    if (this.plan.target.foreignKeys.length > 0)
      this.notes.push(...(await this.loading.destination.link(this.plan.target, this.references.met(this.plan))));
    refuseLostAdditions(stageRequest(this.plan), this.notes);
    this.meter.enter('done');
  }

  private request(): ReadRequest {
    return readRequestOf(this.plan, this.shaper('load').asBytes('from'));
  }

  /** The rows to load, of those that were read. */
  private shaped(shaper: Shaper, batches: AsyncIterable<Batch>): AsyncGenerator<Batch> {
    const rows = shaper.shape(batches);
    return this.onlyNewRows?.(rows) ?? rows;
  }

  private async *send(batches: AsyncIterable<Batch>): AsyncGenerator<Batch> {
    this.sent = 0;
    for await (const batch of batches) {
      this.sent += batch.rows;
      yield batch;
    }
  }

  private async *read(
    batches: AsyncIterable<Batch> | Batch[] = this.loading.snapshot.read(this.request()),
    see?: (batch: Batch) => void,
  ): AsyncGenerator<Batch> {
    for await (const batch of batches) {
      this.loading.signal.throwIfAborted();
      see?.(batch);
      if (batch.data.length > 0) yield batch;
    }
  }

  /** Two ends of one vendor can skip the canonical spelling, where nothing has to look at the values. */
  private readNative(shaper: Shaper, request: ReadRequest): AsyncIterable<Batch> | undefined {
    const { source, snapshot, destination } = this.loading;
    const isUntouched = shaper.isIdle && loadedColumns(this.plan).every(({ from, to }) => from.native === to.native);
    return isUntouched && destination.takesNative && source.dialect === destination.dialect
      ? snapshot.readNative?.(request)
      : undefined;
  }

  private shaper(purpose: 'load' | 'diagnose'): Shaper {
    return new Shaper(this.plan, this.loading.destination.capabilities.values, purpose);
  }

  private async stage(): Promise<Staged> {
    this.loading.signal.throwIfAborted();
    this.meter.enter('loading');
    if (this.changes) return this.stageChanges(this.changes);
    const [shaper, cursor] = [this.shaper('load'), watchCursor(this.plan)];
    const seeKeys = this.references.watch(this.plan);
    const early = await this.ahead;
    this.ahead = undefined;
    const native = early || this.plan.cursor || seeKeys ? undefined : this.readNative(shaper, this.request());
    const count = early ? undefined : sliceCount(this.plan, this.loading);
    const readSlice = (slice: Slice): AsyncIterable<Batch> => {
      const part = { ...this.request(), slice };
      return (native && this.readNative(shaper, part)) || this.loading.snapshot.read(part);
    };
    const sliced = count === undefined ? undefined : new SlicedRead(readSlice, count);
    const read = this.read(early ?? sliced?.batches() ?? native, (batch) => {
      this.meter.count(batch);
      cursor.see(batch);
      seeKeys?.(batch);
    });
    const batches = this.send(native ? read : this.shaped(shaper, read));
    try {
      const { destination, transfer } = this.loading;
      const [request, isEager] = [
        { ...this.typedRequest(), isNative: Boolean(native) },
        transfer.streams !== undefined,
      ];
      const staged = await (sliced
        ? stageLargeTable({ ...this.slots, destination, request, read: sliced, batches, isEager })
        : destination.stage(request, batches));
      this.valueNotes = shaper.notes();
      this.watermark = cursor.watermark();
      return staged;
    } finally {
      // A read that the destination left unfinished must free its stream.
      await batches.return(undefined);
    }
  }

  private typedRequest(): StageRequest {
    const isForeign = this.loading.source.dialect !== this.loading.destination.dialect;
    const sourceTypes = isForeign ? loadedColumns(this.plan).map(({ from }) => from.type) : undefined;
    return { ...stageRequest(this.plan), asBytes: this.shaper('load').asBytes('to'), sourceTypes };
  }

  private stageable(changes: TableChanges): ReturnType<typeof stageableChanges> {
    const { hasDeletes, expected } = changes;
    return stageableChanges(
      this.typedRequest(),
      changes,
      { hasDeletes, expected },
      this.loading.destination.capabilities,
    );
  }

  private async stageChanges(changes: TableChanges): Promise<Staged> {
    const { request, batches } = this.stageable(changes);
    const staged = await this.loading.destination.stage(request, this.send(batches));
    this.notes.push(...changes.notes);
    Object.assign(this.meter.progress, { rows: changes.rows, bytes: changes.bytes });
    return staged;
  }

  private async stageAndProve(): Promise<Staged> {
    const started = performance.now();
    const staged = await this.stage().catch((error: unknown) => this.recover(error));
    if (!this.plan.translations?.length) return staged;
    this.meter.enter('verifying');
    const verdicts = await proveParts(this.plan, this.loading, (performance.now() - started) / 1000);
    return verdicts.size > 0 ? this.stageWithout(verdicts) : staged;
  }

  private stageWithout(verdicts: Verdicts): Promise<Staged> {
    this.refused.push(...refusedParts(this.plan, verdicts));
    this.plan = withoutTranslations(this.plan, verdicts);
    return this.stage().catch((again: unknown) => this.recover(again));
  }

  private async recover(error: unknown): Promise<Staged> {
    const isDuplicate = isKind(error, 'constraint') && this.plan.target.primaryKey !== undefined;
    const stageEmpty = (plan: TablePlan): Promise<Staged> =>
      this.loading.destination.stage(stageRequest(plan), Readable.from([]));
    const blamed = isDuplicate ? undefined : await blameParts(this.plan, error, stageEmpty);
    if (blamed?.size) return this.stageWithout(blamed);
    if (error instanceof Downgrade) {
      return this.downgrade(error.notes, ({ target }) => {
        for (const column of target.columns) if (error.plainColumns.includes(column.name)) delete column.generatedSql;
      });
    }
    const hasAddedKey = this.plan.additions?.some(({ kind }) => kind === 'primary-key');
    if (isKind(error, 'constraint') && !hasAddedKey && this.plan.target.primaryKey) {
      const message = `The primary key of "${this.plan.chosen.label}" arrives as a plain index: its values are not unique in the destination's types.`;
      const notes = [noteOn(this.plan, 'not-carried', message)];
      return this.downgrade(notes, ({ target, parts }) => demotePrimaryKey(target, false, parts));
    }
    // A destination seldom says which value it refused. A second read that checks each one does.
    if (isKind(error, 'value') && !error.tables) {
      await finished(Readable.from(this.shaper('diagnose').shape(this.read()), { highWaterMark: 1 }).resume());
      const message = advised`${error} ${retypingAdvice(this.plan)}, or filter such rows out.`;
      throw new DataPortalError('value', message, { cause: error });
    }
    throw error;
  }

  /** Stages the table again, by a lesser plan. */
  private downgrade(notes: Note[], edit: (plan: TablePlan) => void): Promise<Staged> {
    this.plan = frozenCopy(this.plan, edit);
    this.notes.push(...notes);
    return this.stage().catch((again: unknown) => this.recover(again));
  }

  private verify(staged: Staged): Promise<void> {
    this.meter.enter('verifying');
    const { plan, changes, loading } = this;
    const { request, batches } = changes
      ? this.stageable(changes)
      : { request: stageRequest(plan), batches: this.shaped(this.shaper('load'), this.read()) };
    return verifyStaged(plan, request, { source: batches, destination: staged.read(request.columns) }, loading);
  }
}

/** Stages every table with its keys, several at a time and the largest first. The results are in the plans' order. */
export async function loadTables(
  plans: TablePlan[],
  loading: Loading,
  changes: Map<TablePlan, TableChanges> = new Map(),
): Promise<Loaded[]> {
  const { snapshot, destination, emit, signal } = loading;
  const references = new References(destination.seeksOrphans ? plans.filter((plan) => actionOf(plan) !== 'keep') : []);
  const loaders = Math.min(destination.streams, loading.transfer.streams ?? Infinity);
  const [reading, headroom, writing] = [pLimit(snapshot.streams), new Headroom(), pLimit(loaders)];
  const all = plans.map((plan) => new TableLoad(plan, loading, references, { reading, writing }, changes.get(plan)));
  emit({ type: 'tables', tables: all.map(({ meter }) => ({ ...meter.progress })) });
  await destination.prepare(plans.map(stageRequest));
  const loads = all.filter(({ plan }) => actionOf(plan) !== 'keep');
  for (const load of all) if (actionOf(load.plan) === 'keep') load.keep(keptRowsOf(load.plan) ?? 0);

  const fill = (load: TableLoad): Promise<Staged> =>
    reading(() => {
      if (snapshot.streams > loaders && writing.activeCount + writing.pendingCount > 0) load.readAhead();
      return headroom.admit(load.plan.source, () => writing(() => load.fill()));
    });
  const size = ({ plan: { source } }: TableLoad): number => (source.estimatedRows ?? 0) * source.columns.length;
  const attempt = async (load: TableLoad, work: () => Promise<void>): Promise<void> => {
    try {
      await work();
    } catch (cause) {
      const error = namingTable(cause, load.plan.chosen.label);
      if (!signal.aborted) load.meter.enter('failed', toFailure(error).message);
      for (const limit of [reading, headroom, writing]) limit.clearQueue();
      throw error;
    }
  };

  const keyed = new Map(
    loads
      .toSorted((a, b) => size(b) - size(a))
      .map((load) => [tableKey(load.plan.target), attempt(load, async () => load.buildKeys(await fill(load)))]),
  );
  await Promise.all(
    loads.map(async (load) => {
      const { target } = load.plan;
      await Promise.all(
        [target, ...target.foreignKeys.map(({ parent }) => parent)].flatMap(
          (table) => keyed.get(tableKey(table)) ?? [],
        ),
      );
      await attempt(load, () => load.link());
    }),
  );
  return all.map((load) => load.result());
}
