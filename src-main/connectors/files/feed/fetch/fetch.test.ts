import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readFileSync, utimesSync } from 'node:fs';
import { createServer, request, type RequestListener, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { basename, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { CreateBucketCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import fc from 'fast-check';
import pLimit from 'p-limit';
import ssh2 from 'ssh2';
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { listenForTest } from '../../../../../test-support/api.ts';
import { startS3, startSftp } from '../../../../../test-support/file-servers.ts';
import { createFeed, fileWith } from '../../../../../test-support/files.ts';
import { createCli, freePort, missing, scratchFolder } from '../../../../../test-support/index.ts';
import { fail, succeed } from '../../../../../test-support/portal.ts';
import { cutAfterBytes, startRelay } from '../../../../../test-support/relay.ts';
import { folderContent } from '../../../../../test-support/store.ts';
import { engine, failureOf } from '../../../../../test-support/transfers.ts';
import { connections, formatEndpoint, parseEndpoint } from '../../../endpoints.ts';
import { safeName } from '../../../kit/tabular/files.ts';

beforeEach(() => {
  vi.stubEnv('DATAPORTAL_HOME', scratchFolder());
  vi.stubEnv('AWS_EC2_METADATA_DISABLED', 'true');
});

const serve = (listener: RequestListener) => listenForTest(createServer(listener));

async function verifiedFeed(connector: string, settings: Record<string, string | boolean>) {
  const feed = createFeed(settings, undefined, connector);
  await feed.verify([{ name: 'id', type: 'integer' }]);
  return Object.assign(feed, { ids: () => feed.to.query('SELECT id FROM t ORDER BY id') });
}
const ownNames = (names: string[]) => names.map((name) => name.replace(/~\w{12}/, ''));

test('no remote name leaves the folder', () => {
  fc.assert(
    fc.property(
      fc.array(fc.constantFrom('..', '.', '/', '\\', 'C:', '\0', 'a', ' ', 'nul', 'é'.repeat(90))),
      (parts) => {
        const name = safeName(parts.join(''));
        expect(name).toMatch(/^(?!nul(\.|$))[^./\\:\0][^/\\:\0]*$/);
        expect(Buffer.byteLength(name)).toBeLessThan(210);
      },
    ),
    { seed: 5 },
  );
});

test.each([
  'feed+https://h/a.csv?x=1,https://h/b|csv|b#folder=/in&user=u',
  's3://bucket/sub/folder?region=eu-west-1&folder=/in&machineRole=true',
  'sftp://ann@h:2222/~/out/*.csv?folder=/in',
])('%s is written as it is read', (location) => {
  expect(formatEndpoint(parseEndpoint(location))).toBe(location);
});

describe.skipIf(missing('sqlite'))('URLs', () => {
  test('are downloaded under their names, and load again only when they change', async () => {
    let daily = 'id\n1\n';
    const seen: (string | undefined)[] = [];
    const elsewhere = await serve(
      ({ headers }, response) => (seen.push(headers.authorization), response.end('id\n3\n')),
    );
    const base = await serve(({ url, headers }, response) => {
      if (headers.authorization !== `Basic ${btoa('ann:pw')}`) response.writeHead(401).end();
      else if (url === '/moved') response.writeHead(302, { location: elsewhere }).end();
      else response.end({ '/export?f=a,b&key=s%26cret': gzipSync('id\n2\n'), '/..%2Fdaily%20x.csv': daily }[url!]);
    });
    const urls = `${base}/..%2Fdaily%20x.csv, ${base}/export?f=a,b&key={token}|gz|../../named,${base}/moved`;
    const feed = createFeed({ urls, user: 'ann', password: 'pw', token: 's&cret' }, undefined, 'feed-url');
    await feed.verify();
    expect(feed.files()).toEqual([]);
    await feed.run();
    expect(ownNames(feed.files('archive'))).toEqual(['_._.._named.csv.gz', '_._daily x.csv', 'moved.csv']);
    expect((await feed.run()).rows).toBe(0);
    daily = 'id\n4\n';
    await feed.run();
    expect(await feed.to.query('SELECT id FROM t ORDER BY id')).toEqual(['1', '2', '3', '4']);
    expect(new Set(seen)).toEqual(new Set([undefined]));
    feed.set({ password: 'wrong' });
    expect(await failureOf(engine.test(feed.from, 'source'))).toMatchObject({ kind: 'login' });
  });

  test('a partial download is never loaded, and the others are', async () => {
    const base = await serve(({ url }, response) => {
      if (url === '/whole.csv') response.end('id\n1\n');
      else if (url?.startsWith('/gone')) response.writeHead(404).end('id\n404\n');
      else
        response
          .writeHead(200, url === '/sized.csv' ? { 'content-length': 99 } : {})
          .write('id\n2\n', () => response.destroy());
    });
    const paths = ['sized.csv', 'chunked.csv', 'gone.csv?sig=hush', 'whole.csv'];
    const feed = await verifiedFeed('feed-url', {
      urls: [...paths.map((path) => `${base}/${path}`), `http://127.0.0.1:${await freePort()}/x.csv`].join(),
    });
    const { said } = await feed.run();
    expect(said).toMatch(
      /sized.csv was not.*cut short.*\n.*chunked.csv was not.*cut short.*\n.*status 404.*\n.*nothing listens/,
    );
    expect(said + formatEndpoint(feed.from)).not.toContain('hush');
    expect([await feed.ids(), feed.files()]).toEqual([['1'], ['archive']]);
  });

  test('that are signed keep their keys out of the store and of exports', async () => {
    const base = await serve(({ url }, response) =>
      response.writeHead(url?.endsWith('sig=hush') ? 200 : 403).end('id\n1\n'),
    );
    const [cli, other] = [createCli(), createCli()];
    await succeed(cli, ['definitions', 'add', 'f', '--from', `feed+${base}/a.csv?sig=hush#folder=in`, '--to', 'x.db']);
    await succeed(cli, ['feeds', 'verify', 'f']);
    expect(await succeed(cli, ['run', 'f'])).toContain('Copied 1 row');
    const exported = await succeed(cli, ['definitions', 'export']);
    expect(exported + folderContent(cli.home)).not.toContain('hush');
    await succeed(other, ['definitions', 'import', '-'], { input: exported });
    expect(await fail(other, ['run', 'f'])).toContain('Give the URLs again');
  });

  test('a download goes on while an earlier file loads', async () => {
    const slow = new Set<ServerResponse>();
    let loading = false;
    const base = await serve(({ url }, response) =>
      url === '/a.csv' ? response.end('id\n1\n') : loading ? response.end('id\n2\n') : slow.add(response),
    );
    const feed = await verifiedFeed('feed-url', { urls: `${base}/a.csv,${base}/b.csv` });
    const source = await connections.openSource(feed.from, new AbortController().signal);
    await source.feed?.idle();
    const rows = [];
    for await (const { data } of (await source.snapshot({ tables: [] })).read({
      table: { name: 't' },
      columns: ['id'],
    })) {
      rows.push(data.toString());
      if (!loading) for (const response of slow) response.end('id\n2\n');
      loading = true;
    }
    await source.close();
    expect(rows).toEqual(['1\n', '2\n']);
  });

  test('a download replaces no file that still waits', async () => {
    const feed = await verifiedFeed('feed-url', {
      urls: `${await serve((_, response) => response.end('id\n2\n'))}/a.csv`,
    });
    feed.drop('a.csv', 'id\n1\n');
    await feed.run();
    expect([await feed.ids(), (await feed.run()).rows]).toEqual([['1', '2'], 0]);
  });
});

describe.skipIf(missing('sftp', 'sqlite'))('SFTP', () => {
  async function sftpFeed(file: string, server?: Awaited<ReturnType<typeof startSftp>>) {
    server ??= await startSftp();
    onTestFinished(server.stop);
    const { port, user, keyFile, passphrase } = server;
    return {
      server,
      feed: await verifiedFeed('feed-sftp', { host: `127.0.0.1:${port}`, user, keyFile, passphrase, file }),
    };
  }
  function remoteFile(content: string, name: string, folder = scratchFolder()) {
    const path = fileWith(content, name, folder);
    utimesSync(path, 1e9, 1e9);
    return path;
  }
  const many = `id\n${Array.from({ length: 400_000 }, (_, at) => at + 10).join('\n')}\n`;

  test('a pattern fetches new and changed files, with a key and its passphrase', async () => {
    const outbox = scratchFolder();
    for (const [name, content] of Object.entries({ 'A_1.CSV': 'id\n1\n', 'a_..\\2.csv': many, 'b.csv': 'id\n3\n' }))
      remoteFile(content, name, outbox);
    const { feed } = await sftpFeed(join(outbox, 'a_*.csv'));
    expect(await engine.test(feed.from, 'source')).toContain('Found 2 files');
    expect((await feed.run()).rows).toBe(400_001);
    expect(readFileSync(join(feed.folder, 'archive', feed.files('archive')[1]!), 'utf8')).toBe(many);
    expect((await feed.run()).rows).toBe(0);
    remoteFile('id\n4\n5\n', 'A_1.CSV', outbox);
    expect((await feed.run()).rows).toBe(2);

    feed.set({ passphrase: 'wrong' });
    expect((await failureOf(feed.run())).message).toContain('needs its passphrase');
  });

  test('the host key is pinned at first use, and a change is refused until it is given', async () => {
    const { feed, server } = await sftpFeed(remoteFile('id\n1\n', 'x.dat'));
    const keyFile = fileWith(readFileSync(server.keyFile), 'key');
    fileWith(readFileSync(`${server.keyFile}.pub`), 'key.pub', join(keyFile, '..'));
    feed.set({ keyFile, localName: '../local.csv' });
    expect((await failureOf(feed.run())).message).toContain('Local Name: give a file name without a folder');
    feed.set({ localName: 'local.csv' });
    await feed.run();
    expect(ownNames(feed.files('archive'))).toEqual(['local.csv']);
    await server.stop();

    const successor = await startSftp({ port: server.port, keyFile });
    onTestFinished(successor.stop);
    expect((await failureOf(feed.run())).message).toContain(
      `has changed from ${server.hostKey} to ${successor.hostKey}`,
    );
    feed.set({ hostKey: successor.hostKey });
    expect((await feed.run()).rows).toBe(0);
    feed.set({ file: '/no/such.csv' });
    expect(await failureOf(feed.run())).toMatchObject({ kind: 'not-found' });
  });

  test('a connection that is cut leaves nothing to load', async () => {
    const { feed, server } = await sftpFeed(remoteFile(many, 'x.csv'));
    const relay = await startRelay({ url: `sftp://127.0.0.1:${server.port}` });
    relay.tap = cutAfterBytes(500_000);
    feed.set({ host: new URL(relay.url).host });
    expect((await failureOf(feed.run())).message).toContain('cut short');
    expect(feed.files()).toEqual([]);
    expect((await feed.run()).rows).toBe(400_000);
  });

  // OpenSSH takes only the passwords of the system's own users, so here its SFTP program runs behind another login.
  const program = ['/usr/lib/openssh/sftp-server', '/usr/libexec/sftp-server', '/usr/libexec/openssh/sftp-server'].find(
    existsSync,
  );
  test('a password logs in, and stays stored while harmless settings change', async () => {
    const server = new ssh2.Server(
      { hostKeys: [ssh2.utils.generateKeyPairSync('ecdsa', { bits: 256 }).private] },
      (client) => {
        client
          .on('error', () => {})
          .on('authentication', (login) =>
            login.method === 'password' && login.password === 's3cret' ? login.accept() : login.reject(['password']),
          );
        client.on('session', (accept) =>
          accept().on('subsystem', (open) => {
            const [channel, child] = [open(), spawn(program!)];
            channel.pipe(child.stdin);
            child.stdout.pipe(channel);
            client.on('close', () => child.kill());
          }),
        );
      },
    );
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close());
    const [host, path, cli] = [
      `127.0.0.1:${(server.address() as AddressInfo).port}`,
      remoteFile('id\n1\n', 'x.csv'),
      createCli(),
    ];
    const run = async (...args: string[]) => Object.values(await cli.run(args)).join('\n');
    await run('definitions', 'add', 'f', '--from', `sftp://ann:s3cret@${host}${path}?folder=in`, '--to', 'x.db');
    await run('feeds', 'verify', 'f');
    const outputs = [
      await run('feeds', 'set', 'f', 'logLevel=debug'),
      await run('run', 'f'),
      await run('feeds', 'log', 'f'),
      await run('definitions', 'export'),
    ];
    expect(outputs[1]).toContain(`Loaded 1 row from ${basename(path)}`);
    expect(outputs.join()).not.toContain('s3cret');
    await run('feeds', 'set', 'f', 'password=wrong');
    expect(await run('run', 'f')).toContain('refused the login of "ann"');
  });
});

describe.skipIf(missing('s3', 'sqlite'))('S3', () => {
  const keys = { accessKeyId: 'dummy-key', secretAccessKey: 'dummy-secret' };
  let moto: Awaited<ReturnType<typeof startS3>>;
  beforeAll(async () => void (moto = await startS3()));
  afterAll(() => moto.stop());

  async function bucketWith(files: Record<string, string>) {
    const client = new S3Client({
      endpoint: moto.url,
      region: 'us-east-1',
      credentials: { ...keys },
      forcePathStyle: true,
      requestChecksumCalculation: 'WHEN_REQUIRED',
    });
    const Bucket = `b${randomBytes(6).toString('hex')}`;
    const put = (Key: string, Body: string) => client.send(new PutObjectCommand({ Bucket, Key, Body }));
    await client.send(new CreateBucketCommand({ Bucket }));
    await pLimit(4).map(Object.entries(files), ([key, body]) => put(key, body));
    return { name: Bucket, put };
  }

  /** An HTTP proxy to moto alone, which records what passes. */
  async function startProxy() {
    const seen: { url: string; login?: string; key?: string; body: string }[] = [];
    const url = await serve((incoming, response) => {
      const { url = '', method, headers } = incoming;
      const record = {
        url,
        login: headers['proxy-authorization'],
        key: /Credential=([\w-]+)/.exec(headers.authorization ?? '')?.[1],
        body: '',
      };
      seen.push(record);
      const onward = request(moto.url + url.replace(/^http:\/\/[^/]+/, ''), { method, headers }, (answer) =>
        answer.pipe(response.writeHead(answer.statusCode!, answer.headers)),
      );
      incoming.on('data', (chunk: Buffer) => (record.body += chunk.toString())).pipe(onward);
    });
    return { url, seen };
  }

  test("all of a subfolder's CSV files are fetched, past the first page, and only once", async () => {
    const padding = Object.fromEntries(Array.from({ length: 1000 }, (_, at) => [`in/a${at}.log`, 'x']));
    const bucket = await bucketWith({
      ...padding,
      'in/0.csv': 'id\n1\n',
      'in/z..\\é.CSV': 'id\n2\n',
      'in/deeper/c.csv': 'id\n8\n',
      'inner.csv': 'id\n9\n',
    });
    const proxy = await startProxy();
    const settings = {
      bucket: `${bucket.name}/in`,
      endpoint: moto.url,
      proxy: proxy.url,
      proxyUser: 'ann',
      proxyPassword: 'p@ss',
      ...keys,
    };
    const feed = await verifiedFeed('feed-s3', settings);
    await feed.run();
    expect(ownNames(feed.files('archive'))).toEqual(['0.csv', 'z.._é.CSV']);
    await bucket.put('in/0.csv', 'id\n3\n');
    await feed.run();
    expect(await feed.ids()).toEqual(['1', '2', '3']);
    expect(proxy.seen.filter(({ url }) => /\.csv/i.test(url.split('?')[0]!))).toHaveLength(3);
    expect(new Set(proxy.seen.map(({ login }) => login))).toEqual(new Set([`Basic ${btoa('ann:p@ss')}`]));
  });

  test('one file is fetched with an assumed role and its external id', async () => {
    const [bucket, proxy] = [await bucketWith({ 'a.csv': 'id\n1\n', 'b.csv': 'id\n2\n' }), await startProxy()];
    const role = { roleArn: 'arn:aws:iam::123456789012:role/reader', externalId: 'outside-7' };
    const feed = await verifiedFeed('feed-s3', {
      bucket: bucket.name,
      file: 'b.csv',
      endpoint: moto.url,
      proxy: proxy.url,
      ...keys,
      ...role,
    });
    await feed.run();
    expect(await feed.ids()).toEqual(['2']);
    expect(proxy.seen[0]).toMatchObject({ key: 'dummy-key', body: expect.stringContaining('ExternalId=outside-7') });
    expect(proxy.seen.at(-1)!.key).toMatch(/^ASIA/);
  });

  test("the machine's credentials are used only when chosen", async () => {
    vi.stubEnv('AWS_ACCESS_KEY_ID', 'dummy-machine');
    vi.stubEnv('AWS_SECRET_ACCESS_KEY', 'dummy-secret');
    const feed = await verifiedFeed('feed-s3', {
      bucket: (await bucketWith({ 'a.csv': 'id\n1\n' })).name,
      endpoint: moto.url,
    });
    expect(await failureOf(feed.run())).toMatchObject({ kind: 'usage' });
    feed.set({ machineRole: true });
    expect((await feed.run()).rows).toBe(1);
    feed.set({ bucket: 'no-such-bucket' });
    expect((await failureOf(feed.run())).message).toContain('s3://no-such-bucket/ does not exist');
  });
});
