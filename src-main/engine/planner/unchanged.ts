/** Finds the tables that a snapshot need not copy again. Any doubt means that a table is copied. */
import pLimit from 'p-limit';
import { type Table, tableKey, tableRef } from '../../../src-shared/schema.ts';
import type { Proof } from '../ledger.ts';
import { type ObjectPlan, tablesOfChangedObjects } from '../plan/objects.ts';
import type { Planning, TablePlan } from '../plan/types.ts';

/** Only a whole table whose every value is taken as it is has rows that depend on nothing but the source's. */
function isPlain({ chosen, columns }: TablePlan): boolean {
  const takesAll = chosen.shape.filter === undefined;
  return (
    chosen.load.mode === 'snapshot' && takesAll && columns.every(({ onMisfit, cast }) => onMisfit === 'fail' && !cast)
  );
}

/** The source's half of a table's proof, where it can have one. */
export function sourceProof(
  plan: TablePlan,
  { snapshot, destination }: Planning,
): Pick<Proof, 'source' | 'columns'> | undefined {
  const source =
    destination.changeDetector && isPlain(plan) ? snapshot.changeDetector?.mark(tableRef(plan.source)) : undefined;
  return source === undefined ? undefined : { source, columns: plan.columns.map(({ from }) => from.name) };
}

/** A table's definition, the same in whatever order its keys were made. */
function definitionOf(table: Table): string {
  const sorted = (parts: unknown[]): string[] => parts.map((part) => JSON.stringify(part)).sort();
  return JSON.stringify([
    table.columns.map((column) => [
      ...[column.name, column.native, column.nullable, column.collationSql, column.comment],
      ...[column.defaultSql, column.generatedSql, column.counterSql, column.counter?.next, column.sequence?.name],
      ...[Boolean(column.virtual), column.notNull?.name, Boolean(column.notNull?.unvalidated)],
    ]),
    [table.primaryKey?.name, table.primaryKey?.sql, table.optionsSql, table.comment],
    [Boolean(table.layout?.unlogged), table.layout?.inherits],
    sorted(table.indexes.map(({ name, unique, sql }) => [name, unique, sql])),
    sorted(
      table.checks.map((check) => [
        check.name,
        check.sql,
        Boolean(check.unvalidated),
        Boolean(check.unenforced),
        Boolean(check.noInherit),
      ]),
    ),
    sorted(
      table.foreignKeys.map((key) => [
        ...[key.name, key.columns, tableRef(key.parent), key.parentColumns, key.onDelete, key.onDeleteColumns],
        ...[key.onUpdate, key.deferrable, Boolean(key.matchFull), Boolean(key.unvalidated)],
        ...[Boolean(key.unenforced), Boolean(key.period)],
      ]),
    ),
  ]);
}

/** Gives a proof to each table that is, in rows and definition, what the run would make of it. */
export async function keepUnchanged(
  tables: TablePlan[],
  objects: ObjectPlan | undefined,
  planning: Planning,
): Promise<void> {
  const { snapshot, destination, ownership, transfer } = planning;
  if (transfer.verify || planning.resetWatermarks) return;
  const changing = tablesOfChangedObjects(objects);
  // A parent's rows are not told apart from those of its heirs.
  const parents = new Set(tables.flatMap(({ source }) => source.layout?.inherits?.parents ?? []).map(tableKey));
  await pLimit(snapshot.streams).map(tables, async (plan) => {
    const { existing, merge, isUnowned } = plan;
    if (!existing || merge || isUnowned || changing.has(tableKey(plan.source)) || parents.has(tableKey(plan.source)))
      return;
    const [then, now] = [ownership.entry(plan.target)?.proof, sourceProof(plan, planning)];
    if (!then || !now || JSON.stringify(then.columns) !== JSON.stringify(now.columns)) return;
    if (definitionOf(existing) !== definitionOf(plan.target)) return;
    const isSame =
      (await snapshot.changeDetector?.isUnchanged(tableRef(plan.source), then.source, then.rows)) &&
      (await destination.changeDetector?.isUnchanged(tableRef(plan.target), then.destination, then.rows));
    if (isSame) plan.proof = { ...then, ...now };
  });
}
