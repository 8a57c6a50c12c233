import { once } from 'node:events';
import { type IncomingMessage, type RequestListener, request } from 'node:http';
import { hostname } from 'node:os';
import { text } from 'node:stream/consumers';
import { type ConnectionOptions, connect } from 'node:tls';
import { expect, onTestFinished, test } from 'vitest';
import { toFailure } from '../../../src-shared/errors.ts';
import { generateIdentity } from '../tls/certificate.ts';
import { readBody } from './body.ts';
import { type ServerConfig, startServer } from './server.ts';
import { replyFor } from './status.ts';

const echo: RequestListener = (message, response) => {
  readBody(message, 10).then(
    (body) => response.end(body),
    (error: unknown) =>
      response.writeHead(replyFor(error).status, replyFor(error).headers).end(toFailure(error).message),
  );
};

async function start(config: Partial<ServerConfig> = {}) {
  const server = await startServer({ address: '127.0.0.1', port: 0, hostNames: [], ...config }, echo);
  onTestFinished(() => server.close());
  return new URL(server.url);
}

async function post(url: URL, headers: Record<string, string>, body = '') {
  const [response] = (await once(request(url, { method: 'POST', headers }).end(body), 'response')) as [IncomingMessage];
  return { status: response.statusCode, body: await text(response) };
}

test('answers to addresses and known names only', async () => {
  const url = await start({ hostNames: ['Data.Example'] });
  for (const host of ['localhost', '127.0.0.1:80', '[::1]:8280', hostname(), 'data.example:1', 'DATA.example.'])
    expect(await post(url, { host }, 'hi'), host).toEqual({ status: 200, body: 'hi' });
  for (const host of ['other.example', 'localhost.other.example', '127.0.0.1.example', 'a@localhost'])
    expect((await post(url, { host })).status, host).toBe(421);
});

test('refuses a body past the limit, declared or not', async () => {
  const url = await start();
  const refusal = { status: 413, body: 'The body is larger than the limit of 10 bytes.' };
  expect(await post(url, {}, 'x'.repeat(11))).toEqual(refusal);
  expect(await post(url, { 'transfer-encoding': 'chunked' }, 'x'.repeat(11))).toEqual(refusal);
});

test('explains a port in use', async () => {
  const { port } = await start();
  await expect(start({ port: Number(port) })).rejects.toThrow(`Port ${port} is already in use.`);
});

test('speaks TLS 1.2 and 1.3 only', async () => {
  const identity = await generateIdentity();
  const { port } = await start({ identity });
  const handshake = async (version: ConnectionOptions['maxVersion']) => {
    const versions = { minVersion: version, maxVersion: version, ciphers: 'DEFAULT@SECLEVEL=0' };
    const socket = connect({ host: '127.0.0.1', port: Number(port), ca: identity.cert, ...versions });
    await once(socket, 'secureConnect');
    const protocol = socket.getProtocol();
    socket.destroy();
    return protocol;
  };
  expect(await handshake('TLSv1.3')).toBe('TLSv1.3');
  expect(await handshake('TLSv1.2')).toBe('TLSv1.2');
  await expect(handshake('TLSv1.1')).rejects.toThrow(/alert protocol version/);
});
