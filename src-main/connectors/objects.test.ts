/** Who owns a copy's views and triggers, and what becomes of them under a transfer's options. */
import { describe, expect, test } from 'vitest';
import type { Note } from '../../src-shared/report.ts';
import { type TestDatabase, absentDatabase, missing } from '../../test-support/index.ts';
import { type TransferOptions, copy, databaseWith, engine, transferOf } from '../../test-support/transfers.ts';

const said = ({ notes }: { notes: Note[] }) => notes.map(({ message }) => message).join('\n');

describe.skipIf(missing('mysql', 'sqlite')).each(['mysql', 'sqlite'] as const)('objects in %s', (vendor) => {
  const trigger = (name: string, value: string) =>
    vendor === 'mysql'
      ? `CREATE TRIGGER ${name} AFTER INSERT ON t FOR EACH ROW INSERT INTO audit (what) VALUES (${value});`
      : `CREATE TRIGGER ${name} AFTER INSERT ON t BEGIN INSERT INTO audit (what) VALUES (${value}); END;`;
  const namesIn = async (database: TestDatabase) =>
    (
      await database.query(
        vendor === 'mysql'
          ? `SELECT table_name FROM information_schema.views WHERE table_schema = database();
            SELECT trigger_name FROM information_schema.triggers WHERE trigger_schema = database()`
          : "SELECT name FROM sqlite_schema WHERE type IN ('view', 'trigger')",
      )
    ).sort();
  const shop = () =>
    databaseWith(
      vendor,
      `CREATE TABLE t (id INT PRIMARY KEY, secret INT); CREATE TABLE audit (what INT NOT NULL); ${trigger('logs', 'new.id')}
      CREATE VIEW ids AS SELECT id FROM t; CREATE VIEW secrets AS SELECT secret FROM t; CREATE VIEW atop AS SELECT secret FROM secrets;
      INSERT INTO t VALUES (1, 7)`,
    );

  test("follow the source, are planned first, and leave others' alone", async () => {
    const [from, to] = [await shop(), absentDatabase(vendor)];
    expect(said(await copy(from, to))).toBe('');
    await to.exec(
      `CREATE VIEW theirs AS SELECT id FROM ids; CREATE VIEW taken AS SELECT 5 AS n; ${trigger('their_log', '-1')}`,
    );
    await from.exec(`DROP VIEW atop; DROP VIEW ids; CREATE VIEW ids AS SELECT id + 10 AS id FROM t; DROP TRIGGER logs;
      ${trigger('logs', 'new.id * 2')} CREATE VIEW taken AS SELECT 6 AS n; CREATE VIEW fresh AS SELECT id FROM ids`);

    const plan = await engine.plan(transferOf(from, to));
    expect(plan.objects?.map(({ label, action }) => `${action} ${label}`).sort()).toEqual([
      'create view "fresh"',
      'keep view "secrets"',
      'remove view "atop"',
      'replace trigger "logs" on "t"',
      'replace view "ids"',
    ]);
    expect(plan.effects.flatMap(({ object }) => object ?? [])).toHaveLength(3);
    expect(await to.query('SELECT id FROM theirs')).toEqual(['1']);

    const result = await copy(from, to);
    expect([result.objects, said(result)]).toEqual([
      plan.objects,
      expect.stringMatching(/^[^\n]*its own.*view "taken".$/),
    ]);
    expect(await namesIn(to)).toEqual(['fresh', 'ids', 'logs', 'secrets', 'taken', 'their_log', 'theirs']);
    const use =
      'SELECT id FROM theirs; SELECT n FROM taken; INSERT INTO t VALUES (4, 0); SELECT what FROM audit ORDER BY 1';
    expect(await to.query(use)).toEqual(['11', '5', '-1', '1', '8']);
  });

  test('trade names with tables', async () => {
    const [from, to] = [await shop(), absentDatabase(vendor)];
    await copy(from, to);
    await from.exec(
      'DROP VIEW ids; CREATE TABLE ids (id INT); DROP TRIGGER logs; DROP TABLE audit; CREATE VIEW audit AS SELECT 3 AS n',
    );
    expect(said(await copy(from, to))).toBe('');
    expect([await namesIn(to), await to.query('SELECT n FROM audit')]).toEqual([['atop', 'audit', 'secrets'], ['3']]);
  });

  test.each<[TransferOptions, string[], RegExp]>([
    [{ tablesOnly: true }, [], /Views are not carried/],
    [{ shapes: { t: { allowedColumns: ['id', 'secret'] } } }, [], /Views are not carried/],
    [{ tables: ['t', 'audit'] }, [], /Triggers of "t" are not carried/],
    [{ exclude: ['audit', 'secrets'] }, ['ids'], /"audit", which is excluded: trigger "logs"/],
    [{ shapes: { t: { columns: { secret: { ignore: true } } } } }, ['ids', 'logs'], /"t.secret", which is not copied/],
    [{ shapes: { t: { columns: { id: { as: 'n' } } } } }, ['atop', 'secrets'], /"t.id", which has another name/],
    [{ shapes: { t: { as: 'u' } } }, [], /"t", which has another name/],
  ])('under %j are carried only where they work', async (options, carried, note) => {
    const to = absentDatabase(vendor);
    expect(said(await copy(await shop(), to, options))).toMatch(note);
    expect(await namesIn(to)).toEqual(carried);
  });

  test('do not fire on rows that later runs load, and go on firing for others', async () => {
    const [from, to] = [await shop(), absentDatabase(vendor)];
    await copy(from, to);
    await from.exec('INSERT INTO t VALUES (2, 0)');
    for (const mode of ['upsert', 'replace-rows', 'snapshot'] as const) {
      const result = await copy(from, to, { tables: ['t'], load: { mode } });
      expect(result.notes.filter(({ kind }) => kind === 'caution')).toEqual([]);
      expect(await to.query('SELECT what FROM audit')).toEqual(['1']);
    }
    expect(await to.query('INSERT INTO t VALUES (9, 0); SELECT what FROM audit ORDER BY 1')).toEqual(['1', '9']);
    await copy(from, to, { tables: ['t'], load: { mode: 'replace-rows' }, fireTriggers: true });
    expect(await to.query('SELECT count(*) FROM audit')).toEqual(['4']);
    expect((await copy(from, to)).objects?.map(({ action }) => action)).toEqual(['keep', 'keep', 'keep', 'keep']);
  });

  test('follow a sync, which fires none of them', async () => {
    const [from, to] = [await shop(), absentDatabase(vendor)];
    await from.exec(
      'ALTER TABLE t ADD twice INT AS (id * 2); CREATE VIEW doubled AS SELECT twice FROM t; CREATE UNIQUE INDEX once ON audit (what)',
    );
    await from.exec('INSERT INTO t (id) VALUES (2), (3), (4), (5), (6)');
    await copy(from, to, { load: { mode: 'sync' } });
    await from.exec(`INSERT INTO t (id) VALUES (7); DROP VIEW atop; DROP TRIGGER logs; ${trigger('logs', '-new.id')}`);
    const result = await copy(from, to, { load: { mode: 'sync' } });
    expect([said(result), result.tables.find(({ source }) => source === 't')]).toMatchObject([
      '',
      { inserted: 1, deleted: 0 },
    ]);
    expect(await namesIn(to)).toEqual(['doubled', 'ids', 'logs', 'secrets']);
    expect(await to.query('INSERT INTO t (id) VALUES (8); SELECT count(*), min(what) FROM audit')).toEqual(['8|-8']);
  });

  test('pass to a source at a new address along with the tables', async () => {
    const [first, second, to] = [await shop(), await shop(), absentDatabase(vendor)];
    await copy(first, to);
    await second.exec('DROP VIEW ids; CREATE VIEW ids AS SELECT 2 AS id');
    await copy(second, to, { replaceExisting: true });
    expect(await to.query('SELECT id FROM ids')).toEqual(['2']);
  });
});
