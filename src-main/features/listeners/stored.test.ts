import { request } from 'node:http';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { absentDatabase, createCli, createDatabase, missing, type TestDatabase } from '../../../test-support/index.ts';
import {
  PASSWORD,
  type Served,
  serveListeners,
  setUp,
  smallSource,
  withQuery,
} from '../../../test-support/listener.ts';

describe.skipIf(missing('sqlite'))('a stored definition by URL', () => {
  const cli = createCli();
  let served: Served;
  let source: TestDatabase;
  const login = ['-u', `ada:${PASSWORD}`];

  async function define(name: string, options: string[] = [], to = absentDatabase('sqlite')) {
    await setUp(cli, 'definitions', 'add', name, '--from', source.url, '--to', to.url, ...options);
    return to;
  }
  const newestRun = async () =>
    (JSON.parse(await setUp(cli, 'history', '--json')) as { runs: { id: number }[] }).runs[0]?.id;

  beforeAll(async () => {
    source = await smallSource();
    await define('Locked');
    await define('Open', ['--no-password']);
    for (const user of ['ada', 'bob', 'cy']) await setUp(cli, 'users', 'add', user);
    await setUp(cli, 'users', 'grant', 'ada', 'Locked');
    served = await serveListeners(cli);
  });
  afterAll(() => served.stop());

  test.each(['http', 'https'] as const)('curl runs it over %s', async (scheme) => {
    const to = await define(`Über ${scheme} & co`, ['--no-password']);
    const { exit, reply } = await served.curl(withQuery(served[scheme], { TransferDef: `Über ${scheme} & co` }));
    expect(exit).toBe(0);
    expect(reply).toMatchObject({
      success: true,
      runId: expect.any(Number),
      tables: [
        { name: 'fruit', rows: 3 },
        { name: 'note', rows: 2 },
      ],
    });
    expect(await to.query('SELECT name FROM fruit ORDER BY id')).toEqual(['apple', 'pêche', 'plum']);
  });

  test('takes a form, a multipart form or JSON, in any letter case, with empty spares', async () => {
    const json = ['-H', 'content-type: application/json', '-d', '{"transferdef":"Open","DSHost":"","wait":true}'];
    for (const body of [['-d', 'DestDB=&TRANSFERDEF=Open'], ['-F', 'TransferDef=Open'], json])
      expect((await served.curl(served.http, ...body)).reply.success).toBe(true);
  });

  test('"Password Required" needs one of its own users', async () => {
    const url = `${served.http}?TransferDef=Locked`;
    const anonymous = await served.curl(url);
    expect([anonymous.exit, anonymous.code]).toEqual([22, 401]);
    expect(anonymous.reply.message).toContain('Password NOT Required');
    expect((await served.curl(url, '-u', 'ada:wrong')).code).toBe(401);
    expect((await served.curl(url, '-u', `bob:${PASSWORD}`)).code).toBe(403);
    expect((await served.curl(url, ...login)).code).toBe(200);
    expect((await served.curl(url, '--anyauth', ...login)).code).toBe(200);
    const byParameters = withQuery(served.http, { TransferDef: 'Locked', user: 'ada', password: PASSWORD });
    const { runId } = (await served.curl(byParameters)).reply;
    expect(await setUp(cli, 'history', '--json')).toMatch(new RegExp(`"id": ${runId}\\b`));
  });

  test('failed logins are throttled', async () => {
    const codes = [];
    for (let attempt = 0; attempt < 11; attempt++)
      codes.push((await served.curl(`${served.http}?TransferDef=Locked`, '-u', 'cy:wrong')).code);
    expect(codes).toEqual([...Array<number>(10).fill(401), 429]);
  });

  test('declared parameters are bound, and an empty one means its default', async () => {
    const declare = ['--declare', 'Least:number', '--declare', 'Not:text=plum', '--no-password'];
    const query = 'SELECT name FROM fruit WHERE id >= :Least AND name <> :Not';
    const to = await define('Some', ['--query', query, '--as', 'chosen', ...declare]);
    const run = (values: string) => served.curl(`${served.http}?TransferDef=Some${values}`);
    await run('&least=2&Not=');
    expect(await to.query('SELECT name FROM chosen')).toEqual(['pêche']);
    await run("&LEAST=3&not='+OR+1=1--");
    expect(await to.query('SELECT name FROM chosen')).toEqual(['plum']);
    for (const values of ['', '&Least=', '&Least=+'])
      expect((await run(values)).reply.message).toBe('The parameter "Least" is missing.');
    expect(await to.query('SELECT name FROM chosen')).toEqual(['plum']);
    expect(await run('&Least=many&Wait=false')).toMatchObject({ code: 400, body: expect.stringContaining('Least') });
    expect(await setUp(cli, 'listeners', 'url', 'Some')).toContain(
      '/DataPortal/Transfer?TransferDef=Some&Least=&Not=plum',
    );
    expect((await served.curl(`${served.http}?TransferDef=Open&Least=`)).code).toBe(200);
  });

  test("others' tables stay, and the reply names the setting", async () => {
    const to = await createDatabase('sqlite');
    await to.exec('CREATE TABLE fruit (mine TEXT); INSERT INTO fruit VALUES (1)');
    await define('Clash', ['--no-password'], to);
    const { code, reply } = await served.curl(`${served.http}?TransferDef=Clash`);
    expect([code, reply.success, reply.message]).toEqual([
      409,
      false,
      expect.stringContaining(`(the definition's owner must store it with "Replace existing tables" on)`),
    ]);
    expect(await to.query('SELECT mine FROM fruit')).toEqual(['1']);
  });

  test('one submission of the form is one run, also across a restart', async () => {
    const to = await define('Log', ['--query', 'SELECT id FROM fruit', '--mode', 'append', '--no-password']);
    const submit = async (id: string) =>
      (await served.curl(served.http, '-d', `TransferDef=Log&Submission-Id=${id}`)).reply;
    const replies = await Promise.all([submit('first'), submit('first')]);
    await served.restart();
    replies.push(await submit('first'));
    expect(replies).toMatchObject(Array(3).fill({ success: true, runId: replies[0].runId }));
    expect(await to.query('SELECT count(*) FROM query')).toEqual(['3']);
    await submit('second');
    expect(await to.query('SELECT count(*) FROM query')).toEqual(['6']);
  });

  test('whatever is refused starts nothing', async () => {
    const before = await newestRun();
    const open = `${served.http}?TransferDef=Open`;
    const cases: [string[], number, string][] = [
      [[`${open}&DestDB=other.db`], 400, 'DestDB'],
      [[`${open}&ReplaceExisting=true`], 400, 'ReplaceExisting'],
      [[`${open}&RemoveOthers=true`], 400, 'RemoveOthers'],
      [[`${open}&Colour=`], 400, 'Colour'],
      [[`${open}&transferdef=Open`], 400, 'TransferDef'],
      [[`${open}&Wait=maybe`], 400, 'Wait'],
      [[`${served.http}?TransferDef=`], 400, 'TransferDef'],
      [[`${served.http}?TransferDef=Absent`], 404, 'Absent'],
      [[served.http, '-X', 'POST'], 400, 'DSHost'],
      [[open, '-I'], 405, 'Allow: GET, POST'],
      [[open, '-X', 'PUT'], 405, 'Only GET and POST'],
      [[open, '-H', 'Sec-Purpose: prefetch'], 403, 'ahead of time'],
      [[open, '-H', 'Origin: http://wiki.test'], 403, 'another site'],
      [[open, '-H', 'Host: unknown.test'], 421, 'host name'],
      [[open, '-d', `Pad=${'x'.repeat(66_000)}`], 413, '65,536'],
      [[open.replace('Transfer?', 'Transfers?')], 404, 'nothing here'],
      [[open.replace('Transfer?', 'Transfer/%E9?')], 400, 'malformed'],
    ];
    for (const [args, code, text] of cases)
      expect(await served.curl(...args), args.join(' ').slice(0, 200)).toMatchObject({
        exit: 22,
        code,
        body: expect.stringContaining(text),
      });
    expect(await newestRun()).toBe(before);
  });

  test('the SSL listener speaks TLS 1.2 and 1.3 only', async () => {
    const old = ['--tlsv1.1', '--tls-max', '1.1', '--ciphers', 'DEFAULT@SECLEVEL=0'];
    const versions = [old, ['--tls-max', '1.2'], ['--tlsv1.3']];
    const answers = await Promise.all(versions.map((version) => served.curl(served.https, ...version)));
    expect(answers.map(({ code }) => code)).toEqual([0, 200, 200]);
  });

  test.skipIf(missing('postgres'))('1,000 requests, 100 at a time, are each answered truthfully', async () => {
    // Each request first adds a row to the source. So its reply must count that row, or its run began too early.
    const { default: pg } = await import('pg');
    const [from, to] = [await createDatabase('postgres'), await createDatabase('postgres')];
    await from.exec('CREATE TABLE arrival (id serial PRIMARY KEY)');
    await setUp(cli, 'definitions', 'add', 'Busy', '--from', from.url, '--to', to.url);
    await setUp(cli, 'users', 'grant', 'ada', 'Busy');
    const [writer, reader] = [from, to].map(({ url }) => new pg.Pool({ connectionString: url, max: 1 }));
    const ask = () =>
      new Promise<string>((resolve, reject) => {
        const sent = request(`${served.http}?TransferDef=Busy`, { auth: `ada:${PASSWORD}` }, (response) => {
          response.toArray().then((chunks) => resolve(`${response.statusCode} ${chunks.join('')}`), reject);
        });
        sent.on('error', reject).end();
      });
    const runs = new Set<string>();
    const client = async () => {
      for (let turn = 0; turn < 10; turn++) {
        const added = await writer!.query<{ id: number }>('INSERT INTO arrival DEFAULT VALUES RETURNING id');
        const answer = await ask();
        const [, runId = '', rows] = /^200 {"success":true.*"runId":(\d+).*"rows":(\d+)/.exec(answer) ?? [];
        expect(Number(rows), answer).toBeGreaterThanOrEqual(added.rows[0]!.id);
        const copy = await reader!.query<{ n: number; top: number }>(
          'SELECT count(*)::int n, max(id) top FROM arrival',
        );
        expect(copy.rows[0]!.n).toBe(copy.rows[0]!.top);
        expect(copy.rows[0]!.n).toBeGreaterThanOrEqual(Number(rows));
        runs.add(runId);
      }
    };
    await Promise.all(Array.from({ length: 100 }, client)).finally(() => Promise.all([writer!.end(), reader!.end()]));
    expect(await to.query('SELECT count(*) FROM arrival')).toEqual(['1000']);
    expect(runs.size).toBeLessThan(1000);
  });
});
