/**
 * Finds the rows in which two sides differ, reading each side once and in bounded memory. The rows may come in any
 * order. A copy mostly has them in the order of its source, though, and such rows are compared byte by byte in place.
 */
import type { Batch } from '../source.ts';
import { Cursor, equalRowSkipper } from './cursor.ts';
import type { Matching, Side } from './spelling.ts';
import { Identities, type Surroundings, Unmatched } from './unmatched.ts';

/** After so many rows without a match, one side is taken to have a run of rows that the other lacks. */
const LONG_RUN = 64;
/** The side that seems to be ahead still moves now and then, in case its row is merely out of place. */
const CREEP = 16;

export interface Compared {
  rows: Record<Side, number>;
  /** False if it was ended early. */
  isComplete: boolean;
}

/** A guess at the order of two keys. Only speed depends on it. */
function comesFirst(a: string, b: string): boolean {
  const gap = parseFloat(a) - parseFloat(b);
  return gap < 0 || (!(gap > 0) && a < b);
}

class Walk {
  private readonly identities: Identities;
  private readonly skipEqual: (source: Cursor, copy: Cursor) => void;
  readonly unmatched: Unmatched;
  private isInStep = true;
  private misses = 0;

  constructor(
    matching: Matching,
    private readonly source: Cursor,
    private readonly copy: Cursor,
    surroundings: Surroundings,
  ) {
    this.identities = new Identities(matching);
    this.skipEqual = equalRowSkipper(matching);
    this.unmatched = new Unmatched(this.identities, surroundings);
  }

  /** Goes on until a side needs its next batch. */
  advance(): void {
    const { source, copy } = this;
    if (copy.isDone) return this.drain('source', source);
    if (source.isDone) return this.drain('destination', copy);
    while (source.hasRow && copy.hasRow) {
      if (this.isInStep && this.identities.trustsBytes) this.skipEqual(source, copy);
      if (source.hasRow && copy.hasRow) this.step();
    }
  }

  private step(): void {
    const { source, copy, identities, unmatched } = this;
    const ours = source.peek(identities.of.source);
    const theirs = copy.peek(identities.of.destination);
    this.isInStep = ours.identity === theirs.identity;
    if (this.isInStep) unmatched.pair(ours.line, theirs.line);
    // A side whose row was waited for is behind, and moves on alone.
    let movesSource = this.isInStep || unmatched.claim('source', ours.identity, ours.line);
    let movesCopy = this.isInStep || unmatched.claim('destination', theirs.identity, theirs.line);
    if (movesSource || movesCopy) this.misses = 0;
    else {
      const movesBoth = ++this.misses < LONG_RUN || this.misses % CREEP === 0;
      movesSource = movesBoth || comesFirst(ours.identity, theirs.identity);
      movesCopy = movesBoth || !movesSource;
      if (movesSource) unmatched.add('source', ours.identity, ours.line);
      if (movesCopy) unmatched.add('destination', theirs.identity, theirs.line);
    }
    if (movesSource) source.at = ours.next;
    if (movesCopy) copy.at = theirs.next;
  }

  private drain(side: Side, cursor: Cursor): void {
    while (cursor.hasRow) {
      const { line, identity, next } = cursor.peek(this.identities.of[side]);
      if (!this.unmatched.claim(side, identity, line)) this.unmatched.add(side, identity, line, true);
      cursor.at = next;
    }
  }
}

export async function findDifferences(
  matching: Matching,
  batches: Record<Side, AsyncIterable<Batch>>,
  surroundings: Surroundings,
): Promise<Compared> {
  const [source, copy] = [new Cursor(batches.source), new Cursor(batches.destination)];
  const walk = new Walk(matching, source, copy, surroundings);
  const outcome = (isComplete: boolean): Compared => ({
    rows: { source: source.rows, destination: copy.rows },
    isComplete,
  });
  try {
    for (;;) {
      await Promise.all([source.fill(), copy.fill()]);
      if (source.isDone && copy.isDone) return outcome(await walk.unmatched.finish());
      walk.advance();
      if (!(await walk.unmatched.settle())) return outcome(false);
    }
  } finally {
    await Promise.allSettled([source.close(), copy.close()]);
  }
}
