import { readFileSync } from 'node:fs';
import { type CellObject, CFB, utils, write } from '@e965/xlsx';
import { describe, expect, test } from 'vitest';
import { fileWith, readTables } from '../../../../test-support/files.ts';
import { missing, samplePath } from '../../../../test-support/index.ts';
import { failureOf } from '../../../../test-support/transfers.ts';

const formatted = (v: number, z: string): CellObject => ({ t: 'n', v, z });

function workbook(sheets: Record<string, unknown[][]>, bookType: 'xlsx' | 'xls' = 'xlsx', date1904 = false): string {
  const book = utils.book_new();
  book.Workbook = { WBProps: { date1904 } };
  for (const [name, rows] of Object.entries(sheets)) utils.book_append_sheet(book, utils.aoa_to_sheet(rows), name);
  return fileWith(write(book, { type: 'buffer', bookType, compression: true }) as Buffer, `book.${bookType}`);
}

const archives = CFB as {
  read(bytes: Buffer, options: object): object;
  find(zip: object, path: string): { content: Uint8Array };
  write(zip: object, options: object): Buffer;
};

// 31 is a date in East Asia, and 7 a currency. A file names both by their number alone.
test.each([
  [31, '2024-03-10'],
  [7, '45361'],
])('the built-in format %i needs no pattern', async (id, value) => {
  const day = formatted(45_361, 'm/d/yy');
  const zip = archives.read(readFileSync(workbook({ s: [['a'], [day], [day]] })), { type: 'buffer' });
  const styles = archives.find(zip, '/xl/styles.xml');
  styles.content = Buffer.from(String(Buffer.from(styles.content)).replace(/(<cellXfs.*numFmtId=)"\d+"/, `$1"${id}"`));
  const [table] = await readTables(fileWith(archives.write(zip, { fileType: 'zip', type: 'buffer' }), 'book.xlsx'));
  expect(table!.rows).toEqual([value, value]);
});

describe.each(['xlsx', 'xls'] as const)('.%s', (kind) => {
  test.each([false, true])('dates are real, with the 1904 system %s', async (from1904) => {
    const day = from1904 ? 43_899 : 45_361;
    const row = [
      formatted(day, 'dd/mm/yyyy'),
      formatted(day + 2.5 / 24, 'yyyy-mm-dd hh:mm'),
      formatted(0.75, 'h:mm'),
      formatted(1.5, '[h]:mm'),
    ];
    const [table] = await readTables(workbook({ s: [['d', 'ts', 't', 'span'], row] }, kind, from1904));
    expect(table).toMatchObject({
      columns: ['d date', 'ts timestamp(0)', 't time(0)', 'span text'],
      rows: ['2024-03-10|2024-03-10 02:30:00|18:00:00|36:00:00'],
    });
  });

  test('codes keep the zeros that their format shows', async () => {
    const codes = ['00000\\-0000', '000\\-00\\-0000', '00000;@', '00'].map((format) => formatted(4_201_234, format));
    const [table] = await readTables(workbook({ s: [['a', 'b', 'c', 'd'], codes] }, kind));
    expect(table!.rows).toEqual(['00420-1234|004-20-1234|4201234|4201234']);
  });

  test('a cell that is merged over rows belongs to each', async () => {
    const sheet = utils.aoa_to_sheet([
      ['Sales'],
      [],
      ['area', 'town', 'n'],
      ['North', 'Leeds', 1],
      [null, 'York', 2],
      [null, 'Bath', 3],
    ]);
    sheet['!merges'] = ['A1:C2', 'A4:A5'].map((range) => utils.decode_range(range));
    const bytes = write(utils.book_new(sheet, 's'), { type: 'buffer', bookType: kind }) as Buffer;
    expect(await readTables(fileWith(bytes, `book.${kind}`))).toMatchObject([
      { rows: ['North|Leeds|1', 'North|York|2', 'NULL|Bath|3'], notes: expect.stringContaining('1 row got the value') },
    ]);
  });

  test('each sheet with cells is a table, and values are as they were saved', async () => {
    const values = [
      ['weight', 'sum', 'zip', 'typed', 'ok', 'odd', 'early'],
      [1.234, 0.1 + 0.2, formatted(420, '00000'), '31/01/2024', true, { t: 'e', v: 42 }, formatted(59, 'yyyy-mm-dd')],
      [2, 1e300, formatted(13_000, '00000'), '01/02/2024', false, 5, formatted(61, 'yyyy-mm-dd')],
    ];
    const path = workbook(
      { Values: values, Empty: [], Größen: [[], [null, 'Report'], [], [null, 'a', 'b'], [null, 'é\t伟', 1]] },
      kind,
    );
    const tables = await readTables(path);
    expect(tables).toMatchObject([
      {
        name: 'Values',
        columns: [
          'weight decimal(15,3)',
          'sum float',
          'zip text',
          'typed date',
          'ok boolean',
          'odd text',
          'early date',
        ],
      },
      { name: 'Größen', columns: ['a text', 'b integer'], rows: ['é\t伟|1'] },
    ]);
    expect(tables[0]!.rows).toEqual([
      '1.234|0.30000000000000004|00420|2024-01-31|t|#N/A|1900-02-28',
      `2|1${'0'.repeat(300)}|13000|2024-02-01|f|5|1900-03-01`,
    ]);
    expect((await readTables(`${path}?decimalMark=comma`))[0]!.rows).toEqual(tables[0]!.rows);
  });

  test('text cells stay text among numbers, and totals and repeated headers are left out', async () => {
    const header = ['id', 'section', 'mixed', 'age', 'amount'];
    const rows = [
      [1, '1.1', 12, 'NA', 0.1],
      header,
      [2, '1.10', '13', 41, 0.2],
      ['Total', null, null, null, 0.1 + 0.2],
    ];
    const [table] = await readTables(
      workbook({ s: [['Shop', 'North'], ['From', '2024-01-01'], header, ...rows] }, kind),
    );
    expect(table).toMatchObject({
      columns: ['id integer', 'section text', 'mixed text', 'age integer', 'amount decimal(15,1)'],
      rows: ['1|1.1|12|NULL|0.1', '2|1.10|13|41|0.2'],
    });
  });

  test('a sheet without a header keeps its first row', async () => {
    const [table] = await readTables(workbook({ s: [[formatted(45_361, 'd/m/yy'), 'SHOP', -4.5]] }, kind));
    expect(table!.rows).toEqual(['2024-03-10|SHOP|-4.5']);
  });

  test('a file cut short is refused', async () => {
    const bytes = readFileSync(workbook({ s: [['a'], [1]] }, kind));
    const error = await failureOf(readTables(fileWith(bytes.subarray(0, bytes.length / 3), `book.${kind}`)));
    expect(error.message).toContain(`book.${kind} is damaged`);
  });
});

describe('an .xls file that is text', () => {
  const rows = [
    ['id', 'name', 'zip', 'day'],
    [1, 'Muñoz & Co', '00420', formatted(45_361, 'yyyy-mm-dd')],
  ];
  const xml = write(utils.book_new(utils.aoa_to_sheet(rows), 'book'), { type: 'string', bookType: 'xlml' }) as string;
  const page = `<html><head><style>td { color: red }</style></head><body><table>
    <tr><td colspan=4>Report</td></tr><tr><th>id<th>name<th>zip<th>day
    <tr><td>1</td><td> <b>Muñoz</b>\n &amp; Co</td><td>00420</td><td>2024-03-10</td></tr></table></body></html>`;

  test.each([
    ['TSV', Buffer.from('id\tname\tzip\tday\r\n1\tMuñoz & Co\t00420\t2024-03-10\r\n', 'latin1')],
    ['HTML', Buffer.from(page, 'latin1')],
    ['XML', xml],
  ])('is read as %s', async (_, content) => {
    expect(await readTables(fileWith(content, 'book.xls'))).toMatchObject([
      {
        name: 'book',
        columns: ['id integer', 'name text', 'zip text', 'day date'],
        rows: ['1|Muñoz & Co|00420|2024-03-10'],
      },
    ]);
  });

  test('a cell over several rows moves the cells beside it', async () => {
    const html = '<table><tr><th>a<th>b<tr><td rowspan=2>x<td>1<tr><td>2<tr><td>y<br>z<td>&nbsp;</table>';
    expect((await readTables(fileWith(html, 'book.xls')))[0]!.rows).toEqual(['x|1', 'x|2', 'y\nz|NULL']);
  });

  test.each([
    [page.slice(0, -30), 'cut short'],
    [xml.slice(0, -30), 'is damaged'],
    ['<!DOCTYPE html><p>Please log in', 'without a table'],
  ])('is refused if it is not whole (%#)', async (content, cause) => {
    expect((await failureOf(readTables(fileWith(content, 'book.xls')))).message).toContain(cause);
  });
});

test('text that is named .xlsx, and a workbook that unpacks too large, are refused', async () => {
  expect((await failureOf(readTables(fileWith('a,b\n1,2', 'x.xlsx')))).message).toBe(
    'x.xlsx is not an Excel workbook. If Excel opens it, save it from there as one.',
  );
  const bytes = readFileSync(workbook({ s: [['a'], [1]] }));
  bytes.writeUInt32LE(3 * 2 ** 30, bytes.lastIndexOf('PK\x01\x02') + 24);
  expect((await failureOf(readTables(fileWith(bytes, 'x.xlsx')))).message).toContain('too large for a workbook');
});

test('a formula gives its saved value, and one without any is refused', async () => {
  const formulas = [
    { t: 'n', f: '1+1', v: 2 },
    { t: 's', f: '""', v: '' },
  ];
  expect((await readTables(workbook({ s: [['a', 'b'], formulas] })))[0]!.rows).toEqual(['2|NULL']);
  const error = await failureOf(
    readTables(
      workbook({
        s: [
          ['a', 'b'],
          [1, { t: 'n', f: 'A2*2' }],
        ],
      }),
    ),
  );
  expect(error.message).toContain('row 2 has a formula that was saved without its value');
});

describe.skipIf(missing('samples'))('public samples', () => {
  test.each(['deaths.xlsx', 'deaths.xls'])('%s loses its notes above and below, and no row', async (name) => {
    const tables = await readTables(samplePath(`excel-readxl/${name}`));
    const columns = [
      'Name text',
      'Profession text',
      'Age integer',
      'Has kids boolean',
      'Date of birth date',
      'Date of death date',
    ];
    expect(tables).toMatchObject([
      { name: 'arts', columns },
      { name: 'other', columns },
    ]);
    expect(tables.map(({ rows }) => rows.length)).toEqual([10, 10]);
    expect(tables[0]!.rows[8]).toBe('Zsa Zsa Gábor|actor|99|t|1917-02-06|2016-12-18');
  });

  test('type-me.xlsx counts from 1904, and its mixed columns are text', async () => {
    const dates = (await readTables(samplePath('excel-readxl/type-me.xlsx'))).find(
      ({ name }) => name === 'date_coercion',
    );
    expect(dates!.values.map(([value]) => value)).toEqual([
      null,
      '2016-05-23',
      '2016-04-28 11:30:00',
      'true',
      'cabbage',
      '4.3',
      '39448',
    ]);
  });
});
