import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, test, vi } from 'vitest';
import { cliPath } from '../../../test-support/cli.ts';
import { absentDatabase, createCli, createDatabase, missing, scratchFolder } from '../../../test-support/index.ts';
import { startProgram } from '../../../test-support/programs.ts';
import { createGate } from '../../../test-support/service.ts';

async function shop() {
  const from = await createDatabase('sqlite');
  await from.exec(
    `CREATE TABLE orders (id INTEGER PRIMARY KEY, note TEXT); INSERT INTO orders VALUES (1, 'é'), (2, NULL)`,
  );
  const to = absentDatabase('sqlite');
  const cli = createCli();
  const json = async (...args: string[]): Promise<unknown> => JSON.parse((await cli.run([...args, '--json'])).stdout);
  return { from, to, cli, json, ends: ['--from', from.url, '--to', to.url] };
}

/** The packages that a command loads, by `import` or as part of a built file, where a comment names each. */
async function packagesOf(args: string[]): Promise<string[]> {
  const hooks = join(scratchFolder(), 'hooks.mjs');
  writeFileSync(
    hooks,
    String.raw`import { readFileSync, writeSync } from 'node:fs';
     const report = (name) => writeSync(2, '<' + name + '>');
     export const resolve = (name, context, next) => (report(name), next(name, context));
     export function load(url, context, next) {
       const code = url.startsWith('file:') ? readFileSync(new URL(url), 'utf8') : '';
       new Set(code.match(/(?<=#region node_modules\/)(@[^/]+\/)?[^/]+/g)).forEach(report);
       return next(url, context);
     }`,
  );
  const register = `import { register } from 'node:module'; register('${pathToFileURL(hooks).href}')`;
  const env = { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(register)}` };
  const { status, stderr } = await createCli().run(args, { env });
  expect(status).toBe(0);
  return [...new Set(stderr.match(/(?<=<)[@\w][^:>]*(?=>)/g))];
}

test('--help loads only its parsers', async () => {
  expect(await packagesOf(['--help'])).toEqual(['commander', 'zod']);
});

test.each([
  [[], /Usage: dataportal/],
  [['tranfser'], /Did you mean transfer/],
  [['transfer', '--to', 'a.db'], /--from is missing/],
  [['transfer', '--from', 'a.db', '--to', 'b.db', '--mode', 'merge'], /mode.*snapshot/],
  [['transfer', '--from', 'a.db', '--to', 'b.db', '--lock-timeout', 'soon'], /lock-timeout/],
  [['transfer', '--from', 'gopher://x/y', '--to', 'b.db'], /no connector for gopher/],
  [['transfer', '--from', 'https://x/y', '--to', 'b.db'], /portal:.*rest\+https:.*feed\+https:/],
  [['serve', '--port', '70000'], /from 0 to 65535/],
  [['transfer', '--table', 't', '--filter', 'a', '--filter=b'], /--filter is given twice/],
  [['shares', 'add', 'S', 't', '--as', 'a', '--as', 'b'], /--as is given twice/],
  [['transfer', '--password=hunter2'], /unknown option '--password'\. /],
  [['transfer', '--table', 'a', 'b'], /repeat an option/],
  [['definitions', 'lst'], /"definitions" has no command "lst". It has add, edit, list/],
  [['portal', 'browse', 'hub:8280'], /Write the Portal as portal:/],
])('wrong usage exits with 2: %j', async (args, message) => {
  const { status, stdout, stderr } = await createCli().run(args);
  expect([status, stdout, stderr]).toEqual([2, '', expect.stringMatching(message)]);
});

test.skipIf(process.platform !== 'linux')('output that does not fit its file fails the command', async () => {
  const cli = createCli();
  await cli.run([
    'definitions',
    'add',
    'd',
    '--from',
    'a.db',
    '--to',
    'b.db',
    '--query',
    `SELECT ${'x'.repeat(100_000)}`,
  ]);
  // The first limit is reached part of the way through, as when a disk fills up.
  for (const script of ['head -c 1000000 /dev/zero > out; ulimit -f 2000; "$@" >> out', '"$@" > /dev/full']) {
    const args = ['-c', script, 'sh', process.execPath, cliPath, 'definitions', 'export'];
    expect(await startProgram('sh', args, { env: cli.env, cwd: cli.home }).done).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('could not be written in full'),
    });
  }
});

test('a definition says when a change costs it a stored password', async () => {
  const cli = createCli();
  const edit = async (from: string) => (await cli.run(['definitions', 'edit', 'd', '--from', from])).stdout;
  await cli.run(['definitions', 'add', 'd', '--from', 'mysql://me:pw@db1/shop', '--to', 'b.db']);
  expect(await edit('mysql://me@db1/other')).not.toContain('dropped');
  expect(await edit('mysql://me@db2/other')).toMatch(/stored password of --from .* is dropped/);
});

// These tests are about the process itself, so each command gets a new one.
vi.stubEnv('DATAPORTAL_TEST_RESIDENT', '');

describe.skipIf(missing('sqlite'))('on SQLite files', () => {
  test('transfer plans, copies and verifies, and leaves no state behind', async () => {
    const { to, cli, json, ends } = await shop();
    expect((await cli.run(['transfer', ...ends, '--dry-run'])).stdout).toMatch(/orders: create[^]*nothing was changed/);
    expect(await to.exists()).toBe(false);
    expect(await json('transfer', ...ends)).toMatchObject({ success: true, rows: 2, tables: [{ source: 'orders' }] });
    expect(await to.query('SELECT * FROM orders')).toEqual(['1|é', '2|NULL']);
    expect((await cli.run(['verify', ...ends])).status).toBe(0);
    await to.exec(`UPDATE orders SET note = 'e' WHERE id = 1`);
    const { status, stdout } = await cli.run(['verify', ...ends]);
    expect([status, stdout]).toEqual([1, expect.stringContaining('Differences in 1 of 1 table.')]);
    expect(readdirSync(cli.home)).toEqual([]);
  });

  test('transfer loads neither the store nor a web server', async () => {
    const packages = await packagesOf(['transfer', ...(await shop()).ends]);
    expect(packages).toContain('commander');
    expect(packages.filter((name) => /knex|express|trpc|pino|undici|mysql|^pg/.test(name))).toEqual([]);
  });

  test('a failure is one line, and exits with 1', async () => {
    const { to, cli, json, ends } = await shop();
    await to.exec('CREATE TABLE orders (mine TEXT)');
    const { status, stdout, stderr } = await cli.run(['transfer', ...ends, '--quiet']);
    expect([status, stdout, stderr]).toEqual([1, '', expect.stringMatching(/^dataportal: .*--replace-existing.*\n$/)]);
    expect(await json('transfer', ...ends)).toMatchObject({ success: false, error: { kind: 'not-owner' } });
    expect(await json('transfer', ...ends, '--replace-existing')).toMatchObject({ success: true });
  });

  test('a definition runs with parameters from any folder, and moves to another installation', async () => {
    const { from, cli, json } = await shop();
    const query = ['--query', 'SELECT id FROM orders WHERE id >= :Least', '--declare', 'Least:number=1'];
    await cli.run(['definitions', 'add', 'recent', '--from', from.url, '--to', 'copy.db', ...query]);
    expect((await cli.run(['run', 'recent'], { cwd: scratchFolder() })).stdout).toContain('Copied 2 rows');
    expect(existsSync(join(cli.home, 'copy.db'))).toBe(true);
    expect(await json('run', 'recent', '--param', 'least=2')).toMatchObject({ run: 2, rows: 1 });
    expect(await json('history', 'again', '2')).toMatchObject({ run: 3, rows: 1 });
    expect(await json('definitions')).toMatchObject({ definitions: [{ lastRun: { id: 3, status: 'succeeded' } }] });

    const other = createCli();
    await other.run(['definitions', 'import', '-'], { input: (await cli.run(['definitions', 'export'])).stdout });
    expect((await other.run(['run', 'recent'])).stdout).toContain('Copied 2 rows');
    expect(await json('run', 'absent')).toMatchObject({ error: { kind: 'not-found' } });
  });

  test('an edit changes only what it names', async () => {
    const { cli, json, ends } = await shop();
    await cli.run(['definitions', 'add', 'nightly', ...ends, '--verify', '--replace-existing']);
    await cli.run(['definitions', 'edit', 'nightly', '--no-replace-existing']);
    const { transfer } = (await json('definitions', 'show', 'nightly')) as { transfer: object };
    expect(transfer).toMatchObject({ verify: true, replaceExisting: false });
    expect(transfer).not.toHaveProperty('restructure');
  });

  test('users are added, given definitions and lose them with the definition', async () => {
    const { cli, json, ends } = await shop();
    await cli.run(['definitions', 'add', 'nightly', ...ends]);
    expect((await cli.run(['users', 'add', 'reports'])).status).toBe(2);
    await cli.run(['users', 'add', 'reports'], { input: 'a password\n' });
    await cli.run(['users', 'grant', 'reports', 'nightly']);
    expect(await json('users')).toMatchObject({ users: [{ name: 'reports', definitions: ['nightly'] }] });
    await cli.run(['definitions', 'remove', 'nightly']);
    expect(await json('users')).toMatchObject({ users: [{ name: 'reports', definitions: [] }] });
  });
});

describe.skipIf(missing('postgres'))('with a server', () => {
  test('a password comes from the environment', async () => {
    const source = await createDatabase('postgres');
    await source.exec('CREATE TABLE t (id int)');
    const args = ['transfer', '--from', Object.assign(new URL(source.url), { password: '' }).href, '--to', 'copy.db'];
    const env = { DATAPORTAL_FROM_PASSWORD: decodeURIComponent(new URL(source.url).password) };
    const { status, stderr } = await createCli().run(args);
    expect([status, stderr]).toEqual([1, expect.stringMatching(/--from has no password.*DATAPORTAL_FROM_PASSWORD/)]);
    expect((await createCli().run(args, { env })).status).toBe(0);

    const [cli, from] = [createCli(), args.slice(1, 3)];
    await cli.run(['definitions', 'add', 'd', ...args.slice(1)]);
    for (const command of [
      ['run', 'd'],
      ['verify', 'd'],
      ['publish', 'P', ...from],
      ['shares', 'create', 'S', ...from],
    ])
      expect((await cli.run(command)).stderr).toContain('--from has no password');
  });

  test("Ctrl+C cancels a transfer and the server's query", async () => {
    const gate = await createGate();
    const command = createCli().start(['transfer', ...gate.args, '--to', 'copy.db']);
    await gate.holds(1);
    const { status, stderr } = await command.stop('SIGINT');
    expect([status, stderr]).toEqual([1, expect.stringMatching(/dataportal: .*cancelled/)]);
    await gate.holds(0);
  });
});
