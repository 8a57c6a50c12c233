import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from '@playwright/test';
import { clients } from '../test-support/clients.ts';
import { absentDatabase, createDatabase, missing, startServer } from '../test-support/index.ts';
import { type App, expect, test } from './fixtures.ts';
import { checkLooks } from './looks.ts';
import { expectFinished, expectNotice, rowsOf } from './steps.ts';

const press = (page: Page, name: string) => page.getByRole('button', { name, exact: true }).click();

async function paste(page: Page, group: string, url: string) {
  await page.getByRole('group', { name: group, exact: true }).getByRole('button', { name: 'Paste a URL' }).click();
  await page.getByLabel('Connection URL').fill(url);
  await page.keyboard.press('Enter');
}

test('a share goes from set-up to a reader’s query, a reset and its removal', async ({ app }) => {
  test.skip(missing('postgres'));
  test.slow();
  // What other tests grant to everyone would make a shared server unfit.
  const server = await startServer('postgres');
  try {
    const [source, workspace, { page }] = [await server.createDatabase(), absentDatabase('postgres', server.url), app];
    await source.exec(`CREATE TABLE customers AS SELECT 1 AS id, 'Ann' AS name, 'ann@private.example' AS email;
      CREATE TABLE orders AS SELECT 7 AS id`);
    await app.openTab('Portal');
    await press(page, 'New Share');
    await page.getByLabel('Share Name').fill('Sales');
    await paste(page, 'Source', source.url);
    await paste(page, 'Workspace', workspace.url);
    await expect(page.getByRole('button', { name: 'Create Read-Only Workspace' })).toBeDisabled();
    await press(page, 'Set Up Credentials');
    const secret = page.getByRole('textbox', { name: "Reader's Password" });
    const password = await secret.inputValue();
    const [download] = await Promise.all([page.waitForEvent('download'), press(page, 'Download')]);
    expect(readFileSync(await download.path(), 'utf8')).toBe(password);
    await checkLooks(page, 'share-new');
    await press(page, 'Create Read-Only Workspace');

    await press(page, 'Add Table');
    await page.getByLabel('Source Table', { exact: true }).selectOption('customers');
    await page.getByLabel('Name in the Workspace').fill('clients');
    await page.getByLabel('Load Type').selectOption('Full Load (Copy)');
    await page.getByLabel('Copy email').uncheck();
    await checkLooks(page, 'share-table');
    await press(page, 'Add');
    await expect(page.getByRole('row', { name: /customers clients Full Load \(Copy\) email/ })).toBeVisible();
    await checkLooks(page, 'share-tables');
    await page.getByRole('dialog').getByRole('tab', { name: 'Connection' }).click();
    const url = await page.getByRole('textbox', { name: 'URL', exact: true }).inputValue();
    const read = (sql: string, word = password) =>
      clients.postgres(Object.assign(new URL(url), { password: word }).href, sql);
    const loaded = (sql: string, rows: string[]) => expect.poll(() => read(sql).catch(String)).toEqual(rows);
    await checkLooks(page, 'share-connection');
    await page.getByRole('dialog').getByRole('tab', { name: 'Tables' }).click();
    await press(page, 'Run All Tables');
    await loaded('SELECT * FROM clients', ['1|Ann']);

    await app.cli.run(['definitions', 'add', 'Nightly', '--from', source.url, '--to', 'copy.db', '--table', 'orders']);
    await app.openTab('Portal');
    await press(page, 'Open Sales');
    await press(page, 'Copy Configuration');
    await press(page, 'Copy');
    await expect(page.getByRole('dialog', { name: 'Sales 2' })).toBeVisible();
    await press(page, 'Import from a Definition');
    await page.getByRole('combobox', { name: 'Definition' }).selectOption('Nightly');
    await press(page, 'Import');
    await press(page, 'Run orders');
    await loaded('SELECT * FROM orders', ['7']);

    await app.openTab('Portal');
    await checkLooks(page, 'shares');
    await press(page, 'Open Sales 2');
    await page.getByRole('dialog').getByRole('tab', { name: 'Schedule' }).click();
    await expect(page.getByRole('dialog').getByRole('button', { name: 'Add Schedule' })).toBeVisible();
    await press(page, 'Clean Up Workspace');
    await press(page, 'Clean Up');
    await press(page, 'Reset Credentials');
    await press(page, 'Reset');
    const renewed = await secret.inputValue();
    await expect(read('SELECT 1')).rejects.toThrow('authentication failed');
    await expect(read('SELECT * FROM orders', renewed)).rejects.toThrow('does not exist');
    expect(await read('SELECT name FROM clients', renewed)).toEqual(['Ann']);
    await press(page, 'Done');
    await page.getByRole('dialog').getByRole('button', { name: 'Close' }).click();

    await press(page, 'Delete Sales 2');
    await expect(page.getByLabel('Also remove the workspace')).toBeHidden();
    await press(page, 'Delete');
    await press(page, 'Delete Sales');
    await page.getByLabel('Also remove the workspace').check();
    await press(page, 'Delete');
    await expect(page.getByText('Nothing is shared')).toBeVisible();
    expect(await workspace.exists()).toBe(false);

    await app.cli.run(['shares', 'create', 'Gone', '--from', source.url, '--to', workspace.url]);
    await app.cli.run(['shares', 'copy', 'Gone', 'Gone 2']);
    await server.stop();
    expect((await app.cli.run(['shares', 'delete', 'Gone 2'])).stderr).toContain('add --forget');
    expect((await app.cli.run(['shares', 'delete', 'Gone 2', '--forget'])).stdout).toContain('can still read them');
    await expect(page.getByRole('button', { name: 'Delete Gone 2' })).toBeHidden();
    await press(page, 'Delete Gone');
    await page.getByLabel('Also remove the workspace').check();
    await press(page, 'Delete');
    await expect(page.getByRole('alert')).toContainText('No connection');
    await checkLooks(page, 'share-server-gone');
    await press(page, 'Delete Without the Server…');
    await expect(page.getByRole('dialog')).toContainText(`the login "${workspace.name}_reader" can still read`);
    await checkLooks(page, 'share-left-on-server');
    await press(page, 'Delete Here Only');
    await expect(page.getByText('Nothing is shared')).toBeVisible();
  } finally {
    await server.stop();
  }
});

/** A snapshot share that has run: the customers without their email, and the orders as a Clone. */
async function sales({ cli }: App) {
  const source = await createDatabase('sqlite');
  await source.exec(`CREATE TABLE customers AS SELECT 1 AS id, 'Ann' AS name, 'ann@private.example' AS email;
    CREATE TABLE orders AS SELECT 7 AS id; CREATE TABLE payroll AS SELECT 900 AS salary`);
  const shares = (...args: string[]) => cli.run(['shares', ...args]);
  await shares('create', 'Sales', '--from', source.url);
  await shares('add', 'Sales', 'customers', 'orders', '--column', 'customers.email:ignore');
  await shares('run', 'Sales');
  const read = (sql: string) => clients.sqlite(join(cli.home, 'shares/share_sales/published.db'), sql);
  return { source, shares, read };
}

test('new columns wait for their owner, and an import brings no hidden one back', async ({ app }) => {
  test.skip(missing('sqlite'));
  test.slow();
  const [{ source, shares, read }, { page, cli }] = [await sales(app), app];
  await source.exec(`ALTER TABLE customers ADD phone DEFAULT '555'; ALTER TABLE customers ADD pin DEFAULT 1234;
    ALTER TABLE orders ADD total DEFAULT 25; ALTER TABLE orders ADD margin DEFAULT 4`);
  await cli.run(['definitions', 'add', 'Nightly', '--from', source.url, '--to', 'copy.db', '--table', 'customers']);
  await app.openTab('Portal');
  await press(page, 'Run Sales');
  await expect(page.getByText('New columns of "orders" are not shared: "total" and "margin".')).toBeVisible();
  await app.openTab('Portal');
  await page.getByText('4 new columns').scrollIntoViewIfNeeded();
  await checkLooks(page, 'shares-new-columns');

  await press(page, 'Open Sales');
  await press(page, 'Import from a Definition');
  await press(page, 'Import');
  await expect(page.getByRole('dialog', { name: 'Import from a Definition' })).toBeHidden();
  await expect(rowsOf(page, 'Shared tables')).toHaveText([/emailphone, pin$/, /total, margin$/]);
  await checkLooks(page, 'share-new-columns');
  await press(page, 'Edit customers');
  for (const column of ['email', 'pin']) await expect(page.getByLabel(`Copy ${column}`)).not.toBeChecked();
  await page.getByLabel('Copy phone').check();
  await checkLooks(page, 'share-table-new-columns');
  await press(page, 'Save');
  await press(page, 'Edit orders');
  await page.getByLabel('Share total').check();
  await checkLooks(page, 'share-clone-new-columns');
  await press(page, 'Save');
  await expect(rowsOf(page, 'Shared tables')).toHaveText([/pin, email$|email, pin$/, /\(Clone\)margin$/]);
  await shares('run', 'Sales');
  expect(await read('SELECT * FROM customers, orders')).toEqual(['1|Ann|555|7|25']);

  await press(page, 'Edit customers');
  // The command drops the table, which the editor's plan must have read by then.
  await expect(page.getByLabel('Destination Type of name')).toHaveAttribute('placeholder');
  await shares('add', 'Sales', 'customers', '--column', 'name:ignore');
  await press(page, 'Save');
  await expect(page.getByRole('alert')).toContainText('was changed elsewhere');
  await press(page, 'Reload');
  await expect(rowsOf(page, 'Shared tables', 'customers')).toContainText('name');
});

test('a table is saved after its hidden column was renamed, and the column stays hidden', async ({ app }) => {
  test.skip(missing('sqlite'));
  const [{ source, shares, read }, { page }] = [await sales(app), app];
  await source.exec('ALTER TABLE customers RENAME email TO mail');
  expect(await shares('add', 'Sales', 'customers', '--filter', 'id > 0')).toMatchObject({ status: 0 });
  await app.openTab('Portal');
  await press(page, 'Open Sales');
  await press(page, 'Edit customers');
  await expect(page.getByLabel('Copy mail')).not.toBeChecked();
  // The hint comes with the table's plan.
  await expect(page.getByLabel('Destination Type of name')).toHaveAttribute('placeholder');
  await page.getByLabel('Destination Column of name').fill('who');
  await checkLooks(page, 'share-renamed-column');
  await press(page, 'Save');
  await expect(rowsOf(page, 'Shared tables', 'customers')).toContainText(/\bmail/);
  await shares('run', 'Sales');
  expect(await read('SELECT *, who FROM customers')).toEqual(['1|Ann|Ann']);
});

test('under Transfers, a share loses an unticked table at once, and gains none', async ({ app }) => {
  test.skip(missing('sqlite'));
  const [{ read }, { page }] = [await sales(app), app];
  const tables = () => read("SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY 1");
  await page.reload();
  await page.getByRole('row', { name: /Sales/ }).dblclick();
  await page.getByLabel('Copy orders').uncheck();
  await expectNotice(page, /Removed from its workspace: orders/, () => press(page, 'Store'));
  expect(await tables()).toEqual(['customers']);

  await page.getByLabel('Copy payroll').check();
  await press(page, 'Store');
  const refusal = page.getByText('this would show its reader the table "payroll"');
  await expect(refusal).toBeVisible();
  await checkLooks(page, 'share-widening-refused');
  await press(page, 'TRANSFER NOW');
  await expectFinished(page, 2, 'failure');
  expect(await tables()).toEqual(['customers']);
});
