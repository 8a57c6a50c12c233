import { expect, test } from 'vitest';
import type { RunSummary } from '../../../src-shared/runs.ts';
import { testStore } from '../../../test-support/store.ts';
import { parseEndpoint } from '../../connectors/endpoints.ts';
import { pruneHistory, retention } from './retention.ts';

test("runs past either limit go, but for those that have not ended and each definition's last", async () => {
  const store = await testStore();
  const transfer = { from: parseEndpoint('a.db'), to: parseEndpoint('b.db') };
  await store.definitions.save({ name: 'rare', transfer, passwordRequired: true });
  async function record(daysAgo: number | undefined, definition?: string) {
    const at = new Date(Date.now() - (daysAgo ?? 365) * 864e5).toISOString();
    const summary = { definition, trigger: { kind: 'window' }, status: 'queued', queuedAt: at } as RunSummary;
    const id = await store.history.add({ summary, destination: 'b.db', handler: 'p' });
    const log = [{ index: 0, at, message: 'FINISHED' }];
    if (daysAgo !== undefined)
      await store.history.update({ ...summary, id, status: 'failed', endedAt: at, tables: [], log }, 'p');
  }
  await record(200, 'rare');
  await record(200, 'rare');
  for (const daysAgo of [undefined, 91, 89, 2, 1]) await record(daysAgo);
  const left = async () => (await store.history.list({ limit: 10 })).runs.map(({ id }) => id);

  expect([await pruneHistory(store), await left()]).toEqual([2, [7, 6, 5, 3, 2]]);
  await store.settings.update(retention, { runs: 2 });
  expect([await pruneHistory(store), await left()]).toEqual([1, [7, 6, 3, 2]]);
});
