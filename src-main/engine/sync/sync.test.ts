import { describe, expect, test } from 'vitest';
import { absentDatabase, missing } from '../../../test-support/index.ts';
import {
  copy,
  databaseWith,
  engine,
  failureOf,
  numbers,
  tablesOf,
  transferOf,
  type TransferOptions,
  vendors,
} from '../../../test-support/transfers.ts';
import { connections } from '../../connectors/endpoints.ts';
import { createEngine } from '../index.ts';

const routes = [
  ['mysql', 'postgres'],
  ['sqlite', 'mysql'],
  ['postgres', 'sqlite'],
] as const;

const FAMILY = `
  CREATE TABLE p (id int PRIMARY KEY, email varchar(20) NOT NULL UNIQUE);
  CREATE TABLE c (id int PRIMARY KEY, p int, FOREIGN KEY (p) REFERENCES p (id) ON DELETE CASCADE);
  INSERT INTO p VALUES (1, 'a'), (2, 'b'), (3, 'c'); INSERT INTO c VALUES (1, 1), (2, 2)`;
const TRADE = `UPDATE p SET email = 'x' WHERE id = 2; UPDATE p SET email = 'b' WHERE id = 3; UPDATE p SET email = 'c' WHERE id = 2`;

describe.skipIf(missing(...vendors)).each(routes)('sync from %s to %s', (source, destination) => {
  /** Both ends after a first run. `sync` gives what a run did to each table, and checks that it left them equal. */
  async function ends(sql: string, options: TransferOptions = {}) {
    const [from, to] = [await databaseWith(source, sql), absentDatabase(destination)];
    const transfer = { load: { mode: 'sync' as const }, ...options };
    const run = (more?: TransferOptions) => copy(from, to, { ...transfer, ...more });
    async function sync(more?: TransferOptions) {
      const { tables, effects } = await run(more);
      const verified = await engine.verify(transferOf(from, to, { ...transfer, ...more }));
      expect(verified.tables.flatMap(({ differences }) => differences)).toEqual([]);
      const outcomes = tables.map(({ destination: name, inserted, updated, deleted, unchanged }) => {
        const isWhole = effects.some(({ kind, table }) => kind === 'overwrite' && table === name);
        return [name, unchanged ? 'unchanged' : isWhole ? 'whole' : `+${inserted} ~${updated} -${deleted}`];
      });
      return Object.fromEntries(outcomes) as Record<string, string>;
    }
    await run();
    return { from, to, run, sync, transfer };
  }

  test('writes only the rows that differ, also where they trade unique values', async () => {
    const { from, to, sync, transfer } = await ends(FAMILY);
    expect(await sync()).toEqual({ c: 'unchanged', p: 'unchanged' });
    await to.exec("ALTER TABLE p ADD mine varchar(5); UPDATE p SET mine = 'm' WHERE id = 2");
    await from.exec(`DELETE FROM c WHERE p = 1; DELETE FROM p WHERE id = 1; INSERT INTO p VALUES (4, 'a'); ${TRADE}`);
    const plan = await engine.plan(transferOf(from, to, transfer));
    expect([plan.tables[0]?.action, plan.effects[0]]).toEqual(['compare', { kind: 'sync-rows', table: 'c' }]);
    expect(await sync({ verify: true })).toEqual({ c: '+0 ~0 -1', p: '+1 ~2 -1' });
    expect(await to.query('SELECT p.id, email, mine, c.id FROM p LEFT JOIN c ON c.p = p.id ORDER BY 1')).toEqual([
      '2|c|m|2',
      '3|b|NULL|NULL',
      '4|a|NULL|NULL',
    ]);
  });

  test('moves a child to a new parent that takes the unique value of its old one', async () => {
    const { from, sync } = await ends(FAMILY);
    await from.exec(`INSERT INTO p VALUES (4, 'new'); UPDATE c SET p = 4 WHERE id = 1; DELETE FROM p WHERE id = 1;
      UPDATE p SET email = 'a' WHERE id = 4`);
    expect(await sync()).toEqual({ c: '+0 ~1 -0', p: '+1 ~0 -1' });
  });

  test('repairs edits in the copy, and copies a table without a key whole', async () => {
    const { from, to, sync } = await ends(`CREATE TABLE t (id int PRIMARY KEY, v text); CREATE TABLE bag (v text);
      INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, NULL); INSERT INTO bag VALUES ('x'), ('x'), ('y')`);
    await to.exec("UPDATE t SET v = 'A' WHERE id = 1; DELETE FROM t WHERE id = 2; INSERT INTO t VALUES (9, 'own')");
    expect(await sync()).toEqual({ bag: 'unchanged', t: '+1 ~1 -1' });
    await from.exec("UPDATE bag SET v = 'x'");
    expect(await sync()).toEqual({ bag: 'whole', t: 'unchanged' });
  });

  test('follows changes of structure at either end, new tables and removed ones', async () => {
    const { from, to, sync } = await ends(`${FAMILY}; CREATE TABLE old (id int PRIMARY KEY);
      CREATE TABLE t (id int PRIMARY KEY, v int); CREATE INDEX by_v ON t (v)`);
    await from.exec(`ALTER TABLE p ADD age int; INSERT INTO p VALUES (4, 'd', 40); INSERT INTO c VALUES (3, 4); DROP TABLE old;
      CREATE TABLE fresh (id int PRIMARY KEY, c int, FOREIGN KEY (c) REFERENCES c (id)); INSERT INTO fresh VALUES (1, 3)`);
    await to.exec(`DROP INDEX by_v${destination === 'mysql' ? ' ON t' : ''}`);
    // MySQL cannot replace one table and merge into another in one step.
    const child = destination === 'mysql' ? 'whole' : '+1 ~0 -0';
    expect(await sync()).toEqual({ c: child, fresh: '+1 ~0 -0', p: 'whole', t: 'whole' });
    expect(await tablesOf(to)).toEqual(['_dataportal', 'c', 'fresh', 'p', 't']);
    expect(new Set(Object.values(await sync()))).toEqual(new Set(['unchanged']));
  });

  test('copies a table whole that has mostly changed, unless that would lose a column', async () => {
    const { from, to, sync } = await ends(`CREATE TABLE t (id int PRIMARY KEY, v int);
      INSERT INTO t SELECT n, 0 FROM ${numbers(source, 12_000)}; ANALYZE ${source === 'mysql' ? 'TABLE ' : ''}t`);
    await from.exec('UPDATE t SET v = 1');
    expect(await sync()).toEqual({ t: 'whole' });
    await to.exec('ALTER TABLE t ADD mine int');
    await from.exec('UPDATE t SET v = 2');
    expect(await sync()).toEqual({ t: '+0 ~12000 -0' });
  });

  test('keeps filters, names, ignored columns and types, by a key that is named', async () => {
    const columns = { secret: { ignore: true }, code: { as: 'label' }, n: { type: 'varchar(9)' } };
    const shapes = { t: { as: 'u', filter: 'n < 10', columns, load: { key: ['code'] } } };
    const { from, to, sync } = await ends(
      `CREATE TABLE t (code varchar(5), n int, secret int); INSERT INTO t VALUES ('a', 1, 1), ('B', 2, 2), ('c', 3, 3), ('d', 40, 4)`,
      { shapes },
    );
    await from.exec(
      "UPDATE t SET secret = 0; UPDATE t SET n = 44 - n WHERE code IN ('a', 'd'); UPDATE t SET code = 'b' WHERE n = 2",
    );
    expect(await sync()).toEqual({ u: '+2 ~0 -2' });
    expect(await to.query('SELECT * FROM u ORDER BY n')).toEqual(['b|2', 'c|3', 'd|4']);
    await from.exec("INSERT INTO t VALUES ('c', 5, 5), (NULL, 6, 6)");
    expect(await sync()).toEqual({ u: 'whole' });
  });

  test("fires no action into other people's tables, and leaves them no orphans", async () => {
    const { from, to, run, sync } = await ends(FAMILY);
    await to.exec(
      `CREATE TABLE theirs (p ${source === 'sqlite' ? 'bigint' : 'int'}, FOREIGN KEY (p) REFERENCES p (id) ON DELETE CASCADE); INSERT INTO theirs VALUES (3)`,
    );
    await from.exec(TRADE);
    expect(await sync()).toEqual({ c: 'unchanged', p: '+0 ~2 -0' });
    await from.exec('DELETE FROM p WHERE id = 3');
    expect(await failureOf(run())).toMatchObject({ kind: 'constraint', tables: ['theirs'] });
    expect(await to.query('SELECT (SELECT count(*) FROM theirs), count(*) FROM p')).toEqual(['1|3']);
  });

  test("asks before it changes someone else's rows, or empties the copy", async () => {
    const { from, to, run, sync } = await ends(FAMILY);
    await from.exec('CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 1), (2, 2)');
    await to.exec('CREATE TABLE t (id int PRIMARY KEY, v bigint, mine int); INSERT INTO t VALUES (1, 0, 7), (3, 3, 3)');
    expect(await failureOf(run())).toMatchObject({ kind: 'not-owner', tables: ['t'] });
    expect(await sync({ replaceExisting: true })).toMatchObject({ t: '+1 ~1 -1' });
    expect(await to.query('SELECT * FROM t ORDER BY id')).toEqual(['1|1|7', '2|2|NULL']);
    await from.exec('DELETE FROM c; DELETE FROM p; DELETE FROM t');
    expect((await failureOf(run())).remedies).toMatchObject([{ option: 'allowEmpty' }]);
    expect(await sync({ allowEmpty: true })).toEqual({ c: '+0 ~0 -2', p: '+0 ~0 -3', t: '+0 ~0 -2' });
  });

  test('keeps translated views, checks and formulas, whichever way the rows come', async () => {
    const { from, to, sync } =
      await ends(`CREATE TABLE t (id int PRIMARY KEY, v int CHECK (v >= 0), twice int GENERATED ALWAYS AS (v * 2) STORED);
      INSERT INTO t (id, v) SELECT n, 0 FROM ${numbers(source, 11_000)}; ANALYZE ${source === 'mysql' ? 'TABLE ' : ''}t;
      CREATE VIEW large AS SELECT id, twice FROM t WHERE v > 5`);
    await from.exec('UPDATE t SET v = 7 WHERE id = 1');
    expect(await sync()).toEqual({ t: '+0 ~1 -0' });
    await from.exec('UPDATE t SET v = v + 1');
    expect(await sync()).toEqual({ t: 'whole' });
    expect(await sync()).toEqual({ t: 'unchanged' });
    expect(await to.query('SELECT id, twice FROM large')).toEqual(['1|16']);
    await expect(to.exec('UPDATE t SET v = -1 WHERE id = 1')).rejects.toThrow();
  });

  test("moves counters to where the source's stand", async () => {
    const id = {
      mysql: 'int PRIMARY KEY AUTO_INCREMENT',
      sqlite: 'integer PRIMARY KEY AUTOINCREMENT',
      postgres: 'serial PRIMARY KEY',
    };
    const { from, to, sync } = await ends(`CREATE TABLE t (id ${id[source]}, v int); INSERT INTO t (v) VALUES (1)`);
    await from.exec('INSERT INTO t (v) VALUES (2), (3); DELETE FROM t WHERE v > 1');
    expect(await sync()).toEqual({ t: '+0 ~0 -0' });
    expect(await sync()).toEqual({ t: 'unchanged' });
    for (const end of [from, to]) await end.exec('INSERT INTO t (v) VALUES (4)');
    expect(await to.query('SELECT id FROM t WHERE v = 4')).toEqual(await from.query('SELECT id FROM t WHERE v = 4'));
  });

  test('checks the key of a table that is copied whole against the rows that its parent gets', async () => {
    const { from, run } = await ends(`${FAMILY}; CREATE TABLE bag (p int, FOREIGN KEY (p) REFERENCES p (id))`);
    await from.exec("INSERT INTO p VALUES (4, 'd'); INSERT INTO bag VALUES (4)");
    expect((await run()).notes.filter(({ kind }) => kind === 'unvalidated')).toEqual([]);
  });

  test.skipIf(source === 'postgres')('takes a row whose parent the source lacks too, as a snapshot does', async () => {
    const { from, sync } = await ends(FAMILY);
    await from.exec(
      `${source === 'mysql' ? 'SET foreign_key_checks = 0;' : ''} INSERT INTO c VALUES (3, 99); INSERT INTO p VALUES (4, 'd')`,
    );
    expect(await sync()).toEqual({ c: 'whole', p: destination === 'mysql' ? 'whole' : '+1 ~0 -0' });
    await from.exec('UPDATE c SET p = 4 WHERE id = 1');
    expect(await sync()).toEqual({ c: '+0 ~1 -0', p: 'unchanged' });
    await from.exec(`${source === 'mysql' ? 'SET foreign_key_checks = 0;' : ''} DELETE FROM p WHERE id = 2`);
    expect(await sync()).toMatchObject({ c: 'whole' });
  });

  test.skipIf(destination === 'sqlite')('repairs an edit that is made behind the comparison', async () => {
    const { from, to, transfer } = await ends(
      'CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 1)',
    );
    let reads = 0;
    const editing = createEngine({
      ...connections,
      async openDestination(...args) {
        const opened = await connections.openDestination(...args);
        const readRows = opened.readRows.bind(opened);
        opened.readRows = async function* (...request) {
          yield* readRows(...request);
          if (reads++ === 0) await to.exec('UPDATE t SET v = 9');
        };
        return opened;
      },
    });
    expect(await editing.transfer(transferOf(from, to, transfer))).toMatchObject({ updated: 1 });
    expect(await to.query('SELECT v FROM t')).toEqual(['1']);
  });

  test('upsert lets rows trade unique values, and keeps the rows that the source has lost', async () => {
    const { from, to, run } = await ends(FAMILY, { load: { mode: 'upsert' } });
    await from.exec(`${TRADE}; DELETE FROM c WHERE id = 1; DELETE FROM p WHERE id = 1`);
    expect(await run()).toMatchObject({ rows: 3, inserted: 0, updated: 2, deleted: 0 });
    expect(await to.query('SELECT p.id, email, c.id FROM p LEFT JOIN c ON c.p = p.id ORDER BY 1')).toEqual([
      '1|a|1',
      '2|c|2',
      '3|b|NULL',
    ]);
    await from.exec("INSERT INTO p VALUES (4, 'a')");
    expect(await failureOf(run())).toMatchObject({ kind: 'constraint', remedies: [{ option: 'mode', value: 'sync' }] });
    expect(await run({ load: { mode: 'sync' } })).toMatchObject({ inserted: 1, deleted: 2 });
  });
});

test.skipIf(missing('sqlite')).each(['sync', 'incremental'] as const)(
  '%s keeps text that is not UTF-8',
  async (mode) => {
    const text = (hex: string) => `CAST(x'${hex}' AS text)`;
    const from = await databaseWith(
      'sqlite',
      `CREATE TABLE t (n int, v text${mode === 'sync' ? ' PRIMARY KEY' : ''}); INSERT INTO t VALUES (1, ${text('ff')}), (1, ${text('fe')})`,
    );
    const to = absentDatabase('sqlite');
    const run = () => copy(from, to, { load: { mode, cursor: mode === 'sync' ? undefined : 'n' } });
    await run();
    await from.exec(`INSERT INTO t VALUES (1, ${text('fd')}), (2, ${text('61e9')}); DELETE FROM t WHERE hex(v) = 'FE'`);
    expect(await run()).toMatchObject({ inserted: 2, updated: 0, deleted: mode === 'sync' ? 1 : 0 });
    expect(await to.query('SELECT hex(v) FROM t ORDER BY 1')).toEqual([
      '61E9',
      'FD',
      ...(mode === 'sync' ? [] : ['FE']),
      'FF',
    ]);
  },
);

describe.skipIf(missing('postgres'))('sync within PostgreSQL', () => {
  const SYNC = { load: { mode: 'sync' as const } };

  test('needs only SELECT at the source, and leaves foreign keys and unchanged rows untouched', async () => {
    const [from, to] = [await databaseWith('postgres', FAMILY), await databaseWith('postgres', FAMILY)];
    const name = `syncer_${to.name}`;
    await from.exec(`CREATE ROLE ${name} LOGIN PASSWORD 'secret'; GRANT SELECT ON p, c TO ${name}`);
    await to.exec(`GRANT SELECT, INSERT, UPDATE, DELETE ON p, c TO ${name}; GRANT CREATE ON SCHEMA public TO ${name}`);
    const as = ({ url }: { url: string }) => ({
      url: Object.assign(new URL(url), { username: name, password: 'secret' }).href,
    });
    const versions = () =>
      to.query("SELECT xmin FROM c WHERE id = 2 UNION ALL SELECT xmin FROM pg_constraint WHERE contype = 'f'");
    const before = await versions();
    await from.exec(`DELETE FROM p WHERE id = 1; INSERT INTO p VALUES (4, 'a'); ${TRADE}`);
    expect(await copy(as(from), as(to), { ...SYNC, replaceExisting: true })).toMatchObject({
      inserted: 1,
      updated: 2,
      deleted: 2,
    });
    expect(await versions()).toEqual(before);
  });

  test('checks a key anew rather than have a child without an index scanned for each of many deleted parents', async () => {
    const from = await databaseWith(
      'postgres',
      `CREATE TABLE p (id int PRIMARY KEY); CREATE TABLE c (id int PRIMARY KEY, p int REFERENCES p ON DELETE CASCADE);
      INSERT INTO p SELECT generate_series(1, 3000); INSERT INTO c SELECT n, 1 FROM generate_series(1, 5000) n`,
    );
    const to = absentDatabase('postgres');
    const key = async () => (await to.query("SELECT oid FROM pg_constraint WHERE contype = 'f' AND convalidated"))[0];
    await copy(from, to, SYNC);
    const first = await key();
    await from.exec('DELETE FROM p WHERE id = 2');
    await copy(from, to, SYNC);
    expect(await key()).toBe(first);
    await from.exec('ALTER TABLE p DISABLE TRIGGER ALL; DELETE FROM p WHERE id > 1; ALTER TABLE p ENABLE TRIGGER ALL');
    expect(await copy(from, to, SYNC)).toMatchObject({ inserted: 0, deleted: 2998 });
    expect([first, undefined]).not.toContain(await key());
  });

  test('carries what only the spelling shows, past domains, identities, formulas, partitions and cycles', async () => {
    const from = await databaseWith(
      'postgres',
      `CREATE DOMAIN required AS int NOT NULL;
      CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, n numeric, j json, r required, twice int GENERATED ALWAYS AS (r * 2) STORED,
        up int REFERENCES t ON DELETE SET NULL, place int NOT NULL UNIQUE CHECK (place > 0));
      CREATE TABLE parts (id int PRIMARY KEY, t int REFERENCES t) PARTITION BY RANGE (id); CREATE TABLE part PARTITION OF parts DEFAULT;
      INSERT INTO t (n, j, r, up, place) VALUES (1.5, '[1]', 1, 2, 1), (2, '[2]', 2, 1, 2), (3, '[3]', 3, NULL, 3); INSERT INTO parts VALUES (1, 3)`,
    );
    const to = absentDatabase('postgres');
    await copy(from, to, SYNC);
    await from.exec(`UPDATE t SET n = 1.50, place = 9 WHERE id = 1; UPDATE t SET j = '[ 2 ]', r = 7, place = 1 WHERE id = 2;
      UPDATE t SET place = 2 WHERE id = 1; UPDATE parts SET t = 1; DELETE FROM t WHERE id = 3`);
    expect(await copy(from, to, SYNC)).toMatchObject({ inserted: 0, updated: 3, deleted: 1 });
    const rows = 'SELECT t::text FROM t UNION ALL SELECT parts::text FROM parts ORDER BY 1';
    expect(await to.query(rows)).toEqual(await from.query(rows));
  });
});

const AUDITING = {
  postgres: `CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN INSERT INTO audit VALUES (NEW.id); RETURN NEW; END$$;
    CREATE TRIGGER audited AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION audit()`,
  mysql: 'CREATE TRIGGER audited AFTER INSERT ON t FOR EACH ROW INSERT INTO audit VALUES (NEW.id)',
  sqlite: 'CREATE TRIGGER audited AFTER INSERT ON t BEGIN INSERT INTO audit VALUES (NEW.id); END',
};

test.skipIf(missing(...vendors)).each(vendors)(
  "within %s, the source's triggers and views outlast a sync, and none fires",
  async (vendor) => {
    const from = await databaseWith(
      vendor,
      `CREATE TABLE t (id int PRIMARY KEY, v int); CREATE TABLE audit (id int);
    INSERT INTO t SELECT n, 0 FROM ${numbers(vendor, 11_000)}; ANALYZE ${vendor === 'mysql' ? 'TABLE ' : ''}t;
    CREATE VIEW latest AS SELECT max(id) AS id FROM t; ${AUDITING[vendor]}`,
    );
    const to = absentDatabase(vendor);
    const state = 'SELECT id, (SELECT count(*) FROM audit), (SELECT sum(v) FROM t) FROM latest';
    for (const change of ['SELECT 1', 'INSERT INTO t VALUES (20000, 0)', 'UPDATE t SET v = 1', 'SELECT 1']) {
      await from.exec(change);
      await copy(from, to, { load: { mode: 'sync' } });
      expect(await to.query(state)).toEqual(await from.query(state));
    }
    await to.exec('INSERT INTO t VALUES (30000, 0)');
    expect(await to.query('SELECT id FROM audit ORDER BY id')).toEqual(['20000', '30000']);
  },
);

test.skipIf(missing('mysql'))('a copy in an engine without transactions is copied whole', async () => {
  const from = await databaseWith('mysql', 'CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)');
  const to = absentDatabase('mysql');
  await copy(from, to, { load: { mode: 'sync' } });
  await to.exec('ALTER TABLE t ENGINE = MyISAM');
  await from.exec('INSERT INTO t VALUES (2)');
  expect(await copy(from, to, { load: { mode: 'sync' } })).toMatchObject({ inserted: 2, deleted: 1 });
});
