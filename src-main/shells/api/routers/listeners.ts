import { policyChangeSchema, readPolicy, savePolicy } from '../../../features/listeners/policy.ts';
import { triggerUrl } from '../../../features/listeners/switches.ts';
import { byName, procedure, router } from '../trpc.ts';
import { serverRouter } from './server.ts';

export const listenersRouter = router({
  http: serverRouter(({ listeners }) => listeners.http),
  ssl: serverRouter(({ listeners }) => listeners.ssl),

  policy: procedure.query(({ ctx }) => readPolicy(ctx.store)),

  savePolicy: procedure.input(policyChangeSchema).mutation(({ ctx, input }) => savePolicy(ctx.store, input)),

  /** Newest first, since this launch. */
  recent: procedure.query(({ ctx }) => ctx.listeners.recent.list()),

  triggerUrl: procedure.input(byName).query(({ ctx, input }) => triggerUrl(ctx.store, ctx.listeners, input.name)),
});
