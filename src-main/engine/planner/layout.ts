/** Gives new tables the partitions and parents that they have in the source. */
import type { Note } from '../../../src-shared/report.ts';
import {
  type Partition,
  type Table,
  type TableRef,
  tableKey,
  tableLabel,
  tableRef,
} from '../../../src-shared/schema.ts';
import { listed, partOf } from '../notes.ts';
import { placeOf } from '../plan/names.ts';
import type { FindCopy, Planning, TablePlan } from '../plan/types.ts';

/** A partition or an heir must have the very columns of its parent. */
function hasSourceColumns({ source, columns }: TablePlan): boolean {
  const isSame = ({ from, to }: TablePlan['columns'][number]): boolean =>
    from.name === to.name &&
    from.native === to.native &&
    from.nullable === to.nullable &&
    from.generatedSql === to.generatedSql;
  return columns.length === source.columns.length && columns.every(isSame);
}

/** Why a table arrives as a plain one, if it does. */
function obstacleTo(plan: TablePlan): string | undefined {
  // A later load could have rows for a partition that the source has gained since.
  if (!['snapshot', 'sync'].includes(plan.chosen.load.mode)) return 'later runs only load rows into them';
  return hasSourceColumns(plan) && plan.target.name === plan.source.name ? undefined : 'they are renamed or reshaped';
}

/** Call it once the tables have their keys. `earlier` finds the copy of what is no table of the run. */
export function carryLayouts(plans: TablePlan[], earlier: FindCopy, planning: Planning): Note[] {
  const notes: Note[] = [];
  const bySource = new Map(plans.map((plan) => [tableKey(plan.source), plan]));
  const copies = partitionCopies(plans, planning);
  const lose = ({ chosen: { label } }: TablePlan, heading: string, item = `"${label}"`): undefined =>
    void notes.push(listed('not-carried', heading, item, label));

  /** The copy of a table or a partition, if its columns are the source's. */
  const copyOf = (table: TableRef): TableRef | undefined => {
    const plan = bySource.get(tableKey(table));
    if (plan) return hasSourceColumns(plan) ? tableRef(plan.target) : undefined;
    return earlier(table);
  };

  const partitionsOf = (plan: TablePlan, partitions: Partition[]): Partition[] =>
    partitions.map((partition) => ({
      ...structuredClone(partition),
      schema: copies.get(tableKey(partition))?.schema,
      parent: copies.get(tableKey(partition.parent)) ?? tableRef(plan.target),
      foreignKeys: partition.foreignKeys.flatMap((key) => {
        const parent = copyOf(key.parent);
        const heading = 'Foreign keys of partitions are not carried where their parent table is left out or reshaped';
        return parent ? { ...key, parent } : (lose(plan, heading, partOf(tableLabel(partition), key.name)) ?? []);
      }),
    }));

  const inheritanceOf = (plan: TablePlan): NonNullable<Table['layout']>['inherits'] => {
    const { inherits } = plan.source.layout ?? {};
    if (!inherits) return undefined;
    // A parent that this run does not copy may have other columns by now, unless the present copy inherits from it.
    const present = new Set(plan.existing?.layout?.inherits?.parents.map(tableKey));
    const parents = inherits.parents.flatMap((parent) => {
      const copy = copyOf(parent);
      return copy && (bySource.has(tableKey(parent)) || present.has(tableKey(copy))) ? copy : [];
    });
    const obstacle =
      obstacleTo(plan) ?? (parents.length < inherits.parents.length ? 'a parent is left out or reshaped' : undefined);
    if (obstacle) return lose(plan, `Tables arrive without their inheritance, because ${obstacle}`);
    plan.target.checks = plan.target.checks.filter(({ name = '' }) => !inherits.checks.includes(name));
    return { ...inherits, parents };
  };

  for (const plan of plans) {
    const { layout } = plan.source;
    if (!layout || plan.merge) continue;
    const obstacle = layout.partitions && obstacleTo(plan);
    if (obstacle) lose(plan, `Partitioned tables arrive as plain ones, because ${obstacle}`);
    else
      plan.target.layout = {
        ...layout,
        partitions: layout.partitions && partitionsOf(plan, layout.partitions),
        inherits: inheritanceOf(plan),
      };
  }
  return notes;
}

/** The destination's name for each partition that is carried, by its `tableKey` in the source. */
export function partitionCopies(plans: TablePlan[], { scope, destination }: Planning): Map<string, TableRef> {
  const partitions = plans.flatMap((plan) =>
    plan.source.layout?.partitions && !obstacleTo(plan) ? plan.source.layout.partitions : [],
  );
  return new Map(
    partitions.map((partition) => {
      const { schema } = placeOf(partition, scope, destination.capabilities.names);
      return [tableKey(partition), tableRef({ schema, name: partition.name })];
    }),
  );
}
