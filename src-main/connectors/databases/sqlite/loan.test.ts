import { closeSync, openSync, statSync, utimesSync, writeSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { absentDatabase, missing, type TestDatabase } from '../../../../test-support/index.ts';
import { copy, databaseWith, failureOf, numbers } from '../../../../test-support/transfers.ts';
import { MANY_ROWS } from './relations.ts';

const many = numbers('sqlite', MANY_ROWS);

const SOURCE = `
  CREATE TABLE keyed (id INTEGER PRIMARY KEY AUTOINCREMENT, day DATE UNIQUE, price NUMERIC(5,2) CHECK (price <> 7), note TEXT);
  INSERT INTO keyed SELECT n, date('2000-01-01', n || ' days'), n + 7.5, NULL FROM ${many};
  INSERT INTO keyed VALUES (-1, 'no date', 1.005, CAST(X'ff00fe' AS TEXT)), (1e6, X'00', 9e999, ''); DELETE FROM keyed WHERE id = 1e6;
  ALTER TABLE keyed ADD later INT DEFAULT 5; CREATE INDEX partial ON keyed (lower(day) DESC) WHERE price > 9;
  CREATE TABLE bare (met INT REFERENCES keyed, broken INT REFERENCES keyed);
  INSERT INTO bare (rowid, met, broken) SELECT 3 * n, n, n + 1 FROM ${many};
  CREATE TABLE indexed (a, b); CREATE INDEX covering ON indexed (b, a); INSERT INTO indexed (rowid, a, b) SELECT 2 * n, n, -n FROM ${many};
  CREATE TABLE computed (a INT, twice AS (2 * a) STORED, half AS (a / 2)); CREATE INDEX by_half ON computed (half);
  INSERT INTO computed (rowid, a) SELECT -n, n FROM ${many};
  CREATE TABLE clustered (k TEXT COLLATE NOCASE PRIMARY KEY, v ANY) WITHOUT ROWID, STRICT; INSERT INTO clustered SELECT 'k' || n, n FROM ${many};
  CREATE TABLE small (id INT REFERENCES keyed); INSERT INTO small VALUES (0);
  CREATE TRIGGER noting AFTER INSERT ON keyed BEGIN INSERT INTO small VALUES (new.id); END`;

const contentOf = (database: TestDatabase) =>
  database.query(`PRAGMA integrity_check; SELECT * FROM sqlite_sequence;
    SELECT sql FROM sqlite_schema WHERE tbl_name <> '_dataportal' ORDER BY name;
    SELECT hex(sha3_query('SELECT * FROM clustered;' || group_concat('SELECT rowid, * FROM ' || value || ' ORDER BY rowid', ';')))
    FROM json_each('["keyed", "bare", "indexed", "computed", "small"]')`);

/** A rate can only be kept where the rows pass through the engine. */
const PLAIN = { maxBytesPerSecond: 1e12 };

describe.skipIf(missing('sqlite'))('large tables from one SQLite file to another', () => {
  test.each(['DELETE', 'WAL'])('arrive from journal mode %s as they do row by row', async (mode) => {
    const from = await databaseWith('sqlite', `PRAGMA journal_mode = ${mode}; ${SOURCE}`);
    const [lent, plain] = [absentDatabase('sqlite'), absentDatabase('sqlite')];
    async function both() {
      const [result, reference] = [await copy(from, lent), await copy(from, plain, PLAIN)];
      expect([result.tables, result.notes]).toEqual([reference.tables, reference.notes]);
      expect(await contentOf(lent)).toEqual(await contentOf(plain));
      expect(result.bytes, 'pages were copied, rather than text').not.toBe(reference.bytes);
      return result;
    }
    const { notes } = await both();
    expect(JSON.stringify(notes)).toMatch(/bare.*small|small.*bare/);
    expect(await contentOf(lent)).toEqual(await contentOf(from));

    await from.exec('DELETE FROM bare WHERE broken > 100000 OR met = 1; UPDATE indexed SET a = 0.5 WHERE a = 9');
    for (const each of [lent, plain]) await each.exec('CREATE UNIQUE INDEX mine ON indexed (a)');
    await both();
    const before = await contentOf(lent);
    await from.exec('UPDATE indexed SET a = 1');
    expect((await failureOf(copy(from, lent))).message).toMatch(/"mine".*cannot be kept/);
    expect(await contentOf(lent)).toEqual(before);
  });

  test('arrive from an idle file itself, which then takes a writer and gives one moment all the same', async () => {
    const from = await databaseWith(
      'sqlite',
      `CREATE TABLE a AS SELECT n, zeroblob(2000) AS b FROM ${many}; CREATE TABLE b AS SELECT n FROM a`,
    );
    utimesSync(from.url, 0, 0);
    const [to, counts] = [absentDatabase('sqlite'), 'SELECT count(*) FROM a UNION ALL SELECT count(*) FROM b'];
    let writing: Promise<void> | undefined;
    const write = () =>
      (writing ??= from.exec(
        'PRAGMA busy_timeout = 60000; BEGIN; DELETE FROM a WHERE n = 1; DELETE FROM b WHERE n = 1; COMMIT',
      ));
    await copy(from, to, {}, { onProgress: ({ type }) => void (type === 'tables' && write()) });
    await writing;
    const [a, b] = await to.query(counts);
    expect(a).toBe(b);
    expect(await from.query(counts)).toEqual(Array(2).fill(String(MANY_ROWS - 1)));
  });

  test('arrive in a file of another encoding, and a damaged source is named', async () => {
    const from = await databaseWith('sqlite', `CREATE TABLE t (v TEXT); INSERT INTO t SELECT 'é' || n FROM ${many}`);
    const wide = await databaseWith('sqlite', "PRAGMA encoding = 'UTF-16'; CREATE TABLE other (a)");
    await copy(from, wide);
    expect(await wide.query('SELECT count(*), min(v) FROM t')).toEqual([`${MANY_ROWS}|é1`]);

    await from.exec('INSERT INTO t SELECT * FROM t; INSERT INTO t SELECT * FROM t');
    const file = openSync(from.url, 'r+');
    writeSync(file, Buffer.alloc(8192), 0, 8192, statSync(from.url).size >> 1);
    closeSync(file);
    const to = absentDatabase('sqlite');
    expect((await failureOf(copy(from, to))).message).toContain(`${from.url} is damaged`);
    expect(await to.exists()).toBe(false);
  });
});
