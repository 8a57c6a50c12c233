import { serverChangeSchema, serverSettingsSchema } from '../../../../src-shared/server.ts';
import { isPortFree } from '../../../platform/http/server.ts';
import type { ServerSwitch } from '../../../platform/http/switch.ts';
import type { Services } from '../context.ts';
import { procedure, router } from '../trpc.ts';

/** What a `ServerCard` calls, for one of the Portal's or the listeners' servers. */
// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- the window's types are inferred from it
export function serverRouter(pick: (services: Services) => ServerSwitch) {
  return router({
    view: procedure.query(({ ctx }) => pick(ctx).view()),
    isFree: procedure
      .input(serverSettingsSchema.pick({ address: true, port: true }))
      .query(({ input }) => isPortFree(input.port, input.address)),
    save: procedure.input(serverChangeSchema).mutation(({ ctx, input }) => pick(ctx).save(input)),
    generateCertificate: procedure
      .input(serverChangeSchema)
      .mutation(({ ctx, input }) => pick(ctx).generateCertificate(input)),
  });
}
