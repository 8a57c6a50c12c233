import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { fileWith, readCsv } from '../../../../test-support/files.ts';
import { absentDatabase, missing } from '../../../../test-support/index.ts';
import { copy, engine, failureOf, transferOf, vendors } from '../../../../test-support/transfers.ts';
import { decide } from './columns.ts';
import { numberReader, type NumberTally } from './numbers.ts';
import { Profile, readings } from './profile.ts';

async function column(values: string[], settings?: string) {
  const table = await readCsv(`n\tv\n${values.map((value, at) => `${at}\t${value}`).join('\n')}`, settings);
  return { type: table.columns[1]!.slice(2), values: table.values.map(([, value]) => value), notes: table.notes };
}

test.each<[string[], string, string[]?]>([
  [['0', '-7', '999999999999999'], 'integer'],
  [[' 5 ', '+3', '−2', '4-', '(1)'], 'integer', ['5', '3', '-2', '-4', '-1']],
  [['1,234,567', '12'], 'integer', ['1234567', '12']],
  [['1,23,456.5', "1'000", '.5'], 'decimal(15,1)', ['123456.5', '1000', '0.5']],
  [['1.234', '0,5'], 'decimal(15,1)', ['1234', '0.5']],
  [['1.234', '0.5'], 'decimal(15,3)'],
  [['1.5E+03', '2e-3'], 'decimal(15,3)', ['1500', '0.002']],
  [['12345678901234567890.123456789012345678'], 'decimal(38,18)'],
  [['99999999999999.99', '1'], 'decimal(38,2)'],
  [['0.30000000000000004', '0.5'], 'float'],
  [['00420', '13000'], 'text'],
  [['4111111111111111', '1'], 'text'],
  [['+4930123456', '5551234'], 'text'],
  [['+1', '+44'], 'text'],
  [['192.168.100.200'], 'text'],
  [['2310009E13', '12'], 'text'],
  [['1.5', 'NaN'], 'text'],
  [['1.1', '1.2', '1.9', '1.10'], 'text'],
  [['1,1', '1,10'], 'text'],
  [['5', '5.0'], 'text'],
  [['1,000,000', '1000000'], 'text'],
  [['1.0E+03', '1000'], 'text'],
  [['-5', '(5)'], 'text'],
  [['0', '-0'], 'text'],
  [['1.1', '2.10', '1.1'], 'decimal(15,2)'],
  [['12', '"13"'], 'text', ['12', '13']],
  [['NA', 'NULL'], 'text'],
  [['US', 'NA', '\\N'], 'text'],
  [['="0123"', '"=""45"""', '="a""b"'], 'text', ['0123', '45', 'a"b']],
  [["'+49 30", "'=1", '=A1'], 'text'],
  [['1,5', '2.5'], 'text'],
  [['TRUE', 'false'], 'boolean', ['t', 'f']],
  [['F', 'T'], 'text'],
  [['2024-02-29', '2024/3/1', 'Mon, 4 Mar 2024'], 'date', ['2024-02-29', '2024-03-01', '2024-03-04']],
  [['01/02/2024', '13/02/2024'], 'date', ['2024-02-01', '2024-02-13']],
  [['01/02/2024', '02/13/2024'], 'date', ['2024-01-02', '2024-02-13']],
  [['01.02.2024'], 'date', ['2024-02-01']],
  [['13/02/2024', '02/13/2024'], 'text'],
  [['2023-02-29'], 'text'],
  [['0000-00-00', '2024-01-01'], 'text'],
  [['2024-03-10', '3/13/2024 12:05 AM'], 'timestamp(0)', ['2024-03-10 00:00:00', '2024-03-13 00:05:00']],
  [['2024-03-10T02:30:00.1234567'], 'timestamp(7)', ['2024-03-10 02:30:00.1234567']],
  [
    ['2024-03-10T00:30:00.50+01:00', '2024-03-10 02:30Z'],
    'instant',
    ['2024-03-09 23:30:00.5+00', '2024-03-10 02:30:00+00'],
  ],
  [['2024-03-10 02:30:00Z', '2024-03-10 02:30:00'], 'text'],
  [['9:05:00', '1:30 PM'], 'time(0)', ['09:05:00', '13:30:00']],
  [['12:30'], 'text'],
])('%j is %s', async (values, type, spelt = values) => {
  expect(await column(values)).toMatchObject({ type, values: spelt });
});

test.each([
  ['1.5', 'decimal(15,1)'],
  ['n/a', 'text'],
  ['007', 'text'],
  ['12345678901234567890', 'text'],
])('a late %s widens its column to %s', async (odd, type) => {
  const values = [...Array.from({ length: 60_000 }, (_, at) => String(at)), odd];
  expect(await column(values)).toMatchObject({ type, values });
});

test.each([
  [['01/02/2024', '03/04/2024'], 'dateOrder', 'dateOrder=month-first', ['2024-01-02', '2024-03-04']],
  [['1.234', '12'], 'decimalMark', 'decimalMark=comma', ['1234', '12']],
  [['1,234'], 'decimalMark', 'decimalMark=comma', ['1.234']],
  [['01/02/49', '03/04/50'], 'dateFormats', 'dateFormats=dd/MM/yy', ['2049-02-01', '1950-04-03']],
])('%j stays text, and the note names %s', async (values, setting, choice, decided) => {
  expect(await column(values)).toMatchObject({ type: 'text', values, notes: expect.stringContaining(setting) });
  expect(await column(values, choice)).toMatchObject({ values: decided, notes: '' });
});

test('another column settles a doubt, unless a third contradicts it', async () => {
  expect((await readCsv('a;b;c;d\n1.234;2,5;01/02/2024;31/01/2024')).rows).toEqual(['1234|2.5|2024-02-01|2024-01-31']);
  expect((await readCsv('a;b;c\n1.234;2,5;2.5')).columns[0]).toBe('a text');
});

test('the note on a column that is nearly numbers names the odd value and its line', async () => {
  expect((await column(['1', '2', 'n/a', '4'])).notes).toContain('"n/a" on line 4 is not a number');
});

test('typing never makes two spellings of a number equal', async () => {
  const spelling = fc.stringMatching(/^[-+]?(0|1|1,000|1 000|1000)?(\.[05]0?)?(e\+[03])?-?$/).filter(Boolean);
  await fc.assert(
    fc.asyncProperty(fc.uniqueArray(spelling, { minLength: 2, maxLength: 12 }), async (texts) => {
      const numbers = texts.filter((text) => numberReader('.')(text) !== undefined);
      const { type, values } = await column(numbers, 'decimalMark=point');
      const distinct = new Set<unknown>(values.map((value) => (type === 'text' ? value : Number(value) + 0)));
      expect(distinct.size).toBe(numbers.length);
    }),
    { seed: 2, numRuns: 80 },
  );
});

test('a late second spelling keeps its column text, unless the setting says otherwise', async () => {
  const values = [...Array.from({ length: 50 }, (_, at) => `${at}.5`), '7.50'];
  expect(await column(values)).toMatchObject({
    values,
    notes: expect.stringContaining('7.5 and 7.50 would become one'),
  });
  expect((await column(values, 'numberColumns=V')).type).toBe('decimal(15,2)');
});

test.each([
  ['name,score,choices\nAnn,4.5,23\nBob,3.25,"2,3"\nCy,1.5,"24,5"\n', 'text decimal(15,2) text'],
  ['id,price\n1,"2,3"\n2,24\n', 'integer decimal(15,1)'],
  ['lat;amount\n52.5;1.234,50\n48.1;7,25\n', 'decimal(15,1) decimal(15,2)'],
  ['"id","zip","day"\n1,"12345","2024-01-02"\n', 'integer text date'],
  ['"id","n"\n"1","1,234.5"\n"2","7.25"\n', 'integer decimal(15,2)'],
  ['"name","2019","2020"\n"Peru",5,6\n', 'text integer integer'],
  ['id,n\n1,"1,234.5"\n2,7.25\n', 'integer decimal(15,2)'],
])('%j has the types %s', async (content, types) => {
  expect((await readCsv(content)).columns.map((each) => each.split(' ')[1]).join(' ')).toBe(types);
});

test('words for NULL are NULL among numbers and dates, and are counted', async () => {
  expect(await readCsv('id,age,born,land\n1,NULL,\\N,NA\n2,41,1983-02-01,US\n3,NA,null,NULL\n')).toMatchObject({
    columns: ['id integer', 'age integer', 'born date', 'land text'],
    values: [
      ['1', null, null, 'NA'],
      ['2', '41', '1983-02-01', 'US'],
      ['3', null, null, 'NULL'],
    ],
    notes: expect.stringMatching(
      /^t.csv: in the column "age", 2 values such as "NULL" became NULL.\n.*"born", 2 values[^\n]*$/,
    ),
  });
});

describe('date formats', () => {
  test.each([
    ['yyyy-MM-ddTHH:mm:ss.fffZ', '1990-05-06T07:08:09.120Z', '1990-05-06 07:08:09.12+00'],
    ['yyyyMMdd', '20240229', '2024-02-29'],
    ["dddd, MMMM d 'of' yyyy h:mm tt", 'Monday, March 4 of 2024 12:05 PM', '2024-03-04 12:05:00'],
    ['dd-MMM-yy HH\\hmm zzz', '04-mar-24 01h30 +02:00', '2024-03-03 23:30:00+00'],
    ['yyyy-MM-dd HH:mm:ss.FFF', '2024-03-04 01:02:03', '2024-03-04 01:02:03'],
    ['MM/yyyy', '03/2024', '2024-03-01'],
    ['HHmm', '0930', '09:30:00'],
  ])('%s', async (pattern, text, value) => {
    expect((await column([text], `dateFormats=V|${pattern}`)).values).toEqual([value]);
  });

  test.each([
    ['v|yyyy-MM-dd', 't.csv, line 3: "1990-02-30" in the column "v" is not a date of the format yyyy-MM-dd'],
    ['w|yyyy-MM-dd', 'A date format is for the column "w"'],
    ['YYYY-MM-DD', 'needs a year and a month'],
    ['yyyy-mm-dd HH:mm', 'has the minute twice'],
  ])('%s fails', async (format, message) => {
    expect((await failureOf(column(['1990-01-01', '1990-02-30'], `dateFormats=${format}`))).message).toContain(message);
  });
});

test('the fast path over bytes finds what the plain one does', () => {
  const near = fc.oneof(
    fc.stringMatching(/^-?[0-9]{0,17}(\.[0-9]{0,5})?$/),
    fc.stringMatching(/^[0-2][09][0-9]{2}-[01][0-9]-[0-3][0-9]( [0-2][0-9]:[0-6][0-9]:[0-6][0-9])?$/),
  );
  fc.assert(
    fc.property(
      fc.constantFrom('7', '7.25', '7,25', '2024-01-01', '2024-01-01 10:00:00'),
      fc.array(near, { maxLength: 3 }),
      (usual, rest) => {
        const [fast, plain] = [new Profile(readings()), new Profile(readings())];
        for (const text of [...Array<string>(12).fill(usual), ...rest]) {
          const bytes = Buffer.from(text);
          const took =
            fast.family === 'number'
              ? fast.addPlainNumber(bytes, 0, bytes.length)
              : fast.family === 'date' && fast.addPlainDate(bytes, 0, bytes.length);
          if (!took) fast.add(text, 1);
          plain.add(text, 1);
        }
        const [a, b] = [fast, plain].map((profile) => ({
          ...decide(profile),
          convert: Boolean(decide(profile).convert),
          numbers: (decide(profile).numbers?.tally as NumberTally | undefined)?.mayMerge,
        }));
        expect(a).toEqual(b);
      },
    ),
    { seed: 11, numRuns: 2000 },
  );
});

describe.each(vendors)('into %s', (vendor) => {
  test.skipIf(missing(vendor))('zeros and backslashes arrive, beside tables of other files', async () => {
    const to = absentDatabase(vendor);
    await copy({ url: fileWith('code,qty\n00420,1\n13000,2\n') }, to);
    const paths = { url: fileWith('id,path,at\n1,"C:\\temp\\",2024-03-10 02:30:00.123456\n2,D:\\new,\n', 'p.csv') };
    await copy(paths, to, { verify: true, replaceExisting: true });
    expect(await to.query('SELECT code, qty + 1 FROM t ORDER BY qty')).toEqual(['00420|2', '13000|3']);
    expect(await to.query('SELECT path FROM p ORDER BY id')).toEqual(['C:\\temp\\', 'D:\\new']);
    expect((await engine.verify(transferOf(paths, to))).same).toBe(true);
  });
});

test.skipIf(missing('sqlite'))('a file can be filtered and loaded incrementally', async () => {
  const [to, url] = [absentDatabase('sqlite'), fileWith('id;n;day\n1;9,5;01.02.2024\n2;10;02.03.2024\n')];
  const options = {
    load: { mode: 'incremental' as const, cursor: 'day', key: ['id'] },
    shapes: { t: { filter: 'n >= 10' } },
  };
  await copy({ url }, to, options);
  expect(await to.query('SELECT id FROM t')).toEqual(['2']);
  fileWith('id;n;day\n1;50,5;01.02.2024\n2;11;02.03.2024\n3;100;03.03.2024\n', 't.csv', url.replace(/t\.csv$/, ''));
  await copy({ url }, to, options);
  expect(await to.query('SELECT id, n FROM t ORDER BY id')).toEqual(['1|50.5', '2|11', '3|100']);
});

test.skipIf(missing('postgres'))('a column without values goes into whatever the existing table has', async () => {
  const to = absentDatabase('postgres');
  await copy({ url: fileWith('id,n\n1,5\n') }, to);
  for (const restructure of [false, true])
    await copy({ url: fileWith('id,n\n2,\n') }, to, { load: { mode: 'append' }, restructure });
  expect(await to.query('SELECT sum(n), count(*) FROM t')).toEqual(['5|3']);
});
