import { createDatabase, missing, startServer } from '../test-support/index.ts';
import { LOG_SETTINGS } from '../test-support/servers.ts';
import { expect, test } from './fixtures.ts';
import { checkLooks } from './looks.ts';
import { button, expectFinished, field, fillEnds, openPanel } from './steps.ts';

test.skip(missing('postgres', 'sqlite'), 'needs PostgreSQL');

test("a sync follows its source's log with its lag in the Console, and is cut over", async ({ app: { page } }) => {
  const server = await startServer('postgres', { settings: LOG_SETTINGS.postgres });
  try {
    const [from, to] = [await server.createDatabase(), await createDatabase('sqlite')];
    await from.exec('CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)');
    await fillEnds(page, from.url, to.url);
    await openPanel(page, 'Load Mode');
    await field(page, 'Load Mode').selectOption('sync');
    await field(page, "Read the source's log").check();
    await field(page, 'Keep following').check();
    await button(page, 'TRANSFER NOW').click();

    await expect(page.getByRole('group', { name: 'Lag', exact: true })).toContainText(/\d s/);
    await from.exec('INSERT INTO t VALUES (2)');
    await expect(page.getByRole('group', { name: 'Rows', exact: true })).toHaveText('Rows2');
    await checkLooks(page, 'following');
    await button(page, 'Stop').click();
    await expectFinished(page, 1);

    await from.exec('INSERT INTO t VALUES (3)');
    await openPanel(page, 'Transfers');
    await button(page, 'Cut Over').click();
    await expect(page.getByRole('dialog')).toContainText(/same|No differences/i);
    expect(await to.query('SELECT count(*) FROM t')).toEqual(['3']);
  } finally {
    await server.stop();
  }
});
