/** Rows that wait for their counterpart from the other side. Those that memory cannot hold wait in a spool. */
import { randomInt } from 'node:crypto';
import { type Matching, type Side, fieldSpellings, mayRound, rowSpelling } from './spelling.ts';
import type { Pile, Spool } from './spool.ts';

/** Gets two versions of a row that differ, or a row that only one side has. */
export type Report = (source: string | undefined, destination: string | undefined) => void;

export interface Surroundings {
  spool: Spool;
  report: Report;
  signal: AbortSignal;
  /** Asked between batches. The comparison ends early if it resolves to true. */
  isEnough?: () => Promise<boolean>;
  /** How many characters of waiting rows are held in memory. */
  memory?: number;
}

const MEMORY = 2 * 1024 * 1024;
/** What holding a row costs beside its text. */
const ROW_COST = 120;
const BUCKET_BITS = 8;
const MARKS: Record<Side, string> = { source: 's', destination: 'd' };

interface Waiting {
  side: Side;
  line: string;
  /** Without a key, a row may be there many times. */
  count: number;
}

/** Tells which rows are versions of each other, and whether those differ. */
export class Identities {
  readonly hasKey: boolean;
  readonly trustsBytes: boolean;
  readonly of: Record<Side, (line: string) => string>;
  private readonly spell: Record<Side, (line: string) => string>;

  constructor({ columns, key, isStrict, mayBeRounded }: Matching) {
    const keyOf = (side: Side): ((line: string) => string) => {
      const [spellings, reach] = [fieldSpellings(columns, side, isStrict), Math.max(...key) + 1];
      return (line) => {
        let identity = '';
        for (let column = 0, start = 0; column < reach; column++) {
          const tab = line.indexOf('\t', start);
          const end = tab < 0 ? line.length : tab;
          if (key.includes(column)) identity += `${spellings[column]?.(line.slice(start, end))}\t`;
          start = end + 1;
        }
        return identity;
      };
    };
    this.hasKey = key.length > 0;
    this.trustsBytes = !mayBeRounded || !columns.some(mayRound);
    this.spell = {
      source: rowSpelling(columns, 'source', isStrict),
      destination: rowSpelling(columns, 'destination', isStrict),
    };
    this.of = this.hasKey ? { source: keyOf('source'), destination: keyOf('destination') } : this.spell;
  }

  /** For two rows of one identity. */
  differ(source: string, destination: string): boolean {
    if (!this.hasKey || (this.trustsBytes && source === destination)) return false;
    return this.spell.source(source) !== this.spell.destination(destination);
  }
}

export class Unmatched {
  private readonly waiting = new Map<string, Waiting>();
  private held = 0;
  /** Both versions of a row end up in one of these, by a hash of its identity. */
  private buckets?: Pile[];
  private readonly seed = randomInt(2 ** 31);

  constructor(
    private readonly identities: Identities,
    private readonly surroundings: Surroundings,
  ) {}

  /** Pairs a row with its counterpart, if that is waiting. */
  claim(side: Side, identity: string, line: string): boolean {
    const other = this.waiting.get(identity);
    if (!other || other.side === side) return false;
    if (--other.count === 0) this.forget(identity, other);
    if (side === 'source') this.pair(line, other.line);
    else this.pair(other.line, line);
    return true;
  }

  pair(source: string, destination: string): void {
    if (this.identities.differ(source, destination)) this.surroundings.report(source, destination);
  }

  /** For a row that `claim` did not pair. `isOtherDone` says that the other side has no more rows. */
  add(side: Side, identity: string, line: string, isOtherDone = false): void {
    const twin = this.waiting.get(identity);
    if ((isOtherDone && !this.buckets) || (twin && this.identities.hasKey)) this.reportAlone(side, line);
    else if (twin) twin.count++;
    else {
      this.waiting.set(identity, { side, line, count: 1 });
      this.held += identity.length + line.length + ROW_COST;
    }
  }

  /** To be awaited after each batch. False if the comparison is to end. */
  async settle(): Promise<boolean> {
    const { spool, signal, isEnough, memory = MEMORY } = this.surroundings;
    // The newest rows stay, since their counterparts are the likeliest to come soon.
    if (this.held > memory && this.waiting.size > 1) await this.spill(memory / 2);
    await spool.settle();
    signal.throwIfAborted();
    return !(await isEnough?.());
  }

  /** Reports the rows that have no counterpart, once both sides are read. False if the comparison ended early. */
  async finish(): Promise<boolean> {
    if (this.buckets) await this.spill(0);
    for (const { side, line, count } of this.waiting.values()) {
      for (let copy = 0; copy < count; copy++) this.reportAlone(side, line);
    }
    this.waiting.clear();
    for (const bucket of this.buckets ?? []) if (bucket.rows > 0 && !(await this.matchWithin(bucket))) return false;
    return this.settle();
  }

  private async matchWithin(bucket: Pile): Promise<boolean> {
    const inner = new Unmatched(this.identities, this.surroundings);
    for await (const { data } of bucket) {
      // Each line is a string of its own, since a slice would keep its whole batch in memory.
      for (let at = 0, end; at < data.length; at = end + 1) {
        end = data.indexOf(10, at);
        const side = data[at] === MARKS.source.charCodeAt(0) ? 'source' : 'destination';
        const line = data.toString('utf8', at + 1, end);
        const identity = this.identities.of[side](line);
        if (!inner.claim(side, identity, line)) inner.add(side, identity, line);
      }
      if (!(await inner.settle())) return false;
    }
    return inner.finish();
  }

  private async spill(keeping: number): Promise<void> {
    const { spool } = this.surroundings;
    const buckets = (this.buckets ??= Array.from({ length: 1 << BUCKET_BITS }, () => spool.pile()));
    for (const [identity, row] of this.waiting) {
      if (this.held <= keeping) return;
      this.forget(identity, row);
      let hash = this.seed;
      for (let at = 0; at < identity.length; at++)
        hash = Math.imul(hash ^ identity.charCodeAt(at) ^ (hash >>> 15), 0x9e3779b1);
      const [bucket, marked] = [buckets[hash >>> (32 - BUCKET_BITS)] as Pile, MARKS[row.side] + row.line];
      for (let copy = 1; copy <= row.count; copy++) {
        bucket.add(marked);
        if (copy % 1024 === 0) await spool.settle();
      }
    }
  }

  private forget(identity: string, { line }: Waiting): void {
    this.waiting.delete(identity);
    this.held -= identity.length + line.length + ROW_COST;
  }

  private reportAlone(side: Side, line: string): void {
    if (side === 'source') this.surroundings.report(line, undefined);
    else this.surroundings.report(undefined, line);
  }
}
