import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { missing } from '../../test-support/index.ts';
import { withLogin } from '../../test-support/logins.ts';
import { copy, databaseWith, failureOf, isMySqlItself, vendors } from '../../test-support/transfers.ts';
import { lastToSkip } from './kit/sql/sequences.ts';

const load = { mode: 'replace-rows' } as const;
const numbered = () =>
  databaseWith('sqlite', 'CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (-4), (1), (3)');

test('a sequence skips exactly its values up to a loaded one', () => {
  const small = fc.bigInt({ min: -50n, max: 50n });
  fc.assert(
    fc.property(small, small.filter(Boolean), small, (next, step, loaded) => {
      let last: bigint | undefined;
      for (let value = next; step > 0n ? value <= loaded : value >= loaded; value += step) last = value;
      expect(lastToSkip({ next, step }, loaded)).toBe(last);
    }),
    { seed: 1 },
  );
});

describe.skipIf(missing(...vendors))('a sequence that numbers a loaded column', () => {
  const numbering = (code: string) => `CREATE TABLE t (id int PRIMARY KEY);
    CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ${code}; RETURN NEW; END $$;
    CREATE TRIGGER f BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION f()`;

  test.each([
    ['', "CREATE TABLE t (id int PRIMARY KEY DEFAULT nextval('s'::text))", '4'],
    ['', "CREATE TABLE t (id numeric(9) PRIMARY KEY DEFAULT nextval('s')::numeric(9))", '4'],
    ['', "CREATE TABLE t (id varchar(9) PRIMARY KEY DEFAULT nextval('s')::text)", '4'],
    ['', "CREATE DOMAIN n AS int DEFAULT nextval('s'); CREATE TABLE t (id n PRIMARY KEY)", '4'],
    [
      '',
      "CREATE FUNCTION f() RETURNS bigint LANGUAGE sql AS $$ SELECT nextval('s') $$; CREATE TABLE t (id int DEFAULT f())",
      '4',
    ],
    ['', numbering("NEW.id := coalesce(NEW.id, nextval('s'))"), '4'],
    ['', numbering("SELECT nextval('s') INTO NEW.id"), '4'],
    ['INCREMENT 10', "CREATE TABLE t (id int DEFAULT nextval('s'))", '11'],
    ['INCREMENT -1', "CREATE TABLE t (id int DEFAULT nextval('s'))", '-5'],
    ['START 100', "CREATE TABLE t (id int DEFAULT nextval('s'))", '100'],
    ['', 'CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY)', '4'],
  ])('moves past the loaded values in PostgreSQL: %s %s', async (options, sql, next) => {
    const to = await databaseWith('postgres', `CREATE SEQUENCE s ${options}; ${sql}`);
    await copy(await numbered(), to, { load });
    expect(await to.query('INSERT INTO t DEFAULT VALUES RETURNING id')).toEqual([next]);
  });

  test('stops a login that may not use it, and moves for one that may only draw from it', async () => {
    const admin = await databaseWith('postgres', "CREATE SEQUENCE s; CREATE TABLE t (id int DEFAULT nextval('s'))");
    const [from, to] = [
      await numbered(),
      await withLogin(admin, 'GRANT CREATE ON SCHEMA public TO {login}; GRANT ALL ON t TO {login}'),
    ];
    expect((await failureOf(copy(from, to, { load }))).message).toContain('Grant it SELECT and UPDATE on the sequence');
    expect(await to.query('GRANT USAGE ON s TO PUBLIC; SELECT count(*) FROM t')).toEqual(['0']);
    await copy(from, to, { load });
    expect(await to.query("SELECT nextval('s')")).toEqual(['4']);
  });

  test('moves in MariaDB, and never back', async ({ skip }) => {
    skip(await isMySqlItself());
    const [from, to] = [
      await numbered(),
      await databaseWith('mysql', 'CREATE SEQUENCE s; CREATE TABLE t (id int DEFAULT nextval(s))'),
    ];
    for (const next of ['4', '5']) {
      await copy(from, to, { load });
      expect(await to.query('SELECT nextval(s)')).toEqual([next]);
    }
  });
});

describe.skipIf(missing(...vendors))('an existing column that would give values another meaning', () => {
  const ends = async (type: string, value: string, existing: string) =>
    [
      await databaseWith(
        'mysql',
        `CREATE TABLE t (id int PRIMARY KEY, took ${type}); INSERT INTO t VALUES (1, ${value})`,
      ),
      await databaseWith(
        'postgres',
        `CREATE DOMAIN span AS interval; CREATE DOMAIN words AS text; CREATE TABLE t (id int PRIMARY KEY, took ${existing})`,
      ),
    ] as const;

  test.each([
    ['bigint', '90000000', 'interval'],
    ['decimal(4,1)', '1.5', 'span'],
    ['int', '101', 'bit(3)'],
    ['int', '10', 'cidr'],
    ['varchar(9)', "'90'", 'interval'],
  ])('stops a load of %s %s into %s, also when it may restructure', async (type, value, existing) => {
    const [from, to] = await ends(type, value, existing);
    for (const restructure of [false, true])
      expect((await failureOf(copy(from, to, { load, restructure }))).message).toContain('"took"');
    expect(await to.query('SELECT count(*) FROM t')).toEqual(['0']);
  });

  test.each([
    ['bigint', '90', 'interval', 'interval', '00:01:30'],
    ['varchar(9)', "'90 min'", 'interval', undefined, '01:30:00'],
    ['time', "'01:30:00'", 'interval', undefined, '01:30:00'],
    ['bigint', '90', 'words', undefined, '90'],
  ])('takes %s %s into %s with the rule type=%s', async (type, value, existing, rule, stored) => {
    const [from, to] = await ends(type, value, existing);
    await copy(from, to, { load, shapes: { t: { columns: { took: { type: rule } } } } });
    expect(await to.query('SELECT took FROM t')).toEqual([stored]);
  });

  test('is named when wall-clock times are taken to be in UTC', async () => {
    const [from, to] = await ends('datetime', "'2020-01-01 10:00'", 'timestamptz');
    expect((await copy(from, to, { load })).notes[0]?.message).toMatch(/UTC.*"t\.took"/);
  });
});
