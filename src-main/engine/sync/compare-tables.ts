/** The step between planning and loading in which `sync` finds out what each table needs. */
import pLimit from 'p-limit';
import type { Effect } from '../../../src-shared/effects.ts';
import { isKind } from '../../../src-shared/errors.ts';
import { type Table, tableKey, tableLabel, tableRef } from '../../../src-shared/schema.ts';
import { TableMeter } from '../plan/meter.ts';
import { tablesOfChangedObjects } from '../plan/objects.ts';
import { type Plan, type Running, type TablePlan, actionOf } from '../plan/types.ts';
import { wholeCopyOf } from '../planner/sync.ts';
import { namingTable } from '../session.ts';
import { type TableChanges, findChanges, isMostlyChanged } from './find-changes.ts';
import { type Verdict, inOneStep, sizeOf } from './one-step.ts';

/** A plan in which no table is left to compare. */
export type Settled = Plan & { changes: Map<TablePlan, TableChanges> };

/** A copy that is edited all the time must not keep a run from ending. */
const MOST_ROUNDS = 3;

export interface Comparisons extends Running {
  /** The labels of the tables whose changes the destination has refused. */
  refusedChanges: Set<string>;
  /** The changes that a log gives. Their tables are not compared. */
  known?: Map<TablePlan, TableChanges>;
}

async function settleTable(plan: TablePlan, comparisons: Comparisons): Promise<Verdict> {
  const { chosen, comparison } = plan;
  const merge = comparison?.sparing ?? plan.merge;
  const known = comparisons.known?.get(plan);
  if (known)
    return known.count > 0 || merge?.counters?.length ? { plan, changes: known } : { plan: { ...plan, keptRows: 0 } };
  let asked: Promise<Verdict | undefined> | undefined;
  const whole = (): Promise<Verdict | undefined> => (asked ??= wholeCopyOf(plan, comparisons));
  const isKeyed = merge?.key !== undefined && merge.remove === undefined;
  const refused = comparisons.refusedChanges.has(chosen.label) && (isKeyed ? await whole() : { plan });
  if (refused) return refused;

  const isEnough = async (changed: number): Promise<boolean> =>
    isKeyed ? comparison?.whole !== undefined && isMostlyChanged(changed, plan) && Boolean(await whole()) : changed > 0;
  const changes = await findChanges(plan, comparisons, isKeyed ? merge : undefined, isEnough);
  if (!changes) return isKeyed ? ((await whole()) as Verdict) : { plan };
  const isSame = changes.count === 0 && !merge?.counters?.length;
  const { rows: keptRows, copyRows } = changes;
  if (merge?.sparesSame) return { plan: { ...plan, merge }, changes, copyRows };
  return isSame ? { plan: { ...plan, keptRows }, copyRows } : { plan, changes, copyRows };
}

/** Fails as a commit would if a table is locked against readers, or hides rows from this login. */
async function checkReadable(tables: TablePlan[], { destination, lockTimeoutMs }: Comparisons): Promise<void> {
  const selections = tables.map(({ existing, merge, comparison }) => ({
    table: existing as Table,
    conditions: (comparison?.sparing ?? merge)?.key
      ?.slice(0, 1)
      .map((column) => ({ column, operator: 'IS NULL' as const })),
  }));
  await destination.countRows(selections, lockTimeoutMs);
}

/** What was planned for a table, as it turned out. */
function effectsAfter(effects: Effect[], verdicts: Verdict[]): Effect[] {
  const byLabel = new Map(verdicts.flatMap(({ plan }) => (plan.existing ? [[tableLabel(plan.existing), plan]] : [])));
  return effects.flatMap((effect): Effect[] => {
    const plan = byLabel.get(effect.table);
    if (plan?.keptRows !== undefined && effect.kind !== 'update-rows') return [];
    return [plan && !plan.merge && effect.kind === 'sync-rows' ? { ...effect, kind: 'overwrite' } : effect];
  });
}

/** Compares tables, and then again those that someone has edited meanwhile. */
async function settleAll(tables: TablePlan[], comparisons: Comparisons, round = 1): Promise<[TablePlan, Verdict][]> {
  const wereEdited = round < MOST_ROUNDS ? await comparisons.destination.editWatcher?.watch() : undefined;
  const limit = pLimit(Math.min(comparisons.snapshot.streams, comparisons.destination.streams));
  const largestFirst = tables.toSorted((a, b) => sizeOf(b) - sizeOf(a));
  const verdicts = await limit.map(largestFirst, async (table): Promise<[TablePlan, Verdict]> => {
    try {
      return [table, await settleTable(table, comparisons)];
    } catch (error) {
      limit.clearQueue();
      throw namingTable(error, table.chosen.label);
    }
  });
  const read = verdicts.flatMap(([plan, { copyRows }]) =>
    copyRows === undefined ? [] : { plan, table: tableRef(plan.target), rows: copyRows },
  );
  const edits = read.length > 0 ? await wereEdited?.(read) : undefined;
  const edited = read.flatMap(({ plan }, at) => (edits?.[at] ? plan : []));
  return edited.length === 0 ? verdicts : [...verdicts, ...(await settleAll(edited, comparisons, round + 1))];
}

/** Each compared table is then kept as it is, gets its changes, or is copied whole. */
export async function compareTables(plan: Plan, comparisons: Comparisons): Promise<Settled> {
  const compared = plan.tables.filter(({ comparison }) => comparison);
  if (compared.length === 0) return { ...plan, changes: new Map() };
  const { emit, refusedChanges } = comparisons;
  emit({ type: 'tables', tables: plan.tables.map((table) => new TableMeter(table, emit).progress) });
  // Stored formulas must follow a changed routine, and rows that a copy's own policies hide cannot be compared.
  const changing = tablesOfChangedObjects(plan.objects);
  const isHidden = ({ existing, comparison, merge }: TablePlan): boolean =>
    Boolean(existing?.hidesRows) && !(comparison?.whole ?? { merge }).merge;
  for (const table of compared)
    if (isHidden(table) || changing.has(tableKey(table.source))) refusedChanges.add(table.chosen.label);
  await checkReadable(
    compared.filter((table) => !comparisons.known?.has(table) && !isHidden(table)),
    comparisons,
  );

  const asPlanned = plan.tables.map((table): [TablePlan, Verdict] => [table, { plan: table }]);
  const found = new Map([...asPlanned, ...(await settleAll(compared, comparisons))]);
  const verdicts = await inOneStep(found, comparisons, refusedChanges);

  const all = [...verdicts.values()];
  return {
    ...plan,
    tables: plan.tables.map((table) => verdicts.get(table)?.plan ?? table),
    effects: effectsAfter(plan.effects, all),
    notes: [...plan.notes, ...all.flatMap(({ notes = [] }) => notes)],
    changes: new Map(all.flatMap((verdict) => (verdict.changes ? [[verdict.plan, verdict.changes]] : []))),
  };
}

/**
 * A new table takes rows that an existing one refuses, such as those whose parent the source lacks too. Gives the labels
 * of the compared tables that a failure may be due to.
 */
export function tablesToCopyWhole(error: unknown, settled: TablePlan[]): string[] {
  if (!isKind(error, 'constraint', 'value')) return [];
  const named = error.tables;
  const isSuspect = (plan: TablePlan): boolean =>
    named ? named.includes(plan.chosen.label) || named.includes(tableLabel(plan.target)) : actionOf(plan) === 'load';
  return settled
    .filter((plan) => plan.comparison && actionOf(plan) !== 'replace' && isSuspect(plan))
    .map(({ chosen }) => chosen.label);
}
