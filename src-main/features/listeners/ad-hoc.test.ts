import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { clients } from '../../../test-support/clients.ts';
import {
  absentDatabase,
  createCli,
  createDatabase,
  freePort,
  loginOf,
  missing,
  scratchFolder,
  type TestDatabase,
} from '../../../test-support/index.ts';
import {
  PASSWORD,
  type Served,
  serveListeners,
  setUp,
  smallSource,
  withQuery,
} from '../../../test-support/listener.ts';
import { folderContent } from '../../../test-support/store.ts';

describe.skipIf(missing('sqlite', 'postgres', 'mysql'))('a transfer with explicit parameters', () => {
  const login = ['-u', `ada:${PASSWORD}`];
  let served: Served;
  let portalSslPort: number;

  const destination = ({ url, name }: TestDatabase, vendor: string) => {
    const { user, password } = loginOf(url);
    return {
      DestDBVendorType: vendor,
      DestHost: new URL(url).host,
      DestDB: name,
      DestUser: user,
      DestPassword: password,
    };
  };
  const ask = (parameters: Record<string, string>, ...options: string[]) =>
    served.curl(withQuery(served.http, { DSHost: served.portal, DSName: 'Fruit', ...parameters }), ...options);
  const toFile = (DestDB: string) => ({ DestDBVendorType: 'sqlite', DestDB });

  beforeAll(async () => {
    // What the service's own environment holds is no more a request's than what its store holds.
    const { user, password } = loginOf(absentDatabase('postgres').url);
    const HOME = scratchFolder();
    writeFileSync(join(HOME, '.pgpass'), `*:*:*:*:${password}\n`, { mode: 0o600 });
    writeFileSync(join(HOME, '.my.cnf'), `[client]\npassword=${loginOf(absentDatabase('mysql').url).password}\n`);
    const cli = createCli({ HOME, PGUSER: user, PGPASSWORD: password, DATAPORTAL_TO_PASSWORD: password });
    await setUp(cli, 'publish', 'Fruit', '--from', (await smallSource()).url, '--public');
    await setUp(cli, 'portal', 'https', '--on', '--port', String((portalSslPort = await freePort())));
    await setUp(cli, 'users', 'add', 'ada', '--ad-hoc');
    await setUp(cli, 'users', 'add', 'bob');
    served = await serveListeners(cli);
  });
  afterAll(() => served.stop());

  test.each([
    ['postgres', 'postgres'],
    ['mysql', 'MySQL V4.0.*'],
    ['mysql', 'mysql v4.1.*'],
  ] as const)('creates a %s database, given "%s"', async (vendor, value) => {
    const to = absentDatabase(vendor);
    const { reply } = await ask({ ...destination(to, value), DestInitialDB: 'postgres', DSUser: '' }, ...login);
    expect(reply).toMatchObject({ success: true, rows: 5 });
    expect(await to.query('SELECT name FROM fruit ORDER BY id')).toEqual(['apple', 'pêche', 'plum']);
  });

  test.each(['postgres', 'mysql'] as const)('never borrows a password or a socket for %s', async (vendor) => {
    const to = await createDatabase(vendor);
    await setUp(served.cli, 'definitions', 'add', vendor, '--from', `portal://${served.portal}/Fruit`, '--to', to.url);
    const { code, reply } = await ask({ ...destination(to, vendor), DestPassword: '' }, ...login);
    expect([code, reply.success]).toEqual([502, false]);
    for (const DestHost of ['', '/var/run/postgresql'])
      expect((await ask({ ...destination(to, vendor), DestHost }, ...login)).code).toBe(400);
  });

  test('keeps files inside the folder', async () => {
    expect((await ask(toFile('copy.db'), ...login)).code).toBe(200);
    expect(await clients.sqlite(join(served.cli.home, 'listener-files/copy.db'), 'SELECT count(*) FROM note')).toEqual([
      '2',
    ]);
    const refused = await ask(toFile('../copy.db'), ...login);
    expect([refused.code, existsSync(join(served.cli.home, 'copy.db'))]).toEqual([400, false]);

    const folder = scratchFolder();
    await setUp(served.cli, 'listeners', 'set', '--file-folder', folder);
    await ask(toFile('moved.db'), ...login);
    expect(existsSync(join(folder, 'moved.db'))).toBe(true);
    expect((await served.cli.run(['listeners', 'set', '--file-folder', served.cli.home])).status).toBe(2);
  });

  test('DSProtocol=https trusts only the certificates that the owner gave', async () => {
    const secure = { ...toFile('secure.db'), DSHost: `localhost:${portalSslPort}`, DSProtocol: 'HTTPS' };
    expect(await ask(secure, ...login)).toMatchObject({ code: 500, body: expect.stringContaining('is not trusted') });
    const file = join(scratchFolder(), 'portal.pem');
    writeFileSync(file, await setUp(served.cli, 'portal', 'https', '--export-certificate'));
    await setUp(served.cli, 'listeners', 'set', '--portal-certificates', file);
    expect((await ask(secure, ...login)).code).toBe(200);
  });

  test.each([
    [{ DestDBVendorType: 'sqlite' }, '"DestDB" is missing'],
    [{ DestDBVendorType: 'postgres', DestDB: 'a' }, '"DestHost" is missing'],
    [{ DestDBVendorType: 'dBase', DestDB: 'a' }, '"DestDBVendorType" is "dBase", for which there is no connector'],
    [{ DestDBVendorType: 'portal', DestDB: 'a' }, 'no connector'],
    [{ ...toFile('a.db'), DSHost: 'ada:secret@hub' }, '"DSHost" is wrong: write it as host or host:port'],
    [{ ...toFile('a.db'), DSProtocol: 'ftp' }, '"DSProtocol" is wrong'],
    [{ ...toFile('a.db'), caFile: 'a.pem' }, '"caFile" is unknown'],
  ])('%j gets a 400', async (parameters, message) => {
    expect(await ask(parameters, ...login)).toMatchObject({
      code: 400,
      reply: { message: expect.stringContaining(message) },
    });
  });

  test("an existing script's URL runs unchanged once its settings are on", async () => {
    const to = await createDatabase('mysql');
    await to.exec('CREATE TABLE fruit (id INT); CREATE TABLE stale (old INT)');
    const script = destination(to, 'MySQL V4.1.*');
    const refusals = [await ask(script), await ask(script, '-u', `bob:${PASSWORD}`)];
    expect(refusals.map(({ code }) => code)).toEqual([401, 403]);
    for (const { body } of refusals) expect(body).toContain('dataportal listeners set --open');

    await setUp(served.cli, 'listeners', 'set', '--open');
    expect(await ask(script)).toMatchObject({
      code: 409,
      body: expect.stringMatching(/\(add ReplaceExisting=true, or .*listeners set --replace-existing/),
    });

    await setUp(served.cli, 'listeners', 'set', '--replace-existing');
    expect((await ask({ ...script, ReplaceExisting: 'false' })).code).toBe(409);
    await served.restart();
    const tables = async () => (await to.query('SHOW TABLES')).filter((name) => !name.startsWith('_'));
    expect((await ask(script)).reply).toMatchObject({
      success: true,
      ...{ inserted: 5, updated: 0, deleted: 0 },
      effects: [{ kind: 'overwrite', table: 'fruit', message: expect.stringContaining('"fruit" is overwritten') }],
    });
    expect(await tables()).toEqual(['fruit', 'note', 'stale']);

    await setUp(served.cli, 'listeners', 'set', '--remove-others');
    for (const no of ['ReplaceExisting', 'RemoveOthers'])
      expect((await ask({ ...script, [no]: 'false' })).code).toBe(200);
    expect((await ask({ ...script, RemoveOthers: 'true', ReplaceExisting: 'false' })).code).toBe(400);
    expect(await tables()).toEqual(['fruit', 'note', 'stale']);
    expect((await ask(script)).code).toBe(200);
    expect(await tables()).toEqual(['fruit', 'note']);

    await to.exec("ALTER TABLE fruit ADD mine TEXT; UPDATE fruit SET mine = 'x'");
    expect((await ask(script)).reply.message).toContain('add DropColumns=true');
    expect((await ask({ ...script, DropColumns: 'true' })).code).toBe(200);
  });

  test('no password reaches a reply, the output or the store', async () => {
    const secrets = { DSPassword: 'secret-one', DestPassword: 'secret-two', Password: 'secret-three' };
    const request = { ...destination(absentDatabase('postgres'), 'postgres'), DSUser: 'u', User: 'ada', ...secrets };
    const browser = ['-H', 'Accept: text/html', '-L'];
    const answers = [
      await ask(request, '-i'),
      await ask({ ...request, Wait: 'false' }, '-i'),
      await ask(request, ...browser),
      await ask(request, ...browser, '-H', 'Sec-Fetch-Site: cross-site'),
      await ask({ ...request, Odd: '1' }, ...browser),
    ];
    const { stdout, stderr } = await served.stop();
    const seen = [...answers.map(({ body }) => body), stdout, stderr, folderContent(served.cli.home)].join();
    expect(seen).toContain('********');
    expect(seen).not.toMatch(/secret-(one|two|three)/);
  });
});
