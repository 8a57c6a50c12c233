import { existsSync, readFileSync, renameSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cliPath } from '../../../test-support/cli.ts';
import { clients } from '../../../test-support/clients.ts';
import { createCli, missing, scratchFolder } from '../../../test-support/index.ts';
import { startProgram } from '../../../test-support/programs.ts';
import { folderContent } from '../../../test-support/store.ts';
import { storeFile } from '../home.ts';

/** Storing a password takes the key, so it succeeds only where the key is found. */
const add = (name: string) => ['definitions', 'add', name, '--from', 'mysql://me:hunter2@db/shop', '--to', 'copy.db'];
const keyless = () => createCli({ DATAPORTAL_KEY: '', DBUS_SESSION_BUS_ADDRESS: 'disabled:' });

test.skipIf(missing('keychain'))('the key is kept in the keychain where there is one', async () => {
  const cli = keyless();
  const user = scratchFolder();
  const script = 'printf test | gnome-keyring-daemon --unlock --components=secrets >/dev/null; "$@"';
  const withKeychain = (args: string[]) =>
    startProgram('dbus-run-session', ['--', 'sh', '-c', script, 'sh', process.execPath, cliPath, ...args], {
      env: { ...cli.env, HOME: user, XDG_DATA_HOME: user, XDG_RUNTIME_DIR: scratchFolder() },
    }).done;

  expect(await withKeychain(add('first'))).toMatchObject({ status: 0 });
  expect(folderContent(cli.home)).not.toContain('hunter2');
  const without = await cli.run(add('second'));
  expect([without.status, without.stderr]).toEqual([1, expect.stringContaining('Unlock the system keychain')]);
  expect(existsSync(join(cli.home, 'secret.key'))).toBe(false);
  expect(await withKeychain(add('second'))).toMatchObject({ status: 0 });
  expect(await withKeychain(['store', 'key-to-file'])).toMatchObject({ status: 0 });
  expect(await cli.run(add('third'))).toMatchObject({ status: 0 });
});

test.skipIf(process.platform !== 'linux')("without one it is the owner's file, which is never made anew", async () => {
  const cli = keyless();
  const file = join(cli.home, 'secret.key');
  const outcomes = await Promise.all(['a', 'b', 'c'].map((name) => cli.run(add(name))));
  expect(outcomes.map(({ stderr }) => stderr)).toEqual(['', '', '']);
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect(folderContent(cli.home)).not.toContain('hunter2');

  const moved = join(scratchFolder(), 'key');
  renameSync(file, moved);
  expect((await cli.run(add('d'))).stderr).toContain(`Restore the file ${file}`);
  expect(existsSync(file)).toBe(false);
  const env = { DATAPORTAL_KEY: readFileSync(moved, 'utf8').trim() };
  expect(await cli.run(add('d'), { env })).toMatchObject({ status: 0 });
});

test('a key from the environment is written nowhere', async () => {
  const cli = createCli({ DATAPORTAL_KEY: 'correct horse battery staple' });
  expect(await cli.run(add('a'))).toMatchObject({ status: 0 });
  expect(folderContent(cli.home)).not.toMatch(/correct horse|hunter2/);
});

test.skipIf(process.platform !== 'linux').each([
  ['that a person chose is stretched like a password', 'correct horse battery staple', '32768'],
  ['that is random takes the least time', '', '1024'],
])('a phrase %s', async (_, phrase, cost) => {
  const cli = keyless();
  expect(await cli.run(add('a'), { env: { DATAPORTAL_KEY: phrase, DATAPORTAL_HASH_COST: '' } })).toMatchObject({
    status: 0,
  });
  const query = `SELECT value ->> 'cost' FROM meta WHERE name = 'key'`;
  expect(await clients.sqlite(storeFile(cli.home), query)).toEqual([cost]);
  const env = { DATAPORTAL_KEY: phrase, DATAPORTAL_HASH_COST: '12' };
  expect(await cli.run(add('b'), { env })).toMatchObject({ status: 0 });
});
