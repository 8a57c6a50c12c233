/** Sums up a query's rows, so that two ends can be compared in any order and in bounded memory. */
import { hash } from 'node:crypto';
import { NULL_FIELD, encodeField } from '../rows/codec.ts';
import type { ValueType } from '../translation/tree.ts';

/** How closely a column's values must agree. */
export interface Closeness {
  /** Gives values that count as equal one spelling. */
  spell?: (field: string) => string;
  /** For a number that neither end computes exactly: the greatest difference, as a share of the value. */
  tolerance?: number;
}

const BUCKETS = 4096;
const HASH_WORDS = 3;

/** `isRandom` values agree in their form only. */
export function closenessOf(
  type: ValueType,
  { tolerance, isRandom }: { tolerance: number; isRandom: boolean },
): Closeness {
  const { kind, scale, origin, unorderedBy, isAnySpelling, isPadded, collation } = type;
  if (origin) return {};
  if (isRandom) return { spell: (field) => field.replace(/[\da-f]/gi, 'x') };
  if (kind === 'float' || (kind === 'decimal' && scale === undefined)) return { tolerance };
  if (unorderedBy !== undefined) return { spell: (field) => field.split(encodeField(unorderedBy)).sort().join('\n') };
  if (!isAnySpelling && !isPadded) return {};
  const folded = (field: string): string =>
    collation?.ignoresCase ? field.normalize('NFD').replace(/\p{M}/gu, '').toUpperCase() : field;
  return { spell: (field) => folded(field).replace(/(?<! ) +$/, '') };
}

export class Tally {
  rows = 0;
  private readonly hashes = new Int32Array(BUCKETS * HASH_WORDS);
  /** For each inexact column, by bucket: the sum of its values, of their sizes, and of their sizes' square roots. */
  private readonly sums: (Float64Array | undefined)[];

  constructor(private readonly columns: Closeness[]) {
    this.sums = columns.map(({ tolerance }) => (tolerance === undefined ? undefined : new Float64Array(BUCKETS * 3)));
  }

  add(fields: string[]): void {
    const isInexact = (field: string, at: number): boolean =>
      this.sums[at] !== undefined && Number.isFinite(Number(field));
    const exact = fields.map((field, at) =>
      field === NULL_FIELD ? field : isInexact(field, at) ? '' : (this.columns[at]?.spell?.(field) ?? field),
    );
    const digest = hash('sha256', exact.join('\t'), 'buffer');
    const bucket = digest.readUInt16LE(0) % BUCKETS;
    for (let word = 0; word < HASH_WORDS; word++)
      (this.hashes[bucket * HASH_WORDS + word] as number) += digest.readInt32LE(4 + 4 * word);
    // The weight ties a number to the rest of its row.
    const weight = 1 + digest.readUInt16LE(2) / 2 ** 16;
    for (const [at, sums] of this.sums.entries()) {
      const value = Number(fields[at]);
      if (!sums || !Number.isFinite(value)) continue;
      for (const [lane, term] of [value, Math.abs(value), Math.sqrt(Math.abs(value))].entries())
        (sums[bucket * 3 + lane] as number) += weight * term;
    }
    this.rows++;
  }

  equals(other: Tally): boolean {
    if (this.rows !== other.rows || this.hashes.some((sum, at) => sum !== other.hashes[at])) return false;
    return this.sums.every((ours, column) => {
      const [theirs, tolerance = 0] = [other.sums[column], this.columns[column]?.tolerance];
      // A sum's error is relative to the sizes of its terms.
      const sizeAt = (at: number): number => ours?.[at % 3 === 0 ? at + 1 : at] ?? 0;
      return (
        !ours ||
        ours.every((sum, at) => sum === theirs?.[at] || Math.abs(sum - (theirs?.[at] ?? NaN)) <= tolerance * sizeAt(at))
      );
    });
  }
}
