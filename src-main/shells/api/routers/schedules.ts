import { z } from 'zod';
import { nameSchema } from '../../../../src-shared/names.ts';
import { scheduleSchema } from '../../../../src-shared/schedules.ts';
import { forecast, saveSchedule, viewSchedule } from '../../../features/schedules/edit.ts';
import { procedure, router } from '../trpc.ts';

const byDefinition = z.object({ definition: nameSchema });

export const schedulesRouter = router({
  /** When each scheduled definition runs next: null for one that is paused. With its warnings. */
  due: procedure.query(async ({ ctx }) =>
    (await ctx.store.schedules.list()).map(({ definition, due, warnings }) => ({ definition, due, warnings })),
  ),

  /** Null where the definition has none. */
  get: procedure.input(byDefinition).query(async ({ ctx, input }) => {
    const schedule = await ctx.store.schedules.find(input.definition);
    return schedule ? viewSchedule(schedule, 1) : null;
  }),

  forecast: procedure.input(scheduleSchema.pick({ when: true, timeZone: true })).query(({ input }) => forecast(input)),

  save: procedure
    .input(byDefinition.extend({ schedule: scheduleSchema }))
    .mutation(({ ctx, input }) => saveSchedule(ctx.store, input.definition, input.schedule)),

  dismissWarnings: procedure
    .input(byDefinition)
    .mutation(({ ctx, input }) => ctx.store.schedules.dismissWarnings(input.definition)),

  remove: procedure.input(byDefinition).mutation(({ ctx, input }) => ctx.store.schedules.remove(input.definition)),
});
