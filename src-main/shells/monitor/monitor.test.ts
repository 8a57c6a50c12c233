import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { request } from 'undici';
import { expect, test } from 'vitest';
import { createCli, createDatabase, missing, scratchFolder, startServer } from '../../../test-support/index.ts';
import { patiently, serve } from '../../../test-support/service.ts';
import { openLog } from '../../platform/log.ts';

const entries = (text: string) =>
  text
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line) as object);

test.skipIf(missing('sqlite'))('runs are logged and counted, and a scrape names only the definitions', async () => {
  const [cli, source] = [createCli({ DATAPORTAL_MONITOR: '0' }), await createDatabase('sqlite')];
  await source.exec('CREATE TABLE t (n INTEGER); INSERT INTO t VALUES (1), (2)');
  await cli.run(['definitions', 'add', 'payroll', '--from', source.url, '--to', 'copy.db']);
  await cli.run(['definitions', 'add', 'broken', '--from', 'absent.db', '--to', 'copy.db']);
  const { api, ended, waitFor, stop, token } = await serve(cli);
  for (const definition of ['payroll', 'broken']) await ended((await api.transfer.start.mutate({ definition })).id);

  const [, url] = await waitFor(/metrics are at (\S+)/);
  const metrics = await (await request(`${url}/metrics`, { headers: { host: 'a-name.example' } })).body.text();
  expect(metrics.split('\n')).toEqual(
    expect.arrayContaining([
      'dataportal_runs_total{status="succeeded"} 1',
      'dataportal_runs_total{status="failed"} 1',
      'dataportal_rows_total 2',
      'dataportal_active_runs{status="queued"} 0',
      'dataportal_definition_last_success_rows{definition="payroll"} 2',
      'dataportal_definition_last_success_timestamp_seconds{definition="broken"} 0',
      'dataportal_definition_failing{definition="payroll"} 0',
      'dataportal_definition_failing{definition="broken"} 1',
    ]),
  );
  const { endedAt = '' } = await api.runs.get.query({ id: 1 });
  expect(metrics).toContain(`last_success_timestamp_seconds{definition="payroll"} ${Date.parse(endedAt) / 1000}\n`);
  expect(metrics).toMatch(/^dataportal_last_success_timestamp_seconds \d{10}/m);
  expect(metrics).not.toContain('.db');
  expect((await fetch(`${url}/api/users.list?token=${token}`)).status).toBe(404);

  await stop();
  const log = readFileSync(join(cli.home, 'logs/dataportal.log'), 'utf8');
  expect(entries(log).filter((entry) => 'status' in entry)).toMatchObject([
    { level: 'info', run: 1, definition: 'payroll', status: 'succeeded', rows: 2 },
    { level: 'error', run: 2, status: 'failed', failure: { kind: 'not-found' } },
  ]);
  expect(log).not.toContain(token);
});

test.skipIf(missing('postgres'))('/healthz follows the store', async () => {
  const server = await startServer('postgres');
  const { origin, stop } = await serve(createCli({ DATAPORTAL_STORE: server.url }));
  const health = async () => (await fetch(`${origin}/healthz`)).status;
  expect(await health()).toBe(200);
  await server.stop();
  await expect.poll(health, patiently).toBe(503);
  expect(await stop()).toMatchObject({ status: 0, stderr: '' });
});

test.skipIf(process.platform !== 'linux')(
  'with the link hidden and the log on stdout, stdout is JSON and holds no token',
  async () => {
    const cli = createCli({ DATAPORTAL_LOG: '-', DATAPORTAL_HIDE_LINK: '1', DATAPORTAL_LISTEN_HTTP: '0' });
    const service = cli.start(['serve', '--address', '127.0.0.2']);
    await service.waitFor(/Listening/);
    const link = (await cli.run(['window', 'link'])).stdout.trim();
    const { status } = await fetch(link.replace('#', 'api/users.list?'));
    const { stdout } = await service.stop();
    expect(status).toBe(200);
    expect(entries(stdout)[1]).toMatchObject({ listenerUrls: [expect.stringContaining('//127.0.0.2:')] });
    expect(stdout).not.toContain('token');
    expect((await cli.run(['window', 'link'])).status).toBe(1);

    const killed = cli.start(['serve']);
    await killed.waitFor(/Listening/);
    expect((await cli.run(['window', 'link'])).status).toBe(0);
    await killed.stop('SIGKILL');
    expect((await cli.run(['window', 'link'])).status).toBe(1);
  },
);

test('the log is rotated, and only its newest files stay', async () => {
  const folder = scratchFolder();
  const opened = openLog(join(folder, 'a.log'));
  for (let line = 0; line < 75; line++) opened.log.info({ line }, 'x'.repeat(2 ** 20));
  await opened.close();
  expect(readdirSync(folder)).toEqual(['a.log', ...[1, 2, 3, 4, 5].map((index) => `a.log.${index}`)]);
  expect(entries(readFileSync(join(folder, 'a.log'), 'utf8')).at(-1)).toMatchObject({ line: 74 });
  expect(statSync(join(folder, 'a.log.5')).size).toBeLessThan(12 * 2 ** 20);
});
