import { expect, test } from 'vitest';
import { folderContent, testStore } from '../../../test-support/store.ts';

const settings = { host: 'db1', user: 'reader', database: 'shop' };
const sales = {
  name: 'Sales',
  endpoint: { connector: 'mysql', settings: { ...settings, password: 'open-sesame' } },
  users: [{ name: 'a', password: 'password-a' }],
};

test('a DataSource is guarded by default, and shows no secret', async () => {
  const { dataSources, home } = await testStore();
  await dataSources.save(sales);
  const listed = await dataSources.list();
  expect(listed).toMatchObject([{ name: 'Sales', public: false, users: ['a'], storedSecrets: ['password'] }]);
  expect(JSON.stringify(listed) + folderContent(home)).not.toMatch(/open-sesame|password-a/);
  expect(await dataSources.authenticate('Sales', 'a', 'wrong')).toBe(false);
  expect(await dataSources.authenticate('Other', 'a', 'password-a')).toBe(false);
});

test('renaming keeps the secrets that were left out, and never takes a name in use', async () => {
  const { dataSources } = await testStore();
  await dataSources.save(sales);
  await dataSources.save({ ...sales, name: 'Taken' });
  const edit = { endpoint: { connector: 'mysql', settings }, users: [{ name: 'b', previousName: 'a' }] };
  const stored = await dataSources.find('Sales');
  await expect(dataSources.save({ ...edit, name: 'Taken' }, stored)).rejects.toThrow('named "Taken" already');
  await dataSources.save({ ...edit, name: 'New' }, stored);
  expect((await dataSources.list()).map(({ name }) => name)).toEqual(['New', 'Taken']);
  expect((await dataSources.open('New'))?.endpoint).toEqual(sales.endpoint);
  expect(await dataSources.authenticate('New', 'b', 'password-a')).toBe(true);
});

test('a user who is added again needs a password, and an edit does not undo a change made meanwhile', async () => {
  const { dataSources } = await testStore();
  await dataSources.save({ ...sales, public: true });
  const stored = await dataSources.find('Sales');
  await expect(dataSources.save({ ...sales, users: [{ name: 'a' }] }, stored)).rejects.toThrow('needs a password');
  await dataSources.save(sales);
  await expect(dataSources.save({ ...sales, public: true }, stored)).rejects.toMatchObject({ kind: 'stale' });
  await dataSources.remove('Sales');
  await expect(dataSources.save(sales, stored)).rejects.toMatchObject({ kind: 'stale' });
  expect(await dataSources.list()).toEqual([]);
});
