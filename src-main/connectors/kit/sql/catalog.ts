/** What vendors' catalogs share in turning rows into tables. */
import type { Note } from '../../../../src-shared/report.ts';
import { tableKey, tableLabel, type Index, type TableRef } from '../../../../src-shared/schema.ts';
import { groupBy } from './group.ts';
import { missingTable, notCarried } from './reading.ts';

export function byTable<Row extends { table: TableRef }>(rows: Row[]): (table: TableRef) => Row[] {
  const rowsOf = groupBy(rows, ({ table }) => tableKey(table));
  return (table) => rowsOf(tableKey(table));
}

/** Each table's row of the catalog. Fails for a table that has none. */
export function rowsFor<Row>(tables: TableRef[], find: (table: TableRef) => Row | undefined): Row[] {
  return tables.map((table) => {
    const row = find(table);
    if (!row) throw missingTable(table);
    return row;
  });
}

export function uniqueConstraint(name: string, columns: string[]): Index {
  return { name, unique: true, constraint: true, columns: columns.map((column) => ({ name: column })) };
}

/** The notes on things that a copy leaves out. Each kind is a heading such as "Triggers". A table goes by its label. */
export function notCarriedByKind(things: Record<string, TableRef[]>, table?: TableRef): Note[] {
  const all = Object.entries(things).flatMap(([kind, some]) => some.map((each) => ({ kind, name: tableLabel(each) })));
  return notCarried(all, table);
}
