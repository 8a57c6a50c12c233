import { readdirSync } from 'node:fs';
import { fileWith } from '../test-support/files.ts';
import { absentDatabase, missing, scratchFolder } from '../test-support/index.ts';
import { expect, test } from './fixtures.ts';
import { checkLooks } from './looks.ts';
import { button, expectFinished, field, fillEnds, openPanel, region, rowsOf, storeAs, transferNow } from './steps.ts';

test('a feed goes from discovery to load', async ({ app: { page } }) => {
  test.skip(missing('sqlite'));
  const [drop, to] = [scratchFolder(), absentDatabase('sqlite')];
  fileWith('id;name;born;paid\n1;Zoë;01/02/1990;12,50\n2;<b>Bo</b>;03/04/1985;\n', 'people.csv', drop);
  await fillEnds(page, `feed://${drop}`, to.url);
  await field(region(page, 'Source'), 'Table').fill('people');
  await openPanel(page, 'Feed');
  await field(page, 'Primary Key Fields').fill('id');
  await storeAs(page, 'People');
  await checkLooks(page, 'feed-new');

  await button(page, 'TRANSFER NOW').click();
  await expectFinished(page, 1);
  await expect(page.getByRole('log')).toContainText('Nothing is loaded until the schema is verified');
  expect(await to.exists()).toBe(false);
  await openPanel(page, 'Transfers');

  await button(page, 'Discover Schema').click();
  const dialog = page.getByRole('dialog', { name: 'Feed Schema' });
  await expect(field(dialog, 'Type of column 4')).toHaveValue('decimal(15,2)');
  await expect(dialog.getByRole('cell', { name: '<b>Bo</b>' })).toBeVisible();
  await expect(dialog).toContainText('may have the day or the month first');
  await field(dialog, 'Type of column 3').fill('date');
  await field(dialog, 'Type of column 3').blur();
  await button(dialog, 'Check Files').click();
  await expect(dialog).toContainText('people.csv does not fit the schema');
  await field(dialog, 'Date order of column 3').selectOption('Day first');
  await checkLooks(page, 'feed-schema');

  await dialog.getByText('JSON', { exact: true }).click();
  const json = field(dialog, 'Schema as JSON');
  const text = await json.inputValue();
  await json.fill(text.replace('"integer"', '"whole"'));
  await button(dialog, 'Mark Verified').click();
  await expect(dialog.getByRole('alert')).toContainText('The type of the column');
  await json.fill(text.replace('"integer"', '"integer", "required": true'));
  await button(dialog, 'Check Files').click();
  await expect(dialog).toContainText('1 file would load');
  await button(dialog, 'Mark Verified').click();
  await expect(dialog).toBeHidden();
  await expect(page.getByText('Runs load each new file')).toBeVisible();
  await checkLooks(page, 'feed-verified');

  await transferNow(page, 2);
  expect(await to.query('SELECT id, name, born, paid FROM people')).toEqual([
    '1|Zoë|1990-02-01|12.5',
    '2|<b>Bo</b>|1985-04-03|NULL',
  ]);
  expect(await to.query("SELECT name FROM pragma_table_info('people') WHERE pk")).toEqual(['id']);
  expect(readdirSync(drop)).toEqual(['archive']);
  await button(page, 'Feed Log').click();
  await expect(page.getByRole('dialog').getByRole('log')).toContainText('Loaded 2 rows from people.csv');
  await checkLooks(page, 'feed-log');

  await page.keyboard.press('Escape');
  for (const name of ['odd', 'other']) fileWith(`id;name;born;paid\n${name};A;;\n`, `${name}.csv`, drop);
  fileWith('id;name;born;paid\n3;Cy;;\n', 'more.csv', drop);
  await button(page, 'TRANSFER NOW').click();
  await expectFinished(page, 3);
  await expect(page.getByRole('status').filter({ hasText: '2 files refused' })).toBeVisible();
  await checkLooks(page, 'feed-refused');
  await openPanel(page, 'Transfers');
  await expect(rowsOf(page, 'Stored definitions')).toContainText('2 files refused, 1 row');
});
