import { describe, expect, test } from 'vitest';
import { missing } from '../../../test-support/index.ts';
import {
  copy,
  databaseWith,
  engine,
  failureOf,
  numbers,
  tablesOf,
  transferOf,
} from '../../../test-support/transfers.ts';

const load = { mode: 'replace-rows' } as const;
const users = () => databaseWith('sqlite', 'CREATE TABLE Users (Id integer PRIMARY KEY); INSERT INTO Users VALUES (1)');

describe.skipIf(missing('postgres', 'mysql', 'sqlite'))("rows for an application's own tables", () => {
  test.each(['postgres', 'mysql'] as const)('find them in any letter case in %s, run after run', async (vendor) => {
    const [from, to] = [await users(), await databaseWith(vendor, 'CREATE TABLE users (id int PRIMARY KEY)')];
    for (const mode of ['replace-rows', 'replace-rows', 'upsert'] as const)
      expect((await copy(from, to, { load: { mode } })).tables[0]?.destination).toBe('users');
    expect([await tablesOf(to), await to.query('SELECT id FROM users')]).toEqual([['_dataportal', 'users'], ['1']]);
    expect((await engine.verify(transferOf(from, to))).same).toBe(true);
  });

  test("are refused where two tables could be meant, and stay out of another source's copy", async () => {
    const to = await databaseWith('postgres', 'CREATE TABLE users (id int); CREATE TABLE "USERS" (id int)');
    expect((await failureOf(copy(await users(), to, { load }))).message).toContain('"USERS" and "users"');
    await to.exec('DROP TABLE users, "USERS"');
    await copy(await users(), to, { names: 'lower' });
    await copy(await users(), to, { load: { mode: 'append' } });
    expect(await to.query('SELECT count(*) FROM users, "Users"')).toEqual(['1']);
  });

  test('say that a table is created, and where its namesake is', async () => {
    const [from, to] = [
      await users(),
      await databaseWith('postgres', 'CREATE SCHEMA app; CREATE TABLE app.users (id int)'),
    ];
    expect((await engine.plan(transferOf(from, to, { load }))).notes).toMatchObject([
      {
        kind: 'created',
        message: expect.stringMatching(/"app".* are created.*"Users"/) as string,
        remedies: [{ option: 'toSchema', value: 'app' }],
      },
    ]);
    expect((await copy(from, to, { load, toSchema: 'app' })).notes).toMatchObject([{ kind: 'renamed' }]);
    expect(await to.query('SELECT id FROM app.users')).toEqual(['1']);
  });

  test("follow the login's search path", async () => {
    const to = await databaseWith(
      'postgres',
      'CREATE SCHEMA app; CREATE SCHEMA mine; CREATE TABLE app.users (id int PRIMARY KEY)',
    );
    for (const path of ['app', 'mine, app']) {
      await to.exec(`TRUNCATE app.users; ALTER DATABASE ${to.name} SET search_path = ${path}`);
      const from = await users();
      await copy(from, to, { load });
      expect(
        await to.query(`SELECT id, to_regclass('public."Users"'), to_regclass('mine."Users"') FROM app.users`),
      ).toEqual(['1|NULL|NULL']);
      expect((await engine.verify(transferOf(from, to))).same).toBe(true);
    }
  });

  test('are analysed before their keys are checked again', async () => {
    const schema = 'CREATE TABLE p (id int PRIMARY KEY); CREATE TABLE c (p int REFERENCES p (id));';
    const rows = ['p', 'c'].map((table) => `INSERT INTO ${table} SELECT n FROM ${numbers('sqlite', 200)};`).join('');
    const to = await databaseWith('postgres', `${schema} ANALYZE p, c`);
    await copy(await databaseWith('sqlite', schema + rows), to, { load });
    expect(await to.query("SELECT reltuples FROM pg_class WHERE relname IN ('p', 'c')")).toEqual(['200', '200']);
  });

  test('are converted as the existing types ask, which restructuring leaves as they are', async () => {
    const from = await databaseWith(
      'sqlite',
      `CREATE TABLE t (a int, b text, c char(32), d text, e blob, f text, extra int);
       INSERT INTO t VALUES (1, 'f', '0123456789abcdef0123456789abcdef', '{"a":1}', x'c3a4', '2024-02-29T10:00:00+02:00', 5)`,
    );
    const to = await databaseWith(
      'postgres',
      'CREATE TABLE t (a bool, b bool, c uuid, d jsonb, e text, f timestamptz)',
    );
    await copy(from, to, { load, restructure: true, verify: true });
    expect(await to.query("SET timezone = 'UTC'; SELECT * FROM t")).toEqual([
      't|f|01234567-89ab-cdef-0123-456789abcdef|{"a": 1}|ä|2024-02-29 08:00:00+00|5',
    ]);
    expect((await engine.verify(transferOf(from, to))).tables[0]?.differences).toEqual([]);
  });

  test('get every column whose values do not fit, from a run and from its plan', async () => {
    const from = await databaseWith(
      'sqlite',
      `CREATE TABLE a (flag int, name text); CREATE TABLE b (n int, at text);
       INSERT INTO a VALUES (2, 'x'), (1, 'too long'), (3, 'y'); INSERT INTO b VALUES (NULL, '2024-01-01 10:00+02:00')`,
    );
    const to = await databaseWith(
      'postgres',
      'CREATE TABLE a (flag bool, name varchar(3)); CREATE TABLE b (n int NOT NULL, at timestamp)',
    );
    const { message } = await failureOf(copy(from, to, { load }));
    const { notes } = await engine.plan(transferOf(from, to, { load }), { survey: true });
    for (const part of [
      '"a.flag" as boolean (2 values; 2 is neither',
      '"a.name" as character varying(3)',
      '"b.n"',
      'has a time zone offset',
    ]) {
      expect(message).toContain(part);
      expect(notes.map((note) => note.message).join()).toContain(part);
    }
  });

  test('get every mismatch of every table in one error', async () => {
    const from = await databaseWith(
      'sqlite',
      'CREATE TABLE a (x int, at int); CREATE TABLE b (took int); CREATE TABLE c (x int)',
    );
    const to = await databaseWith(
      'postgres',
      'CREATE TABLE a (at timestamp); CREATE TABLE b (took interval, y int NOT NULL); CREATE TABLE c (x int)',
    );
    const { message, tables, remedies } = await failureOf(copy(from, to, { load }));
    expect(tables).toEqual(['a', 'b']);
    for (const part of ['no column "x"', '"at" is timestamp', '"took" is interval', '"y" needs a value'])
      expect(message).toContain(part);
    expect(remedies?.map(({ value }) => value)).toContain('interval using UNIT');
  });
});
