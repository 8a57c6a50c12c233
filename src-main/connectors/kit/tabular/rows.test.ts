import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { readCsv } from '../../../../test-support/files.ts';
import { failureOf } from '../../../../test-support/transfers.ts';

/** Lines are parted by " / ". */
const read = (lines: string, settings?: string) => readCsv(`${lines.replaceAll(' / ', '\n')}\n`, settings);

async function shapeOf(lines: string, settings?: string) {
  const { columns, rows } = await read(lines, settings);
  return [columns.map((column) => column.replace(/ \S+$/, '')).join(), rows.length];
}

describe('the header', () => {
  test.each<[string, string, number, string?]>([
    ['2024-01-25,SHOP,-4.50', 'column1,column2,column3', 1],
    [
      '"01/25/2024","-4.50","*","","SHOP" / "01/26/2024","-2.00","*","","CAFE"',
      'column1,column2,column3,column4,column5',
      2,
    ],
    ['1,Ann / 2,Bob', 'column1,column2', 2],
    ['Ann,34 / Bob,51', 'column1,column2', 2],
    ['2001,Ann / 2002,Bob', 'column1,column2', 2],
    ['Ann,ann@example.com / Bob,bob@example.com', 'column1,column2', 2],
    ['00420 / 00421', 'column1', 2],
    ['1,,, / 2,,, / 3,a,b,7 / 4,c,d,9', 'column1,column2,column3,column4', 4],
    ['1,x / 2,y,5 / 3,z,7', 'column1,column2,column3', 3],
    ['7,Ann,NULL / 8,Bob,5', 'column1,column2,column3', 2],
    ['Statement /  / 2024-01-25,SHOP,-4.50 / 2024-01-26,CAFE,-2.00', 'column1,column2,column3', 2],
    ['country,2019,2020 / Peru,5,6 / Chad,7,8', 'country,2019,2020', 2],
    ['country,2019,2020 / Peru,1950,2010 / Chad,7,8', 'country,2019,2020', 2],
    ['country,2020 / Peru,5', 'country,2020', 1],
    ['name,1,2,3 / Ann,5,6,9', 'name,1,2,3', 1],
    ['country,area,2020 / Peru,5,6', 'country,area,2020', 1],
    ['shop,2024-01-01,2024-02-01 / North,5,6', 'shop,2024-01-01,2024-02-01', 1],
    ['id,1,2,3 / 7,5,6,2', 'id,1,2,3', 1],
    [',0,1 / 0,5,6 / 1,7,8', 'column1,0,1', 2],
    ['name,city / Ann,Paris', 'name,city', 1],
    ['0,1 / 0,1 / 1,0', '0,1', 2, 'header=true'],
    ['0,1 / 0,1 / 1,0', 'column1,column2', 3, 'header=false'],

    [
      'Vendor;Test / Start;06/02/2024 / End;06/29/2024 / Date;Settled;Amount / 06/19/2024;06/22/2024;14 / 06/14/2024;06/14/2024;15',
      'Date,Settled,Amount',
      2,
    ],
    ['Vendor,Test, / Start,2024-06-02, / Date,Shop,Amount / 2024-06-19,A,14', 'Date,Shop,Amount', 1],
    ['Account,123 /  / Item,Amount / pens,4 / ink,5', 'Item,Amount', 2],
    ['Account:,Main / Date,Amount / 2024-06-19,14', 'Date,Amount', 1],
    ['# by night, job, one, two / # units: kg / id,n / 1,2', 'id,n', 1],
    ['# exported today / id / 1 / 2', 'id', 2],
    ['# exported today / name / Ann', 'name', 1],
    ['# made by: Ann, Bob / name,city / Ann,Paris', 'name,city', 1],
    ['##version=4 / #chrom\tpos / a\t5', '#chrom,pos', 1],
    ['# id,name / 1,Ann', '# id,name', 1],
    ['#,name / #1,Ann / #2,Bob / 3,Cy', '#,name', 3],
    ['size,fit / S,36 / M,medium / 40,large / 42,wide', 'size,fit', 4],
    ['Name:,Age: / Ann,old / Bob,5 / Cy,6', 'Name:,Age:', 3],
    ['Shop,North / From,2024-06-01 / Date,Amount / 2024-06-19,14', 'Date,Amount', 1],
    ['colour,name / #fff,white / #000,black', 'colour,name', 2],
    ['name,age / Ann,5 /  / Bob,absent / Cy,6 / Di,7', 'name,age', 4],

    [
      'Respondent,Age,Which do you drink?,, / ,Response,Tea,Coffee,Juice / 101,34,Tea,,Juice / 102,51,,Coffee,',
      'Respondent,Age Response,Which do you drink? Tea,Which do you drink? Coffee,Which do you drink? Juice',
      2,
    ],
    [
      'Land,Export,,Import, / ,2019,2020,2019,2020 / Peru,1,2,3,4',
      'Land,Export 2019,Export 2020,Import 2019,Import 2020',
      1,
    ],
    ['id,Q1,,Q2, / id,units,value,units,value / 7,1,2,3,4', 'id,Q1 units,Q1 value,Q2 units,Q2 value', 1],
    ['name,weight / ,(kg) / Ann,60', 'name,weight', 1],
    ['id,amount / ,$ / 1,60', 'id,amount', 1],
    ['name,weight,height / ,kg,cm / Ann,60,170', 'name,weight,height', 1],
    ['id,n / Number,Count / 1,5 / 2,6', 'id Number,n Count', 2, 'headerRows=2'],
    ['id,n / Number,Count / 1,5 / 2,6', 'id,n', 3, 'headerRows=1'],
    ['name,age / Ann,absent / Bob,5 / Cy,6', 'name,age', 3],
    ['name,age,size / Ann,n/a,unknown / Bob,5,1 / Cy,6,2', 'name,age,size', 3],
    ['name,age,size / ,NA,NULL / Bob,5,1 / Cy,6,2', 'name,age,size', 3],
    ['id,name / ,Ann / 1,Bob / 2,Cy', 'id,name', 3],
  ])('%j', async (lines, names, rows, settings) => {
    expect(await shapeOf(lines, settings)).toEqual([names, rows]);
  });

  test.each([
    ['Pupil,1,2,3 / Ann,5,6,9', 'header'],
    ['sku,name,42 / A,pens,5', 'header'],
    ['Rent,2000 / Food,350', 'header'],
    ['2024-01-25,SHOP,open / 2024-01-26,CAFE,2.5', 'header'],
    ['id,n / Number,Count / 1,5 / 2,6', 'headerRows'],
  ])('%j can be read in two ways, and %s decides', async (lines, setting) => {
    expect((await failureOf(read(lines))).message).toContain(`The setting ${setting} (`);
  });
});

describe('rows that are no data', () => {
  test.each([
    ['id,item,amount / 1,pens,4.50 / 2,ink,10.25 / Total,,14.75', '1|pens|4.50 2|ink|10.25', 'line 4 ("Total 14.75")'],
    [
      'id,item,amount / 1,pens,4.50 / ,Total:,4.50 / 2,ink,1.25 / ,Total:,1.25 / ,Grand Total,5.75',
      '1|pens|4.50 2|ink|1.25',
      '3 lines as a total',
    ],
    ['Ort;Betrag / A;1.000,50 / B;2,25 / Summe;1.002,75 /  / Stand: heute', 'A|1000.50 B|2.25', 'Summe 1.002,75'],
    ['shop,unit,n / A,kg,101 / B,kg,2 / North Total,kg,103', 'A|kg|101 B|kg|2', 'North Total'],
    ['id,amount / 1,5 / id,amount / 2,6', '1|5 2|6', 'a repeated header: line 3 ("id amount")'],
    ['"id","amount" / 1,5 / \ufeff"id","amount" / 2,6', '1|5 2|6', 'a repeated header'],
    ['a,b,c / x,y,z / a,b,c', 'x|y|z', 'a repeated header'],
    ['id,name / --,----- / 1,Ann / ======== / 2,Bob', '1|Ann 2|Bob', 'a line of dashes: line 4'],
    ['name / ---- / Ann', 'Ann', 'a line of dashes: line 2'],
  ])('%j loses them, and says so', async (lines, rows, note) => {
    const table = await read(lines);
    expect([table.rows.join(' '), table.notes]).toEqual([rows, expect.stringContaining(note)]);
    expect(table.notes).not.toContain('stays text');
  });

  test.each<[string, string?]>([
    ['company,revenue / Shell,10 / BP,20 / Total,25'],
    ['company,revenue / Shell,10 / Total,10 / BP,20'],
    ['company,land,revenue / Shell,NL,10 / BP,GB,20 / Total,FR,30'],
    ['company,founded,revenue / Shell,1907,10 / BP,1909,20 / Total,1924,30'],
    ['company,revenue / Shell,10 / BP,20 / Total,30 / Exxon,40'],
    ['film,n / Up,1 / Jaws,2 / Total Recall,3'],
    ['film,n / Up,0 / Jaws,0 / Total Recall,0'],
    ['name,n / Ann,1 / Bob,2 / Cy,3'],
    ['id,name,n / 1,Ann,1 / 2,Bob,2 / 3,Total,3'],
    ['name,type / id,integer / name,type'],
    ['word / a / word / ---'],
    ['id,name / 1,name / id,x'],
    ['name,n / Ann,1 / -,- / ---,5'],
    ['id,n / 1,5 / id,n / ---,--- / 2,6 / Total,11', 'allRows'],
    ['id,n / 1,5 / 2,6 / Total,11', 'footerRows=0'],
  ])('%j keeps every row', async (lines, settings) => {
    expect((await read(lines, settings)).rows).toHaveLength(lines.split(' / ').length - 1);
  });

  test('are found far into a file', async () => {
    const part = `id,n\n${'7,2\n'.repeat(70_000)}`;
    const { columns, rows } = await readCsv(`${part}${part}Total,280000\n`);
    expect([columns, rows.length]).toEqual([['id integer', 'n integer'], 140_000]);
  });
});

test('a row may omit its last cells', async () => {
  const lines =
    'Date,Value date,Description,Withdrawals,Deposits / 17/04/2018,17/04/2018,CARD PURCHASE,6.66, / ,,SHOP 1234 / 18/04/2018,18/04/2018,SALARY,,900.00 / 19/04/2018,,FEE,1.00';
  expect(await read(lines)).toMatchObject({
    rows: [expect.anything(), 'NULL|NULL|SHOP 1234|NULL|NULL', expect.anything(), '2018-04-19|NULL|FEE|1.00|NULL'],
    notes: expect.stringContaining('the missing last cells of 2 rows, from line 3 on'),
  });
  expect((await failureOf(readCsv(lines.replaceAll(' / ', '\n')))).message).toContain('seems to be cut short');
});

test('a clean table is never refused, and loses no row', async () => {
  const kinds = [
    fc.integer({ min: -5, max: 2100 }).map(String),
    fc.constantFrom('4.50', '10.25', '0.00', 'NA'),
    fc.constantFrom('2024-01-25', '2023-12-31'),
    fc.constantFrom(
      'Ann',
      'NA',
      '# 1',
      'Note:',
      'sum of parts',
      'name',
      '-',
      '"a, b"',
      '"say ""hi"""',
      '12',
      'x@y.org',
    ),
  ];
  const table = fc.array(fc.constantFrom(...kinds), { minLength: 2, maxLength: 5 }).chain((columns) => {
    const cells = columns.map((kind, at) => (at === 0 ? kind : fc.option(kind, { nil: '', freq: 3 })));
    return fc.array(fc.tuple(...cells), { minLength: 1, maxLength: 6 });
  });
  await fc.assert(
    fc.asyncProperty(table, async (rows) => {
      const names = ['alpha', 'beta', 'gamma', 'delta', 'omega'].slice(0, rows[0]!.length).join();
      expect(await shapeOf([names, ...rows].join(' / '))).toEqual([names, rows.length]);
    }),
    { seed: 9, numRuns: 300 },
  );
});
