import { describe, expect, test } from 'vitest';
import { absentDatabase, missing } from '../../../../test-support/index.ts';
import { copy, databaseWith, numbers, vendors } from '../../../../test-support/transfers.ts';
import { edgesTable } from '../../kit/conformance/fixture.ts';
import { copied, refused, shaped } from '../../kit/conformance/harness.ts';
import { expectedRows, readTable, tableSql } from '../../kit/conformance/spellings.ts';

const sqlite = (sql: string) => databaseWith('sqlite', sql);

/** A declared type, two values, and the type and values of PostgreSQL's copy. */
const columns = [
  ['INTEGER', "1, ''", 'text|1|'],
  ['INT', '1, 2.5', 'double precision|1|2.5'],
  ['BIGINT', '9007199254740993, 0.5', 'text|9007199254740993|0.5'],
  ['TINYINT', '1, 100000', 'bigint|1|100000'],
  ['BOOLEAN', '1, 0', 'boolean|t|f'],
  ['BOOLEAN', '1, -1', 'bigint|1|-1'],
  ['BOOLEAN', "'t', 'false'", 'text|t|false'],
  ['NUMERIC(5,2)', '1.5, 2', 'numeric(5,2)|1.50|2.00'],
  ['NUMERIC(5,2)', '1.005, 123456', 'double precision|1.005|123456'],
  ['DECIMAL(38,30)', '1e-20, 0', 'double precision|1e-20|0'],
  ['NUMERIC', '1, 2', 'bigint|1|2'],
  ['REAL', '9e999, -9e999', 'double precision|Infinity|-Infinity'],
  ['VARCHAR(2)', "'ab', 'abc'", 'text|ab|abc'],
  ['CHAR(3)', "'a', 'a '", 'character varying(3)|a|a '],
  ['DATE', "'2024-02-29', '0001-01-01'", 'date|2024-02-29|0001-01-01'],
  ['DATE', "'2023-02-29', '2024-01-01'", 'text|2023-02-29|2024-01-01'],
  [
    'DATE',
    "'2024-01-01', '2024-01-01 10:00:00'",
    'timestamp(6) without time zone|2024-01-01 00:00:00|2024-01-01 10:00:00',
  ],
  [
    'DATETIME',
    "'2024-01-01T10:00:00', '2024-01-01 10:00:00.1234560'",
    'timestamp(6) without time zone|2024-01-01 10:00:00|2024-01-01 10:00:00.123456',
  ],
  ['DATETIME', "'2024-01-01 10:00:00.1234567', NULL", 'text|2024-01-01 10:00:00.1234567|NULL'],
  [
    'DATETIME',
    "'2024-01-01T10:00:00Z', '2024-01-01 10:00:00+02:00'",
    'text|2024-01-01T10:00:00Z|2024-01-01 10:00:00+02:00',
  ],
  ['DATETIME', "'2024-01-01 24:00:00', '2016-12-31 23:59:60'", 'text|2024-01-01 24:00:00|2016-12-31 23:59:60'],
  ['DATETIME', "'2024-01-01 24:00:00', NULL", 'text|2024-01-01 24:00:00|NULL'],
  ['TIMESTAMP', '1700000000, 0', 'bigint|1700000000|0'],
  ['TIME', "'10:00', '25:00:00'", 'text|10:00|25:00:00'],
  ['UUID', "'123E4567-E89B-42D3-A456-426614174000', NULL", 'text|123E4567-E89B-42D3-A456-426614174000|NULL'],
  ['JSON', `'{"a":1}', 2`, 'text|{"a":1}|2'],
  ['BLOB', "X'00ff', 'é'", 'bytea|\\x00ff|\\xc3a9'],
  ['TEXT', "'a', X'00ff'", 'text|a|\\x00ff'],
  ['', '1, 2.0', 'double precision|1|2'],
  ['', "'1', 1", 'text|1|1'],
  ['', 'NULL, NULL', 'text|NULL|NULL'],
] as const;

describe.skipIf(missing(...vendors))('from SQLite', () => {
  test('each column gets a type that holds what it really has', async () => {
    const from =
      await sqlite(`CREATE TABLE t (id INTEGER PRIMARY KEY, ${columns.map(([type], at) => `c${at} ${type}`).join()});
      INSERT INTO t (id) VALUES (1), (2);
      ${columns.map(([, values], at) => `UPDATE t SET c${at} = CASE id WHEN 1 THEN ${values.replace(/, (?=[^ ]+$|'[^']*'$)/, ' ELSE ')} END;`).join('')}`);
    const to = await copied(from, 'postgres');
    const ask = (
      _: unknown,
      at: number,
    ) => `SELECT format_type(atttypid, atttypmod), a.c${at}, b.c${at} FROM t a, t b, pg_attribute
      WHERE a.id = 1 AND b.id = 2 AND attrelid = 't'::regclass AND attname = 'c${at}';`;
    expect(await to.query(columns.map(ask).join(''))).toEqual(columns.map((each) => each[2]));
    expect(to.notes).toContain('Columns of type VARCHAR(2) hold other values too, and arrive as text: "t.c12".');

    const whole = `SELECT type FROM pragma_table_info('t'); SELECT ${columns.map((_, at) => `quote(c${at})`).join()} FROM t`;
    expect(await (await copied(from, 'sqlite')).query(whole)).toEqual(await from.query(whole));
    await copied(from, 'mysql', shaped('c11', { ignore: true }));
  });

  test.each(['UTF-16le', 'UTF-16be'])('a %s file gives and takes every edge value', async (encoding) => {
    const table = edgesTable(() => true);
    const file = absentDatabase('sqlite');
    await file.exec(
      `PRAGMA encoding = '${encoding}'; CREATE TABLE own (s VARCHAR(2)); INSERT INTO own VALUES ('😀中')`,
    );
    await copied(await sqlite(tableSql('sqlite', table)), file);
    expect(await file.query('PRAGMA encoding')).toEqual([encoding]);
    const back = await copied(file, 'postgres');
    expect(await readTable('postgres', back, table)).toEqual(expectedRows(table));
    expect(await back.query('SELECT s, pg_typeof(s) FROM own')).toEqual(['😀中|character varying']);
  });

  test('text with NUL characters arrives whole', async () => {
    const from = await sqlite(
      "CREATE TABLE t (s VARCHAR(2), u); INSERT INTO t VALUES ('a' || char(0, 9) || 'b', char(0, 92))",
    );
    for (const vendor of ['mysql', 'sqlite'] as const)
      expect(await (await copied(from, vendor)).query('SELECT hex(s), hex(u) FROM t')).toEqual(['61000962|005C']);
  });

  test('text that is not UTF-8 fails by name however late it comes, and each remedy works', async () => {
    const from =
      await sqlite(`CREATE TABLE t (id INTEGER PRIMARY KEY, s TEXT); INSERT INTO t SELECT n, printf('%050d', n) FROM ${numbers('sqlite', 12_000)};
      UPDATE t SET s = CAST(X'636166e909efbfbd' AS TEXT) WHERE id = 11000`);
    expect(await refused(from, 'mysql')).toMatch(
      /^Table "t", column "s", row 11000 \(id = 11000\): .* is not valid text/,
    );
    const sql = 'SELECT count(*) FROM t; SELECT hex(s) FROM t WHERE id = 11000';
    expect(await (await copied(from, 'mysql', shaped('s', { type: 'blob' }))).query(sql)).toEqual([
      '12000',
      '636166E909EFBFBD',
    ]);
    expect(await (await copied(from, 'sqlite', shaped('s', { onMisfit: 'strip' }))).query(sql)).toEqual([
      '12000',
      '63616609EFBFBD',
    ]);
  });

  test('collations, formulas, checks and table options stay within the vendor', async () => {
    const from =
      await sqlite(`CREATE TABLE t (k TEXT, n TEXT COLLATE NOCASE, a ANY, twice INT AS (length(k) * 2) STORED, v INT AS (twice + 1),
        PRIMARY KEY (k COLLATE NOCASE DESC), UNIQUE (n COLLATE BINARY), CONSTRAINT [short] CHECK (length(k) < 3) /* ) */) STRICT, WITHOUT ROWID;
      CREATE UNIQUE INDEX part ON t (abs(a)) WHERE a > 0; INSERT INTO t VALUES ('a', 'x', '007'), ('b', 'X', 1.0);
      CREATE TABLE odd (id INTEGER PRIMARY KEY DESC, s TEXT UNIQUE ON CONFLICT REPLACE); INSERT INTO odd VALUES ('x', 1), (NULL, 2)`);
    const to = await copied(from, 'sqlite');
    const sql =
      "SELECT k, n, quote(a), twice, v FROM t; SELECT strict, wr FROM pragma_table_list('t'); SELECT * FROM odd ORDER BY s";
    expect(await to.query(sql)).toEqual(await from.query(sql));
    await expect(to.exec("INSERT INTO t (k) VALUES ('A')")).rejects.toThrow(/UNIQUE/);
    await expect(to.exec("INSERT INTO t (k, a) VALUES ('c', 1)")).rejects.toThrow(/UNIQUE/);
    await expect(to.exec("INSERT INTO t (k) VALUES ('long')")).rejects.toThrow(/short/);
    expect([to.notes, await to.query("INSERT INTO odd VALUES ('y', 1); SELECT id FROM odd WHERE s = '1'")]).toEqual([
      [],
      ['y'],
    ]);
    expect((await copied(from, 'sqlite', { tablesOnly: true })).notes).toContain(
      'ON CONFLICT clauses of "odd" are not carried: "REPLACE".',
    );
    expect((await copied(from, 'postgres')).notes).toContain('Primary keys arrive without their collation: "t".');
  });

  test.each(vendors)("a file with another program's collation reaches %s", async (vendor) => {
    const from =
      await sqlite(`CREATE TABLE t (id INTEGER PRIMARY KEY, s TEXT COLLATE NOCASE, d DATE COLLATE NOCASE, u COLLATE NOCASE);
      CREATE INDEX by_s ON t (s); INSERT INTO t VALUES (1, 'a', '2024-01-01', 1);
      PRAGMA writable_schema = ON; UPDATE sqlite_schema SET sql = replace(sql, 'NOCASE', 'LOCALIZED')`);
    const to = await copied(from, vendor);
    expect(await to.query('SELECT * FROM t')).toEqual(['1|a|2024-01-01|1']);
    expect(to.notes.join()).toMatch(/collations of "t" are not carried: "LOCALIZED"/);
  });

  test('strings in double quotes are carried', async () => {
    const from =
      await sqlite(`CREATE TABLE t ("a" TEXT CHECK ("A" <> "it's"), b AS ("a" || "x")); CREATE UNIQUE INDEX i ON t (a) WHERE a <> "free";
      INSERT INTO t VALUES ('free'), ('free')`);
    const to = await copied(from, 'sqlite');
    expect([to.notes, await to.query('SELECT b FROM t')]).toEqual([[], ['freex', 'freex']]);
    await expect(to.exec("INSERT INTO t VALUES ('it''s')")).rejects.toThrow(/CHECK/);
    expect(await (await copied(from, 'sqlite', shaped('a', { ignore: true }))).query('SELECT * FROM t')).toEqual([
      'freex',
      'freex',
    ]);
  });

  test('an existing JSON column takes text, but none that it would turn into another number', async () => {
    const from = await sqlite(
      `CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT); INSERT INTO t VALUES (1, '{"a": 1.10}'), (2, '7')`,
    );
    const to = await sqlite('CREATE TABLE t (id INTEGER PRIMARY KEY, v JSON)');
    await copied(from, to, { load: { mode: 'upsert' } });
    await from.exec("INSERT INTO t VALUES (3, '1.10')");
    await expect(copy(from, to, { load: { mode: 'upsert' } })).rejects.toThrow(/row 3 .* would be stored as a number/);
    expect(await to.query('SELECT v FROM t')).toEqual(['{"a": 1.10}', '7']);
  });

  test('tables whose names differ in the case of a letter beyond ASCII are two tables', async () => {
    const from = await sqlite(
      'CREATE TABLE "é" (a); CREATE TABLE "É" (a); INSERT INTO "é" VALUES (1); INSERT INTO "É" VALUES (2)',
    );
    expect(await (await copied(from, 'postgres')).query('SELECT * FROM "é", "É"')).toEqual(['1|2']);
  });

  test.each(['postgres', 'mysql'] as const)(
    'keys and defaults that only SQLite takes cost %s no row',
    async (vendor) => {
      const from =
        await sqlite(`CREATE TABLE p (id INTEGER PRIMARY KEY); CREATE TABLE c (id INTEGER PRIMARY KEY, p REFERENCES P);
      CREATE TABLE n (k TEXT PRIMARY KEY); INSERT INTO n VALUES (NULL), (NULL), ('a');
      CREATE TABLE twins (k PRIMARY KEY); INSERT INTO twins VALUES (1), ('1');
      CREATE TABLE d (id INT, word TEXT DEFAULT draft, q TEXT DEFAULT "x", n INT DEFAULT 'none', f BOOLEAN DEFAULT TRUE, b BLOB DEFAULT 'a',
        made DATETIME DEFAULT (datetime('now', 'localtime')), short VARCHAR(1) DEFAULT 'abc', stamp TEXT DEFAULT CURRENT_TIMESTAMP)`);
      const to = await copied(from, vendor);
      expect(await to.query('SELECT count(*) FROM n; SELECT count(*) FROM twins')).toEqual(['3', '2']);
      await expect(to.exec('INSERT INTO c VALUES (1, 9)')).rejects.toThrow(/foreign key/);
      const sql =
        "INSERT INTO d (id) VALUES (1); SELECT word, q, n, short FROM d WHERE f AND b = 'a' AND made IS NOT NULL AND stamp LIKE '2___-__-__ __:__:__'";
      expect(await to.query(sql)).toEqual(['draft|x|NULL|NULL']);
      expect(to.notes.join('\n')).toMatch(
        /^Defaults that have no equivalent are not carried: "d.n" DEFAULT 'none', "d.short"/m,
      );
    },
  );
});
