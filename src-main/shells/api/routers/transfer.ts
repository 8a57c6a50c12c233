import { z } from 'zod';
import { type Endpoint, endpointSchema } from '../../../../src-shared/endpoint.ts';
import { nameSchema } from '../../../../src-shared/names.ts';
import { runInputSchema, transferSchema } from '../../../../src-shared/transfer.ts';
import { resolveRequest } from '../../../features/runs/resolve.ts';
import type { Store } from '../../store.ts';
import { procedure, router } from '../trpc.ts';

const runInput = runInputSchema.extend({ loadedFrom: nameSchema.optional() });
const loaded = runInput.pick({ definition: true, loadedFrom: true });
const fields = runInput.extend({ transfer: transferSchema });
type Loaded = z.output<typeof loaded>;

/** As many differing rows as a grid can show. */
export const LISTED_DIFFERENCES = { maxDifferences: 10_000, maxDifferencesPerTable: 200 };

function fill(store: Store, input: Loaded, end: 'from' | 'to', edited: Endpoint): Promise<Endpoint> {
  return store.definitions.fillSecrets(input.loadedFrom ?? input.definition, end, edited);
}

/**
 * Works on the fields as they stand, stored or not. `definition` owns the tables. A secret that is left out of
 * `settings` is taken from the definition `loadedFrom` (default: `definition`) where `sameLogin` holds. An empty
 * secret means none.
 */
export const transferRouter = router({
  /** Connects, and answers with a sentence. */
  test: procedure
    .input(loaded.extend({ endpoint: endpointSchema, role: z.enum(['source', 'destination']) }))
    .mutation(async ({ ctx, input: { endpoint, role, ...input }, signal }) => {
      const filled = await fill(ctx.store, input, role === 'source' ? 'from' : 'to', endpoint);
      return ctx.engine.test(filled, role, { signal });
    }),

  tables: procedure
    .input(loaded.extend({ from: endpointSchema }))
    .query(async ({ ctx, input: { from, ...input }, signal }) =>
      ctx.engine.listTables(await fill(ctx.store, input, 'from', from), { signal }),
    ),

  /** The first rows of a table, by its label, or of the query. */
  preview: procedure
    .input(runInput.extend({ transfer: transferSchema.omit({ to: true }).strip(), table: z.string() }))
    .query(async ({ ctx, input: { transfer, table, ...input }, signal }) => {
      const from = await fill(ctx.store, input, 'from', transfer.from);
      return ctx.engine.preview({ ...transfer, from }, table, { ...input, signal });
    }),

  /** With `survey` it also reads the rows, to suggest casts. */
  plan: procedure
    .input(fields.extend({ survey: z.boolean().optional() }))
    .query(async ({ ctx, input: { survey, ...request }, signal }) => {
      const { transfer, input } = await resolveRequest(ctx.store.definitions, request);
      return ctx.engine.plan(transfer, { ...input, survey, signal });
    }),

  verify: procedure.input(fields).mutation(async ({ ctx, input: request, signal }) => {
    const { transfer, input } = await resolveRequest(ctx.store.definitions, request);
    return ctx.engine.verify(transfer, { ...input, ...LISTED_DIFFERENCES, signal });
  }),

  cutOver: procedure.input(fields).mutation(async ({ ctx, input: request, signal }) => {
    const { transfer, input } = await resolveRequest(ctx.store.definitions, request);
    return ctx.engine.cutOver(transfer, { ...input, ...LISTED_DIFFERENCES, signal });
  }),

  /** Answers as soon as the run is queued. Without `transfer`, the stored definition runs as it is. */
  start: procedure.input(fields.partial({ transfer: true })).mutation(async ({ ctx, input }) => {
    const { id } = await ctx.runs.start({ ...input, trigger: { kind: 'window' }, submission: ctx.submission });
    return { id };
  }),
});
