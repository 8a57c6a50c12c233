import { DataPortalError } from '../../src-shared/errors.ts';
import { permissionsOf } from '../../src-shared/permissions.ts';
import { client, refresh, trpc } from '../api.ts';
import { notifyDone } from '../parts/notify.ts';
import type { Submission } from '../parts/submit.ts';
import { draft, type Draft } from './draft.ts';
import { finished } from './finished.ts';
import { requireCurrent } from './follow-stored.ts';

/** Whether the name belongs to another definition than the one that the fields were loaded from. */
async function isTaken(name: string, { stored }: Draft): Promise<boolean> {
  const holder = (await client.definitions.list.query()).find((each) => each.name === name);
  return holder !== undefined && (stored?.name !== name || stored.id !== holder.id);
}

/**
 * Stores the fields under the name as it stands. From then on the page no longer holds their secrets. If another
 * definition has the name, it stores nothing and gives the name, unless the user has chosen to `replace` that one.
 */
export async function storeFields(submission?: Submission, replace: boolean = false): Promise<string | undefined> {
  await requireCurrent();
  const before = draft.get();
  const name = before.name.trim();
  if (name === '') throw new DataPortalError('usage', 'Give the definition a name, and press Store again.');
  const transfer = finished(before.transfer);
  if (!replace && (await isTaken(name, before))) return name;
  const loaded = { loadedFrom: before.stored?.name, loadedId: before.stored?.id ?? null };
  // Changing the destination clears the fields' permissions, so those that they have were given for this one.
  const input = { name, transfer, ...loaded, replace, granted: permissionsOf(transfer) };
  const { replaced, dropped, ...stored } = await client.definitions.store.mutate(input, submission);
  const listed = before.listed === before.transfer.from ? stored.transfer.from : undefined;
  const untouched = draft.get().transfer === before.transfer;
  if (draft.get().generation === before.generation)
    draft.change({
      stored,
      unedited: stored.transfer,
      changedElsewhere: undefined,
      ...(untouched && { transfer: stored.transfer, listed }),
    });
  await refresh(trpc.definitions, ...(replace ? [trpc.users, trpc.schedules] : []));
  const removed = dropped.length > 0 ? ` Removed from its workspace: ${dropped.join(', ')}.` : '';
  notifyDone(`${replace && replaced ? 'Replaced' : 'Stored'} “${name}”.${removed}`);
}
