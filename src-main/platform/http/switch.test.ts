import { expect, onTestFinished, test } from 'vitest';
import { patiently } from '../../../test-support/service.ts';
import { testStore } from '../../../test-support/store.ts';
import { startServer } from './server.ts';
import { ServerSwitch } from './switch.ts';

async function switches() {
  const { settings } = await testStore();
  const make = () =>
    new ServerSwitch({
      ...{ settings, name: 'test', secure: false, defaultPort: 0 },
      listen: (config) => startServer(config, (_, response) => response.end('here')),
    });
  const running = make();
  onTestFinished(() => running.close());
  return { running, other: make() };
}

test('the port that a server was given by chance can be saved as its own', async () => {
  const { running } = await switches();
  const { url = '' } = await running.start({ on: true, port: 0 });
  expect(await running.save({ on: true, port: Number(new URL(url).port) })).toMatchObject({ url, error: undefined });
  expect(await (await fetch(url)).text()).toBe('here');
});

test('a server follows what another process saves', async () => {
  const { running, other } = await switches();
  await running.start();
  expect((await other.save({ on: true })).url).toBeUndefined();
  await expect.poll(async () => (await running.view()).url, patiently).toBeDefined();
});

test('a server that was just turned off follows when another process turns it on again', async () => {
  const { running, other } = await switches();
  await other.save({ on: true });
  await running.start();
  await running.save({ on: false });
  await other.save({ on: true });
  await expect.poll(async () => (await running.view()).url, patiently).toBeDefined();
});
