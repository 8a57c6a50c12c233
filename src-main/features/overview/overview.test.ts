import { expect, test } from 'vitest';
import { type DefinitionOverview, stateOf } from '../../../src-shared/overview.ts';
import { createCli, createDatabase, missing } from '../../../test-support/index.ts';

test.skipIf(missing('sqlite', 'postgres')).each(['sqlite', 'postgres'])(
  "a definition's last success outlasts its failures and the history's limit, but not the definition (%s store)",
  async (vendor) => {
    const cli = createCli(vendor === 'postgres' ? { DATAPORTAL_STORE: (await createDatabase('postgres')).url } : {});
    const source = await createDatabase('sqlite');
    const add = ['definitions', 'add', 'nightly', '--from', source.url, '--to', 'copy.db', '--table', 't'];
    const overview = async () =>
      (JSON.parse((await cli.run(['overview', '--json'])).stdout) as { definitions: DefinitionOverview[] }).definitions;
    await source.exec('CREATE TABLE t (n INTEGER); INSERT INTO t VALUES (1), (2)');
    await cli.run(add);
    await cli.run(['schedules', 'set', 'nightly', 'every day at 02:00']);
    await cli.run(['run', 'nightly']);
    expect((await cli.run(['overview', '--check'])).status).toBe(0);

    await source.exec('DROP TABLE t');
    await cli.run(['run', 'nightly']);
    await cli.run(['run', 'nightly']);
    await cli.run(['history', 'retention', '--runs', '1']);
    expect(await overview()).toMatchObject([
      {
        state: 'failed',
        runs: [{ id: 1 }, { id: 3 }],
        lastSuccess: { id: 1, rows: 2, seconds: expect.any(Number) },
        lastFailure: { id: 3 },
        schedule: { nextRun: expect.any(String) },
      },
    ]);
    const { status, stdout } = await cli.run(['overview', 'nightly', '--check']);
    expect(status).toBe(1);
    expect(stdout).toMatch(/nightly, run 3: .*"t".*\n1 .* succeeded +2 +█{20}/s);

    await cli.run([...add, '--replace']);
    expect(await overview()).toEqual([{ name: 'nightly', state: 'never run', runs: [], follows: false }]);
  },
);

test('a job that should be running and is not needs attention', () => {
  const now = Date.parse('2030-01-01T12:00:00Z');
  const idle = { name: 'nightly', runs: [], follows: false };
  const due = (nextRun: string) => ({ ...idle, schedule: { paused: false, nextRun } });
  expect(stateOf(due('2030-01-01T11:59:59Z'), now)).toBe('never run');
  expect(stateOf(due('2030-01-01T02:00:00Z'), now)).toBe('overdue');
  expect(stateOf({ ...idle, follows: true }, now)).toBe('not following');
  expect(stateOf({ ...idle, follows: true, lag: { seconds: 1 } }, now)).toBe('following');
});
