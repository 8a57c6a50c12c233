import { z } from 'zod';
import { dataSourceSchema } from '../../../../src-shared/data-sources.ts';
import { endpointSchema } from '../../../../src-shared/endpoint.ts';
import { nameSchema } from '../../../../src-shared/names.ts';
import { tableLabel } from '../../../../src-shared/schema.ts';
import { publish, publishedTables } from '../../../features/portal/publish.ts';
import { byName, procedure, router } from '../trpc.ts';
import { serverRouter } from './server.ts';

/** `previousName` is the DataSource that is being edited. Its secrets stand in for those that are left out. */
const edited = z.object({ previousName: nameSchema.optional(), endpoint: endpointSchema });

export const portalRouter = router({
  http: serverRouter(({ portal }) => portal.http),
  https: serverRouter(({ portal }) => portal.https),

  /** What any Portal publishes. `loadedFrom` is the definition whose keystore password may be used. */
  connect: procedure
    .input(z.object({ from: endpointSchema, loadedFrom: nameSchema.optional() }))
    .mutation(async ({ ctx, input, signal }) => {
      const { listDataSources } = await import('../../../connectors/web/portal/catalog.ts');
      return listDataSources(await ctx.store.definitions.fillSecrets(input.loadedFrom, 'from', input.from), signal);
    }),

  dataSources: procedure.query(({ ctx }) => ctx.store.dataSources.list()),

  activity: procedure.query(({ ctx }) => ctx.portal.activity.recent()),

  test: procedure
    .input(edited)
    .mutation(async ({ ctx, input: { previousName, endpoint }, signal }) =>
      ctx.engine.test(await ctx.store.dataSources.fillSecrets(previousName, endpoint), 'source', { signal }),
    ),

  tables: procedure
    .input(edited)
    .mutation(async ({ ctx, input: { previousName, endpoint }, signal }) =>
      ctx.engine.listTables(await ctx.store.dataSources.fillSecrets(previousName, endpoint), { signal }),
    ),

  /** The labels of the tables that the patterns come to now. Without patterns, those of all tables and views. */
  publishedTables: procedure
    .input(edited.extend({ patterns: dataSourceSchema.shape.tables }))
    .query(async ({ ctx, input: { previousName, endpoint, patterns }, signal }) => {
      const from = await ctx.store.dataSources.fillSecrets(previousName, endpoint);
      if (!patterns) return (await ctx.engine.listTables(from, { signal })).map(tableLabel);
      return publishedTables(ctx.engine, { name: '', endpoint: from, tables: patterns }, signal);
    }),

  publish: procedure
    .input(
      z.object({
        previous: z.object({ name: nameSchema, revision: z.string() }).optional(),
        dataSource: dataSourceSchema,
        check: z.boolean().optional(),
      }),
    )
    .mutation(({ ctx, input: { dataSource, ...options }, signal }) => publish(ctx, dataSource, { ...options, signal })),

  withdraw: procedure.input(byName).mutation(({ ctx, input }) => ctx.store.dataSources.remove(input.name)),
});
