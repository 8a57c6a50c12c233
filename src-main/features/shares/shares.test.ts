import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { clients } from '../../../test-support/clients.ts';
import { absentDatabase, freePort, missing, startServer, type TestServer } from '../../../test-support/index.ts';
import { otherUser } from '../../../test-support/other-user.ts';
import { patiently, serve } from '../../../test-support/service.ts';
import { owner } from '../../../test-support/shares.ts';
import { copy, databaseWith, tablesOf } from '../../../test-support/transfers.ts';

const SHOP = `
  CREATE TABLE customers (id int PRIMARY KEY, name varchar(20), email varchar(40));
  CREATE TABLE orders (id int PRIMARY KEY, customer int, placed date, FOREIGN KEY (customer) REFERENCES customers (id));
  CREATE TABLE payroll (salary int);
  INSERT INTO customers VALUES (1, 'Ann', 'ann@private.example');
  INSERT INTO orders VALUES (1, 1, '2020-01-01'), (2, 1, '2024-01-01');
  INSERT INTO payroll VALUES (900);`;
const DENIED = /denied|must be owner/;

describe.for(['postgres', 'mysql'] as const)('a workspace in %s', { timeout: 180_000 }, (vendor) => {
  if (missing(vendor)) return test.skip('needs a server');
  // What other tests grant to everyone would make a shared server unfit.
  let server: TestServer;
  beforeAll(async () => void (server = await startServer(vendor)), 120_000);
  afterAll(() => server.stop());
  const admin = (sql: string) => clients[vendor](server.url, sql);
  const logins = () => admin(vendor === 'postgres' ? 'SELECT rolname FROM pg_roles' : 'SELECT user FROM mysql.user');

  async function share(name = 'Sales', { cli, shares, refusal } = owner(), login = {}) {
    const [source, workspace] = [await databaseWith(vendor, SHOP, server.url), absentDatabase(vendor, server.url)];
    const to = Object.assign(new URL(workspace.url), login).href;
    const { secret } = await shares('create', name, '--from', source.url, '--to', to);
    const urlOf = (password = secret, pathname = workspace.name) =>
      Object.assign(new URL(workspace.url), { username: `${workspace.name}_reader`, password, pathname }).href;
    const read = (sql: string, url = urlOf()) => clients[vendor](url, sql);
    return { cli, shares, refusal, source, workspace, secret, urlOf, read };
  }

  test('the reader reads the shared tables, and can do nothing else', async () => {
    const { cli, shares, refusal, source, workspace, secret, urlOf, read } = await share();
    expect(await refusal('run', 'Sales')).toMatch(/has no tables/);
    await shares('add', 'Sales', 'customers', '--as', 'clients', '--column', 'email:ignore');
    await shares('add', 'Sales', 'orders');
    await workspace.exec('CREATE TABLE notes (n int)');
    expect(await cli.run(['run', 'Sales'])).toMatchObject({ status: 0 });
    expect(await read('SELECT * FROM clients')).toEqual(['1|Ann']);
    expect(await read('SELECT count(*) FROM orders')).toEqual(['2']);

    for (const sql of [
      "INSERT INTO clients VALUES (2, 'Eve')",
      "UPDATE clients SET name = 'Eve'",
      'DELETE FROM orders',
      'TRUNCATE orders',
      'DROP TABLE orders',
      'ALTER TABLE orders ADD n int',
      'CREATE TABLE mine (n int)',
      'CREATE TEMPORARY TABLE mine (n int)',
      'CREATE SCHEMA mine',
      'SELECT * FROM _dataportal',
      'SELECT * FROM notes',
      ...(vendor === 'postgres' ? ['SELECT lo_create(0)'] : []),
    ])
      await expect(read(sql), sql).rejects.toThrow(DENIED);

    const other = await share('Other', { cli, shares, refusal });
    await shares('add', 'Other', 'payroll');
    await shares('run', 'Other');
    expect(await other.read('SELECT * FROM payroll')).toEqual(['900']);
    for (const { name } of [source, other.workspace])
      await expect(read('SELECT * FROM payroll', urlOf(secret, name))).rejects.toThrow(DENIED);
    for (const file of readdirSync(cli.home, { recursive: true, encoding: 'utf8' }).map((each) => join(cli.home, each)))
      if (statSync(file).isFile()) expect(readFileSync(file, 'latin1')).not.toContain(secret);
  });

  test('during a refresh the reader sees the old rows and no staging, and afterwards the new ones', async () => {
    const { cli, shares, source, workspace, read } = await share();
    await shares('add', 'Sales', 'orders');
    await shares('add', 'Sales', 'customers', '--column', 'email:ignore');
    await shares('run', 'Sales');
    await source.exec("INSERT INTO customers VALUES (2, 'Bo', 'bo@private.example'); DELETE FROM orders WHERE id = 1");
    // However long the checks below take, the swap waits for them.
    await cli.run(['definitions', 'edit', 'Sales', '--lock-timeout', '170']);
    const holder = otherUser(workspace);
    await holder.query('BEGIN; SELECT * FROM _dataportal FOR UPDATE');
    const refresh = shares('run', 'Sales');
    const staging = async () => (await tablesOf(workspace)).filter((name) => name.startsWith('_dataportal_'));
    await expect.poll(async () => (await staging()).length, patiently).toBeGreaterThanOrEqual(2);
    for (const table of await staging()) await expect(read(`SELECT * FROM ${table}`)).rejects.toThrow(DENIED);
    const emails = `SELECT table_name FROM information_schema.columns WHERE column_name = 'email'
      AND table_schema = '${vendor === 'postgres' ? 'public' : workspace.name}'`;
    expect(await workspace.query(emails)).toEqual([]);
    expect(await read('SELECT id FROM orders ORDER BY id')).toEqual(['1', '2']);
    await holder.end();
    await refresh;
    expect(await read('SELECT id FROM orders')).toEqual(['2']);
    expect(await read('SELECT name FROM customers ORDER BY id')).toEqual(['Ann', 'Bo']);
  });

  test('two configurations load at their own pace, and are cleaned up and deleted one by one', async () => {
    const { cli, shares, refusal, source, workspace, read } = await share();
    await shares('add', 'Sales', 'customers');
    await shares('copy', 'Sales', 'Hourly');
    expect(await refusal('add', 'Hourly', 'customers')).toMatch(/would both be named "customers"/);
    await shares('add', 'Hourly', 'orders', '--load', 'automatic', '--cursor', 'placed');
    await shares('run', 'Sales');
    await shares('run', 'Hourly');
    await source.exec(`INSERT INTO customers VALUES (2, 'Bo', NULL);
      INSERT INTO orders VALUES (3, 2, '2024-02-01'), (4, 2, '2019-01-01');
      DELETE FROM orders WHERE id = 1`);
    await shares('run', 'Hourly');
    expect(await read('SELECT id FROM orders ORDER BY id')).toEqual(['1', '2', '3', '4']);

    expect(await shares('clean', 'Hourly')).toMatchObject({ dropped: ['orders'] });
    expect(await read('SELECT id FROM customers')).toEqual(['1']);
    await shares('run', 'Hourly');
    expect(await read('SELECT id FROM orders ORDER BY id')).toEqual(['2', '3', '4']);

    expect((await cli.run(['definitions', 'remove', 'Sales'])).stderr).toMatch(/is a share/);
    expect(await shares('delete', 'Sales')).toMatchObject({ last: false });
    expect(await tablesOf(workspace)).toEqual(['_dataportal', 'orders']);
    expect(await shares('delete', 'Hourly')).toMatchObject({ last: true });
    await shares('remove-workspace', workspace.name);
    expect(await workspace.exists()).toBe(false);
    expect(await logins()).not.toContain(`${workspace.name}_reader`);
  });

  test('what is no longer shared leaves the workspace at once', async () => {
    const { shares, refusal, workspace, read } = await share();
    await shares('add', 'Sales', '*');
    await shares('run', 'Sales');
    expect(await refusal('add', 'Sales', 'customers', '--load', 'clone', '--column', 'email:ignore')).toMatch(
      /cannot be edited/,
    );
    expect(await refusal('add', 'Sales', 'customers', '--column', 'emial:ignore')).toMatch(/no column "emial"/);
    expect(await refusal('add', 'Sales', 'customers', '--filter', 'emial IS NULL')).toMatch(/emial/);
    expect(await read('SELECT id FROM customers')).toEqual(['1']);
    await shares('remove', 'Sales', 'payroll');
    const { dropped } = await shares(
      'add',
      'Sales',
      'customers',
      '--column',
      'email:ignore',
      '--column',
      'id:type=bigint',
    );
    expect(dropped).toEqual(['customers', 'orders']);
    await shares('run', 'Sales', 'customers');
    expect(await tablesOf(workspace)).toEqual(['_dataportal', 'customers']);
    expect(await read('SELECT * FROM customers')).toEqual(['1|Ann']);
    await workspace.exec('CREATE TABLE payroll (n int)');
    await expect(read('SELECT * FROM payroll')).rejects.toThrow(DENIED);
  });

  test('a column that is ignored by editing the definition leaves the workspace, and stays out', async () => {
    const { cli, shares, read } = await share();
    await shares('add', 'Sales', 'customers', '--load', 'copy');
    await shares('run', 'Sales');
    await cli.run(['definitions', 'edit', 'Sales', '--table', 'cust*', '--column', 'CUSTOMERS.email:ignore']);
    await shares('add', 'Sales', 'orders');
    await shares('run', 'Sales');
    expect(await read('SELECT * FROM customers')).toEqual(['1|Ann']);
  });

  test('columns and tables that the source gains stay out, whatever the load type', async () => {
    const { shares, source, workspace, read } = await share();
    await shares('add', 'Sales', '*');
    await shares('add', 'Sales', 'customers', '--load', 'copy');
    await shares('add', 'Sales', 'orders', '--load', 'automatic', '--cursor', 'placed');
    await shares('run', 'Sales');
    for (const table of ['customers', 'orders', 'payroll'])
      await source.exec(`ALTER TABLE ${table} ADD pin int DEFAULT 7`);
    await source.exec('CREATE TABLE secrets (n int)');
    await shares('run', 'Sales');
    expect(await shares('show', 'Sales')).toMatchObject({
      newColumns: { customers: ['pin'], orders: ['pin'], payroll: ['pin'] },
    });
    expect(await tablesOf(workspace)).toEqual(['_dataportal', 'customers', 'orders', 'payroll']);
    expect(await read('SELECT * FROM customers, orders, payroll WHERE orders.id = 1')).toEqual([
      '1|Ann|ann@private.example|1|1|2020-01-01|900',
    ]);

    await shares('add', 'Sales', 'orders', '--allow', 'pin');
    await shares('run', 'Sales');
    expect(await read('SELECT pin FROM orders')).toEqual(['7', '7']);
  });

  test.runIf(vendor === 'postgres')('an old copy that could not be dropped is closed to readers', async () => {
    const { shares, source, workspace, read } = await share();
    await shares('add', 'Sales', 'payroll');
    await shares('run', 'Sales');
    await workspace.exec(`CREATE FUNCTION refuse() RETURNS event_trigger LANGUAGE plpgsql
      AS $$ BEGIN IF EXISTS (SELECT FROM pg_event_trigger_dropped_objects()) THEN RAISE 'kept'; END IF; END $$;
      CREATE EVENT TRIGGER keep ON sql_drop EXECUTE FUNCTION refuse()`);
    await source.exec("COMMENT ON TABLE payroll IS 'changed, so that it is copied again'");
    await copy(source, workspace, { tables: ['payroll'] }, { definition: 'Sales' });
    const old = (await tablesOf(workspace)).find((name) => name.startsWith('_dataportal_'));
    await expect(read(`SELECT * FROM ${old}`)).rejects.toThrow(DENIED);
    expect(await read('SELECT * FROM payroll')).toEqual(['900']);
  });

  test('a scheduled run opens new tables to the reader, whatever their names', async () => {
    const { cli, shares, source, read } = await share();
    const [table, label] = vendor === 'postgres' ? ['"Our Books"."a%\'""b"', 'Our Books.a*'] : ["`a%'``b`", 'a%*'];
    await source.exec(
      `${vendor === 'postgres' ? 'CREATE SCHEMA "Our Books";' : ''} CREATE TABLE ${table} AS SELECT 5 AS n`,
    );
    await shares('add', 'Sales', label);
    await shares('add', 'Sales', 'orders', '--load', 'manual', '--cursor', 'placed', '--period', '7 days');
    await source.exec('INSERT INTO orders VALUES (3, 1, current_date)');
    await cli.run(['schedules', 'set', 'Sales', '*/2 * * * * *']);
    const service = await serve(cli);
    await expect.poll(() => read(`SELECT n, id FROM ${table}, orders`).catch(String), patiently).toEqual(['5|3']);
    await service.stop();
    expect((await shares('clean', 'Sales')).dropped).toHaveLength(2);
  });

  test('a reset locks out the old password and its connections, for an owner who is no superuser', async () => {
    await admin(
      vendor === 'postgres'
        ? "CREATE ROLE keeper LOGIN CREATEDB CREATEROLE PASSWORD 'word'"
        : `GRANT CREATE USER, PROCESS, CONNECTION ADMIN ON *.* TO keeper IDENTIFIED BY 'word';
           GRANT ALL ON \`test%\`.* TO keeper WITH GRANT OPTION`,
    );
    const { shares, workspace, urlOf, read } = await share('Sales', owner(), { username: 'keeper', password: 'word' });
    await shares('add', 'Sales', 'payroll');
    await shares('run', 'Sales');
    const asleep = read(vendor === 'postgres' ? 'SELECT pg_sleep(170)' : 'SELECT sleep(170)').catch(String);
    const connected =
      vendor === 'postgres'
        ? "SELECT usename FROM pg_stat_activity WHERE query LIKE '%sleep(170)'"
        : "SELECT user FROM information_schema.processlist WHERE info LIKE '%sleep(170)'";
    await expect.poll(() => admin(connected), patiently).toContain(`${workspace.name}_reader`);
    const { secret } = await shares('reset', 'Sales');
    expect(await asleep).toMatch(/terminating connection|Lost connection|killed|unexpected eof/);
    await expect(read('SELECT 1')).rejects.toThrow(/authentication failed|Access denied/);
    expect(await read('SELECT * FROM payroll', urlOf(secret))).toEqual(['900']);

    await shares('login', 'Sales', '--to', server.url);
    await admin(vendor === 'postgres' ? 'ALTER ROLE keeper NOLOGIN' : 'DROP USER keeper');
    await shares('run', 'Sales');
    await shares('remove-workspace', workspace.name);
    expect(await workspace.exists()).toBe(false);
  });

  test('a later grant to every login locks the reader out, until it is taken back', async () => {
    const { shares, refusal, source, read } = await share();
    await shares('add', 'Sales', 'orders');
    await shares('run', 'Sales');

    await source.exec(`GRANT SELECT ON ${vendor === 'postgres' ? 'payroll' : `${source.name}.*`} TO PUBLIC`);
    const message = (await refusal('run', 'Sales')) ?? '';
    await expect(read('SELECT 1')).rejects.toThrow(/not permitted to log in|account is locked/);
    await source.exec(/REVOKE .*?;/.exec(message)?.[0] ?? '');
    await shares('run', 'Sales');
    expect(await read('SELECT count(*) FROM orders')).toEqual(['2']);
    expect((await logins()).join()).not.toContain('dataportal_check');
  });

  test('it is refused, with the fix, while every login can read data elsewhere', async () => {
    const { shares, refusal } = owner();
    const [source, workspace] = [await databaseWith(vendor, SHOP, server.url), absentDatabase(vendor, server.url)];
    const create = ['create', 'Sales', '--from', source.url, '--to'];
    expect(await refusal(...create, source.url)).toMatch(/exists/);
    expect(await source.query('SELECT * FROM payroll')).toEqual(['900']);

    await source.exec(`GRANT SELECT ON ${vendor === 'postgres' ? 'payroll' : `${source.name}.*`} TO PUBLIC`);
    const message = (await refusal(...create, workspace.url)) ?? '';
    expect(message).toContain(source.name);
    expect(await workspace.exists()).toBe(false);
    expect(await logins()).toEqual(expect.not.arrayContaining([`${workspace.name}_reader`, `${source.name}_reader`]));
    await source.exec(/REVOKE .*?;/.exec(message)?.[0] ?? '');
    await shares(...create, workspace.url);
  });
});

test.skipIf(missing('sqlite'))(
  'a snapshot is downloaded with the credential, and holds only what is shared',
  { timeout: 180_000 },
  async () => {
    const { cli, shares } = owner();
    const [source, file, port] = [await databaseWith('sqlite', SHOP), absentDatabase('sqlite'), await freePort()];
    const { secret } = await shares('create', 'Sales', '--from', source.url);
    const { api, ended } = await serve(cli, ['--portal-http', String(port)]);
    const download = (password: string, name = 'share_sales') =>
      fetch(`http://127.0.0.1:${port}/shares/${name}.db`, {
        headers: { authorization: `Basic ${btoa(`share_sales_reader:${password}`)}` },
      });
    expect((await download(secret)).status).toBe(404);
    await shares('add', 'Sales', 'customers');
    await shares('run', 'Sales');

    const rules = ['--table', 'CUST*', '--table', 'orders', '--column', 'Customers.email:ignore'];
    await cli.run(['definitions', 'add', 'Nightly', '--from', source.url, '--to', 'other.db', ...rules]);
    await shares('import', 'Sales', 'Nightly');
    const { id } = await api.transfer.start.mutate({ definition: 'Sales' });
    expect(await ended(id)).toMatchObject({ status: 'succeeded' });
    const bytes = Buffer.from(await (await download(secret)).arrayBuffer());
    writeFileSync(file.url, bytes);
    expect(await tablesOf(file)).toEqual(['customers', 'orders']);
    expect(await file.query('SELECT * FROM customers; PRAGMA integrity_check')).toEqual(['1|Ann', 'ok']);
    for (const hidden of ['private.example', '_dataportal', source.name])
      expect(bytes.includes(hidden), hidden).toBe(false);

    await shares('create', 'Other', '--from', source.url);
    // More than the sockets' buffers hold, so that the download stays open.
    await source.exec('CREATE TABLE big AS SELECT zeroblob(1000000) AS b FROM generate_series(1, 32)');
    await shares('add', 'Sales', 'big');
    await shares('run', 'Sales', 'big');
    const stalled = await download(secret);
    await shares('reset', 'Sales', '--secret-file', 'secret.txt');
    await expect.poll(async () => (await api.portal.activity.query())[0]?.problem, patiently).toMatch(/cut short/);
    await expect(stalled.arrayBuffer()).rejects.toThrow();
    const renewed = readFileSync(join(cli.home, 'secret.txt'), 'utf8');
    const answers = [
      await download(secret),
      await download(renewed, 'share_other'),
      await download(renewed, 'none'),
      await download(renewed),
    ];
    expect(answers.map(({ status }) => status)).toEqual([401, 401, 401, 200]);
    await shares('clean', 'Sales');
    expect((await download(renewed)).status).toBe(404);
  },
);

test.skipIf(missing('sqlite'))('a run that is repeated does not bring back a column that is now ignored', async () => {
  const { cli, shares } = owner();
  await shares('create', 'Sales', '--from', (await databaseWith('sqlite', SHOP)).url);
  await shares('add', 'Sales', 'customers');
  await shares('run', 'Sales', 'customers');
  await shares('add', 'Sales', 'customers', '--column', 'email:ignore');
  await shares('run', 'Sales');
  expect((await cli.run(['history', 'again', '1'])).status).toBe(0);
  expect(readFileSync(join(cli.home, 'shares/share_sales/published.db')).includes('private.example')).toBe(false);
});

test.skipIf(missing('sqlite'))('a share is not replaced by a transfer to another destination', async () => {
  const [{ cli, shares }, source] = [owner(), await databaseWith('sqlite', SHOP)];
  await shares('create', 'Sales', '--from', source.url);
  await shares('add', 'Sales', 'orders', '--filter', 'id > 1');
  const input = (await cli.run(['definitions', 'export'])).stdout;
  const elsewhere = { input: input.replace('share_sales.db', 'other.db') };
  for (const { stderr } of [
    await cli.run(['definitions', 'add', 'Sales', '--from', source.url, '--to', 'other.db']),
    await cli.run(['definitions', 'import', '-', '--replace'], elsewhere),
  ])
    expect(stderr).toContain('"Sales" is a share');
  expect((await cli.run(['definitions', 'import', '-', '--replace'], { input })).status).toBe(0);
  expect(await shares('run', 'Sales')).toMatchObject({ rows: 1 });
});
