import { describe, expect, onTestFinished, test } from 'vitest';
import { createDatabase, missing, startServer, type TestDatabase, type Vendor } from '../../test-support/index.ts';
import { withLogin } from '../../test-support/logins.ts';
import {
  copy,
  databaseWith,
  engine,
  failureOf,
  isMySqlItself,
  transferOf,
  vendors,
} from '../../test-support/transfers.ts';

const SOURCE = `CREATE TABLE p (id int PRIMARY KEY); CREATE TABLE t (id int PRIMARY KEY, v varchar(9), n int, p int, CONSTRAINT to_p FOREIGN KEY (p) REFERENCES p (id));
  CREATE UNIQUE INDEX theirs ON t (n); INSERT INTO p VALUES (1), (2); INSERT INTO t VALUES (1, 'a', 1, 1), (2, 'b', 2, 1)`;

const GRANTS = { postgres: 'GRANT CREATE ON SCHEMA public TO {login}', mysql: 'GRANT ALL ON {database}.* TO {login}' };

/** A copy by a login that is no administrator. */
async function copied(vendor: Vendor, sourceVendor: Vendor = 'mysql', sql = SOURCE) {
  const [from, admin] = [await databaseWith(sourceVendor, sql), await createDatabase(vendor)];
  const to = vendor === 'sqlite' ? admin : await withLogin(admin, GRANTS[vendor]);
  await copy(from, to);
  return { from, to };
}

function indexesOf(to: TestDatabase) {
  const names = {
    postgres: "SELECT indexname AS name FROM pg_indexes WHERE tablename = 't'",
    mysql: 'SELECT index_name AS name FROM information_schema.statistics WHERE table_schema = database()',
    sqlite: 'SELECT name FROM sqlite_master',
  }[to.vendor];
  return to.query(`SELECT DISTINCT name FROM (${names}) found WHERE name IN ('mine', 'theirs', 'newer') ORDER BY 1`);
}

/** Takes the lists of parts out of the ledger, as 0.1.0 wrote it. */
const FORGET_PARTS = {
  postgres: "UPDATE _dataportal SET entry = entry::jsonb - 'parts'",
  mysql: "UPDATE _dataportal SET entry = json_remove(entry, '$.parts')",
  sqlite: "UPDATE _dataportal SET entry = json_remove(entry, '$.parts')",
};

const keptIn = ({ notes }: { notes: { message: string }[] }) =>
  notes.map(({ message }) => message).filter((text) => text.startsWith('The copy keeps'));

describe.skipIf(missing(...vendors)).each(vendors)('a refresh of a %s copy', (vendor) => {
  test("keeps users' indexes, and lets the source's come and go", async () => {
    const { from, to } = await copied(vendor);
    await to.exec('CREATE UNIQUE INDEX mine ON t (v)');
    await copy(from, to, { load: { mode: 'upsert' } });
    await from.exec('DROP INDEX theirs ON t; CREATE INDEX newer ON t (n, v)');
    expect(keptIn(await copy(from, to))).toEqual([
      'The copy keeps what the source does not have: index "mine" of "t".',
    ]);
    expect(await indexesOf(to)).toEqual(['mine', 'newer']);
    await from.exec('DROP INDEX newer ON t; ALTER TABLE t DROP FOREIGN KEY to_p, DROP INDEX to_p');
    expect(keptIn(await copy(from, to, { replaceExisting: true }))).toEqual([
      expect.stringMatching(/have: index "mine" of "t"\.$/),
    ]);
    expect(await indexesOf(to)).toEqual(['mine']);
  });

  test.each([
    ["UPDATE t SET v = 'same'", /Index "mine" of "t" is in the copy but not in the source.*(duplicate|unique)/i],
    ['ALTER TABLE t DROP v', /It uses "v"/],
    ['CREATE INDEX mine ON t (n, p)', /another of that name/],
  ])("stops where users' index cannot be kept: %s", async (change, reason) => {
    const { from, to } = await copied(vendor);
    await to.exec('CREATE UNIQUE INDEX mine ON t (v)');
    await from.exec(change);
    expect((await failureOf(copy(from, to))).message).toMatch(reason);
    expect([await indexesOf(to), await to.query('SELECT v FROM t ORDER BY 1')]).toEqual([
      ['mine', 'theirs'],
      ['a', 'b'],
    ]);
  });

  test('tells the two apart after a ledger that lists no parts', async () => {
    const { from, to } = await copied(vendor);
    await to.exec(FORGET_PARTS[vendor]);
    await to.exec('CREATE INDEX mine ON t (v)');
    expect(keptIn(await copy(from, to))).toEqual([expect.stringMatching(/have: index "mine" of "t"\.$/)]);
    await from.exec('DROP INDEX theirs ON t');
    await copy(from, to);
    expect(await indexesOf(to)).toEqual(['mine']);
  });

  test.skipIf(vendor === 'sqlite').each([
    ['n int NOT NULL', 'UPDATE t SET n = NULL WHERE id = 1', 'NOT NULL'],
    ["CONSTRAINT filled CHECK (v <> '')", "UPDATE t SET v = ''", 'The check "filled'],
    ['CONSTRAINT own FOREIGN KEY (n) REFERENCES p (id)', 'UPDATE t SET n = 7 WHERE id = 1', 'Foreign key "own"'],
    ['CONSTRAINT own FOREIGN KEY (n) REFERENCES list (id)', 'UPDATE t SET n = 7 WHERE id = 1', 'Foreign key "own"'],
  ])('keeps %s, and stops at rows that break it', async (constraint, change, named) => {
    const { from, to } = await copied(vendor);
    const notNull = vendor === 'mysql' ? `MODIFY ${constraint}` : 'ALTER n SET NOT NULL';
    await to.exec(`CREATE TABLE list (id int PRIMARY KEY); INSERT INTO list VALUES (1), (2); ${vendor === 'postgres' ? 'GRANT ALL ON list TO PUBLIC;' : ''}
      ALTER TABLE t ${constraint.startsWith('n ') ? notNull : `ADD ${constraint}`}`);
    for (let twice = 0; twice < 2; twice++)
      expect(keptIn(await copy(from, to))).toEqual([expect.stringMatching(/have: [^,]*$/)]);
    await expect(to.exec(change)).rejects.toThrow();
    await from.exec(change);
    expect((await failureOf(copy(from, to))).message).toContain(named);
    expect(await to.query('SELECT v, n FROM t ORDER BY id')).toEqual(['a|1', 'b|2']);
  });
});

describe.skipIf(missing(...vendors))('what users added to a copy', () => {
  test('outlasts refreshes in PostgreSQL', async () => {
    const { from, to } = await copied('postgres');
    await to.exec(`SET ROLE ${new URL(to.url).username}; CREATE UNIQUE INDEX mine ON t (v); CREATE INDEX partial ON t (lower(v)) WHERE n > 0;
      CREATE FUNCTION word() RETURNS text LANGUAGE sql AS 'SELECT ''w'''; CREATE SEQUENCE s;
      ALTER TABLE t ADD CONSTRAINT filled CHECK (v <> ''), ADD CONSTRAINT large CHECK (n > 1) NOT VALID, ADD CONSTRAINT apart EXCLUDE (n WITH =),
        ALTER v SET NOT NULL, ALTER v SET DEFAULT word(), ALTER id SET DEFAULT nextval('s'), ALTER n SET DEFAULT 5, ALTER n SET STATISTICS 500,
        ALTER n SET (n_distinct = 7), ALTER v SET STORAGE MAIN, SET (fillfactor = 70), CLUSTER ON mine;
      ALTER TABLE t REPLICA IDENTITY USING INDEX mine; ALTER TABLE p REPLICA IDENTITY FULL; CREATE STATISTICS both_of (dependencies) ON v, n FROM t;
      COMMENT ON TABLE t IS 'table'; COMMENT ON COLUMN t.v IS 'kept'; COMMENT ON INDEX theirs IS 'index'; COMMENT ON CONSTRAINT filled ON t IS 'check'`);
    const described = () =>
      to.query(`SELECT reloptions, relreplident, obj_description(oid) FROM pg_class WHERE relname IN ('t', 'p') ORDER BY relname;
        SELECT attname, attnotnull, attstattarget, 'n_distinct=7' = ANY(attoptions), attstorage, col_description(attrelid, attnum), pg_get_expr(adbin, adrelid)
          FROM pg_attribute LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum WHERE attrelid = 't'::regclass ORDER BY 1;
        SELECT pg_get_indexdef(indexrelid), indisclustered, indisreplident, obj_description(indexrelid) FROM pg_index WHERE indrelid = 't'::regclass ORDER BY 1;
        SELECT conname, convalidated, obj_description(oid) FROM pg_constraint WHERE conrelid = 't'::regclass AND contype <> 'n' ORDER BY 1;
        SELECT pg_get_statisticsobjdef(oid) FROM pg_statistic_ext`);
    const before = await described();
    for (let twice = 0; twice < 2; twice++) await copy(from, to);
    expect(await described()).toEqual(before);
    expect(await to.query('INSERT INTO t DEFAULT VALUES RETURNING id, v, n')).toEqual(['3|w|5']);
  });

  test("stops a refresh in PostgreSQL that takes the replica identity's index away", async () => {
    const { from, to } = await copied('postgres');
    await to.exec('ALTER TABLE t ALTER n SET NOT NULL; ALTER TABLE t REPLICA IDENTITY USING INDEX theirs');
    await from.exec('DROP INDEX theirs ON t');
    expect((await failureOf(copy(from, to))).message).toContain('"theirs"');
  });

  test('leaves an unchanged table uncopied', async () => {
    // A transaction that another test has open on the source's server would have the tables copied again.
    const server = await startServer('postgres');
    onTestFinished(() => server.stop());
    const from = await databaseWith('postgres', SOURCE, server.url);
    const to = await withLogin(await createDatabase('postgres'), GRANTS.postgres);
    await copy(from, to);
    await to.exec('CREATE INDEX mine ON t (v)');
    expect((await copy(from, to)).tables.map(({ unchanged }) => unchanged)).toEqual([true, true]);
    await from.exec("DROP INDEX theirs; UPDATE t SET v = 'c'");
    await copy(from, to);
    expect(await indexesOf(to)).toEqual(['mine']);
  });

  test("is told from the source's by PostgreSQL's catalog where the ledger lists no parts", async () => {
    const { from, to } = await copied('postgres');
    // The transaction that writes the ledger is the one that renames the table.
    await to.exec(`BEGIN; ${FORGET_PARTS.postgres}; ALTER TABLE t RENAME TO u; ALTER TABLE u RENAME TO t; COMMIT`);
    await to.exec('CREATE INDEX mine ON t (v)');
    await from.exec('DROP INDEX theirs ON t; UPDATE t SET n = 0');
    await copy(from, to);
    expect(await indexesOf(to)).toEqual(['mine']);
  });

  test.each(['postgres', 'mysql'] as const)(
    'includes a comment in %s only once users have changed it',
    async (vendor) => {
      const comment = (text: string) => `COMMENT ON COLUMN t.v IS '${text}'`;
      const { from, to } = await copied(vendor, 'postgres', `${SOURCE}; ${comment(`😀${'long '.repeat(300)}`)}`);
      const read = () =>
        to.query(
          vendor === 'postgres'
            ? "SELECT col_description('t'::regclass, 2)"
            : "SELECT column_comment FROM information_schema.columns WHERE table_schema = database() AND column_name = 'v'",
        );
      await from.exec(comment('second'));
      await copy(from, to);
      expect(await read()).toEqual(['second']);
      await to.exec(vendor === 'postgres' ? comment('mine') : "ALTER TABLE t MODIFY v varchar(9) COMMENT 'mine'");
      for (const text of ['third', 'fourth']) {
        await from.exec(comment(text));
        await copy(from, to);
        expect(await read()).toEqual(['mine']);
      }
    },
  );

  test('includes the options of a MySQL table, and its key to another database', async () => {
    const { from, to } = await copied('mysql');
    const other = await databaseWith(
      'mysql',
      'CREATE TABLE p (id int PRIMARY KEY); INSERT INTO p VALUES (1), (2), (3)',
    );
    await to.exec(`GRANT SELECT, REFERENCES ON ${other.name}.* TO ${new URL(to.url).username};
      ALTER TABLE t STATS_SAMPLE_PAGES = 50, ADD FULLTEXT words (v), ADD CONSTRAINT far FOREIGN KEY (n) REFERENCES ${other.name}.p (id)`);
    const before = await to.query('SHOW CREATE TABLE t');
    await copy(from, to);
    // NO ACTION is the default, which the server lists or not as the table was made.
    const linesOf = ([text = '']: string[]) =>
      text
        .replaceAll(/ ON \w+ NO ACTION/g, '')
        .split(/,?\n/)
        .sort();
    expect(linesOf(await to.query('SHOW CREATE TABLE t'))).toEqual(linesOf(before));
  });

  test("stops a refresh, and its plan, that would lose MariaDB's row history", async ({ skip }) => {
    skip(await isMySqlItself());
    const { from, to } = await copied('mysql');
    await to.exec("ALTER TABLE t ADD SYSTEM VERSIONING; UPDATE t SET v = 'then' WHERE id = 1");
    for (const work of [() => copy(from, to), () => engine.plan(transferOf(from, to))])
      expect(await failureOf(work())).toMatchObject({
        message: expect.stringContaining('row history'),
        remedies: [{ option: 'mode', value: 'replace-rows' }],
      });
    await copy(from, to, { load: { mode: 'replace-rows' } });
    expect(
      await to.query("SELECT v FROM t WHERE id = 1; SELECT id FROM t FOR SYSTEM_TIME ALL WHERE v = 'then'"),
    ).toEqual(['a', '1']);
  });

  test("includes SQLite's statistics, and indexes over expressions", async () => {
    const { from, to } = await copied('sqlite');
    await to.exec('CREATE INDEX mine ON t (lower(v) DESC) WHERE n > 0; ANALYZE');
    await from.exec("INSERT INTO t VALUES (3, 'c', 3, 1)");
    await copy(from, to);
    expect(
      await to.query(
        "SELECT stat FROM sqlite_stat1 WHERE idx = 'mine'; SELECT sql FROM sqlite_master WHERE name = 'mine'",
      ),
    ).toEqual(['3 1', expect.stringContaining('(lower(v) DESC) WHERE n > 0')]);
  });

  test('stops a refresh if it is a counter, which a new table cannot be given', async () => {
    const { from, to } = await copied('postgres');
    await to.exec('ALTER TABLE t ALTER id ADD GENERATED BY DEFAULT AS IDENTITY');
    expect((await failureOf(copy(from, to))).message).toContain('The counter of column "id"');
  });
});

/** Structures that a destination spells in its own way, or completes with indexes, checks and names of its own. */
const AWKWARD = {
  mysql: `CREATE TABLE p (a int, id int AUTO_INCREMENT, j json, e enum('a','b') DEFAULT 'a' COMMENT 'x ', t text, ts timestamp DEFAULT current_timestamp ON UPDATE current_timestamp, d date NOT NULL DEFAULT '0000-00-00',
      g int AS (a+1) STORED, c int CHECK (c>0),
      PRIMARY KEY (a,id), KEY (id), UNIQUE (t), FULLTEXT (t), CHECK (a>0)) COMMENT 'é😀';
    CREATE TABLE c (x int, y int, FOREIGN KEY (x,y) REFERENCES p(a,id), z int, FOREIGN KEY (z) REFERENCES p(id)); INSERT INTO p (a,t) VALUES (1,'a')`,
  postgres: `CREATE DOMAIN d AS int NOT NULL DEFAULT 3;
    CREATE SEQUENCE s;
    CREATE FUNCTION f() RETURNS int LANGUAGE sql AS 'select 1';
    CREATE TABLE p (a text UNIQUE, id serial, k bigint GENERATED ALWAYS AS IDENTITY, q int DEFAULT nextval('s'), dd d, ff int DEFAULT f(), u uuid DEFAULT gen_random_uuid(), j jsonb DEFAULT '{}',
      g int GENERATED ALWAYS AS (id*2) STORED,
      PRIMARY KEY (a,id), CHECK (id>0)) WITH (fillfactor=80); COMMENT ON TABLE p IS 'what? ';
    CREATE TABLE c (x text REFERENCES p(a), y int, "a very long column name that goes on and on and on and on ok ok" text REFERENCES p(a));
    CREATE INDEX ON c (lower(x)); INSERT INTO p (a) VALUES ('a')`,
  sqlite: `CREATE TABLE p (id INTEGER PRIMARY KEY, a text UNIQUE COLLATE NOCASE, b CHECK (b > 0), n int DEFAULT NULL, t DEFAULT (1+1), CHECK (id > 0), UNIQUE (a,b));
    CREATE TABLE c (k text PRIMARY KEY, p int REFERENCES p, q int REFERENCES P(ID));
    CREATE TABLE w (a text, b int, PRIMARY KEY (a,b)) WITHOUT ROWID;
    CREATE TABLE i (id int PRIMARY KEY); INSERT INTO p (a) VALUES ('a'); INSERT INTO c VALUES (NULL,1,1)`,
};

describe.skipIf(missing(...vendors)).each(vendors)(
  'a copy of a %s database that nobody has touched',
  (sourceVendor) => {
    test.each(vendors)('has nothing to keep in %s', async (vendor) => {
      // Only MariaDB indexes a whole text, and takes a foreign key to a column that is not unique.
      const forMySql = (sql: string) =>
        sql.replace('UNIQUE (t)', 'UNIQUE (t(9))').replace('KEY (id), UNIQUE', 'UNIQUE (id), UNIQUE');
      const isMySql = sourceVendor === 'mysql' && (await isMySqlItself());
      const sql = isMySql ? `SET sql_mode = ''; ${forMySql(AWKWARD.mysql)}` : AWKWARD[sourceVendor];
      const [from, to] = [await databaseWith(sourceVendor, sql), await createDatabase(vendor)];
      for (let run = 0; run < 4; run++) {
        if (run === 3) await to.exec(FORGET_PARTS[vendor]);
        expect(keptIn(await copy(from, to, { verify: true }))).toEqual([]);
      }
    });
  },
);
