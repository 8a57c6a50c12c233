import { expect, test } from 'vitest';
import type { ColumnRow, IndexRow } from './catalog-queries.ts';
import { Catalog } from './catalog.ts';
import type { MsSession } from './session.ts';

const plain: ColumnRow = {
  ...{ id: 1, name: 'c', userType: 'int', systemType: 'int', bytes: 4, precision: 10, scale: 0, nullable: true },
  ...{ collation: null, automatic: 0, masked: false, isVeiled: 0, encryption: null, isPadded: 1, isComputed: false },
  ...{ defaultId: 0, ruleId: 0, xmlSchemaId: 0, fallback: null, formula: null, persisted: null, comment: null },
};

/** Describes a table `t` from the rows that the manual says SQL Server gives, for what no stand-in has. */
async function described(row: Partial<ColumnRow>, role: 'source' | 'destination', indexes: Partial<IndexRow>[] = []) {
  const views: Record<string, unknown[]> = {
    'FROM sys.objects': [{ id: 1, schema: 'dbo', name: 't', type: 'U', parent: 0 }],
    'FROM sys.columns': [{ ...plain, ...row }],
    'FROM sys.indexes': indexes,
  };
  const records = (sql: string) =>
    Promise.resolve(Object.entries(views).find(([from]) => sql.includes(from))?.[1] ?? []);
  const catalog = await Catalog.read({ records } as unknown as MsSession, 'dbo');
  const { tables, notes } = await catalog.describe([{ name: 't' }], role);
  const { columns = [], indexes: kept } = tables[0] ?? {};
  const read = (some = columns) => catalog.checkReadable({ name: 't' }, some);
  return { column: columns[0], indexes: kept, notes: notes.map(({ message }) => message), read };
}

test.each<[Partial<ColumnRow>, string]>([
  [{ userType: 'bit', systemType: 'bit', encryption: 2 }, 'is encrypted'],
  [{ masked: true, isVeiled: 1 }, 'is masked for this login'],
  [{ userType: 'vector', systemType: 'varbinary' }, 'is a vector'],
])('a column that would give other values than it has is refused, unless it is left out: %j', async (row, cause) => {
  const { read } = await described(row, 'source');
  expect(() => read()).toThrow(`Column "c" of "t" ${cause}`);
  expect(() => read([])).not.toThrow();
});

test.each<[Partial<ColumnRow>, string]>([
  [{ masked: true }, 'Masks on columns'],
  [{ defaultId: 7 }, 'Defaults that are bound, or that this login may not view'],
  [{ isComputed: true }, 'Formulas that this login may not view'],
  [{ ruleId: 7 }, 'Rules on columns'],
  [{ userType: 'xml', systemType: 'xml', xmlSchemaId: 7 }, 'XML schemas'],
])('a column is read, and what its copy lacks is reported: %j', async (row, loss) => {
  const { notes, read } = await described(row, 'source');
  expect(notes).toEqual([expect.stringContaining(loss)]);
  expect(() => read()).not.toThrow();
});

test('a unique index whose filter the login may not view does not become one over all rows', async () => {
  const index = { id: 1, index: 'i', type: 2, isUnique: true, column: 'c', position: 1, hasFilter: true, filter: null };
  const { indexes, notes } = await described({}, 'source', [index]);
  expect([indexes, notes]).toEqual([[], [expect.stringContaining('filters this login may not view')]]);
});

test.each<[string | null, string | null, number, string]>([
  ['geocode', 'nvarchar', 20, 'nvarchar(10)'],
  ['sysname', 'nvarchar', 256, 'nvarchar(128)'],
  [null, 'varchar', -1, 'varchar(max)'],
  ['geography', null, -1, 'geography'],
  ['Point', null, 9, 'image'],
  ['timestamp', 'timestamp', 8, 'binary(8)'],
])('the type %s, based on %s, of %i bytes is %s', async (userType, systemType, bytes, native) => {
  expect((await described({ userType, systemType, bytes }, 'source')).column?.native).toBe(native);
});

test.each([
  ['varchar', 9, true],
  ['varbinary', 9, true],
  ['varchar', -1, undefined],
  ['nvarchar', 18, undefined],
  ['int', 4, undefined],
])('without ANSI padding, whether %s of %i bytes trims is %s', async (type, bytes, trims) => {
  const { column } = await described({ userType: type, systemType: type, bytes, isPadded: 0 }, 'destination');
  expect(column?.trims).toBe(trims);
});
