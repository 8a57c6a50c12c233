import { describe, expect, test } from 'vitest';
import type { Vendor } from '../../../test-support/clients.ts';
import { absentDatabase, missing, type TestDatabase } from '../../../test-support/index.ts';
import { copy, databaseWith, engine, routes, transferOf } from '../../../test-support/transfers.ts';

const takes = (database: TestDatabase, sql: string) =>
  database.exec(sql).then(
    () => true,
    () => false,
  );

const ORDERS: Record<Vendor, string> = {
  postgres: `
    CREATE TABLE orders (id int PRIMARY KEY, email varchar(50), qty int CHECK (qty > 0), price int, closed date,
      state varchar(9) CONSTRAINT known_state CHECK (state IN ('new', 'paid')),
      total int GENERATED ALWAYS AS (qty * price) STORED NOT NULL,
      token uuid DEFAULT gen_random_uuid(), due date DEFAULT current_date + 30);
    CREATE UNIQUE INDEX one_open ON orders (lower(email)) WHERE closed IS NULL;
    CREATE INDEX by_sum ON orders ((qty + price) DESC) WHERE qty > 1`,
  mysql: `
    CREATE TABLE orders (id int PRIMARY KEY, email varchar(50), qty int CHECK (qty > 0), price int, closed date,
      state varchar(9) COLLATE utf8mb4_general_ci, CONSTRAINT known_state CHECK (state IN ('new', 'paid')),
      total int AS (qty * price) STORED, token char(36) DEFAULT (uuid()), due date DEFAULT (curdate() + INTERVAL 30 DAY),
      open_email varchar(50) AS (if(closed IS NULL, lower(email), NULL)) VIRTUAL, UNIQUE KEY one_open (open_email))`,
  sqlite: `
    CREATE TABLE orders (id int PRIMARY KEY, email varchar(50), qty int CHECK (qty > 0), price int, closed date,
      state varchar(9) CONSTRAINT known_state CHECK (state IN ('new', 'paid')), total int AS (qty * price) STORED NOT NULL,
      token text DEFAULT (lower(hex(randomblob(4)) || '-' || hex(randomblob(2)) || '-4' || substr(hex(randomblob(2)), 2) || '-' ||
        substr('89ab', abs(random()) % 4 + 1, 1) || substr(hex(randomblob(2)), 2) || '-' || hex(randomblob(6)))),
      due date DEFAULT (date('now', '+30 days')));
    CREATE UNIQUE INDEX one_open ON orders (lower(email)) WHERE closed IS NULL;
    CREATE INDEX by_sum ON orders (qty + price DESC) WHERE qty > 1`,
};
const order = (values: string) => `INSERT INTO orders (id, email, qty, price, closed, state) VALUES ${values}`;

describe.skipIf(missing('postgres', 'mysql'))("a table's own SQL in another vendor", () => {
  test.each(routes)('binds new rows as the source would, also after a refresh: $from to $to', async (route) => {
    const from = await databaseWith(
      route.from,
      `${ORDERS[route.from]}; ${order("(1, 'Ann@x.org', 2, 5, NULL, 'new'), (2, 'ann@x.org', 1, 7, '2024-01-02', 'paid')")}`,
    );
    const to = absentDatabase(route.to);
    await copy(from, to);
    const result = await copy(from, to, { verify: true });
    expect(result.leftOut).toBeUndefined();
    expect(result.translated).toEqual(
      expect.arrayContaining([
        'check "known_state" of "orders"',
        'formula of "orders.total"',
        'default of "orders.due"',
      ]),
    );
    expect(result.notes.filter(({ message }) => /keeps what|orders\.(total|due)/.test(message))).toEqual([]);
    expect((await engine.verify(transferOf(from, to))).same).toBe(true);

    const rows = [
      "(3, 'bo@x.org', 0, 1, NULL, 'new')",
      "(4, 'bo@x.org', 1, 1, NULL, 'lost')",
      "(5, 'ANN@x.org', 1, 1, NULL, 'new')",
      "(6, 'ANN@x.org', 3, 4, '2024-05-06', 'new')",
      "(7, 'cy@x.org', 1, 1, NULL, 'PAID ')",
    ];
    const taken = async (database: TestDatabase) => Promise.all(rows.map((row) => takes(database, order(row))));
    if (route.to === 'sqlite')
      for (const row of rows) expect(await takes(to, order(row)), row).toBe(await takes(from, order(row)));
    else expect(await taken(to)).toEqual([false, false, false, true, route.from === 'mysql']);
    const [total, token, due] = (await to.query('SELECT total, token, due FROM orders WHERE id = 6')).join().split('|');
    expect(total).toBe('12');
    expect(token).toMatch(/^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/);
    expect(Math.abs((Date.parse(due ?? '') - Date.now()) / 86_400_000 - 29.5)).toBeLessThan(1.5);
  });

  test("follows the plan's names and casts, and says what an ignored column costs", async () => {
    const from = await databaseWith(
      'mysql',
      `CREATE TABLE OrderLines (LineId int PRIMARY KEY, IsGift tinyint(1), \`Unit "Price"\` decimal(8,2), Secret int,
         Charged decimal(8,2) AS (if(IsGift, 0, \`Unit "Price"\` / 3)) STORED, Note varchar(40),
         CONSTRAINT GiftsAreCheap CHECK (IsGift = 0 OR \`Unit "Price"\` < 10), CONSTRAINT Hidden CHECK (Secret > 0),
         CONSTRAINT Quoted CHECK (Note <> '''); DROP TABLE x; -- \\\\ $1'));
       INSERT INTO OrderLines (LineId, IsGift, \`Unit "Price"\`, Secret) VALUES (1, 1, 5, 1), (2, 0, 20, 1)`,
    );
    const to = absentDatabase('postgres');
    const result = await copy(from, to, {
      names: 'snake',
      toSchema: 'shop',
      casts: { 'tinyint(1)': 'boolean' },
      shapes: { OrderLines: { columns: { Secret: { ignore: true }, Charged: { as: 'paid' } } } },
    });
    expect(result.leftOut).toEqual([
      {
        label: 'check "Hidden" of "OrderLines"',
        reason: 'it uses "OrderLines.Secret", which is not copied',
        sql: expect.stringContaining('`Secret` > 0') as string,
      },
    ]);
    await to.exec('INSERT INTO shop.order_lines (line_id, is_gift, unit_price) VALUES (3, false, 50)');
    expect(await to.query('SELECT paid FROM shop.order_lines ORDER BY line_id')).toEqual(['0.00', '6.67', '16.67']);
    await expect(to.exec('INSERT INTO shop.order_lines VALUES (4, true, 50)')).rejects.toThrow('gifts_are_cheap');
    await expect(
      to.exec(`INSERT INTO shop.order_lines (line_id, note) VALUES (4, '''); DROP TABLE x; -- \\ $1')`),
    ).rejects.toThrow('quoted');
  });

  test('is left out where the copied rows disprove it, and a generated column keeps its values', async () => {
    const from = await databaseWith(
      'mysql',
      `CREATE TABLE t (id int PRIMARY KEY, name varchar(9), loud varchar(9) AS (upper(name)) STORED, twice int AS (id * 2) STORED,
         sound varchar(9) AS (soundex(name)) VIRTUAL, CONSTRAINT folded CHECK (name = 'EMILE'));
       INSERT INTO t (id, name) VALUES (1, 'émile')`,
    );
    const to = absentDatabase('sqlite');
    for (const mode of ['snapshot', 'sync'] as const) {
      const result = await copy(from, to, { load: { mode } });
      expect(result.translated).toEqual(['formula of "t.twice"']);
      expect(result.leftOut?.map(({ label, reason }) => `${label}: ${reason}`)).toEqual([
        'formula of "t.sound": soundex() has no translation',
        `formula of "t.loud": its translation does not give the source's results`,
        `check "folded" of "t": its translation does not give the source's results`,
      ]);
      expect(await to.query('SELECT loud, twice FROM t')).toEqual([mode === 'sync' ? 'ÉMILÉ|2' : 'ÉMILE|2']);
      await from.exec("UPDATE t SET name = 'émilé'");
    }
    await to.exec("INSERT INTO t (id, name) VALUES (4, 'other')");
    expect(await to.query('SELECT loud, twice FROM t WHERE id = 4')).toEqual(['NULL|8']);
  });

  test("reads PostgreSQL's domains, enums, JSON and regular expressions", async () => {
    const from = await databaseWith(
      'postgres',
      `CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE DOMAIN amount AS int; CREATE DOMAIN address AS text;
       CREATE TABLE t (n amount CHECK (n < 100), m mood CHECK (m <> 'sad'), email address CHECK (email ~* '^[a-z.]+@[a-z]+$'),
         doc jsonb, name text GENERATED ALWAYS AS (doc -> 'who' ->> 'name') STORED);
       INSERT INTO t VALUES (1, 'glad', 'Ann@x', '{"who": {"name": null}}')`,
    );
    const to = absentDatabase('mysql');
    expect((await copy(from, to)).translated).toHaveLength(4);
    for (const row of ['(n) VALUES (100)', "(m) VALUES ('sad')", "(email) VALUES ('ann@x\\n')"])
      expect(await takes(to, `INSERT INTO t ${row}`), row).toBe(false);
    await to.exec(`INSERT INTO t (n, email, doc) VALUES (2, 'BO@X', '{"who": {"name": "Bo"}}')`);
    expect(await to.query('SELECT name FROM t ORDER BY n')).toEqual(['NULL', 'Bo']);
  });

  test('is left out alone where the destination refuses it', async () => {
    const from = await databaseWith(
      'mysql',
      `CREATE TABLE t (id int PRIMARY KEY, at timestamp NULL, y int AS (year(at)) VIRTUAL, twice int AS (id * 2) STORED);
       INSERT INTO t (id, at) VALUES (1, '2024-06-01')`,
    );
    const to = absentDatabase('postgres');
    const result = await copy(from, to);
    expect(result.translated).toEqual(['formula of "t.twice"']);
    expect(result.leftOut).toMatchObject([
      { label: 'formula of "t.y"', reason: expect.stringContaining('not immutable') as string },
    ]);
    expect(await to.query('SELECT y, twice FROM t')).toEqual(['2024|2']);
  });

  test('is proved on the rows that a filter lets through, and stays behind with only tables', async () => {
    const from = await databaseWith(
      'mysql',
      'CREATE TABLE t (id int PRIMARY KEY, twice int AS (id * 2) STORED); INSERT INTO t (id) VALUES (1), (2)',
    );
    const options = {
      shapes: { t: { filter: 'id > :Least' } },
      parameters: [{ name: 'Least', type: 'number' as const, default: '1' }],
    };
    expect((await copy(from, absentDatabase('sqlite'), options)).translated).toEqual(['formula of "t.twice"']);
    expect((await copy(from, absentDatabase('sqlite'), { tablesOnly: true })).translated).toBeUndefined();
  });
});
