import { describe, expect, test } from 'vitest';
import { absentDatabase, createCli, missing } from '../../../test-support/index.ts';
import { createGate, serve } from '../../../test-support/service.ts';

/** A service with the definition "slow", whose runs wait at a gate. */
async function setUp() {
  const [gate, copy, cli] = [await createGate(), absentDatabase('postgres'), createCli()];
  await cli.run(['definitions', 'add', 'slow', ...gate.args, '--to', copy.url]);
  const service = await serve(cli);
  const start = async () => (await service.api.transfer.start.mutate({ definition: 'slow' })).id;
  return { ...service, gate, copy, start };
}

describe.skipIf(missing('postgres'))('a run', () => {
  test('waits for the one before it, and is announced from its start to its end', async () => {
    const { api, gate, copy, start, ended, origin, token } = await setUp();
    const live = await fetch(`${origin}/api/runs.live?token=${token}`);
    const [first, second] = [await start(), await start()];
    await gate.holds(1);
    expect((await api.runs.get.query({ id: second })).status).toBe('queued');
    await gate.open();
    const runs = [await ended(first), await ended(second)];
    expect(runs).toMatchObject(Array(2).fill({ status: 'succeeded', rows: 1, trigger: { kind: 'window' } }));
    expect(await copy.query('SELECT n FROM held')).toEqual(['1']);

    let events = '';
    for await (const text of live.body!.pipeThrough(new TextDecoderStream()))
      if ((events += text).match(/FINISHED with success/g)?.length === 2) break;
    for (const { message } of runs[0]!.log) expect(events).toContain(JSON.stringify(message));
  });

  test("is cancelled while it waits or runs, with the server's query", async () => {
    const { api, gate, start, ended } = await setUp();
    const [running, waiting] = [await start(), await start()];
    await gate.holds(1);
    await api.runs.cancel.mutate({ id: waiting });
    expect((await ended(waiting)).failure?.message).toBe('The run was cancelled before it started.');
    await api.runs.cancel.mutate({ id: running });
    expect((await ended(running)).status).toBe('cancelled');
    await gate.holds(0);
  });

  test('shows as interrupted after a crash and can be run again, while one that only waited starts', async () => {
    const { cli, gate, copy, start, stop } = await setUp();
    const [id, waiting] = [await start(), await start()];
    await gate.holds(1);
    await stop('SIGKILL');
    await gate.open();
    const { api, ended } = await serve(cli);
    const run = await api.runs.get.query({ id });
    expect([run.status, run.log.at(-1)?.message]).toEqual([
      'interrupted',
      expect.stringMatching(/^FINISHED with fail/),
    ]);
    expect((await ended(waiting)).status).toBe('succeeded');
    expect((await ended((await api.runs.again.mutate({ id })).id)).status).toBe('succeeded');
    expect(await copy.query('SELECT n FROM held')).toEqual(['1']);
  });

  test('of a command shows in the service, which can cancel it and notices its death', async () => {
    const { api, cli, gate, ended } = await setUp();
    const first = cli.start(['run', 'slow']);
    await gate.holds(1);
    await api.runs.cancel.mutate({ id: 1 });
    expect((await first.done).status).toBe(1);
    expect(await ended(1)).toMatchObject({ status: 'cancelled', trigger: { kind: 'command-line' } });
    await gate.holds(0);

    const second = cli.start(['transfer', ...gate.args, '--to', 'copy.db']);
    await gate.holds(1);
    await second.stop('SIGKILL');
    expect((await ended(2)).status).toBe('interrupted');
  });

  test('of a command is cancelled by Ctrl+C, and interrupted by SIGTERM', async () => {
    const { cli, gate, ended } = await setUp();
    for (const signal of ['SIGINT', 'SIGTERM'] as const) {
      const command = cli.start(['run', 'slow']);
      await gate.holds(1);
      expect((await command.stop(signal)).status).toBe(1);
      await gate.holds(0);
    }
    expect([await ended(1), await ended(2)]).toMatchObject([{ status: 'cancelled' }, { status: 'interrupted' }]);
  });

  test("of a command waits for the service's, which a command can cancel", async () => {
    const { cli, gate, start, ended } = await setUp();
    const id = await start();
    await gate.holds(1);
    const command = cli.start(['run', 'slow']);
    await command.waitFor(/Waiting for an earlier run/);
    expect((await cli.run(['history', 'cancel', String(id)])).status).toBe(0);
    expect((await ended(id)).status).toBe('cancelled');
    await gate.open();
    expect((await command.done).status).toBe(0);
  });

  test.each([
    ['finishes if it can', '60', 'succeeded'],
    ['is interrupted once its time is up', '0', 'interrupted'],
  ])('at SIGTERM %s', async (_, seconds, outcome) => {
    const [gate, cli] = [await createGate(), createCli()];
    await cli.run(['definitions', 'add', 'slow', ...gate.args, '--to', 'copy.db']);
    const service = await serve(cli, ['--stop-timeout', seconds]);
    await service.api.transfer.start.mutate({ definition: 'slow' });
    await service.api.transfer.start.mutate({ definition: 'slow' });
    await gate.holds(1);
    const stopped = service.stop('SIGTERM');
    await service.waitFor(/Stopping/);
    if (outcome === 'succeeded') await gate.open();
    expect((await stopped).status).toBe(0);
    await gate.holds(0);
    const history: unknown = JSON.parse((await cli.run(['history', '--json'])).stdout);
    expect(history).toMatchObject({ runs: [{ status: 'interrupted' }, { status: outcome }] });
  });
});
