import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import fc from 'fast-check';
import { afterEach, expect, test, vi } from 'vitest';
import { scratchFolder } from '../../../test-support/index.ts';
import type { TransferOptions } from './options.ts';
import { readTransfer } from './read-transfer.ts';

const read = (options: TransferOptions) => readTransfer({ from: 'a.db', to: 'b.db', ...options });

function fileOf(text: string | Buffer) {
  const file = join(scratchFolder(), 'transfer.json');
  writeFileSync(file, text);
  return file;
}

afterEach(() => vi.unstubAllEnvs());

test('rules build up the shapes of tables and columns', async () => {
  const { shapes } = await read({
    table: ['sales.orders'],
    as: 'copy',
    filter: "note <> 'a:as=b'",
    shape: ['items:mode=upsert', 'items:key=a', 'items:key=b', 'constructor:look-back=1 day', 'items:filter=x::int=1'],
    column: [
      'sales.orders.total:type=numeric(10,2)',
      'total:on-misfit=null',
      'total:nullable=false',
      'items."a.b":ignore',
      'items.c:name=d',
      'items.c:default=',
    ],
  });
  expect(shapes).toEqual({
    'sales.orders': {
      as: 'copy',
      filter: "note <> 'a:as=b'",
      columns: { total: { type: 'numeric(10,2)', onMisfit: 'null', nullable: false } },
    },
    items: {
      filter: 'x::int=1',
      load: { mode: 'upsert', key: ['a', 'b'] },
      columns: { 'a.b': { ignore: true }, c: { as: 'd', default: '' } },
    },
    constructor: { load: { lookBack: '1 day' } },
  });
});

test('any column can be named in quotes, and any text can be its default', async () => {
  const name = fc.string({ unit: fc.constantFrom(...'ab. "é:='), minLength: 1 });
  await fc.assert(
    fc.asyncProperty(name, fc.string({ unit: 'binary' }), async (column, value) => {
      const { shapes } = await read({ column: [`s.t."${column.replaceAll('"', '""')}":default=${value}`] });
      expect(shapes).toEqual({ 's.t': { columns: { [column]: { default: value } } } });
    }),
    { seed: 1 },
  );
});

test('a parameter that is only given is text, and a declared one keeps its type', async () => {
  expect(
    (await read({ declare: ['Since:date', 'Most:number=5'], param: ['since=2025-01-01', 'City=a=b'] })).parameters,
  ).toEqual([
    { name: 'Since', type: 'date', default: '2025-01-01' },
    { name: 'Most', type: 'number', default: '5' },
    { name: 'City', type: 'text', default: 'a=b' },
  ]);
});

test('options override the file, one by one', async () => {
  const content = { from: 'a.db', to: 'b.db', query: 'select 1', load: { mode: 'upsert', key: ['id'] }, verify: true };
  const file = fileOf(`\ufeff${JSON.stringify(content)}`);
  expect(await readTransfer({ file, to: 'c.db', table: ['t'], mode: 'append', lockTimeout: 2.5 })).toEqual({
    from: { connector: 'sqlite', settings: { path: resolve('a.db') } },
    to: { connector: 'sqlite', settings: { path: resolve('c.db') } },
    tables: ['t'],
    load: { mode: 'append', key: ['id'] },
    verify: true,
    lockTimeoutSeconds: 2.5,
  });
});

test("the environment gives each end's password, unless its URL has one", async () => {
  vi.stubEnv('DATAPORTAL_FROM_PASSWORD', 'first');
  vi.stubEnv('DATAPORTAL_TO_PASSWORD', 'second');
  const { from, to } = await read({ from: 'mysql://u@db1/shop', to: 'postgres://u:own@db2/shop' });
  expect([from.settings.password, to.settings.password]).toEqual(['first', 'own']);
  expect(Object.keys((await read({})).from.settings)).toEqual(['path']);
});

test.each<[TransferOptions, RegExp]>([
  [{ to: undefined }, /--to is missing/],
  [{ mode: 'merge' }, /The mode must be .*"upsert"/],
  [{ as: 'x' }, /--as needs --query, or exactly one --table/],
  [{ table: ['a*'], filter: 'x' }, /without wildcards/],
  [{ shape: ['t:colour=red'] }, /--shape "t:colour=red" is not understood/],
  [{ column: ['t.c:nullable=perhaps'] }, /--column .* is not understood/],
  [{ column: ['t.c:on-misfit=drop'] }, /misfit rule of the column "c" of the table "t" must be .*"strip"/],
  [{ declare: ['x:money'] }, /--declare/],
  [{ param: ['x'] }, /NAME=VALUE/],
  [{ param: ['x=1', 'X=2'] }, /twice/],
  [{ file: 'absent.json' }, /cannot be read.*absent\.json/],
])('%j is wrong usage', async (options, message) => {
  await expect(read(options)).rejects.toThrow(
    expect.objectContaining({ kind: 'usage', message: expect.stringMatching(message) }),
  );
});

test('a file may be UTF-16, as PowerShell redirects, and no letter of it is replaced in silence', async () => {
  const text = '{"query": "SELECT \'é\'"}';
  expect((await read({ file: fileOf(Buffer.from(`\ufeff${text}`, 'utf16le')) })).query).toBe("SELECT 'é'");
  await expect(read({ file: fileOf(Buffer.from(text, 'latin1')) })).rejects.toThrow('Save it as UTF-8');
});

test('a broken file is not quoted', async () => {
  await expect(read({ file: fileOf('{"password": open-sesame}') })).rejects.toThrow(/^\S+ is not valid JSON\.$/);
});
