import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { absentDatabase, createDatabase, missing, type TestDatabase } from '../../../../test-support/index.ts';
import { startPooler } from '../../../../test-support/pooler.ts';
import { startProgram } from '../../../../test-support/programs.ts';
import { startRelay } from '../../../../test-support/relay.ts';
import { copy, databaseWith, engine, failureOf, tablesOf, transferOf } from '../../../../test-support/transfers.ts';

const TABLES = `
  CREATE TYPE mood AS ENUM ('calm', 'cross');
  CREATE TABLE parent (id serial PRIMARY KEY, f float8, b bytea, i interval, at timestamptz, s text, m mood);
  CREATE TABLE child (id int PRIMARY KEY, parent_id int REFERENCES parent);
  INSERT INTO parent (f, b, i, at, s, m)
    SELECT 0.1::float8 + 0.2::float8, '\\x00ff', '-1 day 2 hours', '2024-03-04 05:06:07+00', 'é\\', 'calm' FROM generate_series(1, 500);
  INSERT INTO child SELECT id, id FROM parent`;

const ROWS = `SET extra_float_digits = 3; SET bytea_output = hex; SET IntervalStyle = postgres;
  SELECT count(*), f, b, i, at, s, m FROM parent JOIN child ON parent_id = parent.id GROUP BY 2, 3, 4, 5, 6, 7`;
const EXACT = ['500|0.30000000000000004|\\x00ff|-1 days +02:00:00|2024-03-04 05:06:07+00|é\\|calm'];

/** Makes every new backend spell values in ways that lose or change them. */
function misconfigure(database: TestDatabase) {
  const settings = ['extra_float_digits = 0', 'bytea_output = escape', 'IntervalStyle = sql_standard'];
  return database.exec(settings.map((each) => `ALTER DATABASE ${database.name} SET ${each};`).join(''));
}

/** Other clients of the pool, who fail on any backend where a setting or a lock was left. Gives a way to hear them out. */
async function otherClients({ url }: { url: string }, database: TestDatabase) {
  await database.exec('CREATE SEQUENCE turns');
  const script = `SELECT nextval('turns'), 1 / (count(*) = 0)::int FROM (
      SELECT FROM pg_settings WHERE source = 'session'
        AND name NOT IN ('application_name', 'client_encoding', 'DateStyle', 'TimeZone', 'standard_conforming_strings')
      UNION ALL SELECT FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()
      UNION ALL SELECT FROM pg_prepared_statements) left_behind;`;
  const args = ['--no-vacuum', '--client=4', '--rate=60', '--time=100', '--file=-', url];
  const { child, output } = startProgram('pgbench', args, { input: script });
  onTestFinished(() => void child.kill());
  const turns = async () => Number((await database.query('SELECT last_value FROM turns'))[0]);
  const takeTurns = async () => {
    const before = await turns();
    await vi.waitFor(async () => expect(await turns(), output.stderr).toBeGreaterThan(before + 15), 30_000);
    expect(output.stderr).toBe('');
  };
  await takeTurns();
  return takeTurns;
}

afterEach(() => void vi.unstubAllEnvs());

describe.skipIf(missing('postgres', 'pgbouncer', 'sqlite'))('through a pooler in transaction mode', () => {
  test('a source gives exact values, and leaves nothing in the pool', async () => {
    const [from, file, to] = [
      await databaseWith('postgres', TABLES),
      absentDatabase('sqlite'),
      absentDatabase('postgres'),
    ];
    await misconfigure(from);
    const pooler = await startPooler(from, { default_pool_size: 4 });
    const expectUnharmed = await otherClients(pooler, from);
    await copy(pooler, file, { verify: true });
    expect(await file.query('SELECT DISTINCT f = 0.1 + 0.2, hex(b), s FROM parent')).toEqual(['1|00FF|é\\']);
    await copy(pooler, to, { verify: true });
    expect(await to.query(ROWS)).toEqual(EXACT);
    const parameters = [{ name: 'Last', type: 'number' as const, default: '2' }];
    await copy(pooler, file, { query: 'SELECT f FROM parent WHERE id <= :Last', parameters });
    expect(await file.query('SELECT f = 0.1 + 0.2 FROM query')).toEqual(['1', '1']);
    await expectUnharmed();
  });

  test('a destination takes every run exactly, two at once too, and keeps nothing in the pool', async () => {
    const [from, to] = [await databaseWith('postgres', TABLES), await createDatabase('postgres')];
    await misconfigure(to);
    const pooler = await startPooler(to, { default_pool_size: 3 });
    const expectUnharmed = await otherClients(pooler, to);
    await copy(from, pooler, { verify: true });
    await from.exec('UPDATE parent SET id = id; UPDATE child SET id = id');
    await Promise.all([copy(from, pooler), copy(from, pooler)]);
    await copy(from, pooler, { load: { mode: 'upsert' }, verify: true });
    expect((await engine.verify(transferOf(from, pooler))).same).toBe(true);
    expect([await to.query(ROWS), await tablesOf(to)]).toEqual([EXACT, ['_dataportal', 'child', 'parent']]);

    await from.exec("CREATE TYPE size AS ENUM ('s'); CREATE TABLE bad AS SELECT 's'::size, 'x' AS n");
    const failure = await failureOf(copy(from, pooler, { shapes: { bad: { columns: { n: { type: 'integer' } } } } }));
    expect([failure.kind, await tablesOf(to), await to.query("SELECT to_regtype('size')")]).toEqual([
      'value',
      ['_dataportal', 'child', 'parent'],
      ['NULL'],
    ]);
    await expectUnharmed();
  });

  test("large objects, new enum labels and the destination's triggers work at both ends", async () => {
    const from = await databaseWith(
      'postgres',
      `CREATE TYPE mood AS ENUM ('calm'); CREATE TABLE t (id int PRIMARY KEY, m mood, file oid);
       INSERT INTO t VALUES (1, 'calm', lo_from_bytea(0, 'first'))`,
    );
    const to = await createDatabase('postgres');
    const [source, destination] = [
      await startPooler(from, { default_pool_size: 2 }),
      await startPooler(to, { default_pool_size: 2 }),
    ];
    await copy(source, destination, { verify: true });
    await from.exec("ALTER TYPE mood ADD VALUE 'cross'; INSERT INTO t VALUES (2, 'cross', lo_from_bytea(0, 'second'))");
    await copy(source, destination);
    await to.exec(`CREATE FUNCTION calm() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN NEW.m = 'calm'; RETURN NEW; END$$;
      CREATE TRIGGER calm BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION calm()`);
    await copy(source, destination, { load: { mode: 'replace-rows' }, verify: true });
    expect(await to.query("SELECT id, m, encode(lo_get(file), 'escape') FROM t ORDER BY id")).toEqual([
      '1|calm|first',
      '2|cross|second',
    ]);
  });

  test('two backends at each end are enough, and a pool of one is refused before any change', async () => {
    const [from, to] = [await databaseWith('postgres', TABLES), await createDatabase('postgres')];
    const pools = (size: number) => Promise.all([from, to].map((end) => startPooler(end, { default_pool_size: size })));
    const [[smallFrom, smallTo], [fitFrom, fitTo]] = [await pools(1), await pools(2)];
    vi.stubEnv('DATAPORTAL_SILENCE_SECONDS', '2');
    const failures = [
      await failureOf(copy(smallFrom!, absentDatabase('sqlite'))),
      await failureOf(copy(from, smallTo!)),
    ];
    for (const { message } of failures) expect(message).toContain('it needs 2 free server connections');
    expect(await tablesOf(to)).toEqual([]);
    vi.unstubAllEnvs();
    await copy(fitFrom!, fitTo!, { verify: true });
    expect(await to.query(ROWS)).toEqual(EXACT);
  });

  test('a cancel ends the query without a signal to any backend', async () => {
    const [from, cancel] = [await databaseWith('postgres', TABLES), new AbortController()];
    const pooler = await startPooler(from, { default_pool_size: 4 });
    const [expectUnharmed, relay] = [await otherClients(pooler, from), await startRelay(pooler)];
    let sent = '';
    relay.tap = (chunk, direction) => void (direction === 'up' && (sent += chunk.toString()));
    const sleeping = () =>
      from.query("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'");
    const query = 'SELECT id FROM child WHERE pg_sleep(100 + id) IS NOT NULL';
    const run = failureOf(copy(relay, absentDatabase('sqlite'), { query }, { signal: cancel.signal }));
    await vi.waitFor(async () => expect(await sleeping()).toEqual(['1']), 30_000);
    cancel.abort();
    expect((await run).kind).toBe('cancelled');
    await vi.waitFor(async () => expect(await sleeping()).toEqual(['0']), 30_000);
    expect([sent.includes('pg_sleep'), /pg_(terminate|cancel)_backend/.test(sent)]).toEqual([true, false]);
    await expectUnharmed();
  });

  test("the pooler's refusals are put in plain words", async () => {
    const from = await databaseWith('postgres', TABLES);
    const [pooler, strict] = [await startPooler(from), await startPooler(from, { pool_mode: 'statement' })];
    const changed = (change: object) => ({ url: Object.assign(new URL(pooler.url), change).href });
    const failures = [
      await failureOf(copy(strict, absentDatabase('sqlite'))),
      await failureOf(copy(changed({ password: 'wrong' }), absentDatabase('sqlite'))),
      await failureOf(copy(from, changed({ pathname: absentDatabase('postgres').name }))),
    ];
    expect(failures.map(({ kind, message }) => `${kind}: ${message}`)).toEqual([
      expect.stringMatching(/^usage: .* is a pooler in statement mode/),
      expect.stringMatching(/^login: .* refused the user name/),
      expect.stringMatching(/^not-found: .* has no database/),
    ]);
  });
});
