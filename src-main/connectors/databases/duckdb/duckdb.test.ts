import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { duck } from '../../../../test-support/duckdb.ts';
import { fileWith } from '../../../../test-support/files.ts';
import { absentDatabase, missing, scratchFolder } from '../../../../test-support/index.ts';
import { startProgram } from '../../../../test-support/programs.ts';
import { copy, databaseWith, failureOf } from '../../../../test-support/transfers.ts';
import { anyType, valueOf } from '../../../../test-support/values.ts';
import { decodeRows, encodeRows, type Value } from '../../../engine/rows/codec.ts';
import { comparable } from '../../../engine/values/comparable.ts';
import { duckFile } from './file.ts';
import { typeFor } from './types.ts';

function absent(name = 'sales.duckdb') {
  const url = join(scratchFolder(), name);
  return { url, query: (sql: string) => duck(sql, url) };
}

async function duckWith(sql: string) {
  const database = absent();
  await database.query(sql);
  return database;
}

const said = ({ notes }: { notes: { message: string }[] }) => notes.map(({ message }) => message).join('\n');

test('any value of any type comes back', async () => {
  const file = duckFile(absent().url, new AbortController().signal);
  file.take(0);
  const session = await file.sessions.open();
  const usual = anyType.filter((type) => !typeFor(type).measure);
  const tables = fc
    .array(usual, { minLength: 1, maxLength: 8 })
    .chain((types) =>
      fc.tuple(
        fc.constant(types),
        fc.array(fc.tuple(...types.map((type) => fc.option(valueOf(type)))), { minLength: 1 }),
      ),
    );
  await fc.assert(
    fc.asyncProperty(tables, async ([types, rows]) => {
      const columns = types.map((type, at) => ({ name: `c${at}`, nullable: true, ...typeFor(type) }));
      await session.run(`CREATE OR REPLACE TABLE t (${columns.map(({ name, native }) => `${name} ${native}`).join()})`);
      expect(await session.load('t', columns, [encodeRows(rows)])).toBe(rows.length);
      const back: Value[][] = [];
      for await (const batch of session.read(columns, 'FROM t')) back.push(...decodeRows(batch));
      const plain = (row: Value[]) =>
        row.map((value, at) => value && (comparable(columns[at]!.type)?.(value) ?? value));
      expect(back.map(plain)).toEqual(rows.map(plain));
    }),
    { seed: 20, numRuns: 40 },
  );
  await file.close();
});

describe.skipIf(missing('postgres'))('with PostgreSQL', () => {
  test("DuckDB's own types arrive, and are kept between two DuckDBs", async () => {
    const from = await duckWith(`CREATE SCHEMA sales; CREATE TYPE mood AS ENUM ('ok', 'it''s bad');
      CREATE TABLE sales.sales.t (h HUGEINT, e mood, l BIGINT[], s STRUCT(d DECIMAL(38,20), "a b" VARCHAR), i INTERVAL,
        d DATE, t TIMESTAMP, f DOUBLE, p DECIMAL(3,3), twice HUGEINT AS (p * 2000));
      INSERT INTO sales.sales.t VALUES ('-170141183460469231731687303715884105727', 'it''s bad', [9007199254740993, NULL],
        {'d': 1.00000000000000000001, 'a b': 'NULL, ''x\\'}, '14 months 2 days', '0044-03-15 (BC)', 'infinity', '-inf', -0.5)`);
    const [postgres, other] = [absentDatabase('postgres'), absent()];
    await copy(from, postgres, { verify: true });
    expect(await postgres.query('SELECT * FROM sales.t')).toEqual([
      `-170141183460469231731687303715884105727|it's bad|[9007199254740993,null]|{"d":1.00000000000000000001,"a b":"NULL, 'x\\\\"}|1 year 2 months 2 days|0044-03-15 BC|infinity|-Infinity|-0.500|-1000`,
    ]);
    await copy(from, other, { verify: true });
    for (const sql of ['FROM sales.sales.t', 'DESCRIBE sales.sales.t'])
      expect(await other.query(sql)).toEqual(await from.query(sql));
    const back = absent();
    await copy(postgres, back, { verify: true });
    expect(await back.query('SELECT d::TEXT, t::TEXT, f::TEXT FROM sales.sales.t')).toEqual([
      '0044-03-15 (BC)|infinity|-inf',
    ]);
  });

  test("a refresh keeps users' views and indexes, and names the keys that it cannot carry", async () => {
    const from = await databaseWith(
      'postgres',
      `CREATE TABLE p (id serial PRIMARY KEY, code text UNIQUE); INSERT INTO p (code) VALUES ('a');
      CREATE TABLE c (p int REFERENCES p)`,
    );
    const to = absent();
    expect(said(await copy(from, to))).toContain('DuckDB cannot add foreign keys');
    await to.query('CREATE VIEW mine AS FROM p; CREATE INDEX own ON p (code, id)');
    await from.exec("INSERT INTO p (code) VALUES ('b')");
    await copy(from, to);
    expect(await to.query('FROM mine')).toEqual(['1|a', '2|b']);
    const indexes = 'SELECT index_name FROM duckdb_indexes() ORDER BY 1';
    expect(await to.query(indexes)).toEqual(['own', 'p_code_key']);

    await from.exec("ALTER TABLE p ADD n int, ALTER code TYPE varchar(5); INSERT INTO p VALUES (50, 'c', 1)");
    await copy(from, to, { tables: ['p'], load: { mode: 'upsert' }, restructure: true, verify: true });
    await from.exec('ALTER TABLE p ALTER n TYPE bigint; UPDATE p SET n = 5000000000 WHERE id = 1');
    await copy(from, to, { tables: ['p'], load: { mode: 'upsert' }, restructure: true, verify: true });
    expect(await to.query("INSERT INTO p (code) VALUES ('d'); FROM p ORDER BY id")).toEqual([
      '1|a|5000000000',
      '2|b|NULL',
      '50|c|1',
      '51|d|NULL',
    ]);
    expect(await to.query(indexes)).toEqual(['own', 'p_code_key']);
  });

  test('a sync moves only what changed', async () => {
    const from = await databaseWith(
      'postgres',
      'CREATE TABLE t (id int PRIMARY KEY, u int UNIQUE); INSERT INTO t SELECT n, n FROM generate_series(1, 50) n',
    );
    const [to, options] = [absent(), { load: { mode: 'sync' } } as const];
    await copy(from, to, options);
    await from.exec('DELETE FROM t WHERE id = 1; UPDATE t SET u = 1 WHERE id = 2; INSERT INTO t VALUES (99, 2)');
    await copy(from, to, options);
    expect(await to.query('FROM t ORDER BY id')).toEqual(await from.query('SELECT * FROM t ORDER BY id'));
  });

  test('a value that does not fit is named, and leaves no file', async () => {
    const [from, to] = [await databaseWith('postgres', "CREATE TABLE t AS SELECT 'NaN'::numeric(5,2) AS n"), absent()];
    expect((await failureOf(copy(from, to))).message).toContain('column "n", row 1: "NaN" is not a finite number');
    expect(existsSync(to.url)).toBe(false);
  });
});

test('rows go into tables with foreign keys parents first, or not at all', async () => {
  const schema = 'CREATE TABLE z (id INT PRIMARY KEY); CREATE TABLE a (z INT REFERENCES z (id));';
  const [from, to] = [
    await duckWith(`${schema} INSERT INTO z VALUES (1); INSERT INTO a VALUES (1)`),
    await duckWith(schema),
  ];
  expect(await failureOf(copy(from, to, { tables: ['a'], load: { mode: 'append' } }))).toMatchObject({
    kind: 'constraint',
  });
  await copy(from, to, { load: { mode: 'append' } });
  expect(await to.query('FROM a, z')).toEqual(['1|1']);
  await copy(from, to, { replaceExisting: true });
  expect(await to.query('SELECT table_name FROM duckdb_tables() ORDER BY 1')).toEqual(['_dataportal', 'a', 'z']);
});

test('a query reads the database alone, changes nothing, and cannot end early in silence', async () => {
  const [from, to] = [await duckWith('CREATE TABLE t AS FROM range(5) r(n)'), absent()];
  const before = statSync(from.url).mtimeMs;
  await copy(from, to, {
    query: 'SELECT n FROM t WHERE n >= :Least',
    parameters: [{ name: 'Least', type: 'number', default: '3' }],
  });
  expect(await to.query('FROM query')).toEqual(['3', '4']);
  const settings =
    "SELECT value FROM duckdb_settings() WHERE regexp_matches(name, '^(auto(install|load)_known|enable_external_access)')";
  await copy(from, to, { query: settings });
  expect(await to.query('FROM query')).toEqual(['false', 'false', 'false']);
  const refusal = async (query: string) => (await failureOf(copy(from, to, { query }))).message;
  expect(await refusal(`SELECT * FROM read_text('${fileWith('secret')}')`)).toContain('disabled by configuration');
  expect(await refusal("SELECT CASE WHEN n < 300000 THEN n ELSE error('late') END FROM range(300001) r(n)")).toContain(
    'late',
  );
  expect(statSync(from.url).mtimeMs).toBe(before);
});

test('runs take turns, and a file that is in use or of another kind is left alone', async () => {
  const [from, to] = [{ url: fileWith('a\n1\n') }, absent()];
  await Promise.all([1, 2, 3].map(() => copy(from, to, { load: { mode: 'append' } })));
  expect(await to.query('SELECT count(*) FROM t')).toEqual(['3']);
  expect(await failureOf(copy(to, to))).toMatchObject({ kind: 'usage' });

  const holding = `require('@duckdb/node-api').DuckDBInstance.create(process.argv[1]).then((db) => (console.log('open'), setInterval(() => db, 1e6)))`;
  const { child, output, done } = startProgram(process.execPath, ['-e', holding, to.url]);
  await expect.poll(() => output.stdout, { timeout: 30_000 }).toContain('open');
  const { message } = await failureOf(copy(from, to, { lockTimeoutSeconds: 0.1 })).finally(() => (child.kill(), done));
  expect(message).toContain('is open in another program');

  const other = fileWith('a\n2\n', 'other.csv');
  expect((await failureOf(copy(from, { url: `duckdb://${other}` }))).message).toContain('is not a DuckDB database');
  expect(readFileSync(other, 'utf8')).toBe('a\n2\n');
});
