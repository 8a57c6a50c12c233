/** Keeps the fields in step with their stored definition, which an import, a command or another window may change. */
import { useQuery } from '@tanstack/react-query';
import type { DefinitionView } from '../../src-shared/definitions.ts';
import { DataPortalError } from '../../src-shared/errors.ts';
import { differ } from '../../src-shared/objects.ts';
import { client, queryClient } from '../api.ts';
import { notifyNews } from '../parts/notify.ts';
import { definitionOf, draft, fill, hasEdits } from './draft.ts';

const differs = (a: DefinitionView, b: DefinitionView): boolean => a.id !== b.id || differ(a.transfer, b.transfer);

/** Takes up what is stored `now`. Edited fields stay as they are, and the user is asked. */
function takeUp(before: DefinitionView, now: DefinitionView | null): void {
  const fields = draft.get();
  if (!now) {
    draft.change({ stored: undefined, changedElsewhere: undefined });
    notifyNews(`“${before.name}” was deleted elsewhere. Its fields stay here, but are no longer stored.`);
  } else if (!differs(before, now)) {
    if (differ(before, now) || fields.changedElsewhere) draft.change({ stored: now, changedElsewhere: undefined });
  } else if (hasEdits(fields)) {
    if (differ(fields.changedElsewhere, now)) draft.change({ changedElsewhere: now });
  } else {
    const { name, values, scheduleEdits } = fields;
    fill(now.transfer, now, { name, values, scheduleEdits });
    notifyNews(`“${now.name}” has changed. The fields show it as it is stored now.`);
  }
}

/** `isOwnChange` tells whether this window may itself be storing the definition, and has not had the answer yet. */
async function catchUp(isOwnChange: () => boolean): Promise<null> {
  const before = draft.get().stored;
  if (!before) return null;
  const now = await client.definitions.find.query({ name: before.name });
  if (draft.get().stored === before && !isOwnChange()) takeUp(before, now);
  return null;
}

export function useFollowStored(): void {
  useQuery({ queryKey: ['follow stored'], queryFn: () => catchUp(() => queryClient.isMutating() > 0) });
}

/** Refuses to go on with fields that no longer show the definition under whose name they would run or be stored. */
export async function requireCurrent(): Promise<void> {
  const { generation } = draft.get();
  await catchUp(() => false);
  const fields = draft.get();
  if (fields.generation === generation && !(fields.changedElsewhere && definitionOf(fields))) return;
  throw new DataPortalError('stale', 'The definition was changed elsewhere, so nothing was done. Check the fields.');
}
