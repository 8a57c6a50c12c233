import fc from 'fast-check';
import { expect, test } from 'vitest';
import { selectTables } from '../../../src-main/engine/selection.ts';
import { tableLabel, type TableSummary } from '../../../src-shared/schema.ts';
import { chosenLabels, respelt, withTicks } from './choice.ts';

const tables: TableSummary[] = [
  ...['orders', 'Orders', 'order_lines', 'a*', 'ab'].map((name) => ({ name, kind: 'table' as const })),
  { schema: 'sales', name: 'orders', kind: 'table' },
  { name: 'order_totals', kind: 'view' },
];
const labels = tables.map(tableLabel);
const choices = fc.option(
  fc.subarray([...labels, '*', 'order*', 'ORDER_TOTALS', 'sales.*', 'public.o*', 'a?', '*ers', 's*.o*', '*.orders'], {
    minLength: 1,
  }),
  { nil: undefined },
);

test('the grid ticks the tables that the engine copies', () => {
  fc.assert(
    fc.property(choices, (choice) => {
      expect(chosenLabels(tables, choice)).toEqual(new Set(selectTables(tables, choice, 'public').map(tableLabel)));
    }),
    { seed: 4, numRuns: 500 },
  );
});

test('a tick changes its own table and no other', () => {
  fc.assert(
    fc.property(choices, fc.constantFrom(...labels), (choice, label) => {
      const expected = chosenLabels(tables, choice);
      const ticked = !expected.delete(label);
      if (ticked) expected.add(label);
      expect(chosenLabels(tables, withTicks(tables, choice, [label], ticked))).toEqual(expected);
    }),
    { seed: 4, numRuns: 500 },
  );
});

test('ticking every table again means all of them, and a wildcard stays while it holds', () => {
  expect(withTicks(tables, withTicks(tables, undefined, ['ab'], false), ['ab'], true)).toBeUndefined();
  expect(withTicks(tables, ['order*', 'ab'], ['ab'], false)).toEqual(['order*']);
});

test("a setting takes the source's spelling only where that is beyond doubt", () => {
  expect(respelt({ AB: 1, ORDERS: 2, Orders: 3, gone: 4 }, labels)).toEqual({ ab: 1, ORDERS: 2, Orders: 3, gone: 4 });
});
