import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { absentDatabase, createCli, createDatabase, freePort, loginOf, missing } from '../../../test-support/index.ts';
import { connectionsTo, fail, forwarder, ORDERS, ordersIn, smallShop, succeed } from '../../../test-support/portal.ts';
import { createGate, patiently, serve } from '../../../test-support/service.ts';
import { connections, parseEndpoint } from '../../connectors/endpoints.ts';
import { Link } from '../../connectors/web/portal/link.ts';
import { openSession } from '../../connectors/web/portal/session.ts';
import { decodeRows } from '../../engine/rows/codec.ts';
import type { Snapshot } from '../../engine/source.ts';

/** A running Portal, and another installation to read it with. */
async function startPortal() {
  const port = await freePort();
  const service = await serve(createCli(), ['--portal-http', String(port)]);
  const client = createCli();
  const url = (name: string, login = '', at = port) => `portal://${login}127.0.0.1:${at}/${name}`;
  return {
    ...{ port, service, client, url },
    publish: (name: string, from: string, ...more: string[]) =>
      succeed(service.cli, ['publish', name, '--from', from, ...more], { env: { DATAPORTAL_PASSWORD: 'pä:ss' } }),
    open: async (name: string, login?: string) => {
      const source = await connections.openSource(parseEndpoint(url(name, login)), new AbortController().signal);
      onTestFinished(() => source.close());
      return source;
    },
  };
}

async function rowsOf(snapshot: Snapshot, name: string, columns: string[]) {
  const rows = [];
  for await (const batch of snapshot.read({ table: { name }, columns })) rows.push(...decodeRows(batch));
  return rows;
}

async function largeTable() {
  const database = await createDatabase('postgres');
  await database.exec(`CREATE TABLE large AS SELECT n, repeat('x', 200) AS s FROM generate_series(1, 200000) n`);
  return database;
}

const tablesIn = (database: { query(sql: string): Promise<string[]> }) =>
  database.query(
    `SELECT tablename FROM pg_tables WHERE schemaname = 'public' AND tablename NOT LIKE '%dataportal%' ORDER BY 1`,
  );

test.skipIf(missing('sqlite'))(
  'a Portal gives code only when it is published and asked for, and none about tables that it keeps back',
  async () => {
    const [{ publish, client, url }, from] = await Promise.all([startPortal(), createDatabase('sqlite')]);
    await from.exec(`CREATE TABLE wages (n); CREATE TABLE t (a, b /* paid from wages */); CREATE VIEW v AS SELECT a FROM t;
    CREATE TRIGGER own AFTER INSERT ON t BEGIN UPDATE t SET b = 1; END;
    CREATE TRIGGER pays AFTER INSERT ON t BEGIN INSERT INTO wages VALUES (1); END`);
    await publish('All', from.url, '--public', '--with-code');
    await publish('Some', from.url, '--public', '--with-code', '--table', 't');
    await publish('Rows', from.url, '--public');
    const taken = async (name: string, ...flags: string[]) => {
      const to = absentDatabase('sqlite');
      const { stdout } = await client.run(['transfer', '--from', url(name), '--to', to.url, ...flags]);
      const objects = await to.query("SELECT name FROM sqlite_schema WHERE type IN ('view', 'trigger') ORDER BY 1");
      return { objects, text: stdout + (await to.query('SELECT sql FROM sqlite_schema')).join() };
    };
    const [plain, all, some] = [
      await taken('All'),
      await taken('All', '--with-code'),
      await taken('Some', '--with-code'),
    ];
    expect([plain.objects, all.objects, some.objects]).toEqual([[], ['own', 'pays', 'v'], ['own']]);
    expect(plain.text).toContain('(--with-code)');
    expect(all.text).toContain('Other objects: 1 view and 2 triggers created.');
    expect(some.text).not.toMatch(/wages|pays/);
    const rows = await taken('Rows', '--with-code');
    expect(rows.objects).toEqual([]);
    expect(rows.text).toContain('does not publish its views, routines and triggers');
    expect(rows.text).not.toContain('INSERT INTO wages');
  },
);

describe.skipIf(missing('postgres'))('a Portal', () => {
  test('gives a whole database, chosen tables or a query', async () => {
    const [{ publish, client, url }, shop] = await Promise.all([startPortal(), smallShop()]);
    await publish('Whole', shop.url, '--public');
    await publish('Some', shop.url, '--public', '--table', 'ord*', '--table', 'big_orders');
    await publish(
      'Sums per customer',
      shop.url,
      '--public',
      '--query',
      'SELECT customer, sum(total) FROM orders GROUP BY 1',
    );
    const [whole, some] = [absentDatabase('postgres'), absentDatabase('postgres')];

    await succeed(client, ['transfer', '--from', url('Whole'), '--to', whole.url, '--verify']);
    expect(await ordersIn(whole)).toEqual(ORDERS);
    await expect(whole.exec('DELETE FROM customers')).rejects.toThrow('foreign key');

    const report = await succeed(client, ['transfer', '--from', url('Some'), '--to', some.url, '--json']);
    expect(await tablesIn(some)).toEqual(['big_orders', 'orders']);
    expect(report).not.toContain('customers');

    const sums = url('Sums%20per%20customer');
    await succeed(client, [
      'transfer',
      '--from',
      sums,
      '--to',
      some.url,
      '--table',
      'Sums per customer',
      '--filter',
      'customer = 1',
    ]);
    expect(await some.query('SELECT * FROM "Sums per customer"')).toEqual(['1|12.60']);
  });

  test('refuses SQL, unpublished tables and unknown columns, whatever the client', async () => {
    const [{ publish, open }, shop] = await Promise.all([startPortal(), smallShop()]);
    await publish('Some', shop.url, '--public', '--table', 'orders');
    const orders = { name: 'orders' };
    for (const [request, message] of [
      [{ tables: [], queries: [{ name: 'q', sql: 'SELECT * FROM customers' }] }, 'runs no SQL'],
      [{ tables: [{ ...orders, filter: 'true' }] }, 'runs no SQL'],
      [{ tables: [{ name: 'customers' }] }, 'has no table "customers"'],
      [{ tables: [{ schema: 'pg_catalog', name: 'pg_authid' }] }, 'has no table'],
    ] as const)
      await expect((await open('Some')).snapshot(structuredClone(request) as never)).rejects.toThrow(message);
    const snapshot = await (await open('Some')).snapshot({ tables: [orders] });
    expect(snapshot.tables[0]?.foreignKeys).toEqual([]);
    await expect(rowsOf(snapshot, 'customers', ['email'])).rejects.toThrow('no table "customers"');
    await expect(rowsOf(snapshot, 'orders', ['version()'])).rejects.toThrow('no column "version()"');
    const conditions = [{ column: 'note', operator: '=' as const, value: "' OR true --" }];
    for await (const { rows } of snapshot.read({ table: orders, columns: ['id'], conditions })) expect(rows).toBe(0);
  });

  test('asks for a login unless public, and ends a session whose user is removed', async () => {
    const [{ publish, client, url, open, service }, shop] = await Promise.all([startPortal(), smallShop()]);
    await publish('Open', shop.url, '--public');
    await publish('Nobody', shop.url);
    await publish('Sales', shop.url, '--user', 'ann');
    const listed = await succeed(client, ['portal', 'browse', url('')]);
    expect(listed).toMatch(/Nobody +required\nOpen +not required\nSales +required/);
    await expect(open('Sales')).rejects.toMatchObject({
      kind: 'login',
      message: expect.stringContaining('needs a user name'),
    });
    await expect(open('Sales', 'ann@')).rejects.toThrow('needs a user name and a password');
    await expect(open('Sales', 'ann:wrong@')).rejects.toThrow('password for the DataSource "Sales" is wrong');
    await expect(open('Nobody', 'ann:p%C3%A4%3Ass@')).rejects.toMatchObject({ kind: 'login' });
    await expect(open('Absent')).rejects.toMatchObject({ kind: 'not-found' });

    const snapshot = await (await open('Sales', 'ann:p%C3%A4%3Ass@')).snapshot({ tables: [{ name: 'orders' }] });
    expect(await rowsOf(snapshot, 'orders', ['id'])).toHaveLength(3);
    await succeed(service.cli, ['portal', 'revoke', 'Sales', 'ann']);
    await expect.poll(() => connectionsTo(shop), patiently).toBe(0);
    await expect(rowsOf(snapshot, 'orders', ['id'])).rejects.toThrow('no longer valid');
  });

  test("tells only its owner what is wrong with a DataSource's database", async () => {
    const [{ publish, client, url, service }, shop] = await Promise.all([startPortal(), smallShop()]);
    const to = absentDatabase('postgres');
    const broken = {
      Away: Object.assign(new URL(shop.url), { host: `localhost:${await freePort()}` }).href,
      Login: Object.assign(new URL(shop.url), { username: 'secret_user', password: 'secret_word' }).href,
      Gone: to.url,
      File: join(service.cli.home, 'secret_file.db'),
    };
    expect(await fail(service.cli, ['publish', 'Gone', '--from', to.url])).toContain(to.name);
    for (const [name, from] of Object.entries(broken)) {
      await publish(name, from, '--public', '--no-check');
      const said = await fail(client, ['transfer', '--from', url(name), '--to', 'copy.db']);
      expect(said).toContain(`Cannot read the DataSource "${name}"`);
      expect(said).not.toMatch(new RegExp(`secret|localhost|${to.name}|${loginOf(shop.url).port}`));
    }
    const problems = (await service.api.portal.activity.query()).map(({ problem }) => problem).join();
    expect(problems).toMatch(/secret_file.*secret_user.*localhost/);
    expect(problems + service.output.stderr).not.toContain('secret_word');
  });

  test('keeps one snapshot across parallel streams', async () => {
    const [{ publish, open }, shop] = await Promise.all([startPortal(), smallShop()]);
    await publish('Shop', shop.url, '--public');
    const snapshot = await (await open('Shop')).snapshot({ tables: [{ name: 'customers' }, { name: 'orders' }] });
    expect(snapshot.streams).toBeGreaterThan(1);
    await shop.exec('DELETE FROM orders; DELETE FROM customers');
    const names = ['orders', 'customers', 'orders', 'customers', 'orders', 'customers'];
    const read = await Promise.all(names.map((name) => rowsOf(snapshot, name, ['id'])));
    expect(read.map((rows) => rows.length)).toEqual([3, 2, 3, 2, 3, 2]);
  });

  test('stops the query and frees the snapshot of a client that is killed', async () => {
    const [{ service, client, url }, gate] = await Promise.all([startPortal(), createGate()]);
    await succeed(service.cli, ['publish', 'Held', ...gate.args, '--public']);
    const run = client.start(['transfer', '--from', url('Held'), '--to', 'copy.db']);
    await gate.holds(1);
    await run.stop('SIGKILL');
    await gate.holds(0);
    await expect.poll(() => service.api.portal.activity.query(), patiently).toMatchObject([{ open: false }]);
  });

  test('fails a run whose stream is cut, and the old copy stays', async () => {
    const [{ publish, client, url, port }, from] = await Promise.all([startPortal(), largeTable()]);
    await publish('Large', from.url, '--public');
    let [cutting, bytes] = [false, 0];
    const through = await forwarder(
      () => port,
      ({ length }, cut) => cutting && (bytes += length) > 2e6 && length > 1000 && cut(),
    );
    const to = absentDatabase('postgres');
    const args = ['transfer', '--from', url('Large', '', through), '--to', to.url, '--json'];
    await succeed(client, args);
    await from.exec('DELETE FROM large WHERE n = 1');
    cutting = true;
    expect(await fail(client, args)).toContain('"kind": "interrupted"');
    expect(await to.query('SELECT count(*) FROM large')).toEqual(['200000']);
    await expect.poll(() => connectionsTo(from), patiently).toBe(0);
  });

  test('reads no further ahead than its client, and compresses when asked', async () => {
    const [{ publish, port }, from] = await Promise.all([startPortal(), largeTable()]);
    await publish('Large', from.url, '--public');
    let bytes = 0;
    const base = `http://127.0.0.1:${await forwarder(
      () => port,
      ({ length }) => (bytes += length),
    )}`;
    const snapshotWith = async (compress: boolean) => {
      const opening = { path: '/portal/v1/sessions', body: { dataSource: 'Large', compress } };
      const source = await openSession(new Link({ name: 'it', base }), opening, new AbortController().signal);
      onTestFinished(() => source.close());
      return source.snapshot({ tables: [{ name: 'large' }] });
    };
    expect(await rowsOf(await snapshotWith(true), 'large', ['n', 's'])).toHaveLength(200_000);
    expect(bytes).toBeLessThan(4e6);

    const wide = { table: { name: 'large' }, columns: Array<string>(10).fill('s') };
    await (await snapshotWith(false)).read(wide)[Symbol.asyncIterator]().next();
    const blocked = `SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'ClientWrite'`;
    await expect.poll(() => from.query(blocked), patiently).toEqual(['1']);
    expect(bytes).toBeLessThan(50e6);
  });

  test('follows the command line to HTTPS, where its identity is verified', async () => {
    const [{ publish, client, service }, shop, port] = await Promise.all([startPortal(), smallShop(), freePort()]);
    await publish('Shop', shop.url, '--public');
    await succeed(service.cli, ['portal', 'https', '--on', '--port', String(port)]);
    await expect
      .poll(async () => (await service.api.portal.https.view.query()).url, patiently)
      .toBe(`https://127.0.0.1:${port}`);
    const to = absentDatabase('postgres');
    const args = (query = '') => ['transfer', '--from', `portals://localhost:${port}/Shop${query}`, '--to', to.url];
    expect(await fail(client, args(), { env: { NODE_TLS_REJECT_UNAUTHORIZED: '0' } })).toContain('is not trusted');
    writeFileSync(
      join(client.home, 'portal.pem'),
      await succeed(service.cli, ['portal', 'https', '--export-certificate']),
    );
    await succeed(client, args('?keystoreFile=portal.pem'));
    expect(await ordersIn(to)).toEqual(ORDERS);
    await succeed(service.cli, ['portal', 'https', '--off']);
    await expect.poll(async () => (await service.api.portal.https.view.query()).url, patiently).toBeUndefined();
  });
});

test.skipIf(missing('postgres', 'mysql', 'sqlite'))('what a Portal describes names no database or login', async () => {
  const { publish, open } = await startPortal();
  for (const vendor of ['postgres', 'mysql', 'sqlite'] as const) {
    const database = await createDatabase(vendor);
    await database.exec(`
      CREATE TABLE payroll (id int PRIMARY KEY);
      CREATE TABLE orders (id int PRIMARY KEY, clerk int DEFAULT 1, FOREIGN KEY (clerk) REFERENCES payroll (id))`);
    await publish(vendor, database.url, '--public', '--table', 'orders');
    const source = await open(vendor);
    const told = JSON.stringify([source, await source.list(), await source.snapshot({ tables: [{ name: 'orders' }] })]);
    const login = vendor === 'sqlite' ? undefined : loginOf(database.url);
    expect(told).toContain('clerk');
    for (const secret of ['payroll', database.name, ...(login ? [login.host, login.user, login.password] : [])])
      expect(told).not.toContain(secret);
  }
});

test('a Portal explains requests that it cannot take', async () => {
  const { port } = await startPortal();
  const post = async (path: string, body: string, type = 'application/json') => {
    const reply = await fetch(`http://127.0.0.1:${port}${path}`, {
      method: 'POST',
      body,
      headers: { 'content-type': type },
    });
    return `${reply.status} ${((await reply.json()) as { error: { message: string } }).error.message}`;
  };
  expect(await post('/portal/v2/sessions', '{}')).toMatch(/^400 The client speaks version 2 .* on the Portal\.$/);
  expect(await post('/dataloadhub/v0/poll', '{}')).toMatch(/^400 The agent speaks version 0 .* on the agent\.$/);
  expect(await post('/portal/v1/sessions', '{')).toBe('400 The body is not valid JSON.');
  expect(await post('/portal/v1/sessions', '{"dataSource":"S"}', 'text/plain')).toMatch(/^415/);
  expect(await post('/portal/v1/sessions', JSON.stringify({ dataSource: 'x'.repeat(5000) }))).toMatch(/^413/);
  expect(await post('/portal/v1/sessions/guess', '{"call":"list"}')).toMatch(/^503 .* no longer holds/);
  expect(await post('/portal/v1/sessions/%E0', '{}')).toBe('400 The path is malformed.');
  expect(await fail(createCli(), ['serve', '--portal-http', String(port)])).toContain('already in use');
});

test.skipIf(missing('mysql', 'sqlite'))('what only one vendor can carry passes through a Portal too', async () => {
  const portal = await startPortal();
  const cases = [
    [
      'sqlite',
      "PRAGMA user_version = 17; CREATE TABLE t (s); INSERT INTO t (rowid, s) VALUES (9, CAST(X'FF' AS TEXT))",
      'SELECT user_version, t.rowid, typeof(s), hex(s) FROM t, pragma_user_version',
      '17|9|text|FF',
    ],
    ['mysql', "CREATE TABLE t (s TEXT CHARSET cp932); INSERT INTO t VALUES (X'ED40')", 'SELECT hex(s) FROM t', 'ED40'],
  ] as const;
  for (const [vendor, sql, query, row] of cases) {
    const [from, to] = [await createDatabase(vendor), absentDatabase(vendor)];
    await from.exec(sql);
    await portal.publish(vendor, from.url, '--public');
    await succeed(portal.client, ['transfer', '--from', portal.url(vendor), '--to', to.url, '--verify']);
    expect(await to.query(query)).toEqual([row]);
  }
});
