import fc from 'fast-check';
import { expect, test } from 'vitest';
import { absentDatabase, missing, type TestDatabase } from '../../../test-support/index.ts';
import { catchUp, loggedDatabase, syncFromLog } from '../../../test-support/logs.ts';
import { failureOf, isMySqlItself, transferOf, vendors } from '../../../test-support/transfers.ts';
import { anyText, momentBetween, valueOf } from '../../../test-support/values.ts';
import { connections } from '../../connectors/endpoints.ts';
import { linesOf } from '../rows/codec.ts';
import { inSession } from '../session.ts';

const skip = missing('postgres', 'mysql');
const sample = (values: fc.Arbitrary<string>) => fc.sample(values, { numRuns: 60, seed: 19 });
const quoted = (values: string[]) => values.map((value) => `'${value.replaceAll("'", "''")}'`);
const hex = (text: string) => `_utf8mb4 X'${Buffer.from(text).toString('hex')}'`;

/** A table with a column of each type, and the statement that fills it with their values. */
function tableOf(columns: [type: string, values: string[]][]) {
  const count = Math.max(...columns.map(([, values]) => values.length)) + 1;
  const rows = Array.from({ length: count }, (_, at) => [at, ...columns.map(([, values]) => values[at] ?? 'NULL')]);
  return {
    create: `CREATE TABLE t (id int PRIMARY KEY, ${columns.map(([type], at) => `c${at} ${type}`).join(', ')});`,
    fill: `INSERT INTO t VALUES ${rows.map((row) => `(${row.join(', ')})`).join(', ')};`,
  };
}

/** The rows of `t` as the log gives them while some SQL runs, and as a snapshot does afterwards. */
async function bothWays(database: TestDatabase, sql: string) {
  const { from } = transferOf(database, database);
  return inSession(connections, undefined, async (session) => {
    const [tables, reader] = [[{ name: 't' }], `dataportal_${database.name.slice(-10).padStart(20, '0')}`];
    const source = await session.openSource(from);
    const log = await source.changeLogs!.open(reader, session.signal);
    await log.publish(tables);
    const first = await source.snapshot({ tables, atLogPosition: true });
    await first.logStart!.keepFor(reader);
    await source.close();
    await database.exec(sql);

    const [table] = first.tables;
    const request = { table: table!, columns: table!.columns.map(({ name }) => name), key: ['id'] };
    const stream = await log.read([request], await log.cover([request]), first.logStart!.position);
    const [end, logged, read] = [await log.end(), [] as (string[] | undefined)[], [] as string[][]];
    for (let isOver = false; !isOver;)
      for (const event of await stream.next(1000)) {
        if (event.kind === 'row') logged.push(event.row?.split('\t'));
        if (event.kind === 'position') isOver = event.position.at >= end.at;
      }
    await stream.close();
    await log.release();
    await log.close();
    for await (const batch of (await (await session.openSource(from)).snapshot({ tables })).read(request))
      read.push(...linesOf(batch, 'latin1').map((line) => line.split('\t')));
    return { logged, read };
  });
}

test.skipIf(skip)("the binary log's values are spelt byte for byte as a snapshot's", async () => {
  const isMariaDb = !(await isMySqlItself());
  const digits = [0, 1, 2, 3, 4, 5, 6];
  const integers = Object.entries({ tinyint: 1, smallint: 2, mediumint: 3, int: 4, bigint: 8 });
  const doubles = ['-0e0', '1e14', '1e15', '123456789012345678e0', '1234567890123456.5e0', '1e-7', '1.5e-15', '1e-16'];
  const labels = Array.from({ length: 64 }, (_, at) => `m${at}`);
  const json = ['{"2": 1.0, "10": [1e30, -0.0, 65536, -1, 18446744073709551615], "é\\u0001": null}', '""', 'true'];
  const { create, fill } = tableOf([
    ...integers.flatMap(([name, bytes]) =>
      [false, true].map((unsigned): [string, string[]] => [
        `${name}${unsigned ? ' unsigned' : ''}`,
        sample(valueOf({ kind: 'integer', bytes, unsigned })),
      ]),
    ),
    ...[
      [65, 30],
      [10, 0],
      [9, 9],
      [18, 9],
      [12, 2],
    ].map(([precision, scale]): [string, string[]] => [
      `decimal(${precision},${scale})`,
      quoted(sample(valueOf({ kind: 'decimal', precision, scale }))),
    ]),
    ['decimal(6,2) zerofill', ['1.5']],
    ['double', [...doubles, ...quoted(sample(valueOf({ kind: 'float', bytes: 8 })))]],
    ['float', ['16777215', '0.1', ...quoted(sample(valueOf({ kind: 'float', bytes: 4 })))]],
    ['float(7,2)', ['1.1', '-100']],
    ...digits.flatMap((precision): [string, string[]][] => [
      [
        `time(${precision})`,
        quoted([
          '-00:00:00.5',
          '-00:01:00',
          '00:00:00',
          '-838:59:59',
          ...sample(valueOf({ kind: 'duration', precision })),
        ]),
      ],
      [
        `datetime(${precision})`,
        quoted(['0000-00-00', '2020-00-00', ...sample(valueOf({ kind: 'timestamp', precision }))]),
      ],
      [
        `timestamp(${precision}) NULL`,
        quoted(['0000-00-00', ...sample(momentBetween('1970-01-02T00:00:00', '2038-01-18T00:00:00', precision))]),
      ],
    ]),
    ['date', quoted(['0000-00-00', '2021-02-31', ...sample(valueOf({ kind: 'date' }))])],
    ['year', ['0', '1901', '2155']],
    ['bit(1)', ['0', '1']],
    ['bit(64)', ['0', '18446744073709551615', '9007199254740993']],
    ['bit(9)', ['257']],
    ["enum('x,y','box(l)','it''s','é\\\\')", quoted(['x,y', "it's", 'unlisted', 'é\\\\'])],
    [`set(${quoted(labels).join()})`, quoted(['', 'm0,m31,m32,m63', labels.join()])],
    ['char(100)', ["'a  '", "''", ...sample(anyText()).map(hex)]],
    ['varchar(20)', ["'a  '", hex('\ufeffa\0'), ...sample(anyText()).map(hex)]],
    ['mediumtext', ["repeat('é', 70000)"]],
    ['varchar(9) CHARSET latin1', ["X'80818DE9FF'", "'a\tb'"]],
    ['varchar(9) CHARSET cp1251', ["'plain'"]],
    ['binary(4)', ["X'0100'", "X''", "X'20202020'"]],
    ['varbinary(300)', ["X'FF005C0A0900'", "X''"]],
    ['tinyblob', ["X'00'"]],
    ['geometry', ["ST_GeomFromText('LINESTRING(0 0.1, 1e-9 2)')"]],
    [
      'json',
      [...json, JSON.stringify([{ a: 'x'.repeat(70_000), b: 70_000 }]), ...sample(valueOf({ kind: 'json' }))].map(
        (text) => `CONVERT(${hex(text)} USING utf8mb4)`,
      ),
    ],
    [
      isMariaDb ? 'uuid' : 'char(36)',
      quoted(['00000000-0000-0000-0000-000000000000', '123e4567-e89b-12d3-a456-426655440000']),
    ],
  ]);
  const from = await loggedDatabase('mysql', create);
  const { logged, read } = await bothWays(from, `SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+00:00'; ${fill}`);
  expect(read.length).toBeGreaterThan(60);
  expect(logged).toEqual(read);
});

test.skipIf(skip)("PostgreSQL's logged values are spelt byte for byte as a snapshot's", async () => {
  const { create, fill } = tableOf([
    [
      'text',
      quoted(['\ufeffmark', '\\N', '\\U', '', ...sample(anyText()).map((text) => text.replace(/[\b\f\v]/g, ''))]),
    ],
    ['numeric', quoted(['NaN', '1.500', ...sample(valueOf({ kind: 'decimal', precision: 60, scale: 25 }))])],
    ['float8', quoted(['-0', 'Infinity', ...sample(valueOf({ kind: 'float', bytes: 8 }))])],
    ['real', quoted(sample(valueOf({ kind: 'float', bytes: 4 })))],
    ['bigint', quoted(sample(valueOf({ kind: 'integer', bytes: 8 })))],
    ['bytea', quoted(sample(valueOf({ kind: 'binary' })))],
    [
      'timestamptz',
      quoted(['infinity', '0044-03-15 10:00+02 BC', ...sample(valueOf({ kind: 'instant', precision: 6 }))]),
    ],
    ['date', quoted(sample(valueOf({ kind: 'date' })))],
    ['interval', quoted(['1 year -2 days 00:00:00.000001'])],
    ['json', quoted(['{"b": 1.0,\n "b": 2}'])],
    ['int[]', quoted(['[0:1]={1,NULL}'])],
    ['char(5)', quoted(['a'])],
    ['boolean', ['true', 'false']],
  ]);
  const from = await loggedDatabase('postgres', create);
  await from.exec(
    Object.entries({ DateStyle: 'German', TimeZone: 'Asia/Kolkata', bytea_output: 'escape', extra_float_digits: '0' })
      .map(([name, value]) => `ALTER DATABASE ${from.name} SET ${name} = '${value}';`)
      .join(''),
  );
  const { logged, read } = await bothWays(from, `SET DateStyle = ISO; ${fill}`);
  expect(read.length).toBeGreaterThan(60);
  expect(logged).toEqual(read);
});

const awkward = {
  mysql: {
    create: `CREATE TABLE t (id INT PRIMARY KEY, d DATETIME, u BIGINT UNSIGNED, n DECIMAL(38,18), r VARCHAR(9) CHARSET cp1251,
      w VARCHAR(9) CHARSET utf16, twice INT AS (id * 2) STORED);
      CREATE TABLE v (id INT PRIMARY KEY, twice INT AS (id * 2) VIRTUAL); INSERT INTO t (id, u) VALUES (0, 18446744073709551614)`,
    fill: `SET sql_mode = ''; INSERT INTO v (id) VALUES (4); INSERT INTO t (id, d, u, n, r, w) VALUES
      (1, '0000-00-00', 18446744073709551615, 12345678901234567890.123456789012345678, 'a', NULL), (2, NULL, 0, -1, 'жук', '😀')`,
  },
  postgres: {
    create: `CREATE TYPE mood AS ENUM ('a', 'b'); CREATE TABLE t (id int PRIMARY KEY, m money, e mood, s text, j jsonb, z timestamptz);
      CREATE TABLE v (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (id * 2) STORED)`,
    fill: String.raw`INSERT INTO v (id) VALUES (4);
      INSERT INTO t VALUES (1, -1234.5, 'b', E'\b\f\v\\', '{"a": 1.50}', '2024-03-10 02:30:00.123456+05'), (2, NULL, NULL, '', 'null', NULL)`,
  },
};

test.skipIf(skip).each(['mysql', 'postgres'] as const)(
  'values that only %s can spell, or that change on the way, arrive in every destination as from a snapshot',
  async (vendor) => {
    const from = await loggedDatabase(vendor, awkward[vendor].create);
    const copies = vendors.map((each) => absentDatabase(each));
    await Promise.all(copies.map((to) => syncFromLog(from, to)));
    await from.exec(awkward[vendor].fill);
    for (const to of copies) {
      expect(await catchUp(from, to)).toEqual([]);
      expect(await to.query('SELECT twice FROM v')).toEqual(['8']);
    }
  },
);

test.skipIf(skip)(
  'a value that the copy cannot hold fails the run by its name, until the source has another',
  async () => {
    const from = await loggedDatabase('mysql', 'CREATE TABLE t (id INT PRIMARY KEY, remark VARCHAR(10))');
    const to = absentDatabase('postgres');
    await syncFromLog(from, to);
    await from.exec(String.raw`INSERT INTO t VALUES (1, 'a\0b'), (2, 'ok')`);
    expect((await failureOf(syncFromLog(from, to))).message).toContain('remark');
    expect(await to.query('SELECT count(*) FROM t')).toEqual(['0']);
    await from.exec("UPDATE t SET remark = 'ab' WHERE id = 1");
    await catchUp(from, to);
  },
);
