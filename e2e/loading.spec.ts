import { readFileSync } from 'node:fs';
import { createDatabase, missing } from '../test-support/index.ts';
import { openRelay } from '../test-support/relay.ts';
import { expect, test } from './fixtures.ts';
import { checkLooks } from './looks.ts';
import { button, field, fillEnds, openPanel, storeAs, transferNow } from './steps.ts';

test.skip(missing('postgres', 'sqlite'), 'needs PostgreSQL');

test('an incremental load finds a backdated row, unless it trusts the cursor, and a sync carries a deletion', async ({
  app: { page },
}) => {
  const [from, to] = [await createDatabase('sqlite'), await createDatabase('postgres')];
  await from.exec("CREATE TABLE t (id INT PRIMARY KEY, day DATE); INSERT INTO t VALUES (1, '2025-03-01')");
  await fillEnds(page, from.url, to.url);
  await openPanel(page, 'Load Mode');
  await field(page, 'Load Mode').selectOption('incremental');
  await field(page, 'Cursor Column').fill('day');
  await field(page, 'Trust the Cursor').check();
  await checkLooks(page, 'trust-cursor');
  await transferNow(page, 1);

  await from.exec("INSERT INTO t VALUES (2, '2025-01-01')");
  await transferNow(page, 2);
  expect(await to.query('SELECT id FROM t')).toEqual(['1']);
  await field(page, 'Trust the Cursor').uncheck();
  await transferNow(page, 3);
  expect(await to.query('SELECT id FROM t ORDER BY id')).toEqual(['1', '2']);

  await from.exec('DELETE FROM t WHERE id = 1');
  await field(page, 'Load Mode').selectOption('sync');
  await transferNow(page, 4);
  expect(await to.query('SELECT id FROM t')).toEqual(['2']);
});

test("the destination's triggers fire only when that is ticked", async ({ app: { page } }) => {
  const [from, to] = [await createDatabase('sqlite'), await createDatabase('postgres')];
  await from.exec("CREATE TABLE t (v TEXT); INSERT INTO t VALUES ('a')");
  await to.exec(`CREATE TABLE t (v text);
    CREATE FUNCTION shout() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN NEW.v = upper(NEW.v); RETURN NEW; END$$;
    CREATE TRIGGER shout BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION shout()`);
  await fillEnds(page, from.url, to.url);
  await openPanel(page, 'Load Mode');
  await field(page, 'Load Mode').selectOption('replace-rows');
  await transferNow(page, 1);
  expect(await to.query('SELECT v FROM t')).toEqual(['a']);

  await openPanel(page, 'Options');
  await field(page, "Fire the destination's triggers").check();
  await transferNow(page, 2);
  expect(await to.query('SELECT v FROM t')).toEqual(['A']);
});

test('the Plan and the result name the views, unless only tables are wanted', async ({ app: { page } }) => {
  const [from, to] = [await createDatabase('sqlite'), await createDatabase('postgres')];
  await from.exec("CREATE TABLE t (v TEXT); INSERT INTO t VALUES ('a'); CREATE VIEW loud AS SELECT upper(v) FROM t");
  await from.exec('CREATE VIEW odd AS SELECT typeof(v) FROM t');
  await fillEnds(page, from.url, to.url);
  await openPanel(page, 'Options');
  await field(page, 'Tables only').check();
  await transferNow(page, 1);
  await expect(to.query('SELECT * FROM loud')).rejects.toThrow('does not exist');

  await field(page, 'Tables only').uncheck();
  await button(page, 'Plan').click();
  const dialog = page.getByRole('dialog');
  await dialog.getByText('Other objects: 1 view to create.').click();
  await expect(dialog.getByRole('list', { name: 'Other objects' })).toHaveText('view "loud": create');
  await checkLooks(page, 'plan-objects');
  await button(dialog, 'Done').click();
  await transferNow(page, 2);
  await openPanel(page, 'Console');
  await expect(page.getByText('Other objects: 1 view created.')).toBeVisible();
  expect(await to.query('SELECT * FROM loud')).toEqual(['A']);
  await expect(page.getByText('Translated and proved: 1 view.')).toBeVisible();
  const [download] = await Promise.all([
    page.waitForEvent('download'),
    button(page, 'Save the SQL that is left out').click(),
  ]);
  expect(readFileSync(await download.path(), 'utf8')).toContain(
    'no translation.\nCREATE VIEW odd AS SELECT typeof(v) FROM t',
  );
});

test('streams and a rate limit are stored with a definition, and hold for its run', async ({ app: { page } }) => {
  const [from, to] = [await createDatabase('postgres'), await createDatabase('sqlite')];
  await from.exec('CREATE TABLE a AS SELECT 1 AS n; CREATE TABLE b AS SELECT 2 AS n; CREATE TABLE c AS SELECT 3 AS n');
  const link = await openRelay(from);
  let readers = 0;
  link.tap = (chunk) => void (chunk.includes('SET TRANSACTION SNAPSHOT') && readers++);
  await fillEnds(page, link.url, to.url);
  await openPanel(page, 'Options');
  await field(page, 'Streams').fill('1');
  await field(page, 'Rate Limit (MB a second)').fill('2.01');
  await checkLooks(page, 'streams');
  const stored = page.waitForRequest((request) => request.postData()?.includes('"Spared"') === true);
  await storeAs(page, 'Spared');
  expect((await stored).postData()).toMatch(/"streams":1\b.*"maxBytesPerSecond":2010000[,}]/);
  await transferNow(page, 1);
  expect([readers, await to.query('SELECT * FROM a, b, c')]).toEqual([1, ['1|2|3']]);
  await openPanel(page, 'Options');
  await expect(field(page, 'Rate Limit (MB a second)')).toHaveValue('2.01');
  link.close();
});
