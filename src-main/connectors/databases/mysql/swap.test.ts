/** The runs that MySQL cannot make one step of, and servers that are stricter than most. */
import { describe, expect, onTestFinished, test } from 'vitest';
import { type TestDatabase, absentDatabase, createCli, missing, startServer } from '../../../../test-support/index.ts';
import { otherUser } from '../../../../test-support/other-user.ts';
import { startRelay } from '../../../../test-support/relay.ts';
import { copy, databaseWith, failureOf, tablesOf } from '../../../../test-support/transfers.ts';
import { copied, refused } from '../../kit/conformance/harness.ts';

const CLEAN = ['_dataportal', 'kinds', 'sales'];
const STATE = 'SELECT v FROM kinds; SELECT count(*) FROM sales';

async function loaded() {
  const from = await databaseWith(
    'postgres',
    `CREATE TABLE kinds (v int); CREATE TABLE sales (id int PRIMARY KEY, price numeric(5,1) NOT NULL);
     INSERT INTO kinds VALUES (1); INSERT INTO sales VALUES (1, 1.5)`,
  );
  const to = absentDatabase('mysql');
  await copy(from, to);
  return { from, to };
}

/** A login with the privileges that the notes ask for. It cannot lock tables, so it sends its RENAME unawares. */
async function plainLogin(to: TestDatabase) {
  await to.exec(`CREATE USER ${to.name} IDENTIFIED BY 'secret';
    GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, INDEX, REFERENCES, DROP, TRIGGER ON ${to.name}.* TO ${to.name}`);
  onTestFinished(() => to.exec(`DROP USER ${to.name}`));
  return Object.assign(new URL(to.url), { username: to.name, password: 'secret' }).href;
}

describe.skipIf(missing('mysql', 'postgres'))('a MySQL destination', () => {
  test.each(['the next run', 'the run itself'])('has a RENAME that was cut off finished by %s', async (who) => {
    const { from, to } = await loaded();
    await from.exec('UPDATE kinds SET v = 2; UPDATE sales SET id = 2');
    const [url, reader] = [await plainLogin(to), otherUser(to)];
    await reader.query('BEGIN; SELECT * FROM kinds');
    const run = createCli().start(['transfer', '--from', from.url, '--to', url, '--shape', 'sales:mode=append']);
    const waiting = () =>
      to.query(
        "SELECT id FROM information_schema.processlist WHERE db = database() AND info LIKE 'RENAME%' AND state LIKE 'Waiting%'",
      );
    await expect.poll(waiting, { timeout: 100_000 }).toHaveLength(1);
    const [id] = await waiting();
    if (who === 'the next run') await run.stop('SIGKILL');
    // The server may have noticed the death by itself.
    await to.exec(`KILL ${id}`).catch(() => undefined);
    await expect.poll(waiting, { timeout: 100_000 }).not.toContain(id);
    await reader.query('COMMIT');
    if (who === 'the next run') {
      expect(await to.query(STATE)).toEqual(['1', '2']);
      await copy(from, { url }, { tables: ['sales'], load: { mode: 'upsert' } });
    } else expect((await run.done).status).toBe(0);
    expect([await to.query(STATE), await tablesOf(to)]).toEqual([['2', '2'], CLEAN]);
  });

  const definition = (to: TestDatabase) => to.query('SHOW CREATE TABLE sales');
  const restructure = { tables: ['sales'], load: { mode: 'append' }, restructure: true } satisfies Parameters<
    typeof copy
  >[2];
  const CHANGE = 'ALTER TABLE sales ADD note text, ALTER price TYPE numeric(9,3), ALTER price DROP NOT NULL';

  test('loses its restructuring when the rows do not fit', async () => {
    const { from, to } = await loaded();
    const before = await definition(to);
    await from.exec(CHANGE);
    expect((await failureOf(copy(from, to, restructure))).message).toMatch(/nothing was changed.*Duplicate/);
    expect([await definition(to), await tablesOf(to)]).toEqual([before, CLEAN]);
  });

  test('has an interrupted restructuring undone by the next run, except where others have made use of it', async () => {
    const { from, to } = await loaded();
    const before = await definition(to);
    await from.exec(`${CHANGE}; UPDATE sales SET id = 2`);
    const relay = await startRelay(to);
    relay.tap = (chunk) => (chunk.includes('INSERT INTO `sales`') ? ((relay.isDown = true), 'cut') : undefined);
    await failureOf(copy(from, relay, restructure));
    expect((await definition(to)).join()).toContain('`note`');
    await copy(from, to, { tables: ['kinds'] });
    expect([await definition(to), await tablesOf(to)]).toEqual([before, CLEAN]);

    relay.isDown = false;
    await failureOf(copy(from, relay, restructure));
    await to.exec("INSERT INTO sales VALUES (3, 0.125, 'mine')");
    await copy(from, to, { tables: ['kinds'] });
    expect(await to.query('SELECT * FROM sales WHERE id = 3')).toEqual(['3|0.125|mine']);
  });

  test('that requires keys and takes only small statements gets every table and value', async () => {
    const settings = { innodb_force_primary_key: 'ON', local_infile: 'OFF', max_allowed_packet: '1M' };
    const server = await startServer('mysql', { settings });
    onTestFinished(() => server.stop());
    const from = await databaseWith(
      'postgres',
      `CREATE TABLE t (my_row_id int, b bytea, s text);
       INSERT INTO t VALUES (1, decode(repeat('00ff5c', 300000), 'hex'), repeat('é''', 300000)), (1, '', '')`,
    );
    const to = await copied(from, absentDatabase('mysql', server.url));
    expect(to.notes).toEqual([expect.stringMatching(/^"t" gets an invisible column as its primary key/)]);
    await copy(from, to, { load: { mode: 'append' } });
    expect(await to.query("SELECT * FROM t WHERE s = ''")).toEqual(['1||', '1||']);
    await from.exec('UPDATE t SET s = s || s');
    expect((await failureOf(copy(from, to))).message).toMatch(/max_allowed_packet/);
  });

  test('refuses bytes that are no text, also in a small table', async () => {
    const from = await databaseWith('sqlite', "CREATE TABLE t (s TEXT); INSERT INTO t VALUES (CAST(x'61ff' AS TEXT))");
    expect(await refused(from, 'mysql')).toMatch(/column "s", row 1.* not valid text/);
  });
});
