import { styledName } from '../../../src-shared/name-styles.ts';
import { type TableRef, tableKey, tableLabel } from '../../../src-shared/schema.ts';
import { findNamed } from '../lookup.ts';
import { partOf } from '../notes.ts';
import { columnShapes } from '../plan/shapes.ts';
import type { ColumnPlan, TablePlan } from '../plan/types.ts';
import type { CopiedView, Copies } from '../translation/contract.ts';
import { refuse } from '../translation/tree.ts';

type NamedView = CopiedView & { source: TableRef };

/** What some plans make of the source's tables, and of the views that are added as they are translated. */
export class PlannedCopies implements Copies {
  private readonly plans: Map<string, TablePlan>;
  private readonly views = new Map<string, NamedView>();

  constructor(plans: TablePlan[], views: NamedView[] = []) {
    this.plans = new Map(plans.map((plan) => [tableKey(plan.source), plan]));
    for (const view of views) this.add(view);
  }

  add(view: NamedView): void {
    this.views.set(tableKey(view.source), view);
  }

  table(table: TableRef): TablePlan {
    return this.plans.get(tableKey(table)) ?? refuse(`it uses "${tableLabel(table)}", which is not copied`);
  }

  column(table: TableRef, name: string): ColumnPlan & { isRecoded: boolean } {
    const plan = this.table(table);
    const column = plan.columns.find(({ from }) => from.name === name) ?? computedColumn(plan, name);
    if (!column) return refuse(`it uses ${partOf(plan.chosen.label, name)}, which is not copied`);
    return { ...column, isRecoded: column.cast !== undefined };
  }

  view(view: TableRef): NamedView {
    return this.views.get(tableKey(view)) ?? refuse(`it uses the view "${tableLabel(view)}", which is not carried`);
  }
}

/** A plan that loads rows into an existing table has no entry for a column which that table computes. */
function computedColumn({ chosen, source, existing, merge }: TablePlan, name: string): ColumnPlan | undefined {
  const from = source.columns.find((column) => column.name === name);
  const shape = from && columnShapes(chosen, source).get(from);
  if (!from || !merge || !existing || shape?.ignore) return undefined;
  const to = findNamed(existing.columns, shape?.as ?? styledName(name, chosen.style), (column) => column.name);
  return to && { from, to, needs: from.type, fixed: true, onMisfit: 'fail', nullsZeroDates: false };
}
