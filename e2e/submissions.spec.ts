import type { Locator, Page } from '@playwright/test';
import { absentDatabase, missing } from '../test-support/index.ts';
import { setUp } from '../test-support/listener.ts';
import { expect, test } from './fixtures.ts';
import { button, createLibrary, expectFinished, rowsOf } from './steps.ts';

test.skip(missing('sqlite'), 'needs sqlite3');

/** Two clicks before the page has drawn again, so that no disabled button can stop the second. */
const clickTwice = (target: Locator) => target.evaluate((element: HTMLElement) => [element.click(), element.click()]);

/** The next `count` answers to a procedure. */
function answersTo(page: Page, procedure: string, count: number) {
  return new Promise<string[]>((resolve) => {
    const answers: Promise<string>[] = [];
    page.on('response', (response) => {
      if (response.url().endsWith(`/${procedure}`) && answers.push(response.text()) === count)
        resolve(Promise.all(answers));
    });
  });
}

test('TRANSFER NOW and Run Again append once for two clicks', async ({ app }) => {
  const { page, cli } = app;
  const [from, to] = [await createLibrary('sqlite'), absentDatabase('sqlite')];
  const options = ['--from', from.url, '--to', to.url, '--query', 'SELECT id FROM books', '--mode', 'append'];
  await setUp(cli, 'definitions', 'add', 'Log', ...options);
  await page.reload();
  await rowsOf(page, 'Stored definitions', 'Log').dblclick();
  await expect(page.getByLabel('Transfer Definition Name')).toHaveValue('Log');

  for (const [run, name, procedure] of [
    [1, 'TRANSFER NOW', 'transfer.start'],
    [2, 'Run Again', 'runs.again'],
  ] as const) {
    const answers = answersTo(page, procedure, 2);
    await clickTwice(button(page, name));
    expect(await answers).toEqual(Array(2).fill(expect.stringContaining(`"id":${run}`)));
    await expectFinished(page, run);
  }
  // The second half of a slow double click lands on the new run's button.
  await button(page, 'Run Again').dblclick({ delay: 150 });
  await expectFinished(page, 3);
  await expect(rowsOf(page, 'Runs')).toHaveCount(3);
  expect(await to.query('SELECT count(*) FROM query')).toEqual(['9']);
});

test("a share's Reset makes one password for two clicks", async ({ app }) => {
  const { page, cli } = app;
  await setUp(cli, 'shares', 'create', 'Sales', '--from', (await createLibrary('sqlite')).url);
  await app.openTab('Portal');
  await button(page, 'Open Sales').click();
  await button(page, 'Reset Credentials').click();
  const answers = answersTo(page, 'shares.reset', 2);
  await clickTwice(button(page, 'Reset'));
  const shown = await page.getByRole('textbox', { name: "Reader's Password" }).inputValue();
  expect(await answers).toEqual(Array(2).fill(expect.stringContaining(shown)));
});
