import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { duck } from '../../../../test-support/duckdb.ts';
import { createFeed, fileWith, readTables } from '../../../../test-support/files.ts';
import { missing, scratchFolder } from '../../../../test-support/index.ts';
import { copy, databaseWith, failureOf } from '../../../../test-support/transfers.ts';
import { Splitter } from './splitter.ts';

const read = async (content: string | Buffer, name = 't.json', settings = '') =>
  (await readTables(fileWith(content, name) + settings))[0]!;

test('records are cut out alike wherever the chunks end', () => {
  const styles = [
    (texts: string[]) => [`[${texts.join(' ,\r\n')}]`, []],
    (texts: string[]) => [`{"a":{"x":["]"]},"data":{"items":[${texts.join()}],"n":1}}`, ['data', 'items']],
    (texts: string[]) => [texts.join('\n')],
  ] as ((texts: string[]) => [string, string[]?])[];
  fc.assert(
    fc.property(
      fc.array(fc.jsonValue()),
      fc.constantFrom(...styles),
      fc.integer({ min: 1, max: 9 }),
      (values, style, size) => {
        const texts = values.map((value, at) => JSON.stringify(value, null, at % 2));
        const [text, path] = style(texts);
        const found: string[] = [];
        const splitter = new Splitter({
          path: path ?? [],
          opensArrays: path !== undefined,
          mostBytes: Infinity,
          onRecord: (bytes, start, end) => found.push(bytes.toString('utf8', start, end)),
          fault: (line, problem) => new Error(`${line} ${problem}`),
        });
        const bytes = Buffer.from(text);
        for (let at = 0; at < bytes.length; at += size) splitter.push(bytes.subarray(at, at + size));
        splitter.finish();
        expect(found).toEqual(texts);
      },
    ),
    { seed: 20, numRuns: 300 },
  );
});

const records = [
  '{"id": 9007199254740993, "n": 0.1234567890123456789012, "s": "é\\t\\"", "ok": true, "o": null}',
  '{"id": -1, "n": 1E+2, "s": "007", "ok": false, "o": null}',
  '{"s": "\\ud83d\\ude00", "o": {"a": [1.10, " b "]}, "late.key": ""}',
];
const lines = `${records.join('\n')}\n`;

test.each<[string, string | Buffer, string?]>([
  ['t.jsonl', lines],
  ['t.ndjson', `\ufeff${records.join('\r\n\r\n')}`],
  ['t.jsonl.gz', gzipSync(lines)],
  ['t.json.gz', gzipSync(`[${records.join()}]`)],
  ['t.json', Buffer.from(`\ufeff[\n${records.join(',\n').replaceAll(', "', ',\n  "')}\n]`, 'utf16le')],
  ['t.json', lines],
  ['t.jsonl', `[${records.join()}]`],
  ['t.json', `{"count": 3, "data": {"items": [${records.join()}]}}`, '?records=data.items'],
])('%s keeps every digit (%#)', async (name, content, settings) => {
  expect(await read(content, name, settings)).toMatchObject({
    name: 't',
    columns: ['id integer', 'n decimal', 's text', 'ok boolean', 'o json', 'late.key text'],
    rows: [
      '9007199254740993|0.1234567890123456789012|é\t"|t|NULL|NULL',
      '-1|100|007|f|NULL|NULL',
      'NULL|NULL|😀|NULL|{"a":[1.10," b "]}|',
    ],
    notes: '',
  });
});

test.each([
  ['{"a":1}\n{"a":01}\n', 'line 2 is not valid JSON'],
  ['{"a":1}\n{"a":[NaN]}\n', 'line 2 is not valid JSON, since it has NaN or Infinity within a list'],
  ['{"a":"//",}', 'since it has a comma before a closing bracket'],
  ['// orders\n{"a":1}', 'since it has a comment'],
  ['```json\n{"a":1}\n```', 'since it has a Markdown fence'],
  ["{'a':1}", 'since it has single quotes'],
  ['{"a":1}\n{"a":2\n{"a":3}\n', 'line 2 starts a value that is never closed'],
  ['{"a":1},\n{"a":2}', 'line 1 is not valid JSON'],
  ['[{"a":1},\n{"a":2}', 'The file may be cut short'],
  ['[{"a":1},\n]', 'line 2 is not valid JSON'],
  ['{"a":"x\ny"}', 'line 1 is not valid JSON'],
  ['{"a":1}\n{"a":1,"a":2}', 'Record 2 has "a" twice'],
  ['{"a":"x"}\n{"a":"\\ud83d"}', 'half of a character'],
  ['a,b\n1,2\n', 'line 1 is not valid JSON'],
  ['[]', 'name them in the setting "Columns"'],
  [`{"a":"${'x'.repeat(2 ** 24)}"}`, 'give their path in the setting records'],
])('bad JSON is refused with its place (%#)', async (content, message) => {
  expect((await failureOf(read(content))).message).toContain(message);
});

test("Python's words for NaN and the infinities are numbers", async () => {
  const text =
    '{"a": NaN, "b": 1E2, "c": "NaN"}\n{"a": 1E2, "b": -Infinity, "c": ""}\n{"b": 0.12345678901234567890123}';
  expect(await read(text)).toMatchObject({
    columns: ['a float', 'b decimal', 'c text'],
    rows: ['NaN|100|NaN', '1e2|-Infinity|', 'NULL|0.12345678901234567890123|NULL'],
  });
});

test('what may surprise is said', async () => {
  expect((await read('{"data":[{"a":1}]}')).notes).toContain('set records to data');
  expect((await read('[{"a":1},{"a":"1"}]')).notes).toContain('the column "a" is text');
  expect((await failureOf(read('{"data":[]}', 't.json', '?records=items'))).message).toContain('no records at "items"');
  expect(await read('[]', 't.json', '?columns=a,b')).toMatchObject({ columns: ['a text', 'b text'], rows: [] });
  expect((await read('[1,2]\n[3]\n', 't.jsonl')).rows).toEqual(['[1,2]', '[3]']);
});

test.skipIf(missing('postgres'))('written JSON is what other programs expect', async () => {
  const from = await databaseWith(
    'postgres',
    `CREATE TABLE t AS SELECT 9007199254740993 AS id, 1.10 AS n, 'NaN'::float8 AS f, E'a\\n"' AS s, true AS b,
       timestamptz '2024-03-10 02:30:00.5+02' AS at, E'{"x":\\n1.10}'::json AS j, NULL::date AS d`,
  );
  const record = `{"id":9007199254740993,"n":1.10,"f":"NaN","s":"a\\n\\"","b":true,"at":"2024-03-10T00:30:00.5Z","j":{"x": 1.10},"d":null}`;
  for (const [name, text] of [
    ['t.jsonl', `${record}\n`],
    ['t.json', `[\n${record}\n]\n`],
  ] as const) {
    const url = join(scratchFolder(), name);
    await copy(from, { url }, { verify: true });
    expect(readFileSync(url, 'utf8')).toBe(text);
    expect(await duck(`SELECT id, s, j.x FROM '${url}'`)).toEqual(['9007199254740993|a\n"|1.1']);
  }
});

test.skipIf(missing('sqlite'))("a feed's JSON files may lack keys, and their strings may be dates", async () => {
  process.env.DATAPORTAL_HOME = scratchFolder();
  const feed = createFeed({ dateController: 'day|dd/MM/yyyy' });
  feed.drop('a.jsonl', '{"n":1,"day":"01/02/2024","tags":null}\n');
  feed.drop('b.json', '[{"day":"02/02/2024","n":2.5,"tags":["x"]},{"day":"03/02/2024","tags":"y"}]');
  expect((await feed.discover()).columns.map(({ name, type }) => `${name} ${type}`)).toEqual([
    'n decimal',
    'day date',
    'tags json',
  ]);
  await feed.verify();
  feed.drop('c.jsonl', '{"day":"04/02/2024","tags":"z"}\n');
  feed.drop('d.json', '[]');
  feed.drop('e.jsonl', '{"day":"05/02/2024"}\n{"day":"2024"}\n');
  expect((await feed.run()).said).toContain('e.jsonl does not fit the schema: on record 2, 2024 in the column "day"');
  expect(await feed.to.query('SELECT n, day, tags FROM t ORDER BY day')).toEqual([
    '1|2024-02-01|NULL',
    '2.5|2024-02-02|["x"]',
    'NULL|2024-02-03|"y"',
    'NULL|2024-02-04|"z"',
  ]);
});
