import { Readable } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { type TestServer, absentDatabase, missing, startServer } from '../../../test-support/index.ts';
import { openRelay } from '../../../test-support/relay.ts';
import { copy, databaseWith, engine, failureOf, numbers, transferOf } from '../../../test-support/transfers.ts';
import { connections } from '../../connectors/endpoints.ts';
import { decodeRows } from '../rows/codec.ts';
import { SlicedRead } from '../rows/sliced-read.ts';
import { inSession } from '../session.ts';
import { SharedBatches } from './shared-batches.ts';

const servers = ['postgres', 'mysql'] as const;
const ROWS = 12_000;
/** MySQL's connections share an instant only while nobody else commits, as other tests do. */
let quiet: TestServer;

/** A table `t` of `columns`, filled by `values` of the number `n`. */
async function filled(vendor: (typeof servers)[number], columns: string, values: string, rows = ROWS) {
  const analyze = vendor === 'mysql' ? 'ANALYZE TABLE t' : 'ANALYZE t';
  const fill = `INSERT INTO t SELECT ${values}, repeat('x', 200) FROM ${numbers(vendor, rows)}`;
  return databaseWith(
    vendor,
    `CREATE TABLE t (${columns.replace('…', 'filler text')}); ${fill}; ${analyze}`,
    vendor === 'mysql' ? quiet.url : undefined,
  );
}

/** A slow link, and the number of connections that carried rows over it. */
async function slowLink(database: { url: string }, statement: RegExp, bytesPerSecond: number) {
  const relay = await openRelay(database, 0, bytesPerSecond);
  onTestFinished(relay.close);
  const link = { url: relay.url, statements: 0 };
  relay.tap = (chunk, direction) =>
    void (direction === 'up' && statement.test(chunk.toString('latin1', 0, 2000)) && link.statements++);
  return link;
}

test('any number of readers gives each batch once, and all of them stop when the rows are left', async () => {
  const property = fc.asyncProperty(
    fc.array(fc.nat(4), { minLength: 1 }),
    fc.nat(3),
    fc.nat(30),
    fc.integer({ min: 1, max: 3 }),
    async (sizes, more, most, stride) => {
      let open = 0;
      const read = new SlicedRead(
        async function* ({ index, last = index }) {
          open++;
          try {
            for (let slice = index; slice <= last; slice++)
              for (let at = 0; at < sizes[slice]!; at++)
                yield await setImmediate({ data: Buffer.of(slice, at), rows: 1 });
          } finally {
            open--;
          }
        },
        sizes.length,
        () => stride,
      );
      const seen = [];
      for await (const { data } of read.batches()) {
        if (seen.push(data.join()) > most) break;
        if (seen.length <= more) void read.addReader();
      }
      const total = sizes.reduce((sum, size) => sum + size, 0);
      expect([seen.length, new Set(seen).size, open]).toEqual([Math.min(total, most + 1), seen.length, 0]);
    },
  );
  await fc.assert(property, { seed: 21 });
});

test('a loader that joins late gets the batches until it has had as much as the first', async () => {
  const shared = new SharedBatches(
    (async function* () {
      for (let at = 0; at < 10; at++) yield await setImmediate({ data: Buffer.of(at), rows: 1 });
    })(),
  );
  const [first, late] = [{ bytes: 4 }, { bytes: 0 }];
  await Promise.all([first, late].map((loader) => Readable.from(shared.take(loader, () => false)).toArray()));
  expect([first.bytes, late.bytes]).toEqual([7, 7]);
});

describe.skipIf(missing(...servers, 'sqlite'))('a large table', () => {
  beforeAll(async () => void (quiet = await startServer('mysql')));
  afterAll(() => quiet.stop());

  test.each([
    ['postgres', 'id int, …', 'n % 7'],
    ['mysql', 'id int PRIMARY KEY, …', 'n - 500'],
    ['mysql', 'id bigint unsigned PRIMARY KEY, …', 'if(n = 1, 18446744073709551615, n)'],
    ['mysql', 'id varchar(40) CHARSET latin1 PRIMARY KEY, …', "concat(elt(n % 4 + 1, 'a''', 'É\\\\', 'Z', ' '), n)"],
    ['mysql', 'kind int, id binary(16), …, PRIMARY KEY (kind, id)', 'n % 2, unhex(md5(n))'],
  ] as const)('of %s with %s is cut into even slices of one instant', async (vendor, columns, values) => {
    const from = await filled(vendor, columns, values);
    const all = (await from.query('SELECT count(*) FROM t')).map(Number);
    const slices = await inSession(connections, undefined, async (session) => {
      const source = await session.openSource(transferOf(from, from).from);
      const snapshot = await source.snapshot({ tables: [{ name: 't' }] });
      expect(snapshot.sliceable).toEqual([{ name: 't' }]);
      await from.exec('DELETE FROM t');
      const [table, names] = [{ name: 't' }, snapshot.tables[0]!.columns.map(({ name }) => name)];
      const read = async (index: number, last?: number) => {
        const rows = [];
        for await (const batch of snapshot.read({ table, columns: names, slice: { index, count: 4, last } }))
          rows.push(...decodeRows(batch).map(String));
        return rows;
      };
      const [two, zero, three, one] = await Promise.all([read(2), read(0), read(3), read(1)]);
      expect([await read(0, 1), await read(1, 2), await read(2, 3)]).toEqual([
        zero.concat(one),
        one.concat(two),
        two.concat(three),
      ]);
      return [zero, one, two, three];
    });
    expect([slices.flat().length]).toEqual(all);
    if (vendor === 'mysql') expect(new Set(slices.flat()).size).toBe(ROWS);
    for (const { length } of slices) expect(length).toBeGreaterThan(ROWS / 8);
  });

  test('is read over several connections from a slow source, partitions included', async () => {
    const from = await databaseWith(
      'postgres',
      `CREATE TABLE t (id int, filler text) PARTITION BY RANGE (id); CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (3000);
       CREATE TABLE high PARTITION OF t DEFAULT; INSERT INTO t SELECT n, repeat('x', 200) FROM ${numbers('postgres', ROWS)}; ANALYZE`,
    );
    const [link, to] = [await slowLink(from, /SET TRANSACTION SNAPSHOT/, 1e6), absentDatabase('sqlite')];
    await copy(link, to, { tables: ['t'], streams: 3 });
    expect(link.statements).toBe(3);
    expect(await to.query('SELECT count(*), count(DISTINCT id) FROM t')).toEqual([`${ROWS}|${ROWS}`]);
  });

  describe.each(servers)('goes to a slow %s', (vendor) => {
    const loads = { postgres: /COPY .* FROM STDIN/, mysql: /SET sql_notes = \d($|;)/ }[vendor];
    // The system's buffers take some megabytes before a sender notices that the link is slow.
    const source = (id: string) => filled('postgres', 'id serial, v int, …', `${id}, n`, 80_000);

    test('over several connections', async () => {
      const [from, to] = [await source('n'), absentDatabase(vendor)];
      await from.exec('ALTER TABLE t ADD PRIMARY KEY (id)');
      const link = await slowLink(to, loads, 6e6);
      expect((await copy(from, link, { streams: 3 })).rows).toBe(80_000);
      expect(link.statements).toBeGreaterThanOrEqual(4);
      expect((await engine.verify(transferOf(from, to))).same).toBe(true);
    });

    test('and a value that a later chunk refuses is named, with nothing left', async () => {
      const [from, to] = [await source('n'), absentDatabase(vendor)];
      await from.exec('UPDATE t SET v = 100000 WHERE id = 79000; UPDATE t SET v = 1 WHERE id <> 79000');
      const shapes = { t: { columns: { v: { type: 'smallint' } } } };
      const { message } = await failureOf(copy(from, await slowLink(to, loads, 6e6), { streams: 3, shapes }));
      expect(message).toContain('100000');
      expect(await to.exists()).toBe(false);
    });
  });

  test('is read over one connection, and no faster than the rate, where the user says so', async () => {
    const [from, to] = [await filled('postgres', 'id int, …', 'n'), absentDatabase('sqlite')];
    const link = await slowLink(from, /SET TRANSACTION SNAPSHOT/, 4e6);
    await copy(link, to, { streams: 1 });
    expect(link.statements).toBe(1);
    const { bytes, seconds } = await copy(from, absentDatabase('sqlite'), { maxBytesPerSecond: 4e6 });
    expect(bytes / seconds).toBeLessThan(4e6 * 1.7);
  });
});
