import { z } from 'zod';
import type { Run } from '../../../../src-shared/runs.ts';
import { destinationRows, resolveRun, transferOf } from '../../../features/runs/look-back.ts';
import type { Runs } from '../../../features/runs/runs.ts';
import { procedure, router } from '../trpc.ts';
import { LISTED_DIFFERENCES } from './transfer.ts';

const byId = z.object({ id: z.int() });

/** While the page is not reading, a run's updates merge, so a stalled page costs one update for each run. */
async function* updates(runs: Runs, signal: AbortSignal | undefined): AsyncGenerator<Run> {
  const pending = new Map<number, Run>();
  let wake = (): void => undefined;
  const unsubscribe = runs.subscribe((run) => {
    pending.set(run.id, { ...run, log: [...(pending.get(run.id)?.log ?? []), ...run.log] });
    wake();
  });
  signal?.addEventListener('abort', () => {
    unsubscribe();
    wake();
  });
  while (!signal?.aborted) {
    if (pending.size === 0) await new Promise<void>((resolve) => (wake = resolve));
    for (const [id, run] of pending) {
      pending.delete(id);
      yield run;
    }
  }
}

export const runsRouter = router({
  /** Newest first, the runs that have not ended included. Suits an infinite query. */
  history: procedure
    .input(
      z.object({
        definition: z.string().optional(),
        cursor: z.int().nullish(),
        limit: z.int().min(1).max(500).default(50),
      }),
    )
    .query(({ ctx, input }) => ctx.store.history.list({ ...input, cursor: input.cursor ?? undefined })),

  /** With its tables, its whole log and its result. */
  get: procedure.input(byId).query(({ ctx, input }) => ctx.runs.get(input.id)),

  /**
   * Every run of every trigger and process, as it changes. An update is the whole run, but for `log`, which has the
   * new lines. Nothing is replayed: on each (re)connection, read `history` and `get` again.
   */
  live: procedure.subscription(({ ctx, signal }) => updates(ctx.runs, signal)),

  /** Without secrets, for a run that had no definition. */
  transfer: procedure.input(byId).query(({ ctx, input }) => transferOf(ctx.store, input.id)),

  /** The first rows that a table of the run's destination has now. */
  rows: procedure
    .input(byId.extend({ table: z.string(), rows: z.int().min(1).max(1000) }))
    .query(({ ctx, input, signal }) => destinationRows(ctx, input, signal)),

  /** Compares the run's two ends as they are now. */
  compare: procedure.input(byId).mutation(async ({ ctx, input: { id }, signal }) => {
    const { transfer, input } = await resolveRun(ctx.store, id, ['from', 'to']);
    return ctx.engine.verify(transfer, { ...input, ...LISTED_DIFFERENCES, signal });
  }),

  cancel: procedure.input(byId).mutation(({ ctx, input }) => ctx.runs.cancel(input.id)),

  again: procedure.input(byId).mutation(async ({ ctx, input }) => {
    const { id } = await ctx.runs.again(input.id, { trigger: { kind: 'window' }, submission: ctx.submission });
    return { id };
  }),
});
