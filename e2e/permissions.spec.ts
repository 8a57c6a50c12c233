import type { Locator, Page } from '@playwright/test';
import { absentDatabase, createDatabase, loginOf, missing } from '../test-support/index.ts';
import { setUp } from '../test-support/listener.ts';
import { expect, test } from './fixtures.ts';
import { checkLooks } from './looks.ts';
import {
  button,
  createLibrary,
  expectFinished,
  expectNotice,
  field,
  fillEnd,
  fillEnds,
  openPanel,
  region,
  rowsOf,
  storeAs,
  transferNow,
} from './steps.ts';

test.skip(missing('postgres', 'sqlite'), 'needs PostgreSQL');

const effects = (within: Page | Locator) =>
  within.getByRole('list', { name: 'Overwritten or removed' }).getByRole('listitem');
const option = (page: Page, label: string) => page.getByRole('checkbox', { name: label });
const OTHERS = 'CREATE TABLE books (id INT); CREATE TABLE payroll (id INT); INSERT INTO books VALUES (7)';

test('the Plan, the question and the result show one list, and the answer covers that list alone', async ({
  app: { page },
}) => {
  const [from, to] = [await createLibrary('sqlite'), await createDatabase('postgres')];
  await to.exec(OTHERS);
  await fillEnds(page, from.url, to.url);
  const dialog = page.getByRole('dialog');
  await button(page, 'TRANSFER NOW').click();
  await expect(effects(dialog)).toContainText(['"books" is overwritten']);
  await expect(effects(dialog)).toHaveCount(1);
  await button(dialog, 'Cancel').click();

  await openPanel(page, 'Options');
  await option(page, 'Remove other tables').check();
  await checkLooks(page, 'options');
  const listed = ['"books" is overwritten', '"payroll" is removed'];
  await button(page, 'Plan').click();
  await expect(effects(dialog)).toContainText(listed);
  await checkLooks(page, 'plan-effects');
  await button(dialog, 'Done').click();

  await button(page, 'TRANSFER NOW').click();
  await expect(effects(dialog)).toContainText(listed);
  await checkLooks(page, 'confirm-effects');
  await to.exec('CREATE TABLE latecomer AS SELECT 1 AS id');
  await button(dialog, 'Replace and Transfer').click();
  await expectFinished(page, 1, 'failure');
  await expect(effects(page)).toHaveCount(3);
  await checkLooks(page, 'console-refused');
  expect(await to.query('SELECT * FROM latecomer, books')).toEqual(['1|7']);

  await to.exec('DROP TABLE latecomer');
  await openPanel(page, 'Transfers');
  await button(page, 'TRANSFER NOW').click();
  await button(dialog, 'Replace and Transfer').click();
  await expectFinished(page, 2);
  await expect(effects(page)).toContainText(listed);
  await expect(page.getByRole('group', { name: 'Inserted' })).toContainText('5');
  await expect(rowsOf(page, 'Progress by table', 'books')).toContainText(/3\s*3\s*0\s*1$/);
  await expect(rowsOf(page, 'Runs').first()).toContainText('5 inserted, 0 updated');
  await checkLooks(page, 'console-effects');
  expect(await to.query("SELECT count(*), to_regclass('payroll') FROM books")).toEqual(['3|NULL']);

  // The answer was for that run.
  await to.exec('CREATE TABLE payroll (id INT)');
  await button(page, 'Run Again').click();
  await expectFinished(page, 3);
  expect(await to.query("SELECT to_regclass('payroll')")).toEqual(['payroll']);
});

test('"Allow this in later runs too" stays with its destination', async ({ app: { page, cli } }) => {
  const [from, to, other] = [
    await createLibrary('sqlite'),
    await createDatabase('postgres'),
    await createDatabase('postgres'),
  ];
  for (const database of [to, other]) await database.exec(OTHERS);
  await fillEnds(page, from.url, to.url);
  await storeAs(page, 'Library');
  const dialog = page.getByRole('dialog');
  await button(page, 'TRANSFER NOW').click();
  await dialog.getByLabel('Allow this in later runs too').check();
  await button(dialog, 'Replace and Transfer').click();
  await expectFinished(page, 1);
  await to.exec('DROP TABLE books CASCADE; CREATE TABLE books (mine INT)');
  await setUp(cli, 'run', 'Library');
  expect(await to.query("SELECT count(*), to_regclass('payroll') FROM books")).toEqual(['3|payroll']);

  await to.exec('DROP TABLE books CASCADE; CREATE TABLE books (mine INT)');
  await openPanel(page, 'Transfers');
  await transferNow(page, 3);
  await openPanel(page, 'Options');
  await expect(option(page, 'Replace existing tables')).toBeChecked();
  await expectNotice(page, /destination has changed/, () => field(page, 'Destination DB').fill(other.name));
  await expect(option(page, 'Replace existing tables')).not.toBeChecked();
  await storeAs(page, 'Library');
  expect((await cli.run(['run', 'Library'])).status).toBe(1);
  await button(page, 'TRANSFER NOW').click();
  await expect(effects(dialog)).toContainText(['"books" is overwritten']);
  expect(await other.query('SELECT * FROM books')).toEqual(['7']);
});

test('Store asks before it takes a name that is in use, and the new definition inherits nothing', async ({
  app: { page, cli },
}) => {
  const [from, to] = [await createLibrary('sqlite'), absentDatabase('sqlite')];
  await setUp(cli, 'definitions', 'add', 'Library', '--from', from.url, '--to', to.url, '--no-password');
  await setUp(cli, 'run', 'Library');
  const before = await setUp(cli, 'definitions', 'export');
  await fillEnds(page, from.url, to.url);
  await page.getByLabel('Transfer Definition Name').fill('Library');
  const dialog = page.getByRole('dialog');
  await button(page, 'Store').click();
  await expect(dialog).toContainText('Replace the definition “Library”?');
  await checkLooks(page, 'confirm-name');
  await button(dialog, 'Cancel').click();
  expect(await setUp(cli, 'definitions', 'export')).toBe(before);

  await button(page, 'Store').click();
  await expectNotice(page, /Replaced “Library”/, () => button(dialog, 'Replace').click());
  await expect(rowsOf(page, 'Stored definitions').getByLabel('Password Required')).toBeChecked();
  await button(page, 'TRANSFER NOW').click();
  await expect(effects(dialog)).toContainText([/"authors".*did not write/, /"books".*did not write/]);
  await button(dialog, 'Replace and Transfer').click();
  await expectFinished(page, 2);
  await openPanel(page, 'Transfers');
  await storeAs(page, 'Library');
  await transferNow(page, 3);
});

test('Run Again takes a corrected password and an unticked column, and stops once the definition is deleted', async ({
  app: { page, cli },
}) => {
  const [from, to] = [await createLibrary('postgres'), absentDatabase('sqlite')];
  await fillEnd(page, 'Source', Object.assign(new URL(from.url), { password: 'wrong' }).href);
  await fillEnd(page, 'Destination', to.url);
  await storeAs(page, 'Library');
  await button(page, 'TRANSFER NOW').click();
  await expectFinished(page, 1, 'failure');

  await openPanel(page, 'Transfers');
  await field(region(page, 'Source'), 'Password').fill(loginOf(from.url).password);
  await button(page, 'Show Tables').click();
  await button(page, 'authors').click();
  await openPanel(page.getByRole('dialog'), 'Columns and Types');
  await page.getByLabel('Copy note').uncheck();
  await button(page.getByRole('dialog'), 'Done').click();
  await storeAs(page, 'Library');
  await openPanel(page, 'Console');
  await button(page, 'Run Again').click();
  await expectFinished(page, 2);
  expect(await to.query('SELECT * FROM authors WHERE id = 2')).toEqual(['2|Sōseki']);

  await setUp(cli, 'definitions', 'remove', 'Library');
  await expectNotice(page, /"Library" was deleted/, () => button(page, 'Run Again').click());
});
