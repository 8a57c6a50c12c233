/**
 * `sync` plans a table of its own as a snapshot would, and any other as a load into it. Where the existing table has the
 * structure that the run would give it, the plan then becomes a comparison.
 */
import { hash } from 'node:crypto';
import pLimit from 'p-limit';
import { unpermitted } from '../../../src-shared/effects.ts';
import { isKind } from '../../../src-shared/errors.ts';
import type { Note } from '../../../src-shared/report.ts';
import { type Column, type Table, tableRef } from '../../../src-shared/schema.ts';
import { hidesSpelling } from '../compare/spelling.ts';
import type { Merge } from '../destination.ts';
import type { Structure } from '../ledger.ts';
import { partsOf } from '../parts.ts';
import { frozenCopy } from '../plan/frozen.ts';
import { isUniqueIn, keyOf, naturalKeyOf } from '../plan/key.ts';
import { type Planning, type TablePlan, changesOf, loadedColumns, sourceNames } from '../plan/types.ts';
import { familyOf, holds } from '../values/types.ts';
import { keepAdditions } from './additions.ts';
import { countersToMove, plainColumn } from './existing.ts';
import { columnsLostByDropping, unloadedColumns } from './lost-columns.ts';

/** What changes with the rows, and is no part of a table's structure. */
const MOVING = ['estimatedRows', 'next', 'isUsed'];

/** Below this, merging takes no longer than making a new table. */
export const MANY_CHANGES = 10_000;

function digestOf(target: Table): string {
  const needs = target.needs?.filter(({ kind }) => kind !== 'sequence');
  const text = JSON.stringify({ ...target, needs }, (name, value: unknown) =>
    MOVING.includes(name) ? undefined : value,
  );
  return hash('sha256', text, 'base64url').slice(0, 22);
}

/** The planned columns and keys that the existing table does not have as planned. */
function lacksOf(target: Table, existing: Table, { destination }: Planning): string[] {
  const kinds = ['primary-key', 'index', ...(destination.additions?.omitsForeignKeys ? [] : ['foreign-key'])];
  const keysOf = (table: Table): string[] =>
    partsOf(table).flatMap(({ kind, name, meaning = name, columns = [] }) =>
      kinds.includes(kind) && columns.length > 0 ? `${kind}:${meaning}` : [],
    );
  const present = new Set(keysOf(existing));
  const retyped = target.columns.flatMap(({ name, native, type }) => {
    const found = existing.columns.find((column) => column.name === name);
    if (!found || found.native.toLowerCase() === native.toLowerCase()) return [];
    // A catalog may list a type by another name, and a boolean as the integer that stands for it.
    const isAlike =
      type.kind === 'boolean'
        ? familyOf(found.type) === 'number'
        : found.type.kind === type.kind && holds(found.type, type);
    return isAlike ? [] : `column:${name}:${found.native}`;
  });
  return [...keysOf(target).filter((key) => !present.has(key)), ...retyped];
}

/** The destination's names of the key's columns, if the existing table makes sure that they tell its rows apart. */
export function enforcedKey(plan: TablePlan, existing: Table, key = keyOf(plan)): string[] | undefined {
  const loaded = loadedColumns(plan);
  if (!key?.every((column) => loaded.includes(column) && !column.to.largeObject)) return undefined;
  const names = key.map(({ to }) => to.name);
  return isUniqueIn(existing, names) ? names : undefined;
}

/** The same rows, merged into the existing table. */
function merging(plan: TablePlan, rule: Pick<Merge, 'key' | 'remove'>): TablePlan {
  const columns = loadedColumns(plan).map((column) => ({ ...column, to: plainColumn(column.to) }));
  const parts = { columns: columns.map(({ to }) => to), indexes: [], foreignKeys: [], checks: [] };
  const merge = { add: [], alter: [], ...rule, counters: countersToMove(plan) };
  return {
    ...plan,
    columns,
    target: { ...tableRef(plan.existing ?? plan.target), ...parts },
    merge,
    additions: undefined,
    translations: undefined,
  };
}

function byKey(plan: TablePlan, key: string[]): TablePlan {
  return { ...merging(plan, { key }), comparison: { whole: plan.merge ? undefined : plan } };
}

/** For a compared table: the plan that keeps the table and replaces all its rows. */
export function replacingRows(plan: TablePlan): TablePlan {
  return merging(plan, { remove: [] });
}

/** A source that hands each row over once, as a feed does, has nothing to compare. */
function canCompare({ snapshot, destination }: Planning): boolean {
  return Boolean(destination.takesChangeSets) && snapshot.inputs === undefined;
}

/** A column that was denied its formula needs values, which the plan does not load. */
function isFilledAlike(existing: Column, planned: Column): boolean {
  return existing.name === planned.name && (planned.generatedSql === undefined || existing.generatedSql !== undefined);
}

function forOwnTable(plan: TablePlan, planning: Planning): TablePlan {
  const { existing, target, chosen, isUnowned } = plan;
  const digest = digestOf(target);
  const earlier = existing && !isUnowned ? planning.ownership.structureOf(existing) : undefined;
  if (!existing || earlier?.digest !== digest) return { ...plan, structure: { digest } };
  // What a new table could not be given last time either is no reason to make another.
  const lacks = lacksOf(target, existing, planning);
  const structure: Structure = { digest, lacks: lacks.length > 0 ? lacks : undefined };
  const isIntact =
    lacks.every((lack) => earlier.lacks?.includes(lack)) &&
    target.columns.every(
      (column) => column.name === existing.rowNumber || existing.columns.some((each) => isFilledAlike(each, column)),
    );
  if (chosen.load.mode !== 'sync' || !isIntact || !canCompare(planning)) return { ...plan, structure };
  const key = existing.lacksTransactions ? undefined : enforcedKey(plan, existing);
  if (key) return byKey({ ...plan, structure }, key);
  return { ...plan, structure, comparison: countersToMove(plan).length === 0 ? {} : undefined };
}

function isKnownEmpty({ isUnowned }: TablePlan, existing: Table, { ownership }: Planning): boolean {
  return !isUnowned && ownership.claimOn(existing) === 'none';
}

/** An upsert need not stage the rows that the table has already. Finding them pays where it reads much of the table. */
function forUpsert(plan: TablePlan, existing: Table, merge: Merge, planning: Planning): TablePlan {
  const { source, chosen } = plan;
  const key = keyOf(plan) ?? [];
  // Only in staging would it show that two of the source's rows have one key.
  const staysUnique =
    isUniqueIn(source, sourceNames(key)) &&
    key.every(
      ({ from, to }) =>
        holds(to.type, from.type) &&
        to.collationSql === undefined &&
        !to.opaque &&
        (to.type.kind !== 'text' || from.native === to.native),
    );
  const isWorthIt =
    chosen.shape.filter === undefined &&
    !isKnownEmpty(plan, existing, planning) &&
    (source.estimatedRows ?? 0) * 4 >= (existing.estimatedRows ?? 0);
  const isPlain = merge.add.length + merge.alter.length === 0 && source.versionColumn === undefined;
  const compares = staysUnique && isWorthIt && isPlain && canCompare(planning) && enforcedKey(plan, existing);
  return compares ? { ...plan, comparison: { whole: plan, keepsOthers: true } } : plan;
}

/** Replacing a large table's rows need not touch those that would come back the same, where nothing could tell. */
async function forReplacedRows(plan: TablePlan, existing: Table, merge: Merge, planning: Planning): Promise<TablePlan> {
  const rows = existing.estimatedRows ?? 0;
  const isWorthIt =
    rows > MANY_CHANGES && rows * 2 >= (plan.source.estimatedRows ?? 0) && !isKnownEmpty(plan, existing, planning);
  const isSameEitherWay =
    merge.add.length + merge.alter.length + unloadedColumns(plan, existing).length === 0 &&
    !planning.transfer.fireTriggers &&
    !loadedColumns(plan).some((column) => hidesSpelling(column, planning.sameVendor));
  const key = isWorthIt && isSameEitherWay && canCompare(planning) && enforcedKey(plan, existing, naturalKeyOf(plan));
  if (!key || !(await planning.destination.canSpareRows?.(existing))) return plan;
  return { ...plan, comparison: { whole: plan, sparing: { ...merge, key, remove: undefined, sparesSame: true } } };
}

/** Someone else's table keeps its structure. Without a key to go by, all its rows are replaced if any differ. */
function forOtherTable(plan: TablePlan, existing: Table, merge: Merge, planning: Planning): TablePlan {
  const counters = countersToMove(plan);
  if (isKnownEmpty(plan, existing, planning)) return { ...plan, merge: { ...merge, remove: undefined, counters } };
  const replacing = { ...plan, merge: { ...merge, counters } };
  if (merge.add.length + merge.alter.length > 0 || !canCompare(planning)) return replacing;
  const key = enforcedKey(plan, existing);
  if (key) return byKey(plan, key);
  return counters.length === 0 ? { ...plan, comparison: {} } : replacing;
}

/** Gives each new table its `structure`, and each table that can be compared its `comparison`. */
export function planComparisons(tables: TablePlan[], planning: Planning): Promise<TablePlan[]> {
  return pLimit(1).map(tables, (plan) => {
    const { existing, merge, chosen } = plan;
    if (!existing || !merge) return forOwnTable(plan, planning);
    if (chosen.load.mode === 'upsert') return forUpsert(plan, existing, merge, planning);
    if (chosen.load.mode === 'replace-rows') return forReplacedRows(plan, existing, merge, planning);
    return chosen.load.mode === 'sync' ? forOtherTable(plan, existing, merge, planning) : plan;
  });
}

/** The plan that copies a compared table whole after all. Undefined where a new table would lose something. */
export async function wholeCopyOf(
  { comparison, existing }: TablePlan,
  planning: Planning,
): Promise<{ plan: TablePlan; notes: Note[] } | undefined> {
  if (!comparison?.whole || !existing) return undefined;
  if (comparison.whole.merge) return { plan: comparison.whole, notes: [] };
  const plan = structuredClone(comparison.whole);
  if (unpermitted(columnsLostByDropping(existing, planning, plan), {}).length > 0) return undefined;
  try {
    const notes = await keepAdditions([plan], [], planning);
    const vetted = (await planning.destination.vet?.(changesOf([plan], []))) ?? [];
    return { plan: frozenCopy(plan), notes: [...notes, ...vetted] };
  } catch (error) {
    if (isKind(error, 'cancelled', 'interrupted')) throw error;
    return undefined;
  }
}
