/** https://learn.microsoft.com/en-us/sql/sql-server/maximum-capacity-specifications-for-sql-server */
import type { Note } from '../../../../src-shared/report.ts';
import { type Column, type Table, tableKey } from '../../../../src-shared/schema.ts';
import type { ColumnFacts } from '../../../engine/destination.ts';
import { nameSpaces } from '../../../engine/names.ts';
import { nameSequence } from '../../kit/sql/dialect.ts';
import { fitTables, type Limits } from '../../kit/sql/fit.ts';
import { indexParts } from '../../kit/sql/keys.ts';
import { columnNamed } from '../../kit/sql/reading.ts';
import { checkedIndex } from './ddl.ts';
import { DEFAULT_SCHEMA, dialectIn, quoted } from './dialect.ts';
import { typeFor } from './types.ts';

export const NAME_LIMIT = { length: 128, unit: 'characters' } as const;
const KEY_BYTES = 1700;
const CLUSTERED_KEY_BYTES = 900;

const dialect = dialectIn(DEFAULT_SCHEMA);

const lengthOf = ({ type }: Column): number => ('length' in type ? (type.length ?? Infinity) : 0);

/** The two ends of a foreign key must have one length. */
function matchLengths(tables: Table[], facts: ColumnFacts): void {
  const byKey = new Map(tables.map((table) => [tableKey(table), table]));
  const pairs = tables.flatMap((table) =>
    table.foreignKeys.flatMap(({ columns, parent: ref, parentColumns }) => {
      const parent = byKey.get(tableKey(ref));
      if (!parent) return [];
      return columns.map((name, at) => [columnNamed(table, name), columnNamed(parent, parentColumns[at] ?? '')]);
    }),
  );
  for (let isSettled = false; !isSettled;) {
    isSettled = true;
    for (const pair of pairs) {
      const [short, long] = pair.toSorted((a, b) => lengthOf(a) - lengthOf(b) || 0) as [Column, Column];
      const differs = lengthOf(short) < lengthOf(long) && lengthOf(long) < Infinity;
      if (!differs || short.type.kind !== long.type.kind || facts.isFixed(short)) continue;
      [short.native, short.type, isSettled] = [long.native, long.type, false];
    }
  }
}

function fitKeys({ primaryKey, indexes, ...table }: Table, facts: ColumnFacts): void {
  const named = (name: string): Column => columnNamed({ ...table, indexes }, name);
  for (const key of [primaryKey, ...indexes]) if (key?.sql !== undefined) checkedIndex(key.sql);
  if (primaryKey && primaryKey.sql === undefined) {
    const bytes = primaryKey.columns.reduce((sum, name) => sum + (4 * lengthOf(named(name)) || 20), 0);
    if (bytes > CLUSTERED_KEY_BYTES || indexes.some(({ sql }) => sql?.startsWith('CLUSTERED')))
      primaryKey.sql = `NONCLUSTERED (${nameSequence(dialect, primaryKey.columns)})`;
  }
  // SQL Server takes two NULLs for a duplicate, which other vendors do not.
  for (const index of indexes.filter(({ unique, sql }) => unique && sql === undefined)) {
    const columns = index.columns.map(({ name }) => named(name));
    const tests = columns.filter(({ nullable }) => nullable).map(({ name }) => `${quoted(name)} IS NOT NULL`);
    if (tests.length === 0 || columns.every((column) => facts.isFixed(column))) continue;
    Object.assign(index, { constraint: false, sql: `(${indexParts(dialect, index)}) WHERE (${tests.join(' AND ')})` });
  }
}

/** An index's name need only be unique in its table, but a constraint's in its schema, among the tables too. */
function nameConstraints(tables: Table[]): void {
  const spaceOf = nameSpaces(NAME_LIMIT, false);
  for (const { schema, name } of tables) spaceOf(schema).reserve(name);
  for (const { schema, name, primaryKey, indexes } of tables) {
    for (const key of [...(primaryKey ? [primaryKey] : []), ...indexes.filter(({ constraint }) => constraint)])
      if (key.name !== undefined) key.name = spaceOf(schema).take(key.name, `${name}_${key.name}`);
  }
}

const canCount = ({ type, nullable, counter }: Column): boolean =>
  counter !== undefined && !nullable && (type.kind === 'integer' || (type.kind === 'decimal' && !type.scale));

const limits: Limits = {
  label: 'SQL Server',
  typeFor,
  onDelete: ['CASCADE', 'SET NULL', 'SET DEFAULT'],
  onUpdate: ['CASCADE', 'SET NULL', 'SET DEFAULT'],
  partialIndexes: true,
  characterBytes: 4,
  keyBytes: KEY_BYTES,
  // Long values move out of the row by themselves.
  rowBytes: Infinity,
  counts: (column, { columns }) => column === columns.find(canCount),
};

export function fit(tables: Table[], facts: ColumnFacts): Note[] {
  const notes = fitTables(tables, limits, facts);
  matchLengths(tables, facts);
  for (const table of tables) fitKeys(table, facts);
  nameConstraints(tables);
  return notes;
}
