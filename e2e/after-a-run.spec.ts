import { absentDatabase, missing } from '../test-support/index.ts';
import { expect, test } from './fixtures.ts';
import { checkLooks } from './looks.ts';
import { button, createLibrary, expectFinished, field, region, rowsOf, segment } from './steps.ts';

test.skip(missing('postgres', 'sqlite'), 'needs PostgreSQL');

test("the Console shows the destination's rows, and those that differ from the source", async ({ app }) => {
  const { page, cli } = app;
  const [from, to] = [await createLibrary('postgres'), absentDatabase('sqlite')];
  await from.exec('CREATE TABLE loans AS SELECT generate_series(1, 300) AS n');
  await cli.run(['definitions', 'add', 'Library', '--from', from.url, '--to', to.url, '--shape', 'books:as=titles']);
  await cli.run(['run', 'Library']);
  await to.exec(`
    DROP TABLE loans; DELETE FROM titles WHERE id = 1; UPDATE titles SET title = 'Kokoro ', price = NULL WHERE id = 3;
    INSERT INTO titles VALUES (4, 2, '<b>Botchan</b>', 5.5, '2025-04-10')`);
  await app.openTab('Console');
  await expectFinished(page, 1);

  await button(page, 'View Rows').click();
  await rowsOf(page, 'Tables of the destination', 'titles').click();
  await expect(page.getByRole('table', { name: 'First rows' })).toContainText('<b>Botchan</b>');
  await expect(page.getByRole('dialog')).toContainText('titles has 3 rows now.');
  await checkLooks(page, 'destination-rows');
  await button(page, 'Done').click();

  await button(page, 'Compare').click();
  const lines = page.getByRole('table', { name: 'Rows that differ' }).locator('tbody tr');
  await expect(lines).toHaveText([
    'MissingSource11R.U.R.7.252025-01-10',
    'ChangedSource3Kokoro9.95',
    'Destination3Kokoro NULL',
    /^ExtraDestination42<b>Botchan<\/b>5.5/,
  ]);
  await checkLooks(page, 'differences');
  await segment(page, 'Extra');
  await expect(lines).toHaveCount(1);
  const loans = rowsOf(page, 'Compared tables', 'loans');
  await expect(loans.getByRole('gridcell')).toHaveText(['loans', '300', '0', '300', '0', '0', 'differs']);
  await loans.click();
  await expect(page.getByRole('dialog')).toContainText('loans: The destination has no such table.');
});

test('the Overview puts a failing definition first, with its remedy, and charts its runs', async ({ app }) => {
  const { page, cli } = app;
  const [from, to] = [await createLibrary('sqlite'), absentDatabase('sqlite')];
  const add = (name: string, ...rest: string[]) => cli.run(['definitions', 'add', name, '--from', from.url, ...rest]);
  await add('Archive', '--to', 'archive.db');
  await cli.run(['schedules', 'set', 'Archive', 'every day at 02:00']);
  await add('Titles', '--to', to.url, '--table', 'books', '--mode', 'upsert');
  for (const id of [4, 5]) {
    await from.exec(`INSERT INTO books VALUES (${id}, 2, 'Botchan', 5.5, '2025-04-10')`);
    await cli.run(['run', 'Titles']);
  }
  await from.exec('ALTER TABLE books ADD COLUMN isbn TEXT');
  await cli.run(['run', 'Titles']);

  await app.openTab('Overview');
  const rows = rowsOf(page, 'Definitions at a glance');
  await expect(rows).toContainText([/^TitlesFailed(now|.* ago)5/, /^ArchiveNever runNeverin \d+/]);
  const bars = page.getByRole('group', { name: 'Rows of each run' }).getByRole('button');
  await expect(bars).toHaveCount(3);
  await expect(bars.first()).toHaveAccessibleName(/^Run 1, .*: Succeeded, 4 rows, [\d.]+ s$/);
  await checkLooks(page, 'overview');
  await expect(button(region(page, 'Titles'), 'Restructure automatically')).toBeVisible();

  // The Transfers tab holds another transfer, so the remedy loads the definition first.
  await bars.last().click();
  await expectFinished(page, 3, 'failure');
  await button(page, 'Restructure automatically').click();
  await expect(field(page, 'Transfer Definition Name')).toHaveValue('Titles');
  await button(page, 'Store').click();
  await expect(page.getByText('Edited', { exact: true })).toBeHidden();
  await app.openTab('Overview');
  await cli.run(['run', 'Titles']);
  await expect(rows).toContainText([/^Archive/, /^TitlesOK/]);
});
