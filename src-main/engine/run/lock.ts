import { setTimeout as sleep } from 'node:timers/promises';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { counted } from '../../../src-shared/wording.ts';
import type { Destination } from '../destination.ts';

const OTHER_RUN_WAIT_MS = 5 * 60_000;

/** Begins work on the destination, once no other run is writing to it. */
export async function takeLock(
  destination: Destination,
  lockTimeoutMs: number,
  signal: AbortSignal,
  say: (message: string) => void,
): Promise<void> {
  const deadline = Date.now() + OTHER_RUN_WAIT_MS;
  for (let tries = 0; !(await destination.begin(lockTimeoutMs)); tries++) {
    if (tries === 0) say('Another run is writing to the destination. Waiting for it to end.');
    if (Date.now() > deadline) {
      const waited = counted(OTHER_RUN_WAIT_MS / 60_000, 'minute');
      throw new DataPortalError(
        'locked',
        `Another run has been writing to the destination for over ${waited}. Try again when it has ended.`,
      );
    }
    await sleep(Math.min(10 * (tries + 1), 250), undefined, { signal });
  }
}
