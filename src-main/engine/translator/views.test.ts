import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import type { Vendor } from '../../../test-support/clients.ts';
import { absentDatabase, createCli, freePort, missing, scratchFolder } from '../../../test-support/index.ts';
import { succeed } from '../../../test-support/portal.ts';
import { serve } from '../../../test-support/service.ts';
import { copy, databaseWith, engine, routes, tablesOf, transferOf } from '../../../test-support/transfers.ts';

const TABLES = `
  CREATE TABLE teams (id int PRIMARY KEY, name varchar(20) NOT NULL, city varchar(20));
  CREATE TABLE people (id int PRIMARY KEY, team_id int, name varchar(20), pay decimal(8,2), born date);
  INSERT INTO teams VALUES (1, 'Red', 'Oslo'), (2, 'Blue', NULL), (3, 'Idle', 'Oslo');
  INSERT INTO people VALUES (1, 1, 'Ann', 10.25, '1990-05-01'), (2, 1, 'bob', 20.5, NULL), (3, 2, 'Cy', NULL, '2001-12-31')`;
const LATER = `
  INSERT INTO teams VALUES (4, 'RED', 'oslo');
  INSERT INTO people VALUES (4, 4, 'ANN ', 7, '1990-01-01'), (5, NULL, NULL, 30, NULL), (6, 2, 'Dee', 20.5, '1985-02-03')`;

/** Each gives whole numbers or text that does not depend on which of several equal spellings is taken. */
const SHARED = {
  joined:
    'SELECT p.id, t.name AS "team name" FROM people p LEFT JOIN teams t ON t.id = p.team_id WHERE p.pay > 8 OR p.pay IS NULL',
  stacked: 'SELECT id, upper("team name") AS loud FROM joined WHERE id <> 2',
  grouped:
    'SELECT t.id, t.name, count(p.id) AS n, count(DISTINCT p.name) AS names FROM teams t LEFT JOIN people p ON p.team_id = t.id GROUP BY t.id HAVING count(*) > 0',
  by_text: 'SELECT count(*) AS n, min(id) AS least_id FROM teams GROUP BY city',
  extremes: 'SELECT min(name) AS lo, max(name) AS hi, max(born) AS youngest FROM people WHERE id <> 4',
  nested: `SELECT id, (SELECT count(*) FROM people p WHERE p.team_id = t.id) AS n FROM teams t
    WHERE EXISTS (SELECT 1 FROM people p WHERE p.team_id = t.id) AND name NOT IN (SELECT 'blue' FROM people)`,
  united: "SELECT count(*) AS n FROM (SELECT name FROM teams UNION SELECT 'red') u",
  different: 'SELECT count(*) AS n FROM (SELECT DISTINCT city FROM teams) d',
  topmost: 'SELECT id FROM people ORDER BY pay DESC, id LIMIT 2 OFFSET 1',
  ranked:
    'SELECT id, rank() OVER (PARTITION BY team_id ORDER BY pay) AS place, sum(id) OVER (ORDER BY id) AS running FROM people',
  defined:
    'WITH rich AS (SELECT id, team_id FROM people WHERE pay > 15) SELECT rich.id, teams.id AS other FROM rich CROSS JOIN teams WHERE teams.id < 3',
  paired: 'SELECT a.id, b.id AS namesake FROM people a JOIN people b USING (name) EXCEPT SELECT 2, 2',
};
const OWN: Record<Vendor, Record<string, string>> = {
  postgres: {
    listed:
      "SELECT team_id, string_agg(name, ', ' ORDER BY born DESC, id) AS names, count(*) FILTER (WHERE pay > 15) AS rich FROM people GROUP BY team_id",
    young: "SELECT id FROM people WHERE born > current_date - interval '30 years' AND now() > born",
  },
  mysql: {
    listed:
      "SELECT team_id, group_concat(name ORDER BY born DESC, id SEPARATOR ', ') AS names FROM people GROUP BY team_id",
    young: 'SELECT id, timestampdiff(YEAR, born, now()) AS age FROM people WHERE born < curdate()',
  },
  sqlite: {
    listed: 'SELECT people.*, 1 + 1 FROM people, teams WHERE teams.id == 1 AND pay NOTNULL AND people.id = 4',
    young: "SELECT id AS user, (SELECT id FROM teams) AS [order] FROM people WHERE born > date('now', '-30 years')",
  },
};

const viewsSql = (vendor: Vendor, views: Record<string, string>) =>
  Object.entries(views)
    .map(([name, sql]) => `CREATE VIEW ${name} AS ${vendor === 'mysql' ? sql.replaceAll('"', '`') : sql};`)
    .join('\n');

describe.skipIf(missing('postgres', 'mysql'))('a view in another vendor', () => {
  test.each(routes)("gives the source's rows, now and later: $from to $to", async (route) => {
    const views = { ...SHARED, ...OWN[route.from] };
    const from = await databaseWith(route.from, `${TABLES}; ${viewsSql(route.from, views)}`);
    const to = absentDatabase(route.to);
    const first = await copy(from, to);
    expect(first.leftOut).toBeUndefined();
    expect(first.translated).toHaveLength(Object.keys(views).length);
    expect((await copy(from, to)).objects?.filter(({ action }) => action !== 'keep')).toEqual([]);

    await Promise.all([from.exec(LATER), to.exec(LATER)]);
    const sql = Object.keys(views)
      .map((name) => `SELECT '${name}', ${name}.* FROM ${name};`)
      .join('\n');
    const [expected, found] = await Promise.all([from.query(sql), to.query(sql)]);
    const plain = (rows: string[]) => rows.map((row) => row.replaceAll('.00', '')).sort();
    expect(plain(found)).toEqual(plain(expected));
  });

  test("keeps MySQL's meaning of CONCAT, IF, division and DATE_FORMAT, beside a check", async () => {
    const from = await databaseWith(
      'mysql',
      `CREATE TABLE t (id INT PRIMARY KEY, a VARCHAR(9), b VARCHAR(9), n INT CHECK (n > 0), d DATE);
       INSERT INTO t VALUES (1, 'x', NULL, 3, '2025-03-04');
       CREATE VIEW v AS SELECT id, CONCAT(a, ' ', b) AS whole, IF(n > 2, 'big', 'small') AS size, n / 2 AS half,
         DATE_FORMAT(d, '%Y-%m') AS period FROM t`,
    );
    const to = absentDatabase('postgres');
    await copy(from, to);
    expect(await to.query('SELECT whole, size, half, period FROM v')).toEqual(['NULL|big|1.5000|2025-03']);
    await expect(to.exec('UPDATE t SET n = 0')).rejects.toThrow('check constraint');
  });

  test('follows the names, casts and schema of the plan', async () => {
    const from = await databaseWith(
      'mysql',
      `CREATE TABLE Users (UserId int PRIMARY KEY, IsActive bool, Token char(32), Secret int);
       INSERT INTO Users VALUES (1, 1, '0123456789abcdef0123456789abcdef', 5), (2, 0, NULL, 6);
       CREATE VIEW ActiveUsers AS SELECT UserId, IsActive, Token, IsActive + 1 AS \`It's "odd"; --\` FROM Users WHERE IsActive = 1;
       CREATE VIEW OnTop AS SELECT Token FROM ActiveUsers WHERE IsActive AND Token IS NOT NULL;
       CREATE VIEW Secrets AS SELECT Secret FROM Users; CREATE VIEW OnSecrets AS SELECT * FROM Secrets;
       CREATE VIEW Prefixes AS SELECT left(Token, 9) AS p FROM Users`,
    );
    const to = absentDatabase('postgres');
    const { leftOut = [] } = await copy(from, to, {
      names: 'snake',
      toSchema: 'app',
      casts: { 'tinyint(1)': 'boolean' },
      shapes: { Users: { as: 'people', columns: { Secret: { ignore: true }, Token: { type: 'uuid' } } } },
    });
    expect(await to.query('SELECT user_id, is_active, it_s_odd FROM app.active_users')).toEqual(['1|t|2']);
    expect(await to.query('SELECT token FROM app.on_top')).toEqual(['01234567-89ab-cdef-0123-456789abcdef']);
    expect(Object.fromEntries(leftOut.map(({ label, reason }) => [label, reason]))).toEqual({
      'view "Secrets"': 'it uses "Users.Secret", which is not copied',
      'view "OnSecrets"': 'it uses the view "Secrets", which is not carried',
      'view "Prefixes"': 'it computes with "Token", which has another type in the copy',
    });
  });

  test('goes, with the views on it, once the rows disprove it', async () => {
    const from = await databaseWith(
      'mysql',
      `CREATE TABLE t (id int PRIMARY KEY, name varchar(9), n int); INSERT INTO t VALUES (1, 'ann', 1);
       CREATE VIEW loud AS SELECT upper(name) AS name FROM t; CREATE VIEW counted AS SELECT count(*) AS n FROM loud;
       CREATE VIEW plain AS SELECT id FROM t; CREATE VIEW loose AS SELECT name, count(*) AS c FROM t GROUP BY n`,
    );
    const to = absentDatabase('sqlite');
    const views = () => to.query("SELECT name FROM sqlite_schema WHERE type = 'view' ORDER BY name");
    const { notes } = await copy(from, to);
    expect(await views()).toEqual(['counted', 'loud', 'plain']);
    expect(notes.map(({ message }) => message)).toEqual(
      expect.arrayContaining([
        expect.stringMatching(/ASCII letters only.*view "loud"/),
        expect.stringMatching(/neither grouped nor determined.*view "loose"/),
      ]),
    );

    await from.exec("INSERT INTO t VALUES (2, 'émile', 2)");
    const { leftOut, effects } = await copy(from, to);
    expect(await views()).toEqual(['plain']);
    expect(effects).toContainEqual(expect.objectContaining({ kind: 'remove-object', object: 'view "loud"' }));
    expect(leftOut).toContainEqual({
      label: 'view "loud"',
      reason: "its translation does not give the source's results",
      sql: expect.stringMatching(/select (ucase|upper)\(/) as string,
    });
  });

  test('is kept by a sync, which proves a new one on the rows as they will be', async () => {
    const from = await databaseWith('sqlite', `${TABLES}; CREATE VIEW old AS SELECT id FROM teams`);
    const [to, options] = [absentDatabase('postgres'), { load: { mode: 'sync' as const } }];
    await copy(from, to, options);
    await from.exec(`UPDATE people SET team_id = 3 WHERE id = 2; ${viewsSql('sqlite', { joined: SHARED.joined })}`);
    const result = await copy(from, to, options);
    expect(result).toMatchObject({ updated: 1, inserted: 0, translated: ['view "joined"'] });
    expect(await to.query('SELECT j.*, (SELECT count(*) FROM old) FROM joined j WHERE id = 2')).toEqual(['2|Idle|3']);
  });

  test.each([
    ['postgres', 'sqlite'],
    ['mysql', 'postgres'],
    ['sqlite', 'mysql'],
  ] as const)(
    'is left out when its proof takes too long, and the run goes on: %s to %s',
    async (source, destination) => {
      const rows = Array.from({ length: 300 }, (_, at) => `(${at})`).join();
      const from = await databaseWith(
        source,
        `CREATE TABLE t (n int); INSERT INTO t VALUES ${rows};
       CREATE VIEW a_slow AS SELECT count(*) AS n FROM t a, t b, t c, t d, t e WHERE a.n + b.n + c.n + d.n + e.n = 7`,
      );
      const to = absentDatabase(destination);
      const { leftOut } = await copy(from, to, { proofTimeoutSeconds: 0.2 });
      expect(leftOut).toMatchObject([{ label: 'view "a_slow"', reason: 'its proof takes longer than 1 second' }]);
      expect(await tablesOf(to)).toEqual(['_dataportal', 't']);
    },
  );

  test.each(['postgres', 'sqlite'] as const)('ON UPDATE CURRENT_TIMESTAMP becomes a trigger in %s', async (vendor) => {
    const from = await databaseWith(
      'mysql',
      `CREATE TABLE t (id int PRIMARY KEY, n int, doc json, twice int AS (n * 2) STORED, Changed timestamp NULL ON UPDATE CURRENT_TIMESTAMP);
       INSERT INTO t (id, n, doc, Changed) VALUES (1, 1, '{}', '2020-01-01'), (2, 1, '{}', '2020-01-01'), (3, 1, NULL, '2020-01-01')`,
    );
    const [to, options] = [absentDatabase(vendor), { names: 'lower' as const, tables: ['t'] }];
    await copy(from, to, options);
    await copy(from, to, options);
    await from.exec('UPDATE t SET n = 5, Changed = Changed WHERE id = 2');
    await copy(from, to, { ...options, load: { mode: 'sync' } });
    expect((await engine.verify(transferOf(from, to, options))).same).toBe(true);

    await to.exec(`UPDATE t SET n = 2 WHERE id = 1; UPDATE t SET n = 5 WHERE id = 2;
      UPDATE t SET n = 2, changed = '2021-01-01 00:00:00+00:00' WHERE id = 3`);
    const years = await to.query('SELECT substr(CAST(changed AS text), 1, 4), twice FROM t ORDER BY id');
    expect(years).toEqual([`${new Date().getUTCFullYear()}|4`, '2020|10', '2021|4']);
  });

  test('comes from no Portal, which runs no SQL for a proof, and enters no share', async () => {
    const from = await databaseWith('sqlite', 'CREATE TABLE t (n int CHECK (n > 0)); CREATE VIEW v AS SELECT n FROM t');
    const shared = await copy(from, absentDatabase('postgres'), { shapes: { t: { allowedColumns: ['n'] } } });
    expect([shared.translated, shared.objects, shared.leftOut]).toEqual([undefined, undefined, undefined]);

    const port = await freePort();
    const { cli } = await serve(createCli(), ['--portal-http', String(port)]);
    await succeed(cli, ['publish', 'Shop', '--from', from.url, '--public', '--with-code']);
    const [portal, to] = [{ url: `portal://127.0.0.1:${port}/Shop` }, absentDatabase('postgres')];
    expect((await copy(portal, to)).leftOut).toBeUndefined();
    const asked = await copy(portal, to, { withCode: true });
    expect([asked.translated, asked.objects]).toEqual([undefined, undefined]);
    expect(asked.leftOut).toMatchObject([{ label: 'view "v"', sql: 'CREATE VIEW v AS SELECT n FROM t' }]);
  });

  test('the command line saves what is left out, and overwrites no other file', async () => {
    const from = await databaseWith(
      'mysql',
      `CREATE TABLE t (id int PRIMARY KEY); CREATE VIEW fine AS SELECT id FROM t; CREATE VIEW \`odd\nname\` AS SELECT crc32(id) AS c FROM t;
       CREATE FUNCTION twice(n int) RETURNS int DETERMINISTIC RETURN n * 2; CREATE TRIGGER bump BEFORE INSERT ON t FOR EACH ROW SET new.id = new.id + 1`,
    );
    const [to, cli, file] = [absentDatabase('sqlite'), createCli(), join(scratchFolder(), 'left.sql')];
    const run = () => cli.run(['transfer', '--from', from.url, '--to', to.url, '--save-left-out', file]);
    writeFileSync(file, 'precious');
    expect(await run()).toMatchObject({ status: 2, stderr: expect.stringContaining('is no earlier list') as string });
    expect(await to.exists()).toBe(false);

    writeFileSync(file, '');
    expect((await run()).stdout).toContain('Translated and proved: 1 view.');
    const text = readFileSync(file, 'utf8');
    expect(text).toMatch(/-- view "odd name"\n-- Not carried, because crc32\(\) has no translation\.\nCREATE .*VIEW/);
    expect(text).toMatch(/-- function "twice"\n[^]*RETURN n \* 2/);
    expect(text).toMatch(/-- trigger "bump" on "t"\n[^]*new\.id \+ 1/);
  });
});
