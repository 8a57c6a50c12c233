import { existsSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { absentDatabase, missing } from '../../test-support/index.ts';
import {
  copy,
  databaseWith,
  engine,
  failureOf,
  tablesOf,
  transferOf,
  type TransferOptions,
  vendors,
} from '../../test-support/transfers.ts';

const orders = `CREATE TABLE orders (id int PRIMARY KEY, who varchar(40), total decimal(9,2), day date);
  INSERT INTO orders VALUES (1, 'ann', 1.50, '2023-12-31'), (2, 'o''neil', 20, '2024-01-01'), (3, ':Who; --', 300, '2024-06-01');
  CREATE TABLE order_lines (id int); CREATE TABLE other (id int); CREATE VIEW large AS SELECT id FROM orders WHERE total > 10`;

describe.skipIf(missing(...vendors)).each(vendors)('shaping a %s source', (vendor) => {
  async function ids(options: TransferOptions, values?: Record<string, string>) {
    const to = absentDatabase('sqlite');
    const { tables } = await copy(await databaseWith(vendor, orders), to, options, { values });
    return (await to.query(`SELECT id FROM "${tables[0]?.destination}" ORDER BY id`)).join();
  }

  test('chooses tables by name and wildcard, and views by name only', async () => {
    const [from, to] = [await databaseWith(vendor, orders), absentDatabase('sqlite')];
    await copy(from, to, { tables: ['ORDER*', 'large'] });
    expect(await tablesOf(to)).toEqual(['_dataportal', 'large', 'order_lines', 'orders']);
    expect(await to.query('SELECT id FROM large ORDER BY id')).toEqual(['2', '3']);
    expect((await failureOf(copy(from, to, { tables: ['odrers'] }))).message).toContain('no table "odrers"');
    expect(
      (await failureOf(copy(from, to, { shapes: { odrers: { columns: { who: { ignore: true } } } } }))).message,
    ).toContain('"odrers"');
  });

  test('filters rows, with parameters', async () => {
    const shapes = { orders: { filter: 'total >= :Least OR who = :Who -- a remark' } };
    const parameters: TransferOptions['parameters'] = [
      { name: 'Least', type: 'number' },
      { name: 'Who', type: 'text' },
    ];
    expect(await ids({ tables: ['orders'], shapes, parameters }, { least: '20.5', who: 'ann' })).toBe('1,3');
  });

  test.each([
    ["SELECT id FROM orders WHERE who = ':Who; --'; ", {}, '3'],
    ['SELECT id FROM orders WHERE who = :Who', { Who: "o'neil" }, '2'],
    ['SELECT id FROM orders WHERE who = :Who', { Who: "' OR 1=1 -- \\" }, ''],
    ["SELECT id FROM orders WHERE who = 'Instance(Who)' OR id = :n", { Who: 'ann', N: '3' }, '1,3'],
    ['SELECT id FROM orders WHERE :Who IS NULL OR day >= :Since', { Who: 'x', Since: '2024-01-01' }, '2,3'],
    ["SELECT id FROM orders WHERE day >= COALESCE(NULLIF('Instance(Since)',''),'1970-01-01')", { Since: '' }, '1,2,3'],
    [
      "SELECT id FROM orders WHERE day >= coalesce( nullif('Instance(Since)', ''), '1970-01-01')",
      { Since: '2024-01-02' },
      '3',
    ],
    [
      '/* first */ WITH big AS (SELECT id FROM orders WHERE total > 100) SELECT id FROM big ORDER BY id LIMIT 1',
      {},
      '3',
    ],
  ])('runs %s with %j', async (query, values, expected) => {
    expect(await ids({ query }, values)).toBe(expected);
  });

  test('binds an optional date that is empty as NULL, and names the table after a parameter', async () => {
    const parameters: TransferOptions['parameters'] = [
      { name: 'Since', type: 'date', default: '' },
      { name: 'Year', type: 'text' },
    ];
    const [from, to] = [await databaseWith(vendor, orders), absentDatabase('postgres')];
    const options = {
      parameters,
      query: 'SELECT id, total, day FROM orders WHERE :Since IS NULL OR day >= :Since',
      shapes: { query: { as: 'orders_:Year' } },
    };
    await copy(from, to, options, { values: { Since: '', Year: 'all"; --' } });
    await copy(from, to, options, { values: { Since: '2024-06-01', Year: '2024' } });
    expect(await to.query('SELECT count(*) FROM "orders_all""; --"')).toEqual(['3']);
    expect(await to.query('SELECT id, total, day + 1 FROM orders_2024')).toEqual(['3|300.00|2024-06-02']);
  });

  test('changes nothing in the source, whatever the SQL', async () => {
    const [from, to] = [await databaseWith(vendor, orders), absentDatabase('sqlite')];
    const file = join(tmpdir(), `${from.name}.out`);
    if (vendor === 'postgres')
      await from.exec("CREATE FUNCTION wipe() RETURNS int AS 'DELETE FROM orders; SELECT 1' LANGUAGE sql");
    if (vendor === 'mysql')
      await from.exec(
        'DELIMITER //\nCREATE FUNCTION wipe() RETURNS int DETERMINISTIC BEGIN DELETE FROM other; DELETE FROM orders; RETURN 1; END //',
      );
    for (const query of [
      'COMMIT; DELETE FROM orders',
      'SELECT 1; COMMIT; DELETE FROM orders',
      'SELECT 1) q; DELETE FROM orders; SELECT * FROM (SELECT 1',
      `COPY orders TO PROGRAM 'touch ${file}'`,
      `SELECT 1) TO PROGRAM 'touch ${file}' --`,
      'DROP TABLE orders',
      `SELECT * FROM orders INTO OUTFILE '${file}'`,
      `SELECT * INTO OUTFILE '${file}' FROM orders`,
      'DELETE FROM orders RETURNING id',
      'WITH gone AS (DELETE FROM orders RETURNING id) SELECT * FROM gone',
      'WITH one AS (SELECT 1) DELETE FROM orders RETURNING id',
      'SELECT wipe() AS n',
      "SELECT 'never closed",
    ]) {
      await failureOf(copy(from, to, { query }));
    }
    await failureOf(
      copy(from, to, { tables: ['orders'], shapes: { orders: { filter: `1 = 1) INTO OUTFILE '${file}' -- ` } } }),
    );
    await copy(from, to, { query: `SELECT 1 AS n /*! ) q INTO OUTFILE '${file}' -- */` });
    expect([await from.query('SELECT count(*) FROM orders'), existsSync(file)]).toEqual([['3'], false]);
  });

  test('explains a wrong query', async () => {
    const [from, to] = [await databaseWith(vendor, orders), absentDatabase('sqlite')];
    const said = async (query: string) => (await failureOf(copy(from, to, { query }))).message;
    expect(await said('SELECT nothing_here FROM orders')).toContain('nothing_here');
    expect(await said('SELECT id FROM orders WHERE day > :Since')).toContain('"Since" has no value');
    expect(await said('SELECT id, id FROM orders')).toMatch(/two columns named "id"|Duplicate column name 'id'/);
  });

  test('renames, retypes, defaults and ignores columns', async () => {
    const [from, to] = [
      await databaseWith(vendor, `${orders}; CREATE INDEX by_who ON orders (who)`),
      absentDatabase(vendor),
    ];
    const columns = {
      id: { as: 'number' },
      who: { ignore: true },
      total: { type: 'varchar(12)', nullable: false, default: "it's 0" },
    };
    const options = { tables: ['orders'], shapes: { orders: { as: 'sales', columns } } };
    const { notes } = await copy(from, to, options);
    expect(notes.map(({ message }) => message)).toEqual([
      'Indexes that use an ignored or renamed column are not carried: "orders.by_who".',
    ]);
    expect((await engine.verify(transferOf(from, to, options))).same).toBe(true);
    await to.exec('INSERT INTO sales (number) VALUES (4)');
    expect(await to.query('SELECT * FROM sales WHERE number IN (1, 4) ORDER BY number')).toEqual([
      '1|1.50|2023-12-31',
      "4|it's 0|NULL",
    ]);
    await expect(to.exec('INSERT INTO sales (number) VALUES (4)')).rejects.toThrow(/unique|duplicate/i);
    await expect(to.exec('UPDATE sales SET total = NULL')).rejects.toThrow(/null/i);
    const hostile = { orders: { columns: { who: { type: 'text); DROP TABLE sales; --' } } } };
    expect((await failureOf(copy(from, to, { tables: ['orders'], shapes: hostile }))).kind).toBe('usage');
  });

  test('previews a table and a query', async () => {
    const { from } = transferOf(await databaseWith(vendor, orders), absentDatabase('sqlite'));
    const table = await engine.preview({ from, shapes: { orders: { filter: 'id = 1' } } }, 'orders');
    expect([table.columns.map(({ name }) => name), table.rows]).toEqual([
      ['id', 'who', 'total', 'day'],
      [['1', 'ann', '1.50', '2023-12-31']],
    ]);
    expect(
      (await engine.preview({ from, query: 'SELECT max(id) AS most, NULL AS nil FROM orders' }, 'query')).rows,
    ).toEqual([['3', null]]);
  });
});
