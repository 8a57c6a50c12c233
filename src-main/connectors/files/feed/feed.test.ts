import { appendFileSync, readFileSync, renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { utils, write } from '@e965/xlsx';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { createFeed, fileWith } from '../../../../test-support/files.ts';
import { absentDatabase, createCli, freePort, missing, scratchFolder } from '../../../../test-support/index.ts';
import { entry, startHub, succeed } from '../../../../test-support/portal.ts';
import { patiently, serve } from '../../../../test-support/service.ts';
import { copy, engine, failureOf, vendors } from '../../../../test-support/transfers.ts';
import { feedSettings } from '../../../features/feeds/open.ts';
import { formatEndpoint, parseEndpoint } from '../../endpoints.ts';
import { readLog } from './log.ts';

beforeEach(() => void vi.stubEnv('DATAPORTAL_HOME', scratchFolder()));
afterEach(() => void vi.useRealTimers());

function daysLater(days: number) {
  const time = Date.now() + days * 86_400_000;
  vi.useFakeTimers({ toFake: ['Date'] }).setSystemTime(time);
}

describe.each(vendors)('into %s', (vendor) => {
  test.skipIf(missing(vendor))('a feed discovers, then loads each file once and adds to its table', async () => {
    const feed = createFeed({ pattern: '*test*.CSV' }, absentDatabase(vendor));
    feed.drop('My_Test_1.csv', 'id,name\n1,Ann\n\n2,"B\tob"\n');
    feed.drop('other.csv', 'x\n1\n');
    expect(await feed.run()).toMatchObject({ rows: 0, said: expect.stringContaining('"id" integer, "name" text') });
    expect(await feed.to.exists()).toBe(false);

    await feed.verify();
    expect((await feed.run({ verify: true })).rows).toBe(2);
    expect(feed.files()).toEqual(['archive', 'other.csv']);
    feed.drop('My_Test_1.csv', 'id,name\n1,Ann\n\n2,"B\tob"\n');
    expect((await feed.run()).rows).toBe(0);
    feed.drop('My_Test_1.csv', 'Report\n\nNAME;ID\r\nCy;3\r\n');
    expect((await feed.run()).rows).toBe(1);

    const quoted = vendor === 'mysql' ? '`PrimaryKey`' : '"PrimaryKey"';
    const keys = await feed.to.query(`SELECT id, ${quoted} FROM t ORDER BY id`);
    expect(keys.map((row) => row.replace(/@.{10}/, ''))).toEqual([
      '1|My_Test_1.csv:2',
      '2|My_Test_1.csv:4',
      '3|My_Test_1.csv:4',
    ]);
    expect(feed.files('archive')).toHaveLength(2);
  });

  test.skipIf(missing(vendor))('with a key, the later date wins, and then the later row', async () => {
    const feed = createFeed({ primaryKey: 'Shop, id', dateController: 'day' }, absentDatabase(vendor));
    feed.drop('b.csv', 'shop,id,v,day\nx,1,first,2024-03-05\nx,2,first,2024-03-05\nx,2,older,2020-01-01\n');
    feed.drop('a.csv', 'shop,id,v,day\nx,01,second,2024-03-06\nX,1,second,2024-03-06\nX,1,third,2024-03-06\n');
    await feed.verify([
      { name: 'shop', type: 'text' },
      { name: 'id', type: 'integer' },
      { name: 'v', type: 'text' },
      { name: 'day', type: 'date' },
    ]);
    expect((await feed.run()).said).toContain('b.csv: skipped 2 rows as replaced');
    feed.drop('late.csv', 'shop,id,v,day\nx,2,late,2024-01-01\na longer name than any before,3,late,2024-01-01\n');
    expect((await feed.run({ verify: true })).said).toContain(
      'Skipped 1 row of "t" whose key is there with a later date',
    );
    expect(await feed.to.query('SELECT id, v FROM t ORDER BY id, v')).toEqual([
      '1|second',
      '1|third',
      '2|first',
      '3|late',
    ]);
  });
});

describe.skipIf(missing('sqlite'))('a feed', () => {
  const ids = (feed: ReturnType<typeof createFeed>) => feed.to.query('SELECT id FROM t ORDER BY id');
  async function loadedFeed(settings = {}) {
    const feed = createFeed(settings);
    feed.drop('a.csv', 'id,day\n1,2024-03-01\n2,2024-03-02\n');
    await feed.verify();
    await feed.run();
    return feed;
  }

  test('refuses a file that does not fit, with the differences, and loads the others', async () => {
    const feed = await loadedFeed({ primaryKey: 'id' });
    const bad = {
      'columns.csv': 'id,extra\n3,x\n',
      'values.csv': 'id,day\n4,2024-03-01\n5.5,soon\n,later\n',
      'broken.csv': 'id,day\n6,"x\n',
      'doubt.csv': 'id,day\n7,01/02/2024\n',
      'empty.csv': '',
    };
    for (const [name, content] of Object.entries(bad)) feed.drop(name, content);
    feed.drop('good.csv.gz', gzipSync('id,day\n8,31/01/2024\n'));
    const { said } = await feed.run();
    expect(said).toContain(
      'columns.csv does not fit the schema: it lacks "day"; it has "extra", which the schema lacks.',
    );
    expect(said).toContain(
      'on line 3, 5.5 in the column "id" is not a whole number (and 1 more value there); on line 3, "soon" in the column "day" is not a date',
    );
    expect(said).toMatch(/broken.csv, line 2: a quote is not closed.*\n.*dateOrder.*\nempty.csv is empty/);
    expect(await ids(feed)).toEqual(['1', '2', '8']);
    expect(feed.files()).toEqual(['archive', ...Object.keys(bad)].sort());
    expect(await failureOf(feed.run())).toMatchObject({
      kind: 'mismatch',
      message: expect.stringMatching(/^No file was loaded/),
    });
  });

  test('discovers from all its files, and keeps what they showed about spellings', async () => {
    const feed = createFeed();
    feed.drop('1.csv', 'day;n;late\n01/02/2024;1;\n');
    feed.drop('2.csv', 'day;n;late\n13/02/2024;2,125;5\n03/02/2024;0,5;6\n');
    feed.drop('odd.csv', 'x\n1\n');
    expect(await feed.discover()).toMatchObject({
      columns: [
        { type: 'date', dateOrder: 'day-first' },
        { type: 'decimal(15,3)', decimalMark: 'comma' },
        { type: 'integer' },
      ],
      rows: [['01/02/2024', '1', null], expect.anything(), expect.anything()],
      remarks: ['odd.csv has other columns, so it would be refused.'],
    });
    await feed.verify();
    feed.drop('3.csv', 'day;n;late\n04/05/2024;1.234;7\n');
    await feed.run();
    expect(await feed.to.query('SELECT day, n FROM t WHERE late = 7')).toEqual(['2024-05-04|1234']);
  });

  test('loads no file twice when it is killed between the commit and the archiving', async () => {
    const feed = await loadedFeed();
    feed.drop('b.csv', 'id,day\n3,2024-03-03\n');
    const cli = createCli();
    await succeed(cli, ['definitions', 'add', 'feed', '--file', '-', '--to', feed.to.url], {
      input: JSON.stringify({ from: feed.from }),
    });
    const dieAtRename = `import fs from 'node:fs/promises'; import { syncBuiltinESMExports } from 'node:module';
      fs.rename = () => new Promise(() => process.kill(process.pid, 'SIGKILL')); syncBuiltinESMExports();`;
    const env = { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(dieAtRename)}` };
    expect((await cli.run(['run', 'feed'], { env })).status).toBeNull();
    expect([await ids(feed), feed.files()]).toEqual([
      ['1', '2', '3'],
      ['archive', 'b.csv'],
    ]);
    expect((await feed.run()).rows).toBe(0);
    const [archived = ''] = feed.files('archive');
    renameSync(join(feed.folder, 'archive', archived), join(feed.folder, archived));
    await feed.run();
    expect([await ids(feed), feed.files(), feed.files('archive').length]).toEqual([['1', '2', '3'], ['archive'], 2]);
  });

  test('without a key, takes what is past the savepoint, counts the rest and keeps its file', async () => {
    const feed = await loadedFeed({ dateController: 'day', startDate: '2024-01-01' });
    feed.drop('b.csv', 'id,day\n0,2023-12-31\n1,2024-03-01\n2,2024-03-02\n3,2024-03-02\n4,2024-03-04\n');
    feed.drop('c.csv', 'id,day\n4,2024-03-04\n4,2024-03-04\n5,2024-03-03\n');
    feed.drop('d.csv', 'id,day\n6,2024-03-04\n');
    const { notes } = await feed.run();
    expect(await ids(feed)).toEqual(['1', '2', '3', '4', '4', '5', '6']);
    expect(notes.map(({ count, message }) => [count, message.replace(/ skipped.* as/, '')])).toEqual([
      [1, 'b.csv: before the start date. The file is never purged.'],
      [2, 'b.csv: not past the savepoint. The file is never purged.'],
      [1, 'c.csv: not past the savepoint.'],
    ]);
    daysLater(15);
    await feed.run();
    expect(feed.files('archive').map((name) => name[0])).toEqual(['b']);

    feed.drop('e.csv', 'id,day\n7,2024-02-01\n');
    expect((await feed.run({}, { resetWatermarks: true })).rows).toBe(1);
  });

  test('purges only what it archived, when its days are up', async () => {
    const feed = await loadedFeed();
    feed.drop('b.csv', 'id,day\n3,2024-03-03\n');
    await feed.run();
    const [, edited = ''] = feed.files('archive');
    appendFileSync(join(feed.folder, 'archive', edited), 'mine');
    fileWith('mine', 'archive/old~0123456789ab.csv', feed.folder);
    daysLater(13);
    await feed.run();
    expect(feed.files('archive')).toHaveLength(3);
    daysLater(2);
    await feed.run();
    expect(feed.files('archive')).toEqual([edited, 'old~0123456789ab.csv']);
  });

  test('without archiving, leaves files and loads only changed ones', async () => {
    const feed = await loadedFeed({ archive: false });
    expect([(await feed.run()).rows, (await feed.run()).rows]).toEqual([0, 0]);
    feed.drop('a.csv', 'id,day\n8,2024-03-01\n9,2024-03-02\n');
    await feed.run();
    expect([await ids(feed), feed.files()]).toEqual([['1', '2', '8', '9'], ['a.csv']]);
  });

  test.each(['snapshot', 'replace-rows'] as const)(
    'in the mode %s, keeps its rows while no file is new',
    async (mode) => {
      const feed = await loadedFeed();
      await feed.run({ load: { mode } });
      expect(await ids(feed)).toEqual(['1', '2']);
      feed.drop('b.csv', 'id,day\n3,2024-03-03\n');
      await feed.run({ load: { mode } });
      expect(await ids(feed)).toEqual(['3']);
    },
  );

  test('passes over links, unfinished and growing files, and a plan moves nothing', async () => {
    const feed = await loadedFeed({ pattern: '*' });
    symlinkSync(fileWith('id,day\n66,2024-03-03\n'), join(feed.folder, 'link.csv'));
    for (const name of ['x.csv.part', '.hidden.csv', '~$book.xlsx', 'growing.csv'])
      feed.drop(name, 'id,day\n7,2024-03-03\n');
    const before = feed.files();
    await engine.plan({ from: feed.from, to: parseEndpoint(feed.to.url) }, { definition: 'feed' });
    feed.set({ quietSeconds: '1' });
    const writer = setInterval(() => appendFileSync(join(feed.folder, 'growing.csv'), '7,2024-03-03\n'), 20);
    const result = await feed.run().finally(() => clearInterval(writer));
    expect(result).toMatchObject({ rows: 0, said: expect.stringContaining('growing.csv is still being written') });
    expect(feed.files()).toEqual(before);
  });

  test('takes every sheet of a workbook, or the chosen one', async () => {
    const feed = await loadedFeed();
    const book = utils.book_new(
      utils.aoa_to_sheet([
        ['id', 'day'],
        [3, { t: 'n', v: 45_361, z: 'd/m/yy' }],
      ]),
      'March',
    );
    utils.book_append_sheet(
      book,
      utils.aoa_to_sheet([
        ['id', 'day'],
        [4, null],
      ]),
      'April',
    );
    feed.drop('b.xlsx', write(book, { type: 'buffer' }) as Buffer);
    await feed.run();
    utils.book_append_sheet(book, utils.aoa_to_sheet([['Read me']]), 'Notes');
    feed.drop('c.xlsx', write(book, { type: 'buffer' }) as Buffer);
    expect((await failureOf(feed.run())).message).toContain('The setting sheet');
    feed.set({ sheet: 'march' });
    await feed.run();
    expect(await feed.to.query('SELECT id, day FROM t WHERE id > 2 ORDER BY id')).toEqual([
      '3|2024-03-10',
      '3|2024-03-10',
      '4|NULL',
    ]);
  });

  test('on a Portal gives each reader each file once, and keeps its files', async () => {
    const [feed, port] = [createFeed(), await freePort()];
    feed.drop('a.csv', 'id\n1\n');
    await feed.verify();
    const { api } = await serve(createCli(), ['--portal-http', String(port)]);
    await api.portal.publish.mutate({ dataSource: { name: 'Drop', endpoint: feed.from, public: true } });
    const [from, late] = [{ url: `portal://127.0.0.1:${port}/Drop` }, absentDatabase('sqlite')];
    await copy(from, feed.to);
    feed.drop('b.csv', 'id\n2\n');
    feed.drop('odd.csv', 'x\n3\n');
    expect(await copy(from, feed.to, { verify: true })).toMatchObject({
      rows: 1,
      notes: [{ message: expect.stringContaining('odd.csv does not fit') }],
    });
    expect([await ids(feed), (await copy(from, late)).rows, feed.files()]).toEqual([
      ['1', '2'],
      2,
      ['a.csv', 'b.csv', 'odd.csv'],
    ]);
    // The Portal has chosen the table and the mode, so it takes the reader's word to append to someone else's rows.
    await late.exec('DROP TABLE _dataportal; UPDATE t SET PrimaryKey = id');
    expect((await failureOf(copy(from, late))).message).toContain('which this transfer did not write');
    expect((await copy(from, late, { load: { mode: 'append' } })).inserted).toBe(2);
  });

  test('on an agent loads each file once and archives it, with or without a script', async () => {
    const [feeds, { cli, startAgent }] = [[createFeed(), createFeed()], await startHub(['0', '1'])];
    const Schema = JSON.stringify({ verified: true, columns: [{ name: 'id', type: 'integer' }] });
    const DataSources = feeds.map(({ from }, at) =>
      entry(String(at), formatEndpoint(from), {
        DataSourceType: 'FEED',
        Configuration: { Schema },
        Script: at ? 's.js' : '',
      }),
    );
    await startAgent({ DataSources }, { 's.js': 'export const afterExtract = () => {}' });
    for (const [at, feed] of feeds.entries()) {
      const run = (...more: string[]) =>
        succeed(cli, ['transfer', '--from', `agent://Plant/${at}`, '--to', feed.to.url, ...more]);
      feed.drop('a.csv', 'id\n1\n');
      await run();
      feed.drop('a.csv', 'id\n1\n');
      feed.drop('b.csv', 'id\n2\n');
      await run();
      await run('--mode', 'replace-rows', '--replace-existing');
      expect([await ids(feed), feed.files()]).toEqual([['1', '2'], ['archive']]);
    }
  });

  test('logs at its level', async () => {
    const feed = await loadedFeed({ logLevel: 'error' });
    feed.drop('bad\nINFO.csv', 'x\n1\n');
    await failureOf(feed.run());
    const { lines } = await readLog(feedSettings(feed.from), 10);
    expect(lines).toEqual([expect.stringMatching(/^\S+ ERROR +bad\\nINFO.csv does not fit/)]);
  });

  test('logs why the destination failed, and leaves its files', async () => {
    const feed = createFeed({}, { ...absentDatabase('sqlite'), url: fileWith('not a database', 'x.db') });
    feed.drop('a.csv', 'id\n1\n');
    await feed.verify();
    const { message } = await failureOf(feed.run());
    const { lines } = await readLog(feedSettings(feed.from), 1);
    expect([lines, feed.files()]).toEqual([[expect.stringContaining(message)], ['a.csv']]);
  });

  test.each([
    [{ primaryKey: 'nope' }, 'The primary key field "nope" is none of the columns'],
    [{ dateController: 'id' }, '"id" is integer, not a date'],
    [{ folder: '/no/such/folder' }, 'The drop folder /no/such/folder does not exist'],
    [{ schema: '{"columns":[{"name":"id","type":"varchar"}]}' }, 'The type of the column "id": write a type such as'],
  ])('explains the setting %j', async (settings, message) => {
    const feed = await loadedFeed();
    feed.set(settings);
    expect((await failureOf(feed.run())).message).toContain(message);
  });

  test('goes from discovery to a watched folder on the command line', async () => {
    const cli = createCli();
    const [to, drop] = [absentDatabase('sqlite'), join(cli.home, 'drop')];
    const run = (...args: string[]) => succeed(cli, args);
    fileWith('id,day\n1,01/02/2024\n', 'a.csv', drop);
    await run('definitions', 'add', 'f', '--from', 'feed://drop?table=t', '--to', to.url);
    expect(await run('run', 'f')).toContain('dateOrder');
    const schema = (await run('feeds', 'schema', 'f')).replace('"text"', '"date", "format": "MM/dd/yyyy"');
    expect(await run('feeds', 'verify', 'f', fileWith(schema, 'schema.json'))).toContain('would load');
    await run('feeds', 'set', 'f', 'watch=true', 'quiet-seconds=1');

    const service = cli.start(['serve']);
    try {
      const days = () => to.query('SELECT day FROM t ORDER BY id').catch(() => []);
      await expect.poll(days, patiently).toEqual(['2024-01-02']);
      fileWith('id,day\n2,03/04/2024\n', 'b.csv', drop);
      await expect.poll(days, patiently).toEqual(['2024-01-02', '2024-03-04']);
    } finally {
      await service.stop();
    }
    const log = JSON.parse(await run('feeds', 'log', 'f', '--json')) as { path: string };
    expect(readFileSync(log.path, 'utf8')).toContain('Loaded 1 row from b.csv');
  });
});
