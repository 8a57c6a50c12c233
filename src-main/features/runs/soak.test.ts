import { readdirSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { absentDatabase, createCli, createDatabase, missing } from '../../../test-support/index.ts';
import { patiently, serve } from '../../../test-support/service.ts';

test.skipIf(process.platform !== 'linux' || missing('postgres', 'mysql', 'sqlite'))(
  '1,000 small runs leave memory, connections, file handles and the history flat',
  async () => {
    // Memory is measured with the heap that users get.
    vi.stubEnv('DATAPORTAL_TEST_NODE_FLAGS', '');
    const [cli, source] = [createCli(), await createDatabase('mysql')];
    const [postgres, sqlite] = [absentDatabase('postgres'), absentDatabase('sqlite')];
    await source.exec('CREATE TABLE t (n INT PRIMARY KEY); INSERT INTO t VALUES (1), (2)');
    await cli.run(['definitions', 'add', 'a', '--no-password', '--from', source.url, '--to', postgres.url]);
    await cli.run(['definitions', 'add', 'b', '--no-password', '--from', source.url, '--to', sqlite.url]);
    const { child, origin, waitFor, api } = await serve(cli, ['--listen-http', '0']);
    const [listener] = await waitFor(/http:\S+\/DataPortal\/Transfer/);

    async function after(runs: number) {
      const repeat = async (name: string) => {
        for (let run = 0; run < runs / 2; run++)
          expect(await (await fetch(`${listener}?TransferDef=${name}`)).json()).toMatchObject({ success: true });
      };
      await Promise.all(['a', 'b'].map(repeat));
      const connections = async () => [
        ...(await source.query('SELECT count(*) - 1 FROM information_schema.processlist WHERE db = database()')),
        ...(await postgres.query('SELECT count(*) - 1 FROM pg_stat_activity WHERE datname = current_database()')),
      ];
      await expect.poll(connections, patiently).toEqual(['0', '0']);
      const metrics = await (await fetch(`${origin}/metrics`)).text();
      const megabytes = Number(/^process_resident_memory_bytes (\d+)/m.exec(metrics)?.[1]) / 2 ** 20;
      return { megabytes, files: readdirSync(`/proc/${child.pid}/fd`).length };
    }

    const [warm, end] = [await after(400), await after(600)];
    expect(end.files).toBeLessThanOrEqual(warm.files + 4);
    expect(end.megabytes).toBeLessThan(warm.megabytes * 1.2);

    await cli.run(['history', 'retention', '--runs', '10']);
    // Each definition's last run stays too, and one of the two may have finished far ahead of the other.
    expect([10, 11]).toContain((await api.runs.history.query({})).runs.length);
    const kept = (await api.definitions.list.query()).map(({ lastRun }) => lastRun?.status);
    expect(kept).toEqual(['succeeded', 'succeeded']);
  },
  600_000,
);
