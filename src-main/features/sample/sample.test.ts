import { expect, test } from 'vitest';
import { clients } from '../../../test-support/clients.ts';
import { createCli, missing } from '../../../test-support/index.ts';
import { serve } from '../../../test-support/service.ts';

test.skipIf(missing('sqlite'))('the sample transfers, outlives a restart, and stays away once withdrawn', async () => {
  // The second installation finds the Portal's usual port taken.
  await (await serve()).api.sample.get.query();
  const first = await serve();
  const sample = (await first.api.sample.get.query())!;
  await first.stop();

  const { api, cli, ended } = await serve(first.cli);
  expect(await api.sample.get.query()).toEqual(sample);
  expect(await ended((await api.transfer.start.mutate({ transfer: sample })).id)).toMatchObject({ rows: 6062 });
  const query = 'SELECT city FROM stores WHERE id = 5; SELECT count(*) FROM order_lines';
  expect(await clients.sqlite(String(sample.to.settings.path), query)).toEqual(['東京', '4001']);
  expect((await cli.run(['portal', 'withdraw', 'Sample'])).status).toBe(0);
  expect(await api.sample.get.query()).toBeNull();
});

test('an installation that is in use gets no sample, and its Portal stays off', async () => {
  const cli = createCli();
  await cli.run(['definitions', 'add', 'mine', '--from', 'a.db', '--to', 'b.db']);
  expect(await (await serve(cli)).api.sample.get.query()).toBeNull();
  expect((await cli.run(['portal', 'http'])).stdout).toContain('is off');
});
