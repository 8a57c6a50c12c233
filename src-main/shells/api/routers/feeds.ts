import pLimit from 'p-limit';
import { z } from 'zod';
import { endpointSchema } from '../../../../src-shared/endpoint.ts';
import { feedSchemaSchema } from '../../../../src-shared/feeds.ts';
import { nameSchema } from '../../../../src-shared/names.ts';
import { readLog } from '../../../connectors/files/feed/log.ts';
import { feedSettings } from '../../../features/feeds/open.ts';
import type { FeedTasks } from '../../../features/feeds/worker.ts';
import { ThreadPool } from '../../../platform/threads.ts';
import { procedure, router } from '../trpc.ts';

const LOG_LINES = 500;
const inTurn = pLimit(2);
const feed = z.object({ from: endpointSchema, loadedFrom: nameSchema.optional() });
const threads = new ThreadPool<FeedTasks>('feed-worker.js');

/** Works on a feed's fields as they stand. A secret that they leave out is taken from the definition `loadedFrom`. */
export const feedsRouter = router({
  discover: procedure.input(feed).query(async ({ ctx, input, signal }) => {
    const from = await ctx.store.definitions.fillSecrets(input.loadedFrom, 'from', input.from);
    return inTurn(() => threads.use((thread) => thread.run('discover', from, { signal })));
  }),

  /** Tries columns on the newest files. */
  check: procedure
    .input(feed.extend({ columns: feedSchemaSchema.shape.columns }))
    .mutation(async ({ ctx, input: { loadedFrom, columns, ...input }, signal }) => {
      const from = await ctx.store.definitions.fillSecrets(loadedFrom, 'from', input.from);
      return inTurn(() => threads.use((thread) => thread.run('check', { from, columns }, { signal })));
    }),

  log: procedure.input(feed).query(({ input }) => readLog(feedSettings(input.from), LOG_LINES)),
});
