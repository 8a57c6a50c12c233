import { hash } from 'node:crypto';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Column } from '../../../../src-shared/schema.ts';
import { decodeRows } from '../../../engine/rows/codec.ts';
import type { Batch } from '../../../engine/source.ts';
import { comparable } from '../../../engine/values/comparable.ts';

/**
 * A sum over each column's values, in any order. By its manual, the driver can store NULL for a value that it cannot
 * convert, and round a float by the regional settings, both without an error.
 */
export class Tally {
  private readonly sums: bigint[];

  constructor(private readonly columns: Column[]) {
    this.sums = columns.map(() => 0n);
  }

  add(batch: Batch, sign = 1n): void {
    const spellings = this.columns.map(({ type }) => comparable(type) ?? String);
    for (const row of decodeRows(batch))
      for (const [at, value] of row.entries())
        if (value !== null) this.sums[at]! += sign * hash('sha256', spellings[at]!(value), 'buffer').readBigUInt64LE();
  }

  /** Fails unless the stored rows have the values that were added. */
  async check(stored: AsyncIterable<Batch>): Promise<void> {
    for await (const batch of stored) this.add(batch, -1n);
    const column = this.columns.find((_, at) => this.sums[at] !== 0n);
    if (!column) return;
    const message = `Access stored other values in the column "${column.name}" (${column.native}) than it was given. Give that column the type LONGTEXT, or ignore it.`;
    throw new DataPortalError('mismatch', message);
  }
}
