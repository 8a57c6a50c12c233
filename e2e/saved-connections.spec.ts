import { absentDatabase, missing } from '../test-support/index.ts';
import { withLogin } from '../test-support/logins.ts';
import { expect, test } from './fixtures.ts';
import { checkLooks } from './looks.ts';
import { button, createLibrary, field, fillEnd, fillEnds, region, rowsOf, storeAs, transferNow } from './steps.ts';

test.skip(missing('postgres', 'sqlite'), 'needs PostgreSQL');

test('a server is saved once, chosen at either end, and gets a new password in one place', async ({ app }) => {
  const { page, cli } = app;
  const grants = 'GRANT SELECT ON ALL TABLES IN SCHEMA public TO {login}; ALTER USER {login} CREATEDB';
  const [library, copy] = [await withLogin(await createLibrary('postgres'), grants), absentDatabase('postgres')];
  const [source, destination] = [region(page, 'Source'), region(page, 'Destination')];
  const dialog = (name: string) => page.getByRole('dialog', { name });
  await cli.run(['definitions', 'add', 'Earlier', '--from', library.url, '--to', 'earlier.db']);

  // The stored definition's password goes into the connection without being typed again.
  await fillEnds(page, library.url, 'unused.db');
  await storeAs(page, 'Nightly');
  await button(source, 'Saved connections').click();
  await page.getByRole('menuitem', { name: 'Save as a Connection…' }).click();
  await field(page, 'Connection Name').fill('Main');
  await button(dialog('New Connection'), 'Test Connection').click();
  await expect(dialog('New Connection')).toContainText('The source has 2 tables.');
  await checkLooks(page, 'connection-new');
  await button(page, 'Save').click();
  await expect(source.getByRole('group', { name: 'Saved connection' })).toContainText('Main');
  await expect(field(source, 'Password')).toBeHidden();

  await button(destination, 'Saved connections').click();
  await checkLooks(page, 'connection-menu');
  await page.getByRole('menuitem', { name: 'Main' }).click();
  await field(destination, 'Destination DB').fill(copy.name);
  await storeAs(page, 'Nightly');

  await library.exec(`ALTER USER ${new URL(library.url).username} PASSWORD 'second-secret'`);
  await button(page, 'Connections').click();
  await button(page, 'Use in 1 More').click();
  await expect(rowsOf(page, 'Saved connections')).toContainText(['Earlier, Nightly']);
  await checkLooks(page, 'connections');
  await button(page, 'Delete Main').click();
  await button(dialog('Delete'), 'Delete').click();
  await expect(dialog('Delete')).toContainText('used by the definition "Earlier", the definition "Nightly"');
  await button(page, 'Cancel').click();
  await button(page, 'Edit Main').click();
  await field(page, 'Connection Name').fill('Warehouse');
  await field(dialog('Edit Connection'), 'Password').fill('second-secret');
  await button(page, 'Save').click();
  await button(page, 'Done').click();

  await expect(destination.getByRole('group', { name: 'Saved connection' })).toContainText('Warehouse');
  await transferNow(page, 1);
  expect(await copy.query('SELECT count(*) FROM books')).toEqual(['3']);
  expect((await cli.run(['run', 'Earlier'])).status).toBe(0);

  // Fields that are not stored follow a connection too.
  await button(page, 'New transfer').click();
  await button(source, 'Saved connections').click();
  await page.getByRole('menuitem', { name: 'Warehouse' }).click();
  await fillEnd(page, 'Destination', 'once.db');
  await cli.run(['connections', 'edit', 'Warehouse', copy.url]);
  await expect(source.getByRole('group', { name: 'Saved connection' })).toContainText(`${new URL(copy.url).username}@`);
  await transferNow(page, 3);
});
