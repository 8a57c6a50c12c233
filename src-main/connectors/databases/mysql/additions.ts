/** What users may have added to a copy, where MySQL differs from other vendors. */
import type { Note } from '../../../../src-shared/report.ts';
import { type Table, verbatimSql } from '../../../../src-shared/schema.ts';
import type { Addition, Changes, StageRequest } from '../../../engine/destination.ts';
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

/**
 * Row history and partitions that users gave a table stay with the old one. That stops a refresh, and is said of a table
 * that the user gave up.
 */
export function vetReplacements({ replaced }: Changes, existing: Map<string, TableRow>): Note[] {
  return replaced.flatMap(({ table, isOwn, formerStorage = '' }) => {
    const { kind, options } = existing.get(table.name) ?? {};
    const lost = [
      kind === 'SYSTEM VERSIONED' && !formerStorage.includes('SYSTEM VERSIONING') && 'row history',
      options?.includes('partitioned') && !formerStorage.includes('PARTITION BY') && 'partitions',
    ].filter((what) => typeof what === 'string');
    if (isOwn && lost.length > 0) throw wouldLoseError(lost.join(' and '), table);
    return lost.map((what) => lostWithTable(what, table));
  });
}

/** The options that users gave an InnoDB table, such as compression, encryption and how its statistics are taken. */
export function addedOptionsSql({ engine, options }: TableRow, { table, formerStorage = '' }: StageRequest): string {
  const optionsIn = (sql: string): string[] => sql.match(/\S+=\S+/g) ?? [];
  const plain = (option: string): string => option.replace(/[`'"]/g, '').toLowerCase();
  const storage = verbatimSql(table, 'storage') ?? 'ENGINE=InnoDB';
  const fromRuns = new Set(optionsIn(`row_format=DYNAMIC ${formerStorage} ${storage}`).map(plain));
  const added = optionsIn(options ?? '').filter((option) => !fromRuns.has(plain(option)));
  return engine === 'InnoDB' && storage.includes('ENGINE=InnoDB') ? added.join(' ') : '';
}
