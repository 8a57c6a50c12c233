import { CosmosClient } from '@azure/cosmos';
import { createHttpServer } from '@vercel/cosmosdb-server';
import { expect, test } from 'vitest';
import { listenForTest, peek, startApi } from '../../../../test-support/api.ts';
import { absentDatabase, createCli, freePort, missing } from '../../../../test-support/index.ts';
import { entry, startHub, succeed } from '../../../../test-support/portal.ts';
import { formatEndpoint, parseEndpoint } from '../../endpoints.ts';

const KEY = btoa('a key for the emulator');
const source = (endpoint: string, more = {}) => ({
  connector: 'COSMOSDB',
  settings: {
    connectionString: `AccountEndpoint=${endpoint}/;AccountKey=${KEY};`,
    database: 'shop',
    container: 'orders',
    ...more,
  },
});

async function emulator(documents: object[]) {
  const endpoint = await listenForTest(createHttpServer());
  const client = new CosmosClient({ endpoint, key: KEY, connectionPolicy: { enableEndpointDiscovery: false } });
  const { database } = await client.databases.create({ id: 'shop' });
  const { container } = await database.containers.create({ id: 'orders', partitionKey: '/region' });
  for (const document of documents) await container.items.create(document);
  client.dispose();
  return endpoint;
}

const few = [
  { id: 'a', region: 'EU', total: 1.5, note: null, lines: [{ sku: 'é', count: 2 }] },
  { id: 'b', region: "O'Hare", total: 20, note: null, paid: true },
];

test('columns are the union, one that is always null exists, and nested values stay JSON', async () => {
  const query = 'SELECT c.id, c.total, c.note, c.lines, c.paid FROM c ORDER BY c.id';
  expect(await peek(source(await emulator(few)), { query })).toEqual({
    columns: ['id text', 'total decimal', 'note text', 'lines json', 'paid boolean'],
    rows: ['a|1.5|NULL|[{"sku":"é","count":2}]|NULL', 'b|20|NULL|NULL|t'],
  });
});

test('parameters are bound as values', async () => {
  const query =
    "SELECT VALUE c.id FROM c WHERE c.region = :Region AND c.total > @Least AND c.id != ':Region' AND 'Instance(Least)' = '2'";
  const parameters = [
    { name: 'Region', type: 'text' as const },
    { name: 'Least', type: 'number' as const },
  ];
  expect(
    (await peek(source(await emulator(few)), { query, parameters }, { Region: "O'Hare", Least: '2' })).rows,
  ).toEqual(['b']);
});

test.skipIf(missing('postgres'))('every page arrives, with a column that only the last document has', async () => {
  const documents = Array.from({ length: 1100 }, (_, at) => ({
    id: String(at),
    region: `r${at % 7}`,
    ...(at === 1099 && { late: at }),
  }));
  const to = absentDatabase('postgres');
  const cli = createCli({
    DATAPORTAL_FROM_CONNECTION_STRING: source(await emulator(documents)).settings.connectionString,
  });
  expect(await cli.run(['transfer', '--from', 'cosmosdb:///shop', '--to', to.url])).toMatchObject({ status: 0 });
  expect(await to.query('SELECT count(*), count(DISTINCT id), sum(late) FROM orders')).toEqual(['1100|1100|1099']);
});

test('a 64-bit integer keeps its digits, and a throttled page is asked for again', async () => {
  // The emulator can neither hold such a number nor throttle, so a server in front of it adds both.
  const endpoint = await emulator([{ id: 'a', region: 'EU', serial: 424242 }]);
  let throttled = 0;
  const { origin } = await startApi(async ({ url, method, headers: { 'content-length': _, ...headers }, body }) => {
    if (headers['x-ms-documentdb-isquery'] && !headers['x-ms-cosmos-is-query-plan-request'] && throttled++ === 0)
      return Response.json({ message: 'Too many' }, { status: 429, headers: { 'x-ms-retry-after-ms': '20' } });
    const reply = await fetch(endpoint + url.pathname, {
      method,
      headers: headers as Record<string, string>,
      body: body || undefined,
    });
    return new Response((await reply.text()).replace('424242', '9007199254740993'), { status: reply.status });
  });
  const { rows } = await peek(source(origin), { query: 'SELECT c.serial, [c.id] AS ids FROM c' });
  expect([rows, throttled]).toEqual([['9007199254740993|["a"]'], 2]);
  await expect(peek(source(origin), { query: 'SELECT VALUE MAX(c.serial) FROM c' })).rejects.toThrow('would round');
});

test('faults are explained, without the key', async () => {
  const endpoint = await emulator(few);
  const faults = [
    [source(endpoint, { container: 'absent' }), undefined, 'not-found'],
    [source(endpoint), 'DELETE FROM c', 'usage'],
    [source(`http://127.0.0.1:${await freePort()}`), undefined, 'unreachable'],
    [source(endpoint, { connectionString: KEY }), undefined, 'usage'],
  ] as const;
  for (const [from, query, kind] of faults)
    await expect(peek(from, { query })).rejects.toMatchObject({ kind, message: expect.not.stringContaining(KEY) });
});

test('a URL gives the connection string, and is shown without the key', () => {
  const endpoint = parseEndpoint('cosmosdb://:a%2Fb==@acme.test/shop/orders');
  expect(endpoint.settings.connectionString).toBe('AccountEndpoint=https://acme.test/;AccountKey=a/b==;');
  expect(formatEndpoint(endpoint)).toBe('cosmosdb://acme.test/shop/orders');
});

test.skipIf(missing('sqlite'))('an agent serves it from a connection string', async () => {
  const { connectionString } = source(await emulator(few)).settings;
  const { cli, startAgent } = await startHub(['Docs']);
  const more = { DataSourceType: 'COSMOSDB', Configuration: { Database: 'shop', Container: 'orders' } };
  await startAgent({ DataSources: [entry('Docs', connectionString, more)] });
  const to = absentDatabase('sqlite');
  const query = ['--query', 'SELECT c.id, c.note FROM c', '--as', 'docs'];
  await succeed(cli, ['transfer', '--from', 'agent://Plant/Docs', '--to', to.url, ...query]);
  expect(await to.query('SELECT * FROM docs ORDER BY id')).toEqual(['a|NULL', 'b|NULL']);
});
