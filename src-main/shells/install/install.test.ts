import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseEnv } from 'node:util';
import { describe, expect, test } from 'vitest';
import { cliPath } from '../../../test-support/cli.ts';
import { createCli, missing, scratchFolder } from '../../../test-support/index.ts';
import { startProgram } from '../../../test-support/programs.ts';

const KEY = String.raw`k"e\y $HOME 100% #1`;

/** An installation whose PATH has only recorders in place of the system's programs, so that nothing is installed. */
function sandbox(...programs: string[]) {
  const [bin, config] = [scratchFolder(), scratchFolder()];
  const calls = join(bin, 'calls');
  for (const name of programs)
    writeFileSync(join(bin, name), `#!/bin/sh\necho "${name} $*" >> '${calls}'\n`, { mode: 0o755 });
  const home = join(scratchFolder(), 'my "100%" $home');
  mkdirSync(home);
  const cli = createCli({ PATH: bin, XDG_CONFIG_HOME: config, DATAPORTAL_HOME: home, DATAPORTAL_KEY: KEY });
  const DataLoadGatewayConfig = { Url: 'https://hub.example/dataloadhub', ClientId: crypto.randomUUID(), Key: 'k' };
  writeFileSync(join(home, 'app settings.json'), JSON.stringify({ DataLoadGatewayConfig }));
  writeFileSync(join(home, 'other.json'), '{}');
  return { cli, config, calls: () => readFileSync(calls, 'utf8').trimEnd().split('\n') };
}

test.skipIf(missing('systemd')).each([
  [
    ['--account', 'nobody', '--', '--listen-http', '8281', '--stop-timeout', '60'],
    /User=nobody[^]*serve --hide-link --listen-http 8281[^]*TimeoutStopSec=90/,
  ],
  [['--user'], /DATAPORTAL_HOME=.*my \\"100%%\\" \$home"[^]*WantedBy=default.target/],
  [['--agent', 'app settings.json'], /agent --config ".*100%%\\" \$\$home\/app settings.json"/],
])('systemd accepts what --print shows for %j', async (args, content) => {
  const { stdout } = await sandbox().cli.run(['service', 'install', '--print', ...args]);
  expect(stdout).toMatch(content);
  expect(stdout).not.toContain('#1');
  const unit = join(scratchFolder(), 'dataportal.service');
  writeFileSync(unit, stdout.replace('User=nobody', 'User=daemon'));
  expect(await startProgram('systemd-analyze', ['verify', unit]).done).toEqual({ status: 0, stdout: '', stderr: '' });
});

describe.skipIf(process.platform !== 'linux')('service', () => {
  test('install and uninstall drive systemctl, and keep secrets out of the unit', async () => {
    const { cli, config, calls } = sandbox('systemctl', 'loginctl');
    const [unit, secrets] = [
      join(config, 'systemd/user/dataportal.service'),
      join(config, 'dataportal/dataportal.env'),
    ];
    expect((await cli.run(['service', 'install', '--user'])).stderr).toBe('');
    expect(readFileSync(unit, 'utf8')).toContain(
      `EnvironmentFile=-${secrets}\nExecStart=${process.execPath} ${cliPath} serve`,
    );
    expect(readFileSync(secrets, 'utf8')).toContain(String.raw`DATAPORTAL_KEY="k\"e\\y \$HOME 100% #1"`);
    expect(statSync(secrets).mode & 0o777).toBe(0o600);
    await cli.run(['service', 'uninstall', '--user']);
    expect([existsSync(unit), existsSync(secrets)]).toEqual([false, true]);
    expect(calls().join('; ').replaceAll('systemctl --user ', '')).toBe(
      'daemon-reload; enable dataportal.service; restart dataportal.service; loginctl enable-linger; disable --now dataportal.service; daemon-reload',
    );
  });

  test('on Windows goes through Shawl, with secrets in a file that Node reads', async () => {
    const { cli, calls } = sandbox('shawl', 'sc');
    expect((await cli.run(['service', 'install', '--manager', 'windows'])).stderr).toBe('');
    const file = join(cli.home, 'dataportal.env');
    expect(parseEnv(readFileSync(file, 'utf8'))).toMatchObject({ DATAPORTAL_KEY: KEY });
    const [add, ...rest] = calls();
    expect(add).toContain(
      `--stop-timeout 35000 -- ${process.execPath} --env-file=${file} ${cliPath} serve --hide-link`,
    );
    expect(rest).toEqual([expect.stringMatching(/^sc config dataportal start= auto/), 'sc start dataportal']);
  });

  test.each([
    [['--manager', 'windows'], 1, /shawl is not installed\. It needs Shawl/],
    [['--user', '--', '--listen-htp', '1'], 2, /"--listen-htp" is not an option/],
    [['--user', '--', '--port', 'x'], 2, /whole number/],
    [['--user', '--name', '../x'], 2, /letters, digits/],
    [['--user', '--agent', 'absent.json'], 1, /no file/],
    [['--user', '--agent', 'other.json'], 2, /has no DataLoadGatewayConfig/],
    [['--print', '--account', 'a\nExecStartPre=x'], 2, /control characters/],
  ])('install %j is refused', async (args, status, message) => {
    expect(await sandbox().cli.run(['service', 'install', ...args])).toMatchObject({
      status,
      stderr: expect.stringMatching(message) as string,
    });
  });
});
