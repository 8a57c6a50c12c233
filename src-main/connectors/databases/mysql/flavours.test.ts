/** Where MySQL differs from MariaDB, which is the server that the other tests run on. */
import { expect, test } from 'vitest';
import type { Column } from '../../../../src-shared/schema.ts';
import { bareTable } from '../../kit/sql/reading.ts';
import { createTableSql } from './ddl.ts';
import { expressionOf, readDefault } from './defaults.ts';
import { fitTables } from './fit.ts';
import { limitOf } from './limits.ts';
import type { Server } from './server.ts';
import { logicalType } from './types.ts';

const column = (native: string, more?: Partial<Column>): Column => ({
  name: 'c',
  native,
  type: logicalType(native)!,
  nullable: true,
  ...more,
});

test("MySQL's listing of an expression is read as SQL", () => {
  const read = (text: string) => expressionOf(text, { isMariaDb: false });
  expect(read(String.raw`concat(a,_utf8mb4\'ï¿¥\\\'s\')`)).toBe(String.raw`concat(a,_utf8mb4'￥\'s')`);
  expect(read('`é` + `中`')).toBe('`é` + `中`');
  expect(readDefault(read(String.raw`_utf8mb4\'Ã©\'`), column('text')).default).toEqual({ kind: 'value', value: 'é' });
});

test("what MySQL's JSON would round or drop is refused", () => {
  const limit = limitOf(column('json'), column('json'), false)!;
  const kept = [
    '1.10',
    '18446744073709551615',
    '-9223372036854775808',
    '0.30000000000000004',
    '1e308',
    '"0.12345678901234567891"',
  ];
  for (const number of kept) expect(limit(`{"a": [${number}]}`)).toBe(`{"a": [${number}]}`);
  for (const number of ['18446744073709551617', '-9223372036854775809', '0.12345678901234567891', '1e-400'])
    expect(limit(`{"\\"": [1, ${number}]}`)).toEqual({ cause: expect.stringContaining(number) as string });
  expect(limit('{"a": 1, "a": 2}')).toEqual({ cause: 'has the key "a" twice, and would lose one' });
});

test('MySQL is given no type, collation, default or name of a check that only MariaDB takes', () => {
  const columns = [
    column('uuid'),
    column('decimal(65,38)'),
    column('text', { collationSql: 'utf8mb4_uca1400_ai_ci', ...readDefault("'x'", column('text')) }),
    column('date', readDefault('current_timestamp()', column('date'))),
  ];
  const tables = columns.map((each, at) => ({
    ...bareTable({ name: `t${at}` }, [each]),
    checks: [{ name: 'CONSTRAINT_1', sql: 'true' }],
  }));
  fitTables(tables, {
    isMariaDb: false,
    hasVectors: true,
    collations: new Set(),
    isFixed: () => true,
    longest: () => undefined,
  });
  const statements = tables.map((table) => createTableSql(table, table.name, { isMariaDb: false } as Server));
  expect(statements.map((sql) => /\(`c` (.*) CHECK.*`utf8mb4_0900_bin`$/.exec(sql)?.[1])).toEqual([
    'char(36) NULL, CONSTRAINT `CONSTRAINT_1`',
    'longtext NULL, CONSTRAINT `t1_CONSTRAINT_1`',
    "text NULL DEFAULT ('x'), CONSTRAINT `t2_CONSTRAINT_1`",
    'date NULL DEFAULT (current_timestamp()), CONSTRAINT `t3_CONSTRAINT_1`',
  ]);
});
