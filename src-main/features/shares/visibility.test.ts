import { existsSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import type { DefinitionFile } from '../../../src-shared/exchange.ts';
import { editsColumns } from '../../../src-shared/shares.ts';
import type { Transfer } from '../../../src-shared/transfer.ts';
import { clients } from '../../../test-support/clients.ts';
import { freePort, missing } from '../../../test-support/index.ts';
import { createGate, serve } from '../../../test-support/service.ts';
import { owner } from '../../../test-support/shares.ts';
import { testStore } from '../../../test-support/store.ts';
import { databaseWith } from '../../../test-support/transfers.ts';
import { sqliteDriver } from '../../platform/sqlite-driver.ts';

const SHOP = `
  CREATE TABLE customers (id int PRIMARY KEY, name text, email text);
  CREATE TABLE orders (id int PRIMARY KEY, region text);
  CREATE TABLE payroll (salary int);
  INSERT INTO customers VALUES (1, 'Ann', 'ann@private.example');
  INSERT INTO orders VALUES (1, 'EU'), (2, 'US');
  INSERT INTO payroll VALUES (900);`;
const AS_SHARED = { customers: ['1|Ann'], orders: ['1|EU'] };

/** A snapshot share of the customers without their email, and of the orders of one region. It has run once. */
async function sales() {
  const [{ cli, shares, refusal }, source] = [owner(), await databaseWith('sqlite', SHOP)];
  const define = (name: string, ...options: string[]) =>
    cli.run(['definitions', 'add', name, '--from', source.url, '--to', 'other.db', ...options]);
  await define(
    'Start',
    ...[
      '--table',
      'customers',
      '--column',
      'customers.email:ignore',
      '--table',
      'orders',
      '--shape',
      'orders:filter=region = :Region',
      '--param',
      'Region=EU',
    ],
  );
  await shares('create', 'Sales', '--from', source.url);
  await shares('import', 'Sales', 'Start');
  await shares('run', 'Sales');
  const published = join(cli.home, 'shares/share_sales/published.db');
  /** The rows of each table that the reader would download. */
  async function inSight() {
    const tables = existsSync(published)
      ? await clients.sqlite(published, "SELECT name FROM sqlite_master WHERE type = 'table'")
      : [];
    const rows = tables.map(
      async (table) => [table, await clients.sqlite(published, `SELECT * FROM "${table}"`)] as const,
    );
    return Object.fromEntries(await Promise.all(rows));
  }
  const edit = (...options: string[]) => cli.run(['definitions', 'edit', 'Sales', ...options]);
  const workspace = join(cli.home, 'shares/share_sales/share_sales.db');
  return { cli, shares, refusal, source, define, edit, published, workspace, inSight };
}

/** Leaves the share as 0.1.0 stored it: without lists, and with all column rules among a loaded table's settings. */
function withoutLists(home: string, changes: Partial<Transfer> = {}) {
  const db = new (sqliteDriver())(join(home, 'dataportal.db'));
  const stored = (sql: string): unknown => JSON.parse(db.prepare<[], string>(sql).pluck().get() ?? '');
  const transfer = stored("SELECT transfer FROM definitions WHERE name = 'Sales'") as Transfer;
  for (const shape of Object.values(transfer.shapes ?? {})) delete shape.allowedColumns;
  const loaded = (stored('SELECT loaded FROM shares') as [string, string][]).map(([table, settings]) => {
    const shape = transfer.shapes?.[table] ?? {};
    const [from] = JSON.parse(settings) as [string];
    return [table, JSON.stringify([from, shape.as, shape.filter, editsColumns(shape) && shape.columns, {}])];
  });
  db.prepare("UPDATE definitions SET transfer = ? WHERE name = 'Sales'").run(
    JSON.stringify({ ...transfer, ...changes }),
  );
  db.prepare('UPDATE shares SET loaded = ?').run(JSON.stringify(loaded));
  db.close();
}

describe.skipIf(missing('sqlite'))('a share', { timeout: 180_000 }, () => {
  test('leaves out a new or renamed column, and tells its owner until the owner decides', async () => {
    const { cli, shares, source, published, inSight } = await sales();
    await source.exec(`ALTER TABLE customers RENAME email TO mail; ALTER TABLE customers ADD phone text DEFAULT '555'`);
    const told = 'columns of "customers" are not shared: "mail" and "phone"';
    expect((await cli.run(['run', 'Sales'])).stdout).toContain(told);
    expect((await cli.run(['shares'])).stdout).toContain('new columns of "customers": "mail" and "phone"');
    expect(await cli.run(['verify', 'Sales'])).toMatchObject({ status: 0 });
    expect(readFileSync(published).includes('private.example')).toBe(false);

    expect(await shares('add', 'Sales', 'cust*', '--column', 'customers.mail:ignore')).toMatchObject({ dropped: [] });
    await shares('clean', 'Sales');
    await shares('run', 'Sales');
    expect(await inSight()).toEqual(AS_SHARED);

    await shares('add', 'Sales', 'customers', '--allow', 'PHONE');
    expect(JSON.stringify(await shares('show', 'Sales'))).toContain('"newColumns":{}');
    expect((await cli.run(['run', 'Sales'])).stdout).not.toContain('not shared');
    expect(await inSight()).toMatchObject({ customers: ['1|Ann|555'] });

    await source.exec('ALTER TABLE customers RENAME name TO legal_name');
    expect((await cli.run(['run', 'Sales'])).stdout).toContain('no longer at the source: "name"');
    await shares('run', 'Sales');
    expect(readFileSync(published).includes('Ann')).toBe(false);

    await shares('add', 'Sales', 'customers', '--column', 'mail:ignore=false');
    await shares('run', 'Sales');
    expect(await inSight()).toMatchObject({ customers: ['1|ann@private.example|555'] });
  });

  test('stops when a hidden column takes the name of a shared one, but not when it is dropped', async () => {
    const { cli, shares, source, inSight } = await sales();
    const rename = (...pairs: string[]) => pairs.map((pair) => `ALTER TABLE customers RENAME ${pair};`).join(' ');
    const swap = rename('name TO spare', 'email TO name', 'spare TO email');
    for (const change of [swap, 'ALTER TABLE customers DROP email']) {
      await source.exec(change);
      expect((await cli.run(['run', 'Sales'])).stderr).toContain('in the place of the hidden column "email"');
      expect(await inSight()).toEqual(AS_SHARED);
    }
    await source.exec("UPDATE customers SET name = 'Ann'; INSERT INTO customers VALUES (2, 'Bo')");
    await shares('run', 'Sales');
    expect(await inSight()).toMatchObject({ customers: ['1|Ann', '2|Bo'] });
  });

  test('keeps hiding its columns and rows when a definition is imported into it', async () => {
    const { shares, refusal, source, define, inSight } = await sales();
    await source.exec('ALTER TABLE orders ADD margin int DEFAULT 40');
    await define(
      'All',
      '--table',
      'customers',
      '--table',
      'orders',
      '--column',
      'customers.EMAIL:ignore=false',
      '--param',
      'Region=US',
    );
    await shares('import', 'Sales', 'All');
    await define('Other rows', '--table', 'orders', '--filter', 'id > 0');
    expect(await refusal('import', 'Sales', 'Other rows')).toContain('other rows of "orders"');
    await shares('run', 'Sales');
    expect(await inSight()).toEqual(AS_SHARED);
  });

  test('is not widened by editing its definition, storing over it or importing over it', async () => {
    const { cli, shares, source, edit, workspace, inSight } = await sales();
    const exported = (await cli.run(['definitions', 'export', 'Sales'])).stdout;
    const importWith = (change: (transfer: DefinitionFile['definitions'][number]['transfer']) => unknown) => {
      const file = JSON.parse(exported) as DefinitionFile;
      for (const { transfer } of file.definitions) change(transfer);
      return cli.run(['definitions', 'import', '-', '--replace'], { input: JSON.stringify(file) });
    };
    const storeOver = (...options: string[]) =>
      cli.run(['definitions', 'add', 'Sales', '--from', source.url, '--to', workspace, ...options]);
    for (const [attempt, named] of [
      [() => edit('--table', '*'), 'the table "payroll"'],
      [() => edit('--query', 'SELECT * FROM payroll'), 'query'],
      [() => edit('--column', 'customers.email:ignore=false'), '"email" of "customers"'],
      [() => edit('--column', 'customers.nmae:ignore'), 'no column "nmae"'],
      [() => edit('--shape', 'ORDERS:filter=1 = 1'), 'other rows of "orders"'],
      [() => edit('--param', 'Region=US'), 'another "Region"'],
      [() => storeOver('--table', 'customers'), '"Sales"'],
      [() => importWith((transfer) => delete transfer.tables), 'every table'],
      [() => importWith(({ shapes }) => delete shapes?.orders?.allowedColumns), 'any column'],
      [() => importWith(({ shapes }) => shapes?.customers?.allowedColumns?.push('phone')), '"phone" of "customers"'],
      [() => importWith(({ shapes = {} }) => (shapes.ORDERS = { filter: '1 = 1' })), 'settings for "ORDERS"'],
      [() => importWith(({ tables, shapes }) => tables?.pop() && delete shapes?.orders), 'would keep "orders"'],
    ] as const)
      expect((await attempt()).stderr, named).toContain(named);
    expect(await inSight()).toEqual(AS_SHARED);
    await shares('run', 'Sales');
    expect(await inSight()).toEqual(AS_SHARED);
  });

  test('loses at once what an edit of its definition no longer shows, and nothing else', async () => {
    const { shares, edit, inSight } = await sales();
    expect((await edit('--verify')).stdout).toBe('Changed the definition "Sales".\n');
    expect((await edit('--table', 'customers')).stdout).toContain('Removed from the workspace: "orders".');
    expect(await inSight()).toEqual({ customers: ['1|Ann'] });
    await edit('--column', 'name:ignore');
    expect(await inSight()).toEqual({});
    await edit('--from', (await databaseWith('sqlite', SHOP.replace("(1, 'Ann'", "(8, 'Bo'"))).url);
    await shares('run', 'Sales');
    expect(await inSight()).toEqual({ customers: ['8'] });
  });

  test('is not widened by a run with edited fields, another parameter value or a listener URL', async () => {
    const { cli, source, inSight } = await sales();
    const port = await freePort();
    await cli.run(['definitions', 'edit', 'Sales', '--no-password']);
    const { api, ended } = await serve(cli, ['--listen-http', String(port)]);
    const { transfer } = await api.definitions.get.query({ name: 'Sales' });
    await source.exec("ALTER TABLE customers ADD phone text DEFAULT '555'");
    const runWith = async (changes: Partial<Transfer>) => {
      const { id } = await api.transfer.start.mutate({ definition: 'Sales', transfer: { ...transfer, ...changes } });
      return ended(id);
    };
    for (const changes of [
      { tables: undefined },
      { tables: ['payroll'] },
      { shapes: undefined },
      { shapes: { ...transfer.shapes, CUSTOMERS: { allowedColumns: ['id', 'phone'] } } },
      { parameters: [{ name: 'Region', type: 'text' as const, default: 'US' }] },
      { from: { connector: 'sqlite', settings: { path: (await databaseWith('sqlite', SHOP)).url } } },
      { to: { connector: 'sqlite', settings: { path: join(cli.home, 'other.db') } } },
    ])
      expect((await runWith(changes)).failure?.message, JSON.stringify(changes)).toMatch(/share\b/);
    expect((await runWith({ tables: ['orders'] })).result?.notes.at(-1)?.message).toContain(
      'still shared: "customers"',
    );

    expect((await cli.run(['run', 'Sales', '--param', 'region=US'])).stderr).toContain('another "Region"');
    const trigger = async (query: string) =>
      (await fetch(`http://127.0.0.1:${port}/DataPortal/Transfer?TransferDef=Sales${query}`)).ok;
    expect([await trigger(''), await trigger('&Region=EU'), await trigger('&Region=US')]).toEqual([true, true, false]);
    expect(await inSight()).toEqual(AS_SHARED);
  });

  test("has tables that no other transfer writes, and takes over nobody else's", async () => {
    const { cli, shares, refusal, source, workspace, inSight } = await sales();
    const copyIn = (...options: string[]) => cli.run(['transfer', '--from', source.url, '--to', workspace, ...options]);
    for (const options of [['--replace-existing'], ['--table', 'customers', '--mode', 'append', '--restructure']])
      expect((await copyIn(...options)).stderr).toContain('"customers" belongs to the share "Sales"');

    await source.exec('CREATE TABLE staff (id int PRIMARY KEY, pay int); INSERT INTO staff VALUES (1, 900)');
    await copyIn('--table', 'staff');
    await shares('add', 'Sales', 'staff', '--cursor', 'id', '--column', 'pay:ignore');
    expect(await refusal('run', 'Sales')).toContain('"staff" was not made by this share');
    await shares('run', 'Sales', 'orders');
    expect(await inSight()).toEqual(AS_SHARED);
  });

  test.skipIf(missing('postgres'))('does not show a table that was unshared while a run was loading it', async () => {
    const [{ cli, shares }, gate] = [owner(), await createGate()];
    await shares('create', 'Sales', ...gate.args.slice(0, 2));
    await shares('add', 'Sales', 'held');
    const run = cli.run(['run', 'Sales']);
    await gate.holds(1);
    // A removal that came just before the run took the workspace's lock finds nothing to drop, and leaves the store so.
    const { definitions } = await testStore(cli.home);
    const stored = await definitions.open('Sales');
    await definitions.saveShare('Sales', { ...stored, tables: [], shapes: {} }, stored);
    await gate.open();
    expect((await run).stdout).toContain('have left the workspace: "held"');
    expect(existsSync(join(cli.home, 'shares/share_sales/published.db'))).toBe(false);
  });

  test('of 0.1.0 keeps the columns that it shows, without loading its tables anew', async () => {
    const { cli, shares, source, inSight } = await sales();
    await shares('add', 'Sales', 'customers', '--load', 'automatic', '--cursor', 'id', '--column', 'name:as=person');
    await shares('run', 'Sales');
    await shares('add', 'Sales', 'payroll');
    withoutLists(cli.home);
    await source.exec(`ALTER TABLE customers ADD phone text DEFAULT '555'; ALTER TABLE orders ADD margin int DEFAULT 40;
      DELETE FROM customers; INSERT INTO customers VALUES (2, 'Bo', NULL, '556')`);
    expect((await cli.run(['run', 'Sales'])).stdout).toMatch(/not shared: "phone"[^]*not shared: "margin"/);
    expect(await inSight()).toEqual({ customers: ['1|Ann', '2|Bo'], orders: ['1|EU'], payroll: ['900'] });
  });

  test('of 0.1.0 keeps its columns through a clean-up while the source is away', async () => {
    const { cli, shares, source, inSight } = await sales();
    withoutLists(cli.home);
    await source.exec("ALTER TABLE customers ADD phone text DEFAULT '555'");
    renameSync(source.url, `${source.url}.away`);
    await shares('clean', 'Sales');
    renameSync(`${source.url}.away`, source.url);
    await shares('run', 'Sales');
    expect(await inSight()).toEqual(AS_SHARED);
  });

  test('of 0.1.0 that was edited to a wildcard takes no new table, and loses the one left in sight', async () => {
    const { cli, shares, source, inSight } = await sales();
    withoutLists(cli.home, { tables: ['cust*'] });
    await source.exec("CREATE TABLE customer_cards AS SELECT '4111' AS number");
    await shares('run', 'Sales');
    expect(await inSight()).toEqual({ customers: ['1|Ann'] });
  });
});
