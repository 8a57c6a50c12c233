import { describe, expect, test } from 'vitest';
import type { LoadOptions } from '../../src-shared/transfer.ts';
import { createCli, missing, type Vendor } from '../../test-support/index.ts';
import { withLogin } from '../../test-support/logins.ts';
import { copy, databaseWith, failureOf, vendors } from '../../test-support/transfers.ts';

const TABLE = 'CREATE TABLE t (id int PRIMARY KEY, made date, n int)';
const source = () =>
  databaseWith('sqlite', `${TABLE}; INSERT INTO t VALUES (1, '2020-01-01', 1), (2, '2020-01-02', 2)`);

const STAMP: Record<Vendor, string> = {
  postgres: `CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN new.n = 9; RETURN new; END';
    CREATE TRIGGER stamp BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION stamp()`,
  mysql: 'CREATE TRIGGER stamp BEFORE INSERT ON t FOR EACH ROW SET NEW.n = 9',
  sqlite: 'CREATE TRIGGER stamp AFTER INSERT ON t BEGIN UPDATE t SET n = 9 WHERE id = NEW.id; END',
};
const PLAIN_LOGIN =
  'GRANT CREATE ON SCHEMA public TO {login}; GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO {login}';

const loads: LoadOptions[] = [
  { mode: 'replace-rows' },
  { mode: 'append' },
  { mode: 'upsert' },
  { mode: 'incremental', cursor: 'made' },
  { mode: 'date-range', cursor: 'made', start: '2020-01-01', end: '2021-01-01' },
];
const messagesOf = ({ notes }: { notes: { message: string }[] }) => notes.map(({ message }) => message).join('\n');

describe.skipIf(missing(...vendors))('a trigger that rewrites rows', () => {
  describe.each(['postgres', 'sqlite'] as const)('in %s', (vendor) => {
    test.each(loads)('is suspended for a load in $mode mode, and works again afterwards', async (load) => {
      const admin = await databaseWith(vendor, `${TABLE}; ${STAMP[vendor]}`);
      const to =
        vendor === 'postgres' ? await withLogin(admin, `${PLAIN_LOGIN}; ALTER TABLE t OWNER TO {login}`) : admin;
      expect(messagesOf(await copy(await source(), to, { load, verify: true }))).toMatch(/suspended.*"t\.stamp"/);
      expect(await to.query('INSERT INTO t (id) VALUES (3); SELECT n FROM t ORDER BY id')).toEqual(['1', '2', '9']);
    });
  });

  describe.each(['postgres', 'mysql'] as const)('that a %s login cannot suspend', (vendor) => {
    test.each(loads)('stops a load in $mode mode, which goes on once it changes nothing', async (load) => {
      const [from, admin] = [
        await source(),
        await databaseWith(vendor, `${TABLE}; INSERT INTO t VALUES (0, '2019-01-01', 0); ${STAMP[vendor]}`),
      ];
      const to = await withLogin(admin, vendor === 'postgres' ? PLAIN_LOGIN : 'GRANT ALL ON {database}.* TO {login}');
      const options = { load, replaceExisting: true };
      expect(await failureOf(copy(from, to, options))).toMatchObject({
        message: expect.stringContaining('"t.stamp"'),
        remedies: [{ option: 'fireTriggers', value: true }],
      });
      expect(await to.query('SELECT id FROM t')).toEqual(['0']);
      await from.exec('UPDATE t SET n = 9');
      expect(messagesOf(await copy(from, to, options))).toMatch(/fired, and the loaded rows were checked/);
    });
  });

  test.each(vendors)('fires in %s if asked, and --verify then judges what it wrote', async (vendor) => {
    const [from, to] = [await source(), await databaseWith(vendor, `${TABLE}; ${STAMP[vendor]}`)];
    const options = { load: { mode: 'replace-rows' as const }, fireTriggers: true };
    expect((await failureOf(copy(from, to, { ...options, verify: true }))).kind).toBe('mismatch');
    expect(await to.query('SELECT count(*) FROM t')).toEqual(['0']);
    expect(messagesOf(await copy(from, to, options))).toContain('may differ from the source');
    expect(await to.query('SELECT n FROM t')).toEqual(['9', '9']);
  });

  test('is caught when it changes rows of another loaded table that this run does not read', async () => {
    const from = await source();
    await from.exec('CREATE TABLE line (id int PRIMARY KEY); INSERT INTO line VALUES (1)');
    const to = await databaseWith(
      'mysql',
      `${TABLE}; CREATE TABLE line (id int PRIMARY KEY); INSERT INTO t VALUES (0, NULL, 0);
       CREATE TRIGGER total AFTER INSERT ON line FOR EACH ROW UPDATE t SET n = n + 1 WHERE id = 0`,
    );
    const { message } = await failureOf(copy(from, to, { load: { mode: 'upsert' }, replaceExisting: true }));
    expect([message, await to.query('SELECT n FROM t')]).toEqual([expect.stringContaining('"line.total"'), ['0']]);
  });

  test('is suspended in each partition, and each keeps its state', async () => {
    const to = await databaseWith(
      'postgres',
      `${TABLE} PARTITION BY LIST (id); CREATE TABLE one PARTITION OF t FOR VALUES IN (1); CREATE TABLE rest PARTITION OF t DEFAULT;
       ${STAMP.postgres}; ALTER TABLE rest ENABLE ALWAYS TRIGGER stamp; ALTER TABLE t ADD FOREIGN KEY (n) REFERENCES t DEFERRABLE INITIALLY DEFERRED`,
    );
    await copy(await source(), to, { load: { mode: 'append' } });
    expect(
      await to.query("SELECT n FROM t ORDER BY 1; SELECT tgenabled FROM pg_trigger WHERE tgname = 'stamp' ORDER BY 1"),
    ).toEqual(['1', '2', 'A', 'O', 'O']);
  });

  test('is caught when it is a rule', async () => {
    const to = await databaseWith(
      'postgres',
      `${TABLE}; CREATE RULE skip AS ON INSERT TO t WHERE new.id = 2 DO INSTEAD NOTHING`,
    );
    expect((await failureOf(copy(await source(), to, { load: { mode: 'append' } }))).message).toContain('"t.skip"');
  });

  test("goes on keeping SQLite's full-text index in step", async () => {
    const to = await databaseWith(
      'sqlite',
      `${TABLE}; CREATE VIRTUAL TABLE words USING fts5(n, content = 't');
       CREATE TRIGGER indexed AFTER INSERT ON t BEGIN INSERT INTO words (rowid, n) VALUES (NEW.rowid, NEW.n); END`,
    );
    await copy(await source(), to, { load: { mode: 'upsert' } });
    expect(await to.query("SELECT n FROM words('2')")).toEqual(['2']);
  });
});

describe.skipIf(missing(...vendors))('an upsert by a key that ignores letter case', () => {
  test.each([
    ['mysql', 'CREATE TABLE t (k varchar(5) COLLATE utf8mb4_general_ci PRIMARY KEY)'],
    ['sqlite', 'CREATE TABLE t (k varchar(5) COLLATE NOCASE PRIMARY KEY)'],
    ['postgres', 'CREATE EXTENSION citext; CREATE TABLE t (k citext PRIMARY KEY)'],
  ] as const)("leaves the source's spelling in %s", async (vendor, sql) => {
    const from = await databaseWith('sqlite', "CREATE TABLE t (k varchar(5) PRIMARY KEY); INSERT INTO t VALUES ('a')");
    const to = await databaseWith(vendor, `${sql}; INSERT INTO t VALUES ('A')`);
    await copy(from, to, { load: { mode: 'upsert' }, replaceExisting: true, verify: true });
    expect(await to.query('SELECT k FROM t')).toEqual(['a']);
  });
});

test.skipIf(missing('sqlite'))('a stored definition fires triggers until an edit takes that back', async () => {
  const [from, to, cli] = [await source(), await databaseWith('sqlite', `${TABLE}; ${STAMP.sqlite}`), createCli()];
  await cli.run([
    'definitions',
    'add',
    'd',
    '--from',
    from.url,
    '--to',
    to.url,
    '--mode',
    'replace-rows',
    '--fire-triggers',
  ]);
  await cli.run(['run', 'd']);
  expect(await to.query('SELECT n FROM t')).toEqual(['9', '9']);
  await cli.run(['definitions', 'edit', 'd', '--no-fire-triggers']);
  await cli.run(['run', 'd']);
  expect(await to.query('SELECT n FROM t')).toEqual(['1', '2']);
});
