import { expect, test } from 'vitest';
import type { Column, Table } from '../../../../src-shared/schema.ts';
import { unparsed } from '../../../../test-support/grammar.ts';
import { missing } from '../../../../test-support/index.ts';
import { Ddl, keysOf } from '../../kit/sql/ddl.ts';
import { firstRowSql } from '../../kit/sql/dialect.ts';
import { mergeParts } from '../../kit/sql/merging.ts';
import { whereSql } from '../../kit/sql/reading.ts';
import * as queries from './catalog-queries.ts';
import { grantSql } from './dependents.ts';
import { compilerIn, renamingIn } from './ddl.ts';
import { dialectIn } from './dialect.ts';
import { loadSql } from './loader.ts';
import { selectList } from './reader.ts';
import { visibleRowsSql } from './row-security.ts';
import { triggerStep } from './triggers.ts';
import { columnType } from './types.ts';
import { asSubquery } from './user-sql.ts';

const natives =
  'int bit decimal(38,18) money float date time(7) datetime datetime2(7) datetimeoffset(7) varchar(9) nvarchar(max) binary(4) image xml sql_variant uniqueidentifier';
const columns = natives
  .split(' ')
  .map((native, at): Column => ({ name: `c ${at}`, nullable: at > 0, ...columnType(native) }));
const [id, flag, amount] = columns as [Column, Column, Column];
Object.assign(id, { counter: { next: '7' }, comment: "it's" });
Object.assign(flag, { default: { kind: 'value', value: 't' } });
Object.assign(columns[8] ?? {}, { default: { kind: 'now' } });

const table: Table = {
  ...{ schema: 'sales', name: 'Order Détails', columns, comment: 'Lines' },
  primaryKey: { name: 'pk', columns: [id.name] },
  indexes: [
    { name: 'plain', unique: false, columns: [{ name: amount.name, descending: true }] },
    {
      name: 'partial',
      unique: true,
      columns: [],
      sql: 'NONCLUSTERED ([c 1]) INCLUDE ([c 2]) WHERE ([c 1] IS NOT NULL)',
    },
  ],
  foreignKeys: [
    {
      name: 'fk',
      columns: [id.name],
      parent: { name: 'p' },
      parentColumns: ['id'],
      onDelete: 'CASCADE',
      onUpdate: 'SET NULL',
    },
  ],
  checks: [{ name: 'positive', sql: '([c 0]>(0))' }],
};

const trigger = {
  ...{ name: 'g', sql: 'CREATE TRIGGER g ON t AFTER INSERT AS SELECT 1' },
  ...{ isDisabled: false, ansiNulls: true, quotedNames: true },
};

function statements(): string[] {
  const [dialect, compiler, renaming] = [dialectIn('dbo'), compilerIn('dbo'), renamingIn('dbo', true)];
  const [ddl, live] = [new Ddl({ dialect, compiler }), dialect.table(table)];
  const steps = [
    ...keysOf(table).map((key) => ddl.key(table, key)),
    ...table.foreignKeys.map((key) => ddl.foreignKey(table, { ...key, isDisabled: true })),
    ...[...ddl.checks(table), ...ddl.counters(table), ...ddl.comments(table)],
  ];
  const load = loadSql(live, columns);
  const conditions = [7, 9].map((at) => ({ column: `c ${at}`, operator: '>=' as const, value: '2024-01-01 00:00:00' }));
  const request = {
    table,
    columns: [id.name, flag.name],
    merge: { key: [id.name], remove: conditions, add: [], alter: [] },
  };
  const merge = mergeParts(dialect, request, '[dbo].[s]');
  const query = asSubquery('WITH a (n) AS (SELECT 1) SELECT n FROM a');
  return [
    ...Object.values(queries).map((each) => (typeof each === 'string' ? each : each('1, 2'))),
    ...[
      ddl.create(table, columns),
      ...compiler.alterSql(live, amount, amount),
      ddl.dropConstraint(table, 'fk'),
      ddl.drop(table),
    ],
    ...steps.flatMap(({ sql, otherwise }) => [...sql, ...(otherwise?.sql ?? [])]),
    ...[load.create, ...load.checks.map(([, sql]) => sql), load.insert],
    ...[
      renaming.tableSql(table, 'b'),
      renaming.indexSql?.({ name: 'a' }, 'b', table) ?? '',
      ...(renaming.constraintSql?.(table, 'a', 'b', true) ?? []),
    ],
    compiler.upsertSql!({ live, staging: '[dbo].[s]', match: merge.match ?? '', updated: merge.updated }),
    ...[merge.remove ?? '', `INSERT INTO ${live} ${merge.columns} ${merge.fresh}`],
    firstRowSql(dialect, `SELECT ${selectList(columns)} FROM ${live}${whereSql(dialect, table, conditions)}`),
    visibleRowsSql([live, live]),
    `${query.prefix}SELECT * FROM ${query.from}`,
    ...triggerStep(dialect, table, trigger, [{ name: 'g', event: 'INSERT', isFirst: true }]).sql,
    ...(['D', 'W', 'R'] as const).map((state) =>
      grantSql(live, { state, permission: 'SELECT', grantee: 'ann', column: null }),
    ),
  ];
}

/** T-SQL that Debian's sqlfluff does not know yet. Only the tests on a server run it. */
const BEYOND_GRAMMAR = /WITH NOCHECK|NOCHECK CONSTRAINT|DBCC CHECKIDENT/;

test.skipIf(missing('sqlfluff'))("the connector's SQL is T-SQL", { timeout: 300_000 }, async () => {
  const wrong = 'SELECT a FROM t LIMIT 1 OFFSET (';
  expect(await unparsed('tsql', [...statements().filter((sql) => !BEYOND_GRAMMAR.test(sql)), wrong])).toEqual([wrong]);
});
