import { describe, expect, test } from 'vitest';
import { absentDatabase, createDatabase, missing } from '../../../test-support/index.ts';
import {
  copy,
  databaseWith,
  engine,
  failureOf,
  tablesOf,
  transferOf,
  vendors,
} from '../../../test-support/transfers.ts';

const twoTables = 'CREATE TABLE a (n int PRIMARY KEY); CREATE TABLE b (n int PRIMARY KEY); INSERT INTO a VALUES (1)';

describe.skipIf(missing(...vendors)).each(vendors)('a %s destination', (vendor) => {
  test("keeps someone else's table, unless replacing is allowed", async () => {
    const from = await databaseWith('sqlite', twoTables);
    const to = await databaseWith(
      vendor,
      'CREATE TABLE a (n int); INSERT INTO a VALUES (99); CREATE TABLE other (n int); CREATE VIEW v AS SELECT n FROM other',
    );
    for (const mode of ['snapshot', 'replace-rows', 'upsert'] as const) {
      const error = await failureOf(copy(from, to, { load: { mode } }));
      expect(error).toMatchObject({
        kind: 'not-owner',
        tables: ['a'],
        remedies: [{ option: 'replaceExisting', value: true }],
      });
    }
    expect([await tablesOf(to), await to.query('SELECT n FROM a')]).toEqual([['a', 'other'], ['99']]);

    const plan = await engine.plan(transferOf(from, to, { replaceExisting: true }));
    expect(plan.effects).toEqual([{ kind: 'overwrite', table: 'a', needs: 'replaceExisting' }]);
    expect((await copy(from, to, { replaceExisting: true })).effects).toEqual(plan.effects);
    expect(await tablesOf(to)).toEqual(['_dataportal', 'a', 'b', 'other']);
    expect((await copy(from, to, { removeOthers: true })).dropped).toEqual(['other']);
    expect([await tablesOf(to), await to.query('SELECT n FROM a')]).toEqual([['_dataportal', 'a', 'b'], ['1']]);
  });

  test('loses the tables that left the source, and only those', async () => {
    const from = await databaseWith('sqlite', twoTables);
    const to = await databaseWith(vendor, 'CREATE TABLE mine (n int)');
    await copy(from, to);
    await copy(from, to, { query: 'SELECT 1 AS n' });
    await from.exec('DROP TABLE b');
    await copy(from, to, { tables: ['a'], replaceExisting: true });
    expect(await tablesOf(to)).toEqual(['_dataportal', 'a', 'b', 'mine', 'query']);
    expect((await copy(from, to)).dropped).toEqual(['b']);
    expect(await tablesOf(to)).toEqual(['_dataportal', 'a', 'mine', 'query']);
  });

  test("takes another source's or definition's tables for someone else's", async () => {
    const [from, other] = [await databaseWith('sqlite', twoTables), await databaseWith('sqlite', twoTables)];
    const to = absentDatabase(vendor);
    await copy(from, to);
    expect((await failureOf(copy(other, to))).tables).toEqual(['a', 'b']);
    await copy(from, to, {}, { definition: 'Nightly' });
    expect((await failureOf(copy(from, to, {}, { definition: 'Weekly' }))).kind).toBe('not-owner');
    expect((await failureOf(copy(from, to, {}, { definition: 'Nightly', definitionId: 'new' }))).kind).toBe(
      'not-owner',
    );
    await other.exec('DROP TABLE b');
    expect((await failureOf(copy(other, to, {}, { definition: 'Nightly' }))).tables).toEqual(['a']);
    await copy(other, to, { replaceExisting: true }, { definition: 'Nightly' });
    await copy(other, to, {}, { definition: 'Nightly' });
    expect(await tablesOf(to)).toEqual(['_dataportal', 'a', 'b']);
  });

  test('does not take a table for its own that someone made anew, or also loads', async () => {
    const [from, other] = [
      await databaseWith('sqlite', twoTables),
      await databaseWith('sqlite', 'CREATE TABLE b (n int); INSERT INTO b VALUES (5)'),
    ];
    const to = absentDatabase(vendor);
    await copy(from, to);
    await to.exec('DROP TABLE a; CREATE TABLE a (precious int); INSERT INTO a VALUES (1)');
    await copy(other, to, { load: { mode: 'append' } });
    expect((await failureOf(copy(from, to))).tables).toEqual(['a', 'b']);
  });

  test("gains no right to someone else's rows by appending to them", async () => {
    const from = await databaseWith('sqlite', twoTables);
    const to = await databaseWith(vendor, 'CREATE TABLE a (n int); INSERT INTO a VALUES (99)');
    await copy(from, to, { load: { mode: 'append' } });
    expect((await failureOf(copy(from, to, { load: { mode: 'replace-rows' } }))).tables).toEqual(['a']);
    expect(await to.query('SELECT n FROM a ORDER BY n')).toEqual(['1', '99']);
  });

  test('is refused when it is the source, however it is addressed', async () => {
    const from = await databaseWith(vendor, twoTables);
    const url = vendor === 'sqlite' ? `${from.url}.link.db` : from.url.replace('127.0.0.1', 'localhost');
    if (vendor === 'sqlite') (await import('node:fs')).symlinkSync(from.url, url);
    expect((await failureOf(copy(from, { url }, { replaceExisting: true }))).message).toContain(
      'same database as the source',
    );
  });

  test('is not emptied by a source that shows no tables, while an empty table arrives empty', async () => {
    const [from, to] = [await databaseWith(vendor, twoTables), absentDatabase(vendor)];
    await copy(from, to);
    await from.exec('DELETE FROM a; INSERT INTO b VALUES (1)');
    await copy(from, to);
    expect(await to.query('SELECT count(*) FROM a')).toEqual(['0']);
    const empty = await createDatabase(vendor);
    expect((await failureOf(copy(empty, to, { replaceExisting: true }))).message).toContain('shows no tables');
    expect(await tablesOf(to)).toEqual(['_dataportal', 'a', 'b']);
  });

  test('is not created by a plan or by a run that fails', async () => {
    const [from, to] = [
      await databaseWith('sqlite', "CREATE TABLE t (s text); INSERT INTO t VALUES ('x')"),
      absentDatabase(vendor),
    ];
    expect(await engine.plan(transferOf(from, to))).toMatchObject({
      createsDatabase: true,
      tables: [{ source: 't', action: 'create' }],
    });
    expect(await to.exists()).toBe(false);
    expect((await failureOf(copy(from, to, { shapes: { t: { columns: { s: { type: 'integer' } } } } }))).kind).toBe(
      'value',
    );
    expect(await to.exists()).toBe(false);
  });
});
