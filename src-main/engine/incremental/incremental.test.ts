import { describe, expect, test } from 'vitest';
import { absentDatabase, missing } from '../../../test-support/index.ts';
import { scratchFolder } from '../../../test-support/scratch.ts';
import {
  copy,
  databaseWith,
  engine,
  failureOf,
  numbers,
  transferOf,
  type TransferOptions,
  vendors,
} from '../../../test-support/transfers.ts';
import { connections } from '../../connectors/endpoints.ts';
import { createEngine } from '../index.ts';

const routes = [
  ['mysql', 'postgres'],
  ['sqlite', 'mysql'],
  ['postgres', 'sqlite'],
] as const;

const days = (...each: number[]) =>
  each.map((day) => `(${day}, 'v${day}', '2024-01-${String(day).padStart(2, '0')} 10:00:00')`).join(', ');

describe.skipIf(missing(...vendors)).each(routes)('an incremental load from %s to %s', (source, destination) => {
  async function loaded(key: string, cursor = 'at', rows = `VALUES ${days(1, 3, 5, 9)}`) {
    const from = await databaseWith(
      source,
      `CREATE TABLE t (id int ${key}, v varchar(9), at {timestamp}); INSERT INTO t ${rows}`,
    );
    const to = absentDatabase(destination);
    const run = (more?: TransferOptions, resetWatermarks?: boolean) =>
      copy(from, to, { ...more, load: { mode: 'incremental', cursor, ...more?.load } }, { resetWatermarks });
    await run();
    return { from, to, run, ids: async () => (await to.query('SELECT id FROM t ORDER BY id')).join() };
  }

  describe.each(['PRIMARY KEY', ''])('with the key "%s"', (key) => {
    test('takes a row behind the look-back, though a purge leaves the counts as they were', async () => {
      const { from, run, ids } = await loaded(key);
      await from.exec(`DELETE FROM t WHERE id = 1; INSERT INTO t VALUES ${days(4)}`);
      expect(await run({ verify: true })).toMatchObject({ inserted: 1, updated: 0, deleted: 0 });
      expect(await run()).toMatchObject({ rows: 1, inserted: 0, updated: 0, deleted: 0 });
      expect(await ids()).toBe('1,3,4,5,9');
    });

    test('fills a copy that was emptied, wholly or in part', async () => {
      const { from, to, run, ids } = await loaded(key);
      await to.exec('DELETE FROM t');
      await run();
      expect(await ids()).toBe('1,3,5,9');
      await from.exec('DELETE FROM t WHERE id = 1');
      await run();
      await to.exec('DELETE FROM t WHERE id = 3');
      await run();
      expect(await ids()).toBe('1,3,5,9');
    });

    test('keeps the rows that the source purges, inside the look-back too, and after a reset', async () => {
      const { from, run, ids } = await loaded(key);
      await from.exec("DELETE FROM t; INSERT INTO t VALUES (10, 'new', '2024-01-09 10:00:00')");
      await run();
      await run({}, true);
      expect(await ids()).toBe('1,3,5,9,10');
    });

    test('stops when the numbers start again, and names the watermark', async () => {
      const { from, run, to } = await loaded(
        key,
        'id',
        `SELECT n, 'old', NULL FROM ${numbers(source, 3000)} WHERE n <> 2`,
      );
      await from.exec("INSERT INTO t VALUES (2, 'old', NULL)");
      expect((await run()).inserted).toBe(1);
      // The new rows first have just the numbers that lay behind the look-back, and then only one.
      for (const kept of [2000, 2]) {
        await from.exec(`DELETE FROM t WHERE id >= ${kept}; UPDATE t SET v = 'new'`);
        expect((await failureOf(run())).message).toContain('its watermark, 3000');
      }
      expect(await to.query('SELECT v, count(*) FROM t GROUP BY v')).toEqual(['old|3000']);
    });

    test('stops when the numbers of a small table start again, but not when its last rows are deleted', async () => {
      const { from, run, to } = await loaded(key, 'id', `SELECT n, 'old', NULL FROM ${numbers(source, 20)}`);
      await from.exec('DELETE FROM t WHERE id > 18');
      await run();
      for (const rows of [3, 30]) {
        await from.exec(`DELETE FROM t; INSERT INTO t SELECT n, 'new', NULL FROM ${numbers(source, rows)}`);
        if (key || rows === 3) expect((await failureOf(run())).message).toContain('its watermark, 20');
      }
      expect(await to.query('SELECT v, count(*) FROM t GROUP BY v')).toEqual(['old|20']);
    });

    test('gives a new column its values in the old rows', async () => {
      const { from, to, run } = await loaded(key);
      await from.exec("ALTER TABLE t ADD state varchar(9); UPDATE t SET state = 'old'");
      await run({ restructure: true });
      expect(await to.query('SELECT state, count(*) FROM t GROUP BY state')).toEqual(['old|4']);
      expect((await run({ restructure: true })).rows).toBe(1);
    });
  });

  test('takes a change that lies behind a watermark which one row has put hours ahead', async () => {
    const hoursAgo = (hours: number) =>
      new Date(Date.now() - hours * 3_600_000).toISOString().slice(0, 19).replace('T', ' ');
    const { from, to, run } = await loaded(
      'PRIMARY KEY',
      'at',
      `VALUES (1, 'a', '${hoursAgo(21)}'), (2, 'ahead', '${hoursAgo(13)}')`,
    );
    await from.exec(`UPDATE t SET v = 'changed', at = '${hoursAgo(20)}' WHERE id = 1`);
    await run();
    await from.exec(`INSERT INTO t VALUES (3, 'new', '${hoursAgo(19)}')`);
    await run();
    expect(await to.query('SELECT v FROM t ORDER BY id')).toEqual(['changed', 'ahead', 'new']);
  });

  test('without a key counts equal rows, and doubles no old row that was edited', async () => {
    const { from, run, ids } = await loaded('');
    await from.exec(`UPDATE t SET v = 'edited' WHERE id = 5; INSERT INTO t VALUES ${days(1, 9, 9)}`);
    await run();
    await run();
    expect(await ids()).toBe('1,1,3,5,9,9,9');
  });

  test('without a key stops rather than put a changed row beside its old version', async () => {
    const { from, to, run, ids } = await loaded('');
    await from.exec("UPDATE t SET v = 'edited', at = '2099-01-01 00:00:00' WHERE id = 1");
    for (const load of [undefined, { mode: 'period', period: '1 day' } as const])
      expect((await failureOf(run({ load }))).remedies).toContainEqual(
        expect.objectContaining({ option: 'key', value: 'id' }),
      );
    await run({ load: { key: ['id'] } });
    expect(await to.query("SELECT id FROM t WHERE v = 'edited'")).toEqual(['1']);
    await from.exec('UPDATE t SET id = 10 WHERE id = 9');
    expect((await failureOf(run())).message).toContain('other rows with the same "at"');
    expect(await ids()).toBe('1,3,5,9');
  });

  test('takes a unique column without NULL as its key', async () => {
    const { from, to, run } = await loaded('NOT NULL UNIQUE');
    await from.exec("UPDATE t SET v = 'edited', at = '2024-02-01 00:00:00' WHERE id = 1");
    expect(await run()).toMatchObject({ inserted: 0, updated: 1 });
    expect(await to.query('SELECT v FROM t WHERE id = 1')).toEqual(['edited']);
  });

  test('without a key stops where a new column would cost archived rows', async () => {
    const { from, run, ids } = await loaded('');
    await from.exec('DELETE FROM t WHERE id = 1; ALTER TABLE t ADD state int');
    expect((await failureOf(run({ restructure: true }))).message).toContain('would lose 1 row');
    expect(await ids()).toBe('1,3,5,9');
  });

  test('reads no older row while nothing has changed there, nor when told to trust the cursor', async () => {
    const { from, to, run, ids } = await loaded('PRIMARY KEY');
    let reads = 0;
    const watched = createEngine({
      ...connections,
      async openDestination(endpoint, signal) {
        const opened = await connections.openDestination(endpoint, signal);
        const readRows = opened.readRows.bind(opened);
        opened.readRows = (...request) => (reads++, readRows(...request));
        return opened;
      },
    });
    for (const day of [11, 12]) {
      await from.exec(`INSERT INTO t VALUES ${days(day)}`);
      await watched.transfer(transferOf(from, to, { load: { mode: 'incremental', cursor: 'at' } }));
    }
    await from.exec(`INSERT INTO t VALUES ${days(2)}`);
    await run({ load: { trustCursor: true } });
    expect([reads, await ids()]).toEqual([0, '1,3,5,9,11,12']);
    await run();
    expect(await ids()).toBe('1,2,3,5,9,11,12');
  });
});

test.skipIf(missing('sqlite'))(
  'a long log without a key is archived in DuckDB while its source purges it',
  async () => {
    const from = await databaseWith(
      'sqlite',
      `CREATE TABLE t (level int, n int); INSERT INTO t SELECT n % 3, n FROM ${numbers('sqlite', 60_000)}`,
    );
    const [to, load] = [{ url: `${scratchFolder()}/t.duckdb` }, { mode: 'incremental', cursor: 'n' } as const];
    await copy(from, to, { load });
    await from.exec('DELETE FROM t WHERE n < 9; INSERT INTO t VALUES (1, 70000)');
    expect(await copy(from, to, { load })).toMatchObject({ inserted: 1, deleted: 0 });
  },
);

test.skipIf(missing('sqlite'))('an incremental load into a CSV file misses and doubles no row', async () => {
  const from = await databaseWith(
    'sqlite',
    `CREATE TABLE t (id int, v text, at datetime); INSERT INTO t VALUES ${days(1, 5, 9)}`,
  );
  const [to, load] = [{ url: `${scratchFolder()}/t.csv` }, { mode: 'incremental', cursor: 'at' } as const];
  await copy(from, to, { load });
  await from.exec(`INSERT INTO t VALUES ${days(3, 10)}`);
  expect(await copy(from, to, { load })).toMatchObject({ inserted: 2, deleted: 0 });
  expect((await engine.verify(transferOf(from, to))).same).toBe(true);
});
