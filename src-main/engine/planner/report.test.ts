import { describe, expect, test } from 'vitest';
import { absentDatabase, missing } from '../../../test-support/index.ts';
import { databaseWith, engine, failureOf, transferOf } from '../../../test-support/transfers.ts';

const SALES = `CREATE TABLE sales (id int PRIMARY KEY, total int, sold date);
  INSERT INTO sales VALUES (1, 5, '2025-01-05'), (2, 50, '2025-01-06'), (3, 50, '2025-02-01')`;

describe.skipIf(missing('postgres', 'mysql', 'sqlite'))('a plan', () => {
  test("names a table's filter and range, and gives a count of their rows or none", async () => {
    const load = { mode: 'date-range', cursor: 'sold', start: '2025-01-01', end: '2025-02-01' } as const;
    const options = { load, shapes: { sales: { filter: 'total > 10' } } };
    const transfer = transferOf(await databaseWith('sqlite', SALES), absentDatabase('sqlite'), options);
    expect((await engine.plan(transfer, { survey: true })).tables).toMatchObject([
      { filter: 'total > 10', range: 'sold >= 2025-01-01 and sold < 2025-02-01', estimatedRows: 1 },
    ]);
    expect((await engine.plan(transfer)).tables[0]?.estimatedRows).toBeUndefined();
  });

  test('refuses a type that the destination lacks, and no other', async () => {
    const from = await databaseWith('sqlite', SALES);
    const plan = (to: typeof from, type: string) =>
      engine.plan(transferOf(from, to, { shapes: { sales: { columns: { total: { type } } } } }));
    const postgres = await databaseWith('postgres', 'CREATE DOMAIN amount AS int');
    for (const [to, known] of [
      [postgres, ['amount', 'public.amount', 'double precision', 'serial', 'character varying(9)[]', 'INT8']],
      [absentDatabase('postgres'), ['numeric(9,2)']],
      [absentDatabase('mysql'), ['int unsigned', "enum('5','50')"]],
    ] as const) {
      for (const type of known) expect((await plan(to, type)).tables).toHaveLength(1);
      for (const type of ['nuemric', 'nuemric(9,2)', 'double precisoin'])
        expect((await failureOf(plan(to, type))).message).toContain(`has no type "${type}"`);
    }
    // SQLite takes any word for a type.
    const { notes } = await plan(absentDatabase('sqlite'), 'nuemric');
    expect(notes.map(({ message }) => message)).toContainEqual(expect.stringContaining('Check its spelling'));
  });
});
