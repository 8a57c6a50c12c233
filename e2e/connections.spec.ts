import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describeConnector } from '../src-main/connectors/endpoints.ts';
import { connectors } from '../src-main/connectors/registry.ts';
import { addFeatureSources } from '../src-main/shells/sources.ts';
import { absentDatabase, createCli, freePort, loginOf, missing } from '../test-support/index.ts';
import { expect, test } from './fixtures.ts';
import { checkLooks } from './looks.ts';
import { button, createLibrary, expectFinished, field, fillEnd, openPanel, region, rowsOf, segment } from './steps.ts';

test.skip(missing('postgres', 'mysql', 'sqlite'), 'needs the database servers');

test('a DataSource with a password arrives over HTTPS from a Portal that the Keystore File trusts', async ({ app }) => {
  const { page } = app;
  const [library, to, port] = [await createLibrary('mysql'), absentDatabase('postgres'), await freePort()];
  const publisher = createCli({ DATAPORTAL_PASSWORD: 'open sesame' });
  await publisher.run(['publish', 'Library', '--from', library.url, '--user', 'ada']);
  await publisher.run(['publish', 'Authors', '--from', library.url, '--table', 'authors', '--public']);
  await publisher.run(['portal', 'https', '--on', '--port', String(port), '--generate-certificate']);
  const trusted = join(publisher.home, 'trusted.pem');
  writeFileSync(trusted, (await publisher.run(['portal', 'https', '--export-certificate'])).stdout);
  const portal = publisher.start(['serve']);
  try {
    await portal.waitFor(/#token=/);
    await button(page, 'New transfer').click();
    await checkLooks(page, 'transfers-blank');
    const source = region(page, 'Source');
    await expect(field(source, 'Keystore File')).toBeHidden();
    await segment(source, 'HTTPS/SSL');
    await field(source, 'Source Host').fill(`localhost:${port}`);
    await button(source, 'Connect').click();
    await expect(source.getByRole('alert')).toContainText(/certificate/i);
    await checkLooks(page, 'source-untrusted');

    await field(source, 'Keystore File').fill(trusted);
    await button(source, 'Connect').click();
    await expect(field(source, 'DataSource').locator('option:enabled')).toHaveText(['Authors', 'Library']);
    await field(source, 'DataSource').selectOption('Authors');
    await expect(rowsOf(page, 'Source tables')).toContainText(['authors']);
    await expect(field(source, 'User Name')).toBeDisabled();
    await expect(field(source, 'Password')).toBeDisabled();
    await field(source, 'DataSource').selectOption('Library');
    await field(source, 'User Name').fill('ada');
    await field(source, 'Password').fill('wrong');

    const destination = region(page, 'Destination');
    const { host, port: serverPort, user, password } = loginOf(to.url);
    await field(destination, 'DB Vendor Type').selectOption('PostgreSQL');
    await field(destination, 'Destination Host').fill(`${host}:${serverPort}`);
    await field(destination, 'User Name').fill(user);
    await field(destination, 'Password').fill(password);
    await field(destination, 'Initial DB').fill('postgres');
    await field(destination, 'Destination DB').fill(to.name);
    await button(page, 'TRANSFER NOW').click();
    await expectFinished(page, 1, 'failure');
    await expect(page.getByRole('alert')).toContainText('Check the user name and password');
    expect(await to.exists()).toBe(false);
    await checkLooks(page, 'console-failed');

    await app.openTab('Transfers');
    await field(source, 'Password').fill('open sesame');
    await button(page, 'Show Tables').click();
    await expect(rowsOf(page, 'Source tables', 'books').first()).toBeAttached();
    await checkLooks(page, 'source-https');
    await button(page, 'TRANSFER NOW').click();
    await expectFinished(page, 2);
    expect(await to.query('SELECT title, price FROM books WHERE id = 2')).toEqual(['Krakatit|12.75']);
  } finally {
    await portal.stop();
  }
});

test("the destination has its vendor's fields and notes, takes a pasted URL, and is tested in place", async ({
  app,
}) => {
  const { page } = app;
  const to = await createLibrary('mysql');
  const destination = region(page, 'Destination');
  const labels = destination.locator('label');
  await expect(labels).toHaveText(['DB Vendor Type', 'Database File']);
  await field(destination, 'DB Vendor Type').selectOption('PostgreSQL');
  await expect(labels).toHaveText([
    'DB Vendor Type',
    'Destination Host',
    'User Name',
    'Password',
    'Initial DB',
    'Destination DB',
  ]);
  await button(destination, 'Info on PostgreSQL').click();
  await expect(page.getByRole('dialog')).toContainText('The default port is 5432');
  await checkLooks(page, 'vendor-notes');
  await page.keyboard.press('Escape');

  await page.evaluate((url) => navigator.clipboard.writeText(url), to.url);
  await field(destination, 'Destination Host').press('ControlOrMeta+v');
  await expect(field(destination, 'DB Vendor Type')).toHaveValue('mysql');
  await expect(field(destination, 'Destination DB')).toHaveValue(to.name);
  await expect(field(destination, 'Initial DB')).toBeHidden();
  await button(destination, 'Test Connection').click();
  await expect(destination.getByRole('status')).toContainText(/MariaDB|MySQL/);

  await field(destination, 'Password').fill('not the password');
  await expect(destination.getByRole('status')).toBeHidden();
  await button(destination, 'Test Connection').click();
  await expect(destination.getByRole('alert')).toContainText('Check the user name and password');
  await checkLooks(page, 'destination-refused');
  await button(destination, 'Advanced').click();
  await field(page, 'TLS').selectOption('verify');
  await checkLooks(page, 'advanced');
  await page.keyboard.press('Escape');
  await expect(button(destination, 'Advanced (1)')).toBeFocused();

  await app.openTab('Console');
  await openPanel(page, 'Info');
  await expect(page.getByText('The default port is 3306. No Initial DB is needed.')).toBeVisible();
  await app.openTab('Transfers');

  await fillEnd(page, 'Source', to.url);
  await button(region(page, 'Source'), 'Test Connection').click();
  await expect(rowsOf(page, 'Source tables')).toHaveCount(3);
  await segment(region(page, 'Source'), 'Portal');
  await segment(region(page, 'Source'), 'Database or File');
  await expect(field(page, 'Source DB')).toHaveValue(to.name);

  await field(destination, 'Destination DB').clear();
  await button(page, 'TRANSFER NOW').click();
  await expect(page.getByRole('alert')).toContainText('Database is missing');
});

test("every connector's form has the fields that it declares, inside its card", async ({ app: { page } }) => {
  addFeatureSources();
  await segment(page, 'Database or File');
  for (const role of ['source', 'destination'] as const) {
    const card = region(page, role === 'source' ? 'Source' : 'Destination');
    const offered = connectors
      .map(describeConnector)
      .filter(({ id, roles }) => id !== 'portal' && roles.includes(role));
    await expect(field(card, 'DB Vendor Type').locator('option')).toHaveText(offered.map(({ label }) => label));
    for (const { id, fields } of offered) {
      await field(card, 'DB Vendor Type').selectOption(id);
      const own = fields.filter((each) => (each.role ?? role) === role && !each.hidden);
      const advanced = own.filter((each) => each.advanced).length;
      await expect(card.locator('input, select'), id).toHaveCount(own.length - advanced + (role === 'source' ? 3 : 1));
      expect(await card.evaluate(({ scrollWidth, clientWidth }) => scrollWidth <= clientWidth), id).toBe(true);
      if (role === 'source') {
        const readsFiles = /^(csv|excel|parquet|json|access|feed)/.test(id);
        await openPanel(page, 'Tables');
        await expect(page.getByLabel('Choose by name or wildcard').first()).toBeVisible();
        await expect(page.getByRole('radiogroup', { name: 'What to read' }), id).toHaveCount(readsFiles ? 0 : 1);
      }
      if (advanced === 0) continue;
      await button(card, 'Advanced').click();
      await expect(page.getByRole('dialog').locator('input, select'), id).toHaveCount(advanced);
      await button(page, 'Done').click();
    }
  }
});

test('a connector that has never met its real server says so, and verifies by default', async ({ app }) => {
  const { page } = app;
  await button(page, 'New transfer').click();
  const destination = region(page, 'Destination');
  const verify = page.getByRole('checkbox', { name: 'Verify before the swap' });
  await field(destination, 'DB Vendor Type').selectOption('oracle');
  await expect(destination.getByRole('note')).toContainText('never been tested against Oracle itself');
  await openPanel(page, 'Options');
  await expect(verify).toBeChecked();
  await checkLooks(page, 'untried');
  await verify.uncheck();
  await expect(verify).not.toBeChecked();
  await verify.check();
  await field(destination, 'DB Vendor Type').selectOption('postgres');
  await expect(destination.getByRole('note')).toBeHidden();
  await expect(verify).not.toBeChecked();
});
