/** A migration's last step. */
import { setTimeout as sleep } from 'node:timers/promises';
import { DataPortalError, cancelled } from '../../../src-shared/errors.ts';
import type { CutoverResult } from '../../../src-shared/report.ts';
import type { Transfer } from '../../../src-shared/transfer.ts';
import { counted } from '../../../src-shared/wording.ts';
import type { CutoverOptions, Engine } from '../engine.ts';

const WAIT_SECONDS = 60;
const PAUSE_MS = 250;

/**
 * Syncs until a run finds nothing to do, and verifies. A last run then shows that nothing was written meanwhile. Each
 * run moves the copy's counters to the source's.
 */
export async function cutOver(
  engine: Pick<Engine, 'transfer' | 'verify'>,
  given: Transfer,
  { waitSeconds = WAIT_SECONDS, ...options }: CutoverOptions,
): Promise<CutoverResult> {
  const transfer: Transfer = { ...given, follow: undefined };
  if (transfer.load?.mode !== 'sync') throw new DataPortalError('usage', 'Only a sync can be cut over.');
  const say = (message: string): void => options.onProgress?.({ type: 'status', message });
  const changes = { inserted: 0, updated: 0, deleted: 0 };
  let heldBytes: number | undefined;
  const isQuiet = async (): Promise<boolean> => {
    const last = await engine.transfer(transfer, options);
    heldBytes = last.heldBytes;
    for (const kind of ['inserted', 'updated', 'deleted'] as const) changes[kind] += last[kind];
    return last.inserted + last.updated + last.deleted === 0;
  };

  let wasQuiet = await isQuiet();
  for (const deadline = Date.now() + waitSeconds * 1000; ;) {
    if (wasQuiet || (await isQuiet())) {
      say('The copy has caught up, and has the counters of the source. Verifying.');
      const verification = await engine.verify(transfer, options);
      if (await isQuiet()) return { ...verification, ...changes, heldBytes };
    }
    wasQuiet = false;
    if (Date.now() > deadline) {
      const message = `The source is still being written to after ${counted(waitSeconds, 'second')}. Stop the applications that write to it, and try again.`;
      throw new DataPortalError('locked', message);
    }
    say('The source is still being written to. Waiting for that to stop.');
    await sleep(PAUSE_MS, undefined, { signal: options.signal }).catch(() => Promise.reject(cancelled()));
  }
}
