import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { rootCertificates } from 'node:tls';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import {
  absentDatabase,
  freePort,
  missing,
  scratchFolder,
  startServer,
  type TestDatabase,
  type TestServer,
} from '../../test-support/index.ts';
import { startRelay } from '../../test-support/relay.ts';
import { copy, databaseWith, failureOf, isMySqlItself, tablesOf } from '../../test-support/transfers.ts';

const oneRow = 'CREATE TABLE t (n int); INSERT INTO t VALUES (1)';

const changed = ({ url }: { url: string }, parts: Partial<URL>) => ({ url: Object.assign(new URL(url), parts).href });

describe.skipIf(missing('postgres', 'mysql', 'sqlite')).each(['postgres', 'mysql'] as const)('%s', (vendor) => {
  let server: TestServer;
  let database: TestDatabase;
  let file: TestDatabase;
  beforeAll(async () => {
    server = await startServer(vendor, { tls: true });
    [database, file] = [await databaseWith(vendor, oneRow, server.url), await databaseWith('sqlite', oneRow)];
  });
  afterAll(() => server.stop());

  /** The one failure that an end gives both as a source and as a destination. */
  async function atEitherEnd(end: { url: string }) {
    const to = absentDatabase('sqlite');
    const errors = await Promise.all([failureOf(copy(end, to)), failureOf(copy(file, end))]);
    expect(errors[1].message).toBe(errors[0].message);
    expect(await to.exists()).toBe(false);
    return errors[0];
  }

  test('a port where nothing listens', async () => {
    const { kind, message } = await atEitherEnd(changed(database, { port: String(await freePort()) }));
    expect([kind, message]).toEqual([
      'unreachable',
      expect.stringMatching(/^Cannot reach \w+ at 127.0.0.1:\d+: nothing listens on that port\.$/),
    ]);
  });

  test('a port that never answers', async () => {
    const silent = createServer((socket) => socket.resume()).listen(0, '127.0.0.1');
    await once(silent, 'listening');
    const { message } = await atEitherEnd(changed(database, { port: String((silent.address() as AddressInfo).port) }));
    silent.close();
    expect(message).toContain('it did not answer in time');
  });

  test.each(['wrong-secret', ''])('the password "%s"', async (password) => {
    const { kind, message } = await atEitherEnd(changed(database, { password }));
    expect([kind, message]).toEqual([
      'login',
      expect.stringMatching(/^\w+ at [\d.:]+ refused the user name "tester" or its password\.$/),
    ]);
  });

  test('an unknown database', async () => {
    expect((await failureOf(copy(changed(database, { pathname: 'nowhere' }), file))).message).toContain(
      'has no database "nowhere"',
    );
  });

  test('a login without privileges', async () => {
    await database.exec(
      vendor === 'postgres'
        ? "CREATE ROLE weak LOGIN PASSWORD 'pw'"
        : `CREATE USER weak IDENTIFIED BY 'pw'; GRANT INSERT ON ${database.name}.* TO weak`,
    );
    const weak = changed(database, { username: 'weak', password: 'pw' });
    expect((await failureOf(copy(weak, absentDatabase('sqlite')))).kind).toBe('privilege');
    expect((await failureOf(copy(file, weak, { shapes: { t: { as: 'u' } } }))).kind).toBe('privilege');
    expect((await failureOf(copy(file, changed(weak, { pathname: 'another' })))).kind).toBe('privilege');
    expect(await tablesOf(database)).toEqual(['t']);
  });

  const query =
    vendor === 'postgres'
      ? 'SELECT ssl::int AS n FROM pg_stat_ssl WHERE pid = pg_backend_pid()'
      : "SELECT variable_value <> '' AS n FROM information_schema.session_status WHERE variable_name = 'ssl_cipher'";

  test('TLS is verified against the CA file and the host name', async () => {
    const trusted = `?tls=verify&caFile=${encodeURIComponent(server.caFile)}`;
    const to = absentDatabase(vendor, server.url);
    await copy(changed(database, { search: trusted }), changed(to, { search: trusted }), { query });
    expect(await to.query('SELECT n FROM query')).toEqual(['1']);
    expect((await atEitherEnd(changed(database, { search: '?tls=verify' }))).message).toContain('is not trusted');
    expect((await atEitherEnd(changed(database, { hostname: 'localhost', search: trusted }))).message).toContain(
      'is not trusted',
    );
    await copy(changed(database, { search: '?tls=unverified' }), absentDatabase('sqlite'));
  });

  async function isEncrypted(search: string, hostname = '127.0.0.1') {
    const to = absentDatabase('sqlite');
    await copy(changed(database, { search, hostname }), to, { query });
    return (await to.query('SELECT n FROM query')).join() === '1';
  }

  test("TLS is used whenever it is offered, and sslmode has libpq's meanings", async () => {
    const authority = `sslrootcert=${encodeURIComponent(server.caFile)}`;
    for (const search of [
      '',
      'sslmode=prefer',
      'sslmode=require',
      'ssl-mode=REQUIRED',
      `sslmode=require&${authority}`,
      `sslmode=verify-ca&${authority}`,
    ])
      expect([search, await isEncrypted(search, 'localhost')]).toEqual([search, true]);
    expect([await isEncrypted('sslmode=disable'), await isEncrypted('tls=off')]).toEqual([false, false]);

    const stranger = join(scratchFolder(), 'ca.pem');
    writeFileSync(stranger, rootCertificates[0]!);
    for (const search of [
      `sslmode=verify-full&${authority}`,
      `sslmode=require&sslrootcert=${stranger}`,
      'sslmode=verify-ca',
      'sslmode=require&sslrootcert=system',
      'ssl=true',
    ])
      expect((await failureOf(isEncrypted(search, 'localhost'))).message).toContain('is not trusted');
  });

  /** Puts lines before the others of pg_hba.conf. */
  async function addRules(...rules: string[]) {
    const [path = ''] = await database.query('SHOW hba_file');
    writeFileSync(path, `${rules.join('\n')}\n${readFileSync(path, 'utf8')}`);
    await database.exec('SELECT pg_reload_conf()');
  }

  test.runIf(vendor === 'postgres')('a login that may not use TLS goes without, unless TLS is required', async () => {
    await database.exec("CREATE ROLE plain SUPERUSER LOGIN PASSWORD 'pw'");
    await addRules('hostssl all plain all reject');
    const as = (search: string) => changed(database, { username: 'plain', password: 'pw', search });
    await vi.waitFor(() => failureOf(copy(as('sslmode=require'), absentDatabase('sqlite'))), 30_000);
    expect((await copy(as(''), absentDatabase('sqlite'))).rows).toBe(1);
  });

  test.runIf(vendor === 'postgres')('channel_binding=require logs in only with channel binding', async () => {
    expect(await isEncrypted('sslmode=require&channel_binding=require')).toBe(true);
    await database.exec(
      "CREATE ROLE clear SUPERUSER LOGIN PASSWORD 'in-the-clear'; CREATE ROLE trusted SUPERUSER LOGIN",
    );
    await addRules('host all clear all password', 'host all trusted all trust');
    await vi.waitFor(
      () => copy(changed(database, { username: 'trusted', password: '' }), absentDatabase('sqlite')),
      30_000,
    );
    const relay = await startRelay(
      changed(database, { username: 'clear', password: 'in-the-clear', search: 'tls=off&channel_binding=require' }),
    );
    let sent = '';
    relay.tap = (chunk) => void (sent += chunk.toString());
    const search = 'channel_binding=require';
    for (const end of [
      relay,
      changed(relay, { search }),
      changed(database, { username: 'trusted', search }),
      changed(database, { search: `tls=off&${search}` }),
    ])
      expect((await atEitherEnd(end)).message).toContain('offers no channel binding');
    expect([sent.includes('clear'), sent.includes('in-the-clear')]).toEqual([true, false]);
  });

  test('TLS does not fall back on a server without it', async ({ skip }) => {
    // MySQL makes itself a certificate.
    if (vendor === 'mysql' && (await isMySqlItself())) skip();
    for (const search of ['tls=verify', 'sslmode=require'])
      expect((await atEitherEnd(changed(absentDatabase(vendor), { search }))).message).toMatch(
        /does not support (SSL|secure)/,
      );
  });

  test.runIf(vendor === 'postgres')('the Initial DB is only connected through', async () => {
    const to = absentDatabase(vendor, server.url);
    expect((await copy(file, changed(to, { search: `?initialDatabase=${database.name}` }))).createdDatabase).toBe(true);
    expect([await tablesOf(database), await to.query('SELECT n FROM t')]).toEqual([['t'], ['1']]);
    const lost = changed(absentDatabase(vendor, server.url), { search: '?initialDatabase=nowhere' });
    expect((await failureOf(copy(file, lost))).message).toContain('has no database "nowhere"');
  });
});

describe.skipIf(missing('sqlite'))('sqlite', () => {
  test('a file that is no database is named, and left alone', async () => {
    const url = join(scratchFolder(), 'letter.db');
    writeFileSync(url, 'Dear reader, this is no database. '.repeat(50));
    const message = `The file ${url} is not a SQLite database.`;
    expect((await failureOf(copy({ url }, absentDatabase('sqlite')))).message).toBe(message);
    expect(
      (await failureOf(copy(await databaseWith('sqlite', oneRow), { url }, { replaceExisting: true }))).message,
    ).toBe(message);
    expect(readFileSync(url, 'utf8')).toBe('Dear reader, this is no database. '.repeat(50));
  });

  test('a missing or damaged source', async () => {
    const [from, to] = [absentDatabase('sqlite'), absentDatabase('sqlite')];
    expect((await failureOf(copy(from, to))).message).toBe(`There is no file ${from.url}.`);
    await from.exec("CREATE TABLE t AS SELECT printf('%.100c', 'x') AS s FROM generate_series(1, 500)");
    writeFileSync(from.url, readFileSync(from.url).fill(7, 20_000));
    expect((await failureOf(copy(from, to))).message).toContain(`${from.url} is damaged`);
    expect(await to.exists()).toBe(false);
  });
});
