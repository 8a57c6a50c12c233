import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { createCli, missing, type TestDatabase } from '../../../test-support/index.ts';
import { addSlowDefinition, type Served, serveListeners } from '../../../test-support/listener.ts';

describe.skipIf(missing('sqlite', 'postgres'))('Wait=false', () => {
  let served: Served;
  let to: TestDatabase;

  async function start(seconds: number) {
    const { code, reply } = await served.curl(`${served.https}?TransferDef=Slow&Seconds=${seconds}&Wait=false`);
    expect([code, reply.success]).toEqual([202, null]);
    return { url: reply.url ?? '', runId: reply.runId };
  }
  const cancel = (url: string) => served.curl(url, '-X', 'DELETE');
  const running = (url: string) =>
    expect.poll(async () => (await served.curl(url)).reply.status, { timeout: 30_000 }).toBe('running');

  beforeAll(async () => {
    const cli = createCli();
    to = await addSlowDefinition(cli);
    served = await serveListeners(cli);
  });
  afterAll(() => served.stop());

  test('its URL cancels the run, and no other URL does', async () => {
    const { url, runId } = await start(600);
    expect(await served.curl(`${url}?Wait=1`)).toMatchObject({ code: 202, reply: { success: null } });
    for (const other of [url.replace(/[^/]+$/, String(runId)), url.replace(`/${runId}.`, '/9.'), url.slice(0, -1)])
      expect([(await served.curl(other)).code, (await cancel(other)).code]).toEqual([404, 404]);
    expect(await cancel(url)).toMatchObject({ code: 200, reply: { success: false, status: 'cancelled' } });
    expect((await served.curl(url)).exit).toBe(22);
    expect(await to.query('SELECT name FROM sqlite_schema')).toEqual([]);
  });

  test('identical waiting requests share a run, which one of them cannot cancel for the other', async () => {
    const blocker = await start(600);
    await running(blocker.url);
    const [first, second] = [await start(0), await start(0)];
    expect([first.runId === second.runId, first.url === second.url]).toEqual([true, false]);
    expect(await cancel(first.url)).toMatchObject({ code: 202, reply: { message: expect.stringContaining('share') } });
    await cancel(blocker.url);
    expect(await served.curl(`${second.url}?Wait=60`)).toMatchObject({ code: 200, reply: { success: true, rows: 1 } });
    expect((await cancel(second.url)).code).toBe(409);
  });

  test('its URL tells the truth after a crash, on the SSL listener that is still on', async () => {
    const { url } = await start(600);
    await running(url);
    await served.restart('SIGKILL');
    expect(await served.curl(url)).toMatchObject({ code: 503, reply: { success: false, status: 'interrupted' } });
  });

  test('a program that waits is answered when the service stops', async () => {
    const { runId = 0 } = (await served.curl(`${served.http}?TransferDef=Slow&Seconds=0`)).reply;
    const waiting = served.curl(`${served.http}?TransferDef=Slow&Seconds=600`);
    const history = async () => (await served.cli.run(['history', '--json'])).stdout;
    await expect.poll(history, { timeout: 30_000 }).toContain(`"id": ${runId + 1}`);
    await served.stop();
    expect(await waiting).toMatchObject({ exit: 22, reply: { success: false, runId: runId + 1 } });
  });
});
