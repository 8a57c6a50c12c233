import { expect, test } from 'vitest';
import { peek, startApi } from '../../../../test-support/api.ts';
import { absentDatabase, missing } from '../../../../test-support/index.ts';
import { entry, fail, startHub, succeed } from '../../../../test-support/portal.ts';

const read = (settings: Record<string, string>, query?: string) => peek({ connector: 'rest', settings }, { query });
const redirect = (location: string) => new Response('', { status: 307, headers: { location } });

test.each([
  [{ user: 'ada', password: 'sécret' }, `Basic ${Buffer.from('ada:sécret').toString('base64')}`],
  [{ token: 'secret-token' }, 'Bearer secret-token'],
])('%j, headers and keys reach their own origin, and no other', async (login, authorization) => {
  const other = await startApi(({ url }) => (url.pathname === '/linked' ? redirect(`${home.origin}/back`) : [3]));
  const home = await startApi(({ url }): unknown => {
    if (url.pathname === '/a') return redirect('/b');
    if (url.pathname === '/b') return { data: [{ value: 1 }], next: `${other.origin}/linked${url.search}` };
    return redirect(`${other.origin}/moved`);
  });
  const settings = {
    url: `${home.origin}/a`,
    ...login,
    headers: 'X-Key: secret-header',
    secretParameters: 'k=secret-key',
  };
  expect((await read(settings)).rows).toEqual(['1', '3']);
  expect(home.asked.map(({ url, headers }) => [url.search, headers.authorization, headers['x-key']])).toEqual(
    Array(3).fill(['?k=secret-key', authorization, 'secret-header']),
  );
  await read(settings, `${other.origin}/queried`);
  expect(other.asked.map(({ url }) => url.pathname + url.search)).toEqual(['/linked', '/moved', '/queried']);
  expect(JSON.stringify(other.asked)).not.toMatch(/secret|authorization/);
});

test.each(['header', 'body'])('OAuth, with the login in the %s, renews a token that has expired', async (place) => {
  let granted = 0;
  const issuer = await startApi(({ headers, body }) => {
    const known =
      place === 'header' ? headers.authorization === `Basic ${btoa('me:s%2B3')}` : body.includes('client_secret=s%2B3');
    const fits = known && body.startsWith('grant_type=client_credentials&scope=read');
    return fits ? { access_token: `t${++granted}` } : Response.json({ error: 'invalid_client' }, { status: 401 });
  });
  const api = await startApi(({ url, headers }) => {
    if (headers.authorization !== (url.search ? 'Bearer t2' : 'Bearer t1')) return new Response('', { status: 401 });
    return { data: [{ id: url.search }], next: url.search ? null : '?2' };
  });
  const settings = { url: api.origin, tokenUrl: issuer.origin, clientId: 'me', clientSecret: 's+3', scope: 'read' };
  expect((await read(settings)).rows).toEqual(['', '?2']);
  await expect(read({ ...settings, clientSecret: 'wrong' })).rejects.toMatchObject({
    kind: 'login',
    message: expect.stringContaining('invalid_client'),
  });
});

test('an error repeats no secret, even when the server does', async () => {
  const { origin } = await startApi(({ url, headers }) =>
    Response.json([url.search, headers.authorization, headers['x-key']], { status: 403 }),
  );
  const settings = { url: origin, token: 'secret-1', headers: '{"X-Key": "secret-2"}', secretParameters: 'k=secret-3' };
  await expect(read(settings)).rejects.toThrow(`${origin}/ answered 403 Forbidden: ["?k=***","Bearer ***","***"].`);
  await expect(read({ url: origin, token: 'secret\n1' })).rejects.toThrow(/^A header for [\d.:]+ is not valid.$/);
});

test('no request, link or redirect leaves the allowed URLs', async () => {
  const other = await startApi(() => [1]);
  const { origin, asked } = await startApi(({ url }) => {
    if (url.pathname === '/v1/moved') return redirect(other.origin);
    return url.pathname === '/v1/linked' ? { data: [{ a: 1 }], next: '/admin' } : [1];
  });
  const settings = { allowedUrls: `${origin}/v1\n${origin}/open/` };
  for (const path of ['/v1', '/v1/a?b=../..', '/open/a'])
    expect((await read(settings, origin + path)).rows).toEqual(['1']);
  const outside = [
    '/v10',
    '/v1/../admin',
    '/v1/%2e%2e/admin',
    '/v1/..%2fadmin',
    '/v1/..;/admin',
    '/v1/moved',
    '/v1/linked',
  ];
  for (const url of [`${other.origin}/v1`, ...outside.map((path) => origin + path)])
    await expect(read(settings, url), url).rejects.toThrow('AllowedUrls');
  expect(asked.map(({ url }) => url.pathname)).toEqual(['/v1', '/v1/a', '/open/a', '/v1/moved', '/v1/linked']);
  expect(other.asked).toEqual([]);
});

test.skipIf(missing('sqlite'))("on an agent, a job's request must be under the entry's AllowedUrls", async () => {
  const { origin, asked } = await startApi(({ url, headers }) =>
    url.pathname === '/v1/items' ? [{ id: url.search, by: headers.authorization }] : new Response('', { status: 404 }),
  );
  const { cli, agentCli, startAgent } = await startHub(['Api', 'Bare']);
  const rest = (name: string, Configuration: object) =>
    entry(name, `${origin}/v1/`, { DataSourceType: 'DATALOADREST', Configuration });
  const api = rest('Api', { AllowedUrls: [`${origin}/v1`], Token: 't' });
  await succeed(agentCli({ DataSources: [api] }), ['agent', '--config', 'appsettings.json', '--check']);
  await startAgent({ DataSources: [api, rest('Bare', {})] });
  const to = absentDatabase('sqlite');
  const job = (name: string, query: string) => [
    'transfer',
    '--from',
    `agent://Plant/${name}`,
    '--to',
    to.url,
    '--query',
    query,
    '--param',
    'Id=7',
  ];
  await succeed(cli, job('Api', 'items?id=:Id'));
  expect(await to.query('SELECT * FROM query')).toEqual(['?id=7|Bearer t']);
  expect(await fail(cli, job('Api', '/admin'))).toContain('AllowedUrls');
  expect(await fail(cli, job('Bare', 'items'))).toContain('AllowedUrls');
  expect(asked.filter(({ url }) => url.pathname !== '/v1/')).toHaveLength(1);
});
