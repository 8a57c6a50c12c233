import { expect, test } from 'vitest';
import { differ } from '../../src-shared/objects.ts';
import { finished } from './finished.ts';

const ends = { from: { connector: 'portal', settings: {} }, to: { connector: 'sqlite', settings: { path: 'a.db' } } };

test('what was set and cleared again leaves no trace, but an empty value is kept', () => {
  const shapes = {
    a: { as: undefined, columns: { id: { ignore: undefined } } },
    b: { columns: { s: { default: '' } } },
  };
  const transfer = finished({ ...ends, shapes, load: { mode: undefined }, parameters: [{ name: '', type: 'text' }] });
  expect(transfer).toStrictEqual({ ...ends, shapes: { b: shapes.b } });
  expect(differ(transfer, { shapes, ...ends })).toBe(false);
});

test('an unfinished choice is never read as every table', () => {
  expect(() => finished({ ...ends, tables: [] })).toThrow('Choose at least one table.');
  expect(() => finished({ ...ends, query: ' \n' })).toThrow('Write the SQL query');
});

test("a query goes without the tables' choice and settings", () => {
  const shapes = { orders: { as: 'o' }, query: { as: 'q' } };
  expect(finished({ ...ends, query: 'SELECT 1', tables: [], shapes })).toStrictEqual({
    ...ends,
    query: 'SELECT 1',
    shapes: { query: { as: 'q' } },
  });
});
