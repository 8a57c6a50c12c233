import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { absentDatabase, missing } from '../../../test-support/index.ts';
import { copy, databaseWith, engine, failureOf, transferOf } from '../../../test-support/transfers.ts';
import { type TimeUnit, fromSpanCount, fromUnixTime, timeUnits, toSpanCount, toUnixTime } from './spans.ts';
import { momentAt } from './times.ts';
import { TimeZone } from './zones.ts';

test('a count of any unit comes back from a time and from a duration', () => {
  const units = fc.constantFrom(...(Object.keys(timeUnits) as TimeUnit[]));
  fc.assert(
    fc.property(units, fc.integer({ min: -700_000, max: 2_900_000 }), (unit, count) => {
      const [time, span] = [fromUnixTime(unit)(String(count)), fromSpanCount(unit)(String(count))];
      const back = [toUnixTime(unit)(time as string), toSpanCount(unit)(span as string)];
      expect(back).toEqual([String(count), String(count)]);
    }),
    { seed: 18 },
  );
});

test("a time is among those at which a zone's clocks showed its reading", () => {
  const zones = ['Europe/Berlin', 'America/Sao_Paulo', 'Australia/Lord_Howe', 'Pacific/Apia', '-03:30'];
  fc.assert(
    fc.property(fc.constantFrom(...zones), fc.integer({ min: -(2 ** 31), max: 2 ** 31 - 1 }), (name, time) => {
      const zone = new TimeZone(name);
      expect(zone.timesOf(momentAt(time + zone.offsetAt(time), '')!)).toContain(time);
    }),
    { seed: 18 },
  );
});

const UUID = '01234567-89ab-cdef-0123-456789abcdef';
const HEX = UUID.replaceAll('-', '');

describe.skipIf(missing('postgres', 'mysql', 'sqlite'))('casts', () => {
  /** The source's type and value, the rule, and what PostgreSQL then shows. */
  const conversions = [
    ['tinyint(1)', '1', 'boolean', 't'],
    ['char(1)', "'f'", 'boolean', 'f'],
    ['char(32)', `'${HEX.toUpperCase()}'`, 'uuid', UUID],
    ['binary(16)', `x'${HEX}'`, 'uuid', UUID],
    ['mediumtext', `'{"b": 1.10, "a": 12345678901234567890}'`, 'jsonb', '{"a": 12345678901234567890, "b": 1.10}'],
    ['blob', "x'c3a4'", 'text', 'ä'],
    ['tinyblob', "x'80e4'", 'text using encoding windows-1252', '€ä'],
    ['int unsigned', '4000000000', 'timestamptz using unix seconds', '2096-10-02 07:06:40+00'],
    ['decimal(16,1)', '-1.5', 'timestamp using unix milliseconds', '1969-12-31 23:59:59.9985'],
    ['varchar(10)', "'31/12/2024'", 'date using pattern dd/MM/yyyy', '2024-12-31'],
    ['mediumint', '240229', 'date using pattern yyMMdd', '2024-02-29'],
    [
      'varchar(20)',
      "'1.7.2024 9:05'",
      'timestamptz using pattern "d.M.yyyy H:mm" zone Asia/Kolkata',
      '2024-07-01 03:35:00+00',
    ],
    ['bigint', '-90000000001', 'interval using microseconds', '-25:00:00.000001'],
    ['time(3)', "'-100:00:00.5'", 'bigint using milliseconds', '-360000500'],
    [
      'datetime(6)',
      "'2024-07-01 12:00:00.000001'",
      'timestamptz using zone Europe/Berlin',
      '2024-07-01 10:00:00.000001+00',
    ],
    ['datetime(3)', "'2024-10-27 02:30:00'", 'timestamptz using zone Europe/Berlin later', '2024-10-27 01:30:00+00'],
  ] as const;

  test('convert each kind of value, which verify and later loads then agree with', async () => {
    const columns = conversions.map(([type], at) => `c${at} ${type}`);
    const from = await databaseWith(
      'mysql',
      `CREATE TABLE t (id smallint PRIMARY KEY, ${columns.join()}); INSERT INTO t (id) VALUES (2);
       INSERT INTO t VALUES (1, ${conversions.map(([, value]) => value).join()})`,
    );
    const to = absentDatabase('postgres');
    const casts = Object.fromEntries(conversions.map(([type, , rule]) => [type, rule]));
    for (const mode of ['snapshot', 'upsert', 'replace-rows'] as const) {
      await copy(from, to, { casts, load: { mode }, verify: true });
      const [row] = await to.query("SET timezone = 'UTC'; SELECT * FROM t WHERE id = 1");
      expect(row?.split('|').slice(1)).toEqual(conversions.map(([, , , stored]) => stored));
    }
    expect((await engine.verify(transferOf(from, to, { casts }))).same).toBe(true);
    await to.exec("UPDATE t SET c14 = c14 + '1 hour'");
    expect((await engine.verify(transferOf(from, to, { casts }))).tables[0]?.differences.join()).toContain('"c14"');
  });

  test.each([
    ['int', '2', 'boolean', 'neither true nor false'],
    ['text', `'${HEX.slice(1)}'`, 'uuid', 'not a UUID'],
    ['text', `'{"a": 1, "a": 2}'`, 'jsonb', 'twice'],
    ['blob', "x'e4'", 'text', 'not UTF-8'],
    ['blob', "x'81'", 'text using encoding shift_jis', 'not shift_jis text'],
    ['int', '1500', 'timestamptz(0) using unix milliseconds', 'fractional digits'],
    ['int', '1700000000000', 'timestamptz using unix seconds', 'outside the years'],
    ['int', '1', 'interval using nanoseconds', 'finer than the interval'],
    ['int', '90', 'interval hour using minutes', 'finer than the interval'],
    ['int', '90', 'interval', 'without a unit'],
    ['text', "'30/02/2024'", 'date using pattern dd/MM/yyyy', 'not a date of the form'],
    ['datetime', "'2024-03-31 02:30:00'", 'timestamptz using zone Europe/Berlin', 'skipped'],
    ['datetime', "'2024-10-27 02:30:00'", 'timestamptz using zone Europe/Berlin', 'came twice'],
    ['int', '1', 'timestamptz', 'add "using unix seconds"'],
    ['int', '1', 'boolean using seconds', 'not what that unit converts'],
    ['int', '1', 'date using fortnights', 'is not understood'],
    ['datetime', 'NULL', 'timestamptz using zone Mars/Olympus', 'unknown time zone'],
    ['blob', 'NULL', 'text using encoding morse', 'unknown encoding'],
  ])('refuse the %s %s as %s', async (type, value, rule, cause) => {
    const from = await databaseWith('sqlite', `CREATE TABLE t (v ${type}); INSERT INTO t VALUES (${value})`);
    shared ??= await databaseWith('postgres', 'SELECT');
    expect((await failureOf(copy(from, shared, { casts: { [type]: rule } }))).message).toContain(cause);
  });
  let shared: Awaited<ReturnType<typeof databaseWith>> | undefined;

  test("the closest cast counts, a column's own rule outranks it, and defaults follow", async () => {
    const from = await databaseWith(
      'mysql',
      'CREATE TABLE t (a tinyint(1) DEFAULT 1, b tinyint(4), c tinyint(1), d tinyint unsigned, e int)',
    );
    const to = absentDatabase('postgres');
    const casts = { 'tiny*': 'text', TINYINT: 'bigint', 'tinyint (1)': 'boolean', integer: 'numeric', tinyitn: 'date' };
    const { notes } = await copy(from, to, { casts, shapes: { '*': { columns: { c: { type: 'real' } } } } });
    expect(notes.map(({ message }) => message).join()).toContain('No chosen column has the type "tinyitn"');
    const types = ['a', 'b', 'c', 'd', 'e'].map((name) => `pg_typeof(${name})`);
    expect(await to.query(`INSERT INTO t DEFAULT VALUES RETURNING a, ${types.join()}`)).toEqual([
      't|boolean|bigint|real|text|numeric',
    ]);
  });

  test('a range of a cursor that is cast means the same rows at both ends', async () => {
    const from = await databaseWith(
      'sqlite',
      `CREATE TABLE t (v text, unix int, local datetime);
       INSERT INTO t VALUES ('a', 1000, '2024-03-31 01:59:00'), ('b', 5000, '2024-03-31 03:05:00')`,
    );
    const to = absentDatabase('postgres');
    const casts = { int: 'timestamptz using unix seconds', datetime: 'timestamptz using zone Europe/Berlin' };
    for (const cursor of ['unix', 'unix', 'local', 'local'])
      await copy(from, to, { casts, load: { mode: 'incremental', cursor } });
    expect(await to.query('SELECT v FROM t ORDER BY v')).toEqual(['a', 'b']);
    for (const [cursor, start, expected] of [
      ['unix', '5000', 'bx'],
      ['local', '2024-03-31 02:30', 'bxx'],
    ]) {
      await from.exec("UPDATE t SET v = v || 'x'");
      await copy(from, to, { casts, load: { mode: 'date-range', cursor, start } });
      expect(await to.query('SELECT v FROM t ORDER BY v')).toEqual(['a', expected]);
    }
  });

  test('lead back from PostgreSQL too', async () => {
    const from = await databaseWith(
      'postgres',
      `CREATE TABLE t (u uuid, p uuid, took interval, at timestamptz);
       INSERT INTO t VALUES ('${UUID}', '${UUID}', '2 days -1 hour', '2024-07-01 10:00+00')`,
    );
    const to = absentDatabase('mysql');
    const casts = {
      uuid: 'char(32)',
      interval: 'bigint using seconds',
      timestamptz: 'datetime using zone Europe/Berlin',
    };
    const options = { casts, shapes: { t: { columns: { p: { type: 'binary(16)' } } } } };
    await copy(from, to, options);
    expect(await to.query('SELECT u, lower(hex(p)), took, at FROM t')).toEqual([
      `${HEX}|${HEX}|169200|2024-07-01 12:00:00`,
    ]);
    expect((await engine.verify(transferOf(from, to, options))).tables[0]?.differences).toEqual([]);
  });

  test.skipIf(missing('postgis'))("turn MySQL's shapes into PostGIS's", async () => {
    const from = await databaseWith(
      'mysql',
      `CREATE TABLE t (p point, g geometry);
       INSERT INTO t VALUES (ST_GeomFromText('POINT(13.4 52.5)'), ST_GeomFromText('MULTILINESTRING((0 0,300 1.5))', 3857))`,
    );
    const to = absentDatabase('postgres');
    const casts = { point: 'geography(Point)', geometry: 'geometry' };
    for (const mode of ['snapshot', 'replace-rows'] as const) {
      await copy(from, to, { casts: mode === 'snapshot' ? casts : {}, load: { mode }, verify: true });
      expect(await to.query('SELECT ST_AsEWKT(p), ST_AsEWKT(g) FROM t')).toEqual([
        'SRID=4326;POINT(13.4 52.5)|SRID=3857;MULTILINESTRING((0 0,300 1.5))',
      ]);
    }
    expect((await engine.verify(transferOf(from, to))).same).toBe(true);
    await from.exec("UPDATE t SET p = ST_GeomFromText('POINT(200 0)')");
    expect((await failureOf(copy(from, to, { casts }))).message).toContain('no longitude and latitude');
  });
});
