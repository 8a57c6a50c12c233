import { z } from 'zod';
import { associationSchema, userEditSchema } from '../../../../src-shared/users.ts';
import { procedure, router } from '../trpc.ts';

export const usersRouter = router({
  /** Each with the definitions that it may run, and never with a password. */
  list: procedure.query(({ ctx }) => ctx.store.users.list()),

  /** Replaces the whole set. It is refused unless `revisions` are those of the stored users. */
  replaceAll: procedure
    .input(z.object({ users: z.array(userEditSchema).max(10_000), revisions: z.array(z.string()) }))
    .mutation(({ ctx, input }) => ctx.store.users.replaceAll(input.users, input.revisions)),

  associate: procedure.input(associationSchema).mutation(({ ctx, input }) => ctx.store.users.associate(input)),
});
