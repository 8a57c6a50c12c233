import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { clients } from '../../../../test-support/clients.ts';
import {
  absentDatabase,
  createCli,
  createDatabase,
  freePort,
  loginOf,
  missing,
  startServer,
} from '../../../../test-support/index.ts';
import { serve } from '../../../../test-support/service.ts';
import { testStore } from '../../../../test-support/store.ts';
import { storeServer } from '../../../connectors/databases/postgres/store-server.ts';
import { migrationSource } from '../migrations.ts';
import { connectPool, SCHEMA } from './connection.ts';

afterEach(() => void vi.unstubAllEnvs());

const add = (name: string) => ['definitions', 'add', name, '--from', 'mysql://me:hunter2@db/shop', '--to', 'copy.db'];

describe.skipIf(missing('postgres', 'sqlite'))('a PostgreSQL store', () => {
  test('is reached over TLS where the server offers it', async () => {
    const server = await startServer('postgres', { tls: true });
    onTestFinished(() => server.stop());
    const isEncrypted = async (search: string) => {
      const db = connectPool(storeServer(server.url + search));
      const [ssl] = await db('pg_catalog.pg_stat_ssl').whereRaw('pid = pg_backend_pid()').pluck<boolean[]>('ssl');
      await db.destroy();
      return ssl;
    };
    const searches = ['', '?sslmode=require&channel_binding=require', '?sslmode=disable'];
    expect(await Promise.all(searches.map(isEncrypted))).toEqual([true, true, false]);
  });

  test("takes over an installation's state once, under the shared key", async () => {
    const { url } = await createDatabase('postgres');
    const cli = createCli({ DATAPORTAL_KEY: 'the shared key' });
    const file = join(cli.home, 'dataportal.db');
    await clients.sqlite(file, readFileSync(new URL('../fixtures/format-1.sql', import.meta.url)));
    expect((await cli.run(['store', 'move', url])).stderr).toContain('key to the stored passwords is missing or wrong');
    await cli.run(['store', 'key-to-file'], { env: { DATAPORTAL_KEY: 'fixture key' } });
    const running = await serve(cli);
    expect((await cli.run(['store', 'move', url])).stderr).toContain('Stop it first');
    await running.stop();
    expect((await cli.run(['store', 'move', url])).stdout).toContain('Copied 1 definition, 1 run');
    expect((await cli.run(['store', 'move', url])).stderr).toContain('is in use already');

    const before = await testStore(cli.home, 'fixture key');
    vi.stubEnv('DATAPORTAL_STORE', url);
    const after = await testStore(undefined, 'the shared key');
    const contents = (store: typeof after) =>
      Promise.all([
        store.definitions.list(),
        store.users.list(),
        store.schedules.list(),
        store.history.get(1),
        store.dataSources.list(),
      ]);
    expect(await contents(after)).toEqual(await contents(before));
    expect((await after.definitions.open('nightly')).from.settings.password).toBe('source password');
    expect(await after.users.authenticate('reports', 'user password')).toBeDefined();
    const summary = { ...(await after.history.get(1)), status: 'queued' as const };
    expect(await after.history.add({ summary, destination: 'd', handler: 'p' })).toBe(2);
  });

  test('of the released format is upgraded', async () => {
    const { url } = await createDatabase('postgres');
    const db = connectPool(storeServer(url));
    await db.schema.createSchema(SCHEMA);
    await db.raw(
      "create table meta (name text primary key, value text not null); insert into meta values ('format', '1')",
    );
    await db.migrate.up({ migrationSource, tableName: 'migrations' });
    const end = { connector: 'sqlite', plain: { path: '/shop.db' }, secrets: {} };
    const sealed = { from: end, to: end };
    await db('definitions').insert({
      name: 'kept',
      password_required: true,
      summary: '{}',
      transfer: JSON.stringify(sealed),
    });
    const repeat = JSON.stringify({ definition: 'gone', transfer: sealed });
    await db('runs').insert({
      definition: 'gone',
      status: 'failed',
      destination: 'd',
      summary: '{}',
      tables: '[]',
      repeat,
    });
    await db.destroy();

    vi.stubEnv('DATAPORTAL_STORE', url);
    const { definitions, history } = await testStore();
    expect(await history.repeatOf(1)).toEqual({ definition: 'gone' });
    await definitions.create({ name: 'gone', transfer: await definitions.open('kept'), passwordRequired: true });
    expect((await definitions.list()).map(({ name, id }) => [name, id])).toEqual([
      ['gone', expect.any(String)],
      ['kept', undefined],
    ]);
  });

  test('takes any name and number in a request', async () => {
    vi.stubEnv('DATAPORTAL_STORE', (await createDatabase('postgres')).url);
    const { users, definitions, history } = await testStore();
    expect(await users.authenticate('a\0?', 'b')).toBeUndefined();
    await expect(definitions.get('\0')).rejects.toMatchObject({ kind: 'not-found' });
    await expect(history.get(2 ** 40)).rejects.toMatchObject({ kind: 'not-found' });
  });

  test('is set up by several processes at once, and admits no node with another key', async () => {
    const store = await createDatabase('postgres');
    const node = (env = {}) => createCli({ DATAPORTAL_STORE: store.url, ...env });
    const outcomes = await Promise.all(['a', 'b', 'c'].map((name) => node().run(add(name))));
    expect(outcomes.map(({ stderr }) => stderr)).toEqual(['', '', '']);
    expect(await store.query(`SELECT name FROM dataportal.definitions WHERE transfer !~ 'hunter2' ORDER BY 1`)).toEqual(
      ['a', 'b', 'c'],
    );
    expect((await node({ DATAPORTAL_KEY: 'another' }).run(['serve'])).stderr).toContain('missing or wrong');
    expect((await node({ DATAPORTAL_KEY: '' }).run(['serve'])).stderr).toContain('needs DATAPORTAL_KEY');
  });

  test.each([
    ['newer', `CREATE TABLE dataportal.meta AS SELECT 'format' AS name, '999' AS value`, /newer DataPortal/],
    ["another program's", 'CREATE TABLE dataportal.diary (entry text)', /is not DataPortal's/],
  ])('that is %s is explained and left as it is', async (_, sql, message) => {
    const store = await createDatabase('postgres');
    await store.exec(`CREATE SCHEMA dataportal; ${sql}`);
    expect((await createCli({ DATAPORTAL_STORE: store.url }).run(['serve'])).stderr).toMatch(message);
    expect(await store.query(`SELECT count(*) FROM pg_tables WHERE schemaname ~ 'dataportal'`)).toEqual(['1']);
  });

  test('that is out of reach is one sentence, without the password', async () => {
    const { url } = absentDatabase('postgres');
    const changed = (parts: object) => Object.assign(new URL(url), parts).href;
    for (const [store, message] of [
      [url, 'does not exist'],
      [changed({ password: `${loginOf(url).password}!` }), 'password authentication failed'],
      [changed({ port: await freePort() }), 'nothing listens on that port'],
      [url.replace(/^\w+/, 'mysql'), 'URL is postgres://'],
    ]) {
      const { stdout, stderr } = await createCli({ DATAPORTAL_STORE: store }).run(['history']);
      expect(stdout + stderr).toMatch(new RegExp(`^dataportal: .*${message}.*\n$`));
      expect(stderr).not.toContain(loginOf(url).password);
    }
  });
});
