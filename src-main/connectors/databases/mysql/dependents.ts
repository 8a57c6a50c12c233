/** Gives new tables, while they are still in staging, what hangs on the ones that they replace. */
import type { Note } from '../../../../src-shared/report.ts';
import { refuseLostAdditions } from '../../../engine/lost-additions.ts';
import { orphansError, stillReferred, unfitKeyError, unvalidated } from '../../kit/sql/keys.ts';
import { deletesRows } from '../../kit/sql/merging.ts';
import { brokenViews } from '../../kit/sql/views.ts';
import { addedOptionsSql } from './additions.ts';
import { hasTransactions } from './catalog.ts';
import { quoted } from './dialect.ts';
import { type Overwritten, refuseHiddenOrphans } from './hidden-keys.ts';
import { addKeySql, copyTrigger, interimName, listTriggers } from './interim.ts';
import { addForeignKeys, orphans } from './links.ts';
import { type OutsideKey, checkFit, listOutsideKeys, mayHaveOutsideKeys, watchOrphans } from './outside-keys.ts';
import { errorNumber } from './session.ts';
import { type Swap, future } from './swap.ts';

const VIEW_INVALID = 1356;

/** The keys from other databases to this one, as far as the login can see them. It fails where a hidden one would break. */
export async function findOutsideKeys(swap: Swap): Promise<OutsideKey[]> {
  const { session, server, plan, keys, described, context } = swap;
  const isOverwriting = plan.merged.some(({ request }) => request.merge?.remove ?? request.merge?.key);
  if ((plan.old.length === 0 && !isOverwriting) || !(await mayHaveOutsideKeys(session, server))) return [];
  const outside = await listOutsideKeys(session);
  const ends = [...keys.flatMap(({ table, parent }) => [table, parent]), ...outside.map(({ parent }) => parent)];
  const keyed = new Set(ends.map(({ name }) => plan.live({ name })?.name));
  const deletedFrom = plan.merged.flatMap(({ request }) => (deletesRows(request.merge) ? request.table : []));
  const losingRows = [...plan.old, ...deletedFrom].flatMap((table): Overwritten | [] => {
    const live = described.get(table.name);
    return live ? { live, staged: plan.stagedFor(table) } : [];
  });
  await context.patiently(() => refuseHiddenOrphans(session, server, losingRows, { outside, ends: keyed }));
  return outside;
}

export function carryOptions({ session, plan, existing }: Swap): Promise<void> {
  const statements = plan.replaced.flatMap(({ live, staged }) => {
    const row = existing.get(live.name);
    const options = row && !staged.isWide ? addedOptionsSql(row, staged.request) : '';
    return options ? `ALTER TABLE ${staged.sql} ${options}` : [];
  });
  return session.run(statements);
}

/** Checks the new tables' keys to tables that have just got their rows. */
export async function checkLinksToMerged({ session, plan }: Swap): Promise<Note[]> {
  const links = plan.created.flatMap((staged) =>
    staged.request.table.foreignKeys.flatMap((key) =>
      plan.stagedFor(key.parent)?.request.merge ? { key, staged, child: staged.name, parent: key.parent.name } : [],
    ),
  );
  const counts = await orphans(session, links);
  return links.flatMap(({ key, staged: { request } }, at) => {
    const notes = counts[at] ? [unvalidated(`Foreign key "${key.name}"`, request.table)] : [];
    refuseLostAdditions(request, notes);
    return notes;
  });
}

/** These keys wait until now because staging that a crash leaves behind must not restrict a live table. */
export async function linkToLiveTables({ session, plan, keys, existing, context }: Swap): Promise<Note[]> {
  const notes: Note[] = [];
  for (const staged of plan.created) {
    for (const key of staged.request.table.foreignKeys.filter(({ parent }) => !plan.successorOf(parent))) {
      const isTaken = keys.some(({ name }) => name.toLowerCase() === key.name.toLowerCase());
      const parent = key.parent.name;
      const parentLacksKeys = !key.parent.schema && !hasTransactions(existing.get(parent)?.engine);
      // A parent that gets rows has yet to get them, so `checkLinksToMerged` looks at those keys.
      const link = {
        child: staged,
        key,
        parent,
        isTaken,
        parentLacksKeys,
        isMet: plan.stagedFor(key.parent) !== undefined,
      };
      notes.push(...(await context.patiently(() => addForeignKeys(session, [link]))).values());
    }
    refuseLostAdditions(staged.request, notes);
  }
  return notes;
}

/** Keys to an old table, and its triggers, follow it when it is renamed. So the new one gets copies beforehand. */
export async function carryDependents(swap: Swap, outsideKeys: OutsideKey[]): Promise<void> {
  const { session, plan, context } = swap;
  for (const key of swap.keyPlan.moved) {
    const [child, parent] = [key.table.name, future(plan, key.parent)];
    const add = `ALTER TABLE ${quoted(child)} ${addKeySql(key, interimName(key.name), { name: parent })}`;
    const refusal = plan.successorOf(key.parent)?.isWide
      ? new Error('Its rows are too wide for InnoDB.')
      : await context.patiently(() => session.attempt(add));
    if (refusal) throw unfitKeyError(key.name, key.table, key.parent, refusal);
    // A table that gets rows is checked once it has them.
    if (plan.stagedFor(key.table)) continue;
    const count = async (to: string): Promise<number> => (await orphans(session, [{ key, child, parent: to }]))[0] ?? 0;
    const after = await count(parent);
    if (after > 0 && after > (await count(key.parent.name))) throw orphansError(key.name, key.table, key.parent);
  }
  await checkOutsideKeys(
    swap,
    outsideKeys.filter(({ parent }) => plan.isOld({ name: parent.name })),
  );
  for (const trigger of await listTriggers(session)) {
    const successor = plan.successorOf({ name: trigger.table });
    if (successor && !swap.objects?.handles(trigger.name))
      await copyTrigger(session, trigger, interimName(trigger.name), successor.name);
  }
}

/** They move to the new tables after the swap, so it must be sure beforehand that they can. */
async function checkOutsideKeys({ session, plan, names, context }: Swap, keys: OutsideKey[]): Promise<void> {
  const successor = ({ parent }: OutsideKey): string => future(plan, { name: parent.name });
  const refuseOrphans = await watchOrphans(session, keys);
  for (const key of keys) {
    if (successor(key) === key.parent.name) throw stillReferred(key.name, key.table, key.parent);
    await context.patiently(() => checkFit(session, key, successor(key), names.next()));
  }
  await refuseOrphans(successor);
}

/** Names the views that did not outlive the old tables. The swap has taken place, so nothing here may fail the run. */
export async function reviewViews({ session, existing }: Pick<Swap, 'session' | 'existing'>): Promise<Note[]> {
  const views = [...existing.values()].filter(({ kind }) => kind === 'VIEW').map(({ name }) => name);
  const broken: string[] = [];
  for (const name of views) {
    await session.run(`SELECT 1 FROM ${quoted(name)} LIMIT 0`).catch((error: unknown) => {
      if (errorNumber(error) === VIEW_INVALID) broken.push(name);
    });
  }
  return brokenViews(broken);
}
