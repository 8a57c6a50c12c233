import pLimit from 'p-limit';
import { DataPortalError } from '../../../src-shared/errors.ts';
import type { Note } from '../../../src-shared/report.ts';
import { type Table, type TableRef, tableLabel, tableRef } from '../../../src-shared/schema.ts';
import type { Transfer } from '../../../src-shared/transfer.ts';
import type { Destination, Inventory } from '../destination.ts';
import { gather } from '../notes.ts';
import type { Snapshot, Source } from '../source.ts';
import { nameList } from '../wording.ts';
import { chooseTypes, pairColumns, settleColumns } from './columns.ts';
import { basisOf, checkCursorOrder } from './cursor.ts';
import { matchExisting } from './existing.ts';
import { parseFilter } from './filter.ts';
import { carryForeignKeys, carryKeys, matchKeyTypes, nameKeys } from './keys.ts';
import { admitZeroDates, measure } from './measure.ts';
import { idleOptions, mergeRule, planReading } from './modes.ts';
import { identity, nameTables } from './names.ts';
import type { Ownership, Written } from './ownership.ts';
import type { Scope } from './scope.ts';
import { type Plan, type TablePlan, noteOn } from './types.ts';
import { keepUnchanged } from './unchanged.ts';

export interface Ends {
  source: Source;
  scope: Scope;
  snapshot: Snapshot;
  destination: Destination;
}

export interface Planning extends Ends {
  transfer: Transfer;
  inventory: Inventory;
  ownership: Ownership;
  resetWatermarks?: boolean;
}

/** Each chosen table with its names in the destination, as if that were empty. */
export function draftTables({ source, scope, snapshot, destination }: Ends): TablePlan[] {
  const sameVendor = source.dialect === destination.dialect;
  const names = nameTables(scope, destination.capabilities.names);
  return scope.chosen.map((chosen, at): TablePlan => {
    const table = snapshot.tables[at] as Table;
    const columns = pairColumns(chosen, table, destination.capabilities, sameVendor);
    const target: Table = {
      ...(names[at] as TableRef),
      ...(sameVendor && { needs: table.needs, optionsSql: table.optionsSql }),
      columns: columns.map(({ to }) => to),
      indexes: [],
      foreignKeys: [],
      checks: [],
      comment: table.comment,
      estimatedRows: table.estimatedRows,
    };
    const { filter } = chosen.shape;
    const conditions = filter === undefined || source.runsSql ? [] : parseFilter(filter, table, scope.values);
    return { chosen, source: table, target, columns, conditions };
  });
}

function refuseTakenNames(tables: TablePlan[], { inventory, destination }: Planning): void {
  const { names } = destination.capabilities;
  const taken = new Set(inventory.others.map((other) => identity(other, names)));
  const blocked = tables
    .filter(({ target }) => taken.has(identity(target, names)))
    .map(({ target }) => tableLabel(target));
  if (blocked.length === 0) return;
  const message = `In the destination, a view or other object is named ${nameList(blocked)}. Drop it, or give the table another name.`;
  throw new DataPortalError('failed', message, { tables: blocked });
}

/** Finds out what the run does to existing tables, and whether they are its own. */
async function survey(
  tables: TablePlan[],
  planning: Planning,
): Promise<{
  existing: Map<TablePlan, Table>;
  replaced: Map<TablePlan, Table>;
  written: Written[];
  drops: TableRef[];
  strangers: TableRef[];
}> {
  const { destination, ownership, inventory, scope, transfer } = planning;
  const { names } = destination.capabilities;
  const planned = new Set(tables.map(({ target }) => identity(target, names)));
  const unplanned = (table: TableRef): boolean => !planned.has(identity(table, names));
  const leftovers = scope.whole ? ownership.snapshotTables().filter(unplanned) : [];
  const present = tables.flatMap(({ target }) => ownership.find(target) ?? []);
  const described = await destination.describe([...present, ...leftovers]);
  const byName = new Map(described.map((table) => [identity(table, names), table]));

  const ownLeftovers = described
    .filter((table) => unplanned(table) && ownership.claimOn(table) === 'table')
    .map(tableRef);
  const drops = scope.whole && transfer.replaceExisting ? inventory.tables.filter(unplanned) : ownLeftovers;
  const own = new Set(ownLeftovers.map((table) => identity(table, names)));
  const strangers = drops.filter((table) => !own.has(identity(table, names)));

  const [existing, replaced] = [new Map<TablePlan, Table>(), new Map<TablePlan, Table>()];
  const written: Written[] = [];
  for (const plan of tables) {
    const table = byName.get(identity(plan.target, names));
    const { mode } = plan.chosen.load;
    let claim = table ? ownership.claimOn(table) : 'table';
    plan.exists = table !== undefined;
    if (table && mode === 'snapshot') {
      if (claim === 'table') replaced.set(plan, table);
      else strangers.push(tableRef(table));
      claim = 'table';
    } else if (table) {
      plan.merge = { add: [], alter: [] };
      Object.assign(plan.target, tableRef(table));
      existing.set(plan, table);
      const isFree = claim !== 'none' || (await destination.isEmpty(table));
      if (!isFree && mode !== 'append') strangers.push(tableRef(table));
      if (claim === 'none' && (isFree || mode !== 'append')) claim = 'rows';
    }
    written.push({ plan, claim });
  }
  return { existing, replaced, written, drops, strangers };
}

function generalNotes(tables: TablePlan[], { scope, snapshot, source, destination }: Planning): Note[] {
  const notes = [...(scope.whole ? scope.listing.notes : []), ...snapshot.notes, ...idleOptions(scope.chosen)];
  for (const plan of tables) {
    if (plan.chosen.shape.as !== undefined || plan.target.name === plan.source.name) continue;
    notes.push(
      noteOn(plan, 'renamed', `"${plan.chosen.label}" is named "${tableLabel(plan.target)}" in the destination.`),
    );
  }
  const collated = tables.some(
    ({ merge, columns }) => !merge && columns.some(({ from }) => from.collationSql !== undefined),
  );
  if (collated && source.dialect !== destination.dialect) {
    notes.push({
      kind: 'not-carried',
      message: "Collations are not carried, so text compares and sorts by the destination's rules.",
    });
  }
  return notes;
}

/** Decides everything that a run does. It reads both ends and changes neither. */
export async function makePlan(planning: Planning): Promise<Plan & { written: Written[] }> {
  const { source, scope, snapshot, destination, inventory, ownership, transfer } = planning;
  const { capabilities } = destination;
  const sameVendor = source.dialect === destination.dialect;
  const tables = draftTables(planning);
  refuseTakenNames(tables, planning);
  const { existing, replaced, written, drops, strangers } = await survey(tables, planning);
  const notes = generalNotes(tables, planning);

  const windows = tables.map((plan) => {
    const entry = plan.merge && !planning.resetWatermarks ? ownership.entry(plan.target) : undefined;
    const reading = planReading(plan, scope.values, basisOf(plan, scope, ownership.owner.source), entry?.watermark);
    notes.push(...reading.notes);
    return reading.window;
  });

  const measured = await pLimit(snapshot.streams).map(tables, async (plan) => {
    await checkCursorOrder(plan, snapshot);
    if (!plan.merge || transfer.restructure) await measure(plan, snapshot, capabilities);
    return admitZeroDates(plan, snapshot);
  });
  notes.push(...measured.flat());
  matchKeyTypes(tables);

  tables.forEach((plan, at) => {
    const typeNotes = chooseTypes(plan, capabilities);
    const table = existing.get(plan);
    if (table) {
      const { add, alter, notes: changes } = matchExisting(plan, table, capabilities, Boolean(transfer.restructure));
      plan.merge = { add, alter, ...mergeRule(plan, windows[at] ?? []) };
      notes.push(...changes);
    } else {
      notes.push(...typeNotes, ...settleColumns(plan, capabilities), ...carryKeys(plan, sameVendor));
    }
  });

  const dropped = new Set(drops.map((table) => identity(table, capabilities.names)));
  const earlier = (parent: TableRef): TableRef | undefined => {
    const copy = ownership.copyOf(parent);
    return copy && !dropped.has(identity(copy, capabilities.names)) ? copy : undefined;
  };
  notes.push(...carryForeignKeys(tables, sameVendor, earlier, transfer.independentTables));

  const created = tables.filter(({ merge }) => !merge).map(({ target }) => target);
  const facts = new Map(tables.flatMap(({ columns }) => columns.map((column) => [column.to, column])));
  notes.push(
    ...capabilities.fit(created, {
      isFixed: (column) => Boolean(facts.get(column)?.fixed),
      longest: (column) => facts.get(column)?.longest,
    }),
    ...nameKeys(tables, inventory, [...drops, ...created], capabilities.names),
  );
  if (sameVendor) await keepUnchanged(replaced, planning);
  return { tables, drops, strangers, notes: gather(notes), written };
}
