import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import pLimit from 'p-limit';
import { z } from 'zod';
import { endpointSchema } from '../../../../src-shared/endpoint.ts';
import { type Failure, fromFailure } from '../../../../src-shared/errors.ts';
import { type Discovery, type FeedColumn, feedSchemaSchema, type Fitting } from '../../../../src-shared/feeds.ts';
import { nameSchema } from '../../../../src-shared/names.ts';
import { readLog } from '../../../connectors/files/feed/log.ts';
import { feedSettings } from '../../../features/feeds/open.ts';
import { builtFile } from '../../../platform/built.ts';
import type { Store } from '../../store.ts';
import { procedure, router } from '../trpc.ts';

const LOG_LINES = 500;
const inTurn = pLimit(2);
const feed = z.object({ from: endpointSchema, loadedFrom: nameSchema.optional() });

function inspect<Answer>(
  store: Store,
  input: z.output<typeof feed> & { columns?: FeedColumn[] },
  signal?: AbortSignal,
): Promise<Answer> {
  return inTurn(async () => {
    const from = await store.definitions.fillSecrets(input.loadedFrom, 'from', input.from);
    signal?.throwIfAborted();

    const worker = new Worker(builtFile('feed-worker.js'), { workerData: { from, columns: input.columns } });
    signal?.addEventListener('abort', () => worker.postMessage('cancel'));
    const answer = once(worker, 'message').finally(() => void worker.terminate());
    const [{ value, failure }] = (await answer) as [{ value: Answer; failure?: Failure }];
    if (failure) throw fromFailure(failure);
    return value;
  });
}

/** Works on a feed's fields as they stand. A secret that they leave out is taken from the definition `loadedFrom`. */
export const feedsRouter = router({
  discover: procedure.input(feed).query(({ ctx, input, signal }) => inspect<Discovery>(ctx.store, input, signal)),

  /** Tries columns on the newest files. */
  check: procedure
    .input(feed.extend({ columns: feedSchemaSchema.shape.columns }))
    .mutation(({ ctx, input, signal }) => inspect<Fitting>(ctx.store, input, signal)),

  log: procedure.input(feed).query(({ input }) => readLog(feedSettings(input.from), LOG_LINES)),
});
