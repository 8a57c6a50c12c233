/** Gathers whole transactions from a log into batches. */
import type { Coverage, LogEvent, LogPosition, LogStream } from '../change-log.ts';
import { Spool } from '../compare/spool.ts';
import { NetChanges } from './net-changes.ts';

/** A batch ends with the transaction that takes it past this. */
const BATCH_BYTES = 12 << 20;
/** Beyond this, a batch moves its changes to a temporary file. */
const MEMORY_BYTES = 16 << 20;
/** From then on it holds only this much, so that the garbage is young, and is collected at once. */
const SPILLING_BYTES = 2 << 20;
/** Beyond this, not even a part of a table's spilled changes would fit into memory. */
const MOST_SPILLED_BYTES = 2 * 2 ** 30;
/** Comparing a table is quicker than looking up more rows than this. */
export const MOST_LOOKUPS = 50_000;

export const TOO_MANY = 'too many of its rows would have to be looked up';

/** The net changes of some whole transactions. Tables go by their places in the stream. */
export class LogBatch {
  readonly tables: NetChanges[];
  /** The tables that must be compared, each with the reason. */
  readonly gaps = new Map<number, string>();
  readonly spool = new Spool();
  /** Something was defined or altered in the database. */
  isRestructured = false;
  /** When its first transaction committed. */
  since?: number;
  private spilledBytes = 0;

  constructor(
    streamed: { coverage: Coverage }[],
    /** Where its last transaction ends. */
    public position: LogPosition,
  ) {
    const parents = new Set(streamed.flatMap(({ coverage }) => coverage.cascades ?? []).map(({ parent }) => parent));
    this.tables = streamed.map((_, at) => new NetChanges(parents.has(at)));
  }

  get bytes(): number {
    return this.tables.reduce((sum, { bytes }) => sum + bytes, 0);
  }

  get isEmpty(): boolean {
    return this.gaps.size === 0 && !this.isRestructured && this.tables.every(({ isEmpty }) => isEmpty);
  }

  get isFull(): boolean {
    return this.spilledBytes + this.bytes > BATCH_BYTES;
  }

  add(event: Exclude<LogEvent, { kind: 'position' }>): void {
    if (event.kind === 'structure') this.isRestructured = true;
    else if (event.kind === 'gap') this.addGap(event.table, event.reason);
    else if (this.gaps.size === 0 || !this.gaps.has(event.table)) this.tables[event.table]?.add(event);
  }

  addGap(table: number, reason: string): void {
    if (this.gaps.has(table)) return;
    this.gaps.set(table, reason);
    this.tables[table] = new NetChanges(false);
  }

  /** Frees the changes' memory, once they have been turned into change sets. */
  forget(): void {
    this.tables.fill(new NetChanges(false));
  }

  /** Keeps the batch within its memory. */
  async relieve(): Promise<void> {
    for (const [at, { deleted }] of this.tables.entries())
      if (deleted && deleted.size > MOST_LOOKUPS) this.addGap(at, TOO_MANY);
    const most = this.spilledBytes > 0 ? SPILLING_BYTES : MEMORY_BYTES;
    if (this.bytes <= most) return;
    for (const [at, changes] of this.tables.entries()) {
      if (changes.bytes < most / 2 / this.tables.length) continue;
      this.spilledBytes += changes.bytes;
      if (changes.mayBePartial) this.addGap(at, TOO_MANY);
      else if (this.spilledBytes > MOST_SPILLED_BYTES) this.addGap(at, 'a transaction changed very much of it');
      else await changes.spill(this.spool);
    }
  }
}

export interface Gathering {
  /** It stops at the first position that is not before this one. */
  until?: LogPosition;
  /** It stops when the batch is full. */
  isBounded?: boolean;
  /** Asked whenever all that has arrived is in the batch. True stops it. */
  isDue?: () => boolean;
}

const POLL_MS = 20;

export class Collector {
  private events: LogEvent[] = [];
  private next = 0;
  /** The place of the last position among the events. */
  private lastPosition = -1;

  constructor(readonly stream: LogStream) {}

  /** Adds transactions to a batch, which must end where the last one that was gathered did. */
  async gather(batch: LogBatch, { until, isBounded, isDue }: Gathering): Promise<LogBatch> {
    let [isBetween, hasNews] = [true, false];
    while (!until || batch.position.at < until.at || !isBetween) {
      const event = this.events[this.next++];
      if (!event) {
        await batch.relieve();
        this.events = await this.stream.next(POLL_MS);
        [this.next, this.lastPosition] = [0, this.events.findLastIndex(({ kind }) => kind === 'position')];
        if (this.events.length === 0 && isBetween && isDue?.()) break;
      } else if (event.kind === 'position') {
        if (event.position.at > batch.position.at) batch.position = event.position;
        if (hasNews) batch.since ??= Math.min(event.time ?? Infinity, Date.now());
        [isBetween, hasNews] = [true, false];
        if (this.next - 1 === this.lastPosition && ((isBounded && batch.isFull) || isDue?.())) break;
      } else {
        isBetween = false;
        hasNews = true;
        batch.add(event);
      }
    }
    return batch;
  }
}
