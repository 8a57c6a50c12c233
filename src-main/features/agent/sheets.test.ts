import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { utils, write } from '@e965/xlsx';
import { expect, test } from 'vitest';
import { absentDatabase, missing, scratchFolder } from '../../../test-support/index.ts';
import { entry, fail, startHub, succeed } from '../../../test-support/portal.ts';
import { parseSheetQuery } from './sheets.ts';

test.each([
  ['SELECT * FROM [Sheet1$]', { sheet: 'Sheet1' }],
  [" select*\nfrom ['My Sheet$'] ; ", { sheet: 'My Sheet' }],
  ['SELECT id, [from, to] FROM `A$` WHERE id > 1', { sheet: 'A', columns: ['id', 'from, to'], filter: ' id > 1' }],
])('%j is understood', (sql, query) => expect(parseSheetQuery(sql)).toEqual(query));

test.each([
  'DELETE FROM [A$]',
  'SELECT * FROM [A$A1:B2]',
  'SELECT * FROM [A$] ORDER BY 1',
  `SELECT${' '.repeat(9000)}x`,
])('query %# is refused', (sql) => expect(() => parseSheetQuery(sql)).toThrow('A workbook answers only'));

test.skipIf(missing('sqlite'))('an ODBC string with the Excel driver is answered from the workbook', async () => {
  const path = join(scratchFolder(), 'book.xlsx');
  const sheet = utils.aoa_to_sheet([
    ['id', 'Full Name'],
    [1, 'Zoë'],
    [2, '[x]'],
  ]);
  writeFileSync(path, write(utils.book_new(sheet, 'Sheet1'), { type: 'buffer' }) as Buffer);
  const { cli, startAgent } = await startHub(['Book']);
  const connection = `Driver={Microsoft Excel Driver (*.xls, *.xlsx, *.xlsm, *.xlsb)};DBQ=${path};`;
  await startAgent({ DataSources: [entry('Book', connection, { DataSourceType: 'ODBC' })] });
  const to = absentDatabase('sqlite');
  const args = (sql: string) => ['transfer', '--from', 'agent://Plant/Book', '--to', to.url, '--query', sql];
  await succeed(cli, args('SELECT * FROM [sheet1$]'));
  expect(await to.query('SELECT * FROM query')).toEqual(['1|Zoë', '2|[x]']);
  await succeed(cli, args(`SELECT ID FROM [Sheet1$] WHERE [Full Name] = '[x]'`));
  expect(await to.query('SELECT * FROM query')).toEqual(['2']);
  expect(await fail(cli, args('SELECT * FROM [Other$]'))).toContain('no sheet "Other". It has "Sheet1"');
});
