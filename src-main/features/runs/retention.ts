import { setImmediate } from 'node:timers/promises';
import { z } from 'zod';
import type { RunStore } from './history.ts';

/** How much history is kept. */
export const retention = {
  name: 'history',
  schema: z.object({ days: z.int().min(1).max(36_500).default(90), runs: z.int().min(1).max(1e9).default(10_000) }),
};

/** Deletes the runs that are past either limit, and says how many. */
export async function pruneHistory({ settings, history }: RunStore): Promise<number> {
  const limits = await settings.get(retention);
  let total = 0;
  for (let count; (count = await history.prune(limits)) > 0; await setImmediate()) total += count;
  return total;
}
