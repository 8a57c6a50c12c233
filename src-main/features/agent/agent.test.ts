import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { type AddressInfo, connect } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { absentDatabase, createDatabase, freePort, loginOf, missing } from '../../../test-support/index.ts';
import {
  type Cli,
  entry,
  fail,
  forwarder,
  ORDERS,
  ordersIn,
  smallShop,
  startHub,
  succeed,
} from '../../../test-support/portal.ts';
import { createGate, patiently, serve } from '../../../test-support/service.ts';
import { folderContent } from '../../../test-support/store.ts';

const copy = (to: { url: string }, ...more: string[]) => [
  'transfer',
  '--from',
  'agent://Plant/Erp',
  '--to',
  to.url,
  ...more,
];

/** Loads the small shop through the agent, and checks what arrives. */
async function loadOrders(cli: Cli) {
  const to = absentDatabase('postgres');
  await succeed(cli, copy(to));
  expect(await ordersIn(to)).toEqual(ORDERS);
}

describe.skipIf(missing('postgres'))('an agent', () => {
  test('serves tables and queries with parameters, read-only, and its log joins the run', async () => {
    const [{ cli, service, startAgent }, shop] = await Promise.all([startHub(['Erp', 'Absent']), smallShop()]);
    const agent = await startAgent({ DataSources: [entry('ERP', shop.url), entry('Unlisted', shop.url)] });
    await loadOrders(cli);

    const to = absentDatabase('postgres');
    const query = ['--query', 'SELECT id FROM orders WHERE total > :Least', '--declare', 'Least:number'];
    await succeed(cli, ['definitions', 'add', 'Big', ...copy(to, ...query).slice(1)]);
    const run = await service.ended(
      (await service.api.transfer.start.mutate({ definition: 'Big', values: { Least: '1' } })).id,
    );
    expect(run.log.map(({ message }) => message).join('\n')).toMatch(
      /Agent "Plant": .* took the job[^]*2 rows[^]*FINISHED with success/,
    );
    expect(await to.query('SELECT id FROM query ORDER BY 1')).toEqual(['1', '3']);

    await fail(cli, copy(to, '--query', 'WITH gone AS (DELETE FROM orders RETURNING id) SELECT * FROM gone'));
    expect(await ordersIn(shop)).toEqual(ORDERS);
    expect(await fail(cli, copy(to, '--query', 'SELECT nothing FROM orders'))).toContain(
      'column "nothing" does not exist',
    );
    expect(await fail(cli, copy(to, '--query', 'SELECT :Unset AS n'))).toContain('(--param Unset=VALUE)');
    const from = (name: string) => ['transfer', '--from', `agent://Plant/${name}`, '--to', to.url];
    expect(await fail(cli, from('Absent'))).toContain(`The agent's file has no DataSource named "Absent"`);
    expect(await fail(cli, from('Unlisted'))).toContain('The hub lists no source "Unlisted"');

    expect(await agent.stop()).toMatchObject({ status: 0 });
    await expect
      .poll(() => service.api.agents.list.query(), patiently)
      .toMatchObject([{ instances: [{ online: false }] }]);
    expect(readFileSync(join(agent.home, 'agent.log'), 'utf8')).toContain('took the job');
    expect(folderContent(cli.home)).not.toContain(shop.name);
  });

  test('that is renamed goes on serving its definitions, and a timeout of 0 is none', async () => {
    const [{ cli, startAgent }, shop] = await Promise.all([startHub(['Erp']), smallShop()]);
    await startAgent({ DataSources: [entry('Erp', shop.url)] });
    await succeed(cli, ['agents', 'add-source', 'Plant', 'Erp', '--timeout', '0']);
    const to = absentDatabase('postgres');
    await succeed(cli, ['definitions', 'add', 'Nightly', ...copy(to).slice(1)]);
    await succeed(cli, ['run', 'Nightly']);
    await succeed(cli, ['agents', 'edit', 'Plant', '--name', 'Works']);
    await shop.exec('DELETE FROM orders WHERE id = 3');
    await succeed(cli, ['run', 'Nightly']);
    expect(await ordersIn(to)).toEqual(ORDERS.slice(0, 2));

    expect(await fail(cli, ['agents', 'add', 'Plant'])).toContain('a former name of the agent "Works"');
    await succeed(cli, ['agents', 'edit', 'Works', '--forget-name', 'Plant']);
    expect(await fail(cli, ['run', 'Nightly'])).toContain('There is no agent named "Plant"');
  });

  test('can poll at an interval, through a proxy, at a hub URL with a path', async () => {
    const [{ cli, port, startAgent }, shop] = await Promise.all([startHub(['Erp']), smallShop()]);
    const tunnels = new Set<unknown>();
    const proxy = createServer().on('connect', (request, near) => {
      tunnels.add(request.url);
      const far = connect(port, '127.0.0.1', () => near.write('HTTP/1.1 200 OK\r\n\r\n'));
      near
        .on('error', () => far.destroy())
        .pipe(far.on('error', () => near.destroy()))
        .pipe(near);
    });
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void proxy.close());
    const address = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
    const settings = { Url: `https://localhost:${port}/api/DataLoadHub/`, LongPolling: false, PollInterval: 0.3 };
    const env = { HTTPS_PROXY: address, https_proxy: address, NO_PROXY: '', no_proxy: '' };
    await startAgent({ ...settings, DataSources: [entry('Erp', shop.url)] }, {}, env);
    await loadOrders(cli);
    expect([...tunnels]).toEqual([`localhost:${port}`]);
  });

  test('in the synchronous mode takes only calls that its hub has signed', async () => {
    const url = `http://127.0.0.1:${await freePort()}/jobs`;
    const [{ cli, startAgent }, shop] = await Promise.all([startHub(['Erp'], ['--url', url]), smallShop()]);
    const agent = await startAgent({ DataSources: [entry('Erp', shop.url)] });
    await loadOrders(cli);
    expect((await fetch(url, { method: 'POST', headers: { authorization: 'Bearer x.y.z' } })).status).toBe(401);
    await agent.stop();
    await succeed(cli, ['agents', 'add-source', 'Plant', 'Erp', '--timeout', '1']);
    expect(await fail(cli, copy({ url: 'copy.db' }))).toMatch(/"Plant" is not online. Cannot reach .* nothing listens/);
  });

  test('uses a login held on the hub, and keeps what is wrong with a connection to itself', async () => {
    const [{ cli, service, agentCli, startAgent }, shop] = await Promise.all([startHub(['Erp']), smallShop()]);
    const user = `${shop.name}_reader`;
    await shop.exec(`CREATE ROLE ${user} LOGIN PASSWORD 'held-on-hub'; GRANT SELECT ON orders, customers TO ${user}`);
    const wrong = Object.assign(new URL(shop.url), { username: 'secret_user', password: 'secret_word' }).href;
    const settings = { DataSources: [entry('Erp', wrong)], HealthFile: 'state/health.json', HealthInterval: 0.01 };
    const agent = await startAgent(settings);
    const health = async () => (await service.api.agents.list.query())[0]?.instances[0]?.health?.sources;
    await expect
      .poll(health, patiently)
      .toEqual([{ name: 'Erp', problem: expect.stringContaining('refuses the stored login') }]);
    const told = (await fail(cli, copy({ url: 'copy.db' }))) + JSON.stringify(await service.api.agents.list.query());
    expect(told).not.toMatch(new RegExp(`secret|${shop.name}|:${loginOf(shop.url).port}`));
    expect(await fail(agentCli(settings), ['agent', '--check'])).toMatch(/The hub: healthy.\n"Erp": .*secret_user/);

    await succeed(cli, ['agents', 'add-source', 'Plant', 'Erp', '--user', user], {
      env: { DATAPORTAL_PASSWORD: 'held-on-hub' },
    });
    await succeed(cli, ['agents', 'add-source', 'Plant', 'Erp', '--timeout', '500']);
    await loadOrders(cli);
    await succeed(agentCli(settings), ['agent', '--check']);
    const file = () => JSON.parse(readFileSync(join(agent.home, 'state/health.json'), 'utf8')) as unknown;
    await expect.poll(file, patiently).toMatchObject({ healthy: true, sources: [{ name: 'Erp', healthy: true }] });
    expect(folderContent(cli.home) + agent.output.stderr).not.toMatch(/held-on-hub|secret_word/);
  });

  test('is told why the hub refuses it, or why it refuses the hub', async () => {
    const { agentCli, settings, cli } = await startHub([]);
    for (const [changes, message] of [
      [{ Key: 'another' }, 'The ClientId and Key are not accepted'],
      [{ ClientId: crypto.randomUUID() }, 'The ClientId and Key are not accepted'],
      [{ Audience: 'another' }, 'The Audience in the agent'],
      [{ HubCertificate: '' }, 'is not trusted'],
    ] as const)
      expect(await fail(agentCli(changes), ['agent', '--check'])).toContain(message);
    expect(folderContent(cli.home)).not.toContain(settings.Key);
    expect(await succeed(cli, ['agents', 'list'])).toMatch(/Plant +offline/);
  });

  test('loses its job when its key is revoked, or its timeout passes', async () => {
    const [{ cli, startAgent, agentCli }, gate] = await Promise.all([startHub(['Erp']), createGate()]);
    await startAgent({ DataSources: [entry('Erp', gate.args[1] ?? '')] });
    const args = copy({ url: 'copy.db' }, '--table', 'held');
    await succeed(cli, ['agents', 'add-source', 'Plant', 'Erp', '--timeout', '2']);
    expect(await fail(cli, args)).toMatch(/timeout .*2 seconds/);
    await gate.holds(0);

    await succeed(cli, ['agents', 'add-source', 'Plant', 'Erp', '--timeout', '600']);
    const failure = fail(cli, args);
    await gate.holds(1);
    await succeed(cli, ['agents', 'revoke', 'Plant']);
    expect(await failure).toContain('revoked');
    await gate.holds(0);
    expect(await fail(agentCli({}), ['agent', '--check'])).toContain('The key may have been revoked');
  });

  test('and its hub can each be restarted; with none online a run says so', async () => {
    const [{ cli, service, startAgent }, shop] = await Promise.all([startHub(['Erp']), smallShop()]);
    const settings = { DataSources: [entry('Erp', shop.url)] };
    const agent = await startAgent(settings);
    await service.stop('SIGKILL');
    const { api } = await serve(cli);
    await loadOrders(cli);
    await agent.stop('SIGKILL');
    await expect.poll(() => api.agents.list.query(), patiently).toMatchObject([{ instances: [{ online: false }] }]);
    await succeed(cli, ['agents', 'add-source', 'Plant', 'Erp', '--timeout', '1']);
    expect(await fail(cli, copy({ url: 'copy.db' }))).toContain('The agent "Plant" is not online');
    await succeed(cli, ['agents', 'add-source', 'Plant', 'Erp', '--timeout', '600']);
    await Promise.all([loadOrders(cli), startAgent(settings)]);
  });

  test('that is killed mid-job is replaced by another of its cluster, and no row is doubled', async () => {
    const [{ cli, startAgent }, gate] = await Promise.all([startHub(['Erp']), createGate()]);
    const settings = { DataSources: [entry('Erp', gate.args[1] ?? '')] };
    const agents = await Promise.all([startAgent(settings), startAgent(settings)]);
    const to = absentDatabase('postgres');
    const query = `SELECT n, repeat('x', 100) AS s FROM generate_series(2, 100000) n UNION ALL SELECT n, '' FROM held`;
    const run = succeed(cli, copy(to, '--query', query, '--mode', 'append'));
    await gate.holds(1);
    const worker = await Promise.race(agents.map((agent) => agent.waitFor(/took the job/).then(() => agent)));
    await worker.stop('SIGKILL');
    await agents.find((agent) => agent !== worker)?.waitFor(/took the job/);
    await gate.open();
    await run;
    expect(await to.query('SELECT count(*), count(DISTINCT n) FROM query')).toEqual(['100000|100000']);
  });

  test('works through a load balancer before two nodes', async () => {
    const [{ cli, port, startAgent }, from, other] = await Promise.all([
      startHub(['Erp']),
      createDatabase('postgres'),
      freePort(),
    ]);
    for (const name of ['a', 'b', 'c'])
      await from.exec(`CREATE TABLE ${name} AS SELECT n, md5(n::text) FROM generate_series(1, 100000) n`);
    await serve(cli, ['--portal-https', String(other)]);
    const balancer = await forwarder((index) => (index % 2 ? port : other));
    await startAgent({ Url: `https://localhost:${balancer}/dataloadhub`, DataSources: [entry('Erp', from.url)] });
    const to = absentDatabase('postgres');
    await succeed(cli, copy(to));
    const digest = `SELECT md5(string_agg(md5, '' ORDER BY n)) FROM (TABLE a UNION ALL TABLE b UNION ALL TABLE c) every`;
    expect(await to.query(digest)).toEqual(await from.query(digest));
  });
});
