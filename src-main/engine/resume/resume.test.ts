import { appendFileSync, existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { beforeEach, describe, expect, test, vi } from 'vitest';
import type { ProgressEvent } from '../../../src-shared/report.ts';
import {
  type TestDatabase,
  absentDatabase,
  createCli,
  createDatabase,
  freePort,
  missing,
} from '../../../test-support/index.ts';
import { transferUntil } from '../../../test-support/killed.ts';
import { withLogin } from '../../../test-support/logins.ts';
import { succeed } from '../../../test-support/portal.ts';
import { cutAfterBytes, startRelay } from '../../../test-support/relay.ts';
import { serve } from '../../../test-support/service.ts';
import {
  type End,
  type TransferOptions,
  copy,
  databaseWith,
  engine,
  failureOf,
  tablesOf,
  transferOf,
  vendors,
} from '../../../test-support/transfers.ts';
import { digestsOf } from '../compare/buckets.ts';
import { batchOf } from '../rows/codec.ts';
import { Checkpoints } from './checkpoints.ts';
import { evenParts, spansOf } from './spans.ts';

const ROWS = 40_000;
const CHILD = { tables: ['child'] };

/** The large table's rows do not lie in the order of its key. */
const shop = () =>
  databaseWith(
    'postgres',
    `CREATE TYPE mood AS ENUM ('low', 'high');
    CREATE TABLE parent (id serial PRIMARY KEY, name text UNIQUE CHECK (name <> ''), mood mood);
    CREATE TABLE child (code varchar(32) PRIMARY KEY, n int, parent int CONSTRAINT of_parent REFERENCES parent ON DELETE CASCADE, note text);
    CREATE TABLE events (n int, body json, raw bytea);
    INSERT INTO parent (name, mood) SELECT 'p' || n, 'low' FROM generate_series(1, 2000) n;
    INSERT INTO child SELECT md5(n::text), n, n % 2000 + 1, md5(n || 'a') || md5(n || 'b') || repeat('x', 100) FROM generate_series(1, ${ROWS}) n;
    INSERT INTO events SELECT n / 2, json_build_object('n', n / 2), '\\x00ff' FROM generate_series(1, 2000) n; ANALYZE`,
  );

const WRITES = `DELETE FROM parent WHERE id = 7; UPDATE parent SET mood = 'high' WHERE id = 8;
  UPDATE parent SET name = 'was p9' WHERE id = 9; INSERT INTO parent (name) VALUES ('p9');
  INSERT INTO child SELECT 'new' || n, ${ROWS} + n, 2001, E'Zoë\\t' FROM generate_series(1, 50) n;
  UPDATE child SET parent = 2001, note = NULL WHERE n % 1000 = 1;
  DELETE FROM events WHERE ctid = (SELECT min(ctid) FROM events WHERE n = 5); INSERT INTO events (n) VALUES (6)`;

/** The names of all staging, in the database or beside it. */
async function stagingOf(to: TestDatabase) {
  const folder = `${to.url}-staging`;
  if (to.vendor === 'sqlite') return existsSync(folder) ? readdirSync(folder) : [];
  return (await tablesOf(to)).filter((name) => name.startsWith('_dataportal_'));
}

/** The name of the staging that has the large table's rows. */
async function keptChild(to: TestDatabase) {
  const names = (await stagingOf(to)).filter((name) => /_k[\da-f]{16}$/.test(name));
  expect(names).toHaveLength(1);
  return names[0]!;
}

/** Runs a transfer in a process that kills itself at the first event whose JSON matches. */
async function kill(from: { url: string }, to: TestDatabase, point: string, options: object = {}) {
  const { status, stderr } = await transferUntil({ ...options, from: from.url, to: to.url }, new RegExp(point)).done;
  expect([status, stderr]).toEqual([null, '']);
}

/** Copies the large table alone, over a link that breaks for good when it is halfway. */
async function cutOff(from: TestDatabase, to: End, options: TransferOptions = {}) {
  const link = await startRelay(from);
  const cut = cutAfterBytes(5e6);
  link.tap = (...chunk) => cut(...chunk) && ((link.isDown = true), 'cut');
  const failure = await failureOf(copy(link, to, { ...CHILD, ...options }));
  Object.assign(link, { isDown: false, tap: undefined });
  return { link, failure };
}

async function expectSame(from: End, to: TestDatabase, options?: TransferOptions) {
  const { tables } = await engine.verify(transferOf(from, to, options));
  expect(tables.flatMap(({ differences }) => differences)).toEqual([]);
  expect(await stagingOf(to)).toEqual([]);
}

/** A chunk lasts a share of the time so far, so a busy machine would make fewer of them. Gives what undoes this. */
function withShortestChunks() {
  const isDue = Reflect.get(Checkpoints.prototype, 'isDue');
  const spy = vi.spyOn(Checkpoints.prototype, 'isDue').mockImplementation(function (this: Checkpoints) {
    return isDue.call(this, -Infinity);
  });
  return () => spy.mockRestore();
}

beforeEach(() => {
  vi.stubEnv('DATAPORTAL_RESUME_SECONDS', '0.001');
  vi.stubEnv('DATAPORTAL_RETRY_SECONDS', '0.001');
  return withShortestChunks();
});

test('the spans and the parts of the rest have each position once', () => {
  const property = fc.property(
    fc.array(fc.boolean()),
    fc.integer({ min: 1, max: 5 }),
    fc.nat(60),
    fc.integer({ min: 1, max: 8 }),
    (found, step, rows, count) => {
      const { kept, rest } = spansOf(found, step, rows);
      const parts = evenParts(rest, count);
      const positions = [kept, ...parts]
        .flat()
        .flatMap(([start, end]) => Array.from({ length: end - start }, (_, at) => start + at));
      expect(positions.sort((a, b) => a - b)).toEqual([...Array(rows).keys()]);
      expect(parts.length).toBeLessThanOrEqual(count);
    },
  );
  fc.assert(property, { seed: 21 });
});

test('positions count only while the source keeps its order', async () => {
  const lines = ['1', '2', '3'];
  const far = digestsOf(async function* () {
    yield await Promise.resolve(batchOf(lines));
  });
  const [request, digesting] = [
    { table: { name: 't' }, columns: ['n'] },
    { forms: ['exact' as const], key: [], bits: 0, seed: 1 },
  ];
  const digest = (end: number) => far.digest(request, { ...digesting, spans: [[1, end]] }, { bits: 0, numbers: [0] });
  await far.sample(request, digesting, 2);
  expect((await digest(3)).rows).toBe(2);
  lines.reverse();
  await expect(digest(2)).rejects.toThrow(/another order/);
});

describe.skipIf(missing(...vendors))('a long run', () => {
  const GRANTS = {
    postgres: 'GRANT CREATE ON SCHEMA public TO {login}',
    mysql:
      'GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, DROP, ALTER, INDEX, REFERENCES, TRIGGER ON {database}.* TO {login}',
  };

  test.each(vendors)('through a Portal into %s resumes after kill -9, at the new instant', async (vendor) => {
    const [from, port, empty] = [await shop(), await freePort(), await createDatabase(vendor)];
    const to = vendor === 'sqlite' ? empty : await withLogin(empty, GRANTS[vendor]);
    const { cli } = await serve(createCli(), ['--portal-http', String(port)]);
    await succeed(cli, ['publish', 'Shop', '--from', from.url, '--public']);
    const portal = await startRelay({ url: `portal://127.0.0.1:${port}/Shop` });
    let bytes = 0;
    portal.tap = (chunk) => void (bytes += chunk.length);
    const { notes } = await copy(portal, to);
    const full = bytes;

    await kill(portal, to, `"child","stage":"\\w+","rows":(3[4-9]|40)\\d{3}`, { maxBytesPerSecond: 6e6 });
    expect(await to.query('SELECT count(*) FROM child')).toEqual([String(ROWS)]);

    await from.exec(WRITES);
    bytes = 0;
    portal.tap = (chunk) => void (bytes += chunk.length);
    const result = await copy(portal, to);
    // The size of the chunk that the kill undoes depends on the machine's load.
    const { resumedRows = 0 } = result.tables.find(({ source }) => source === 'child')!;
    expect(resumedRows).toBeGreaterThan(ROWS * 0.6);
    expect(bytes / full).toBeLessThan(1 - resumedRows / ROWS + 0.1);
    expect([result.rows, result.notes]).toEqual([ROWS + 30 + 4000, notes]);
    await expectSame(from, to);
    const orphan = "INSERT INTO child (code, parent) VALUES ('orphan', 7)";
    await expect(to.exec(vendor === 'sqlite' ? `PRAGMA foreign_keys = ON; ${orphan}` : orphan)).rejects.toThrow(
      /of_parent|FOREIGN KEY/,
    );
  });

  test.each(vendors)(
    'into %s resumes finished tables, with their keys, and finds their new orphans',
    async (vendor) => {
      const [from, to] = [await shop(), absentDatabase(vendor)];
      await kill(from, to, '"child","stage":"done"');
      await from.exec(`${WRITES}; SET session_replication_role = replica; DELETE FROM parent WHERE id = 11`);
      const { tables, notes } = await copy(from, to, { verify: true });
      const resumed = Object.fromEntries(tables.map(({ source, resumedRows }) => [source, resumedRows]));
      expect(resumed).toEqual({ child: ROWS - 60, parent: 1996, events: 1999 });
      expect(notes.filter(({ kind }) => kind === 'unvalidated')).toMatchObject([
        { items: ['Foreign key "of_parent" of "child"'] },
      ]);
      await expectSame(from, to);
    },
  );

  test.each(vendors)('into %s does not trust the rows that it kept', async (vendor) => {
    const [from, to] = [await shop(), absentDatabase(vendor)];
    const { link, failure } = await cutOff(from, to);
    expect(failure.message).toMatch(/Start the same transfer again to resume it\.$/);
    const kept = await keptChild(to);
    if (vendor === 'sqlite') appendFileSync(join(`${to.url}-staging`, kept), 'stray\t1\t1\tx\nhalf a r');
    else await to.exec(`UPDATE ${kept} SET note = 'edited' WHERE n = 3; DELETE FROM ${kept} WHERE n = 4`);
    expect((await copy(link, to, CHILD)).resumedRows).toBeGreaterThan(ROWS / 4);
    await expectSame(from, to, CHILD);
  });

  test('goes on by itself for as long as each attempt comes further, also into an existing table', async () => {
    const [from, to] = [await shop(), absentDatabase('postgres')];
    await copy(from, to, { ...CHILD, shapes: { child: { filter: 'n < 0' } } });
    const link = await startRelay(to);
    let chunks = 0;
    // Each of four attempts commits one chunk, and is cut off in the next. Restoring begins with an empty one.
    link.tap = (data) => (data.includes('FROM STDIN') && [2, 5, 8, 11].includes(++chunks) ? 'cut' : undefined);
    const { resumedRows } = await copy(from, link, { ...CHILD, load: { mode: 'append' } });
    expect([chunks > 11, resumedRows! > 0]).toEqual([true, true]);
    await expectSame(from, to, CHILD);
  });

  test("resumes partitions and formulas in a new schema, but not from another login's tables", async () => {
    const from = await databaseWith(
      'postgres',
      `CREATE SCHEMA s; CREATE TYPE s.mood AS ENUM ('low'); CREATE DOMAIN s.code AS int CHECK (VALUE > 0);
      CREATE FUNCTION s.twice(int) RETURNS int IMMUTABLE RETURN $1 * 2;
      CREATE TABLE s.parts (id s.code PRIMARY KEY, moods s.mood[], filler text) PARTITION BY HASH (id);
      CREATE TABLE s.even PARTITION OF s.parts FOR VALUES WITH (MODULUS 2, REMAINDER 0);
      CREATE TABLE s.odd PARTITION OF s.parts FOR VALUES WITH (MODULUS 2, REMAINDER 1);
      CREATE TABLE s.held (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, mood s.mood, two int GENERATED ALWAYS AS (s.twice(id)) STORED);
      INSERT INTO s.parts SELECT n, '{low}', repeat('x', 2000) FROM generate_series(1, 1000) n;
      INSERT INTO s.held (mood) SELECT 'low' FROM generate_series(1, 2000); ANALYZE`,
    );
    const to = await createDatabase('postgres');
    const limited = await withLogin(
      to,
      'GRANT CREATE ON DATABASE {database} TO {login}; GRANT CREATE ON SCHEMA public TO {login}',
    );
    const stop = () => kill(from, limited, '"s.parts","stage":"done"', { streams: 1 });
    await stop();
    await from.exec('UPDATE s.parts SET moods = NULL WHERE id = 1; DELETE FROM s.held WHERE id = 2');
    expect((await copy(from, limited)).resumedRows).toBe(999 + 1999);
    await expectSame(from, to);
    expect(await to.query("SELECT nspname FROM pg_namespace WHERE nspname ~ '^_data'")).toEqual([]);

    await from.exec('UPDATE s.parts SET moods = NULL WHERE id = 2');
    await stop();
    expect(await copy(from, to)).not.toHaveProperty('resumedRows');
    await expectSame(from, to);
  });

  test('finds the watermark of a first incremental load in the kept rows', async () => {
    const [from, to] = [await shop(), absentDatabase('postgres')];
    const options = { ...CHILD, load: { mode: 'incremental' as const, cursor: 'n' } };
    await kill(from, to, '"stage":"done"', { ...CHILD, ...options.load });
    expect((await copy(from, to, options)).resumedRows).toBe(ROWS);
    await from.exec(`INSERT INTO child (code, n) VALUES ('new', ${ROWS + 1})`);
    const { rows, inserted } = await copy(from, to, options);
    expect([rows < ROWS / 10, inserted]).toEqual([true, 1]);
  });

  test('leaves its rows to no other plan or transfer, and not for ever', async () => {
    const [from, to] = [await shop(), absentDatabase('postgres')];
    const other = () => copy(from, to, { tables: ['events'] }, { definition: 'other' });
    const { link } = await cutOff(from, to);
    await other();
    await keptChild(to);
    const filtered = { ...CHILD, shapes: { child: { filter: 'n < 10' } } };
    expect(await copy(link, to, filtered)).not.toHaveProperty('resumedRows');
    await expectSame(from, to, filtered);

    await cutOff(from, to, { replaceExisting: true });
    const sameTable = await copy(from, to, { ...filtered, replaceExisting: true }, { definition: 'third' });
    expect([sameTable.resumedRows, await stagingOf(to)]).toEqual([undefined, []]);

    await cutOff(from, to, { replaceExisting: true });
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 73 * 3600_000, shouldAdvanceTime: true });
    await other();
    expect(await stagingOf(to)).toEqual([]);
  });

  test.each(vendors)('into %s leaves nothing when it is cancelled, even between two attempts', async (vendor) => {
    const from = await shop();
    for (const point of [/"stage":"indexing"/, /Trying again/]) {
      const [to, link, controller] = [absentDatabase(vendor), await startRelay(from), new AbortController()];
      if (point.test('Trying again')) link.tap = cutAfterBytes(5e6);
      const onProgress = (event: ProgressEvent) => point.test(JSON.stringify(event)) && controller.abort();
      const { kind } = await failureOf(copy(link, to, CHILD, { signal: controller.signal, onProgress }));
      expect([kind, await to.exists(), existsSync(`${to.url}-staging`)]).toEqual(['cancelled', false, false]);
    }
  });
});
