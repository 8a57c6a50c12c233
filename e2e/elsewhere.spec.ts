import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { absentDatabase, missing } from '../test-support/index.ts';
import { setUp } from '../test-support/listener.ts';
import { expect, test } from './fixtures.ts';
import { checkLooks } from './looks.ts';
import { button, createLibrary, expectFinished, field, region, rowsOf, segment, transferNow } from './steps.ts';

test('the fields follow their definition, and edits are neither lost nor taken for it', async ({ app }) => {
  test.skip(missing('sqlite'), 'needs sqlite3');
  const { page, cli } = app;
  const from = await createLibrary('sqlite');
  const [first, second, third] = [absentDatabase('sqlite'), absentDatabase('sqlite'), absentDatabase('sqlite')];
  const row = rowsOf(page, 'Stored definitions', 'Nightly');
  const destination = region(page, 'Destination').getByRole('textbox').first();
  await setUp(cli, 'definitions', 'add', 'Nightly', '--from', from.url, '--to', first.url);
  await row.dblclick();
  await expect(destination).toHaveValue(new RegExp(first.name));

  const file = join(cli.home, 'import.json');
  writeFileSync(file, (await cli.run(['definitions', 'export'])).stdout.replaceAll(first.url, second.url));
  const [chooser] = await Promise.all([page.waitForEvent('filechooser'), button(page, 'Import from JSON').click()]);
  await chooser.setFiles(file);
  await button(page.getByRole('dialog'), 'Replace').click();
  await expect(destination).toHaveValue(new RegExp(second.name));
  await transferNow(page, 1);
  expect([await first.exists(), await second.exists()]).toEqual([false, true]);

  await segment(page, 'SQL Query');
  const query = field(page, 'Query');
  await query.fill('SELECT id FROM nowhere');
  await row.dblclick();
  await expect(page.getByRole('dialog')).toContainText('changes that are not stored');
  await button(page.getByRole('dialog'), 'Cancel').click();

  await setUp(cli, 'definitions', 'edit', 'Nightly', '--to', third.url);
  await expect(page.getByRole('alert')).toContainText('was changed while you were editing it');
  await checkLooks(page, 'changed-elsewhere');
  await button(page, 'TRANSFER NOW').click();
  await expect(page.getByText('so nothing was done')).toBeVisible();
  await button(page, 'Keep My Edits').click();
  await expect(query).toHaveValue('SELECT id FROM nowhere');
  await query.fill('SELECT id FROM authors');
  await button(page, 'TRANSFER NOW').click();
  await expectFinished(page, 2);
  await expect(rowsOf(page, 'Runs')).toContainText(['Nightly (edited)', 'Nightly']);
  await app.openTab('Transfers');
  expect(JSON.parse((await cli.run(['definitions', 'list', '--json'])).stdout)).toMatchObject({
    definitions: [{ lastRun: { id: 1, rows: 5 } }],
  });

  await row.dblclick();
  await button(page, 'Discard').click();
  await expect(destination).toHaveValue(new RegExp(third.name));
  await setUp(cli, 'definitions', 'remove', 'Nightly');
  await expect(page.getByText('“Nightly” was deleted elsewhere')).toBeVisible();
  await expect(row).toBeHidden();
});
