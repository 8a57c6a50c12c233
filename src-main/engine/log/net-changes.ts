/** Reduces a table's logged changes to what they leave of each row. Text here has one character for each byte. */
import { type RowEvent, UNCHANGED_FIELD } from '../change-log.ts';
import type { Pile, Spool } from '../compare/spool.ts';
import { linesOf } from '../rows/codec.ts';

/** What became of one key. */
export interface Net {
  /** The copy had the key before these changes. */
  existed: boolean;
  /** Null if the row is gone. Undefined if only a snapshot can tell. */
  row: string | null | undefined;
  /** Set while the row has unchanged fields: the key under which the copy has their values. */
  origin?: string;
}

/** Roughly what a key takes in memory, beside its text and its row's. */
const ENTRY_BYTES = 130;
/** Spilled changes are split by their keys' hashes, so that each part can be reduced in memory. */
const PARTS = 128;

function partOf(key: string): number {
  let hash = 0;
  for (let at = 0; at < key.length; at++) hash = Math.imul(hash ^ key.charCodeAt(at), 0x01000193);
  return (hash >>> 8) % PARTS;
}

/** Replaces a row's unchanged fields by those of an earlier version. Says whether any are left. */
export function patch(row: string, earlier: string | undefined): { row: string; isPartial: boolean } {
  const known = earlier?.split('\t');
  const fields = row.split('\t').map((field, at) => (field === UNCHANGED_FIELD ? (known?.[at] ?? field) : field));
  return { row: fields.join('\t'), isPartial: fields.includes(UNCHANGED_FIELD) };
}

export class NetChanges {
  /** Those in memory. */
  nets = new Map<string, Net>();
  /** About what `nets` takes. */
  bytes = 0;
  /** The keys of rows that may have been deleted at some point, if they are wanted. */
  readonly deleted?: Set<string>;
  /** Some net lacks its row, or some of its fields. It may be true though none does any more. */
  mayBePartial = false;
  private piles?: Pile[];

  constructor(tracksDeletes: boolean) {
    if (tracksDeletes) this.deleted = new Set();
  }

  get isSpilled(): boolean {
    return this.piles !== undefined;
  }

  get isEmpty(): boolean {
    return this.nets.size === 0 && !this.isSpilled;
  }

  add({ before, after, row }: RowEvent): void {
    const earlier = before === undefined ? undefined : this.nets.get(before);
    let origin: string | undefined;
    if (row?.includes(UNCHANGED_FIELD)) {
      const patched = patch(row, earlier?.row ?? undefined);
      origin = patched.isPartial ? (earlier ? earlier.origin : before) : undefined;
      row = patched.isPartial && origin === undefined ? undefined : patched.row;
    }
    if (before !== undefined && before !== after) {
      this.set(before, earlier, true, null);
      this.deleted?.add(before);
    }
    if (after === undefined) return;
    const isInPlace = before === after;
    const present = isInPlace ? earlier : this.nets.get(after);
    // A key is free to be inserted again if the action of a foreign key has deleted its row.
    if (!isInPlace && present && present.row !== null) this.deleted?.add(after);
    this.set(after, present, isInPlace, row, origin);
  }

  /** Has a row read from a snapshot, whatever the log has said of it. */
  doubt(key: string): void {
    this.set(key, this.nets.get(key), true, undefined);
  }

  /** Moves what is in memory to the spool. Every net must have its whole row. */
  async spill(spool: Spool): Promise<void> {
    const piles = (this.piles ??= Array.from({ length: PARTS }, () => spool.pile()));
    const { nets } = this;
    [this.nets, this.bytes] = [new Map<string, Net>(), 0];
    for (const [key, { existed, row }] of nets)
      piles[partOf(key)]?.add(`${existed ? '+' : '-'}${key}\r${row === null ? '' : `=${row}`}`);
    await spool.settle();
  }

  /** All nets, in parts that fit into memory. Each key is in one part. */
  async *parts(spool: Spool): AsyncGenerator<Map<string, Net>> {
    if (!this.piles) {
      yield this.nets;
      return;
    }
    await this.spill(spool);
    for (const pile of this.piles) {
      const nets = new Map<string, Net>();
      for await (const batch of pile) {
        for (const line of linesOf(batch)) {
          // The encoding has no bare carriage return.
          const end = line.indexOf('\r');
          const [key, row] = [line.slice(1, end), end + 1 === line.length ? null : line.slice(end + 2)];
          nets.set(key, { existed: nets.get(key)?.existed ?? line.startsWith('+'), row });
        }
      }
      yield nets;
    }
  }

  private set(key: string, net: Net | undefined, existed: boolean, row: Net['row'], origin?: string): void {
    this.mayBePartial ||= row === undefined || origin !== undefined;
    this.bytes += (row?.length ?? 0) + (net ? -(net.row?.length ?? 0) : ENTRY_BYTES + key.length);
    this.nets.set(key, { existed: net?.existed ?? existed, row, origin });
  }
}
