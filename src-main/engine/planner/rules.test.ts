import { describe, expect, test } from 'vitest';
import { absentDatabase, missing } from '../../../test-support/index.ts';
import { withLogin } from '../../../test-support/logins.ts';
import {
  copy,
  databaseWith,
  engine,
  failureOf,
  tablesOf,
  transferOf,
  vendors,
} from '../../../test-support/transfers.ts';

const TABLES = `SELECT schemaname || '.' || tablename FROM pg_tables
  WHERE schemaname NOT IN ('pg_catalog', 'information_schema') AND tablename <> '_dataportal' ORDER BY 1`;

describe.skipIf(missing('postgres', 'sqlite'))('rules for a whole database', () => {
  test('sources share a warehouse, and one source may have a copy in two schemas', async () => {
    const crm = await databaseWith(
      'sqlite',
      'CREATE TABLE t (id int); CREATE TABLE u (id int); INSERT INTO t VALUES (1)',
    );
    const shop = await databaseWith('sqlite', 'CREATE TABLE t (id int); INSERT INTO t VALUES (2)');
    const to = absentDatabase('postgres');
    await copy(crm, to, { toSchema: 'crm' });
    await copy(shop, to, { toSchema: 'shop', removeOthers: true });
    await copy(crm, to, { toSchema: 'crm_before' });
    await crm.exec('DROP TABLE u');
    expect((await copy(crm, to, { toSchema: 'crm' })).dropped).toEqual(['crm.u']);
    expect(await to.query(TABLES)).toEqual(['crm.t', 'crm_before.t', 'crm_before.u', 'shop.t']);
    expect((await failureOf(copy(shop, to, { toSchema: 'crm' }))).kind).toBe('not-owner');
    expect(await to.query('SELECT * FROM crm.t, shop.t')).toEqual(['1|2']);
    expect((await engine.verify(transferOf(shop, to, { toSchema: 'shop' }))).same).toBe(true);
    expect((await failureOf(copy(shop, absentDatabase('sqlite'), { toSchema: 'shop' }))).message).toMatch(/no schemas/);
  });

  test('a login needs rights only in its own schema', async () => {
    const from = await databaseWith('sqlite', 'CREATE TABLE t (id int); INSERT INTO t VALUES (1)');
    const admin = await databaseWith('postgres', 'REVOKE CREATE ON SCHEMA public FROM PUBLIC');
    await copy(from, admin);
    const to = await withLogin(admin, 'CREATE SCHEMA a AUTHORIZATION {login}; CREATE SCHEMA b AUTHORIZATION {login}');
    for (const toSchema of ['a', 'b']) {
      for (const mode of ['snapshot', 'snapshot', 'append'] as const)
        await copy(from, to, { toSchema, load: { mode } });
    }
    expect(await admin.query('SELECT count(*) FROM public.t, a.t a, b.t b')).toEqual(['4']);
  });

  test('a new copy follows the search path, and one that is in public stays there', async () => {
    const old = await databaseWith('sqlite', 'CREATE TABLE t (id int); CREATE TABLE gone (id int)');
    const to = await databaseWith('postgres', 'CREATE SCHEMA app');
    await copy(old, to);
    await to.exec(`ALTER DATABASE ${to.name} SET search_path = app, public`);
    const other = await databaseWith('sqlite', 'CREATE TABLE u (id int)');
    await copy(other, to);
    await old.exec('DROP TABLE gone; CREATE TABLE added (id int); INSERT INTO t VALUES (1)');
    for (let run = 0; run < 2; run++)
      expect((await copy(old, to)).notes[0]?.message).toContain('The copy stays in "public"');
    expect(await to.query(TABLES)).toEqual(['app.u', 'public.added', 'public.t']);
    expect((await engine.verify(transferOf(old, to))).same).toBe(true);

    // Each ledger means the same to a login with another default schema.
    await to.exec(`ALTER DATABASE ${to.name} RESET search_path`);
    expect((await copy(old, to)).effects.map(({ needs }) => needs)).toEqual([undefined, undefined]);
    expect((await copy(other, to, { toSchema: 'app' })).effects).toEqual([{ kind: 'overwrite', table: 'app.u' }]);
  });

  test('a table that another source took over in its schema is no longer ours', async () => {
    const [first, second] = [
      await databaseWith('sqlite', 'CREATE TABLE t (id int)'),
      await databaseWith('sqlite', 'CREATE TABLE t (id int)'),
    ];
    const to = absentDatabase('postgres');
    const intoApp = { shapes: { t: { as: 'app.t' } } };
    await copy(first, to, intoApp);
    await copy(second, to, { toSchema: 'app', replaceExisting: true });
    expect((await failureOf(copy(first, to, intoApp))).kind).toBe('not-owner');
  });

  test("all of a source's schemas go into the one that is named", async () => {
    const from = await databaseWith(
      'postgres',
      'CREATE SCHEMA hr; CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE hr.t (id int); CREATE TABLE hr.u (t int REFERENCES t)',
    );
    const to = absentDatabase('postgres');
    await copy(from, to, { toSchema: 'app' });
    expect(await to.query(TABLES)).toEqual(['app.hr_t', 'app.public_t', 'app.u']);
    expect(await to.query("SELECT confrelid::regclass FROM pg_constraint WHERE contype = 'f'")).toEqual([
      'app.public_t',
    ]);
  });

  test('a style respells tables, columns, indexes and keys, without a note for each', async () => {
    const from = await databaseWith(
      'sqlite',
      `CREATE TABLE Customers (CustomerID integer PRIMARY KEY);
       CREATE TABLE "Order Lines" (LineNo int, CustomerID int CONSTRAINT FK_OrderCustomer REFERENCES Customers, KeepMe int);
       CREATE INDEX ByLineNo ON "Order Lines" (LineNo)`,
    );
    const to = absentDatabase('postgres');
    const options = { names: 'snake', shapes: { 'Order Lines': { columns: { KeepMe: { as: 'KeepMe' } } } } } as const;
    expect((await copy(from, to, options)).notes).toEqual([]);
    expect(await to.query('SELECT line_no, customer_id, "KeepMe" FROM order_lines')).toEqual([]);
    const names = await to.query(`SELECT conname FROM pg_constraint WHERE connamespace = 'public'::regnamespace
      UNION SELECT indexname FROM pg_indexes WHERE schemaname = 'public'`);
    expect(names).toEqual(expect.arrayContaining(['by_line_no', 'customers_pkey']));
    expect(names.filter((name) => name !== name.toLowerCase())).toEqual([]);
    expect((await engine.verify(transferOf(from, to, options))).same).toBe(true);
    // The foreign key also finds the parent that only the earlier run copied.
    expect((await copy(from, to, { ...options, tables: ['Order Lines'] })).notes).toEqual([]);
  });

  test.skipIf(missing('mysql')).each(vendors)(
    'within %s, formulas, checks and indexes get the new names too',
    async (vendor) => {
      const quoted = (sql: string) => (vendor === 'mysql' ? sql.replaceAll('"', '`') : sql);
      const partial = vendor === 'mysql' ? '' : 'WHERE "UnitPrice" > 1';
      const from = await databaseWith(
        vendor,
        quoted(`CREATE TABLE "OrderLines" ("UnitPrice" int CHECK ("UnitPrice" > 0), "Note" varchar(20) DEFAULT 'UnitPrice',
          "TwiceAsMuch" int GENERATED ALWAYS AS ("UnitPrice" * 2) STORED);
        CREATE UNIQUE INDEX "OnePrice" ON "OrderLines" ("UnitPrice" DESC) ${partial}; INSERT INTO "OrderLines" ("UnitPrice") VALUES (2)`),
      );
      const to = absentDatabase(vendor);
      for (let run = 0; run < 2; run++) expect((await copy(from, to, { names: 'snake' })).notes).toEqual([]);
      const add = (price: number) => to.exec(`INSERT INTO order_lines (unit_price) VALUES (${price})`);
      for (const price of [0, 2]) await expect(add(price)).rejects.toThrow(/check|constraint|duplicate/i);
      await add(3);
      expect(await to.query('SELECT * FROM order_lines ORDER BY 1')).toEqual(['2|UnitPrice|4', '3|UnitPrice|6']);
    },
  );

  test.each([false, true])(
    "types and sequences go into each source's schema, with tablesOnly %s",
    async (tablesOnly) => {
      const to = absentDatabase('postgres');
      for (const [toSchema, start] of [
        ['a', 10],
        ['b', 20],
      ] as const) {
        const from = await databaseWith(
          'postgres',
          `CREATE EXTENSION citext; CREATE TYPE mood AS ENUM ('${toSchema}'); CREATE DOMAIN moods AS mood[]; CREATE SEQUENCE s START ${start};
         CREATE TABLE t (id int DEFAULT nextval('s'), m mood DEFAULT '${toSchema}', ms moods, c citext); INSERT INTO t DEFAULT VALUES`,
        );
        for (let run = 0; run < 2; run++) await copy(from, to, { toSchema, tablesOnly });
      }
      const insert = (schema: string) =>
        `INSERT INTO ${schema}.t DEFAULT VALUES RETURNING id, enum_range(m), pg_typeof(ms), pg_typeof(c);`;
      expect(await to.query(insert('a') + insert('b'))).toEqual(['11|{a}|a.moods|citext', '21|{b}|b.moods|citext']);
    },
  );

  test('names that a style makes alike are both named', async () => {
    const from = await databaseWith(
      'sqlite',
      'CREATE TABLE UserRoles (a int); CREATE TABLE user_roles (a int); CREATE TABLE t (userId int, user_id int)',
    );
    const to = absentDatabase('postgres');
    expect((await failureOf(copy(from, to, { names: 'snake' }))).message).toContain(
      '"UserRoles" and "user_roles" would both become "user_roles"',
    );
    expect((await failureOf(copy(from, to, { names: 'snake', exclude: ['user_roles'] }))).message).toContain(
      'would both be named "user_id": "userId" and "user_id"',
    );
    expect(await to.exists()).toBe(false);
  });

  test('an excluded table is not read, and its earlier copy stays', async () => {
    const from = await databaseWith(
      'sqlite',
      'CREATE TABLE t (a int); CREATE TABLE log_1 (a int); CREATE TABLE log_2 (a int)',
    );
    const to = absentDatabase('sqlite');
    await copy(from, to, { exclude: ['log_2'] });
    const { tables, notes } = await copy(from, to, { exclude: ['LOG_*', 'tmp*'] });
    expect(tables.map(({ source }) => source)).toEqual(['t']);
    expect(notes.map(({ message }) => message)).toEqual(['No table is excluded by "tmp*".']);
    expect(await tablesOf(to)).toEqual(['_dataportal', 'log_1', 't']);
    expect((await failureOf(copy(from, to, { exclude: ['log_3'] }))).message).toContain('no table "log_3" to exclude');
    expect((await failureOf(copy(from, to, { exclude: ['*'] }))).message).toContain('Every chosen table is excluded');
  });

  test('rules with wildcards apply wherever they fit, and yield to exact ones', async () => {
    const from = await databaseWith(
      'sqlite',
      `CREATE TABLE a (id int, pw_hash text, pw_hint text); CREATE TABLE b (id int, pw_hash text); CREATE TABLE log (id int);
       INSERT INTO a VALUES (1, 'x', 'y'); INSERT INTO log VALUES (1), (2)`,
    );
    const to = absentDatabase('sqlite');
    const shapes = {
      a: { columns: { pw_hint: { ignore: false } } },
      '*': { columns: { 'pw_*': { ignore: true } } },
      'l?g': { filter: 'id > 1' },
      'l*': { filter: 'id = 1' },
    };
    await copy(from, to, { shapes });
    expect(await to.query('SELECT * FROM a, log')).toEqual(['1|y|2']);
    expect(await to.query("SELECT name FROM pragma_table_info('b')")).toEqual(['id']);
    const settings = await engine.settings(transferOf(from, to, { shapes }));
    expect(settings.find(({ source }) => source === 'b')?.columns).toEqual({ pw_hash: { ignore: true } });

    const misspelt = { '*': { columns: { pasword: { ignore: true } } } };
    expect((await failureOf(copy(from, to, { shapes: misspelt }))).message).toContain('has a column "pasword"');
    expect((await failureOf(copy(from, to, { shapes: { 'x*': { filter: '1' } } }))).kind).toBe('not-found');
  });
});
