import { describe, expect, test } from 'vitest';
import { isActive } from '../../../src-shared/runs.ts';
import { absentDatabase, createCli, createDatabase, freePort, missing } from '../../../test-support/index.ts';
import { entry as agentEntry, forwarder, startHub } from '../../../test-support/portal.ts';
import { createGate, patiently, serve } from '../../../test-support/service.ts';

/** Each node has a folder of its own, so all that they share is the store. */
async function cluster() {
  const store = await createDatabase('postgres');
  const machine = () => createCli({ DATAPORTAL_STORE: store.url });
  const cli = machine();
  return {
    store,
    cli,
    define: async (name: string, ...args: string[]) =>
      expect((await cli.run(['definitions', 'add', name, '--no-password', ...args])).stderr).toBe(''),
    async node(this: void, portalPort = 0) {
      const node = await serve(machine(), [
        '--listen-http',
        '0',
        '--stop-timeout',
        '0',
        '--portal-https',
        String(portalPort),
      ]);
      const [listener] = await node.waitFor(/http:\S+\/DataPortal\/Transfer/);
      const trigger = async (name: string, more = '&Wait=false') =>
        (await (await fetch(`${listener}?TransferDef=${name}${more}`)).json()) as { runId: number; success: boolean };
      return { ...node, trigger };
    },
  };
}

describe.skipIf(missing('postgres'))('on one PostgreSQL store', () => {
  test('three nodes take 200 triggers and an agent’s job while one is killed mid-run, and every result is true', async () => {
    const { store, cli, define, node } = await cluster();
    const [source, gate] = [await createDatabase('postgres'), await createGate()];
    await source.exec('CREATE TABLE t AS SELECT n FROM generate_series(1, 100) n');
    const ledgers = Array.from({ length: 5 }, () => absentDatabase('postgres'));
    const [copy, tally, remote] = [absentDatabase('postgres'), absentDatabase('postgres'), absentDatabase('postgres')];
    // Each run appends its own number, so a ledger shows which runs took effect, and how often.
    const entry = ['--query', 'SELECT :Entry AS entry, n FROM t', '--declare', 'Entry:text', '--mode', 'append'];
    for (const [index, { url }] of ledgers.entries())
      await define(`ledger${index}`, '--from', source.url, '--to', url, ...entry);
    await define('copy', ...gate.args, '--to', copy.url);
    await define('tally', ...gate.args, '--to', tally.url, '--mode', 'append');

    await define('remote', '--from', 'agent://Plant/Erp', '--table', 'held', '--to', remote.url);

    // The agent comes through a load balancer, which knows only the victim while that lives.
    const hub = await startHub(['Erp'], [], cli);
    await hub.service.stop();
    const ports = { victim: await freePort(), survivor: await freePort() };
    let target = ports.victim;
    const balancer = await forwarder(() => target);

    // While it is alone, the victim takes the three runs that wait at the gate.
    const victim = await node(ports.victim);
    await hub.startAgent({
      Url: `https://localhost:${balancer}/dataloadhub`,
      DataSources: [agentEntry('Erp', gate.args[1]!)],
    });
    const held = [await victim.trigger('copy'), await victim.trigger('tally'), await victim.trigger('remote')];
    await gate.holds(3);
    const survivors = await Promise.all([node(ports.survivor), node()]);
    const entries = new Map<number, number>();
    for (let entry = 0; entry < 200; entry++) {
      if (entry === 90) {
        target = ports.survivor;
        await victim.stop('SIGKILL');
        await gate.open();
      }
      const nodes = entry < 90 ? [victim, ...survivors] : survivors;
      const { runId } = await nodes[entry % nodes.length]!.trigger(`ledger${entry % 5}`, `&Wait=false&Entry=${entry}`);
      entries.set(runId, entry);
    }

    const { api, ended } = survivors[0];
    const history = async () => (await api.runs.history.query({ limit: 500 })).runs;
    await expect
      .poll(async () => (await history()).some(({ status }) => isActive(status)), { timeout: 240_000, interval: 500 })
      .toBe(false);
    expect(entries.size).toBe(200);
    const loaded = new Map(
      (await Promise.all(ledgers.map((ledger) => ledger.query('SELECT entry, count(*), sum(n) FROM query GROUP BY 1'))))
        .flat()
        .map((row) => [Number(row.split('|')[0]), row.replace(/^\d+\|/, '')]),
    );
    const runs = (await history()).filter(({ id }) => entries.has(id));
    const interrupted = runs.filter(({ status }) => status === 'interrupted');
    expect(interrupted.length).toBeLessThanOrEqual(1);
    for (const { id } of interrupted) expect(['100|5050', undefined]).toContain(loaded.get(entries.get(id)!));
    expect(
      runs
        .filter((run) => !interrupted.includes(run))
        .map(({ id, status, failure }) => [status, failure, loaded.get(entries.get(id)!)]),
    ).toEqual(Array(200 - interrupted.length).fill(['succeeded', undefined, '100|5050']));

    // A snapshot starts over elsewhere. Rows that might be doubled are not appended again unasked.
    const [restarted, abandoned] = [await ended(held[0]!.runId), await ended(held[1]!.runId)];
    expect([restarted.status, abandoned.status]).toEqual(['succeeded', 'interrupted']);
    expect(restarted.log.map(({ message }) => message).join()).toContain('Starting over');
    expect(await copy.query('SELECT n FROM held')).toEqual(['1']);
    expect(await ended(held[2]!.runId)).toMatchObject({ status: 'succeeded', rows: 1 });
    expect(await remote.query('SELECT n FROM held')).toEqual(['1']);
    expect((await cli.run(['run', 'tally'])).status).toBe(0);
    expect(await tally.query('SELECT n FROM held')).toEqual(['1']);

    expect(await store.query(`SELECT count(DISTINCT process) FROM dataportal.runs WHERE process ~ '^service'`)).toEqual(
      ['3'],
    );
    expect(await store.query('SELECT count(*) FROM dataportal_queue.job')).toEqual(['0']);
    expect(await store.query('SELECT count(request) FROM dataportal.runs')).toEqual(['0']);
  }, 300_000);

  test("any node reports on and cancels another's run, and a node that stops hands its run on", async () => {
    const { define, node } = await cluster();
    const [gate, tally] = [await createGate(), absentDatabase('postgres')];
    await define('tally', ...gate.args, '--to', tally.url, '--mode', 'append');
    const first = await node();
    const [running, waiting] = [await first.trigger('tally'), await first.trigger('tally')];
    await gate.holds(1);
    const second = await node();
    for (const { runId } of [waiting, running]) {
      await second.api.runs.cancel.mutate({ id: runId });
      expect((await second.ended(runId)).status).toBe('cancelled');
    }
    await gate.holds(0);
    await second.stop();

    const { runId } = await first.trigger('tally');
    await gate.holds(1);
    const third = await node();
    const answer = third.trigger('tally', '');
    expect((await first.stop()).status).toBe(0);
    await gate.open();
    expect((await third.ended(runId)).status).toBe('succeeded');
    expect(await answer).toMatchObject({ success: true });
    expect(await tally.query('SELECT n FROM held')).toEqual(['1', '1']);
  });

  test('a command does not wait for runs that no node is left to take', async () => {
    const { cli, define, node } = await cluster();
    const gate = await createGate();
    await define('copy', ...gate.args, '--to', absentDatabase('postgres').url);
    const only = await node();
    const { runId } = await only.trigger('copy');
    await gate.holds(1);
    await only.stop();
    await gate.open();
    expect((await cli.run(['run', 'copy'])).status).toBe(0);
    expect((await (await node()).ended(runId)).status).toBe('succeeded');
  });

  test('a run outlives the loss of every connection to the store', async () => {
    const { store, define, node } = await cluster();
    const [gate, tally] = [await createGate(), absentDatabase('postgres')];
    await define('tally', ...gate.args, '--to', tally.url, '--mode', 'append');
    const [first] = await Promise.all([node(), node()]);
    const answer = first.trigger('tally', '');
    await gate.holds(1);
    const others = 'FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()';
    await store.exec(`SELECT pg_terminate_backend(pid) ${others}`);
    await expect
      .poll(() => store.query(`SELECT count(*) ${others} AND application_name ~ 'process'`), patiently)
      .toEqual(['2']);
    await gate.open();
    expect(await answer).toMatchObject({ success: true });
    expect(await tally.query('SELECT n FROM held')).toEqual(['1']);
  });

  test('a schedule fires once across all nodes', async () => {
    const { store, cli, define, node } = await cluster();
    const source = await createDatabase('postgres');
    await source.exec('CREATE TABLE t (n int)');
    await define('copy', '--from', source.url, '--to', absentDatabase('postgres').url);
    const [{ api }] = await Promise.all([node(), node(), node()]);
    const since = Date.now();
    await cli.run(['schedules', 'set', 'copy', '*/2 * * * * *']);
    await expect.poll(async () => (await api.runs.history.query({})).runs.length, patiently).toBeGreaterThanOrEqual(3);
    await cli.run(['schedules', 'remove', 'copy']);
    const [count] = await store.query('SELECT count(*) FROM dataportal.runs');
    expect(Number(count)).toBeLessThanOrEqual(Math.floor(Date.now() / 2000) - Math.floor(since / 2000));
  });
});
