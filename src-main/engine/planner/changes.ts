import { type TableRef, tableRef } from '../../../src-shared/schema.ts';
import type { Changes } from '../destination.ts';
import { type TablePlan, actionOf } from '../plan/types.ts';

export function changesOf(tables: TablePlan[], dropped: TableRef[]): Changes {
  const taking = (action: ReturnType<typeof actionOf>): TablePlan[] =>
    tables.filter((plan) => actionOf(plan) === action);
  return {
    created: taking('create').map(({ target }) => tableRef(target)),
    replaced: taking('replace').map((plan) => ({
      table: tableRef(plan.target),
      isOwn: !plan.isUnowned,
      formerStorage: plan.formerStorage,
    })),
    loaded: taking('load').map(({ target }) => tableRef(target)),
    dropped,
  };
}
