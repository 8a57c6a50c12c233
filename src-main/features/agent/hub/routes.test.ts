import { SignJWT } from 'jose';
import { expect, onTestFinished, test } from 'vitest';
import { testStore } from '../../../../test-support/store.ts';
import { createPortal } from '../../portal/server.ts';
import { readConfig } from '../config.ts';
import { generateKeys } from '../envelopes.ts';
import { hubOf } from '../hub-client.ts';
import { pollAnswerSchema } from '../protocol.ts';
import { signIn, verifyToken } from '../tokens.ts';
import { hubRoutes } from './routes.ts';

async function twoAgents() {
  const store = await testStore();
  const portal = await createPortal(store, {
    ports: { http: 0 },
    routes: ({ sessions }) => [hubRoutes(store.agents, sessions)],
  });
  onTestFinished(() => portal.close());
  const url = `${(await portal.http.view()).url}/dataloadhub`;
  async function enrol(name: string) {
    await store.agents.save({ name, sources: [{ name: 'Erp', user: 'reader', password: 'held-on-hub' }] });
    const [key, { code }] = [await store.agents.issueKey(name), await store.agents.get(name)];
    const values = Object.entries({ Url: url, ClientId: code, Key: key });
    const hub = await hubOf(
      readConfig(undefined, Object.fromEntries(values.map(([k, v]) => [`DataLoadGatewayConfig__${k}`, v]))),
    );
    const body = {
      publicKey: hub.keys.publicKey,
      host: name,
      version: '1',
      wantsJob: true,
      waitSeconds: 0,
      pauseSeconds: 0,
    };
    const poll = async () => (await hub.connect((link) => link.json({ path: '/poll', body }, pollAnswerSchema))).job;
    return { ...hub, poll };
  }
  const [own, other] = [await enrol('Own'), await enrol('Other')];
  const job = await store.agents.jobs.add({ agent: own.credentials.code, source: 'Erp', ticket: 'hash' }, 60);
  return { url, own, other, job };
}

test('an agent sees only its own jobs, and only the instance that takes one can read it', async () => {
  const { url, own, other, job } = await twoAgents();
  expect([await own.poll(), await other.poll()]).toEqual([job, undefined]);
  const taking = ({ keys }: typeof own) => ({ path: `/jobs/${job}`, body: { instance: keys.id } });
  await expect(other.connect((link) => link.send(taking(other)))).rejects.toMatchObject({ kind: 'not-found' });

  await own.connect(async (link) => {
    const { value } = (await link.link.frames(await link.send(taking(own))).next()) as { value: { value: string } };
    const [header = ''] = value.value.split('.');
    expect(JSON.parse(Buffer.from(header, 'base64url').toString())).toMatchObject({
      alg: 'ECDH-ES+A256KW',
      enc: 'A256GCM',
    });
    expect(await own.keys.decrypt(value.value)).toMatchObject({ source: { name: 'Erp', password: 'held-on-hub' } });
    await expect((await generateKeys()).decrypt(value.value)).rejects.toThrow();
    await expect(link.send(taking(own))).rejects.toMatchObject({ kind: 'not-found' });

    const upload = async (by: typeof own) => {
      const piece = { path: `/jobs/${job}/pieces?reply=0&offset=0&last=false`, body: Buffer.from('H\0\0\0\0') };
      return by.connect(async (each) => (await each.send(piece)).body.json());
    };
    expect(await upload(other)).toEqual({ state: 'stopped' });
    const headers = { authorization: await signIn('agent', own.credentials) };
    expect((await fetch(new URL(`/portal/v1/jobs/${job}`, url), { method: 'POST', headers })).status).toBe(503);
    expect(await upload(own)).toEqual({ state: 'ready' });
    expect(await upload(own), 'a repeated piece').toEqual({ state: 'stopped' });
  });
});

test('a token holds for a short while, and in one direction', async () => {
  const credentials = { code: 'c', key: 'k'.repeat(43), issuer: 'i', audience: 'a' };
  await expect(verifyToken('hub', credentials, await signIn('hub', credentials))).resolves.toMatchObject({ sub: 'c' });
  await expect(verifyToken('agent', credentials, await signIn('hub', credentials))).rejects.toThrow('not accepted');
  await expect(verifyToken('hub', credentials, await signIn('agent', credentials))).rejects.toThrow('not accepted');
  const old = await new SignJWT({ iss: 'i', aud: 'a' })
    .setProtectedHeader({ alg: 'HS256', typ: 'JWT' })
    .setIssuedAt('10 minutes ago')
    .setExpirationTime('1 year')
    .sign(Buffer.from(credentials.key));
  await expect(verifyToken('agent', credentials, `Bearer ${old}`)).rejects.toThrow('clock');
});
