/** Statements that the server may refuse without ending the transaction. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { DataPortalError } from '../../../../src-shared/errors.ts';
import { type PgSession, sqlState } from './session.ts';

/** A lost connection, a deadlock, a full disk, a busy lock or a cancellation says nothing about the statement. */
const PASSING = /^($|08|40|53|55P03|57)/;

export interface Step {
  sql: string[];
}

/** Runs statements inside a transaction. If the server refuses one, all are undone, and this gives the error. */
export async function attempt(session: PgSession, ...sql: (string | string[])[]): Promise<DataPortalError | undefined> {
  if (sql.flat().length === 0) return undefined;
  try {
    await session.run('SAVEPOINT attempt', ...sql, 'RELEASE attempt');
    return undefined;
  } catch (error) {
    if (PASSING.test(sqlState(error))) throw error;
    await session.run('ROLLBACK TO attempt', 'RELEASE attempt');
    return error as DataPortalError;
  }
}

/** Runs steps in their order, and gives the errors of those that are refused. Without any, it takes one round trip. */
export async function attemptEach<Some extends Step>(
  session: PgSession,
  steps: Some[],
): Promise<Map<Some, DataPortalError>> {
  const error = await attempt(
    session,
    steps.flatMap(({ sql }) => sql),
  );
  if (!error) return new Map();
  if (steps.length === 1) return new Map(steps.map((step) => [step, error]));
  const half = Math.ceil(steps.length / 2);
  const first = await attemptEach(session, steps.slice(0, half));
  return new Map([...first, ...(await attemptEach(session, steps.slice(half)))]);
}

/** Takes locks without losing the transaction's work while they are busy. Between the tries, readers get through. */
export async function keepingWork<Result>(
  session: PgSession,
  timeoutMs: number,
  lock: () => Promise<Result>,
): Promise<Result> {
  const deadline = Date.now() + timeoutMs;
  await session.run('SAVEPOINT locking');
  for (;;) {
    try {
      return await lock();
    } catch (error) {
      if (!isBusy(error) || Date.now() >= deadline) throw error;
      await session.run('ROLLBACK TO locking');
      await sleep(50);
    }
  }
}

/** A lock was not free in time, or the server broke a deadlock. */
export function isBusy(error: unknown): boolean {
  return ['55P03', '40P01'].includes(sqlState(error));
}
