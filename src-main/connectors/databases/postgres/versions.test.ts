import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { clients } from '../../../../test-support/clients.ts';
import { absentDatabase, missing, startServer, type TestDatabase } from '../../../../test-support/index.ts';
import { copy, databaseWith } from '../../../../test-support/transfers.ts';
import { postgres } from './index.ts';
import { PgSession } from './session.ts';
import { usesOfFlags } from './unknown-features.ts';

const shared = process.env.DATAPORTAL_TEST_POSTGRES;
const has18 = shared !== undefined && Number(await clients.postgres(shared, 'SHOW server_version_num')) >= 180_000;

const said = ({ notes }: { notes: { message: string }[] }) => notes.map(({ message }) => message).join('\n');

const definitions = (database: TestDatabase) =>
  database.query(`
    SELECT conrelid::regclass || ' ' || conname || ' ' || pg_get_constraintdef(oid) FROM pg_constraint
      WHERE connamespace = 'public'::regnamespace AND conrelid::regclass::text <> '_dataportal'
    UNION ALL SELECT attname || ' ' || attgenerated::text FROM pg_attribute WHERE attgenerated <> '' ORDER BY 1`);

const NEW_IN_18 = `
  CREATE EXTENSION btree_gist;
  CREATE TABLE rate (id int, valid daterange, code int, CONSTRAINT rate_key PRIMARY KEY (id, valid WITHOUT OVERLAPS),
    CONSTRAINT one_code UNIQUE (code, valid WITHOUT OVERLAPS));
  CREATE TABLE owner (id int PRIMARY KEY, name text CONSTRAINT has_name NOT NULL);
  CREATE TABLE stay (id int PRIMARY KEY, rate_id int, during daterange, owner_id int, nights int, note text,
    hours int GENERATED ALWAYS AS (nights * 24) VIRTUAL, minutes int GENERATED ALWAYS AS (nights * 1440) STORED,
    CONSTRAINT in_rate FOREIGN KEY (rate_id, PERIOD during) REFERENCES rate (id, PERIOD valid),
    CONSTRAINT of_owner FOREIGN KEY (owner_id) REFERENCES owner NOT ENFORCED, CONSTRAINT short CHECK (nights < 3) NOT ENFORCED);
  INSERT INTO rate VALUES (1, '[2024-01-01,2024-02-01)', 1), (1, '[2024-02-01,2024-03-01)', 1);
  INSERT INTO stay VALUES (1, 1, '[2024-01-30,2024-02-04)', 99, 5, NULL);
  ALTER TABLE stay ADD CONSTRAINT has_note NOT NULL note NOT VALID`;
const STAY = 'SELECT id, owner_id, note, hours, minutes FROM stay';
const STAY_ROWS = ['1|99|NULL|120|7200'];

describe.runIf(has18)("PostgreSQL 18's features", () => {
  test('arrive as they are in PostgreSQL 18, run after run', async () => {
    const [from, to] = [await databaseWith('postgres', NEW_IN_18), absentDatabase('postgres')];
    const run = async (change: string, options = {}) => {
      await from.exec(change);
      const result = await copy(from, to, options);
      expect([await definitions(to), await to.query(STAY)]).toEqual([await definitions(from), STAY_ROWS]);
      expect(said(result).replace(/The constraint "has_note" .* unvalidated.*/, '')).toBe('');
      return result.tables.flatMap(({ source, unchanged }) => (unchanged ? [] : source));
    };
    await run('SELECT', { verify: true });
    await run('UPDATE owner SET id = id; INSERT INTO owner VALUES (1, $$a$$); UPDATE rate SET code = 2');
    await run('SELECT', { tables: ['owner', 'rate'], load: { mode: 'replace-rows' } });
    await run('SELECT', { tables: ['owner', 'rate'], verify: true });
    expect(await run('ALTER TABLE owner RENAME CONSTRAINT has_name TO named')).toContain('owner');
    await expect(to.exec("INSERT INTO rate VALUES (1, '[2024-01-15,2024-01-16)', 7)")).rejects.toThrow(/rate_key/);
  });

  test('are named where another vendor lacks them', async () => {
    const [from, to] = [await databaseWith('postgres', NEW_IN_18), absentDatabase('sqlite')];
    const notes = said(await copy(from, to, { verify: true }));
    expect([await to.query(STAY), await to.query("SELECT * FROM pragma_foreign_key_list('stay')")]).toEqual([
      STAY_ROWS,
      [],
    ]);
    for (const loss of [
      /without WITHOUT OVERLAPS/,
      /one_code/,
      /in_rate.*period/,
      /of_owner.*not enforce/,
      /short/,
      /NOT NULL.*stay.note/,
    ])
      expect(notes).toMatch(loss);
    expect(await to.query("SELECT name, hidden FROM pragma_table_xinfo('stay') WHERE hidden")).toEqual([
      'hours|2',
      'minutes|3',
    ]);
  });

  test('are named where an older PostgreSQL lacks them', async ({ skip }) => {
    const from = await databaseWith('postgres', NEW_IN_18);
    vi.stubEnv('DATAPORTAL_TEST_PROGRAMS', undefined);
    const older = await startServer('postgres').finally(() => vi.unstubAllEnvs());
    onTestFinished(() => older.stop());
    const to = await older.createDatabase();
    skip(Number(await to.query('SHOW server_version_num')) >= 180_000, "the system's own PostgreSQL is no older");
    const notes = said(await copy(from, to, { verify: true }));
    expect([await to.query(STAY), await definitions(to)]).toEqual([
      STAY_ROWS,
      [
        'hours s',
        'minutes s',
        'owner owner_pkey PRIMARY KEY (id)',
        'rate rate_key PRIMARY KEY (id, valid)',
        'stay stay_pkey PRIMARY KEY (id)',
      ],
    ]);
    for (const name of [
      'rate.rate_key',
      'rate.one_code',
      'stay.in_rate',
      'stay.of_owner',
      'stay.short',
      'stay.hours',
      'stay.note',
      'owner.name',
    ])
      expect(notes).toMatch(new RegExp(`older than PostgreSQL 18: "${name}"`));
  });

  test("another vendor's NOT NULL is named after its table", async () => {
    const long = 'c'.repeat(60);
    const from = await databaseWith(
      'sqlite',
      `CREATE TABLE t (id INTEGER PRIMARY KEY, ${long}1 int NOT NULL, ${long}2 int NOT NULL)`,
    );
    const to = absentDatabase('postgres');
    await copy(from, to);
    await copy(from, to);
    const names = await to.query(
      "SELECT conname FROM pg_constraint WHERE conrelid = 't'::regclass AND contype = 'n' ORDER BY conkey",
    );
    expect(names).toEqual(['t_id_not_null', expect.stringMatching(/^t_ccc/), expect.stringMatching(/^t_ccc/)]);
  });
});

describe.skipIf(missing('postgres'))('a catalog feature', () => {
  test('that is a new letter is reported, and not taken for an old one', async () => {
    const from = await databaseWith(
      'postgres',
      `CREATE TABLE t (id int PRIMARY KEY, up int CONSTRAINT to_t REFERENCES t, twice int GENERATED ALWAYS AS (id * 2) STORED);
       INSERT INTO t VALUES (1, 1);
       UPDATE pg_constraint SET confmatchtype = 'p' WHERE conname = 'to_t';
       UPDATE pg_attribute SET attgenerated = 'z' WHERE attname = 'twice'`,
    );
    const to = absentDatabase('postgres');
    const notes = said(await copy(from, to));
    expect(notes).toContain('unknown features of "t" are not carried: "to_t (pg_constraint.confmatchtype = p)"');
    expect(notes).toContain('Unknown column features of "t" are not carried: "twice (pg_attribute.attgenerated = z)"');
    expect([(await definitions(to)).join().match(/to_t|twice/), await to.query('TABLE t')]).toEqual([null, ['1|1|2']]);
  });

  test("that is a new flag is found where it differs from the system's own tables", async () => {
    const from = await databaseWith(
      'postgres',
      'CREATE TABLE t (a int UNIQUE, b int CONSTRAINT late UNIQUE DEFERRABLE)',
    );
    const session = await PgSession.connect(postgres.fields.parse(postgres.parse(from.url)), from.name);
    onTestFinished(() => session.close());
    const table = Number(await from.query("SELECT 't'::regclass::oid"));
    const flags = [
      { catalog: 'pg_constraint', flag: 'condeferrable' },
      { catalog: 'pg_index', flag: 'indimmediate' },
      { catalog: 'pg_class', flag: 'relrowsecurity' },
    ] as const;
    expect(await usesOfFlags(session, [...flags], [table])).toEqual([
      { table, kind: 'key', name: 'late', feature: 'pg_constraint.condeferrable = true' },
      { table, kind: 'key', name: 'late', feature: 'pg_index.indimmediate = false' },
    ]);
  });

  test('that is known but not carried is named', async () => {
    const from = await databaseWith(
      'postgres',
      `CREATE TABLE plain (id int PRIMARY KEY, s text, gone text); ALTER TABLE plain DROP gone;
       CREATE UNLOGGED TABLE t (id int PRIMARY KEY, a text, b int, CONSTRAINT own CHECK (b > 0) NO INHERIT);
       ALTER TABLE t REPLICA IDENTITY FULL, CLUSTER ON t_pkey, ALTER a SET STORAGE EXTERNAL, ALTER b SET STATISTICS 500;
       CREATE STATISTICS together ON a, b FROM t`,
    );
    expect(said(await copy(from, absentDatabase('postgres')))).toBe('');
    expect(said(await copy(from, absentDatabase('postgres'), { tablesOnly: true })).split('\n')).toEqual([
      'CLUSTER marks of "t" are not carried: "t_pkey".',
      'Extended statistics of "t" are not carried: "together".',
      'NO INHERIT clauses of "t" are not carried: "own".',
      'Storage and statistics settings for columns of "t" are not carried: "a" and "b".',
      'Table settings of "t" are not carried: "REPLICA IDENTITY" and "UNLOGGED".',
    ]);
  });
});
