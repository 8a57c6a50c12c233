import { describe, expect, test } from 'vitest';
import { absentDatabase, missing } from '../../../test-support/index.ts';
import { copy, databaseWith, failureOf, type TransferOptions } from '../../../test-support/transfers.ts';

const load = { mode: 'incremental', cursor: 'at' } as const;

async function ends(key: string) {
  const from = await databaseWith(
    'sqlite',
    `CREATE TABLE t (id int ${key}, region text, at date);
     INSERT INTO t VALUES (1, 'US', '2024-01-01'), (2, 'EU', '2024-02-01'), (3, 'EU', '2024-03-01')`,
  );
  const to = absentDatabase('sqlite');
  return { from, to, ids: () => to.query('SELECT id FROM t ORDER BY id') };
}

describe.skipIf(missing('sqlite'))('a watermark', () => {
  test.each<[string, TransferOptions]>([
    ['filter', { shapes: { t: { filter: 'region = :Region' } } }],
    ['query', { query: 'SELECT * FROM t WHERE region = :Region', shapes: { query: { as: 't' } } }],
  ])('holds only for the rows of its own %s', async (_, options) => {
    const { from, to, ids } = await ends('PRIMARY KEY');
    const run = (values: Record<string, string>) =>
      copy(from, to, { ...options, load: { ...load, key: ['id'] } }, { values });
    await run({ Region: 'EU' });
    expect((await run({ Region: 'EU', Unused: 'x' })).rows).toBe(1);
    expect((await run({ Region: 'US' })).notes[0]?.message).toContain('read from the start');
    expect(await ids()).toEqual(['1', '2', '3']);
  });

  test.each(['PRIMARY KEY', ''])(
    'does not pass for that of another source, and costs no older row (%s)',
    async (key) => {
      const [{ from, to, ids }, { from: other }] = [await ends(key), await ends(key)];
      await other.exec('UPDATE t SET id = 0 WHERE id = 1');
      await copy(from, to, { load }, { definition: 'Nightly' });
      await copy(other, to, { load, replaceExisting: true }, { definition: 'Nightly' });
      expect(await ids()).toEqual(['0', '1', '2', '3']);
    },
  );

  test('outlives a date range that is loaded in between', async () => {
    const { from, to, ids } = await ends('');
    await copy(from, to, { load });
    await from.exec('DELETE FROM t WHERE id = 1');
    await copy(from, to, { load: { mode: 'date-range', cursor: 'at', start: '2024-02-01' } });
    await copy(from, to, { load });
    expect(await ids()).toEqual(['1', '2', '3']);
  });
});

describe.skipIf(missing('sqlite'))('a cursor', () => {
  const texts = (...values: string[]) =>
    databaseWith('sqlite', `CREATE TABLE t (at text); INSERT INTO t VALUES (NULL), ('${values.join("'), ('")}')`);

  test.each([['12/31/2023'], ['1.2.24 10:00'], ['31-Dec-23'], ['Dec 31, 2023'], ['Sun, 31 Dec 2023'], ['9', '10']])(
    'cannot be text that is out of order, such as %s',
    async (...values) => {
      const from = await texts(...values);
      for (const mode of ['incremental', 'date-range'] as const) {
        const { message } = await failureOf(copy(from, absentDatabase('sqlite'), { load: { ...load, mode } }));
        expect(message).toContain('rows would be missed');
      }
    },
  );

  test.each([['2023-12-31T10:00:00Z'], ['2023/12/31'], ['20231231', '20240101'], ['01HZX3', '01HZY0']])(
    'can be text such as %s',
    async (...values) => {
      expect((await copy(await texts(...values), absentDatabase('sqlite'), { load })).rows).toBe(values.length + 1);
    },
  );

  test.skipIf(missing('postgres'))('cannot be of a type that is only read as text', async () => {
    const from = await databaseWith('postgres', "CREATE TABLE t AS SELECT interval '9 days' AS at");
    expect((await failureOf(copy(from, absentDatabase('sqlite'), { load }))).message).toContain('"9 days"');
  });

  test('has its look-back checked by the first run, and is named if no mode goes by it', async () => {
    const { from, to } = await ends('');
    expect((await failureOf(copy(from, to, { load: { ...load, lookBack: 'soon' } }))).message).toContain('"soon"');
    const { notes } = await copy(from, to, { load: { cursor: 'at', lookBack: '1 day', start: '' } });
    expect(notes).toMatchObject([
      {
        message: 'These options have no effect in snapshot mode: the cursor, the look-back.',
        remedies: [{ option: 'cursor' }, { option: 'lookBack' }],
      },
    ]);
  });
});
