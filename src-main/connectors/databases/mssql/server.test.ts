import { describe, expect, test, vi } from 'vitest';
import { absentDatabase, missing } from '../../../../test-support/index.ts';
import { mssqlDatabases, mssqlServer } from '../../../../test-support/mssql.ts';
import { copy, databaseWith, engine, failureOf, transferOf } from '../../../../test-support/transfers.ts';
import { parseEndpoint } from '../../endpoints.ts';
import type { Settings } from './index.ts';
import { MsSession } from './session.ts';

const { absent, create } = mssqlDatabases();

const isBabelfish = async (database: { query(sql: string): Promise<string[]> }) =>
  Boolean((await database.query('SELECT @@VERSION'))[0]?.startsWith('Babelfish'));

describe.skipIf(!mssqlServer || missing('postgres'))('on a server', () => {
  test('its own types stay as they are, and arrive exactly elsewhere', async () => {
    const from = await create(
      `CREATE TABLE t (m money, d datetime, s smalldatetime, o datetimeoffset(3), v varchar(9), b binary(2), x xml, n tinyint);
       INSERT INTO t VALUES (922337203685477.5807, '2024-03-10T02:30:00.997', '2024-03-10T02:30:00', '2024-03-10 02:30:00.123 +05:30', N'é', 0x00ff, '<a>b</a>', 255)`,
    );
    const [same, other] = [absent(), absentDatabase('postgres')];
    await copy(from, same, { verify: true });
    expect(await same.query('SELECT DATEPART(tzoffset, o), DATEPART(ms, d), v FROM t')).toEqual(['330|997|é']);
    await copy(same, other, { verify: true });
    expect(await other.query('SELECT * FROM t')).toEqual([
      '922337203685477.5807|2024-03-10 02:30:00.997|2024-03-10 02:30:00|2024-03-09 21:00:00.123+00|é|\\x00ff|<a>b</a>|255',
    ]);
  });

  test.each([
    ['datetime', 'timestamp(3)', '2024-01-01 00:00:00.001'],
    ['smalldatetime', 'timestamp(0)', '2024-01-01 00:00:01'],
    ['float', 'float8', '5e-324'],
    ['float', 'float8', 'NaN'],
  ])('a column of %s refuses the %s %s, which it would change', async (native, type, value) => {
    const from = await databaseWith('postgres', `CREATE TABLE t (v ${type}); INSERT INTO t VALUES ('${value}')`);
    const to = await create(`CREATE TABLE t (v ${native})`);
    expect(await failureOf(copy(from, to, { load: { mode: 'append' } }))).toMatchObject({
      kind: 'value',
      tables: ['t'],
    });
    expect(await to.query('SELECT count(*) FROM t')).toEqual(['0']);
  });

  test('a character that a code page lacks never becomes another', async () => {
    const from = await databaseWith('postgres', "CREATE TABLE t (v varchar(9)); INSERT INTO t VALUES ('中')");
    const to = await create('CREATE TABLE t (v varchar(9) COLLATE SQL_Latin1_General_CP1_CI_AS)');
    // Babelfish stores any character in a varchar.
    const takesAny = await isBabelfish(to);
    const run = copy(from, to, { load: { mode: 'append' } });
    await (takesAny ? run : expect(run).rejects.toThrow('would change "中"'));
    expect(await to.query('SELECT CAST(v AS nvarchar(9)) FROM t')).toEqual(takesAny ? ['中'] : []);
  });

  test('schemas, counters and unique NULLs are carried, and an upsert keeps the ids', async () => {
    const from = await databaseWith(
      'postgres',
      'CREATE SCHEMA sales; CREATE TABLE sales.t (id serial PRIMARY KEY, u int UNIQUE); INSERT INTO sales.t (u) VALUES (NULL), (NULL)',
    );
    const to = absent();
    await copy(from, to);
    await from.exec('UPDATE sales.t SET u = 1 WHERE id = 1; INSERT INTO sales.t VALUES (9, 2)');
    await copy(from, to, { load: { mode: 'upsert' } });
    await to.query('INSERT INTO sales.t (u) VALUES (NULL)');
    expect(await to.query('SELECT * FROM sales.t ORDER BY id')).toEqual(['1|1', '2|NULL', '9|2', '10|NULL']);
    await expect(to.query('UPDATE sales.t SET u = 1')).rejects.toThrow();
  });

  test('a query may have WITH, ORDER BY and parameters, and cannot write', async () => {
    const [from, to] = [
      await create('CREATE TABLE t (n int); INSERT INTO t VALUES (1), (2), (3)'),
      absentDatabase('postgres'),
    ];
    const query = 'WITH a AS (SELECT n FROM t WHERE n > :Least) SELECT n FROM a ORDER BY n';
    const { tables } = await copy(
      from,
      to,
      { query, parameters: [{ name: 'Least', type: 'number' }] },
      { values: { Least: '1.5' } },
    );
    expect(await to.query(`SELECT n FROM "${tables[0]?.destination}" ORDER BY 1`)).toEqual(['2', '3']);
    for (const sql of ['SELECT 1 AS n DELETE FROM t', 'SELECT n INTO u FROM t'])
      await failureOf(copy(from, to, { query: sql }));
    expect(await from.query('SELECT count(*) FROM t')).toEqual(['3']);
  });

  test('a large table loads in rounds, and a preview leaves it early', async () => {
    const from = await databaseWith(
      'postgres',
      "CREATE TABLE t AS SELECT n, repeat('x', 200) s FROM generate_series(1, 50000) n",
    );
    const to = absent();
    expect((await copy(from, to, { verify: true })).rows).toBe(50_000);
    expect((await engine.preview(transferOf(to, from, { tables: ['t'] }), 't')).rows.length).toBeGreaterThan(0);
  });

  test('text that fills its column with characters of two units is verified', async () => {
    const from = await databaseWith('postgres', "CREATE TABLE t (v varchar(3)); INSERT INTO t VALUES ('😀😀😀')");
    const to = absent();
    expect((await copy(from, to, { verify: true })).verified).toBe(true);
    expect(await to.query('SELECT v FROM t')).toEqual(['😀😀😀']);
  });

  test('restructuring widens a column and adds another', async ({ skip }) => {
    const from = await databaseWith(
      'postgres',
      'CREATE TABLE t (v bigint, n int); INSERT INTO t VALUES (5000000000, 1)',
    );
    const to = await create('CREATE TABLE t (v int NULL); INSERT INTO t VALUES (7)');
    skip(await isBabelfish(to), 'Babelfish takes no NULL or COLLATE in ALTER COLUMN');
    await copy(from, to, { load: { mode: 'append' }, restructure: true });
    expect(await to.query('SELECT v, n FROM t ORDER BY v')).toEqual(['7|NULL', '5000000000|1']);
  });

  test('two foreign keys that would cascade updates into one table both hold', async () => {
    const from = await databaseWith(
      'postgres',
      `CREATE TABLE p (id int PRIMARY KEY); INSERT INTO p VALUES (1);
       CREATE TABLE c (a int REFERENCES p ON UPDATE CASCADE, b int REFERENCES p ON UPDATE CASCADE)`,
    );
    const to = absent();
    await copy(from, to);
    await to.query('INSERT INTO c VALUES (1, 1)');
    for (const row of ['1, 2', '2, 1']) await expect(to.query(`INSERT INTO c VALUES (${row})`)).rejects.toThrow();
  });

  test('foreign keys to existing tables that the server refuses are reported, and the rows arrive once', async () => {
    const from = await databaseWith(
      'postgres',
      `CREATE TABLE p (id int PRIMARY KEY); CREATE TABLE q (id int PRIMARY KEY); INSERT INTO p VALUES (1); INSERT INTO q VALUES (1);
       CREATE TABLE c (a int REFERENCES p, b int); INSERT INTO c VALUES (1, 7); ALTER TABLE c ADD FOREIGN KEY (b) REFERENCES q NOT VALID`,
    );
    const to = await create('CREATE TABLE p (id int); CREATE TABLE q (id int PRIMARY KEY)');
    const said = (await copy(from, to, { load: { mode: 'append' } })).notes.map(({ message }) => message).join();
    expect(said).toContain('"c_a_fkey" of "c" is not carried. SQL Server says');
    expect(await to.query('SELECT * FROM c, p, q')).toEqual(['1|7|1|1']);
    // Babelfish adds no key WITH NOCHECK.
    if (await isBabelfish(to)) return expect(said).toContain('"c_b_fkey" of "c" is not carried');
    expect(said).toContain('"c_b_fkey" of "c" is carried unvalidated');
    await expect(to.query('INSERT INTO c VALUES (1, 2)')).rejects.toThrow();
  });

  test('a trigger fires on the table that replaces its own', async () => {
    const from = await databaseWith('postgres', 'CREATE TABLE t (n int); INSERT INTO t VALUES (1)');
    const to = await create('CREATE TABLE seen (n int)');
    await copy(from, to);
    await to.query('CREATE TRIGGER noting ON t AFTER INSERT AS INSERT INTO seen SELECT n FROM inserted');
    await copy(from, to);
    await to.query('INSERT INTO t VALUES (2)');
    expect(await to.query('SELECT n FROM seen')).toEqual(['2']);
  });

  test('an idle session keeps its connection in use, without getting in the way of a query', async ({
    onTestFinished,
  }) => {
    vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
    onTestFinished(() => void vi.useRealTimers());
    const settings = parseEndpoint(mssqlServer ?? '').settings as Settings;
    const session = await MsSession.connect(settings, settings.database);
    await session.rows('SELECT 1 UNION SELECT 2');
    vi.runOnlyPendingTimers();
    const counting = session.rows('SELECT @@ROWCOUNT');
    vi.runOnlyPendingTimers();
    expect(await counting).toEqual([[1]]);
    session.close();
  });

  test.for([
    ['an index that ignores duplicates', 'CREATE TABLE t (v varchar(9) PRIMARY KEY WITH (IGNORE_DUP_KEY = ON))'],
    ['a column that trims', 'SET ANSI_PADDING OFF; CREATE TABLE t (v varchar(9))'],
  ])('%s loses nothing in silence', async ([, sql = ''], { skip }) => {
    const to = await create();
    skip(await isBabelfish(to), 'Babelfish lacks it');
    await to.query(sql);
    const from = await databaseWith('postgres', "CREATE TABLE t (v varchar(9)); INSERT INTO t VALUES ('a'), ('a ')");
    expect((await failureOf(copy(from, to, { load: { mode: 'append' } }))).tables).toEqual(['t']);
    expect(await to.query('SELECT count(*) FROM t')).toEqual(['0']);
  });

  test('a wrong password and a missing database are named', async () => {
    const wrong = Object.assign(new URL(mssqlServer ?? ''), { password: 'wrong' }).href;
    expect((await failureOf(copy({ url: wrong }, absentDatabase('sqlite')))).kind).toBe('login');
    expect((await failureOf(copy(absent(), absentDatabase('sqlite')))).kind).toBe('not-found');
  });
});
