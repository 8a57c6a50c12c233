import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { type CellObject, read, utils, write } from '@e965/xlsx';
import { describe, expect, test } from 'vitest';
import { fileWith, readTables } from '../../../../test-support/files.ts';
import { missing, scratchFolder } from '../../../../test-support/index.ts';
import { copy, databaseWith, failureOf } from '../../../../test-support/transfers.ts';
import { encodeRows } from '../../../engine/rows/codec.ts';
import { FileDestination } from '../../kit/files/destination.ts';
import { fileColumn, fileTable } from '../../kit/tabular/source.ts';
import { excelFormat } from './destination.ts';
import { sheetXml } from './sheet-xml.ts';

const newBook = () => ({ url: join(scratchFolder(), 'book.xlsx') });
const opened = ({ url }: { url: string }) => read(readFileSync(url), { dense: true });
const csv = (name: string, text = 'a\n1\n') => ({ url: fileWith(text, `${name}.csv`) });

test.skipIf(missing('postgres'))('another reader finds typed cells, and text where Excel would round', async () => {
  const cases: [sql: string, type: string, shown: string][] = [
    ['true', 'b', 'TRUE'],
    ['123456789012345', 'n', '123456789012345'],
    ['1234567890123456', 's', '1234567890123456'],
    ['(-1.5)::numeric(8,2)', 'n', '-1.50'],
    ['0.1234567890123456', 's', '0.1234567890123456'],
    ['0.25::float8', 'n', '0.25'],
    ["'NaN'::float8", 's', 'NaN'],
    ["date '1900-03-01'", 'n', '1900-03-01'],
    ["date '1900-02-28'", 's', '1900-02-28'],
    ["timestamp '9999-12-30 23:59:58.999'", 'n', '9999-12-30 23:59:58.999'],
    ["timestamp '2024-03-10 02:30:00.1234'", 's', '2024-03-10 02:30:00.1234'],
    ["timestamptz '2024-03-10 02:30:00+02'", 'n', '2024-03-10 00:30:00'],
    ["time '13:05:00'", 'n', '13:05:00'],
    ["'=1+1'", 's', '=1+1'],
    ["'007'", 's', '007'],
    ["E' <&\"\\r\\x01_x0041_ '", 's', ' <&"\r\x01_x0041_ '],
  ];
  const from = await databaseWith(
    'postgres',
    `CREATE TABLE "a/b" AS SELECT ${cases.map(([sql], at) => `${sql} AS "=${at}"`).join()}`,
  );
  const to = newBook();
  const { notes } = await copy(from, to, { verify: true });
  const [header = [], cells = []] = opened(to).Sheets.a_b!['!data'] as CellObject[][];
  expect(cells.map(({ t, w }) => [t, w])).toEqual(cases.map(([, type, shown]) => [type, shown]));
  expect([...header, ...cells].filter(({ f }) => f !== undefined)).toEqual([]);
  expect(notes.filter(({ message }) => message.includes('became text in order to stay exact'))).toHaveLength(5);
  // The reader of other programs' workbooks takes it too.
  expect((await readTables(`${to.url}?header=true`))[0]!.rows[0]).toContain('t|123456789012345|1234567890123456|-1.5|');
});

test('a workbook that was sent elsewhere still needs no guessing', async () => {
  const to = newBook();
  await copy({ url: fileWith('{"1":"a","2":"1"}\n{"1":"","2":"2"}\n{}\n{"1":"Total","2":"3"}', 't.jsonl') }, to);
  expect(await readTables(fileWith(readFileSync(to.url), 'sent.xlsx'))).toMatchObject([
    { name: 't', columns: ['1 text', '2 text'], rows: ['a|1', '|2', 'NULL|NULL', 'Total|3'], notes: '' },
  ]);
});

test('runs add and replace sheets, and keep the others in their places', async () => {
  const [to, first] = [newBook(), csv('first')];
  await copy(first, to);
  await copy(csv('second & last'), to);
  writeFileSync(first.url, 'a\n2\n');
  await copy(first, to);
  expect(await failureOf(copy(csv('FIRST'), to))).toMatchObject({ kind: 'not-owner' });
  const { SheetNames, Sheets } = opened(to);
  expect(SheetNames.map((name) => [name, utils.sheet_to_csv(Sheets[name]!)])).toEqual([
    ['first', 'a\n2'],
    ['second & last', 'a\n1'],
  ]);
});

test("another program's workbook loses no sheet unasked", async () => {
  const theirs = write(utils.book_new(utils.aoa_to_sheet([['x']]), 'Mine'), { type: 'buffer' }) as Buffer;
  const [from, to] = [csv('t'), { url: fileWith(theirs, 'book.xlsx') }];
  for (const replaceExisting of [false, true])
    expect((await failureOf(copy(from, to, { replaceExisting }))).message).toContain('would lose its sheets "Mine"');
  expect(readFileSync(to.url)).toEqual(theirs);
  await copy(from, to, { removeOthers: true });
  expect(opened(to).SheetNames).toEqual(['t']);
  expect((await failureOf(copy(from, { url: fileWith('text', 'b.xlsx') }))).message).toContain(
    'cannot be read as a workbook',
  );
});

describe("Excel's limits", () => {
  const refusal = async (from: { url: string }, to = newBook()) => (await failureOf(copy(from, to))).message;

  test('names, cells and kinds of file', async () => {
    expect(await refusal(csv('n'.repeat(32)))).toContain('names of up to 31 characters');
    expect(await refusal(csv('t', `a\n${'😀'.repeat(16_384)}\n`))).toMatch(
      /column "a", row 1: .* longer than the 32,767 characters/,
    );
    await copy(csv('n'.repeat(31), `a\n${'x'.repeat(32_767)}\n`), newBook(), { verify: true });
    expect(await refusal(csv('t'), { url: join(scratchFolder(), 'old.xls') })).toContain('written as .xlsx');
  });

  test('columns', () => {
    const { capabilities } = new FileDestination(excelFormat('b.xlsx'), newBook().url, new AbortController().signal);
    const fit = (length: number) => {
      const columns = Array.from({ length }, (_, at) => fileColumn({ name: `c${at}`, type: { kind: 'text' } }));
      return capabilities.fit([fileTable('t', columns)], { isFixed: () => false, longest: () => undefined });
    };
    expect(fit(16_384)).toEqual([]);
    expect(() => fit(16_385)).toThrow('can have 16,384 columns');
  });

  test('rows', async () => {
    const more = (rows: number) =>
      Readable.from(
        sheetXml([{ name: 'a', type: { kind: 'text' } }], Readable.from([encodeRows([['x']])]), { rows, asText: [] }),
      ).toArray();
    expect((await more(2 ** 20 - 2)).join('')).toContain('<c r="A1048576"');
    expect((await failureOf(more(2 ** 20 - 1))).message).toContain('A sheet holds 1,048,575 rows');
  });
});
