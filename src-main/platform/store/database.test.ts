import { chmodSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createCli, scratchFolder } from '../../../test-support/index.ts';
import { testStore } from '../../../test-support/store.ts';
import { replyOf } from '../../features/listeners/reply.ts';
import { openStore } from '../../shells/store.ts';
import { sqliteDriver } from '../sqlite-driver.ts';

const execute = (file: string, sql: string) => new (sqliteDriver())(file).exec(sql).close();

function homeOfFormat(format: number) {
  const home = scratchFolder();
  const file = join(home, 'dataportal.db');
  execute(file, readFileSync(new URL(`fixtures/format-${format}.sql`, import.meta.url), 'utf8'));
  return { home, file };
}

test.skipIf(process.platform === 'win32')("the folder and the file are their owner's alone", async () => {
  const home = scratchFolder();
  chmodSync(home, 0o755);
  await testStore(home);
  const modes = ['', 'dataportal.db', 'dataportal.db-wal'].map((name) => statSync(join(home, name)).mode & 0o777);
  expect(modes).toEqual([0o700, 0o600, 0o600]);
});

test.each([1])('a store of the released format %i opens', async (format) => {
  const { definitions, users, history, dataSources, schedules } = await testStore(
    homeOfFormat(format).home,
    'fixture key',
  );
  expect(await definitions.list()).toMatchObject([{ name: 'nightly', lastRun: { status: 'succeeded', rows: 3 } }]);
  expect((await definitions.open('nightly')).from.settings.password).toBe('source password');
  expect(await users.authenticate('reports', 'user password')).toEqual({ name: 'reports', adHoc: false });
  expect(await users.mayRun('reports', 'nightly')).toBe(true);
  expect((await history.get(1)).log.at(-1)?.message).toMatch(/^FINISHED with success/);
  expect(await history.repeatOf(1)).toEqual({ definition: 'nightly' });
  expect(await schedules.list()).toMatchObject([{ definition: 'nightly', when: 'every day at 02:00', paused: true }]);
  expect(await schedules.webhook('nightly')).toBe('https://chat.example/hooks/1');
  expect((await dataSources.open('Sales'))?.endpoint.settings.password).toBe('source password');
  expect(await dataSources.authenticate('Sales', 'reader', 'reader password')).toBe(true);
});

test("upgrading drops the history's copies of definitions, and remembers the names that were used", async () => {
  const { home, file } = homeOfFormat(1);
  const copy = "json_object('definition', 'gone', 'transfer', json((select transfer from definitions)))";
  execute(file, `update runs set definition = 'gone', repeat = ${copy}`);
  const { definitions, history } = await testStore(home, 'fixture key');
  expect(await history.repeatOf(1)).toEqual({ definition: 'gone' });
  const { id, transfer } = await definitions.get('nightly');
  await definitions.create({ name: 'gone', transfer, passwordRequired: true });
  expect([id, (await definitions.get('gone')).id]).toEqual([undefined, expect.any(String)]);
});

test('a run that 0.1.0 recorded shows on the command line and in a reply', async () => {
  const { home } = homeOfFormat(1);
  const cli = createCli({ DATAPORTAL_HOME: home, DATAPORTAL_KEY: 'fixture key' });
  const { status, stdout } = await cli.run(['history', 'show', '1']);
  expect([status, stdout]).toEqual([0, expect.stringMatching(/snapshot +3\n/)]);
  const reply = replyOf(await (await testStore(home, 'fixture key')).history.get(1));
  expect(reply).toMatchObject({ success: true, rows: 3, message: expect.stringMatching(/^Transferred 3 rows.* s\.$/) });
  expect(reply).not.toHaveProperty('inserted');
});

test.each<[string, (file: string) => unknown, RegExp]>([
  ['newer', (file) => execute(file, "update meta set value = '999' where name = 'format'"), /newer DataPortal/],
  ['not SQLite', (file) => writeFileSync(file, 'Dear diary. '.repeat(500)), /is damaged/],
  ["another program's", (file) => execute(file, 'drop table meta'), /is damaged, or is not DataPortal's/],
  ['cut short', (file) => writeFileSync(file, readFileSync(file).subarray(0, 20_000)), /is damaged/],
  ['overwritten in part', (file) => writeFileSync(file, readFileSync(file).fill(7, 40_960, 49_152)), /is damaged/],
])('a store that is %s is explained and left as it is', async (_, spoil, message) => {
  const { home, file } = homeOfFormat(1);
  spoil(file);
  const before = readFileSync(file);
  await expect(openStore(home)).rejects.toThrow(message);
  expect(readFileSync(file).equals(before)).toBe(true);
});

test('with the wrong key, all but the secrets can be read, and no secret is stored', async () => {
  const { home } = homeOfFormat(1);
  const { definitions } = await testStore(home, 'another key');
  const { transfer } = await definitions.get('nightly');
  await expect(definitions.open('nightly')).rejects.toThrow(/key to the stored passwords.*Set DATAPORTAL_KEY/);
  transfer.from.settings.password = 'new';
  await expect(definitions.save({ name: 'nightly', transfer, passwordRequired: true })).rejects.toThrow(/key/);
  const again = await testStore(home, 'fixture key');
  expect((await again.definitions.open('nightly')).from.settings.password).toBe('source password');
});

test('a home that is a file is explained', async () => {
  await expect(openStore(homeOfFormat(1).file)).rejects.toThrow(/The store .* cannot be used/);
});
