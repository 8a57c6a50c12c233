import type { User } from '../src-shared/users.ts';
import { type App, expect, test } from './fixtures.ts';
import { checkLooks } from './looks.ts';
import { button, field, region, rowsOf } from './steps.ts';

/** Opens Manage Passwords on the users ada and bob, of whom ada may run the definition Daily. */
async function managePasswords({ page, cli }: App) {
  const addUser = (name: string) => cli.run(['users', 'add', name], { input: `${name}-secret` });
  await cli.run(['definitions', 'add', 'Daily', '--from', 'shop.db', '--to', 'copy.db']);
  for (const name of ['ada', 'bob']) await addUser(name);
  await cli.run(['users', 'grant', 'ada', 'Daily']);
  await button(page, 'Manage Passwords for Stored Transfer Definitions').click();
  const pairs = region(page, 'All User Password Pairs');
  const associate = region(page, 'Associate User Password Pairs and Transfer Definitions');
  await rowsOf(associate, 'Transfer Definitions', 'Daily').click();
  return {
    pairs,
    associate,
    addUser,
    ticked: rowsOf(associate, 'Users').and(page.locator('[aria-selected=true]')),
    submit: async (section: typeof pairs) => {
      await button(section, 'SUBMIT').click();
      await expect(section.getByRole('status')).toBeVisible();
    },
    stored: async () => {
      const { users } = JSON.parse((await cli.run(['users', 'list', '--json'])).stdout) as { users: User[] };
      return users.map(({ name, definitions }) => [name, ...definitions].join(' '));
    },
  };
}

test('a renamed user stays ticked, and one who is added again inherits nothing', async ({ app }) => {
  const { pairs, associate, ticked, submit, stored } = await managePasswords(app);
  await rowsOf(associate, 'Users', 'bob').click();
  await button(app.page.getByRole('dialog'), 'Close').click();
  await button(app.page.getByRole('dialog', { name: 'Discard your changes?' }), 'Cancel').click();
  await field(pairs, 'User Name 1').fill('adele');
  await submit(pairs);
  await expect(ticked).toContainText(['adele', 'bob']);
  await submit(associate);
  expect(await stored()).toEqual(['adele Daily', 'bob Daily']);

  await button(pairs, 'Remove bob').click();
  await button(pairs, 'Add User').click();
  await field(pairs, 'User Name 2').fill('bob');
  await button(pairs, 'SUBMIT').click();
  await expect(pairs.getByRole('alert')).toContainText('The new user "bob" needs a password.');
  await field(pairs, 'Password 2').fill('another-secret');
  await submit(pairs);
  await expect(ticked).toHaveText([/adele/]);
  expect(await stored()).toEqual(['adele Daily', 'bob']);
});

test('neither SUBMIT undoes what was changed elsewhere', async ({ app }) => {
  const { pairs, associate, addUser, ticked, submit, stored } = await managePasswords(app);
  await field(pairs, 'User Name 2').fill('bert');
  await rowsOf(associate, 'Users', 'bob').click();
  await addUser('cy');
  await app.cli.run(['users', 'grant', 'cy', 'Daily']);
  for (const section of [pairs, associate]) {
    await button(section, 'SUBMIT').click();
    await expect(section.getByRole('alert')).toContainText('was changed elsewhere');
  }
  await checkLooks(app.page, 'passwords-stale');
  expect(await stored()).toEqual(['ada Daily', 'bob', 'cy Daily']);

  await button(associate, 'Reload').click();
  await expect(ticked).toHaveText([/ada/, /cy/]);
  // The other section has read the users again, but these edits still start from the old ones.
  await button(pairs, 'SUBMIT').click();
  await button(pairs, 'Reload').click();
  await expect(field(pairs, 'User Name 3')).toHaveValue('cy');
  await field(pairs, 'User Name 2').fill('bert');
  await submit(pairs);
  expect(await stored()).toEqual(['ada Daily', 'bert', 'cy Daily']);
});
