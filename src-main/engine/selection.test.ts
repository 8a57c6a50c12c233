import { expect, test } from 'vitest';
import { tableLabel, type TableSummary } from '../../src-shared/schema.ts';
import { absentDatabase, createCli, missing } from '../../test-support/index.ts';
import { databaseWith, tablesOf } from '../../test-support/transfers.ts';
import { selectTables } from './selection.ts';

const tables: TableSummary[] = [
  ...['pub_news', 'staff', 'web_log', 'may.csv'].map((name) => ({ name, kind: 'table' as const })),
  ...['orders', 'call_log', 'june.csv'].map((name) => ({ schema: 'sales', name, kind: 'table' as const })),
  { name: 'summary', kind: 'view' },
];
const chosenBy = (pattern: string) => selectTables(tables, [pattern], 'public').map(tableLabel).join(' ');

test.each([
  ['pub*', 'pub_news'],
  ['P*', 'pub_news'],
  ['s*', 'staff'],
  ['*', 'pub_news staff web_log may.csv sales.orders sales.call_log sales.june.csv'],
  ['*_log', 'web_log sales.call_log'],
  ['*.csv', 'may.csv sales.june.csv'],
  ['public.s*', 'staff'],
  ['PUBLIC.summary', 'summary'],
  ['s*.*s', 'sales.orders'],
  ['sales.june.*', 'sales.june.csv'],
  ['*.staff', 'staff'],
])('the pattern %s chooses %s', (pattern, expected) => expect(chosenBy(pattern)).toBe(expected));

test.each(['public*', 'sales*', '*sales*', '*lic*', 'sales?orders', 'p*.csv', 's*.csv', 'orders', 'o*'])(
  'the pattern %s chooses nothing',
  (pattern) => expect(() => chosenBy(pattern)).toThrow('has no table'),
);

test.skipIf(missing('postgres', 'sqlite'))('a transfer, a DataSource and a share take the same tables', async () => {
  const from = await databaseWith(
    'postgres',
    `CREATE TABLE pub_news (id int); CREATE TABLE salaries (id int);
     CREATE SCHEMA publishing; CREATE TABLE publishing.royalties (id int)`,
  );
  const [cli, to] = [createCli(), absentDatabase('sqlite')];
  await cli.run(['transfer', '--from', from.url, '--to', to.url, '--table', 'pub*']);
  expect(await tablesOf(to)).toEqual(['_dataportal', 'pub_news']);
  const published = await cli.run(['publish', 'News', '--from', from.url, '--table', 'pub*', '--public']);
  expect(published.stdout).toBe('Published "News" (1 table). It can be read by anyone.\n  pub_news\n');
  await cli.run(['shares', 'create', 'News', '--from', from.url]);
  const shared = await cli.run(['shares', 'add', 'News', 'pub*', '--json']);
  expect(JSON.parse(shared.stdout)).toMatchObject({ tables: [{ source: 'pub_news' }] });
});
