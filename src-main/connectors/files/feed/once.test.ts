import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { createFeed } from '../../../../test-support/files.ts';
import { startFirebird } from '../../../../test-support/firebird.ts';
import {
  absentDatabase,
  createCli,
  createDatabase,
  freePort,
  missing,
  scratchFolder,
} from '../../../../test-support/index.ts';
import { succeed } from '../../../../test-support/portal.ts';
import { patiently, serve } from '../../../../test-support/service.ts';
import { copy, failureOf, vendors } from '../../../../test-support/transfers.ts';
import { decodeMemory, encodeMemory } from './memory.ts';

beforeEach(() => void vi.stubEnv('DATAPORTAL_HOME', scratchFolder()));
afterEach(() => void vi.useRealTimers());

type Feed = ReturnType<typeof createFeed>;
const ids = async ({ to }: Feed) => (await to.query('SELECT id FROM t ORDER BY id')).join();

async function loadedFeed(settings = {}, first = 'id,day\n1,2024-03-01\n2,2024-03-02\n', to?: Feed['to']) {
  const feed = createFeed(settings, to);
  feed.drop('first.csv', first);
  await feed.verify();
  await feed.run();
  return feed;
}

describe.each(vendors)('into %s', (vendor) => {
  test.skipIf(missing(vendor))('a file that breaks a check is refused by its line, and the others load', async () => {
    const to = await createDatabase(vendor);
    await to.exec('CREATE TABLE t (id BIGINT PRIMARY KEY, n BIGINT CHECK (n > 0), day DATE)');
    const feed = createFeed({ primaryKey: 'id', dateController: 'day' }, to);
    const rows = (...all: string[]) => `id,n,day\n${all.map((row) => `${row},2024-03-01\n`).join('')}`;
    feed.drop('a.csv', rows('1,5', '2,5'));
    feed.drop('bad.csv', rows('2,6', '3,5', '4,-1', '5,5'));
    feed.drop('c.csv', rows('6,5'));
    await feed.verify();
    const { said } = await feed.run({ replaceExisting: true });
    expect(said).toMatch(/bad.csv, line 4 is refused by the destination: .*(check|constraint).* It was left in place/i);
    expect(await to.query('SELECT id, n FROM t ORDER BY id')).toEqual(['1|5', '2|5', '6|5']);
    expect(feed.files()).toEqual(['archive', 'bad.csv']);

    expect((await failureOf(feed.run())).message).toMatch(/^No file was loaded. bad.csv, line 4/);
    feed.drop('bad.csv', rows('4,1'));
    await feed.run();
    expect(await ids(feed)).toBe('1,2,4,6');
  });
});

test.skipIf(missing('postgres'))('files with a NUL are refused, also in the run that makes the table', async () => {
  const feed = createFeed({}, absentDatabase('postgres'));
  feed.drop('a.csv', 'id,v\n1,a\0\n');
  feed.drop('b.csv', 'id,v\n2,b\n');
  feed.drop('c.csv', `id,v\n${'3,c\n'.repeat(40)}4,\0\n5,c\n`);
  await feed.verify();
  const { said, createdDatabase } = await feed.run();
  expect(said).toMatch(/a.csv, line 2 is refused.*\nc.csv, line 42 is refused/);
  expect([await ids(feed), feed.files(), createdDatabase]).toEqual(['2', ['a.csv', 'archive', 'c.csv'], true]);
});

test.skipIf(missing('postgres', 'mysql')).each([
  [
    'postgres',
    `CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'No sevens'; END $$;
    CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW WHEN (NEW.id = 7) EXECUTE FUNCTION f()`,
  ],
  [
    'mysql',
    `DELIMITER //
    CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW IF NEW.id = 7 THEN SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'No sevens'; END IF//`,
  ],
] as const)('a trigger in %s refuses a file, while the table gains a column', async (vendor, trigger) => {
  const feed = await loadedFeed({}, 'id\n1\n', absentDatabase(vendor));
  await feed.to.exec(trigger);
  feed.drop('b.csv', 'id,v\n6,x\n7,x\n');
  feed.drop('c.csv', 'id,v\n8,x\n');
  await feed.verify();
  expect((await feed.run({ restructure: true, fireTriggers: true })).said).toContain(
    'b.csv, line 3 is refused by the destination: No sevens.',
  );
  expect(await feed.to.query('SELECT id, v FROM t ORDER BY id')).toEqual(['1|NULL', '8|x']);
});

test.skipIf(missing('postgres'))('a file that is refused for a misfit keeps its remedies', async () => {
  const feed = await loadedFeed({}, 'id,v\n1,a\n', absentDatabase('postgres'));
  await feed.to.exec('ALTER TABLE t ALTER v TYPE varchar(1)');
  feed.drop('b.csv', 'id,v\n2,long\n');
  feed.drop('c.csv', 'id,v\n3,c\n');
  const remedies = expect.arrayContaining([
    expect.objectContaining({ option: 'onMisfit', value: 'null', column: 'v' }),
  ]);
  expect((await feed.run()).notes).toContainEqual(
    expect.objectContaining({ message: expect.stringMatching(/^b\.csv/), remedies }),
  );
  expect(await failureOf(feed.run())).toMatchObject({
    message: expect.stringMatching(/^No file was loaded/),
    remedies,
  });
});

test.skipIf(missing('firebird'))('trial loads leave nothing in Firebird', async () => {
  const server = await startFirebird();
  onTestFinished(async () => void (await server.stop()));
  const database = server.absentDatabase();
  const feed = await loadedFeed({}, 'id\n1\n', { ...absentDatabase('sqlite'), url: database.url });
  await database.query('ALTER TABLE "t" ADD CHECK ("id" <> 7)');
  feed.drop('b.csv', 'id\n6\n7\n');
  feed.drop('c.csv', 'id\n8\n');
  expect((await feed.run()).said).toContain('b.csv, line 3 is refused');
  expect(await database.query('SELECT "id" FROM "t" ORDER BY 1')).toEqual(['1', '8']);
});

describe.skipIf(missing('sqlite'))('a feed', () => {
  test('holds back a copy of a loaded file, or of one in the same run', async () => {
    const feed = await loadedFeed();
    feed.drop('first (1).csv', 'id,day\n1,2024-03-01\n2,2024-03-02\n');
    feed.drop('b.csv', 'id,day\n3,2024-03-03\n');
    feed.drop('resaved.csv.gz', gzipSync('id;day\r\n3;2024-03-03\r\n'));
    for (const name of ['empty.csv', 'also empty.csv']) feed.drop(name, 'id,day\n');
    expect((await feed.run()).said).toMatch(
      /^first \(1\).csv has the same rows as first.csv.*\nresaved.csv.gz has the same rows as b.csv[^\n]*$/,
    );
    expect([await ids(feed), feed.files()]).toEqual(['1,2,3', ['archive', 'first (1).csv', 'resaved.csv.gz']]);
    expect((await feed.run()).rows).toBe(0);
    feed.set({ loadCopies: true });
    await feed.run();
    expect(await ids(feed)).toBe('1,1,2,2,3,3');
  });

  test.each([true, false])('loads only what is new in a file that has grown (archive: %s)', async (archive) => {
    const feed = await loadedFeed({ archive }, 'id\n1\n2');
    feed.drop('first.csv', 'id\n1\n2\n2\n3\n');
    expect((await feed.run()).said).toBe('first.csv: skipped 2 rows as loaded from an earlier version of the file.');
    feed.drop('first (2).csv', 'id\n4\n1\n2\n2\n3\n');
    await feed.run();
    expect(await ids(feed)).toBe('1,2,2,3,4');
    feed.drop('first.csv', 'id\n4\n9\n');
    feed.drop('other.csv', 'id\n1\n2\n7\n');
    await feed.run();
    expect(await ids(feed)).toBe('1,1,2,2,2,3,4,4,7,9');
  });

  test('that replaces its table takes all of a grown file, and a copy too', async () => {
    const feed = await loadedFeed({}, 'id\n1\n');
    feed.drop('first.csv', 'id\n1\n2\n');
    await feed.run({ load: { mode: 'snapshot' } });
    expect(await ids(feed)).toBe('1,2');
    feed.drop('again.csv', 'id\n1\n');
    await feed.run({ load: { mode: 'snapshot' } });
    expect(await ids(feed)).toBe('1');
  });

  test('purges a file whose skipped rows were all loaded, and no other', async () => {
    const feed = await loadedFeed({ dateController: 'day' }, 'id,day\n1,2024-03-01\n2,2024-03-02\n3,2024-03-03\n');
    feed.drop('overlap.csv', 'id,day\n4,2024-03-04\n3,2024-03-03\n2,2024-03-02\n');
    feed.drop('late.csv', 'id,day\n1,2024-03-01\n9,2024-03-01\n');
    await feed.run();
    const later = Date.now() + 15 * 86_400_000;
    vi.useFakeTimers({ toFake: ['Date'] }).setSystemTime(later);
    await feed.run();
    expect([await ids(feed), feed.files('archive')]).toEqual(['1,2,3,4', [expect.stringMatching(/^late~/)]]);
  });

  test('takes a date controller with its pattern', async () => {
    const feed = await loadedFeed({ dateController: 'DOB|dd/MM/yy' }, 'id,dob\n1,01/02/24\n');
    feed.drop('b.csv', 'id,dob\n2,02/01/24\n3,01/03/24\n');
    await feed.run();
    expect(await feed.to.query('SELECT id, dob FROM t ORDER BY id')).toEqual(['1|2024-02-01', '3|2024-03-01']);
  });

  test.each([{}, { primaryKey: 'id' }])('goes on under a new name (%j)', async (settings) => {
    const feed = await loadedFeed({ archive: false, ...settings });
    feed.drop('b.csv', 'id,day\n3,2024-03-03\n');
    for (const rows of [1, 0]) expect(await feed.run({}, { definition: 'renamed' })).toMatchObject({ rows, said: '' });
    expect(await ids(feed)).toBe('1,2,3');
    const elsewhere = await feed.run({ shapes: { t: { as: 'other' } } }, { definition: 'third' });
    expect(elsewhere.rows).toBe(3);
  });

  test("does not take over the savepoint of another definition's files", async () => {
    const feed = await loadedFeed({ dateController: 'day', pattern: 'first*' });
    feed.drop('second.csv', 'id,day\n3,2020-01-01\n');
    feed.set({ pattern: 'second*' });
    expect((await feed.run({}, { definition: 'second' })).rows).toBe(1);
  });

  test('that is watched runs again when a file is removed after a failure', async () => {
    const [feed, cli] = [createFeed({ watch: true }, await createDatabase('sqlite')), createCli()];
    await feed.to.exec('CREATE TABLE t (other INT)');
    feed.drop('a.csv', 'id\n1\n');
    feed.drop('b.csv', 'id\n2\n');
    await feed.verify();
    await succeed(cli, ['definitions', 'add', 'f', '--file', '-', '--to', feed.to.url], {
      input: JSON.stringify({ from: feed.from }),
    });
    await serve(cli);
    await expect.poll(() => succeed(cli, ['feeds', 'log', 'f']), patiently).toContain('The files were not loaded');
    await feed.to.exec('DROP TABLE t');
    rmSync(join(feed.folder, 'a.csv'));
    await expect.poll(() => ids(feed).catch(() => ''), patiently).toBe('2');
  });

  test('on a Portal refuses a file, and loads only the new rows of another', async () => {
    const [feed, port] = [createFeed(), await freePort()];
    feed.drop('a.csv', 'id\n1\n');
    await feed.verify();
    const { api } = await serve(createCli(), ['--portal-http', String(port)]);
    await api.portal.publish.mutate({ dataSource: { name: 'Drop', endpoint: feed.from, public: true } });
    const from = { url: `portal://127.0.0.1:${port}/Drop` };
    await copy(from, feed.to);
    await feed.to.exec('CREATE UNIQUE INDEX one_each ON t (id)');
    feed.drop('a.csv', 'id\n1\n2\n');
    feed.drop('b.csv', 'id\n3\n1\n');
    expect((await copy(from, feed.to)).notes[0]?.message).toContain('b.csv, line 3 is refused');
    rmSync(join(feed.folder, 'b.csv'));
    expect([(await copy(from, feed.to)).rows, await ids(feed)]).toEqual([0, '1,2']);
  });
});

test("0.1.0's record of the loaded files is read", () => {
  const stored = {
    loaded: ['a'],
    kept: [],
    versions: [],
    archives: [],
    savepoint: { column: 'day', value: '2024-03-02' },
  };
  expect(JSON.parse(encodeMemory(decodeMemory(JSON.stringify(stored))))).toEqual({ ...stored, contents: [] });
});
