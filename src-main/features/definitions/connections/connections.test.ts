import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { canBeSaved, databaseField } from '../../../../src-shared/connections.ts';
import type { DefinitionView } from '../../../../src-shared/definitions.ts';
import type { DefinitionFile } from '../../../../src-shared/exchange.ts';
import { absentDatabase, createCli, createDatabase, missing } from '../../../../test-support/index.ts';
import { withLogin } from '../../../../test-support/logins.ts';
import { folderContent, testStore } from '../../../../test-support/store.ts';
import { describeConnector } from '../../../connectors/endpoints.ts';
import { connectors } from '../../../connectors/registry.ts';
import { fieldsOf } from '../secrets.ts';

function commands(cli: ReturnType<typeof createCli>) {
  async function succeeds(line: string, env?: NodeJS.ProcessEnv) {
    const { status, stdout, stderr } = await cli.run(line.split(' '), { env });
    expect(status, stderr).toBe(0);
    return stdout;
  }
  async function fails(line: string) {
    const { status, stderr } = await cli.run(line.split(' '));
    expect(status).not.toBe(0);
    return stderr;
  }
  return { succeeds, fails };
}

async function createShop() {
  const admin = await createDatabase('postgres');
  await admin.exec('CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1), (2)');
  const shop = await withLogin(admin, 'GRANT SELECT ON t TO {login}');
  return { ...shop, server: shop.url.replace(/\/[^/]*$/, ''), login: new URL(shop.url).username };
}

test.skipIf(missing('postgres', 'sqlite'))(
  'one change of a password reaches all that uses a connection, after a rename and a move of the store',
  async () => {
    const [cli, shop, storeDatabase] = [createCli(), await createShop(), await createDatabase('postgres')];
    const local = commands(cli);
    await local.succeeds(`definitions add earlier --from ${shop.url} --to earlier.db`);
    expect(await local.succeeds(`connections add main ${shop.server}`)).toContain('the definition "earlier"');
    await local.succeeds('connections adopt main');
    const from = `--from saved://main/${shop.name}`;
    await local.succeeds(`transfer ${from} --to once.db`);
    await local.succeeds(`definitions add nightly ${from} --to nightly.db`);
    await local.succeeds(`publish Shop ${from} --public`);
    await local.succeeds(`shares create partner ${from}`);
    await local.succeeds('shares add partner t');
    await local.succeeds('connections rename main shop');
    expect(folderContent(cli.home)).not.toContain('limited-secret');
    await local.succeeds(`store move ${storeDatabase.url}`);

    const { succeeds, fails } = commands(createCli({ ...cli.env, DATAPORTAL_STORE: storeDatabase.url }));
    await shop.exec(`ALTER USER ${shop.login} PASSWORD 'second-secret'`);
    expect(await fails('run nightly')).toContain('password');
    await succeeds('connections password shop', { DATAPORTAL_PASSWORD: 'second-secret' });
    for (const name of ['earlier', 'nightly', 'partner']) expect(await succeeds(`run ${name}`)).toContain('2 rows');
    expect(await succeeds(`connections test shop/${shop.name}`)).toContain('1 table');
    expect(await fails('connections remove shop')).toContain(
      'the definition "earlier", the definition "nightly", the definition "partner", the DataSource "Shop"',
    );

    // A share's reader would keep the tables of the old server, so nothing at all is changed.
    const before = await succeeds('connections list');
    expect(await fails('connections edit shop postgres://u@127.0.0.1:1')).toContain('"partner" is a share');
    expect(await succeeds('connections list')).toBe(before);
    expect(await succeeds('definitions list')).not.toContain('127.0.0.1:1/');
    expect(await fails(`shares create other --from once.db --to saved://shop/other`)).toContain('login of its own');
    expect(await fails('transfer --from saved://shop/x?host=elsewhere --to x.db')).toContain('not "host"');
  },
);

test.skipIf(missing('postgres', 'sqlite'))('an export names the connection, which an import must find', async () => {
  const [here, there, to] = [createCli(), createCli(), absentDatabase('postgres')];
  const [first, second] = [commands(here), commands(there)];
  await first.succeeds('connections add main postgres://u:first-secret@db1');
  await first.succeeds('definitions add nightly --from a.db --to saved://main/copy --replace-existing');
  const exported = await first.succeeds('definitions export');
  expect((JSON.parse(exported) as DefinitionFile).definitions[0]?.transfer.to).toEqual({
    connector: 'postgres',
    connection: 'main',
    settings: { database: 'copy' },
  });

  writeFileSync(join(there.home, 'all.json'), exported);
  expect(await second.fails('definitions import all.json')).toContain('There is no saved connection named "main"');
  await second.succeeds(`connections add main ${to.url}`);
  expect(await second.succeeds('definitions import all.json')).toContain('lost permissions');
  const { transfer } = JSON.parse(await second.succeeds('definitions show nightly --json')) as DefinitionView;
  expect(transfer.to.settings).toMatchObject({ host: new URL(to.url).host, database: 'copy' });
});

test('a stored password goes to no other server, and a permission to no other destination', async () => {
  const { connections, definitions, dataSources } = await testStore();
  const endpoint = { connector: 'postgres', settings: { host: 'db1', user: 'u' } };
  const using = (settings: object) => ({
    connector: 'postgres',
    connection: 'main',
    settings: { ...endpoint.settings, database: 'copy', ...settings },
  });
  await connections.add({ name: 'main', endpoint: { ...endpoint, settings: { ...endpoint.settings, password: 'p' } } });
  const transfer = { from: using({ database: 'shop' }), to: using({}), replaceExisting: true };
  await definitions.save({ name: 'nightly', transfer, passwordRequired: true });
  await dataSources.save({ name: 'Shop', endpoint: transfer.from });
  expect((await definitions.open('nightly')).to.settings.password).toBe('p');
  expect((await dataSources.open('Shop'))?.endpoint.settings.password).toBe('p');

  for (const change of [{ host: 'db2' }, { user: 'other' }, { ssh: 'me@bastion' }]) {
    const other = using(change);
    const refusal = 'has another server or login';
    await expect(definitions.fillSecrets('nightly', 'to', other)).rejects.toThrow(refusal);
    await expect(dataSources.fillSecrets('Shop', other)).rejects.toThrow(refusal);
    await expect(connections.open(other)).rejects.toThrow('cannot be set beside');
    await expect(
      definitions.save({ name: 'other', transfer: { ...transfer, to: other }, passwordRequired: true }),
    ).rejects.toThrow(refusal);
  }

  const read = await connections.get('main');
  const moved = { name: 'main', endpoint: { ...endpoint, settings: { host: 'db2', user: 'u' } } };
  expect(await connections.edit(read, moved)).toMatchObject({
    lostSecrets: ['password'],
    lostPermissions: [{ definition: 'nightly', permissions: ['replaceExisting'] }],
  });
  expect(await definitions.open('nightly')).toEqual({
    from: using({ host: 'db2', database: 'shop' }),
    to: using({ host: 'db2' }),
  });
  expect((await dataSources.open('Shop'))?.endpoint).toEqual(using({ host: 'db2', database: 'shop' }));
  await expect(connections.edit(read, moved)).rejects.toMatchObject({ kind: 'stale' });
  await expect(connections.add(moved)).rejects.toThrow('already');
});

test.each(['firebird', 'db2', 'oracle', 'mssql', 'mysql'])(
  '%s is saved without a database, and used with one',
  async (connector) => {
    const { connections, definitions } = await testStore();
    const settings = { host: 'db1', user: 'u' };
    await connections.add({ name: 'main', endpoint: { connector, settings: { ...settings, password: 'p' } } });
    expect((await connections.get('main')).location).toBe(`${connector}://u@db1/*`);
    const end = {
      connector,
      connection: 'main',
      settings: { ...settings, [databaseField(fieldsOf(connector))?.name ?? '']: 'shop' },
    };
    await definitions.save({
      name: 'nightly',
      transfer: { from: end, to: end, allowEmpty: true },
      passwordRequired: true,
    });
    await connections.edit(await connections.get('main'), { name: 'renamed', endpoint: { connector, settings } });
    expect(await definitions.open('nightly')).toMatchObject({ allowEmpty: true, to: { settings: { password: 'p' } } });
  },
);

test('a secret that chooses the server or the account is never swapped for another', async () => {
  const savable = connectors
    .map(describeConnector)
    .filter(canBeSaved)
    .map(({ id }) => id);
  expect(savable.sort().join(' ')).toBe('db2 elasticsearch firebird mssql mysql odbc oracle portal postgres snowflake');

  const { connections, definitions } = await testStore();
  const search = (apiKey: string) => ({ connector: 'elasticsearch', settings: { url: 'https://db1:9200', apiKey } });
  const from = { connector: 'sqlite', settings: { path: 'shop.db' } };
  await definitions.save({ name: 'theirs', transfer: { from, to: search('one') }, passwordRequired: true });
  await connections.add({ name: 'ours', endpoint: search('other') });
  expect(await connections.adopt('ours')).toEqual([]);
});
