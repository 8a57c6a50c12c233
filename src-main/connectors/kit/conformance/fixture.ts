import type { Vendor } from '../../../../test-support/index.ts';
import { type ColumnSpec, type Kind, type TableSpec, edgeValues } from './kinds.ts';
import { tableSql } from './spellings.ts';

const id: ColumnSpec = { name: 'id', kind: 'int32', rest: 'NOT NULL PRIMARY KEY' };
const whole = (name: string, rest?: string): ColumnSpec => ({ name, kind: 'int32', rest });
const short = (name: string, rest?: string): ColumnSpec => ({ name, kind: 'varchar', rest });

/** One column of each kind, with its edge values and then NULL. */
export function edgesTable(holds: (kind: Kind, value: string) => boolean): TableSpec {
  const kinds = (Object.keys(edgeValues) as Kind[])
    .map((kind) => ({ kind, values: edgeValues[kind].filter((value) => holds(kind, value)) }))
    .filter(({ values }) => values.length > 0);
  const length = Math.max(...kinds.map(({ values }) => values.length)) + 1;
  return {
    name: 'edges',
    columns: [id, ...kinds.map(({ kind }) => ({ name: `a_${kind}`, kind }))],
    rows: Array.from({ length }, (_, at) => [String(at + 1), ...kinds.map(({ values }) => values[at] ?? null)]),
  };
}

export const namesTable: TableSpec = {
  name: 'Order Détails',
  columns: [
    id,
    ...['select', 'MixedCase', 'a b', "it's", 'a.b', '1st', '名前', '$1 ? :x %s'].map((name) => whole(name)),
  ],
  rows: [['1', '2', '3', '4', '5', '6', '7', '8', '9']],
};

export const quotesTable: TableSpec = {
  name: 'q"`]\\',
  columns: [id, whole('"'), whole('`'), whole('[x]'), whole('\\')],
  rows: [['1', '2', '3', '4', '5']],
};

const refers = (column: string, parent: string, actions = '') =>
  `FOREIGN KEY ("${column}") REFERENCES "${parent}" ("id") ${actions}`;

const others: TableSpec[] = [
  {
    name: 'parent',
    columns: [
      { name: 'id', kind: 'int32', counter: true },
      short('code', 'NOT NULL UNIQUE'),
      short('label', `DEFAULT 'it''s now()'`),
      { name: 'amount', kind: 'decimal', rest: 'NOT NULL DEFAULT -1.5' },
    ],
    rows: ['1', '2', '3', '4', '9'].map((key) => [key, `c${key}`, null, '0']),
  },
  {
    name: 'child',
    columns: [id, whole('owner'), whole('friend'), whole('guard')],
    constraints: [
      refers('owner', 'parent', 'ON DELETE CASCADE'),
      refers('friend', 'parent', 'ON DELETE SET NULL'),
      refers('guard', 'parent'),
    ],
    rows: [
      ['1', '1', null, null],
      ['2', null, '2', null],
      ['3', null, null, '3'],
    ],
  },
  {
    name: 'follower',
    columns: [id, whole('leader')],
    rows: [['1', '7']],
  },
  {
    name: 'pair',
    columns: [whole('a', 'NOT NULL'), whole('b', 'NOT NULL'), whole('c'), whole('d')],
    constraints: ['PRIMARY KEY ("b", "a")'],
    rows: [
      ['1', '1', '1', '1'],
      ['1', '2', '1', '1'],
    ],
  },
  { name: 'leader', columns: [id], rows: [['7']] },
  { name: 'hen', columns: [id, whole('egg')], rows: [['1', '7']] },
  { name: 'egg', columns: [id, whole('hen', 'NOT NULL')], constraints: [refers('hen', 'hen')], rows: [['7', '1']] },
  { name: 'nothing', columns: [id, { name: 'made', kind: 'timestamp', rest: 'DEFAULT CURRENT_TIMESTAMP' }], rows: [] },
  {
    name: 'events',
    columns: [id, { name: 'day', kind: 'date' }, short('note')],
    rows: [
      ['1', '2020-01-01', 'a'],
      ['2', '2020-02-01', 'b'],
    ],
  },
];

/** Foreign keys to tables that come later, which SQLite can only declare up front and the others only afterwards. */
const lateKeys: Record<string, string> = {
  hen: refers('egg', 'egg'),
  follower: refers('leader', 'leader', 'ON UPDATE CASCADE'),
};

export function fixtureSql(vendor: Vendor, tables: TableSpec[]): string {
  const isSqlite = vendor === 'sqlite';
  const declared = (table: TableSpec) => {
    const late = isSqlite && lateKeys[table.name];
    return late ? { ...table, constraints: [late] } : table;
  };
  return [
    isSqlite ? 'PRAGMA foreign_keys = OFF; BEGIN;' : '',
    ...[...tables, ...others].map((table) => tableSql(vendor, declared(table))),
    ...Object.entries(isSqlite ? {} : lateKeys).map(([table, key]) => `ALTER TABLE "${table}" ADD ${key};`),
    'CREATE INDEX "by_d_c" ON "pair" ("d", "c"); DELETE FROM "parent" WHERE "id" = 9;',
    { postgres: "SELECT setval('parent_id_seq', 9);", mysql: '', sqlite: 'COMMIT;' }[vendor],
  ].join('\n');
}
