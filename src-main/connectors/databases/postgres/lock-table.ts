/**
 * A transaction holds a lock on each table, index and sequence that it changes, and the server has room for a fixed
 * number. https://www.postgresql.org/docs/current/runtime-config-locks.html
 */
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { advised, remedy } from '../../../../src-shared/remedies.ts';
import { counted, grouped } from '../../../../src-shared/wording.ts';
import type { Query } from '../../kit/sql/records.ts';
import type { PgSession } from './session.ts';

/** The lock table also takes the shared memory that is spare. With default settings it was measured to hold 1.6 times its size. */
const OVERFLOW = 1.5;
/** Fewer than this fit into any server that can be used at all, so it is not asked. */
const FEW_LOCKS = 200;

type Room = Record<'perProcess' | 'processes' | 'taken', number>;

/** A source on the same server lets go of its locks before the swap. */
const ROOM: Query<Room> = `
  SELECT current_setting('max_locks_per_transaction')::int AS "perProcess",
    (SELECT 1 + sum(setting::int)::int FROM pg_settings WHERE name IN
      ('max_connections', 'max_prepared_transactions', 'autovacuum_max_workers', 'max_worker_processes', 'max_wal_senders')) AS processes,
    (SELECT count(*)::int FROM pg_locks LEFT JOIN pg_stat_activity USING (pid)
      WHERE NOT fastpath AND mode <> 'SIReadLock' AND application_name IS DISTINCT FROM 'DataPortal') AS taken`;

/** Whether the locks fit without the spare memory. */
export async function hasRoomFor(session: PgSession, locks: number): Promise<boolean> {
  if (locks < FEW_LOCKS) return true;
  const { perProcess, processes, taken } = await session.row(ROOM);
  return locks + taken <= perProcess * processes;
}

export async function requireRoomFor(session: PgSession, locks: number, tables: number): Promise<void> {
  if (locks < FEW_LOCKS) return;
  const { perProcess, processes, taken } = await session.row(ROOM);
  if (locks + taken <= perProcess * processes * OVERFLOW) return;
  const needed = Math.ceil((locks + taken) / processes);
  const message = advised`Making ${counted(tables, 'table')} live in one step takes about ${grouped(locks)} locks, more than the server has room for, so nothing was changed. Raise its max_locks_per_transaction from ${perProcess} to ${needed} and restart it, or ${remedy('copy fewer tables at a time', { option: 'tables' })}.`;
  throw new DataPortalError('failed', message);
}

/** For when other sessions, or objects that depend on the tables, have taken the room after all. */
export function outOfLocksError(cause: unknown): DataPortalError {
  const message = advised`The server ran out of room for locks in the last step, so nothing was changed. Double its max_locks_per_transaction and restart it, or ${remedy('copy fewer tables at a time', { option: 'tables' })}.`;
  return new DataPortalError('failed', message, { cause });
}
