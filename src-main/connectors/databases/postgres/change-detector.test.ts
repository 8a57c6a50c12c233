import pg from 'pg';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { absentDatabase, missing, startServer } from '../../../../test-support/index.ts';
import { copy, databaseWith, engine, transferOf, type TransferOptions } from '../../../../test-support/transfers.ts';

// A transaction that is open anywhere on a server has recent tables copied again, so these tests have one to themselves.
const server = missing('postgres') ? undefined : await startServer('postgres', { settings: { autovacuum: 'off' } });

const SHOP = `
  CREATE TABLE parent (id serial PRIMARY KEY, a text UNIQUE, b text DEFAULT 'b', n numeric CHECK (n > 0));
  CREATE TABLE child (id int PRIMARY KEY, parent int REFERENCES parent ON DELETE CASCADE, note text);
  CREATE INDEX by_parent ON child (parent);
  CREATE TABLE empty (n int);
  INSERT INTO parent (a, n) SELECT 'a' || n, 1.0 FROM generate_series(1, 50) n;
  INSERT INTO child SELECT n, n % 40 + 1, 'c' FROM generate_series(1, 200) n`;
const KEYS = "SELECT conname, confrelid::regclass, convalidated FROM pg_constraint WHERE contype = 'f'";

async function copiedShop(options?: TransferOptions, sql = SHOP) {
  const [from, to] = [await databaseWith('postgres', sql, server?.url), absentDatabase('postgres', server?.url)];
  await copy(from, to, options);
  /** Runs the transfer again, checks the copy, and names the tables that it had to copy. */
  const refresh = async (now = options) => {
    const { tables } = await copy(from, to, now);
    expect((await engine.verify(transferOf(from, to, now))).tables.flatMap((each) => each.differences)).toEqual([]);
    return tables.filter(({ unchanged }) => !unchanged).map(({ source }) => source);
  };
  return { from, to, refresh };
}

describe.skipIf(!server)('a repeated snapshot', () => {
  afterAll(() => server?.stop());

  test('keeps unchanged tables, run after run, and says so', async () => {
    const { from, to, refresh } = await copiedShop();
    const before = await to.query("SELECT 'child'::regclass::oid");
    expect((await engine.plan(transferOf(from, to))).tables.map(({ action }) => action)).toEqual([
      'keep',
      'keep',
      'keep',
    ]);
    const said: string[] = [];
    const result = await copy(
      from,
      to,
      {},
      { onProgress: (event) => event.type === 'status' && said.push(event.message) },
    );
    expect(result).toMatchObject({ rows: 250, bytes: 0 });
    expect(said).toContain('Table "child" is unchanged at both ends, and keeps its 200 rows.');
    await Promise.all([from, to].map((end) => end.exec('VACUUM FREEZE ANALYZE')));
    expect(await refresh()).toEqual([]);
    expect(await to.query("SELECT 'child'::regclass::oid")).toEqual(before);
  });

  test('notices an edit in the first page of a long table, as in the last', async () => {
    const { from, refresh } = await copiedShop(
      {},
      'CREATE TABLE t WITH (fillfactor = 10) AS SELECT n AS id, 0 AS v FROM generate_series(1, 2000) n',
    );
    for (const [id, page] of [
      [1, '0'],
      [2000, '90'],
    ] as const) {
      expect(await refresh()).toEqual([]);
      await from.exec(`UPDATE t SET v = 1 WHERE id = ${id}`);
      expect(await from.query(`SELECT (ctid::text::point)[0] FROM t WHERE id = ${id}`)).toEqual([page]);
      expect(await refresh()).toEqual(['t']);
    }
  });

  const edits = [
    ["UPDATE child SET note = 'd' WHERE id = 7", 'child'],
    ['DELETE FROM child WHERE id = 7', 'child'],
    ['INSERT INTO empty VALUES (1)', 'empty'],
    ["DELETE FROM child WHERE id = 7; INSERT INTO child VALUES (7, 1, 'd')", 'child'],
    ['UPDATE parent SET n = 1.00 WHERE id = 1', 'parent'],
    ["BEGIN; SAVEPOINT s; UPDATE child SET note = 'd' WHERE id = 7; RELEASE s; COMMIT; VACUUM FREEZE child", 'child'],
    ["TRUNCATE child; INSERT INTO child SELECT n, 1, 'd' FROM generate_series(1, 200) n", 'child'],
    ['ALTER TABLE child ALTER note TYPE text USING upper(note)', 'child'],
    [
      "ALTER TABLE child DROP note; ALTER TABLE child ADD note text DEFAULT 'd'; ALTER TABLE child ALTER note DROP DEFAULT",
      'child',
    ],
    ['DROP INDEX by_parent', 'child'],
    ['ALTER TABLE child DROP CONSTRAINT child_parent_fkey', 'child'],
    ['ALTER TABLE parent DROP CONSTRAINT parent_n_check', 'parent'],
    ["ALTER TABLE parent ALTER b SET DEFAULT 'other'", 'parent'],
    ["SELECT nextval('parent_id_seq')", 'parent'],
  ];
  describe.each(['from', 'to'] as const)('after an edit at the "%s" end', (end) => {
    test.each(edits)('%s', async (sql, table) => {
      const shop = await copiedShop();
      await shop[end].exec(sql);
      expect(await shop.refresh()).toEqual([table]);
      expect(await shop.to.query(KEYS)).toEqual(await shop.from.query(KEYS));
      expect(await shop.refresh()).toEqual([]);
    });
  });

  test.each(['from', 'to'] as const)(
    'sees an edit at the "%s" end whose transaction is older than the copy',
    async (end) => {
      const shop = await copiedShop();
      const client = new pg.Client(shop[end].url);
      await client.connect();
      onTestFinished(() => client.end());
      await client.query('BEGIN; SELECT txid_current()');
      await shop.refresh({ verify: true });
      await client.query("UPDATE child SET note = 'd' WHERE id = 7; COMMIT");
      expect(await shop.refresh()).toContain('child');
    },
  );

  test.each(['parent', 'child'])('copies rows of %s that break their key to a kept table', async (table) => {
    const { from, to } = await copiedShop();
    const breach = { parent: 'DELETE FROM parent WHERE id = 1', child: 'UPDATE child SET parent = 99 WHERE id = 1' };
    await from.exec(`SET session_replication_role = replica; ${breach[table as 'parent']}`);
    expect((await copy(from, to)).notes.map(({ kind }) => kind)).toEqual(['unvalidated']);
    expect(await to.query(KEYS)).toEqual(['child_parent_fkey|parent|f']);
  });

  test('copies what depends on more than the rows', async () => {
    const sql = `CREATE TYPE mood AS ENUM ('sad'); CREATE TABLE moods AS SELECT 'sad'::mood AS m;
      CREATE TABLE some_rows AS SELECT 1 AS n; CREATE TABLE pair AS SELECT 1 AS a, 2 AS b`;
    const shapes = (taken: string, ignored: string) => ({
      some_rows: { filter: 'n > 0' },
      pair: { columns: { [taken]: { as: 'c' }, [ignored]: { ignore: true } } },
    });
    const { refresh } = await copiedShop({ shapes: shapes('a', 'b') }, sql);
    expect(await refresh()).toEqual(['moods', 'some_rows']);
    expect(await refresh({ shapes: shapes('b', 'a') })).toEqual(['moods', 'pair', 'some_rows']);
  });

  test('copies everything when it is to be verified', async () => {
    expect(await (await copiedShop()).refresh({ verify: true })).toEqual(['child', 'empty', 'parent']);
  });
});
