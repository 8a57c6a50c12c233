import { mkdirSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { parse } from 'csv-parse/sync';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { fileWith, readTables } from '../../../../test-support/files.ts';
import { missing, scratchFolder } from '../../../../test-support/index.ts';
import { copy, databaseWith, failureOf } from '../../../../test-support/transfers.ts';
import { decodeRows, encodeRows } from '../../../engine/rows/codec.ts';
import { Folder } from '../../kit/files/folder.ts';
import type { Written } from '../../kit/files/format.ts';
import { readBack, writeFile } from './destination.ts';

const newFolder = () => ({ url: `${join(scratchFolder(), 'out')}/` });
const linesIn = (path: string) => readFileSync(path, 'utf8').slice(1).split('\r\n').slice(0, -1);

test('any text comes back as it was, and no cell starts a formula', async () => {
  const text = fc.option(fc.string({ unit: fc.constantFrom(...'\'=+-@ 1a,;"\\\t\r\n\0é\ufeff'), maxLength: 4 }));
  const path = join(scratchFolder(), 't.csv');
  await fc.assert(
    fc.asyncProperty(
      fc.array(fc.tuple(text, text)),
      fc.constantFrom(1, 2),
      fc.constantFrom(',', '\t'),
      async (pairs, width, delimiter) => {
        const [names, rows] = [['=a', 'b'].slice(0, width), pairs.map((pair) => pair.slice(0, width))];
        const file: Written = { path, delimiter, columns: names.map((name) => ({ name, type: { kind: 'text' } })) };
        await writeFile(file, Readable.from([encodeRows(rows)]), 't');
        const back = [];
        for await (const batch of readBack(file, names, new AbortController().signal)) back.push(...decodeRows(batch));
        expect(back).toEqual(rows);
        const cells = parse(readFileSync(path), { delimiter, bom: true }).flat();
        expect(cells.filter((cell) => /^(\s*[=+\-@]|[\t\r])/.test(cell) && !/^[+-]\d+$/.test(cell))).toEqual([]);
      },
    ),
    { seed: 3, numRuns: 150 },
  );
});

describe.skipIf(missing('sqlite'))('a database as CSV', () => {
  const shop = () =>
    databaseWith(
      'sqlite',
      `CREATE TABLE items (id INTEGER PRIMARY KEY, note TEXT, n DECIMAL(8,2), day DATE);
       CREATE TABLE "../x" (b BLOB);
       INSERT INTO items VALUES (1, '=1+1', -5.25, '2024-01-01'), (2, '', NULL, '2024-01-02'), (3, 'a "b", é', 1.5, '2024-01-03');
       INSERT INTO "../x" VALUES (X'00FF')`,
    );

  test('one file for each table, with the escapes counted', async () => {
    const [from, to] = [await shop(), newFolder()];
    const { notes } = await copy(from, to, { verify: true });
    expect(readdirSync(to.url).sort()).toEqual(['.dataportal', '_._x.csv', 'items.csv']);
    expect(readFileSync(`${to.url}items.csv`, 'utf8')).toBe(
      `\ufeffid,note,n,day\r\n1,'=1+1,-5.25,2024-01-01\r\n2,"",,2024-01-02\r\n3,"a ""b"", é",1.50,2024-01-03\r\n`,
    );
    expect(notes).toContainEqual(expect.objectContaining({ kind: 'values-changed', count: 1 }));

    writeFileSync(`${to.url}mine.csv`, 'x');
    await from.exec('DROP TABLE "../x"');
    await copy(from, to);
    expect(readdirSync(to.url).sort()).toEqual(['.dataportal', 'items.csv', 'mine.csv']);
  });

  test('an export comes back as it left, with or without the guard', async () => {
    const texts = ['+49 30 1234', "'=x", '="0123"', '@a', "'plain"];
    const rows = texts.map((text) => `('${text.replaceAll("'", "''")}')`).join();
    const from = await databaseWith('sqlite', `CREATE TABLE t ("-v" TEXT); INSERT INTO t VALUES ${rows}`);
    for (const [settings, start] of [
      ['', "\ufeff'-v\r\n'+49 30"],
      ['?formulaGuard=false', '-v\r\n+49 30'],
    ] as const) {
      const path = join(scratchFolder(), 't.csv');
      await copy(from, { url: path + settings }, { verify: true });
      expect(readFileSync(path, 'utf8').slice(0, start.length)).toBe(start);
      expect(await readTables(path + settings)).toMatchObject([{ columns: ['-v text'], rows: texts }]);
    }
  });

  test('an export needs no guessing while it is unchanged', async () => {
    const [to, rows] = [newFolder(), ['a|1|NA', 'b|2|7', 'NULL|NULL|NULL', 'Total|3|7.0']];
    const from = await databaseWith(
      'sqlite',
      `CREATE TABLE t (name TEXT, "1" INT, "2" TEXT);
       INSERT INTO t VALUES ('a', 1, 'NA'), ('b', 2, '7'), (NULL, NULL, NULL), ('Total', 3, '7.0')`,
    );
    await copy(from, to);
    expect(await readTables(to.url)).toMatchObject([
      { columns: ['name text', '1 integer', '2 text'], rows, notes: '' },
    ]);
    writeFileSync(`${to.url}t.csv`, 'other;n\nx;1,5\n');
    expect((await readTables(to.url))[0]!.rows).toEqual(['x|1.5']);
  });

  test("one file takes one table, and leaves its neighbours' records alone", async () => {
    const [from, folder] = [await shop(), scratchFolder()];
    const [a, b] = [{ url: join(folder, 'a.csv') }, { url: join(folder, 'b.tsv') }];
    expect((await failureOf(copy(from, a))).message).toContain('would both become "a"');
    for (const to of [a, b, a, b]) await copy(from, to, { tables: ['items'] });
    expect(linesIn(b.url)[0]).toBe('id\tnote\tn\tday');
  });

  test("someone else's file, and the source itself, are not overwritten", async () => {
    const [from, to] = [await shop(), { url: fileWith('mine\n1\n') }];
    expect(await failureOf(copy(from, to, { tables: ['items'] }))).toMatchObject({ kind: 'not-owner' });
    expect((await failureOf(copy(from, to, { tables: ['items'], load: { mode: 'append' } }))).message).toContain(
      'did not write t.csv',
    );
    expect(await failureOf(copy(to, to, { replaceExisting: true }))).toMatchObject({ kind: 'usage' });
    expect(readFileSync(to.url, 'utf8')).toBe('mine\n1\n');
    await copy(from, to, { tables: ['items'], replaceExisting: true });
    expect(linesIn(to.url)).toHaveLength(4);
  });

  test('rows are appended, upserted and replaced by range', async () => {
    const [from, to] = [await shop(), newFolder()];
    const load = async (options: object, restructure = false) => {
      await copy(from, to, { tables: ['items'], load: options, restructure, verify: true });
      return linesIn(`${to.url}items.csv`).slice(1);
    };
    await load({});
    await from.exec("DELETE FROM items WHERE id <> 2; UPDATE items SET note = 'new'");
    const [first, third] = ["1,'=1+1,-5.25,2024-01-01", '3,"a ""b"", é",1.50,2024-01-03'];
    expect(await load({ mode: 'upsert' })).toEqual([first, third, '2,new,,2024-01-02']);
    expect(await load({ mode: 'append' })).toHaveLength(4);
    await from.exec("ALTER TABLE items ADD more TEXT DEFAULT 'm'");
    expect(await load({ mode: 'date-range', cursor: 'day', start: '2024-01-02' }, true)).toEqual([
      `${first},`,
      '2,new,,2024-01-02,m',
    ]);
    expect(await load({ mode: 'replace-rows' })).toEqual(['2,new,,2024-01-02,m']);
  });

  test('a failed run changes no file, and runs take turns', async () => {
    const to = newFolder();
    const from = { url: fileWith('d\n2024-01-01\n') };
    await copy(from, to);
    await failureOf(copy({ url: `${from.url}?dateFormats=d|dd/MM/yyyy` }, to));
    await Promise.all([1, 2, 3].map(() => copy(from, to, { load: { mode: 'append' } })));
    expect(linesIn(`${to.url}t.csv`)).toEqual(['d', ...Array<string>(4).fill('2024-01-01')]);
    expect(readdirSync(`${to.url}.dataportal`).sort()).toEqual(['ledger.json', 'lock']);
  });
});

test('the next run finishes a swap that died between two files', () => {
  const path = scratchFolder();
  const folder = new Folder(path);
  mkdirSync(folder.staging, { recursive: true });
  fileWith('new a', 'a.csv', path);
  fileWith('old b', 'b.csv', path);
  fileWith('new b', '1', folder.staging);
  const moves = [
    { from: '0', to: 'a.csv' },
    { from: '1', to: 'b.csv' },
  ];
  fileWith(JSON.stringify({ ledger: [], files: [], moves, drops: [] }), '.dataportal/ledger.json', path);
  expect(folder.lock()).toBe(true);
  folder.unlock();
  expect(['a.csv', 'b.csv'].map((name) => readFileSync(join(path, name), 'utf8'))).toEqual(['new a', 'new b']);
});
