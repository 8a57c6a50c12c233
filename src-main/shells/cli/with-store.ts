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
