import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { test as base, expect, type Page } from '@playwright/test';
import { absentDatabase, createCli, createDatabase, loginOf, missing } from '../test-support/index.ts';
import { violationsOn } from './looks.ts';
import {
  addSlowDefinition,
  PASSWORD,
  type Served,
  serveListeners,
  setUp,
  smallSource,
  withQuery,
} from '../test-support/listener.ts';

const test = base.extend<object, { served: Served }>({
  served: [
    // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern
    async ({}, use) => {
      const cli = createCli();
      const { url } = await smallSource();
      await setUp(cli, 'publish', 'Fruit', '--from', url, '--public');
      await setUp(cli, 'users', 'add', 'ada', '--ad-hoc');
      await setUp(
        cli,
        'definitions',
        'add',
        '<Nightly>',
        '--from',
        url,
        '--to',
        absentDatabase('sqlite').url,
        '--no-password',
      );
      await addSlowDefinition(cli);
      const served = await serveListeners(cli);
      await use(served);
      await served.stop();
    },
    { scope: 'worker' },
  ],
});
test.skip(missing('sqlite', 'postgres'));
test.use({ ignoreHTTPSErrors: true });

const upperForm = (page: Page) => page.getByRole('region', { name: 'Transfer with explicit parameters' });
const lowerForm = (page: Page) => page.getByRole('region', { name: 'Run a stored definition' });
const succeeded = (page: Page) => expect(page.getByRole('status')).toContainText('Finished with success');
const history = ({ cli }: Served) => setUp(cli, 'history', '--json');

async function checkPage(page: Page, name: string) {
  const folder = process.env.DATAPORTAL_TEST_SCREENSHOTS;
  for (const [colorScheme, width] of [
    ['dark', 360],
    ['light', 1024],
  ] as const) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 700 });
    expect(await violationsOn(page)).toEqual([]);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(width);
    if (folder) await page.screenshot({ path: `${folder}/listener-${name}-${colorScheme}.png`, fullPage: true });
  }
}

test('the upper form runs a transfer over HTTPS, and a wrong login loses nothing that was typed', async ({
  page,
  served,
}) => {
  const to = absentDatabase('postgres');
  const { user, password } = loginOf(to.url);
  await page.goto(served.https);
  await checkPage(page, 'form');
  const form = upperForm(page);
  await form.getByLabel('Database vendor (DestDBVendorType) *').selectOption('postgres');
  const values = { DSHost: served.portal, DSName: 'Fruit', DestHost: new URL(to.url).host, DestDB: to.name };
  for (const [name, value] of Object.entries({
    ...values,
    DestUser: user,
    DestPassword: password,
    User: 'ada',
    Password: 'wrong',
  }))
    await form.getByLabel(`(${name})`).fill(value);
  await form.getByRole('button', { name: 'Transfer' }).click();
  await expect(page.getByRole('alert')).toContainText('password is wrong');
  await form.getByLabel('(Password)').fill(PASSWORD);
  await form.getByRole('button', { name: 'Transfer' }).click();
  await succeeded(page);
  await expect(page.getByRole('row', { name: 'DestPassword ********' })).toBeVisible();
  await expect(page.getByRole('row', { name: 'fruit done 3 3 0 0' })).toBeVisible();
  await checkPage(page, 'run');
  expect(await to.query('SELECT count(*) FROM fruit')).toEqual(['3']);
});

test('the form overwrites and removes tables as separate choices, and its pages list them', async ({
  page,
  served,
}) => {
  const to = await createDatabase('postgres');
  await to.exec('CREATE TABLE fruit (mine int); CREATE TABLE payroll (pay int)');
  const { user: DestUser, password: DestPassword } = loginOf(to.url);
  const values = { DSHost: served.portal, DSName: 'Fruit', DestHost: new URL(to.url).host, DestDB: to.name };
  const submit = async (choice?: string) => {
    await page.goto(served.http);
    const form = upperForm(page);
    await form.getByLabel('(DestDBVendorType)').selectOption('postgres');
    for (const [name, value] of Object.entries({ ...values, DestUser, DestPassword, User: 'ada', Password: PASSWORD }))
      await form.getByLabel(`(${name})`).fill(value);
    if (choice) await form.getByLabel(`(${choice})`).selectOption('true');
    await form.getByRole('button', { name: 'Transfer' }).click();
  };
  await submit();
  await expect(page.getByRole('list', { name: 'would overwrite' })).toContainText('"fruit" is overwritten');
  await checkPage(page, 'refused');
  await submit('ReplaceExisting');
  await expect(page.getByRole('list', { name: 'Overwritten or removed' })).toContainText('"fruit" is overwritten');
  expect(await to.query('SELECT count(*) FROM payroll')).toEqual(['0']);
  await submit('RemoveOthers');
  await expect(page.getByRole('list', { name: 'Overwritten or removed' })).toContainText('"payroll" is removed');
  await checkPage(page, 'effects');
});

test('a typed URL starts one run, and reloading starts no other', async ({ page, served }) => {
  await page.goto(withQuery(served.http, { TransferDef: '<Nightly>' }));
  await succeeded(page);
  await expect(page.getByRole('row', { name: 'TransferDef <Nightly>' })).toBeVisible();
  const before = await history(served);
  await page.reload();
  await succeeded(page);
  expect(await history(served)).toBe(before);
});

test("the lower form shows the chosen definition's parameters, and its run can be cancelled", async ({
  page,
  served,
}) => {
  await page.goto(served.http);
  const form = lowerForm(page);
  await expect(form.getByLabel('(Seconds)')).toBeHidden();
  await form.getByLabel('(TransferDef)').selectOption('Slow');
  await form.getByLabel('(Seconds)').fill('600');
  await form.getByRole('button', { name: 'Transfer' }).click();
  await expect(page.getByRole('status')).toContainText('Transferring');
  await checkPage(page, 'running');
  await page.getByRole('button', { name: 'Cancel' }).click();
  await expect(page.getByRole('status')).toContainText('Cancelled');
});

test('the form and the trigger URL start nothing while a required parameter is empty', async ({ page, served }) => {
  const before = await history(served);
  const { search } = new URL(await setUp(served.cli, 'listeners', 'url', 'Slow'));
  await page.goto(served.http + search);
  await expect(page.getByRole('alert')).toContainText('The parameter "Seconds" is missing.');
  await checkPage(page, 'missing');
  await page.goto(served.http);
  await lowerForm(page).getByLabel('(TransferDef)').selectOption('Slow');
  await lowerForm(page).getByRole('button', { name: 'Transfer' }).click();
  await expect(page.getByRole('alert')).toContainText('The parameter "Seconds" is missing.');
  expect(await history(served)).toBe(before);
});

test('a form that is sent twice appends once, with passwords held or not', async ({ page, served }) => {
  const [{ url }, to] = [await smallSource(), absentDatabase('sqlite')];
  const options = ['--from', url, '--to', to.url, '--query', 'SELECT id FROM fruit', '--mode', 'append'];
  await setUp(served.cli, 'definitions', 'add', 'Log', ...options);
  await setUp(served.cli, 'users', 'grant', 'ada', 'Log');
  /** A double click: the first submission arrives, and the browser drops its answer to send the second. */
  const submitTwice = async () => {
    await lowerForm(page)
      .locator('form')
      .evaluate(async (form: HTMLFormElement) => {
        const body = new FormData(form);
        await fetch(form.action, { method: 'POST', body, headers: { accept: 'text/html' }, redirect: 'manual' });
      });
    await lowerForm(page).getByRole('button', { name: 'Transfer' }).click();
    await succeeded(page);
  };

  await page.goto(served.http);
  await lowerForm(page).getByLabel('(TransferDef)').selectOption('Log');
  await lowerForm(page).getByLabel('(User)').fill('ada');
  await lowerForm(page).getByLabel('(Password)').fill(PASSWORD);
  await submitTwice();
  expect(await to.query('SELECT count(*) FROM query')).toEqual(['3']);

  await page.goto(withQuery(served.http, { TransferDef: 'Log', User: 'ada', Password: PASSWORD, Wait: 'maybe' }));
  await expect(page.getByLabel('(Password)')).toHaveAttribute('placeholder', 'As it was sent');
  await submitTwice();
  expect(await to.query('SELECT count(*) FROM query')).toEqual(['6']);
});

test.describe('without JavaScript', () => {
  test.use({ javaScriptEnabled: false });

  test('the form works, and the page follows the run', async ({ page, served }) => {
    for (const [definition, seconds] of [
      ['Slow', '1'],
      ['<Nightly>', ''],
    ] as const) {
      await page.goto(served.http);
      await lowerForm(page).getByLabel('(TransferDef)').selectOption(definition);
      await lowerForm(page).getByLabel('(Seconds)').fill(seconds);
      await lowerForm(page).getByRole('button', { name: 'Transfer' }).click();
      await succeeded(page);
    }
  });
});

test("another site's page starts nothing, and its link gets the form to confirm", async ({ page, served }) => {
  const stored = withQuery(served.http, { TransferDef: '<Nightly>' });
  const file = { DestDBVendorType: 'sqlite', DestDB: '"><i>.db', User: 'ada', Password: PASSWORD };
  const link = withQuery(served.http, { DSHost: served.portal, DSName: 'Fruit', ...file });
  const wiki = createServer((_, response) => {
    response.setHeader('content-type', 'text/html');
    response.end(
      `<img src="${stored}"><iframe src="${stored}"></iframe><a href="${link}" rel="noreferrer">Refresh</a>`,
    );
  });
  await once(wiki.listen(0, '127.0.0.1'), 'listening');
  const before = await history(served);
  await page.goto(`http://localhost:${(wiki.address() as AddressInfo).port}`);
  await page.getByRole('link', { name: 'Refresh' }).click();
  wiki.close().closeAllConnections();

  await expect(page.getByRole('alert')).toContainText('Confirm this transfer');
  await expect(page.getByLabel('(DestDB)')).toHaveValue(file.DestDB);
  await expect(page.getByLabel('(Password)')).toHaveValue('');
  await checkPage(page, 'confirm');
  await page.reload();
  await expect(page.getByRole('alert')).toContainText('Confirm this transfer');
  expect(await history(served)).toBe(before);
  await page.getByLabel('(DestDB)').fill('confirmed.db');
  await page.getByRole('button', { name: 'Transfer' }).click();
  await succeeded(page);
});
