import { describe, expect, test } from 'vitest';
import { absentDatabase, missing } from '../../../test-support/index.ts';
import {
  copy,
  databaseWith,
  engine,
  failureOf,
  transferOf,
  type TransferOptions,
} from '../../../test-support/transfers.ts';

const routes = [
  ['mysql', 'postgres'],
  ['sqlite', 'mysql'],
  ['postgres', 'sqlite'],
] as const;

describe.skipIf(missing('postgres', 'mysql', 'sqlite')).each(routes)('%s to %s', (source, destination) => {
  async function ends(rows: string, key = 'PRIMARY KEY') {
    const from = await databaseWith(
      source,
      `CREATE TABLE t (id int ${key}, v varchar(9), at {timestamp}); INSERT INTO t VALUES ${rows}`,
    );
    const to = absentDatabase(destination);
    const run = (load: TransferOptions['load'], more?: TransferOptions, values?: Record<string, string>) =>
      copy(from, to, { load, ...more }, { values });
    return { from, to, run, rows: () => to.query('SELECT id, v FROM t ORDER BY id, v') };
  }
  const january = "(1, 'a', '2024-01-01 00:00:00'), (2, 'b', '2024-01-02 12:00:00'), (3, 'c', '2024-01-03 00:00:00')";
  const daysAgo = (days: number) =>
    new Date(Date.now() - days * 86_400_000).toISOString().slice(0, 19).replace('T', ' ');

  test('replace-rows keeps the table, with its own columns and indexes', async () => {
    const { from, to, run, rows } = await ends(january);
    await run({ mode: 'replace-rows' });
    await to.exec("ALTER TABLE t ADD mine varchar(5) DEFAULT 'm'; CREATE UNIQUE INDEX by_v ON t (v)");
    await from.exec("DELETE FROM t WHERE id = 1; UPDATE t SET v = 'B' WHERE id = 2");
    await run({ mode: 'replace-rows' });
    expect(await to.query('SELECT id, v, mine FROM t ORDER BY id')).toEqual(['2|B|m', '3|c|m']);

    await from.exec("UPDATE t SET v = 'same'");
    expect(await failureOf(run({ mode: 'replace-rows' }))).toMatchObject({ kind: 'constraint', tables: ['t'] });
    expect(await rows()).toEqual(['2|B', '3|c']);
  });

  test('append adds rows, and adds none if one breaks the key', async () => {
    const { from, run, rows } = await ends("(1, 'a', NULL)");
    await run({ mode: 'append' });
    await from.exec("INSERT INTO t VALUES (0, 'z', NULL)");
    expect((await failureOf(run({ mode: 'append' }))).remedies).toMatchObject([{ option: 'mode', value: 'upsert' }]);
    expect(await rows()).toEqual(['1|a']);
    await from.exec('DELETE FROM t WHERE id = 1');
    await run({ mode: 'append' });
    expect(await rows()).toEqual(['0|z', '1|a']);
  });

  test('upsert updates and inserts by the primary key, and deletes nothing', async () => {
    const { from, run, rows } = await ends(january);
    await run({ mode: 'upsert' });
    await from.exec(
      "DELETE FROM t WHERE id = 1; UPDATE t SET v = NULL WHERE id = 2; INSERT INTO t VALUES (4, 'd', NULL)",
    );
    await run({ mode: 'upsert' }, { verify: true });
    expect(await rows()).toEqual(['1|a', '2|NULL', '3|c', '4|d']);
  });

  test('upsert takes a change of letter case or of a trailing space for a change', async () => {
    const [from, to] = [
      await databaseWith(
        source,
        "CREATE TABLE t (id int PRIMARY KEY, v varchar(9)); INSERT INTO t VALUES (1, 'A'), (2, 'b ')",
      ),
      await databaseWith(
        destination,
        "CREATE TABLE t (id int PRIMARY KEY, v varchar(9)); INSERT INTO t VALUES (1, 'a'), (2, 'b')",
      ),
    ];
    await copy(from, to, { load: { mode: 'upsert' }, replaceExisting: true });
    expect(await to.query('SELECT v FROM t ORDER BY id')).toEqual(['A', 'b ']);
  });

  test('upsert takes a chosen key, which must tell rows apart', async () => {
    const { from, run, rows } = await ends(january, '');
    expect((await failureOf(run({ mode: 'upsert' }))).remedies).toMatchObject([{ option: 'key', table: 't' }]);
    await run({ mode: 'upsert', key: ['V'] });
    await from.exec('UPDATE t SET id = id + 10');
    await run({ mode: 'upsert', key: ['v'] });
    expect(await rows()).toEqual(['11|a', '12|b', '13|c']);

    await from.exec("INSERT INTO t VALUES (14, 'a', NULL)");
    expect((await failureOf(run({ mode: 'upsert', key: ['v'] }))).message).toContain(
      'has the value "a" in several rows',
    );
    await from.exec('UPDATE t SET v = NULL WHERE id = 14');
    expect((await failureOf(run({ mode: 'upsert', key: ['v'] }))).message).toContain('is NULL in some rows');
    expect(await rows()).toEqual(['11|a', '12|b', '13|c']);
  });

  test.each(['PRIMARY KEY', ''])('incremental misses and doubles no tie, late or undated row (%s)', async (key) => {
    const { from, run, rows } = await ends(
      "(1, 'old', '2024-01-01 00:00:00'), (2, 'last', '2024-05-01 10:00:00.123456')",
      key,
    );
    const load = { mode: 'incremental', cursor: 'at' } as const;
    const first = await run(load);
    expect(first.notes.some(({ message }) => message.includes('Changed rows need a key'))).toBe(key === '');
    await from.exec(`INSERT INTO t VALUES (3, 'tie', '2024-05-01 10:00:00.123456'), (4, 'late', '2024-05-01 09:55:00'), (5, 'undated', NULL),
      (6, 'typo', '2204-01-01 00:00:00')`);
    expect((await run(load)).rows).toBe(5);
    await from.exec("INSERT INTO t VALUES (7, 'new', '2024-06-01 00:00:00')");
    await run(load);
    expect((await run(load)).rows).toBe(3);
    expect(await rows()).toEqual(['1|old', '2|last', '3|tie', '4|late', '5|undated', '6|typo', '7|new']);
  });

  test('incremental keeps its watermark at full precision, and only from runs that succeed', async () => {
    const { from, to, run, rows } = await ends(
      "(1, 'a', '2024-05-01 10:00:00.000001'), (2, 'b', '2024-05-01 10:00:00.000002')",
    );
    const load = { mode: 'incremental', cursor: 'at', lookBack: '0' } as const;
    await run(load);
    expect((await run(load)).rows).toBe(1);
    await to.exec('CREATE UNIQUE INDEX by_v ON t (v)');
    await from.exec(
      "UPDATE t SET v = 'changed', at = '2024-06-01 00:00:00' WHERE id = 1; INSERT INTO t VALUES (3, 'b', '2024-07-01 00:00:00')",
    );
    await failureOf(run(load));
    await from.exec("UPDATE t SET v = 'c' WHERE id = 3");
    await run(load);
    expect(await rows()).toEqual(['1|changed', '2|b', '3|c']);
  });

  test('incremental has a start date, and can be reset', async () => {
    const { from, to, run, rows } = await ends(january);
    const load = { mode: 'incremental', cursor: 'at', start: '2024-01-02' } as const;
    await run(load);
    await from.exec("UPDATE t SET v = 'B' WHERE id = 2");
    await run(load);
    expect(await rows()).toEqual(['2|b', '3|c']);
    await copy(from, to, { load }, { resetWatermarks: true });
    expect(await rows()).toEqual(['2|B', '3|c']);

    await to.exec('DROP TABLE t');
    await run(load);
    expect(await rows()).toEqual(['2|B', '3|c']);
  });

  test('incremental goes by a number too', async () => {
    const { from, run, rows } = await ends("(9, 'a', NULL), (100, 'b', NULL)", '');
    const load = { mode: 'incremental', cursor: 'id', lookBack: '5' } as const;
    await run(load);
    await from.exec("INSERT INTO t VALUES (97, 'late', NULL), (101, 'c', NULL)");
    expect((await run(load)).rows).toBe(3);
    expect(await rows()).toEqual(['9|a', '97|late', '100|b', '101|c']);
  });

  test.each(['PRIMARY KEY', ''])('period loads the last days, and doubles nothing (%s)', async (key) => {
    const { from, run, rows } = await ends(`(1, 'old', '${daysAgo(9)}'), (2, 'recent', '${daysAgo(5)}')`, key);
    await run({ mode: 'period', cursor: 'at', period: '7 days' });
    await from.exec(`UPDATE t SET v = 'changed'; INSERT INTO t VALUES (3, 'new', '${daysAgo(1)}')`);
    await run({ mode: 'period', cursor: 'at', period: '7 days' });
    expect(await rows()).toEqual(['2|changed', '3|new']);
  });

  test('date-range replaces [start, end), with open ends and parameters', async () => {
    const { from, to, run, rows } = await ends(january, '');
    const load = { mode: 'date-range', cursor: 'at', start: ':From', end: ':To' } as const;
    const parameters: TransferOptions['parameters'] = [
      { name: 'From', type: 'date' },
      { name: 'To', type: 'date', default: '' },
    ];
    expect((await failureOf(run(load, { parameters }, { From: '' }))).message).toContain('"From" needs a value');
    const optional = parameters.map((each) => ({ ...each, default: '' }));
    await run(load, { parameters: optional }, { From: '' });
    await from.exec(
      "UPDATE t SET v = upper(v); DELETE FROM t WHERE id = 2; INSERT INTO t VALUES (4, 'D', '2024-01-02 23:59:59.999999')",
    );
    for (let twice = 0; twice < 2; twice++) await run(load, { parameters }, { from: '2024-01-01', to: '2024-01-03' });
    expect(await rows()).toEqual(['1|A', '3|c', '4|D']);
    const inRange = await engine.verify(transferOf(from, to, { load, parameters: optional }), {
      values: { from: '', to: '2024-01-03' },
    });
    expect(inRange.same).toBe(true);
    await run(load, { parameters }, { From: '2024-01-03' });
    expect(await rows()).toEqual(['1|A', '3|C', '4|D']);

    expect((await failureOf(run(load, { parameters }, { From: '2024-02-01', To: '2024-01-01' }))).message).toContain(
      'after its end',
    );
    expect((await failureOf(run(load, { parameters }, { From: '01/02/2024' }))).message).toContain(
      '"From" must be a date',
    );
    expect((await failureOf(run(load, { parameters }))).message).toContain('The parameter "From" needs a value.');
  });

  test('each table can have a mode of its own', async () => {
    const { from, to, run, rows } = await ends("(1, 'a', NULL)");
    await from.exec('CREATE TABLE log (n int); INSERT INTO log VALUES (1)');
    const shapes = { log: { load: { mode: 'append' } } } as const;
    await run(undefined, { shapes });
    await from.exec("UPDATE t SET v = 'b'");
    await run(undefined, { shapes });
    expect([await rows(), await to.query('SELECT n FROM log')]).toEqual([['1|b'], ['1', '1']]);
  });

  test('an existing table must match, unless it is restructured', async () => {
    const { to, run } = await ends("(1, 'a', NULL)");
    await run({ mode: 'upsert' });
    await to.exec('DROP TABLE t; CREATE TABLE t (ID int PRIMARY KEY, v int, needed int NOT NULL)');
    const { kind, message, remedies } = await failureOf(run({ mode: 'upsert' }));
    expect(kind).toBe('mismatch');
    expect(remedies).toMatchObject([
      { option: 'type', column: 'v' },
      { option: 'ignore', column: 'at' },
      { option: 'restructure', value: true },
    ]);
    for (const difference of ['"v" is', 'no column "at"', '"needed" needs a value'])
      expect(message).toContain(difference);

    const { notes } = await run({ mode: 'append' }, { restructure: true });
    expect(notes[0]?.message).toContain('have NULL in the new columns');
    expect(await to.query('SELECT id, v, needed, at FROM t')).toEqual(['1|a|NULL|NULL']);
  });

  test('a value that an existing column would cut or round fails the run, or widens the column', async () => {
    const from = await databaseWith(
      source,
      'CREATE TABLE t (id int PRIMARY KEY, n decimal(9,3)); INSERT INTO t VALUES (1, 1.5), (2, 2.125)',
    );
    const to = await databaseWith(destination, 'CREATE TABLE t (id int PRIMARY KEY, n decimal(9,2))');
    const { message, remedies } = await failureOf(copy(from, to, { load: { mode: 'append' } }));
    expect(message).toContain('Table "t", column "n", row 2 (id = 2): 2.125 has more than 2 decimal places');
    expect(remedies?.[0]).toMatchObject({ option: 'restructure', value: true });
    await copy(from, to, { load: { mode: 'append' }, restructure: true });
    expect(await to.query('SELECT n FROM t WHERE id = 2')).toEqual(['2.125']);
  });

  test('merging keeps foreign keys, circular ones too, and the counter ahead', async () => {
    const counter = { postgres: 'serial', mysql: 'int AUTO_INCREMENT', sqlite: 'integer' }[source];
    const from = await databaseWith(
      source,
      source === 'sqlite'
        ? 'CREATE TABLE a (id integer PRIMARY KEY, b_id int REFERENCES b); CREATE TABLE b (id int PRIMARY KEY, a_id int REFERENCES a)'
        : `CREATE TABLE a (id ${counter} PRIMARY KEY, b_id int); CREATE TABLE b (id int PRIMARY KEY, a_id int, FOREIGN KEY (a_id) REFERENCES a (id));
           ALTER TABLE a ADD FOREIGN KEY (b_id) REFERENCES b (id)`,
    );
    const to = absentDatabase(destination);
    await copy(from, to);
    await from.exec('INSERT INTO a VALUES (41, NULL); INSERT INTO b VALUES (7, 41); UPDATE a SET b_id = 7');
    for (const mode of ['upsert', 'replace-rows'] as const) await copy(from, to, { load: { mode } });
    await to.exec('INSERT INTO a (b_id) VALUES (7)');
    expect(await to.query('SELECT id, b_id FROM a ORDER BY id')).toEqual(['41|7', '42|7']);
    await expect(
      to.exec(`${destination === 'sqlite' ? 'PRAGMA foreign_keys = ON;' : ''} INSERT INTO b VALUES (8, 99)`),
    ).rejects.toThrow(/foreign key/i);
  });
});
