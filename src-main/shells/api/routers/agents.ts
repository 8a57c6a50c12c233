import { z } from 'zod';
import { agentSchema } from '../../../../src-shared/agents.ts';
import { nameSchema } from '../../../../src-shared/names.ts';
import { addAgent, issueKey, requirePortal } from '../../../features/agent/hub/keys.ts';
import { byName, procedure, router } from '../trpc.ts';

/** A key is in the answer to `create` and `newKey`, and in no other. */
export const agentsRouter = router({
  list: procedure.query(({ ctx }) => ctx.store.agents.list()),

  create: procedure.input(agentSchema).mutation(async ({ ctx, input }) => {
    await requirePortal(ctx.portal);
    return addAgent(ctx.store.agents, ctx.portal, input);
  }),

  edit: procedure
    .input(z.object({ previousName: nameSchema, agent: agentSchema }))
    .mutation(({ ctx, input }) => ctx.store.agents.save(input.agent, input.previousName)),

  newKey: procedure.input(byName).mutation(async ({ ctx, input }) => {
    await requirePortal(ctx.portal);
    return issueKey(ctx.store.agents, ctx.portal, input);
  }),

  revoke: procedure.input(byName).mutation(({ ctx, input }) => ctx.store.agents.revoke(input.name)),

  remove: procedure.input(byName).mutation(({ ctx, input }) => ctx.store.agents.remove(input.name)),
});
