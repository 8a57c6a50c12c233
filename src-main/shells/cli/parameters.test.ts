import { describe, expect, test } from 'vitest';
import { absentDatabase, createCli, createDatabase, missing } from '../../../test-support/index.ts';

describe.skipIf(missing('postgres'))('a parameter that is left empty', () => {
  async function setUp(filter: string) {
    const [from, to, cli] = [await createDatabase('postgres'), absentDatabase('postgres'), createCli()];
    await from.exec("CREATE TABLE t (id int PRIMARY KEY, d date); INSERT INTO t VALUES (1, '2025-03-01')");
    const options = ['--from', from.url, '--to', to.url, '--table', 't', '--filter', filter];
    return { cli, options, count: () => to.query('SELECT count(*) FROM t') };
  }

  test('is missing in a transfer, a stored definition and a schedule', async () => {
    const { cli, options, count } = await setUp('d >= :Since');
    const declared = [...options, '--declare', 'Since:date'];
    await cli.run(['transfer', ...declared, '--param', 'Since=2025-01-01']);
    await cli.run(['definitions', 'add', 'recent', ...declared]);
    for (const command of [
      ['transfer', ...declared, '--param', 'Since='],
      ['transfer', ...options, '--param', 'Since='],
      ['run', 'recent', '--param', 'since= '],
      ['definitions', 'edit', 'recent', '--param', 'Since='],
      ['schedules', 'set', 'recent', 'every hour', '--param', 'Since='],
    ])
      expect(await cli.run(command), command.join(' ')).toMatchObject({
        status: 2,
        stderr: expect.stringMatching(/"Since".* needs a value/),
      });
    expect(await count()).toEqual(['1']);
  });

  test.each([
    ['its default', 'd >= :Since', 'Since:date=2025-01-01'],
    ['NULL with an empty default', ':Since IS NULL OR d >= :Since', 'Since:date='],
    ['empty as an Instance', "d >= COALESCE(NULLIF('Instance(since)', ''), '1970-01-01')", 'Since:date'],
  ])('is %s', async (_, filter, declaration) => {
    const { cli, options, count } = await setUp(filter);
    const declared = [...options, '--declare', declaration];
    await cli.run(['definitions', 'add', 'recent', ...declared]);
    for (const command of [
      ['transfer', ...declared],
      ['run', 'recent'],
    ]) {
      expect(await cli.run([...command, '--param', 'Since='])).toMatchObject({ status: 0 });
      expect(await count()).toEqual(['1']);
    }
  });
});
