import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { afterAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { findProgram } from '../../../../scripts/programs.js';
import { type FirebirdDatabase, startFirebird } from '../../../../test-support/firebird.ts';
import { absentDatabase, createCli, freePort, missing } from '../../../../test-support/index.ts';
import { startRelay } from '../../../../test-support/relay.ts';
import { copy, databaseWith, failureOf } from '../../../../test-support/transfers.ts';
import { findConnector, formatEndpoint, parseEndpoint } from '../../endpoints.ts';
import { Journal } from '../../kit/sql/journal.ts';
import { SwapScript } from '../../kit/sql/swap-script.ts';

const server = missing('firebird', 'sqlite') ? undefined : await startFirebird();
afterAll(() => server?.stop());

const SHOP = `CREATE TABLE p (id INTEGER PRIMARY KEY AUTOINCREMENT, v INT); CREATE TABLE c (id INTEGER PRIMARY KEY, p INT REFERENCES p ON DELETE CASCADE, v INT);
  INSERT INTO p SELECT value, 1 FROM generate_series(1, 300); INSERT INTO c SELECT id, id, 1 FROM p`;
const CHANGE = 'UPDATE p SET v = v + 1; UPDATE c SET v = v + 1';

const retyped = (table: string, type: string) =>
  `ALTER TABLE ${table} ADD w ${type}; UPDATE ${table} SET w = v; ALTER TABLE ${table} DROP v; ALTER TABLE ${table} RENAME w TO v`;

async function loaded() {
  const [from, to] = [await databaseWith('sqlite', SHOP), server!.absentDatabase()];
  await copy(from, to);
  await from.exec(CHANGE);
  return { from, to };
}

const sums = (to: FirebirdDatabase) => to.query('SELECT sum("v") FROM "p"; SELECT sum("v") FROM "c"');
const keyCount = (to: FirebirdDatabase) => to.query('SELECT count(*) FROM RDB$REF_CONSTRAINTS');

test('a URL names an alias or a path, and the listener knows the vendor', () => {
  const databaseOf = (path: string) => parseEndpoint(`firebird://u:p@db/${path}`).settings.database;
  expect(['shop', 'srv/shop.fdb', '/srv/shop.fdb', 'C:/shop.fdb'].map(databaseOf)).toEqual([
    'shop',
    '/srv/shop.fdb',
    '/srv/shop.fdb',
    'C:/shop.fdb',
  ]);
  const endpoint = parseEndpoint('firebird:DataSource=db;Database=sub/shop.fdb;User=u;Password=p;Charset=UTF8');
  expect(parseEndpoint(formatEndpoint(endpoint)).settings).toEqual({ host: 'db', database: 'sub/shop.fdb', user: 'u' });
  expect(findConnector('Firebird_V15.*').id).toBe('firebird');
});

describe.skipIf(!server)('Firebird', () => {
  test('sync keeps foreign keys in place, and lets rows trade unique values', async () => {
    const from = await databaseWith(
      'sqlite',
      `${SHOP}; CREATE TABLE u (id INTEGER PRIMARY KEY, n INT NOT NULL UNIQUE, s VARCHAR(9) NOT NULL UNIQUE, up INT REFERENCES u);
      INSERT INTO u VALUES (1, 1, 'a', NULL), (2, 2, 'b', 1)`,
    );
    const to = server!.absentDatabase();
    const sync = () => copy(from, to, { load: { mode: 'sync' } });
    await sync();
    const keys = () =>
      to.query("SELECT RDB$DESCRIPTION FROM RDB$INDICES WHERE RDB$FOREIGN_KEY IS NOT NULL AND RDB$RELATION_NAME = 'c'");
    const [index] = await to.query(
      "SELECT trim(RDB$INDEX_NAME) FROM RDB$INDICES WHERE RDB$FOREIGN_KEY IS NOT NULL AND RDB$RELATION_NAME = 'c'",
    );
    await to.query(`COMMENT ON INDEX "${index}" IS 'the same index'`);
    const before = await keys();
    await from.exec(`DELETE FROM c WHERE id < 4; DELETE FROM p WHERE id < 3; INSERT INTO p VALUES (301, 1); UPDATE c SET p = 301 WHERE id = 9;
      DELETE FROM u; INSERT INTO u VALUES (1, 2, 'b', 3), (2, 1, 'a', 1), (3, 3, 'c', NULL)`);
    expect(await sync()).toMatchObject({ inserted: 2, updated: 3, deleted: 5 });
    expect(await keys()).toEqual(before);
    expect(await to.query('SELECT "n", "s" FROM "u" ORDER BY "id"')).toEqual(['2|b', '1|a', '3|c']);
    await from.exec('UPDATE c SET p = 301 WHERE p = 5; DELETE FROM p WHERE id = 5');
    expect(await sync()).toMatchObject({ inserted: 0, updated: 1, deleted: 1 });
    expect(await sums(to)).toEqual(['298', '297']);
  });

  test('bad input gets one plain sentence, and no file is overwritten', async () => {
    const [good, stranger] = [await server!.createDatabase(), server!.absentDatabase()];
    const sqlite = await databaseWith('sqlite', SHOP);
    const messageOf = async (url: string) => (await failureOf(copy({ url }, absentDatabase('sqlite')))).message;
    expect(await messageOf(good.url.replace('secret', 'wrong'))).toMatch(
      /refused the user name "SYSDBA" or its password/,
    );
    expect(await messageOf(good.url.replace(/:test-[^@]*/, ''))).toMatch(/Password is missing/);
    expect(await messageOf(stranger.url)).toMatch(/has no database "test_/);
    expect(await messageOf(`firebird://u:p@127.0.0.1:${await freePort()}/x`)).toMatch(/nothing listens/);
    writeFileSync(stranger.path, 'notes '.repeat(2000));
    expect((await failureOf(copy(sqlite, stranger))).message).toMatch(/is not a Firebird database/);
    expect(readFileSync(stranger.path, 'utf8')).toBe('notes '.repeat(2000));
    await copy(sqlite, good);
    expect((await failureOf(copy(good, good))).message).toMatch(/same database/);
  });

  test.each([
    ['the same columns', ''],
    ['a new column', 'ALTER TABLE p ADD more TEXT'],
    ['a column of another type', retyped('p', 'INT NOT NULL DEFAULT 0')],
  ])('views, grants, triggers and keys of other tables outlast a refresh with %s', async (_, change) => {
    const { from, to } = await loaded();
    await to.query(`CREATE VIEW total (n) AS SELECT sum("v") FROM "p"; CREATE VIEW doubled (n) AS SELECT 2 * n FROM total;
      CREATE ROLE reader; GRANT SELECT ON "p" TO ROLE reader; GRANT SELECT ON doubled TO ROLE reader;
      CREATE TABLE mine (p BIGINT REFERENCES "p" ON DELETE CASCADE); COMMIT; INSERT INTO mine VALUES (7); COMMIT;
      SET TERM ^; CREATE TRIGGER nine FOR "p" BEFORE INSERT OR UPDATE AS BEGIN NEW."v" = 9; END^ SET TERM ;^ COMMIT`);
    await from.exec(change);
    expect((await copy(from, to)).notes.filter(({ kind }) => kind === 'not-carried')).toEqual([]);
    expect(await to.query('SELECT * FROM doubled; SELECT * FROM mine')).toEqual(['1200', '7']);
    expect(
      await to.query("SELECT RDB$RELATION_NAME FROM RDB$USER_PRIVILEGES WHERE RDB$USER = 'READER' ORDER BY 1"),
    ).toEqual(['DOUBLED', 'p']);
    expect(await to.query('INSERT INTO "p" ("v") VALUES (1); SELECT "id" FROM "p" WHERE "v" = 9')).toEqual(['301']);

    await from.exec('DELETE FROM p WHERE id = 7; DELETE FROM c WHERE id = 7');
    expect((await failureOf(copy(from, to))).message).toMatch(/Rows of "MINE" would refer/);
    expect([await to.query('SELECT * FROM mine'), await keyCount(to)]).toEqual([['7'], ['2']]);
    expect(await to.tables()).toEqual(['MINE', '_dataportal', 'c', 'p']);
  });

  test('a load stops at a trigger that changes its rows, and moves the generator of one that numbers them', async () => {
    const from = await databaseWith(
      'sqlite',
      'CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (5, 1)',
    );
    const [to, load] = [await server!.createDatabase(), { mode: 'upsert' } as const];
    await to.query(`CREATE TABLE "t" ("id" INTEGER NOT NULL PRIMARY KEY, "v" INTEGER); CREATE SEQUENCE g; SET TERM ^;
      CREATE TRIGGER numbers FOR "t" BEFORE INSERT AS BEGIN IF (NEW."id" IS NULL) THEN NEW."id" = GEN_ID(g, 1); END^
      CREATE TRIGGER nine FOR "t" BEFORE INSERT AS BEGIN NEW."v" = 9; END^ SET TERM ;^ COMMIT`);
    expect((await failureOf(copy(from, to, { load }))).message).toContain('"t.NINE"');
    expect(await to.query('DROP TRIGGER nine; COMMIT; SELECT count(*) FROM "t"')).toEqual(['0']);
    await copy(from, to, { load });
    expect(await to.query('INSERT INTO "t" ("v") VALUES (2); SELECT "id" FROM "t" ORDER BY 1')).toEqual(['5', '6']);
  });

  test.each([
    ['the same columns', 'SELECT 1'],
    ['a retyped column', retyped('p', 'BIGINT')],
  ])("users' indexes and checks outlast a refresh with %s, or stop it", async (_, change) => {
    const { from, to } = await loaded();
    await from.exec(`UPDATE p SET v = id; ${change}`);
    await to.query(
      'UPDATE "p" SET "v" = "id"; COMMIT; CREATE UNIQUE INDEX mine ON "p" ("v"); ALTER TABLE "p" ADD CONSTRAINT positive CHECK ("v" > 0); COMMIT',
    );
    const { notes } = await copy(from, to);
    expect(notes.map(({ message }) => message)).toContain(
      'The copy keeps what the source does not have: index "MINE" of "p", the check "POSITIVE" of "p".',
    );
    for (const value of [2, -1]) {
      await from.exec(`UPDATE p SET v = ${value} WHERE id = 1`);
      expect((await failureOf(copy(from, to))).kind).toBe('constraint');
      await expect(to.query(`UPDATE "p" SET "v" = ${value} WHERE "id" = 1`)).rejects.toThrow(/MINE|POSITIVE/);
    }
  });

  test('a view of a column that has gone stops the run, unless it may be dropped', async () => {
    const { from, to } = await loaded();
    await to.query('CREATE VIEW total (n) AS SELECT sum("v") FROM "c"');
    await from.exec('ALTER TABLE c DROP v');
    expect((await failureOf(copy(from, to))).message).toMatch(/views "TOTAL" use/);
    expect(await sums(to)).toEqual(['300', '300']);
    await copy(from, to, { removeOthers: true });
    expect(await to.query('SELECT count(*) FROM "c"')).toEqual(['300']);
  });

  test('replacing rows fires no cascade, restructures on request and moves the counter on', async () => {
    const { from, to } = await loaded();
    await from.exec("ALTER TABLE p ADD more VARCHAR(5); INSERT INTO p VALUES (500, 0, 'new')");
    await copy(from, to, { tables: ['p'], load: { mode: 'replace-rows' }, restructure: true });
    expect([await sums(to), await keyCount(to)]).toEqual([['600', '300'], ['1']]);
    expect(
      await to.query('INSERT INTO "p" ("v") VALUES (0); SELECT "id", "more" FROM "p" WHERE "v" = 0 ORDER BY 1'),
    ).toEqual(['500|new', '501|NULL']);
  });

  test('a swap that cannot get its lock says who holds it', async () => {
    const { from, to } = await loaded();
    const isql = spawn(findProgram('isql-fb')!, to.isql);
    onTestFinished(() => void isql.kill());
    isql.stdin.write('UPDATE "c" SET "v" = 1 WHERE "id" = 1; SELECT 1 FROM RDB$DATABASE;\n');
    await once(isql.stdout, 'data');
    const { kind, message } = await failureOf(copy(from, to, { lockTimeoutSeconds: 1 }));
    expect([kind, message]).toEqual(['locked', expect.stringMatching(/attachment \d+ \(user SYSDBA, \S*isql/)]);
    expect([await sums(to), await keyCount(to)]).toEqual([['300', '300'], ['1']]);
  });

  test('two runs into one new database both end whole', async () => {
    const [from, to] = [await databaseWith('sqlite', SHOP), server!.absentDatabase()];
    await Promise.all([copy(from, to), copy(from, to)]);
    expect([await sums(to), await to.tables()]).toEqual([
      ['300', '300'],
      ['_dataportal', 'c', 'p'],
    ]);
  });

  test('cancelling stops the query on the server', async () => {
    const [from, controller] = [await server!.createDatabase(), new AbortController()];
    const query = 'SELECT count(*) AS endless FROM RDB$TYPES a, RDB$TYPES b, RDB$TYPES c, RDB$TYPES d, RDB$TYPES e';
    const running = () =>
      from.query("SELECT count(*) FROM MON$STATEMENTS WHERE MON$STATE = 1 AND MON$SQL_TEXT CONTAINING 'end' || 'less'");
    const failure = failureOf(copy(from, absentDatabase('sqlite'), { query }, { signal: controller.signal }));
    await expect.poll(running, { timeout: 30_000 }).toEqual(['1']);
    controller.abort();
    expect((await failure).kind).toBe('cancelled');
    await expect.poll(running, { timeout: 30_000 }).toEqual(['0']);
  });

  test('a table whose columns change has its old rows or its new ones, wherever the run is cut off', async () => {
    const from = await databaseWith(
      'sqlite',
      "CREATE TABLE t (k VARCHAR(5) NOT NULL PRIMARY KEY, gone INT NOT NULL, v INT NOT NULL); INSERT INTO t VALUES ('a', 0, 1); CREATE TABLE other (n INT)",
    );
    const to = server!.absentDatabase();
    await copy(from, to);
    await from.exec(`DROP TABLE t; CREATE TABLE t (more DATE NOT NULL, k VARCHAR(9) NOT NULL PRIMARY KEY, v VARCHAR(3));
      INSERT INTO t VALUES ('2024-01-02', 'b', 'two')`);
    const shape = () =>
      to.query(`SELECT * FROM "t"; SELECT count(*) FROM RDB$RELATION_CONSTRAINTS WHERE RDB$RELATION_NAME = 't'`);
    const tidy = () => copy(from, to, { tables: ['other'], load: { mode: 'append' } });
    const old = await shape();

    const stop = vi.spyOn(Journal.prototype, 'play').mockRejectedValue(new Error('Stopped.'));
    onTestFinished(() => stop.mockRestore());
    const copying = vi.spyOn(SwapScript.prototype, 'copySql').mockReturnValue('Stopped.');
    await failureOf(copy(from, to)).finally(() => copying.mockRestore());
    expect(await to.query('SELECT "k", "gone", "v" FROM "t"')).toEqual(['a|0|1']);
    stop.mockReset();
    await tidy();
    expect(await shape()).toEqual(old);

    stop.mockRejectedValue(new Error('Stopped.'));
    await failureOf(copy(from, to));
    expect(await to.query('SELECT * FROM "t"')).toEqual(['2024-01-02|b|two']);
    stop.mockReset();
    await tidy();
    expect(await shape()).toEqual(['2024-01-02|b|two', '3']);
  });

  test('the next run finishes a swap that was cut off before a table that was made anew was filled', async () => {
    const { from, to } = await loaded();
    await to.query('ALTER TABLE "p" ADD "more" COMPUTED BY (2 * "v")');
    const play = vi.spyOn(Journal.prototype, 'play').mockRejectedValue(new Error('Stopped.'));
    await failureOf(copy(from, to, { dropColumns: true })).finally(() => play.mockRestore());
    expect(await to.query('SELECT count(*) FROM "p"')).toEqual(['0']);
    await copy(from, to, { tables: ['c'], load: { mode: 'upsert' } });
    expect([await sums(to), await keyCount(to), await to.tables()]).toEqual([
      ['600', '600'],
      ['1'],
      ['_dataportal', 'c', 'p'],
    ]);
  });

  test('a run that is killed or cut off at any point leaves one whole copy, and the next run tidies up', async () => {
    const { from, to } = await loaded();
    const relay = await startRelay(to);
    let [requests, version] = [0, 2];
    relay.tap = (_, direction) => void (requests += Number(direction === 'up'));
    await copy(from, relay);
    const whole = requests;
    for (let point = 7; point < 10; point++, version++) {
      await from.exec(CHANGE);
      const run = point % 2 ? createCli().start(['transfer', '--from', from.url, '--to', relay.url]) : undefined;
      requests = 0;
      relay.tap = (_, direction) => {
        if (direction === 'down' || ++requests !== Math.round((whole * point) / 10)) return undefined;
        run?.child.kill('SIGKILL');
        return 'cut-after';
      };
      await (run ? run.done : copy(from, relay));
      const [old, fresh] = [version, version + 1].map((v) => Array<string>(2).fill(String(300 * v)));
      expect(run ? [old, fresh] : [fresh]).toContainEqual(await sums(to));
      await copy(from, to, { tables: ['p'], load: { mode: 'upsert' } });
      expect([await keyCount(to), await to.tables()]).toEqual([['1'], ['_dataportal', 'c', 'p']]);
      await copy(from, to);
    }
  }, 300_000);
});

test.skipIf(!server)('a Firebird that goes silent fails the run, early or late', async () => {
  vi.stubEnv('DATAPORTAL_SILENCE_SECONDS', '1');
  onTestFinished(() => void vi.unstubAllEnvs());
  const relay = await startRelay(await server!.createDatabase('CREATE TABLE "t" ("n" INT)'));
  let [requests, last] = [0, Infinity];
  relay.tap = (_, direction) => {
    relay.isDown ||= direction === 'up' && ++requests === last;
    return relay.isDown ? 'stall' : undefined;
  };
  await copy(relay, absentDatabase('sqlite'));
  const all = requests;
  for (const [at, words] of [
    [6, 'did not answer in time'],
    [Math.floor(all / 2), 'went silent'],
  ] as const) {
    [requests, last, relay.isDown] = [0, at, false];
    expect((await failureOf(copy(relay, absentDatabase('sqlite')))).message).toContain(words);
  }
});
