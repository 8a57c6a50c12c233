/** The step between planning and loading in which `sync` finds out what each table needs. */
import pLimit from 'p-limit';
import type { Effect } from '../../../src-shared/effects.ts';
import { type DataPortalError, isKind } from '../../../src-shared/errors.ts';
import type { Note } from '../../../src-shared/report.ts';
import { type Table, tableLabel } from '../../../src-shared/schema.ts';
import type { Written } from '../plan/ownership.ts';
import { wholeCopyOf } from '../plan/sync.ts';
import type { Plan, TablePlan } from '../plan/types.ts';
import type { Loading } from '../run/load.ts';
import { namingTable } from '../run/table-errors.ts';
import { TableMeter } from '../run/progress.ts';
import { type TableChanges, findChanges, isMostlyChanged } from './find-changes.ts';

/** A plan in which no table is left to compare. */
export type Settled = Planned & { changes: Map<TablePlan, TableChanges> };
type Planned = Plan & { written: Written[] };

interface Verdict {
  plan: TablePlan;
  changes?: TableChanges;
  notes?: Note[];
}

export interface Comparisons extends Loading {
  /** The labels of the tables whose changes the destination has refused. */
  refusedChanges: Set<string>;
  /** The changes that a log gives. Their tables are not compared. */
  known?: Map<TablePlan, TableChanges>;
}

async function settleTable(plan: TablePlan, comparisons: Comparisons): Promise<Verdict> {
  const { chosen, merge, comparison } = plan;
  const known = comparisons.known?.get(plan);
  if (known)
    return known.count > 0 || merge?.counters?.length ? { plan, changes: known } : { plan: { ...plan, keptRows: 0 } };
  let asked: Promise<Verdict | undefined> | undefined;
  const whole = (): Promise<Verdict | undefined> => (asked ??= wholeCopyOf(plan, comparisons));
  const refused = comparisons.refusedChanges.has(chosen.label) && (await whole());
  if (refused) return refused;

  const isKeyed = merge?.key !== undefined && merge.remove === undefined;
  const changes = await findChanges(plan, comparisons, {
    key: isKeyed ? merge.key : undefined,
    keepsOthers: comparison?.keepsOthers,
    isEnough: async (changed) =>
      isKeyed
        ? comparison?.whole !== undefined && isMostlyChanged(changed, plan) && Boolean(await whole())
        : changed > 0,
  });
  if (!changes) return isKeyed ? ((await whole()) as Verdict) : { plan };
  const isSame = changes.count === 0 && !merge?.counters?.length;
  return isSame ? { plan: { ...plan, keptRows: changes.rows } } : { plan, changes };
}

/** Fails as a commit would if a table is locked against readers, or hides rows from this login. */
async function checkReadable(tables: TablePlan[], { destination, lockTimeoutMs }: Comparisons): Promise<void> {
  const selections = tables.map(({ existing, merge }) => ({
    table: existing as Table,
    conditions: merge?.key?.slice(0, 1).map((column) => ({ column, operator: 'IS NULL' as const })),
  }));
  await destination.countRows(selections, lockTimeoutMs);
}

/** What was planned for a table, as it turned out. */
function effectsAfter(effects: Effect[], verdicts: Verdict[]): Effect[] {
  const byLabel = new Map(verdicts.map(({ plan }) => [tableLabel(plan.existing as Table), plan]));
  return effects.flatMap((effect): Effect[] => {
    const plan = byLabel.get(effect.table);
    if (plan?.keptRows !== undefined && effect.kind !== 'update-rows') return [];
    return [plan && !plan.merge && effect.kind === 'sync-rows' ? { ...effect, kind: 'overwrite' } : effect];
  });
}

/** Each compared table is then kept as it is, gets its changes, or is copied whole. */
export async function compareTables(plan: Planned, comparisons: Comparisons): Promise<Settled> {
  const compared = plan.tables.filter(({ comparison }) => comparison);
  if (compared.length === 0) return { ...plan, changes: new Map() };
  const { snapshot, destination, emit } = comparisons;
  emit({ type: 'tables', tables: plan.tables.map((table) => new TableMeter(table, emit).progress) });
  await checkReadable(
    compared.filter((table) => !comparisons.known?.has(table)),
    comparisons,
  );

  const limit = pLimit(Math.min(snapshot.streams, destination.streams));
  const size = ({ source }: TablePlan): number => (source.estimatedRows ?? 0) * source.columns.length;
  const verdicts = new Map(
    await limit.map(
      compared.toSorted((a, b) => size(b) - size(a)),
      async (table) => {
        try {
          return [table, await settleTable(table, comparisons)] as const;
        } catch (error) {
          limit.clearQueue();
          throw namingTable(error, table.chosen.label);
        }
      },
    ),
  );
  const settled = (table: TablePlan): TablePlan => verdicts.get(table)?.plan ?? table;
  const all = [...verdicts.values()];
  return {
    ...plan,
    tables: plan.tables.map(settled),
    written: plan.written.map((each) => ({ ...each, plan: settled(each.plan) })),
    effects: effectsAfter(plan.effects, all),
    notes: [...plan.notes, ...all.flatMap(({ notes = [] }) => notes)],
    changes: new Map(all.flatMap((verdict) => (verdict.changes ? [[verdict.plan, verdict.changes]] : []))),
  };
}

/**
 * A new table takes rows that an existing one refuses, such as those whose parent the source lacks too. Gives the labels
 * of the changed tables that a failure may be due to.
 */
export function tablesToCopyWhole(error: unknown, changed: TablePlan[]): string[] {
  if (!isKind(error, 'constraint', 'value')) return [];
  const named = (error as DataPortalError).tables ?? [];
  const suspects = changed.filter(
    ({ chosen, target }) => named.includes(chosen.label) || named.includes(tableLabel(target)),
  );
  return (suspects.length > 0 ? suspects : changed).map(({ chosen }) => chosen.label);
}
