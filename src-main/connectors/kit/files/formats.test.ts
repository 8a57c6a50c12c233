// What every file format must do alike.
import { appendFileSync, cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Readable } from 'node:stream';
import { gunzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { createFeed, fileWith, readTables } from '../../../../test-support/files.ts';
import { absentDatabase, createDatabase, missing, scratchFolder } from '../../../../test-support/index.ts';
import { copy, databaseWith, failureOf, type TransferOptions } from '../../../../test-support/transfers.ts';
import { anyType, valueOf } from '../../../../test-support/values.ts';
import { decodeRows, encodeRows, type Value } from '../../../engine/rows/codec.ts';
import { comparable } from '../../../engine/values/comparable.ts';
import { converter } from '../../../engine/values/convert.ts';
import { excelFormat } from '../../files/excel/destination.ts';
import { jsonFormat } from '../../files/json/destination.ts';
import { parquetFormat } from '../../files/parquet/destination.ts';
import { edgesTable, namesTable, quotesTable } from '../conformance/fixture.ts';
import { differences } from '../conformance/harness.ts';
import { tableSql } from '../conformance/spellings.ts';

const newFile = (name: string) => ({ url: join(scratchFolder(), name) });
const rowsIn = async ({ url }: { url: string }) => (await readTables(url))[0]!.rows;

test.each([
  ['Parquet', parquetFormat({ path: '', compression: 'snappy' })],
  ['JSON Lines', jsonFormat('lines', { path: '', gzip: false })],
  ['JSON', jsonFormat('array', { path: '', gzip: true })],
  ['Excel', excelFormat('t.xlsx')],
])('any value of any type comes back from %s', async (_, format) => {
  const path = join(scratchFolder(), 't');
  const { signal } = new AbortController();
  const tables = fc
    .array(anyType, { minLength: 1, maxLength: 8 })
    .chain((types) =>
      fc.tuple(fc.constant(types), fc.array(fc.tuple(...types.map((type) => fc.option(valueOf(type)))))),
    );
  await fc.assert(
    fc.asyncProperty(tables, async ([types, given]) => {
      const columns = types.map((type, at) => ({ name: `c${at}`, type: format.types.typeFor(type).type }));
      const stored = (value: Value, at: number): Value => {
        const { type } = columns[at]!;
        // Parquet's nanoseconds have a range of their own.
        const year =
          'precision' in type && type.precision === 9 ? value?.replace(/^\d{4}-\d\d-\d\d/, '1700-01-01') : value;
        return year ? (converter(types[at]!, type, format.types.values)(year) as string) : value;
      };
      const rows = given.map((row) => row.map(stored));
      const file = { ...format.options, path, columns, sheet: 't' };
      expect(await format.write(file, Readable.from([encodeRows(rows)]), 't', signal)).toMatchObject({
        rows: rows.length,
      });
      const back: Value[][] = [];
      const names = columns.map(({ name }) => name);
      for await (const batch of format.read(file, names, signal)) back.push(...decodeRows(batch));
      const plain = (row: Value[]) =>
        row.map((value, at) => value && (comparable(columns[at]!.type)?.(value) ?? value));
      expect(back.map(plain)).toEqual(rows.map(plain));
    }),
    { seed: 20, numRuns: 60 },
  );
});

describe.skipIf(missing('postgres')).each(['parquet://*', 'jsonl://*', 'json://*?gzip', '*/book.xlsx'])(
  '%s',
  (place) => {
    test('edge values and odd names go there and back', async () => {
      const from = await createDatabase('postgres');
      const edges = edgesTable((kind, value) => kind !== 'duration' && value.length < 30_000);
      await from.exec([edges, namesTable, quotesTable].map((table) => tableSql('postgres', table)).join('\n'));
      const [files, back] = [{ url: place.replace('*', scratchFolder()) }, absentDatabase('postgres')];
      await copy(from, files, { verify: true });
      expect(await differences(from, files)).toEqual([]);
      await copy(files, back, { verify: true });
      const columns = edges.columns.map(({ name }) => (name === 'a_json' ? 'a_json::jsonb' : `"${name}"`)).join();
      for (const sql of [`SELECT ${columns} FROM edges ORDER BY id`, 'SELECT * FROM "Order Détails"'])
        expect(await back.query(sql)).toEqual(await from.query(sql));
    });
  },
);

const shop = () =>
  databaseWith(
    'sqlite',
    `CREATE TABLE items (id INTEGER PRIMARY KEY, note TEXT, day DATE);
     INSERT INTO items VALUES (1, 'a', '2024-01-01'), (2, '', '2024-01-02'), (3, NULL, '2024-01-03')`,
  );

describe.skipIf(missing('sqlite')).each(['csv.gz', 'parquet', 'jsonl', 'ndjson.gz', 'json', 'xlsx'])(
  '.%s',
  (ending) => {
    test('every load mode', async () => {
      const [from, to] = [await shop(), newFile(`items.${ending}`)];
      const load = async (load: TransferOptions['load'], more: TransferOptions = {}) => {
        await copy(from, to, { load, verify: true, ...more });
        return rowsIn(to);
      };
      const [first, third] = ['1|a|2024-01-01', '3|NULL|2024-01-03'];
      expect(await load({})).toEqual([first, '2||2024-01-02', third]);
      if (ending.endsWith('gz')) expect(String(gunzipSync(readFileSync(to.url)))).toContain('2024-01-03');
      await from.exec("DELETE FROM items WHERE id <> 2; UPDATE items SET note = 'new', day = '2024-01-05'");
      const withoutDay = { shapes: { items: { columns: { day: { ignore: true } } } } };
      expect(await load({ mode: 'upsert' }, withoutDay)).toEqual([first, third, '2|new|2024-01-02']);
      expect(await load({ mode: 'append' })).toHaveLength(4);
      await from.exec("ALTER TABLE items ADD more TEXT DEFAULT 'm'");
      const range = { mode: 'date-range', cursor: 'day', start: '2024-01-02' } as const;
      expect(await load(range, { restructure: true })).toEqual([`${first}|NULL`, '2|new|2024-01-05|m']);
      expect(await load({ mode: 'replace-rows' })).toEqual(['2|new|2024-01-05|m']);
      await load({ mode: 'incremental', cursor: 'id' });
      await from.exec("INSERT INTO items VALUES (4, 'd', NULL, NULL)");
      expect(await load({ mode: 'incremental', cursor: 'id' })).toEqual(['2|new|2024-01-05|m', '4|d|NULL|NULL']);
    });

    test('a file stays ours when it is copied, and not when it is changed', async () => {
      const [from, first] = [await shop(), newFile(`items.${ending}`)];
      await copy(from, first);
      const to = newFile(`items.${ending}`);
      cpSync(dirname(first.url), dirname(to.url), { recursive: true });
      await copy(from, to);
      const changed = readFileSync(to.url);
      changed[10]! ^= 1;
      writeFileSync(to.url, changed);
      expect(await failureOf(copy(from, to))).toMatchObject({ kind: 'not-owner' });
      expect((await failureOf(copy(from, to, { load: { mode: 'append' } }))).message).toContain('was changed since');
      expect(readFileSync(to.url)).toEqual(changed);
      await copy(from, to, { replaceExisting: true });
      expect(await rowsIn(to)).toHaveLength(3);
    });

    test('a feed takes it, once', async () => {
      process.env.DATAPORTAL_HOME = scratchFolder();
      const [from, made] = [await shop(), newFile(`items.${ending}`)];
      const feed = createFeed({ primaryKey: 'id' });
      const drop = async (name: string) => {
        await copy(from, made);
        feed.drop(`${name}.${ending}`, readFileSync(made.url));
      };
      await drop('a');
      await from.exec("DELETE FROM items WHERE id < 3; UPDATE items SET note = 'x\ty'");
      await drop('b');
      await feed.verify();
      await feed.run();
      expect(await feed.to.query('SELECT id, note, day FROM t ORDER BY id')).toEqual([
        '1|a|2024-01-01',
        '2||2024-01-02',
        '3|x\ty|2024-01-03',
      ]);
      await from.exec("UPDATE items SET day = 'soon'; ALTER TABLE items ADD more TEXT DEFAULT 'm'");
      await drop('c');
      expect((await failureOf(feed.run())).message).toMatch(/c\..* does not fit the schema: it has "more"/);
    });
  },
);

describe.skipIf(missing('sqlite'))('a folder', () => {
  test('keeps the records of each format apart', async () => {
    const [from, folder] = [await shop(), scratchFolder()];
    const places = ['csv://*', 'csv://*?gzip', 'parquet://*', 'jsonl://*', '*/items.tsv', '*/items.xlsx'];
    for (const place of [...places, ...places])
      await copy(from, { url: place.replace('*', folder) }, { removeOthers: true });
    const endings = ['csv', 'csv.gz', 'jsonl', 'parquet', 'tsv', 'xlsx'];
    expect(readdirSync(folder).sort()).toEqual(['.dataportal', ...endings.map((ending) => `items.${ending}`)]);
    expect((await failureOf(readTables(`json://${folder}`))).message).toContain('has no JSON files');
  });

  test('with a record of the first format is still ours', async () => {
    const [from, folder] = [await shop(), scratchFolder()];
    await copy(from, { url: `${folder}/` });
    const path = join(folder, '.dataportal/ledger.json');
    const { files } = JSON.parse(readFileSync(path, 'utf8')) as { files: { ledger: string[]; columns: unknown }[] };
    const { ledger, columns } = files[0]!;
    writeFileSync(
      path,
      JSON.stringify({ ledger, files: [{ name: 'items.csv', delimiter: ',', columns }], moves: [], drops: [] }),
    );
    await copy(from, { url: `${folder}/` }, { load: { mode: 'upsert' } });
    await copy(from, { url: `${folder}/` });
    expect(await rowsIn({ url: `${folder}/` })).toHaveLength(3);
  });

  test('a file that is saved during the run is not overwritten', async () => {
    const [from, to] = [await shop(), newFile('items.jsonl')];
    await copy(from, to);
    const onProgress = ({ type }: { type: string }) => type === 'tables' && appendFileSync(to.url, '{"id":9}\n');
    expect((await failureOf(copy(from, to, {}, { onProgress }))).message).toContain('saved by another program');
    expect(await rowsIn(to)).toHaveLength(4);
  });
});

test.each(['-', 'jsonl://-', 'parquet://-', 'csv:///dev/stdout', 'json:///proc/self/fd/0'])(
  'no connector opens the stream %s',
  async (url) => {
    const file = { url: fileWith('a\n1\n') };
    for (const run of [() => copy(file, { url }), () => copy({ url }, newFile('t.csv'))])
      expect((await failureOf(run())).message).toContain('Standard input and output can be used only');
  },
);
