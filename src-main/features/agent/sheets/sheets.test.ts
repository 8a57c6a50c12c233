import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { utils, write } from '@e965/xlsx';
import { expect, test } from 'vitest';
import { absentDatabase, missing, scratchFolder } from '../../../../test-support/index.ts';
import { entry, fail, startHub, succeed } from '../../../../test-support/portal.ts';
import { parseSheetQuery } from './query.ts';

test.each([
  ['SELECT * FROM [Sheet1$]', { sheet: 'Sheet1' }],
  [" select*\nfrom ['My Sheet$'] ; ", { sheet: 'My Sheet' }],
  [
    "SELECT a.id n, [from, to] AS [order] FROM `A$` AS a WHERE a.[id] > 1.5 AND s = 'ORDER BY a.x' ORDER BY 2 DESC, a.id",
    {
      sheet: 'A',
      columns: [
        { name: 'id', as: 'n' },
        { name: 'from, to', as: 'order' },
      ],
      filter: `"id" > 1.5 AND s = 'ORDER BY a.x'`,
      order: [
        { by: 2, descending: true },
        { by: 'id', descending: false },
      ],
    },
  ],
])('%j is understood', (sql, query) => expect(parseSheetQuery(sql)).toEqual(query));

test.each([
  'DELETE FROM [A$]',
  'SELECT * FROM [A$A1:B2]',
  'SELECT DISTINCT id FROM [A$]',
  'SELECT TOP 5 id FROM [A$]',
  'SELECT id FROM [A$] GROUP BY id',
  'SELECT * FROM [A$], [B$]',
  `SELECT${' '.repeat(9000)}x`,
])('query %# is refused', (sql) => expect(() => parseSheetQuery(sql)).toThrow('A workbook answers only'));

test.skipIf(missing('sqlite'))('an ODBC string with the Excel driver is answered from the workbook', async () => {
  const path = join(scratchFolder(), 'book.xlsx');
  const sheet = utils.aoa_to_sheet([
    ['id', 'Full Name'],
    [1, 'Zoë'],
    [2, '[x]'],
    [10, 'adam'],
    [9, null],
  ]);
  writeFileSync(path, write(utils.book_new(sheet, 'Sheet1'), { type: 'buffer' }) as Buffer);
  const { cli, startAgent } = await startHub(['Book']);
  const connection = `Driver={Microsoft Excel Driver (*.xls, *.xlsx, *.xlsm, *.xlsb)};DBQ=${path};`;
  await startAgent({ DataSources: [entry('Book', connection, { DataSourceType: 'ODBC' })] });
  const to = absentDatabase('sqlite');
  const args = (sql: string) => ['transfer', '--from', 'agent://Plant/Book', '--to', to.url, '--query', sql];
  await succeed(cli, args('SELECT * FROM [sheet1$]'));
  expect(await to.query('SELECT * FROM query')).toEqual(['1|Zoë', '2|[x]', '10|adam', '9|NULL']);
  await succeed(cli, args(`SELECT ID FROM [Sheet1$] WHERE [Full Name] = '[x]'`));
  expect(await to.query('SELECT * FROM query')).toEqual(['2']);
  const rows = async (sql: string, ...more: string[]) => {
    await succeed(cli, [...args(sql), ...more]);
    return to.query('SELECT * FROM query ORDER BY rowid');
  };
  expect(await rows('SELECT id FROM [Sheet1$] ORDER BY [Full Name]')).toEqual(['9', '2', '10', '1']);
  const optional = `SELECT s.id AS n FROM [Sheet1$] s WHERE id >= COALESCE(NULLIF('Instance(Least)',''),'2')
    AND [Full Name] = COALESCE(NULLIF('Instance(Who)',''), [Full Name]) ORDER BY n DESC`;
  expect(await rows(optional, '--param', 'Least=', '--param', 'Who=')).toEqual(['10', '2']);
  expect(await rows(optional, '--param', 'Least=1', '--param', 'Who=Zoë')).toEqual(['1']);
  expect(await to.query('SELECT n FROM query')).toEqual(['1']);
  expect(await fail(cli, args('SELECT * FROM [Other$]'))).toContain('no sheet "Other". It has "Sheet1"');
});
