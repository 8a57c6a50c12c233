import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { absentDatabase, missing, type TestDatabase, type Vendor } from '../../test-support/index.ts';
import { otherUser } from '../../test-support/other-user.ts';
import { copy, databaseWith, failureOf, tablesOf, vendors } from '../../test-support/transfers.ts';
import { sqliteDriver } from '../platform/sqlite-driver.ts';

const family = `
  CREATE TABLE parent (id int PRIMARY KEY, name varchar(5));
  CREATE TABLE child (id int PRIMARY KEY, parent_id int, CONSTRAINT of_parent FOREIGN KEY (parent_id) REFERENCES parent (id) ON DELETE CASCADE);
  CREATE INDEX by_name ON parent (name);
  INSERT INTO parent VALUES (1, 'one'), (2, 'two'); INSERT INTO child VALUES (10, 1)`;

async function copied(vendor: Vendor) {
  const [from, to] = [await databaseWith(vendor, family), absentDatabase(vendor)];
  await copy(from, to);
  await from.exec("UPDATE parent SET name = 'uno' WHERE id = 1");
  return { from, to };
}

/** Gives a test of whether a run in this process is waiting for a lock. SQLite has no list of waiters, but refuses their attempts. */
function watchForWaiter(to: TestDatabase): () => Promise<boolean> | boolean {
  const { vendor } = to;
  if (vendor === 'sqlite') {
    const exec = vi.spyOn(sqliteDriver().prototype, 'exec');
    onTestFinished(() => exec.mockRestore());
    return () => exec.mock.results.some(({ type }) => type === 'throw');
  }
  const waiters = {
    postgres: "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'",
    mysql: "SELECT id FROM information_schema.processlist WHERE db = database() AND state LIKE 'Waiting for%lock'",
  };
  return async () => (await to.query(waiters[vendor])).length > 0;
}

/** Each foreign key as `child|parent`, with its name where the catalog has it. */
function keysOf(to: TestDatabase) {
  return to.query(
    {
      postgres:
        "SELECT conrelid::regclass, confrelid::regclass, conname FROM pg_constraint WHERE contype = 'f' AND convalidated ORDER BY conrelid::regclass::text",
      mysql:
        'SELECT table_name, referenced_table_name, constraint_name FROM information_schema.referential_constraints WHERE constraint_schema = database() ORDER BY 1',
      sqlite: `SELECT name, "table", iif(sql LIKE '%of_parent%', 'of_parent', 'outside') FROM sqlite_master, pragma_foreign_key_list(name) ORDER BY 1`,
    }[to.vendor],
  );
}

async function reader(to: TestDatabase) {
  const name = `r_${to.name}`.slice(0, 30);
  await to.exec(
    to.vendor === 'postgres'
      ? `CREATE ROLE ${name} LOGIN PASSWORD 'secret'`
      : `CREATE USER ${name} IDENTIFIED BY 'secret'`,
  );
  onTestFinished(() =>
    to.exec(to.vendor === 'postgres' ? `DROP OWNED BY ${name}; DROP ROLE ${name}` : `DROP USER ${name}`),
  );
  return {
    name,
    session: () =>
      otherUser({ ...to, url: Object.assign(new URL(to.url), { username: name, password: 'secret' }).href }),
  };
}

describe.skipIf(missing(...vendors)).each(vendors)('refreshing a %s destination', (vendor) => {
  test.each(['*', 'parent', 'child'])('keeps the keys and their names (tables: %s)', async (chosen) => {
    const { from, to } = await copied(vendor);
    for (let twice = 0; twice < 2; twice++) await copy(from, to, { tables: [chosen] });
    expect(await keysOf(to)).toEqual(['child|parent|of_parent']);
    expect(await tablesOf(to)).toEqual(['_dataportal', 'child', 'parent']);
    expect(await to.query('SELECT id FROM child')).toEqual(['10']);
  });

  test.each(['snapshot', 'replace-rows'] as const)(
    "in %s mode deletes none of someone else's rows, and orphans none",
    async (mode) => {
      const { from, to } = await copied(vendor);
      await to.exec(`CREATE TABLE notes (parent_id int, CONSTRAINT outside FOREIGN KEY (parent_id) REFERENCES parent (id) ON DELETE CASCADE);
      INSERT INTO notes VALUES (2)`);
      await copy(from, to, { load: { mode } });
      await from.exec("DELETE FROM parent WHERE id = 2; UPDATE parent SET name = 'eins'");
      const { message } = await failureOf(copy(from, to, { load: { mode } }));
      expect(message).toContain('Rows of "notes" would refer to rows that "parent" does not have');
      expect(await to.query('SELECT parent_id FROM notes UNION ALL SELECT count(*) FROM parent')).toEqual(['2', '2']);
      expect(await to.query('SELECT name FROM parent WHERE id = 1')).toEqual(['uno']);
      expect(await keysOf(to)).toEqual(['child|parent|of_parent', 'notes|parent|outside']);
      expect(await tablesOf(to)).toEqual(['_dataportal', 'child', 'notes', 'parent']);
    },
  );

  test('keeps views working, also when a column grows', async () => {
    const { from, to } = await copied(vendor);
    await to.exec(
      'CREATE VIEW names AS SELECT id, name FROM parent; CREATE VIEW firsts AS SELECT name FROM names WHERE id = 1',
    );
    await copy(from, to);
    expect(await to.query('SELECT name FROM firsts')).toEqual(['uno']);
    const widen = {
      postgres: 'ALTER TABLE parent ALTER name TYPE varchar(20);',
      mysql: 'ALTER TABLE parent MODIFY name varchar(20);',
      sqlite: '',
    };
    await from.exec(`${widen[vendor]} UPDATE parent SET name = 'number one' WHERE id = 1`);
    await copy(from, to);
    expect(await to.query('SELECT name FROM firsts')).toEqual(['number one']);
  });

  test("keeps the destination's triggers, and fires them only if asked", async () => {
    const { from, to } = await copied(vendor);
    const log = 'INSERT INTO log VALUES (NEW.id)';
    await to.exec(
      `CREATE TABLE log (id int); ${
        {
          postgres: `CREATE FUNCTION f() RETURNS trigger AS 'BEGIN ${log}; RETURN NEW; END' LANGUAGE plpgsql;
            CREATE TRIGGER logged AFTER INSERT ON parent FOR EACH ROW EXECUTE FUNCTION f()`,
          mysql: `CREATE TRIGGER logged AFTER INSERT ON parent FOR EACH ROW ${log}`,
          sqlite: `CREATE TRIGGER logged AFTER INSERT ON parent BEGIN ${log}; END`,
        }[vendor]
      }`,
    );
    for (let twice = 0; twice < 2; twice++) await copy(from, to);
    await to.exec("INSERT INTO parent VALUES (3, 'new')");
    expect(await to.query('SELECT id FROM log')).toEqual(['3']);

    await from.exec("INSERT INTO parent VALUES (4, 'four')");
    await copy(from, to, { load: { mode: 'upsert' }, fireTriggers: true });
    expect(await to.query('SELECT id FROM log ORDER BY id')).toEqual(['3', '4']);
  });

  test('gives up in time on a lock, and says who holds it', async () => {
    const { from, to } = await copied(vendor);
    const holder = otherUser(to);
    await holder.query('BEGIN; SELECT count(*) FROM parent');
    const { kind, message } = await failureOf(copy(from, to, { lockTimeoutSeconds: 0.5 }));
    expect(kind).toBe('locked');
    expect(message).toMatch(
      {
        postgres: /process \d+ \(user \w+, psql, idle in transaction\)/,
        mysql: /connection \d+ \(user /,
        sqlite: /process \d+ \(sqlite3\)|another program/,
      }[vendor],
    );
    expect(await to.query('SELECT name FROM parent WHERE id = 1')).toEqual(['one']);

    const isWaiting = watchForWaiter(to);
    const waiting = copy(from, to);
    await expect.poll(isWaiting, { timeout: 60_000, interval: 10 }).toBe(true);
    await holder.query('COMMIT');
    await waiting;
    expect([await to.query('SELECT name FROM parent WHERE id = 1'), await tablesOf(to)]).toEqual([
      ['uno'],
      ['_dataportal', 'child', 'parent'],
    ]);
  });

  test.each(['snapshot', 'upsert'] as const)('gives up in time on a writer too, in %s mode', async (mode) => {
    const { from, to } = await copied(vendor);
    await otherUser(to).query("BEGIN; UPDATE parent SET name = 'x'");
    expect((await failureOf(copy(from, to, { load: { mode }, lockTimeoutSeconds: 0.5 }))).kind).toBe('locked');
  });

  test.skipIf(vendor === 'sqlite')('keeps grants, and adds none', async () => {
    const { from, to } = await copied(vendor);
    const { name, session } = await reader(to);
    await to.exec(
      `CREATE VIEW names AS SELECT name FROM parent; GRANT SELECT ON names TO ${name}; GRANT SELECT (id) ON parent TO ${name}`,
    );
    if (vendor === 'postgres') await to.exec(`ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO ${name}`);
    await copy(from, to);
    const user = session();
    expect(await user.query('SELECT min(name) FROM names; SELECT max(id) FROM parent')).toEqual(['two', '2']);
    expect((await user.query('SELECT name FROM parent')).join()).toContain('denied');
    expect((await user.query('SELECT id FROM child')).join()).toContain('denied');
    await user.end();
  });
});

describe.skipIf(missing('mysql', 'sqlite'))('where views outlive their tables', () => {
  test.each(['mysql', 'sqlite'] as const)('a refresh in %s names those that no longer work', async (vendor) => {
    const { from, to } = await copied(vendor);
    await to.exec(`CREATE VIEW ids AS SELECT id FROM child; CREATE VIEW labels AS SELECT name FROM parent;
      CREATE VIEW sound AS SELECT id FROM parent`);
    await from.exec('DROP TABLE child; ALTER TABLE parent RENAME COLUMN name TO title');
    const { notes } = await copy(from, to);
    expect(notes.map(({ message }) => message)).toEqual([expect.stringContaining('views "ids" and "labels" do not')]);
  });

  test("a refresh in MySQL says when a table's partitions go", async () => {
    const from = await databaseWith('sqlite', 'CREATE TABLE t (id int)');
    const to = await databaseWith('mysql', 'CREATE TABLE t (id int) PARTITION BY HASH (id) PARTITIONS 2');
    const { notes } = await copy(from, to, { replaceExisting: true });
    expect(notes[0]?.message).toContain('The new "t" lacks the partitions');
  });
});

describe.skipIf(missing('postgres'))('refreshing in PostgreSQL', () => {
  test('refills materialized views, and keeps policies and owners', async () => {
    const { from, to } = await copied('postgres');
    const { name, session } = await reader(to);
    await to.exec(`CREATE MATERIALIZED VIEW kept AS SELECT id, name FROM parent; CREATE UNIQUE INDEX kept_id ON kept (id); GRANT SELECT ON kept, parent TO ${name};
      ALTER TABLE parent ENABLE ROW LEVEL SECURITY; CREATE POLICY only_two ON parent FOR SELECT TO ${name} USING (id = 2); ALTER TABLE child OWNER TO ${name}`);
    await copy(from, to);
    const user = session();
    expect(
      await user.query('SELECT name FROM kept WHERE id = 1; SELECT name FROM parent; SELECT id FROM child'),
    ).toEqual(['uno', 'two', '10']);
    await user.end();
    await to.exec('REFRESH MATERIALIZED VIEW CONCURRENTLY kept');
  });

  test.each(['replace-rows', 'upsert'] as const)('in %s mode leaves the rows of heirs alone', async (mode) => {
    const tables = 'CREATE TABLE town (id int PRIMARY KEY, name text); CREATE TABLE capital () INHERITS (town);';
    const from = await databaseWith('postgres', `${tables} INSERT INTO town VALUES (1, 'town')`);
    const to = await databaseWith('postgres', `${tables} INSERT INTO capital VALUES (1, 'capital')`);
    await copy(from, to, { tables: ['town'], load: { mode } });
    expect(await to.query('SELECT name FROM town ORDER BY 1')).toEqual(['capital', 'town']);
  });

  test("fires no action of a key to a partition, and says when a table's partitions go", async () => {
    const from = await databaseWith('postgres', 'CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)');
    const to = await databaseWith(
      'postgres',
      `CREATE TABLE t (id int PRIMARY KEY) PARTITION BY RANGE (id); CREATE TABLE rest PARTITION OF t DEFAULT;
       CREATE TABLE notes (id int REFERENCES rest ON DELETE CASCADE); INSERT INTO t VALUES (1); INSERT INTO notes VALUES (1)`,
    );
    const options = { tables: ['t'], replaceExisting: true };
    await copy(from, to, { ...options, load: { mode: 'replace-rows' } });
    expect(await to.query('SELECT id FROM notes')).toEqual(['1']);
    expect((await failureOf(copy(from, to, options))).message).toContain('notes_id_fkey');
    await to.exec('DROP TABLE notes');
    expect((await copy(from, to, options)).notes[0]?.message).toContain('The new "t" lacks the partitions');
  });

  test('restructuring brings the types and labels that the source has gained', async () => {
    const from = await databaseWith(
      'postgres',
      "CREATE TYPE state AS ENUM ('new'); CREATE DOMAIN n AS int; CREATE TABLE t (id n PRIMARY KEY, s state)",
    );
    const [to, load] = [absentDatabase('postgres'), { mode: 'upsert' } as const];
    await copy(from, to, { load });
    await from.exec("ALTER TYPE state ADD VALUE 'paid'; ALTER DOMAIN n SET DEFAULT 1");
    await from.exec("INSERT INTO t VALUES (1, 'paid')");
    expect((await failureOf(copy(from, to, { load }))).remedies).toMatchObject([
      { option: 'restructure', value: true },
    ]);
    await from.exec("CREATE TYPE size AS ENUM ('S'); ALTER TABLE t ADD z size DEFAULT 'S'");
    await copy(from, to, { load, restructure: true });
    expect(await to.query('SELECT * FROM t')).toEqual(['1|paid|S']);
  });

  test('names what it cannot move to the new table, and changes nothing', async () => {
    const { from, to } = await copied('postgres');
    await to.exec("CREATE FUNCTION everyone() RETURNS SETOF parent AS 'SELECT * FROM parent' LANGUAGE sql");
    expect((await failureOf(copy(from, to))).message).toContain('function public.everyone()');
    await to.exec(
      'DROP FUNCTION everyone; CREATE VIEW names AS SELECT name FROM parent; CREATE VIEW ids AS SELECT id FROM child',
    );
    await from.exec('ALTER TABLE parent DROP name');
    expect((await failureOf(copy(from, to))).message).toContain('view public.names');
    await from.exec('ALTER TABLE parent ADD name varchar(5); DROP TABLE child');
    expect((await failureOf(copy(from, to))).message).toContain('"public.ids"');
    expect(await to.query('SELECT name FROM names ORDER BY 1')).toEqual(['one', 'two']);
  });
});
