import { z } from 'zod';
import { describeConnector, parseEndpoint } from '../../../connectors/endpoints.ts';
import { connectors } from '../../../connectors/registry.ts';
import { procedure, router } from '../trpc.ts';

export const connectorsRouter = router({
  list: procedure.query(() => connectors.map(describeConnector)),

  /** A pasted URL, path or connection string as an endpoint. `system` is the form's vendor. */
  parse: procedure
    .input(z.object({ location: z.string(), system: z.string().optional() }))
    .mutation(({ input }) => parseEndpoint(input.location, input.system)),
});
