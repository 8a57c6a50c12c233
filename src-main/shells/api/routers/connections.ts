import { z } from 'zod';
import { type Connection, connectionSchema } from '../../../../src-shared/connections.ts';
import type { Endpoint } from '../../../../src-shared/endpoint.ts';
import { testConnection } from '../../../features/definitions/connections/test-connection.ts';
import { droppingSlots } from '../../../features/logs/slots.ts';
import type { Store } from '../../store.ts';
import { byName, procedure, router } from '../trpc.ts';

/** What a form was filled from. Its stored secrets serve where the form has none, if the server and login are the same. */
const originSchema = z.discriminatedUnion('kind', [
  byName.extend({ kind: z.literal('connection') }),
  byName.extend({ kind: z.literal('DataSource') }),
  byName.extend({ kind: z.literal('definition'), end: z.enum(['from', 'to']) }),
]);
export type Origin = z.output<typeof originSchema>;

async function withSecrets(store: Store, endpoint: Endpoint, origin?: Origin): Promise<Connection['endpoint']> {
  if (!origin) return endpoint;
  if (origin.kind === 'definition') return store.definitions.fillSecrets(origin.name, origin.end, endpoint);
  return (origin.kind === 'connection' ? store.connections : store.dataSources).fillSecrets(origin.name, endpoint);
}

export const connectionsRouter = router({
  /** Without secrets. */
  list: procedure.query(({ ctx }) => ctx.store.connections.list()),

  test: procedure
    .input(z.object({ endpoint: connectionSchema.shape.endpoint, origin: originSchema.optional() }))
    .mutation(async ({ ctx, input: { endpoint, origin }, signal }) =>
      testConnection(ctx.engine, await withSecrets(ctx.store, endpoint, origin), signal),
    ),

  add: procedure
    .input(connectionSchema.extend({ origin: originSchema.optional() }))
    .mutation(async ({ ctx: { store }, input: { name, endpoint, origin } }) => {
      await store.connections.add({ name, endpoint: await withSecrets(store, endpoint, origin) });
      return store.connections.get(name);
    }),

  /** `slots` has a sentence for each replication slot that a definition leaves behind on another server. */
  edit: procedure
    .input(connectionSchema.extend({ previous: byName.extend({ revision: z.string() }) }))
    .mutation(async ({ ctx: { store, engine }, input: { previous, ...edited } }) => {
      const edit = (): ReturnType<Store['connections']['edit']> => store.connections.edit(previous, edited);
      const { result, slots } = await droppingSlots(store, () => Promise.resolve(engine), undefined, edit);
      return { ...result, slots, saved: await store.connections.get(edited.name) };
    }),

  adopt: procedure.input(byName).mutation(({ ctx, input }) => ctx.store.connections.adopt(input.name)),

  delete: procedure.input(byName).mutation(({ ctx, input }) => ctx.store.connections.remove([input.name])),
});
