/** An object's SQL is copied as it is, so it works only where the copy has the names that the SQL uses. */
import {
  type DatabaseObject,
  ROW_SECURITY,
  type UsedTable,
  objectLabel,
} from '../../../../src-shared/database-objects.ts';
import { tableKey, tableLabel, tableRef } from '../../../../src-shared/schema.ts';
import { identity } from '../../names.ts';
import { listed, partOf } from '../../notes.ts';
import type { Fitted } from '../../objects/contract.ts';
import { withUsers, withoutObjects } from '../../objects/graph.ts';
import { placeOf } from '../../plan/names.ts';
import type { Planning, TablePlan } from '../../plan/types.ts';
import { moveOf } from '../respelling.ts';

/** Why an object cannot use the copy of a table, if it cannot. */
function obstacleIn(used: UsedTable, plan: TablePlan | undefined, planning: Planning): string | undefined {
  const { scope, ownership, destination } = planning;
  const { names } = destination.capabilities;
  const label = tableLabel(used);
  const copy = plan?.target ?? (scope.whole ? undefined : ownership.copyOf(used));
  if (!copy) return `it uses "${label}", which is not copied`;
  const expected = { schema: placeOf(used, scope, names).schema, name: used.name };
  if (identity(copy, names) !== identity(expected, names))
    return `it uses "${label}", which has another name in the copy`;
  if (!plan) return undefined;

  const fold = (name: string): string => (names.caseSensitiveColumns ? name : name.toLowerCase());
  const copies = new Map(plan.columns.map(({ from, to }) => [from.name, to.name]));
  for (const name of used.columns ?? plan.source.columns.flatMap((column) => (column.implicit ? [] : column.name))) {
    const copied = copies.get(name);
    if (copied === undefined) return `it uses ${partOf(label, name)}, which is not copied`;
    if (fold(copied) !== fold(name)) return `it uses ${partOf(label, name)}, which has another name in the copy`;
  }
  return undefined;
}

function usesRetypedColumn(used: UsedTable, plan?: TablePlan): boolean {
  const isUsed = (name: string): boolean => used.columns?.includes(name) ?? true;
  return Boolean(
    plan && !plan.merge && plan.columns.some(({ from, to }) => isUsed(from.name) && from.native !== to.native),
  );
}

/** A table that has row security keeps it under any name. Without its policies it then shows no rows, rather than all. */
function securedTable({ kind, table }: DatabaseObject, plans: Map<string, TablePlan>): TablePlan | undefined {
  return kind === ROW_SECURITY && table ? plans.get(tableKey(table)) : undefined;
}

/** For two ends of one vendor. */
export async function fitToCopy(objects: DatabaseObject[], tables: TablePlan[], planning: Planning): Promise<Fitted> {
  const plans = new Map(tables.map((plan) => [tableKey(plan.source), plan.comparison?.whole ?? plan]));
  const move = await moveOf(planning);
  const placed = (object: DatabaseObject): DatabaseObject | undefined => {
    const moved = move ? planning.destination.objects?.relocate?.(object, move) : object;
    const plan = securedTable(object, plans);
    return moved && plan ? { ...moved, table: tableRef(plan.target) } : moved;
  };
  const relocated = new Map(objects.map((object) => [object, placed(object)]));
  const lostPartitions = new Set(
    [...plans.values()]
      .flatMap(({ source, target, merge }) =>
        merge || target.layout?.partitions ? [] : (source.layout?.partitions ?? []),
      )
      .map(tableKey),
  );
  const unfit = objects.flatMap((object) => {
    if (securedTable(object, plans)) return [];
    if (object.table && lostPartitions.has(tableKey(object.table)))
      return { object, reason: 'its partition is not carried' };
    const obstacles = object.usesTables.map((used) => obstacleIn(used, plans.get(tableKey(used)), planning));
    const reason = relocated.get(object)
      ? obstacles.find(Boolean)
      : 'its code names a schema that has another name in the copy';
    return reason === undefined ? [] : { object, reason };
  });
  const refused = withUsers(unfit, objects);
  const fitting = withoutObjects(objects, refused);
  const notes = fitting
    .filter(({ usesTables }) => usesTables.some((used) => usesRetypedColumn(used, plans.get(tableKey(used)))))
    .map((object) => listed('caution', 'Written for columns that have another type in the copy', objectLabel(object)));
  const moved = fitting.flatMap((object) => relocated.get(object) ?? []);
  return withAdaptations({ objects: moved, refused, notes }, tables, planning);
}

/** Lets the destination make its own changes to the objects, and leaves out those that use one which it refuses. */
async function withAdaptations(fitted: Fitted, tables: TablePlan[], { destination }: Planning): Promise<Fitted> {
  const targets = tables.map(({ target }) => target);
  const adapted = fitted.objects.length > 0 ? await destination.objects?.adapt?.(fitted.objects, targets) : undefined;
  if (!adapted) return fitted;
  const refused = withUsers(adapted.refused, adapted.objects);
  return {
    objects: withoutObjects(adapted.objects, refused),
    refused: [...fitted.refused, ...refused],
    notes: [...fitted.notes, ...adapted.notes],
  };
}
