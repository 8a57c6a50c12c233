import pg from 'pg';
import { absentDatabase, createDatabase, missing } from '../test-support/index.ts';
import { expect, test } from './fixtures.ts';
import { checkLooks } from './looks.ts';
import {
  button,
  createLibrary,
  expectFinished,
  field,
  fillEnds,
  openPanel,
  rowsOf,
  segment,
  transferNow,
} from './steps.ts';

test.skip(missing('postgres', 'mysql', 'sqlite'), 'needs the database servers');

test('tables are chosen, previewed, shaped, planned and compared', async ({ app: { page } }) => {
  const [from, to] = [await createLibrary('mysql'), absentDatabase('postgres')];
  await from.exec("ALTER TABLE books ALTER title SET DEFAULT 'It''s new', MODIFY added DATETIME(6) NOT NULL");
  await fillEnds(page, from.url, to.url);
  await button(page, 'Show Tables').click();
  await expect(page.getByText('2 of 3 chosen')).toBeVisible();
  await expect(rowsOf(page, 'Source tables', 'authors').getByRole('gridcell').nth(2)).toHaveText('2');

  await field(page, 'Copy all tables').uncheck();
  await button(page, 'TRANSFER NOW').click();
  await expect(page.getByRole('alert')).toContainText('Choose at least one table.');
  await field(page, 'Choose by name or wildcard').fill('B*');
  await page.keyboard.press('Enter');
  await expect(field(page, 'Copy books')).toBeChecked();
  await expect(field(page, 'Copy authors')).not.toBeChecked();
  await field(page, 'Copy cheap_books').check();

  const dialog = page.getByRole('dialog');
  await button(page, 'authors').click();
  await expect(dialog.getByRole('cell')).toHaveText(['1', 'Čapek', 'NULL', '2', 'Sōseki', '<b>cats</b>']);
  await button(dialog, 'Done').click();

  await button(page, 'books').click();
  await expect(dialog.getByText('The first 3 rows')).toBeVisible();
  await checkLooks(page, 'table-preview');
  await openPanel(dialog, 'Name, Filter and Load Mode');
  await field(dialog, 'Destination Table').fill('catalogue');
  await field(dialog, 'Row Filter').fill('price > 8');
  await checkLooks(page, 'table-settings');
  await openPanel(dialog, 'Preview');
  await expect(dialog.getByText('The first 2 rows where price > 8')).toBeVisible();

  await openPanel(dialog, 'Columns and Types');
  await expect(dialog.getByRole('row', { name: 'price' })).toContainText('decimal(8,2)');
  await expect(field(dialog, 'Destination Type of price')).toHaveAttribute('placeholder', /numeric\(8, ?2\)/);
  await expect(field(dialog, 'Default of title')).toHaveAttribute('placeholder', "It's new");
  await field(dialog, 'Destination Type of price').fill('nuemric');
  await expect(dialog.getByRole('alert')).toContainText('has no type "nuemric"');
  await field(dialog, 'Destination Type of price').clear();
  await field(dialog, 'Copy author_id').uncheck();
  await field(dialog, 'Destination Column of title').fill('heading');
  await field(dialog, 'Destination Type of title').fill('varchar(6)');
  await field(dialog, 'Misfit Rule of title').selectOption('null');
  await field(dialog, 'Nullable of title').selectOption('Yes');
  await field(dialog, 'Default of price').fill('1.50');
  await checkLooks(page, 'table-columns');
  await button(dialog, 'Done').click();
  await expect(rowsOf(page, 'Source tables', 'catalogue').getByRole('img', { name: '3 columns shaped' })).toBeVisible();
  await checkLooks(page, 'transfers-shaped');

  await button(page, 'Plan').click();
  await expect(dialog).toContainText('create the destination database and load 2 tables');
  await expect(rowsOf(dialog, 'Types side by side', 'title → heading')).toContainText('varchar(80)');
  await expect(dialog).toContainText('Filter: price > 8');
  const longType = dialog.getByText('timestamp(6) without time zone', { exact: true });
  const hidden = (text: HTMLElement) => [text.scrollWidth - text.clientWidth, text.scrollHeight - text.clientHeight];
  expect(Math.max(...(await longType.evaluate(hidden)))).toBeLessThan(3);
  await expect(rowsOf(dialog, 'Planned tables', 'catalogue').getByRole('gridcell').last()).toHaveText('2');
  await checkLooks(page, 'plan');
  await button(dialog, 'Done').click();
  expect(await to.exists()).toBe(false);

  await openPanel(page, 'Options');
  await page.getByLabel('Verify before the swap').check();
  await checkLooks(page, 'options');
  await button(page, 'TRANSFER NOW').click();
  await expectFinished(page, 1);
  await expect(page.getByRole('log')).toContainText('verified');
  await expect(page.getByRole('list', { name: 'Changed or not carried' })).toContainText('Values changed');
  await checkLooks(page, 'console-notes');
  await to.exec("INSERT INTO catalogue (id, added) VALUES (9, '2025-09-09')");
  expect(await to.query('SELECT id, heading, price FROM catalogue ORDER BY id')).toEqual([
    '2|NULL|12.75',
    '3|Kokoro|9.95',
    '9|NULL|1.50',
  ]);
  expect(await to.query("SELECT count(*), to_regclass('authors') FROM cheap_books")).toEqual(['2|NULL']);

  await openPanel(page, 'Transfers');
  await button(page, 'Compare').click();
  await expect(dialog.getByRole('alert')).toHaveText('Differences in 1 of 2 tables.');
  await checkLooks(page, 'compare');
});

test('a query takes parameters, which TRANSFER NOW asks for', async ({ app: { page } }) => {
  const [from, to] = [await createLibrary('postgres'), absentDatabase('sqlite')];
  await fillEnds(page, from.url, to.url);
  await segment(page, 'SQL Query');
  await button(page, 'TRANSFER NOW').click();
  await expect(page.getByRole('alert')).toContainText('Write the SQL query');
  await field(page, 'Query').fill('SELECT id, title FROM books WHERE added >= :Since');
  await field(page, 'Destination Table').fill(':Target');
  await checkLooks(page, 'query');

  await openPanel(page, 'Parameters');
  await button(page, 'Add Parameter').click();
  await page.keyboard.type('Since');
  await field(page, 'Type 1').selectOption('Date');
  await field(page, 'Default 1').fill('2025-02-01');
  await button(page, 'Add Parameter').click();
  await page.keyboard.type('Target');
  await checkLooks(page, 'parameters');

  const dialog = page.getByRole('dialog');
  await openPanel(page, 'Tables');
  await button(page, 'Preview and Shape').click();
  await expect(dialog.getByRole('cell')).toHaveText(['2', 'Krakatit', '3', 'Kokoro']);
  await button(dialog, 'Done').click();

  await button(page, 'TRANSFER NOW').click();
  await expect(field(dialog, 'Since')).toHaveValue('2025-02-01');
  await field(dialog, 'Since').fill('2025-03-01');
  await button(dialog, 'TRANSFER NOW').click();
  await expect(dialog).toContainText('Target needs a value.');
  await checkLooks(page, 'parameter-missing');
  await field(dialog, 'Target').fill('spring');
  await checkLooks(page, 'parameter-values');
  await page.keyboard.press('Enter');
  await expectFinished(page, 1);
  expect(await to.query('SELECT * FROM spring')).toEqual(['3|Kokoro']);
});

test('each load mode does its job', async ({ app: { page } }) => {
  const [from, to] = [await createDatabase('postgres'), await createDatabase('mysql')];
  await from.exec(`CREATE TABLE t (id INT PRIMARY KEY, v TEXT, day DATE);
    INSERT INTO t VALUES (1, 'a', '2025-01-01'), (2, 'a', '2025-02-01')`);
  const copy = async () => (await to.query('SELECT id, v FROM t ORDER BY id')).join(' ');
  const mode = page.getByRole('combobox', { name: 'Load Mode' });
  await fillEnds(page, from.url, to.url);
  await openPanel(page, 'Load Mode');
  await transferNow(page, 1);

  await from.exec("UPDATE t SET v = 'b'; ALTER TABLE t ADD extra INT");
  await mode.selectOption('Replace rows');
  await button(page, 'TRANSFER NOW').click();
  await expectFinished(page, 2, 'failure');
  await expect(page.getByRole('alert')).toContainText('extra');
  await openPanel(page, 'Transfers');
  await openPanel(page, 'Options');
  await page.getByLabel('Restructure automatically').check();
  await openPanel(page, 'Load Mode');
  await transferNow(page, 3);
  expect(await copy()).toBe('1|b 2|b');

  const steps: [change: string, mode: string, options: Record<string, string>, copy: string][] = [
    ["DELETE FROM t; INSERT INTO t VALUES (3, 'c', '2025-03-01')", 'Append', {}, '1|b 2|b 3|c'],
    ["UPDATE t SET v = 'd'", 'Upsert by key', { 'Key Columns': 'id' }, '1|b 2|b 3|d'],
    [
      "INSERT INTO t VALUES (2, 'e', '2025-02-01'), (4, 'e', current_date - 1)",
      'Date range',
      { 'Date Column': 'day', Start: '2025-02-01', End: '2025-03-01' },
      '1|b 2|e 3|d',
    ],
    ["UPDATE t SET v = 'f'", 'Incremental by period', { Period: '7 days' }, '1|b 2|e 3|d 4|f'],
    ['', 'Incremental by cursor', { 'Start Date': '2025-03-01', 'Look-Back Window': '2 days' }, '1|b 2|e 3|f 4|f'],
    ["UPDATE t SET v = 'g'", 'Incremental by cursor', {}, '1|b 2|e 3|f 4|g'],
  ];
  for (const [index, [change, name, options, expected]] of steps.entries()) {
    await from.exec(change);
    await mode.selectOption(name);
    for (const [label, text] of Object.entries(options)) await field(page, label).fill(text);
    await transferNow(page, 4 + index);
    expect(await copy(), name).toBe(expected);
  }
  await checkLooks(page, 'load-mode');
  await page.getByLabel('Reset the watermarks').check();
  await transferNow(page, 10);
  expect(await copy()).toBe('1|b 2|e 3|g 4|g');
  await expect(page.getByLabel('Reset the watermarks')).not.toBeChecked();
});

test('one table has its own mode, a misfit is stripped, and the swap waits no longer than it is told', async ({
  app: { page },
}) => {
  const [from, to] = [await createDatabase('sqlite'), await createDatabase('postgres')];
  await from.exec(`CREATE TABLE events (what TEXT); CREATE TABLE notes (body TEXT);
    INSERT INTO events VALUES ('login'); INSERT INTO notes VALUES ('a' || char(0) || 'b')`);
  await fillEnds(page, from.url, to.url);
  await button(page, 'TRANSFER NOW').click();
  await expectFinished(page, 1, 'failure');
  await expect(page.getByRole('alert')).toContainText('(Columns and Types › Misfit Rule)');
  await checkLooks(page, 'console-misfit');

  const dialog = page.getByRole('dialog');
  await openPanel(page, 'Transfers');
  await button(page, 'Show Tables').click();
  await button(page, 'notes').click();
  await openPanel(dialog, 'Columns and Types');
  await field(dialog, 'Misfit Rule of body').selectOption('strip');
  await button(dialog, 'Done').click();
  await button(page, 'events').click();
  await openPanel(dialog, 'Name, Filter and Load Mode');
  await field(dialog, 'Load Mode').selectOption('Append');
  await button(dialog, 'Done').click();
  await expect(rowsOf(page, 'Source tables')).toContainText(['Append', 'Snapshot']);
  await transferNow(page, 2);
  await transferNow(page, 3);
  expect(await to.query('SELECT what FROM events')).toEqual(['login', 'login']);
  expect(await to.query('SELECT body FROM notes')).toEqual(['ab']);

  await openPanel(page, 'Options');
  await field(page, 'Lock Timeout (seconds)').fill('1');
  const reader = new pg.Client(to.url);
  await reader.connect();
  try {
    await reader.query('BEGIN; SELECT FROM notes');
    await button(page, 'TRANSFER NOW').click();
    await expectFinished(page, 4, 'failure');
    await expect(page.getByRole('alert')).toContainText(/\b1 s/);
  } finally {
    await reader.end();
  }
  expect(await to.query('SELECT count(*) FROM events')).toEqual(['2']);
});

test('1,000 tables and 500 columns are searched, shaped and followed in the Console', async ({
  app: { page, cli },
}) => {
  const [from, to] = [await createDatabase('sqlite'), absentDatabase('sqlite')];
  const numbers = (count: number) => Array.from({ length: count }, (_, index) => index);
  const wide = `CREATE TABLE wide (${numbers(500)
    .map((n) => `c${n} INT`)
    .join()}); INSERT INTO wide (c499) VALUES (7);`;
  await from.exec(
    `BEGIN; ${numbers(999)
      .map((n) => `CREATE TABLE t${n} (id INT);`)
      .join('')} ${wide} COMMIT`,
  );
  const rules = ['--column', 'WIDE.C499:as=last', '--shape', 'dropped:as=other'];
  await cli.run(['definitions', 'add', 'Many', '--from', from.url, '--to', to.url, ...rules]);
  await page.reload();
  await rowsOf(page, 'Stored definitions').dblclick();
  await expect(page.getByText('1,000 of 1,000 chosen')).toBeVisible();
  expect(await rowsOf(page, 'Source tables').count()).toBeLessThan(40);
  await expect(page.getByText('this source does not list: dropped')).toBeVisible();
  await expect(page.getByText('Edited', { exact: true })).toBeHidden();
  await checkLooks(page, 'many-tables');
  await button(page, 'Remove Them').click();

  await field(page, 'Search tables').fill('t99');
  await field(page, 'Copy all tables').uncheck();
  await expect(page.getByText('990 of 1,000 chosen')).toBeVisible();
  await field(page, 'Search tables').fill('wide');
  await button(page, 'wide').click();
  await openPanel(page, 'Columns and Types');
  await page.getByRole('grid', { name: 'Columns' }).press('End');
  await expect(field(page, 'Destination Column of c499')).toHaveValue('last');
  await button(page, 'Done').click();

  await button(page, 'TRANSFER NOW').click();
  await expectFinished(page, 1);
  await expect(page.getByText('FINISHED with success')).toBeInViewport();
  await expect(page.getByRole('grid', { name: 'Progress by table' })).toHaveAttribute('aria-rowcount', '991');
  expect(await to.query('SELECT last FROM wide')).toEqual(['7']);
});
