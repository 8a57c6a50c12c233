import { setImmediate } from 'node:timers/promises';
import { parentPort } from 'node:worker_threads';
import type { Role } from '../../src-shared/endpoint.ts';

const usual = {
  source: [
    () => import('./databases/postgres/source.ts'),
    () => import('./databases/mysql/source.ts'),
    () => import('./databases/sqlite/source.ts'),
    async () => (await import('../platform/sqlite-driver.ts')).sqliteDriver(),
  ],
  destination: [
    () => import('./databases/postgres/destination.ts'),
    () => import('./databases/mysql/destination.ts'),
    () => import('./databases/sqlite/destination.ts'),
  ],
};

/**
 * Loads the usual drivers on an idle worker thread, so that its first work is as quick as its later work. It stops at
 * the thread's first message. A driver that cannot be loaded is reported by the run that needs it.
 */
export async function preload(roles: Role[]): Promise<void> {
  const left = roles.flatMap((role): (() => Promise<unknown>)[] => usual[role]);
  parentPort?.once('message', () => left.splice(0));
  for (await setImmediate(); left.length > 0; await setImmediate())
    await left
      .shift()?.()
      .catch(() => undefined);
}
