import { expect, test } from 'vitest';
import { bareTable } from '../../kit/sql/reading.ts';
import type { TraitRow, TriggerRow } from './catalog-queries.ts';
import { Catalog } from './catalog.ts';
import { checkVisible, dependents } from './dependents.ts';
import { dialectIn } from './dialect.ts';
import type { MsSession } from './session.ts';

const [dialect, table] = [dialectIn('dbo'), { schema: 's', name: 't' }];
const trigger: TriggerRow = { name: 'g', isDisabled: false, sql: '', ansiNulls: true, quotedNames: true };

/** A table `s.t`, from the rows that the manual says SQL Server gives, for what no stand-in has. */
function catalogOf(views: Record<string, object[]>, hiddenRows = 0) {
  const objects = [
    { id: 1, ...table, type: 'U' },
    { id: 2, schema: 's', name: 'policy', type: 'SP' },
  ];
  const records = (sql: string) => {
    const rows = Object.entries({ ...views, 'FROM sys.objects': objects }).find(([view]) => sql.includes(view))?.[1];
    return Promise.resolve(rows?.map((row: object) => ({ id: 1, ...row })) ?? []);
  };
  return Catalog.read({ records, rows: () => Promise.resolve([[hiddenRows]]) } as unknown as MsSession, 'dbo');
}

const schemaChange = { dropped: [{ table, successor: bareTable(table, []) }], refilled: [], dropViews: false };

async function replacing(views: Record<string, object[]>) {
  return (await dependents(await catalogOf(views), dialect, schemaChange)).after.flatMap(({ sql }) => sql);
}

test.each<[Partial<TraitRow>, string]>([
  [{ isCaptured: true }, 'change data capture'],
  [{ isTracked: 1 }, 'change tracking'],
  [{ isPublished: 1 }, 'a publication'],
  [{ isTemporal: 2 }, 'system versioning'],
  [{ hasFullText: 1 }, 'a full-text index'],
])('a table is not replaced if it has what a new one would lack: %j', async (row, cause) => {
  await expect(replacing({ 'FROM sys.tables': [row] })).rejects.toThrow(`"s.t" has ${cause}`);
});

test.each<[Record<string, object[]>, string]>([
  [{ 'FROM sys.tables': [{ owner: null, isPartitioned: 3 }] }, 'partitions'],
  [{ 'FROM sys.tables': [{ owner: null, isCompressed: 1 }] }, 'compression'],
  [{ 'sys.database_audit_specification_details': [{}] }, 'audit specifications'],
])('what a replaced table takes with it is reported: %j', async (views, what) => {
  const { notes } = await dependents(await catalogOf(views), dialect, schemaChange);
  expect(notes?.map(({ message }) => message)).toEqual([expect.stringContaining(`"s.t" lacks the ${what} of`)]);
});

test('the owner is set before the grants, which that would drop, and triggers keep their order', async () => {
  expect(
    await replacing({
      'FROM sys.tables': [{ owner: 'ann' }],
      'sys.database_permissions': [{ state: 'G', permission: 'SELECT', grantee: 'bob', column: null }],
      'sys.sql_modules': [{ ...trigger, sql: 'CREATE TRIGGER g ON s.t FOR UPDATE AS RETURN' }],
      'sys.trigger_events': [{ name: 'g', event: 'UPDATE', isFirst: false }],
    }),
  ).toEqual([
    'ALTER AUTHORIZATION ON OBJECT::[s].[t] TO [ann]',
    'GRANT SELECT ON [s].[t] TO [bob]',
    'CREATE TRIGGER [g] ON [s].[t] FOR UPDATE AS RETURN',
    "EXEC sp_settriggerorder N'[s].[g]', 'Last', 'UPDATE'",
  ]);
});

test.each([
  ['CREATE TRIGGER old ON former', 'AFTER INSERT AS RETURN'],
  ['CREATE TRIGGER after ON /* for */ s . instead', 'instead of delete as return'],
  ['CREATE TRIGGER s.[on] ON [for]', "WITH EXECUTE AS 'ann' FOR INSERT AS RETURN"],
])('a trigger is made under the names of today, not those in %s', async (head, rest) => {
  expect(await replacing({ 'sys.sql_modules': [{ ...trigger, sql: `-- A trigger for t\n${head}\n${rest}` }] })).toEqual(
    [`-- A trigger for t\nCREATE TRIGGER [g] ON [s].[t] ${rest}`],
  );
});

test('a trigger keeps the options that it was made under', async () => {
  const sql = "CREATE TRIGGER g ON t FOR INSERT AS PRINT 'a'";
  expect(await replacing({ 'sys.sql_modules': [{ ...trigger, sql, ansiNulls: false }] })).toEqual([
    "EXEC (N'SET ANSI_NULLS OFF; EXEC (N''CREATE TRIGGER [g] ON [s].[t] FOR INSERT AS PRINT ''''a'''''')')",
  ]);
});

test('rows are not replaced while a security policy hides some', async () => {
  const check = async (hidden: number) =>
    checkVisible(await catalogOf({ 'sys.security_predicates': [{}] }, hidden), dialect, [table]);
  await check(0);
  await expect(check(1)).rejects.toThrow('hides rows of "s.t"');
});
