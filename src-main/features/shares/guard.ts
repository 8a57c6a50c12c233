import { exposedError } from '../../connectors/kit/workspaces.ts';
import type { Share } from './share.ts';
import type { ShareStore } from './shares.ts';

const LOCKED = 'The reader is locked out until a run finds that it has no more than the shared tables.';

/**
 * Locks the reader out, and throws, while it could read data elsewhere on its server. Lets it in again once it cannot.
 * A lock that the server's administrator has set is left alone.
 */
export async function guardReader(store: ShareStore, { workspace, provider: { guard } }: Share): Promise<void> {
  if (!guard) return;
  const findings = await guard.exposures(workspace);
  if (findings.length > 0) {
    await store.shares.save({ ...workspace, locked: true });
    await guard.setLocked(workspace, true);
    throw exposedError(`Nothing was loaded. ${LOCKED}`, findings);
  }
  if (!workspace.locked) return;
  await guard.setLocked(workspace, false);
  await store.shares.save({ ...workspace, locked: false });
}
