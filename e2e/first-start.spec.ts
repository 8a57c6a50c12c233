import { once } from 'node:events';
import { createServer } from 'node:net';
import { clients } from '../test-support/clients.ts';
import { createCli } from '../test-support/index.ts';
import { expect, test } from './fixtures.ts';
import { checkLooks } from './looks.ts';
import { button, expectFinished, expectNotice, field, openPanel, region, rowsOf } from './steps.ts';

test("a newcomer's first click copies the sample", async ({ app }) => {
  const { page } = app;
  await expect(page.getByRole('tablist', { name: 'Main' }).getByRole('tab')).toContainText([
    'Transfers',
    'Console',
    'Listeners',
    'Portal',
  ]);
  await expect(field(page, 'DataSource')).toHaveValue('Sample');
  await expect(rowsOf(page, 'Source tables')).toHaveCount(5);
  for (const control of [field(page, 'Source Host'), field(page, 'Database File'), button(page, 'TRANSFER NOW')])
    await expect(control).toBeInViewport({ ratio: 1 });
  const file = await field(region(page, 'Destination'), 'Database File').inputValue();
  await checkLooks(page, 'first-start');

  await app.openTab('Console');
  await expect(page.getByText('Nothing has run yet')).toBeVisible();
  await checkLooks(page, 'console-empty');
  await app.openTab('Transfers');

  await button(page, 'TRANSFER NOW').click();
  await expectFinished(page, 1);
  expect(await clients.sqlite(file, 'SELECT count(*) FROM orders; SELECT city FROM stores WHERE id = 5')).toEqual([
    '2000',
    '東京',
  ]);
  await expect(rowsOf(page, 'Progress by table', 'orders')).toContainText(/Done.*2,000/);
  await expect(page.getByRole('log')).toContainText(/created.*database|database.*created/i);
  await checkLooks(page, 'console-succeeded');

  await button(page, 'Clear Status').click();
  await expect(page.getByText('Status is clear')).toBeVisible();
  await openPanel(page, 'Info');
  await expect(page.getByText('A SQLite database is one file')).toBeVisible();
  await checkLooks(page, 'console-info');
  await rowsOf(page, 'Runs').click();
  await expectFinished(page, 1);
});

test('the keyboard alone stores and runs a transfer, and the theme is remembered', async ({ app: { page } }) => {
  await button(page, 'Test Connection').press('Enter');
  await expect(region(page, 'Destination').getByRole('status')).toBeVisible();
  await expect(button(page, 'Test Connection')).toBeFocused();

  await page.getByLabel('Transfer Definition Name').pressSequentially('Tea');
  await expectNotice(page, /Stored “Tea”/, () => page.keyboard.press('ControlOrMeta+s'));
  await expect(rowsOf(page, 'Stored definitions')).toContainText(['Tea']);
  await page.getByRole('grid', { name: 'Stored definitions' }).focus();
  await page.keyboard.press('Tab');
  await expectNotice(page, /“Tea” now need no password/, () => page.keyboard.press('ArrowRight'));

  await page.getByRole('grid', { name: 'Source tables' }).focus();
  for (const key of ['End', 'ArrowUp', 'Space']) await page.keyboard.press(key);
  await expect(page.getByText('4 of 5 chosen')).toBeVisible();
  await page.keyboard.press('Enter');
  await expect(page.getByRole('table', { name: 'First rows' })).toBeVisible();
  await page.keyboard.press('Escape');
  await expect(page.getByRole('grid', { name: 'Source tables' })).toBeFocused();

  await expectNotice(page, /Stored “Tea”/, () => page.keyboard.press('ControlOrMeta+s'));
  await page.keyboard.press('ControlOrMeta+Enter');
  await expectFinished(page, 1);
  await expect(rowsOf(page, 'Progress by table')).toHaveCount(4);
  await expect(page.getByRole('tab', { name: 'Console' })).toBeFocused();
  await page.keyboard.press('Alt+1');
  await expect(rowsOf(page, 'Stored definitions')).toContainText(['Succeeded']);

  await button(page, 'Switch to the dark theme').press('Enter');
  await page.reload();
  await expect(page.locator('html')).toHaveAttribute('data-mantine-color-scheme', 'dark');
});

test('a link that is out of date, and a service that has stopped, are explained', async ({ page }) => {
  const service = createCli().start(['serve']);
  try {
    const [link] = await service.waitFor(/http:\S+#token=\S+/);
    await page.goto(`${link}stale`);
    await expect(page.getByRole('main').getByRole('alert')).toContainText('This link is incomplete or out of date');
    await checkLooks(page, 'stale-link');
    await page.goto(link);
    await expect(rowsOf(page, 'Source tables')).toHaveCount(5);
    await expect(page.getByRole('alert')).toBeHidden();
  } finally {
    await service.stop();
  }
  await expect(page.getByRole('banner').getByRole('alert')).toHaveText('No connection to the DataPortal service');
  await button(page, 'TRANSFER NOW').click();
  // The list of definitions says so by itself, and TRANSFER NOW once it is pressed.
  await expect(page.getByRole('main').getByRole('alert')).toContainText(Array(2).fill('Is it still running?'));
});

test("the sample works when another program has the Portal's usual port", async ({ page }) => {
  const squatter = createServer().listen(8280, '127.0.0.1');
  // If it cannot listen, the port is taken all the same.
  await once(squatter, 'listening').catch(() => undefined);
  const service = createCli().start(['serve']);
  try {
    await page.goto((await service.waitFor(/http:\S+#token=\S+/))[0]);
    await button(page, 'TRANSFER NOW').click();
    await expectFinished(page, 1);
  } finally {
    squatter.close();
    await service.stop();
  }
});
