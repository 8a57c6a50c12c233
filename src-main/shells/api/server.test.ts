import { request } from 'undici';
import { expect, test } from 'vitest';
import { createCli, freePort } from '../../../test-support/index.ts';
import { serve } from '../../../test-support/service.ts';
import { testStore } from '../../../test-support/store.ts';
import { lastPort } from './server.ts';

test('the API answers only to the token of this launch, under its own names and to its own page', async () => {
  const [cli, port] = [createCli(), await freePort()];
  await (await testStore(cli.home)).settings.update(lastPort, { port });
  const earlier = await serve(cli);
  await earlier.stop();
  const { origin, token } = await serve(cli);
  expect([origin, earlier.origin]).toEqual(Array(2).fill(`http://127.0.0.1:${port}`));
  const authorization = `Bearer ${token}`;
  const status = async (headers: Record<string, string>, path = '/api/users.list') => {
    const { statusCode, body } = await request(origin + path, { headers, reset: true });
    await body.dump();
    return statusCode;
  };

  expect(await status({ authorization })).toBe(200);
  expect(await status({ authorization, origin })).toBe(200);
  expect(await status({ authorization, host: 'localhost:9000' })).toBe(200);
  expect(await status({}, `/api/users.list?token=${token}`)).toBe(200);

  expect(await status({})).toBe(401);
  expect(await status({ authorization: `Bearer ${earlier.token}` })).toBe(401);
  expect(await status({ cookie: `token=${token}` })).toBe(401);
  expect(await status({}, '/api/runs.live')).toBe(401);
  expect(await status({}, `/api/users.list?token=${token}&token=x`)).toBe(401);

  for (const host of ['site.example', 'localhost.site.example', '127.0.0.1.site.example'])
    for (const path of ['/', '/api/users.list']) expect(await status({ authorization, host }, path)).toBe(403);
  for (const other of ['http://site.example', 'null', 'http://127.0.0.1:1'])
    expect(await status({ authorization, origin: other })).toBe(403);
});

test('replies forbid framing, foreign scripts and caching', async () => {
  const { origin, token } = await serve();
  const { headers } = await fetch(`${origin}/api/users.list?token=${token}`);
  expect(headers.get('content-security-policy')).toMatch(/script-src 'self';.*frame-ancestors 'none'/);
  expect(headers.get('cache-control')).toBe('no-store');
  expect(headers.get('access-control-allow-origin')).toBeNull();
});

test('a bad request gets its cause, without a stack or what it held', async () => {
  const { origin, token } = await serve();
  const post = async (body: string) => {
    const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
    const reply = await fetch(`${origin}/api/definitions.get`, { method: 'POST', headers, body });
    return `${reply.status} ${await reply.text()}`;
  };
  expect(await post('{"name": hunter2}')).toMatch(/^400 (?!.*(hunter2|stack)).*not valid JSON/);
  expect(await post('{"name": ""}')).toMatch(/^400 .*name: A name cannot be empty/);
  expect(await post('{"name": "absent"}')).toMatch(/^404 .*There is no definition named/);
  expect(await post(`"${'x'.repeat(16 * 2 ** 20)}"`)).toMatch(/^413 /);
});

test('the first port is remembered, and one in use is explained', async () => {
  const first = await serve();
  const { port } = new URL(first.origin);
  expect(await (await testStore(first.cli.home)).settings.get(lastPort)).toEqual({ port: Number(port) });
  const { status, stderr } = await createCli().run(['serve', '--port', port]);
  expect([status, stderr]).toEqual([1, expect.stringContaining(`Port ${port} is already in use`)]);
});
