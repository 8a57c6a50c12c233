/** The command line and the window call the same use cases, so each refuses what the other does. */
import { expect, test } from 'vitest';
import { absentDatabase, createCli, freePort, missing } from '../../test-support/index.ts';
import { serve } from '../../test-support/service.ts';
import { databaseWith } from '../../test-support/transfers.ts';
import { parseEndpoint } from '../connectors/endpoints.ts';

test.skipIf(missing('postgres'))(
  'both shells try a DataSource before they publish it, and check a definition',
  async () => {
    const { url } = await databaseWith('postgres', 'CREATE TABLE orders (id int)');
    const { api, cli } = await serve();
    const away = Object.assign(new URL(url), { port: await freePort() }).href;
    const mistakes: [string, { tables?: string[]; query?: string }, RegExp][] = [
      [url, { tables: ['ordres'] }, /ordres/],
      [absentDatabase('postgres').url, {}, /has no database/],
      [url, { query: 'selec 1' }, /selec|SELECT/],
      [away, {}, /Cannot reach/],
    ];
    for (const [from, { tables, query }, cause] of mistakes) {
      const dataSource = { name: 'Shop', endpoint: parseEndpoint(from), tables, query };
      await expect(api.portal.publish.mutate({ dataSource })).rejects.toThrow(cause);
      const choice = [...(tables ? ['--table', ...tables] : []), ...(query ? ['--query', query] : [])];
      expect((await cli.run(['publish', 'Shop', '--from', from, ...choice])).stderr).toMatch(cause);
    }
    expect(await api.portal.dataSources.query()).toEqual([]);

    const dataSource = { name: 'Shop', endpoint: parseEndpoint(url), tables: ['ord*'] };
    expect(await api.portal.publish.mutate({ dataSource })).toEqual({ replaced: false, tables: ['orders'] });
    await expect(api.portal.publish.mutate({ dataSource })).rejects.toThrow('already');
    await api.portal.publish.mutate({ dataSource: { name: 'Later', endpoint: parseEndpoint(away) }, check: false });

    const transfer = { from: parseEndpoint(away), to: parseEndpoint('copy.db') };
    await api.definitions.store.mutate({ name: 'copy', transfer });
    for (const name of ['copy', 'other']) {
      const edit = { name, loadedFrom: 'copy', transfer: { ...transfer, load: { mode: 'incremental' as const } } };
      await expect(api.definitions.store.mutate(edit)).rejects.toThrow('needs a column to go by');
    }
  },
);

const ends = ['--from', 'shop.db', '--to', 'copy.db'];
const dated = ['--cursor', 'placed', '--mode'];

test.each([
  [['--mode', 'incremental'], /needs a column to go by.*--cursor/],
  [[...dated, 'period'], /needs one, such as "7 days".*--period/],
  [[...dated, 'period', '--period', 'a fortnight'], /not a span of time/],
  [[...dated, 'incremental', '--look-back', 'a bit'], /not a span of time/],
  [[...dated, 'date-range', '--start', '2024-03-01', '--end', '2024-02-01'], /after its end/],
  [[...dated, 'date-range', '--start', ':From', '--declare', 'Since:date'], /"From" has no value/],
  [['--declare', 'Since:date=soon'], /must be a date/],
  [['--cast', 'text=timestamp using zone Mars/Olympus'], /Mars\/Olympus/],
  [['--to', 'portal://127.0.0.1:8280/Sales'], /cannot be a destination/],
  [['--from', 'orders.csv', '--query', 'SELECT 1'], /runs no SQL/],
  [['--query', 'selec 1'], /one SELECT statement/],
  [['--table', 'orders', '--filter', 'id > (1'], /unbalanced parentheses/],
  [['--query', 'SELECT :Sinse', '--declare', 'Since:date'], /"Sinse" has no value/],
  [['--table', 'orders', '--exclude', 'orders'], /nothing to copy/],
  [['--to-schema', 'sales'], /has no schemas/],
  [['--from', 'shop.db', '--to', 'shop.db'], /same database/],
])('a definition with %j can never run, and is neither added nor edited so', async (options, cause) => {
  const cli = createCli();
  await cli.run(['definitions', 'add', 'kept', ...ends]);
  const before = await cli.run(['definitions', 'export']);
  const others = ends.filter((_, at) => !options.includes(ends[at - (at % 2)] ?? ''));
  for (const command of [
    ['add', 'new', ...others],
    ['edit', 'kept'],
  ]) {
    const outcome = await cli.run(['definitions', ...command, ...options]);
    expect(outcome).toMatchObject({ status: 2, stderr: expect.stringMatching(cause) });
  }
  expect(await cli.run(['definitions', 'export'])).toEqual(before);
});

test.each([
  [[...dated, 'period', '--period', ':Span']],
  [[...dated, 'incremental', '--look-back', '1000', '--start', '2024-01-01 10:00:00']],
  [[...dated, 'date-range', '--start', '2024-02-01', '--end', '2024-02-01T08:00']],
  [['--period', 'unused in this mode', '--declare', 'Since:date=']],
  [['--query', "SELECT [a;b] FROM t WHERE c = :Any AND d = 'Instance(Other)';"]],
])('a definition with %j may run, and is added while its source is missing', async (options) => {
  expect(await createCli().run(['definitions', 'add', 'fine', ...ends, ...options])).toMatchObject({ status: 0 });
});
