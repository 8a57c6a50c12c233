/** What only MySQL has. These run when `DATAPORTAL_TEST_MYSQL` names such a server. */
import { describe, expect, onTestFinished, test } from 'vitest';
import { absentDatabase, missing, startServer } from '../../../../test-support/index.ts';
import { copy, databaseWith, isMySqlItself, tablesOf } from '../../../../test-support/transfers.ts';
import { copied, refused, shaped } from '../../kit/conformance/harness.ts';

const OWN = String.raw`CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, doc JSON DEFAULT (json_array(1, 'é')), place POINT SRID 4326 NOT NULL,
    s VARCHAR(20) DEFAULT (concat('it''s ', 'é\\', '中')), x TEXT DEFAULT ('a'), day DATE DEFAULT (curdate() + INTERVAL 1 DAY),
    at TIMESTAMP(3) DEFAULT CURRENT_TIMESTAMP(3) ON UPDATE CURRENT_TIMESTAMP(3), b VARBINARY(4) DEFAULT 0xff00, bits BIT(3) DEFAULT 5,
    face VARCHAR(3) COLLATE utf8mb4_0900_as_cs DEFAULT '😀', name VARCHAR(30) AS (concat(doc->>'$.name', '''é')) VIRTUAL,
    KEY lowered ((lower(s)) DESC), KEY tags ((CAST(doc->'$.tags' AS UNSIGNED ARRAY))), SPATIAL KEY near (place), FULLTEXT KEY words (x),
    CHECK (s <> 'é''s'), CONSTRAINT unmet CHECK (bits > 5) NOT ENFORCED);
  INSERT INTO t (doc, place) VALUES ('{"name": "Zoë😀", "tags": [1, 2], "big": 18446744073709551615, "f": 0.1}', ST_SRID(POINT(1, 2), 4326))`;

describe.skipIf(missing('postgres') || !(await isMySqlItself()))('MySQL itself', () => {
  test('keeps its own definitions through a copy and its refreshes', async () => {
    const from = await databaseWith('mysql', OWN);
    const to = await copied(from, 'mysql');
    const definition = async (database: typeof from) =>
      (await database.query('SHOW CREATE TABLE t'))
        .join()
        .replace(' ROW_FORMAT=DYNAMIC', '')
        .replaceAll(',\n', '\n')
        .split('\n')
        .sort();
    expect([await definition(to), to.notes]).toEqual([await definition(from), []]);
    for (let twice = 0; twice < 2; twice++) expect((await copied(from, to)).notes).toEqual([]);
    await expect(to.exec("UPDATE t SET s = 'é''s'")).rejects.toThrow(/Check constraint/);
    await copied(from, to, { load: { mode: 'upsert' } });
    const postgres = await copied(from, 'postgres');
    expect(await postgres.query("SELECT doc->>'big', name FROM t")).toEqual(["18446744073709551615|Zoë😀'é"]);
  });

  test('keeps the defaults of an empty table, which the catalog lists cut short', async () => {
    const columns =
      "s VARCHAR(3) DEFAULT '😀', n VARCHAR(3) CHARSET utf16 NOT NULL DEFAULT '😀?', b VARBINARY(3) NOT NULL DEFAULT 0xff00fe";
    const to = await copied(await databaseWith('mysql', `CREATE TABLE t (${columns})`), 'mysql');
    expect(await to.query('INSERT INTO t VALUES (); SELECT s, n, hex(b) FROM t')).toEqual(['😀|😀?|FF00FE']);
  });

  test('rounds no decimal inside JSON', async () => {
    const from = await databaseWith('mysql', 'CREATE TABLE t (doc JSON); INSERT INTO t VALUES (json_array(1.10))');
    await copied(from, 'mysql');
    await from.exec('INSERT INTO t VALUES (json_array(1234567890.1234567890123))');
    expect(await refused(from, 'mysql')).toMatch(/column "doc", row 2.* would round/);
    await copied(from, 'mysql', shaped('doc', { type: 'longtext' }));
  });

  test('says that what was invisible is not', async () => {
    const from = await databaseWith(
      'mysql',
      'SET sql_generate_invisible_primary_key = 1; CREATE TABLE t (n INT, KEY hidden (n) INVISIBLE); INSERT INTO t VALUES (7)',
    );
    const to = await copied(from, 'mysql');
    expect(await to.query('SELECT * FROM t')).toEqual(['1|7']);
    expect(to.notes.join()).toMatch(/Invisible columns .*"t.my_row_id".*Invisible indexes .*"t.hidden"/);
  });

  test('keeps the names that it gave foreign keys', async () => {
    const from = await databaseWith(
      'mysql',
      'CREATE TABLE p (id INT PRIMARY KEY); CREATE TABLE c (p INT, FOREIGN KEY (p) REFERENCES p (id) ON DELETE CASCADE)',
    );
    const to = await copied(from, await copied(from, 'mysql'));
    const keys =
      'SELECT constraint_name, referenced_table_name FROM information_schema.referential_constraints WHERE constraint_schema = database()';
    expect([await to.query(keys), await tablesOf(to)]).toEqual([['c_ibfk_1|p'], ['_dataportal', 'c', 'p']]);
  });

  test('takes a first login without TLS, for which the password needs the RSA key', async () => {
    const from = await databaseWith('mysql', 'CREATE TABLE t (n INT)');
    await from.exec(
      `CREATE USER ${from.name} IDENTIFIED WITH caching_sha2_password BY 'sécret of more than twenty bytes'; GRANT SELECT ON t TO ${from.name}`,
    );
    onTestFinished(() => from.exec(`DROP USER ${from.name}`));
    const login = { username: from.name, password: 'sécret of more than twenty bytes', search: '?tls=off' };
    expect(
      (await copy({ url: Object.assign(new URL(from.url), login).href }, absentDatabase('sqlite'))).tables,
    ).toHaveLength(1);
  });

  test('copies to MariaDB and from it', async () => {
    const mariadb = await startServer('mysql');
    onTestFinished(() => mariadb.stop());
    const own = await databaseWith('mysql', `${OWN}; CREATE TABLE u (id BINARY(16) DEFAULT (uuid_to_bin(uuid())))`);
    const there = await copied(own, absentDatabase('mysql', mariadb.url));
    expect(there.notes).toContainEqual(expect.stringMatching(/^The default of column "id" of "u" is not carried/));
    expect(there.notes).toContainEqual(expect.stringMatching(/^The formula of column "name" of "t" is not carried/));
    await expect(there.exec("UPDATE t SET s = 'é''s'")).rejects.toThrow(/CONSTRAINT/);
    expect(await there.query('SELECT name, ST_SRID(place) FROM t')).toEqual(["Zoë😀'é|4326"]);

    const from = await databaseWith(
      'mysql',
      `CREATE TABLE t (id INT PRIMARY KEY, doc JSON, u UUID DEFAULT (uuid()), x TEXT DEFAULT 'a' UNIQUE, at DATETIME DEFAULT now(),
         CONSTRAINT big CHECK (id > 1), CONSTRAINT small CHECK (id < 9));
       SET check_constraint_checks = 0; INSERT INTO t (id, doc) VALUES (1, '{"a":  1}')`,
      mariadb.url,
    );
    const to = await copied(from, 'mysql');
    expect(to.notes).toContainEqual(expect.stringMatching(/^The check "big" of "t" arrives NOT ENFORCED/));
    await expect(to.exec("INSERT INTO t (id, x) VALUES (9, 'b')")).rejects.toThrow(/small/);
    await expect(to.exec('INSERT INTO t (id) VALUES (2)')).rejects.toThrow(/Duplicate/);
  });
});
