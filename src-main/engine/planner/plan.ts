import pLimit from 'p-limit';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { styledName } from '../../../src-shared/name-styles.ts';
import type { Note } from '../../../src-shared/report.ts';
import { type Table, type TableRef, tableKey, tableLabel, tableRef } from '../../../src-shared/schema.ts';
import { nameList } from '../../../src-shared/wording.ts';
import { parseFilter } from '../filter.ts';
import { refuseChangedRows } from '../incremental/changed-rows.ts';
import { reloadIfNeeded } from '../incremental/new-rows.ts';
import { checkOlderRows } from '../incremental/older-rows.ts';
import { identity } from '../names.ts';
import { gather, listed } from '../notes.ts';
import { idleCasts } from '../plan/casts.ts';
import { basisOf, checkCursorOrder } from '../plan/cursor.ts';
import { frozenCopy } from '../plan/frozen.ts';
import { idleOptions, mergeRule, planReading } from '../plan/modes.ts';
import { objectEffects } from '../plan/objects.ts';
import { refuseIdleRules } from '../plan/shapes.ts';
import { type Ends, type FindCopy, type Plan, type Planning, type TablePlan, changesOf } from '../plan/types.ts';
import { leftOutObject, leftOutPart, refusalNote } from '../translation/types.ts';
import { translateParts } from '../translator/plan-parts.ts';
import { translates } from '../translator/translator.ts';
import { keepAdditions } from './additions.ts';
import { allowedColumnNotes, keepSharedTablesApart, refuseRenamedColumns } from './allowed-columns.ts';
import { chooseTypes, pairColumns, settleColumns } from './columns.ts';
import { listEffects, refuseUnaskedAppends } from './effects.ts';
import { type Match, countersToMove, matchExisting, refuseMismatches } from './existing.ts';
import { carryForeignKeys, carryKeys, matchKeyTypes, nameKeys } from './keys.ts';
import { carryLayouts, partitionCopies } from './layout.ts';
import { createdTableNotes, isIntoOthersTable } from './locate.ts';
import { keepAddedColumns } from './lost-columns.ts';
import { admitZeroDates, measure } from './measure.ts';
import { planObjects } from './objects/plan.ts';
import { leftoverTables, planRemovals } from './removals.ts';
import { respeltTables } from './respelling.ts';
import { planComparisons } from './sync.ts';
import { keepUnchanged } from './unchanged.ts';
import { takeVerbatim } from './verbatim.ts';

/** Each chosen table with its names in the destination, as if that were empty. */
export function draftTables(ends: Ends, tables = ends.snapshot.tables): TablePlan[] {
  const { source, scope, snapshot, targets, sameVendor } = ends;
  refuseIdleRules(scope.chosen, snapshot.tables);
  return scope.chosen.map((chosen, at): TablePlan => {
    const table = tables[at] as Table;
    const columns = pairColumns(chosen, table, ends);
    const target: Table = {
      ...(targets[at] as TableRef),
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
    return { chosen, source: table, target, columns, filter: conditions, window: [] };
  });
}

/** `freed` are the objects that the run drops. */
function refuseTakenNames(tables: TablePlan[], freed: TableRef[], { inventory, destination }: Planning): void {
  const { names } = destination.capabilities;
  const taken = new Set(inventory.others.map((other) => identity(other, names)));
  const partitions = tables.flatMap(({ existing, merge }) => (merge ? [] : (existing?.layout?.partitions ?? [])));
  for (const object of [...freed, ...partitions]) taken.delete(identity(object, names));
  const blocked = tables
    .filter(({ target }) => taken.has(identity(target, names)))
    .map(({ target }) => tableLabel(target));
  if (blocked.length === 0) return;
  const message = `In the destination, a view or other object is named ${nameList(blocked)}. Drop it, or give the table another name.`;
  throw new DataPortalError('failed', message, { tables: blocked });
}

/** Pairs each planned table with the existing one of its name. Gives the leftovers of earlier snapshots, described. */
async function findExisting(tables: TablePlan[], planning: Planning): Promise<Table[]> {
  const { destination, ownership } = planning;
  const { names } = destination.capabilities;
  const present = tables.flatMap(({ target }) => ownership.find(target) ?? []);
  const described = await destination.describe([...present, ...leftoverTables(tables, planning)]);
  const byName = new Map(described.map((table) => [identity(table, names), table]));
  for (const plan of tables) {
    const existing = (plan.existing = byName.get(identity(plan.target, names)));
    if (!existing) continue;
    const claim = ownership.claimOn(existing);
    const { mode } = plan.chosen.load;
    if (mode === 'snapshot' || (mode === 'sync' && claim === 'table')) plan.isUnowned = claim !== 'table';
    else {
      plan.merge = { add: [], alter: [] };
      Object.assign(plan.target, tableRef(existing));
      plan.isUnowned = claim === 'none' && !(await destination.isEmpty(existing));
    }
  }
  return described.slice(present.length);
}

function generalNotes(tables: TablePlan[], { scope, snapshot, source, sameVendor, ownership }: Planning): Note[] {
  // A table that someone else made has its own triggers and the like, so the source's are not missed there.
  const others = tables.filter((plan) => isIntoOthersTable(plan, ownership));
  const labels = new Set(source.runsSql ? others.map(({ chosen }) => chosen.label) : []);
  const isMoot = ({ kind, cause, table = '' }: Note): boolean =>
    kind === 'not-carried' && Boolean(cause) && labels.has(table);
  const notes = [
    ...(scope.whole && !snapshot.objects ? scope.listing.notes : []),
    ...snapshot.notes.filter((note) => !isMoot(note)),
  ];
  notes.push(...idleOptions(scope.chosen), ...scope.notes, ...tables.flatMap(allowedColumnNotes));
  notes.push(...idleCasts(snapshot.tables, scope.chosen[0]?.casts));
  for (const plan of tables) {
    if (plan.chosen.shape.as !== undefined || plan.target.name === styledName(plan.source.name, scope.style)) continue;
    const { label } = plan.chosen;
    const item = `"${label}" is "${tableLabel(plan.target)}"`;
    notes.push(listed('renamed', 'Tables have other names in the destination', item, label));
  }
  for (const [name, value] of Object.entries(snapshot.properties ?? {})) {
    if (scope.whole && !sameVendor)
      notes.push(listed('not-carried', "The database's own properties are not carried", `${name} ${value}`));
  }
  const collated = tables.some(
    ({ merge, columns }) => !merge && columns.some(({ from }) => from.collationSql !== undefined),
  );
  if (collated && !sameVendor) {
    notes.push({
      kind: 'not-carried',
      message: "Collations are not carried, so text compares and sorts by the destination's rules.",
    });
  }
  return notes;
}

/** Decides everything that a run does. It reads both ends and changes neither. */
export async function makePlan(planning: Planning): Promise<Plan> {
  const { scope, snapshot, destination, inventory, ownership, transfer, sameVendor } = planning;
  const { capabilities } = destination;
  const translated = translates(planning);
  let tables = draftTables(planning, await respeltTables(planning));
  const { removals, notes: unseen } = planRemovals(tables, await findExisting(tables, planning), planning);
  keepSharedTablesApart(tables, ownership);
  refuseUnaskedAppends(tables, planning);
  const drops = removals.map(({ table }) => table);
  const notes = [...generalNotes(tables, planning), ...createdTableNotes(tables, planning), ...unseen];

  for (const plan of tables) {
    const entry = plan.merge && ownership.entry(plan.target);
    const earlier = entry && planning.resetWatermarks ? { ...entry, watermark: undefined } : entry;
    notes.push(...planReading(plan, scope.values, basisOf(plan, planning), earlier));
  }

  const measured = await pLimit(snapshot.streams).map(tables, async (plan) => {
    await checkCursorOrder(plan, snapshot);
    if (!plan.merge || transfer.restructure) await measure(plan, snapshot, capabilities);
    return admitZeroDates(plan, snapshot);
  });
  notes.push(...measured.flat());
  matchKeyTypes(tables);

  const typeNotes = new Map(tables.map((plan) => [plan, chooseTypes(plan, capabilities)]));
  const matches = new Map<TablePlan, Match>();
  for (const plan of tables) {
    if (!plan.merge || !plan.existing) continue;
    matches.set(plan, matchExisting(plan, plan.existing, planning));
  }
  refuseMismatches([...matches.values()]);

  for (const plan of tables) {
    const match = matches.get(plan);
    if (match) {
      const { add, alter, notes: changes } = match;
      plan.merge = { add, alter, ...mergeRule(plan) };
      if (plan.chosen.load.mode === 'replace-rows' && isIntoOthersTable(plan, ownership))
        plan.merge.counters = countersToMove(plan, true);
      notes.push(...changes, ...(await checkOlderRows(plan, planning)));
      await reloadIfNeeded(plan, planning);
      await refuseChangedRows(plan, planning);
      keepAddedColumns(plan, planning);
    } else {
      notes.push(
        ...(typeNotes.get(plan) ?? []),
        ...settleColumns(plan, capabilities, translated),
        ...carryKeys(plan, sameVendor, translated),
      );
    }
  }

  for (const plan of tables) await refuseRenamedColumns(plan, planning);

  const dropped = new Set(drops.map((table) => identity(table, capabilities.names)));
  const partitions = partitionCopies(tables, planning);
  const earlier: FindCopy = (parent) => {
    const copy = partitions.get(tableKey(parent)) ?? ownership.copyOf(parent);
    return copy && !dropped.has(identity(copy, capabilities.names)) ? copy : undefined;
  };
  notes.push(...carryForeignKeys(tables, earlier, planning));
  if (sameVendor) notes.push(...carryLayouts(tables, earlier, planning));
  const refused = translated ? await translateParts(tables, planning) : [];

  const created = tables.filter(({ merge }) => !merge).map(({ target }) => target);
  const facts = new Map(tables.flatMap(({ columns }) => columns.map((column) => [column.to, column])));
  notes.push(
    ...capabilities.fit(created, {
      isFixed: (column) => Boolean(facts.get(column)?.fixed),
      longest: (column) => facts.get(column)?.longest,
    }),
    ...nameKeys(tables, inventory, [...drops, ...created], capabilities.names),
  );
  if (sameVendor) notes.push(...tables.flatMap((plan) => takeVerbatim(plan, planning)));
  tables = await planComparisons(tables, planning);
  notes.push(...(await keepAdditions(tables, drops, planning)));
  const objects = await planObjects(tables, drops, planning);
  if (sameVendor) await keepUnchanged(tables, objects, planning);
  refuseTakenNames(tables, objects?.changes.dropped ?? [], planning);
  refused.push(...(objects?.refusedParts ?? []));
  notes.push(...refused.map(refusalNote), ...(objects?.notes ?? []));
  const leftOut = [...refused.map(leftOutPart), ...(objects?.leftOut ?? []).map(leftOutObject)];
  notes.push(...((await destination.vet?.({ ...changesOf(tables, drops), objects: objects?.changes })) ?? []));
  const effects = [...(await listEffects(tables, removals, planning)), ...objectEffects(objects)];

  return frozenCopy({ tables, drops, objects, leftOut, effects, notes: gather(notes) });
}
