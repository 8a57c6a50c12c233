import { z } from 'zod';
import { nameSchema } from '../../../../src-shared/names.ts';
import { readOverview } from '../../../features/overview/overview.ts';
import { procedure, router } from '../trpc.ts';

export const overviewRouter = router({
  /** Every definition, or the one that is named, with as many of its latest `runs`. */
  list: procedure
    .input(z.object({ name: nameSchema.optional(), runs: z.int().min(1).max(500) }))
    .query(({ ctx, input }) => readOverview(ctx.store, input)),
});
