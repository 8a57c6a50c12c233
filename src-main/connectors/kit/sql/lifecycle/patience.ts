import { setTimeout as sleep } from 'node:timers/promises';
import type { DataPortalError } from '../../../../../src-shared/errors.ts';
import { lockError } from '../staging.ts';
import type { SqlRunner } from './contracts.ts';

const RETRY_PAUSE_MS = 50;

interface Waiting {
  sql: SqlRunner;
  deadline: number;
  timeoutMs: number;
  afterError: (error: unknown) => 'retry' | 'locked' | 'fail';
  /** Describes the sessions that are in the way. */
  holders: () => Promise<string[]>;
}

/**
 * Gives a function that repeats a swap's work until the deadline. Readers queue behind a statement that waits for a lock.
 * So a vendor waits only briefly, and they get through between two tries.
 */
export function patience(waiting: Waiting): <Result>(work: () => Promise<Result>) => Promise<Result> {
  const { sql, deadline, timeoutMs, afterError, holders } = waiting;
  let gaveUp: DataPortalError | undefined;
  return async (work) => {
    for (;;) {
      try {
        return await work();
      } catch (error) {
        const next = afterError(error);
        if (next === 'fail' || error === gaveUp) throw error;
        await sql.rollback();
        if (next === 'locked' || Date.now() >= deadline) {
          gaveUp = lockError(timeoutMs, await holders(), error);
          throw gaveUp;
        }
        await sleep(RETRY_PAUSE_MS);
      }
    }
  };
}
