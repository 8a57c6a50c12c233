import { setImmediate } from 'node:timers/promises';
import { parentPort } from 'node:worker_threads';

const usual = [
  () => import('./databases/postgres/source.ts'),
  () => import('./databases/postgres/destination.ts'),
  () => import('./databases/mysql/source.ts'),
  () => import('./databases/mysql/destination.ts'),
  () => import('./databases/sqlite/source.ts'),
  () => import('./databases/sqlite/destination.ts'),
  async () => new ((await import('../platform/sqlite-driver.ts')).sqliteDriver())(':memory:').close(),
  () => import('./web/portal/source.ts'),
];

/**
 * Loads the usual drivers on an idle worker thread, so that its first work is as quick as its later work. It stops at
 * the thread's first message. A driver that cannot be loaded is reported by the run that needs it.
 */
export async function preload(): Promise<void> {
  const left: (() => Promise<unknown>)[] = [...usual];
  parentPort?.once('message', () => left.splice(0));
  for (await setImmediate(); left.length > 0; await setImmediate())
    await left
      .shift()?.()
      .catch(() => undefined);
}
