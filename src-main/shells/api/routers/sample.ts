import { offerSample } from '../../../features/sample/publish.ts';
import { procedure, router } from '../trpc.ts';

export const sampleRouter = router({
  /** The two ends of a first transfer, or null where there is no sample. */
  get: procedure.query(({ ctx }) => offerSample(ctx.store, ctx.portal.http)),
});
