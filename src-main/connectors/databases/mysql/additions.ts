/** What users may have added to a copy, where MySQL differs from other vendors. */
import type { Note } from '../../../../src-shared/report.ts';
import type { Table } from '../../../../src-shared/schema.ts';
import type { Addition, Changes } from '../../../engine/destination.ts';
import { lostWithTable, wouldLoseError } from '../../kit/sql/views.ts';
import type { TableRow } from './catalog.ts';
import { counterIndex } from './ddl.ts';
import { quoted } from './dialect.ts';
import { finalName, interimName, otherCheckName } from './interim.ts';

/** Foreign keys, and in MySQL checks too, have names that are unique in their database. */
export function aliasOf({ kind, name }: Addition): string | undefined {
  if (kind === 'check') return otherCheckName(name);
  return kind === 'foreign-key' ? finalName(interimName(name)) : undefined;
}

/** The parts that come by themselves with a foreign key, a counter, a JSON column or a server that wants a primary key. */
export function impliedParts(table: Table): Addition[] {
  const { columns, foreignKeys, checks, primaryKey } = table;
  const indexes = [
    ...foreignKeys.flatMap(({ name }) => [name, interimName(name)]),
    counterIndex({ ...table, indexes: [] })?.name ?? [],
  ].flat();
  const jsonChecks = checks.filter(({ name, sql }) =>
    columns.some((column) => column.name === name && sql === `json_valid(${quoted(name)})`),
  );
  return [
    ...indexes.map((name) => ({ kind: 'index' as const, name })),
    ...jsonChecks.map(({ name = '' }) => ({ kind: 'check' as const, name })),
    ...(primaryKey?.columns.filter((name) => name.startsWith('my_row_id')) ?? []).map((name) => ({
      kind: 'primary-key' as const,
      name,
    })),
  ];
}

/** Row history and partitions stay with the old table. That stops a refresh, and is said of a table that the user gave up. */
export function vetReplacements({ replaced }: Changes, existing: Map<string, TableRow>): Note[] {
  return replaced.flatMap(({ table, isOwn }) => {
    const { kind, options } = existing.get(table.name) ?? {};
    const lost = [
      kind === 'SYSTEM VERSIONED' && 'row history',
      options?.includes('partitioned') && 'partitions',
    ].filter((what) => typeof what === 'string');
    if (isOwn && lost.length > 0) throw wouldLoseError(lost.join(' and '), table);
    return lost.map((what) => lostWithTable(what, table));
  });
}

/** An InnoDB table's options that no run sets, such as compression, encryption and how its statistics are taken. */
export function addedOptionsSql({ engine, options }: TableRow): string {
  return engine === 'InnoDB' ? (options ?? '').replace(/\b(row_format=DYNAMIC|partitioned)\b/gi, '').trim() : '';
}
