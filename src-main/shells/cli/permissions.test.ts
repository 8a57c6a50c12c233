import { describe, expect, test } from 'vitest';
import type { Effect } from '../../../src-shared/effects.ts';
import { absentDatabase, createCli, createDatabase, missing } from '../../../test-support/index.ts';
import { setUp, smallSource } from '../../../test-support/listener.ts';

async function prepare() {
  const [from, to, cli] = [await smallSource(), await createDatabase('sqlite'), createCli()];
  const json = async (...args: string[]) =>
    JSON.parse((await cli.run([...args, '--json'])).stdout) as { effects: Effect[]; error: { effects: Effect[] } };
  return { from, to, cli, json, ends: ['--from', from.url, '--to', to.url] };
}

describe.skipIf(missing('sqlite'))('on the command line', () => {
  test('the dry run, the refusal and the result show one list, and the rows apart', async () => {
    const { to, cli, json, ends } = await prepare();
    await setUp(cli, 'transfer', ...ends, '--table', 'note');
    await to.exec('CREATE TABLE fruit (id); INSERT INTO fruit VALUES (1); CREATE TABLE payroll (pay)');
    const transfer = ['transfer', ...ends, '--quiet'];
    const { effects } = await json(...transfer, '--dry-run');
    expect(effects).toEqual([
      { kind: 'overwrite', table: 'fruit', needs: 'replaceExisting' },
      { kind: 'overwrite', table: 'note' },
    ]);
    expect((await json(...transfer)).error.effects).toEqual(effects);

    const list = /- "fruit" is overwritten.*\n {2}- "note" is overwritten\./;
    const dryRun = await setUp(cli, ...transfer, '--dry-run');
    expect(dryRun).toMatch(list);
    expect(dryRun).toContain('It needs --replace-existing.');
    expect((await cli.run(transfer)).stderr).toMatch(list);
    const result = await setUp(cli, ...transfer, '--replace-existing');
    expect(result).toMatch(list);
    expect(result).toMatch(/INSERTED +UPDATED +DELETED\nfruit +snapshot +3 +3 +0 +1\n/);
    expect(await to.query('SELECT count(*) FROM payroll')).toEqual(['0']);
    expect((await json(...transfer, '--remove-others')).effects).toContainEqual({
      kind: 'remove',
      table: 'payroll',
      needs: 'removeOthers',
      withViews: true,
    });
  });

  test.each([
    ['--drop-columns', '', "ALTER TABLE fruit ADD mine; UPDATE fruit SET mine = 'x'"],
    ['--allow-empty', 'DELETE FROM fruit; DELETE FROM note', ''],
  ])('%s is needed for one run, and can be stored and taken back', async (flag, inSource, inCopy) => {
    const { from, to, cli, json, ends } = await prepare();
    await setUp(cli, 'definitions', 'add', 'd', ...ends, flag);
    await setUp(cli, 'run', 'd');
    await Promise.all([from.exec(inSource), to.exec(inCopy)]);
    await setUp(cli, 'definitions', 'edit', 'd', flag.replace('--', '--no-'));
    expect(await cli.run(['run', 'd'])).toMatchObject({ status: 1, stderr: expect.stringContaining(flag) });
    await setUp(cli, 'run', 'd', flag);
    expect(await json('history', '--limit', '1')).toMatchObject({ runs: [{ status: 'succeeded', deleted: 5 }] });
  });

  test('a permission stays behind when a definition is pointed at another destination', async () => {
    const { cli, ends } = await prepare();
    const other = await createDatabase('sqlite');
    await other.exec('CREATE TABLE payroll (pay)');
    await setUp(cli, 'definitions', 'add', 'd', ...ends, '--remove-others');
    expect(await setUp(cli, 'definitions', 'edit', 'd', '--to', other.url)).toContain('--remove-others was given for');
    await setUp(cli, 'run', 'd');
    expect(await other.query('SELECT count(*) FROM payroll')).toEqual(['0']);
  });

  test.each([
    ['replaces', [], ['--replace']],
    ['follows', ['definitions', 'remove', 'd'], []],
  ])('a definition that %s another of its name inherits nothing', async (_, first, flags) => {
    const { cli, json, ends } = await prepare();
    await setUp(cli, 'definitions', 'add', 'd', ...ends, '--no-password', '--allow-empty');
    await setUp(cli, 'users', 'add', 'ada');
    await setUp(cli, 'users', 'grant', 'ada', 'd');
    await setUp(cli, 'schedules', 'set', 'd', 'every day at 02:00');
    await setUp(cli, 'run', 'd');
    const add = ['definitions', 'add', 'd', ...ends, '--table', 'fruit'];
    expect(await cli.run(add)).toMatchObject({ status: 2, stderr: expect.stringContaining('--replace') });

    if (first.length > 0) await setUp(cli, ...first);
    await setUp(cli, ...add, ...flags);
    const shown = await json('definitions', 'show', 'd');
    expect(shown).toMatchObject({ passwordRequired: true, users: [] });
    expect(shown).not.toHaveProperty('transfer.allowEmpty');
    expect(await json('schedules')).toMatchObject({ schedules: [] });
    const unowned = [{ table: 'fruit', needs: 'replaceExisting' }];
    expect((await json('run', 'd', '--dry-run')).effects).toMatchObject(unowned);
    expect((await json('run', 'd')).error.effects).toMatchObject(unowned);
    await setUp(cli, 'run', 'd', '--replace-existing');
    await setUp(cli, 'history', 'again', '3');
  });

  test('a run is repeated with the definition as it is now', async () => {
    const [{ from, cli }, to] = [await prepare(), absentDatabase('sqlite')];
    const query = ['--query', 'SELECT * FROM fruit WHERE id >= :Least', '--declare', 'Least:number'];
    await setUp(cli, 'definitions', 'add', 'd', '--from', from.url, '--to', to.url, ...query);
    await setUp(cli, 'run', 'd', '--verify', '--param', 'Least=3');
    await setUp(cli, 'definitions', 'edit', 'd', '--column', 'name:ignore');
    await setUp(cli, 'history', 'again', '1');
    expect(await to.query('SELECT * FROM query')).toEqual(['3']);
    await setUp(cli, 'definitions', 'remove', 'd');
    expect((await cli.run(['history', 'again', '1'])).stderr).toContain('"d" was deleted');
  });
});
