import { request } from 'undici';
import { describe, expect, test } from 'vitest';
import { absentDatabase, createCli, missing } from '../../../test-support/index.ts';
import {
  FROM_LOG,
  eventually,
  expectEqual,
  follow,
  logServer,
  logVendors,
  loggedDatabase,
} from '../../../test-support/logs.ts';
import { serve } from '../../../test-support/service.ts';
import { copy, databaseWith, engine, transferOf } from '../../../test-support/transfers.ts';

const skip = missing('postgres', 'mysql');
const TABLE = 'CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1);';

describe.skipIf(skip).each(logVendors)('following the log of %s', (vendor) => {
  test('outlasts a restart and a new structure, lets other runs in, and stops with its totals', async () => {
    const [from, to] = [await loggedDatabase(vendor, TABLE), absentDatabase(vendor === 'mysql' ? 'postgres' : 'mysql')];
    const { events, stop } = await follow(from, to);
    const arrives = async (sql: string, query: string, rows: string[]) => {
      await from.exec(sql);
      await eventually(() => to.query(query).catch(() => [])).toEqual(rows);
    };
    await arrives('INSERT INTO t VALUES (2)', 'SELECT count(*) FROM t', ['2']);
    await copy(await databaseWith('sqlite', 'CREATE TABLE beside (n INT)'), to, { tables: ['beside'] });
    // An orderly shutdown waits for whoever reads the log.
    await (await logServer(vendor)).restart();
    await arrives('DELETE FROM t WHERE id = 1', 'SELECT id FROM t', ['2']);
    await arrives('CREATE TABLE u (id INT PRIMARY KEY); INSERT INTO u VALUES (7)', 'SELECT id FROM u', ['7']);
    await arrives('ALTER TABLE u ADD n INT DEFAULT 3', 'SELECT n FROM u', ['3']);
    await arrives('UPDATE u SET n = 4', 'SELECT n FROM u', ['4']);
    expect(await engine.cutOver(transferOf(from, to, FROM_LOG))).toMatchObject({ same: true });
    await eventually(() => events.some(({ type }) => type === 'lag')).toBe(true);
    expect((await stop()).tables.find(({ source }) => source === 't')).toMatchObject({ inserted: 2, deleted: 1 });
    await expectEqual(from, to);
  });
});

test.skipIf(skip)('the command follows until a signal, and then succeeds', async () => {
  const [from, to] = [await loggedDatabase('mysql', TABLE), absentDatabase('postgres')];
  const ends = ['--from', from.url, '--to', to.url];
  const { waitFor, stop } = createCli().start([
    'transfer',
    ...ends,
    '--mode',
    'sync',
    '--from-log',
    '--follow',
    '--json',
  ]);
  await waitFor(/Following the source's log/);
  await from.exec('INSERT INTO t VALUES (2)');
  await waitFor(/Following: lag [\d.]+ s, 2 rows so far/);
  const { status, stdout } = await stop();
  expect([status, JSON.parse(stdout)]).toMatchObject([0, { success: true, inserted: 2 }]);
});

test.skipIf(skip)('a definition follows while the service runs, with its lag in the run and the metrics', async () => {
  const [from, to] = [await loggedDatabase('postgres', TABLE), absentDatabase('postgres')];
  const { api, ended, waitFor } = await serve(createCli({ DATAPORTAL_MONITOR: '0' }));
  const transfer = transferOf(from, to, { ...FROM_LOG, follow: true });
  await api.definitions.store.mutate({ name: 'replica', transfer });
  const lagOf = (id: number) =>
    api.runs.get.query({ id }).then(
      ({ lag }) => lag,
      () => undefined,
    );
  await eventually(() => lagOf(1)).toMatchObject({ heldBytes: expect.any(Number) as number });
  const [, url] = await waitFor(/metrics are at (\S+)/);
  const metrics = await (await request(`${url}/metrics`)).body.text();
  expect(metrics).toMatch(
    /^dataportal_following_runs 1$[^]*^dataportal_log_lag_seconds \d[^]*^dataportal_log_held_bytes \d/m,
  );

  // Neither another transfer into the destination nor a request for this one waits for the end.
  const beside = transferOf(await databaseWith('sqlite', 'CREATE TABLE beside (n INT)'), to, { tables: ['beside'] });
  await from.exec('INSERT INTO t VALUES (2)');
  for (const asked of [{ transfer: beside }, { definition: 'replica' }])
    expect(await ended((await api.transfer.start.mutate(asked)).id)).toMatchObject({ status: 'succeeded' });
  expect(await to.query('SELECT count(*) FROM t')).toEqual(['2']);

  await api.definitions.store.mutate({
    name: 'replica',
    loadedFrom: 'replica',
    transfer: { ...transfer, maxLogGigabytes: 5 },
  });
  expect(await ended(1)).toMatchObject({ status: 'succeeded', trigger: { kind: 'follow' } });
  await eventually(() => lagOf(4)).toBeDefined();
  expect((await api.definitions.delete.mutate({ names: ['replica'] })).slots).toEqual([
    expect.stringMatching(/^Dropped/),
  ]);
  await ended(4);
  expect(await engine.logReaders(transfer.from)).toEqual([]);
});
