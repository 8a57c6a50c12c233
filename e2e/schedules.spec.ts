import { once } from 'node:events';
import { createServer } from 'node:http';
import { absentDatabase, freePort, missing } from '../test-support/index.ts';
import { setUp } from '../test-support/listener.ts';
import { expect, test } from './fixtures.ts';
import { checkLooks } from './looks.ts';
import { button, createLibrary, field, fillEnds, openPanel, region, rowsOf, storeAs } from './steps.ts';

test('a schedule is made, survives a restart, starts runs and is removed', async ({ app }) => {
  test.skip(missing('sqlite'), 'needs sqlite3');
  const to = absentDatabase('sqlite');
  await fillEnds(app.page, (await createLibrary('sqlite')).url, to.url);
  await openPanel(app.page, 'Schedule');
  await expect(app.page.getByText('Store the transfer first')).toBeVisible();
  await storeAs(app.page, 'Nightly');
  await button(app.page, 'Add Schedule').click();
  await expect(region(app.page, 'Next runs').getByRole('listitem')).toHaveText(Array(5).fill(/02:00/));

  await field(app.page, 'Runs').selectOption('Every week');
  await app.page.getByRole('tabpanel', { name: 'Schedule' }).locator('label', { hasText: 'Thu' }).click();
  await field(app.page, 'At').fill('06:30');
  for (const [search, zone] of Object.entries({
    'New York': 'America/New_York',
    Kyiv: 'Europe/Kyiv',
    tokyo: 'Asia/Tokyo',
  })) {
    await app.page.getByRole('combobox', { name: 'Time Zone' }).fill(search);
    await expect(app.page.getByRole('listbox').getByRole('option')).toHaveText([zone]);
  }
  await app.page.getByRole('option', { name: 'Asia/Tokyo' }).click();
  await expect(region(app.page, 'Next runs').getByRole('listitem')).toHaveText(Array(5).fill(/(Mon|Thu).*06:30/));
  await field(app.page, 'Webhook for Failures').fill('chat');
  await button(app.page, 'Save Schedule').click();
  await expect(app.page.getByRole('alert')).toContainText('Give an http:// or https:// URL');
  await field(app.page, 'Webhook for Failures').fill(`http://127.0.0.1:${await freePort()}/hook`);
  await app.page.getByLabel('Make up for a time').check();
  await button(app.page, 'Save Schedule').click();
  await expect(rowsOf(app.page, 'Stored definitions').getByRole('img', { name: /Runs next/ })).toBeVisible();
  await checkLooks(app.page, 'schedule');

  await app.restart();
  const { page } = app;
  await rowsOf(page, 'Stored definitions', 'Nightly').dblclick();
  await openPanel(page, 'Schedule');
  await expect(region(page, 'Next runs')).toContainText('Every Monday, Thursday at 06:30');
  await expect(page.getByLabel('Make up for a time')).toBeChecked();
  await expect(field(page, 'Webhook for Failures')).toHaveAttribute('placeholder', 'Stored, not shown');
  await field(page, 'Runs').selectOption('By a cron pattern');
  await expect(field(page, 'Cron Pattern')).toHaveValue('30 6 * * 1,4');
  await field(page, 'Cron Pattern').fill('61 * * * *');
  await expect(region(page, 'Next runs')).toContainText('is not a cron pattern');
  await checkLooks(page, 'schedule-cron');
  await field(page, 'Cron Pattern').fill('* * * * * *');
  await button(page, 'Save Schedule').click();
  // On a slow machine the next run has always begun, so the list shows a result only once the schedule is gone.
  await expect.poll(async () => (await app.cli.run(['history'])).stdout).toContain('succeeded');
  await button(page, 'Remove Schedule').click();
  await expect(page.getByText('No schedule')).toBeVisible();
  await expect(rowsOf(page, 'Stored definitions')).toContainText('Succeeded');
  expect(await to.query('SELECT count(*) FROM books')).toEqual(['3']);
  await app.openTab('Console');
  await expect(page.getByRole('tabpanel', { name: 'Console' })).toContainText('Schedule');
});

test("a missed time, a webhook's refusal and a pause all show", async ({ app }) => {
  const port = await freePort();
  const hook = createServer((_, response) => response.writeHead(404).end())
    .listen(port, '127.0.0.1')
    .unref();
  const schedules = (...args: string[]) => setUp(app.cli, 'schedules', ...args);
  await setUp(app.cli, 'definitions', 'add', 'Nightly', '--from', 'absent.db', '--to', 'copy.db');
  await app.restart(undefined, async () => {
    await schedules('set', 'Nightly', '* * * * * *', '--webhook', `http://127.0.0.1:${port}/hook`);
    const { schedule } = JSON.parse((await app.cli.run(['schedules', 'show', 'Nightly', '--json'])).stdout) as {
      schedule: { next: [string] };
    };
    await expect.poll(() => Date.now()).toBeGreaterThan(Date.parse(schedule.next[0]));
  });
  const { page } = app;
  const row = rowsOf(page, 'Stored definitions');
  await expect(row.getByRole('img', { name: /was missed.*\(404\)/ })).toBeVisible();
  await row.dblclick();
  await openPanel(page, 'Schedule');
  await expect(region(page, 'Next runs').getByRole('listitem')).toHaveCount(5);
  await schedules('pause', 'Nightly');
  await expect(page.getByRole('checkbox', { name: 'Paused' })).toBeChecked();
  await expect(region(page, 'Next runs').getByRole('listitem')).toHaveCount(0);
  const warning = page.getByRole('tabpanel', { name: 'Schedule' }).getByRole('alert');
  await expect(warning).toContainText(/was missed: DataPortal was off.*was not told of run \d+ \(404\)/);
  await checkLooks(page, 'schedule-warnings');
  await app.openTab('Console');
  await expect(page.getByRole('tabpanel', { name: 'Console' }).getByText('was not told of run')).toBeVisible();
  await app.openTab('Transfers');
  await button(warning, 'Dismiss').click();
  await expect(row.getByRole('img', { name: /was missed/ })).toBeHidden();
  await once(hook.close(), 'close');
});

test('unsaved edits outlast a change of tab, and are given up only after a question', async ({ app }) => {
  const { page } = app;
  const question = page.getByRole('dialog', { name: 'Discard your changes?' });
  for (const name of ['Nightly', 'Weekly'])
    await setUp(app.cli, 'definitions', 'add', name, '--from', 'absent.db', '--to', 'copy.db');
  await rowsOf(page, 'Stored definitions', 'Nightly').dblclick();
  await expect(field(page, 'Transfer Definition Name')).toHaveValue('Nightly');
  await openPanel(page, 'Schedule');
  await button(page, 'Add Schedule').click();
  await field(page, 'At').fill('06:30');
  await openPanel(page, 'Options');
  await openPanel(page, 'Schedule');
  await expect(field(page, 'At')).toHaveValue('06:30');

  await button(page, 'New transfer').click();
  await expect(question).toContainText('The schedule has changes that are not saved.');
  await button(question, 'Cancel').click();
  await expect(field(page, 'At')).toHaveValue('06:30');
  await rowsOf(page, 'Stored definitions', 'Weekly').dblclick();
  await button(question, 'Discard').click();
  await expect(field(page, 'Transfer Definition Name')).toHaveValue('Weekly');
  await openPanel(page, 'Schedule');
  await button(page, 'Add Schedule').click();
  await expect(field(page, 'At')).toHaveValue('02:00');

  await page.getByRole('checkbox', { name: 'Paused' }).check();
  await button(page, 'Save Schedule').click();
  await expect(page.getByText('Not saved')).toBeHidden();
  await button(page, 'New transfer').click();
  await expect(field(page, 'Transfer Definition Name')).toHaveValue('');
});

test("a share's dialog asks before it closes on an unsaved schedule", async ({ app }) => {
  test.skip(missing('sqlite'), 'needs sqlite3');
  const { page } = app;
  const share = page.getByRole('dialog', { name: 'Sales' });
  const question = page.getByRole('dialog', { name: 'Discard your changes?' });
  await setUp(app.cli, 'shares', 'create', 'Sales', '--from', (await createLibrary('sqlite')).url);
  await app.openTab('Portal');
  await button(page, 'Open Sales').click();
  await openPanel(share, 'Schedule');
  await button(share, 'Add Schedule').click();
  await field(share, 'At').fill('06:30');
  await openPanel(share, 'Tables');
  await page.keyboard.press('Escape');
  await button(question, 'Cancel').click();
  await openPanel(share, 'Schedule');
  await expect(field(share, 'At')).toHaveValue('06:30');

  await button(share, 'Close').click();
  await button(question, 'Discard').click();
  await expect(page.getByRole('dialog')).toHaveCount(0);
  await expect(button(page, 'Open Sales')).toBeFocused();
});
