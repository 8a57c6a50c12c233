import { describe, expect, test } from 'vitest';
import { missing } from '../../../../test-support/index.ts';
import { copy, databaseWith, failureOf, isMySqlItself, numbers, vendors } from '../../../../test-support/transfers.ts';
import { copied, refused, shaped } from '../../kit/conformance/harness.ts';

const isMySql = await isMySqlItself();
const mysql = (sql: string) =>
  databaseWith('mysql', `SET sql_mode = '' /*!80400 , restrict_fk_on_non_standard_key = 0 */; ${sql}`);
const range = (count: number) => Array.from({ length: count }, (_, at) => at);

/** A type, a value, and what PostgreSQL's copy has as its type and value. */
const types = [
  ['TINYINT UNSIGNED', '255', 'smallint|255'],
  ['SMALLINT UNSIGNED', '65535', 'integer|65535'],
  ['MEDIUMINT', '-8388608', 'integer|-8388608'],
  ['INT(5) ZEROFILL', '42', 'bigint|42'],
  ['BOOLEAN', '2', 'smallint|2'],
  ['DECIMAL(65,30)', `'${'9'.repeat(35)}.${'9'.repeat(30)}'`, `numeric(65,30)|${'9'.repeat(35)}.${'9'.repeat(30)}`],
  ['DECIMAL(6,2) ZEROFILL', '1.5', 'numeric(6,2)|1.50'],
  ['DECIMAL(3,3)', '-0.001', 'numeric(3,3)|-0.001'],
  ['FLOAT(7,2)', '1.1', 'real|1.1'],
  ['DOUBLE(10,3) UNSIGNED', '1.125', 'double precision|1.125'],
  ['BIT(1)', '1', 'boolean|t'],
  ['BIT(12)', '4095', 'integer|4095'],
  ['BIT(64)', '18446744073709551615', 'numeric(20,0)|18446744073709551615'],
  ['YEAR', '2155', 'smallint|2155'],
  ['YEAR', '0', 'smallint|0'],
  ['TIME(2)', "'-838:59:58.5'", 'interval|-838:59:58.5'],
  ['DATETIME', "'1000-01-01'", 'timestamp(0) without time zone|1000-01-01 00:00:00'],
  ['TIMESTAMP(3) NULL', "'2038-01-19 03:14:07.999'", 'timestamp(3) with time zone|2038-01-19 03:14:07.999+00'],
  ['CHAR(4)', "'ab'", 'character varying(4)|ab'],
  ['CHAR(0)', "''", 'text|'],
  ['VARCHAR(3) CHARSET latin1', "'é€'", 'character varying(3)|é€'],
  ['VARCHAR(3) CHARSET utf16', "'😀'", 'character varying(3)|😀'],
  ['VARCHAR(3) CHARSET cp1251', "'Я?'", 'character varying(3)|Я?'],
  ['TINYTEXT CHARSET sjis', "'表ソ'", 'text|表ソ'],
  ['MEDIUMTEXT CHARSET utf8mb3', "'中'", 'text|中'],
  ['BINARY(3)', "'a'", 'bytea|\\x610000'],
  ['TINYBLOB', "X'00ff'", 'bytea|\\x00ff'],
  [String.raw`ENUM('2','1','a\\b')`, "'1'", 'character varying(3)|1'],
  ["ENUM('é','x') CHARSET latin1", "'other'", 'character varying(1)|'],
  ["SET('a','b','c')", "'c,a'", 'character varying(5)|a,c'],
  ['JSON', `'{"a": 1}'`, 'json|{"a": 1}'],
  ['POINT', 'POINT(1, 2)', 'bytea|\\x000000000101000000000000000000f03f0000000000000040'],
  ['UUID', "'123e4567-e89b-12d3-a456-426614174000'", 'uuid|123e4567-e89b-12d3-a456-426614174000'],
  ['INET6', "'2001:db8::1'", 'character varying(45)|2001:db8::1'],
  ['INET4', "'192.0.2.1'", 'character varying(45)|192.0.2.1'],
  ['TEXT COMPRESSED', "'abc'", 'text|abc'],
].filter(([type = '']) => !isMySql || !/^(UUID|INET)|COMPRESSED/.test(type));

describe.skipIf(missing(...vendors))('from MySQL', () => {
  test('every type keeps its value, and within the vendor its definition', async () => {
    const from = await mysql(`CREATE TABLE t (${types.map(([type], at) => `c${at} ${type}`).join()});
      INSERT INTO t VALUES (${types.map(([, value]) => value).join()}), (${types.map(() => 'NULL').join()})`);
    const postgres = await copied(from, 'postgres');
    const ask = (at: number) =>
      `SELECT format_type(atttypid, atttypmod), c${at} FROM t, pg_attribute WHERE attrelid = 't'::regclass AND attname = 'c${at}' AND c0 > 0;`;
    expect(await postgres.query(range(types.length).map(ask).join(''))).toEqual(types.map((each) => each[2]));

    const same = await copied(from, 'mysql');
    const whole = `SELECT column_type, collation_name FROM information_schema.columns
      WHERE table_schema = database() AND table_name = 't' AND column_type NOT LIKE '%COMPRESSED%' AND ordinal_position < ${types.length} ORDER BY ordinal_position;
      SELECT ${range(types.length)
        .map((at) => `hex(c${at}), hex(concat(c${at}))`)
        .join()} FROM t`;
    expect(await same.query(whole)).toEqual(await from.query(whole));
    await copied(from, 'sqlite');
  });

  test.skipIf(isMySql)('labels, defaults and expressions keep what the catalog lists as question marks', async () => {
    const from = await mysql(`CREATE TABLE t (id INT PRIMARY KEY, e ENUM('😀','😁','?','a😀''b') NOT NULL DEFAULT '😀',
        s SET('x','🐘'), v VARCHAR(9) NOT NULL DEFAULT '😀?', x TEXT DEFAULT '🐬', b VARBINARY(4) NOT NULL DEFAULT X'ff00',
        c VARCHAR(9) DEFAULT (concat('🐘', 'a')), g VARCHAR(20) AS (concat(v, '?😀')) STORED,
        CONSTRAINT one CHECK (v <> '😁'), CONSTRAINT two CHECK (v <> '🐬'));
      CREATE TABLE nothing (id INT, v VARCHAR(9) NOT NULL DEFAULT '😀');
      INSERT INTO t (id, e, s) VALUES (1, 2, 'x,🐘')`);
    const same = await copied(from, 'mysql');
    await same.exec(
      "INSERT INTO t (id) VALUES (2); INSERT INTO t (id, e) VALUES (3, 'a😀''b'); INSERT INTO nothing (id) VALUES (1)",
    );
    expect(await same.query('SELECT e, s, v, x, hex(b), c, g FROM t ORDER BY id; SELECT v FROM nothing')).toEqual([
      '😁|x,🐘|😀?|🐬|FF00|🐘a|😀??😀',
      '😀|NULL|😀?|🐬|FF00|🐘a|😀??😀',
      "a😀'b|NULL|😀?|🐬|FF00|🐘a|😀??😀",
      '😀',
    ]);
    await expect(same.exec("INSERT INTO t (id, v) VALUES (4, '🐬')")).rejects.toThrow(/CONSTRAINT/);
    const postgres = await copied(from, 'postgres');
    expect(await postgres.query('INSERT INTO t (id) VALUES (2) RETURNING e, v, x, b')).toEqual(['😀|😀?|🐬|\\xff00']);
  });

  test('an ENUM keeps any number of unlisted values, and refuses new ones', async () => {
    const from = await mysql(`CREATE TABLE t (id INT PRIMARY KEY, e ENUM('a'), f ENUM('é') CHARSET latin1);
      INSERT INTO t SELECT n, IF(n % 9, 'x', 'a'), 'x' FROM ${numbers('mysql', 40_000)}`);
    const to = await copied(from, 'mysql');
    expect(await to.query('SELECT e + 0, f + 0, count(*) FROM t GROUP BY 1, 2')).toEqual(['0|0|35556', '1|0|4444']);
    await from.exec(
      "SET sql_mode = ''; ALTER TABLE t MODIFY e ENUM('a','b'); UPDATE t SET e = IF(id = 40000, 'b', 'a'), f = 'é'",
    );
    const { message } = await failureOf(copy(from, to, { load: { mode: 'upsert' } }));
    expect(message).toMatch(/column "e", row 40000 .* none of the column's labels/);
  });

  test.skipIf(isMySql)(
    'generated columns, checks that rows break and ON UPDATE are carried within the vendor, and translated otherwise',
    async () => {
      const from =
        await mysql(`CREATE TABLE t (id INT PRIMARY KEY, third DECIMAL(5,2) AS (id / 3) STORED, twice INT AS (id * 2) VIRTUAL,
        a TIMESTAMP NULL ON UPDATE CURRENT_TIMESTAMP, b DATETIME(3) ON UPDATE CURRENT_TIMESTAMP(3), CONSTRAINT big CHECK (id > 1), KEY (twice));
      SET check_constraint_checks = 0; INSERT INTO t (id) VALUES (1)`);
      const same = await copied(from, 'mysql');
      expect(await same.query('SHOW CREATE TABLE t')).toEqual(await from.query('SHOW CREATE TABLE t'));
      expect(same.notes).toEqual([expect.stringMatching(/"big" of "t" is carried unvalidated/)]);
      const other = await copied(from, 'postgres');
      expect(await other.query('SELECT third, twice FROM t')).toEqual(['0.33|2']);
      expect(other.notes).toEqual([expect.stringMatching(/"big" of "t" is carried unvalidated/)]);
      expect(await other.query('INSERT INTO t (id) VALUES (2) RETURNING third, twice')).toEqual(['0.67|4']);
    },
  );

  test('a table of generated columns alone keeps its rows', async () => {
    const to = await copied(
      await mysql('CREATE TABLE t (one INT AS (1) STORED); INSERT INTO t VALUES (), ()'),
      'mysql',
    );
    expect(await to.query('SELECT one FROM t')).toEqual(['1', '1']);
  });

  test.each(['postgres', 'sqlite'] as const)('defaults apply in %s', async (vendor) => {
    const from =
      await mysql(String.raw`CREATE TABLE t (id INT PRIMARY KEY, zero DATETIME NOT NULL DEFAULT 0, flag BIT(1) DEFAULT 1,
      bits BIT(8) DEFAULT b'101', s VARCHAR(9) DEFAULT 'a\\''b', word VARCHAR(9) DEFAULT 'NULL', y YEAR DEFAULT 1999,
      clock TIME DEFAULT (curtime()), today DATE DEFAULT (curdate()), f DOUBLE DEFAULT -1.5e-7, u CHAR(36) DEFAULT (uuid()))`);
    const to = await copied(from, vendor);
    const sql = `INSERT INTO t (id) VALUES (1) RETURNING zero, bits, s, length(word), y, f, length(u),
      CASE WHEN flag AND clock IS NOT NULL AND today > '2025-01-01' THEN 'yes' END`;
    expect(await to.query(sql)).toEqual(["NULL|5|a\\'b|4|1999|-1.5e-07|36|yes"]);
  });

  test.skipIf(isMySql)('partitioned, versioned and MyISAM tables copy, and say what they lose', async () => {
    const from =
      await mysql(`CREATE TABLE p (id INT PRIMARY KEY) PARTITION BY HASH (id) PARTITIONS 3; INSERT INTO p VALUES (1), (2), (3);
      CREATE TABLE v (id INT PRIMARY KEY, s TIMESTAMP(6) AS ROW START, e TIMESTAMP(6) AS ROW END, PERIOD FOR SYSTEM_TIME (s, e)) WITH SYSTEM VERSIONING;
      INSERT INTO v (id) VALUES (1), (2); DELETE FROM v WHERE id = 2;
      CREATE TABLE c (id INT, hidden INT INVISIBLE DEFAULT 7, FOREIGN KEY (id) REFERENCES v (id)); INSERT INTO c VALUES (1);
      CREATE TABLE m (kind CHAR(1), n INT AUTO_INCREMENT, PRIMARY KEY (kind, n)) ENGINE MyISAM; CREATE TABLE m2 LIKE m;
      INSERT INTO m (kind) VALUES ('a'), ('a'), ('b')`);
    for (const vendor of vendors) {
      const to = await copied(from, vendor);
      const sql = 'SELECT count(*) FROM p; SELECT id FROM v; SELECT hidden FROM c; SELECT n FROM m ORDER BY kind, n';
      expect(await to.query(sql)).toEqual(['3', '1', '7', '1', '2', '1']);
      expect(to.notes.join('\n')).toMatch(
        vendor === 'mysql'
          ? /^The history.*"v".\nSystem-versioned tables with columns for their times.*"v".$/
          : /^Invisible.*"c.hidden".\nPartitioned.*"p".\nThe history.*"v"/m,
      );
      expect(to.notes.join()).not.toMatch(/Foreign key/);
    }
  });

  test.each(vendors)('imperfect foreign keys cost %s no row', async (vendor) => {
    const from = await mysql(`SET foreign_key_checks = 0;
      CREATE TABLE c (id INT PRIMARY KEY, p INT, k INT, g INT, CONSTRAINT spelt FOREIGN KEY (p) REFERENCES p (ID),
        CONSTRAINT loose FOREIGN KEY (k) REFERENCES p (k), CONSTRAINT gone FOREIGN KEY (g) REFERENCES gone (id));
      CREATE TABLE p (id INT PRIMARY KEY, k INT, KEY (k)); INSERT INTO p VALUES (1, 5), (2, 5); INSERT INTO c VALUES (1, 9, 5, 1)`);
    const to = await copied(from, vendor);
    expect(await to.query('SELECT * FROM c')).toEqual(['1|9|5|1']);
    expect(to.notes).toContainEqual(expect.stringMatching(/"spelt" of "c" is carried unvalidated/));
    expect(to.notes).toContainEqual(expect.stringMatching(/"gone" of "c" is not carried/));
  });

  test.each<readonly [string, string, string, string, string, string?]>([
    ['DATE', "'2020-00-00'", 'is not a valid date', 'text', '2020-00-00', undefined],
    ['VARCHAR(9)', "'a\\0b'", 'holds a NUL character', 'bytea', '\\x610062', 'ab'],
    // MySQL stores no surrogate.
    ...(isMySql
      ? []
      : [['VARCHAR(9)', "X'61eda080'", 'is not valid text in its encoding', 'bytea', '\\x61eda080', 'a'] as const]),
    ['VARCHAR(9) CHARSET cp1250', "X'6181'", 'is not valid text in its encoding', 'bytea', '\\x6181', 'a'],
  ])('%s %s fails by name, and each remedy works', async (type, value, cause, wider, kept, stripped) => {
    const from = await mysql(
      `CREATE TABLE t (id INT PRIMARY KEY, v ${type} NOT NULL); INSERT INTO t VALUES (7, ${value})`,
    );
    expect(await refused(from, 'postgres')).toMatch(
      new RegExp(`^Table "t", column "v", row 1 \\(id = 7\\): .* ${cause}`),
    );
    const after = async (shape: Parameters<typeof shaped>[1]) =>
      (await copied(from, 'postgres', shaped('v', shape))).query('SELECT v FROM t');
    expect(await after({ type: wider })).toEqual([kept]);
    expect(await after({ onMisfit: 'null' })).toEqual(['NULL']);
    if (stripped) expect(await after({ onMisfit: 'strip' })).toEqual([stripped]);
  });
});

describe.skipIf(missing(...vendors))('into MySQL', () => {
  test.each([
    [300, 'varchar(50)', 50],
    [300, 'varchar(255)', 255],
    [300, 'text', 100],
    [100, 'char(30)', 30],
    [300, 'numeric(10,2)', 8],
    [300, 'numeric', 20],
  ])('%i columns of %s take full rows', async (count, type, length) => {
    const value = type.startsWith('numeric') ? '9'.repeat(length) : '😀'.repeat(length);
    const from = await databaseWith(
      'postgres',
      `CREATE TABLE t (${range(count)
        .map((at) => `c${at} ${type}`)
        .join()}); INSERT INTO t VALUES (${range(count)
        .map(() => `'${value}'`)
        .join()})`,
    );
    const to = await copied(from, 'mysql');
    expect(await to.query(`SELECT c0 = '${value}', c${count - 1} = '${value}' FROM t`)).toEqual(['1|1']);
    expect(to.notes.length).toBeLessThan(3);
  });

  test.each([
    ['300 UUIDs', 300, 'gen_random_uuid()'],
    ['1,100 columns', 1100, '1::smallint'],
  ])('a row of %s, which InnoDB cannot hold, arrives in another engine', async (_, count, value) => {
    const from = await databaseWith(
      'postgres',
      `CREATE TABLE t AS SELECT 1 AS id, ${range(count)
        .map((at) => `${value} AS c${at}`)
        .join()}; ALTER TABLE t ADD PRIMARY KEY (id); CREATE TABLE c (t int CONSTRAINT to_t REFERENCES t)`,
    );
    const to = await copied(from, await copied(from, 'mysql'));
    expect(to.notes).toContainEqual(expect.stringMatching(/^The rows of "t" are too wide for InnoDB.* (Aria|MyISAM)/));
    expect(to.notes).toContainEqual(expect.stringMatching(/^Foreign key "to_t" of "c" is not carried/));
    await to.exec('INSERT INTO c VALUES (1)');
    await expect(to.exec('INSERT INTO t (id) VALUES (1)')).rejects.toThrow(/Duplicate/);
  });

  test('unique values of any length stay unique, and their columns as long as they were', async () => {
    const from = await databaseWith(
      'postgres',
      `CREATE TABLE t (k text PRIMARY KEY, u text UNIQUE, a varchar(9), b bytea, UNIQUE (a, b));
       INSERT INTO t VALUES (repeat('k', 900) || 1, 'u1', 'a', 'b'), (repeat('k', 900) || 2, 'u2', 'A', 'b')`,
    );
    const to = await copied(from, 'mysql');
    expect(to.notes).toEqual([expect.stringMatching(/^Primary keys whose values are too long.* unique indexes: "t"/)]);
    const long = (end: number) => `concat(repeat('x', 5000), ${end})`;
    const insert = (...values: string[]) => `INSERT INTO t VALUES (${values.join()});`;
    await to.exec([1, 2].map((end) => insert(long(end), long(end), "'a'", long(end))).join(''));
    for (const copy of [to, await copied(to, 'mysql')]) {
      for (const row of [`${long(1)}, '', '', ''`, `'', ${long(1)}, '', ''`, `'', '', 'a', ${long(1)}`])
        await expect(copy.exec(insert(row))).rejects.toThrow(/Duplicate/);
    }
    await expect((await copied(to, 'sqlite')).exec(insert("'', 'u1', '', ''"))).rejects.toThrow(/UNIQUE/);
    await from.exec('UPDATE t SET k = right(k, 1)');
    expect((await copied(from, 'mysql', shaped('k', { type: 'longtext' }))).notes[0]).toMatch(/^Primary keys whose/);
  });

  test("a column with the name of InnoDB's full-text counter is renamed, unless it is one", async () => {
    const to = await copied(
      await databaseWith('sqlite', "CREATE TABLE t (FTS_DOC_ID); INSERT INTO t VALUES ('a')"),
      'mysql',
    );
    expect([await to.query('SELECT FTS_DOC_ID_2 FROM t'), to.notes]).toEqual([
      ['a'],
      [expect.stringMatching(/renamed/)],
    ]);
    const own = await mysql('CREATE TABLE t (FTS_DOC_ID BIGINT UNSIGNED NOT NULL); INSERT INTO t VALUES (1)');
    expect(await (await copied(own, 'mysql')).query('SELECT FTS_DOC_ID FROM t')).toEqual(['1']);
  });

  test('names that it forbids are mended, and the others stay', async () => {
    const from = await databaseWith(
      'sqlite',
      `CREATE TABLE t ("end ", "😀", db_row_id, "${'n'.repeat(70)}1", "${'n'.repeat(70)}2", "_"); INSERT INTO t VALUES (1, 2, 3, 4, 5, 6);
       CREATE INDEX "primary" ON t (db_row_id)`,
    );
    const to = await copied(from, 'mysql');
    expect(await to.query('SELECT end_, `__2`, db_row_id_, `_` FROM t')).toEqual(['1|2|3|6']);
    expect(to.notes).toEqual([expect.stringMatching(/^Columns whose names .* renamed: "t.end " to "end_"/)]);
  });

  test.each([
    ['CHAR(3)', 'text', "'a'", "'a '", 'ends in a space', 'a'],
    ['BINARY(2)', 'bytea', "'ab'", "'a'", 'is shorter than 2 bytes'],
    ['DOUBLE(8,2)', 'float8', '1.25', '1.259', 'has more than 2 decimal places', '1.25'],
    ['YEAR', 'int', '1999', '69', 'is outside the years'],
    ["ENUM('a','b')", 'text', "'a'", "'B'", "is none of the column's labels"],
    ["ENUM('a','b')", 'text', "'a'", "'2'", "is none of the column's labels"],
    ["SET('a','b')", 'text', "'a,b'", "'b,a'", 'is not a list'],
    ['TINYTEXT', 'text', "'a'", "repeat('é', 128)", 'is longer than 255 bytes', 'é'.repeat(127)],
  ])(
    'an existing %s changes no %s: it takes %s, and refuses %s',
    async (type, own, good, bad, cause, stripped?: string) => {
      const from = await databaseWith(
        'postgres',
        `CREATE TABLE t (id int PRIMARY KEY, v ${own}); INSERT INTO t VALUES (1, ${good}), (2, ${bad})`,
      );
      const to = await mysql(`CREATE TABLE t (id INT PRIMARY KEY, v ${type})`);
      const load = { mode: 'append' } as const;
      expect((await failureOf(copy(from, to, { load }))).message).toMatch(new RegExp(`column "v", row 2 .* ${cause}`));
      await copy(from, to, { load, verify: true, ...shaped('v', { onMisfit: stripped ? 'strip' : 'null' }) });
      expect(await to.query('SELECT v FROM t')).toEqual([good.replaceAll("'", ''), stripped ?? 'NULL']);
    },
  );

  test("a character that an existing column's character set lacks fails by name", async () => {
    const from = await databaseWith(
      'postgres',
      "CREATE TABLE t (id int PRIMARY KEY, s text); INSERT INTO t VALUES (1, 'é'), (2, 'a😀')",
    );
    for (const charset of ['utf8mb3', 'latin1']) {
      const to = await mysql(`CREATE TABLE t (id INT PRIMARY KEY, s TEXT CHARSET ${charset})`);
      const load = { mode: 'append' } as const;
      expect((await failureOf(copy(from, to, { load }))).message).toMatch(/column "s", row 2 .* character set lacks/);
      await copy(from, to, { load, ...shaped('s', { onMisfit: 'strip' }) });
      expect(await to.query('SELECT s FROM t')).toEqual(['é', 'a']);
    }
  });
});
