import { cpSync, existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import {
  absentDatabase,
  createCli,
  loginOf,
  missing,
  scratchFolder,
  type TestDatabase,
} from '../../../../test-support/index.ts';
import { copy, databaseWith, engine, failureOf, transferOf } from '../../../../test-support/transfers.ts';
import { createEngine } from '../../../engine/index.ts';
import { builtFile } from '../../../platform/built.ts';
import { connections, formatEndpoint, parseEndpoint } from '../../endpoints.ts';
import { edgesTable, fixtureSql, namesTable } from '../../kit/conformance/fixture.ts';
import { copied } from '../../kit/conformance/harness.ts';
import { expectedRows, readTable } from '../../kit/conformance/spellings.ts';
import { attributesOf, joined } from './attributes.ts';
import { Catalog } from './catalog.ts';
import { selectList } from './fields.ts';
import type { Settings } from './index.ts';
import { OdbcLink } from './link.ts';
import { openSource } from './source.ts';

function through({ vendor, url }: TestDatabase) {
  if (vendor === 'sqlite') return { url: `odbc:Driver=SQLite3;Database=${url}` };
  const { host, port, user, password, database } = loginOf(url);
  return {
    url: `odbc:Driver={PostgreSQL Unicode};Server=${host};Port=${port};Database=${database};UID=${user};PWD=${password}`,
  };
}

/** It treats every driver as one that it knows nothing about. */
const stranger = createEngine({
  ...connections,
  openSource: ({ settings }, signal) => openSource(settings as Settings, signal, []),
});

test('any value survives a connection string', () => {
  fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom(...'{};= a"') }), (value) => {
      expect(
        attributesOf(
          joined([
            ['PWD', value],
            ['A', '1'],
          ]),
        ),
      ).toEqual([
        ['PWD', value],
        ['A', '1'],
      ]);
    }),
    { seed: 1 },
  );
});

test('secrets are taken out of a connection string, and refused in its field', () => {
  const endpoint = parseEndpoint('odbc:DSN=Sales;UID=ann;PWD={a;b};AuthToken=t0k');
  expect(endpoint.settings).toEqual({
    connectionString: 'DSN=Sales',
    user: 'ann',
    password: 'a;b',
    secretAttributes: 'AuthToken=t0k',
  });
  expect(formatEndpoint(endpoint)).toBe('odbc:DSN=Sales;UID=ann');
  expect(parseEndpoint('odbc:DSN=Sales;User Id=ann').settings).toEqual({ connectionString: 'DSN=Sales', user: 'ann' });
  expect(() => formatEndpoint({ connector: 'odbc', settings: { connectionString: 'DSN=x;PWD=y' } })).toThrow(
    /put its password/,
  );
});

test('values that are fetched in parts are selected after all others', () => {
  const field = (isLast: boolean, ...sql: string[]) => ({ sql, isLast, spell: String });
  expect(selectList([field(true, 'a', 'len(a)'), field(false, 'b'), field(true, 'c')])).toBe('len(a), b, a, c');
});

test('tables of one name in several databases stay apart', async () => {
  const rows = ['A', 'B'].map((catalog) => [catalog, 'public', 't', 'TABLE']);
  expect(await new Catalog({ call: () => Promise.resolve(rows as never) }).list()).toMatchObject([
    { schema: 'A.public', path: ['A', 'public'] },
    { schema: 'B.public', path: ['B', 'public'] },
  ]);
});

describe.skipIf(missing('odbc', 'postgres', 'sqlite')).each(['postgres', 'sqlite'] as const)(
  'through the %s driver',
  (vendor) => {
    const rows = `CREATE TABLE t (id int PRIMARY KEY, day date, s text); INSERT INTO t VALUES (1, '2020-01-01', 'a'), (2, '2020-02-01', 'it''s')`;

    test('values, names, keys and defaults arrive exactly', async () => {
      const tables = [edgesTable((kind) => vendor === 'postgres' || !/uint64|wideDecimal/.test(kind)), namesTable];
      const to = await copied(through(await databaseWith(vendor, fixtureSql(vendor, tables))), 'postgres');
      for (const table of tables) expect(await readTable('postgres', to, table)).toEqual(expectedRows(table));
      expect(await to.query("INSERT INTO parent (id, code) VALUES (20, 'x') RETURNING label, amount")).toEqual([
        "it's now()|-1.50",
      ]);
      expect(await to.query('DELETE FROM parent WHERE id < 3; SELECT id, friend FROM child ORDER BY 1')).toEqual([
        '2|NULL',
        '3|NULL',
      ]);
    });

    test('many rows, and values far longer than the driver declares', async () => {
      const [bytes, long] =
        vendor === 'sqlite' ? ['blob', "printf('%.400000c', 'x')"] : ['bytea', "repeat('x', 400000)"];
      const numbers = 'WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < 5000)';
      const from = await databaseWith(
        vendor,
        `CREATE TABLE t (i int, s varchar, b ${bytes}); INSERT INTO t VALUES (1, ${long}, CAST(${long} AS ${bytes}));
      ${numbers} INSERT INTO t (i) SELECT i FROM n`,
      );
      const to = await copied(through(from), 'sqlite');
      expect(await to.query('SELECT count(*), sum(length(s)), sum(length(b)) FROM t')).toEqual(['5000|400000|400000']);
    });

    test('a query takes parameters, a load goes by a range, and nothing is written', async () => {
      const [from, to] = [await databaseWith(vendor, rows), absentDatabase('sqlite')];
      const parameters = [
        { name: 'n', type: 'number' as const, default: '1.5' },
        { name: 's', type: 'text' as const, default: "it's" },
      ];
      await copy(through(from), to, { query: 'SELECT id, s FROM t WHERE id > :n AND s = :s', parameters });
      await copy(through(from), to, { tables: ['t'], load: { mode: 'date-range', cursor: 'day', end: '2020-01-15' } });
      expect(await to.query('SELECT * FROM query; SELECT * FROM t')).toEqual(["2|it's", '1|2020-01-01|a']);
      for (const query of [
        'DELETE FROM t',
        'SELECT 1; DELETE FROM t',
        'WITH d AS (DELETE FROM t RETURNING id) SELECT * FROM d',
      ])
        await failureOf(copy(through(from), to, { query }));
      expect(await from.query('SELECT count(*) FROM t')).toEqual(['2']);
    });

    test('the command line copies, and names a missing database', async () => {
      const [from, absent, to] = [await databaseWith(vendor, rows), absentDatabase(vendor), absentDatabase('sqlite')];
      const run = (source: TestDatabase) =>
        createCli().run(['transfer', '--from', through(source).url, '--to', to.url]);
      expect([(await run(absent)).status, await absent.exists(), existsSync(to.url)]).toEqual([1, false, false]);
      expect((await run(from)).status).toBe(0);
      expect(await to.query('SELECT count(*) FROM t')).toEqual(['2']);
    });
  },
);

describe.skipIf(missing('odbc', 'postgres', 'sqlite'))('an ODBC source', () => {
  test('a driver that is not known gives exact values', async () => {
    const table = edgesTable((kind, value) => !/json|duration|boolean/.test(kind) && !value.includes('\ufffd'));
    const [from, to] = [await databaseWith('postgres', fixtureSql('postgres', [table])), absentDatabase('postgres')];
    await stranger.transfer(
      transferOf(through(from), to, {
        shapes: { events: { load: { mode: 'date-range', cursor: 'day', end: '2020-01-15' } } },
      }),
    );
    expect(await readTable('postgres', to, table)).toEqual(expectedRows(table));
    expect(await to.query('SELECT id FROM events')).toEqual(['1']);
  });

  test('a driver that is not known gives long values of any size, among short ones', async () => {
    const [from, to] = [
      await databaseWith(
        'postgres',
        `CREATE TABLE t (b bytea, s text, n int, c bytea);
        INSERT INTO t SELECT repeat('a', n)::bytea, repeat('é', n), n, repeat('c', n)::bytea FROM unnest('{0,1024,1048570}'::int[]) n`,
      ),
      absentDatabase('postgres'),
    ];
    await stranger.transfer(transferOf(through(from), to));
    const digest = 'SELECT n, md5(b), md5(s), md5(c) FROM t ORDER BY 1';
    expect(await to.query(digest)).toEqual(await from.query(digest));
  });

  test('raw bytes arrive with the rest of their row, or fail', async () => {
    const connectionString = through(await databaseWith('postgres', 'SELECT 1')).url.replace('odbc:', '');
    const link = await OdbcLink.connect({ label: 'It', connectionString, driverAdvice: '', secrets: [] });
    const after = async (bytes: number) => {
      for await (const [row] of link.blocks(`SELECT repeat('a', ${bytes})::bytea, 7`, [], 1)) return row?.[1];
    };
    try {
      expect([await after(1024), await after(2_000_000)]).toEqual([7, 7]);
      await expect(after(1_048_570)).rejects.toThrow('cannot read past');
    } finally {
      link.close();
    }
  });

  test('tables of one name in the schemas public and dbo stay apart', async () => {
    const sql = 'CREATE SCHEMA dbo; CREATE TABLE t AS SELECT 1 a; CREATE TABLE dbo.t AS SELECT 2 a';
    const to = await copied(through(await databaseWith('postgres', sql)), 'postgres');
    expect(await to.query('SELECT * FROM public.t, dbo.t d')).toEqual(['1|2']);
  });

  test('the odbc package, which does not bear two threads, never enters this process', async () => {
    await copied(through(await databaseWith('sqlite', 'CREATE TABLE t (a int)')), 'sqlite');
    const { sharedObjects } = process.report.getReport() as { sharedObjects: string[] };
    expect(sharedObjects.filter((path) => path.endsWith('odbc.node'))).toEqual([]);
  });

  test('a driver that is not known fails where it would cut or change a value', async () => {
    const from = await databaseWith(
      'postgres',
      `CREATE TABLE long (s varchar); INSERT INTO long VALUES (repeat('x', 5000));
      CREATE TABLE far (d date); INSERT INTO far VALUES ('infinity')`,
    );
    const messageOf = async (table: string) =>
      (await failureOf(stranger.transfer(transferOf(through(from), absentDatabase('sqlite'), { tables: [table] }))))
        .message;
    expect(await messageOf('long')).toMatch(/column "s", row 1: .* only the start/);
    expect(await messageOf('far')).toMatch(/column "d", row 1/);
  });

  test('a missing driver and a wrong password are named, without the password', async () => {
    const to = absentDatabase('sqlite');
    expect((await failureOf(copy({ url: 'odbc:Driver=Absent' }, to))).message).toMatch(/Install that ODBC driver/);
    const { url } = through(await databaseWith('postgres', 'SELECT 1'));
    const { kind, message } = await failureOf(copy({ url: url.replace(/PWD=.*/, 'PWD=wrong-one') }, to));
    expect([kind, message.includes('wrong-one')]).toEqual(['login', false]);
  });

  test('cancelling stops the query on the server', async () => {
    const [from, controller] = [await databaseWith('postgres', 'SELECT 1'), new AbortController()];
    const sleeping = () =>
      from.query("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()");
    const transfer = transferOf(through(from), absentDatabase('sqlite'), { query: 'SELECT pg_sleep(100) AS x' });
    const failure = failureOf(engine.transfer(transfer, { signal: controller.signal }));
    await expect.poll(sleeping, { timeout: 30_000 }).toEqual(['1']);
    controller.abort();
    expect((await failure).kind).toBe('cancelled');
    await expect.poll(sleeping, { timeout: 30_000 }).toEqual(['0']);
  });
});

// It comes last, since it has every module loaded anew.
test('without the odbc package, using it says what to install', async () => {
  vi.resetModules();
  const folder = scratchFolder();
  const lonely = join(folder, 'odbc-host.js');
  cpSync(builtFile('.'), folder, { recursive: true, filter: (path) => !path.includes('renderer') });
  cpSync(builtFile('../node_modules/birpc'), join(folder, 'node_modules/birpc'), { recursive: true });
  writeFileSync(join(folder, 'package.json'), '{ "type": "module" }');
  vi.doMock('../../../platform/built.ts', () => ({ builtFile: () => lonely }));
  const fresh = await import('./source.ts');
  await expect(fresh.openSource({ connectionString: 'DSN=x' }, new AbortController().signal)).rejects.toThrow(
    /npm install odbc/,
  );
  vi.doUnmock('../../../platform/built.ts');
});
