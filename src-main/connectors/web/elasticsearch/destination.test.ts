import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { startOpenSearch } from '../../../../test-support/file-servers.ts';
import { createFeed, fileWith } from '../../../../test-support/files.ts';
import { absentDatabase, createCli, freePort, missing, scratchFolder } from '../../../../test-support/index.ts';
import { copy, databaseWith, failureOf, numbers } from '../../../../test-support/transfers.ts';
import { formatEndpoint, parseEndpoint } from '../../endpoints.ts';

test('a URL is written as it is read, without its password', () => {
  const endpoint = parseEndpoint('opensearch+https://ann:pw@h/shop-{table}?group=all&basePath=/es');
  expect(endpoint.settings).toEqual({
    url: 'https://h:9200/es',
    user: 'ann',
    password: 'pw',
    index: 'shop-{table}',
    group: 'all',
  });
  expect(formatEndpoint(endpoint)).toBe('elasticsearch+https://ann@h:9200/shop-{table}?group=all&basePath=/es');
});

test('an address where nothing listens is named', async () => {
  const error = await failureOf(
    copy({ url: fileWith('a\n1') }, { url: `elasticsearch://127.0.0.1:${await freePort()}/x` }),
  );
  expect(error).toMatchObject({ kind: 'unreachable', message: expect.stringContaining('nothing listens') });
});

describe.skipIf(missing('opensearch', 'sqlite'))('OpenSearch', () => {
  let server: Awaited<ReturnType<typeof startOpenSearch>>;
  beforeAll(async () => void (server = await startOpenSearch()));
  afterAll(() => server.stop());

  const ask = async (path: string, method = 'GET', body?: object) =>
    (
      await fetch(server.url + path, {
        method,
        body: JSON.stringify(body),
        headers: { 'content-type': 'application/json' },
      })
    ).text();
  const at = (path: string, port = server.port) => ({ url: `opensearch://127.0.0.1:${port}/${path}` });
  const documents = async (index: string) => {
    const found = JSON.parse(await ask(`/${index}/_search?size=100`)) as {
      hits: { hits: { _id: string; _source: object }[] };
    };
    return Object.fromEntries(found.hits.hits.map(({ _id, _source }) => [_id, Object.values(_source).join('|')]));
  };
  const count = async (index: string) => Number(await ask(`/_cat/count/${index}?h=count`));
  const indexes = async (table: string) =>
    (await ask(`/_cat/indices/dataportal-${table}-*?h=index`)).split('\n').filter(Boolean);

  type Answer = { status: number; text: string };
  /** Stands before the server, and answers each bulk request, or those at `paths`, which `pass` hands on in whole or in part. */
  async function interceptBulk(
    intercept: (body: string, pass: (body: string) => Promise<Answer>) => Promise<Answer>,
    paths = /_bulk/,
  ) {
    const proxy = createServer((incoming, response) => {
      const { url = '', method, headers } = incoming;
      const pass = async (body: string) => {
        const answer = await fetch(server.url + url, {
          method,
          body: body || undefined,
          headers: { 'content-type': headers['content-type']! },
        });
        return { status: answer.status, text: await answer.text() };
      };
      void text(incoming).then(async (body) => {
        const answer = await (paths.test(url) ? intercept(body, pass) : pass(body));
        response.writeHead(answer.status).end(answer.text);
      });
    }).listen(0, '127.0.0.1');
    await once(proxy, 'listening');
    onTestFinished(() => void proxy.close());
    return (proxy.address() as AddressInfo).port;
  }
  const watchBulk = (see: () => Promise<unknown>) => interceptBulk((body, pass) => pass(body).finally(see));

  test.skipIf(missing('postgres'))(
    'mappings come from the schema, keys are ids, and values keep every digit',
    async () => {
      const from = await databaseWith(
        'postgres',
        `CREATE TABLE "Typed" (a int, b text, big bigint, d numeric(38,18), ok bool, at timestamptz, day date, bin bytea, "x.y" jsonb, _id uuid, PRIMARY KEY (a, b));
       INSERT INTO "Typed" VALUES (1, 'é"', 9007199254740993, 12345678901234567890.123456789012345678, true, '2024-03-10 02:30:00.123456Z', '0001-01-01', '\\x00ff', '{"k": 1}', NULL)`,
      );
      await copy(from, at('shop-{table}'), { verify: true });
      expect(await ask(`/shop-typed/_source/${encodeURIComponent('["1","é\\""]')}`)).toBe(
        '{"a":1,"b":"é\\"","big":9007199254740993,"d":12345678901234567890.123456789012345678,"ok":true,"at":"2024-03-10T02:30:00.123456Z","day":"0001-01-01","bin":"AP8=","x_y":"{\\"k\\": 1}","_id_":null}',
      );
      const [index] = Object.values(JSON.parse(await ask('/shop-typed/_mapping')) as object) as {
        mappings: { properties: object };
      }[];
      const types = { big: 'long', b: 'text', d: 'double', ok: 'boolean', at: 'date', bin: 'binary', _id_: 'keyword' };
      expect(index!.mappings.properties).toMatchObject(
        Object.fromEntries(Object.entries(types).map(([name, type]) => [name, { type }])),
      );
    },
  );

  test('a snapshot is swapped in by alias, and stays in its group and in aliases of others', async () => {
    const from = await databaseWith(
      'sqlite',
      "CREATE TABLE t (id INTEGER PRIMARY KEY, s TEXT); INSERT INTO t VALUES (1, 'old'), (2, 'old')",
    );
    await copy(from, at('swap?group=all'));
    await copy({ url: fileWith('n\n1\n') }, at('sibling?group=all'));
    await ask('/_aliases', 'POST', { actions: [{ add: { index: (await indexes('swap'))[0], alias: 'theirs' } }] });
    await from.exec("DELETE FROM t WHERE id = 1; UPDATE t SET s = 'new'");
    const meanwhile: object[] = [];
    await copy(from, at('swap?group=all', await watchBulk(async () => meanwhile.push(await documents('swap')))), {
      replaceExisting: true,
    });
    expect(meanwhile).toEqual([{ 1: '1|old', 2: '2|old' }]);
    expect([await documents('swap'), await count('theirs'), await count('all')]).toEqual([{ 2: '2|new' }, 1, 2]);
    expect(await indexes('swap')).toHaveLength(1);
  });

  test('requests have the bulk size, and a request or a document that gets 429 is sent again', async () => {
    const from = await databaseWith('sqlite', `CREATE TABLE t AS SELECT n FROM ${numbers('sqlite', 12_000)}`);
    const error = { type: 'rejected_execution_exception' };
    const sizes: number[] = [];
    const port = await interceptBulk(async (body, pass) => {
      const lines = body.split(/(?<=\n)/);
      const turn = sizes.push(lines.length / 2);
      if (turn === 1) return { status: 429, text: JSON.stringify({ error }) };
      if (turn > 2) return pass(body);
      const { items } = JSON.parse((await pass(lines.slice(2).join(''))).text) as { items: object[] };
      return {
        status: 200,
        text: JSON.stringify({ errors: true, items: [{ index: { status: 429, error } }, ...items] }),
      };
    });
    await copy(from, at('busy', port));
    expect([await count('busy'), sizes.sort((a, b) => a - b)]).toEqual([12_000, [1, 2000, 5000, 5000, 5000]]);
  });

  test("a refused document fails the run and changes nothing, and someone else's index is left alone", async () => {
    const from = { url: fileWith('id,s\n1,a\n2,b\n') };
    await copy(from, at('strict'));
    const error = await failureOf(copy(from, at('strict'), { shapes: { t: { columns: { s: { type: 'ip' } } } } }));
    expect(error.message).toMatch(/was refused: failed to parse field \[s\]/);
    expect([await count('strict'), (await indexes('strict')).length]).toEqual([2, 1]);
    await ask('/mine/_doc/1?refresh', 'PUT', { a: 1 });
    expect((await failureOf(copy(from, at('mine'), { replaceExisting: true }))).message).toContain('"mine"');
    expect(await documents('mine')).toEqual({ 1: '1' });
  });

  test('rows are upserted, appended and replaced by range, to the microsecond', async () => {
    const url = fileWith('id,v,at\n1,a,2024-03-01 10:00:00.000001\n2,a,2024-03-01 10:00:00.000002\n');
    const load = (content: string, options: object) => {
      if (content) fileWith(content, 't.csv', url.replace(/t\.csv$/, ''));
      return copy({ url }, at('modes'), { load: options, restructure: true, verify: true });
    };
    await load('', { mode: 'upsert', key: ['id'] });
    await load('id,v,at\n2,b,2024-03-01 10:00:00.000002\n3,b,2024-03-02 10:00:00.5\n', { mode: 'upsert', key: ['id'] });
    expect(
      Object.values(await documents('modes'))
        .map((row) => row.slice(0, 3))
        .sort(),
    ).toEqual(['1|a', '2|b', '3|b']);
    expect((await failureOf(load('', { mode: 'append' }))).message).toContain('already has the key');
    expect((await failureOf(load('', { mode: 'upsert', key: ['v'] }))).message).toContain(
      'ids that are not made of "v"',
    );
    await load('id,v,at,more\n4,c,2024-03-01 11:00:00.5,m\n', {
      mode: 'date-range',
      cursor: 'at',
      start: '2024-03-01 10:00:00.000002',
      end: '2024-03-02',
    });
    expect(Object.keys(await documents('modes')).sort()).toEqual(['1', '3', '4']);
    expect(await ask('/modes/_doc/9', 'PUT', { id: 9 })).toContain('"created"');
    expect(await indexes('modes')).toHaveLength(1);
  });

  test('a merge needs neither the tasks API nor clones, which Serverless lacks', async () => {
    const gone = { status: 410, text: JSON.stringify({ error: { type: 'api_not_available_exception' } }) };
    const to = at('serverless', await interceptBulk(() => Promise.resolve(gone), /_tasks|_clone/));
    const from = await databaseWith(
      'sqlite',
      `CREATE TABLE t (id INTEGER PRIMARY KEY, big INTEGER); INSERT INTO t SELECT n, 9007199254740993 FROM ${numbers('sqlite', 4500)}`,
    );
    const upsert = () => copy(from, to, { load: { mode: 'upsert' } });
    await upsert();
    await from.exec('DELETE FROM t WHERE id <= 2000; UPDATE t SET big = 1; INSERT INTO t VALUES (0, 2)');
    expect(await upsert()).toMatchObject({ inserted: 1, updated: 2500, verified: true });
    expect([
      await count('serverless'),
      await ask('/serverless/_source/7'),
      await ask('/serverless/_source/4500'),
    ]).toEqual([4501, '{"id":7,"big":9007199254740993}', '{"id":4500,"big":1}']);
    await copy(from, to, { load: { mode: 'date-range', cursor: 'id', start: '1', end: '3000' } });
    expect([await count('serverless'), (await indexes('serverless')).length]).toEqual([2501, 1]);
  });

  test('a feed loads each file once', async () => {
    vi.stubEnv('DATAPORTAL_HOME', scratchFolder());
    const feed = createFeed({ archive: false }, { ...absentDatabase('sqlite'), ...at('fed') });
    feed.drop('a.csv', 'id\n1\n');
    await feed.verify();
    await feed.run();
    feed.drop('b.csv', 'id\n2\n');
    expect([(await feed.run()).rows, (await feed.run()).rows, await count('fed')]).toEqual([1, 0, 2]);
  });

  test('a run that is killed leaves the old copy, and runs after it take turns and clear up', async () => {
    const from = { url: fileWith('n\n1\n2\n') };
    await copy(from, at('killed'));
    const port = await watchBulk(() => running.stop('SIGKILL'));
    const running = createCli().start([
      'transfer',
      '--from',
      from.url,
      '--to',
      at('killed', port).url,
      '--mode',
      'append',
    ]);
    expect((await running.done).status).toBeNull();
    expect([await count('killed'), (await indexes('killed')).length]).toEqual([2, 2]);
    await Promise.all([1, 2].map(() => copy(from, at('killed'), { load: { mode: 'append' } })));
    expect([await count('killed'), (await indexes('killed')).length]).toEqual([6, 1]);
  });
});
