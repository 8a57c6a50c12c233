import fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';
import { startFirebird } from '../../../../test-support/firebird.ts';
import { absentDatabase, createDatabase, missing, samplePath, type Vendor } from '../../../../test-support/index.ts';
import { copy, databaseWith, failureOf, numbers } from '../../../../test-support/transfers.ts';
import { holds } from '../../../engine/values/types.ts';
import { copied } from '../../kit/conformance/harness.ts';
import { logicalType, typeFor } from './types.ts';

const server = missing('firebird', 'postgres', 'mysql', 'sqlite') ? undefined : await startFirebird();
afterAll(() => server?.stop());

test('a chosen type holds what it was chosen for, and means that when it is read back', () => {
  const size = fc.integer({ min: 1, max: 40_000 });
  const types = fc.oneof(
    fc.record({ kind: fc.constant('integer' as const), bytes: fc.integer({ min: 1, max: 7 }), unsigned: fc.boolean() }),
    fc
      .tuple(fc.nat(9), fc.nat(8))
      .map(([whole, scale]) => ({ kind: 'decimal' as const, precision: whole + scale + 1, scale })),
    fc.record({ kind: fc.constant('text' as const), length: size, padded: fc.boolean() }),
    fc.record({ kind: fc.constant('binary' as const), length: size }),
    fc.record({ kind: fc.constantFrom('time' as const, 'timestamp' as const), precision: fc.nat(4) }),
  );
  fc.assert(
    fc.property(types, (type) => holds(logicalType(typeFor(type).native)!, type)),
    { seed: 1, numRuns: 500 },
  );
});

/** A source's SQL, then a query on Firebird with its rows, or what the run's error must say. */
const cases: Record<string, [Vendor, string, string, string[]] | [Vendor, string, RegExp]> = {
  'an all-zero date': [
    'mysql',
    "SET sql_mode=''; CREATE TABLE t (id INT PRIMARY KEY, d DATETIME NOT NULL); INSERT INTO t VALUES (1,'2020-05-06 07:08:09'),(2,0)",
    'SELECT "d" FROM "t" ORDER BY "id"',
    ['2020-05-06 07:08:09.0000', 'NULL'],
  ],
  'unsigned numbers': [
    'mysql',
    'CREATE TABLE t (b BIGINT UNSIGNED, i INT UNSIGNED); INSERT INTO t VALUES (18446744073709551615,4294967295),(9007199254740993,0)',
    'SELECT * FROM "t" ORDER BY "i"',
    ['9007199254740993|0', '18446744073709551615|4294967295'],
  ],
  'a key whose ends are unsigned': [
    'mysql',
    `CREATE TABLE p (id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY);
     CREATE TABLE c (id INT PRIMARY KEY, p_id BIGINT UNSIGNED, FOREIGN KEY (p_id) REFERENCES p(id) ON DELETE CASCADE);
     INSERT INTO p VALUES (1); INSERT INTO c VALUES (1,1)`,
    'DELETE FROM "p"; SELECT count(*) FROM "c"; INSERT INTO "p" DEFAULT VALUES; SELECT * FROM "p"',
    ['0', '2'],
  ],
  'small numbers, labels, NUL and bytes': [
    'mysql',
    `SET sql_mode=''; CREATE TABLE t (v TINYINT(1), e ENUM('x,y','it''s'), s VARCHAR(9), b VARBINARY(8));
     INSERT INTO t VALUES (5,'it''s','a\\0b',X'FF005C0A09'),(-1,'unlisted','',X''),(NULL,NULL,NULL,NULL)`,
    'SELECT "v", "e", CHAR_LENGTH("s"), "b" FROM "t" ORDER BY 1',
    ['NULL|NULL|NULL|NULL', '-1||0|', "5|it's|3|FF005C0A09"],
  ],
  'times, which are text only if they need more than four digits': [
    'mysql',
    `CREATE TABLE t (fine DATETIME(6), coarse DATETIME(6), instant TIMESTAMP(6) NULL);
     INSERT INTO t VALUES ('2024-03-10 02:30:00.123456','2024-03-10 02:30:00.1234','2024-03-10 02:30:00')`,
    'SELECT "fine", "coarse" + 1, "instant" FROM "t"',
    ['2024-03-10 02:30:00.123456|2024-03-11 02:30:00.1234|2024-03-10 02:30:00.0000'],
  ],
  defaults: [
    'mysql',
    "CREATE TABLE t (id INT, made DATETIME(3) NOT NULL DEFAULT CURRENT_TIMESTAMP(3), s VARCHAR(9) DEFAULT 'now()')",
    `INSERT INTO "t" ("id") VALUES (1); SELECT "made" > '2025-01-01', "s" FROM "t"`,
    ['<true>|now()'],
  ],
  'floats and a wide decimal': [
    'mysql',
    'CREATE TABLE t (d DOUBLE, f FLOAT, v DECIMAL(38,18)); INSERT INTO t VALUES (0.30000000000000004,16777215,12345678901234567890.123456789012345678)',
    'SELECT "d" = 1e0 / 10 + 2e0 / 10, CAST("f" AS INTEGER), "v" FROM "t"',
    ['<true>|16777215|12345678901234567890.123456789012345678'],
  ],
  'names that differ in case, repeat or are too long': [
    'mysql',
    `CREATE TABLE item (k INT, KEY by_k (k)); CREATE TABLE ITEM (k INT, UNIQUE KEY by_k (k));
     CREATE TABLE größenänderungen_für_übermorgen_1 (k INT); CREATE TABLE größenänderungen_für_übermorgen_2 (k INT)`,
    `SELECT RDB$RELATION_NAME, RDB$UNIQUE_FLAG FROM RDB$INDICES WHERE UPPER(RDB$RELATION_NAME) = 'ITEM' ORDER BY 1;
     SELECT count(*) FROM RDB$RELATIONS WHERE RDB$RELATION_NAME STARTING WITH 'größenänderungen'`,
    ['ITEM|1', 'item|0', '2'],
  ],
  'indexes on long text': [
    'mysql',
    `CREATE TABLE t (body TEXT, FULLTEXT KEY ft (body), KEY pre (body(20)));
     SET group_concat_max_len = 10000; INSERT INTO t SELECT GROUP_CONCAT(LEFT(SHA2(n, 256), 32) SEPARATOR ' ') FROM ${numbers('mysql', 300)}`,
    'SELECT CHAR_LENGTH("body") FROM "t"',
    ['9899'],
  ],
  'a generated column': [
    'postgres',
    'CREATE TABLE t (n int, twice int GENERATED ALWAYS AS (n*2) STORED); INSERT INTO t VALUES (21)',
    'SELECT "twice" FROM "t"',
    ['42'],
  ],
  'a row that is too wide, and a value of 3 MB': [
    'postgres',
    "CREATE TABLE t (a varchar(8000), b varchar(8000), c varchar(8000), d text); INSERT INTO t VALUES (repeat('é', 8000), 'b', 'c', repeat(E'é\\\\', 1000000))",
    'SELECT CHAR_LENGTH("a"), OCTET_LENGTH("d") FROM "t"',
    ['8000|3000000'],
  ],
  'a unique index whose rows agree but for NULLs': [
    'postgres',
    'CREATE TABLE t (a int, b int, UNIQUE (a, b)); INSERT INTO t VALUES (1, NULL)',
    'INSERT INTO "t" VALUES (1, NULL); SELECT count(*) FROM "t"',
    ['2'],
  ],
  'an infinite date': [
    'postgres',
    "CREATE TABLE t (id int PRIMARY KEY, valid_to date); INSERT INTO t VALUES (1,'2024-01-01'),(2,'infinity')",
    /"valid_to", row 2/,
  ],
  'a date before the year 1': [
    'postgres',
    "CREATE TABLE t (d date); INSERT INTO t VALUES ('0044-03-15 BC')",
    /"d", row 1/,
  ],
  'a float that is no number': ['postgres', "CREATE TABLE t (f float8); INSERT INTO t VALUES ('NaN')", /"f", row 1/],
  'keys that differ in case, accents or trailing spaces': [
    'sqlite',
    "CREATE TABLE t (k VARCHAR(9) NOT NULL PRIMARY KEY); INSERT INTO t VALUES ('e'),('E'),('é'),('e ')",
    'SELECT count(*), sum(OCTET_LENGTH("k")) FROM "t"',
    ['4|6'],
  ],
  'loose typing': [
    'sqlite',
    "CREATE TABLE t (n INTEGER, m INTEGER, s VARCHAR(3), u); INSERT INTO t VALUES (4,9007199254740993,'abc',1),(4.75,'n/a','abcdefgh','x')",
    'SELECT CAST("n" AS NUMERIC(9,2)), CAST("m" AS VARCHAR(20)), CAST("s" AS VARCHAR(9)), CAST("u" AS CHAR) FROM "t" ORDER BY 1',
    ['4.00|9007199254740993|abc|1', '4.75|n/a|abcdefgh|x'],
  ],
  'text as a key, beside a key that the rows break': [
    'sqlite',
    `CREATE TABLE p (code TEXT NOT NULL PRIMARY KEY); CREATE TABLE c (code TEXT REFERENCES p ON DELETE CASCADE);
     CREATE TABLE o (code TEXT REFERENCES p); INSERT INTO p VALUES ('k1'); INSERT INTO c VALUES ('k1'); INSERT INTO o VALUES ('k2')`,
    'DELETE FROM "p"; SELECT count(*) FROM "c"; SELECT * FROM "o"',
    ['0', 'k2'],
  ],
};

describe.skipIf(!server)('into Firebird', () => {
  test.each(Object.entries(cases))('%s', async (_, [vendor, sql, check, rows]) => {
    const [from, to] = [await databaseWith(vendor, sql), server!.absentDatabase()];
    if (check instanceof RegExp) {
      expect((await failureOf(copy(from, to))).message).toMatch(check);
      expect(to.exists()).toBe(false);
      return;
    }
    await copy(from, to);
    await copied(from, to);
    expect(await to.query(check)).toEqual(rows);
  });

  test.skipIf(missing('samples'))('Chinook goes in and comes out with its keys', async () => {
    const to = server!.absentDatabase();
    await copied({ url: samplePath('chinook/Chinook_Sqlite.sqlite') }, to);
    const back = await copied(to, 'postgres');
    expect(await to.query('SELECT sum("Total") FROM "Invoice"')).toEqual(['2328.60']);
    expect(await back.query("SELECT count(*) FROM pg_constraint WHERE contype = 'f'")).toEqual(['11']);
  });
});

describe.skipIf(!server)('out of Firebird', () => {
  const schema = `
    CREATE DOMAIN money AS NUMERIC(4,2) DEFAULT 1.5 NOT NULL CHECK (VALUE > 0);
    CREATE SEQUENCE g; ALTER SEQUENCE g RESTART WITH 41;
    CREATE TABLE t (id INTEGER NOT NULL PRIMARY KEY, beyond money, within DECIMAL(9,3), c CHAR(3) COLLATE UNICODE_CI,
      w VARCHAR(20000) CHARACTER SET WIN1252, b BLOB SUB_TYPE TEXT CHARACTER SET WIN1251, o CHAR(2) CHARACTER SET OCTETS,
      twice COMPUTED BY (id * 2), CHECK (id < 100));
    CREATE DESCENDING INDEX down ON t (within); CREATE INDEX folded ON t COMPUTED BY (UPPER(c));
    SET TERM ^; CREATE TRIGGER numbering FOR t BEFORE INSERT AS BEGIN IF (NEW.id IS NULL) THEN NEW.id = GEN_ID(g, 1); END^ SET TERM ;^
    COMMIT; INSERT INTO t (beyond, within, c, w, b, o) VALUES (327.67, -0.001, '😀😀', LPAD('', 8000, '€'), 'привет', x'00FF')`;

  test('each kind of column keeps its values', async () => {
    const to = await copied(await server!.createDatabase(schema), 'postgres');
    expect(
      await to.query(`SELECT "ID", "BEYOND", "WITHIN", "C", "W" = repeat('€', 8000), "B", "O", "TWICE" FROM "T"`),
    ).toEqual(['42|327.67|-0.001|😀😀 |t|привет|\\x00ff|84']);
    expect(
      await to.query(
        `SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attname IN ('BEYOND', 'WITHIN') AND attrelid = '"T"'::regclass`,
      ),
    ).toEqual(['numeric(5,2)', 'numeric(9,3)']);
    expect(await to.query('INSERT INTO "T" DEFAULT VALUES RETURNING "ID", "BEYOND"')).toEqual(['43|1.50']);
    expect(to.notes.join('\n')).toMatch(/Triggers of "T".*NUMBERING[^]*Domains' checks/);
  });

  test('another Firebird keeps types, collations, formulas, checks and indexes, also on a refresh', async () => {
    const [from, to] = [await server!.createDatabase(schema), server!.absentDatabase()];
    await copy(from, to);
    await copied(from, to);
    expect(await to.query("INSERT INTO t (c) VALUES ('a'); SELECT twice FROM t WHERE c = 'A'")).toEqual(['86']);
    await expect(to.query('UPDATE t SET id = id + 100')).rejects.toThrow(/CHECK/);
    expect(
      await to.query(
        "SELECT RDB$INDEX_NAME, RDB$INDEX_TYPE FROM RDB$INDICES WHERE RDB$INDEX_NAME IN ('DOWN', 'FOLDED') ORDER BY 1",
      ),
    ).toEqual(['DOWN|1', 'FOLDED|0']);
  });

  test('text without a character set is never guessed at', async () => {
    const from = await server!.createDatabase(
      "CREATE TABLE t (s VARCHAR(9), b BLOB SUB_TYPE TEXT); COMMIT; INSERT INTO t VALUES (x'80E9', x'E9')",
      '',
    );
    const to = absentDatabase('sqlite');
    expect((await failureOf(copy(from, to))).message).toMatch(/column "S".*80e9.*legacyEncoding/);
    await copy({ url: `${from.url}?legacyEncoding=windows-1252` }, to);
    expect(await to.query('SELECT * FROM T')).toEqual(['€é|é']);
  });

  test('a negative zero keeps its sign in both sizes of float', async () => {
    const zeros = "CREATE TABLE t (f real, d float8); INSERT INTO t VALUES ('-0', '-0')";
    const from = server!.absentDatabase();
    await copy(await databaseWith('postgres', zeros), from);
    const to = await copied(from, 'postgres');
    expect(await to.query('SELECT * FROM t')).toEqual(['-0|-0']);
  });

  test('an array is named, and can be ignored', async () => {
    const [from, to] = [await server!.createDatabase('CREATE TABLE t (id INT, a INT[3])'), absentDatabase('sqlite')];
    expect((await failureOf(copy(from, to))).message).toMatch(/"A" of "T" is an array/);
    await copy(from, to, { shapes: { T: { columns: { A: { ignore: true } } } } });
  });

  test('a query takes parameters as values, and only reads', async () => {
    const from = await server!.createDatabase(
      `CREATE TABLE t (n NUMERIC(9,2), d TIMESTAMP, s VARCHAR(9)); COMMIT;
       INSERT INTO t VALUES (1.25, '0001-01-02', 'it''s'); INSERT INTO t VALUES (5, '2020-01-01', 'b');
       SET TERM ^; CREATE PROCEDURE wipe RETURNS (n INT) AS BEGIN DELETE FROM t; SUSPEND; END^ SET TERM ;^ COMMIT`,
    );
    const to = await createDatabase('postgres');
    const query = `WITH x AS (SELECT * FROM t) SELECT n * 2, d, s || q'{;'}' AS s, CAST(s AS BLOB SUB_TYPE TEXT) b FROM x
      WHERE n > :least AND d < :until AND s = :word ORDER BY 1`;
    const parameters = [
      { name: 'least', type: 'number', default: '1.2' },
      { name: 'until', type: 'date', default: '0001-02-01' },
      { name: 'word', type: 'text', default: "it's" },
    ] as const;
    await copy(from, to, { query, parameters: [...parameters] });
    expect(await to.query('SELECT * FROM query')).toEqual(["2.50|0001-01-02 00:00:00|it's;'|it's"]);
    for (const attempt of ['SELECT * FROM wipe', 'DELETE FROM t', 'SELECT 1 n FROM t; DROP TABLE t'])
      await failureOf(copy(from, to, { query: attempt }));
    expect(await from.query('SELECT count(*) FROM t')).toEqual(['2']);
  });
});

test.skipIf(!server)('rows that span many replies and packets read as isql prints them', async () => {
  const wholes = ['0', '-1', '2147483647', '-2147483648', '2147483648', '4294967296', '-9223372036854775807'];
  const rows = wholes.map((whole) => `INSERT INTO seed VALUES (${whole})`).join(';');
  const from = await server!.createDatabase(`CREATE TABLE seed (n BIGINT); COMMIT; ${rows};
    CREATE TABLE t (id INT, n BIGINT, d NUMERIC(18,4), s VARCHAR(900), b BLOB SUB_TYPE TEXT); COMMIT;
    INSERT INTO t SELECT id, n, mod(n, 99999999999) / 10000.0000, iif(mod(id, 5) = 0, NULL, rpad('é', mod(id * 37, 900), 'x\\')),
        iif(mod(id, 3) = 0, NULL, rpad(CAST('b' AS BLOB SUB_TYPE TEXT), iif(mod(id, 200) = 1, 40000, 2), 'y'))
      FROM (SELECT row_number() OVER () AS id, n FROM seed, RDB$TYPES)`);
  const to = absentDatabase('postgres');
  await copy(from, to);
  expect(await to.query('SELECT "ID", "N", "D", "S", length("B") FROM "T" ORDER BY 1')).toEqual(
    await from.query('SELECT id, n, d, s, char_length(b) FROM t ORDER BY 1'),
  );
});

test.skipIf(!server)(
  'a source with a busy writer gives copies of one moment, and fails none of its transactions',
  async () => {
    const [from, to] = [await server!.createDatabase(), absentDatabase('sqlite')];
    await from.query('CREATE TABLE parent (id int PRIMARY KEY); CREATE TABLE child (id int REFERENCES parent)');
    const add = (id: number) => `INSERT INTO parent VALUES (${id}); INSERT INTO child VALUES (${id}); COMMIT`;
    await from.query(add(0));
    const sizes = new Set<number | undefined>();
    const write = async () => {
      for (let first = 1; sizes.size < 4; first += 100)
        await from.query(Array.from({ length: 100 }, (_, at) => add(first + at)).join(';\n'));
    };
    const read = async () => {
      while (sizes.size < 4) {
        const { tables } = await copy(from, to);
        expect(tables[0]?.rows).toBe(tables[1]?.rows);
        sizes.add(tables[0]?.rows);
      }
    };
    await Promise.all([write(), read()]);
  },
);
