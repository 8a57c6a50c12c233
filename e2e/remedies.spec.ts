import { createDatabase, missing } from '../test-support/index.ts';
import { expect, test } from './fixtures.ts';
import { checkLooks } from './looks.ts';
import { button, expectFinished, field, fillEnds, openPanel } from './steps.ts';

test.skip(missing('postgres', 'sqlite'), 'needs PostgreSQL');

test("a failure names the window's controls, and its buttons set them", async ({ app }) => {
  const { page } = app;
  const [from, to] = [await createDatabase('sqlite'), await createDatabase('postgres')];
  await from.exec("CREATE TABLE t (id INT, v TEXT); INSERT INTO t VALUES (1, 'a' || char(0) || 'b')");
  await to.exec('CREATE TABLE t (id bigint)');
  await fillEnds(page, from.url, to.url);
  await openPanel(page, 'Load Mode');
  await field(page, 'Load Mode').selectOption('append');
  const problem = page.getByRole('alert').filter({ has: button(page, 'Copy the error') });

  await button(page, 'TRANSFER NOW').click();
  await expectFinished(page, 1, 'failure');
  await expect(problem).toContainText('restructure it automatically (Options › Restructure automatically).');
  await button(problem, 'Restructure automatically').click();
  await openPanel(page, 'Options');
  await expect(field(page, 'Restructure automatically')).toBeChecked();

  // Plan has the same buttons, and plans again.
  await field(page, 'Restructure automatically').uncheck();
  await button(page, 'Plan').click();
  await button(problem, 'Restructure automatically').click();
  await expect(page.getByRole('dialog').getByRole('grid').first()).toBeVisible();
  await button(page, 'Done').click();

  await button(page, 'TRANSFER NOW').click();
  await expectFinished(page, 2, 'failure');
  await expect(problem).toContainText('make such values NULL (Columns and Types › Misfit Rule)');
  await expect(page.locator('body')).not.toContainText(/--[a-z]/, { useInnerText: true });
  await checkLooks(page, 'remedies');
  await button(problem, 'Strip what does not fit').click();
  await button(page, 'TRANSFER NOW').click();
  await expectFinished(page, 3);
  expect(await to.query('SELECT id, v FROM t')).toEqual(['1|ab']);
});
