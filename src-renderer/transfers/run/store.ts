import { DataPortalError } from '../../../src-shared/errors.ts';
import { client, queryClient, refresh, trpc } from '../../api.ts';
import { notifyDone } from '../../parts/notify.ts';
import { draft } from '../draft.ts';
import { finished } from '../finished.ts';

/** Stores the fields under the name as it stands. From then on the page no longer holds their secrets. */
export async function storeFields(): Promise<void> {
  const before = draft.get();
  const name = before.name.trim();
  if (name === '') throw new DataPortalError('usage', 'Give the definition a name, and press Store again.');
  const transfer = finished(before.transfer);
  const known = await queryClient.fetchQuery(trpc.definitions.list.queryOptions());
  const passwordRequired = known.find((each) => each.name === name)?.passwordRequired;
  const loadedFrom = before.stored?.name;
  const { replaced, dropped, ...stored } = await client.definitions.store.mutate({
    name,
    transfer,
    passwordRequired,
    loadedFrom,
  });
  await refresh(trpc.definitions);
  const listed = before.listed === before.transfer.from ? stored.transfer.from : undefined;
  const untouched = draft.get().transfer === before.transfer;
  if (draft.get().generation === before.generation)
    draft.change({ stored, ...(untouched && { transfer: stored.transfer, listed }) });
  const removed = dropped.length > 0 ? ` Removed from its workspace: ${dropped.join(', ')}.` : '';
  notifyDone(`${replaced ? 'Replaced' : 'Stored'} “${name}”.${removed}`);
}
