/** Files as applications leave them. */
import { readdirSync, statSync, truncateSync, utimesSync } from 'node:fs';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { type TestDatabase, absentDatabase, missing, scratchFolder } from '../../../../test-support/index.ts';
import { otherUser } from '../../../../test-support/other-user.ts';
import { copy, databaseWith, failureOf, numbers, vendors } from '../../../../test-support/transfers.ts';
import { summarizeBatches } from '../../../engine/rows/hashes.ts';
import { copied, differences, refused, shaped } from '../../kit/conformance/harness.ts';
import { openSource } from './source.ts';

const sqlite = (sql: string) => databaseWith('sqlite', sql);
/** Makes the schema name something that only the file's own program has. */
const renaming = (from: string, to: string) =>
  `; PRAGMA writable_schema = ON; UPDATE sqlite_schema SET sql = replace(sql, '${from}', '${to}')`;

describe.skipIf(missing(...vendors))('rowids', () => {
  const LINKED = `CREATE TABLE author (name TEXT); CREATE INDEX by_name ON author (name); CREATE TABLE post (author_rowid INTEGER);
    CREATE TABLE shadowed (rowid TEXT PRIMARY KEY); INSERT INTO shadowed (_rowid_, rowid) VALUES (7, 'x');
    INSERT INTO author VALUES ('gone'), ('Ann'), ('Bob'); DELETE FROM author WHERE name = 'gone'; INSERT INTO post VALUES (2)`;
  const JOINED = 'SELECT a.* FROM post JOIN author a ON a.rowid = author_rowid; SELECT _rowid_, * FROM shadowed';

  test('stay within the vendor, in a new file, a refresh and a replacement of rows', async () => {
    const from = await sqlite(LINKED);
    const to = await copied(from, 'sqlite');
    expect([await to.query(JOINED), to.notes]).toEqual([['Ann', '7|x'], []]);
    for (const mode of ['snapshot', 'replace-rows'] as const) {
      await to.exec('UPDATE author SET rowid = rowid + 10');
      expect(await differences(from, to)).not.toEqual([]);
      await copied(from, to, { load: { mode } });
      expect(await to.query(JOINED)).toEqual(['Ann', '7|x']);
    }
  });

  test('of the rows that stay survive an append that restructures their table', async () => {
    const to = await sqlite("CREATE TABLE t (s TEXT NOT NULL); INSERT INTO t (rowid, s) VALUES (5, 'old')");
    const from = await sqlite('CREATE TABLE t (s TEXT); INSERT INTO t (rowid, s) VALUES (5, NULL)');
    await copy(from, to, { load: { mode: 'append' }, restructure: true });
    expect(await to.query('SELECT rowid, * FROM t')).toEqual(['5|old', '6|NULL']);
  });

  test('give way to a key that becomes the rowid', async () => {
    const from = await sqlite("CREATE TABLE t (id TEXT PRIMARY KEY); INSERT INTO t VALUES ('40')");
    expect(await (await copied(from, 'sqlite', shaped('id', { type: 'INTEGER' }))).query('SELECT id FROM t')).toEqual([
      '40',
    ]);
  });

  test('are named as lost to another vendor where they are not the positions of the rows', async () => {
    const to = await copied(await sqlite(LINKED), 'postgres');
    expect(to.notes).toEqual([expect.stringMatching(/^Rowids are not carried.*: "author".$/)]);
  });

  test.each(vendors)('that a foreign key refers to reach %s', async (vendor) => {
    const from =
      await sqlite(`CREATE TABLE commands (argv TEXT, UNIQUE (argv)); CREATE TABLE users (id INTEGER PRIMARY KEY);
      CREATE TABLE history (command_id INT REFERENCES commands (ROWID), user_id INT REFERENCES users (rowid));
      INSERT INTO commands VALUES ('gone'), ('ls'), ('pwd'); DELETE FROM commands WHERE argv = 'gone'; INSERT INTO history VALUES (2, NULL)`);
    const to = await copied(from, vendor);
    expect(await to.query('SELECT argv FROM history JOIN commands c ON c.rowid = command_id')).toEqual(['ls']);
    for (const row of vendor === 'sqlite' ? [] : ['1, NULL', '2, 1'])
      await expect(to.exec(`INSERT INTO history VALUES (${row})`)).rejects.toThrow(/foreign key/);
  });
});

describe.skipIf(missing(...vendors))("a file's header", () => {
  const HEADER = 'PRAGMA user_version; PRAGMA application_id';
  const versioned = () =>
    sqlite('PRAGMA user_version = 17; PRAGMA application_id = 1196444487; CREATE TABLE t (id INTEGER PRIMARY KEY)');

  test('follows the source in a whole copy, and is named as lost elsewhere', async () => {
    const from = await versioned();
    const to = await copied(from, 'sqlite');
    expect(await to.query(HEADER)).toEqual(['17', '1196444487']);
    await from.exec('PRAGMA user_version = 0');
    await copy(from, to);
    expect(await to.query(HEADER)).toEqual(['0', '1196444487']);
    expect(await (await copied(from, 'sqlite', { tables: ['t'] })).query(HEADER)).toEqual(['0', '0']);
    expect((await copied(from, 'postgres')).notes).toEqual([expect.stringContaining('application_id 1196444487')]);
  });

  test("stays where another program's tables may rely on it", async () => {
    const to = await copied(await versioned(), await sqlite('PRAGMA user_version = 3; CREATE TABLE theirs (n)'));
    expect([(await to.query(HEADER))[0], to.notes]).toEqual([
      '3',
      [expect.stringContaining('keeps its user_version of 3')],
    ]);
  });

  test.each(['DELETE', 'WAL'])('tells of a file in %s mode that is cut short', async (mode) => {
    const from = await sqlite(
      `PRAGMA journal_mode = ${mode}; CREATE TABLE t (n INT); INSERT INTO t VALUES (123456789)`,
    );
    truncateSync(from.url, statSync(from.url).size - 2);
    expect(await refused(from, 'sqlite')).toMatch(/is damaged: it is cut short, at 8190 of 8192 bytes/);
    expect(await refused(from, 'sqlite', { query: 'SELECT n FROM t' })).toMatch(/cut short/);
  });
});

describe.skipIf(missing(...vendors))('virtual tables', () => {
  const create = () =>
    sqlite(`CREATE VIRTUAL TABLE notes USING fts5(title, body); INSERT INTO notes (rowid, title, body) VALUES (42, 'hello', 'only here');
      CREATE VIRTUAL TABLE old USING fts4(body, tokenize=porter); INSERT INTO old (docid, body) VALUES (7, 'walking');
      CREATE VIRTUAL TABLE boxes USING rtree(id, x0, x1, +label); INSERT INTO boxes VALUES (3, 0.5, 2, 'a');
      CREATE TABLE a (id INTEGER PRIMARY KEY, s); CREATE VIRTUAL TABLE a_index USING fts5(s, content = 'a', content_rowid = id)`);
  const ROWS = 'SELECT rowid, title, body FROM notes; SELECT rowid, body FROM old; SELECT id, x0, label FROM boxes';

  test.each(vendors)('that hold the only copy reach %s', async (vendor) => {
    const to = await copied(await create(), vendor);
    expect(await to.query(ROWS)).toEqual(['42|hello|only here', '7|walking', '3|0.5|a']);
    expect(to.notes.some((note) => /not carried.*"a_index"/i.test(note))).toBe(vendor !== 'sqlite');
    expect(to.notes.some((note) => note.includes('as plain tables'))).toBe(vendor !== 'sqlite');
  });

  test('can be searched within the vendor, after a refresh and an upsert too', async () => {
    const [from, to] = [await create(), absentDatabase('sqlite')];
    const found = "SELECT rowid FROM notes WHERE notes MATCH 'here'; SELECT docid FROM old WHERE old MATCH 'walk'";
    for (const [at, mode] of (['snapshot', 'snapshot', 'upsert'] as const).entries()) {
      await from.exec(`UPDATE notes SET title = 'v${at}'; UPDATE boxes SET x1 = ${at + 3}`);
      await copied(from, to, { load: { mode } });
      expect(await to.query(found)).toEqual(['42', '7']);
    }
  });

  test("arrive as plain tables if their columns are changed, or their tokenizer is another program's", async () => {
    const from = await create();
    await from.exec(renaming('porter', 'mine'));
    const to = await copied(from, 'sqlite', { shapes: { notes: { columns: { title: { ignore: true } } } } });
    expect(await to.query('SELECT * FROM notes; SELECT * FROM old')).toEqual(['42|only here', '7|walking']);
    expect(to.notes.filter((note) => note.startsWith('The module'))).toHaveLength(2);
  });
});

describe.skipIf(missing(...vendors)).each(vendors)("a program's own ways, copied to %s", (vendor) => {
  test('a collation in a WITHOUT ROWID table', async () => {
    const from = await sqlite(`PRAGMA journal_mode = WAL;
      CREATE TABLE fields (ntid INTEGER NOT NULL, ord INTEGER NOT NULL, name TEXT NOT NULL COLLATE NOCASE, PRIMARY KEY (ntid, ord)) WITHOUT ROWID;
      CREATE UNIQUE INDEX by_name ON fields (name, ntid); INSERT INTO fields VALUES (1, 0, 'Front'); ALTER TABLE fields ADD late INT DEFAULT 5;
      CREATE TABLE tags (n INT, tag TEXT PRIMARY KEY COLLATE NOCASE) WITHOUT ROWID; INSERT INTO tags VALUES (1, 'a'), (2, 'B'), (3, 'c')
      ${renaming('NOCASE', 'unicase')}`);
    const to = await copied(from, vendor, { shapes: { tags: { filter: "tags.tag IN ('B', 'a')" } } });
    expect(await to.query('SELECT * FROM fields; SELECT * FROM tags ORDER BY n')).toEqual([
      '1|0|Front|5',
      '1|a',
      '2|B',
    ]);
    expect(to.notes.join()).toMatch(/collations of "tags" are not carried: "unicase"/);
  });

  test('a function in formulas, checks and indexes', async () => {
    const from =
      await sqlite(`CREATE TABLE books (id INTEGER PRIMARY KEY CHECK (id > 0), title TEXT CHECK (lower(title) <> ''),
        k TEXT GENERATED ALWAYS AS (lower(title)) STORED, v AS (lower(title)), twice AS (id * 2));
      CREATE INDEX by_title ON books (lower(title)); INSERT INTO books (title) VALUES ('A') ${renaming('lower(', 'title_sort(')}`);
    const to = await copied(from, vendor);
    expect(await to.query('SELECT * FROM books')).toEqual(['1|A|a|2']);
    for (const name of ['"k"', '"v"', 'title_sort', 'by_title']) expect(to.notes.join()).toContain(name);
    if (vendor === 'sqlite') await expect(to.exec('INSERT INTO books (id) VALUES (0)')).rejects.toThrow(/CHECK/);
  });

  test('bytes stored as text', async () => {
    const from = await sqlite(`CREATE TABLE t (id INTEGER PRIMARY KEY, b BLOB NOT NULL, u, s TEXT);
      INSERT INTO t VALUES (1, CAST(X'2A59FF00C473' AS TEXT), CAST(X'FE095C' AS TEXT), '\\Bff'), (2, CAST(X'2AFE' AS TEXT), X'00', NULL)`);
    const to = await copied(from, vendor);
    const hex = (name: string) => (vendor === 'postgres' ? `upper(encode(${name}, 'hex'))` : `hex(${name})`);
    expect(await to.query(`SELECT ${hex('b')}, ${hex('u')}, s FROM t ORDER BY id`)).toEqual([
      '2A59FF00C473|FE095C|\\Bff',
      '2AFE|00|NULL',
    ]);
    if (vendor !== 'sqlite') return;
    await from.exec("UPDATE t SET s = CAST(X'E9' AS TEXT) WHERE id = 2");
    await copied(from, to, { load: { mode: 'upsert' } });
    expect(await to.query('SELECT typeof(b), typeof(u), hex(s) FROM t')).toEqual([
      'text|text|5C426666',
      'text|blob|E9',
    ]);
    await to.exec("UPDATE t SET s = CAST(X'E8' AS TEXT) WHERE id = 2");
    expect(await differences(from, to)).toHaveLength(1);
  });

  test('booleans as letters', async () => {
    const from = await sqlite(
      "CREATE TABLE t (id INTEGER PRIMARY KEY, admin boolean DEFAULT 'f' NOT NULL); INSERT INTO t VALUES (1, 't'), (2, 'f'), (3, 1)",
    );
    const to = await copied(from, vendor);
    await to.exec('INSERT INTO t (id) VALUES (4)');
    const stored = { postgres: ['t', 'f', 't', 'f'], mysql: ['1', '0', '1', '0'], sqlite: ['t', 'f', '1', 'f'] };
    expect(await to.query('SELECT admin FROM t ORDER BY id')).toEqual(stored[vendor]);
  });
});

describe.skipIf(missing(...vendors))('times from another vendor', () => {
  const create = (vendor: 'mysql' | 'postgres') =>
    databaseWith(
      vendor,
      `CREATE TABLE t (id INT, at {timestamp}, moment ${vendor === 'mysql' ? 'timestamp(6)' : 'timestamptz'}, clock time(6), n INT, PRIMARY KEY (id, at, moment, clock));
       CREATE TABLE p (at {timestamp} PRIMARY KEY); CREATE TABLE c (id INT PRIMARY KEY, at {timestamp}, FOREIGN KEY (at) REFERENCES p (at));
       INSERT INTO t VALUES (1, '2021-01-01 00:00:00', '2021-01-01 00:00:10', '10:00:00', 0), (1, '2021-01-01 00:00:00.25', '2021-01-01 00:00:10.5', '10:00:00.01', 0);
       INSERT INTO p VALUES ('2021-01-01 00:00:00')`,
    );
  const SPELT = [
    '1|2021-01-01 00:00:00|2021-01-01 00:00:10+00:00|10:00:00|0',
    '1|2021-01-01 00:00:00.25|2021-01-01 00:00:10.5+00:00|10:00:00.01|0',
  ];

  test.each(['mysql', 'postgres'] as const)(
    "from %s have one spelling, which SQLite's own functions give",
    async (vendor) => {
      const to = await copied(await create(vendor), 'sqlite');
      expect(await to.query('SELECT * FROM t ORDER BY at')).toEqual(SPELT);
      expect(await to.query("SELECT id FROM t WHERE at = datetime('2021-01-01') AND clock = time('10:00')")).toEqual([
        '1',
      ]);
    },
  );

  test('have it in an existing TEXT column too', async () => {
    const to = await copied(await create('mysql'), await sqlite('CREATE TABLE p (at TEXT)'), {
      tables: ['p'],
      load: { mode: 'append' },
    });
    expect(await to.query('SELECT at FROM p')).toEqual(['2021-01-01 00:00:00']);
  });

  test('find the keys and parents that version 0.1.0 wrote with all their zeros', async () => {
    const from = await create('mysql');
    const to = await copied(from, 'sqlite');
    await to.exec(`UPDATE p SET at = at || '.000000';
      UPDATE t SET at = at || '0000', moment = '2021-01-01 00:00:10.500000+00:00', clock = clock || '0000' WHERE at LIKE '%.25';
      UPDATE t SET at = at || '.000000', moment = '2021-01-01 00:00:10.000000+00:00', clock = clock || '.000000' WHERE at NOT LIKE '%.%'`);
    await from.exec("UPDATE t SET n = 1, moment = moment; INSERT INTO c VALUES (1, '2021-01-01')");
    await copied(from, to, { load: { mode: 'upsert' } });
    expect(await to.query('SELECT n FROM t; SELECT id FROM c JOIN p USING (at); SELECT count(*) FROM p')).toEqual([
      '1',
      '1',
      '1',
      '1',
    ]);
  });
});

describe.skipIf(missing('sqlite'))('a writer of a file with a rollback journal', () => {
  async function reading({ url }: TestDatabase) {
    const source = await openSource(url, new AbortController().signal);
    onTestFinished(() => source.close());
    const snapshot = await source.snapshot({ tables: [{ name: 't' }] });
    return async () => (await summarizeBatches(snapshot.read({ table: { name: 't' }, columns: ['n'] }), [])).rows;
  }

  test('does not wait while it is read, and no copy of it is left', async () => {
    const [from, folder] = [await sqlite('CREATE TABLE t (n INT); INSERT INTO t VALUES (1)'), scratchFolder()];
    vi.stubEnv('TMPDIR', folder);
    onTestFinished(() => void vi.unstubAllEnvs());
    const count = await reading(from);
    await from.exec('PRAGMA busy_timeout = 0; INSERT INTO t VALUES (2)');
    expect([await count(), readdirSync(folder)]).toEqual([1, []]);
  });

  test('has a large and idle one given up to it, which the next try copies', async () => {
    const from = await sqlite(
      `CREATE TABLE t (n INT, pad BLOB); INSERT INTO t SELECT n, zeroblob(1000000) FROM ${numbers('sqlite', 20)}`,
    );
    utimesSync(from.url, 0, 0);
    const first = await reading(from);
    expect([await first(), await otherUser(from).query('INSERT INTO t (n) VALUES (0)')]).toEqual([20, []]);
    expect((await failureOf(first())).kind).toBe('interrupted');
    const second = await reading(from);
    await from.exec('PRAGMA busy_timeout = 0; INSERT INTO t (n) VALUES (0)');
    expect(await second()).toBe(21);
  });
});
