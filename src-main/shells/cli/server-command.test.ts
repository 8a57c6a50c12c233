import { expect, test } from 'vitest';
import { createCli, freePort } from '../../../test-support/index.ts';
import { serve } from '../../../test-support/service.ts';

test('a host name that the certificate lacks is pointed out', async () => {
  const cli = createCli();
  const change = async (...args: string[]) => (await cli.run(['listeners', 'ssl', ...args])).stderr;
  expect(await change('--host-name', 'a.example', '--generate-certificate')).toBe('');
  expect(await change('--host-name', 'A.example', '--host-name', 'b.example')).toMatch(
    /^The certificate does not name b\.example[^\n]*\n$/,
  );
  expect(await change('--generate-certificate')).toBe('');
});

test("the window's port needs a login only to be turned on", async () => {
  const cli = createCli();
  expect((await cli.run(['window', 'https', '--off'])).stdout).toContain('is off');
  expect((await cli.run(['window', 'https', '--on'])).stderr).toContain('has no login yet');
});

test('a running service and the command line each say what a change does not bring about', async () => {
  const port = String(await freePort());
  const { cli, waitFor } = await serve(createCli({ DATAPORTAL_MONITOR: '', DATAPORTAL_HIDE_LINK: 'false' }), [
    '--portal-http',
    port,
  ]);
  await cli.run(['listeners', 'http', '--on', '--port', port]);
  await waitFor(/A listener cannot take up its new settings. Port \d+ is already in use/);
  expect((await cli.run(['portal', 'http', '--off'])).stderr).toContain('stays open until that service stops');
});

test('what others are to reach says when nothing is on to serve it', async () => {
  const cli = createCli();
  const said = async (...args: string[]) => (await cli.run(args)).stderr;
  const publish = ['publish', 'P', '--from', 'a.db', '--public', '--no-check'];
  await cli.run(['definitions', 'add', 'd', '--from', 'a.db', '--to', 'b.db', '--no-password']);
  expect(await said(...publish)).toContain('portal http --on');
  expect(await said('listeners', 'url', 'd')).toContain('listeners http --on');
  expect(await said('agents', 'add', 'A', '--hub-url', 'http://hub.example')).toContain('refuses plain HTTP');
  expect(await said('agents', 'add', 'A')).toContain('No other machine can reach this hub');

  await cli.run(['portal', 'https', '--on', '--address', '0.0.0.0']);
  await cli.run(['listeners', 'http', '--on']);
  expect([await said(...publish), await said('listeners', 'url', 'd')]).toEqual(['', '']);
  expect(await said('agents', 'new-key', 'A')).not.toContain('No other machine');
});
