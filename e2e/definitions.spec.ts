import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from '@playwright/test';
import type { User } from '../src-shared/users.ts';
import { absentDatabase, loginOf, missing } from '../test-support/index.ts';
import { expect, test, type App } from './fixtures.ts';
import { checkLooks } from './looks.ts';
import { drivesElectron } from './real-window.ts';
import { button, createLibrary, expectNotice, field, fillEnds, region, rowsOf, storeAs, transferNow } from './steps.ts';

const listed = (page: Page, name?: string) => rowsOf(page, 'Stored definitions', name);
const selected = (page: Page) => listed(page).and(page.locator('[aria-selected=true]'));
const clipboard = (page: Page) => page.evaluate(() => navigator.clipboard.readText());

async function importFile({ page, cli }: App, content: string) {
  const file = join(cli.home, 'import.json');
  writeFileSync(file, content);
  const [chooser] = await Promise.all([page.waitForEvent('filechooser'), button(page, 'Import from JSON').click()]);
  await chooser.setFiles(file);
}

async function importNamed(app: App, names: string[]) {
  const end = (path: string) => ({ connector: 'sqlite', settings: { path } });
  const definitions = names.map((name) => ({ name, transfer: { from: end('from.db'), to: end(`${name}.db`) } }));
  await importFile(app, JSON.stringify({ format: 1, definitions }));
}

test('a definition survives a restart, and its password stays with the service and its host', async ({ app }) => {
  test.skip(missing('postgres', 'sqlite'), 'needs PostgreSQL');
  const [from, to, second] = [await createLibrary('sqlite'), absentDatabase('postgres'), absentDatabase('postgres')];
  const { password, port } = loginOf(to.url);
  await fillEnds(app.page, from.url, to.url);
  await button(app.page, 'Store').click();
  await expect(app.page.getByRole('alert')).toContainText('Give the definition a name');
  await storeAs(app.page, 'Nightly');
  await expect(app.page.getByLabel('Password Required')).toBeChecked();
  await expectNotice(app.page, /“Nightly” now need no password/, () =>
    field(app.page, 'Password NOT Required').check(),
  );
  await storeAs(app.page, 'Nightly');
  await field(app.page, 'Destination DB').fill(second.name);
  await expect(app.page.getByText('Edited', { exact: true })).toBeVisible();
  await storeAs(app.page, 'Weekly');

  await app.restart();
  const { page } = app;
  const replies: Promise<string>[] = [];
  page.on('requestfinished', (request) => {
    if (request.method() === 'POST') replies.push(request.response().then((response) => response?.text() ?? ''));
  });
  await expect(listed(page)).toHaveText([/Nightly.*Never run/, /Weekly.*Never run/]);
  await listed(page, 'Nightly').dblclick();
  await expect(listed(page, 'Nightly').getByLabel('Password NOT Required')).toBeChecked();
  await expect(field(page, 'Destination DB')).toHaveValue(to.name);
  await listed(page, 'Weekly').dblclick();
  await expect(field(page, 'Destination DB')).toHaveValue(second.name);
  await expect(listed(page, 'Weekly').getByLabel('Password Required')).toBeChecked();
  const destination = region(page, 'Destination');
  await expect(field(destination, 'Password')).toHaveValue('');
  await expect(field(destination, 'Password')).toHaveAttribute('placeholder', 'Stored, not shown');
  await transferNow(page, 1);
  expect(await second.query('SELECT count(*) FROM books')).toEqual(['3']);
  await expect(listed(page, 'Weekly')).toContainText('Succeeded, 5 rows');
  await checkLooks(page, 'definitions');

  await button(page, 'Copy the command line').click();
  await expect.poll(() => clipboard(page)).toBe('dataportal run Weekly');
  await button(page, 'Copy the trigger URL').click();
  await expect.poll(() => clipboard(page)).toMatch(/^http:.*:8281\/DataPortal\/Transfer\?TransferDef=Weekly$/);

  // The same server under another name would take the password, so its refusal shows that none was sent.
  await field(destination, 'Destination Host').fill(`localhost:${port}`);
  await expect(field(destination, 'Password')).toHaveAttribute('placeholder', 'Enter it again');
  await button(destination, 'Test Connection').click();
  await expect(destination.getByRole('alert')).toContainText(/password/i);

  // Electron asks where to save, in a dialog that Playwright cannot answer.
  if (!drivesElectron()) {
    const [download] = await Promise.all([
      page.waitForEvent('download'),
      page.getByLabel('Export the selected').click(),
    ]);
    const exported = readFileSync(await download.path(), 'utf8');
    expect(JSON.parse(exported)).toMatchObject({ definitions: [{ name: 'Weekly' }] });
    expect(exported).not.toContain('"password"');
  }
  const everything = (await Promise.all(replies)).join('\n');
  expect(everything).toContain(second.name);
  expect(everything).not.toContain(password);
});

test('an import asks for the secrets that its file names, and before it starts a schedule', async ({ app }) => {
  const { page, cli } = app;
  const dialog = page.getByRole('dialog');
  await expectNotice(page, /"format" must be 1\. Import takes/, () => importFile(app, '{ "definitions": [] }'));
  const settings = { host: 'db1.example', user: 'reader', database: 'shop', password: { env: 'SHOP_PASSWORD' } };
  const transfer = {
    from: { connector: 'postgres', settings },
    to: { connector: 'sqlite', settings: { path: 'a.db' } },
  };
  const schedule = { when: '0 0 1 1 *', timeZone: 'UTC', webhook: { env: 'CHAT_HOOK' } };
  await importFile(app, JSON.stringify({ format: 1, definitions: [{ name: 'Yearly', transfer, schedule }] }));
  await expect(dialog).toContainText('The source of “Yearly”, at db1.example');
  await dialog.getByLabel('SHOP_PASSWORD').fill('sesame');
  await dialog.getByLabel('CHAT_HOOK').fill('chat');
  await button(dialog, 'Import').click();
  await expect(dialog.getByRole('alert')).toContainText('The webhook: Give an http:// or https:// URL.');
  await checkLooks(page, 'import-questions');
  await dialog.getByLabel('CHAT_HOOK').fill('https://chat.example/sesame');
  await expectNotice(page, /"Yearly" is paused/, () => button(dialog, 'Import').click());
  await checkLooks(page, 'imported');
  expect((await cli.run(['definitions', 'show', 'Yearly'])).stdout).toContain('(password stored)');
  if (drivesElectron()) return;
  const [download] = await Promise.all([
    page.waitForEvent('download'),
    page.getByLabel('Export with variables').click(),
  ]);
  const exported = readFileSync(await download.path(), 'utf8');
  expect(exported).toMatch(/"env": "SHOP_PASSWORD"[^]*"paused": true[^]*"env": "CHAT_HOOK"/);
  expect(exported).toBe((await cli.run(['definitions', 'export'])).stdout);
});

test('a long list is imported, searched, selected with Ctrl and Shift, and deleted from', async ({ app }) => {
  const { page } = app;
  const dialog = page.getByRole('dialog');
  await expectNotice(page, /import.json is not JSON/, () => importFile(app, 'name,from,to'));
  const names = Array.from({ length: 1000 }, (_, index) => `Region ${String(index).padStart(3, '0')}`);
  await importNamed(app, names);
  const grid = page.getByRole('grid', { name: 'Stored definitions' });
  await expect(grid).toHaveAttribute('aria-rowcount', '1000');
  expect(await listed(page).count()).toBeLessThan(40);

  await importNamed(app, ['Region 000', 'Zone']);
  await expect(dialog.getByRole('listitem')).toHaveText(['Region 000']);
  await button(dialog, 'Replace').click();
  await expect(dialog).toBeHidden();
  await grid.press('End');
  await expect(selected(page)).toContainText(['Zone']);

  await page.getByLabel('Search definitions').fill('region 99');
  await expect(button(page, 'Delete')).toBeDisabled();
  await listed(page, '099').click();
  await listed(page, '399').click({ modifiers: ['Shift'] });
  // With Ctrl, a click on a radio button is for its row.
  await listed(page, '199')
    .getByText('NOT Required')
    .click({ modifiers: ['ControlOrMeta'] });
  await expect(selected(page)).toContainText(['099', '299', '399']);
  const open = listed(page).filter({ has: page.getByRole('radio', { name: 'NOT', checked: true }) });
  await page.getByRole('radiogroup', { name: '3 definitions' }).getByLabel('Password NOT Required').check();
  await expect(open).toContainText(['099', '299', '399']);
  await expect(open).toHaveCount(3);
  await checkLooks(page, 'definitions-selected');
  await button(page, 'Delete').click();
  await expect(dialog.getByRole('listitem')).toHaveText(['Region 099', 'Region 299', 'Region 399']);
  await checkLooks(page, 'confirm-delete');
  await button(dialog, 'Delete').click();
  await expect(dialog).toBeHidden();
  await page.getByLabel('Search definitions').clear();
  await expect(grid).toHaveAttribute('aria-rowcount', '998');
});

test('users are edited as a set, and associated in each of the three modes', async ({ app }) => {
  const { page, cli } = app;
  await importNamed(app, ['Daily', 'Hourly', 'Monthly']);
  const manage = button(page, 'Manage Passwords for Stored Transfer Definitions');
  await manage.click();
  const pairs = region(page, 'All User Password Pairs');
  const associate = region(page, 'Associate User Password Pairs and Transfer Definitions');
  await expect(pairs).toContainText('No users');
  await checkLooks(page, 'passwords-empty');
  const stored = async () => {
    const { users } = JSON.parse((await cli.run(['users', 'list', '--json'])).stdout) as { users: User[] };
    return users.map(({ name, definitions }) => `${name}: ${definitions.join(' ')}`.trim());
  };
  const submit = async (section: typeof pairs, name = 'SUBMIT') => {
    await button(section, name).click();
    await expect(section.getByRole('status')).toBeVisible();
  };

  for (const [index, name] of ['ada', 'bob', 'cy'].entries()) {
    await button(pairs, 'Add User').click();
    await page.keyboard.type(name);
    if (name !== 'cy') await field(pairs, `Password ${index + 1}`).fill(`${name}-secret`);
  }
  await button(pairs, 'SUBMIT').click();
  await expect(pairs.getByRole('alert')).toContainText('cy');
  await field(pairs, 'Password 3').fill('cy-secret');
  await field(pairs, 'Ad hoc 3').check();
  await submit(pairs);
  await expect(field(pairs, 'Password 1')).toHaveValue('');
  await expect(field(pairs, 'Ad hoc 3')).toBeChecked();

  const user = (name?: string) => rowsOf(associate, 'Users', name);
  const definition = (name?: string) => rowsOf(associate, 'Transfer Definitions', name);
  const lit = page.locator('[aria-selected=true]');
  await definition('Daily').click();
  await user('ada').click();
  await user('bob').click();
  await submit(associate);
  await definition('Hourly').click();
  await expect(user().and(lit)).toHaveCount(0);
  await definition('Daily').click();
  await expect(user().and(lit)).toContainText(['ada', 'bob']);
  await checkLooks(page, 'passwords');

  await associate.getByLabel('Highlight the definitions of one selected user').check();
  await user('bob').click();
  await expect(definition().and(lit)).toContainText(['Daily']);
  await definition('Daily').click();
  await definition('Hourly').click();
  await submit(associate);
  expect(await stored()).toEqual(['ada: Daily', 'bob: Hourly', 'cy:']);

  await associate.getByLabel('Apply the selected users to the selected definitions').check();
  await user('ada').click();
  await user('cy').click({ modifiers: ['Shift'] });
  await definition('Monthly').click();
  await submit(associate);
  await user('ada').click();
  await user('bob').click();
  await submit(associate, 'Take Access Away');
  expect(await stored()).toEqual(['ada: Daily Monthly', 'bob: Hourly Monthly', 'cy:']);

  await button(pairs, 'Remove bob').click();
  await field(pairs, 'User Name 1').fill('adele');
  await page.keyboard.press('Escape');
  await button(page.getByRole('dialog', { name: 'Discard your changes?' }), 'Cancel').click();
  await submit(pairs);
  await page.keyboard.press('Escape');
  await expect(manage).toBeFocused();
  await listed(page, 'Monthly').click();
  await page.keyboard.press('Delete');
  await button(page.getByRole('dialog'), 'Delete').click();
  await expect(listed(page)).toHaveCount(2);
  expect(await stored()).toEqual(['adele: Daily', 'cy:']);
});
