import { expect, test } from 'vitest';
import { createCli } from '../../../test-support/index.ts';
import { fail, succeed } from '../../../test-support/portal.ts';

test('a wrong setting is called by its option, or by its key in a file', async () => {
  const cli = createCli();
  const add = ['definitions', 'add', 'a', '--from', 'a.db', '--to', 'b.db'];
  await succeed(cli, add);
  expect(await fail(cli, ['schedules', 'set', 'a', 'hourly', '--webhook', 'chat'])).toBe(
    'dataportal: The schedule is not valid. --webhook: Give an http:// or https:// URL.\n',
  );
  expect(await fail(cli, [...add, '--to-schema', ''])).toContain('--to-schema cannot be empty.');
  expect(await fail(cli, [...add, '--file', '-'], { input: '{ "toSchema": 1 }' })).toContain(
    '"toSchema" must be text.',
  );
});
