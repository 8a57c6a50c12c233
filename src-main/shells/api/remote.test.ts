import { Agent, request } from 'undici';
import { expect, test } from 'vitest';
import { createCli } from '../../../test-support/index.ts';
import { serve } from '../../../test-support/service.ts';
import { formatBasicAuth } from '../../platform/http/login.ts';

const password = 'a long enough password';

test('the window opens to others only with a login', async () => {
  const cli = createCli();
  for (const args of [
    ['window', 'https', '--on'],
    ['serve', '--window-https', '0'],
  ])
    expect((await cli.run(args)).stderr).toContain('has no login yet');
  expect((await cli.run(['window', 'login', 'admin'], { input: 'short' })).stderr).toContain('at least 12 characters');
});

test('and then only over TLS, to a session that its login gave', async () => {
  const cli = createCli();
  await cli.run(['window', 'login', 'admin'], { input: password });
  const service = await serve(cli, ['--window-https', '0']);
  const [, url = ''] = await service.waitFor(/login at (https:\S+)/);
  const ca = (await cli.run(['window', 'https', '--export-certificate'])).stdout;
  async function get(path: string, headers: Record<string, string> = {}) {
    const reply = await request(url + path, { headers, dispatcher: new Agent({ connect: { ca } }), reset: true });
    await reply.body.dump();
    return reply;
  }
  const signIn = (user: string, password: string) => get('/', { authorization: formatBasicAuth({ user, password }) });
  const call = async (token: string, headers = {}) =>
    (await get('/api/users.list', { authorization: `Bearer ${token}`, ...headers })).statusCode;

  await expect(fetch(url.replace('https', 'http'))).rejects.toThrow();
  expect((await get('/')).headers['www-authenticate']).toMatch(/^Basic/);
  expect((await signIn('other', password)).statusCode).toBe(401);
  const [, token = ''] = String((await signIn('admin', password)).headers.location).split('/index.html#token=');
  expect(await call(token, { origin: url })).toBe(200);
  expect(await call(token, { origin: 'https://site.example' })).toBe(403);
  for (const wrong of [service.token, token.replace(/^\d/, '9'), 'x']) expect(await call(wrong)).toBe(401);
  expect((await get('/metrics')).statusCode).toBe(404);

  await cli.run(['window', 'login', 'admin'], { input: `${password}!` });
  expect(await call(token)).toBe(401);
  for (let guess = 0; guess < 10; guess++) expect((await signIn('admin', password)).statusCode).toBe(401);
  expect((await signIn('admin', `${password}!`)).statusCode).toBe(429);
});
