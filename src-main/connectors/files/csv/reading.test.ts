import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { gzipSync } from 'node:zlib';
import { parse } from 'csv-parse/sync';
import fc from 'fast-check';
import iconv from 'iconv-lite';
import { describe, expect, test } from 'vitest';
import { fileWith, readCsv, readTables } from '../../../../test-support/files.ts';
import { absentDatabase, createCli, missing, samplePath } from '../../../../test-support/index.ts';
import { failureOf } from '../../../../test-support/transfers.ts';
import { decodeRows } from '../../../engine/rows/codec.ts';
import { connections, formatEndpoint, parseEndpoint } from '../../endpoints.ts';
import { Scanner } from './scanner.ts';

const header = 'id,name,amount,placed,paid,zip';
const lines = [
  '1,Zoë Müller,1234.50,2024-03-15,true,00420',
  '2,"Smith, Ann",7.25,2024-01-02,false,13000',
  '3,José,-19.99,2024-12-31,true,',
];
const clean = `${header}\n${lines.join('\n')}\n`;
const german =
  'id;name;amount;placed;paid;zip\r\n1;Zoë Müller;1.234,50;15.03.2024;TRUE;00420\r\n2;Smith, Ann;7,25;02.01.2024;FALSE;13000\r\n3;José;-19,99;31.12.2024;TRUE;\r\n';
const tabbed = german.replaceAll(';', '\t');

const savings: Record<string, string | Uint8Array> = {
  clean,
  'Windows line ends and a byte order mark': `\ufeff${clean.replaceAll('\n', '\r\n')}`,
  'old Mac line ends': clean.replaceAll('\n', '\r'),
  'mixed line ends, and none at the end': clean.replace('\n', '\r\n').trimEnd(),
  'a DOS end of file': `${clean}\x1a`,
  'German Excel': iconv.encode(german, 'windows-1252'),
  "Excel's Unicode text": iconv.encode(tabbed, 'utf-16le', { addBOM: true }),
  'UTF-16, big-endian': iconv.encode(tabbed, 'utf-16be', { addBOM: true }),
  'American Excel': clean
    .replace('1234.50', '"1,234.50"')
    .replace('-19.99', '(19.99)')
    .replace(/(\d{4})-0?(\d+)-0?(\d+)/g, '$2/$3/$1'),
  'French spaces and days first': german.replace('1.234', '1\u202f234').replace(/(\d\d)\.(\d\d)\./g, '$1/$2/'),
  'month names': clean
    .replace('2024-03-15', '15-Mar-2024')
    .replace('2024-01-02', '"January 2, 2024"')
    .replace('2024-12-31', '31 Dec 2024'),
  bars: german.replaceAll(';', '|'),
  'a sep= line': `sep=;\r\n${german}`,
  gzip: gzipSync(clean),
  'spaces after the commas': clean.replace(/,(?! )/g, ', '),
  'a delimiter at the end of each line': clean.replaceAll('\n', ',\n'),
  'one at the end of the header only': clean.replace('\n', ',\n'),
  'one at the end of the rows only': `${header}\n${lines.join(',\n')},\n`,
  'an empty margin': clean.replace(/^(?=.)/gm, ','),
  'empty rows': `\n\n${header}\n,,,,,\n${lines.join('\n  \n')}\n\n,,,,,\n`,
  'a title': `Orders, March 2024\n\n${clean}`,
  'a title as a spreadsheet saves it': `Orders,,,,,\nExported:,2024-05-01,,,,\n${clean}`,
  'comments above': `# Exported: 2024-05-01\n# By: night job\n${clean}`,
  'a row of group names': `Details,,Values,,,\n${clean}`,
  'a note with a comma below': `${clean}\nSource: shop, till, web, phone\n`,
  'a note below': `${clean}\nSource: the shop\n`,
};

test.each(Object.keys(savings))('one table gives the same rows: %s', async (way) => {
  const { columns, rows } = await readCsv(savings[way]!);
  expect(columns).toEqual([
    'id integer',
    'name text',
    'amount decimal(15,2)',
    'placed date',
    'paid boolean',
    'zip text',
  ]);
  expect(rows).toEqual([
    '1|Zoë Müller|1234.50|2024-03-15|t|00420',
    '2|Smith, Ann|7.25|2024-01-02|f|13000',
    '3|José|-19.99|2024-12-31|t|NULL',
  ]);
});

test('the scanner agrees with another parser, whatever the cells and line ends', () => {
  const text = fc.string({ unit: fc.constantFrom(...'a1 ,;"\\\t\n\rNé😀'), maxLength: 6 });
  const cell = fc.oneof(
    fc.constant(''),
    text.map((each) => `"${each.replaceAll('"', '""')}"`),
    fc.stringMatching(/^[a\\N;][a"\\ \t]{0,4}$/),
  );
  const row = fc.tuple(fc.array(cell, { maxLength: 4 }), fc.constantFrom('\n', '\r\n', '\r'));
  fc.assert(
    fc.property(fc.array(row, { maxLength: 6 }), (rows) => {
      const input = Buffer.from(rows.map(([cells, end]) => ['x', ...cells].join(',') + end).join(''));
      const { block, used } = new Scanner({ delimiter: ',', spaced: false }).scan(input);
      const options = { record_delimiter: ['\r\n', '\n', '\r'], relax_column_count: true, relax_quotes: true };
      expect(decodeRows(block)).toEqual(
        parse(input, { ...options, cast: (value, { quoting }) => (value || quoting ? value : null) }),
      );
      expect(used).toBe(input.length);
    }),
    { seed: 7, numRuns: 1000 },
  );
});

test.each(['utf-8', 'utf-16le', 'utf-16be'])(
  'rows, line ends and characters that straddle chunks arrive whole in %s',
  async (encoding) => {
    const values = Array.from({ length: 30_000 }, (_, at) => `${'😀é'.repeat(at % 7)}\r\n"${'x'.repeat(at % 5)}`);
    values.push('y'.repeat(700_000));
    const text = `\ufeffn,v\r\n${values.map((value, at) => `${at},"${value.replaceAll('"', '""')}"\r\n`).join('')}`;
    expect((await readCsv(iconv.encode(text, encoding))).values.map(([, value]) => value)).toEqual(values);
    expect((await failureOf(readCsv(iconv.encode(`${text}1,2,3`, encoding)))).message).toContain('line 60003 ');
  },
);

test('an unquoted empty cell is NULL, and a quoted one is empty text', async () => {
  expect((await readCsv('s,n\n,1\n"",""\n\\N,3\n x ,4\n5" disk,5')).values).toEqual([
    [null, '1'],
    ['', null],
    ['\\N', '3'],
    [' x ', '4'],
    ['5" disk', '5'],
  ]);
});

describe('quotes', () => {
  test.each<[string, string[], string?]>([
    [
      'id\tlang\ttext\n1\teng\t"Come in,” she said.\n2\teng\tIt rains.\n3\teng\tHe said, “no."\n4\teng\tFine.\n',
      ['1|eng|"Come in,” she said.', '2|eng|It rains.', '3|eng|He said, “no."', '4|eng|Fine.'],
    ],
    ['id\ttitle\tyear\n1\t"Quiet" Street\t1999\n2\t"Plain"\t2000\n', ['1|"Quiet" Street|1999', '2|"Plain"|2000']],
    ['id|v\n1|"open\n2|b\n', ['1|"open', '2|b']],
    ['id\tv\n1\t"two\nlines"\n2\t"a ""b""\tc"\n', ['1|two\nlines', '2|a "b"\tc']],
    ['id,v\n1,"Main St\nSpringfield, IL"\n', ['1|Main St\nSpringfield, IL']],
    ['id\tv\n1\t"a\n2\tb"\n', ['1|a\n2\tb'], 'quotes=doubled'],
    ['id\tv\n1\t"a\n2\tb"\n', ['1|"a', '2|b"'], 'quotes=none'],
    ['id,title\n1,"The \\"Diamond\\" Reel"\n2,"Plain"\n', ['1|The "Diamond" Reel', '2|Plain']],
    ['id,v\n1,"5\\""\n2,"C:\\\\"\n3,"a\\b"\n', ['1|5"', '2|C:\\', '3|a\\b']],
    ['id,v\n1,"C:\\"\n2,"\\\\host"\n', ['1|C:\\', '2|\\\\host']],
    [
      'a,b\n"Quiet" Street,"x, y"\n"He said "hi", once","12" pipe"\n',
      ['"Quiet" Street|x, y', 'He said "hi", once|12" pipe'],
    ],
  ])('%j', async (content, rows, settings) => {
    expect((await readCsv(content, settings)).rows).toEqual(rows);
  });

  test('a late quote decides for the whole file', async () => {
    const { values, notes } = await readCsv(`id\tv\n0\t"first"\n${'1\tplain\n'.repeat(40_000)}2\t"Hi," he said\n`);
    expect([values.length, values[0], values.at(-1)]).toEqual([40_002, ['0', '"first"'], ['2', '"Hi," he said']]);
    expect(notes).toContain('was read without quoting');
  });

  test('an unquoted file of tabs arrives whole, or is stopped', async () => {
    const cell = fc.stringMatching(/^[a"][a" ]{0,3}a?$/);
    await fc.assert(
      fc.asyncProperty(fc.array(cell, { minLength: 1, maxLength: 5 }), async (cells) => {
        const read = readCsv(`id\tv\n${cells.map((text, at) => `${at}\t${text}\n`).join('')}`);
        const outcome = await read.then(
          ({ rows }) => rows.length,
          (error: Error) => error.message,
        );
        if (typeof outcome === 'string') expect(outcome).toContain('The setting quotes');
        else expect(outcome).toBe(cells.length);
      }),
      { seed: 5, numRuns: 60 },
    );
  });
});

test('gzipped JSON is not taken for CSV', async () => {
  const error = await failureOf(readTables('csv://' + fileWith(gzipSync('[1,2]\n'), 'events.jsonl.gz')));
  expect(error.message).toBe('events.jsonl.gz is a gzipped .jsonl file, not CSV.');
});

test('long rows are not held back as possible notes', async () => {
  const content = `id,v\n${[1, 2, 3, 4].map((id) => `${id},${'x'.repeat(600_000)}\n`).join('')}`;
  for (const [settings, ids] of [
    ['', '1,2,3,4'],
    ['footerRows=3', '1'],
  ])
    expect((await readCsv(content, settings)).values.map(([id]) => id).join()).toBe(ids);
});

describe('headers', () => {
  test.each([
    ['a,,a,A,a_2, b \n1,2,3,4,5,6', ['a', 'column2', 'a_3', 'A_4', 'a_2', 'b']],
    [',value\n0,5\n1,6', ['column1', 'value']],
    ['a,,\n1,2,3', ['a', 'column2', 'column3']],
    ['name,\nAnn,x\nBob,y', ['name', 'column2']],
    ['name,,age\nAnn,x,n/a\nBob,y,5\nCy,z,6', ['name', 'column2', 'age']],
    ['Births,,\ncountry,2023,2024\nPeru,1,2', ['country', '2023', '2024']],
    ['id,Sales,\nid,units,value\n1,2,3', ['id', 'units', 'value']],
    ['Source:,Shop\n\nid,n\n1,2', ['id', 'n']],
    ['"two\nlines",b\n1,2', ['two lines', 'b']],
    ['a,b\n', ['a', 'b']],
    ['PK\r\n1\r\n', ['PK']],
  ])('%j', async (content, names) => {
    expect((await readCsv(content)).columns.map((column) => column.replace(/ \S+$/, ''))).toEqual(names);
  });

  test('settings say where the table is', async () => {
    expect(await readCsv('1,x\n2,y', 'header=false')).toMatchObject({
      columns: ['column1 integer', 'column2 text'],
      rows: ['1|x', '2|y'],
    });
    expect((await readCsv('p,q\na,b\n1,2\nTotal,2', 'firstLine=2&footerRows=1')).rows).toEqual(['1|2']);
    expect((await readCsv('a^b\n1,5^2', 'delimiter=^')).rows).toEqual(['1.5|2']);
  });

  test('one column keeps the delimiters in its values', async () => {
    expect((await readCsv('price\n1,5\n2,25\n')).rows).toEqual(['1.5', '2.25']);
    expect((await readCsv('note\nhello, world\nfoo\nbar\n')).rows).toEqual(['hello, world', 'foo', 'bar']);
  });
});

test('what is left out is reported, and a last row that may be data is kept', async () => {
  expect((await readCsv(savings['a title']!)).notes).toContain('1 line as a title: line 1 ("Orders March 2024")');
  expect((await readCsv(savings['a note below']!)).notes).toContain('Source: the shop');
  expect((await readCsv('id,a,b\n1,2,3\n4,5,6\nA-7,,\n')).rows).toHaveLength(3);
  expect((await readCsv('s,a,b\nx,2,3\ny,,\nz,,\n')).rows).toHaveLength(3);
  expect(await readCsv('s,n\nx,2\nTotal,2\n')).toMatchObject({
    rows: ['x|2', 'Total|2'],
    notes: expect.stringContaining('footerRows'),
  });
});

test('notes below a narrow table are left out, and rows in doubt are named', async () => {
  expect((await readCsv('id,n\n1,2\n3,4\n,\nSource: the shop,\n')).rows).toEqual(['1|2', '3|4']);
  expect(await readCsv('a,b,c\nx,y,z\n,,\nSource: the shop,,\n')).toMatchObject({
    rows: ['x|y|z', 'Source: the shop|NULL|NULL'],
    notes: expect.stringContaining('line 4 looks like a note'),
  });
  expect((await readCsv('country,2023,2024\nPeru,1,2\n')).notes).toBe('');
});

test('a date may lack its leading zeros', async () => {
  expect((await readCsv('d,part\n2024-1-5,1234-1-5\n2024-11-15,1234-2-6\n')).rows[0]).toBe('2024-01-05|1234-1-5');
});

describe('encodings', () => {
  test.each([
    [100_000, 'crème brûlée à 5 €'],
    [32_000, 'São João'],
  ])('one that shows only after %i rows is found', async (rows, text) => {
    for (const encoding of ['windows-1252', 'utf-8']) {
      const { values, notes } = await readCsv(iconv.encode(`a,b\n${'plain,1\n'.repeat(rows)}${text},2\n`, encoding));
      expect([values.at(-1), notes.includes('windows-1252')]).toEqual([[text, '2'], encoding !== 'utf-8']);
    }
  });

  test.each([
    ['windows-1252', 'Muñoz'],
    ['windows-1252', 'Søren Åberg'],
    ['windows-1254', 'Şükrü bugün İstanbul dışında çalışıyor'],
    ['windows-1251', 'Привет из Москвы'],
    ['shift_jis', '東京都の天気です'],
    ['windows-1250', 'Łódź i Kraków'],
  ])('%s is found', async (encoding, text) => {
    expect((await readCsv(iconv.encode(`id,name\n1,${text}\n`, encoding))).rows).toEqual([`1|${text}`]);
  });

  test.each([
    ['windows-1254', 'Çağlayan'],
    ['windows-1254', 'Doğan'],
    ['windows-1252', '£5'],
    ['windows-1251', 'Иван'],
    ['cp850', 'Köln'],
    ['macintosh', 'Müller Façade'],
  ])('a file in %s with just "%s" is read right or not at all', async (encoding, text) => {
    const outcome = await readCsv(iconv.encode(`id,name\n1,${text}\n`, encoding)).then(
      ({ rows }) => rows.join(),
      String,
    );
    expect(outcome).toMatch(new RegExp(`^1\\|${text}$|the setting encoding`));
  });

  test('the setting overrides the guess', async () => {
    expect((await readCsv(iconv.encode('a,b\n1,Köln\n', 'cp850'), 'encoding=cp850')).rows).toEqual(['1|Köln']);
  });
});

test.each<[string | Uint8Array, string, string?]>([
  ['a,b\n1,2\n"x\ny",2\n1,2,3\n', 't.csv, line 5 has 3 cells, but the table has 2 columns'],
  ['a,b,c\n1,2,3\n4,5', 't.csv, line 3 has 2 cells'],
  ['a,b,c\nx,y,z\n\nx,y', 't.csv, line 4 has 2 cells'],
  ['a,b\n1,2\nSmi', 't.csv, line 3 has 1 cell'],
  ['a,b\n1,"x\n2,y\n', 't.csv, line 2: a quote is not closed'],
  ['a,b\n1,2\n3,"x"y\n', 't.csv, line 3: text follows a closing quote', 'quotes=doubled'],
  ['a,b\n1,"x\n2,"y"\n', 't.csv, line 2: text follows a closing quote'],
  ['a\tb\n1\t"x"\n2\t"cut sh', 't.csv, line 3: a quote is not closed'],
  ['a\tb\nx\t"Come in\ny\tsize 5"\n', 'line 2 has a quote that starts either'],
  ['a,b,c\n1,x,2\n2,y\nz,3\n4,w,5\n', 'line 4 has 2 cells, but the table has 3 columns, and "z" does not suit'],
  ['a,b,c\nx;y;z\n', 'line 2 has 1 cell'],
  [gzipSync(`a,b\n${'x'.repeat(17 * 2 ** 20)}`), 'line 2 starts a row of more than 16 MB.'],
  ['{"id": 1, "name": "Ann"}\n', 'is JSON, not CSV'],
  [iconv.encode('a,b\n1,2\n', 'utf-16be'), 'is not text in the encoding UTF-8. Give the right one'],
  [`a,b\n1,2\n3,"${'x,y\n'.repeat(5_000_000)}`, 'line 3 starts a row of more than 16 MB'],
  [','.repeat(20_000) + 'x', 'more than 16,384 cells'],
  ['', 't.csv is empty'],
  [gzipSync(clean).subarray(0, 60), 'damaged gzip'],
  ['<!DOCTYPE html><p>Please log in', 'a web page'],
  [Buffer.from('a,b\n1,x\n2,\xe9\n', 'latin1'), 'line 3 has bytes that the encoding UTF-8 lacks', 'encoding=utf-8'],
  [
    Buffer.from('a,b\n1,\xaa\n', 'latin1'),
    'line 2 has bytes that the encoding windows-1253 lacks',
    'encoding=windows-1253',
  ],
  [
    Buffer.concat([Buffer.from(`a,b\n${'é,1\n'.repeat(100_000)}`), Buffer.from('\xe9,2\n', 'latin1')]),
    'line 100002 has bytes',
  ],
  [Buffer.concat([Buffer.from('a\nKöln\n'), Buffer.from('José\n', 'latin1')]), 'is partly UTF-8, but the line "Jos'],
  ['a\n1', 'The encoding "klingon" is unknown', 'encoding=klingon'],
  ['a\n1', 'The setting "seperator" is unknown', 'seperator=;'],
])('bad input %# gets its cause', async (content, cause, settings) => {
  expect((await failureOf(readCsv(content, settings))).message).toContain(cause);
});

test('a file that changes between the two passes is not read', async () => {
  const path = fileWith('a\n1\n');
  const source = await connections.openSource(parseEndpoint(path), new AbortController().signal);
  const snapshot = await source.snapshot({ tables: [{ name: 't' }] });
  writeFileSync(path, 'a\ntext\n');
  const batches = snapshot.read({ table: { name: 't' }, columns: ['a'] });
  const first = batches[Symbol.asyncIterator]().next();
  expect(await failureOf(first)).toMatchObject({ kind: 'interrupted' });
});

test('a table takes the name of its file, and a location keeps its settings', async () => {
  expect(await readTables(fileWith(gzipSync('a\n1'), 'Daily Orders.CSV.gz'))).toMatchObject([{ name: 'Daily Orders' }]);
  const endpoint = parseEndpoint('/data/x.tsv?header=no&date-formats=DOB|d.M.yy%26+');
  expect(endpoint.settings).toMatchObject({ header: false, dateFormats: 'DOB|d.M.yy&+' });
  expect(parseEndpoint(formatEndpoint(endpoint))).toEqual(endpoint);
});

test.skipIf(missing('sqlite'))('options need no table name for a file of one table', async () => {
  const [cli, to, path] = [createCli(), absentDatabase('sqlite'), fileWith('id,n\n1,5\n2,6\n')];
  const options = ['--to', to.url, '--as', 'named', '--filter', 'id > 1', '--column', 'n:as=count'];
  expect((await cli.run(['transfer', '--from', path, ...options])).status).toBe(0);
  expect(await to.query('SELECT id, count FROM named')).toEqual(['2|6']);
  fileWith('x\n1\n', 'other.csv', dirname(path));
  expect((await cli.run(['transfer', '--from', `${dirname(path)}/`, ...options])).stderr).toContain(
    'Choose one (--table)',
  );
});

describe.skipIf(missing('samples'))('public samples', () => {
  test('csv-spectrum', async () => {
    const names = readdirSync(samplePath('csv-spectrum/csvs'));
    expect(names).toHaveLength(11);
    for (const name of names) {
      const [table] = await readTables(`${samplePath(`csv-spectrum/csvs/${name}`)}?allText`);
      const keys = table!.columns.map((column) => column.replace(' text', ''));
      const objects = table!.values.map((row) => Object.fromEntries(keys.map((key, at) => [key, row[at]])));
      expect(objects, name).toEqual(
        JSON.parse(readFileSync(samplePath(`csv-spectrum/json/${name.replace('.csv', '.json')}`), 'utf8')),
      );
    }
  });

  test('the election results: every value', async () => {
    const path = samplePath('csv-german-election/btw21_kerg2.csv');
    const [table] = await readTables(path);
    expect(table!.columns).toEqual(
      expect.arrayContaining(['Wahltag date', 'Gebietsnummer text', 'Anzahl integer', 'Prozent decimal(15,6)']),
    );
    const rows = parse(readFileSync(path), { delimiter: ';', from_line: 11, relax_column_count: true });
    const respell = (cell: string) =>
      cell === '26.09.2021' ? '2021-09-26' : cell.replace(/^(-?\d+),(\d+)$/, '$1.$2') || null;
    expect(table!.values).toEqual(rows.map((row) => row.map(respell)));
  });

  test('the zip codes keep their zeros', async () => {
    const [table] = await readTables(samplePath('csv-zipcodes/zipcodes.csv'));
    expect(table!.columns.slice(0, 2)).toEqual(['zip_code text', 'latitude decimal(15,6)']);
    expect([table!.rows.length, table!.rows[0]]).toEqual([42_049, '00501|40.922326|-72.637078|Holtsville|NY|Suffolk']);
  });
});
