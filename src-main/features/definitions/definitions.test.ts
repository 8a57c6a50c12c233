import { resolve } from 'node:path';
import { describe, expect, test } from 'vitest';
import type { Endpoint } from '../../../src-shared/endpoint.ts';
import { permissionsOf } from '../../../src-shared/permissions.ts';
import { folderContent, testStore } from '../../../test-support/store.ts';

const login = { host: 'db1:5432', user: 'reader', database: 'shop' };
const postgres = (settings: Endpoint['settings'] = {}) => ({
  connector: 'postgres',
  settings: { ...login, ...settings },
});
const to = { connector: 'sqlite', settings: { path: resolve('copy.db') } };
const definition = (name: string, from: Endpoint = postgres({ password: 'open-sesame' })) => ({
  name,
  transfer: { from, to },
  passwordRequired: true,
});

test('saving changes a definition, and a copy under a new name leaves the old one', async () => {
  const { definitions } = await testStore();
  expect(await definitions.save(definition('a'))).toEqual({ replaced: false });
  expect(await definitions.save(definition('a', postgres({ database: 'other' })))).toEqual({ replaced: true });
  await definitions.create(definition('b'), { loadedFrom: 'a' });
  expect((await definitions.list()).map(({ name, from }) => [name, from])).toEqual([
    ['a', 'postgres://reader@db1:5432/other'],
    ['b', 'postgres://reader@db1:5432/shop'],
  ]);
});

test('a secret comes back only to be run, and is nowhere in the files', async () => {
  const { definitions, home } = await testStore();
  await definitions.save(definition('a'));
  expect((await definitions.open('a')).from.settings.password).toBe('open-sesame');
  expect((await definitions.get('a')).storedSecrets).toEqual({ from: ['password'], to: [] });
  const shown = [await definitions.get('a'), await definitions.list(), await definitions.export()];
  expect(JSON.stringify(shown) + folderContent(home)).not.toContain('open-sesame');
});

test('an unknown field is refused, since it might be a misspelt secret', async () => {
  const { definitions } = await testStore();
  await expect(definitions.save(definition('a', postgres({ Password: 'x' })))).rejects.toMatchObject({ kind: 'usage' });
  expect(await definitions.list()).toEqual([]);
});

test('a relative path is stored as the file that it meant', async () => {
  const { definitions } = await testStore();
  await definitions.save(definition('a', { connector: 'sqlite3', settings: { path: 'shop.db' } }));
  expect((await definitions.open('a')).from).toEqual({ connector: 'sqlite', settings: { path: resolve('shop.db') } });
});

describe('a stored secret', () => {
  const verified = (settings: Endpoint['settings'] = {}) => postgres({ tls: 'verify', ...settings });
  test.each<[string, Endpoint, string | undefined]>([
    ['nothing', verified(), 'open-sesame'],
    ['the database', verified({ database: 'other', initialDatabase: 'postgres', caFile: '' }), 'open-sesame'],
    ['the password', verified({ password: 'new' }), 'new'],
    ['the password to none', verified({ password: '' }), undefined],
    ['the host', verified({ host: 'db2:5432' }), undefined],
    ['the port', verified({ host: 'db1:5433' }), undefined],
    ['the user', verified({ user: 'other' }), undefined],
    ['TLS to off', postgres(), undefined],
    ['the trusted certificates', verified({ caFile: '/other.pem' }), undefined],
    ['the connector', { ...verified(), connector: 'mysql' }, undefined],
  ])('after a change of %s', async (_, edited, expected) => {
    const { definitions } = await testStore();
    await definitions.save(definition('a', verified({ password: 'open-sesame' })));
    expect((await definitions.fillSecrets('a', 'from', edited)).settings.password || undefined).toBe(expected);
    await definitions.save(definition('a', edited));
    expect((await definitions.open('a')).from.settings.password).toBe(expected);
  });

  test('does not cross to the other end', async () => {
    const { definitions } = await testStore();
    await definitions.save(definition('a'));
    expect(await definitions.fillSecrets('a', 'to', postgres())).toEqual(postgres());
  });
});

test('removing changes nothing when one name is unknown', async () => {
  const { definitions } = await testStore();
  await definitions.save(definition('a'));
  await expect(definitions.remove(['a', 'b'])).rejects.toThrow('There is no definition named "b".');
  expect(await definitions.list()).toHaveLength(1);
});

test('an import is all or nothing, and replaces only when asked', async () => {
  const { definitions } = await testStore();
  await definitions.save(definition('a'));
  const changed = definition('a', postgres({ database: 'other' }));

  const broken = [definition('b'), definition('c', { ...postgres({ host: '' }), connector: 'mssql' })];
  await expect(definitions.import(broken, true)).rejects.toThrow(/"c" cannot be imported.*Host is missing/);
  expect(await definitions.import([changed, definition('b')], false)).toEqual({
    added: ['b'],
    replaced: [],
    skipped: ['a'],
  });
  expect((await definitions.open('a')).from.settings.database).toBe('shop');
  await definitions.import([definition('a', postgres())], true);
  expect((await definitions.open('a')).from.settings).toMatchObject({ database: 'shop', password: 'open-sesame' });
  await definitions.import([changed], true);
  expect((await definitions.open('a')).from.settings).toEqual({ ...login, database: 'other' });
});

test('a definition gets an id when its name is or was in use, and keeps it through edits and exports', async () => {
  const [{ definitions }, other] = [await testStore(), await testStore()];
  const idOf = async () => (await definitions.get('a')).id;
  await definitions.create(definition('a'));
  await definitions.create(definition('a'));
  await definitions.save(definition('a', postgres({ database: 'edited' })));
  expect(await idOf()).toBeUndefined();

  await expect(definitions.create(definition('a'))).rejects.toThrow('There is a definition named "a" already.');
  await definitions.create(definition('a'), { replace: true });
  const second = await idOf();
  await definitions.save(definition('a', postgres({ database: 'edited' })));
  const exported = await definitions.export();
  await other.definitions.import(exported, false);
  expect([second, await idOf(), (await other.definitions.get('a')).id]).toEqual([expect.any(String), second, second]);

  await definitions.remove(['a']);
  await definitions.save(definition('a'));
  expect([undefined, second]).not.toContain(await idOf());
  await definitions.import(exported, true);
  expect(await idOf()).toBe(second);
});

describe("a definition's permissions", () => {
  const elsewhere = { connector: 'sqlite', settings: { path: resolve('other.db') } };
  const permitted = (end = to) => ({
    ...definition('a'),
    transfer: { from: postgres(), to: end, replaceExisting: true, removeOthers: true },
  });

  test('do not follow an edit or a copy to another destination, unless they are given again', async () => {
    const { definitions } = await testStore();
    const held = async (name = 'a') => permissionsOf((await definitions.get(name)).transfer);
    await definitions.save(permitted());
    await definitions.save(permitted());
    expect(await held()).toEqual(['replaceExisting', 'removeOthers']);
    await definitions.create({ ...permitted(elsewhere), name: 'b' }, { loadedFrom: 'a' });
    expect(await held('b')).toEqual([]);
    await definitions.save(permitted(elsewhere), ['replaceExisting']);
    expect(await held()).toEqual(['replaceExisting']);
    await expect(definitions.permit('a', null, to, ['allowEmpty'])).rejects.toMatchObject({ kind: 'stale' });
    await definitions.permit('a', null, elsewhere, ['allowEmpty']);
    expect(await held()).toEqual(['replaceExisting', 'allowEmpty']);
  });

  test('do not follow an export that was pointed elsewhere', async () => {
    const [{ definitions }, other] = [await testStore(), await testStore()];
    await definitions.save(permitted());
    const exported = await definitions.export();
    expect((await other.definitions.import(exported, false)).restricted).toBeUndefined();
    exported[0]!.transfer.to = elsewhere;
    for (const [target, file] of [
      [other.definitions, exported],
      [other.definitions, exported],
      // As version 0.1.0 wrote it, without the destination that the permissions were for.
      [definitions, [permitted(elsewhere)]],
    ] as const) {
      expect((await target.import([...file], true)).restricted).toEqual(['a']);
      expect(permissionsOf((await target.get('a')).transfer)).toEqual([]);
    }
  });
});

test('1,000 definitions go through an export unchanged', async () => {
  const [first, second] = [await testStore(), await testStore()];
  const all = Array.from({ length: 1000 }, (_, index) => definition(`d${1000 + index}`, postgres()));
  await first.definitions.import(all, false);
  await second.definitions.import(await first.definitions.export(), false);
  expect(await second.definitions.export()).toEqual(all);
});
