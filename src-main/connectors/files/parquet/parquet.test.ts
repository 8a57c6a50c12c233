import { mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { describe, expect, test } from 'vitest';
import { duck } from '../../../../test-support/duckdb.ts';
import { fileWith, readTables } from '../../../../test-support/files.ts';
import { missing, scratchFolder } from '../../../../test-support/index.ts';
import { copy, databaseWith, failureOf } from '../../../../test-support/transfers.ts';
import { Bytes } from './bytes.ts';
import { spellInt96 } from './spelling.ts';

const newFile = () => ({ url: join(scratchFolder(), 't.parquet') });

async function fromDuck(query: string, options = '') {
  const { url } = newFile();
  await duck(`COPY (${query}) TO '${url}' (FORMAT parquet${options && `, ${options}`})`);
  return url;
}
const read = async (url: string) => (await readTables(url))[0]!;

describe("DuckDB's files", () => {
  const cases: [sql: string, native: string, value: string][] = [
    ['true', 'boolean', 't'],
    ['(-128)::TINYINT', 'int8', '-128'],
    ['65535::USMALLINT', 'uint16', '65535'],
    ['4294967295::UINTEGER', 'uint32', '4294967295'],
    ["'-9223372036854775808'::BIGINT", 'int64', '-9223372036854775808'],
    ['9007199254740991::BIGINT', 'int64', '9007199254740991'],
    ['18446744073709551615::UBIGINT', 'uint64', '18446744073709551615'],
    ['(-0.05)::DECIMAL(4,2)', 'decimal(4,2)', '-0.05'],
    ['9999999999999999.99::DECIMAL(18,2)', 'decimal(18,2)', '9999999999999999.99'],
    ['(-1.5)::DECIMAL(38,10)', 'decimal(38,10)', '-1.5000000000'],
    [`'-0.${'9'.repeat(38)}'::DECIMAL(38,38)`, 'decimal(38,38)', `-0.${'9'.repeat(38)}`],
    ['0.1::FLOAT', 'float32', '0.1'],
    ["'-0.0'::DOUBLE", 'float64', '-0'],
    ["'-inf'::DOUBLE", 'float64', '-Infinity'],
    ["chr(65279) || 'a' || chr(9) || '\\N' || chr(10) || '😀'", 'text', '\ufeffa\t\\N\n😀'],
    ["'b'::ENUM('a', 'b')", 'text', 'b'],
    ["'\\x00\\xFF'::BLOB", 'binary', '\\x00ff'],
    ["DATE '0001-01-01'", 'date', '0001-01-01'],
    ["DATE '0044-03-15 (BC)'", 'date', '0044-03-15 BC'],
    ["DATE '12345-01-01'", 'date', '12345-01-01'],
    ["DATE 'infinity'", 'date', 'infinity'],
    ["TIME '23:59:59.000001'", 'time', '23:59:59.000001'],
    ["TIMESTAMP '1969-12-31 23:59:59.5'", 'timestamp', '1969-12-31 23:59:59.5'],
    ["TIMESTAMP '0001-01-01 00:00:00.000001'", 'timestamp', '0001-01-01 00:00:00.000001'],
    ["TIMESTAMP '-infinity'", 'timestamp', '-infinity'],
    ["TIMESTAMP_MS '2024-03-10 02:30:00.12'", 'timestamp(3)', '2024-03-10 02:30:00.12'],
    ["TIMESTAMP_NS '1700-03-10 02:30:00.123456789'", 'timestamp(9)', '1700-03-10 02:30:00.123456789'],
    ["TIMESTAMPTZ '2024-03-10 02:30:00+02'", 'instant', '2024-03-10 00:30:00+00'],
    ["UUID '123e4567-e89b-42d3-a456-426614174000'", 'uuid', '123e4567-e89b-42d3-a456-426614174000'],
    [`'{"a": 9007199254740993}'::JSON`, 'json', '{"a": 9007199254740993}'],
    ["INTERVAL '14 months 2 days 3.5 seconds'", 'interval', 'P14M2DT3.5S'],
    ['[9007199254740993, NULL]', 'list', '[9007199254740993,null]'],
    ['[[1.10], [], NULL]', 'list', '[[1.10],[],null]'],
    ["{'b': 'x\"', '1': [{'d': DATE '2024-01-01'}, NULL]}", 'struct', '{"b":"x\\"","1":[{"d":"2024-01-01"},null]}'],
    ['MAP {2: [true], 1: NULL}', 'map', '{"2":[true],"1":null}'],
  ];

  test.each(['', 'PARQUET_VERSION V2'])('every type, and its NULL %s', async (options) => {
    const values = cases.map(([sql], at) => `CASE WHEN n <> 1 THEN ${sql} END AS c${at}`).join();
    const table = await read(await fromDuck(`SELECT ${values} FROM range(3) r(n)`, options));
    expect(table.columns).toEqual(cases.map(([, native], at) => `c${at} ${native}`));
    const row = cases.map(([, , value]) => value);
    expect(table.values).toEqual([row, row.map(() => null), row]);
  });

  const many = `SELECT n, n * 7919 % 1000 / 8 AS d, 'v' || n % 50 AS low, CASE WHEN n % 3 > 0 THEN md5(n::TEXT) END AS high,
    list_transform(range(n % 4), lambda x: x * n) AS l FROM range(5000) r(n)`;
  test.each([
    'CODEC snappy',
    'CODEC gzip, PARQUET_VERSION V2',
    'CODEC zstd',
    'CODEC brotli',
    'CODEC lz4_raw',
    'CODEC uncompressed, DICTIONARY_SIZE_LIMIT 0',
  ])('row groups with %s', async (options) => {
    const { rows } = await read(await fromDuck(many, `ROW_GROUP_SIZE 2048, ${options}`));
    expect(rows).toEqual(await duck(`SELECT * REPLACE (to_json(l)::TEXT AS l) FROM (${many})`));
  });

  test.each(['', ', PARQUET_VERSION V2'])('integers of every width, at random %s', async (options) => {
    const signed = (bits: number) => `(hash(n) >> (64 - ${bits}))::HUGEINT - (1::HUGEINT << (${bits} - 1))`;
    const columns = [
      ...[7, 31, 32].map((bits) => `(${signed(bits)})::INTEGER`),
      ...[33, 53, 54, 63, 64].map((bits) => `(${signed(bits)})::BIGINT`),
      ...[
        '(hash(n) >> 32)::UINTEGER',
        '(hash(n) >> 48)::USMALLINT',
        'hash(n)',
        '(hash(n) >> 34)::DECIMAL(38,0) * 0.001',
      ],
      'CASE WHEN n > 2047 THEN hash(n) END',
      'CASE WHEN n = 2048 THEN md5(n::TEXT) END',
    ];
    const query = `SELECT ${columns.map((sql, at) => `${sql} AS c${at}`).join()} FROM range(2500) r(n)`;
    expect((await read(await fromDuck(query, `ROW_GROUP_SIZE 2048${options}`))).rows).toEqual(await duck(query));
  });

  test('a folder of parts is one table, with its folders as columns', async () => {
    const folder = join(scratchFolder(), 'sales');
    await duck(
      `COPY (FROM (VALUES (1, 2024, 'a/é'), (2, 2025, NULL)) v(id, year, place)) TO '${folder}' (FORMAT parquet, PARTITION_BY (year, place))`,
    );
    const expected = {
      name: 'sales',
      columns: ['id int32', 'year integer', 'place text'],
      rows: ['1|2024|a/é', '2|2025|NULL'],
    };
    for (const path of [folder, join(folder, '..')])
      expect(await readTables(`parquet://${path}`)).toMatchObject([expected]);
    await duck(`COPY (SELECT 'x' AS id) TO '${folder}/year=2024/other.parquet'`);
    expect((await failureOf(readTables(`parquet://${folder}`))).message).toContain('The parts of sales differ');
    mkdirSync(join(folder, '_delta_log'));
    expect((await failureOf(readTables(`parquet://${folder}`))).message).toContain('is a Delta Lake table');
    const iceberg = join(folder, 'iceberg');
    for (const part of ['data', 'metadata']) mkdirSync(join(iceberg, part), { recursive: true });
    await duck(
      `COPY (SELECT 1 AS id) TO '${iceberg}/data/00000-0.parquet'; COPY (SELECT 1) TO '${iceberg}/metadata/v1.metadata.json'`,
    );
    for (const path of [iceberg, join(iceberg, 'data')])
      expect((await failureOf(readTables(`parquet://${path}`))).message).toContain('is an Iceberg table');
  });
});

test('INT96 and older annotations', async () => {
  const out = new Bytes();
  spellInt96((2_440_587n << 64n) + 86_399_000_000_001n, out);
  expect(String(out.filled)).toBe('1969-12-31 23:59:59.000000001');
  const file = parquetWriteBuffer({
    columnData: [
      { name: 'at', data: [1500n] },
      { name: 'n', data: [-5n] },
    ],
    schema: [
      { name: 'root', num_children: 2 },
      { name: 'at', type: 'INT64', converted_type: 'TIMESTAMP_MILLIS', repetition_type: 'REQUIRED' },
      {
        name: 'n',
        type: 'BYTE_ARRAY',
        converted_type: 'DECIMAL',
        precision: 50,
        scale: 1,
        repetition_type: 'REQUIRED',
      },
    ],
  });
  expect(await read(fileWith(Buffer.from(file), 't.parquet'))).toMatchObject({
    columns: ['at instant(3)', 'n decimal(50,1)'],
    rows: ['1970-01-01 00:00:01.5+00|-0.5'],
  });
});

test('a file that is damaged, cut short or something else is refused by name', async () => {
  const to = newFile();
  await copy({ url: fileWith(`n\n${'12345\n'.repeat(100)}`) }, to);
  const bytes = readFileSync(to.url);
  const refusal = async (content: Buffer) => (writeFileSync(to.url, content), (await failureOf(read(to.url))).message);
  expect(await refusal(bytes.subarray(0, -1))).toBe('t.parquet is not a Parquet file, or it is cut short.');
  expect(await refusal(Buffer.alloc(0))).toContain('is not a Parquet file');
  expect(await refusal(Buffer.from(bytes).fill(7, 40, 41))).toBe('t.parquet is damaged in the column "n".');
  expect(await refusal(Buffer.from(bytes).fill(255, bytes.length - 60, bytes.length - 8))).toContain('damaged');
});

describe.skipIf(missing('postgres'))('written files', () => {
  test('DuckDB finds the types and values', async () => {
    const cases: [sql: string, type: string, value: string][] = [
      ['true', 'BOOLEAN', 'true'],
      ['(-32768)::int2', 'SMALLINT', '-32768'],
      ['-9007199254740993', 'BIGINT', '-9007199254740993'],
      ['(-4294967297)', 'BIGINT', '-4294967297'],
      ['(-0.05)::numeric(9,2)', 'DECIMAL(9,2)', '-0.05'],
      ['9999999999999999.99::numeric(18,2)', 'DECIMAL(18,2)', '9999999999999999.99'],
      ['(-12.5)::numeric(30,2)', 'DECIMAL(30,2)', '-12.50'],
      ['-12345678901234567890.123456789', 'DECIMAL(38,9)', '-12345678901234567890.123456789'],
      ['1e40', 'VARCHAR', `1${'0'.repeat(40)}`],
      ['0.1::float4', 'FLOAT', '0.1'],
      ["'NaN'::float8", 'DOUBLE', 'nan'],
      ["E'a\\t\\\\é'", 'VARCHAR', 'a\t\\é'],
      ["'\\x00ff'::bytea", 'BLOB', '\\x00\\xFF'],
      ["date '0001-01-01'", 'DATE', '0001-01-01'],
      ["time '23:59:59.000001'", 'TIME', '23:59:59.000001'],
      ["timestamp '9999-12-31 23:59:59.999999'", 'TIMESTAMP', '9999-12-31 23:59:59.999999'],
      ["'1969-12-31 23:59:59.5'::timestamp(1)", 'TIMESTAMP', '1969-12-31 23:59:59.5'],
      ["timestamptz '2024-03-10 02:30:00+02'", 'TIMESTAMP WITH TIME ZONE', '2024-03-10 00:30:00+00'],
      ["uuid '123e4567-e89b-42d3-a456-426614174000'", 'UUID', '123e4567-e89b-42d3-a456-426614174000'],
      [`'{"a": 1.10}'::jsonb`, 'JSON', '{"a": 1.10}'],
    ];
    const columns = cases.map(([sql], at) => `${sql} AS c${at}`).join();
    const from = await databaseWith('postgres', `CREATE TABLE t AS SELECT ${columns}; INSERT INTO t DEFAULT VALUES`);
    const to = newFile();
    await copy(from, to, { verify: true });
    expect(await duck(`SELECT column_type FROM (DESCRIBE '${to.url}')`)).toEqual(cases.map(([, type]) => type));
    expect(await duck(`SET TimeZone = 'UTC'; SELECT COLUMNS(*)::TEXT FROM '${to.url}'`)).toEqual([
      cases.map(([, , value]) => value).join('|'),
      cases.map(() => 'NULL').join('|'),
    ]);
    await from.exec('DELETE FROM t');
    await copy(from, to, { allowEmpty: true });
    expect(await duck(`SELECT count(*) FROM '${to.url}'`)).toEqual(['0']);
  });

  test('row groups are bounded, and their statistics are true', async () => {
    const rows = `SELECT n - 300 AS n, (n / 8.0 - 20)::numeric(20,3) AS d, date '2024-01-01' + n AS day, n % 3 = 0 AS b,
      CASE WHEN n % 7 > 0 THEN repeat('x', 80000) END AS pad FROM generate_series(1, 600) n`;
    const from = await databaseWith('postgres', `CREATE TABLE t AS ${rows}; ALTER TABLE t ALTER n SET NOT NULL`);
    const to = newFile();
    await copy(from, { url: `${to.url}?compression=none` });
    const bounds = `SELECT count(*), min(stats_min_value::DOUBLE), max(stats_max_value::DOUBLE) FROM parquet_metadata('${to.url}')`;
    expect(await duck(`${bounds} WHERE path_in_schema = 'd'`)).toEqual(['2|-19.875|55']);
    const sums =
      "SELECT sum(n), sum(d), count(*) FILTER (WHERE b), count(pad), count(*) FILTER (WHERE day > '2025-06-01')";
    for (const where of ['n < -290', 'n > 290', 'd > 0'])
      expect(await duck(`${sums} FROM '${to.url}' WHERE ${where}`)).toEqual(
        await from.query(`${sums} FROM t WHERE ${where}`),
      );
    await copy(from, { url: `${to.url}?compression=gzip` });
    expect(statSync(to.url).size).toBeLessThan(500_000);
    expect(await duck(`SELECT sum(length(pad)) FROM '${to.url}'`)).toEqual([String(515 * 80_000)]);
  });

  test.each([
    ["'NaN'::numeric(5,2)", 'is not a finite number'],
    ["date 'infinity'", 'is outside the years 1 to 9999'],
    ["timestamp '0044-03-15 BC'", 'is outside the years 1 to 9999'],
  ])('%s fails by name, or becomes NULL', async (value, cause) => {
    const [from, to] = [await databaseWith('postgres', `CREATE TABLE t AS SELECT ${value} AS v`), newFile()];
    expect((await failureOf(copy(from, to))).message).toMatch(new RegExp(`column "v", row 1: .* ${cause}`));
    await copy(from, to, { shapes: { t: { columns: { v: { onMisfit: 'null' } } } } });
    expect(await duck(`FROM '${to.url}'`)).toEqual(['NULL']);
  });
});

test('nanoseconds and unsigned integers survive a copy, and a time beyond their range fails', async () => {
  const values =
    "TIMESTAMP_NS '2024-03-10 02:30:00.123456789' AS t, 18446744073709551615::UBIGINT AS u, 4294967295::UINTEGER AS v";
  const [from, to] = [{ url: await fromDuck(`SELECT ${values}`) }, newFile()];
  await copy(from, to, { verify: true });
  expect(await duck(`FROM '${to.url}' WHERE u > 1 AND v > 1`)).toEqual(await duck(`SELECT ${values}`));
  const far = { url: fileWith('t\n1500-01-01 00:00:00.123456789\n') };
  expect((await failureOf(copy(far, newFile()))).message).toMatch(
    /Column "t", row 1: .* outside the years 1677 to 2262/,
  );
});
