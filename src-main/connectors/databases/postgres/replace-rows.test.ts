import { describe, expect, test } from 'vitest';
import { missing, type TestDatabase } from '../../../../test-support/index.ts';
import { withLogin } from '../../../../test-support/logins.ts';
import { copy, databaseWith, failureOf, numbers } from '../../../../test-support/transfers.ts';
import { LARGE_ROWS } from '../../kit/sql/staging.ts';

const SOURCE = `
  CREATE TABLE parent (id integer PRIMARY KEY, code text); CREATE TABLE child (id integer PRIMARY KEY, parent int);
  INSERT INTO parent SELECT n, 'c' || n FROM ${numbers('sqlite', LARGE_ROWS)};
  INSERT INTO child SELECT n, n FROM ${numbers('sqlite', 12_000)}`;

const APPLICATION = `
  CREATE TABLE parent (id serial PRIMARY KEY, code text, CONSTRAINT one_code UNIQUE (code) INCLUDE (id) WITH (fillfactor = 70));
  CREATE INDEX plain ON parent (code DESC); CREATE INDEX remarked ON parent (id); COMMENT ON INDEX remarked IS 'Ours';
  CREATE TABLE child (id int PRIMARY KEY, parent int REFERENCES parent ON DELETE CASCADE);
  CREATE TABLE outside (code text REFERENCES parent (code) ON UPDATE CASCADE ON DELETE CASCADE);
  CREATE VIEW grouped AS SELECT id, code FROM parent GROUP BY id; GRANT SELECT ON parent TO PUBLIC;
  CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
  CREATE TRIGGER kept BEFORE INSERT ON parent FOR EACH ROW EXECUTE FUNCTION keep()`;

const STATE = `
  SELECT md5(string_agg(p::text, '' ORDER BY id)) FROM parent p UNION ALL SELECT md5(string_agg(c::text, '' ORDER BY id)) FROM child c
  UNION ALL SELECT code FROM outside UNION ALL SELECT last_value::text FROM parent_id_seq
  UNION ALL SELECT concat(pg_get_indexdef(indexrelid), obj_description(indexrelid)) FROM pg_index WHERE indrelid = 'parent'::regclass
  UNION ALL SELECT conname || pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid IN ('parent'::regclass, 'child'::regclass)
  UNION ALL SELECT concat(tgname, tgenabled) FROM pg_trigger WHERE NOT tgisinternal ORDER BY 1`;

const load = { mode: 'replace-rows' } as const;
const relations = (database: TestDatabase) =>
  database.query("SELECT relname, oid, relacl FROM pg_class WHERE relnamespace = 'public'::regnamespace");
const rewrittenBy = async (database: TestDatabase, work: () => Promise<unknown>) => {
  const [since] = await database.query('SELECT txid_current() % 4294967296');
  await work();
  return Number(await database.query(`SELECT count(*) FROM parent WHERE age(xmin) < age('${since}'::xid)`));
};

describe.skipIf(missing('postgres', 'sqlite'))('replace-rows into large PostgreSQL tables', () => {
  test('builds indexes last and spares equal rows, with the outcome of deleting and inserting every row', async () => {
    const from = await databaseWith('sqlite', SOURCE);
    const [quick, plain] = [await databaseWith('postgres', APPLICATION), await databaseWith('postgres', APPLICATION)];
    /** A trigger that fires must see every row, and may need every index. */
    async function both() {
      const [{ tables }, reference] = await Promise.all([
        copy(from, quick, { load }),
        copy(from, plain, { load, fireTriggers: true }),
      ]);
      expect(tables).toEqual(reference.tables);
      expect(await quick.query(STATE)).toEqual(await plain.query(STATE));
    }
    const before = [await relations(quick), await relations(plain)];
    await both();
    const remade = async (database: TestDatabase, earlier: string[] = []) => {
      const now = await relations(database);
      return earlier.filter((line) => !now.includes(line)).map((line) => line.split('|')[0]);
    };
    expect((await remade(quick, before[0])).sort()).toEqual(['one_code', 'plain']);
    expect(await remade(plain, before[1])).toEqual([]);

    // Two rows trade unique values, one goes, one comes, and the copies have been edited.
    await from.exec(`UPDATE parent SET code = 'c' || (3 - id) WHERE id < 3; DELETE FROM parent WHERE id = 3;
      DELETE FROM child WHERE parent = 3; INSERT INTO parent VALUES (0, NULL)`);
    for (const database of [quick, plain])
      await database.exec(
        "INSERT INTO outside VALUES ('c1'); UPDATE parent SET code = 'x' WHERE id = 9; SELECT setval('parent_id_seq', 1)",
      );
    expect(await rewrittenBy(quick, both)).toBe(4);
    expect(await quick.query('TABLE outside')).toEqual(['c1']);

    const state = await quick.query(STATE);
    await from.exec("UPDATE parent SET code = 'gone' WHERE code = 'c1'");
    expect((await failureOf(copy(from, quick, { load }))).message).toMatch(/"outside"/);
    await from.exec("UPDATE parent SET code = 'c1' WHERE code IN ('gone', 'c7')");
    expect((await failureOf(copy(from, quick, { load }))).message).toMatch(/do not fit into "parent".*"one_code"/);
    expect(await quick.query(STATE)).toEqual(state);
  });

  test('checks a large child in staging, and leaves its key valid and at work', async () => {
    const from = await databaseWith(
      'sqlite',
      `CREATE TABLE parent (id int); CREATE TABLE child (id int, parent int); INSERT INTO parent VALUES (1), (2);
      INSERT INTO child SELECT n, nullif(n % 3, 0) FROM ${numbers('sqlite', LARGE_ROWS)}; INSERT INTO child VALUES (0, 3)`,
    );
    const to = await databaseWith(
      'postgres',
      `CREATE TABLE parent (id bigint PRIMARY KEY);
      CREATE TABLE child (id int PRIMARY KEY, parent int CONSTRAINT up REFERENCES parent DEFERRABLE INITIALLY DEFERRED)`,
    );
    const key = () => to.query("SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conname = 'up'");
    const before = await key();
    expect(await failureOf(copy(from, to, { load }))).toMatchObject({
      message: expect.stringContaining('"up"') as string,
    });
    expect(await to.query('SELECT count(*) FROM parent')).toEqual(['0']);

    await from.exec('INSERT INTO parent VALUES (3)');
    expect(await copy(from, to, { load })).toMatchObject({ inserted: LARGE_ROWS + 4 });
    expect(await key()).toEqual(before);
    const isOlder = "SELECT oid < 'child_pkey'::regclass::oid FROM pg_constraint WHERE conname = 'up'";
    expect(await to.query(isOlder), 'the key came back before the rows and their index').toEqual(['t']);
    await expect(to.exec('INSERT INTO child VALUES (-1, 4)')).rejects.toThrow('"up"');
  });

  test('carries a change of spelling alone, where the column stores that', async () => {
    const from = await databaseWith(
      'sqlite',
      `CREATE TABLE t (id integer PRIMARY KEY, doc text); INSERT INTO t SELECT n, '[1]' FROM ${numbers('sqlite', 11_000)}`,
    );
    const to = await databaseWith('postgres', 'CREATE TABLE t (id int PRIMARY KEY, doc json)');
    await copy(from, to, { load });
    await Promise.all([to.exec('ANALYZE t'), from.exec("UPDATE t SET doc = '[ 1.0 ]' WHERE id = 1")]);
    await copy(from, to, { load });
    expect(await to.query('SELECT doc FROM t WHERE id = 1')).toEqual(['[ 1.0 ]']);
  });

  test('keeps readers going where no key is suspended, and asks a limited login for no right to update', async () => {
    const from = await databaseWith('sqlite', SOURCE);
    const admin = await databaseWith('postgres', 'CREATE TABLE parent (id int PRIMARY KEY, code text)');
    const to = await withLogin(
      admin,
      'GRANT CREATE ON SCHEMA public TO {login}; GRANT SELECT, INSERT, DELETE ON parent TO {login}',
    );
    const [options, before] = [{ load, tables: ['parent'], replaceExisting: true }, await relations(admin)];
    await copy(from, to, options);
    await admin.exec("ANALYZE parent; UPDATE parent SET code = 'x' WHERE id = 1");
    expect(await rewrittenBy(admin, () => copy(from, to, options))).toBe(1);

    await from.exec("UPDATE parent SET code = 'new'");
    expect(await rewrittenBy(admin, () => copy(from, admin, options))).toBe(LARGE_ROWS);
    expect(await relations(admin)).toEqual(expect.arrayContaining(before));
  });
});
