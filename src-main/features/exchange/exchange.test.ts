import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { DefinitionFile } from '../../../src-shared/exchange.ts';
import { clients } from '../../../test-support/clients.ts';
import { absentDatabase, createCli, missing, startServer } from '../../../test-support/index.ts';
import { type Cli, fail, succeed } from '../../../test-support/portal.ts';
import { serve } from '../../../test-support/service.ts';
import { folderContent, testStore } from '../../../test-support/store.ts';
import { databaseWith } from '../../../test-support/transfers.ts';
import { variableNamer } from './variables.ts';

const IMPORT = ['definitions', 'import', '-', '--replace'];
const HOOK = 'https://chat.example/hook/sesame';
const SHOP = `CREATE TABLE people (id int, name text, email text, region text); CREATE TABLE payroll (pay int);
  INSERT INTO people VALUES (1, 'Ann', 'ann@private.example', 'EU')`;

const exported = (cli: Cli, ...args: string[]) => succeed(cli, ['definitions', 'export', ...args]);
const opened = async ({ home }: Cli, name: string) => {
  const { definitions, schedules } = await testStore(home);
  return { ...(await definitions.open(name)), webhook: await schedules.webhook(name) };
};

/** A file whose definition "a" has this password, and does not run before New Year. */
function fileWith(password: unknown, more: object = {}) {
  const from = { connector: 'postgres', settings: { host: 'db1.example', user: 'u', database: 'shop', password } };
  const transfer = { from, to: { connector: 'sqlite', settings: { path: 'copy.db' } } };
  return {
    format: 1,
    definitions: [{ name: 'a', transfer, schedule: { when: '0 0 1 1 *', timeZone: 'UTC' }, ...more }],
  };
}

test('definitions and schedules go to another machine with their secrets in variables, byte for byte', async () => {
  const [first, second] = [createCli(), createCli()];
  const ends = ['--from', 'postgres://u:sesame@db1.example/shop', '--to', join(first.home, 'copy.db')];
  const rules = [
    ['--column', 'b.y:ignore'],
    ['--column', 'a.x:as=z'],
    ['--cast', 'text=varchar(9)'],
    ['--cast', 'int=bigint'],
  ];
  await succeed(first, ['definitions', 'add', 'nightly', ...ends, ...rules.flat()]);
  await succeed(second, ['definitions', 'add', 'nightly', ...rules.toReversed().flat(), ...ends]);
  expect(await exported(second)).toBe(await exported(first));

  await succeed(first, [
    'schedules',
    'set',
    'nightly',
    'every day at 2',
    '--time-zone',
    'Asia/Tokyo',
    '--webhook',
    HOOK,
  ]);
  const [plain, input] = [await exported(first), await exported(first, '--with-variables')];
  expect(plain + input).not.toMatch(/sesame|chat\.example/);
  const third = createCli();
  expect(await fail(third, IMPORT, { input, env: { SECRET_NIGHTLY_FROM_PASSWORD: '' } })).toContain(
    'not set: "SECRET_NIGHTLY_FROM_PASSWORD" and "SECRET_NIGHTLY_SCHEDULE_WEBHOOK"',
  );
  const env = { SECRET_NIGHTLY_FROM_PASSWORD: 'sesame', SECRET_NIGHTLY_SCHEDULE_WEBHOOK: HOOK };
  await succeed(third, IMPORT, { input, env });
  expect(await exported(third)).toBe(input);
  expect(await opened(third, 'nightly')).toMatchObject({ from: { settings: { password: 'sesame' } }, webhook: HOOK });
  expect(folderContent(third.home)).not.toContain('sesame');

  // A file that says nothing of schedules, as 0.1.0 wrote them, leaves them alone.
  const { format, definitions } = JSON.parse(plain) as DefinitionFile;
  const old = { format, definitions: definitions.map(({ schedule, ...rest }) => rest) };
  await succeed(first, IMPORT, { input: JSON.stringify(old) });
  expect(await exported(first, '--with-variables')).toBe(input);
  await succeed(first, IMPORT, { input: await exported(second) });
  expect(await fail(first, ['schedules', 'show', 'nightly'])).toContain('There is no schedule');
});

test('no two definitions are given one variable', () => {
  const names = ['a b', 'A_B', '東京', '大阪', 'c'];
  const variables = names.map((name) => variableNamer(names)(name, { part: 'to', field: 'sshPassword' }));
  expect(new Set(variables).size).toBe(names.length);
  expect(variables.at(-1)).toBe('SECRET_C_TO_SSH_PASSWORD');
});

test("a file that comes through the window's API gets nothing of the service's environment", async () => {
  const { api, cli } = await serve(createCli({ HELD: 'sesame', PGPASSWORD: 'sesame' }));
  const send = (file: object, more: object = {}) => api.definitions.import.mutate({ file, replace: true, ...more });
  const [valid] = fileWith('').definitions;
  for (const [file, message] of [
    [fileWith({ env: 'HELD' }), 'not set: "HELD"'],
    [fileWith({ env: 'DATAPORTAL_KEY' }), "a secret of DataPortal's own"],
    [fileWith('', { schedule: { when: 'never', timeZone: 'UTC' } }), '"a" cannot be imported'],
    [{ format: 1, definitions: [valid, valid] }, 'defines "a" twice'],
    [{ format: 2, definitions: [] }, '"format" must be 1. Import takes'],
  ] as const)
    await expect(send(file)).rejects.toThrow(message);
  const asUser = JSON.parse(JSON.stringify(fileWith({ env: 'HELD' })).replace('"u"', '{"env":"HELD"}')) as object;
  await expect(send(asUser, { variables: { HELD: 'typed' } })).rejects.toThrow('"user" is no secret');
  expect(await api.definitions.list.query()).toEqual([]);

  expect(await send(fileWith(undefined))).toMatchObject({ added: ['a'], paused: ['a'], isolated: ['a'] });
  expect((await opened(cli, 'a')).from.settings.localSettings).toBe('ignore');
  const answers = { variables: { HELD: 'typed' }, startSchedules: true };
  expect(await send(fileWith({ env: 'HELD' }), answers)).toEqual({ added: [], replaced: ['a'], skipped: [] });
  expect((await opened(cli, 'a')).from.settings.password).toBe('typed');
  expect(await exported(cli)).toContain('"paused": false');

  // The stored password stays. Once a file takes it away, the service's own must not take its place.
  expect((await send(fileWith(undefined))).isolated).toBeUndefined();
  expect((await send(fileWith(''))).isolated).toEqual(['a']);
  await send(fileWith('own'));
  expect((await send(fileWith(undefined, { id: crypto.randomUUID() }))).isolated).toEqual(['a']);
});

test.skipIf(missing('sqlite'))('a share arrives with its settings, and shows no reader more', async () => {
  const [first, second, source] = [createCli(), createCli(), await databaseWith('sqlite', SHOP)];
  await succeed(first, ['shares', 'create', 'Sales', '--from', source.url]);
  await succeed(first, ['shares', 'add', 'Sales', 'people', '--column', 'name:as=who', '--column', 'email:ignore']);
  await succeed(first, ['shares', 'run', 'Sales']);
  const input = await exported(first);
  await succeed(first, IMPORT, { input });

  const changed = (change: (file: DefinitionFile['definitions']) => unknown) => {
    const file = JSON.parse(input) as DefinitionFile;
    change(file.definitions);
    return { input: JSON.stringify(file) };
  };
  const broken = changed((all) => all.push({ ...all[0]!, name: 'Z', transfer: { ...all[0]!.transfer, query: 'x' } }));
  expect(await fail(second, IMPORT, broken)).toContain("a query's result");
  expect(await succeed(second, ['shares', 'list'])).toContain('There are no shares');
  expect(existsSync(join(second.home, 'shares/share_sales'))).toBe(false);

  expect(await succeed(second, IMPORT, { input })).toContain('Created the workspace of "Sales"');
  expect(await exported(second)).toBe(input);
  await source.exec("ALTER TABLE people ADD pin DEFAULT 'private'");
  await succeed(second, ['run', 'Sales']);
  const published = join(second.home, 'shares/share_sales/published.db');
  expect(await clients.sqlite(published, 'SELECT * FROM people')).toEqual(['1|Ann|EU']);

  const schedule = { when: 'hourly', timeZone: 'UTC', catchUp: false, paused: true, values: { Region: 'US' } };
  for (const [attempt, message] of [
    [changed(([share]) => share?.transfer.tables?.push('payroll')), 'the table "payroll"'],
    [changed(([share]) => Object.assign(share ?? {}, { name: 'More' })), 'more tables to the reader'],
    [changed(([share]) => Object.assign(share ?? {}, { share: { workspace: 'other' } })), 'another workspace'],
    [
      changed(([share]) => {
        Object.assign(share?.transfer ?? {}, { parameters: [{ name: 'Region', type: 'text' }] });
        Object.assign(share ?? {}, { schedule });
      }),
      "its schedule's new values",
    ],
  ] as const)
    expect(await fail(second, IMPORT, attempt)).toContain(message);
  expect(await exported(second)).toBe(input);
});

test.skipIf(missing('postgres', 'sqlite'))("an import makes a share's workspace on its server", async () => {
  // What other tests grant to everyone would make a shared server unfit.
  const server = await startServer('postgres');
  try {
    const [first, second, source] = [createCli(), createCli(), await databaseWith('sqlite', SHOP)];
    const workspace = absentDatabase('postgres', server.url);
    await succeed(first, ['shares', 'create', 'Sales', '--from', source.url, '--to', workspace.url]);
    await succeed(first, ['shares', 'add', 'Sales', 'people', '--column', 'email:ignore']);
    const login = new URL(workspace.url);
    const file = {
      input: await exported(first, '--with-variables'),
      env: { SECRET_SALES_TO_PASSWORD: login.password },
    };
    expect(await fail(second, IMPORT, file)).toMatch(/"Sales" cannot be imported.*exists/);
    await succeed(first, ['shares', 'remove-workspace', workspace.name]);
    await succeed(second, IMPORT, file);
    expect(await exported(second)).toBe(file.input);

    await clients.postgres(server.url, `ALTER USER ${login.username} PASSWORD 'renewed'`);
    await succeed(second, IMPORT, { ...file, env: { SECRET_SALES_TO_PASSWORD: 'renewed' } });
    await succeed(second, ['run', 'Sales']);
    const { secret } = JSON.parse(await succeed(second, ['shares', 'reset', 'Sales', '--json'])) as { secret: string };
    const reader = Object.assign(login, { username: `${workspace.name}_reader`, password: secret }).href;
    expect(await clients.postgres(reader, 'TABLE people')).toEqual(['1|Ann|EU']);
  } finally {
    await server.stop();
  }
});
