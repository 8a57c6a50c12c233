import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import type { Column } from '../../../src-shared/schema.ts';
import type { ValueRules } from '../destination.ts';
import { decodeRows, encodeRows } from '../rows/codec.ts';
import type { Batch } from '../source.ts';
import { Shaper } from './shaper.ts';
import type { TablePlan } from './types.ts';

async function shape(column: Partial<Column>, target: Partial<Column>, batch: Batch, rules?: Partial<ValueRules>) {
  const from = { name: 'v', native: 'text', type: { kind: 'text' }, nullable: true, ...column };
  const columns = [{ from, to: { ...from, ...target }, onMisfit: 'fail', nullsZeroDates: from.zeroDates }];
  const plan = { chosen: { label: 'my table' }, source: {}, columns } as unknown as TablePlan;
  const shaper = new Shaper(plan, { nulInText: true, nonFiniteNumbers: true, farDates: true, ...rules }, 'load');
  const [shaped] = (await Readable.from(shaper.shape(Readable.from([batch]))).toArray()) as [Batch];
  return { shaped, notes: shaper.notes().map(({ message }) => message) };
}

test('a batch that needs no conversion passes as the same bytes', async () => {
  const batch = encodeRows([['2024-01-01']]);
  expect((await shape({ type: { kind: 'date' }, zeroDates: true }, {}, batch)).shaped).toBe(batch);
  expect((await shape({}, { type: { kind: 'text', repertoire: 'bmp' } }, batch)).shaped).toBe(batch);
});

test('empty values become NULL, counted, where the destination cannot tell them apart', async () => {
  const { shaped, notes } = await shape({}, {}, encodeRows([[''], [' '], [null], ['']]), { emptyIsNull: true });
  expect(decodeRows(shaped)).toEqual([[null], [' '], [null], [null]]);
  expect(notes).toEqual(['In column "v" of "my table", 2 empty values became NULL.']);
});

test('a misfit has remedies for its column', async () => {
  await expect(
    shape({ name: 'a.b' }, { type: { kind: 'text', length: 1 } }, encodeRows([['ab']])),
  ).rejects.toMatchObject({
    remedies: [
      { option: 'type' },
      { option: 'onMisfit', value: 'null' },
      { option: 'onMisfit', value: 'strip', table: 'my table', column: 'a.b' },
    ],
  });
});
