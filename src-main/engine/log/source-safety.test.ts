import { describe, expect, test } from 'vitest';
import { absentDatabase, createCli, missing, type TestDatabase } from '../../../test-support/index.ts';
import { withLogin } from '../../../test-support/logins.ts';
import {
  FROM_LOG,
  logServer,
  catchUp,
  eventually,
  follow,
  loggedDatabase,
  syncFromLog,
} from '../../../test-support/logs.ts';
import { copy, databaseWith, engine, failureOf, isMySqlItself, transferOf } from '../../../test-support/transfers.ts';

const skip = missing('postgres', 'mysql');
const TABLE = 'CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1);';

const leftIn = (database: TestDatabase) =>
  database.query(`SELECT 'slot' FROM pg_replication_slots WHERE database = current_database()
    UNION ALL SELECT 'publication' FROM pg_publication`);

/** The indented lines of a refusal. */
const statementsIn = ({ message }: Error) => message.split('\n').filter((line) => line.startsWith('  '));

describe.skipIf(skip)('before anything is changed', () => {
  test('a server without a log is told what to set', async () => {
    const [unlogged, to] = [await databaseWith('postgres', TABLE), absentDatabase('sqlite')];
    const postgres = await failureOf(syncFromLog(unlogged, to));
    expect(statementsIn(postgres)).toEqual(['  ALTER SYSTEM SET wal_level = logical;']);
    const ends = ['--from', unlogged.url, '--to', to.url];
    const { stderr } = await createCli().run(['transfer', ...ends, '--mode', 'sync', '--from-log']);
    expect(stderr.split('\n')).toContain('      ALTER SYSTEM SET wal_level = logical;');
    if (!(await isMySqlItself())) {
      const mariadb = await failureOf(engine.plan(transferOf(await databaseWith('mysql', TABLE), to, FROM_LOG)));
      expect(statementsIn(mariadb)).toContain('  log_bin');
    }
    expect(await to.exists()).toBe(false);
  });

  test.each([
    ['postgres', 'GRANT SELECT ON t TO {login}'],
    ['mysql', 'GRANT SELECT ON {database}.* TO {login}'],
  ] as const)('the statements that a login of %s lacks are all that it needs', async (vendor, grants) => {
    const [from, to] = [await withLogin(await loggedDatabase(vendor, TABLE), grants), absentDatabase('sqlite')];
    await from.exec(statementsIn(await failureOf(syncFromLog(from, to))).join('\n'));
    await syncFromLog(from, to);
    await from.exec('INSERT INTO t VALUES (2)');
    expect(await catchUp(from, to)).toEqual([]);
  });

  test('what cannot come from a log is refused', async () => {
    const [from, to] = [await loggedDatabase('postgres', TABLE), absentDatabase('sqlite')];
    const file = await databaseWith('sqlite', TABLE);
    const refusals = await Promise.all(
      [
        copy(from, to, { fromLog: true }),
        copy(from, to, { load: { mode: 'sync' }, follow: true }),
        syncFromLog(from, to, { query: 'SELECT 1' }),
        syncFromLog(file, to),
      ].map(failureOf),
    );
    expect(refusals.map(({ kind }) => kind)).toEqual(['usage', 'usage', 'usage', 'usage']);
  });
});

describe.skipIf(skip)("PostgreSQL's slot and publication", () => {
  test('are not left by a dry run or by a first run that fails', async () => {
    const from = await loggedDatabase('postgres', TABLE);
    const to = await databaseWith('sqlite', 'CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (9)');
    await engine.plan(transferOf(from, to, FROM_LOG));
    expect(await leftIn(from)).toEqual([]);
    expect((await failureOf(syncFromLog(from, to))).kind).toBe('not-owner');
    await eventually(() => leftIn(from)).toEqual([]);
  });

  test('leave out the tables whose updates they would break, which are compared', async () => {
    const from = await loggedDatabase(
      'postgres',
      `${TABLE} CREATE TABLE bag (v int); CREATE TABLE muted (id int PRIMARY KEY, v int); ALTER TABLE muted REPLICA IDENTITY NOTHING;
       CREATE UNLOGGED TABLE quick (id int PRIMARY KEY); CREATE TABLE late (id int PRIMARY KEY DEFERRABLE);
       CREATE TABLE other (id int PRIMARY KEY, code int NOT NULL UNIQUE); ALTER TABLE other REPLICA IDENTITY USING INDEX other_code_key;
       INSERT INTO bag VALUES (1); INSERT INTO muted VALUES (1, 1); INSERT INTO late VALUES (1), (2); INSERT INTO other VALUES (1, 1)`,
    );
    const to = absentDatabase('sqlite');
    const { notes } = await syncFromLog(from, to);
    expect(notes.map(({ message }) => message).join()).toMatch(/no primary key or other replica identity: "bag"/);
    expect(notes.map(({ message }) => message).join()).not.toContain('Publications');
    const published = () => from.query('SELECT tablename FROM pg_publication_tables ORDER BY 1');
    expect(await published()).toEqual(['other', 't']);
    await from.exec(
      'UPDATE bag SET v = 2; UPDATE muted SET v = 2; INSERT INTO quick VALUES (1); UPDATE late SET id = id + 1; UPDATE other SET id = 2',
    );
    expect(await catchUp(from, to)).toEqual([]);

    await from.exec('ALTER TABLE t DROP CONSTRAINT t_pkey; ALTER TABLE bag ADD PRIMARY KEY (v)');
    await catchUp(from, to);
    expect(await published()).toEqual(['bag', 'other']);
  });

  test('are given up past the bound, even while the destination is away', async () => {
    const [from, to] = [await loggedDatabase('postgres', TABLE), absentDatabase('postgres')];
    const options = { maxLogGigabytes: 0.001 };
    const grow = () =>
      from.exec(
        "INSERT INTO t SELECT max(id) + 1 FROM t; SELECT pg_logical_emit_message(true, 'x', repeat('x', 2000000))",
      );
    await syncFromLog(from, to, options);
    await grow();
    expect(await catchUp(from, to, options)).toEqual([expect.stringContaining('held more than 0.001 GB')]);
    await grow();
    await failureOf(syncFromLog(from, { url: Object.assign(new URL(to.url), { password: 'wrong' }).href }, options));
    expect(await leftIn(from)).toEqual([]);
  });

  test('move on while the tables are idle', async () => {
    const from = await loggedDatabase('postgres', `${TABLE} CREATE TABLE busy (n int)`);
    await follow(from, absentDatabase('sqlite'), { tables: ['t'] });
    const [end] = await from.query('INSERT INTO busy VALUES (1) RETURNING pg_current_wal_insert_lsn()');
    const slot = `SELECT confirmed_flush_lsn > '${end}' FROM pg_replication_slots WHERE database = current_database()`;
    await eventually(() => from.query(slot)).toEqual(['t']);
  });

  test('go with their definition, with a new choice of tables, or by one command', async () => {
    const [cli, from] = [createCli(), await loggedDatabase('postgres', TABLE)];
    const run = async (...args: string[]) => {
      const { status, stdout, stderr } = await cli.run(args);
      expect(status, stderr).toBe(0);
      return stdout;
    };
    const transfer = ['--from', from.url, '--mode', 'sync', '--from-log', '--to'];
    await run('definitions', 'add', 'replica', ...transfer, 'a.db');
    await run('run', 'replica');
    await run('transfer', ...transfer, 'b.db');
    await run('transfer', ...transfer, 'b.db', '--table', 't');
    expect((await run('slots', '--from', from.url)).match(/dataportal_\w+ +[\d.]+ MB +no/g)).toHaveLength(2);
    expect(await run('definitions', 'remove', 'replica')).toContain('Dropped the replication slot');
    expect(await leftIn(from)).toEqual(['slot', 'publication']);
    await run('slots', 'drop', '--all', '--from', from.url);
    expect(await leftIn(from)).toEqual([]);
    expect(await run('cutover', '--from', from.url, '--to', 'b.db', '--drop-slot')).toContain('No differences');
    expect(await leftIn(from)).toEqual([]);
  });
});

test.skipIf(skip).each(['postgres', 'mysql'] as const)('the log of %s is read over verified TLS', async (vendor) => {
  const [server, database] = [await logServer(vendor), await loggedDatabase(vendor, TABLE)];
  const grants = {
    postgres: 'ALTER ROLE {login} SUPERUSER',
    mysql: 'GRANT ALL ON *.* TO {login} REQUIRE SSL',
  };
  const login = await withLogin(database, grants[vendor]);
  const binding = vendor === 'postgres' ? '&channelBinding=require' : '';
  const [from, to] = [{ url: `${login.url}?tls=verify&caFile=${server.caFile}${binding}` }, absentDatabase('sqlite')];
  await syncFromLog(from, to);
  await database.exec('INSERT INTO t VALUES (2)');
  expect(await catchUp(from, to)).toEqual([]);
});
