/** MySQL as a source: under writers, without a snapshot, and in code pages. */
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import {
  type TestDatabase,
  type TestServer,
  absentDatabase,
  missing,
  startServer,
} from '../../../../test-support/index.ts';
import { otherUser } from '../../../../test-support/other-user.ts';
import { copy, databaseWith, failureOf, numbers, transferOf, vendors } from '../../../../test-support/transfers.ts';
import { decodeRows } from '../../../engine/rows/codec.ts';
import type { Snapshot, SnapshotRequest } from '../../../engine/source.ts';
import { connections } from '../../endpoints.ts';
import { copied, differences, refused, shaped } from '../../kit/conformance/harness.ts';

async function snapshotOf(url: string, request: SnapshotRequest) {
  const source = await connections.openSource(transferOf({ url }, { url }).from, new AbortController().signal);
  onTestFinished(() => source.close());
  return { source, snapshot: await source.snapshot(request) };
}

async function valuesOf(snapshot: Snapshot, name: string, column = 'n') {
  const values = [];
  for await (const batch of snapshot.read({ table: { name }, columns: [column] }))
    values.push(...decodeRows(batch).flat());
  return values;
}

const tablesNamed = (...names: string[]) => ({ tables: names.map((name) => ({ name })) });

describe.skipIf(missing('mysql')).each([
  ['without', { event_scheduler: 'ON' }],
  ['with', { log_bin: 'log', server_id: '1' }],
])('a source %s a binary log', (kind, settings) => {
  const request = tablesNamed('a', 'b', 'c', 'padding');
  let server: TestServer, from: TestDatabase, reader: string;

  beforeAll(async () => {
    server = await startServer('mysql', { settings });
    from = await databaseWith(
      'mysql',
      `${['a', 'b', 'c'].map((name) => `CREATE TABLE ${name} (id int PRIMARY KEY, n int); INSERT INTO ${name} VALUES (1, 0);`).join('')}
       CREATE TABLE padding AS SELECT n, repeat('x', 1000) AS s FROM ${numbers('mysql', 1500)}; ANALYZE TABLE padding`,
      server.url,
    );
    await from.exec(`CREATE USER reader IDENTIFIED BY 'pw'; GRANT SELECT ON ${from.name}.* TO reader`);
    reader = Object.assign(new URL(from.url), { username: 'reader', password: 'pw' }).href;
  });
  afterAll(() => server.stop());

  const streams = async () => (await snapshotOf(reader, request)).snapshot.streams;

  test('is read over several connections while idle, by a login that may only SELECT', async () => {
    await otherUser(from).query('BEGIN; UPDATE a SET n = n + 1');
    await expect.poll(streams).toBe(4);
  });

  test.runIf(kind === 'without')('is read over one while a statement runs, which may be committing', async () => {
    const [holder, waiter] = [otherUser(from), otherUser(from)];
    await holder.query("DO GET_LOCK('busy', 0)");
    const waiting = waiter.query("DO GET_LOCK('busy', 600)");
    await expect.poll(streams).toBe(1);
    await holder.end();
    await waiting;
  });

  test("gives each connection the same rows, and fails none of a writer's transactions", async () => {
    const session = otherUser(from);
    const errors: string[] = [];
    let isOver = false;
    const writing = (async () => {
      while (!isOver)
        errors.push(
          ...(await session.query(
            'BEGIN; UPDATE c SET n = n + 1; UPDATE a SET n = n + 1; UPDATE b SET n = n + 1; COMMIT',
          )),
        );
    })();
    const seen = new Set();
    for (let run = 0; run < 20; run++) {
      const { source, snapshot } = await snapshotOf(from.url, request);
      const [a, b, c] = await Promise.all(['a', 'b', 'c'].map((name) => valuesOf(snapshot, name)));
      expect([b, c]).toEqual([a, a]);
      seen.add(a?.[0]);
      await source.close();
    }
    isOver = true;
    await writing;
    expect([errors, seen.size > 1]).toEqual([[], true]);
  });
});

describe.skipIf(missing(...vendors))('tables without transactions', () => {
  const create = (engine: string) =>
    databaseWith(
      'mysql',
      `CREATE TABLE a (n int) ENGINE ${engine}; CREATE TABLE b LIKE a; CREATE TABLE safe (n int); CREATE VIEW v AS SELECT n FROM b;
       INSERT INTO a VALUES (1); INSERT INTO b VALUES (1); INSERT INTO safe VALUES (1)`,
    );

  test.each(['MyISAM', 'MEMORY'])('a change to a %s table stops each read that it touches', async (engine) => {
    const from = await create(engine);
    const { snapshot } = await snapshotOf(from.url, {
      tables: [...tablesNamed('a', 'b', 'v').tables, { name: 'safe', filter: 'n IN (SELECT n FROM b)' }],
      queries: [
        { name: 'joined', sql: 'SELECT n FROM a JOIN v USING (n)' },
        { name: 'apart', sql: 'SELECT n FROM safe' },
      ],
    });
    expect([await valuesOf(snapshot, 'b'), snapshot.notes]).toEqual([['1'], []]);
    await from.exec('UPDATE b SET n = 2');
    for (const name of ['b', 'v', 'safe', 'joined'])
      expect((await failureOf(valuesOf(snapshot, name))).message).toMatch(
        /^"b" changed during the read.*withoutSnapshot=lock.*withoutSnapshot=read/,
      );
    expect([await valuesOf(snapshot, 'a'), await valuesOf(snapshot, 'apart')]).toEqual([['1'], ['1']]);
  });

  test('a change that is taken back counts too', async () => {
    const from = await create('MyISAM');
    const { snapshot } = await snapshotOf(from.url, tablesNamed('a', 'b'));
    await from.exec('UPDATE b SET n = 2; UPDATE b SET n = 1');
    await expect(valuesOf(snapshot, 'b')).rejects.toThrow('changed during the read');
  });

  test('"lock" holds a writer off until the source closes', async () => {
    const from = await create('MyISAM');
    const { source, snapshot } = await snapshotOf(`${from.url}?withoutSnapshot=lock`, {
      tables: [...tablesNamed('a', 'b', 'v').tables, { name: 'safe', filter: 'n IN (SELECT n FROM b)' }],
      queries: [{ name: 'joined', sql: 'SELECT n FROM a JOIN v USING (n)' }],
    });
    await from.exec('UPDATE safe SET n = 2');
    const writing = otherUser(from).query('UPDATE b SET n = 2');
    const waiting =
      "SELECT count(*) FROM information_schema.processlist WHERE db = database() AND state LIKE 'Waiting for table%'";
    await expect.poll(() => from.query(waiting)).toEqual(['1']);
    for (const name of ['b', 'v', 'safe', 'joined']) expect(await valuesOf(snapshot, name)).toEqual(['1']);
    await source.close();
    expect([await writing, await from.query('SELECT n FROM b')]).toEqual([[], ['2']]);
  });

  test('"read" takes the rows as they come, and says so', async () => {
    const from = await create('MyISAM');
    const { snapshot } = await snapshotOf(`${from.url}?withoutSnapshot=read`, tablesNamed('a', 'b'));
    await from.exec('UPDATE b SET n = 2');
    expect(await valuesOf(snapshot, 'b')).toEqual(['2']);
    expect(snapshot.notes[0]?.message).toMatch(/not one consistent view, since MyISAM tables .*"a" and "b"/);
  });

  test('a counter within groups goes on past its greatest value', async () => {
    const from = await databaseWith(
      'mysql',
      `CREATE TABLE t (grp INT NOT NULL, id INT NOT NULL AUTO_INCREMENT, PRIMARY KEY (grp, id)) ENGINE = MyISAM;
       INSERT INTO t (grp) VALUES (1), (1), (2)`,
    );
    expect(await (await copied(from, 'postgres')).query('INSERT INTO t (grp) VALUES (1) RETURNING id')).toEqual(['3']);
  });
});

describe.skipIf(missing(...vendors))('text in a code page', () => {
  const create = (charset: string, ...values: string[]) =>
    databaseWith(
      'mysql',
      `CREATE TABLE t (id INT PRIMARY KEY, s VARCHAR(20) CHARACTER SET ${charset});
       INSERT INTO t VALUES (0, NULL), ${values.map((hex, at) => `(${at + 1}, _${charset} X'${hex}')`).join()}`,
    );
  const BYTES = 'SELECT hex(s) FROM t ORDER BY id';

  test.each([
    ['cp1250', ['C581C3B364C5BA', '4B72616BC3B377', '']],
    ['cp1251', ['D098D0B2', '3F98']],
    ['cp932', ['ED40', 'FA5C', '879A', '81E6']],
    ['sjis', ['815F5C09', '955C']],
    ['tis620', ['A1DB']],
  ])('%s keeps its bytes within the vendor', async (charset, values) => {
    const from = await create(charset, ...values);
    const to = await copied(from, 'mysql');
    expect(await to.query(BYTES)).toEqual(['NULL', ...values]);
    await to.exec('ALTER TABLE t MODIFY s VARCHAR(30) CHARACTER SET ' + charset + "; UPDATE t SET s = 'x'");
    await copied(from, to, { load: { mode: 'upsert' } });
    expect(await to.query(BYTES)).toEqual(['NULL', ...values]);
  });

  test('a table too large for one INSERT keeps them too', async () => {
    const from = await create('cp932', 'FA5C095C0AED40');
    await from.exec(`INSERT INTO t SELECT n + 1, s FROM t, ${numbers('mysql', 5000)} WHERE id = 1`);
    const to = await copied(from, 'mysql');
    expect(await to.query('SELECT hex(s), count(*) FROM t WHERE id > 0 GROUP BY 1')).toEqual(['FA5C095C0AED40|5001']);
  });

  test('verify tells apart two codes of one character', async () => {
    const from = await create('cp932', 'ED40');
    const to = await copied(from, 'mysql');
    await to.exec("UPDATE t SET s = _cp932 X'FA5C' WHERE id = 1");
    expect(await differences(from, to)).toEqual([expect.stringMatching(/ed40.* in the source and .*fa5c/)]);
  });

  test.each([
    ['cp1250', 'C581C3B33F2171', 'ĹĂł?!q'],
    ['tis620', 'A1DB3F', 'ก?'],
  ])('a byte that %s lacks stops a copy to another vendor, and each remedy works', async (charset, hex, stripped) => {
    const from = await create(charset, hex, 'A1');
    expect(await refused(from, 'postgres')).toMatch(/^Table "t", column "s", row 2 .* not valid text/);
    const after = async (shape: Parameters<typeof shaped>[1]) =>
      (await copied(from, 'postgres', shaped('s', shape))).query('SELECT s FROM t WHERE id > 0 ORDER BY id');
    expect(await after({ type: 'bytea' })).toEqual([`\\x${hex.toLowerCase()}`, '\\xa1']);
    expect((await after({ onMisfit: 'strip' }))[0]).toBe(stripped);
  });

  test('an existing column of another character set gets the characters', async () => {
    const to = absentDatabase('mysql');
    await copy(await create('utf8mb4', '78'), to);
    await copied(await create('cp1250', 'A3F3'), to, { load: { mode: 'upsert' }, replaceExisting: true });
    expect(await to.query('SELECT s FROM t WHERE id = 1')).toEqual(['Łó']);
  });
});
