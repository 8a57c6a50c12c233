import { expect, test } from 'vitest';
import { folderContent, testStore } from '../../../test-support/store.ts';
import type { Users } from './users.ts';

const STALE = { kind: 'stale' };

async function setUp() {
  const store = await testStore();
  const end = { connector: 'sqlite', settings: { path: 'shop.db' } };
  const save = (name: string) =>
    store.definitions.save({ name, transfer: { from: end, to: end }, passwordRequired: true });
  for (const name of ['x', 'y']) await save(name);
  await store.users.replaceAll(
    [
      { name: 'a', password: 'password-a', adHoc: true },
      { name: 'b', password: 'password-b' },
    ],
    [],
  );
  const listed = await store.users.list();
  const [a = '', b = ''] = listed.map(({ id }) => id);
  const revisions = listed.map(({ revision }) => revision);
  const access = async () =>
    Object.fromEntries((await store.users.list()).map(({ name, definitions }) => [name, definitions.join('')]));
  return { ...store, save, access, a, b, revisions };
}

test('only the right password passes, and only its hash is kept', async () => {
  const { users, home } = await setUp();
  const attempts = await Promise.all(Array.from({ length: 200 }, () => users.authenticate('a', 'password-a')));
  expect(attempts).toEqual(Array(200).fill({ name: 'a', adHoc: true }));
  expect(await users.authenticate('a', 'password-b')).toBeUndefined();
  expect(await users.authenticate('a', '')).toBeUndefined();
  expect(await users.authenticate('nobody', '')).toBeUndefined();
  expect(folderContent(home)).not.toContain('password-a');
});

test('a password that has passed stops working once it is changed', async () => {
  const { users } = await setUp();
  await users.authenticate('a', 'password-a');
  await users.save({ name: 'a', password: 'changed' });
  expect(await users.authenticate('a', 'password-a')).toBeUndefined();
  expect(await users.authenticate('a', 'changed')).toEqual({ name: 'a', adHoc: true });
});

test('replacing the set keeps untouched passwords and access, also through a change of name', async () => {
  const { users, access, a, b, revisions } = await setUp();
  await users.associate({ mode: 'grant', users: [a, b], definitions: ['x'] });
  await users.replaceAll(
    [
      { name: 'c', id: a },
      { name: 'a', password: 'new' },
    ],
    revisions,
  );
  expect(await access()).toEqual({ a: '', c: 'x' });
  expect(await users.authenticate('c', 'password-a')).toEqual({ name: 'c', adHoc: true });
  expect(await users.authenticate('a', 'new')).toEqual({ name: 'a', adHoc: false });
});

test.each([
  [[{ name: 'c' }], 'The new user "c" needs a password.'],
  [[{ name: 'a' }, { name: 'a' }], 'The user "a" is listed twice.'],
  [[{ name: 'c:d', password: 'p' }], 'cannot hold a colon'],
])('a wrong set changes nothing: %j', async (edits, message) => {
  const { users, access, revisions } = await setUp();
  await expect(users.replaceAll(edits, revisions)).rejects.toThrow(message);
  expect(await access()).toEqual({ a: '', b: '' });
});

test('each submit mode changes only what it names', async () => {
  const { users, access, a, b } = await setUp();
  await users.associate({ mode: 'grant', users: [a, b], definitions: ['x', 'y'] });
  expect(await access()).toEqual({ a: 'xy', b: 'xy' });
  await users.associate({ mode: 'users-of-definition', definition: 'x', users: [b], before: [a, b] });
  expect(await access()).toEqual({ a: 'y', b: 'xy' });
  await users.associate({ mode: 'definitions-of-user', user: a, definitions: ['x'], before: ['y'] });
  expect(await access()).toEqual({ a: 'x', b: 'xy' });
  await users.associate({ mode: 'revoke', users: [b], definitions: ['x'] });
  expect(await access()).toEqual({ a: 'x', b: 'y' });
  expect([await users.mayRun('a', 'x'), await users.mayRun('a', 'y')]).toEqual([true, false]);
});

test('access outlasts storing a definition again, but not deleting it or the user', async () => {
  const { users, definitions, save, access, a, b } = await setUp();
  await users.associate({ mode: 'grant', users: [a, b], definitions: ['x', 'y'] });
  await save('x');
  await definitions.remove(['y']);
  await save('y');
  await users.remove(['b']);
  await users.save({ name: 'b', password: 'new' });
  expect(await access()).toEqual({ a: 'x', b: '' });
});

test('a user who is removed and added again in one step inherits nothing', async () => {
  const { users, access, a, revisions } = await setUp();
  await users.associate({ mode: 'grant', users: [a], definitions: ['x'] });
  await expect(users.replaceAll([{ name: 'a' }], revisions)).rejects.toThrow('The new user "a" needs a password.');
  await users.replaceAll([{ name: 'a', password: 'new' }], revisions);
  expect(await access()).toEqual({ a: '' });
  expect(await users.authenticate('a', 'password-a')).toBeUndefined();
  expect(await users.authenticate('a', 'new')).toEqual({ name: 'a', adHoc: false });
  await expect(users.associate({ mode: 'grant', users: [a], definitions: ['x'] })).rejects.toMatchObject(STALE);
});

test('two users who swap their names keep their own passwords and access', async () => {
  const { users, access, a, b, revisions } = await setUp();
  await users.associate({ mode: 'grant', users: [a], definitions: ['x'] });
  await users.replaceAll(
    [
      { id: a, name: 'b' },
      { id: b, name: 'a' },
    ],
    revisions,
  );
  expect(await access()).toEqual({ a: '', b: 'x' });
  expect(await users.authenticate('b', 'password-a')).toEqual({ name: 'b', adHoc: true });
});

test.each<[string, (users: Users) => Promise<void>]>([
  ['added', (users) => users.save({ name: 'c', password: 'p' })],
  ['removed', (users) => users.remove(['b'])],
  ['given another password', (users) => users.save({ name: 'b', password: 'p' })],
  ['barred from ad-hoc transfers', (users) => users.save({ name: 'a', adHoc: false })],
])('a set is refused once a user was %s elsewhere', async (_, change) => {
  const { users, a, revisions } = await setUp();
  await change(users);
  const before = await users.list();
  await expect(users.replaceAll([{ id: a, name: 'a', adHoc: true }], revisions)).rejects.toMatchObject(STALE);
  expect(await users.list()).toEqual(before);
});

test('access that was changed elsewhere is not replaced', async () => {
  const { users, access, a, b } = await setUp();
  await users.associate({ mode: 'grant', users: [b], definitions: ['x'] });
  for (const change of [
    { mode: 'users-of-definition' as const, definition: 'x', users: [a], before: [] },
    { mode: 'definitions-of-user' as const, user: b, definitions: ['y'], before: [] },
  ])
    await expect(users.associate(change)).rejects.toMatchObject(STALE);
  expect(await access()).toEqual({ a: '', b: 'x' });
});
