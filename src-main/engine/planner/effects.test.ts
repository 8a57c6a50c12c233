import { describe, expect, test } from 'vitest';
import { absentDatabase, createCli, freePort, missing } from '../../../test-support/index.ts';
import { withLogin } from '../../../test-support/logins.ts';
import { succeed } from '../../../test-support/portal.ts';
import { serve } from '../../../test-support/service.ts';
import {
  copy,
  databaseWith,
  engine,
  failureOf,
  tablesOf,
  transferOf,
  vendors,
} from '../../../test-support/transfers.ts';
import { connections } from '../../connectors/endpoints.ts';
import { createEngine } from '../index.ts';

const twoTables = `CREATE TABLE a (id int PRIMARY KEY, v varchar(9)); CREATE TABLE b (id int PRIMARY KEY);
  INSERT INTO a VALUES (1, 'one'), (2, 'two'); INSERT INTO b VALUES (5)`;

describe.skipIf(missing(...vendors)).each(vendors)('in a %s destination', (vendor) => {
  async function copied(sql = twoTables) {
    const [from, to] = [await databaseWith('sqlite', sql), absentDatabase(vendor)];
    await copy(from, to);
    return { from, to };
  }

  test('a confirmation covers the tables that it named, and no later one', async () => {
    const [from, to] = [
      await databaseWith('sqlite', twoTables),
      await databaseWith(vendor, 'CREATE TABLE old (n int)'),
    ];
    const options = { removeOthers: true };
    const { effects: confirmed } = await engine.plan(transferOf(from, to, options));
    await to.exec('CREATE TABLE late (n int); CREATE TABLE b (n int)');
    expect((await failureOf(copy(from, to, options, { confirmed }))).tables).toEqual(['b', 'late']);
    await to.exec('DROP TABLE late; DROP TABLE b');
    expect((await copy(from, to, options, { confirmed })).effects).toEqual(confirmed);
    expect(await tablesOf(to)).toEqual(['_dataportal', 'a', 'b']);
  });

  test('a snapshot stops at a column that was added to the copy, also when its table has left the source', async () => {
    const { from, to } = await copied();
    await to.exec("ALTER TABLE a ADD notes varchar(9); UPDATE a SET notes = 'mine'");
    const lost = { kind: 'lose-columns', table: 'a', columns: ['notes'], needs: 'dropColumns' };
    const error = await failureOf(copy(from, to, { replaceExisting: true }));
    expect([error.effects, error.message]).toEqual([
      expect.arrayContaining([lost]),
      expect.stringContaining('"notes"'),
    ]);
    await from.exec('ALTER TABLE a RENAME TO c');
    expect((await failureOf(copy(from, to))).effects).toContainEqual(lost);
    expect(await to.query('SELECT notes FROM a')).toEqual(['mine', 'mine']);
    expect((await copy(from, to, { dropColumns: true })).effects).toContainEqual(lost);
  });

  test('a column that has left the source is listed, and needs no permission', async () => {
    const { from, to } = await copied();
    await from.exec('ALTER TABLE a DROP v');
    expect((await copy(from, to)).effects).toContainEqual({ kind: 'lose-columns', table: 'a', columns: ['v'] });
  });

  test.each([{ mode: 'replace-rows' }, { mode: 'date-range', cursor: 'id', start: '1' }] as const)(
    "$mode keeps an added column's values by key",
    async (load) => {
      const { from, to } = await copied();
      await to.exec('ALTER TABLE a ADD notes varchar(9); UPDATE a SET notes = v');
      await from.exec(
        "UPDATE a SET v = 'ONE' WHERE id = 1; DELETE FROM a WHERE id = 2; INSERT INTO a VALUES (3, 'new')",
      );
      expect(await copy(from, to, { tables: ['a'], load })).toMatchObject({ inserted: 1, updated: 1, deleted: 1 });
      expect(await copy(from, to, { tables: ['a'], load })).toMatchObject({ inserted: 0, updated: 0, deleted: 0 });
      expect(await to.query('SELECT id, v, notes FROM a ORDER BY id')).toEqual(['1|ONE|one', '3|new|NULL']);
      expect((await failureOf(copy(from, to))).message).toContain('"notes"');
    },
  );

  test('without a key, replace-rows stops once an added column has values of its own', async () => {
    const { from, to } = await copied('CREATE TABLE t (n int); INSERT INTO t VALUES (1), (2)');
    const load = { mode: 'replace-rows' } as const;
    await to.exec("ALTER TABLE t ADD notes varchar(9) DEFAULT 'none'");
    expect(await copy(from, to, { load })).toMatchObject({ inserted: 2, updated: 0, deleted: 2 });
    await to.exec("UPDATE t SET notes = 'mine' WHERE n = 1");
    expect((await failureOf(copy(from, to, { load }))).remedies).toMatchObject([
      { option: 'mode', value: 'replace-rows' },
      { option: 'mode', value: 'upsert' },
      { option: 'dropColumns', value: true },
    ]);
    expect(await to.query('SELECT notes FROM t ORDER BY n')).toEqual(['mine', 'none']);
  });

  test.each(['snapshot', 'replace-rows'] as const)(
    'a source without any row does not wipe the copy by %s',
    async (mode) => {
      const { from, to } = await copied();
      await from.exec('DELETE FROM a; DELETE FROM b');
      const error = await failureOf(copy(from, to, { load: { mode }, replaceExisting: true }));
      expect(error).toMatchObject({ tables: ['a', 'b'], remedies: [{ option: 'allowEmpty', value: true }] });
      expect(await to.query('SELECT count(*) FROM a')).toEqual(['2']);
      expect(await copy(from, to, { load: { mode }, allowEmpty: true })).toMatchObject({ inserted: 0, deleted: 3 });
      expect(await copy(from, to, { load: { mode } })).toMatchObject({ inserted: 0, deleted: 0 });
    },
  );

  test('the range of deleted rows is in the plan, and their number in the result', async () => {
    const { from, to } = await copied();
    await from.exec('DELETE FROM a');
    const options = { tables: ['a'], load: { mode: 'date-range', cursor: 'id', start: '2', end: '9' } } as const;
    const effects = [{ kind: 'delete-rows', table: 'a', range: 'id >= 2 and id < 9' }];
    expect((await engine.plan(transferOf(from, to, { ...options, tables: ['a'] }))).effects).toEqual(effects);
    expect(await copy(from, to, { ...options, tables: ['a'] })).toMatchObject({ effects, inserted: 0, deleted: 1 });
  });
});

test.skipIf(missing('postgres', 'sqlite'))(
  'removing the others stays within the schemas that are written',
  async () => {
    const from = await databaseWith('sqlite', twoTables);
    const to = await databaseWith(
      'postgres',
      'CREATE TABLE pay (n int); CREATE SCHEMA hr; CREATE TABLE hr.people (n int)',
    );
    expect((await copy(from, to, { removeOthers: true })).dropped).toEqual(['pay']);
    expect(await tablesOf(to)).toEqual(['_dataportal', 'a', 'b', 'people']);
  },
);

test.skipIf(missing(...vendors)).each(['postgres', 'mysql'] as const)(
  'a table that someone creates in %s during the run is not overwritten',
  async (vendor) => {
    const [from, to] = [await databaseWith('sqlite', twoTables), await databaseWith(vendor, 'CREATE TABLE x (n int)')];
    const overtaken = createEngine({
      ...connections,
      async openDestination(endpoint, signal) {
        const destination = await connections.openDestination(endpoint, signal);
        const commit = destination.commit.bind(destination);
        destination.commit = (request) => to.exec('CREATE TABLE b AS SELECT 7 AS n').then(() => commit(request));
        return destination;
      },
    });
    expect(await failureOf(overtaken.transfer(transferOf(from, to)))).toMatchObject({
      kind: 'not-owner',
      tables: ['b'],
    });
    expect([await tablesOf(to), await to.query('SELECT n FROM b')]).toEqual([['b', 'x'], ['7']]);
  },
);

describe.skipIf(missing('mysql', 'sqlite'))('a table that the login can no longer see', () => {
  test.each(['directly', 'through a Portal'])('stays in the copy, read %s', async (way) => {
    const [admin, to] = [await databaseWith('mysql', twoTables), absentDatabase('sqlite')];
    const reader = await withLogin(admin, 'GRANT SELECT ON {database}.* TO {login}');
    const user = new URL(reader.url).username;
    let from = { url: reader.url };
    if (way !== 'directly') {
      const port = await freePort();
      const { cli } = await serve(createCli(), ['--portal-http', String(port)]);
      await succeed(cli, ['publish', 'Shop', '--from', reader.url, '--public']);
      from = { url: `portal://127.0.0.1:${port}/Shop` };
    }
    await copy(from, to);
    await admin.exec(`REVOKE SELECT ON ${admin.name}.* FROM ${user}; GRANT SELECT ON a TO ${user}`);
    const { notes, dropped } = await copy(from, to);
    expect([dropped, await to.query('SELECT id FROM b')]).toEqual([[], ['5']]);
    expect(notes.map(({ message }) => message)).toContainEqual(expect.stringMatching(/stay as they were.*"b"/));

    await admin.exec(`GRANT SELECT ON ${admin.name}.* TO ${user}; DROP TABLE b`);
    expect((await copy(from, to)).dropped).toEqual(['b']);
  });
});
