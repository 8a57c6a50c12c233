/** MariaDB's bulk load, beside the plain way, which a server with a binary log is given. */
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { type TestDatabase, type TestServer, missing, startServer } from '../../../../test-support/index.ts';
import { copy, databaseWith, failureOf, tablesOf } from '../../../../test-support/transfers.ts';
import { hasSoundBulk } from './bulk.ts';

test.each([
  ['10.6.30', false],
  ['10.11.9', false],
  ['10.11.14', false],
  ['10.11.15', true],
  ['10.11.100', true],
  ['11.2.6', false],
  ['11.4.8', false],
  ['11.4.10', true],
  ['11.7.2', false],
  ['11.8.4', true],
  ['12.0.2', false],
  ['12.1.2', true],
  ['13.0.1', true],
])('the bulk load of MariaDB %s is trusted: %s', (release, expected) => {
  expect(hasSoundBulk(release)).toBe(expected);
});

describe.skipIf(missing('mysql', 'postgres'))('a large table in MariaDB', () => {
  let servers: TestServer[] = [];
  beforeAll(async () => {
    servers = await Promise.all([
      startServer('mysql', { settings: { innodb_log_file_size: '4M' } }),
      startServer('mysql', { settings: { log_bin: 'log' } }),
    ]);
  });
  afterAll(() => Promise.all(servers.map((server) => server.stop())));

  const bulkLoads = async (database: TestDatabase) =>
    Number((await database.query("SHOW GLOBAL STATUS LIKE 'innodb_bulk_operations'"))[0]?.split('|')[1]);

  /** Copies to both servers, which must end up alike. */
  async function copyBothWays(sql: string, isBulky = true) {
    const from = await databaseWith('postgres', sql);
    const outcomes = [];
    for (const server of servers) {
      const to = await server.createDatabase();
      const before = await bulkLoads(to);
      const { notes } = await copy(from, to, { verify: true });
      const facts = await to.query('SHOW CREATE TABLE t; CHECK TABLE t EXTENDED; CHECKSUM TABLE t');
      const loads = (await bulkLoads(to)) - before;
      outcomes.push({ to, loads, notes: notes.map(({ message }) => message.replace(/_dataportal_\w+/, '')), facts });
    }
    const [bulk, plain] = outcomes as [(typeof outcomes)[0], (typeof outcomes)[0]];
    const lines = ({ to, facts }: typeof bulk) =>
      facts
        .join('\n')
        .replaceAll(to.name, '')
        .split(/,?(?:\\n|\n)/)
        .sort();
    expect([lines(bulk), bulk.notes, plain.loads]).toEqual([lines(plain), plain.notes, 0]);
    expect(bulk.facts.join()).toContain('status|OK');
    const [version = ''] = await bulk.to.query('SELECT version()');
    expect(bulk.loads > 0).toBe(isBulky && hasSoundBulk(version.replace(/-.*/, '')));
    return bulk;
  }

  test('has its rows, indexes, counter and statistics, in whatever order the rows come', async () => {
    const { to } = await copyBothWays(`
      CREATE TABLE t (id serial PRIMARY KEY, a int, s varchar(40), u int UNIQUE);
      CREATE INDEX t_a ON t (a DESC, s); CREATE INDEX t_s ON t (s);
      INSERT INTO t SELECT n, nullif(n % 100, 7), md5(n::text), -n FROM generate_series(1, 60000) n ORDER BY 3;
      SELECT setval('t_id_seq', 70000)`);
    const [estimate] = await to.query(
      "SELECT n_rows FROM mysql.innodb_table_stats WHERE database_name = database() AND table_name = 't'",
    );
    expect(Number(estimate)).toBeGreaterThan(30_000);
    expect(await to.query('SELECT count(*) FROM t FORCE INDEX (t_a) WHERE a IS NULL')).toEqual(['600']);
    expect(await to.query('INSERT INTO t () VALUES (); SELECT max(id) FROM t')).toEqual(['70001']);
    await expect(to.exec('INSERT INTO t (u) VALUES (-1)')).rejects.toThrow(/Duplicate/);
  });

  test.each([
    [16, true],
    [9000, false],
    [6_000_000, false],
  ])('may have values longer than the redo log, after a first of %i bytes', async (bytes, isBulky) => {
    await copyBothWays(
      `CREATE TABLE t (id int, b bytea, s text); CREATE INDEX t_id ON t (id);
       INSERT INTO t SELECT n, decode(repeat(md5(n::text), size / 16), 'hex'), repeat(md5(n::text), size / 320)
       FROM unnest(ARRAY[${bytes}, 9000, 70000, 6000000, 16]) WITH ORDINALITY sizes(size, n)`,
      isBulky,
    );
  });

  test.each([1, 2, 30_000])('loses no row when key %i is the same as the first once it is stored', async (twin) => {
    const from = await databaseWith(
      'postgres',
      `CREATE TABLE t (id text PRIMARY KEY, a int); CREATE INDEX t_a ON t (a);
       INSERT INTO t SELECT CASE n WHEN ${twin} THEN '00' ELSE n::text END, n FROM generate_series(0, 30000) n`,
    );
    const to = await servers[0]!.createDatabase();
    const { notes } = await copy(from, to, { shapes: { t: { columns: { id: { type: 'int' } } } } });
    expect(notes.map(({ message }) => message).join()).toContain('arrives as a plain index');
    expect(await to.query('SELECT count(*), sum(id = 0) FROM t')).toEqual(['30001|2']);
  });

  test('leaves nothing when a late value does not fit', async () => {
    const from = await databaseWith(
      'postgres',
      'CREATE TABLE t AS SELECT n AS id, CASE n WHEN 30000 THEN 1e10 ELSE 1 END::bigint AS a FROM generate_series(1, 30000) n',
    );
    const to = await servers[0]!.createDatabase();
    const { kind } = await failureOf(copy(from, to, { shapes: { t: { columns: { a: { type: 'int' } } } } }));
    expect([kind, await tablesOf(to)]).toEqual(['value', []]);
  });
});
