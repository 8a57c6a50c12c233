import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import {
  type TestDatabase,
  absentDatabase,
  createDatabase,
  missing,
  runProgram,
} from '../../../../../test-support/index.ts';
import { withLogin } from '../../../../../test-support/logins.ts';
import { otherUser } from '../../../../../test-support/other-user.ts';
import { startPooler } from '../../../../../test-support/pooler.ts';
import { type TransferOptions, copy, databaseWith, failureOf } from '../../../../../test-support/transfers.ts';

const EVERY_KIND = readFileSync(new URL('every-kind.sql', import.meta.url), 'utf8');

const postgres = (sql: string) => databaseWith('postgres', sql);
const READ_ONLY = 'GRANT pg_read_all_data TO {login}; ALTER ROLE {login} BYPASSRLS';
const MAY_CREATE = 'GRANT CREATE ON DATABASE {database} TO {login}; GRANT CREATE ON SCHEMA public TO {login}';

/** Definitions and the sequences' positions, as PostgreSQL's own tool sees them. Staging would show. */
async function dump({ url }: Pick<TestDatabase, 'url'>) {
  const text = await runProgram('pg_dump', ['-Ox', '--exclude-table=*._dataportal', url]);
  return text.split('\n').filter((line) => !/^(--|\\(un)?restrict|$)/.test(line));
}

async function messagesOf(from: TestDatabase, to: TestDatabase, options?: TransferOptions) {
  return (await copy(from, to, options)).notes.map(({ message }) => message);
}

describe.skipIf(missing('postgres'))("PostgreSQL's objects", () => {
  test('every kind arrives with the least privileges, and follows the source through refreshes', async () => {
    const [source, target] = [await postgres(EVERY_KIND), await createDatabase('postgres')];
    const [from, to] = [await withLogin(source, READ_ONLY), await withLogin(target, MAY_CREATE)];
    const expectSame = async (options?: TransferOptions) => {
      const notes = await messagesOf(from, to, options);
      expect(await dump(target)).toEqual(await dump(source));
      expect(notes).toEqual([]);
    };
    await expectSame({ verify: true });
    await expectSame();
    expect(
      await to.query("SELECT * FROM counted ORDER BY 1; SELECT relispopulated FROM pg_class WHERE relname = 'pending'"),
    ).toEqual(['ann|1', 'bob|1', 'f']);
    expect(await to.query("SELECT conname FROM pg_constraint WHERE conname ~ '^_dataportal_.*fkey'")).toEqual([]);

    await from.exec(`
      DROP VIEW lib.summary, old_sales; DROP SCHEMA "Empty One"; DROP TRIGGER idle ON people; DROP CAST (pair AS int);
      DROP FUNCTION total; CREATE FUNCTION total(pair) RETURNS bigint LANGUAGE sql AS 'SELECT 1::bigint';
      DROP FUNCTION plain(int, int); CREATE FUNCTION plain(n bigint) RETURNS text RETURN n::text;
      CREATE OR REPLACE VIEW names AS SELECT id, plain(name) AS name, edits, state FROM people;
      ALTER TYPE lib.mood ADD VALUE 'glad' BEFORE 'sad'; ALTER TYPE pair ADD ATTRIBUTE c int CASCADE;
      ALTER DOMAIN code DROP CONSTRAINT later; ALTER TYPE span RENAME TO stretch;
      ALTER TEXT SEARCH CONFIGURATION lib.search DROP MAPPING FOR word;
      CREATE TABLE sales_2040 PARTITION OF sales FOR VALUES FROM ('2040-01-01') TO (MAXVALUE);
      ALTER TABLE lib.sales_2020 DETACH PARTITION sales_odd; DROP TABLE refunds;
      ALTER TABLE capitals NO INHERIT dated; ALTER SEQUENCE spare MAXVALUE 600 RESTART 20;
      ALTER TABLE scratch REPLICA IDENTITY DEFAULT; DROP RULE keep ON scratch; ALTER TABLE people SET WITHOUT CLUSTER;
      ALTER POLICY known ON lib.visits USING (true); COMMENT ON FUNCTION plain(text) IS NULL; COMMENT ON SCHEMA lib IS 'changed'`);
    await from.exec("UPDATE lib.visits SET mood = 'glad', place = '(1,glad,x)'");
    await expectSame();
    await expectSame();

    await from.exec(
      'DROP SCHEMA lib CASCADE; DROP TABLE history, people, sales, capitals CASCADE; DROP MATERIALIZED VIEW IF EXISTS counted CASCADE',
    );
    await expectSame();
  });

  test('what only a superuser can make arrives too, and is named for any other login', async () => {
    const from = await postgres(`
      CREATE FUNCTION label_in(cstring) RETURNS label IMMUTABLE STRICT LANGUAGE internal AS 'textin';
      CREATE FUNCTION label_out(label) RETURNS cstring IMMUTABLE STRICT LANGUAGE internal AS 'textout';
      CREATE TYPE label (INPUT = label_in, OUTPUT = label_out, LIKE = text); CREATE CAST (label AS text) WITHOUT FUNCTION;
      CREATE FUNCTION by_size(int, int) RETURNS int IMMUTABLE RETURN btint4cmp(abs($1), abs($2));
      CREATE FUNCTION smaller(int, int) RETURNS boolean IMMUTABLE RETURN abs($1) < abs($2);
      CREATE OPERATOR <<< (FUNCTION = smaller, LEFTARG = int, RIGHTARG = int); CREATE OPERATOR !!! (FUNCTION = int4abs, RIGHTARG = int);
      CREATE OPERATOR CLASS size_ops FOR TYPE int USING btree AS OPERATOR 1 <<<, FUNCTION 1 by_size;
      ALTER OPERATOR FAMILY size_ops USING btree ADD FUNCTION 1 (int, bigint) btint48cmp;
      COMMENT ON OPERATOR CLASS size_ops USING btree IS 'by size'; COMMENT ON OPERATOR !!! (NONE, int) IS 'size';
      CREATE TEXT SEARCH TEMPLATE plain (LEXIZE = dsimple_lexize);
      CREATE TEXT SEARCH PARSER words (START = prsd_start, GETTOKEN = prsd_nexttoken, END = prsd_end, LEXTYPES = prsd_lextype);
      CREATE CONVERSION latin FOR 'LATIN1' TO 'UTF8' FROM iso8859_1_to_utf8; COMMENT ON SCHEMA public IS 'mine';
      CREATE TABLE t (n int); CREATE INDEX sized ON t (n size_ops); INSERT INTO t VALUES (-2), (1)`);
    const limited = await withLogin(await createDatabase('postgres'), MAY_CREATE);
    const notes = (await messagesOf(from, limited)).join('\n');
    for (const name of ['"size_ops(btree)"', '"label_in(cstring)"', '"sized"']) expect(notes).toContain(name);
    expect(await limited.query('SELECT n FROM t WHERE n <<< 2')).toEqual(['1']);

    await from.exec("CREATE TABLE labels (l label); INSERT INTO labels VALUES ('a')");
    expect((await failureOf(copy(from, limited))).message).toMatch(
      /^Table "labels" cannot be made.* permission denied/,
    );
    const to = await createDatabase('postgres');
    for (const change of [
      'SELECT',
      'DROP OPERATOR FAMILY size_ops USING btree CASCADE; DROP TYPE label CASCADE; ALTER TABLE labels ADD n int',
    ]) {
      await from.exec(change);
      expect(await messagesOf(from, to)).toEqual([]);
      expect(await dump(to)).toEqual(await dump(from));
    }
  });

  const FOLDING = `CREATE TYPE state AS ENUM ('new'); CREATE DOMAIN known AS state; CREATE TYPE step AS (s state);
    CREATE FUNCTION inner_fold(t text) RETURNS text IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN t; END';
    CREATE FUNCTION fold(t text) RETURNS text IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN public.inner_fold(t); END';
    CREATE FUNCTION by_path(t text) RETURNS text IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN fold(t); END';
    CREATE TABLE t (e text, folded text GENERATED ALWAYS AS (by_path(e)) STORED, k known, s step); INSERT INTO t (e) VALUES ('A');
    CREATE TABLE still (e text); CREATE UNIQUE INDEX ON still (fold(e)); INSERT INTO still VALUES ('A')`;
  const LOWER = `CREATE OR REPLACE FUNCTION inner_fold(t text) RETURNS text IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN lower(t); END';
    ALTER TYPE state ADD VALUE 'old'`;

  test('nothing changes before the swap, and indexes and formulas then follow the new function', async () => {
    const [from, to] = [await postgres(FOLDING), await createDatabase('postgres')];
    await copy(from, to);
    await to.exec(
      "CREATE TABLE own (e text, k known DEFAULT 'new'); CREATE UNIQUE INDEX ON own (fold(e)); INSERT INTO own VALUES ('A')",
    );
    await from.exec(`${LOWER}; CREATE SCHEMA more; CREATE EXTENSION hstore; CREATE TYPE more.size AS ENUM ('s');
      CREATE TABLE more.t (h hstore, size more.size)`);
    await from.exec("UPDATE t SET k = 'old', s = '(old)'");
    const before = await dump(to);
    const reader = otherUser(to);
    await reader.query('BEGIN; SELECT FROM t');
    expect((await failureOf(copy(from, to, { lockTimeoutSeconds: 0.1 }))).kind).toBe('locked');
    await reader.end();
    expect(await dump(to)).toEqual(before);

    await copy(from, to);
    expect(await to.query("SELECT * FROM t; UPDATE own SET k = 'old' RETURNING k")).toEqual(['A|a|old|(old)', 'old']);
    for (const table of ['still', 'own'])
      await expect(to.exec(`INSERT INTO ${table} VALUES ('a')`)).rejects.toThrow('duplicate key');
  });

  test('without objects, an enum inside other types still gains its labels only with the rows', async () => {
    const [from, to] = [await postgres(FOLDING), await createDatabase('postgres')];
    await copy(from, to, { tablesOnly: true });
    await from.exec(LOWER);
    await from.exec("UPDATE t SET k = 'old', s = '(old)'");
    const before = await dump(to);
    const reader = otherUser(to);
    await reader.query('BEGIN; SELECT FROM t');
    await failureOf(copy(from, to, { tablesOnly: true, lockTimeoutSeconds: 0.1 }));
    await reader.end();
    expect(await dump(to)).toEqual(before);
    await copy(from, to, { tablesOnly: true });
    expect(
      await to.query("SELECT k, s FROM t; SELECT count(*) FROM pg_proc WHERE proname ~ 'fold$' AND oid > 16384"),
    ).toEqual(['old|(old)', '0']);
  });

  test('chosen tables bring what they need and no more, and leave the rest of a whole copy working', async () => {
    const from = await postgres(`${EVERY_KIND}; CREATE EXTENSION unaccent;
      CREATE FUNCTION bare(text) RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT public.unaccent($1)';
      CREATE INDEX ON people (bare(name))`);
    const [some, whole] = [await createDatabase('postgres'), await createDatabase('postgres')];
    await copy(from, some, { tables: ['people'] });
    expect(
      await some.query(`INSERT INTO people (name) VALUES ('Aé') RETURNING state, bare(folded), edits, ticket;
        SELECT to_regproc('total'), to_regclass('names'), to_regtype('spot')`),
    ).toEqual(['new|ae|0|515', 'NULL|NULL|NULL']);

    await copy(from, whole);
    await from.exec(
      'UPDATE people SET edits = 7; UPDATE cities SET size = 2; REFRESH MATERIALIZED VIEW counted; DROP TABLE history',
    );
    await copy(from, whole);
    for (const table of ['people', 'capitals', 'sales']) await copy(from, whole, { tables: [table], verify: true });
    expect(await dump(whole)).toEqual(await dump(from));
    await copy(from, whole, { tables: ['cities'], verify: true });
    expect(await whole.query('SELECT name FROM cities ORDER BY 1')).toEqual(['Rome', 'Ulm']);
  });

  test("others' objects and grants stay, also on objects that are made anew", async () => {
    const from = await postgres(`CREATE TABLE t (a int, b int); INSERT INTO t VALUES (1, 2);
      CREATE FUNCTION f() RETURNS int RETURN 1; CREATE FUNCTION taken() RETURNS int RETURN 1; CREATE FUNCTION gone() RETURNS int RETURN 4;
      CREATE VIEW v AS SELECT a, b FROM t; CREATE MATERIALIZED VIEW m AS TABLE t`);
    const to = await withLogin(await postgres('CREATE FUNCTION taken() RETURNS int RETURN 9'), '');
    const [owner, role] = [
      { url: Object.assign(new URL(from.url), { pathname: to.name }).href },
      new URL(to.url).username,
    ];
    expect((await copy(from, owner)).notes.map(({ message }) => message)).toEqual([
      expect.stringMatching(/has its own of that name.*"taken\(\)"/),
    ]);
    await to.exec(`CREATE VIEW mine AS SELECT v.a, f(), gone(), m.b FROM v, m; CREATE INDEX own ON m (a);
      REVOKE ALL ON FUNCTION f FROM PUBLIC; GRANT EXECUTE ON FUNCTION f TO ${role}; GRANT SELECT ON v, m, mine TO ${role};
      CREATE TRIGGER same BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()`);
    await from.exec(`DROP VIEW v; CREATE VIEW v AS SELECT a FROM t; UPDATE t SET a = 5;
      DROP FUNCTION f, gone; CREATE FUNCTION f() RETURNS text RETURN 'new'`);
    const { notes } = await copy(from, owner);
    expect(notes.map(({ message }) => message)).toContainEqual(
      expect.stringMatching(/^No longer in the source.*"gone\(\)" \(view public.mine\)/),
    );
    expect(
      await to.query(`SET ROLE ${role}; SELECT *, taken() FROM mine, v, m;
        SELECT has_function_privilege('public', 'f()', 'EXECUTE'), to_regclass('own'), (SELECT tgname FROM pg_trigger)`),
    ).toEqual(['5|new|4|2|5|5|2|9', 'f|own|same']);
  });

  test("a table is never more open than in the source, and no routine lends out the login's rights", async () => {
    const from = await withLogin(
      await postgres(`CREATE TABLE t (n int); INSERT INTO t VALUES (1), (2); ALTER TABLE t ENABLE ROW LEVEL SECURITY;
        CREATE FUNCTION native(int) RETURNS int LANGUAGE internal AS 'int4abs';
        CREATE POLICY open ON t USING (true); CREATE POLICY narrow ON t AS RESTRICTIVE USING (native(n) = 1);
        CREATE FUNCTION peek() RETURNS bigint SECURITY DEFINER LANGUAGE sql AS 'SELECT count(*) FROM public.t'`),
      READ_ONLY,
    );
    const reader = new URL(from.url).username;
    const to = await withLogin(
      await createDatabase('postgres'),
      `${MAY_CREATE}; ALTER DEFAULT PRIVILEGES FOR ROLE {login} GRANT EXECUTE ON FUNCTIONS TO ${reader}`,
    );
    const notes = (await messagesOf(from, to)).join('\n');
    expect(notes).toMatch(/would show too much .*policy "open" on "t"/);
    expect(notes).toMatch(/need a GRANT EXECUTE to call them: function "peek\(\)"/);
    await to.exec(`ALTER ROLE ${reader} NOBYPASSRLS`);
    expect(
      await to.query(`SET ROLE ${reader}; SELECT count(*), has_function_privilege('peek()', 'EXECUTE') FROM t`),
    ).toEqual(['0|f']);
  });

  test('in another schema, code works on the copy, and a refresh finds it all in place', async () => {
    const from = await postgres(`${EVERY_KIND};
      CREATE FUNCTION twin() RETURNS int RETURN 1; CREATE FUNCTION lib.twin() RETURNS int RETURN 2;
      CREATE VIEW twins AS SELECT twin() AS a, lib.twin() AS b;
      CREATE FUNCTION built() RETURNS void LANGUAGE plpgsql AS $$ BEGIN EXECUTE 'DELETE FROM public.people'; END $$`);
    const to = await postgres('CREATE TABLE people (id int); INSERT INTO people VALUES (3)');
    expect(await messagesOf(from, to, { toSchema: 'app' })).toEqual([
      expect.stringMatching(/its code names a schema.*"built\(\)"/),
    ]);
    const { objects = [] } = await copy(from, to, { toSchema: 'app' });
    expect(objects.filter(({ action }) => action !== 'keep')).toEqual([]);
    expect(
      await to.query(`INSERT INTO app.people (name) VALUES ('Cy'); SELECT * FROM app.summary, app.twins; CALL app.forget(3);
        SELECT count(*) FROM app.people; SELECT * FROM people`),
    ).toEqual(['ann|annbobcy|3|1|2', '2', '3']);
  });

  test("later loads are not disturbed by the source's own triggers, rules and policies", async () => {
    const from = await postgres(`${FOLDING}; ALTER TABLE t ADD id serial PRIMARY KEY;
      CREATE TABLE secret (id int PRIMARY KEY); INSERT INTO secret SELECT generate_series(1, 9);
      ALTER TABLE secret ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
      CREATE TABLE kept (id int PRIMARY KEY); INSERT INTO kept SELECT generate_series(1, 9); CREATE RULE keep AS ON DELETE TO kept DO INSTEAD NOTHING;
      CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
      CREATE TRIGGER skip BEFORE INSERT ON kept FOR EACH ROW EXECUTE FUNCTION skip()`);
    const target = await createDatabase('postgres');
    const to = await withLogin(target, MAY_CREATE);
    await copy(from, to, { load: { mode: 'sync' } });
    await from.exec(LOWER);
    for (const [mode, id] of [
      ['sync', 1],
      ['replace-rows', 2],
    ] as const) {
      await from.exec(`SET session_replication_role = replica; UPDATE t SET e = e;
        DELETE FROM kept WHERE id = ${id}; INSERT INTO kept VALUES (-${id}); DELETE FROM secret WHERE id = ${id}`);
      expect((await messagesOf(from, to, { load: { mode } })).join()).not.toMatch(/suspended|fire/);
      expect((await dump(target)).sort()).toEqual((await dump(from)).sort());
    }
  });

  test('a renamed table keeps its row security, and a reshaped one arrives without its partitions', async () => {
    const from = await postgres(`CREATE TABLE "Notes" (n int); CREATE POLICY open ON "Notes" USING (n > 0);
      CREATE TABLE t (a int, b int) PARTITION BY LIST (a); CREATE TABLE rest PARTITION OF t DEFAULT; INSERT INTO t VALUES (1, 2);
      ALTER TABLE "Notes" ENABLE ROW LEVEL SECURITY; ALTER TABLE rest ENABLE ROW LEVEL SECURITY`);
    const to = await createDatabase('postgres');
    const notes = await messagesOf(from, to, { names: 'lower', shapes: { t: { columns: { b: { ignore: true } } } } });
    expect(notes.join()).toMatch(/Partitioned tables arrive as plain ones, because they are renamed or reshaped: "t"/);
    expect(await to.query("SELECT relrowsecurity FROM pg_class WHERE relname = 'notes'; SELECT * FROM t")).toEqual([
      't',
      '1',
    ]);
  });

  test('the types that 0.1.0 made for a copy become its own', async () => {
    const from =
      await postgres(`CREATE FUNCTION small(n int) RETURNS boolean IMMUTABLE RETURN n < 9; CREATE SEQUENCE shared AS int;
      CREATE DOMAIN digit AS int CHECK (small(VALUE)); CREATE TABLE t (d digit DEFAULT nextval('shared')); INSERT INTO t DEFAULT VALUES`);
    const to = await createDatabase('postgres');
    await copy(from, to, { tablesOnly: true });
    await to.exec("UPDATE _dataportal SET entry = entry::jsonb - 'parts'");
    expect(await messagesOf(from, to)).toEqual([]);
    expect(await dump(to)).toEqual(await dump(from));
  });

  test.skipIf(missing('pgbouncer'))('objects go live through a pooler', async () => {
    const [from, to] = [await postgres(FOLDING), await createDatabase('postgres')];
    const [pooledFrom, pooledTo] = [await startPooler(from), await startPooler(to)];
    await copy(pooledFrom, pooledTo);
    await from.exec(`${LOWER}; UPDATE t SET e = e`);
    await copy(pooledFrom, pooledTo);
    expect(await dump(to)).toEqual(await dump(from));
  });

  test('a check that reads another table is tested on the new one, and kept for new rows if old ones break it', async () => {
    const from = await postgres(`CREATE TABLE limits AS SELECT 5 AS most;
      CREATE FUNCTION allowed() RETURNS int STABLE LANGUAGE sql AS 'SELECT most FROM limits';
      CREATE TABLE t (n int CHECK (n < allowed()))`);
    const to = await createDatabase('postgres');
    await copy(from, to);
    await from.exec('UPDATE limits SET most = 100; INSERT INTO t VALUES (50)');
    expect(await messagesOf(from, to)).toEqual([]);
    await from.exec('UPDATE t SET n = 60; UPDATE limits SET most = 1');
    expect(await messagesOf(from, to)).toEqual([expect.stringContaining('carried unvalidated')]);
    await expect(to.exec('INSERT INTO t VALUES (2)')).rejects.toThrow('t_n_check');
  });

  test('what reaches beyond the database is named', async () => {
    const from = await postgres(`CREATE TABLE t (n int); CREATE PUBLICATION news; CREATE FOREIGN DATA WRAPPER none;
      CREATE SERVER far FOREIGN DATA WRAPPER none; CREATE FOREIGN TABLE remote (n int) SERVER far; CREATE VIEW seen AS TABLE remote;
      CREATE FUNCTION watch() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN END'; CREATE EVENT TRIGGER watcher ON sql_drop EXECUTE FUNCTION watch()`);
    const { notes } = await copy(from, absentDatabase('postgres'));
    const text = notes.map(({ message }) => message).join('\n');
    for (const name of ['news', 'none', 'far', 'remote', 'seen', 'watcher']) expect(text).toContain(`"${name}"`);
  });

  test.skipIf(missing('postgis'))(
    "PostGIS's added coordinate systems follow the source, beside the copy's own",
    async () => {
      const add = (srid: number) =>
        `INSERT INTO spatial_ref_sys SELECT ${srid}, 'own', ${srid}, srtext, proj4text FROM spatial_ref_sys WHERE srid = 4326`;
      const from = await postgres(`CREATE EXTENSION postgis; ${add(990001)}; ${add(990002)};
      CREATE TABLE t (g geography(Point, 990001)); CREATE INDEX ON t USING gist (g); INSERT INTO t VALUES ('SRID=990001;POINT(1 2)')`);
      const to = await createDatabase('postgres');
      expect(await messagesOf(from, to, { verify: true })).toEqual([]);
      expect(await dump(to)).toEqual(await dump(from));
      await to.exec(add(990003));
      await from.exec(
        "DELETE FROM spatial_ref_sys WHERE srid = 990002; UPDATE spatial_ref_sys SET auth_name = 'new' WHERE srid = 990001",
      );
      await copy(from, to);
      expect(await to.query('SELECT srid, auth_name FROM spatial_ref_sys WHERE srid > 990000 ORDER BY 1')).toEqual([
        '990001|new',
        '990003|own',
      ]);
    },
  );
});
