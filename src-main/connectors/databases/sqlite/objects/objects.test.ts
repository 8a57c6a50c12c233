import { describe, expect, test } from 'vitest';
import { type TestDatabase, absentDatabase, missing } from '../../../../../test-support/index.ts';
import { copy, databaseWith } from '../../../../../test-support/transfers.ts';

const schemaOf = (database: TestDatabase) =>
  database.query("SELECT type, name, tbl_name, sql FROM sqlite_schema WHERE name <> '_dataportal' ORDER BY 1, 2");

const APPLICATION = `
  create table [my notes] ( -- as its author wrote it
    id integer primary key autoincrement, title TEXT not null collate nocase unique on conflict replace,
    body  varchar(9) default 'x' check (length(body) < 99), size as (length(body)), UNIQUE (body, id DESC));
  CREATE TABLE tags (note INT REFERENCES "my notes" ON DELETE CASCADE, tag TEXT, PRIMARY KEY (note, tag)) WITHOUT ROWID, STRICT;
  CREATE TABLE log (what);
  create  index by_body on [my notes](lower(body)) where id > 0;
  CREATE VIEW later AS SELECT * FROM titles;
  create view titles(id, title) as /* why */ select id, title from [my notes];
  CREATE TRIGGER add_title INSTEAD OF INSERT ON titles BEGIN INSERT INTO [my notes] (title) VALUES (new.title); END;
  CREATE VIRTUAL TABLE search USING fts5(title, content='my notes', content_rowid=id);
  CREATE VIRTUAL TABLE words USING fts5vocab(search, row);
  CREATE VIRTUAL TABLE bare using FTS5(a, content='');
  CREATE VIRTUAL TABLE old_search USING fts4(content="my notes", title);
  CREATE VIRTUAL TABLE own  USING FTS5(a,  b);
  CREATE VIRTUAL TABLE boxes USING rtree(id, low, high);
  CREATE TRIGGER z_first AFTER INSERT ON [my notes] BEGIN INSERT INTO log VALUES ('z'); END;
  CREATE TRIGGER a_second AFTER INSERT ON [my notes] BEGIN INSERT INTO log VALUES ('a'); END;
  CREATE TRIGGER indexing AFTER INSERT ON [my notes] BEGIN INSERT INTO search (rowid, title) VALUES (new.id, new.title); END;
  CREATE TRIGGER mixed AFTER INSERT ON [my notes] BEGIN
    INSERT INTO old_search (docid, title) VALUES (new.id, new.title); INSERT INTO log VALUES ('m'); END;
  INSERT INTO titles (title) VALUES ('red fox'); INSERT INTO tags VALUES (1, 'wild');
  INSERT INTO bare (rowid, a) VALUES (7, 'unseen words'); INSERT INTO own VALUES ('kept', 'rows'); INSERT INTO boxes VALUES (1, 2, 3)`;

const USE = `INSERT INTO titles (title) VALUES ('grey fox'); SELECT group_concat(what) FROM log; SELECT * FROM later ORDER BY 1;
  SELECT rowid FROM search('fox'); SELECT docid FROM old_search WHERE title MATCH 'fox'; SELECT term FROM words;
  SELECT rowid FROM bare('unseen'); SELECT b FROM own('kept')`;

describe.skipIf(missing('sqlite'))('a SQLite copy', () => {
  test("has the source's schema, text included, and behaves as the source does, also after a refresh", async () => {
    const [from, to] = [await databaseWith('sqlite', APPLICATION), absentDatabase('sqlite')];
    for (const change of [
      '',
      "DROP TRIGGER z_first; CREATE TRIGGER z_first AFTER INSERT ON [my notes] BEGIN INSERT INTO log VALUES ('z'); END",
    ]) {
      await from.exec(change);
      const { notes, effects } = await copy(from, to, { verify: true });
      expect([notes, effects.filter(({ object }) => object)]).toEqual([[], []]);
      expect(await schemaOf(to)).toEqual(await schemaOf(from));
      expect(await to.query(`BEGIN; ${USE}; ROLLBACK`)).toEqual(await from.query(`BEGIN; ${USE}; ROLLBACK`));
    }
  });

  test('keeps its full-text indexes in step with rows that later runs load, and fires nothing else', async () => {
    const [from, to] = [await databaseWith('sqlite', APPLICATION), absentDatabase('sqlite')];
    await copy(from, to);
    for (const [title, mode] of [
      ['owl', 'upsert'],
      ['elk', 'snapshot'],
    ] as const) {
      await from.exec(`INSERT INTO titles (title) VALUES ('${title}')`);
      await copy(from, to, { tables: ['my notes'], load: { mode } });
      const found = `SELECT count(*) FROM search('${title}'); SELECT count(*) FROM old_search WHERE title MATCH '${title}'`;
      expect(await to.query(`${found}; SELECT count(*) FROM log`)).toEqual(['1', '1', '3']);
    }
  });

  test.each([{ filter: 'n > 1' }, { columns: { secret: { ignore: true } } }])(
    'under %j has no contentless index',
    async (shape) => {
      const from = await databaseWith(
        'sqlite',
        "CREATE TABLE t (n, secret); CREATE VIRTUAL TABLE words USING fts5(secret, content='')",
      );
      const { objects, notes } = await copy(from, absentDatabase('sqlite'), { shapes: { t: shape } });
      expect([objects, notes.at(-1)?.message]).toEqual([undefined, expect.stringContaining('virtual table "words"')]);
    },
  );

  test("keeps someone's trigger on a view that is replaced", async () => {
    const from = await databaseWith('sqlite', 'CREATE TABLE t (a, b); CREATE VIEW v AS SELECT a FROM t');
    const to = absentDatabase('sqlite');
    await copy(from, to);
    await to.exec('CREATE TRIGGER theirs INSTEAD OF INSERT ON v BEGIN INSERT INTO t (a) VALUES (new.a); END');
    await from.exec('DROP VIEW v; CREATE VIEW v AS SELECT a, b FROM t');
    await copy(from, to);
    expect(await to.query('INSERT INTO v (a) VALUES (1); SELECT * FROM v')).toEqual(['1|NULL']);
  });

  test("goes into a file where someone's view needs a collation that only their program has", async () => {
    const from = await databaseWith('sqlite', 'CREATE TABLE t (a); INSERT INTO t VALUES (1)');
    const to = await databaseWith(
      'sqlite',
      `CREATE TABLE theirs (a); CREATE VIEW v AS SELECT a FROM theirs ORDER BY a COLLATE nocase;
      PRAGMA writable_schema = ON; UPDATE sqlite_schema SET sql = replace(sql, 'nocase', 'unicode')`,
    );
    await copy(from, to);
    expect(await to.query('SELECT a FROM t')).toEqual(['1']);
  });

  test('names a virtual table whose module is missing, with what uses it', async () => {
    const from = await databaseWith(
      'sqlite',
      `CREATE TABLE t (a); CREATE VIRTUAL TABLE x USING fts5(a, content=t); CREATE VIEW v AS SELECT a FROM x;
      PRAGMA writable_schema = ON; UPDATE sqlite_schema SET sql = replace(sql, 'content=t', 'content=t, tokenize=theirs')`,
    );
    const to = absentDatabase('sqlite');
    const { notes, objects } = await copy(from, to);
    expect(notes.map(({ message }) => message).join('\n')).toMatch(/tokenizer.*virtual table "x"[^]*view "v"/);
    expect([objects, await to.query("SELECT name FROM sqlite_schema WHERE name <> '_dataportal'")]).toEqual([
      undefined,
      ['t'],
    ]);
  });
});
