import { appendFileSync, chmodSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir, userInfo } from 'node:os';
import { dirname, join } from 'node:path';
import { generate } from 'selfsigned';
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test, vi } from 'vitest';
import { startSftp } from '../../../../test-support/file-servers.ts';
import { absentDatabase, createCli, freePort, missing, scratchFolder } from '../../../../test-support/index.ts';
import { runProgram } from '../../../../test-support/programs.ts';
import { type TestServer, startServer } from '../../../../test-support/servers.ts';
import { copy, databaseWith, failureOf, numbers } from '../../../../test-support/transfers.ts';

let home: string;
beforeEach(() => void vi.stubEnv('HOME', (home = scratchFolder())).stubEnv('SSH_AUTH_SOCK', ''));
afterEach(() => void vi.unstubAllEnvs());

describe.skipIf(missing('postgres', 'mysql', 'sqlite')).each(['postgres', 'mysql'] as const)('%s', (vendor) => {
  const me = userInfo().username;
  let [server, folder, socket, name, password]: [TestServer, string, string, string, string] = [] as never;
  let source: Awaited<ReturnType<typeof databaseWith>>;
  const at = (login: string, options = '') => `${vendor}://${login}@127.0.0.1:${server.port}/${name}?${options}`;
  const rowsFrom = async (url: string) => (await copy({ url }, absentDatabase('sqlite'))).rows;

  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), 'dataportal-reach-'));
    chmodSync(folder, 0o777);
    const { cert, private: key } = await generate([{ name: 'commonName', value: 'certified' }], {
      algorithm: 'sha256',
    });
    const rules = `local all "${me}" peer\nhostssl all certified 127.0.0.1/32 cert\nhost all all 127.0.0.1/32 scram-sha-256\n`;
    for (const [file, text] of Object.entries({ 'client.crt': cert, 'client.key': key, rules }))
      writeFileSync(join(folder, file), text);
    const ca = join(folder, 'client.crt');
    const settings: Record<string, string> =
      vendor === 'postgres'
        ? { unix_socket_directories: folder, hba_file: join(folder, 'rules'), ssl_ca_file: ca }
        : { ssl_ca: ca };
    server = await startServer(vendor, { tls: true, settings });
    socket = vendor === 'postgres' ? folder : join(dirname(server.caFile), 'socket');
    password = new URL(server.url).password;
    const rows = `CREATE TABLE t AS SELECT n, repeat('x', 1000) AS filler FROM ${numbers(vendor, 5000)};`;
    const logins =
      vendor === 'postgres'
        ? `CREATE USER "${me}"; CREATE USER certified; GRANT SELECT ON t TO PUBLIC`
        : `CREATE OR REPLACE USER '${me}'@localhost IDENTIFIED VIA unix_socket; CREATE USER certified REQUIRE X509;
           GRANT SELECT ON *.* TO '${me}'@localhost, certified`;
    source = await databaseWith(vendor, rows + logins, server.url);
    name = new URL(source.url).pathname.slice(1);
  });
  afterAll(async () => {
    await server.stop();
    rmSync(folder, { recursive: true });
  });

  test("a stored definition finds its password in the user's own file at each run", async () => {
    const [file, text] =
      vendor === 'postgres'
        ? ['.pgpass', `127.0.0.1:${server.port}:*:tester:${password}\n`]
        : ['.my.cnf', `[client]\nuser=tester\npassword=${password}\n`];
    const [cli, to] = [createCli({ HOME: home }), absentDatabase('sqlite')];
    expect((await cli.run(['definitions', 'add', 'Own', '--from', at('tester'), '--to', to.url])).status).toBe(0);
    expect((await cli.run(['run', 'Own'])).stderr).toContain('refused the user name "tester" or its password');
    writeFileSync(join(home, file), text, { mode: 0o600 });
    expect((await cli.run(['run', 'Own'])).status).toBe(0);
    expect(await to.query('SELECT count(*) FROM t')).toEqual(['5000']);
    expect(await failureOf(rowsFrom(at('tester', 'localSettings=ignore')))).toMatchObject({ kind: 'login' });
    if (vendor === 'mysql') return;
    chmodSync(join(home, file), 0o644);
    expect((await failureOf(rowsFrom(at('tester')))).message).toContain('chmod 600');
  });

  test('a socket logs the user in as who they are', async () => {
    const variables: Record<string, string> =
      vendor === 'postgres' ? { PGHOST: socket, PGPORT: `${server.port}` } : { MYSQL_UNIX_PORT: socket };
    expect(await rowsFrom(`${vendor}:///${name}?host=${socket}&port=${server.port}`)).toBe(5000);
    for (const [variable, value] of Object.entries(variables)) vi.stubEnv(variable, value);
    expect(await rowsFrom(`${vendor}:///${name}`)).toBe(5000);
    expect((await failureOf(rowsFrom(`${vendor}:///${name}?socket=/none`))).message).toContain('no such socket');
  });

  test('a client certificate logs in', async () => {
    const [cert, key] = [join(folder, 'client.crt'), join(folder, 'client.key')];
    expect(await rowsFrom(at('certified', `sslcert=${cert}&sslkey=${key}`))).toBe(5000);
    expect(await failureOf(rowsFrom(at('certified')))).toMatchObject({ kind: 'login' });
    expect((await failureOf(rowsFrom(at('certified', `sslcert=${cert}`)))).message).toContain('and its key');
  });

  describe.skipIf(missing('sftp'))('through SSH', () => {
    let ssh: Awaited<ReturnType<typeof startSftp>>;
    beforeAll(async () => void (ssh = await startSftp()));
    afterAll(() => ssh.stop());
    const way = () => `ssh=${me}@127.0.0.1:${ssh.port}&sshKeyFile=${ssh.keyFile}&sshPassword=${ssh.passphrase}`;
    const trusted = () => `${way()}&sshHostKey=${encodeURIComponent(ssh.hostKey)}`;
    const tester = (options: string) => at(`tester:${password}`, options);

    test.each(['tls=off', 'tls=verify'])('both ends work, twice, with %s', async (tls) => {
      const options = `${trusted()}&${tls}${tls === 'tls=off' ? '' : `&caFile=${server.caFile}`}`;
      const to = { url: tester(options).replace(name, `${name}_${tls.slice(4)}`) };
      for (let run = 0; run < 2; run++)
        expect((await copy({ url: tester(options) }, to, { verify: true })).rows).toBe(5000);
    });

    test("the server's own socket can be reached", async () => {
      expect(await rowsFrom(`${vendor}://${me}@localhost:${server.port}/${name}?socket=${socket}&${trusted()}`)).toBe(
        5000,
      );
    });

    test('no login goes to a server whose key is not known', async () => {
      const refusal = async (options = '') => (await failureOf(rowsFrom(tester(way() + options)))).message;
      expect(await refusal()).toContain(`${ssh.hostKey}, which is not known here`);
      expect(await refusal('&sshHostKey=SHA256:other')).toContain('not the one that was given');

      const file = join(home, '.ssh', 'known_hosts');
      mkdirSync(dirname(file));
      const line = await runProgram('ssh-keyscan', ['-H', '-ted25519', `-p${ssh.port}`, '127.0.0.1']);
      writeFileSync(file, `[127.0.0.1]:${ssh.port} ssh-ed25519 AAAA\n`);
      expect(await refusal()).toContain('not the one in known_hosts');
      writeFileSync(file, line);
      expect(await rowsFrom(tester(way()))).toBe(5000);
      appendFileSync(file, `\n@revoked * ${line.trim().split('\n').at(-1)!.split(' ').slice(1).join(' ')}\n`);
      expect(await refusal()).toContain('revoked');
    });

    test('a failure says which server it lies with', async () => {
      const closed = tester(trusted()).replace(`:${server.port}`, `:${await freePort()}`);
      expect((await failureOf(rowsFrom(closed))).message).toContain('the SSH server cannot or may not connect to it');
      const keyless = tester(trusted().replace(/&sshKeyFile=[^&]*/, ''));
      expect((await failureOf(rowsFrom(keyless))).message).toContain(
        `SSH server at 127.0.0.1:${ssh.port} refused the login`,
      );
    });
  });
});
