/** Finds which of many tests hold for some row, a slice of a table at a time, so that threads can share the work. */
import { setImmediate } from 'node:timers/promises';
import type { Database } from 'better-sqlite3';

/** Keeps an expression within SQLite's limit on depth. */
const TESTS_PER_SCAN = 100;

export interface Slice {
  from: string;
  where: string;
  /** The places of its table's tests in `Sweep.tests`. */
  tests: number[];
}

export interface Sweep {
  tests: string[];
  slices: Slice[];
  /** Shared between threads: 1 for each test that a row has met. */
  met: Int32Array;
  /** Shared between threads: how many slices are taken, and how many done. */
  counts: Int32Array;
}

const [TAKEN, DONE] = [0, 1];

export function newSweep(tests: string[], slices: Slice[]): Sweep {
  const shared = (length: number): Int32Array => new Int32Array(new SharedArrayBuffer(4 * length));
  return { tests, slices, met: shared(tests.length), counts: shared(2) };
}

export function isComplete({ slices, counts }: Sweep): boolean {
  return Atomics.load(counts, DONE) === slices.length;
}

/** Each scan stops at the first row that meets an open test, and tells which those are. */
function scan(db: Database, { tests, met }: Sweep, { from, where }: Slice, places: number[]): void {
  for (;;) {
    const open = places.filter((place) => !Atomics.load(met, place));
    if (open.length === 0) return;
    const sql = open.map((place) => tests[place]);
    const select = `SELECT ${sql.join(', ')} FROM ${from} WHERE ${where} AND (${sql.join(' OR ')}) LIMIT 1`;
    const row = db.prepare<[], number[]>(select).raw().get();
    if (!row) return;
    for (const [at, place] of open.entries()) if (row[at]) Atomics.store(met, place, 1);
  }
}

/** Takes slices until none is left. */
export async function work(db: Database, sweep: Sweep, signal?: AbortSignal): Promise<void> {
  for (let slice; (slice = sweep.slices[Atomics.add(sweep.counts, TAKEN, 1)]); await setImmediate()) {
    signal?.throwIfAborted();
    for (let at = 0; at < slice.tests.length; at += TESTS_PER_SCAN) {
      scan(db, sweep, slice, slice.tests.slice(at, at + TESTS_PER_SCAN));
    }
    Atomics.add(sweep.counts, DONE, 1);
  }
}

/** Leaves no slice to take. */
export function callOff({ slices, counts }: Sweep): void {
  Atomics.store(counts, TAKEN, slices.length);
}
