import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import type { Vendor } from '../../../test-support/clients.ts';
import { absentDatabase, createCli, missing, type TestDatabase } from '../../../test-support/index.ts';
import { otherUser } from '../../../test-support/other-user.ts';
import { startPooler } from '../../../test-support/pooler.ts';
import { cutAfterBytes, startRelay, type Tap } from '../../../test-support/relay.ts';
import { copy, databaseWith, type End, failureOf, numbers, tablesOf } from '../../../test-support/transfers.ts';

const ROWS = 10_000;
const LIMIT_SECONDS = 1.2;
const COUNT = 'SELECT count(*) FROM t';

const filled = (vendor: Vendor) =>
  databaseWith(
    vendor,
    `CREATE TABLE t (id int PRIMARY KEY, pad varchar(80)); INSERT INTO t SELECT n, '${'x'.repeat(80)}' FROM ${numbers(vendor, ROWS)}`,
  );

function stallAfterBytes(bytes: number): Tap {
  const isDue = cutAfterBytes(bytes);
  return (...chunk) => isDue(...chunk) && 'stall';
}

/** Copies, and gives all that the run said. */
async function narrated(from: End, to: End, options = {}) {
  const said: string[] = [];
  await copy(from, to, options, { onProgress: (event) => event.type === 'status' && said.push(event.message) });
  return said.join(' ');
}

beforeEach(() => void vi.stubEnv('DATAPORTAL_SILENCE_SECONDS', String(LIMIT_SECONDS)));
afterEach(() => void vi.unstubAllEnvs());

describe.for(['postgres', 'mysql', 'pgbouncer'] as const)('%s', (kind) => {
  const vendor = kind === 'mysql' ? kind : 'postgres';
  if (missing(kind, vendor, 'sqlite')) return test.skip('needs a server');
  const reach = async (database: TestDatabase) => (kind === 'pgbouncer' ? startPooler(database) : database);

  test('a source connection that goes silent is given up, with its locks, and the run starts over', async () => {
    const [from, to] = [await filled(vendor), absentDatabase('sqlite')];
    const relay = await startRelay(await reach(from));
    relay.tap = stallAfterBytes(300_000);
    expect(await narrated(relay, to)).toContain('went silent. Trying again');
    expect(await to.query(COUNT)).toEqual([String(ROWS)]);
    // A pooled backend gets no signal, so its locks last until the pooler sees the connection end.
    if (kind !== 'pgbouncer') await from.exec('DROP TABLE t');
  });

  test('a destination connection that goes silent is given up, and the run starts over', async () => {
    const [from, to] = [await filled('sqlite'), await databaseWith(vendor, 'SELECT 1')];
    const relay = await startRelay(await reach(to));
    relay.tap = stallAfterBytes(300_000);
    expect(await narrated(from, relay)).toContain('went silent. Trying again');
    expect(await to.query(COUNT)).toEqual([String(ROWS)]);
  });

  test('a slow query is left alone, and so is the load that waits for it', async () => {
    const [from, to] = [await filled(vendor), await databaseWith(vendor, 'SELECT 1')];
    const nap = `${vendor === 'mysql' ? '' : 'pg_'}sleep(${LIMIT_SECONDS * 2})`;
    const query = `SELECT id, pad FROM t WHERE CASE WHEN id = ${ROWS - 1} THEN concat(${nap}) <> 'x' ELSE true END`;
    expect(await narrated(await reach(from), await reach(to), { query })).not.toContain('Trying again');
    expect(await to.query('SELECT count(*) FROM query')).toEqual([String(ROWS)]);
  });

  test('a wait for a lock is left alone', async () => {
    const [from, to] = [await filled(vendor), absentDatabase('sqlite')];
    const holder = otherUser(from);
    await holder.query(vendor === 'mysql' ? 'LOCK TABLES t WRITE' : 'BEGIN; LOCK t');
    const relay = await startRelay(await reach(from));
    const run = narrated(relay, to);
    // Each question about a quiet session takes a connection, and three bad answers would end the session.
    await expect.poll(() => relay.connections, { timeout: 60_000 }).toBeGreaterThan(7);
    await holder.query(vendor === 'mysql' ? 'UNLOCK TABLES' : 'COMMIT');
    expect(await run).not.toContain('Trying again');
  });

  test.skipIf(kind === 'pgbouncer')('a server that answers nothing any more fails the run', async () => {
    const [from, to] = [await filled(vendor), absentDatabase('sqlite')];
    const relay = await startRelay(from);
    const isDue = stallAfterBytes(300_000);
    relay.tap = (...chunk) => {
      relay.isDown ||= isDue(...chunk) === 'stall';
      return relay.isDown ? 'stall' : undefined;
    };
    expect((await failureOf(copy(relay, to))).message).toMatch(/went silent.*Cannot reach/);
    expect(await to.exists()).toBe(false);
  });

  test.skipIf(kind === 'pgbouncer')(
    'after an outage, the lock that the server still keeps for the run is taken back',
    async () => {
      vi.stubEnv('DATAPORTAL_RETRY_SECONDS', undefined);
      const [from, to] = [await filled('sqlite'), await databaseWith(vendor, 'SELECT 1')];
      const relay = await startRelay(to);
      const isDue = cutAfterBytes(300_000);
      relay.tap = (...chunk) => void (isDue(...chunk) && (relay.stallAll(), (relay.isDown = true)));
      const said: string[] = [];
      await copy(
        from,
        relay,
        {},
        {
          onProgress(event) {
            if (event.type === 'status' && said.push(event.message) && event.message.includes('Waiting up to'))
              relay.isDown = false;
          },
        },
      );
      expect([said.join(' '), await to.query(COUNT)]).toEqual([expect.stringContaining('went silent'), [String(ROWS)]]);
    },
  );

  test.skipIf(kind === 'pgbouncer')('a server that is away for a while is waited for', async () => {
    vi.stubEnv('DATAPORTAL_RETRY_SECONDS', undefined);
    const [from, to] = [await filled('sqlite'), absentDatabase(vendor)];
    const relay = await startRelay(to);
    const isDue = cutAfterBytes(300_000);
    relay.tap = (...chunk) => isDue(...chunk) && ((relay.isDown = true), 'cut');
    await copy(
      from,
      relay,
      {},
      {
        onProgress: (event) =>
          event.type === 'status' && /Waiting up to 180 s/.test(event.message) && (relay.isDown = false),
      },
    );
    expect([await to.query(COUNT), await tablesOf(to)]).toEqual([[String(ROWS)], ['_dataportal', 't']]);
  });

  test.skipIf(kind === 'pgbouncer').each([
    ['the load', /FROM STDIN|LOAD DATA|INSERT INTO \S*_dataportal_/],
    ['the commit', /COMMIT\0|RENAME TABLE/],
  ])('a cancel ends the process when all went silent in %s', async (_, statement) => {
    const [from, to] = [await filled('sqlite'), absentDatabase(vendor)];
    const relay = await startRelay(to);
    let isSilent = false;
    relay.tap = (chunk, direction) => {
      isSilent ||= direction === 'up' && statement.test(chunk.toString());
      return isSilent ? 'stall' : undefined;
    };
    const cli = createCli({ DATAPORTAL_SILENCE_SECONDS: '1000', DATAPORTAL_CANCEL_SECONDS: '1' });
    const run = cli.start(['transfer', '--from', from.url, '--to', relay.url]);
    await vi.waitFor(() => expect(isSilent).toBe(true), 60_000);
    const { status, stderr } = await run.stop('SIGINT');
    expect([status, stderr]).toEqual([1, expect.stringContaining('all of the run or none')]);
  });
});
