import { DataPortalError } from '../../src-shared/errors.ts';
import { type Column, type Table, tableLabel } from '../../src-shared/schema.ts';
import { nameList } from '../../src-shared/wording.ts';

/** The item with exactly this name, or else the only one whose name differs in letter case alone. */
export function findNamed<Item>(items: Item[], name: string, nameOf: (item: Item) => string): Item | undefined {
  const exact = items.find((item) => nameOf(item) === name);
  if (exact) return exact;
  const alike = items.filter((item) => nameOf(item).toLowerCase() === name.toLowerCase());
  return alike.length === 1 ? alike[0] : undefined;
}

export function findColumn(table: Pick<Table, 'schema' | 'name' | 'columns'>, name: string): Column {
  const found = findNamed(table.columns, name, (column) => column.name);
  if (found) return found;
  const known = nameList(table.columns.map((column) => column.name));
  throw new DataPortalError('not-found', `"${tableLabel(table)}" has no column "${name}". It has ${known}.`);
}
