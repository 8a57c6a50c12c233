import type { Store } from '../store.ts';

/** Loads and opens the store for one piece of work. */
export async function withStore<T>(work: (store: Store) => Promise<T>): Promise<T> {
  const store = await (await import('../store.ts')).openStore();
  try {
    return await work(store);
  } finally {
    await store.close();
  }
}

/** The same for work that shows runs. Those whose process has died are marked as interrupted first. */
export function withRuns<T>(work: (store: Store) => Promise<T>): Promise<T> {
  return withStore(async (store) => {
    await (await import('../../features/runs/other-processes.ts')).markInterrupted(store);
    return work(store);
  });
}

/** Makes a command's action of a function that takes the open store before the command's own arguments. */
export function storeAction<Args extends unknown[]>(
  action: (store: Store, ...args: Args) => Promise<void>,
): (...args: Args) => Promise<void> {
  return (...args) => withStore((store) => action(store, ...args));
}
