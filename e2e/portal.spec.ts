import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { absentDatabase, createCli, createDatabase, freePort, missing } from '../test-support/index.ts';
import { type App, expect, test } from './fixtures.ts';
import { checkLooks } from './looks.ts';

const card = (app: App, name: string) => app.page.getByRole('region', { name, exact: true });

async function turnOn(app: App, name: string) {
  const port = await freePort();
  await card(app, name).getByLabel('Port', { exact: true }).fill(String(port));
  await card(app, name).getByRole('switch').press('Space');
  await expect(card(app, name).getByRole('status')).toContainText(`:${port}`);
  return port;
}

async function source() {
  const database = await createDatabase('postgres');
  await database.exec(`CREATE TABLE orders AS SELECT 7 AS id; CREATE TABLE payroll AS SELECT 1 AS id`);
  return database;
}

test('a DataSource is published with its users, read over HTTPS, edited and withdrawn', async ({ app }) => {
  test.skip(missing('postgres', 'sqlite'));
  const [from, to, client, { page }] = [await source(), absentDatabase('sqlite'), createCli(), app];
  await app.openTab('Portal');
  const port = await turnOn(app, 'HTTPS Portal');
  const [download] = await Promise.all([
    page.waitForEvent('download'),
    page.getByRole('link', { name: 'Export' }).click(),
  ]);
  await download.saveAs(join(client.home, 'portal.pem'));
  await checkLooks(page, 'portal');
  const read = (name: string) =>
    client.run([
      'transfer',
      '--from',
      `portals://ann:word@localhost:${port}/${name}?keystoreFile=portal.pem`,
      '--to',
      to.url,
      '--replace-existing',
    ]);

  const publish = card(app, 'DataSources').getByRole('button', { name: 'Publish' });
  const dialog = page.getByRole('dialog');
  await publish.click();
  await dialog.getByLabel('DataSource Name').press('Escape');
  await expect(dialog).toBeHidden();
  await publish.click();
  await dialog.getByLabel('DataSource Name').fill('Sales');
  // Escape no longer closes it, now that it holds work.
  await page.keyboard.press('Escape');
  await dialog.getByRole('button', { name: 'Close' }).click();
  await page.getByRole('dialog', { name: 'Discard your changes?' }).getByRole('button', { name: 'Cancel' }).click();
  await dialog.getByRole('button', { name: 'Paste a URL' }).click();
  await page.getByLabel('Connection URL').fill(from.url);
  await page.keyboard.press('Enter');
  await page.getByRole('button', { name: 'Test Connection' }).click();
  await expect(dialog.getByRole('status')).toContainText('2 tables');
  await dialog.getByText('Chosen Tables').click();
  await dialog.getByRole('button', { name: 'Publish' }).click();
  await expect(dialog.getByRole('alert')).toContainText('Choose a table');
  await dialog.getByRole('combobox', { name: 'Tables' }).click();
  await page.getByRole('option', { name: 'orders' }).click();
  await dialog.getByRole('combobox', { name: 'Tables' }).fill('pay');
  const [list, input] = [page.getByRole('listbox'), dialog.getByRole('combobox', { name: 'Tables' })];
  await expect.poll(async () => (await list.boundingBox())!.y - (await input.boundingBox())!.y).toBeLessThan(0);
  await checkLooks(page, 'portal-chosen');
  await input.fill('ordres');
  await input.press('Enter');
  await dialog.getByRole('button', { name: 'Publish' }).click();
  await expect(dialog.getByRole('alert').last()).toContainText('ordres');
  await input.press('Backspace');
  await dialog.getByRole('button', { name: 'Add User' }).click();
  await expect(dialog.getByLabel('User 1')).toBeFocused();
  await dialog.getByLabel('User 1').fill('ann');
  await dialog.getByLabel('Password 1').fill('word');
  await checkLooks(page, 'portal-publish');
  await dialog.getByRole('button', { name: 'Publish' }).click();
  await expect(card(app, 'DataSources').getByRole('row', { name: /Sales.*orders ann/ })).toBeVisible();
  expect(await read('Sales')).toMatchObject({ status: 0 });
  expect(await to.query('SELECT * FROM orders')).toEqual(['7']);
  await expect(to.query('SELECT * FROM payroll')).rejects.toThrow('no such table');

  // Neither the database's password nor the user's is shown, and both stay.
  await page.getByRole('button', { name: 'Edit Sales' }).click();
  for (const label of ['Password', 'Password 1'])
    await expect(dialog.getByLabel(label, { exact: true })).toHaveValue('');
  await dialog.getByLabel('DataSource Name').fill('Twice');
  await dialog.getByText('Query', { exact: true }).click();
  await dialog.getByLabel('SQL').fill('SELECT id * 2 AS id FROM orders');
  await dialog.getByRole('button', { name: 'Save', exact: true }).click();
  await expect(dialog).toBeHidden();
  expect(await read('Twice')).toMatchObject({ status: 0 });
  expect(await to.query('SELECT * FROM Twice')).toEqual(['14']);

  await page.getByRole('button', { name: 'Withdraw Twice' }).click();
  await dialog.getByRole('button', { name: 'Withdraw' }).click();
  await expect(dialog).toBeHidden();
  expect(await read('Twice')).toMatchObject({ status: 1 });
  const activity = card(app, 'Recent Activity');
  await expect(activity.getByRole('row', { name: /Twice.*Failed The Portal has no DataSource/ })).toBeVisible();
  await expect(activity.getByRole('row', { name: /Sales ann, 127.0.0.1 Ended 1 row sent/ })).toBeVisible();
  await activity.scrollIntoViewIfNeeded();
  await checkLooks(page, 'portal-activity');
});

test('an agent is set up from its downloaded file, loaded from, and revoked', async ({ app }) => {
  test.skip(missing('postgres', 'sqlite'));
  const [from, to, machine, { page }] = [await source(), absentDatabase('sqlite'), createCli(), app];
  await app.openTab('Portal');
  await app.cli.run(['portal', 'http', '--off']);
  await app.cli.run(['portal', 'https', '--port', String(await freePort())]);
  await page.getByRole('button', { name: 'New Agent' }).click();
  const dialog = page.getByRole('dialog');
  await dialog.getByLabel('Agent Name').fill('Plant');
  await dialog.getByLabel('Source 1').fill('Erp');
  await expect(dialog).toContainText('the HTTPS Portal, which is off');
  await checkLooks(page, 'agent-portal-off');
  await dialog.getByRole('button', { name: 'Create' }).click();
  await expect(dialog.getByRole('alert')).toContainText('Turn it on first');
  await dialog.getByRole('button', { name: 'Turn It On' }).click();
  await expect(dialog.getByRole('button', { name: 'Turn It On' })).toBeHidden();
  await dialog.getByRole('button', { name: 'Create' }).click();
  const key = await dialog.getByLabel('Key', { exact: true }).inputValue();
  await checkLooks(page, 'agent-key');
  const [download] = await Promise.all([
    page.waitForEvent('download'),
    dialog.getByRole('button', { name: 'Download' }).click(),
  ]);
  const config = readFileSync(await download.path(), 'utf8');
  expect(config).toContain(key);
  await dialog.getByRole('button', { name: 'Done' }).click();
  const row = card(app, 'Agents').getByRole('row', { name: /Plant/ });
  await expect(row).toContainText('Offline');

  writeFileSync(join(machine.home, 'appsettings.json'), config.replace(/(?<="StringConnection": ")/, from.url));
  const agent = machine.start(['agent', '--config', 'appsettings.json']);
  try {
    await expect(row).toContainText(/Online.*\(\d+\.\d+\.\d+\)/);
    await page.getByRole('button', { name: 'Edit Plant' }).click();
    await expect(dialog).toContainText('Erp: healthy');
    await checkLooks(page, 'agent');
    await dialog.getByRole('button', { name: 'Cancel' }).click();

    await app.openTab('Transfers');
    await card(app, 'Source').getByText('Database or File').click();
    await card(app, 'Source').getByLabel('DB Vendor Type').selectOption('Agent');
    await card(app, 'Source').getByLabel('Agent', { exact: true }).selectOption('Plant');
    await card(app, 'Source').getByLabel('DataSource').selectOption('Erp');
    await card(app, 'Destination').getByLabel('Database File', { exact: true }).fill(to.url);
    await page.getByRole('button', { name: 'TRANSFER NOW' }).click();
    await expect(page.getByText('FINISHED with success')).toBeVisible();
    await expect(page.getByText(/Agent "Plant": .* took the job/)).toBeVisible();
    expect(await to.query('SELECT * FROM orders')).toEqual(['7']);

    await app.openTab('Portal');
    await page.getByRole('button', { name: 'Edit Plant' }).click();
    await dialog.getByLabel('Agent Name').fill('Plant 2');
    await dialog.getByLabel('Timeout in seconds').fill('0');
    await dialog.getByRole('button', { name: 'Save', exact: true }).click();
    await page.getByRole('button', { name: 'Edit Plant 2' }).click();
    await expect(dialog.getByRole('button', { name: 'Forget Plant' })).toBeVisible();
    await checkLooks(page, 'agent-renamed');
    await dialog.getByRole('button', { name: 'Cancel' }).click();
    await app.openTab('Transfers');
    await expect(card(app, 'Source')).toContainText('Now named “Plant 2”');

    await app.openTab('Portal');
    await page.getByRole('button', { name: 'Revoke Plant' }).click();
    await dialog.getByRole('button', { name: 'Revoke' }).click();
    await expect(row).toContainText('Revoked');
    await checkLooks(page, 'portal-agents');
  } finally {
    await agent.stop();
  }
});

test('a DataSource shows the tables that it comes to, and is not saved over a change made elsewhere', async ({
  app,
}) => {
  test.skip(missing('postgres'));
  const [from, { page, cli }] = [await source(), app];
  await cli.run(['publish', 'Sales', '--from', from.url, '--user', 'ann'], { input: 'word' });
  await app.openTab('Portal');
  await page.getByRole('button', { name: 'Edit Sales' }).click();
  const dialog = page.getByRole('dialog');
  const press = (name: string) => dialog.getByRole('button', { name, exact: true }).click();
  const tables = dialog.getByRole('list', { name: 'Published tables' }).getByRole('listitem');
  await press('Show Tables');
  await expect(tables).toHaveText(['orders', 'payroll']);
  await dialog.getByText('Chosen Tables').click();
  await dialog.getByRole('combobox', { name: 'Tables' }).fill('p*');
  await page.keyboard.press('Enter');
  await dialog.getByLabel('DataSource Name').click();
  await expect(tables).toHaveText(['payroll']);
  await checkLooks(page, 'portal-published-tables');

  await press('Remove ann');
  await press('Add User');
  await dialog.getByLabel('User 1').fill('ann');
  await press('Save');
  await expect(dialog.getByRole('alert')).toContainText('The new user "ann" needs a password.');
  await dialog.getByLabel('Password 1').fill('another');
  await cli.run(['portal', 'grant', 'Sales', 'bo'], { input: 'word' });
  await press('Save');
  await expect(dialog.getByRole('alert')).toContainText('was changed elsewhere');
  await press('Reload');
  await expect(dialog.getByLabel('User 2')).toHaveValue('bo');

  await dialog
    .getByLabel('Host')
    .first()
    .fill(`127.0.0.1:${await freePort()}`);
  await press('Save');
  await expect(dialog.getByRole('alert')).toContainText('Cannot reach');
  await press('Save Without Checking');
  await expect(dialog).toBeHidden();
});
