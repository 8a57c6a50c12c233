import { HASH_WORDS } from './hashes.ts';

/** A slot is a row's hash and then its count, which is stored plus this so that 0 can mean a free slot. */
const SLOT_WORDS = HASH_WORDS + 1;
const OFFSET = 2;

/**
 * How often each row occurs, by the hashes of `rowHasher`. It takes 20 to 40 bytes for each distinct row, where a
 * `Map` takes several times that and ends at 16 million entries.
 */
export class RowCounts {
  private slots: Int32Array;
  private distinct = 0;
  /** The rows that were added and not taken. */
  remaining = 0;

  constructor(expectedRows = 0) {
    this.slots = new Int32Array(Math.ceil(Math.max(expectedRows, 64) / 0.75 + 1) * SLOT_WORDS);
  }

  /** Whether some row was added twice. It holds until one is taken. */
  get hasRepeats(): boolean {
    return this.remaining > this.distinct;
  }

  copy(): RowCounts {
    return Object.assign(new RowCounts(), this, { slots: this.slots.slice() });
  }

  /** Adds every row of a batch. */
  add(hashes: Int32Array): void {
    for (let at = 0; at < hashes.length; at += HASH_WORDS) {
      if (this.distinct * SLOT_WORDS > this.slots.length * 0.8) this.grow();
      const count = this.find(hashes, at) + HASH_WORDS;
      if (this.slots[count] === 0) this.occupy(count - HASH_WORDS, hashes, at, OFFSET);
      this.slots[count] = (this.slots[count] as number) + 1;
      this.remaining++;
    }
  }

  /** Takes one occurrence of a batch's row. False if none was left. */
  take(hashes: Int32Array, row: number): boolean {
    const count = this.find(hashes, row * HASH_WORDS) + HASH_WORDS;
    const stored = this.slots[count] as number;
    if (stored >= OFFSET) this.slots[count] = stored - 1;
    if (stored > OFFSET) this.remaining--;
    return stored > OFFSET;
  }

  /** Whether the row was added, and at least as often as it was asked for. */
  sufficed(hashes: Int32Array, row: number): boolean {
    return (this.slots[this.find(hashes, row * HASH_WORDS) + HASH_WORDS] as number) >= OFFSET;
  }

  /** The start of the hash's slot, or of the free one where it belongs. */
  private find(hashes: Int32Array, at: number): number {
    const { slots } = this;
    let slot = (((hashes[at] as number) >>> 0) % (slots.length / SLOT_WORDS)) * SLOT_WORDS;
    while (
      slots[slot + HASH_WORDS] !== 0 &&
      (slots[slot] !== hashes[at] || slots[slot + 1] !== hashes[at + 1] || slots[slot + 2] !== hashes[at + 2])
    ) {
      slot += SLOT_WORDS;
      if (slot === slots.length) slot = 0;
    }
    return slot;
  }

  private occupy(slot: number, hashes: Int32Array, at: number, count: number): void {
    for (let word = 0; word < HASH_WORDS; word++) this.slots[slot + word] = hashes[at + word] as number;
    this.slots[slot + HASH_WORDS] = count;
    this.distinct++;
  }

  private grow(): void {
    const old = this.slots;
    [this.slots, this.distinct] = [new Int32Array(old.length * 2), 0];
    for (let at = 0; at < old.length; at += SLOT_WORDS) {
      const count = old[at + HASH_WORDS] as number;
      if (count !== 0) this.occupy(this.find(old, at), old, at, count);
    }
  }
}
