/** The columns by which a load tells rows apart. */
import { DataPortalError } from '../../../src-shared/errors.ts';
import { advised, remedy } from '../../../src-shared/remedies.ts';
import type { Table } from '../../../src-shared/schema.ts';
import { modeOptions } from '../../../src-shared/transfer.ts';
import { type ColumnPlan, type Reading, type TablePlan, copied } from './types.ts';

/** The columns of the primary key and of each unique index. */
function uniqueKeysOf({ primaryKey, indexes }: Table): string[][] {
  const unique = indexes.filter(({ unique, columns }) => unique && columns.length > 0);
  return [...(primaryKey ? [primaryKey.columns] : []), ...unique.map(({ columns }) => columns.map(({ name }) => name))];
}

/** Whether a table refuses two rows that agree in these columns. */
export function isUniqueIn(table: Table, columns: string[]): boolean {
  return uniqueKeysOf(table).some((key) => key.every((name) => columns.includes(name)));
}

/** The primary key, or else a unique index without NULL, whose columns are all copied. */
export function naturalKeyOf({ source, columns }: Reading): ColumnPlan[] | undefined {
  const isRequired = ({ from }: ColumnPlan): boolean =>
    !from.nullable || Boolean(source.primaryKey?.columns.includes(from.name));
  return uniqueKeysOf(source)
    .map((names) => names.map((name) => columns.find((column) => column.from.name === name && isRequired(column))))
    .find((key): key is ColumnPlan[] => key.every(Boolean));
}

/** The columns by which rows are upserted, if the mode does so and there are any. */
export function keyOf(plan: Reading): ColumnPlan[] | undefined {
  const { label, load } = plan.chosen;
  if (!modeOptions[load.mode].includes('key')) return undefined;
  if (load.mode === 'sync' && !load.key?.length) return naturalKeyOf(plan);
  const primary = load.mode === 'date-range' ? undefined : plan.source.primaryKey?.columns;
  const names = load.key?.length ? load.key : primary;
  const unique = names || !['upsert', 'incremental'].includes(load.mode) ? undefined : naturalKeyOf(plan);
  if (unique) return unique;
  if (!names && load.mode === 'upsert') {
    throw new DataPortalError(
      'usage',
      advised`"${label}" has no primary key. ${remedy('Name the columns to upsert by', { option: 'key', table: label })}.`,
    );
  }
  return names?.map((name) => copied(plan, name, 'key'));
}

/** Later runs look rows up by the key, so a new table gets an index on it. For `sync` that must be unique. */
export function indexKey({ chosen, source, target }: TablePlan, key: ColumnPlan[]): void {
  const unique = chosen.load.mode === 'sync';
  const names = key.map(({ from }) => from.name);
  const indexed = [source.primaryKey?.columns[0], ...source.indexes.map(({ columns }) => columns[0]?.name)];
  if (unique ? isUniqueIn(source, names) : indexed.includes(names[0])) return;
  target.indexes.push({ name: `${target.name}_key`, unique, columns: key.map(({ to }) => ({ name: to.name })) });
}
