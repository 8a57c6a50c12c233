import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { missing, startServer, type TestServer } from '../../../../test-support/index.ts';
import { withLogin } from '../../../../test-support/logins.ts';
import { copy, databaseWith, failureOf, tablesOf } from '../../../../test-support/transfers.ts';
import { StagingNames } from '../../kit/sql/staging.ts';
import { postponeSql } from './leftovers.ts';

describe.skipIf(missing('postgres'))('a PostgreSQL server with logical replication and a small lock table', () => {
  let server: TestServer;
  beforeAll(async () => {
    // Its lock table is for 10 × (20 + 1 + 1 + 4 + 4) = 300 locks.
    const settings = { max_locks_per_transaction: '10', max_connections: '20', autovacuum_max_workers: '1' };
    server = await startServer('postgres', {
      settings: { ...settings, max_worker_processes: '4', max_wal_senders: '4', wal_level: 'logical' },
    });
  }, 120_000);
  afterAll(() => server.stop());

  test.each(['ALL TABLES', 'TABLES IN SCHEMA public'])('keeps the subscribers of %s replicating', async (what) => {
    const tables = 'CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE other (id int PRIMARY KEY)';
    const from = await databaseWith('sqlite', 'CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)');
    const [admin, subscriber] = [
      await databaseWith('postgres', tables, server.url),
      await databaseWith('postgres', tables, server.url),
    ];
    const to = await withLogin(admin, 'GRANT CREATE ON SCHEMA public TO {login}; ALTER TABLE t OWNER TO {login}');
    await to.exec(
      `CREATE PUBLICATION all_of FOR ${what}; SELECT pg_create_logical_replication_slot('${to.name}', 'pgoutput')`,
    );
    await subscriber.exec(
      `CREATE SUBSCRIPTION ${to.name} CONNECTION '${admin.url}' PUBLICATION all_of WITH (create_slot = false, copy_data = false)`,
    );

    const { message, remedies } = await failureOf(copy(from, to, { tables: ['t'], replaceExisting: true }));
    expect(message).toMatch(/subscribers of a publication.*"all_of"/);
    expect(remedies).toMatchObject([{ option: 'mode', value: 'replace-rows' }]);
    await copy(from, to, { load: { mode: 'replace-rows' } });
    await from.exec(
      'UPDATE t SET id = 2; CREATE TABLE fresh (id integer PRIMARY KEY AUTOINCREMENT); INSERT INTO fresh VALUES (1)',
    );
    const { notes } = await copy(from, to, { load: { mode: 'replace-rows' } });
    expect(notes.map((note) => note.message)).toEqual([
      expect.stringMatching(/are created.*"fresh"/),
      expect.stringContaining('"fresh" are in a publication'),
    ]);
    expect(await to.query("SELECT relname FROM pg_class WHERE relpersistence = 'u'")).toEqual([]);

    await to.exec('INSERT INTO other VALUES (7)');
    await expect.poll(() => subscriber.query('TABLE t UNION ALL TABLE other'), { timeout: 30_000 }).toEqual(['2', '7']);
    await subscriber.exec(`DROP SUBSCRIPTION ${to.name}`);
  });

  const many = (count: number) =>
    Array.from(
      { length: count },
      (_, at) => `CREATE TABLE t${at} (id integer PRIMARY KEY AUTOINCREMENT); INSERT INTO t${at} VALUES (1)`,
    ).join(';');
  const namesSql = "SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace ORDER BY 1";

  test('refreshes more tables than it has locks for with their indexes and sequences', async () => {
    const [from, to] = [await databaseWith('sqlite', `BEGIN; ${many(110)}; COMMIT`), await server.createDatabase()];
    await copy(from, to);
    const names = await to.query(namesSql);
    expect(names).toEqual(expect.arrayContaining(['t109', 't109_id_seq', 't109_pkey']));
    await to.exec('GRANT USAGE ON SEQUENCE t5_id_seq TO PUBLIC');
    await from.exec('INSERT INTO t7 VALUES (2)');
    await copy(from, to);
    expect(await to.query(namesSql)).toEqual(names);
    expect(
      await to.query("SELECT nextval('t7_id_seq'), has_sequence_privilege('public', 't5_id_seq', 'USAGE')"),
    ).toEqual(['3|t']);
  });

  test('has postponed renames finished by the next run', async () => {
    const [from, to] = [await databaseWith('sqlite', many(1)), await server.createDatabase()];
    const renames = [{ schema: 'public', name: '_dataportal_1_i0', to: 'by_id' }];
    await to.exec(
      `CREATE TABLE a (id int); CREATE INDEX _dataportal_1_i0 ON a (id); ${postponeSql('public', new StagingNames(), renames).join(';')}`,
    );
    await copy(from, to);
    expect([await to.query("SELECT 'by_id'::regclass"), await tablesOf(to)]).toEqual([
      ['by_id'],
      ['_dataportal', 'a', 't0'],
    ]);
  });

  test('refuses at the start what cannot fit, and names the setting that it takes', async () => {
    const [from, to] = [await databaseWith('sqlite', `BEGIN; ${many(600)}; COMMIT`), await server.createDatabase()];
    const events: string[] = [];
    const { message } = await failureOf(copy(from, to, {}, { onProgress: ({ type }) => events.push(type) }));
    expect(message).toMatch(/max_locks_per_transaction from 10 to 2[01] /);
    expect([events.includes('table'), await tablesOf(to)]).toEqual([false, []]);
  });
});
