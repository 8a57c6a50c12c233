import fc from 'fast-check';
import { expect, test } from 'vitest';
import { batchOf } from './codec.ts';
import { rowHasher } from './hashes.ts';
import { RowCounts } from './row-counts.ts';

const hashesOf = (rows: number[]) => rowHasher([])(batchOf(rows.map(String)));

test('rows are counted as a Map counts them, also after the table has grown', () => {
  const rows = fc.array(fc.nat(300), { maxLength: 600, size: 'max' });
  const property = fc.property(rows, rows, (added, asked) => {
    const [counts, model] = [new RowCounts(), new Map<number, number>()];
    counts.add(hashesOf(added));
    for (const row of added) model.set(row, (model.get(row) ?? 0) + 1);
    const [untouched, hashes] = [counts.copy(), hashesOf(asked)];
    const expected = asked.map((row) => (model.set(row, (model.get(row) ?? 0) - 1).get(row) ?? 0) >= 0);
    expect(asked.map((_, at) => counts.take(hashes, at))).toEqual(expected);
    expect(asked.map((_, at) => counts.sufficed(hashes, at))).toEqual(asked.map((row) => (model.get(row) ?? 0) >= 0));
    expect([counts.remaining, untouched.remaining]).toEqual([
      added.length - expected.filter(Boolean).length,
      added.length,
    ]);
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});
