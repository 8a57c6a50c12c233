import { createDatabase, missing } from '../test-support/index.ts';
import { expect, test } from './fixtures.ts';
import { checkLooks } from './looks.ts';
import { button, expectFinished, field, fillEnds, openPanel, rowsOf } from './steps.ts';

test.skip(missing('postgres', 'sqlite'), 'needs PostgreSQL');

test('rules hold for a whole database, and the plan offers casts at a click', async ({ app }) => {
  const { page } = app;
  const [from, to] = [await createDatabase('sqlite'), await createDatabase('postgres')];
  await from.exec(`CREATE TABLE UserLogins (IsActive tinyint(1), SeenAt bigint, Secret text); CREATE TABLE Sessions (Id int);
    INSERT INTO UserLogins VALUES (1, 60, 'x')`);
  await fillEnds(page, from.url, to.url);
  await openPanel(page, 'Rules');
  await field(page, 'Destination Schema').fill('app');
  await field(page, 'Names').selectOption('snake');
  await field(page, 'Excluded Tables').fill('Sess*');
  await page.keyboard.press('Enter');
  await field(page, 'Source Type').fill('bigint');
  await field(page, 'Destination Type').fill('timestamp using unix seconds');
  await button(page, 'Add Cast').click();
  await field(page, 'Columns of the Rule').fill('secret');
  await field(page, 'Setting').selectOption('ignore');
  await button(page, 'Add Rule').click();
  await checkLooks(page, 'rules');

  await openPanel(page, 'Tables');
  await button(page, 'Show Tables').click();
  await expect(rowsOf(page, 'Source tables', 'Sessions')).toContainText('excluded');
  await button(page, 'UserLogins').click();
  await openPanel(page, 'Columns and Types');
  await expect(field(page, 'Copy Secret')).not.toBeChecked();
  await expect(field(page, 'Destination Type of SeenAt')).toHaveAttribute('placeholder', 'timestamp');
  await button(page, 'Done').click();
  await openPanel(page, 'Rules');

  await button(page, 'Plan').click();
  const suggestions = page.getByRole('list', { name: 'Suggested casts' });
  await expect(suggestions).toContainText('holds only 0 and 1');
  await button(suggestions, 'Apply').click();
  await expect(rowsOf(page, 'Types side by side', 'IsActive')).toContainText('boolean');
  await button(page, 'Done').click();
  await expect(page.getByRole('group', { name: 'Casts' })).toContainText('tinyint(1) → boolean');

  await button(page, 'TRANSFER NOW').click();
  await expectFinished(page, 1);
  expect(await to.query("SELECT *, to_regclass('app.sessions') FROM app.user_logins WHERE is_active")).toEqual([
    't|1970-01-01 00:01:00|NULL',
  ]);
});
