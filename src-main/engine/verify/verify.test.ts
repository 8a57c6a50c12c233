import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import type { VerifyResult } from '../../../src-shared/report.ts';
import { createCli, missing, scratchFolder } from '../../../test-support/index.ts';
import { databaseWith, numbers, vendors } from '../../../test-support/transfers.ts';
import { copied, differences, shaped } from '../../connectors/kit/conformance/harness.ts';

describe.skipIf(missing(...vendors))('verify', () => {
  const holding = (type: string, value: string, vendor = vendors[0]!) =>
    databaseWith(vendor, `CREATE TABLE t (id int PRIMARY KEY, v ${type}); INSERT INTO t VALUES (1, ${value})`);

  test.each([
    ['text', "''", 'text', 'NULL'],
    ['text', "'a'", 'text', "'a '"],
    ['text', "'é'", 'text', "U&'e\\0301'"],
    ['text', "'007'", 'int', '7'],
    ['bigint', '9007199254740993', 'float8', '9007199254740992'],
    ['float8', '16777217', 'real', '16777216'],
    ['float8', '0.30000000000000004', 'float8', '0.3'],
    ['numeric', '1.005', 'numeric(5,2)', '1.01'],
    ['timestamp', "'2024-01-01 00:00:00.000001'", 'timestamp(0)', "'2024-01-01'"],
    ['timestamp', "'2024-01-01 10:00'", 'date', "'2024-01-01'"],
    ['json', "'[9007199254740993]'", 'jsonb', "'[9007199254740992]'"],
    ['bytea', "'a'", 'bytea', "'\\x6100'"],
  ])('tells %s %s from %s %s', async (type, value, otherType, other) => {
    expect(await differences(await holding(type, value), await holding(otherType, other))).toEqual([
      expect.stringMatching(/^t: In the row with id = 1, "v" is .* in the source and .* in the destination/),
    ]);
  });

  test.each([
    ['json', `'{"b":1.0,  "a":2}'`, 'jsonb', '{"a": 2, "b": 1.0}'],
    ['numeric', '1.50', 'numeric(9,4)', '1.5000'],
    ['float8', '0.1', 'real', '0.1'],
    ['float8', '0.10000000149011612', 'real', '0.1'],
    ['text', "'007'", 'integer', '7'],
    ['text', "'ab'", 'char(4)', 'ab  '],
    ['char(4)', "'ab'", 'text', 'ab  '],
    ['date', "'2024-01-01'", 'timestamptz', '2024-01-01 00:00:00+00'],
    ['boolean', 'true', 'smallint', '1'],
  ])('finds %s %s unchanged as %s', async (type, value, chosen, stored) => {
    const to = await copied(await holding(type, value), 'postgres', shaped('v', { type: chosen }));
    expect(await to.query('SELECT v FROM t')).toEqual([stored]);
  });

  test('gives the differences as data: up to a limit in the result, and all of them to a file', async () => {
    const from = await databaseWith(
      'sqlite',
      "CREATE TABLE t (id int PRIMARY KEY, a text, b text); INSERT INTO t VALUES (1, 'a', 'b'), (2, 'a', NULL)",
    );
    const to = await copied(from, 'sqlite');
    await to.exec("UPDATE t SET b = printf('%.1500c', 'x') WHERE id = 1; UPDATE t SET id = 10 WHERE id = 2");
    const [cli, file] = [createCli(), join(scratchFolder(), 'differences.jsonl')];
    const verify = (...options: string[]) =>
      cli.run(['verify', '--from', from.url, '--to', to.url, '--mode', 'sync', '--verify', ...options]);
    const tableOf = ({ stdout }: { stdout: string }) => (JSON.parse(stdout) as VerifyResult).tables[0];
    expect(tableOf(await verify('--json'))).toMatchObject({
      ...{ missing: 1, extra: 1, changed: 1, unlisted: 0 },
      rows: [
        { kind: 'changed', key: { id: '1' }, source: { b: 'b' }, destination: { b: `${'x'.repeat(1000)}…` } },
        { kind: 'missing', key: { id: '2' }, source: { id: '2', a: 'a', b: null } },
        { kind: 'extra', key: { id: '10' }, destination: { id: '10', a: 'a', b: null } },
      ],
    });
    expect(tableOf(await verify('--json', '--max-differences', '1', '--differences', file))).toMatchObject({
      unlisted: 2,
    });
    const lines = readFileSync(file, 'utf8').trim().split('\n');
    expect([lines.length, lines[0]]).toEqual([
      3,
      expect.stringMatching(/^{"table":"t","kind":"changed".*"x{1500}"}}$/),
    ]);
    expect((await verify('--differences', file)).stderr).toMatch(/exists already/);
    expect((await verify()).stdout).toMatch(/MISSING +EXTRA +CHANGED\nt +2 +2 +differs +1 +1 +1/);
  });

  test('counts the copies of a row, and finds one row among many', async () => {
    const sql = `CREATE TABLE t (n int, m int); INSERT INTO t SELECT n % 20000, 1 FROM ${numbers('sqlite', 40_000)}`;
    const from = await databaseWith('sqlite', sql);
    const to = await copied(from, 'sqlite');
    await to.exec('UPDATE t SET n = 6 WHERE rowid = 5');
    expect(await differences(from, to)).toEqual([
      't: The row (5, 1) is missing from the destination.',
      't: The row (6, 1) is only in the destination.',
    ]);
  });
});
