import { createHash } from 'node:crypto';

/** How many of the latest days a feed remembers. */
const MOST_DAYS = 2000;
const BYTES = 6;

/** A checksum of the rows of each day, in any order. Equal checksums show that skipped rows are those that were loaded. */
export class DaySums {
  readonly #sums: Map<string, number>;

  constructor(stored: Record<string, number> = {}) {
    this.#sums = new Map(Object.entries(stored));
  }

  add(date: string, row: string): void {
    const day = date.slice(0, 10);
    const hash = createHash('sha256').update(row).digest().readUIntLE(0, BYTES);
    this.#sums.set(day, ((this.#sums.get(day) ?? 0) + hash) % 256 ** BYTES);
  }

  /** Whether each of these days has the very rows that it has in `loaded`. */
  isWithin(loaded: Record<string, number> = {}): boolean {
    return [...this.#sums].every(([day, sum]) => loaded[day] === sum);
  }

  stored(): Record<string, number> {
    return Object.fromEntries([...this.#sums].sort(([a], [b]) => (a < b ? -1 : 1)).slice(-MOST_DAYS));
  }
}
