/** Lists what a planned run destroys, and refuses a run that lacks the permission for any of it. */
import { type Effect, type Permission, describeEffect, unpermitted } from '../../../src-shared/effects.ts';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { type Advised, advised, remedy } from '../../../src-shared/remedies.ts';
import { type Table, tableLabel, tableRef } from '../../../src-shared/schema.ts';
import type { RunInput, Transfer } from '../../../src-shared/transfer.ts';
import { describeRange } from '../plan/modes.ts';
import type { Planning, TablePlan } from '../plan/types.ts';
import { rowCount } from '../rows/codec.ts';
import { columnsLostByDropping, columnsLostByMerging } from './lost-columns.ts';
import type { Removal } from './removals.ts';

const EFFECTS_IN_A_MESSAGE = 20;

const REMEDIES: Record<Permission, Advised> = {
  replaceExisting: advised`To overwrite what is in the way, ${remedy('allow replacing existing tables', { option: 'replaceExisting', value: true })}.`,
  removeOthers: advised`${remedy('To remove the other tables, allow that', { option: 'removeOthers', value: true })}.`,
  dropColumns: advised`To keep such values, ${remedy('load by key', { option: 'mode', value: 'replace-rows' }, { option: 'mode', value: 'upsert' })}. To give them up, ${remedy('allow dropping columns', { option: 'dropColumns', value: true })}.`,
  allowEmpty: advised`${remedy('If the source is meant to be empty, allow that', { option: 'allowEmpty', value: true })}.`,
};

async function effectsOn(plan: TablePlan, planning: Planning): Promise<Effect[]> {
  const { existing, merge } = plan;
  if (!existing || plan.proof) return [];
  const table = tableLabel(existing);
  const needs = plan.isUnowned ? 'replaceExisting' : undefined;
  if (!merge) return [{ kind: 'overwrite', table, needs }, ...columnsLostByDropping(existing, planning, plan)];

  if (plan.chosen.load.mode === 'sync' && !merge.remove) return [{ kind: 'sync-rows', table, needs }];
  const effects: Effect[] = [];
  if (merge.remove) effects.push({ kind: 'delete-rows', table, range: describeRange(merge.remove), needs });
  if (merge.key && merge.remove?.length !== 0) effects.push({ kind: 'update-rows', table, needs });
  return [...effects, ...(await columnsLostByMerging(plan, existing, planning))];
}

async function hasRows({ source, columns }: TablePlan, { snapshot }: Planning): Promise<boolean> {
  const first = columns.slice(0, 1).map(({ from }) => from.name);
  return (await rowCount(snapshot.read({ table: tableRef(source), columns: first, limit: 1 }))) > 0;
}

/** A database whose several tables are all empty is more often a restore under way, or the wrong server, than the truth. */
async function emptiedTables(tables: TablePlan[], removed: Table[], planning: Planning): Promise<Effect[]> {
  const { scope, destination } = planning;
  const takesAllRows = tables.every(({ chosen }) => chosen.shape.filter === undefined);
  const takesAllTables = tables.length >= scope.listing.tables.filter(({ kind }) => kind === 'table').length;
  const wiped = tables.flatMap(({ existing, merge, proof, chosen }) =>
    existing && !proof && (!merge || ['replace-rows', 'sync'].includes(chosen.load.mode)) ? existing : [],
  );
  const atRisk = [...wiped, ...removed];
  if (!takesAllRows || !takesAllTables || scope.request.tables.length === 0 || atRisk.length < 2) return [];

  const largestFirst = tables.toSorted((a, b) => (b.source.estimatedRows ?? 0) - (a.source.estimatedRows ?? 0));
  for (const plan of largestFirst) if (await hasRows(plan, planning)) return [];
  const effects: Effect[] = [];
  for (const table of atRisk) {
    if (!(await destination.isEmpty(table)))
      effects.push({ kind: 'empty', table: tableLabel(table), needs: 'allowEmpty' });
  }
  return effects;
}

export async function listEffects(tables: TablePlan[], removals: Removal[], planning: Planning): Promise<Effect[]> {
  const effects: Effect[] = [];
  for (const plan of tables) effects.push(...(await effectsOn(plan, planning)));
  for (const { table, own } of removals) {
    effects.push({ kind: 'remove', table: tableLabel(table), needs: own ? undefined : 'removeOthers' });
    if (own) effects.push(...columnsLostByDropping(own, planning));
  }
  const overwritten = new Set(effects.flatMap(({ kind, table }) => (kind === 'overwrite' ? table : [])));
  const breaksViews = ({ kind, table }: Effect): boolean =>
    kind === 'remove' || (kind === 'lose-columns' && overwritten.has(table));
  if (planning.transfer.removeOthers) for (const effect of effects.filter(breaksViews)) effect.withViews = true;
  const ownRemoved = removals.flatMap(({ own }) => own ?? []);
  return [...effects, ...(await emptiedTables(tables, ownRemoved, planning))];
}

/** A Portal names the mode of its feed, and the table too. That must not let it add rows to someone else's table. */
export function refuseUnaskedAppends(tables: TablePlan[], { source, transfer, ownership }: Planning): void {
  if (!source.feed?.isRemote || transfer.load?.mode) return;
  for (const { existing, isUnowned, chosen } of tables) {
    if (!existing || !isUnowned || ownership.entry(existing)) continue;
    if (chosen.load.mode !== 'append' || chosen.shape.load?.mode) continue;
    const table = tableLabel(existing);
    const message = advised`The source is a feed, and would add its rows to "${table}", which this transfer did not write. Nothing was changed. Give the table another name, or ${remedy('choose to append', { option: 'mode', value: 'append' })}.`;
    throw new DataPortalError('usage', message, { tables: [table] });
  }
}

/** Throws unless the user has agreed to every effect that needs it. The error carries the plan's whole list. */
export function requirePermissions(effects: Effect[], transfer: Transfer, { confirmed }: RunInput): void {
  const refused = unpermitted(effects, transfer, confirmed);
  if (refused.length === 0) return;
  const sentences = refused.slice(0, EFFECTS_IN_A_MESSAGE).map(describeEffect);
  const unnamed = refused.length - sentences.length;
  if (unnamed > 0) sentences.push(`A dry run lists ${unnamed} more.`);
  const advice = confirmed
    ? [advised`That was not on the list that was confirmed. Start the transfer again to see the list as it is now.`]
    : [...new Set(refused.flatMap(({ needs }) => (needs ? REMEDIES[needs] : [])))];
  const refusal = advised`Nothing was changed, because this needs your permission: ${sentences.join(' ')}`;
  const message = advice.reduce((whole, sentence) => advised`${whole} ${sentence}`, refusal);
  throw new DataPortalError('not-owner', message, { tables: [...new Set(refused.map(({ table }) => table))], effects });
}
