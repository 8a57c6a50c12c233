import iconv from 'iconv-lite';
import { fileWith } from '../test-support/files.ts';
import { absentDatabase, missing } from '../test-support/index.ts';
import { expect, test } from './fixtures.ts';
import { checkLooks } from './looks.ts';
import { button, field, fillEnds, transferNow } from './steps.ts';

test("a file's encoding is picked by sight", async ({ app: { page } }) => {
  test.skip(missing('sqlite'));
  const to = absentDatabase('sqlite');
  await fillEnds(page, fileWith(iconv.encode('id,town\n1,Köln\n', 'cp850'), 'towns.csv'), to.url);
  await button(page, 'Show Tables').click();
  await button(page, 'towns').click();
  const dialog = page.getByRole('dialog');
  await expect(dialog.getByRole('cell')).toHaveText(['1', /^K[^ö]+n$/]);
  await field(dialog, 'Encoding').selectOption('utf-8');
  await expect(dialog).toContainText('has bytes that the encoding UTF-8 lacks');
  await field(dialog, 'Encoding').selectOption('cp850');
  await expect(dialog.getByRole('cell')).toHaveText(['1', 'Köln']);
  await checkLooks(page, 'file-preview');
  await button(dialog, 'Done').click();
  await transferNow(page, 1);
  expect(await to.query('SELECT town FROM towns')).toEqual(['Köln']);
});
