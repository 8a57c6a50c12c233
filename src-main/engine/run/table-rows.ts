import { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { isKind, toFailure } from '../../../src-shared/errors.ts';
import type { Note } from '../../../src-shared/report.ts';
import { tableRef } from '../../../src-shared/schema.ts';
import { counted } from '../../../src-shared/wording.ts';
import type { StageRequest, Staged } from '../destination.ts';
import type { RowFilter } from '../incremental/new-rows.ts';
import { isLent } from '../lending.ts';
import { keyOf } from '../plan/key.ts';
import type { TableMeter } from '../plan/meter.ts';
import { Shaper } from '../plan/shaper.ts';
import { type TablePlan, loadedColumns, readRequestOf, targetNames } from '../plan/types.ts';
import { catchUp } from '../resume/catch-up.ts';
import { planDigestOf } from '../resume/resumption.ts';
import { SlicedRead } from '../rows/sliced-read.ts';
import type { Batch, ReadRequest, Slice } from '../source.ts';
import { stageableChanges } from '../sync/change-set.ts';
import type { TableChanges } from '../sync/find-changes.ts';
import { verifyStaged } from '../verify/staged.ts';
import { isSmall, readAhead } from './ahead.ts';
import { type Slots, sliceCount, stageInChunks, strideOf } from './large-table.ts';
import type { Loading } from './loading.ts';
import { watchCursor } from './record.ts';
import type { References } from './references.ts';

export function stageRequest(plan: TablePlan): StageRequest {
  const { target: table, merge, additions, formerStorage, existing } = plan;
  const [columns, key] = [targetNames(loadedColumns(plan)), keyOf(plan)];
  return { table, columns, key: key && targetNames(key), merge, additions, formerStorage, isNew: !existing };
}

/** One table's rows, from the source into staging. */
export class TableRows {
  /** These four are of the last try at staging. `sent` counts the rows that were handed to the destination. */
  sent = 0;
  valueNotes: Note[] = [];
  watermark?: string;
  resumedRows?: number;
  onlyNewRows?: RowFilter;
  private ahead?: Promise<Batch[] | undefined>;

  constructor(
    /** Its plan may be downgraded between two tries. */
    private readonly table: { readonly plan: TablePlan; readonly meter: TableMeter },
    private readonly loading: Loading,
    private readonly references: References,
    private readonly slots: Slots,
    /** Takes the place of the source's rows. */
    private readonly changes?: TableChanges,
  ) {}

  private get plan(): TablePlan {
    return this.table.plan;
  }

  readAhead(): void {
    if (this.changes || !isSmall(this.plan.source)) return;
    this.ahead = readAhead(this.loading.snapshot.read(this.request()));
    // A failure counts when the table's turn comes.
    this.ahead.catch(() => undefined);
  }

  /** Reads the rows again and checks each value, so that it fails with the first that the destination cannot hold. */
  diagnose(): Promise<void> {
    return finished(Readable.from(this.shaper('diagnose').shape(this.read()), { highWaterMark: 1 }).resume());
  }

  verify(staged: Staged): Promise<void> {
    this.table.meter.enter('verifying');
    const { plan, changes, loading } = this;
    const { request, batches } = changes
      ? this.stageable(changes)
      : { request: stageRequest(plan), batches: this.shaped(this.shaper('load'), this.read()) };
    return verifyStaged(plan, request, { source: batches, destination: staged.read(request.columns) }, loading);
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
      this.loading.checkpoints?.count(batch.data.length);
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
    const { snapshot, destination, sameVendor } = this.loading;
    const isUntouched = shaper.isIdle && loadedColumns(this.plan).every(({ from, to }) => from.native === to.native);
    return isUntouched && destination.takesNative && sameVendor ? snapshot.readNative?.(request) : undefined;
  }

  private shaper(purpose: 'load' | 'diagnose'): Shaper {
    return new Shaper(this.plan, this.loading.destination.capabilities.values, purpose);
  }

  /** Reads the table and stages it by its present plan. */
  async stage(): Promise<Staged> {
    this.loading.signal.throwIfAborted();
    this.table.meter.enter('loading');
    if (this.changes) return this.stageChanges(this.changes);
    if (isLent(this.loading.snapshot, this.plan.source)) return this.stageLent();
    this.resumedRows = undefined;
    const early = await this.ahead;
    this.ahead = undefined;
    return (await this.resume()) ?? this.stageAll(early);
  }

  private async stageAll(early: Batch[] | undefined): Promise<Staged> {
    const [shaper, cursor] = [this.shaper('load'), watchCursor(this.plan)];
    const seeKeys = this.references.watch(this.plan);
    const native = early || this.plan.cursor || seeKeys ? undefined : this.readNative(shaper, this.request());
    const count = early ? undefined : sliceCount(this.plan, this.loading, this.slots);
    const readSlice = (slice: Slice): AsyncIterable<Batch> => {
      const part = { ...this.request(), slice };
      return (native && this.readNative(shaper, part)) || this.loading.snapshot.read(part);
    };
    const sliced =
      count === undefined ? undefined : new SlicedRead(readSlice, count, () => strideOf(this.plan, count, this.slots));
    const read = this.read(early ?? sliced?.batches() ?? native, (batch) => {
      this.table.meter.count(batch);
      cursor.see(batch);
      seeKeys?.(batch);
    });
    const request = { ...this.keptRequest(), isNative: Boolean(native) };
    const staged = await this.load(request, native ? read : this.shaped(shaper, read), sliced);
    this.valueNotes = shaper.notes();
    this.watermark = cursor.watermark();
    return staged;
  }

  /** Takes up the rows that an earlier attempt kept. Undefined if there are none, or if they are of no use. */
  private async resume(): Promise<Staged | undefined> {
    const { plan, loading, table } = this;
    const [request, { checkpoints }] = [this.keptRequest(), loading];
    if (!checkpoints || !request.planDigest) return undefined;
    const say = (message: string): void => loading.emit({ type: 'status', message });
    const { staging } = checkpoints;
    let restored: Staged | undefined;
    try {
      restored = await staging.restore(request);
      if (!restored) return undefined;
      say(`Resuming "${plan.chosen.label}": comparing the ${counted(restored.rows, 'row')} of an earlier attempt.`);
      checkpoints.keepFromNow();
      this.references.forgo(plan);
      table.meter.enter('comparing');
      const [shaper, see] = [this.shaper('load'), (batch: Batch): void => table.meter.count(batch)];
      const earlier = { plan, request, staging, staged: restored, shaper, see };
      const { staged, changed, rest } = await catchUp(earlier, loading);

      const [kept, { bytes }] = [staged.rows, table.meter.progress];
      table.meter.enter('loading');
      Object.assign(table.meter.progress, { rows: kept + changed.rows, bytes });
      const unread = shaper.shape(this.read(rest?.batches() ?? [], see));
      async function* missing(): AsyncGenerator<Batch> {
        yield* changed;
        yield* unread;
      }
      await this.load(request, missing(), rest, staged);
      const cursor = watchCursor(plan);
      if (plan.cursor) for await (const batch of staged.read(request.columns)) cursor.see(batch);
      this.watermark = cursor.watermark();
      [this.sent, this.resumedRows, this.valueNotes] = [this.sent + kept, kept, shaper.notes()];
      return staged;
    } catch (error) {
      // A value that does not fit would stop a fresh load too, but only at its end.
      if (loading.signal.aborted || isKind(error, 'interrupted', 'unreachable') || (restored && isKind(error, 'value')))
        throw error;
      say(`The kept rows of "${plan.chosen.label}" are of no use, so it starts afresh. ${toFailure(error).message}`);
      table.meter.enter('loading');
      return undefined;
    }
  }

  /** `staged` has the table's first rows, if it is given. */
  private async load(
    request: StageRequest,
    rows: AsyncIterable<Batch>,
    read?: SlicedRead,
    staged?: Staged,
  ): Promise<Staged> {
    const { destination, transfer } = this.loading;
    const checkpoints = request.planDigest ? this.loading.checkpoints : undefined;
    const [batches, isEager] = [this.send(rows), transfer.streams !== undefined];
    try {
      return await (read || checkpoints
        ? stageInChunks({ ...this.slots, destination, request, read, batches, isEager, checkpoints, staged })
        : destination.stage(request, batches));
    } finally {
      // A read that the destination left unfinished must free its stream.
      await batches.return(undefined);
    }
  }

  /** With the digest by which a later attempt finds the staged rows, if it could use them. */
  private keptRequest(): StageRequest {
    const request = this.typedRequest();
    const isKept = !this.onlyNewRows && this.loading.checkpoints?.staging.suits(request);
    return isKept ? { ...request, planDigest: planDigestOf(this.plan, this.loading) } : request;
  }

  private typedRequest(): StageRequest {
    const sourceTypes = this.loading.sameVendor ? undefined : loadedColumns(this.plan).map(({ from }) => from.type);
    return { ...stageRequest(this.plan), asBytes: this.shaper('load').asBytes('to'), sourceTypes };
  }

  private stageable(changes: TableChanges): ReturnType<typeof stageableChanges> {
    return stageableChanges(this.typedRequest(), changes, this.loading.destination.capabilities);
  }

  private async stageLent(): Promise<Staged> {
    const request = { ...stageRequest(this.plan), lent: tableRef(this.plan.source) };
    const staged = await this.loading.destination.stage(request, Readable.from([]));
    this.sent = staged.rows;
    Object.assign(this.table.meter.progress, { rows: staged.rows, bytes: staged.bytes ?? 0 });
    return staged;
  }

  private async stageChanges(changes: TableChanges): Promise<Staged> {
    const { request, batches } = this.stageable(changes);
    const staged = await this.loading.destination.stage(request, this.send(batches));
    this.valueNotes = changes.notes;
    Object.assign(this.table.meter.progress, { rows: changes.rows, bytes: changes.bytes });
    return staged;
  }
}
