import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { listenForTest, peek, startApi } from '../../../../test-support/api.ts';
import { absentDatabase, createCli, missing, scratchFolder } from '../../../../test-support/index.ts';
import { hasOpenssl, keyWorkshop } from '../../../../test-support/keystores.ts';
import { formatEndpoint, parseEndpoint } from '../../endpoints.ts';

async function read(reply: unknown, settings = {}) {
  const { origin } = await startApi(() => reply);
  return peek({ connector: 'DATALOADREST', settings: { url: `${origin}/items`, ...settings } });
}

test('columns are the union over all records, each typed by all its values', async () => {
  const reply = String.raw`[
    {"id": 1, "price": 2, "ok": true, "never": null, "code": 7, "tags": [ 1.0, {"2": "a b", "1": null} ], "far": 1e300},
    {"price": 1.50, "id": 9223372036854775807, "ok": false, "code": "0\t7\\", "tags": "none", "far": 0.5, "__proto__": ""}
  ]`;
  expect(await read(reply)).toEqual({
    columns: [
      'id integer',
      'price decimal',
      'ok boolean',
      'never text',
      'code text',
      'tags json',
      'far float',
      '__proto__ text',
    ],
    rows: ['1|2|t|NULL|7|[1.0,{"2":"a b","1":null}]|1e300|NULL', '9223372036854775807|1.50|f|NULL|0\t7\\|"none"|0.5|'],
  });
});

test.each([
  ['{"total": 1, "errors": [], "result": {"rows": [{"a": 1}]}}', {}, ['1']],
  ['{"a": [{"b": 1}], "c": [{"rows": [{"d": 2}]}]}', { records: '$.c[0].rows[*]' }, ['2']],
  ['{"a": 1, "b": [2]}', { records: '$' }, ['1|[2]']],
  ['\ufeff[1, 2e3, null]\r\n', {}, ['1', '2000', 'NULL']],
  ['{"data": []}', { columns: 'id, name' }, []],
  [new Response('{"a":1}\r\n\r\n{"a":2}\n', { headers: { 'content-type': 'application/x-ndjson' } }), {}, ['1', '2']],
  [new Response(gzipSync('[{"a":"é"}]'), { headers: { 'content-encoding': 'gzip' } }), {}, ['é']],
  [
    new Response(Buffer.from('["é"]', 'latin1'), { headers: { 'content-type': 'text/json; charset=iso-8859-1' } }),
    {},
    ['é'],
  ],
])('%s with %j gives its rows', async (reply, settings, rows) => {
  expect((await read(reply, settings)).rows).toEqual(rows);
});

test.each([
  ['<html>Sign in</html>', {}, 'is not JSON'],
  ['[{"a": 1}, {"a"', {}, 'is not JSON'],
  ['{"a": [{}], "b": [{}]}', {}, 'It has lists at "a" and "b"'],
  ['{"items": [{}]}', { records: 'item' }, 'has no records at "item". It has lists at "items"'],
  ['{"data": {"rows": [{"a": 1}]}, "errors": [{"message": "timeout"}]}', {}, 'reports a failure under "errors"'],
  ['[]', {}, 'Columns'],
  ['[{"a": 1}, {"a": 1, "a": 2}]', {}, 'Record 2 has "a" twice'],
  [String.raw`[{"a": "\ud800"}]`, {}, '"a" of record 1'],
  [new Response(Buffer.from('["é"]', 'latin1')), {}, 'not text in UTF-8'],
  [[Object.fromEntries(Array.from({ length: 5000 }, (_, key) => [key, 1]))], {}, 'more than 2,000 columns'],
])('reply %# is refused', async (reply, settings, message) => {
  await expect(read(reply, settings)).rejects.toThrow(message);
});

test('a query is a request, in which a parameter stays one value', async () => {
  const { origin, asked } = await startApi(() => [1]);
  const from = { connector: 'rest', settings: { url: `${origin}/v1/` } };
  const parameters = [
    { name: 'Who', type: 'text' as const },
    { name: 'Id', type: 'number' as const },
  ];
  const values = { Who: 'a/"b"&c', Id: '12345678901234567890' };
  const body = '{"who":":Who", "same": :Who, "id"::Id, "q":"type:Who", "on":true}';
  for (const query of [
    'people/:Who?id=:Id',
    `post search\n${body}`,
    '{"url": "other", "method": "post", "body": "q=:Who"}',
  ])
    await peek(from, { query, parameters }, values);
  expect(asked.map(({ method, url, body }) => `${method} ${url.pathname}${url.search} ${body}`)).toEqual([
    'GET /v1/people/a%2F%22b%22%26c?id=12345678901234567890 ',
    String.raw`POST /v1/search {"who":"a/\"b\"&c", "same": "a/\"b\"&c", "id":12345678901234567890, "q":"type:Who", "on":true}`,
    'POST /v1/other q=a%2F%22b%22%26c',
  ]);
  for (const query of ['SELECT * FROM a', 'DELETE a', '{"method": "DELETE"}', '{"allowedUrls": ""}'])
    await expect(peek(from, { query })).rejects.toMatchObject({ kind: 'usage' });
  expect(asked).toHaveLength(3);
});

test('a URL gives settings, and is shown without its secrets', () => {
  const endpoint = parseEndpoint(
    'rest://ada:p%40ss@api.test/v1/a?x=1%202&api_key=k3y#paging=page&token=t0k&records=a.b',
  );
  expect(endpoint.settings).toMatchObject({ password: 'p@ss', secretParameters: 'api_key=k3y', token: 't0k' });
  expect(formatEndpoint(endpoint)).toBe('rest+https://api.test/v1/a?x=1%202#user=ada&records=a.b&paging=page');
  expect(() => formatEndpoint({ connector: 'rest', settings: { url: 'https://api.test/?apikey=1' } })).toThrow(
    'Secret Parameters',
  );
});

test.skipIf(!hasOpenssl)("a server's certificate is verified", async () => {
  const keys = keyWorkshop(scratchFolder());
  const caFile = keys.certificate('api');
  const identity = { cert: readFileSync(caFile), key: readFileSync(keys.path('api.key')) };
  const url = await listenForTest(
    createServer(identity, (_, response) => response.end('[1]')),
    'https',
  );
  await expect(peek({ connector: 'rest', settings: { url } })).rejects.toThrow('is not trusted');
  expect((await peek({ connector: 'rest', settings: { url, caFile } })).rows).toEqual(['1']);
});

describe.each(['postgres', 'mysql', 'sqlite'] as const)('into %s', (vendor) => {
  test.skipIf(missing(vendor))('big numbers are exact, and a failed page changes nothing', async () => {
    let broken = false;
    const { origin } = await startApi(({ url }) => {
      if (!url.search)
        return '{"next": "?page=2", "data": [{"id": 9007199254740993, "sum": 12345678901234567890.123456789}]}';
      return broken ? new Response('', { status: 500 }) : '{"data": [{"id": 2, "sum": 0.000000001}, {"id": 1}]}';
    });
    const to = absentDatabase(vendor);
    const copy = [
      'transfer',
      '--from',
      `rest+${origin}/orders`,
      '--to',
      to.url,
      '--table',
      'orders',
      '--filter',
      'id > 1',
      '--verify',
    ];
    const rows = ['9007199254740993|12345678901234567890.123456789'];
    expect(await createCli().run(copy)).toMatchObject({ status: 0 });
    broken = true;
    expect(await createCli().run(copy)).toMatchObject({ status: 1, stderr: expect.stringContaining('answered 500') });
    expect(await to.query('SELECT * FROM orders ORDER BY id')).toEqual(['2|0.000000001', ...rows]);
  });
});
