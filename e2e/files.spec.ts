import { join } from 'node:path';
import iconv from 'iconv-lite';
import { duck } from '../test-support/duckdb.ts';
import { fileWith } from '../test-support/files.ts';
import { absentDatabase, missing, scratchFolder } from '../test-support/index.ts';
import { expect, test } from './fixtures.ts';
import { checkLooks } from './looks.ts';
import { button, field, fillEnds, region, transferNow } from './steps.ts';

test("a file's encoding is picked by sight", async ({ app: { page } }) => {
  test.skip(missing('sqlite'));
  const to = absentDatabase('sqlite');
  await fillEnds(page, fileWith(iconv.encode('id,town\n1,Köln\n', 'cp850'), 'towns.csv'), to.url);
  await button(page, 'Show Tables').click();
  await button(page, 'towns').click();
  const dialog = page.getByRole('dialog');
  await expect(dialog).toContainText('The encoding of towns.csv is unclear');
  await field(dialog, 'Encoding').selectOption('windows-1252');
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

test('a nested JSON file is previewed, and written as Parquet', async ({ app: { page } }) => {
  const to = join(scratchFolder(), 'out.parquet');
  const from = fileWith('{"data": [{"id": 9007199254740993, "tags": ["a"]}]}', 'orders.json');
  await fillEnds(page, `${from}?records=data`, to);
  await button(region(page, 'Destination'), 'Advanced').click();
  const dialog = page.getByRole('dialog');
  await field(dialog, 'Compression').selectOption('gzip');
  await button(dialog, 'Done').click();
  await button(page, 'Show Tables').click();
  await button(page, 'orders').click();
  await expect(dialog.getByRole('cell')).toHaveText(['9007199254740993', '["a"]']);
  await button(dialog, 'Done').click();
  await transferNow(page, 1);
  expect(await duck(`SELECT DISTINCT id, tags, compression FROM '${to}', parquet_metadata('${to}')`)).toEqual([
    '9007199254740993|["a"]|GZIP',
  ]);
});
