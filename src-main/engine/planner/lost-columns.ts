/** Finds the columns of an existing table whose values a run would lose, above all those that someone added to a copy. */
import type { Effect } from '../../../src-shared/effects.ts';
import { type Column, type Table, tableLabel } from '../../../src-shared/schema.ts';
import { findNamed } from '../lookup.ts';
import type { Planning, TablePlan } from '../plan/types.ts';
import type { Condition } from '../source.ts';
import { familyOf } from '../values/types.ts';
import { forgoRowNumbers } from './existing.ts';

const isAmong = (names: string[], { name }: Column): boolean => findNamed(names, name, String) !== undefined;
const namesOf = (columns: Column[]): string[] => columns.map(({ name }) => name);

function losing(table: Table, columns: Column[], needs?: Effect['needs']): Effect[] {
  return columns.length > 0
    ? [{ kind: 'lose-columns', table: tableLabel(table), columns: namesOf(columns), needs }]
    : [];
}

/** The columns that no earlier run of this owner made or loaded. */
function addedColumns(existing: Table, { ownership, destination }: Planning): Column[] {
  const written = ownership.writtenColumns(existing);
  return existing.columns.filter(
    (column) => !isAmong(written, column) && !destination.capabilities.isOwnColumn?.(column),
  );
}

/** For a table that is dropped: to make way for the one of `plan`, or for good. */
export function columnsLostByDropping(existing: Table, planning: Planning, plan?: TablePlan): Effect[] {
  const staying = namesOf(plan?.target.columns ?? []);
  const leaving = existing.columns.filter((column) => !isAmong(staying, column));
  if (plan?.isUnowned) return losing(existing, leaving, 'replaceExisting');
  // An added column that the source now has too is overwritten, which loses its values just the same.
  const added = addedColumns(existing, planning).filter(
    (column) => column.generatedSql === undefined || leaving.includes(column),
  );
  const leftTheSource = plan ? leaving.filter((column) => !added.includes(column)) : [];
  return [...losing(existing, leftTheSource), ...losing(existing, added, 'dropColumns')];
}

/** The stored columns that a load into an existing table gives no values. */
export function unloadedColumns({ target }: TablePlan, existing: Table): Column[] {
  const loaded = namesOf(target.columns);
  return existing.columns.filter((column) => column.generatedSql === undefined && !isAmong(loaded, column));
}

/**
 * Rows that are deleted and inserted again lose the values of added columns. So where the source has a key, such rows
 * are updated in place instead.
 */
export function keepAddedColumns(plan: TablePlan, planning: Planning): void {
  const { existing, merge, source, columns } = plan;
  if (!existing || !merge?.remove) return;
  const added = addedColumns(existing, planning);
  if (!unloadedColumns(plan, existing).some((column) => added.includes(column))) return;
  const primary = source.primaryKey?.columns.map((name) => columns.find(({ from }) => from.name === name)?.to.name);
  const key = merge.key ?? (primary?.every((name) => name !== undefined) ? primary : undefined);
  if (!key) return;
  plan.merge = { ...merge, key, keepsMatched: true };
  forgoRowNumbers(plan);
}

/** Whether any of some rows has a value in the column that its default would not bring back. */
async function holdsValues(table: Table, column: Column, rows: Condition[], planning: Planning): Promise<boolean> {
  const tests: Condition[] = [{ column: column.name, operator: 'IS NOT NULL' }];
  const isComparable = !column.opaque && ['text', 'number', 'moment'].includes(familyOf(column.type));
  if (column.default?.kind === 'value' && isComparable)
    tests.push({ column: column.name, operator: '<>', value: column.default.value });
  const selection = { table, conditions: [...rows, ...tests] };
  const [count = 0] = await planning.destination.countRows([selection], planning.lockTimeoutMs);
  return count > 0;
}

/** For rows that are deleted from an existing table and loaded again. */
export async function columnsLostByMerging(plan: TablePlan, existing: Table, planning: Planning): Promise<Effect[]> {
  const { remove, keepsMatched } = plan.merge ?? {};
  if (!remove || keepsMatched) return [];
  const added = addedColumns(existing, planning);
  // A table that was made for the load may number or date its rows by itself.
  const isOwnMaking = planning.ownership.claimOn(existing) === 'table';
  const fillsItself = (column: Column): boolean => Boolean(column.counter) || column.default?.kind === 'now';
  const [expected, unexpected]: [Column[], Column[]] = [[], []];
  for (const column of unloadedColumns(plan, existing)) {
    if (!(await holdsValues(existing, column, remove, planning))) continue;
    (added.includes(column) && (isOwnMaking || !fillsItself(column)) ? unexpected : expected).push(column);
  }
  return [
    ...losing(existing, expected),
    ...losing(existing, unexpected, plan.isUnowned ? 'replaceExisting' : 'dropColumns'),
  ];
}
