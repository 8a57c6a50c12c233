import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { fileWith } from '../../../test-support/files.ts';
import { absentDatabase, createCli, missing, scratchFolder } from '../../../test-support/index.ts';

test('standard output has the rows alone, or nothing', async () => {
  const temporary = scratchFolder();
  const cli = createCli({ TMPDIR: temporary });
  const done = await cli.run(['transfer', '--from', '-', '--to', 'jsonl://-', '--json'], { input: 'a;b\n1;x\n' });
  expect(done).toMatchObject({ status: 0, stdout: '{"a":1,"b":"x"}\n' });
  expect(done.stderr).toContain('"success": true');
  const failed = await cli.run(['transfer', '--from', 'json://-', '--to', '-', '--json'], { input: '[{"a":1},' });
  expect(failed).toMatchObject({ status: 1, stdout: '' });
  expect(failed.stderr).toContain('may be cut short');
  expect(readdirSync(temporary)).toEqual([]);
  expect((await cli.run(['definitions', 'add', 'd', '--from', '-', '--to', 'a.db'])).stderr).toContain(
    'can be used only',
  );
});

test.skipIf(missing('sqlite'))('standard input refreshes its own table, and no other', async () => {
  const [cli, to] = [createCli(), absentDatabase('sqlite')];
  const load = (from: string, input: string) =>
    cli.run(['transfer', '--from', from, '--to', to.url, '--as', 't'], { input });
  expect((await load('jsonl://-', '{"n":1}')).status).toBe(0);
  expect((await load('-', 'n\n9007199254740\n')).status).toBe(0);
  expect((await load(fileWith('n\n3\n'), '')).stderr).toContain('--replace-existing');
  expect(await to.query('SELECT n FROM t')).toEqual(['9007199254740']);
});
