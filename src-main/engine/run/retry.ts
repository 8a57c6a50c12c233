import { setTimeout as sleep } from 'node:timers/promises';
import { DataPortalError, isKind, cancelled } from '../../../src-shared/errors.ts';
import { counted } from '../../../src-shared/wording.ts';
import { millisecondsFrom } from '../environment.ts';

/** One for each time that interrupted work starts over. */
const PAUSES_MS = [250, 1000, 3000];
/** Outlasts a server's restart of two minutes. */
const OUTAGE_SECONDS = 180;
const LONGEST_PAUSE_MS = 5000;

/**
 * Repeats an attempt that a passing fault interrupts. After an interruption it also waits for a server that cannot be
 * reached, since that one may be starting again. A server that was never reached fails at once. An attempt that has kept
 * more rows than those before it starts the count of interruptions anew.
 */
export async function withRetries<Result>(
  attempt: () => Promise<Result>,
  say: (message: string) => void,
  signal?: AbortSignal,
  hasAdvanced = (): boolean => false,
): Promise<Result> {
  const outageMs = millisecondsFrom('DATAPORTAL_RETRY_SECONDS', OUTAGE_SECONDS);
  const interruptions: DataPortalError[] = [];
  let [interruptedAt, isWaiting] = [0, false];
  for (let retries = 0; ; retries++) {
    let pause: number | undefined;
    try {
      return await attempt();
    } catch (error) {
      if (isKind(error, 'interrupted')) {
        if (hasAdvanced()) [interruptions.length, retries] = [0, 0];
        [pause, interruptedAt, isWaiting] = [PAUSES_MS[interruptions.push(error) - 1], performance.now(), false];
        if (pause !== undefined) say(`${error.message} Trying again in ${pause / 1000} s.`);
      } else if (interruptions.length > 0 && isKind(error, 'unreachable')) {
        const waited = performance.now() - interruptedAt;
        if (waited < outageMs) pause = Math.min(waited, LONGEST_PAUSE_MS, outageMs - waited);
        if (!isWaiting && pause) say(`${error.message} Waiting up to ${outageMs / 1000} s for it to come back.`);
        isWaiting = true;
      } else throw error;
      if (pause === undefined) throw givingUp(interruptions[0] ?? error, error, retries);
    }
    await sleep(pause, undefined, { signal }).catch(() => Promise.reject(cancelled()));
  }
}

function givingUp(first: DataPortalError, last: DataPortalError, retries: number): DataPortalError {
  const then = last.message === first.message ? '.' : `. ${last.message}`;
  const message = `${first.message} ${counted(retries, 'further attempt')} failed too${then}`;
  return new DataPortalError('interrupted', message, { cause: last, tables: first.tables });
}
