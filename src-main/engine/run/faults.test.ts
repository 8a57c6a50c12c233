import { setTimeout } from 'node:timers/promises';
import { describe, expect, test, vi } from 'vitest';
import { absentDatabase, createCli, missing, type Vendor } from '../../../test-support/index.ts';
import { canMount, onSmallDisk } from '../../../test-support/small-disk.ts';
import { otherUser } from '../../../test-support/other-user.ts';
import { cutAfterBytes, startRelay } from '../../../test-support/relay.ts';
import { copy, databaseWith, failureOf, tablesOf, vendors } from '../../../test-support/transfers.ts';
import { CLEAN, ROWS, STATE, stateOf, versioned, whole } from '../../../test-support/versioned.ts';

const otherServer = (vendor: Vendor) => (vendor === 'postgres' ? 'mysql' : 'postgres');

describe.skipIf(missing(...vendors)).each(vendors)('a %s destination', (vendor) => {
  test('shows readers one whole copy while two processes race to write it', async () => {
    const [from, to, cli] = [await versioned(vendor), absentDatabase(vendor), createCli()];
    const race = () => Promise.all([0, 1].map(() => cli.run(['transfer', '--from', from.url, '--to', to.url])));
    expect((await race()).map(({ status, stderr }) => status && stderr)).toEqual([0, 0]);
    await from.advance();
    const [reader, seen] = [otherUser(to), new Set<string>()];
    let outcomes;
    const racing = race().then((each) => (outcomes = each));
    for (; !outcomes; await setTimeout(20)) seen.add((await reader.query(STATE)).join());
    expect((await racing).map(({ status, stderr }) => status && stderr)).toEqual([0, 0]);
    seen.add((await reader.query(STATE)).join());
    expect([[...seen], await tablesOf(to)]).toEqual([[whole(1), whole(2)], CLEAN]);
  });

  test.each(['loading', 'indexing', 'done'])('is unchanged and tidy after a cancellation while %s', async (stage) => {
    const [from, to] = [await versioned(otherServer(vendor)), absentDatabase(vendor)];
    await copy(from, to);
    await from.advance();
    const cancel = new AbortController();
    const error = await failureOf(
      copy(
        from,
        to,
        {},
        {
          signal: cancel.signal,
          onProgress: (event) => event.type === 'table' && event.stage === stage && cancel.abort(),
        },
      ),
    );
    expect([error.kind, await stateOf(to), await tablesOf(to)]).toEqual(['cancelled', whole(1), CLEAN]);
  });

  test('gets each row once when the source connection is cut, and nothing if it stays so', async () => {
    const [from, to] = [await versioned(otherServer(vendor)), absentDatabase(vendor)];
    const relay = await startRelay(from);
    const said: string[] = [];
    relay.tap = cutAfterBytes(900_000);
    await copy(
      relay,
      to,
      { load: { mode: 'append' } },
      { onProgress: (event) => event.type === 'status' && said.push(event.message) },
    );
    expect([said.join(' '), await stateOf(to)]).toEqual([expect.stringContaining('was lost. Trying again'), whole(1)]);

    await from.advance();
    const cut = cutAfterBytes(900_000);
    relay.tap = (...chunk) => cut(...chunk) && ((relay.isDown = true), 'cut');
    expect((await failureOf(copy(relay, to))).message).toMatch(/connection to \w+ at .* was lost/);
    expect([await stateOf(to), await tablesOf(to)]).toEqual([whole(1), CLEAN]);
  });

  test.skipIf(vendor === 'sqlite')('survives a cut of its own connection, while loading or for good', async () => {
    const [from, to] = [await versioned('sqlite'), absentDatabase(vendor)];
    const relay = await startRelay(to);
    relay.tap = cutAfterBytes(900_000);
    await copy(from, relay);
    expect([await stateOf(to), await tablesOf(to)]).toEqual([whole(1), CLEAN]);

    await from.advance();
    const cut = cutAfterBytes(900_000);
    relay.tap = (...chunk) => cut(...chunk) && ((relay.isDown = true), 'cut');
    expect([(await failureOf(copy(from, relay))).kind, await stateOf(to)]).toEqual(['interrupted', whole(1)]);
    await copy(from, to);
    expect([await stateOf(to), await tablesOf(to)]).toEqual([whole(2), CLEAN]);
  });

  test.skipIf(vendor === 'sqlite').each(['cut', 'cut-after'] as const)(
    'appends once when the commit meets a %s',
    async (verdict) => {
      const [from, to] = [
        await databaseWith('sqlite', 'CREATE TABLE t (n int); INSERT INTO t VALUES (1)'),
        absentDatabase(vendor),
      ];
      await copy(from, to);
      const relay = await startRelay(to);
      let [wroteLedger, cuts] = [false, 0];
      relay.tap = (chunk) => {
        wroteLedger ||= /INSERT INTO \S*_dataportal\W/.test(chunk.toString());
        return wroteLedger && chunk.includes('COMMIT') && cuts++ === 0 ? verdict : undefined;
      };
      await copy(from, relay, { load: { mode: 'append' } });
      expect([cuts > 0, await to.query('SELECT n FROM t'), await tablesOf(to)]).toEqual([
        true,
        ['1', '1'],
        ['_dataportal', 't'],
      ]);
    },
  );

  test.skipIf(vendor === 'sqlite').each([
    ['a further connection is set up', /SET NAMES|'client_encoding'/, 2],
    ['the replaced tables are dropped', /DROP TABLE (IF EXISTS )?\S*_dataportal_/, 1],
  ])('is whole and tidy after a cut while %s', async (_, statement, turn) => {
    const [from, to] = [await versioned('sqlite'), absentDatabase(vendor)];
    await copy(from, to);
    await from.advance();
    const relay = await startRelay(to);
    let seen = 0;
    relay.tap = (chunk) => (statement.test(chunk.toString()) && ++seen === turn ? 'cut' : undefined);
    await copy(from, relay);
    expect([seen > turn, await stateOf(to), await tablesOf(to)]).toEqual([true, whole(2), CLEAN]);
  });

  test.runIf(vendor === 'mysql')('is not left behind by a run that is cancelled as it is made', async () => {
    const [from, to, cancel] = [await versioned('sqlite'), absentDatabase(vendor), new AbortController()];
    const relay = await startRelay(to);
    let isAsked = false;
    relay.tap = (chunk) => void (isAsked ? cancel.abort() : (isAsked = chunk.includes('CREATE DATABASE')));
    expect((await failureOf(copy(from, relay, {}, { signal: cancel.signal }))).kind).toBe('cancelled');
    await expect(to.query('SELECT 1')).rejects.toThrow(/Unknown database/);
  });

  // Mounting a small disk takes root.
  test.runIf(canMount || vendor === 'mysql')('is unchanged when its disk fills up', async () => {
    const [from, { to, fill, free }] = [await versioned('sqlite'), await onSmallDisk(vendor)];
    await copy(from, to);
    await from.advance();
    await from.exec('UPDATE parent SET pad = pad || pad || pad');
    await fill();
    expect((await failureOf(copy(from, to))).message).toMatch(/is full|No space left/);
    expect(await stateOf(to)).toBe(whole(1));
    await free();
    await copy(from, to);
    expect([await stateOf(to), await tablesOf(to)]).toEqual([whole(2), CLEAN]);
  });
});

describe.skipIf(missing(...vendors)).each(vendors)('a %s source', (vendor) => {
  test('with busy writers gives copies that are each from one moment, and fails none of theirs', async () => {
    const [from, to] = [await versioned(vendor), absentDatabase('sqlite')];
    await from.exec(
      { sqlite: 'PRAGMA journal_mode = WAL', mysql: 'ANALYZE TABLE parent, child', postgres: 'ANALYZE' }[vendor],
    );
    let isOver = false;
    const errors: string[] = [];
    const writers = [0, 1].map(async (writer) => {
      const session = otherUser(from);
      for (let id = ROWS + 1 + writer; !isOver; id += 2) {
        errors.push(...(await session.query(`BEGIN; INSERT INTO parent VALUES (${id}, 1, '')`)));
        errors.push(...(await session.query(`INSERT INTO child VALUES (${id}, 1, ${id}); COMMIT`)));
      }
    });
    const sizes = new Set();
    for (let run = 0; run < 6; run++) {
      const { tables, notes } = await copy(from, to);
      expect([tables[0]?.rows, notes.filter(({ kind }) => kind === 'unvalidated')]).toEqual([tables[1]?.rows, []]);
      sizes.add(tables[0]?.rows);
    }
    isOver = true;
    await Promise.all(writers);
    expect(sizes.size).toBeGreaterThan(1);
    expect(errors).toEqual([]);
  });

  test.skipIf(vendor === 'sqlite')('is read again when a further connection is cut at its login', async () => {
    const [from, to] = [await versioned(vendor), absentDatabase('sqlite')];
    await from.exec(vendor === 'mysql' ? 'ANALYZE TABLE parent, child' : 'ANALYZE');
    const relay = await startRelay(from);
    const user = `${new URL(from.url).username}\0`;
    let logins = 0;
    relay.tap = (chunk, direction) =>
      direction === 'up' && chunk.includes(user) && ++logins === 2 ? 'cut' : undefined;
    await copy(relay, to, { tables: vendor === 'postgres' ? ['parent'] : undefined });
    expect([logins > 2, await to.query('SELECT count(*) FROM parent')]).toEqual([true, [String(ROWS)]]);
  });

  test.skipIf(vendor === 'sqlite')('stops its query when the run is cancelled', async () => {
    const [from, cancel] = [
      await databaseWith(vendor, 'CREATE TABLE t (n int); INSERT INTO t VALUES (100)'),
      new AbortController(),
    ];
    const running = () =>
      from.query(
        vendor === 'postgres'
          ? "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'"
          : "SELECT count(*) FROM information_schema.processlist WHERE db = database() AND state = 'User sleep'",
      );
    const query = `SELECT n FROM t WHERE ${vendor === 'postgres' ? 'pg_sleep(n) IS NOT NULL' : 'sleep(n) = 0'}`;
    const run = failureOf(copy(from, absentDatabase('sqlite'), { query }, { signal: cancel.signal }));
    await vi.waitFor(async () => expect(await running()).toEqual(['1']), 30_000);
    cancel.abort();
    expect((await run).kind).toBe('cancelled');
    await vi.waitFor(async () => expect(await running()).toEqual(['0']), 30_000);
  });
});
